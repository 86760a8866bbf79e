//! A call that needs a person: the question that is put to them, and the grant or waiver that answers it.

use std::mem;

use acs_client::probe;
use acs_config::secret::LOCAL_KEY_ID;
use acs_core::receipt::Note;
use acs_core::wire::{Approver, ApproverType, AskDetails, ReasonCode};
use acs_policy::{Finding, Ruling, Verdict};

use super::step_tx::StepTx;
use crate::approval::{Approval, ApprovalState, AskedFinding, waiver_scope};
use crate::notices::Notice;
use crate::store::StoreError;
use crate::{masked, near_miss};

/// Leaves room in the answer's reason for the words on how to approve.
const MAX_REASON_CHARS: usize = 3000;

impl StepTx<'_, '_> {
    /// Locks the action, and gives the approvals in force that this caller opened for it.
    pub(super) fn lock_approvals(&mut self, action_hash: &str) -> Result<Vec<Approval>, StoreError> {
        let mut approvals = self.tx.lock_approvals(action_hash, self.now)?;
        approvals.retain(|approval| self.is_callers(approval));
        Ok(approvals)
    }

    /// The verdict without what people have waived or granted. A grant is spent, or if it falls short, expired.
    pub(super) fn apply_waivers_and_grant(
        &mut self,
        verdict: Verdict,
        action_hash: &str,
        grant: Option<Approval>,
    ) -> Result<Verdict, StoreError> {
        let (verdict, waiver) = self.apply_waivers(verdict, action_hash)?;
        if let Some(grant) = grant {
            if self.covers(&grant, &verdict) {
                self.spend(grant)?;
                return Ok(granted(verdict));
            }
            self.tx.save_approval(&Approval { expires: self.now, ..grant })?;
        }
        if let Some(waiver) = waiver
            && !verdict.ruling.stops()
        {
            self.receipt.approver = waiver.approver;
            self.receipt.approval = Some(waiver.id);
            self.note(Note::Waived);
        }
        Ok(verdict)
    }

    /// The verdict without the findings that a person has waived in this project, and the first waiver that was used.
    fn apply_waivers(
        &mut self,
        verdict: Verdict,
        action_hash: &str,
    ) -> Result<(Verdict, Option<Approval>), StoreError> {
        if !verdict.standing().any(|finding| finding.is_waivable) {
            return Ok((verdict, None));
        }
        let mut projects = vec![self.project()];
        // Release 0.1.0 bound a waiver to the folder in which its session began.
        projects.extend(self.step.context.roots.first().filter(|folder| **folder != projects[0]).cloned());
        let mut waivers = Vec::new();
        for project in projects {
            let scope = waiver_scope(self.step.principal_id(), &project, &self.step.settings.environment);
            waivers.append(&mut self.tx.waivers(&scope, self.now)?);
        }
        waivers.retain(|waiver| self.is_callers(waiver));
        let mut used = None;
        let verdict = verdict.lift(|finding| {
            let waiver = waivers.iter().find(|waiver| self.waives(waiver, finding, action_hash));
            used = used.or(waiver);
            waiver.is_some()
        });
        Ok((verdict, used.cloned()))
    }

    fn waives(&self, waiver: &Approval, finding: &Finding, action_hash: &str) -> bool {
        waiver.waives(finding, waiver.action_hash == action_hash) && self.still_counts(waiver, finding.self_approval)
    }

    /// Whether `grant` lets all that still stands of `verdict` pass.
    fn covers(&self, grant: &Approval, verdict: &Verdict) -> bool {
        let needs_approver = verdict.standing().any(|finding| finding.needs_approver);
        self.still_counts(grant, verdict.self_approval || !verdict.ruling.stops())
            && (grant.needs_approver || !needs_approver)
            && verdict.standing().all(|finding| grant.showed(&finding.into()))
    }

    /// Whether `approval` was opened by this caller, and not by someone else who has the same key.
    fn is_callers(&self, approval: &Approval) -> bool {
        // An unverified device may have taken any name.
        let is_named_surely = self.step.caller.device().is_none_or(|device| device.is_verified);
        (approval.account.is_none() && is_named_surely) || approval.account == self.account()
    }

    /// A grant or a waiver stops counting when its approver is revoked. So does one that Ann gave herself, once the
    /// rules have changed and no longer let her.
    pub(super) fn still_counts(&self, approval: &Approval, allows_self_approval: bool) -> bool {
        let is_outdated = approval.self_approval
            && !allows_self_approval
            && self.receipt.policy_hash.as_ref() != Some(&approval.policy_hash)
            && approval.approver.as_ref().is_some_and(|approver| approval.was_asked_by(approver));
        !is_outdated && !self.step.keys.has_revoked(approval)
    }

    pub(super) fn spend(&mut self, mut grant: Approval) -> Result<(), StoreError> {
        grant.state = ApprovalState::Spent;
        self.tx.sync_to_disk();
        self.tx.save_approval(&grant)?;
        self.receipt.approval = Some(grant.id);
        self.receipt.approver = grant.approver;
        self.receipt.outcome = Some(grant.state.as_str().into());
        Ok(())
    }

    /// Opens an approval, unless one is open, and says how to grant it. `grant` is this action's, if it fell short.
    pub(super) fn ask(
        &mut self,
        mut verdict: Verdict,
        action_hash: String,
        open: Option<Approval>,
        grant: Option<Approval>,
    ) -> Result<Verdict, StoreError> {
        let question = self.question(&verdict, action_hash)?;
        let near_miss = self.near_miss(&question, grant)?;
        let new_id = question.id.clone();
        let approval = self.put_question(question, open)?;
        let is_test = probe::is_test(&approval.session_id, &approval.summary);
        if self.step.settings.notifies && approval.id == new_id && !is_test {
            self.tx.save_document(&new_id, &Notice::of(&approval))?;
        }
        // The host's prompt reports no refusal and names no one, so it cannot guard a reservation. Nor would a proxy
        // that runs by itself, or a company's Guardian, learn of the answer.
        if verdict.effect.is_some() || self.step.caller.device().is_some() || self.goes_to_listening_proxy()? {
            verdict.ruling = Ruling::Approve;
        }
        let id = &approval.id;
        let how = if approval.needs_approver {
            format!("Only an approver of the user's organisation can allow this call, as {id}; then retry it.")
        } else if verdict.ruling == Ruling::Ask && self.step.context.prompts == Some(true) {
            // Whoever reads this can say yes on the spot.
            format!("(Approval {id})")
        } else if !self.step.settings.local && self.step.caller.owner() != LOCAL_KEY_ID {
            format!(
                "This needs one of the team's approvers: the user can send them the id. They allow exactly this call with \
                 `acs approve {id}` and their own token; then retry it. `acs wait {id}` waits for their answer."
            )
        } else {
            format!(
                "A person can allow exactly this call by running `acs approve {id}` in their own terminal; then retry it."
            )
        };
        let stop = if approval.reason.is_empty() || approval.reason.ends_with(['.', '!', '?']) { "" } else { "." };
        let near_miss = near_miss.map(|sentence| format!(" {sentence}")).unwrap_or_default();
        verdict.reason = format!("{}{stop}{near_miss} {how}", approval.reason).trim_start().into();
        if verdict.ruling == Ruling::Ask {
            let seconds = approval.expires.since(self.now).as_secs().max(1);
            let approver = Approver::new(ApproverType::Human, "operator".into());
            self.result.ask_details = Some(AskDetails::new(approver, verdict.reason.clone(), seconds));
        } else {
            self.add_code(ReasonCode::ApprovalRequired);
        }
        self.result.policy_data = Some([("approval_id".to_owned(), id.as_str().into())].into_iter().collect());
        self.receipt.approval = Some(approval.id);
        self.receipt.outcome = Some(approval.state.as_str().into());
        Ok(verdict)
    }

    /// How `question` differs from a call that this caller has been granted and has not made yet.
    fn near_miss(&mut self, question: &Approval, own_grant: Option<Approval>) -> Result<Option<String>, StoreError> {
        let mut grants = match own_grant {
            Some(grant) => vec![grant],
            None => self.tx.unspent_grants(self.now)?,
        };
        grants.retain(|grant| self.is_callers(grant) && !self.step.keys.has_revoked(grant));
        Ok(near_miss::explain(question, self.step.action(), &grants))
    }

    /// Stores `question`. An `open` one about the same findings keeps its id and its time, and takes today's terms.
    fn put_question(&mut self, question: Approval, open: Option<Approval>) -> Result<Approval, StoreError> {
        let approval = match open {
            Some(open) if open.findings == question.findings => {
                let Approval { reason, policy_hash, effect, waivable, self_approval, needs_approver, .. } = question;
                let reopened = Approval { declined: false, ..open.clone() };
                let current =
                    Approval { reason, policy_hash, effect, waivable, self_approval, needs_approver, ..reopened };
                if current == open {
                    return Ok(open);
                }
                current
            }
            // A person who grants the old id would mean the findings that it was shown with, so it expires.
            Some(open) => {
                self.tx.save_approval(&Approval { expires: self.now, ..open })?;
                question
            }
            None => question,
        };
        self.tx.save_approval(&approval)?;
        Ok(approval)
    }

    fn question(&self, verdict: &Verdict, action_hash: String) -> Result<Approval, StoreError> {
        let action = self.step.action();
        let random = acs_config::secret::random_hex(6).map_err(StoreError::no_randomness)?;
        Ok(Approval {
            id: format!("apr_{random}"),
            state: ApprovalState::Open,
            action_hash,
            session_id: self.session.id.clone(),
            principal: self.step.principal_id().into(),
            key_owner: self.step.caller.owner().into(),
            aliases: self.aliases(),
            account: self.account(),
            device: self.step.caller.device().and_then(|device| device.id.clone()),
            tool: masked::line(action.tool()),
            operation: action.operation().map(masked::line),
            summary: self.receipt.summary.clone().unwrap_or_default(),
            arguments: action.shown_arguments(),
            cwd: self.receipt.cwd.clone(),
            project: self.project(),
            environment: self.step.settings.environment.clone(),
            rule: verdict.rule.as_ref().map(|rule| masked::line(&rule.rule_id)),
            findings: verdict.standing().map(AskedFinding::from).collect(),
            reason: masked::cut(&verdict.reason, MAX_REASON_CHARS),
            policy_hash: self.receipt.policy_hash.clone().unwrap_or_default(),
            effect: self.receipt.effect.clone(),
            waivable: verdict.standing().all(|finding| finding.is_waivable),
            self_approval: verdict.self_approval,
            needs_approver: verdict.standing().any(|finding| finding.needs_approver),
            opened: self.now,
            expires: self.now + self.step.settings.approval_ttl,
            approver: None,
            credential: None,
            waived_until: None,
            declined: false,
        })
    }

    /// What the client says of who runs it, if only its key names the principal. A fleet may share one key.
    pub(super) fn account(&self) -> Option<String> {
        if let Some(device) = self.step.caller.device().filter(|device| !device.is_verified) {
            return device.id.as_ref().map(|id| format!("{id}, whose owner is unverified"));
        }
        if !self.step.may_share_principal {
            return None;
        }
        let context = &self.step.context;
        let claims = [self.claimed_user(), context.account.as_deref(), context.home.as_deref()];
        Some(masked::line(&claims.into_iter().flatten().collect::<Vec<_>>().join(", ")))
    }

    /// Other names of the one who asks. They only ever keep an approver from approving, so a mere claim will do.
    fn aliases(&self) -> Vec<String> {
        let mut names = Vec::new();
        if let Ok(principal) = &self.step.principal {
            names.extend(principal.aliases.iter().map(String::as_str));
        }
        if self.step.may_share_principal {
            let home = self.step.context.home.as_deref().unwrap_or_default();
            let login = home.strip_prefix("/home/").or_else(|| home.strip_prefix("/Users/"));
            names.extend([self.claimed_user(), login].into_iter().flatten());
        }
        names.into_iter().map(masked::line).collect()
    }

    pub(super) fn claimed_user(&self) -> Option<&str> {
        self.step.envelope().metadata()["user_context"]["user_id"].as_str()
    }

    /// Where a waiver holds. For a client that names no folder, that is its session.
    fn project(&self) -> String {
        self.step.context.project().map_or_else(|| format!("session {}", self.session.id), String::from)
    }
}

/// The verdict after a person has agreed.
pub(super) fn granted(mut verdict: Verdict) -> Verdict {
    if verdict.ruling.stops() {
        let ruling = verdict.once_granted.take().map_or(Ruling::Allow, Ruling::Modify);
        verdict.set_aside = Some(mem::replace(&mut verdict.ruling, ruling));
        verdict.reason = "A person approved this call.".into();
    }
    verdict
}
