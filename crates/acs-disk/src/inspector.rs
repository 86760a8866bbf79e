//! Follows the sessions of a local Guardian: when their calls ran, and what became of the saves.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use acs_config::Config;

use crate::baseline::SharedSession;
use crate::look::Look;
use crate::saves::{Progress, Saves};

/// Past this, the session that was idle longest is forgotten, and its work then counts as the user's.
const MOST_SESSIONS: usize = 256;
const EXPIRY_INTERVAL: Duration = Duration::from_secs(3600);

/// Looks at this machine for one user.
#[derive(Debug)]
pub struct Inspector {
    /// `None` with `undo = false`.
    saves: Option<Saves>,
    /// By id, the most recently used last.
    sessions: Mutex<Vec<(String, Arc<SharedSession>)>>,
    last_expiry: Mutex<Option<Instant>>,
}

/// What the Guardian answered to a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposition {
    /// It may run.
    Passed,
    /// It may run if a person agrees.
    Asked,
    /// It may not.
    Denied,
}

impl Inspector {
    /// `None` with `inspect = false`.
    #[must_use]
    pub fn of(config: &Config) -> Option<Self> {
        let settings = &config.guardian;
        let saves = (settings.undo != Some(false)).then(|| Saves::of(config));
        (settings.inspect != Some(false)).then(|| Self {
            saves,
            sessions: Mutex::default(),
            last_expiry: Mutex::default(),
        })
    }

    /// Notes that a session works in `folders`. Their baselines are taken in the background.
    pub fn watch(&self, session_id: &str, folders: &[&str]) {
        let session = self.session(session_id);
        for folder in folders.iter().map(Path::new).filter(|folder| folder.is_absolute()) {
            session.watch(folder);
        }
        self.expire_if_due();
    }

    /// Notes what the user has changed while they wrote a prompt, and removes the saves that proved needless.
    pub fn begin_turn(&self, session_id: &str) {
        let session = self.session(session_id);
        session.refresh();
        self.remove_unchanged(session.lock().take_speculative_saves());
    }

    /// The view for one call of a session.
    pub fn look(&self, session_id: &str, deadline: Instant) -> Look {
        Look::new(self.saves.clone(), self.session(session_id), deadline)
    }

    /// The view for a call that belongs to no session, so that all work is the user's.
    pub fn look_alone(&self, deadline: Instant) -> Look {
        Look::new(self.saves.clone(), SharedSession::new(), deadline)
    }

    /// Notes the answer to the call of `look`, and returns what the user should be told.
    pub fn answered(&self, look: &Look, request_id: &str, outcome: Disposition) -> Option<String> {
        let save = look.save_id();
        if outcome == Disposition::Denied {
            self.with_save(save, Saves::remove);
            return None;
        }
        if outcome == Disposition::Asked {
            self.with_save(save.clone(), |saves, id| saves.mark(id, Progress::Asked));
        }
        if look.is_speculative() {
            look.session.lock().speculative_saves.extend(save.clone());
        }
        look.session.lock().add_call(request_id, outcome == Disposition::Asked, save);
        // The question names the work already.
        if outcome == Disposition::Passed { look.notice() } else { None }
    }

    /// Notes that a call has run, for `duration` if the host says so.
    pub fn ran(&self, session_id: &str, request_id: &str, duration: Option<Duration>) {
        let save = self.session(session_id).lock().end_call(request_id, duration);
        self.with_save(save, |saves, id| saves.mark(id, Progress::Ran));
    }

    /// Notes that the host or its user refused a call.
    pub fn was_refused(&self, session_id: &str, request_id: &str) {
        let save = self.session(session_id).lock().forget_call(request_id);
        self.with_save(save, |saves, id| saves.remove_if_unchanged(id).map(drop));
    }

    /// Forgets a session, and the saves of its calls that never ran.
    pub fn end_session(&self, session_id: &str) {
        let unreported = self.session(session_id).lock().take_unreported_saves();
        self.remove_unchanged(self.session(session_id).lock().take_speculative_saves());
        self.sessions().retain(|(id, _)| id != session_id);
        for save in unreported {
            self.with_save(Some(save), |saves, id| saves.remove_if_unchanged(id).map(drop));
        }
    }

    /// If `change` fails, the save stays as it is, and `acs undo` goes by what is on the disk.
    fn with_save(&self, id: Option<String>, change: impl FnOnce(&Saves, &str) -> std::io::Result<()>) {
        if let (Some(saves), Some(id)) = (&self.saves, id) {
            let _ = change(saves, &id);
        }
    }

    /// Comparing a large save with the disk takes a while, so no step waits for it.
    fn remove_unchanged(&self, ids: Vec<String>) {
        let Some(saves) = self.saves.clone().filter(|_| !ids.is_empty()) else { return };
        // One that stays expires in its time.
        let remove = move || ids.iter().for_each(|id| drop(saves.remove_if_unchanged(id)));
        let _ = thread::Builder::new().name("tidying".into()).spawn(remove);
    }

    fn expire_if_due(&self) {
        let Some(saves) = &self.saves else { return };
        let mut last = self.last_expiry.lock().unwrap_or_else(PoisonError::into_inner);
        if last.is_none_or(|last| last.elapsed() >= EXPIRY_INTERVAL) {
            *last = Some(Instant::now());
            let saves = saves.clone();
            // What cannot be removed now is tried again in an hour.
            let _ = thread::Builder::new().name("expiry".into()).spawn(move || saves.expire());
        }
    }

    fn session(&self, id: &str) -> Arc<SharedSession> {
        let mut sessions = self.sessions();
        let known = sessions.iter().rposition(|(known, _)| known == id).map(|at| sessions.remove(at));
        let (id, session) = known.unwrap_or_else(|| (id.to_owned(), SharedSession::new()));
        if sessions.len() == MOST_SESSIONS {
            sessions.remove(0);
        }
        sessions.push((id, Arc::clone(&session)));
        session
    }

    fn sessions(&self) -> MutexGuard<'_, Vec<(String, Arc<SharedSession>)>> {
        self.sessions.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
