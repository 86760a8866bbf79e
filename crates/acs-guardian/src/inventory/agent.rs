//! One agent's entry in the inventory. It is a stored format.

use std::collections::{BTreeMap, HashSet};

use acs_core::wire::agbom::{Changed, Component, ComponentType};
use acs_core::{Timestamp, canonical, json};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{StoreError, masked};

const FORMAT: u32 = 1;
/// Past this many, parts that are gone are forgotten, and then no more are taken.
const MAX_PARTS: usize = 5000;

/// An agent, as one principal runs it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Agent {
    format: u32,
    /// Its own name for itself.
    pub agent_id: String,
    /// Who runs it.
    pub principal: String,
    /// What the client says of who that is, where several people may be one principal.
    pub account: Option<String>,
    /// The product's name and version, if it gave them.
    pub name: Option<String>,
    /// When it last reported, or showed a part.
    pub seen: Timestamp,
    /// Its parts, in the order of their ids.
    pub components: Vec<Part>,
    /// How many more it had than are kept.
    pub unlisted: u64,
}

/// What is kept of a component. All of it is masked and bounded.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Part {
    /// Its id in the agent's report.
    pub id: String,
    /// What it is.
    pub r#type: ComponentType,
    /// Its name, or else its id.
    pub name: String,
    /// Its version. Our proxy gives a tool the hash of its definition.
    pub version: Option<String>,
    /// Who provides it. For an MCP tool, that is the server.
    pub provider: Option<String>,
    /// Where it is reached.
    pub endpoint: Option<String>,
    /// The ids of the parts that it holds or uses.
    pub uses: Vec<String>,
    /// The SHA-256 of a skill's content.
    pub sha256: Option<String>,
    /// Where its registration came from.
    pub origin: Option<String>,
    /// The hash of all that was reported of it. Empty if it was only seen in use.
    pub definition: String,
    /// When a tool's definition last differed from the one before.
    pub changed: Option<Timestamp>,
    /// It is no longer reported. It is kept so that a tool cannot change by leaving and coming back.
    pub is_gone: bool,
}

impl Agent {
    pub(crate) fn new(agent_id: &str, principal: &str, account: Option<String>) -> Self {
        Self {
            format: FORMAT,
            agent_id: agent_id.to_owned(),
            principal: principal.to_owned(),
            account,
            name: None,
            seen: Timestamp::default(),
            components: Vec::new(),
            unlisted: 0,
        }
    }

    pub(crate) fn parse(text: &str) -> Result<Self, StoreError> {
        let value: Value = serde_json::from_str(text).unwrap_or_default();
        if value["format"].as_u64().is_some_and(|format| format > u64::from(FORMAT)) {
            return Err(StoreError::Unavailable("a later release wrote this inventory: upgrade acs".into()));
        }
        Self::deserialize(value).map_err(|_| StoreError::Altered("inventory"))
    }

    /// The parts that it has now.
    pub fn present(&self) -> impl Iterator<Item = &Part> {
        self.components.iter().filter(|part| !part.is_gone)
    }

    /// Takes in a report, and returns the ids of the tools whose definitions have changed.
    pub(crate) fn update(&mut self, report: Changed, now: Timestamp) -> Vec<String> {
        let mut parts: BTreeMap<String, Part> = self.components.drain(..).map(|part| (part.id.clone(), part)).collect();
        let mut reported = Vec::new();
        if let Some(document) = report.full_snapshot {
            let product = document.agent.name.into_iter().chain(document.agent.version).collect::<Vec<_>>().join(" ");
            self.name = Some(masked::line(&product)).filter(|name| !name.is_empty()).or(self.name.take());
            reported = document.components.iter().map(Part::of).collect();
            keep_unlisted_tools(&mut reported, &parts);
            parts.values_mut().for_each(|part| part.is_gone = true);
        }
        if let Some(diff) = report.diff {
            for removed in diff.removed.iter().flatten() {
                parts.entry(masked::line(&removed.id)).and_modify(|part| part.is_gone = true);
            }
            for replaced in diff.changed.iter().flatten() {
                parts.entry(masked::line(&replaced.id)).or_insert_with(|| Part::of(&replaced.before)).is_gone = true;
                reported.push(Part::of(&replaced.after));
            }
            reported.extend(diff.added.iter().flatten().map(Part::of));
        }

        let mut changed = Vec::new();
        for mut part in reported {
            if let Some(known) = parts.get(&part.id).filter(|_| part.r#type == ComponentType::Tool) {
                let has_changed = !known.definition.is_empty() && known.definition != part.definition;
                part.changed = if has_changed { Some(now) } else { known.changed };
                changed.extend(has_changed.then(|| part.id.clone()));
            }
            parts.insert(part.id.clone(), part);
        }
        if parts.len() > MAX_PARTS {
            parts.retain(|_, part| !part.is_gone);
        }
        self.unlisted = parts.len().saturating_sub(MAX_PARTS) as u64;
        self.components = parts.into_values().take(MAX_PARTS).collect();
        self.seen = now;
        changed
    }

    /// Adds parts that were [seen in use](Part::in_use). Of one that is known, only what it uses can grow.
    pub(crate) fn add_parts_in_use(&mut self, parts: Vec<Part>, now: Timestamp) {
        for part in parts {
            match self.components.binary_search_by(|known| known.id.cmp(&part.id)) {
                Ok(at) => {
                    let known = &mut self.components[at];
                    known.is_gone = false;
                    known.uses.retain(|id| !part.uses.contains(id));
                    known.uses.extend(part.uses);
                    known.uses.truncate(MAX_PARTS);
                }
                Err(at) if self.components.len() < MAX_PARTS => self.components.insert(at, part),
                Err(_) => self.unlisted += 1,
            }
        }
        self.seen = now;
    }
}

/// A session begins before its server has listed any tool. Until it has, the server stays as it was last known.
fn keep_unlisted_tools(reported: &mut Vec<Part>, known: &BTreeMap<String, Part>) {
    let mut kept = Vec::new();
    for server in reported.iter_mut().filter(|part| part.r#type == ComponentType::McpServer && part.uses.is_empty()) {
        let Some(earlier) = known.get(&server.id) else { continue };
        server.uses.clone_from(&earlier.uses);
        if server.version.as_deref() == Some("unknown") {
            server.version.clone_from(&earlier.version);
        }
        kept.extend(earlier.uses.iter().filter_map(|id| known.get(id)).filter(|tool| !tool.is_gone).cloned());
    }
    let ids: HashSet<String> = reported.iter().map(|part| part.id.clone()).collect();
    reported.extend(kept.into_iter().filter(|tool| !ids.contains(&tool.id)));
}

impl Part {
    /// One that no report describes, but a call has named.
    pub(crate) fn in_use(r#type: ComponentType, id: &str, name: &str) -> Self {
        let component = Component { name: Some(name.to_owned()), ..Component::new(id.to_owned(), r#type) };
        Self { definition: String::new(), ..Self::of(&component) }
    }

    fn of(component: &Component) -> Self {
        let mut whole = json::to_value(component);
        // Each session gives a registration a new id.
        let provenance = whole.as_object_mut().and_then(|members| members.remove("registration_provenance"));
        let holders = ["mcp_server_fields", "agent_capability_fields", "skill_fields"].map(|name| &whole[name]);
        let lists = holders.into_iter().filter_map(Value::as_object).flatten();
        let lists = lists.filter(|(name, _)| *name != "declared_capabilities").filter_map(|(_, list)| list.as_array());
        let digest = &whole["skill_fields"]["definition"]["digest"];
        let is_sha256 =
            digest["algorithm"].as_str().is_some_and(|name| name.replace('-', "").eq_ignore_ascii_case("sha256"));
        let is_hex = |text: &&str| text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let line = |text: &Option<String>| text.as_deref().map(masked::line);
        Self {
            id: masked::line(&component.id),
            r#type: component.r#type,
            name: masked::line(component.name.as_ref().unwrap_or(&component.id)),
            version: line(&component.version),
            provider: line(&component.provider),
            endpoint: line(&component.endpoint),
            uses: lists.flatten().filter_map(Value::as_str).take(MAX_PARTS).map(masked::line).collect(),
            sha256: digest["value"].as_str().filter(is_hex).filter(|_| is_sha256).map(str::to_owned),
            origin: provenance.and_then(|provenance| provenance["origin"].as_str().map(str::to_owned)),
            definition: canonical::hash(&whole),
            changed: None,
            is_gone: false,
        }
    }
}
