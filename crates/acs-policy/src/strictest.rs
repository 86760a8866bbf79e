//! Joins an AGT manifest with the rules beside it.

use std::sync::Arc;

use acs_core::{Method, Modifications, canonical};
use serde_json::Value;

use crate::policy::{Overrides, Policy};
use crate::ruling::Ruling;
use crate::step::Step;
use crate::verdict::Verdict;

/// A manifest and the rules beside it. The rules judge what the manifest would let through.
pub struct Strictest<M> {
    /// The manifest.
    pub manifest: M,
    /// Whether it is IT's, which no pause or waiver reaches.
    pub is_managed: bool,
    /// Its files and bundles, which are the gate's own. A hook knows only of the first.
    pub files: Vec<String>,
    /// The rules.
    pub rules: Arc<dyn Policy>,
}

impl<M: Policy> Policy for Strictest<M> {
    fn decide(&self, step: &Step<'_>) -> Verdict {
        let mut first = self.manifest.decide(step).itemised();
        if step.method == Method::ToolCallRequest {
            first = first.attributed();
        }
        for finding in &mut first.findings {
            // To lift a deny of a result would also lose the redaction that it stands in for.
            finding.is_pausable = !self.is_managed && step.method != Method::ToolCallResult;
            finding.is_waivable &= !self.is_managed;
        }
        let mut context = step.context.clone();
        context.gate_paths.extend(self.files.iter().cloned());
        let mut for_rules = *step;
        for_rules.context = &context;
        let Ruling::Modify(changes) = &first.ruling else { return strictest(first, self.rules.decide(&for_rules)) };
        let Some(payload) = rewritten(step.payload, changes) else { return conflict() };
        for_rules.payload = &payload;
        let mut second = self.rules.decide(&for_rules).itemised();
        if let Ruling::Modify(more) = &second.ruling {
            let Some(both) = merge(changes, more) else { return conflict() };
            first.ruling = Ruling::Modify(both);
        } else if second.ruling.stops() {
            second.once_granted = Some(changes.clone());
            second = second.summed_up();
        }
        strictest(first, second)
    }

    fn hash(&self) -> Arc<str> {
        canonical::hash_bytes(format!("{} {}", self.manifest.hash(), self.rules.hash()).as_bytes()).into()
    }

    fn reads_session(&self) -> bool {
        self.manifest.reads_session() || self.rules.reads_session()
    }

    fn problem(&self) -> Option<String> {
        self.manifest.problem().or_else(|| self.rules.problem())
    }

    fn observes(&self) -> bool {
        self.rules.observes()
    }

    fn overrides(&self) -> Overrides {
        self.rules.overrides()
    }

    fn listing(&self) -> Vec<crate::Listed> {
        self.rules.listing()
    }
}

fn strictest(mut first: Verdict, second: Verdict) -> Verdict {
    let labels = first.labels.take().or(second.labels.clone());
    let effect = first.effect.take().or(second.effect.clone());
    let names = second.names.clone();
    if first.ruling.stops() && !second.findings.is_empty() {
        first.findings.extend(second.findings);
        return Verdict { labels, names, ..Verdict::of_findings(first.findings, effect) };
    }
    let weight = |verdict: &Verdict| (verdict.ruling.strictness(), verdict.set_aside.is_some(), verdict.rule.is_some());
    let winner = if weight(&second) > weight(&first) { second } else { first };
    Verdict { labels, effect, names, ..winner }
}

/// The payload after `changes`, with `raw_command` following the argument that it repeats.
fn rewritten(payload: &Value, changes: &Modifications) -> Option<Value> {
    let mut changed = changes.apply(payload.clone()).ok()?;
    for (name, value) in changes.parameter_overrides.iter().flatten() {
        if payload.get("raw_command") == Some(&payload["arguments"][name]["value"]) {
            changed["raw_command"] = value.clone();
        }
    }
    Some(changed)
}

/// Both sets of changes. `later` saw the result of `earlier`, so where they share a target it wins.
fn merge(earlier: &Modifications, later: &Modifications) -> Option<Modifications> {
    let mut both = earlier.clone();
    for redaction in later.redactions.iter().flatten() {
        let redactions = both.redactions.get_or_insert_default();
        redactions.retain(|old| old.path != redaction.path);
        redactions.push(redaction.clone());
    }
    if let Some(overrides) = &later.parameter_overrides {
        both.parameter_overrides.get_or_insert_default().extend(overrides.clone());
    }
    (later.modified_content.is_none() && both.check().is_ok()).then_some(both)
}

fn conflict() -> Verdict {
    let reason = "The policy's changes to this step cannot be applied together.";
    Verdict { ruling: Ruling::Deny, reason: reason.into(), code: Some("modify_invalid".into()), ..Verdict::default() }
}

#[cfg(test)]
mod tests {
    use acs_core::{CallContext, Method};
    use serde_json::json;

    use super::*;

    struct Fixed(fn(&Value) -> Ruling);

    impl Policy for Fixed {
        fn decide(&self, step: &Step<'_>) -> Verdict {
            Verdict { ruling: self.0(step.payload), ..Verdict::default() }
        }

        fn hash(&self) -> Arc<str> {
            "fixed".into()
        }
    }

    fn decide(manifest: fn(&Value) -> Ruling, rules: fn(&Value) -> Ruling, payload: Value) -> Verdict {
        let both = Strictest {
            manifest: Fixed(manifest),
            is_managed: false,
            files: Vec::new(),
            rules: Arc::new(Fixed(rules)),
        };
        both.decide(&Step::new(Method::ToolCallRequest, &payload, &CallContext::default()))
    }

    fn hide(payload: &Value, word: &str) -> Ruling {
        let text = payload["outputs"][0]["value"].as_str().unwrap().replace(word, "_");
        Ruling::Modify(Modifications::redacting([("/outputs/0/value".into(), text)]))
    }

    #[test]
    fn both_redactions_of_one_output_hold() {
        let verdict = decide(|p| hide(p, "a"), |p| hide(p, "b"), json!({"outputs": [{"value": "abc"}]}));
        assert_eq!(
            verdict.ruling,
            Ruling::Modify(Modifications::redacting([("/outputs/0/value".into(), "__c".into())]))
        );
    }

    #[test]
    fn the_rules_judge_the_rewritten_call_and_a_grant_keeps_the_rewrite() {
        let rewrite = |_: &Value| {
            Ruling::Modify(Modifications::overriding([("command".into(), json!("new"))].into_iter().collect()))
        };
        let ask_if_new = |payload: &Value| if payload["raw_command"] == "new" { Ruling::Ask } else { Ruling::Allow };
        let verdict =
            decide(rewrite, ask_if_new, json!({"raw_command": "old", "arguments": {"command": {"value": "old"}}}));
        assert_eq!(verdict.ruling, Ruling::Approve);
        assert_eq!(verdict.once_granted.map(Ruling::Modify), Some(rewrite(&Value::Null)));
    }
}
