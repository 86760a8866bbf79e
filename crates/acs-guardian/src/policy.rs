//! Loads the policy that the settings name, and joins a manifest with the built-in rules.

use std::sync::Arc;

use acs_config::{GuardianConfig, Layout, Span, os};
use acs_core::{Modifications, canonical};
use acs_policy::agt::{Manifest, Options};
use acs_policy::{Policy, Relief, Rules, Ruling, Sources, Step, Verdict};
use serde_json::Value;

use crate::StartError;
use crate::identity::Identity;

/// `local` is the layout of the user whose local Guardian this is. A manifest sets the default
/// of `approval_ttl`.
pub(crate) fn load(
    config: &mut GuardianConfig,
    local: Option<&Layout>,
    identity: &Identity,
) -> Result<Arc<dyn Policy>, StartError> {
    let rules = Rules::open(Sources {
        rules: config.rules.clone(),
        rego_dir: config.policy_dir.clone(),
        managed: local.map(|_| os::managed_dir().join("rules.toml")),
        project_rules: local.is_some(),
        last_good: local.map(Layout::last_good_policy),
        gate_only: config.manifest.is_some() && !config.builtin_rules,
        nameable: identity.nameable(),
    });
    let rules = rules.map_err(|error| StartError::Policy(error.to_string()))?;
    let Some(path) = &config.manifest else { return Ok(Arc::new(rules)) };
    let mut options = Options::default();
    options.targets.extend(config.policy_target.iter().map(|target| (target.name.clone(), target.value.clone())));
    let manifest = Manifest::load(path, options).map_err(|error| StartError::Policy(error.to_string()))?;
    config.approval_ttl.get_or_insert(Span(manifest.ask_timeout()));
    Ok(Arc::new(Strictest { manifest, rules }))
}

/// A manifest and the rules beside it. The rules judge what the manifest would let through.
struct Strictest<M, R> {
    manifest: M,
    rules: R,
}

impl<M: Policy, R: Policy> Policy for Strictest<M, R> {
    fn decide(&self, step: &Step<'_>) -> Verdict {
        let mut first = self.manifest.decide(step);
        let Ruling::Modify(changes) = &first.ruling else { return strictest(first, self.rules.decide(step)) };
        let Some(payload) = rewritten(step.payload, changes) else { return conflict() };
        let mut changed = *step;
        changed.payload = &payload;
        let mut second = self.rules.decide(&changed);
        match &second.ruling {
            Ruling::Modify(more) => match merge(changes, more) {
                Some(both) => first.ruling = Ruling::Modify(both),
                None => return conflict(),
            },
            // The host's own prompt would run the call as it was, so only `acs approve` will do.
            Ruling::Ask | Ruling::Approve => {
                (second.ruling, second.once_granted) = (Ruling::Approve, Some(changes.clone()))
            }
            Ruling::Allow | Ruling::Deny => {}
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

    fn relief(&self) -> Relief {
        self.rules.relief()
    }
}

fn strictest(first: Verdict, second: Verdict) -> Verdict {
    let weight = |verdict: &Verdict| (verdict.ruling.strictness(), verdict.set_aside.is_some(), verdict.rule.is_some());
    let (mut winner, loser) = if weight(&second) > weight(&first) { (second, first) } else { (first, second) };
    winner.labels = winner.labels.or(loser.labels);
    winner.effect = winner.effect.or(loser.effect);
    winner.self_approval &= loser.self_approval || !loser.ruling.stops();
    winner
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
        let both = Strictest { manifest: Fixed(manifest), rules: Fixed(rules) };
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
