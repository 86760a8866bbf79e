//! One hook's part in a session: it shares the record with the other hooks, and sends steps.

use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use acs_core::{CallContext, Decided, ErrorCode, Failure, FailureClass, Method, Outcome, Request, canonical, ids};
use serde_json::Value;

use crate::audit::Audit;
use crate::calls::Calls;
use crate::fault::Fault;
use crate::host::{Host, Payload, SHARED_SESSION};
use crate::link::{Answered, Link};
use crate::project::Project;
use crate::record::{Phase, Record, Seal, Stored};
use crate::settings::Settings;
use crate::{handshake, paths, spool, state};

/// How long past the deadline a hook still waits to note a change in the record.
const LOCK_GRACE: Duration = Duration::from_millis(100);

/// A host's session, as one hook run sees it.
pub(crate) struct Session<'a> {
    pub(crate) record: Record,
    pub(crate) host: &'static dyn Host,
    /// The host's own id for the session.
    pub(crate) host_session: &'a str,
    pub(crate) audit: &'a Audit,
    /// Something that the user should know although the step went on.
    pub(crate) notice: Option<String>,
    settings: &'a Settings,
    link: Link<'a>,
    cwd: Option<String>,
    file: PathBuf,
    seal: Seal,
    /// What was found in the file. Unless it was sound, `record` is a fresh one.
    found: Found,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Found {
    Sound,
    Nothing,
    Damaged,
}

/// The ACS session id that a host's session starts with. A UUID is kept.
pub(crate) fn first_id(host: &str, host_session: &str) -> String {
    ids::parse(host_session).unwrap_or_else(|| ids::named(&format!("{host}:{host_session}"))).to_string()
}

impl<'a> Session<'a> {
    pub(crate) fn join(
        host: &'static dyn Host,
        host_session: &'a str,
        payload: &Payload,
        settings: &'a Settings,
        audit: &'a Audit,
        deadline: Instant,
    ) -> Result<Self, Fault> {
        let mut link = Link::new(settings, deadline)?;
        let home = settings.home();
        let cwd =
            payload.text("cwd").map(|cwd| paths::absolute(cwd, None, &home)).filter(|cwd| paths::is_absolute(cwd));
        let name = state::session_file(settings, host.name(), host_session, "json");
        let seal = Seal(link.key.as_ref().map(|key| key.for_session(&name)));
        let file = settings.records_dir().join(name);
        let fresh = |session_id: Option<String>| {
            let project = Project::find(&host.places(payload, &settings.layout.home), cwd.as_deref(), &home);
            fresh_record(session_id.unwrap_or_else(|| first_id(host.name(), host_session)), host, project, settings)
        };
        let (record, found) = match Record::read(&file, &seal) {
            Stored::Sound(record) => (*record, Found::Sound),
            Stored::Nothing => (fresh(None), Found::Nothing),
            Stored::Damaged { session_id } => (fresh(session_id), Found::Damaged),
        };
        link.preferred = record.replica;
        let mut session =
            Self { record, host, host_session, audit, notice: None, settings, link, cwd, file, seal, found };
        if found == Found::Damaged {
            // It may only have been half written. Under the lock it is either sound or replaced.
            session.update(|_| ());
        }
        Ok(session)
    }

    /// Where the session's calls happen.
    pub(crate) fn context(&self) -> CallContext {
        let (home, project) = (self.settings.home(), &self.record.project);
        CallContext {
            cwd: self.cwd.clone().or_else(|| project.folder.clone()),
            roots: project.roots(&self.settings.config.hook.roots, &home),
            home: Some(home),
            // The local Guardian serves one account.
            account: (!self.settings.config.hook.url.is_empty()).then(acs_config::os::account_here),
            ..CallContext::default()
        }
    }

    /// Runs `change` on the table of calls. If that fails the call goes on, and the user is told.
    pub(crate) fn with_calls<T>(&mut self, change: impl FnOnce(&mut Calls) -> io::Result<T>) -> Option<T> {
        let name = state::session_file(self.settings, self.host.name(), self.host_session, "calls");
        let path = self.settings.calls_dir().join(name);
        let changed = Calls::open(&path).and_then(|mut calls| change(&mut calls));
        changed.map_err(|error| self.report_unwritable(&path, &error)).ok()
    }

    /// Changes the record as it is on disk now, and saves it.
    pub(crate) fn update<T>(&mut self, change: impl FnOnce(&mut Record) -> T) -> Option<T> {
        self.locked(|session| change(&mut session.record))
    }

    /// The host says that the session begins. A resumed one goes on in a new ACS session.
    pub(crate) fn announce(&mut self, resumed: bool) -> Result<(), Fault> {
        if !self.settings.config.hook.handshake {
            return self.ensure_open();
        }
        self.open(|record| {
            // A host may report a resume after another hook has already opened the new session.
            let is_renewed = record.continues.is_some() && !record.is_announced;
            resumed && !is_renewed
        })?;
        self.update(|record| record.is_announced = true);
        Ok(())
    }

    /// Opens the ACS session, unless this hook or another already has.
    pub(crate) fn ensure_open(&mut self) -> Result<(), Fault> {
        if !self.settings.config.hook.handshake {
            if self.found != Found::Sound {
                self.update(|_| ());
            }
            return Ok(());
        }
        match self.record.phase {
            Phase::Open(_) => Ok(()),
            Phase::Unopened | Phase::Ended | Phase::Refused(_) => self.open(|_| false),
        }
    }

    /// Sends a step with no more to it than its payload.
    pub(crate) fn step(&mut self, method: Method, payload: Value) -> Result<Option<Answered<Decided>>, Fault> {
        self.ensure_open()?;
        self.send(&mut self.request(method, payload))
    }

    /// A request in the session as it stands, so the session must be open first.
    pub(crate) fn request(&self, method: Method, payload: Value) -> Request {
        let request = Request::new(method, &handshake::metadata(self.host.name(), &self.record), payload);
        if request.normalized() > 0 {
            self.audit.note("envelope_normalized", Some(method), "a number too large to sign was sent as a string");
        }
        request
    }

    /// Gets a decision, or `None` for a method that the Guardian does not evaluate.
    pub(crate) fn send(&mut self, request: &mut Request) -> Result<Option<Answered<Decided>>, Fault> {
        let answered = self.send_reopening(request)?;
        let keeps_chain = self.record.landmark.as_ref().is_some_and(|landmark| landmark.chain_hash.is_some());
        if let Some(Answered { answer, .. }) = &answered
            && keeps_chain
            && is_unrecorded(answer)
        {
            // The reason may quote the call, so only its codes are logged.
            let cause = format!("the Guardian denied this and did not record it [{}]", answer.reason_codes.join(", "));
            self.audit.note("deny_unrecorded", Some(request.method()), &cause);
        }
        Ok(answered)
    }

    fn send_reopening(&mut self, request: &mut Request) -> Result<Option<Answered<Decided>>, Fault> {
        let answer = self.send_once(request);
        let is_stale = match &answer {
            Ok(answered) => answered.as_ref().is_some_and(|answered| handshake::is_stale(&answered.answer)),
            Err(fault) => fault.failure.is(ErrorCode::CapabilityNotNegotiated),
        };
        if !is_stale || !self.settings.config.hook.handshake {
            return answer;
        }
        let stale = self.record.session_id.clone();
        self.open(|record| record.session_id == stale)?;
        request.extend("session_id", self.record.session_id.as_str().into());
        self.send_once(request)
    }

    fn send_once(&mut self, request: &mut Request) -> Result<Option<Answered<Decided>>, Fault> {
        let method = request.method();
        let limit = match &self.record.phase {
            _ if !self.settings.config.hook.handshake => match method {
                Method::ToolCallRequest | Method::ToolCallResult => None,
                _ => return Ok(None),
            },
            Phase::Open(terms) if terms.skipped.contains(&method) => {
                self.audit.note("method_not_evaluated", Some(method), "the Guardian does not evaluate this method");
                return Ok(None);
            }
            Phase::Open(terms) => Some(Duration::from_millis(terms.timeouts.for_method(method))),
            Phase::Unopened | Phase::Ended | Phase::Refused(_) => None,
        };
        self.audit.set_session(&self.record.session_id);
        let parcel = spool::Parcel::take(&self.settings.layout);
        if let Some(parcel) = &parcel {
            request.set_ungated(parcel.windows());
        }
        let answered = self.link.step(request, limit)?;
        if let Some(Err(error)) = parcel.filter(|_| !is_unrecorded(&answered.answer)).map(spool::Parcel::delivered) {
            self.report_unwritable(&self.settings.layout.state_dir, &error);
        }
        let replica = self.link.preferred;
        if replica != self.record.replica {
            self.update(|record| record.replica = replica);
        }
        Ok(Some(answered))
    }

    /// Holds the lock through the handshake, so that parallel hooks share one.
    fn open(&mut self, is_outdated: impl Fn(&Record) -> bool) -> Result<(), Fault> {
        let opened = self.locked(|session| {
            let Self { record, link, settings, host, host_session, .. } = session;
            match &record.phase {
                // The user cannot start a new one of these, so a refusal would lock the workspace for good.
                Phase::Refused(_) if host_session.starts_with(SHARED_SESSION) => record.renew(),
                Phase::Refused(cause) => return Err(handshake::refusal(cause)),
                Phase::Ended => record.renew(),
                Phase::Open(_) | Phase::Unopened if is_outdated(record) => record.renew(),
                Phase::Open(_) => return Ok(()),
                Phase::Unopened => {}
            }
            let opened = handshake::open(link, settings, host.name(), record);
            record.replica = link.preferred;
            opened
        });
        self.audit.set_session(&self.record.session_id);
        let cause = "another hook's handshake with the Guardian timed out";
        opened.unwrap_or_else(|| Err(Failure::absent(FailureClass::HandshakeFailure, cause).into()))
    }

    /// Runs `work` on the current record and saves it; `None` if another hook kept the lock.
    ///
    /// A record that cannot be saved stops nothing: the Guardian still decides and records.
    fn locked<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let patience = self.link.deadline.max(Instant::now() + LOCK_GRACE);
        let file = state::open(&self.file).and_then(|file| Ok(state::lock_until(&file, patience)?.then_some(file)));
        let file = file.transpose()?;
        self.reload();
        let result = work(self);
        if let Err(error) = file.and_then(|file| self.record.write(&file, &self.seal)) {
            self.report_unwritable(&self.file.clone(), &error);
            self.found = Found::Nothing;
        }
        Some(result)
    }

    fn reload(&mut self) {
        if let Stored::Sound(record) = Record::read(&self.file, &self.seal) {
            self.record = *record;
        } else if self.found == Found::Damaged {
            let cause = format!("the session record {} was damaged, or sealed with another key", self.file.display());
            self.audit.note("session_record_replaced", None, &cause);
            self.notice = Some(format!("ACS: {cause}. It was replaced, and the gate is on."));
            self.record.renew();
        } else if self.found == Found::Nothing {
            // Old files only take up room, so a sweep that fails can wait for the next.
            let _ = state::sweep(&self.settings.records_dir()).and_then(|()| state::sweep(&self.settings.calls_dir()));
        }
        self.found = Found::Sound;
    }

    fn report_unwritable(&mut self, path: &std::path::Path, error: &io::Error) {
        if self.notice.is_none() {
            let cause = format!("cannot write {}: {error}", path.display());
            self.audit.note("state_unwritable", None, &cause);
            self.notice =
                Some(format!("ACS {cause}. Calls are still gated. Free some space or mend the folder's permissions."));
        }
    }
}

/// A deny with no chain hash was not recorded. Some Guardians never send one, so other answers count.
fn is_unrecorded(decided: &Decided) -> bool {
    decided.outcome == Outcome::Deny && decided.chain_hash.is_none()
}

fn fresh_record(session_id: String, host: &dyn Host, mut project: Project, settings: &Settings) -> Record {
    let folder = canonical::hash_bytes(project.folder.as_deref().unwrap_or_default().as_bytes());
    let agent_id = settings.environment.agent_id.clone().unwrap_or_else(|| format!("{}:{}", host.name(), &folder[..8]));
    let mut gate_paths = settings.gate_paths();
    gate_paths.append(&mut project.settings);
    Record { session_id, agent_id, project, gate_paths, secret_paths: settings.secret_paths(), ..Record::default() }
}
