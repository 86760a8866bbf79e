//! One hook's part in a session: it joins the shared record, and audits the steps that it sends.

use std::io;
use std::path::PathBuf;
use std::time::Instant;

use acs_client::{Answered, Fault, SessionOptions, SessionState};
use acs_config::audit_log::Event;
use acs_core::{CallContext, Decided, Method, Outcome, Request, canonical, ids};
use serde_json::Value;

use crate::audit::Audit;
use crate::calls::Calls;
use crate::context::{self, SessionPaths};
use crate::host::{Host, Payload, SHARED_SESSION};
use crate::record::{Record, RecordFile};
use crate::settings::Settings;
use crate::{session_files, spool};

/// A host's session, as one hook run sees it. All of its steps share the run's deadline.
pub(crate) struct HookSession<'a> {
    pub(crate) host: &'static dyn Host,
    /// The host's own id for the session.
    pub(crate) host_session: &'a str,
    pub(crate) audit: &'a Audit,
    client: acs_client::Session<RecordFile<'a>>,
    pub(crate) settings: &'a Settings,
    pub(crate) payload: &'a Payload,
    calls_file: PathBuf,
    pub(crate) deadline: Instant,
}

/// The ACS session id that a host's session starts with. A UUID is kept.
pub(crate) fn first_id(host: &str, host_session: &str) -> String {
    ids::parse(host_session).unwrap_or_else(|| ids::named(&format!("{host}:{host_session}"))).to_string()
}

impl<'a> HookSession<'a> {
    pub(crate) fn join(
        host: &'static dyn Host,
        host_session: &'a str,
        payload: &'a Payload,
        settings: &'a Settings,
        audit: &'a Audit,
        deadline: Instant,
    ) -> Result<Self, Fault> {
        let connection = settings.connection()?;
        let stem = session_files::stem(&settings.config, host.name(), host_session);
        let fresh = |session_id: Option<String>| {
            let session_id = session_id.unwrap_or_else(|| first_id(host.name(), host_session));
            fresh_record(session_id, host, payload, settings)
        };
        let mut record = RecordFile::open(&format!("{stem}.json"), connection.key(), settings, audit, fresh);
        record.repair_if_damaged(deadline);

        let mut options = SessionOptions::new(host.name());
        options.required_profiles.clone_from(&settings.environment.required_profiles);
        // The local Guardian notes the user's work there when the session starts.
        if settings.config.hook.url.is_empty() {
            options.project = record.record().paths.project().map(str::to_owned);
        }
        options.hello_timeout = settings.environment.hello_timeout;
        // The user cannot start a new one of these, so a refusal would lock the workspace for good.
        options.reopens_after_refusal = host_session.starts_with(SHARED_SESSION);
        Ok(Self {
            host,
            host_session,
            audit,
            client: acs_client::Session::new(connection, options, record),
            settings,
            payload,
            calls_file: settings.calls_dir().join(format!("{stem}.calls")),
            deadline,
        })
    }

    pub(crate) fn record(&self) -> &Record {
        self.client.store().record()
    }

    pub(crate) fn state(&self) -> &SessionState {
        self.client.state()
    }

    /// Where the session's calls happen.
    pub(crate) fn context(&self) -> CallContext {
        context::call_context(&self.settings.config, &self.record().paths, self.payload.text("cwd"))
    }

    /// Runs `change` on the table of calls. If that fails the call goes on, and the user is told.
    pub(crate) fn with_calls<T>(&self, change: impl FnOnce(&mut Calls) -> io::Result<T>) -> Option<T> {
        let changed = Calls::open(&self.calls_file).and_then(|mut calls| change(&mut calls));
        changed.inspect_err(|error| self.audit.state_unwritable(&self.calls_file, error)).ok()
    }

    /// Changes the record as it is on disk now, and saves it; `None` if another hook kept the lock.
    pub(crate) fn update<T>(&mut self, change: impl FnOnce(&mut Record) -> T) -> Option<T> {
        self.client.store_mut().update_record(self.deadline, change)
    }

    /// The host says that the session begins.
    pub(crate) fn announce(&mut self, resumed: bool) -> Result<(), Fault> {
        let announced = self.client.announce(resumed, self.deadline);
        self.after_opening();
        announced
    }

    /// Opens the ACS session, unless this hook or another already has.
    pub(crate) fn ensure_open(&mut self) -> Result<(), Fault> {
        let opened = self.client.ensure_open(self.deadline);
        self.after_opening();
        opened
    }

    /// Sends a step with no more to it than its payload.
    pub(crate) fn step(&mut self, method: Method, payload: Value) -> Result<Option<Answered<Decided>>, Fault> {
        self.ensure_open()?;
        self.send(&mut self.request(method, payload))
    }

    /// Sends `sessionEnd`.
    pub(crate) fn send_end(&mut self, reason: &str) -> Result<(), Fault> {
        self.ensure_open()?;
        self.send(&mut self.client.end_request(reason)).map(drop)
    }

    /// Has the next hook open a new ACS session.
    pub(crate) fn mark_ended(&mut self) {
        self.client.mark_ended(self.deadline);
    }

    /// A request in the session as it stands, so the session must be open first.
    pub(crate) fn request(&self, method: Method, payload: Value) -> Request {
        let request = self.client.request(method, payload);
        if request.normalized() > 0 {
            self.audit.note(Event::EnvelopeNormalized, Some(method), "a number too large to sign was sent as a string");
        }
        request
    }

    /// Gets a decision, or `None` for a method that the Guardian does not evaluate. The request also tells the
    /// Guardian of any steps that ran ungated.
    pub(crate) fn send(&mut self, request: &mut Request) -> Result<Option<Answered<Decided>>, Fault> {
        let method = request.method();
        let delivery = spool::Delivery::begin(&self.settings.layout);
        if let Some(delivery) = &delivery {
            request.set_ungated(delivery.windows());
        }
        let sent = self.client.send(request, self.deadline);
        self.audit.set_session(&self.state().session_id);
        let Some(answered) = sent? else {
            if self.client.connection().has_handshake() {
                self.audit.note(Event::MethodNotEvaluated, Some(method), "the Guardian does not evaluate this method");
            }
            return Ok(None);
        };
        if is_unrecorded(&answered.answer) {
            self.audit_unrecorded(method, &answered.answer);
        } else if let Some(delivery) = delivery
            && let Err(error) = delivery.finish()
        {
            self.audit.state_unwritable(&self.settings.layout.state_dir, &error);
        }
        Ok(Some(answered))
    }

    fn after_opening(&mut self) {
        // With no handshake, nothing else would save the project that was found.
        if !self.client.connection().has_handshake() {
            self.client.store_mut().save_if_fresh(self.deadline);
        }
        self.audit.set_session(&self.state().session_id);
    }

    /// It is news only from a Guardian that keeps a chain.
    fn audit_unrecorded(&self, method: Method, denied: &Decided) {
        let keeps_chain = self.state().checkpoint.as_ref().is_some_and(|checkpoint| checkpoint.chain_hash.is_some());
        if keeps_chain {
            // The reason may quote the call, so only its codes are logged.
            let cause = format!("the Guardian denied this and did not record it [{}]", denied.reason_codes.join(", "));
            self.audit.note(Event::DenyUnrecorded, Some(method), &cause);
        }
    }
}

/// A deny with no chain hash was not recorded. Some Guardians never send one, so other answers count.
fn is_unrecorded(decided: &Decided) -> bool {
    decided.outcome == Outcome::Deny && decided.chain_hash.is_none()
}

fn fresh_record(session_id: String, host: &dyn Host, payload: &Payload, settings: &Settings) -> Record {
    let places = host.places(payload, &settings.layout.home);
    let paths = SessionPaths::find(&settings.config, &places, payload.text("cwd"));
    let folder_hash = canonical::hash_bytes(paths.folder().unwrap_or_default().as_bytes());
    let default_agent_id = || format!("{}:{}", host.name(), &folder_hash[..8]);
    let agent_id = settings.environment.agent_id.clone().unwrap_or_else(default_agent_id);
    Record { session: SessionState::new(session_id, agent_id), paths, barred: Vec::new() }
}
