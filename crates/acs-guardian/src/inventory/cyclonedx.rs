//! The inventory as a CycloneDX 1.6 document, by the mapping of ACS's profile `acs-inspect`.

use std::collections::{BTreeSet, HashMap, HashSet};

use acs_core::wire::agbom::ComponentType;
use acs_core::{Timestamp, marker};
use serde_json::{Value, json};

use super::agent::{Agent, Part};

#[derive(Default)]
struct Document {
    components: Vec<Value>,
    services: Vec<Value>,
    compositions: Vec<Value>,
    dependencies: Vec<Value>,
    references: HashSet<String>,
}

/// One document for all of `agents`. Each is an application that depends on its parts.
#[must_use]
pub fn cyclonedx(agents: &[Agent], now: Timestamp) -> Value {
    let mut document = Document::default();
    agents.iter().for_each(|agent| document.add(agent));
    let tool = json!({ "type": "application", "name": "acs", "version": env!("CARGO_PKG_VERSION") });
    json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": { "timestamp": now, "tools": { "components": [tool] } },
        "components": document.components,
        "services": document.services,
        "compositions": document.compositions,
        "dependencies": document.dependencies,
    })
}

impl Document {
    fn add(&mut self, agent: &Agent) {
        let references: HashMap<&str, String> =
            agent.present().map(|part| (&*part.id, self.reference(&part.id))).collect();
        let own = self.reference(&format!("agent:{}", agent.agent_id));
        let facts = [
            ("acs:principal", Some(&agent.principal)),
            ("acs:account", agent.account.as_ref()),
            ("acs:product", agent.name.as_ref()),
        ];
        self.components.push(
            json!({ "type": "application", "bom-ref": own, "name": agent.agent_id, "properties": properties(&facts) }),
        );
        // A capability is only a composition, on which nothing can depend.
        let is_listed = |part: &&Part| part.r#type != ComponentType::AgentCapability;
        let listed: HashSet<&str> = agent.present().filter(is_listed).map(|part| &*part.id).collect();
        let all: BTreeSet<&String> = listed.iter().map(|id| &references[id]).collect();
        self.dependencies.push(json!({ "ref": own, "dependsOn": all }));
        for part in agent.present() {
            let used = part.uses.iter().filter(|id| listed.contains(id.as_str())).map(|id| &references[id.as_str()]);
            self.add_part(part, &references[&*part.id], &used.collect());
        }
    }

    fn add_part(&mut self, part: &Part, reference: &str, used: &BTreeSet<&String>) {
        let changed = part.changed.map(|time| time.to_string());
        let facts = [
            ("acs:type", Some(&part.r#type.to_string())),
            ("acs:provenance:origin", part.origin.as_ref()),
            ("acs:endpoint", part.endpoint.as_ref()),
            ("acs:changed", changed.as_ref()),
        ];
        let mut entry = json!({ "bom-ref": reference, "name": part.name, "properties": properties(&facts) });
        if let Some(version) = &part.version {
            entry["version"] = version.as_str().into();
        }
        if let Some(provider) = &part.provider {
            entry["group"] = provider.as_str().into();
        }
        let kind = match part.r#type {
            ComponentType::Model => "machine-learning-model",
            ComponentType::MemoryStore => "data",
            ComponentType::Tool | ComponentType::Skill => "application",
            ComponentType::AgentCapability => {
                return self
                    .compositions
                    .push(json!({ "bom-ref": reference, "aggregate": "unknown", "assemblies": used }));
            }
            ComponentType::McpServer | ComponentType::A2aPeer | ComponentType::KnowledgeSource => {
                // One in which a secret was masked, or that was cut, is no URI any more.
                let is_whole = |uri: &&String| !uri.contains(marker::START) && !uri.ends_with('…');
                entry["endpoints"] = part.endpoint.iter().filter(is_whole).cloned().collect();
                self.dependencies.push(json!({ "ref": reference, "dependsOn": used }));
                return self.services.push(entry);
            }
        };
        entry["type"] = kind.into();
        if let Some(sha256) = &part.sha256 {
            entry["hashes"] = json!([{ "alg": "SHA-256", "content": sha256 }]);
        }
        if part.r#type == ComponentType::Skill {
            self.compositions.push(json!({ "aggregate": "unknown", "dependencies": [reference], "assemblies": used }));
        }
        self.components.push(entry);
    }

    /// The id itself, with a number if another agent has a part of that id: `github#17`.
    fn reference(&mut self, id: &str) -> String {
        let mut reference = id.to_owned();
        let mut number = self.references.len();
        while reference.is_empty() || !self.references.insert(reference.clone()) {
            reference = format!("{id}#{number}");
            number += 1;
        }
        reference
    }
}

fn properties(facts: &[(&str, Option<&String>)]) -> Vec<Value> {
    facts.iter().filter_map(|(name, value)| Some(json!({ "name": name, "value": (*value)? }))).collect()
}
