//! What the proxy has seen of the server and its tools, which it reports as an AgBOM.

use std::collections::BTreeMap;

use acs_core::wire::agbom::{Agent, Component, ComponentType, Document, McpServerFields, ToolFields};
use acs_core::{Method, canonical, text};
use serde_json::{Value, json};

use super::guardian::Guardian;
use super::refusal::Stop;
use crate::headers::{self, MirroredArgument};
use crate::message::Message;
use crate::methods::LIST_TOOLS;

const MAX_TOOLS: usize = 4000;
const MAX_NAME_CHARS: usize = 256;

#[derive(Clone, Default)]
pub(super) struct Catalog {
    /// The client's name and version.
    client: Option<[Option<String>; 2]>,
    server_version: Option<String>,
    tools: BTreeMap<String, Tool>,
    /// The tools on the pages of the listing that is going on.
    listed: Vec<String>,
    /// The document that the Guardian last accepted.
    reported: Option<Document>,
}

#[derive(Clone)]
struct Tool {
    definition_hash: String,
    mirrored: Vec<MirroredArgument>,
}

impl Catalog {
    pub(super) fn note_client(&mut self, request: &Message) {
        let params = request.params();
        let info = params.get("clientInfo").or(params["_meta"].get("io.modelcontextprotocol/clientInfo"));
        if let (None, Some(info)) = (&self.client, info) {
            self.client = Some([short(&info["name"]), short(&info["version"])]);
        }
    }

    /// Sends the session's snapshot, which must precede any content. A deny refuses the session.
    pub(super) fn announce(&mut self, guardian: &Guardian) -> Result<(), Stop> {
        if self.reported.is_none() {
            let document = self.document(guardian);
            report(guardian, Method::AgbomSnapshot, json!({ "agbom": document, "trigger": "session_start" }))?;
            self.reported = Some(document);
        }
        Ok(())
    }

    /// Takes in a response of `method`, and reports what it changes. After a deny, nothing has changed.
    pub(super) fn learn(
        &mut self,
        guardian: &Guardian,
        method: &str,
        has_cursor: bool,
        response: &Message,
    ) -> Result<(), Stop> {
        let result = &response.value()["result"];
        let info = result.get("serverInfo").or(result["_meta"].get("io.modelcontextprotocol/serverInfo"));
        let version = info.and_then(|info| short(&info["version"])).filter(|_| self.server_version.is_none());
        let tools = result["tools"].as_array().filter(|_| method == LIST_TOOLS);
        if version.is_none() && tools.is_none() {
            return Ok(());
        }
        let mut next = self.clone();
        next.server_version = next.server_version.or(version);
        if let Some(tools) = tools {
            next.add_page(tools, has_cursor, !result["nextCursor"].is_null())?;
        }
        let document = next.document(guardian);
        if next.reported.as_ref() != Some(&document) {
            report(guardian, Method::AgbomChanged, json!({ "full_snapshot": document, "reason": "discovery" }))?;
            next.reported = Some(document);
        }
        *self = next;
        Ok(())
    }

    pub(super) fn mirrored_arguments(&self, tool: &str) -> Vec<MirroredArgument> {
        self.tools.get(tool).map(|tool| tool.mirrored.clone()).unwrap_or_default()
    }

    fn add_page(&mut self, page: &[Value], has_earlier: bool, has_later: bool) -> Result<(), Stop> {
        if !has_earlier {
            self.listed.clear();
        }
        let mut definitions = BTreeMap::<String, Vec<&Value>>::new();
        // A client may take either of two tools with one name, so both count.
        page.iter()
            .for_each(|tool| definitions.entry(short(&tool["name"]).unwrap_or_default()).or_default().push(tool));
        for (name, all) in definitions {
            let mirrored = all.iter().flat_map(|tool| headers::mirrored_arguments(&tool["inputSchema"], "")).collect();
            self.tools.insert(name.clone(), Tool { definition_hash: canonical::hash(&json!(all)), mirrored });
            self.listed.push(name);
        }
        self.listed.sort_unstable();
        self.listed.dedup();
        if !has_later {
            self.tools.retain(|name, _| self.listed.binary_search(name).is_ok());
        }
        if self.tools.len() > MAX_TOOLS {
            return Err(Stop::Denied(format!("It lists more than {MAX_TOOLS} tools.")));
        }
        Ok(())
    }

    fn document(&self, guardian: &Guardian) -> Document {
        let server = &guardian.proxy.name;
        let tool = |(name, tool): (&String, &Tool)| Component {
            name: Some(name.clone()),
            // MCP gives a tool no version.
            version: Some(format!("sha256:{}", &tool.definition_hash[..32])),
            provider: Some(server.clone()),
            tool_fields: Some(ToolFields::new("mcp.call".into())),
            ..Component::new(format!("mcp__{server}__{name}"), ComponentType::Tool)
        };
        let mut components: Vec<Component> = self.tools.iter().map(tool).collect();
        components.push(Component {
            name: Some(server.clone()),
            version: Some(self.server_version.clone().unwrap_or_else(|| "unknown".into())),
            endpoint: Some(guardian.proxy.endpoint()),
            mcp_server_fields: Some(McpServerFields::new(components.iter().map(|tool| tool.id.clone()).collect())),
            ..Component::new(format!("mcp__{server}"), ComponentType::McpServer)
        });
        let [name, version] = self.client.clone().unwrap_or_default();
        Document::new("0.1.0".into(), Agent { name, version, ..Agent::new(guardian.agent_id.clone()) }, components)
    }
}

fn report(guardian: &Guardian, method: Method, payload: Value) -> Result<(), Stop> {
    let answered = guardian.ask(&guardian.proxy.context, |session| session.request(method, payload))?;
    match Stop::unless_allowed(answered.map(|answered| answered.answer))? {
        Some(_) => Err(acs_core::ModifyError::Inapplicable("a modify").into()),
        None => Ok(()),
    }
}

fn short(value: &Value) -> Option<String> {
    value.as_str().map(|given| text::shorten(given, MAX_NAME_CHARS).into_owned())
}
