//! What loads and can have no effect here. It may be meant for another machine, so it is reported and never refused.

use super::compiled::Compiled;
use super::layer::{Layer, Role};
use crate::custom::{Mode, RulesFile};
use crate::fault::Fault;

/// Each rule is compared with at most this many before it.
const MOST_EARLIER_RULES: usize = 1000;

pub(super) fn of(policy: &Compiled, projects: &[Layer], environment: &str) -> Vec<Fault> {
    let mut warnings = Vec::new();
    for layer in policy.layers.iter().chain(projects) {
        let Some(file) = layer.toml() else { continue };
        let first = warnings.len();
        warnings.extend(ignored_keys(policy, layer, file));
        warnings.extend(idle_rules(file, environment));
        warnings[first..].sort_by_key(|warning| warning.line);
    }
    warnings
}

fn ignored_keys(policy: &Compiled, layer: &Layer, file: &RulesFile) -> Vec<Fault> {
    let why = match layer.role {
        Role::Project => "a project's rules can only tighten",
        _ if policy.is_beside_remote() => "rules on this machine can only tighten what a remote Guardian answers",
        _ if !policy.may_loosen(layer) => "on a machine that IT manages, your rules can only tighten",
        _ => return Vec::new(),
    };
    let mut keys = Vec::new();
    keys.extend(file.disable.first().map(|id| (Some(id.span()), "`disable`".to_owned())));
    if file.mode == Some(Mode::Observe) && !policy.may_loosen(layer) {
        keys.push((None, "`mode = \"observe\"` for the whole file".to_owned()));
    }
    for spanned in &file.rule {
        let rule = spanned.get_ref();
        keys.extend((!rule.lifts.is_empty()).then(|| (Some(spanned.span()), format!("rule {:?}: `lifts`", rule.id))));
    }
    let mut warnings: Vec<Fault> =
        keys.into_iter().map(|(bytes, key)| file.fault(bytes, format!("{key} is ignored, because {why}"))).collect();

    for (key, value) in [("allow_waivers", file.allow_waivers), ("allow_pause", file.allow_pause)] {
        if value.is_some() && layer.role == Role::Project {
            warnings.push(file.fault(None, format!("`{key}` is ignored in a project's rules")));
        }
    }
    for rule in file.rule.iter().filter(|rule| rule.get_ref().effect.is_some() && policy.is_beside_remote()) {
        let message = format!(
            "rule {:?}: `effect` is ignored, because only the remote Guardian tracks effects",
            rule.get_ref().id
        );
        warnings.push(file.fault(Some(rule.span()), message));
    }
    warnings
}

fn idle_rules(file: &RulesFile, environment: &str) -> Vec<Fault> {
    let mut warnings = Vec::new();
    for (place, spanned) in file.rule.iter().enumerate() {
        let rule = spanned.get_ref();
        let mut earlier = file.rules().take(place.min(MOST_EARLIER_RULES));
        let why = if let Some(others) = rule.other_environments(environment) {
            format!("it is for the environment {others}, and this Guardian's is {environment}")
        } else if let Some(hiding) = earlier.find(|earlier| earlier.hides(rule)) {
            format!("the earlier rule {:?} hides it, since the first match counts; put this one first", hiding.id)
        } else {
            continue;
        };
        warnings.push(file.fault(Some(spanned.span()), format!("rule {:?} has no effect: {why}", rule.id)));
    }
    warnings
}
