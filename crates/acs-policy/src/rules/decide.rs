//! Gathers every finding on a call, from people's rules, the built-in ones and Rego, into one verdict.

use std::time::{Duration, Instant};

use acs_core::Modifications;

use super::findings::{About, Findings, Origin};
use super::layer::Layer;
use super::load::Loaded;
use super::projects::ProjectRules;
use super::unreadable::Unread;
use crate::builtin::catalog::{self, Builtin};
use crate::call::Call;
use crate::custom::{Decision, LONGEST_VALUE, Matcher, Rule};
use crate::rego::Fault;
use crate::{Effect, Finding, Ruling, Step, Verdict, builtin, explain, secrets};

pub(super) const BUILTIN: &str = "builtin";
pub(super) const MANAGED: &str = "managed";
pub(super) const USER: &str = "user";
pub(super) const PROJECT: &str = "project";

/// How long people's rules may take to match one call. A cloned repository's must not tie the Guardian up.
const MATCHING_TIME: Duration = Duration::from_secs(2);
/// The same on a thread that other connections share.
const QUICK_MATCHING_TIME: Duration = Duration::from_millis(2);

struct Judge<'a> {
    policy: &'a Loaded,
    call: &'a Call<'a>,
    step: &'a Step<'a>,
    layers: Vec<Layer<'a>>,
    /// The built-in rules that the call breaks and no rule lifts.
    broken: Vec<(&'static Builtin, About)>,
    /// The first layer that the time ran out on. Nothing is lifted then.
    overrun: Option<usize>,
    unread: Option<Unread>,
}

pub(super) fn request(policy: &Loaded, projects: &[ProjectRules], call: &Call<'_>, step: &Step<'_>) -> Verdict {
    Judge::over(policy, projects, call, step, MATCHING_TIME).verdict(projects)
}

/// [`request`], unless matching the rules is much work.
pub(super) fn quick_request(policy: &Loaded, call: &Call<'_>, step: &Step<'_>) -> Option<Verdict> {
    if call.facts.unreadable.is_some() {
        return None;
    }
    let judge = Judge::over(policy, &[], call, step, QUICK_MATCHING_TIME);
    judge.overrun.is_none().then(|| judge.verdict(&[]))
}

pub(super) fn result(policy: &Loaded, step: &Step<'_>) -> Verdict {
    let rule = &catalog::SECRETS_REDACT;
    let redactions = if policy.enables(rule) { secrets::redactions(step.payload) } else { Vec::new() };
    if redactions.is_empty() {
        return Verdict::default();
    }
    let ruling = Ruling::Modify(Modifications::redacting(redactions));
    Verdict::by(BUILTIN, rule.id, ruling, format!("This call {}. {}", rule.does, rule.instead))
}

impl<'a> Judge<'a> {
    /// A judge that has been over the whole call.
    fn over(
        policy: &'a Loaded,
        projects: &'a [ProjectRules],
        call: &'a Call<'a>,
        step: &'a Step<'a>,
        time: Duration,
    ) -> Self {
        let mut broken = broken_builtins(call);
        broken.retain(|(rule, _)| policy.enables(rule));
        let unread = Unread::of(call);

        let mut files = Vec::new();
        files.extend(policy.managed.as_deref().map(|file| (MANAGED, Origin::It, file)));
        files.extend(policy.user.as_deref().map(|file| (USER, policy.origin_of_rules(), file)));
        files.extend(projects.iter().filter_map(|project| Some((PROJECT, Origin::User, project.rules.as_deref()?))));

        let matcher = Matcher { call, step, deadline: Instant::now() + time, is_narrow: false };
        let mut layers = Vec::new();
        let mut overrun = None;
        for (policy_id, origin, file) in files {
            let mut layer = Layer::over(policy_id, origin, file, matcher);
            if let Some(unread) = &unread {
                layer.add_suggested_by(&unread.text);
            }
            if policy.authority().is_some_and(|authority| std::ptr::eq(authority, file)) {
                broken.retain(|(rule, about)| !layer.lifts(rule, *about) || !matcher.has_time());
            }
            if !matcher.has_time() {
                overrun.get_or_insert(layers.len());
                layer.forget_matches();
            }
            layers.push(layer);
        }
        Self { policy, call, step, layers, broken, overrun, unread }
    }

    fn verdict(&self, projects: &[ProjectRules]) -> Verdict {
        let mut findings = Findings::new(self.call);
        // Of findings that are equally strict, the first is named.
        let (tampering, others): (Vec<_>, Vec<_>) =
            self.broken.iter().copied().partition(|(rule, _)| rule.protects_gate());
        tampering.into_iter().for_each(|(rule, about)| findings.add_builtin(rule, about));
        let effect = self.effect(&mut findings);
        self.add_overrun(&mut findings);
        self.layers.iter().for_each(|layer| layer.add_findings(&mut findings));
        for (rule, about) in others {
            match &self.unread {
                Some(unread) if *rule == catalog::UNREADABLE => unread.add_findings(self.policy, &mut findings),
                _ => findings.add_builtin(rule, about),
            }
        }
        if let Some(rego) = &self.policy.rego {
            let guessed = self.unread.as_ref().map_or(&[][..], |unread| &unread.commands);
            for finding in rego.findings(self.call, self.step, guessed) {
                findings.add(self.policy.origin_of_rego(), finding);
            }
        }
        for fault in &self.policy.users_faults {
            findings.add(Origin::User, broken_rules(USER, "Your rules are", fault));
        }
        for fault in projects.iter().filter_map(|project| project.fault.as_ref()) {
            findings.add(Origin::User, broken_rules(PROJECT, "This project's rules are", fault));
        }

        let findings = findings.finish(self.policy.observer());
        if findings.is_empty() {
            return Verdict { effect, ..self.allowed() };
        }
        Verdict::of_findings(findings, effect)
    }

    /// An allow that names the rule which gave it. One with an effect says more than one without.
    fn allowed(&self) -> Verdict {
        let matched = || self.layers.iter().flat_map(|layer| layer.counted().map(move |rule| (layer, rule)));
        let chosen = matched().find(|(_, rule)| rule.effect.is_some()).or_else(|| matched().next());
        chosen.map_or_else(Verdict::default, |(layer, rule)| {
            Verdict::by(layer.policy_id, &rule.id, Ruling::Allow, rule.explanation())
        })
    }

    /// The call's one effect. It happens at most once even in a pause, so nothing lifts a failure to track it.
    fn effect(&self, findings: &mut Findings<'_>) -> Option<Effect> {
        let mut effect: Option<Effect> = None;
        for layer in &self.layers {
            for rule in layer.counted().filter(|rule| rule.decision != Decision::Deny) {
                let Some(template) = &rule.effect else { continue };
                let (code, reason) = match template.render(self.call.arguments) {
                    Ok(key) if effect.as_ref().is_none_or(|first| first.key == key) => {
                        effect.get_or_insert_with(|| effect_of(rule, key));
                        continue;
                    }
                    Ok(_) => (
                        "several_effects",
                        "This call has two effects, and each must be tracked by itself: make two calls.".to_owned(),
                    ),
                    Err(name) => (
                        "missing_effect_argument",
                        format!(
                            "The argument `{name}` names this call's effect, but it is missing, or is not a whole \
                             number or a text of at most {LONGEST_VALUE} bytes."
                        ),
                    ),
                };
                let refusal = Finding::new(layer.policy_id, &rule.id, Ruling::Deny, reason);
                findings.add(Origin::Fixed, Finding { code: Some(code.into()), ..refusal });
            }
        }
        effect
    }

    fn add_overrun(&self, findings: &mut Findings<'_>) {
        let Some(first) = self.overrun else { return };
        let unfinished = &self.layers[first..];
        let policy_id = unfinished[0].policy_id;
        let reason = format!(
            "The {policy_id} rules.toml took over {} s to match this call. Name fewer files in one call, or a person \
             can simplify its patterns.",
            MATCHING_TIME.as_secs()
        );
        let origin = if unfinished.iter().any(Layer::may_have_effect) { Origin::Fixed } else { unfinished[0].origin };
        findings.add(origin, Finding::new(policy_id, "slow-rules", Ruling::Deny, reason));
    }
}

/// Each built-in rule that the call breaks, with each part of the call that breaks it.
fn broken_builtins(call: &Call<'_>) -> Vec<(&'static Builtin, About)> {
    let mut broken = Vec::new();
    for (at, command) in call.facts.commands.iter().enumerate() {
        broken.extend(builtin::on_command(command).map(|rule| (rule, About::Command(at))));
        for (index, file) in command.files.iter().enumerate() {
            broken.extend(builtin::on_file(call, file).map(|rule| (rule, About::File(at, index))));
        }
    }
    if builtin::passes_marker_on(call) {
        broken.push((&catalog::SECRETS_MARKER, About::Call));
    }
    if call.facts.unreadable.is_some() {
        broken.push((&catalog::UNREADABLE, About::Call));
    }
    broken
}

fn effect_of(rule: &Rule, key: String) -> Effect {
    Effect { key, error_means_not_run: rule.error_means_not_run, max_attempts: rule.max_attempts.map(u32::from) }
}

fn broken_rules(policy_id: &str, whose: &str, fault: &Fault) -> Finding {
    let fault = explain::bounded(&fault.to_string(), 600);
    let reason = format!("{whose} broken, so every call needs a person until they are mended: {fault}");
    Finding::new(policy_id, "broken-rules", Ruling::Ask, reason)
}
