//! From an event to what the host is told: the Guardian's verdict or else the posture, degraded
//! toward deny wherever the host cannot carry it out.

use std::time::{Duration, Instant};

use acs_client::Fault;
use acs_config::audit_log::{Event as AuditEvent, FailureMode};
use acs_config::{HookConfig, Layout, os};
use acs_core::{Failure, FailureClass, Method};

use crate::audit::Audit;
use crate::host::{Action, Event, Gate, Host, Installation, Payload, ReplyContext, Unreadable};
use crate::outputs::{self, Skeleton};
use crate::session::HookSession;
use crate::settings::Settings;
use crate::spool;
use crate::steps::{Steps, Verdict};

/// Hosts wait only about three seconds for a hook while they exit.
const SESSION_END_LIMIT: Duration = Duration::from_millis(2500);
/// Most remedies say "try again", which must not make an agent pay or send twice.
const RESULT_WITHHELD: &str = "the result was withheld (the tool did run: do not repeat it if it changes anything)";

/// What the host is to do, and what its user should be shown.
#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) action: Action,
    pub(crate) notice: Option<String>,
}

impl Answer {
    pub(crate) const PASS: Self = Self { action: Action::Pass, notice: None };
}

/// Works out the answer to one event.
pub(crate) struct Responder<'a> {
    pub(crate) host: &'static dyn Host,
    pub(crate) context: &'a ReplyContext<'a>,
    pub(crate) audit: &'a Audit,
}

impl Responder<'_> {
    /// Puts `event` before the Guardian.
    pub(crate) fn to_event(
        &self,
        event: Event,
        payload: &Payload,
        settings: Result<&Settings, &Fault>,
        started: Instant,
    ) -> Answer {
        let settings = match settings {
            Ok(settings) => settings,
            Err(fault) => return self.block(fault, skeleton_of(event).as_ref()),
        };
        if settings.environment.is_disabled {
            self.audit.note(AuditEvent::AdapterDisabled, None, "ACS_DISABLED=1 turned the gate off");
            return self.proceed_ungated("ACS_DISABLED=1 is set", "disabled", settings).unwrap_or(Answer::PASS);
        }
        let Some(host_session) = payload.text("session_id") else {
            return self.block(&Unreadable::Member("session_id").into(), skeleton_of(event).as_ref());
        };
        let limit = if matches!(event, Event::SessionEnd(_)) { SESSION_END_LIMIT } else { Duration::MAX };
        let deadline = started + settings.config.hook.timeout().min(limit);
        let session = match HookSession::join(self.host, host_session, payload, settings, self.audit, deadline) {
            Ok(session) => session,
            Err(fault) => return self.block(&fault, skeleton_of(event).as_ref()),
        };
        let mut steps = Steps {
            session,
            can_ask: self.host.can_ask(self.context),
            is_unattended: self.host.is_unattended(payload),
            can_rewrite: self.context.hook.rewrites,
            can_stop: self.context.hook.gate != Gate::Nothing,
            skeleton: None,
            notice: None,
        };
        let verdict = if settings.environment.skips_guardian {
            let failure = Failure::absent(FailureClass::HandshakeFailure, "ACS_HANDSHAKE turned the handshake off");
            Err(Fault::from(failure).mended_by("Unset it, so that the Guardian is asked."))
        } else {
            steps.decide(event)
        };
        let mut answer = match verdict {
            Ok(verdict) => self.apply_verdict(verdict, &steps),
            Err(fault) => self.apply_posture(fault, &mut steps, settings),
        };
        if matches!(answer.action, Action::Pass | Action::Rewrite(_)) {
            answer.notice = answer.notice.or(steps.notice);
        }
        if answer.notice.is_none() && self.shows_notices() {
            answer.notice = self.audit.take_warning();
        }
        answer
    }

    /// Keeps the host from loading settings that would turn the gate off. The Guardian has no say in that.
    pub(crate) fn to_settings_change(&self, payload: &Payload, settings: Option<&Settings>) -> Answer {
        let usual = || os::home().map(|home| Layout::new(&home, &HookConfig::default()));
        let layout = settings.map(|settings| settings.layout.clone()).or_else(usual);
        let config = settings.map(|settings| &settings.config);
        let installation = layout.and_then(|layout| Installation::of(self.host.name(), layout, config));
        let objection = installation.and_then(|installation| self.host.objects_to_settings(payload, &installation));
        let Some(objection) = objection else { return Answer::PASS };
        self.audit.note(AuditEvent::SettingsChangeBlocked, None, &objection);
        let reason = format!(
            "ACS: the changed settings were not loaded, because {objection}. This session stays gated, but a new one \
             will not be. Run `acs doctor` in a terminal, or `acs uninstall` if you mean to remove the gate."
        );
        Answer { action: Action::Block(reason.clone()), notice: Some(reason) }
    }

    /// The answer to a step that got no decision and may not go on.
    pub(crate) fn block(&self, fault: &Fault, skeleton: Option<&Skeleton>) -> Answer {
        self.audit.failure(fault, FailureMode::FailClosed);
        match self.context.hook.gate {
            Gate::Call | Gate::Prompt => self.stop(fault.message("this was blocked"), None),
            Gate::Result => self.stop(fault.message(RESULT_WITHHELD), skeleton),
            Gate::Nothing => {
                let notice = self.shows_notices().then(|| fault.message("prompts and tool calls will be blocked"));
                Answer { action: Action::Pass, notice }
            }
        }
    }

    fn apply_posture(&self, mut fault: Fault, steps: &mut Steps, settings: &Settings) -> Answer {
        let class = fault.failure.class;
        steps.session.update(|record| *record.session.failures.entry(class).or_default() += 1);
        let posture = settings.posture_after(&fault);
        if fault.failure.proceeds(posture, steps.session.state().declared_posture) {
            match self.proceed_ungated(&fault.failure.cause, fault.underlying_class().as_str(), settings) {
                Ok(answer) => {
                    self.audit.failure(&fault, FailureMode::FailOpen);
                    return answer;
                }
                Err(error) => {
                    let folder = settings.layout.state_dir.display();
                    fault.failure.cause += &format!(", and the gap cannot be noted in {folder}: {error}");
                    fault =
                        fault.mended_by("Nothing runs ungated without a record. Free some space or mend that folder.");
                }
            }
        }
        self.block(&fault, steps.skeleton.as_ref())
    }

    /// Lets the step go on, once it is certain that the Guardian will hear of that.
    fn proceed_ungated(&self, why: &str, cause: &str, settings: &Settings) -> std::io::Result<Answer> {
        let session_id = self.audit.subject().session_id.clone().unwrap_or_default();
        spool::add(&settings.layout, &session_id, cause, acs_config::now())?;
        let notice =
            format!("ACS: this agent is running ungated, because {why}. The gap is being recorded; see `acs doctor`.");
        Ok(Answer { action: Action::Pass, notice: self.shows_notices().then_some(notice) })
    }

    fn apply_verdict(&self, verdict: Verdict, steps: &Steps) -> Answer {
        let go_on = |action| Answer { action, notice: None };
        let reason = match verdict {
            Verdict::Allow => return Answer::PASS,
            Verdict::Ask(reason) if steps.can_ask => return go_on(Action::Ask(reason)),
            Verdict::Modify(Ok(value), _) if steps.can_rewrite => return go_on(Action::Rewrite(value)),
            Verdict::Deny(reason) => reason,
            Verdict::Ask(reason) => {
                format!(
                    "{reason} (This agent cannot prompt here, so it was stopped. Once a person approves, try the same again.)"
                )
            }
            Verdict::Modify(new, reason) => {
                let (event, why) = match new {
                    Ok(_) => (AuditEvent::ModifyUnsupported, "this agent cannot apply a change here".to_owned()),
                    Err(error) => (AuditEvent::ModifyInvalid, error.to_string()),
                };
                self.audit.note(event, None, &why);
                format!("{reason} (The Guardian allowed this only with a change, and {why}.)")
            }
        };
        if self.context.hook.gate == Gate::Nothing {
            self.audit.note(
                AuditEvent::DecisionNotEnforced,
                None,
                "the host cannot stop or change anything at this event",
            );
        }
        self.stop(reason, steps.skeleton.as_ref())
    }

    fn stop(&self, reason: String, skeleton: Option<&Skeleton>) -> Answer {
        let action = match self.context.hook.gate {
            Gate::Call | Gate::Prompt => Action::Block(reason),
            Gate::Result => Action::Withhold { stand_in: skeleton.map(|skeleton| skeleton.stand_in(&reason)), reason },
            Gate::Nothing => {
                let notice =
                    format!("ACS: the Guardian objected to something that this agent cannot take back. {reason}");
                return Answer { action: Action::Pass, notice: Some(notice) };
            }
        };
        Answer { action, notice: None }
    }

    /// A warning at the start and before each action is enough; one at every event would be noise.
    fn shows_notices(&self) -> bool {
        matches!(self.context.hook.gate, Gate::Call | Gate::Prompt)
            || self.audit.subject().method == Some(Method::SessionStart)
    }
}

/// The shape of a result that is withheld before it could be sent.
fn skeleton_of(event: Event) -> Option<Skeleton> {
    let Event::Finished(finished) = event else {
        return None;
    };
    Some(outputs::split(finished.response, finished.main).1)
}
