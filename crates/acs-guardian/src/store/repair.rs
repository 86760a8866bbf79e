//! Rebuilding a SQLite store while no Guardian has it open: to repair it, or to shrink it.

use std::fs;
use std::path::{Path, PathBuf};

use acs_config::GuardianConfig;
use acs_core::{Decision, Method, Receipt};

use super::files::StoreFile;
use super::lock::Lock;
use super::sqlite::files::{self, Scratch};
use super::sqlite::{Sqlite, salvage};
use super::{Loaded, Query, Store, StoreError, Tx};
use crate::effect::{EffectRecord, EffectState};
use crate::record::{self, OWN_SESSION};

/// What [`Store::repair`] did.
#[derive(Debug)]
#[non_exhaustive]
pub struct Repair {
    /// Where the damaged file is kept, byte for byte. Its log is beside it.
    pub kept: PathBuf,
    /// How many records the new store took over.
    pub records: u64,
    /// How many effects were known only from their receipts, and are now ambiguous.
    pub ambiguous_effects: u64,
}

impl Store {
    /// Replaces the SQLite store that `config` names with one that holds all that can be read of it.
    ///
    /// # Errors
    /// It is no file, a Guardian has it open, its key is wrong, or the disk has no room for three copies.
    /// The store is then as it was.
    pub fn repair(config: &GuardianConfig) -> Result<Repair, StoreError> {
        let no_file = || StoreError::Unavailable("only a SQLite store can be repaired; restore a backup".into());
        let file = StoreFile::of(config).ok_or_else(no_file)?;
        let fault = |error| file.fault(&error);
        let _lock = Lock::exclusive(&file.path)?;
        let scratch = Scratch::beside(&file.path).map_err(fault)?;
        let damaged = scratch.file("damaged.db");
        files::copy(&file.path, &damaged).map_err(fault)?;
        let staged = scratch.file("new.db");
        salvage::copy_readable(&damaged, &staged)?;

        let kept = files::kept_name(&file.path, "damaged");
        let store = file.open_staged(&staged)?;
        let repair = store.long_write(|tx| finish(tx, kept))?;
        drop(store);
        files::copy(&file.path, &repair.kept).map_err(fault)?;
        replace(&file.path, &staged).map_err(fault)?;
        Ok(repair)
    }

    /// Rewrites the SQLite store that `config` names without its free pages, and returns its new size in bytes.
    ///
    /// # Errors
    /// It is no file, a Guardian has it open, or the disk has no room for two more copies.
    pub fn rewrite(config: &GuardianConfig) -> Result<u64, StoreError> {
        let no_file = || StoreError::Unavailable("only a SQLite store can be shrunk; PostgreSQL has VACUUM".into());
        let file = StoreFile::of(config).ok_or_else(no_file)?;
        let _lock = Lock::exclusive(&file.path)?;
        Sqlite::rewrite(&file.path)?;
        fs::metadata(&file.path).map(|metadata| metadata.len()).map_err(|error| file.fault(&error))
    }
}

/// Mends what the lost rows leave wrong, and records the repair.
fn finish(tx: &mut Tx<'_>, kept: PathBuf) -> Result<Repair, StoreError> {
    let records = tx.record_count()?;
    let ambiguous_effects = restore_effects(tx)?;
    if matches!(tx.session(OWN_SESSION)?, Loaded::Altered) {
        // Nothing can be added under a damaged head. `acs verify` still names the session.
        tx.sql.run("DELETE FROM sessions WHERE id = ?1", &[OWN_SESSION.into()])?;
    }
    let name = kept.file_name().unwrap_or_default().display();
    let summary = format!("the store was damaged; {records} record(s) could be read, and the file is kept as {name}");
    record::note_store_problem(tx, "repaired", &summary)?;
    Ok(Repair { kept, records, ambiguous_effects })
}

/// A forgotten effect could happen again. So each one that a receipt reserved and no row holds is left to a person.
fn restore_effects(tx: &mut Tx<'_>) -> Result<u64, StoreError> {
    let mut query = Query::default();
    let mut restored = 0;
    loop {
        let page = tx.records(&query)?;
        let Some(last) = page.last() else { return Ok(restored) };
        query.after = Some(last.position);
        for effect in page.iter().filter_map(|record| reserved_effect(record.parse().ok()?)) {
            if tx.effect(&effect.key)?.is_none() {
                tx.save_effect(&effect)?;
                restored += 1;
            }
        }
    }
}

fn reserved_effect(receipt: Receipt) -> Option<EffectRecord> {
    let is_call = receipt.is_step(Method::ToolCallRequest);
    // Such an effect was reserved in another store.
    let is_elsewhere = receipt.forwarded.is_some() || receipt.uploaded.is_some();
    if !is_call || is_elsewhere || !matches!(receipt.decision, Some(Decision::Allow | Decision::Modify)) {
        return None;
    }
    Some(EffectRecord {
        key: receipt.effect?,
        state: EffectState::Ambiguous,
        attempts: 1,
        session_id: receipt.session_id,
        request_id: receipt.request_id.unwrap_or_default(),
        principal: receipt.principal.unwrap_or_default(),
        policy_hash: receipt.policy_hash.unwrap_or_default(),
        lease_until: receipt.at,
        error_means_not_run: false,
        resolved_by: None,
    })
}

/// The old log goes first, or SQLite would write it into the new store.
fn replace(store: &Path, staged: &Path) -> std::io::Result<()> {
    acs_config::os::copy_access(store, &fs::File::open(staged)?)?;
    for suffix in ["-wal", "-shm"] {
        files::unless_gone(fs::remove_file(files::with_suffix(store, suffix)))?;
    }
    fs::rename(staged, store)
}
