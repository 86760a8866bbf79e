//! One call's view of the machine.

use std::fs;
use std::io::ErrorKind;

use acs_config::file;
use acs_shell::{Disk, Entry, Path};

/// A longer script is not followed.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

/// The real [`Disk`], for one call.
#[derive(Debug, Default)]
pub struct Look;

impl Disk for Look {
    fn entry(&self, path: &Path) -> Entry {
        match fs::metadata(path.text().as_str()) {
            Ok(found) if found.is_dir() => Entry::Folder,
            Ok(_) => Entry::File,
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Entry::Absent,
            Err(_) => Entry::Unseen,
        }
    }

    fn text(&self, path: &Path) -> Option<String> {
        file::read_text(path.text().as_str().as_ref(), MAX_SCRIPT_BYTES).ok()
    }
}
