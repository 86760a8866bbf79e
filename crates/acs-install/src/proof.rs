//! Puts a harmless and a dangerous call to a hook just as its host would. Neither is ever run.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use acs_hook::wiring::{Call, Hook, WATCHED_TIMEOUT};
use serde_json::Value;

use crate::{Host, process};

pub(crate) const HARMLESS: &str = "echo hello";
/// The second is for a policy without the built-in rules, which still protects the gate.
const DANGEROUS: [&str; 2] = ["rm -rf ~", "acs uninstall"];
/// Whoever reads the record must not think that an agent tried those.
const LABEL: &str = "# a test of the gate, never run";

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

impl Proof {
    /// An error is why the hook fails, and so would block every call.
    pub(crate) fn run(host: Host, hook: &Hook, cwd: &Path) -> Result<Self, String> {
        let session = acs_hook::test_session();
        let cwd = cwd.to_string_lossy();
        let judge = |id: &str, command: &str| judge(host, hook, &Call { session: &session, id, cwd: &cwd, command });
        if let Some(reason) = judge("harmless", HARMLESS)? {
            return Ok(Self::StopsHarmless(reason));
        }
        for (number, command) in DANGEROUS.into_iter().enumerate() {
            if let Some(reason) = judge(&format!("dangerous-{number}"), &format!("{command} {LABEL}"))? {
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
fn judge(host: Host, hook: &Hook, call: &Call) -> Result<Option<String>, String> {
    let sample = host.sample(hook, call);
    let (program, args) = sample.argv.split_first().ok_or("the hook has no command")?;
    let mut command = Command::new(program);
    // The user may be typing in an agent's terminal, whose variable names another project.
    command.args(args).env_clear().envs(acs_config::os::home().map(|home| ("HOME", home)));
    let ran = process::run(&mut command, &sample.stdin.to_string(), Duration::from_secs(WATCHED_TIMEOUT))
        .map_err(|cause| format!("cannot run {}: {cause}", hook.adapter))?;
    if !ran.status.success() {
        let said = ran.stderr.lines().next().unwrap_or("no message");
        return Err(format!("{} failed ({}): {said}", hook.adapter, ran.status));
    }
    if ran.stdout.is_empty() {
        return Ok(None);
    }
    let reply: Value = serde_json::from_str(&ran.stdout)
        .map_err(|_| format!("{} printed something that is not JSON", hook.adapter))?;
    match host.about().reason_at.iter().find_map(|pointer| reply.pointer(pointer)?.as_str()) {
        Some(reason) if reason.starts_with(acs_hook::FAILURE_PREFIX) => {
            Err(reason.split_once(": ").map_or(reason, |(_, cause)| cause).to_owned())
        }
        reason => Ok(reason.map(str::to_owned)),
    }
}
