//! One call's view of the machine, and the save that follows from it.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use acs_config::file;
use acs_shell::{Disk, Entry, Facts, Path, Place, Stake, Stakes};

use crate::baseline::SharedSession;
use crate::plan::{Need, Plan};
use crate::saves::{Call, Item, SaveError, Saves};
use crate::unseen::Deadline;
use crate::{files, notice, survey};

/// A longer script is not followed.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

/// The real [`Disk`], for one call.
#[derive(Debug)]
pub struct Look {
    /// `None` if nothing is to be saved.
    saves: Option<Saves>,
    pub(crate) session: Arc<SharedSession>,
    deadline: Deadline,
    /// How many threads are waiting for the file system.
    waiting: AtomicUsize,
    /// A script is read once, so that the call has the same facts if it is judged again.
    scripts: Mutex<HashMap<PathBuf, Option<String>>>,
    found: Mutex<Found>,
}

#[derive(Debug, Default)]
struct Found {
    stakes: Option<Vec<Stake>>,
    plan: Plan,
    save: Option<String>,
    /// Why nothing was saved.
    failure: Option<String>,
}

impl Look {
    pub(crate) fn new(saves: Option<Saves>, session: Arc<SharedSession>, deadline: Instant) -> Self {
        let deadline = Deadline(deadline);
        Self {
            saves,
            session,
            deadline,
            waiting: AtomicUsize::new(0),
            scripts: Mutex::default(),
            found: Mutex::default(),
        }
    }

    /// Saves what the policy's look found. `false` means that the user's work could not be saved: the stakes now say
    /// so, and the call must be judged again.
    #[must_use]
    pub fn save(&self, call: impl Fn() -> Call, deadline: Instant) -> bool {
        self.attempt(|saves, items| saves.save(&call(), items, deadline).map(Some))
    }

    /// As [`save`](Self::save), but nothing is written.
    #[must_use]
    pub fn rehearse_save(&self) -> bool {
        self.attempt(|saves, items| saves.check(items).map(|()| None))
    }

    /// The id of the save, once there is one.
    pub fn save_id(&self) -> Option<String> {
        self.found().save.clone()
    }

    /// Whether the call may destroy work that was not saved.
    pub fn leaves_work_unsaved(&self) -> bool {
        let found = self.found();
        found.plan.has_work && (found.failure.is_some() || found.plan.gap.is_some())
    }

    /// The names of the work that is worth a notice, such as `src/app.py`.
    pub fn notable_work(&self) -> Vec<String> {
        self.found().plan.notable.iter().map(|(name, _)| name.clone()).collect()
    }

    /// Whether it is waiting for the file system now, as it may for ever on a network mount that is gone.
    pub fn is_waiting(&self) -> bool {
        self.waiting.load(Ordering::Relaxed) > 0
    }

    pub(crate) fn is_speculative(&self) -> bool {
        self.found().plan.is_speculative()
    }

    /// The line for the user, unless they have been told of all this work before.
    pub(crate) fn notice(&self) -> Option<String> {
        let found = self.found();
        let plan = &found.plan;
        if let Some(why) =
            found.failure.as_ref().or(plan.gap.as_ref()).filter(|_| plan.has_work && self.saves.is_some())
        {
            return Some(notice::not_saved(why, found.save.as_deref()));
        }
        let id = found.save.as_ref()?;
        let mut session = self.session.lock();
        let untold: Vec<_> = plan.notable.iter().filter(|(name, _)| session.tell(name)).collect();
        notice::saved(&untold, id)
    }

    /// Tries all the items, and then only those that the call surely destroys.
    fn attempt(&self, save: impl Fn(&Saves, &[Item]) -> Result<Option<String>, SaveError>) -> bool {
        let mut found = self.found();
        let Some(saves) = self.saves.as_ref().filter(|_| !found.plan.is_empty()) else { return true };
        let all = found.plan.items(Need::Optional);
        let mut saved = self.wait_for(|| save(saves, &all));
        if let Err(error) = &saved {
            let required = found.plan.items(Need::Required);
            if !required.is_empty() && required.len() < all.len() {
                found.plan.gap = Some(error.to_string());
                saved = self.wait_for(|| save(saves, &required));
            }
        }
        match saved {
            Ok(id) => found.save = id,
            Err(error) => found.failure = Some(error.to_string()),
        }
        found.failure.is_none() || !found.plan.risks_users_work()
    }

    fn wait_for<T>(&self, work: impl FnOnce() -> T) -> T {
        self.waiting.fetch_add(1, Ordering::Relaxed);
        let result = work();
        self.waiting.fetch_sub(1, Ordering::Relaxed);
        result
    }

    fn found(&self) -> MutexGuard<'_, Found> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Disk for Look {
    fn entry(&self, path: &Path) -> Entry {
        let Some(path) = own(path) else { return Entry::Unseen };
        match self.wait_for(|| fs::metadata(path)) {
            Ok(found) if found.is_dir() => Entry::Folder,
            Ok(_) => Entry::File,
            Err(error) if files::means_absent(&error) => Entry::Absent,
            Err(_) => Entry::Unseen,
        }
    }

    fn text(&self, path: &Path) -> Option<String> {
        let path = own(path)?;
        let mut scripts = self.scripts.lock().unwrap_or_else(PoisonError::into_inner);
        let read = || {
            self.wait_for(|| file::read(path, MAX_SCRIPT_BYTES))
                .ok()
                .map(|bytes| file::decode_lossy(&bytes).into_owned())
        };
        scripts.entry(path.to_owned()).or_insert_with(read).clone()
    }

    fn real_path(&self, path: &Path) -> Option<String> {
        let path = own(path)?;
        let real = self.wait_for(|| files::real(path));
        (real != path).then(|| real.to_string_lossy().into_owned())
    }

    fn stakes(&self, facts: &Facts, place: &Place) -> Option<Stakes> {
        if self.found().stakes.is_none() {
            let (stakes, plan) = self.wait_for(|| survey::survey(self, facts, place, &self.session, self.deadline));
            if survey::has_unknown_program(facts) {
                self.session.refresh();
            }
            *self.found() = Found { stakes: Some(stakes), plan, ..Found::default() };
        }
        let found = self.found();
        let why_unsaved = found.failure.clone().filter(|_| found.plan.risks_users_work());
        Some(Stakes { parts: found.stakes.clone()?, has_undo: self.saves.is_some(), why_unsaved })
    }
}

/// `path` as this process would open it, if that is the same file as the agent's.
fn own(path: &Path) -> Option<&std::path::Path> {
    let own = std::path::Path::new(path.text().as_str());
    (own.is_absolute() && !files::is_virtual(own)).then_some(own)
}
