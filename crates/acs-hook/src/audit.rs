//! The adapter's own log, of what the Guardian's record cannot show. It holds no command, prompt
//! or output.

use std::cell::{RefCell, RefMut};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

use acs_config::audit_log;
use acs_core::{Method, Posture, text};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::fault::Fault;
use crate::host::Event;

const MAX_TEXT_CHARS: usize = 1000;

/// Appends the lines of one hook run.
#[derive(Debug)]
pub(crate) struct Audit {
    path: Option<PathBuf>,
    /// Also write each line to standard error, as upstream's adapters do.
    echoes: bool,
    started: Instant,
    subject: RefCell<Subject>,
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
        Self { path, echoes, started, subject: RefCell::default() }
    }

    pub(crate) fn subject(&self) -> RefMut<'_, Subject> {
        self.subject.borrow_mut()
    }

    /// Notes the step that `event` is chiefly about, and returns it.
    pub(crate) fn set_event(&self, event: &Event) -> Option<Method> {
        let mut subject = self.subject();
        subject.method = event.method();
        if let Event::Finished(finished) = event {
            subject.exit_status = Some(finished.status.exit_status());
        }
        subject.method
    }

    pub(crate) fn set_session(&self, session_id: &str) {
        self.subject().session_id = Some(session_id.to_owned());
    }

    /// Logs a step that got no decision, and the posture that settled it.
    pub(crate) fn failure(&self, fault: &Fault, posture: Posture) {
        let Fault { failure, attempt, .. } = fault;
        let mut line = self.line("decision_failure", &failure.cause);
        line["class"] = json!(failure.class);
        line["posture"] = json!(if posture == Posture::Proceed { "fail_open" } else { "fail_closed" });
        line["error_code"] = json!(failure.code);
        line["elapsed_ms"] = json!(self.started.elapsed().as_millis());
        // A step that was never sent still needs an id, to become a span.
        line["request_id"] =
            attempt.as_ref().map_or_else(Uuid::new_v4, |attempt| attempt.request_id).to_string().into();
        if let Some(attempt) = attempt {
            // When the handshake failed, the line is still about the step that it held up.
            if !matches!(attempt.method, Method::Hello | Method::SessionStart) {
                line["method"] = json!(attempt.method);
            }
            line["timeout_ms"] = json!(attempt.limit.as_millis());
            line["payload_bytes"] = json!(attempt.bytes);
        }
        self.append(line);
    }

    /// Logs any other event.
    pub(crate) fn note(&self, event: &str, method: Option<Method>, cause: &str) {
        let mut line = self.line(event, cause);
        if let Some(method) = method {
            line["method"] = json!(method);
        }
        self.append(line);
    }

    fn line(&self, event: &str, cause: &str) -> Value {
        let subject = self.subject().clone();
        json!({
            "format": audit_log::FORMAT,
            "at": acs_config::now(),
            "acs_audit_event": event,
            "host": subject.host,
            "session_id": subject.session_id,
            "method": subject.method,
            "tool": subject.tool.as_deref().map(|tool| text::shorten(tool, MAX_TEXT_CHARS)),
            "exit_status": subject.exit_status,
            "cause": text::shorten(cause, MAX_TEXT_CHARS),
        })
    }

    /// A line that the file cannot take goes to standard error, where the host's own log has it.
    fn append(&self, mut line: Value) {
        if let Some(members) = line.as_object_mut() {
            members.retain(|_, value| !value.is_null());
        }
        let line = format!("{line}\n");
        let is_written = self.path.as_ref().is_some_and(|path| audit_log::append(path, &line).is_ok());
        if self.echoes || !is_written {
            // With standard error gone too there is nowhere left to say it.
            let _ = io::stderr().write_all(format!("ACS_AUDIT {line}").as_bytes());
        }
    }
}
