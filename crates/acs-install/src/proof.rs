//! Puts a harmless and a dangerous call to a hook just as its host would. Neither is ever run.

use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use acs_client::FAILURE_PREFIX;
use acs_client::probe::{self, DANGEROUS, HARMLESS, LABEL};
use acs_config::os;
use acs_wiring::{HookCommand, Invocation, SampleCall, WATCHED_TIMEOUT};
use serde_json::Value;

use crate::process;
use acs_wiring::HostWiring;

/// What a working hook made of the calls.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Proof {
    /// The harmless call passed, and this one was stopped for this reason.
    Holds { command: &'static str, reason: String },
    /// The Guardian stopped the harmless call, for this reason.
    StopsHarmless(String),
    /// The dangerous calls passed.
    StopsNothing,
}

/// Why a hook fails, and so would block every call.
#[derive(Debug, thiserror::Error)]
pub(crate) enum HookFailure {
    #[error("cannot run {adapter}: {cause}")]
    Run { adapter: String, cause: io::Error },
    #[error("{adapter} failed ({status}): {message}")]
    Exit { adapter: String, status: ExitStatus, message: String },
    #[error("{adapter} printed something that is not JSON")]
    NotJson { adapter: String },
    /// The adapter ran, and said why it got no decision.
    #[error("{0}")]
    NoDecision(String),
}

impl Proof {
    pub(crate) fn run(host: HostWiring, hook: &HookCommand, cwd: &Path) -> Result<Self, HookFailure> {
        let session = probe::test_session();
        let cwd = cwd.to_string_lossy();
        let judge =
            |id: &str, command: &str| judge(host, hook, &SampleCall { session: &session, id, cwd: &cwd, command });
        if let Some(reason) = judge("harmless", HARMLESS)? {
            return Ok(Self::StopsHarmless(reason));
        }
        for (number, command) in DANGEROUS.into_iter().enumerate() {
            if let Some(reason) = judge(&format!("dangerous-{number}"), &format!("{command}{LABEL}"))? {
                return Ok(Self::Holds { command, reason });
            }
        }
        Ok(Self::StopsNothing)
    }

    /// What is wrong, if anything, and what mends it.
    pub(crate) fn flaw(&self) -> Option<(String, &'static str)> {
        match self {
            Self::Holds { .. } => None,
            Self::StopsHarmless(reason) => Some((
                format!("the Guardian stopped `{HARMLESS}`: {reason}"),
                "mend what it names, or run `acs uninstall` to turn the gate off",
            )),
            Self::StopsNothing => Some((
                format!("`{}` was let through", DANGEROUS[0]),
                "check the Guardian's rules; with on_failure = \"proceed\", check that it is up",
            )),
        }
    }

    /// A remark for a proof that holds only at the second try.
    pub(crate) fn leniency(&self) -> Option<String> {
        let is_lenient = matches!(self, Self::Holds { command, .. } if *command != DANGEROUS[0]);
        is_lenient.then(|| format!("the rules let `{}` through", DANGEROUS[0]))
    }
}

/// A message that was written for an agent, without the advice that follows it.
pub(crate) fn first_sentence(message: &str) -> &str {
    message.split(". ").next().unwrap_or(message).trim_end_matches('.')
}

/// The reason for which `call` is stopped, if it is.
fn judge(host: HostWiring, hook: &HookCommand, call: &SampleCall) -> Result<Option<String>, HookFailure> {
    let sample = host.sample(hook, call);
    let mut command = command_of(&sample.invocation);
    // The user may be typing in an agent's terminal, whose variable names another project.
    command.env_clear().envs(os::home().map(|home| ("HOME", home)));
    let adapter = hook.adapter.clone();
    let ran = match process::run(&mut command, &sample.stdin.to_string(), Duration::from_secs(WATCHED_TIMEOUT)) {
        Ok(ran) => ran,
        Err(cause) => return Err(HookFailure::Run { adapter, cause }),
    };
    if !ran.status.success() {
        let message = ran.stderr.lines().next().unwrap_or("no message").to_owned();
        return Err(HookFailure::Exit { adapter, status: ran.status, message });
    }
    if ran.stdout.is_empty() {
        return Ok(None);
    }
    let reply: Value = serde_json::from_str(&ran.stdout).map_err(|_| HookFailure::NotJson { adapter })?;
    match host.info().reason_at.iter().find_map(|pointer| reply.pointer(pointer)?.as_str()) {
        Some(reason) if reason.starts_with(FAILURE_PREFIX) => {
            let cause = reason.split_once(": ").map_or(reason, |(_, cause)| cause);
            Err(HookFailure::NoDecision(cause.to_owned()))
        }
        reason => Ok(reason.map(str::to_owned)),
    }
}

fn command_of(invocation: &Invocation) -> Command {
    match invocation {
        Invocation::Shell(line) => os::shell_command(line),
        Invocation::Direct(hook) => {
            let [program, args @ ..] = hook.argv();
            let mut command = Command::new(program);
            command.args(args);
            command
        }
    }
}
