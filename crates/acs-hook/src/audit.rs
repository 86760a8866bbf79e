//! The adapter's own log, of what the Guardian's record cannot show. It holds no command, prompt
//! or output.

use std::cell::{RefCell, RefMut};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use acs_client::Fault;
use acs_config::audit_log::{self, Event, FailureMode, Line};
use acs_core::{Method, text};
use uuid::Uuid;

use crate::host;

const MAX_TEXT_CHARS: usize = 1000;

/// Appends the lines of one hook run.
#[derive(Debug)]
pub(crate) struct Audit {
    path: Option<PathBuf>,
    /// Also write each line to standard error, as upstream's adapters do.
    echoes: bool,
    started: Instant,
    subject: RefCell<Subject>,
    /// Something that the user should know although the step went on.
    warning: RefCell<Option<String>>,
}

/// What the run is about, as far as that is known yet.
#[derive(Clone, Debug, Default)]
pub(crate) struct Subject {
    pub(crate) host: &'static str,
    pub(crate) session_id: Option<String>,
    pub(crate) method: Option<Method>,
    pub(crate) tool: Option<String>,
    pub(crate) exit_status: Option<&'static str>,
}

impl Audit {
    pub(crate) fn new(path: Option<PathBuf>, echoes: bool, started: Instant) -> Self {
        Self { path, echoes, started, subject: RefCell::default(), warning: RefCell::default() }
    }

    pub(crate) fn subject(&self) -> RefMut<'_, Subject> {
        self.subject.borrow_mut()
    }

    /// Notes the step that `event` is chiefly about, and returns it.
    pub(crate) fn set_event(&self, event: &host::Event) -> Option<Method> {
        let mut subject = self.subject();
        subject.method = event.method();
        if let host::Event::Finished(finished) = event {
            subject.exit_status = Some(finished.status.exit_status());
        }
        subject.method
    }

    pub(crate) fn set_session(&self, session_id: &str) {
        self.subject().session_id = Some(session_id.to_owned());
    }

    pub(crate) fn take_warning(&self) -> Option<String> {
        self.warning.take()
    }

    /// Logs a step that got no decision, and what became of it.
    pub(crate) fn failure(&self, fault: &Fault, mode: FailureMode) {
        let mut line = self.line(Event::DecisionFailure, &fault.failure.cause);
        line.class = Some(fault.failure.class);
        line.posture = Some(mode);
        line.error_code = fault.failure.code;
        line.elapsed_ms = Some(millis(self.started.elapsed()));
        // A step that was never sent still needs an id, to become a span.
        let request_id = fault.attempt.as_ref().map_or_else(Uuid::new_v4, |attempt| attempt.request_id);
        line.request_id = Some(request_id.to_string());
        if let Some(attempt) = &fault.attempt {
            // When the handshake failed, the line is still about the step that it held up.
            if !matches!(attempt.method, Method::Hello | Method::SessionStart) {
                line.method = Some(attempt.method);
            }
            line.timeout_ms = Some(millis(attempt.timeout));
            line.payload_bytes = Some(attempt.bytes as u64);
        }
        self.append(&line);
    }

    /// Logs that a damaged session record was replaced, and warns the user.
    pub(crate) fn record_replaced(&self, path: &Path) {
        let cause = format!("the session record {} was damaged, or sealed with another key", path.display());
        self.note(Event::SessionRecordReplaced, None, &cause);
        self.warning.replace(Some(format!("ACS: {cause}. It was replaced, and the gate is on.")));
    }

    /// Logs that a file cannot be written, and warns the user. A full disk fails every write, so once is enough.
    pub(crate) fn state_unwritable(&self, path: &Path, error: &io::Error) {
        if self.warning.borrow().is_some() {
            return;
        }
        let cause = format!("cannot write {}: {error}", path.display());
        self.note(Event::StateUnwritable, None, &cause);
        let warning = format!("ACS {cause}. Calls are still gated. Free some space or mend the folder's permissions.");
        self.warning.replace(Some(warning));
    }

    /// Logs any other event.
    pub(crate) fn note(&self, event: Event, method: Option<Method>, cause: &str) {
        let mut line = self.line(event, cause);
        line.method = method.or(line.method);
        self.append(&line);
    }

    fn line(&self, event: Event, cause: &str) -> Line {
        let subject = self.subject().clone();
        Line {
            host: Some(subject.host.to_owned()),
            session_id: subject.session_id,
            method: subject.method,
            tool: subject.tool.map(|tool| text::shorten(&tool, MAX_TEXT_CHARS).into()),
            exit_status: subject.exit_status.map(str::to_owned),
            cause: Some(text::shorten(cause, MAX_TEXT_CHARS).into()),
            ..Line::new(event, acs_config::now())
        }
    }

    /// A line that the file cannot take goes to standard error, where the host's own log has it.
    fn append(&self, line: &Line) {
        let is_written = self.path.as_ref().is_some_and(|path| audit_log::append(path, line).is_ok());
        if self.echoes || !is_written {
            // With standard error gone too there is nowhere left to say it.
            let _ = io::stderr().write_all(format!("ACS_AUDIT {}", line.text()).as_bytes());
        }
    }
}

fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}
