//! Turns a host's event into ACS steps, and the Guardian's decisions into one verdict.

mod tools;

use acs_core::{Decided, Method, Modifications, ModifyError, Outcome, ids};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::fault::Fault;
use crate::host::{Ending, Event};
use crate::outputs::Skeleton;
use crate::record::{Landmark, Phase};
use crate::session::Session;

const MAX_BARRED: usize = 32;

/// What the Guardian wants done, before that is fitted to what the host can do.
#[derive(Debug)]
#[must_use]
pub(crate) enum Verdict {
    Allow,
    Deny(String),
    Ask(String),
    /// The new input, response or prompt, or why there is none; and the Guardian's reason.
    Modify(Result<Value, ModifyError>, String),
}

/// The steps of one hook run.
pub(crate) struct Steps<'a> {
    pub(crate) session: Session<'a>,
    /// Whether the host can put an ask to the user.
    pub(crate) can_ask: bool,
    /// Whether the host can carry out a `modify`.
    pub(crate) can_rewrite: bool,
    /// Whether the host can carry out a `deny`.
    pub(crate) can_stop: bool,
    /// What is left of a tool's response, from which to make a stand-in if it is withheld.
    pub(crate) skeleton: Option<Skeleton>,
}

impl Steps<'_> {
    pub(crate) fn decide(&mut self, event: Event) -> Result<Verdict, Fault> {
        match event {
            Event::Nothing | Event::SettingsChange => Ok(Verdict::Allow),
            Event::SessionStart { resumed } => self.session.announce(resumed).map(|()| Verdict::Allow),
            Event::Prompt(text) => self.prompt(text),
            Event::Call(call) => self.call(call),
            Event::Finished(finished) => self.result(finished),
            Event::Refused(calls) => self.refusals(calls),
            Event::Response(text) => self.message(Method::AgentResponse, text),
            Event::TurnEnd { response, ending } => {
                let verdict = response.map_or(Ok(Verdict::Allow), |text| self.message(Method::AgentResponse, text))?;
                self.end_turn(pick(ending, ["completed", "interrupted", "error"])).map(|()| verdict)
            }
            Event::SubagentStart { id, kind } => self.subagent_start(id, kind),
            Event::SubagentStop { id, ending } => {
                let outcome = pick(ending, ["completed", "cancelled", "failed"]);
                let payload = json!({ "subagent_session_id": self.subagent_session(&id), "outcome": outcome });
                self.plain(Method::SubagentStop, payload)
            }
            Event::PreCompact { manual } => self.pre_compact(manual),
            Event::PostCompact(summary) => self.post_compact(summary),
            Event::SessionEnd(ending) => self.end_session(ending),
        }
    }

    fn prompt(&mut self, text: String) -> Result<Verdict, Fault> {
        self.session.ensure_open()?;
        // A host reports no end for a turn that the user broke off.
        self.end_turn("interrupted")?;
        self.session.with_calls(crate::calls::Calls::forget_nameless);
        let turn = Uuid::new_v4().to_string();
        self.session.update(|record| record.turn = Some(turn.clone()));
        let verdict = match self.plain(Method::TurnStart, json!({ "turn_id": turn, "triggered_by": "user_message" }))? {
            Verdict::Allow => self.message(Method::UserMessage, text)?,
            stopped @ (Verdict::Deny(_) | Verdict::Ask(_) | Verdict::Modify(..)) => stopped,
        };
        if matches!(verdict, Verdict::Deny(_)) {
            // The deny stands whatever becomes of this, so the posture must not get to settle it.
            if let Err(fault) = self.end_turn("denied_at_start") {
                self.session.audit.failure(&fault, acs_core::Posture::Deny);
            }
        }
        Ok(verdict)
    }

    fn end_turn(&mut self, outcome: &str) -> Result<(), Fault> {
        self.session.ensure_open()?;
        let is_open = self.session.record.turn.is_some();
        let Some(turn) = is_open.then(|| self.session.update(|record| record.turn.take())).flatten().flatten() else {
            return Ok(());
        };
        let mut request = self.session.request(Method::TurnEnd, json!({ "turn_id": turn, "outcome": outcome }));
        request.extend("turn_id", turn.into());
        self.session.send(&mut request).map(drop)
    }

    fn message(&mut self, method: Method, text: String) -> Result<Verdict, Fault> {
        self.session.ensure_open()?;
        let mut payload = json!({ "content": [{ "type": "text" }] });
        payload["content"][0]["value"] = text.into();
        let mut request = self.session.request(method, payload);
        let decided = self.session.send(&mut request)?.map(|answered| answered.answer);
        Ok(verdict(decided, |modifications| {
            let text = modifications.apply(request.into_payload())?.pointer_mut("/content/0/value").map(Value::take);
            text.filter(Value::is_string).ok_or(ModifyError::Inapplicable("content that is not text"))
        }))
    }

    fn subagent_start(&mut self, id: String, kind: Option<String>) -> Result<Verdict, Fault> {
        self.session.ensure_open()?;
        let mut payload = json!({
            "subagent_session_id": self.subagent_session(&id),
            "parent_session_id": self.session.record.session_id,
            // No host names the call that started it, so this is the last step known to precede it.
            "parent_step_id": self.landmark().step_id,
            "intent_derivation": "derived_from_parent",
            "subagent_descriptor": { "agent_id": id },
        });
        if let Some(kind) = kind {
            payload["subagent_descriptor"]["agent_name"] = kind.into();
        }
        let verdict = self.plain(Method::SubagentStart, payload)?;
        let is_barred = !matches!(verdict, Verdict::Allow);
        if is_barred != self.session.record.barred.contains(&id) {
            // Most hosts start it regardless; then its calls are stopped, until a restart is allowed.
            self.session.update(|record| {
                record.barred.retain(|other| *other != id);
                if is_barred {
                    record.barred.insert(0, id);
                    record.barred.truncate(MAX_BARRED);
                }
            });
        }
        Ok(verdict)
    }

    fn pre_compact(&mut self, manual: bool) -> Result<Verdict, Fault> {
        self.session.ensure_open()?;
        let trigger = if manual { "manual" } else { "size_threshold" };
        let payload = json!({ "entries_to_compact": [self.landmark().step_id], "triggered_by": trigger });
        let answered = self.session.step(Method::PreCompact, payload)?;
        if let Some(answered) = &answered {
            let landmark =
                Landmark { step_id: answered.request_id.to_string(), chain_hash: answered.answer.chain_hash.clone() };
            self.session.update(|record| record.landmark = Some(landmark));
        }
        Ok(verdict(answered.map(|answered| answered.answer), unmodifiable))
    }

    /// No host says which steps it summarised, and compacting changes nothing in the chain. So this
    /// cites the step that announced the compaction, and that step's hash for before and after.
    fn post_compact(&mut self, summary: String) -> Result<Verdict, Fault> {
        self.session.ensure_open()?;
        let Landmark { step_id, chain_hash } = self.landmark();
        let hash = chain_hash.unwrap_or_else(|| "0".repeat(64));
        let provenance = json!({ "provenance_id": Uuid::new_v4().to_string(), "origin": "agent_generated" });
        let payload = json!({
            "summary": { "value": summary, "provenance": provenance },
            "entries_compacted": [step_id],
            "pre_compact_chain_hash": hash,
            "post_compact_chain_hash": hash,
        });
        self.plain(Method::PostCompact, payload)
    }

    fn end_session(&mut self, ending: Ending) -> Result<Verdict, Fault> {
        if matches!(self.session.record.phase, Phase::Ended | Phase::Refused(_)) {
            return Ok(Verdict::Allow);
        }
        let sent = self.end_turn("interrupted").and_then(|()| {
            let summary = json!({ "decision_failures": self.session.record.failures });
            let reason = pick(ending, ["completed", "cancelled", "error"]);
            self.session.step(Method::SessionEnd, json!({ "reason": reason, "summary": summary }))
        });
        // The Guardian may have closed it even if its answer was lost.
        self.session.update(|record| {
            if matches!(record.phase, Phase::Open(_)) {
                record.phase = Phase::Ended;
                record.failures.clear();
            }
        });
        sent.map(|_| Verdict::Allow)
    }

    /// Sends a step that has nothing for a `modify` to change.
    fn plain(&mut self, method: Method, payload: Value) -> Result<Verdict, Fault> {
        Ok(verdict(self.session.step(method, payload)?.map(|answered| answered.answer), unmodifiable))
    }

    fn landmark(&self) -> Landmark {
        let record = &self.session.record;
        record.landmark.clone().unwrap_or_else(|| Landmark { step_id: record.session_id.clone(), chain_hash: None })
    }

    fn subagent_session(&self, id: &str) -> String {
        ids::named(&format!("{}:subagent:{}:{id}", self.session.host.name(), self.session.host_session)).to_string()
    }
}

/// A step that the Guardian does not evaluate has no decision, and counts as allowed.
fn verdict(decided: Option<Decided>, modify: impl FnOnce(&Modifications) -> Result<Value, ModifyError>) -> Verdict {
    let Some(Decided { outcome, reason, .. }) = decided else {
        return Verdict::Allow;
    };
    match outcome {
        Outcome::Allow => Verdict::Allow,
        Outcome::Deny => Verdict::Deny(reason),
        Outcome::Ask => Verdict::Ask(reason),
        Outcome::Defer => Verdict::Deny(format!("{reason} (The Guardian deferred its decision, so this was stopped.)")),
        Outcome::Modify(modifications) => Verdict::Modify(modifications.and_then(|changes| modify(&changes)), reason),
    }
}

fn unmodifiable(_: &Modifications) -> Result<Value, ModifyError> {
    Err(ModifyError::Inapplicable("a modify"))
}

/// The wire's word for an ending; each step has its own three.
fn pick(ending: Ending, [completed, cancelled, failed]: [&'static str; 3]) -> &'static str {
    match ending {
        Ending::Completed => completed,
        Ending::Cancelled => cancelled,
        Ending::Failed => failed,
    }
}
