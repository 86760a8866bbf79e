//! Test cases for a policy: one JSON object a line, each a call and what should happen to it.

use std::path::Path;

use acs_core::call::{Capability, Platform};
use acs_core::{CallContext, Method};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::document::read_text;
use crate::rego::Fault;
use crate::{Policy, Principal, Ruling, Step, Verdict};

const PROJECT: &str = "/home/dev/project";
const HOME: &str = "/home/dev";
const WINDOWS_HOME: &str = r"C:\Users\dev";

/// One call and the verdict that it should get. Members not named here are ignored.
#[derive(Clone, Debug, Deserialize)]
pub struct Case {
    /// Its line in the file, from 1.
    #[serde(skip)]
    pub line: usize,
    /// What should happen: `pass` or `stop`, or exactly `allow`, `ask`, `approve` or `deny`.
    pub expect: String,
    /// The id of the rule that should say so.
    pub rule: Option<String>,
    command: Option<String>,
    tool: Option<String>,
    #[serde(default)]
    input: Map<String, Value>,
    operation: Option<String>,
    cwd: Option<String>,
    project: Option<String>,
    home: Option<String>,
    principal: Option<String>,
    #[serde(default)]
    groups: Vec<String>,
}

/// The payload of a `toolCallRequest` for `tool` with these bare arguments.
#[must_use]
pub fn payload(tool: &str, input: &Map<String, Value>) -> Value {
    let arguments: Map<String, Value> =
        input.iter().map(|(name, value)| (name.clone(), json!({"value": value}))).collect();
    json!({"tool": {"name": tool}, "arguments": arguments})
}

/// The payload of a `toolCallRequest` that runs a shell command.
#[must_use]
pub fn shell_payload(command: &str) -> Value {
    json!({
        "tool": {"name": "Bash"},
        "arguments": {"command": {"value": command}},
        "capability": Capability::Execute.as_str(),
        "raw_command": command,
    })
}

/// Reads a file of cases. Blank lines and lines that start with `#` or `//` are skipped.
///
/// # Errors
/// The file is unreadable, has no case, or has a line that is not one.
pub fn read(path: &Path) -> Result<Vec<Case>, Fault> {
    let fault = |line: Option<usize>, message| Fault {
        file: path.display().to_string(),
        line: line.and_then(|line| line.try_into().ok()),
        message,
    };
    let text = read_text(path)?;
    let lines = (1..).zip(text.lines().map(|line| line.trim().trim_start_matches('\u{feff}')));
    let cases = lines.filter(|(_, text)| !text.is_empty() && !text.starts_with('#') && !text.starts_with("//"));
    let cases = cases.map(|(line, text)| Case::parse(line, text).map_err(|message| fault(Some(line), message)));
    let cases = cases.collect::<Result<Vec<_>, _>>()?;
    if cases.is_empty() { Err(fault(None, "it holds no cases".to_owned())) } else { Ok(cases) }
}

impl Case {
    fn parse(line: usize, text: &str) -> Result<Self, String> {
        let mut case: Self = serde_json::from_str(text).map_err(|error| {
            let cause = error.to_string();
            format!(
                "{}; write one JSON object a line",
                cause.rsplit_once(" at line").map_or(&*cause, |(cause, _)| cause)
            )
        })?;
        case.line = line;
        case.expect = case.expect.trim().to_lowercase();
        if !["pass", "stop", "allow", "ask", "approve", "deny"].contains(&&*case.expect) {
            return Err("`expect` must be pass, stop, allow, ask, approve or deny".to_owned());
        }
        if case.command.is_some() == case.tool.is_some() {
            return Err("a case needs either `command`, or `tool` and `input`".to_owned());
        }
        Ok(case)
    }

    /// The call, on one line.
    #[must_use]
    pub fn call(&self) -> String {
        let tool = || format!("{} {}", self.tool.as_deref().unwrap_or(""), json!(self.input));
        self.command.clone().unwrap_or_else(tool)
    }

    /// What `policy` says to this call. Unless the case says otherwise, the project is
    /// `/home/dev/project` and the home is `/home/dev`.
    pub fn run(&self, policy: &dyn Policy) -> Verdict {
        let mut payload = match &self.command {
            Some(command) => shell_payload(command),
            None => payload(self.tool.as_deref().unwrap_or(""), &self.input),
        };
        payload["operation"] = json!(self.operation);
        let project = self.project.as_deref().unwrap_or(PROJECT);
        let home = if Platform::of_folder(project) == Platform::Windows { WINDOWS_HOME } else { HOME };
        let context = CallContext {
            cwd: Some(self.cwd.as_deref().unwrap_or(project).to_owned()),
            roots: vec![project.to_owned()],
            home: Some(self.home.as_deref().unwrap_or(home).to_owned()),
            ..CallContext::default()
        };
        let principal =
            self.principal.clone().map(|id| Principal { id, groups: self.groups.clone(), ..Principal::default() });
        let mut step = Step::new(Method::ToolCallRequest, &payload, &context);
        step.principal = principal.as_ref();
        policy.decide(&step)
    }

    /// Whether `verdict` is the expected one. What observe mode set aside counts as the verdict.
    #[must_use]
    pub fn accepts(&self, verdict: &Verdict) -> bool {
        let ruling: &Ruling = verdict.set_aside.as_ref().unwrap_or(&verdict.ruling);
        let agrees = match &*self.expect {
            "pass" => !ruling.stops(),
            "stop" => ruling.stops(),
            word => word == ruling.as_str(),
        };
        agrees && self.rule.as_ref().is_none_or(|id| verdict.rule.as_ref().is_some_and(|rule| rule.rule_id == *id))
    }
}
