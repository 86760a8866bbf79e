//! Test cases for a policy: one JSON object a line, each a call and what should happen to it.

use std::path::Path;

use acs_core::call::{Capability, Platform};
use acs_core::{CallContext, Method};
use acs_shell::listed;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::document::read_text;
use crate::rego::Fault;
use crate::{Policy, Principal, Ruling, Step, Verdict};

const PROJECT: &str = "/home/dev/project";
const HOME: &str = "/home/dev";
const WINDOWS_HOME: &str = r"C:\Users\dev";
/// Who acts in a case that names groups and no principal.
const SOMEONE: &str = "someone";

#[rustfmt::skip]
const MEMBERS: [&str; 12] = [
    "command", "tool", "input", "operation", "expect", "rule", "cwd", "project", "home", "principal", "groups", "environment",
];
/// Other words that people use for some of them.
#[rustfmt::skip]
const OTHER_WORDS: [(&str, &str); 6] = [
    ("args arguments params tool_input", "input"), ("env", "environment"), ("user who", "principal"),
    ("rule_id", "rule"), ("dir folder workdir", "cwd"), ("mcp_server", "tool"),
];
/// Members that are close to one of ours, and are plainly notes.
const NOTES: &str = "comment comments note name role";

/// One call and the verdict that it should get. Other members are notes, unless they look like a slip.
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
    /// The Guardian's `environment` setting. Without it, production.
    pub environment: Option<String>,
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

/// Refuses `enviroment` and `group`, which would leave the case testing something else.
fn check_member(name: &str) -> Result<(), String> {
    if MEMBERS.contains(&name) || listed(NOTES, name) {
        return Ok(());
    }
    let lower = name.to_lowercase();
    let is_near = |member: &&str| strsim::damerau_levenshtein(member, &lower) <= if member.len() < 6 { 1 } else { 2 };
    let other_word = OTHER_WORDS.iter().find(|(words, _)| listed(words, &lower)).map(|(_, member)| *member);
    match MEMBERS.into_iter().find(is_near).or(other_word) {
        Some(member) => Err(format!("a case has no member `{name}`: write `{member}`")),
        None => Ok(()),
    }
}

impl Case {
    fn parse(line: usize, text: &str) -> Result<Self, String> {
        let members: Map<String, Value> = serde_json::from_str(text).unwrap_or_default();
        members.keys().try_for_each(|name| check_member(name))?;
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
        if case.command.is_some() && !case.input.is_empty() {
            return Err("`input` goes with `tool`, and not with `command`".to_owned());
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
        let id = self.principal.clone().or_else(|| (!self.groups.is_empty()).then(|| SOMEONE.to_owned()));
        let principal = id.map(|id| Principal { id, groups: self.groups.clone(), ..Principal::default() });
        let mut step = Step::new(Method::ToolCallRequest, &payload, &context);
        step.principal = principal.as_ref();
        step.environment = self.environment.as_deref().unwrap_or(step.environment);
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
