//! Which machine is using a store's file.
//!
//! SQLite's write-ahead log works through shared memory, so two machines must never have one file open at once.
//! Whoever has `guardian.db` open holds a shared lock on `.guardian.db.lock`, which names their machine.

use std::fs::{File, TryLockError};
use std::io::{self, Seek, Write};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use acs_config::{file, os};

use super::StoreError;
use super::sql::STORE_TIMEOUT;
use super::sqlite::files::hidden_beside;

const MAX_NAME_BYTES: u64 = 1024;

/// Held until it is dropped.
pub(super) struct Lock {
    _file: File,
    /// The machine that had the store open already, if that is not this one.
    pub(super) other_machine: Option<String>,
}

impl Lock {
    /// Joins the store's users. If it has none, it becomes this machine's.
    pub(super) fn shared(store: &Path) -> Result<Self, StoreError> {
        let fault = |error| StoreError::of_file(store, &error);
        let file = open(store).map_err(fault)?;
        let this_machine = os::machine_name();
        if os::lock::try_exclusive(&file).is_ok() {
            if read_name(&file).map_err(fault)? != this_machine {
                write_name(&file, &this_machine).map_err(fault)?;
            }
            os::lock::release(&file).map_err(fault)?;
        }
        if !wait_for(|| os::lock::try_shared(&file)).map_err(fault)? {
            return Err(StoreError::Unavailable("it is being repaired".into()));
        }
        let name = read_name(&file).map_err(fault)?;
        let is_other = !name.is_empty() && name != this_machine;
        Ok(Self { _file: file, other_machine: is_other.then_some(name) })
    }

    /// Keeps every Guardian away from the store.
    pub(super) fn exclusive(store: &Path) -> Result<Self, StoreError> {
        let fault = |error| StoreError::of_file(store, &error);
        let file = open(store).map_err(fault)?;
        if !wait_for(|| os::lock::try_exclusive(&file)).map_err(fault)? {
            let machine = read_name(&file).map_err(fault)?;
            return Err(StoreError::Unavailable(format!(
                "a Guardian or an `acs log --follow` on {machine} has it open; stop that first"
            )));
        }
        Ok(Self { _file: file, other_machine: None })
    }
}

fn open(store: &Path) -> io::Result<File> {
    file::open_private(&hidden_beside(store, "lock"), File::options().read(true).write(true))
}

/// Whether the lock was had in time.
fn wait_for(try_lock: impl Fn() -> Result<(), TryLockError>) -> io::Result<bool> {
    let began = Instant::now();
    loop {
        match try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if began.elapsed() > STORE_TIMEOUT => return Ok(false),
            Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(5)),
        }
    }
}

fn read_name(mut file: &File) -> io::Result<String> {
    file.rewind()?;
    Ok(String::from_utf8_lossy(&file::read_limited(file, MAX_NAME_BYTES)?).into_owned())
}

fn write_name(mut file: &File, name: &str) -> io::Result<()> {
    file.set_len(0)?;
    file.rewind()?;
    file.write_all(name.as_bytes())?;
    file.sync_data()
}
