//! A report of an agent's parts. It is added to the inventory, unless the policy refuses it.

use acs_core::call::ProxyKind;
use acs_core::receipt::Note;
use acs_core::wire::agbom::{Changed, ComponentType};
use acs_core::{canonical, json};
use acs_policy::Verdict;
use serde::Deserialize;
use serde_json::json;

use super::step_tx::StepTx;
use crate::inventory::Agent;
use crate::masked;
use crate::store::{Group, StoreError};

/// Names the finding in the log, as a rule's id does.
const CHANGED_RULE: &str = "mcp.tool-changed";

impl StepTx<'_, '_> {
    pub(super) fn gate_agbom(&mut self, verdict: Verdict) -> Result<(), StoreError> {
        let is_refused = verdict.ruling.stops();
        self.conclude(verdict);
        let payload = self.step.payload();
        let as_change = payload.get("agbom").map(|document| json!({ "full_snapshot": document }));
        let (Ok(report), false) = (Changed::deserialize(as_change.as_ref().unwrap_or(payload)), is_refused) else {
            return Ok(());
        };

        let now = self.now;
        let mut changed = Vec::new();
        let agent = self.change_inventory(|agent| changed = agent.update(report, now))?;
        if self.step.context.proxy == Some(ProxyKind::Listening) {
            let mut servers = agent.present().filter(|part| part.r#type == ComponentType::McpServer);
            servers.try_for_each(|server| self.note_listening_proxy(&server.name))?;
        }
        if !changed.is_empty() {
            let sentence = masked::line(&format!("The definition of a tool has changed: {}", changed.join(", ")));
            self.note(Note::ToolChanged);
            self.add_code(Note::ToolChanged);
            self.receipt.rule.get_or_insert_with(|| CHANGED_RULE.to_owned());
            self.result.policy_data.get_or_insert_default().insert(acs_core::NOTICE.into(), sentence.as_str().into());
            self.receipt.summary = Some(sentence);
        }
        Ok(())
    }

    /// Changes the entry of this step's agent, and returns it.
    pub(super) fn change_inventory(&mut self, change: impl FnOnce(&mut Agent)) -> Result<Agent, StoreError> {
        let principal = self.step.principal_id();
        let name = canonical::hash(&json!([principal, self.account(), self.draft.agent_id]));
        self.tx.lock_shared_mark(Group::Inventory, &name)?;
        let mut agent = match self.tx.shared_mark(Group::Inventory, &name)?.as_deref().map(Agent::parse) {
            Some(Err(StoreError::Altered(_))) | None => Agent::new(&self.draft.agent_id, principal, self.account()),
            Some(known) => known?,
        };
        change(&mut agent);
        self.tx.set_shared_mark(Group::Inventory, &name, &json::to_value(&agent).to_string())?;
        Ok(agent)
    }
}
