//! Asks the local Guardian about the rules on this machine, for a client that uses a remote one.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use acs_config::{Config, file, os};
use acs_core::local_rules::{Actor, FINDINGS, FINDINGS_ONLY, LocalFinding};
use acs_core::{CallContext, Decided, Failure, FailureClass, Method, canonical, json};
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use crate::connection::Connection;
use crate::fault::Fault;
use crate::handshake::SessionOptions;
use crate::session::Session;
use crate::state::SessionState;

/// The time that the local Guardian gets even if the remote one has used up the hook's own.
const LEAST_TIME: Duration = Duration::from_secs(1);
const MAX_ACTOR_BYTES: u64 = 1 << 20;
/// A larger file is taken to hold rules.
const MOST_BYTES_OF_COMMENTS: u64 = 64 << 10;

/// The way to the local Guardian that holds those rules.
pub struct LocalRules {
    config: Config,
    host: &'static str,
    deadline: Instant,
}

impl LocalRules {
    /// `None` if the local Guardian decides anyway, or if this machine has no rules. Then no process is started.
    pub fn find(config: &Config, host: &'static str, context: &CallContext, deadline: Instant) -> Option<Self> {
        let is_needed = !config.hook.url.is_empty() && has_local_rules(config, context);
        is_needed.then(|| Self { config: config.beside_remote(), host, deadline })
    }

    /// What they say against a call. Nothing is recorded.
    pub fn findings(&self, payload: &Value, context: &CallContext) -> Result<Vec<LocalFinding>, Fault> {
        let mut config = self.config.clone();
        config.hook.handshake = false;
        let answer = self.ask(&config, payload, context, true)?;
        Vec::deserialize(&answer.policy_data[FINDINGS]).map_err(|_| {
            let cause = format!("the local Guardian did not judge the rules on this machine: {}", answer.reason);
            Failure::blocking(FailureClass::Unreachable, cause).into()
        })
    }

    /// Their own decision, with an approval in the store on this machine. It is for when the remote Guardian does not
    /// count the findings.
    pub fn decide(&self, payload: &Value, context: &CallContext) -> Result<Decided, Fault> {
        self.ask(&self.config, payload, &CallContext { local_findings: Vec::new(), ..context.clone() }, false)
    }

    fn ask(
        &self,
        config: &Config,
        payload: &Value,
        context: &CallContext,
        only_findings: bool,
    ) -> Result<Decided, Fault> {
        let state = SessionState::new(Uuid::new_v4().to_string(), self.host.to_owned());
        let mut session = Session::new(Connection::new(config)?, SessionOptions::new(self.host), state);
        let deadline = self.deadline.max(Instant::now() + LEAST_TIME);
        session.ensure_open(deadline)?;
        let mut request = session.request(Method::ToolCallRequest, payload.clone());
        request.set_context(context);
        request.extend(FINDINGS_ONLY, only_findings.into());
        let answered = session.send(&mut request, deadline)?;
        let unjudged = || Failure::blocking(FailureClass::Unreachable, "the local Guardian does not judge tool calls");
        Ok(answered.ok_or_else(unjudged)?.answer)
    }
}

/// Who the remote Guardian last took the user for. It stands in while that Guardian is away, and in `acs check`.
#[must_use]
pub fn last_actor(config: &Config) -> Option<Actor> {
    serde_json::from_str(&file::read_text(&actor_file(config), MAX_ACTOR_BYTES).ok()?).ok()
}

/// The actor of a session, which is kept for later, or else the last one.
pub fn actor(config: &Config, of_session: Option<&Actor>) -> Option<Actor> {
    let last = last_actor(config);
    let Some(actor) = of_session else { return last };
    if last.as_ref() != Some(actor) {
        // Without the copy, the config's own `environment` and the login name stand in.
        let _ = file::replace_private(&actor_file(config), json::to_value(actor).to_string().as_bytes());
    }
    Some(actor.clone())
}

fn actor_file(config: &Config) -> PathBuf {
    let guardian = canonical::hash_bytes(format!("{:?} {:?}", config.hook.url, config.hook.key_id).as_bytes());
    config.layout().state_dir.join(format!("actor.{}.v1.json", &guardian[..16]))
}

/// Whether IT, the user or a project of this call may have rules on this machine.
#[must_use]
pub fn has_local_rules(config: &Config, context: &CallContext) -> bool {
    let layout = config.layout();
    let managed = os::managed_dir();
    let projects = context.roots.iter().map(|root| Path::new(root).join(".acs/rules.toml"));
    let own_file = config.guardian.rules.clone().unwrap_or_else(|| layout.rules_file());
    let own_folder = config.guardian.policy_dir.clone().unwrap_or_else(|| layout.policy_dir());
    // A file of IT's that has been emptied or removed stays in force by its last good copy.
    let has_copy = || [true, false].into_iter().any(|is_managed| layout.last_good_policy(is_managed).exists());
    let has_entries = |folder: &PathBuf| match folder.read_dir() {
        Ok(mut entries) => entries.next().is_some(),
        Err(error) => !is_absent(&error),
    };
    [managed.join("rules.toml"), own_file].into_iter().chain(projects).any(|file| may_hold_rules(&file))
        || [managed.join("policy"), own_folder].iter().any(has_entries)
        || (managed.exists() && has_copy())
}

/// A file of only comments holds none. An empty one may be about to be written.
fn may_hold_rules(path: &Path) -> bool {
    match file::read_text(path, MOST_BYTES_OF_COMMENTS) {
        Ok(text) => {
            text.is_empty() || text.lines().map(str::trim).any(|line| !line.is_empty() && !line.starts_with('#'))
        }
        Err(error) => !is_absent(&error) || path.is_symlink(),
    }
}

fn is_absent(error: &std::io::Error) -> bool {
    matches!(error.kind(), std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory)
}
