//! Processes, the machine, and what a file's metadata says.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Read};
use std::os::fd::{BorrowedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use rustix::event::{self, PollFd, PollFlags, Timespec};
use rustix::fs::OFlags;
use rustix::io::FdFlags;
use rustix::process::{self, Pid, Resource, Rlimit, Signal};

/// Has the system's shell run `line`, as a host does with a hook's command.
#[must_use]
pub fn shell_command(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]);
    command
}

/// Leaves `command` no variable but the one that names the `home`.
pub fn clear_environment<'c>(command: &'c mut Command, home: &Path) -> &'c mut Command {
    command.env_clear().env("HOME", home)
}

/// Starts a process that is to outlive this one. It calls [`detach`] for the rest.
pub(crate) fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    command.spawn()
}

/// What follows `prefix` in a word that need not be UTF-8, such as the path in `--config=PATH`.
#[must_use]
pub fn strip_word_prefix(word: &OsStr, prefix: &str) -> Option<OsString> {
    let rest = word.as_bytes().strip_prefix(prefix.as_bytes())?;
    Some(OsStr::from_bytes(rest).to_owned())
}

/// A number that changes when a path comes to name another file.
#[must_use]
pub fn file_identity(metadata: &Metadata) -> u64 {
    metadata.ino()
}

/// [`file_identity`] of the file at `path`, whose `metadata` has just been read. It also outlasts a write on Windows.
#[must_use]
pub fn file_id(_path: &Path, metadata: &Metadata) -> Option<u64> {
    Some(metadata.ino())
}

/// Whether `path` still names the open `file`.
///
/// # Errors
/// What the system says.
pub fn is_file_at(file: &File, path: &Path) -> io::Result<bool> {
    Ok(fs::metadata(path)?.ino() == file.metadata()?.ino())
}

/// The time that Git's index keeps as a file's `ctime`.
#[must_use]
pub fn git_ctime(metadata: &Metadata) -> std::time::SystemTime {
    changed_at(metadata)
}

/// When a file's contents, name or mode last changed. Unlike the time of modification, no program can set it.
#[must_use]
pub fn changed_at(metadata: &Metadata) -> std::time::SystemTime {
    let seconds = u64::try_from(metadata.ctime()).unwrap_or(0);
    let nanoseconds = u32::try_from(metadata.ctime_nsec()).unwrap_or(0);
    std::time::UNIX_EPOCH + Duration::new(seconds, nanoseconds)
}

/// Whether the kernel's cache shows that no link lies on the way to `path`. It never waits for a disk or a network.
#[cfg(target_os = "linux")]
#[must_use]
pub fn is_surely_without_links(path: &Path) -> bool {
    use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
    let only_cached = ResolveFlags::CACHED | ResolveFlags::NO_SYMLINKS;
    let opened = openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), only_cached);
    matches!(opened, Ok(_) | Err(rustix::io::Errno::NOENT))
}

/// Only Linux can tell that without waiting.
#[cfg(not(target_os = "linux"))]
#[must_use]
pub fn is_surely_without_links(_path: &Path) -> bool {
    false
}

/// Whether its owner may run a file.
#[must_use]
pub fn is_executable(metadata: &Metadata) -> bool {
    metadata.mode() & 0o100 != 0
}

/// Whether some process has this file open for writing. Only Linux says, and only to the file's owner.
#[must_use]
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "rustix has no call for leases")]
pub fn is_open_for_writing(path: &Path) -> Option<bool> {
    use std::os::fd::AsRawFd;
    /// From `<fcntl.h>`. The `libc` crate lacks it for glibc.
    const F_SETSIG: libc::c_int = 10;
    let file = never_waiting(File::options().read(true)).open(path).ok()?;
    // A network file system may refuse a lease for reasons of its own. These are NFS, SMB2 and CIFS.
    let kind = rustix::fs::fstatfs(&file).ok()?.f_type;
    if ["6969", "fe534d42", "ff534d42"].contains(&format!("{kind:x}").as_str()) {
        return None;
    }
    // A lease for reading is refused while there is a writer (fcntl(2)). It ends when the file is closed.
    // A writer that comes before then sends us a signal: SIGURG is ignored, where SIGIO would end the process.
    // SAFETY: both commands take an integer, and the descriptor is open for as long as `file` lives.
    let is_leased = unsafe {
        libc::fcntl(file.as_raw_fd(), F_SETSIG, libc::SIGURG) == 0
            && libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK) == 0
    };
    if is_leased {
        return Some(false);
    }
    (io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock).then_some(true)
}

/// Whether some process has this file open for writing. This system does not say.
#[must_use]
#[cfg(not(target_os = "linux"))]
pub fn is_open_for_writing(_path: &Path) -> Option<bool> {
    None
}

/// The host name.
#[must_use]
pub fn machine_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// Names this loopback interface. Containers and machines that share a home each have their own.
#[must_use]
pub(crate) fn loopback_scope() -> String {
    format!("{} {}", machine_name(), namespace("net"))
}

/// Names the files that this process sees, and what it may do with them.
#[must_use]
pub(crate) fn file_scope() -> String {
    format!("{} {}", account(), namespace("mnt"))
}

/// Names the space in which this process's ids mean something.
#[must_use]
pub(crate) fn process_scope() -> String {
    namespace("pid")
}

/// Leaves the caller's terminal and process group, so that their signals do not reach us, and lets go of
/// the caller's locks and pipes. Call it before any thread is started.
pub fn detach() {
    // It fails only for a group leader, which is then on its own already.
    let _ = process::setsid();
    close_inherited_files();
}

/// Makes all threads share the one heap that [`release_free_memory`] can shrink. Call it before any thread is started.
pub fn keep_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "the standard library has no way to tune the allocator")]
    // SAFETY: it only sets a limit, and no other thread is allocating.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// Gives the heap's free pages back to the system. glibc keeps those that lie below one in use.
pub fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "the standard library has no way to trim the heap")]
    // SAFETY: it takes the allocator's own locks, and touches no memory that is in use.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// `flock f acs doctor` would otherwise hold `f` for as long as the Guardian runs.
#[expect(unsafe_code, reason = "an inherited descriptor has no owner through which to close it")]
fn close_inherited_files() {
    for entry in fs::read_dir("/dev/fd").into_iter().flatten().flatten() {
        let number = entry.file_name().to_string_lossy().parse::<RawFd>();
        let Ok(number @ 3..) = number else { continue };
        // SAFETY: the system has just listed it as open, and there is no other thread to close it.
        let flags = rustix::io::fcntl_getfd(unsafe { BorrowedFd::borrow_raw(number) });
        if flags.is_ok_and(|flags| !flags.contains(FdFlags::CLOEXEC)) {
            // SAFETY: all that this program opens is close-on-exec, so nothing in it owns this one.
            unsafe { rustix::io::close(number) };
        }
    }
}

/// Whether a signal such as SIGSTOP has suspended the process. Only Linux says.
#[must_use]
pub fn is_suspended(pid: u32) -> bool {
    // It begins `1234 (acs) T `, and a name has at most 15 bytes. Every hook asks, so this is one read.
    let mut start = [0; 64];
    let read = File::open(format!("/proc/{pid}/stat")).and_then(|mut file| file.read(&mut start));
    let status = String::from_utf8_lossy(&start[..read.unwrap_or(0)]);
    status.rsplit_once(") ").is_some_and(|(_, fields)| fields.starts_with('T'))
}

/// Asks a process to stop, or with `force` kills it.
///
/// # Errors
/// There is no such process, or it is not ours.
pub fn terminate(pid: u32, force: bool) -> io::Result<()> {
    let pid = i32::try_from(pid).ok().filter(|&pid| pid > 1).and_then(Pid::from_raw);
    let signal = if force { Signal::KILL } else { Signal::TERM };
    Ok(process::kill_process(pid.ok_or(io::ErrorKind::InvalidInput)?, signal)?)
}

/// Raises the limit on open files toward `wanted`, as far as the system lets us.
pub fn allow_open_files(wanted: u64) {
    let Rlimit { current, maximum } = process::getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < wanted) {
        let current = Some(maximum.map_or(wanted, |maximum| maximum.min(wanted)));
        // With the old limit the server still works, for fewer connections.
        let _ = process::setrlimit(Resource::Nofile, Rlimit { current, maximum });
    }
}

/// Makes `options` open a file so that a pipe in its place fails, and is never waited for.
pub(crate) fn never_waiting(options: &mut OpenOptions) -> &mut OpenOptions {
    options.custom_flags(OFlags::NONBLOCK.bits().cast_signed())
}

/// Reads from standard input into the spare capacity of `bytes`, and returns 0 at its end.
///
/// # Errors
/// `TimedOut` if nothing comes within `timeout`, or what else the system says.
pub fn read_stdin(bytes: &mut Vec<u8>, timeout: Duration) -> io::Result<usize> {
    let stdin = rustix::stdio::stdin();
    let timeout = Timespec::try_from(timeout).map_err(io::Error::other)?;
    if event::poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&timeout))? == 0 {
        return Err(io::ErrorKind::TimedOut.into());
    }
    Ok(rustix::io::read(stdin, rustix::buffer::spare_capacity(bytes))?)
}

/// Whether this process was started with standard output closed.
///
/// Rust's runtime hides that by opening `/dev/null` in its place. It opens it for reading too,
/// which a shell's `>/dev/null` does not.
#[must_use]
pub fn stdout_was_closed() -> bool {
    let stdout = rustix::stdio::stdout();
    let is_null = || match (rustix::fs::fstat(stdout), rustix::fs::stat("/dev/null")) {
        (Ok(ours), Ok(null)) => (ours.st_dev, ours.st_ino) == (null.st_dev, null.st_ino),
        _ => false,
    };
    rustix::fs::fcntl_getfl(stdout).is_ok_and(|flags| flags.contains(OFlags::RDWR)) && is_null()
}

pub(in crate::os) fn account() -> String {
    format!("uid {}", process::geteuid().as_raw())
}

fn namespace(kind: &str) -> String {
    fs::read_link(format!("/proc/self/ns/{kind}")).map(|name| name.display().to_string()).unwrap_or_default()
}
