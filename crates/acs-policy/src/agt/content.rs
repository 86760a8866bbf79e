//! The points that judge content, such as a tool's outputs: their snapshots, and transforms as
//! redactions.
//!
//! A manifest names one value, but a step may carry several. Each takes that place in turn and the
//! strictest answer stands. Each string inside a structured value takes a turn too, because AGT's
//! stock patterns look only at strings.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use acs_core::{Method, Modifications, text};
use serde_json::{Value, json};

use super::answer::{Answer, Decision};
use super::failure::{Code, Failure};
use super::outcome::Outcome;
use super::point::Point;
use crate::Step;

const ALL_OUTPUTS: &str = "/tool_result/outputs";
/// The first so many strings inside structured values are judged one by one.
const SINGLY: usize = 256;
/// More are first screened as lines of a text of about this size, to end within the time limit.
const SCREEN_BYTES: usize = 2048;

/// A value of the step, and its JSON Pointer in the payload.
type Part<'a> = (String, &'a Value);
/// A string of the step, and the pointer of every place where it stands.
type Text<'a> = (&'a str, Vec<String>);

pub(super) fn evaluate(point: &Point, step: &Step<'_>, mut snapshot: Value) -> Result<Outcome, Failure> {
    let payload = step.payload;
    let whole_outputs;
    let target = point.target.pointer();
    let (slot, parts) = match step.method {
        Method::ToolCallResult => {
            snapshot["tool_call"] = json!({"name": payload["tool"]["name"]});
            snapshot["tool_result"] = json!({"outputs": [{"value": ""}]});
            if target.starts_with("/tool_result/value") {
                snapshot["tool_result"] = json!({"value": "", "is_error": payload["exit_status"] != "success"});
                ("/tool_result/value", parts(payload, "outputs"))
            } else if target.starts_with("/tool_result/outputs/0") {
                ("/tool_result/outputs/0/value", parts(payload, "outputs"))
            } else {
                whole_outputs = parts(payload, "outputs").iter().map(|(_, value)| json!({"value": value})).collect();
                (ALL_OUTPUTS, vec![("/outputs".to_owned(), &whole_outputs)])
            }
        }
        // These two, and `tool_result.value` above, are where the hosts of AGT 0.4 put the content.
        Method::UserMessage if target.starts_with("/input/content") => {
            snapshot["input"]["content"] = "".into();
            snapshot["input"]["role"] = "user".into();
            ("/input/content", parts(payload, "content"))
        }
        Method::AgentResponse if target.starts_with("/output") => {
            let labels = snapshot["input"]["ifc"]["source_labels"].clone();
            snapshot["output"] = json!({"content": ""});
            snapshot["response"] = json!({"ifc": {"result_labels": labels}});
            ("/output/content", parts(payload, "content"))
        }
        Method::UserMessage => {
            snapshot["input"]["body"] = "".into();
            snapshot["input"]["source"] = "user".into();
            ("/input/body", parts(payload, "content"))
        }
        Method::AgentResponse => {
            let labels = &snapshot["input"]["ifc"]["source_labels"];
            snapshot["response"] = json!({"content": "", "ifc": {"result_labels": labels}});
            ("/response/content", parts(payload, "content"))
        }
        Method::SessionEnd => {
            let budgets = &snapshot["envelope"]["budgets"];
            let calls = &budgets["tool_call_count"];
            let seconds = &budgets["elapsed_seconds"];
            snapshot["summary"] =
                json!({"tool_calls": calls, "duration_seconds": seconds, "reason": payload["reason"]});
            return without_content(point, &snapshot);
        }
        _ => {
            snapshot["agent_init"] = payload.clone();
            return without_content(point, &snapshot);
        }
    };
    if parts.is_empty() {
        return without_content(point, &snapshot);
    }
    let deadline = Instant::now() + point.time_limit;
    Inspection { point, snapshot, slot, deadline, answers: Vec::new(), redactions: BTreeMap::new() }.run(parts)
}

fn parts<'a>(payload: &'a Value, member: &str) -> Vec<Part<'a>> {
    let items = payload[member].as_array().into_iter().flatten().enumerate();
    items.map(|(index, item)| (format!("/{member}/{index}/value"), &item["value"])).collect()
}

/// A step with nothing to redact is still judged: a tool that printed nothing may change labels.
fn without_content(point: &Point, snapshot: &Value) -> Result<Outcome, Failure> {
    let answer = point.evaluate(snapshot)?;
    match point.transformed(snapshot, &answer)? {
        Some(after) if after != *snapshot => Err(Code::TransformInvalid.because("this step has nothing to redact")),
        _ => Ok(Outcome { answer, changes: None }),
    }
}

struct Inspection<'a> {
    point: &'a Point,
    snapshot: Value,
    /// Where in the snapshot each value takes its turn.
    slot: &'static str,
    deadline: Instant,
    answers: Vec<Answer>,
    redactions: BTreeMap<String, String>,
}

impl Inspection<'_> {
    fn run(mut self, parts: Vec<Part<'_>>) -> Result<Outcome, Failure> {
        // A target below the slot, such as `.value.stdout`, would not resolve in a bare string.
        let takes_strings = self.point.target.pointer() == self.slot && self.slot != ALL_OUTPUTS;
        let mut holders = Vec::new();
        for (pointer, value) in parts {
            // Never screened: a rule that compares a whole output would miss it among other lines.
            let is_settled = self.judge(value, &[&pointer])? || value.is_string();
            holders.extend((takes_strings && !is_settled).then_some((pointer, value)));
        }
        self.judge_strings(&distinct_strings(holders))?;

        let mut labels: Option<Vec<String>> = None;
        for given in self.answers.iter().filter_map(|answer| answer.labels.as_ref()) {
            let all = labels.get_or_insert_default();
            all.extend(given.iter().filter(|label| !all.contains(label)).cloned().collect::<Vec<_>>());
        }
        // Of equals, `max_by_key` keeps the last, and the first output should speak.
        let strictest = self.answers.into_iter().rev().max_by_key(|answer| answer.decision);
        let answer = strictest.ok_or_else(|| Code::PathMissing.because("this step has no content"))?;
        let changes = (!self.redactions.is_empty()).then(|| Modifications::redacting(self.redactions));
        Ok(Outcome { answer: Answer { labels, ..answer }, changes })
    }

    fn judge_strings(&mut self, strings: &[Text<'_>]) -> Result<(), Failure> {
        let (first, mut rest) = strings.split_at(SINGLY.min(strings.len()));
        self.judge_singly(first)?;
        while !rest.is_empty() {
            let mut bytes = 0;
            let full = rest.iter().position(|(text, _)| {
                bytes += text.len() + 1;
                bytes >= SCREEN_BYTES
            });
            let group;
            (group, rest) = rest.split_at(full.map_or(rest.len(), |next| next.max(1)));
            if !self.passes_screen(group)? {
                self.judge_singly(group)?;
            }
        }
        Ok(())
    }

    fn judge_singly(&mut self, strings: &[Text<'_>]) -> Result<(), Failure> {
        strings.iter().try_for_each(|(text, places)| self.judge(&Value::from(*text), places).map(drop))
    }

    /// Whether the group's strings, as lines of one text, get an answer that holds for each.
    fn passes_screen(&mut self, group: &[Text<'_>]) -> Result<bool, Failure> {
        let lines: Vec<_> = group.iter().map(|(text, _)| *text).collect();
        let answer = self.ask(lines.join("\n").into())?;
        let passes = answer.decision <= Decision::Warn;
        self.answers.extend(passes.then_some(answer));
        Ok(passes)
    }

    /// Judges `value`, which stands at each of `places`, and says whether it is to be redacted.
    fn judge(&mut self, value: &Value, places: &[impl AsRef<str>]) -> Result<bool, Failure> {
        let answer = self.ask(value.clone())?;
        let count = self.redactions.len();
        if let Some(mut after) = self.point.transformed(&self.snapshot, &answer)? {
            let invalid =
                || Code::TransformInvalid.because("here a transform can only put strings in place of content");
            // With the old value back in its slot, anything else that the transform touched shows.
            let wanted = std::mem::replace(after.pointer_mut(self.slot).ok_or_else(invalid)?, value.clone());
            let mut places = places.iter();
            if after != self.snapshot || !places.all(|at| redact(at.as_ref(), value, &wanted, &mut self.redactions)) {
                return Err(invalid());
            }
        }
        self.answers.push(answer);
        Ok(self.redactions.len() > count)
    }

    fn ask(&mut self, value: Value) -> Result<Answer, Failure> {
        if Instant::now() > self.deadline {
            return Err(Code::ResourceLimitExceeded.because("this step has too many values to judge in time"));
        }
        if let Some(slot) = self.snapshot.pointer_mut(self.slot) {
            *slot = value;
        }
        self.point.evaluate(&self.snapshot)
    }
}

/// The members or items of `value`, each with its token in a JSON Pointer.
fn children(value: &Value) -> Vec<(String, &Value)> {
    match value {
        Value::Object(members) => members.iter().map(|(name, member)| (text::pointer_token(name), member)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        _ => Vec::new(),
    }
}

/// Each string inside `parts`, in order and without repeats.
fn distinct_strings(parts: Vec<Part<'_>>) -> Vec<Text<'_>> {
    let mut strings = Vec::new();
    let mut positions = HashMap::new();
    let mut pending: Vec<_> = parts.into_iter().rev().collect();
    while let Some((at, value)) = pending.pop() {
        pending.extend(children(value).into_iter().rev().map(|(token, child)| (format!("{at}/{token}"), child)));
        if let Some(text) = value.as_str() {
            let position = *positions.entry(text).or_insert_with(|| {
                strings.push((text, Vec::new()));
                strings.len() - 1
            });
            strings[position].1.push(at);
        }
    }
    strings
}

/// Adds the redactions that turn `old` into `new`. False if strings alone cannot do it.
fn redact(at: &str, old: &Value, new: &Value, redactions: &mut BTreeMap<String, String>) -> bool {
    if old == new {
        return true;
    }
    if let Value::String(replacement) = new {
        redactions.insert(at.to_owned(), replacement.clone());
        return true;
    }
    let olds = children(old);
    let news = children(new);
    let same_shape = !olds.is_empty() && olds.len() == news.len() && old.is_array() == new.is_array();
    same_shape
        && olds.iter().zip(&news).all(|((token, old), (new_token, new))| {
            token == new_token && redact(&format!("{at}/{token}"), old, new, redactions)
        })
}
