//! Which agents are gated, for `acs status`. It only reads files; `doctor` also runs each hook.

use std::path::Path;

use acs_config::Config;
use acs_core::Timestamp;
use acs_wiring::{HookCommand, HostWiring};
use serde::Serialize;

use crate::config::user_config;
use crate::error::Error;
use crate::host_settings::HostSettings;
use crate::journal::Journal;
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

/// The same for a process that lacks the user's variables. The journal says where those have moved a host's settings.
///
/// # Errors
/// There is no home folder.
pub fn agents_anywhere(known: &[HostWiring]) -> Result<Vec<AgentStatus>, Error> {
    let system = LocalSystem::current()?;
    let layout = Config::load(Some(&user_config(&system, known))).map(|config| config.layout());
    let journal = layout.ok().and_then(|layout| Journal::for_user(&layout).ok()).unwrap_or_default();
    let best = |&host: &HostWiring| {
        let usual = status(host, &system);
        if usual.as_ref().is_some_and(|usual| usual.gated || usual.problem.is_some()) {
            return usual;
        }
        where_moved(host, &system, &journal).or(usual)
    };
    Ok(known.iter().filter_map(best).collect())
}

/// The status of `host` with its variable, such as `CODEX_HOME`, as it was at the install.
fn where_moved(host: HostWiring, system: &LocalSystem, journal: &Journal) -> Option<AgentStatus> {
    let (variable, _) = host.info().moved_by.first()?;
    let wired = journal.records.iter().filter(|(_, record)| record.host == host.info().id);
    // A settings file is at most two folders below what the variable names.
    let folders = wired.flat_map(|(path, _)| path.ancestors().skip(1).take(2));
    let mut statuses = folders.filter_map(|folder| status(host, &system.clone().with_var(variable, folder)));
    statuses.find(|status| status.gated || status.problem.is_some())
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
