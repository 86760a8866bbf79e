//! A hook reports no AgBOM. So the model, the MCP tools and the skills that its calls show go into the inventory.

use acs_core::call::ToolCall;
use acs_core::wire::agbom::ComponentType;
use acs_core::{Decision, canonical};

use super::step_tx::StepTx;
use crate::inventory::Part;
use crate::masked;
use crate::store::StoreError;

impl StepTx<'_, '_> {
    /// The inventory is written only for what is new in this session. A denied call may name a tool that does not exist.
    pub(super) fn note_parts_in_use(&mut self) -> Result<(), StoreError> {
        if self.step.context.proxy.is_some() || self.result.decision == Decision::Deny {
            return Ok(());
        }
        let mut parts = Vec::new();
        if let Some(model) = &self.step.context.model {
            let hash = canonical::hash_bytes(model.as_bytes())[..16].to_owned();
            if self.session.state.model.replace(hash.clone()) != Some(hash) {
                parts.push(Part::in_use(ComponentType::Model, &format!("model:{model}"), model));
            }
        }
        let called = parts_called(&ToolCall::read(self.step.payload(), &self.step.context));
        if let Some(mark) =
            called.first().map(|part| format!("uses {}", &canonical::hash_bytes(part.id.as_bytes())[..32]))
            && self.tx.mark(&self.session, &mark)?.is_none()
        {
            self.tx.set_mark(&self.session, &mark, "")?;
            parts.extend(called);
        }
        if !parts.is_empty() {
            let now = self.now;
            self.change_inventory(|agent| agent.add_parts_in_use(parts, now))?;
        }
        Ok(())
    }
}

/// A skill, or an MCP tool and then its server.
fn parts_called(call: &ToolCall<'_>) -> Vec<Part> {
    if let Some(skill) = call.skill() {
        return vec![Part::in_use(ComponentType::Skill, &format!("skill:{skill}"), skill)];
    }
    match call.mcp_names().as_slice() {
        [] => Vec::new(),
        [name] if name.server.is_some() => {
            let server = name.server.as_deref().unwrap_or_default();
            let mut tool = Part::in_use(ComponentType::Tool, &format!("mcp__{server}__{}", name.tool), &name.tool);
            tool.provider = Some(masked::line(server));
            let mut holder = Part::in_use(ComponentType::McpServer, &format!("mcp__{server}"), server);
            holder.uses.push(tool.id.clone());
            vec![tool, holder]
        }
        // `docs_find_page` may be a tool of `docs` or of `docs_find`.
        _ => vec![Part::in_use(ComponentType::Tool, call.tool, call.tool)],
    }
}
