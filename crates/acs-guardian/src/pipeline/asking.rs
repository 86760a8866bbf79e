//! A call that needs a person: the question that is put to them, and the grant or waiver that answers it.

use acs_core::Decision;
use acs_core::wire::{Approver, ApproverType, AskDetails};
use acs_policy::{Effect, Ruling, Verdict};

use super::deciding::{Deciding, decision};
use crate::approval::{Approval, ApprovalState, waiver_scope};
use crate::masked;
use crate::store::StoreError;

impl Deciding<'_, '_> {
    /// Whether the one who asked gave `approval` themselves, under rules that no longer let them.
    pub(super) fn is_outdated(&self, approval: &Approval, verdict: &Verdict) -> bool {
        approval.self_approval
            && !verdict.self_approval
            && self.receipt.policy_hash.as_ref() != Some(&approval.policy_hash)
            && approval.approver.as_ref().is_some_and(|approver| approval.was_asked_by(approver))
    }

    pub(super) fn spend(&mut self, mut grant: Approval) -> Result<(), StoreError> {
        grant.state = ApprovalState::Spent;
        self.tx.sync_to_disk();
        self.tx.save_approval(&grant)?;
        (self.receipt.approval, self.receipt.approver) = (Some(grant.id), grant.approver);
        self.receipt.outcome = Some(grant.state.as_str().into());
        Ok(())
    }

    /// The verdict once the rules that a person has waived in this project are set aside.
    pub(super) fn waived(&mut self, verdict: Verdict, asked_effect: Option<&Effect>) -> Result<Verdict, StoreError> {
        let guardian = &self.step.guardian;
        let scope = waiver_scope(self.principal(), &self.project(), &guardian.settings.environment);
        let mut waivers = self.tx.waivers(&scope, self.now)?;
        waivers.retain(|(approval, _)| !self.is_outdated(approval, &verdict));
        let (approvals, rules): (Vec<_>, Vec<_>) = waivers.into_iter().unzip();
        let asking = rules.iter().position(|rule| verdict.rule.as_ref().is_some_and(|asks| asks.rule_id == *rule));
        let Some(index) = asking.filter(|_| guardian.policy.relief().waivers) else { return Ok(verdict) };
        let relieved = self.consult(&rules, false);
        // Only this verdict's effect is locked and checked.
        if relieved.effect.as_ref() != asked_effect {
            return Ok(verdict);
        }
        if !relieved.ruling.stops() {
            self.receipt.approver.clone_from(&approvals[index].approver);
            self.receipt.approval = Some(approvals[index].id.clone());
            self.note("waived");
        }
        Ok(Verdict { effect: verdict.effect, ..relieved })
    }

    /// Opens an approval, unless one is open, and says how to grant it.
    pub(super) fn ask(
        &mut self,
        mut verdict: Verdict,
        action_hash: String,
        open: Option<Approval>,
    ) -> Result<Verdict, StoreError> {
        let approval = self.put_question(self.question(&verdict, action_hash)?, open)?;
        // The host's prompt reports no refusal and names no one, so it cannot guard a reservation.
        if verdict.effect.is_some() {
            verdict.ruling = Ruling::Approve;
        }
        let id = &approval.id;
        let how = format!(
            "A person can allow exactly this call by running `acs approve {id}` in their own terminal; then retry it."
        );
        let stop = if approval.reason.is_empty() || approval.reason.ends_with(['.', '!', '?']) { "" } else { "." };
        verdict.reason = format!("{}{stop} {how}", approval.reason).trim_start().into();
        if decision(&verdict.ruling) == Decision::Ask {
            let seconds = approval.expires.since(self.now).as_secs().max(1);
            let approver = Approver::new(ApproverType::Human, "operator".into());
            self.result.ask_details = Some(AskDetails::new(approver, verdict.reason.clone(), seconds));
        } else {
            self.code("approval_required");
        }
        self.result.policy_data = Some([("approval_id".to_owned(), id.as_str().into())].into_iter().collect());
        (self.receipt.approval, self.receipt.outcome) = (Some(approval.id), Some(approval.state.as_str().into()));
        Ok(verdict)
    }

    /// Stores `question`. An `open` one from the same rule keeps its id and its time, and takes today's terms.
    fn put_question(&mut self, question: Approval, open: Option<Approval>) -> Result<Approval, StoreError> {
        let approval = match open {
            Some(open) if open.rule == question.rule => {
                let Approval { reason, policy_hash, effect, waivable, self_approval, .. } = question;
                let current = Approval { reason, policy_hash, effect, waivable, self_approval, ..open.clone() };
                if current == open {
                    return Ok(open);
                }
                current
            }
            // Its id has been shown with another rule, which is the one that a person would mean to waive.
            Some(open) => self.tx.save_approval(&Approval { expires: self.now, ..open }).map(|()| question)?,
            None => question,
        };
        self.tx.save_approval(&approval).map(|()| approval)
    }

    fn question(&self, verdict: &Verdict, action_hash: String) -> Result<Approval, StoreError> {
        let (guardian, action) = (&self.step.guardian, self.action());
        let random = acs_config::secret::random_hex(6).map_err(|error| StoreError::Unavailable(error.to_string()))?;
        Ok(Approval {
            id: format!("apr_{random}"),
            state: ApprovalState::Open,
            action_hash,
            session_id: self.session.id.clone(),
            principal: self.principal().into(),
            key_owner: self.step.caller.owner().into(),
            tool: masked::line(action.tool()),
            operation: action.operation().map(masked::line),
            summary: self.receipt.summary.clone().unwrap_or_default(),
            arguments: action.shown_arguments(),
            cwd: self.receipt.cwd.clone(),
            project: self.project(),
            environment: guardian.settings.environment.clone(),
            rule: verdict.rule.as_ref().map(|rule| masked::line(&rule.rule_id)),
            reason: masked::cut(&verdict.reason, 3000),
            policy_hash: self.receipt.policy_hash.clone().unwrap_or_default(),
            effect: self.receipt.effect.clone(),
            waivable: verdict.rule.is_some() && guardian.policy.relief().waivers,
            self_approval: verdict.self_approval,
            opened: self.now,
            expires: self.now + guardian.settings.approval_ttl,
            approver: None,
            waived_until: None,
        })
    }

    /// Where a waiver holds. For a client that names no folder, that is its session.
    fn project(&self) -> String {
        let context = &self.step.context;
        context
            .roots
            .first()
            .or(context.cwd.as_ref())
            .cloned()
            .unwrap_or_else(|| format!("session {}", self.session.id))
    }
}
