//! One planned change to one file: reading the file, showing the change and making it atomically.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use acs_config::os;
use similar::TextDiff;

use crate::document::Fault;
use crate::machine::resolve;
use crate::{Error, elide};

/// The largest settings file that is read, in bytes.
pub(crate) const MAX_FILE: u64 = 8 << 20;

/// Who may use a file that we create. One that exists keeps its mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// Its owner.
    Private,
    /// Everyone, whatever the umask: a managed file that a user cannot read gates no one.
    Public,
    /// Everyone, and it runs.
    Program,
}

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

/// A file's text, or `None` if there is no file.
pub(crate) fn read(path: &Path) -> Result<Option<String>, Error> {
    let bytes = match read_bounded(path) {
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
    let replace = || -> io::Result<()> {
        let folder = target.parent().ok_or(io::ErrorKind::IsADirectory)?;
        create_folders(folder, access)?;
        let mut file = tempfile::Builder::new().prefix(".acs-").tempfile_in(folder)?;
        file.write_all(bytes)?;
        match (fs::metadata(&target), access) {
            (_, Access::Program) => os::set_mode(file.path(), 0o755)?,
            (Ok(old), _) => os::copy_access(&old, file.as_file())?,
            (Err(_), Access::Public) => os::set_mode(file.path(), 0o644)?,
            (Err(_), Access::Private) => {}
        }
        file.as_file().sync_all()?;
        file.persist(&target).map(drop).map_err(|error| error.error)
    };
    replace().map_err(Error::io("write", &target))
}

/// The folders on the way to `path` that do not exist yet, the deepest first.
pub(crate) fn missing_folders(path: &Path) -> Vec<PathBuf> {
    let folders = path.ancestors().skip(1).take_while(|folder| !folder.exists());
    folders.map(Path::to_owned).collect()
}

fn create_folders(folder: &Path, access: Access) -> io::Result<()> {
    let missing = missing_folders(&folder.join("file"));
    fs::create_dir_all(folder)?;
    let mode = if access == Access::Private { 0o700 } else { 0o755 };
    missing.iter().try_for_each(|folder| os::set_mode(folder, mode))
}

fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a named pipe would wait for ever.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(MAX_FILE + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE >> 20)));
    }
    Ok(bytes)
}
