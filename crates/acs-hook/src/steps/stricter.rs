//! Makes the rules on this machine hold beside a remote Guardian, so that one call never needs two approvals.
//!
//! Our own Guardian counts their findings in its answer. For any other, the hook takes the stricter of two answers.

use acs_client::Fault;
use acs_client::local_rules::{self, LocalRules};
use acs_core::local_rules::{COUNTED, GRANTED};
use acs_core::{CallContext, Decided, Outcome, Posture};
use serde_json::Value;

use super::sender::Steps;
use super::verdict::{Verdict, unmodifiable, verdict};
use crate::spool;

/// The cause of the ungated window that is noted when these rules could not be asked.
const UNASKED: &str = "local_rules_unavailable";

/// A call that the rules on this machine stop.
pub(super) struct LocalStop {
    rules: LocalRules,
    payload: Value,
    context: CallContext,
    /// What those rules say, for when their Guardian cannot be asked again.
    reasons: String,
}

impl Steps<'_> {
    /// Adds their findings to `context`. `None` if there is none that stops the call.
    pub(super) fn ask_local_rules(
        &mut self,
        payload: &Value,
        context: &mut CallContext,
    ) -> Result<Option<LocalStop>, Fault> {
        let settings = self.session.settings;
        let found = LocalRules::find(&settings.config, self.session.host.name(), context, self.session.deadline);
        let Some(rules) = found else { return Ok(None) };
        let actor = local_rules::actor(&settings.config, self.session.state().actor.as_ref());
        let asked = CallContext { actor, ..context.clone() };
        context.local_findings = match rules.findings(payload, &asked) {
            Ok(findings) => findings,
            // The remote Guardian must still be asked.
            Err(fault) if self.proceeds_after(&fault, settings.config.hook.on_failure) && self.note_gap(UNASKED) => {
                let cause = &fault.failure.cause;
                self.notice = Some(format!("ACS: the rules on this machine are not in force, because {cause}."));
                Vec::new()
            }
            Err(fault) => {
                return Err(fault.mended_by(
                    "The rules on this machine need the local Guardian. A person can run `acs doctor` in a terminal.",
                ));
            }
        };
        let standing = context.local_findings.iter().filter(|finding| !finding.observed);
        let mut reasons: Vec<String> =
            standing.map(|finding| format!("acs rule {}: {}", finding.rule, finding.reason)).collect();
        reasons.dedup();
        let stop = || LocalStop { rules, payload: payload.clone(), context: asked, reasons: reasons.join(" ") };
        Ok((!reasons.is_empty()).then(stop))
    }

    /// The answer when the remote Guardian gave none. Even if the posture lets calls go on, it lets none past a rule.
    pub(super) fn without_remote(&mut self, fault: Fault, stop: Option<LocalStop>) -> Result<Verdict, Fault> {
        let posture = self.session.settings.posture_after(&fault);
        let Some(stop) = stop.filter(|_| self.proceeds_after(&fault, posture)) else { return Err(fault) };
        match stop.stricter_than(Verdict::Allow) {
            Verdict::Allow => Err(fault),
            Verdict::Ask(reason) if !self.note_gap(fault.underlying_class().as_str()) => Ok(Verdict::Deny(reason)),
            stopped => Ok(stopped),
        }
    }

    fn proceeds_after(&self, fault: &Fault, posture: Posture) -> bool {
        fault.failure.proceeds(posture, self.session.state().declared_posture)
    }

    /// Whether it is certain that the Guardian will hear of a step that it or these rules have missed.
    fn note_gap(&self, cause: &str) -> bool {
        let session_id = &self.session.state().session_id;
        spool::add(&self.session.settings.layout, session_id, cause, acs_config::now()).is_ok()
    }
}

/// Whether the remote Guardian's answer already holds the local findings, or is a stop that they cannot add to.
pub(super) fn settles(remote: &Decided) -> bool {
    remote.policy_data[COUNTED] == true || matches!(remote.outcome, Outcome::Deny | Outcome::Defer)
}

impl LocalStop {
    /// The stricter of `remote`, which is no deny, and the local Guardian's own decision.
    pub(super) fn stricter_than(&self, remote: Verdict) -> Verdict {
        // A failure here must not become a proceed, since a rule is known to stop the call.
        let Ok(decided) = self.rules.decide(&self.payload, &self.context) else {
            return Verdict::Deny(self.reasons.clone());
        };
        let was_granted = decided.policy_data[GRANTED] == true;
        match (verdict(Some(decided), unmodifiable), remote) {
            // A person has granted this very call, which is all that a prompt would ask for.
            (Verdict::Allow, Verdict::Ask(_)) if was_granted => Verdict::Allow,
            (Verdict::Allow, remote) => remote,
            (Verdict::Ask(own), Verdict::Ask(other)) => Verdict::Ask(with_question(&own, &other)),
            (Verdict::Deny(own), Verdict::Ask(other)) => Verdict::Deny(with_question(&own, &other)),
            // A host's prompt would run the call without the change.
            (Verdict::Ask(own), Verdict::Modify(..)) => Verdict::Deny(own),
            (local, _) => local,
        }
    }
}

fn with_question(own: &str, remote: &str) -> String {
    format!("{own} The same answer covers the Guardian's question: {remote}")
}
