//! Which agents are gated, for `acs status`. It only reads files; `doctor` also runs each hook.

use std::path::Path;

use acs_config::Config;
use acs_core::Timestamp;
use acs_wiring::{HookCommand, HostWiring};
use serde::Serialize;

use crate::error::Error;
use crate::host_settings::HostSettings;
use crate::local_system::LocalSystem;
use crate::programs;
use crate::target::Target;

/// One agent that is wired or found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AgentStatus {
    /// Such as `claude-code`.
    pub id: &'static str,
    /// Such as `Claude Code`.
    pub name: &'static str,
    /// Whether its hook is wired, and nothing is seen to be wrong with that.
    pub gated: bool,
    /// What is wrong with its hook.
    pub problem: Option<String>,
    /// When one of its calls last got a decision.
    pub last_gated: Option<Timestamp>,
}

/// Each of the `known` hosts that is wired or found, as seen from the working folder.
///
/// # Errors
/// There is no home folder.
pub fn agents(known: &[HostWiring]) -> Result<Vec<AgentStatus>, Error> {
    let mut system = LocalSystem::current()?;
    if let Ok(cwd) = std::env::current_dir() {
        system = system.working_in(&cwd);
    }
    Ok(known.iter().filter_map(|&host| status(host, &system)).collect())
}

fn status(host: HostWiring, system: &LocalSystem) -> Option<AgentStatus> {
    let info = host.info();
    let mut status = AgentStatus { id: info.id, name: info.name, gated: false, problem: None, last_gated: None };
    // Where IT gates a host, the user's own hook makes no difference.
    for target in [&Target::this_machine(), &Target::User] {
        let site = HostSettings { host, system, target };
        match site.wired() {
            Ok(None) => continue,
            Ok(Some(hook)) => {
                let config = Config::load(Some(Path::new(&hook.config)));
                let last_gated = config.as_ref().ok().and_then(|config| config.layout().last_gated(info.id));
                status.last_gated = last_gated.map(Timestamp::from);
                let broken_config = config.err().filter(|_| !hook.config.is_empty());
                status.problem = problem(site, &hook).or(broken_config.map(|error| error.to_string()));
                status.gated = status.problem.is_none();
            }
            Err(error) if site.may_name_adapter() => status.problem = Some(error.to_string()),
            Err(_) => continue,
        }
        return Some(status);
    }
    system.has(host).then_some(status)
}

fn problem(site: HostSettings, hook: &HookCommand) -> Option<String> {
    if let Some(obstacle) = site.host.obstacles(site.system, site.target.scope(), hook).first() {
        return Some(format!("not gated: {}", obstacle.problem));
    }
    let adapter = Path::new(&hook.adapter);
    if !adapter.is_file() {
        return Some(format!("{} is missing, so every call is blocked", site.system.show(adapter)));
    }
    let is_local = Config::load(Some(Path::new(&hook.config))).is_ok_and(|config| config.hook.url.is_empty());
    let guardian = programs::guardian_program(hook);
    if is_local && !guardian.is_file() {
        return Some(format!("{} is missing, so no Guardian can start", site.system.show(&guardian)));
    }
    match site.repair(hook) {
        Ok(plan) => plan.changes().next().map(|change| {
            format!("our entries in {} are incomplete, altered or from another release", site.system.show(&change.path))
        }),
        Err(error) => Some(error.to_string()),
    }
}
