//! Resolving, changing and removing the names of files. Each error is what the system says.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io, process, thread};

use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION};

use super::win32::is_on_drive;

/// A virus scanner or the search indexer holds a new file open for a moment. A rename waits this long for it.
const PAUSES_MS: [u64; 5] = [1, 10, 30, 100, 200];
/// `acs.exe.1234.replaced` is a program that was running when a newer one took its name.
const REPLACED: &str = "replaced";

/// The absolute path of an existing file, with no link in it. Hosts and shells cannot use the prefix `\\?\`, so it is
/// left out wherever that names the same file.
pub fn canonicalize(path: &Path) -> io::Result<PathBuf> {
    dunce::canonicalize(path)
}

/// `path` in the letter case that its existing part has, and with no short name such as `PROGRA~1`.
/// A link at its end stays.
#[must_use]
pub fn spelled_as_on_disk(path: PathBuf) -> PathBuf {
    let respelled = || {
        let is_plain = |part: &&Path| fs::symlink_metadata(part).is_ok_and(|found| !found.is_symlink());
        let existing = path.ancestors().find(is_plain)?;
        // A mapped drive would become its share.
        let mut spelled = canonicalize(existing).ok().filter(|real| is_on_drive(real))?;
        spelled.extend(path.strip_prefix(existing).ok()?);
        Some(spelled)
    };
    respelled().unwrap_or(path)
}

/// Renames the file `from` over `to`. A running program cannot be replaced, but it can be moved aside.
pub(crate) fn replace_file(from: &Path, to: &Path) -> io::Result<()> {
    let is_program = to.extension().is_some_and(|extension| extension == "exe");
    if !is_program {
        return rename(from, to);
    }
    remove_replaced(to);
    match rename(from, to) {
        Err(error) if is_in_use(&error) => {}
        renamed => return renamed,
    }
    let aside = to.with_added_extension(format!("{}.{REPLACED}", process::id()));
    rename(to, &aside)?;
    // The first failure is the one to report.
    rename(from, to).inspect_err(|_| drop(rename(&aside, to)))
}

/// Renames a folder. That is refused while a file in it is open, so `locked` is closed first.
pub fn rename_folder(from: &Path, to: &Path, locked: File) -> io::Result<()> {
    drop(locked);
    rename(from, to)
}

/// Removes a program. One that is running cannot be deleted, and moves to the temp folder.
pub fn remove_program(path: &Path) -> io::Result<()> {
    remove_replaced(path);
    match fs::remove_file(path) {
        Err(error) if is_in_use(&error) => {
            let name = Path::new(path.file_name().unwrap_or_default());
            let aside = env::temp_dir().join(name.with_added_extension(format!("{}.{REPLACED}", process::id())));
            rename(path, &aside).map_err(|_| error)
        }
        removed => removed,
    }
}

fn rename(from: &Path, to: &Path) -> io::Result<()> {
    for pause in PAUSES_MS {
        match fs::rename(from, to) {
            Err(error) if is_in_use(&error) => thread::sleep(Duration::from_millis(pause)),
            renamed => return renamed,
        }
    }
    fs::rename(from, to)
}

fn is_in_use(error: &io::Error) -> bool {
    matches!(error.raw_os_error().map(i32::cast_unsigned), Some(ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION))
}

/// Removes the earlier copies of `program` that were moved aside.
fn remove_replaced(program: &Path) {
    let Some(folder) = program.parent() else { return };
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        let is_replaced = path.extension().is_some_and(|extension| extension == REPLACED);
        if is_replaced && path.with_extension("").with_extension("") == program {
            // One that still runs goes the next time.
            let _ = fs::remove_file(path);
        }
    }
}
