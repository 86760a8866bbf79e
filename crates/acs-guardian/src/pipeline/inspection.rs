//! The local Guardian's look at the machine, and the save before a call. Both come before the step's transaction.

use std::sync::Arc;
use std::time::Duration;

use acs_core::call::ProjectRoot;
use acs_core::steps::ExitStatus;
use acs_core::wire::StepResult;
use acs_core::{Decision, Method, NOTICE};
use acs_disk::saves::Call;
use acs_disk::{Disposition, Inspector, Look};
use acs_policy::{Policy, Ruling, SessionFacts};
use acs_shell::Disk;
use tokio::task::block_in_place;

use super::evaluation::Evaluation;
use super::incoming::Incoming;
use crate::masked;

// Shares of the time that the hook waits. The rest is for the record and the answer.
const LOOK_SHARE: f64 = 0.45;
const SAVE_SHARE: f64 = 0.7;

/// Tells the inspector what a step other than a tool call says of its session.
pub(super) fn follow(inspector: &Inspector, step: &Incoming) {
    let session = step.stored_session_id();
    let payload = step.payload();
    match step.method {
        Method::SessionStart => watch(inspector, step),
        Method::TurnStart => inspector.begin_turn(&session),
        Method::SessionEnd => block_in_place(|| inspector.end_session(&session)),
        Method::ToolCallResult => {
            let Some(call) = payload["request_id_ref"].as_str() else { return };
            if payload["exit_status"].as_str().and_then(ExitStatus::parse) == Some(ExitStatus::Blocked) {
                block_in_place(|| inspector.was_refused(&session, call));
            } else {
                inspector.ran(&session, call, payload["duration_ms"].as_u64().map(Duration::from_millis));
            }
        }
        _ => {}
    }
}

/// Judges a tool call by what it would lose, and saves that. It waits for the disk, though never past its shares.
pub(super) fn evaluate(
    inspector: &Inspector,
    policy: &dyn Policy,
    step: &Incoming,
    session: Option<SessionFacts>,
) -> (Evaluation, Arc<Look>) {
    watch(inspector, step);
    let look = Arc::new(inspector.look(&step.stored_session_id(), step.deadline(LOOK_SHARE)));
    (judge_and_save(policy, step, session, &look), look)
}

/// Notes the answer to a call, and adds to it what the user should be told. With no `result`, the step was refused.
pub(super) fn conclude(inspector: &Inspector, look: &Look, step: &Incoming, result: Option<&mut StepResult>) {
    let outcome = match result.as_ref().map(|result| result.decision) {
        Some(Decision::Allow | Decision::Modify) => Disposition::Passed,
        Some(Decision::Ask) => Disposition::Asked,
        Some(Decision::Deny | Decision::Defer) | None => Disposition::Denied,
    };
    let notice = inspector.answered(look, step.envelope().request_id(), outcome);
    if let (Some(result), Some(notice)) = (result, notice) {
        // A pause may have left its own.
        let place = result.policy_data.get_or_insert_default().entry(NOTICE).or_insert("".into());
        let earlier = place.as_str().unwrap_or_default();
        *place = format!("{earlier} {}", masked::cut(&notice, 1000)).trim_start().into();
    }
}

fn judge_and_save(policy: &dyn Policy, step: &Incoming, session: Option<SessionFacts>, look: &Arc<Look>) -> Evaluation {
    let disk: Arc<dyn Disk> = look.clone();
    let mut evaluation = Evaluation::new(policy, step, session.clone(), Some(&disk));
    // A pause may yet lift a deny of the user's own rules.
    let is_denied = evaluation.verdict.standing().any(|finding| finding.ruling == Ruling::Deny && !finding.is_pausable);
    if is_denied {
        return evaluation;
    }
    if !look.save(|| saved_call(step), step.deadline(SAVE_SHARE)) {
        evaluation = Evaluation::new(policy, step, session, Some(&disk));
    }
    evaluation.save = look.save_id();
    evaluation.leaves_work_unsaved = look.leaves_work_unsaved();
    evaluation
}

fn saved_call(step: &Incoming) -> Call {
    let action = step.action();
    let project = step.context.roots.first().or(step.context.cwd.as_ref());
    Call {
        summary: action.summary(),
        tool: masked::line(action.tool()),
        project: project.cloned().unwrap_or_default().into(),
        session_id: step.stored_session_id(),
    }
}

fn watch(inspector: &Inspector, step: &Incoming) {
    let mut folders = Vec::new();
    for root in step.context.project_roots() {
        if let ProjectRoot::Folder(folder) = root {
            folders.push(folder);
        }
    }
    inspector.watch(&step.stored_session_id(), &folders);
}
