//! A call that needs a person: the question that is put to them, and the grant or waiver that answers it.

use acs_core::Decision;
use acs_core::wire::{Approver, ApproverType, AskDetails};
use acs_policy::{Ruling, Verdict};

use super::deciding::{Deciding, decision};
use crate::approval::{Approval, ApprovalState, AskedFinding, waiver_scope};
use crate::identity::Identity;
use crate::masked;
use crate::store::StoreError;

impl Deciding<'_, '_> {
    /// Whether `approval` was opened by this caller, and not by someone else who has the same key.
    pub(super) fn is_callers(&self, approval: &Approval) -> bool {
        approval.account.is_none() || approval.account == self.account()
    }

    /// Whether `grant` lets all that still stands of `verdict` pass.
    pub(super) fn is_covered_by(&self, grant: &Approval, verdict: &Verdict) -> bool {
        let needs_approver = verdict.standing().any(|finding| finding.needs_approver);
        self.still_counts(grant, verdict.self_approval || !verdict.ruling.stops())
            && (grant.needs_approver || !needs_approver)
            && verdict.standing().all(|finding| grant.showed(&finding.into()))
    }

    /// It does not if its approver was revoked, or was the one who asked and the rules no longer let them approve.
    fn still_counts(&self, approval: &Approval, allows_self_approval: bool) -> bool {
        let is_outdated = approval.self_approval
            && !allows_self_approval
            && self.receipt.policy_hash.as_ref() != Some(&approval.policy_hash)
            && approval.approver.as_ref().is_some_and(|approver| approval.was_asked_by(approver));
        !is_outdated && !self.step.guardian.keys.has_revoked(approval)
    }

    pub(super) fn spend(&mut self, mut grant: Approval) -> Result<(), StoreError> {
        grant.state = ApprovalState::Spent;
        self.tx.sync_to_disk();
        self.tx.save_approval(&grant)?;
        (self.receipt.approval, self.receipt.approver) = (Some(grant.id), grant.approver);
        self.receipt.outcome = Some(grant.state.as_str().into());
        Ok(())
    }

    /// The verdict without the findings that a person has waived in this project, and a waiver that was used.
    pub(super) fn waived(
        &mut self,
        verdict: Verdict,
        action_hash: &str,
    ) -> Result<(Verdict, Option<Approval>), StoreError> {
        let guardian = &self.step.guardian;
        if !verdict.standing().any(|finding| finding.is_waivable) {
            return Ok((verdict, None));
        }
        let scope = waiver_scope(self.principal(), &self.project(), &guardian.settings.environment);
        let mut waivers = self.tx.waivers(&scope, self.now)?;
        waivers.retain(|waiver| self.is_callers(waiver));
        if waivers.is_empty() || !guardian.policy.relief().waivers {
            return Ok((verdict, None));
        }
        let mut used = None;
        let verdict = verdict.lift(|finding| {
            let asked = AskedFinding::from(finding);
            let covers = |waiver: &&Approval| {
                (waiver.showed_target_of(&asked) || (waiver.action_hash == action_hash && waiver.showed(&asked)))
                    && self.still_counts(waiver, finding.self_approval)
            };
            let waiver = waivers.iter().find(covers).filter(|_| finding.is_waivable);
            used = used.or(waiver);
            waiver.is_some()
        });
        Ok((verdict, used.cloned()))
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
        let how = if approval.needs_approver {
            format!("Only an approver of the user's organisation can allow this call, as {id}; then retry it.")
        } else {
            format!(
                "A person can allow exactly this call by running `acs approve {id}` in their own terminal; then retry it."
            )
        };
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

    /// Stores `question`. An `open` one about the same findings keeps its id and its time, and takes today's terms.
    fn put_question(&mut self, question: Approval, open: Option<Approval>) -> Result<Approval, StoreError> {
        let approval = match open {
            Some(open) if open.findings == question.findings => {
                let Approval { reason, policy_hash, effect, waivable, self_approval, needs_approver, .. } = question;
                let current =
                    Approval { reason, policy_hash, effect, waivable, self_approval, needs_approver, ..open.clone() };
                if current == open {
                    return Ok(open);
                }
                current
            }
            // Its id has been shown with other findings, which are the ones that a person would mean to grant.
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
            aliases: self.aliases(),
            account: self.account(),
            tool: masked::line(action.tool()),
            operation: action.operation().map(masked::line),
            summary: self.receipt.summary.clone().unwrap_or_default(),
            arguments: action.shown_arguments(),
            cwd: self.receipt.cwd.clone(),
            project: self.project(),
            environment: guardian.settings.environment.clone(),
            rule: verdict.rule.as_ref().map(|rule| masked::line(&rule.rule_id)),
            findings: verdict.standing().map(AskedFinding::from).collect(),
            reason: masked::cut(&verdict.reason, 3000),
            policy_hash: self.receipt.policy_hash.clone().unwrap_or_default(),
            effect: self.receipt.effect.clone(),
            waivable: verdict.standing().all(|finding| finding.is_waivable) && guardian.policy.relief().waivers,
            self_approval: verdict.self_approval,
            needs_approver: verdict.standing().any(|finding| finding.needs_approver),
            opened: self.now,
            expires: self.now + guardian.settings.approval_ttl,
            approver: None,
            credential: None,
            waived_until: None,
        })
    }

    /// What the client says of who runs it, if only its key names the principal. A fleet may share one key.
    fn account(&self) -> Option<String> {
        let guardian = &self.step.guardian;
        if guardian.settings.local || !matches!(guardian.identity, Identity::KeyOwner) {
            return None;
        }
        let context = &self.step.context;
        let claims = [self.claimed_user(), context.account.as_deref(), context.home.as_deref()];
        Some(masked::line(&claims.into_iter().flatten().collect::<Vec<_>>().join(", ")))
    }

    /// Other names of the one who asks. They only ever keep an approver from approving, so a mere claim will do.
    fn aliases(&self) -> Vec<String> {
        let provided = self.step.principal.iter().flat_map(|principal| &principal.aliases).map(String::as_str);
        let home = self.step.context.home.as_deref().unwrap_or_default();
        let login = home.strip_prefix("/home/").or_else(|| home.strip_prefix("/Users/"));
        let claimed = self.claimed_user().into_iter().chain(login).filter(|_| self.account().is_some());
        provided.chain(claimed).map(masked::line).collect()
    }

    fn claimed_user(&self) -> Option<&str> {
        self.step.envelope().metadata()["user_context"]["user_id"].as_str()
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
