//! Loads the policy that the settings name, and joins a manifest with the built-in rules.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use acs_config::{Config, GuardianConfig, Span, os};
use acs_core::{Method, Modifications, canonical};
use acs_policy::agt::{Manifest, Options};
use acs_policy::{Keeper, Policy, Relief, Rules, Ruling, Sources, Step, Verdict};
use serde_json::Value;

use crate::StartError;

/// Whom a Guardian runs for. That decides whose rules it reads besides those that its settings name.
#[derive(Clone, Copy)]
pub(crate) enum Owner<'a> {
    /// A program that embeds it. No other rules are read.
    Program,
    /// Someone who started it by hand, with this config. Their own rules stand in for any that are not named.
    Operator(&'a Config),
    /// The user whose local Guardian it is. IT's rules and the projects' apply too.
    User(&'a Config),
}

/// Where the rules of a Guardian with these `settings` come from.
pub(crate) fn sources(settings: &GuardianConfig, owner: Owner<'_>) -> Sources {
    let keeper = |named: &Option<PathBuf>| named.as_deref().map_or(Keeper::User, |path| owner.keeper_of(path));
    let mut sources = Sources {
        rules: settings.rules.clone(),
        rules_keeper: keeper(&settings.rules),
        rego_dir: settings.policy_dir.clone(),
        rego_keeper: keeper(&settings.policy_dir),
        gate_only: settings.manifest.is_some() && settings.builtin_rules == Some(false),
        ..Sources::default()
    };
    let (Owner::Operator(config) | Owner::User(config)) = owner else { return sources };
    let layout = config.layout();
    sources.rules.get_or_insert_with(|| layout.rules_file());
    sources.rego_dir.get_or_insert_with(|| layout.policy_dir());
    if let Owner::User(_) = owner {
        sources.managed = Some(os::managed_dir().join("rules.toml"));
        sources.managed_config = Some(Config::managed_path());
        sources.is_managed_config = config.is_managed();
        sources.project_rules = true;
        // The copy of a user's own file must never stand in for one of IT's.
        let has_managed_files = sources.rules_keeper == Keeper::It || sources.rego_keeper == Keeper::It;
        sources.last_good = Some(layout.last_good_policy(has_managed_files));
        sources.saves_last_good = true;
    }
    sources
}

/// `nameable` is what the identity provider can name. A manifest sets the default of `approval_ttl`.
pub(crate) fn load(
    config: &mut GuardianConfig,
    owner: Owner<'_>,
    nameable: Vec<String>,
) -> Result<Arc<dyn Policy>, StartError> {
    let rules = Rules::open(Sources { nameable, ..sources(config, owner) });
    let rules = rules.map_err(|error| StartError::Policy(error.to_string()))?;
    let Some(path) = &config.manifest else { return Ok(Arc::new(rules)) };
    let mut options = Options::default();
    options.targets.extend(config.policy_target.iter().map(|target| (target.name.clone(), target.value.clone())));
    let manifest = Manifest::load(path, options).map_err(|error| StartError::Policy(error.to_string()))?;
    let is_managed = owner.keeper_of(path) == Keeper::It;
    config.approval_ttl.get_or_insert(Span(manifest.ask_timeout()));
    let files = manifest.sources().iter().map(|path| os::real_path(path).to_string_lossy().into_owned()).collect();
    Ok(Arc::new(Strictest { manifest, is_managed, files, rules }))
}

impl Owner<'_> {
    /// Who keeps a file that the settings name.
    fn keeper_of(self, path: &Path) -> Keeper {
        match self {
            Self::Program | Self::Operator(_) => Keeper::Team,
            Self::User(config) if config.is_managed() && !path.starts_with(config.layout().home) => Keeper::It,
            Self::User(_) => Keeper::User,
        }
    }
}

/// A manifest and the rules beside it. The rules judge what the manifest would let through.
struct Strictest<M, R> {
    manifest: M,
    /// Whether the manifest is IT's, which no pause or waiver reaches.
    is_managed: bool,
    /// Its files and bundles, which are the gate's own. A hook knows only of the first.
    files: Vec<String>,
    rules: R,
}

impl<M: Policy, R: Policy> Policy for Strictest<M, R> {
    fn decide(&self, step: &Step<'_>) -> Verdict {
        let mut first = self.manifest.decide(step).itemised();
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

    fn relief(&self) -> Relief {
        self.rules.relief()
    }
}

fn strictest(mut first: Verdict, second: Verdict) -> Verdict {
    let labels = first.labels.take().or(second.labels.clone());
    let effect = first.effect.take().or(second.effect.clone());
    if first.ruling.stops() && !second.findings.is_empty() {
        first.findings.extend(second.findings);
        return Verdict { labels, ..Verdict::of_findings(first.findings, effect) };
    }
    let weight = |verdict: &Verdict| (verdict.ruling.strictness(), verdict.set_aside.is_some(), verdict.rule.is_some());
    let winner = if weight(&second) > weight(&first) { second } else { first };
    Verdict { labels, effect, ..winner }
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
        let both = Strictest { manifest: Fixed(manifest), is_managed: false, files: Vec::new(), rules: Fixed(rules) };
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
