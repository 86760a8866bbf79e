//! Windows, where this code has never been compiled. Files rely on the profile folder's own ACL.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata, OpenOptions};
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use super::access::Access;

/// The folder of IT's config and rules.
#[must_use]
pub fn managed_dir() -> PathBuf {
    PathBuf::from(r"C:\ProgramData\acs")
}

/// The folder of the programs that IT installs for every user.
#[must_use]
pub fn managed_programs_dir() -> PathBuf {
    PathBuf::from(r"C:\Program Files\acs")
}

/// Has the system's shell run `line`, as a host does with a hook's command.
#[must_use]
pub fn shell_command(line: &str) -> Command {
    let mut command = Command::new("cmd");
    command.arg("/c").raw_arg(line);
    command
}

/// What follows `prefix` in a word that need not be Unicode, such as the path in `--config=PATH`.
#[must_use]
pub fn strip_word_prefix(word: &OsStr, prefix: &str) -> Option<OsString> {
    let word: Vec<u16> = word.encode_wide().collect();
    let prefix: Vec<u16> = prefix.encode_utf16().collect();
    word.strip_prefix(prefix.as_slice()).map(OsString::from_wide)
}

/// Leaves `options` as they are.
pub(crate) fn private_file(options: &mut OpenOptions) -> &mut OpenOptions {
    options
}

/// Leaves the file as it is.
pub fn make_private(_: &File) -> io::Result<()> {
    Ok(())
}

/// Makes a folder and any missing parents.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// Opens a file that holds a secret, with no check of who else can.
pub(crate) fn open_secret(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// Leaves the file as it is.
pub(crate) fn set_file_access(_: &File, _: Access) -> io::Result<()> {
    Ok(())
}

/// Leaves the folder as it is.
pub fn set_folder_access(_: &Path, _: Access) -> io::Result<()> {
    Ok(())
}

/// Gives `file` the read-only flag of the file that it will replace.
pub fn copy_access(old: &Metadata, file: &File) -> io::Result<()> {
    file.set_permissions(old.permissions())
}

/// Assumes so: ACLs are not read.
#[must_use]
pub fn is_private(_: &Metadata) -> bool {
    true
}

/// Assumes so: ACLs are not read.
#[must_use]
pub fn is_roots_alone(_: &Metadata) -> bool {
    true
}

/// Assumes so: ACLs are not read.
#[must_use]
pub fn is_private_to_root_and_group(_: &Metadata) -> bool {
    true
}

/// A number that changes when a path comes to name another file.
#[must_use]
pub fn file_identity(metadata: &Metadata) -> u64 {
    std::os::windows::fs::MetadataExt::creation_time(metadata)
}

/// When a file last changed.
#[must_use]
pub fn changed_at(metadata: &Metadata) -> std::time::SystemTime {
    metadata.modified().unwrap_or(std::time::UNIX_EPOCH)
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

/// Names the files that this process sees. Each account has a profile of its own.
#[must_use]
pub(crate) fn file_scope() -> String {
    String::new()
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
    env::var("COMPUTERNAME").unwrap_or_default()
}

/// Does nothing: a child outlives its parent here.
pub fn detach() {}

/// Assumes not: the state of a process is not read.
#[must_use]
pub fn is_suspended(_pid: u32) -> bool {
    false
}

/// Ends a process. There is no gentle way for one that has no window.
pub fn terminate(pid: u32, _force: bool) -> io::Result<()> {
    Command::new("taskkill").args(["/F", "/PID", &pid.to_string()]).output().map(drop)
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
    std::os::windows::io::AsRawHandle::as_raw_handle(&io::stdout()).is_null()
}

pub(super) fn account() -> String {
    "local".into()
}
