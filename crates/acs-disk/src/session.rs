//! Tells the user's work from the agent's, by when each file changed.
//!
//! Work is the user's if the file held it when the session began, or gained it while none of the session's calls was
//! running. It stays so after the agent has edited the file too. In doubt, it is the user's.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use acs_config::os;
use gix::ObjectId;

/// Past these, the oldest calls are forgotten and no more files are noted, so more work counts as the user's.
const MOST_CALLS: usize = 10_000;
const MOST_FILES: usize = 100_000;
/// A file's times come from a coarse clock, which lags by up to this much.
const CLOCK_LAG: Duration = Duration::from_millis(20);
/// How long a call that reports no result is taken to work on the files that it names. Its user may have refused it,
/// and then gone on to edit them.
const UNREPORTED_RUN: Duration = Duration::from_secs(2);
/// The hooks before and after a call add this much at most to the time that the host reports.
const HOOK_TIME: Duration = Duration::from_secs(2);

/// What is known of one agent's session.
#[derive(Debug)]
pub(crate) struct Session {
    pub(crate) began: SystemTime,
    calls: VecDeque<Call>,
    /// The files in which the user's work was seen.
    users_files: HashMap<PathBuf, UsersWork>,
    /// The files that held none of the user's work when a call named them, and when that was.
    agents_files: HashMap<PathBuf, (SystemTime, Earlier)>,
    /// The work trees whose changed files have all been noted.
    baselines: HashSet<PathBuf>,
    /// The saves of calls that may well have destroyed nothing.
    pub(crate) speculative_saves: Vec<String>,
    /// The names of the work that the user has been told is saved.
    told: HashSet<String>,
}

#[derive(Debug)]
struct Call {
    request_id: String,
    /// When the Guardian answered.
    answered: SystemTime,
    was_asked: bool,
    /// When it ran, once its result has come.
    ran: Option<(SystemTime, SystemTime)>,
    /// The save that was made for it, until its result comes.
    save: Option<String>,
}

#[derive(Debug)]
struct UsersWork {
    /// What `HEAD` had for the file then.
    head_blob: Option<ObjectId>,
    /// Whether it has been seen clean since.
    was_clean: bool,
}

/// What a file held of the user's work before a call changed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Earlier {
    NoWork,
    /// None that the baseline shows, which is all there is only if Git tracks the file.
    NoWorkIfTracked,
}

/// A file in a work tree, as far as its owner depends on that.
#[derive(Clone, Copy)]
pub(crate) struct InGit<'a> {
    pub(crate) top: &'a Path,
    pub(crate) head_blob: Option<ObjectId>,
}

impl Session {
    pub(crate) fn new() -> Self {
        Self {
            began: SystemTime::now(),
            calls: VecDeque::new(),
            users_files: HashMap::new(),
            agents_files: HashMap::new(),
            baselines: HashSet::new(),
            speculative_saves: Vec::new(),
            told: HashSet::new(),
        }
    }

    /// Notes a call that may run now, or once a person has agreed.
    pub(crate) fn add_call(&mut self, request_id: &str, was_asked: bool, save: Option<String>) {
        if self.calls.len() == MOST_CALLS {
            self.calls.pop_front();
        }
        let answered = SystemTime::now();
        self.calls.push_back(Call { request_id: request_id.to_owned(), answered, was_asked, ran: None, save });
    }

    /// Notes a call's result, and returns its save. The user may have worked while a prompt was open, so only the
    /// `duration` that the host reports counts, if it does.
    pub(crate) fn end_call(&mut self, request_id: &str, duration: Option<Duration>) -> Option<String> {
        let call = self.calls.iter_mut().rev().find(|call| call.request_id == request_id && call.ran.is_none())?;
        let now = SystemTime::now();
        let began = match duration {
            Some(duration) => now.checked_sub(duration.saturating_add(HOOK_TIME)).unwrap_or(call.answered),
            None if call.was_asked => now,
            None => call.answered,
        };
        call.ran = Some((began.max(call.answered), now));
        call.save.take()
    }

    /// Notes that a call never ran, and returns its save.
    pub(crate) fn forget_call(&mut self, request_id: &str) -> Option<String> {
        let call = self.calls.iter_mut().rev().find(|call| call.request_id == request_id && call.ran.is_none())?;
        call.ran = Some((call.answered, call.answered));
        call.save.take()
    }

    /// The speculative saves of calls that have ended.
    pub(crate) fn take_speculative_saves(&mut self) -> Vec<String> {
        let is_pending = |id: &String| self.calls.iter().any(|call| call.save.as_ref() == Some(id));
        self.speculative_saves.extract_if(.., |id| !is_pending(id)).collect()
    }

    /// The saves of the calls that have reported no result.
    pub(crate) fn take_unreported_saves(&mut self) -> Vec<String> {
        self.calls.iter_mut().filter_map(|call| call.save.take()).collect()
    }

    /// Notes that the user is told of the work called `name`, and says whether that is news.
    pub(crate) fn tell(&mut self, name: &str) -> bool {
        self.told.len() >= MOST_FILES || self.told.insert(name.to_owned())
    }

    pub(crate) fn has_baseline(&self, top: &Path) -> bool {
        self.baselines.contains(top)
    }

    pub(crate) fn add_baseline(&mut self, top: &Path) {
        self.baselines.insert(top.to_owned());
    }

    /// Whether the work in `file` is the user's. If so, that is remembered.
    pub(crate) fn is_users(&mut self, file: &Path, found: &Metadata, git: Option<InGit<'_>>) -> bool {
        let head_blob = git.and_then(|git| git.head_blob);
        // Of a tracked file, the baseline would have shown any earlier work. Any other must be new.
        let was_clean = git.is_some_and(|git| head_blob.is_some() && self.has_baseline(git.top));
        let is_users =
            self.still_holds_users_work(file, head_blob) || !self.was_changed_by_agent(file, found, was_clean);
        if is_users {
            self.mark_as_users(file, head_blob);
        }
        is_users
    }

    /// Whether the agent has written `file`, and the user's work was never seen in it.
    pub(crate) fn was_only_agents(&self, file: &Path) -> bool {
        self.agents_files.contains_key(file) && !self.users_files.contains_key(file)
    }

    /// Whether a commit that replaced the blob `old` of `file` may have taken in the user's work.
    pub(crate) fn held_users_work_over(&self, file: &Path, old: Option<ObjectId>) -> bool {
        self.users_files.get(file).is_some_and(|work| work.head_blob.is_none() || work.head_blob == old)
    }

    /// Whether `file` has been seen to hold the user's work, and that has not been committed since.
    pub(crate) fn still_holds_users_work(&self, file: &Path, head_blob: Option<ObjectId>) -> bool {
        // A file that is clean only while its work is in a stash has the same `HEAD` as before.
        self.users_files.get(file).is_some_and(|work| !work.was_clean || work.head_blob == head_blob)
    }

    /// Whether the last change to `file` was the agent's. Unless it `was_clean`, the agent must have made it too.
    pub(crate) fn was_changed_by_agent(&self, file: &Path, found: &Metadata, was_clean: bool) -> bool {
        let changed = os::changed_at(found);
        let is_new = || found.created().is_ok_and(|created| self.was_running(created));
        let named = self.agents_files.get(file).filter(|(_, earlier)| was_clean || *earlier == Earlier::NoWork);
        // A later call may have named the file again. The earlier one's write can still seem to precede its start.
        named.is_some_and(|(named, _)| self.was_running_since(*named, changed) || self.had_just_begun(changed))
            || (self.was_running(changed) && (was_clean || is_new()))
    }

    /// Whether one of the session's calls was running at `time`.
    pub(crate) fn was_running(&self, time: SystemTime) -> bool {
        self.calls.iter().rev().filter_map(|call| call.ran).any(|(began, ended)| began <= time && time <= ended)
    }

    /// Whether a call began at `time`, or so soon after it that a file's clock cannot tell.
    fn had_just_begun(&self, time: SystemTime) -> bool {
        let mut runs = self.calls.iter().rev().filter_map(|call| call.ran);
        runs.any(|(began, ended)| began < ended && time <= began && began <= time + CLOCK_LAG)
    }

    /// Whether a call that has no result yet may have been running at `time`.
    pub(crate) fn may_be_running(&self, time: SystemTime) -> bool {
        self.calls.back().is_some_and(|call| call.ran.is_none() && call.answered <= time + CLOCK_LAG)
    }

    /// Whether `time`, by a file's clock, lies in the call that was being judged at `named`.
    fn was_running_since(&self, named: SystemTime, time: SystemTime) -> bool {
        let Some(call) = self.calls.get(self.calls.partition_point(|call| call.answered < named)) else { return false };
        let ended = call.ran.map_or(call.answered + UNREPORTED_RUN, |(_, ended)| ended);
        call.answered <= time + CLOCK_LAG && time <= ended
    }

    pub(crate) fn mark_as_users(&mut self, file: &Path, head_blob: Option<ObjectId>) {
        if self.users_files.len() >= MOST_FILES {
            self.baselines.clear();
            return;
        }
        self.users_files.insert(file.to_owned(), UsersWork { head_blob, was_clean: false });
    }

    /// Notes that a call is about to change `file`, which holds none of the user's work.
    pub(crate) fn mark_as_agents(&mut self, file: &Path, earlier: Earlier) {
        if self.agents_files.len() >= MOST_FILES {
            self.agents_files.clear();
        }
        self.agents_files.insert(file.to_owned(), (SystemTime::now(), earlier));
    }

    /// Notes that `file` is as `HEAD` has it.
    pub(crate) fn mark_as_clean(&mut self, file: &Path) {
        if let Some(work) = self.users_files.get_mut(file) {
            work.was_clean = true;
        }
    }

    /// The files below `top` in which the user's work was seen.
    pub(crate) fn users_files_in(&self, top: &Path) -> Vec<PathBuf> {
        self.users_files.keys().filter(|file| file.starts_with(top)).cloned().collect()
    }
}
