//! One planned change to one file: reading the file, showing the change and making it atomically.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use acs_config::file;
use acs_config::os::{self, Access};
use similar::TextDiff;

use crate::document::Fault;
use crate::elide;
use crate::error::Error;
use crate::paths::resolve;

/// The largest settings file that is read, in bytes.
pub(crate) const MAX_FILE: u64 = 8 << 20;

/// A file's text before and after. `None` is no file.
#[derive(Clone, Debug)]
pub(crate) struct Change {
    pub(crate) path: PathBuf,
    pub(crate) before: Option<String>,
    pub(crate) after: Option<String>,
}

impl Change {
    pub(crate) fn is_needed(&self) -> bool {
        self.before != self.after
    }

    /// The change that takes this one back.
    pub(crate) fn reversed(&self) -> Self {
        Self { path: self.path.clone(), before: self.after.clone(), after: self.before.clone() }
    }

    pub(crate) fn diff(&self) -> String {
        let name = |text: &Option<String>| match text {
            Some(_) => self.path.display().to_string(),
            None => "/dev/null".to_owned(),
        };
        let [before, after] = [&self.before, &self.after].map(|text| text.as_deref().unwrap_or(""));
        // No context: the neighbouring lines of a settings file may hold an API key. So may a line that changes.
        let diff = TextDiff::from_lines(before, after);
        let text = diff.unified_diff().context_radius(0).header(&name(&self.before), &name(&self.after)).to_string();
        elide::kept_values(&text, before, after)
    }

    /// Makes the change, unless someone else changed the file since it was read.
    pub(crate) fn commit(&self, access: Access) -> Result<(), Error> {
        let now = read(&self.path)?;
        if now == self.after {
            return Ok(());
        }
        if now != self.before {
            return Err(Error::ChangedMeanwhile(self.path.clone()));
        }
        match &self.after {
            Some(text) => write(&self.path, text.as_bytes(), access),
            None => fs::remove_file(resolve(&self.path)).map_err(Error::io("remove", &self.path)),
        }
    }
}

/// A file's text with its byte order mark, so that it can be written back as it was. `None` if there is no file.
pub(crate) fn read(path: &Path) -> Result<Option<String>, Error> {
    let bytes = match file::read(path, MAX_FILE) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        result => result.map_err(Error::io("read", path))?,
    };
    String::from_utf8(bytes).map(Some).map_err(|error| {
        let good = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let fault = Fault::at(&String::from_utf8_lossy(good), good.len(), "the text is not UTF-8");
        Error::settings(path)(fault)
    })
}

/// Replaces the file behind `path` in one step. A symlink stays one, and mode and owner are kept.
pub(crate) fn write(path: &Path, bytes: &[u8], access: Access) -> Result<(), Error> {
    let target = resolve(path);
    let replace = || {
        create_folders_for(&target, access)?;
        file::replace(&target, bytes, access)
    };
    replace().map_err(Error::io("write", &target))
}

/// The folders on the way to `path` that do not exist yet, the deepest first.
pub(crate) fn missing_folders(path: &Path) -> Vec<PathBuf> {
    let folders = path.ancestors().skip(1).take_while(|folder| !folder.exists());
    folders.map(Path::to_owned).collect()
}

fn create_folders_for(path: &Path, access: Access) -> io::Result<()> {
    for folder in missing_folders(path).iter().rev() {
        fs::create_dir_all(folder)?;
        os::set_folder_access(folder, access)?;
    }
    Ok(())
}
