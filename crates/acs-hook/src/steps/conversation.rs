//! Which steps each event becomes, and those about the conversation: its turns, subagents, compactions and end.

use acs_client::{Checkpoint, Fault, Phase};
use acs_config::audit_log::FailureMode;
use acs_core::{CallContext, Method, ModifyError, ids};
use serde_json::{Value, json};
use uuid::Uuid;

use super::sender::Steps;
use super::verdict::{Verdict, unmodifiable, verdict};
use crate::calls::Calls;
use crate::host::{Ending, Event};

const MAX_BARRED: usize = 32;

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
                let verdict = match response {
                    Some(text) => self.message(Method::AgentResponse, text)?,
                    None => Verdict::Allow,
                };
                let outcome = ending_word(ending, ["completed", "interrupted", "error"]);
                self.end_turn_with(outcome, ending == Ending::Stopped)?;
                Ok(verdict)
            }
            Event::SubagentStart { id, kind } => self.subagent_start(id, kind),
            Event::SubagentStop { id, ending } => {
                let outcome = ending_word(ending, ["completed", "cancelled", "failed"]);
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
        self.session.with_calls(Calls::forget_nameless);
        let turn = Uuid::new_v4().to_string();
        self.session.update(|record| record.session.turn = Some(turn.clone()));
        let verdict = match self.plain(Method::TurnStart, json!({ "turn_id": turn, "triggered_by": "user_message" }))? {
            Verdict::Allow => self.message(Method::UserMessage, text)?,
            stopped @ (Verdict::Deny(_) | Verdict::Ask(_) | Verdict::Modify(..)) => stopped,
        };
        if matches!(verdict, Verdict::Deny(_)) {
            // The deny stands whatever becomes of this, so the posture must not get to settle it.
            if let Err(fault) = self.end_turn("denied_at_start") {
                self.session.audit.failure(&fault, FailureMode::FailClosed);
            }
        }
        Ok(verdict)
    }

    fn end_turn(&mut self, outcome: &str) -> Result<(), Fault> {
        self.end_turn_with(outcome, false)
    }

    /// `outcome_unknown` says that a call which has no result may still have run.
    fn end_turn_with(&mut self, outcome: &str, outcome_unknown: bool) -> Result<(), Fault> {
        self.session.ensure_open()?;
        if self.session.state().turn.is_none() {
            return Ok(());
        }
        // Another hook may have ended it meanwhile.
        let Some(Some(turn)) = self.session.update(|record| record.session.turn.take()) else {
            return Ok(());
        };
        let mut request = self.session.request(Method::TurnEnd, json!({ "turn_id": turn, "outcome": outcome }));
        request.extend("turn_id", turn.into());
        if outcome_unknown {
            request.set_context(&CallContext { outcome_unknown, ..CallContext::default() });
        }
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
            "parent_session_id": self.session.state().session_id,
            // No host names the call that started it, so this is the last step known to precede it.
            "parent_step_id": self.checkpoint().step_id,
            "intent_derivation": "derived_from_parent",
            "subagent_descriptor": { "agent_id": id },
        });
        if let Some(kind) = kind {
            payload["subagent_descriptor"]["agent_name"] = kind.into();
        }
        let verdict = self.plain(Method::SubagentStart, payload)?;
        let is_barred = !matches!(verdict, Verdict::Allow);
        if is_barred != self.session.record().barred.contains(&id) {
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
        let payload = json!({ "entries_to_compact": [self.checkpoint().step_id], "triggered_by": trigger });
        let answered = self.session.step(Method::PreCompact, payload)?;
        if let Some(answered) = &answered {
            let checkpoint =
                Checkpoint { step_id: answered.request_id.to_string(), chain_hash: answered.answer.chain_hash.clone() };
            self.session.update(|record| record.session.checkpoint = Some(checkpoint));
        }
        Ok(verdict(answered.map(|answered| answered.answer), unmodifiable))
    }

    /// No host says which steps it summarised, and compacting changes nothing in the chain. So this
    /// cites the step that announced the compaction, and that step's hash for before and after.
    fn post_compact(&mut self, summary: String) -> Result<Verdict, Fault> {
        self.session.ensure_open()?;
        let Checkpoint { step_id, chain_hash } = self.checkpoint();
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
        if matches!(self.session.state().phase, Phase::Ended | Phase::Refused(_)) {
            return Ok(Verdict::Allow);
        }
        let reason = ending_word(ending, ["completed", "cancelled", "error"]);
        let sent = self.end_turn("interrupted").and_then(|()| self.session.send_end(reason));
        self.session.mark_ended();
        sent.map(|()| Verdict::Allow)
    }

    /// Sends a step that has nothing for a `modify` to change.
    fn plain(&mut self, method: Method, payload: Value) -> Result<Verdict, Fault> {
        Ok(verdict(self.session.step(method, payload)?.map(|answered| answered.answer), unmodifiable))
    }

    fn checkpoint(&self) -> Checkpoint {
        let state = self.session.state();
        state.checkpoint.clone().unwrap_or_else(|| Checkpoint { step_id: state.session_id.clone(), chain_hash: None })
    }

    fn subagent_session(&self, id: &str) -> String {
        ids::named(&format!("{}:subagent:{}:{id}", self.session.host.name(), self.session.host_session)).to_string()
    }
}

/// The wire's word for an ending; each step has its own three.
fn ending_word(ending: Ending, [completed, cancelled, failed]: [&'static str; 3]) -> &'static str {
    match ending {
        Ending::Completed => completed,
        Ending::Cancelled | Ending::Stopped => cancelled,
        Ending::Failed => failed,
    }
}
