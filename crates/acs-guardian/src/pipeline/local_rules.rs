//! Both Guardians' part in making a machine's own rules hold beside a remote one. `acs_core::local_rules` has the steps.

use std::sync::Arc;

use acs_core::local_rules::{ACTOR, Actor, COUNTED, FINDINGS, FINDINGS_ONLY, GRANTED};
use acs_core::wire::StepResult;
use acs_core::{Decision, Method, Receipt, Response, json};
use acs_shell::Disk;
use tokio::task::block_in_place;

use super::answer::Answer;
use super::evaluation::Evaluation;
use super::incoming::Incoming;
use crate::approval::ApprovalState;
use crate::guardian::Guardian;

/// The share of the hook's time in which the disk is looked at. The remote Guardian needs the rest.
const LOOK_SHARE: f64 = 0.35;

impl Guardian {
    /// The local Guardian's answer to a hook that asks for the findings alone. It needs no session, and records nothing.
    pub(super) fn findings_only(&self, step: &Incoming) -> Option<Answer> {
        let envelope = step.envelope();
        if !self.settings.local || step.method != Method::ToolCallRequest || envelope.metadata()[FINDINGS_ONLY] != true
        {
            return None;
        }
        let look = self.inspector.as_ref().map(|inspector| inspector.look_alone(step.deadline(LOOK_SHARE)));
        let disk = look.map(|look| Arc::new(look) as Arc<dyn Disk>);
        let verdict = block_in_place(|| Evaluation::new(&*self.policy, step, None, disk.as_ref())).verdict;
        self.report_policy_problem();

        // It is no decision, so a client that took it for one must not be let through.
        let mut result = StepResult::deciding(envelope.request_id(), Decision::Deny);
        result.reasoning = Some("These are the findings alone.".to_owned());
        let findings = json::to_value(&verdict.to_local_findings());
        result.policy_data.get_or_insert_default().insert(FINDINGS.to_owned(), findings);
        Some(Response::decision(envelope.id(), &result).into())
    }

    /// Adds to an answer what the hook needs for the rules on its machine.
    pub(super) fn tell_hook(&self, step: &Incoming, receipt: &Receipt, result: &mut StepResult) {
        let is_fallback = self.settings.local && step.envelope().metadata()[FINDINGS_ONLY] == false;
        let has_spent_grant = receipt.outcome.as_deref() == Some(ApprovalState::Spent.as_str());
        let (member, value) = match (step.method, &step.principal) {
            (Method::ToolCallRequest, _) if is_fallback => (GRANTED, has_spent_grant.into()),
            (Method::ToolCallRequest, _) if !step.context.local_findings.is_empty() => (COUNTED, true.into()),
            (Method::SessionStart, Ok(principal)) if !self.settings.local => {
                let names_groups = self.identity.principal_fields().iter().any(|field| field == "groups");
                let actor = Actor {
                    principal: principal.id.clone(),
                    groups: (names_groups && !principal.groups_unreadable).then(|| principal.groups.clone()),
                    environment: self.settings.environment.clone(),
                };
                (ACTOR, json::to_value(&actor))
            }
            _ => return,
        };
        result.policy_data.get_or_insert_default().insert(member.to_owned(), value);
    }
}
