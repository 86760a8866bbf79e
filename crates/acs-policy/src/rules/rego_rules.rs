//! Users' Rego: the `deny`, `approve` and `ask` rules of every package, with the facts as input.

use acs_shell::Command;
use serde_json::{Value, json};

use crate::call::AnalyzedCall;
use crate::rego::{Bundle, DEFAULT_TIME_LIMIT, Fault, Program};
use crate::{Finding, Ruling, Step};

pub(super) const POLICY_ID: &str = "rego";

/// The most messages of one rule that are listed.
const MOST_MESSAGES: usize = 100;

pub(super) struct RegoRules {
    program: Program,
    /// Such as `data.acs.deny`.
    pub(super) queries: Vec<(String, Ruling)>,
}

impl RegoRules {
    pub(super) fn compile(bundle: &Bundle) -> Result<Option<Self>, Fault> {
        let Some((first_file, _)) = bundle.modules().first() else { return Ok(None) };
        let program = Program::compile(bundle, DEFAULT_TIME_LIMIT)?;
        let of_package = |package: String| {
            [Ruling::Deny, Ruling::Approve, Ruling::Ask]
                .map(|ruling| (format!("{package}.{}", ruling.as_str()), ruling))
        };
        let queries: Vec<_> =
            program.packages().into_iter().flat_map(of_package).filter(|(query, _)| program.defines(query)).collect();
        if queries.is_empty() {
            let message = "no package defines `deny`, `approve` or `ask`, so this policy would never apply".to_owned();
            return Err(Fault { file: first_file.clone(), line: None, message });
        }
        Ok(Some(Self { program, queries }))
    }

    /// A finding for each message that a rule gives. A rule that fails denies.
    ///
    /// `guessed` are commands that a call which cannot be read may hold.
    pub(super) fn findings(&self, call: &AnalyzedCall<'_>, step: &Step<'_>, guessed: &[Command]) -> Vec<Finding> {
        let input = input(call, step, guessed);
        let mut findings = Vec::new();
        for (query, ruling) in &self.queries {
            let id = query.trim_start_matches("data.");
            let messages = match self.program.evaluate(query, input.clone()) {
                Ok(None | Some(Value::Bool(false))) => Vec::new(),
                Ok(Some(Value::Array(messages))) => messages,
                // `deny[message] if …` makes an object whose keys are the messages.
                Ok(Some(Value::Object(members))) if members.values().all(|member| *member == true) => {
                    members.into_iter().map(|(message, _)| Value::String(message)).collect()
                }
                Ok(Some(message)) => vec![message],
                Err(error) => {
                    let reason = format!("The Rego rule {id} failed: {error}.");
                    findings.push(Finding::new(POLICY_ID, id, Ruling::Deny, reason));
                    continue;
                }
            };
            findings.extend(messages.iter().take(MOST_MESSAGES).map(|message| {
                let reason = message.as_str().or(message["reason"].as_str()).or(message["msg"].as_str());
                let reason = reason.map_or_else(|| format!("The Rego rule {id} applies to this call."), str::to_owned);
                Finding::new(POLICY_ID, message["id"].as_str().unwrap_or(id), ruling.clone(), reason)
            }));
        }
        findings
    }
}

fn input(call: &AnalyzedCall<'_>, step: &Step<'_>, guessed: &[Command]) -> Value {
    let request = &call.request;
    let certain = call.facts.commands.iter().filter(|command| !command.is_doubtful());
    json!({
        "tool": request.tool,
        "mcp_server": request.mcp_server,
        "mcp": call.mcp_names,
        "operation": request.operation,
        "capability": request.declared_capability,
        "raw_command": request.raw_command,
        "shell": request.shell,
        "platform": call.place.platform,
        "arguments": request.arguments.to_object(),
        "commands": certain.chain(guessed).collect::<Vec<_>>(),
        "cwd": call.place.cwd,
        "home": call.place.home,
        "roots": call.place.roots,
        "principal": step.principal.map(|principal| {
            json!({"id": principal.id, "groups": principal.groups, "groups_unreadable": principal.groups_unreadable})
        }),
        "environment": step.environment,
    })
}
