//! Notes the user's work in a session's work trees, in the background, so that no step waits for it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::files;
use crate::git::{self, Pathspec, Selection, WorkTree};
use crate::session::{InGit, Session};
use crate::unseen::{Deadline, Seen};

const MOST_WORK_TREES: usize = 8;
const SCAN_TIME: Duration = Duration::from_secs(20);
/// A work tree is scanned again only after this many times as long as its last scan took.
const REST_FACTOR: u32 = 20;
const LEAST_REST: Duration = Duration::from_millis(100);

/// A session, shared between its steps and its scans.
#[derive(Debug)]
pub(crate) struct SharedSession {
    session: Mutex<Session>,
    /// By the folder that the client named.
    scans: Mutex<HashMap<PathBuf, Scan>>,
    scan_ended: Condvar,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Scan {
    First,
    Later,
    RestingUntil(Instant),
    /// The folder is in no repository.
    Needless,
}

impl SharedSession {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self { session: Mutex::new(Session::new()), scans: Mutex::default(), scan_ended: Condvar::new() })
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Session> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the baseline of the work tree around `folder`, unless that has been done.
    pub(crate) fn watch(self: &Arc<Self>, folder: &Path) {
        let mut scans = self.scans();
        if scans.len() < MOST_WORK_TREES && !scans.contains_key(folder) {
            scans.insert(folder.to_owned(), Scan::First);
            self.start_scan(folder.to_owned());
        }
    }

    /// Notes what the user has changed since, before a program of which we know nothing changes it too.
    pub(crate) fn refresh(self: &Arc<Self>) {
        let now = Instant::now();
        for (folder, scan) in self.scans().iter_mut() {
            if matches!(scan, Scan::RestingUntil(until) if *until <= now) {
                *scan = Scan::Later;
                self.start_scan(folder.clone());
            }
        }
    }

    /// Waits for the first scans. What changes before they end counts as the user's.
    pub(crate) fn wait_for_baselines(&self, at_most: Duration) {
        let is_pending = |scans: &mut HashMap<PathBuf, Scan>| scans.values().any(|scan| *scan == Scan::First);
        drop(self.scan_ended.wait_timeout_while(self.scans(), at_most, is_pending));
    }

    fn start_scan(self: &Arc<Self>, folder: PathBuf) {
        let shared = Arc::clone(self);
        // With no thread there is no baseline, and more work counts as the user's.
        let _ = thread::Builder::new().name("baseline".into()).spawn(move || {
            let began = Instant::now();
            let next = match git::top_of(&files::real(&folder)) {
                Some(top) => {
                    // The same holds for a repository that cannot be read.
                    let _ = shared.scan(top, Deadline(began + SCAN_TIME));
                    Scan::RestingUntil(Instant::now() + LEAST_REST.max(began.elapsed() * REST_FACTOR))
                }
                None => Scan::Needless,
            };
            shared.scans().insert(folder, next);
            shared.scan_ended.notify_all();
        });
    }

    fn scan(&self, top: &Path, deadline: Deadline) -> Seen<()> {
        let tree = WorkTree::open(top)?;
        let changes = tree.changes(&Pathspec::default(), deadline)?;
        let changed: HashSet<&Path> = changes.iter().map(|change| change.path.as_path()).collect();
        for file in &changed {
            self.note(&tree, file)?;
        }
        let mut session = self.lock();
        for file in session.users_files_in(top) {
            if !changed.contains(file.as_path()) && tree.tracks(&file) {
                session.mark_as_clean(&file);
            }
        }
        let is_first = !session.has_baseline(top);
        session.add_baseline(top);
        drop(session);
        // An untracked file's time of birth tells whose it is, until a program replaces it with a new one.
        if is_first {
            for untracked in git::untracked(&tree, &Selection::all(Pathspec::default(), false), deadline)? {
                self.note(&tree, &untracked.path)?;
            }
        }
        Ok(())
    }

    fn note(&self, tree: &WorkTree, file: &Path) -> Seen<()> {
        let Some(found) = files::metadata(file)?.filter(|found| !found.is_dir()) else { return Ok(()) };
        let git = InGit { top: &tree.top, head_blob: tree.head_blob(file) };
        let mut session = self.lock();
        // A call that is still running may have made this change, and its result will tell.
        if !session.may_be_running(acs_config::os::changed_at(&found)) || !session.has_baseline(&tree.top) {
            session.is_users(file, &found, Some(git));
        }
        Ok(())
    }

    fn scans(&self) -> MutexGuard<'_, HashMap<PathBuf, Scan>> {
        self.scans.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
