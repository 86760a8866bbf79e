//! Weighs the rules that a call meets into one verdict.
//!
//! Each command, and each file that it uses, is judged alone, and the strictest verdict wins.

use std::time::{Duration, Instant};

use acs_core::{Modifications, text};
use acs_shell::Command;

use super::load::Loaded;
use super::projects::ProjectRules;
use crate::builtin::catalog::{self, Builtin};
use crate::call::{Call, Kind};
use crate::custom::{Decision, LONGEST_VALUE, Rule, RulesFile, Subject};
use crate::{Effect, Ruling, Step, Verdict, builtin, secrets};

pub(super) const BUILTIN: &str = "builtin";
pub(super) const MANAGED: &str = "managed";
pub(super) const USER: &str = "user";
pub(super) const PROJECT: &str = "project";

/// How long people's rules may take to match one call. A cloned repository's must not tie the Guardian up.
const MATCHING_TIME: Duration = Duration::from_secs(2);
/// The same on a thread that other connections share.
const QUICK_MATCHING_TIME: Duration = Duration::from_millis(2);

const MISSING_ARGUMENT: &str = "missing_effect_argument";
const NO_WORKAROUND: &str = "Do not retry it or work around this rule; tell the user what you need.";

/// One file's rules that apply to the call as a whole.
struct Layer<'a> {
    policy_id: &'static str,
    file: &'a RulesFile,
    rules: Vec<&'a Rule>,
    /// Whether its rules take the place of the built-in ones, and so can loosen them.
    replaces_builtin: bool,
    /// Its rules that have matched something.
    matched: Vec<&'a Rule>,
}

struct Judge<'a> {
    policy: &'a Loaded,
    call: &'a Call<'a>,
    layers: Vec<Layer<'a>>,
    /// The built-in rules that were broken, each with the first thing that broke it.
    broken: Vec<(&'static Builtin, String)>,
    time_left: Duration,
    /// Whose rules the time ran out on. What the layers have matched then means nothing.
    overrun: Option<&'static str>,
}

pub(super) fn request(policy: &Loaded, projects: &[ProjectRules], call: &Call<'_>, step: &Step<'_>) -> Verdict {
    settle(&Judge::over(policy, projects, call, step, MATCHING_TIME), projects, step)
}

/// [`request`], unless matching the rules is much work.
pub(super) fn quick_request(policy: &Loaded, call: &Call<'_>, step: &Step<'_>) -> Option<Verdict> {
    let judge = Judge::over(policy, &[], call, step, QUICK_MATCHING_TIME);
    judge.overrun.is_none().then(|| settle(&judge, &[], step))
}

fn settle(judge: &Judge<'_>, projects: &[ProjectRules], step: &Step<'_>) -> Verdict {
    let Judge { policy, call, .. } = *judge;
    if let Some((rule, subject)) = judge.broken.iter().find(|(rule, _)| rule.protects_gate()) {
        return conclude(builtin_verdict(rule, subject));
    }
    if let Some(policy_id) = judge.overrun {
        let reason = format!(
            "The {policy_id} rules.toml took over {} s to match this call. Name fewer files in one call, or a person \
             can simplify its patterns.",
            MATCHING_TIME.as_secs()
        );
        let refusal = Verdict::by(policy_id, "slow-rules", Ruling::Deny, reason);
        let may_have_effect = judge.layers.iter().flat_map(|layer| &layer.rules).any(|rule| rule.effect.is_some());
        return if is_lifted(policy, step) && !may_have_effect { set_aside(refusal) } else { refusal };
    }
    let mut verdicts: Vec<Verdict> = judge.layers.iter().flat_map(|layer| layer.verdicts(call)).collect();
    verdicts.extend(judge.broken.iter().map(|(rule, subject)| builtin_verdict(rule, subject)));
    verdicts.extend(policy.rego.iter().flat_map(|rego| rego.verdicts(call, step)));
    verdicts.extend(projects.iter().filter_map(|project| project.as_ref().as_ref().err()).map(|fault| {
        let reason =
            format!("This project's rules are broken, so every call needs a person until they are mended: {fault}");
        Verdict::by(PROJECT, "broken-rules", Ruling::Ask, reason)
    }));
    // An effect happens at most once even in a pause, so one that cannot be tracked is never let through.
    if let Some(refusal) = untrackable(&verdicts) {
        return conclude(refusal);
    }
    let verdict = strictest(verdicts, if policy.relief().waivers { step.waived } else { &[] });
    if is_lifted(policy, step) { set_aside(verdict) } else { conclude(verdict) }
}

pub(super) fn result(policy: &Loaded, step: &Step<'_>) -> Verdict {
    let rule = &catalog::SECRETS_REDACT;
    let redactions = if policy.enables(rule) { secrets::redactions(step.payload) } else { Vec::new() };
    if redactions.is_empty() {
        return Verdict::default();
    }
    let verdict = Verdict { ruling: Ruling::Modify(Modifications::redacting(redactions)), ..builtin_verdict(rule, "") };
    if is_lifted(policy, step) { set_aside(verdict) } else { verdict }
}

fn is_lifted(policy: &Loaded, step: &Step<'_>) -> bool {
    policy.observes() || (step.paused && policy.relief().pause)
}

impl<'a> Judge<'a> {
    /// A judge that has been over the whole call.
    fn over(
        policy: &'a Loaded,
        projects: &'a [ProjectRules],
        call: &'a Call<'a>,
        step: &Step<'_>,
        time_left: Duration,
    ) -> Self {
        let files = [(MANAGED, policy.managed.as_deref()), (USER, policy.user.as_deref())].into_iter();
        let files = files.chain(projects.iter().map(|project| (PROJECT, project.as_ref().as_ref().ok())));
        let layer = |(policy_id, file): (_, Option<_>)| Some(Layer::new(policy_id, file?, policy, call, step));
        let layers = files.filter_map(layer).collect();
        let mut judge = Self { policy, call, layers, broken: Vec::new(), time_left, overrun: None };
        judge.walk();
        judge
    }

    fn walk(&mut self) {
        let call = self.call;
        // A redirection to `/dev/null` does nothing that a rule could be about.
        let is_idle = |command: &Command| {
            call.kind == Kind::Shell && command.argv.is_empty() && command.files.is_empty() && command.hosts.is_empty()
        };
        for command in call.facts.commands.iter().filter(|command| !is_idle(command)) {
            let line = || command.argv.join(" ");
            self.weigh(Subject { command, file: None }, builtin::on_command(command), line);
            for file in &command.files {
                self.weigh(Subject { command, file: Some(file) }, builtin::on_file(call, file), || {
                    file.path.to_string()
                });
            }
        }
        let whole = Subject { command: &Command::default(), file: None };
        let marker = builtin::writes_marker(call).then_some(&catalog::SECRETS_MARKER);
        if marker.is_some() || call.facts.commands.iter().all(is_idle) {
            self.weigh(whole, marker, String::new);
        }
        if let Some(why) = &call.facts.unreadable {
            self.weigh(whole, [&catalog::UNREADABLE], || why.to_string());
        }
    }

    /// Notes each layer's first rule that matches `subject`, and the built-in rules that still stand.
    fn weigh(
        &mut self,
        subject: Subject<'_>,
        broken: impl IntoIterator<Item = &'static Builtin>,
        describe: impl Fn() -> String,
    ) {
        let mut replaced = false;
        for layer in &mut self.layers {
            if self.overrun.is_some() {
                break;
            }
            let deadline = Instant::now() + self.time_left;
            if let Some(rule) = layer.rules.iter().find(|rule| rule.matches(subject, self.call, deadline)) {
                replaced |= layer.replaces_builtin;
                if !layer.matched.iter().any(|known| known.id == rule.id)
                    && !layer.is_shadowed(rule, subject, self.call, deadline)
                {
                    layer.matched.push(rule);
                }
            }
            self.time_left = deadline.saturating_duration_since(Instant::now());
            self.overrun = self.time_left.is_zero().then_some(layer.policy_id);
        }
        for rule in broken {
            let stands = rule.protects_gate() || (!replaced && self.policy.enables(rule));
            if stands && !self.broken.iter().any(|(known, _)| known.id == rule.id) {
                self.broken.push((rule, describe()));
            }
        }
    }
}

impl<'a> Layer<'a> {
    fn new(policy_id: &'static str, file: &'a RulesFile, policy: &Loaded, call: &Call<'_>, step: &Step<'_>) -> Self {
        let replaces_builtin = policy.authority().is_some_and(|authority| std::ptr::eq(authority, file));
        let rules = file.rules().filter(|rule| rule.applies_to(call, step)).collect();
        Self { policy_id, file, rules, replaces_builtin, matched: Vec::new() }
    }

    /// Whether a broad `rule` meets a subject that earlier rules have already dealt with. After
    /// `path = "docs/**"` allows a write, a later `tool = "Write"` must not deny the same write.
    fn is_shadowed(&self, rule: &Rule, subject: Subject<'_>, call: &Call<'_>, deadline: Instant) -> bool {
        let earlier = || self.rules.iter().take_while(|earlier| earlier.id != rule.id);
        let command = subject.command;
        let is_covered =
            |file| earlier().any(|earlier| earlier.matches(Subject { command, file: Some(file) }, call, deadline));
        subject.file.is_none()
            && command.hazards.is_empty()
            && !command.files.is_empty()
            && command.files.iter().all(is_covered)
    }

    fn verdicts(&self, call: &Call<'_>) -> impl Iterator<Item = Verdict> {
        let unmatched = call.kind == Kind::Custom && !self.matched.iter().any(|rule| rule.names_tool(call.tool));
        let restricting =
            self.file.rules().find(|rule| unmatched && rule.names_tool(call.tool) && rule.restricts_its_tool());
        let refusal = restricting.map(|rule| {
            let reason =
                format!("The rules list what {} may do, and this call matches none of them.", shown(call.tool));
            Verdict {
                code: Some("no_matching_rule".into()),
                ..Verdict::by(self.policy_id, &rule.id, Ruling::Deny, reason)
            }
        });
        self.matched.iter().map(|rule| self.verdict(rule, call)).chain(refusal)
    }

    fn verdict(&self, rule: &Rule, call: &Call<'_>) -> Verdict {
        let reason = rule
            .reason
            .clone()
            .unwrap_or_else(|| format!("The rule {} applies to this call ({}).", rule.id, rule.summary()));
        let verdict = Verdict {
            self_approval: rule.self_approval,
            ..Verdict::by(self.policy_id, &rule.id, rule.decision.into(), reason)
        };
        let template = rule.effect.as_ref().filter(|_| rule.decision != Decision::Deny);
        match template.map(|template| template.render(call.arguments)) {
            None => verdict,
            Some(Ok(key)) => {
                let (error_means_not_run, max_attempts) = (rule.error_means_not_run, rule.max_attempts.map(u32::from));
                Verdict { effect: Some(Effect { key, error_means_not_run, max_attempts }), ..verdict }
            }
            Some(Err(name)) => Verdict {
                ruling: Ruling::Deny,
                code: Some(MISSING_ARGUMENT.into()),
                reason: format!(
                    "The argument `{name}` names this call's effect, but it is missing, or is not a whole number or a text of at most {LONGEST_VALUE} bytes."
                ),
                ..verdict
            },
        }
    }
}

impl From<Decision> for Ruling {
    fn from(decision: Decision) -> Self {
        match decision {
            Decision::Allow => Self::Allow,
            Decision::Ask => Self::Ask,
            Decision::Approve => Self::Approve,
            Decision::Deny => Self::Deny,
        }
    }
}

/// The denial of a call whose effect has no key, or that has two effects.
fn untrackable(verdicts: &[Verdict]) -> Option<Verdict> {
    if let Some(keyless) = verdicts.iter().find(|verdict| verdict.code.as_deref() == Some(MISSING_ARGUMENT)) {
        return Some(keyless.clone());
    }
    let mut effects = verdicts.iter().filter_map(|verdict| Some((verdict, verdict.effect.as_ref()?)));
    let (_, first) = effects.next()?;
    let (second, _) = effects.find(|(_, other)| other.key != first.key)?;
    let reason = "This call has two effects, and each must be tracked by itself: make two calls.".to_owned();
    Some(Verdict { ruling: Ruling::Deny, code: Some("several_effects".into()), reason, ..second.clone() })
}

/// The strictest of `verdicts` once waivers are applied, with the call's effect. The first wins a tie.
fn strictest(verdicts: Vec<Verdict>, waived: &[String]) -> Verdict {
    let effect = verdicts.iter().find_map(|verdict| verdict.effect.clone());
    let waive = |verdict: Verdict| {
        let is_waived = verdict.rule.as_ref().is_some_and(|rule| waived.contains(&rule.rule_id));
        if is_waived && matches!(verdict.ruling, Ruling::Ask | Ruling::Approve) { set_aside(verdict) } else { verdict }
    };
    let verdicts: Vec<Verdict> = verdicts.into_iter().map(waive).collect();
    let self_approval = verdicts.iter().all(|verdict| verdict.self_approval || !verdict.ruling.stops());
    let rank = |verdict: &Verdict| (verdict.ruling.strictness(), verdict.set_aside.is_some(), verdict.effect.is_some());
    let mut verdict = verdicts.into_iter().rev().max_by_key(rank).unwrap_or_default();
    verdict.self_approval &= self_approval;
    // A host's prompt reports no refusal, so it cannot guard a reservation.
    if effect.is_some() && verdict.ruling == Ruling::Ask {
        verdict.ruling = Ruling::Approve;
    }
    verdict.effect = effect;
    verdict
}

fn set_aside(mut verdict: Verdict) -> Verdict {
    if verdict.ruling != Ruling::Allow {
        verdict.set_aside = Some(std::mem::take(&mut verdict.ruling));
    }
    verdict
}

fn conclude(mut verdict: Verdict) -> Verdict {
    if verdict.ruling == Ruling::Deny {
        verdict.effect = None;
        let stop = if verdict.reason.ends_with(['.', '!', '?']) { "" } else { "." };
        verdict.reason = format!("{}{stop} {NO_WORKAROUND}", verdict.reason);
    }
    verdict
}

fn builtin_verdict(rule: &Builtin, subject: &str) -> Verdict {
    let subject = if subject.is_empty() { String::new() } else { format!(" ({})", shown(subject)) };
    Verdict::by(BUILTIN, rule.id, rule.ruling(), format!("This call {}{subject}. {}", rule.does, rule.instead))
}

/// The agent's own text, fit for a reason, which is shown and stored.
fn shown(subject: &str) -> String {
    let masked = secrets::mask(&subject[..subject.floor_char_boundary(4096)]);
    text::printable(&text::shorten(&masked, 160)).into_owned()
}
