//! Processes, the machine, and what a file's metadata says.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata, OpenOptions};
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{SystemTime, UNIX_EPOCH};
use std::{env, io, ptr};

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::Storage::FileSystem::{BY_HANDLE_FILE_INFORMATION, GetFileInformationByHandle, SYNCHRONIZE};
use windows_sys::Win32::System::SystemInformation::{
    ComputerNamePhysicalDnsHostname, GetComputerNameExW, GetSystemWindowsDirectoryW,
};
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, DETACHED_PROCESS, GetCurrentProcess,
    GetProcessHandleCount, OpenProcess, PROCESS_TERMINATE, TerminateProcess, WaitForSingleObject,
};

use super::account::{is_administrator, user_sid};
use super::win32::{owned, succeeded};

/// Room for a host name, or for the path of Windows' own folder.
const NAME_LENGTH: u32 = 261;
/// How long a process that was ended gets to let go of its files.
const EXIT_TIMEOUT_MS: u32 = 2000;
/// The search for open handles covers at least the first of these numbers of places, and at most the second.
const HANDLE_PLACES: [usize; 2] = [256, 1 << 18];

/// Has PowerShell run `line`, as a host does with a hook's command. Like them, it prefers PowerShell 7.
#[must_use]
pub fn shell_command(line: &str) -> Command {
    let folders = env::var_os("PATH").unwrap_or_default();
    let mut newer = env::split_paths(&folders).map(|folder| folder.join("pwsh.exe"));
    let newer = newer.find(|program| program.is_absolute() && program.symlink_metadata().is_ok());
    let built_in = || windows_folder().join(r"System32\WindowsPowerShell\v1.0\powershell.exe");
    let mut command = Command::new(newer.unwrap_or_else(built_in));
    command.args(["-NoProfile", "-NonInteractive", "-Command", line]).creation_flags(CREATE_NO_WINDOW);
    command
}

/// Leaves `command` no variable but the one that names the `home`, and those that any program needs.
pub fn clear_environment<'c>(command: &'c mut Command, home: &Path) -> &'c mut Command {
    command.env_clear().env("USERPROFILE", home);
    // Without it, no socket can be opened.
    command.env("SystemRoot", windows_folder());
    // Without it, the home would be taken for the temp folder.
    command.env("TEMP", home.join(r"AppData\Local\Temp"));
    // Without it, PowerShell opens a program as it would a document.
    command.env("PATHEXT", ".COM;.EXE;.BAT;.CMD")
}

/// Starts a process that is to outlive this one, with none of its console, pipes or job.
pub(crate) fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    keep_handles_from_children();
    let flags = DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP;
    match command.creation_flags(flags | CREATE_BREAKAWAY_FROM_JOB).spawn() {
        // A job may forbid that. The child then ends with the job, and the next hook starts another.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => command.creation_flags(flags).spawn(),
        spawned => spawned,
    }
}

/// A child gets every handle that we inherited, and a host that waits for the end of its pipe would wait for that child.
/// No call lists them, but their values are the multiples of 4.
fn keep_handles_from_children() {
    let [fewest, most] = HANDLE_PLACES;
    let mut left = 0;
    // SAFETY: `left` can be written. If the call fails, only the fewest places are searched.
    unsafe { GetProcessHandleCount(GetCurrentProcess(), &mut left) };
    for place in 1..=most {
        if left == 0 && place > fewest {
            break;
        }
        // SAFETY: the call refuses a value that is no handle, and the flag matters only to children.
        if unsafe { SetHandleInformation(ptr::without_provenance_mut(4 * place), HANDLE_FLAG_INHERIT, 0) } != 0 {
            left = left.saturating_sub(1);
        }
    }
}

/// What follows `prefix` in a word that need not be Unicode, such as the path in `--config=PATH`.
#[must_use]
pub fn strip_word_prefix(word: &OsStr, prefix: &str) -> Option<OsString> {
    let word: Vec<u16> = word.encode_wide().collect();
    let prefix: Vec<u16> = prefix.encode_utf16().collect();
    word.strip_prefix(prefix.as_slice()).map(OsString::from_wide)
}

/// A number that mostly changes when a path comes to name another file: the time of its creation.
#[must_use]
pub fn file_identity(metadata: &Metadata) -> u64 {
    metadata.creation_time()
}

/// The disk's own number for the file at `path`. NTFS hands a time of creation on to a file that takes another's name.
#[must_use]
pub fn file_id(path: &Path, _metadata: &Metadata) -> Option<u64> {
    index_at(path).ok()
}

/// Whether `path` still names the open `file`.
///
/// # Errors
/// What the system says.
pub fn is_file_at(file: &File, path: &Path) -> io::Result<bool> {
    Ok(index_at(path)? == index_of(file)?)
}

fn index_at(path: &Path) -> io::Result<u64> {
    index_of(&File::options().access_mode(0).open(path)?)
}

fn index_of(file: &File) -> io::Result<u64> {
    let mut found = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and `found` can be written.
    succeeded(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut found) })?;
    Ok(u64::from(found.nFileIndexHigh) << 32 | u64::from(found.nFileIndexLow))
}

/// The time that Git's index keeps as a file's `ctime`. Here it is that of its creation.
#[must_use]
pub fn git_ctime(metadata: &Metadata) -> SystemTime {
    metadata.created().unwrap_or(UNIX_EPOCH)
}

/// When a file was last written or made. A copy keeps its source's time of modification.
#[must_use]
pub fn changed_at(metadata: &Metadata) -> SystemTime {
    metadata.modified().unwrap_or(UNIX_EPOCH).max(metadata.created().unwrap_or(UNIX_EPOCH))
}

/// Only Linux can tell that without waiting.
#[must_use]
pub fn is_surely_without_links(_path: &Path) -> bool {
    false
}

/// Windows has no such mode.
#[must_use]
pub fn is_executable(_metadata: &Metadata) -> bool {
    false
}

/// Names the files that this process sees, and what it may do with them.
#[must_use]
pub(crate) fn file_scope() -> String {
    format!("{} {}", account(), if is_administrator() { "elevated" } else { "ordinary" })
}

/// Names this loopback interface. Machines that share a profile each have their own.
#[must_use]
pub(crate) fn loopback_scope() -> String {
    process_scope()
}

/// Names the space in which this process's ids mean something.
#[must_use]
pub(crate) fn process_scope() -> String {
    machine_name()
}

/// Whether some process has this file open for writing. That is not looked into here.
#[must_use]
pub fn is_open_for_writing(_path: &Path) -> Option<bool> {
    None
}

/// The host name.
#[must_use]
pub fn machine_name() -> String {
    let mut name = [0; NAME_LENGTH as usize];
    let mut length = NAME_LENGTH;
    // SAFETY: the buffer has the length given.
    let asked =
        succeeded(unsafe { GetComputerNameExW(ComputerNamePhysicalDnsHostname, name.as_mut_ptr(), &mut length) });
    asked.map(|()| String::from_utf16_lossy(&name[..length as usize])).unwrap_or_default()
}

/// Mostly `C:\Windows`. No variable is read, since a repository can set a hook's.
fn windows_folder() -> PathBuf {
    let mut path = [0; NAME_LENGTH as usize];
    // SAFETY: the buffer has the length given.
    let length = unsafe { GetSystemWindowsDirectoryW(path.as_mut_ptr(), NAME_LENGTH) };
    OsString::from_wide(path.get(..length as usize).unwrap_or_default()).into()
}

/// Does nothing: here it is the parent that lets go of a child, when it starts it.
pub fn detach() {}

/// Does nothing: a process has one heap already.
pub fn keep_one_heap() {}

/// Does nothing: the heap gives free pages back by itself.
pub fn release_free_memory() {}

/// Assumes not: the state of a process is not read.
#[must_use]
pub fn is_suspended(_pid: u32) -> bool {
    false
}

/// Ends a process. There is no gentle way for one that has no window.
///
/// # Errors
/// There is no such process, or it is not ours.
pub fn terminate(pid: u32, _force: bool) -> io::Result<()> {
    // SAFETY: the handle is new, and stays open until both later calls have returned.
    unsafe {
        let process = owned(OpenProcess(PROCESS_TERMINATE | SYNCHRONIZE, 0, pid))?;
        succeeded(TerminateProcess(process.as_raw_handle(), 1))?;
        WaitForSingleObject(process.as_raw_handle(), EXIT_TIMEOUT_MS);
    }
    Ok(())
}

/// Does nothing: sockets have no such limit here.
pub fn allow_open_files(_wanted: u64) {}

/// Leaves `options` as they are.
pub(crate) fn never_waiting(options: &mut OpenOptions) -> &mut OpenOptions {
    options
}

/// Reads from standard input into the spare capacity of `bytes`, and returns 0 at its end.
/// A pipe cannot be polled here, so a thread waits for it.
pub fn read_stdin(bytes: &mut Vec<u8>, timeout: std::time::Duration) -> io::Result<usize> {
    let (sender, receiver) = std::sync::mpsc::channel();
    let room = (bytes.capacity() - bytes.len()) as u64;
    std::thread::Builder::new().spawn(move || {
        let mut chunk = Vec::new();
        sender.send(io::Read::read_to_end(&mut io::Read::take(io::stdin(), room), &mut chunk).map(|_| chunk))
    })?;
    let chunk = receiver.recv_timeout(timeout).map_err(|_| io::ErrorKind::TimedOut)??;
    bytes.extend_from_slice(&chunk);
    Ok(chunk.len())
}

/// Whether this process was started with no standard output.
#[must_use]
pub fn stdout_was_closed() -> bool {
    io::stdout().as_raw_handle().is_null()
}

pub(in crate::os) fn account() -> String {
    user_sid().unwrap_or_else(|_| "an unknown account".to_owned())
}
