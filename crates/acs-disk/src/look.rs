//! One call's view of the machine, and the save that follows from it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use acs_config::os;
use acs_shell::{Disk, Entry, Facts, IsSought, Path, Place, Stake, Stakes, Walk, Word};

use crate::baseline::SharedSession;
use crate::direct::{self, Direct};
use crate::plan::{Need, Plan};
use crate::saves::{Call, Item, SaveError, Saves};
use crate::unseen::Deadline;
use crate::worker::Worker;
use crate::{notice, search, survey};

/// A survey or a save that meets its deadline gets this long to say so itself.
const GRACE: Duration = Duration::from_millis(150);
const NO_ANSWER: &str = "the disk did not answer in time";
/// A session's first calls wait for its baseline: by default 280 ms if they change files, and 22 ms if they only may.
const BASELINE_SHARE: u32 = 8;
const BRIEF_BASELINE_SHARE: u32 = 100;

/// The real [`Disk`], for one call.
#[derive(Debug)]
pub struct Look {
    /// `None` if nothing is to be saved.
    saves: Option<Saves>,
    pub(crate) session: Arc<SharedSession>,
    deadline: Deadline,
    worker: Worker,
    /// A script is read once, so that the call has the same facts if it is judged again.
    scripts: Mutex<HashMap<Path, Option<String>>>,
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
        Self { saves, session, deadline, worker: Worker::default(), scripts: Mutex::default(), found: Mutex::default() }
    }

    /// Saves what the policy's look found. `false` means that the user's work could not be saved: the stakes now say
    /// so, and the call must be judged again.
    #[must_use]
    pub fn save(&self, call: impl FnOnce() -> Call, deadline: Instant) -> bool {
        if self.found().plan.is_empty() {
            return true;
        }
        let call = call();
        self.attempt(deadline, move |saves, items| saves.save(&call, items, deadline).map(Some))
    }

    /// As [`save`](Self::save), but nothing is written.
    #[must_use]
    pub fn rehearse_save(&self, deadline: Instant) -> bool {
        self.attempt(deadline, |saves, items| saves.check(items).map(|()| None))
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
    fn attempt<F>(&self, deadline: Instant, save: F) -> bool
    where
        F: Fn(&Saves, &[Item]) -> Result<Option<String>, SaveError> + Send + 'static,
    {
        let mut found = self.found();
        let Some(saves) = self.saves.clone().filter(|_| !found.plan.is_empty()) else { return true };
        let all = found.plan.items(Need::Optional);
        let required = found.plan.items(Need::Required);
        let attempted = self.worker.run(deadline + GRACE, move || match save(&saves, &all) {
            Err(gap) if !required.is_empty() && required.len() < all.len() => (save(&saves, &required), Some(gap)),
            saved => (saved, None),
        });
        match attempted {
            Some((Ok(id), gap)) => {
                found.save = id;
                found.plan.gap = gap.map(|gap| gap.to_string()).or(found.plan.gap.take());
            }
            Some((Err(error), _)) => found.failure = Some(error.to_string()),
            None => found.failure = Some(NO_ANSWER.to_owned()),
        }
        found.failure.is_none() || !found.plan.risks_users_work()
    }

    fn survey(&self, facts: &Facts, place: &Place) -> Found {
        let runs_unknown_program = survey::has_unknown_program(facts);
        let mut found = Found { stakes: Some(Vec::new()), ..Found::default() };
        if survey::is_needed(facts) {
            self.session.wait_for_baselines(self.deadline.time_left() / BASELINE_SHARE);
            let surveyed = self.worker.run(self.deadline.0 + GRACE, {
                let facts = facts.clone();
                let place = place.clone();
                let session = Arc::clone(&self.session);
                let deadline = self.deadline;
                move || survey::survey(&Direct, &facts, &place, &session, deadline)
            });
            let (stakes, plan) =
                surveyed.unwrap_or_else(|| (Stake::all_unseen(facts, NO_ANSWER), Plan::unseen(NO_ANSWER)));
            found = Found { stakes: Some(stakes), plan, ..found };
        } else if runs_unknown_program {
            self.session.wait_for_baselines(self.deadline.time_left() / BRIEF_BASELINE_SHARE);
        }
        if runs_unknown_program {
            self.session.refresh();
        }
        found
    }

    /// What `question` gives about `path`, unless the disk does not answer in time.
    fn ask<T: Send + 'static>(&self, path: &Path, question: fn(&Direct, &Path) -> T) -> Option<T> {
        let path = path.clone();
        self.worker.run(self.deadline.0 + GRACE, move || question(&Direct, &path))
    }

    fn found(&self) -> MutexGuard<'_, Found> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Disk for Look {
    fn entry(&self, path: &Path) -> Entry {
        self.ask(path, Direct::entry).unwrap_or(Entry::Unseen)
    }

    fn text(&self, path: &Path) -> Option<String> {
        let mut scripts = self.scripts.lock().unwrap_or_else(PoisonError::into_inner);
        scripts.entry(path.clone()).or_insert_with(|| self.ask(path, Direct::text).flatten()).clone()
    }

    fn real_path(&self, path: &Path) -> Option<String> {
        // So a call that only reads, as most do, needs no worker.
        if os::is_surely_without_links(direct::own(path)?) {
            return None;
        }
        self.ask(path, Direct::real_path).flatten()
    }

    fn find(&self, walk: &Walk, is_sought: IsSought, deadline: Instant) -> acs_shell::Found {
        let deadline = deadline.min(self.deadline.0);
        let walk = walk.clone();
        let found = self.worker.run(deadline + GRACE, move || search::find(&walk, is_sought, deadline));
        found.unwrap_or(acs_shell::Found::TooSlow)
    }

    fn pushed_branches(&self, repository: &Path, named: &[Word], switched_to: Option<&str>) -> Option<Vec<String>> {
        let repository = repository.clone();
        let named = named.to_vec();
        let switched_to = switched_to.map(str::to_owned);
        let question = move || Direct.pushed_branches(&repository, &named, switched_to.as_deref());
        self.worker.run(self.deadline.0 + GRACE, question).flatten()
    }

    fn stakes(&self, facts: &Facts, place: &Place) -> Option<Stakes> {
        let mut found = self.found();
        if found.stakes.is_none() {
            *found = self.survey(facts, place);
        }
        let why_unsaved = found.failure.clone().filter(|_| found.plan.risks_users_work());
        Some(Stakes { parts: found.stakes.clone()?, has_undo: self.saves.is_some(), why_unsaved })
    }
}
