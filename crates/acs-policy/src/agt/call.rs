//! The gate before a tool call: its snapshot, and a transform as parameter overrides.

use std::collections::BTreeMap;

use acs_core::Modifications;
use acs_core::call::{Capability, ToolCall};
use serde_json::{Map, Value, json};

use super::failure::{Code, Failure};
use super::outcome::Outcome;
use super::point::Point;
use crate::Step;

/// The extra argument that gives one manifest path to every tool's main argument.
const TARGET: &str = "acs_policy_target";

type Arguments = Map<String, Value>;

/// What `acs_policy_target` is a copy of.
#[derive(Debug, Clone, Copy)]
enum Source<'a> {
    Argument(&'a str),
    RawCommand,
    AllArguments,
}

/// The call as the client sent it.
struct Sent<'a> {
    tool: &'a str,
    arguments: Arguments,
    raw_command: &'a str,
}

pub(super) fn evaluate(
    point: &Point,
    step: &Step<'_>,
    request: &ToolCall<'_>,
    mut snapshot: Value,
    targets: &BTreeMap<String, String>,
) -> Result<Outcome, Failure> {
    let call = Sent::of(request)?;
    let source = configured(targets, call.tool).unwrap_or_else(|| default_source(request));
    snapshot["tool_call"] =
        json!({"name": call.tool, "id": step.request_id, "raw_command": call.raw_command, "args": call.arguments});
    match call.target(source) {
        Ok(target) => snapshot["tool_call"]["args"][TARGET] = target.into(),
        Err(failure) if point.target.pointer().contains(TARGET) => return Err(failure),
        // A manifest that looks elsewhere, as at all of `args`, needs no copy.
        Err(_) => {}
    }
    let answer = point.evaluate(&snapshot)?;
    let overrides = match point.transformed(&snapshot, &answer)? {
        Some(after) => call.overrides(source, &snapshot, &after).ok_or_else(|| {
            Code::TransformInvalid.because("before a call, a transform can only give arguments new values")
        })?,
        None => Arguments::new(),
    };
    Ok(Outcome { answer, changes: (!overrides.is_empty()).then(|| Modifications::overriding(overrides)) })
}

/// The operator's choice for `tool`: by its name, or else by the longest `prefix*`.
fn configured<'a>(targets: &'a BTreeMap<String, String>, tool: &str) -> Option<Source<'a>> {
    let matching = targets.iter().filter_map(|(pattern, argument)| {
        let prefix = pattern.strip_suffix('*').filter(|prefix| tool.starts_with(prefix))?;
        Some((prefix.len(), argument))
    });
    Some(match targets.get(tool).or_else(|| Some(matching.max()?.1))?.as_str() {
        "*" => Source::AllArguments,
        argument => Source::Argument(argument),
    })
}

/// The reference Guardian knows only `url` and `command`, for its clients gate no other tool.
/// Our adapters gate every tool, and describe it well enough for a target to be chosen.
fn default_source(request: &ToolCall<'_>) -> Source<'static> {
    if ["WebFetch", "webfetch"].contains(&request.tool) {
        return Source::Argument("url");
    }
    if request.arguments.text(&["command"]).is_some() || !request.context.describes_calls() {
        return Source::Argument("command");
    }
    let runs = request.declared_capability == Some(Capability::Execute.as_str());
    match request.declared_capability {
        Some(_) if runs && request.raw_command.is_none_or(str::is_empty) => Source::Argument("command"),
        Some(_) if runs => Source::RawCommand,
        Some(_) => request.arguments.main_argument().map_or(Source::AllArguments, Source::Argument),
        None => Source::AllArguments,
    }
}

impl<'a> Sent<'a> {
    fn of(request: &ToolCall<'a>) -> Result<Self, Failure> {
        let arguments = request.arguments.to_object();
        if arguments.contains_key(TARGET) {
            return Err(Code::RequestInvalid.because(format!("the argument name {TARGET} is reserved")));
        }
        Ok(Self { tool: request.tool, arguments, raw_command: request.raw_command.unwrap_or_default() })
    }

    fn target(&self, source: Source<'_>) -> Result<String, Failure> {
        let name = match source {
            Source::Argument(name) => name,
            Source::RawCommand => return Ok(self.raw_command.to_owned()),
            Source::AllArguments => return Ok(json!(self.arguments).to_string()),
        };
        let why = || format!("this call has no text argument `{name}` to judge; name another with --policy-target");
        match self.arguments.get(name) {
            Some(Value::String(text)) => Ok(text.clone()),
            Some(_) => Err(Code::PathTypeMismatch.because(why())),
            None => Err(Code::PathMissing.because(why())),
        }
    }

    /// The overrides that turn the snapshot `before` into `after`, if overrides can.
    fn overrides(&self, source: Source<'_>, before: &Value, after: &Value) -> Option<Arguments> {
        let changed = |pointer: &str| before.pointer(pointer) != after.pointer(pointer);
        if ["/envelope", "/input", "/tool_call/name", "/tool_call/id"].into_iter().any(changed) {
            return None;
        }
        let call = &after["tool_call"];
        let mut wanted = call["args"].as_object()?.clone();
        if changed("/tool_call/raw_command") {
            self.write(Source::RawCommand, call["raw_command"].clone(), &mut wanted)?;
        }
        if let Some(target) = wanted.remove(TARGET).filter(|target| *target != before["tool_call"]["args"][TARGET]) {
            self.write(source, target, &mut wanted)?;
        }
        // An override cannot take an argument away.
        if !self.arguments.keys().all(|name| wanted.contains_key(name)) {
            return None;
        }
        wanted.retain(|name, value| self.arguments.get(name) != Some(value));
        Some(wanted)
    }

    /// Carries a new value of a copy back to the arguments that it was copied from.
    fn write(&self, source: Source<'_>, value: Value, arguments: &mut Arguments) -> Option<()> {
        let name = match source {
            Source::Argument(name) => name,
            Source::RawCommand => self.arguments.iter().find(|(_, sent)| *sent == self.raw_command)?.0,
            Source::AllArguments => {
                *arguments = serde_json::from_str(value.as_str()?).ok()?;
                return Some(());
            }
        };
        arguments.insert(name.to_owned(), value);
        Some(())
    }
}
