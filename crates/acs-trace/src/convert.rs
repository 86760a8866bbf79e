//! Turns an adapter's audit log into spans, for the steps that no Guardian decided.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, BufRead, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use acs_config::audit_log::{Event, FailureMode, Line};
use acs_core::steps::ExitStatus;
use acs_core::{FailureClass, Posture, Timestamp};
use serde_json::json;

use crate::events::Failure;
use crate::mapping::Step;
use crate::otlp::{self, Attributes, Draft, Side, Wrapper};

const MAX_LINE_BYTES: u64 = 1 << 20;
/// What comes before a record that was copied from an adapter's standard error.
const STDERR_PREFIX: &str = "ACS_AUDIT ";

/// What [`convert`] did.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Conversion {
    /// Spans written.
    pub spans: u64,
    /// Lines that gave no span, by reason. Blank lines are not counted.
    pub skipped: BTreeMap<Skip, u64>,
}

/// Why a line of the audit log gave no span.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Skip {
    /// It is not an audit record, or it was cut short.
    Unreadable,
    /// A later version of the adapter wrote it.
    NewerFormat,
    /// It records something other than a missing decision.
    OtherEvent,
    /// The mapping has no span for its method.
    NoStep,
    /// It lacks the ids that would join it to the Guardian's spans.
    NoIds,
    /// It lacks its time or its posture.
    Incomplete,
}

/// Why nothing was converted. No output file is left behind.
#[derive(Debug, thiserror::Error)]
pub enum ConvertError {
    /// The output would replace a file.
    #[error("{} exists already; name a new file, or remove that one", .0.display())]
    Exists(PathBuf),
    /// The audit log cannot be read.
    #[error("cannot read {}: {}", .0.display(), .1)]
    Read(PathBuf, io::Error),
    /// The output cannot be written.
    #[error("cannot write {}: {}", .0.display(), .1)]
    Write(PathBuf, io::Error),
}

/// Writes a span for each decision failure in `audit`, and in the file rotated out of it, to the new
/// file `out`, one export request a line. The text of a failure is never copied.
pub fn convert(audit: &Path, out: &Path) -> Result<Conversion, ConvertError> {
    let unreadable = |error| ConvertError::Read(audit.to_owned(), error);
    let unwritable = |error: io::Error| match error.kind() {
        io::ErrorKind::AlreadyExists => ConvertError::Exists(out.to_owned()),
        _ => ConvertError::Write(out.to_owned(), error),
    };
    if out.symlink_metadata().is_ok() {
        return Err(ConvertError::Exists(out.to_owned()));
    }
    let mut reader = acs_config::audit_log::read(audit).map_err(unreadable)?;
    let folder = out.parent().unwrap_or(Path::new("."));
    let staged = tempfile::NamedTempFile::new_in(folder).map_err(unwritable)?;
    let mut writer = BufWriter::new(staged.as_file());

    let mut resource = Attributes::default();
    resource.set("service.name", &"acs-adapter".into());
    let wrapper = Wrapper::new(&resource);
    let mut conversion = Conversion::default();
    while let Some(line) = next_line(&mut reader).map_err(unreadable)? {
        match line.trim_start_matches('\u{feff}').trim() {
            "" => {}
            line => match span(line) {
                Ok(span) => {
                    let request = wrapper.request(&[span]);
                    writer.write_all(request.as_bytes()).map_err(unwritable)?;
                    conversion.spans += 1;
                }
                Err(why) => *conversion.skipped.entry(why).or_default() += 1,
            },
        }
    }
    writer.flush().map_err(unwritable)?;
    drop(writer);
    let placed = staged.persist_noclobber(out);
    placed.map_err(|failure| unwritable(failure.error))?;
    Ok(conversion)
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unreadable => "not an audit record",
            Self::NewerFormat => "written by a newer version; upgrade acs",
            Self::OtherEvent => "not a decision failure",
            Self::NoStep => "not about a step",
            Self::NoIds => "no session id or request id",
            Self::Incomplete => "no time or posture",
        })
    }
}

/// The next line, of which at most [`MAX_LINE_BYTES`] are kept.
fn next_line(reader: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut line = Vec::new();
    if reader.take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? == 0 {
        return Ok(None);
    }
    if !line.ends_with(b"\n") {
        reader.skip_until(b'\n')?;
    }
    Ok(Some(String::from_utf8_lossy(&line).into_owned()))
}

fn span(line: &str) -> Result<String, Skip> {
    let line = line.strip_prefix(STDERR_PREFIX).unwrap_or(line);
    let record = Line::parse(line.as_bytes());
    if record.is_of_later_release() {
        return Err(Skip::NewerFormat);
    }
    if record.event == Event::Unknown {
        return Err(Skip::Unreadable);
    }
    if record.event != Event::DecisionFailure {
        return Err(Skip::OtherEvent);
    }
    let step = Step::find(&json!(record.method)).ok_or(Skip::NoStep)?;
    let session_id = text(&record.session_id).ok_or(Skip::NoIds)?;
    let request_id = text(&record.request_id).ok_or(Skip::NoIds)?;
    let failure = failure(&record).ok_or(Skip::Incomplete)?;
    let ended = system_time(record.at).ok_or(Skip::Incomplete)?;
    let exit_status = text(&record.exit_status).and_then(ExitStatus::parse);
    let elapsed = Duration::from_millis(failure.elapsed_ms.unwrap_or(0));
    let params = json!({
        "request_id": request_id,
        "metadata": {"session_id": session_id},
        "payload": {"tool": {"name": text(&record.tool)}, "exit_status": exit_status},
    });
    let draft = Draft {
        name: step.span_name,
        side: Side::Agent,
        trace_id: otlp::trace_id(session_id),
        started: ended.checked_sub(elapsed).unwrap_or(ended),
        attributes: step.attributes(&params),
    };
    Ok(draft.finish(ended, vec![failure.event()], true))
}

fn text(member: &Option<String>) -> Option<&str> {
    member.as_deref().filter(|text| !text.is_empty())
}

fn failure(record: &Line) -> Option<Failure> {
    let class = record.class.unwrap_or(FailureClass::Other);
    let posture = match record.posture? {
        FailureMode::FailOpen => Posture::Proceed,
        FailureMode::FailClosed => Posture::Deny,
    };
    Some(Failure {
        reported_by: Side::Agent,
        class,
        posture,
        // The mapping wants a detail for `other`, and the record's own may quote a reply.
        detail: (class == FailureClass::Other).then_some("see the adapter's audit log"),
        error_code: record.error_code,
        timeout_ms: record.timeout_ms,
        elapsed_ms: record.elapsed_ms,
        payload_bytes: record.payload_bytes,
    })
}

/// `None` if the line gave no time.
fn system_time(at: Timestamp) -> Option<SystemTime> {
    if at == Timestamp::default() {
        return None;
    }
    SystemTime::UNIX_EPOCH.checked_add(at.since(Timestamp::default()))
}
