//! The file system, asked on the present thread.

use std::fs;

use acs_config::{file, os};
use acs_shell::{Disk, Entry, Path, Root, Word};

use crate::{files, git};

/// A longer script is not followed.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

/// Any of its answers may take for ever, so only a worker asks it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Direct;

impl Disk for Direct {
    fn entry(&self, path: &Path) -> Entry {
        let Some(path) = own(path) else { return Entry::Unseen };
        match fs::metadata(path) {
            Ok(found) if found.is_dir() => Entry::Folder,
            Ok(_) => Entry::File,
            Err(error) if files::means_absent(&error) => Entry::Absent,
            Err(_) => Entry::Unseen,
        }
    }

    fn text(&self, path: &Path) -> Option<String> {
        let bytes = file::read(own(path)?, MAX_SCRIPT_BYTES).ok()?;
        Some(file::decode_lossy(&bytes).into_owned())
    }

    fn real_path(&self, path: &Path) -> Option<String> {
        let path = own(path)?;
        let real = files::real(path);
        (real != path).then(|| real.to_string_lossy().into_owned())
    }

    fn pushed_branches(&self, repository: &Path, named: &[Word], switched_to: Option<&str>) -> Option<Vec<String>> {
        let repository = git::open(git::top_of(own(repository)?)?).ok()?;
        let checked_out = repository.head_name().ok()?.map(|name| name.shorten().to_string());
        git::pushed_branches(&repository, named, switched_to.or(checked_out.as_deref()))
    }
}

/// `path` as this process would open it, if that is the same file as the agent's.
pub(crate) fn own(path: &Path) -> Option<&std::path::Path> {
    let own = std::path::Path::new(path.text().as_str());
    (has_own_root(path) && !files::is_virtual(own)).then_some(own)
}

/// Whether `path` starts where this system's own do. On Windows, Git Bash alone knows where `/tmp` is, and a look at
/// `\\server\share` would sign the user in to that server.
pub(crate) fn has_own_root(path: &Path) -> bool {
    match path.root() {
        Root::Posix => os::FAMILY != os::Family::Windows,
        Root::Drive(_) => os::FAMILY == os::Family::Windows,
        Root::Unc | Root::Unknown => false,
    }
}
