//! Gathers every finding on a call, from people's rules, the built-in ones and Rego, into one verdict.

use std::time::{Duration, Instant};

use acs_core::{Modifications, mcp};
use serde_json::{Value, json};

use super::compiled::Compiled;
use super::findings::{BUILTIN, Findings, Origin};
use super::layer::{Layer, Role};
use super::matches::Matches;
use super::sources::Keeper;
use super::subject::About;
use super::unreadable::Unread;
use super::weighing::{self, Broken, Details};
use crate::builtin::catalog;
use crate::call::AnalyzedCall;
use crate::custom::{Decision, LONGEST_VALUE, Matcher, Rule, RulesFile};
use crate::rego::Fault;
use crate::{Effect, Finding, Ruling, Step, Verdict, builtin, explain, secrets};

/// How long people's rules may take to match one call. A cloned repository's must not tie the Guardian up.
const MATCHING_TIME: Duration = Duration::from_secs(2);

struct Judge<'a> {
    policy: &'a Compiled,
    call: &'a AnalyzedCall<'a>,
    step: &'a Step<'a>,
    projects: &'a [Layer],
    /// What each `rules.toml` matches, in the layers' order.
    files: Vec<Matches<'a>>,
    /// The same with the rules that are only observed.
    trials: Vec<Matches<'a>>,
    /// The built-in rules that the call breaks and no rule lifts.
    broken: Broken,
    /// What each of those would lose, where the machine was seen.
    details: Details,
    /// The first of those files that the time ran out on. Nothing is lifted then.
    overrun: Option<usize>,
    unread: Option<Unread>,
}

pub(super) fn request(policy: &Compiled, projects: &[Layer], call: &AnalyzedCall<'_>, step: &Step<'_>) -> Verdict {
    Judge::over(policy, projects, call, step).verdict()
}

pub(super) fn result(policy: &Compiled, payload: &Value) -> Verdict {
    let rule = &catalog::SECRETS_REDACT;
    let redactions = if policy.enables(rule) { secrets::redactions(payload) } else { Vec::new() };
    if redactions.is_empty() {
        return Verdict::default();
    }
    let ruling = Ruling::Modify(Modifications::redacting(redactions));
    Verdict::by(BUILTIN, rule.id, ruling, format!("This call {}. {}", rule.does, rule.instead))
}

/// Redacts what an MCP server sends, as a tool's result is. What the user types into a server's form goes as it is.
pub(super) fn wrapped(policy: &Compiled, step: &Step<'_>) -> Verdict {
    if mcp::Kind::of(step.payload).is_ok_and(|kind| !mcp::may_reach_agent(step.mcp_method, kind)) {
        return Verdict::default();
    }
    let (values, outputs) = mcp::Outputs::of(step.payload);
    let mut verdict = result(policy, &json!({ "outputs": values }));
    if let Ruling::Modify(changes) = &verdict.ruling {
        verdict.ruling = outputs.in_message(changes).map_or(Ruling::Deny, Ruling::Modify);
    }
    verdict
}

impl<'a> Judge<'a> {
    /// A judge that has been over the whole call.
    fn over(policy: &'a Compiled, projects: &'a [Layer], call: &'a AnalyzedCall<'a>, step: &'a Step<'a>) -> Self {
        let by_text = broken_builtins(call);
        let mut broken = by_text.clone();
        broken.retain(|(rule, about)| policy.enables_in(projects, rule) && about.is_held_to(call, rule));
        let unread = Unread::of(call);

        let matcher = Matcher { call, step, deadline: Instant::now() + MATCHING_TIME, is_narrow: false };
        let mut files = Vec::new();
        let mut overrun = None;
        let mut loosening = None;
        for layer in policy.layers.iter().chain(projects) {
            let Some(file) = layer.toml() else { continue };
            let mut matches = match_file(layer, file, matcher, unread.as_ref(), false);
            if policy.may_loosen(layer) {
                loosening = Some(files.len());
                broken.retain(|(rule, about)| !matches.lifts(rule, *about) || !matcher.has_time());
            }
            if !matcher.has_time() {
                overrun.get_or_insert(files.len());
                matches.forget_matches();
            }
            files.push(matches);
        }
        // These come last, so that a rule which is only being tried cannot use up the others' time.
        let mut trials = Vec::new();
        for layer in policy.layers.iter().chain(projects) {
            let Some(file) = layer.toml().filter(|file| file.rules().any(Rule::is_observed)) else { continue };
            trials.push(match_file(layer, file, matcher, unread.as_ref(), true));
        }
        // What `rm -rf ~` would lose is not worth the walk, since it is denied.
        let is_denied = broken.iter().any(|(rule, _)| rule.ruling() == Ruling::Deny);
        let disk = step.disk.filter(|_| !is_denied && !policy.is_beside_remote());
        let mut details = Details::new();
        let wants_pushes = policy.enables_in(projects, &catalog::GIT_PUSH_DEFAULT);
        if let Some(stakes) = disk.and_then(|disk| weighing::stakes(&**disk, call, wants_pushes)) {
            let mut added;
            (added, details) = weighing::weigh(call, &stakes, &by_text, &mut broken);
            added.retain(|(rule, about)| policy.enables_in(projects, rule) && about.is_held_to(call, rule));
            if let Some(file) = loosening.map(|at| &mut files[at]) {
                file.restart_clock(Instant::now() + MATCHING_TIME);
                added.retain(|(rule, about)| !file.lifts(rule, *about));
            }
            broken.append(&mut added);
        }
        Self { policy, call, step, projects, files, trials, broken, details, overrun, unread }
    }

    fn verdict(&self) -> Verdict {
        let mut findings = Findings::new(self.call, &self.details);
        // Of findings that are equally strict, the first is named.
        let (tampering, others): (Vec<_>, Vec<_>) =
            self.broken.iter().copied().partition(|(rule, _)| rule.protects_gate());
        tampering.into_iter().for_each(|(rule, about)| findings.add_builtin(rule, about));
        let effect = if self.policy.is_beside_remote() { None } else { self.effect(&mut findings) };
        self.add_overrun(&mut findings);
        self.files.iter().chain(&self.trials).for_each(|file| file.add_findings(&mut findings));
        for (rule, about) in others {
            match &self.unread {
                Some(unread) if *rule == catalog::UNREADABLE => unread.add_findings(self.policy, &mut findings),
                _ => findings.add_builtin(rule, about),
            }
        }
        self.add_rego(&mut findings);
        for layer in self.policy.layers.iter().chain(self.projects) {
            let Some(fault) = &layer.fault else { continue };
            match (layer.role, layer.keeper) {
                (Role::Company | Role::CompanyRego, _) => findings.add(Origin::Fixed, self.without_company(fault)),
                (_, Keeper::User) => findings.add(Origin::User, broken_rules(layer.role, fault)),
                // The last good version of a team's or IT's file stands in for it without a question.
                (_, Keeper::Team | Keeper::It) => {}
            }
        }

        let findings = findings.finish(self.policy.observer());
        if findings.is_empty() {
            return Verdict { effect, ..self.allowed() };
        }
        Verdict::of_findings(findings, effect)
    }

    fn without_company(&self, fault: &Fault) -> Finding {
        let ruling = if self.policy.awaits_company() { Ruling::Ask } else { Ruling::Deny };
        let reason = format!(
            "This machine lacks its company's rules ({}). A person can run `acs sync` in a terminal to fetch them.",
            explain::bounded(&fault.message, 600)
        );
        Finding::new(Role::Company.policy_id(), "no-company-rules", ruling, reason)
    }

    fn add_rego(&self, findings: &mut Findings<'_>) {
        let guessed = self.unread.as_ref().map_or(&[][..], |unread| &unread.commands);
        for layer in &self.policy.layers {
            let Some(rego) = layer.rego() else { continue };
            for finding in rego.findings(self.call, self.step, guessed) {
                findings.add(layer.keeper.into(), finding);
            }
        }
    }

    /// An allow that names the rule which gave it. One with an effect says more than one without.
    fn allowed(&self) -> Verdict {
        let matched = || self.files.iter().flat_map(|file| file.counted().map(move |rule| (file, rule)));
        let chosen = matched().find(|(_, rule)| rule.effect.is_some()).or_else(|| matched().next());
        chosen.map_or_else(Verdict::default, |(file, rule)| {
            Verdict::by(file.policy_id, &rule.id, Ruling::Allow, rule.explanation())
        })
    }

    /// The call's one effect. It happens at most once even in a pause, so nothing lifts a failure to track it.
    fn effect(&self, findings: &mut Findings<'_>) -> Option<Effect> {
        let mut effect: Option<Effect> = None;
        for file in &self.files {
            for rule in file.counted().filter(|rule| rule.decision != Decision::Deny) {
                let Some(template) = &rule.effect else { continue };
                let (code, reason) = match template.render(self.call.request.arguments) {
                    Ok(key) if effect.as_ref().is_none_or(|first| first.key == key) => {
                        effect.get_or_insert_with(|| effect_of(rule, key, file.origin));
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
                let refusal = Finding::new(file.policy_id, &rule.id, Ruling::Deny, reason);
                findings.add(Origin::Fixed, Finding { code: Some(code.into()), ..refusal });
            }
        }
        effect
    }

    fn add_overrun(&self, findings: &mut Findings<'_>) {
        let Some(first) = self.overrun else { return };
        let unfinished = &self.files[first..];
        let policy_id = unfinished[0].policy_id;
        let reason = format!(
            "The {policy_id} rules.toml took over {} s to match this call. Name fewer files in one call, or a person \
             can simplify its patterns.",
            MATCHING_TIME.as_secs()
        );
        let origin = if unfinished.iter().any(Matches::may_have_effect) { Origin::Fixed } else { unfinished[0].origin };
        findings.add(origin, Finding::new(policy_id, "slow-rules", Ruling::Deny, reason));
    }
}

fn match_file<'a>(
    layer: &'a Layer,
    file: &'a RulesFile,
    matcher: Matcher<'a>,
    unread: Option<&Unread>,
    is_trial: bool,
) -> Matches<'a> {
    let mut matches = Matches::over(layer, file, matcher, is_trial);
    matches.add_reaches();
    if let Some(unread) = unread {
        matches.add_suggested_by(&unread.text);
    }
    matches
}

/// Each built-in rule that the call breaks, with each part of the call that breaks it.
fn broken_builtins(call: &AnalyzedCall<'_>) -> Broken {
    let mut broken = Vec::new();
    for (at, command) in call.facts.commands.iter().enumerate() {
        broken.extend(builtin::on_command(call, command).into_iter().map(|rule| (rule, About::Command(at))));
        for (index, file) in command.files.iter().enumerate() {
            broken.extend(builtin::on_file(call, command, file).into_iter().map(|rule| (rule, About::File(at, index))));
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

fn effect_of(rule: &Rule, key: String, origin: Origin) -> Effect {
    Effect {
        key,
        error_means_not_run: rule.error_means_not_run,
        max_attempts: rule.max_attempts.map(u32::from),
        is_companys: origin == Origin::It,
    }
}

fn broken_rules(role: Role, fault: &Fault) -> Finding {
    let (role, whose) =
        if role == Role::Project { (role, "This project's rules are") } else { (Role::User, "Your rules are") };
    let fault = explain::bounded(&fault.to_string(), 600);
    let reason = format!("{whose} broken, so every call needs a person until they are mended: {fault}");
    Finding::new(role.policy_id(), "broken-rules", Ruling::Ask, reason)
}
