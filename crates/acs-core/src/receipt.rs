//! The Guardian's own record. The standard's chain leaves decisions out; receipts hold them.

use crate::steps::ExitStatus;
use crate::wire::{PolicyReference, Provenance};
use crate::{Decision, FailureClass, Method, Posture, Timestamp, Ungated, chain, json};

/// The version of the receipt format.
pub const FORMAT: u32 = 1;
/// Begins the finding that names a call's save: `saved:sav_1a2b3c`.
pub const SAVED_PREFIX: &str = "saved:";
/// Begins the finding that names the request of an ask which was declined at the host's prompt.
pub const DECLINED_PREFIX: &str = "declined:";
/// The same for an ask that had no result when the user stopped the turn. Its call may have begun.
pub const INTERRUPTED_PREFIX: &str = "interrupted:";

words! {
    /// What a receipt records.
    Kind {
        /// A decided step.
        Step = "step",
        /// A person granted or refused an approval.
        Approval = "approval",
        /// A person settled an ambiguous effect.
        Resolution = "resolution",
        /// A person paused or resumed enforcement.
        Pause = "pause",
        /// A person restored or dropped a save.
        Undo = "undo",
        /// A credential, the policy or its mode changed. `outcome` says how.
        Change = "change",
        /// Steps ran with no decision.
        UngatedWindow = "ungated_window",
        /// Old sessions were removed.
        Pruning = "pruning",
        /// The policy's files broke, and the last good policy stays in force.
        PolicyProblem = "policy_problem",
        /// The store was lost or repaired, or a device's uploads have a gap. In a listing, it also stands in for a
        /// receipt that cannot be read.
        StoreProblem = "store_problem",
    }
}

words! {
    /// A finding that says that a decision did not take effect.
    Alert {
        /// The host reported a result for a call that was denied.
        RanAfterDeny = "ran_after_deny",
        /// A result held a secret, and the host could not change it before the model read it.
        SecretNotRedacted = "secret_not_redacted",
        /// A result was denied or changed, and the host passed it on as it was.
        ResultNotWithheld = "result_not_withheld",
    }

    /// A finding that is no [`Alert`].
    Note {
        /// The client named another chain head than the session's, as parallel calls do.
        ChainMismatch = "chain_mismatch",
        /// An unsigned client used this request id before.
        RequestIdDuplicate = "request_id_duplicate",
        /// A pause lifted a rule.
        Paused = "paused",
        /// A waiver lifted a rule.
        Waived = "waived",
        /// The result names no call of this session.
        RequestIdRefUnresolved = "request_id_ref_unresolved",
        /// The call already has a result.
        ResultRepeated = "result_repeated",
        /// The call goes on in the background, so its effect stays reserved.
        Background = "background",
        /// A later attempt holds the call's effect now.
        EffectSuperseded = "effect_superseded",
        /// The call may destroy work that could not be saved.
        NotSaved = "not_saved",
        /// A hook had sent this call already. The proxy has taken over its approval and its effect.
        AfterHook = "after_hook",
        /// A tool's definition is not as it was last reported.
        ToolChanged = "tool_changed",
    }
}

impl Alert {
    /// What happened, in a sentence.
    #[must_use]
    pub fn explain(self) -> &'static str {
        match self {
            Self::RanAfterDeny => "The call ran although it was denied.",
            Self::SecretNotRedacted => {
                "This result holds a secret that the agent could not redact, so the model has read it. Rotate it."
            }
            Self::ResultNotWithheld => "The agent could not withhold or change this result, so the model has read it.",
        }
    }
}

object! {
    /// One record of a session. Each is chained to the one before it by `hash`.
    Receipt {
        /// The version of this format.
        format: u32,
        /// What it records.
        kind: Kind,
        /// The session that it belongs to.
        session_id: String,
        /// Its place in the session, from 1.
        seq: u64,
        /// When the Guardian wrote it.
        at: Timestamp,
    } optional {
        /// The step's method.
        method: String,
        /// The step's id.
        request_id: String,
        /// The hash of the chain entry that was written with this receipt.
        entry_hash: String,
        /// The agent's own name for itself; for display only.
        agent_id: String,
        /// Who the identity provider says is acting.
        principal: String,
        /// Set if `principal` is only what an enrolled device says of itself.
        unverified: bool,
        /// The principal's groups.
        groups: Vec<String>,
        /// The enrolled device, as `dev_…`. For any other machine it is `host_` and a hash of the account there.
        device: String,
        /// The release of `acs` on the enrolled device.
        version: String,
        /// The session that this one carries on.
        continues: String,
        /// The tool's name.
        tool: String,
        /// The call or act in a line, with secrets masked.
        summary: String,
        /// The call's working directory.
        cwd: String,
        /// The project that the step was made in.
        project: String,
        /// The programs that the whole call runs, such as `git push`.
        programs: Vec<String>,
        /// The files and folders that it names, those that it changes or sends first.
        paths: Vec<String>,
        /// The hosts that it contacts.
        hosts: Vec<String>,
        /// How many more programs, paths and hosts it has than are listed.
        unlisted: u64,
        /// The decision that was sent.
        decision: Decision,
        /// The decision that observe mode, a pause, a waiver or a grant set aside.
        would_be: Decision,
        /// The rules that would have stopped the call, but for observe mode or a pause.
        observed: Vec<Observed>,
        /// The other rules that stopped the call, beside `rule`.
        other_rules: Vec<String>,
        /// The rule behind it.
        rule: String,
        /// Why, with secrets masked.
        reason: String,
        /// The reason codes that were sent.
        reason_codes: Vec<String>,
        /// The policy that holds the rule.
        policy_id: String,
        /// The hash of the policy in force.
        policy_hash: String,
        /// The hash that a grant binds to.
        action_hash: String,
        /// The approval that was opened, answered or spent.
        approval: String,
        /// Who answered or resolved.
        approver: String,
        /// The key of the effect that was reserved, refused or closed.
        effect: String,
        /// What became of the approval or the effect, such as `granted` or `committed`.
        outcome: String,
        /// When a waiver or a pause ends.
        until: Timestamp,
        /// How the call ended, on a result.
        exit_status: ExitStatus,
        /// The request that a result names.
        request_id_ref: String,
        /// The first delivery of this call, if this is another.
        repeat_of: String,
        /// The request under which the company's Guardian decided this call for an enrolled device.
        forwarded: String,
        /// Set if a device uploaded it. It is then that device's claim.
        uploaded: Uploaded,
        /// Where the step's data came from, if the client said.
        provenance: Vec<Provenance>,
        /// Things worth noting that did not change the decision.
        findings: Vec<String>,
        /// Set if the decision came after the client's deadline.
        late: Late,
        /// The steps that ran with no decision.
        window: Ungated,
        /// The sessions that were removed, as they last stood.
        pruned: Vec<Head>,
        /// The hash of the session's previous receipt.
        previous_hash: String,
        /// The hash of this receipt.
        hash: String,
    };

    /// Where a receipt stood on the device that uploaded it.
    Uploaded {
        /// Its place in the session there.
        seq: u64,
        /// Its hash there.
        hash: String,
        /// When it arrived.
        at: Timestamp,
    };

    /// A stop that observe mode or a pause kept from happening.
    Observed {
        /// The rule.
        rule: String,
        /// What it would have decided.
        decision: Decision,
    };

    /// Where a session's record stood. Kept elsewhere, it shows later that the record is still there.
    Head {
        /// The version of this format.
        format: u32,
        /// The session.
        session_id: String,
        /// When it began. A client may use the id of a pruned session again.
        began: Timestamp,
        /// The place of its last receipt.
        seq: u64,
        /// The hash of that receipt.
        hash: String,
    };

    /// A decision that the client had stopped waiting for.
    Late {
        /// Always `timeout`.
        class: FailureClass,
        /// The posture that the Guardian had declared.
        posture: Posture,
        /// The negotiated deadline.
        timeout_ms: u64,
        /// How long the decision took.
        elapsed_ms: u64,
        /// The size of the request.
        payload_bytes: u64,
    };
}

impl Receipt {
    /// The hash that this receipt's members give, whatever `hash` says.
    #[must_use]
    pub fn computed_hash(&self) -> String {
        let mut content = json::to_value(self);
        if let Some(members) = content.as_object_mut() {
            members.remove("hash");
            members.remove("previous_hash");
        }
        chain::link(&content, self.previous_hash.as_deref())
    }

    /// The rule, with the policy's hash as its version.
    #[must_use]
    pub fn policy_reference(&self) -> Option<PolicyReference> {
        self.rule.as_ref().map(|rule| PolicyReference {
            policy_id: self.policy_id.clone(),
            policy_version: self.policy_hash.clone(),
            policy_name: None,
            rule_id: Some(rule.clone()),
        })
    }

    /// What would have stopped its call, but for observe mode or a pause.
    #[must_use]
    pub fn observed_stops(&self) -> Vec<Observed> {
        if let Some(observed) = &self.observed {
            return observed.clone();
        }
        // Release 0.1.0 wrote only `would_be`. With an approval, it was a person who set the rule aside.
        match (&self.rule, self.would_be, &self.approval) {
            (Some(rule), Some(decision), None) => vec![Observed::new(rule.clone(), decision)],
            _ => Vec::new(),
        }
    }

    /// Whether its call was put to a person. The question of an `approve` rule goes to the agent as a deny.
    #[must_use]
    pub fn is_question(&self) -> bool {
        self.decision == Some(Decision::Ask) || (self.decision.is_some() && self.outcome.as_deref() == Some("open"))
    }

    /// The id of the save that was made for its call.
    #[must_use]
    pub fn save(&self) -> Option<&str> {
        self.findings.iter().flatten().find_map(|finding| finding.strip_prefix(SAVED_PREFIX))
    }

    /// Whether it records a step of this method. A wrapped `tools/call` counts as one of the two tool steps.
    #[must_use]
    pub fn is_step(&self, method: Method) -> bool {
        self.step() == Some(method)
    }

    /// The method of its step.
    #[must_use]
    pub fn step(&self) -> Option<Method> {
        let name = self.method.as_deref()?;
        match crate::mcp::method_of(name) {
            Some(crate::mcp::CALL) if self.summary.is_some() => Some(Method::ToolCallRequest),
            Some(crate::mcp::CALL) if self.exit_status.is_some() => Some(Method::ToolCallResult),
            _ => Method::of_wire(name),
        }
    }

    /// Those of its findings that are alerts.
    pub fn alerts(&self) -> impl Iterator<Item = Alert> {
        self.findings.iter().flatten().filter_map(|finding| Alert::parse(finding))
    }
}
