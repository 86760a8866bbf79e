//! A store that is a file: opening it, making it, noticing its loss, and giving each machine its own.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{env, io};

use acs_config::file::{self, Version};
use acs_config::{GuardianConfig, StoreAddress, os};

use super::lock::Lock;
use super::sqlite::Sqlite;
use super::sqlite::files::{self, Scratch, hidden_beside};
use super::{Held, IfMissing, Store, StoreError, Thoroughness};
use crate::record;

/// How often a store is copied while another machine keeps changing it.
const COPY_ATTEMPTS: usize = 5;

/// Where a store's files are.
pub(super) struct StoreFile {
    /// As the user spelled it.
    name: String,
    /// With symlinks resolved, since SQLite keeps its log beside the real file.
    pub(super) path: PathBuf,
    key_file: PathBuf,
    has_default_key: bool,
}

impl Store {
    /// `config`, with this machine's own file for its store if [`open_local`](Self::open_local) has made one.
    #[must_use]
    pub fn on_this_machine(mut config: GuardianConfig) -> GuardianConfig {
        if let Some(shared) = StoreFile::of(&config) {
            let own = shared.for_this_machine();
            if own.path.exists() || own.marker().exists() {
                config.store = Some(own.name);
            }
        }
        config
    }

    /// [`open`](Self::open) for one user's store, in a home that other machines may share.
    ///
    /// While another machine has it open, a reader gets a copy. A Guardian gets a file of this machine's own,
    /// such as `guardian@laptop.db`, which begins as a copy and is this machine's store from then on.
    ///
    /// # Errors
    /// As [`open`](Self::open).
    pub fn open_local(config: &GuardianConfig, missing: IfMissing) -> Result<Self, StoreError> {
        let config = Self::on_this_machine(config.clone());
        let Some(file) = StoreFile::of(&config) else {
            return Self::open(&config, missing);
        };
        if missing == IfMissing::Fail {
            file.ensure_exists()?;
        }
        let lock = Lock::shared(&file.path)?;
        match (lock.other_machine.clone(), missing) {
            (None, _) => file.open_with(Held::Lock { _lock: lock }, missing),
            (Some(machine), IfMissing::Fail) => file.open_copy(machine),
            (Some(_), IfMissing::Create) => {
                let own = file.for_this_machine();
                own.begin_as_copy_of(&file)?;
                own.open(missing)
            }
        }
    }

    /// The bytes that its file and that file's log take, if it is a file.
    #[must_use]
    pub fn size(&self) -> Option<u64> {
        let path = os::real_path(StoreAddress::of(&self.name).file()?);
        let mut log = path.clone().into_os_string();
        log.push("-wal");
        Some(fs::metadata(path).ok()?.len() + fs::metadata(log).map_or(0, |log| log.len()))
    }

    /// The machine that has the store open, if this is only a copy of it.
    #[must_use]
    pub fn copied_from(&self) -> Option<&str> {
        match &self.held {
            Held::Copy { machine, .. } => Some(machine),
            Held::Nothing | Held::Lock { .. } => None,
        }
    }
}

impl StoreFile {
    /// `None` if `config` names no store, or one that is no file.
    pub(super) fn of(config: &GuardianConfig) -> Option<Self> {
        let name = config.store.as_deref().filter(|store| StoreAddress::of(store).file().is_some())?;
        Some(Self::new(name, config))
    }

    pub(super) fn new(name: &str, config: &GuardianConfig) -> Self {
        let named = Path::new(name);
        // `real_path` leaves a symlink as it is while its target is yet to be made.
        let target = fs::read_link(named).map_or_else(|_| named.into(), |target| named.with_file_name(target));
        Self {
            name: name.into(),
            path: os::real_path(&target),
            key_file: config.receipt_key_file.clone().unwrap_or_else(|| named.with_file_name("receipt.key")),
            has_default_key: config.receipt_key_file.is_none(),
        }
    }

    pub(super) fn open(&self, missing: IfMissing) -> Result<Store, StoreError> {
        match missing {
            IfMissing::Create => self.open_with(Held::Lock { _lock: Lock::shared(&self.path)? }, missing),
            IfMissing::Fail => self.open_with(Held::Nothing, missing),
        }
    }

    /// Opens the file `path`, which will take this store's place, under this store's key.
    pub(super) fn open_staged(&self, path: &Path) -> Result<Store, StoreError> {
        // SQLite gives its other files the mode of this one.
        file::open_private(path, File::options().append(true)).map_err(|error| self.fault(&error))?;
        self.store_on(Sqlite::for_writing(path)?, IfMissing::Create)
    }

    pub(super) fn fault(&self, error: &io::Error) -> StoreError {
        StoreError::of_file(&self.path, error)
    }

    fn open_with(&self, held: Held, missing: IfMissing) -> Result<Store, StoreError> {
        match self.ensure_exists() {
            Err(StoreError::Missing(_)) if missing == IfMissing::Create => self.create(false)?,
            Err(StoreError::Removed(_)) if missing == IfMissing::Create => self.create(true)?,
            found => found?,
        }
        files::set_stray_log_aside(&self.path).map_err(|error| self.fault(&error))?;
        // A store of release 0.1.0 has no marker, and only its key shows that it was there.
        let was_used = self.marker().exists() || (self.has_default_key && self.key_file.exists());
        let is_blank = Sqlite::is_blank(&self.path)?;
        let backend = match missing {
            _ if is_blank && was_used => return Err(StoreError::emptied(&self.path)),
            IfMissing::Fail if is_blank => return Err(StoreError::Missing(self.name.as_str().into())),
            IfMissing::Fail => Sqlite::as_it_is(&self.path)?,
            IfMissing::Create => Sqlite::for_writing(&self.path)?,
        };
        let store = self.store_on(backend, missing)?;
        if missing == IfMissing::Create {
            file::open_private(&self.marker(), File::options().append(true)).map_err(|error| self.fault(&error))?;
        }
        Ok(Store { held, ..store })
    }

    fn store_on(&self, backend: Sqlite, missing: IfMissing) -> Result<Store, StoreError> {
        Store::new(Box::new(backend), self.name.clone(), Some(&self.key_file), missing)
    }

    /// `.guardian.db.created`: an empty file that outlives the store, and so tells a store that was removed from one that never was.
    fn marker(&self) -> PathBuf {
        hidden_beside(&self.path, "created")
    }

    fn ensure_exists(&self) -> Result<(), StoreError> {
        // The marker is made last, so it is looked for first.
        let was_created = self.marker().exists();
        match self.path.try_exists().map_err(|error| self.fault(&error))? {
            true => Ok(()),
            false if was_created => Err(StoreError::Removed(self.name.as_str().into())),
            false => Err(StoreError::Missing(self.name.as_str().into())),
        }
    }

    /// The store appears whole or not at all, so an empty file is never one that is still being made.
    fn create(&self, replaces_removed: bool) -> Result<(), StoreError> {
        let scratch = Scratch::beside(&self.path).map_err(|error| self.fault(&error))?;
        let staged = scratch.file("new.db");
        let store = self.open_staged(&staged)?;
        if replaces_removed {
            let summary = "the store was removed, and a new one begins here; earlier records and effects are gone";
            store.write(|tx| record::note_store_problem(tx, "removed", summary))?;
        }
        drop(store);
        self.put_in_place(&staged)
    }

    /// If another process has made the store meanwhile, theirs stays.
    fn put_in_place(&self, staged: &Path) -> Result<(), StoreError> {
        match files::set_stray_log_aside(&self.path).and_then(|()| fs::hard_link(staged, &self.path)) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(self.fault(&error)),
            _ => Ok(()),
        }
    }

    /// `guardian.db` gives `guardian@laptop.db`.
    fn for_this_machine(&self) -> Self {
        let machine = os::machine_name().replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '.', "_");
        let named = Path::new(&self.name);
        let path = named.with_file_name(format!("{}@{machine}.db", named.file_stem().unwrap_or_default().display()));
        Self {
            name: path.to_string_lossy().into_owned(),
            path: os::real_path(&path),
            key_file: self.key_file.clone(),
            has_default_key: self.has_default_key,
        }
    }

    /// Makes this file a copy of `shared`, so that this machine still lists what it recorded there, and repeats none
    /// of those effects.
    fn begin_as_copy_of(&self, shared: &Self) -> Result<(), StoreError> {
        if !shared.path.exists() {
            // The other machine is only now making it.
            return Ok(());
        }
        let scratch = Scratch::beside(&self.path).map_err(|error| self.fault(&error))?;
        let staged = shared.copy_into(&scratch)?;
        // A grant is for one call, and the other machine may still spend it.
        let grants = r#"DELETE FROM approvals
            WHERE approval LIKE '%"state":"granted"%' AND id NOT IN (SELECT id FROM relief)"#;
        self.open_staged(&staged)?.write(|tx| tx.sql.run(grants, &[]))?;
        self.put_in_place(&staged)
    }

    fn open_copy(&self, machine: String) -> Result<Store, StoreError> {
        let folder = Scratch::inside(&env::temp_dir()).map_err(|error| self.fault(&error))?;
        let copy = self.copy_into(&folder)?;
        let store = self.store_on(Sqlite::as_it_is(&copy)?, IfMissing::Fail)?;
        Ok(Store { held: Held::Copy { machine, _folder: folder }, ..store })
    }

    /// Copies a store that another machine is writing. Its log only grows, until a checkpoint changes the main file.
    fn copy_into(&self, scratch: &Scratch) -> Result<PathBuf, StoreError> {
        let mut failure = StoreError::busy();
        for attempt in 0..COPY_ATTEMPTS {
            let copy = scratch.file(&format!("copy-{attempt}.db"));
            let before = Version::of(&self.path);
            files::copy(&self.path, &copy).map_err(|error| self.fault(&error))?;
            if Version::of(&self.path) != before {
                continue;
            }
            if Sqlite::is_blank(&copy).is_ok_and(|is_blank| is_blank) {
                return Err(StoreError::emptied(&self.path));
            }
            failure = match Sqlite::as_it_is(&copy).and_then(|copy| copy.check_file(Thoroughness::Quick)) {
                Ok(()) => return Ok(copy),
                Err(StoreError::Damaged { cause, .. }) => StoreError::Damaged { path: self.path.clone(), cause },
                Err(other) => return Err(other),
            };
        }
        Err(failure)
    }
}
