//! The record as a person reads it: each call once, with what became of it.

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;

use acs_core::receipt::{DECLINED_PREFIX, INTERRUPTED_PREFIX, Kind, Note};
use acs_core::steps::ExitStatus;
use acs_core::{Decision, Method, Receipt};
use serde::{Deserialize, Serialize};

use super::{Actor, Operation, OperatorError};
use crate::keys::Role;
use crate::store::Tx;
use crate::{ApprovalState, Query, Store, StoreError};

/// How many of its session's records after a call are searched for its result, at the least.
const LOOK_AHEAD: u64 = 1000;
/// The same for a denied call, which seldom has a result. One that comes later is still listed, for its alert.
const AFTER_DENY: u64 = 16;
/// How many resumptions are followed back to the session in which the agent began.
const MAX_RESUMPTIONS: usize = 100;

/// Lists a page of the log. With [`Query::notable`], what only tells how a call ended is no entry of its own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReadLog {
    /// Which entries.
    pub query: Query,
}

/// Entries of the log, oldest first.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LogPage {
    /// The entries.
    pub entries: Vec<LogEntry>,
    /// Whether more match: earlier ones if the query asked for the latest, and otherwise later ones.
    pub has_more: bool,
}

/// A receipt, and if it is a call's, what became of that call.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LogEntry {
    /// Pass the last one as `after` to get the next page.
    pub position: i64,
    /// The receipt.
    pub receipt: Receipt,
    /// The session in which the agent began. The receipt's own may have resumed it.
    pub agent_session: String,
    /// What became of the call, if that is known.
    pub outcome: Option<CallOutcome>,
    /// Who answered its approval.
    pub answered_by: Option<String>,
}

/// What became of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallOutcome {
    /// The host ran it.
    Ran,
    /// It ran and failed, or timed out.
    Failed,
    /// It went to the background.
    Started,
    /// The host's own prompt or rules refused it.
    Declined,
    /// The user stopped the turn before its result came.
    Interrupted,
    /// Its approval is open.
    Waiting,
    /// A person granted its approval. The retry is another call.
    Approved,
    /// A person kept a waiver for it.
    Allowed,
    /// A person denied its approval.
    Refused,
    /// No one answered in time.
    Expired,
    /// It was denied, and there was nothing to approve.
    Stopped,
}

impl CallOutcome {
    /// The word in listings.
    #[must_use]
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ran => "ran",
            Self::Failed => "failed",
            Self::Started => "started",
            Self::Declined => "declined",
            Self::Interrupted => "interrupted",
            Self::Waiting => "waiting",
            Self::Approved => "approved",
            Self::Allowed => "allowed",
            Self::Refused => "refused",
            Self::Expired => "expired",
            Self::Stopped => "stopped",
        }
    }

    /// Whether the host began the call.
    #[must_use]
    pub fn has_run(self) -> bool {
        matches!(self, Self::Ran | Self::Failed | Self::Started)
    }
}

impl LogEntry {
    /// An entry that knows no more than its receipt says.
    #[must_use]
    pub fn new(position: i64, receipt: Receipt) -> Self {
        Self { position, agent_session: receipt.session_id.clone(), receipt, outcome: None, answered_by: None }
    }
}

impl Operation for ReadLog {
    const NAME: &'static str = "log";
    const ROLE: Role = Role::Reader;
    type Output = LogPage;

    fn perform(mut self, store: &Store, _: &Actor) -> Result<LogPage, OperatorError> {
        store.settle(&mut self.query)?;
        store.read(|tx| {
            let mut page = read_page(tx, &self.query)?;
            let mut sessions = BTreeMap::<String, Vec<&mut LogEntry>>::new();
            for entry in &mut page.entries {
                sessions.entry(entry.receipt.session_id.clone()).or_default().push(entry);
            }
            for (session, entries) in sessions {
                complete(tx, &session, entries)?;
            }
            Ok(page)
        })
    }
}

fn read_page(tx: &mut Tx<'_>, query: &Query) -> Result<LogPage, StoreError> {
    let limit = query.limit.unwrap_or(Query::PAGE).min(Query::PAGE);
    let mut page = LogPage { entries: Vec::new(), has_more: false };
    tx.each_record(query, |position, receipt| {
        if query.notable && belongs_to_another_entry(&receipt) {
            return ControlFlow::Continue(());
        }
        if page.entries.len() as u64 == limit {
            page.has_more = true;
            return ControlFlow::Break(());
        }
        page.entries.push(LogEntry::new(position, receipt));
        ControlFlow::Continue(())
    })?;
    page.entries.sort_by_key(|entry| entry.position);
    Ok(page)
}

/// A second delivery, a result that simply passed, or a plain yes or no to an approval.
fn belongs_to_another_entry(receipt: &Receipt) -> bool {
    if receipt.kind == Kind::Approval {
        let answers = [ApprovalState::Granted, ApprovalState::Denied].map(|state| Some(state.as_str()));
        return answers.contains(&receipt.outcome.as_deref()) && receipt.until.is_none();
    }
    let has_passed = receipt.decision == Some(Decision::Allow) && receipt.rule.is_none();
    let is_plain_result = receipt.is_step(Method::ToolCallResult) && has_passed && receipt.alerts().next().is_none();
    is_plain_result || receipt.repeat_of.is_some()
}

/// Adds to the entries of one session what their own receipts do not say.
pub(super) fn complete(tx: &mut Tx<'_>, session: &str, entries: Vec<&mut LogEntry>) -> Result<(), StoreError> {
    let mut first_session = session.to_owned();
    for _ in 0..MAX_RESUMPTIONS {
        let Some(earlier) = tx.predecessor(&first_session)? else { break };
        first_session = earlier;
    }
    let calls = entries.iter().map(|entry| &entry.receipt).filter(|receipt| receipt.is_step(Method::ToolCallRequest));
    let reported = reported_outcomes(tx, session, calls)?;
    for entry in entries {
        entry.agent_session.clone_from(&first_session);
        if !entry.receipt.is_step(Method::ToolCallRequest) {
            continue;
        }
        let request = entry.receipt.repeat_of.as_ref().or(entry.receipt.request_id.as_ref());
        let report = request.and_then(|id| reported.get(&id.to_lowercase())).copied();
        let was_stopped = !matches!(entry.receipt.decision, Some(Decision::Allow | Decision::Modify));
        match report {
            Some(Report::Outcome(outcome)) => entry.outcome = Some(outcome),
            _ if was_stopped => add_answer(tx, entry)?,
            Some(Report::Blocked) => entry.outcome = Some(CallOutcome::Declined),
            None => {}
        }
    }
    Ok(())
}

/// What a host has said of a call.
#[derive(Clone, Copy)]
enum Report {
    Outcome(CallOutcome),
    /// It did not run. After a stop, that is no news.
    Blocked,
}

/// What the records that follow each of the places `calls` report, by request.
fn reported_outcomes<'a>(
    tx: &mut Tx<'_>,
    session: &str,
    calls: impl Iterator<Item = &'a Receipt>,
) -> Result<HashMap<String, Report>, StoreError> {
    let mut reported = HashMap::new();
    // A result may name a second delivery.
    let mut first_deliveries = HashMap::new();
    let mut read_to = 0_u64;
    for call in calls {
        let is_denied = call.decision == Some(Decision::Deny) && !call.is_question();
        let (reach, count) = if is_denied { (AFTER_DENY, 2 * AFTER_DENY) } else { (LOOK_AHEAD, Query::PAGE) };
        if call.seq.saturating_add(reach) <= read_to {
            continue;
        }
        let records = tx.some_session_records(session, (call.seq.max(read_to).cast_signed(), i64::MAX), count)?;
        let is_last = (records.len() as u64) < count;
        read_to = if is_last { u64::MAX } else { records.last().map_or(read_to, |record| record.seq) };
        for receipt in records.iter().filter_map(|record| record.parse().ok()) {
            if let (Some(request), Some(first)) = (&receipt.request_id, &receipt.repeat_of) {
                first_deliveries.insert(request.to_lowercase(), first.clone());
            }
            for (request, report) in reports_in(&receipt) {
                let request = request.to_lowercase();
                reported.insert(first_deliveries.get(&request).cloned().unwrap_or(request), report);
            }
        }
    }
    Ok(reported)
}

/// The requests that `receipt` reports on. A later report replaces an earlier one.
fn reports_in(receipt: &Receipt) -> Vec<(&str, Report)> {
    let findings = receipt.findings.as_deref().unwrap_or_default();
    let has_note = |note: Note| findings.iter().any(|finding| finding == note.as_str());
    let mut reports = Vec::new();
    if let Some(request) = &receipt.request_id_ref
        && receipt.is_step(Method::ToolCallResult)
        && !has_note(Note::ResultRepeated)
    {
        let report = match receipt.exit_status {
            Some(ExitStatus::Blocked) => Report::Blocked,
            Some(ExitStatus::Failure | ExitStatus::Timeout) => Report::Outcome(CallOutcome::Failed),
            _ if has_note(Note::Background) => Report::Outcome(CallOutcome::Started),
            _ => Report::Outcome(CallOutcome::Ran),
        };
        reports.push((request.as_str(), report));
    }
    for (prefix, outcome) in [(DECLINED_PREFIX, CallOutcome::Declined), (INTERRUPTED_PREFIX, CallOutcome::Interrupted)]
    {
        let requests = findings.iter().filter_map(|finding| finding.strip_prefix(prefix));
        reports.extend(requests.map(|request| (request, Report::Outcome(outcome))));
    }
    reports
}

/// For a stopped call, how its approval stands.
fn add_answer(tx: &mut Tx<'_>, entry: &mut LogEntry) -> Result<(), StoreError> {
    // One with an approver was stopped by that person's earlier refusal. A forwarded one's approval is elsewhere.
    let id = entry
        .receipt
        .approval
        .as_ref()
        .filter(|_| entry.receipt.approver.is_none() && entry.receipt.forwarded.is_none());
    let Some(id) = id else {
        entry.outcome = Some(CallOutcome::Stopped);
        return Ok(());
    };
    let approval = match tx.approval(id) {
        Ok(Some(approval)) => approval,
        // One bad row must not hide the log.
        Ok(None) | Err(StoreError::Altered(_)) => return Ok(()),
        Err(error) => return Err(error),
    };
    entry.outcome = Some(match (approval.state, approval.state_at(acs_config::now())) {
        (ApprovalState::Denied, _) => CallOutcome::Refused,
        (ApprovalState::Granted | ApprovalState::Spent, _) => CallOutcome::Approved,
        _ if approval.waived_until.is_some() => CallOutcome::Allowed,
        (_, ApprovalState::Open) => CallOutcome::Waiting,
        (ApprovalState::RanAfterAsk, _) | (_, ApprovalState::Declined) => CallOutcome::Stopped,
        _ => CallOutcome::Expired,
    });
    let was_answered =
        matches!(entry.outcome, Some(CallOutcome::Refused | CallOutcome::Approved | CallOutcome::Allowed));
    entry.answered_by = approval.approver.filter(|_| was_answered);
    Ok(())
}
