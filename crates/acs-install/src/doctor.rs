//! `acs doctor`: is the gate really on? It follows a call from each host's settings to the Guardian.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use acs_client::probe;
use acs_client::probe::{HARMLESS, Health};
use acs_config::{Config, local, os, secret};
use acs_core::text::printable;
use acs_wiring::{HookCommand, Scope, System};

use crate::checks::{self, Version};
use crate::error::Error;
use crate::host_settings::HostSettings;
use crate::local_system::LocalSystem;
use crate::programs;
use crate::proof::{Proof, first_sentence};
use crate::report::{Level, Report};
use crate::target::Target;
use acs_wiring::HostWiring;

const GUARDIAN: &str = "Guardian";
const START_TIMEOUT: Duration = Duration::from_secs(20);

/// Checks the `named` hosts, or with none each `known` one that is found or wired.
///
/// # Errors
/// There is no home folder or no working folder.
pub fn doctor(known: &[HostWiring], named: &[HostWiring]) -> Result<Report, Error> {
    let cwd = std::env::current_dir().map_err(Error::io("find", Path::new("the working folder")))?;
    let system = LocalSystem::current()?.working_in(&cwd);
    let mut doctor = Doctor { system: &system, cwd: &cwd, configs: BTreeMap::new(), report: Report::default() };
    for &host in if named.is_empty() { known } else { named } {
        doctor.host(host, !named.is_empty());
    }
    let Doctor { configs, mut report, .. } = doctor;
    for (path, hook) in configs {
        guardian(&path, &hook, &system, &mut report);
    }
    if report.lines().is_empty() {
        report.fail("Agents", "none is gated, and none was found").remedy("run `acs install HOST`");
    }
    Ok(report)
}

struct Doctor<'a> {
    system: &'a LocalSystem,
    cwd: &'a Path,
    /// Each config file that a hook names, with one such hook.
    configs: BTreeMap<PathBuf, HookCommand>,
    report: Report,
}

impl Doctor<'_> {
    fn host(&mut self, host: HostWiring, is_named: bool) {
        let info = host.info();
        let system = self.system;
        let managed = Target::this_machine();
        let sites = [&managed, &Target::User].map(|target| HostSettings { host, system, target });
        let mut seen = false;
        for site in sites {
            match site.wired() {
                Ok(None) => continue,
                // Where IT gates a host, it may have turned the user's own hook off on purpose.
                Ok(Some(hook)) if seen && !host.obstacles(system, Scope::User, &hook).is_empty() => {}
                Ok(Some(hook)) => self.wired(site, &hook),
                Err(error) => self.unloadable(site, error),
            }
            seen = true;
        }
        if !seen && (is_named || system.has(host)) {
            let problem = format!("not gated: no hook in {}", system.show(&sites[1].path()));
            self.report.fail(info.name, problem).remedy(install_again(sites[1]));
        }
    }

    fn wired(&mut self, site: HostSettings, hook: &HookCommand) {
        let name = site.host.info().name;
        self.settings(site, hook);
        if !checks::report_obstacles(site, hook, Level::Failure, &mut self.report) {
            self.report.ok(name, "nothing here turns hooks off");
        }
        self.version(site);
        match checks::version_of(Path::new(&hook.adapter)) {
            Ok(version) => {
                self.report.ok(name, format!("{} {version} runs", self.system.show(Path::new(&hook.adapter))));
                // npm upgrades its own copy of the programs, and not the hooks'.
                let ours = env!("CARGO_PKG_VERSION");
                if Some(version.as_str()) != ours.split(['-', '+']).next() {
                    let problem = format!("its hook is of version {version}, and this acs of {ours}");
                    self.report.warn(name, problem).remedy(install_again(site));
                }
                self.proof(site, hook);
            }
            Err(cause) => {
                let problem = format!("{} does not run: {cause}", hook.adapter);
                self.report.fail(name, problem).remedy(install_again(site));
            }
        }
        if !hook.config.is_empty() {
            self.last_call(site, hook);
            self.configs.entry(hook.config.clone().into()).or_insert_with(|| hook.clone());
        }
    }

    /// The settings are sound if installing the same hook again would change nothing.
    fn settings(&mut self, site: HostSettings, hook: &HookCommand) {
        let info = site.host.info();
        let path = site.path();
        let plan = match site.repair(hook) {
            Ok(plan) => plan,
            Err(error) => return self.unloadable(site, error),
        };
        match plan.steps.iter().find(|step| step.change.is_needed()) {
            None => self.report.ok(info.name, format!("wired in {}", self.system.show(&path))),
            Some(step) => {
                let file = self.system.show(&step.change.path);
                let problem = if step.is_consent {
                    format!("{file} does not trust our hooks, so they are skipped")
                } else {
                    format!("our entries in {file} are incomplete, altered or from another release")
                };
                self.report.fail(info.name, problem).remedy(install_again(site));
            }
        }
        if *site.target == Target::User {
            checks::warn_if_shared(site, &mut self.report);
        } else if let Some(open) = os::first_unprotected(&path) {
            let (level, effect) = if info.needs_root_files {
                (Level::Failure, "so the managed hooks are skipped")
            } else {
                (Level::Warning, "and so turn the gate off")
            };
            let problem = format!("others than {} can change {}, {effect}", os::ADMINISTRATOR, open.display());
            self.report.add(level, info.name, problem).remedy(os::HOW_TO_PROTECT);
        }
    }

    fn unloadable(&mut self, site: HostSettings, error: Error) {
        let name = site.host.info().name;
        let problem = match error {
            Error::Settings { path, fault } => format!("it will not load {}: {fault}", self.system.show(&path)),
            other => other.to_string(),
        };
        self.report.fail(name, problem).remedy(format!("mend the file, then {}", install_again(site)));
    }

    fn version(&mut self, site: HostSettings) {
        let name = site.host.info().name;
        match Version::of(site) {
            Version::Any => {}
            Version::FailsClosed(found) => self.report.ok(name, format!("version {found} blocks when a hook fails")),
            Version::Unknown { needed } => self
                .report
                .warn(name, "cannot tell its version")
                .remedy(format!("see that it is {needed} or later, which blocks when a hook fails")),
            old @ Version::TooOld { .. } => old.report_if_old(name, Level::Failure, &mut self.report),
        }
    }

    fn proof(&mut self, site: HostSettings, hook: &HookCommand) {
        let name = site.host.info().name;
        let proof = match Proof::run(site.host, hook, self.cwd) {
            Ok(proof) => proof,
            Err(cause) => {
                let problem = format!("every call is blocked: {}", first_sentence(&cause.to_string()));
                return self
                    .report
                    .fail(name, problem)
                    .remedy(format!("mend any failure under Guardian, or else {}", install_again(site)));
            }
        };
        if let Proof::Holds { command, .. } = proof {
            self.report.ok(name, format!("`{HARMLESS}` passes and `{command}` is stopped (judged, never run)"));
        }
        if let Some(remark) = proof.leniency() {
            self.report.warn(name, remark);
        }
        if let Some((problem, remedy)) = proof.flaw() {
            self.report.fail(name, problem).remedy(remedy);
        }
    }

    fn last_call(&mut self, site: HostSettings, hook: &HookCommand) {
        let info = site.host.info();
        // A config that does not load is reported with the Guardian.
        let Ok(config) = Config::load(Some(Path::new(&hook.config))) else { return };
        match config.layout().last_gated(info.id) {
            Some(time) => self.report.ok(info.name, format!("the last call was gated {}", ago(time))),
            None => self
                .report
                .warn(info.name, "no call has been gated yet")
                .remedy("start a new session: a running one may not have loaded the hook"),
        }
    }
}

fn guardian(path: &Path, hook: &HookCommand, system: &LocalSystem, report: &mut Report) {
    let config = match Config::load(Some(path)) {
        Ok(config) => config,
        Err(error) => return report.fail(GUARDIAN, error).remedy("mend the file, or remove it and run `acs install`"),
    };
    let is_local = config.hook.url.is_empty();
    if config.hook.signing {
        let file = secret::hook_key_file(&config);
        if let Err(error) = secret::hook_key(&config) {
            let remedy =
                if is_local { "mend the file, or remove it: a new key is made" } else { "mend the file or the config" };
            return report.fail(GUARDIAN, error).remedy(remedy);
        }
        // Root's key may be readable so that IT can ship it, but one in a home is one user's.
        let shown = system.show(&file);
        if os::is_private(&file).unwrap_or(false) {
            report.ok(GUARDIAN, format!("the key {shown} is private"));
        } else if file.starts_with(system.home()) {
            report.fail(GUARDIAN, format!("others can read the key {shown}")).remedy(os::HOW_TO_MAKE_PRIVATE);
        } else {
            let who = os::ADMINISTRATOR;
            report.ok(GUARDIAN, format!("the key {shown} is shared by this machine's users; only {who} can change it"));
        }
    } else {
        report.warn(GUARDIAN, checks::UNSIGNED);
    }
    if is_local {
        local_guardian(&config, hook, system, report)
    } else {
        remote_guardian(&config, report)
    }
    if config.hook.on_failure == acs_core::Posture::Proceed {
        report.warn(GUARDIAN, "on_failure is \"proceed\", so calls run ungated while it is down");
    }
}

/// Started from the hooks' own `acs`, which need not be the one that is running now.
fn local_guardian(config: &Config, hook: &HookCommand, system: &LocalSystem, report: &mut Report) {
    let program = programs::guardian_program(hook);
    // One that is still running hides this until it goes idle.
    if let Err(cause) = checks::version_of(&program) {
        let problem = format!("{} does not run, so the hooks cannot start it: {cause}", program.display());
        return report.fail(GUARDIAN, problem).remedy("put acs back beside the adapters, or run `acs install`");
    }
    let running = match local::ensure_running(config, &program, Instant::now() + START_TIMEOUT) {
        Ok(running) => running,
        Err(error) => {
            let log = system.show(&config.layout().guardian_log());
            return report.fail(GUARDIAN, error).remedy(format!("mend what it names; its log is {log}"));
        }
    };
    let mut direct = config.clone();
    direct.hook.url = vec![running.url()];
    direct.hook.key_id.get_or_insert_with(|| secret::LOCAL_KEY_ID.to_owned());
    match probe::probe(&direct) {
        Ok(_) => report.ok(GUARDIAN, format!("the local one (process {}) answers a signed step", running.pid)),
        Err(error) => report
            .fail(GUARDIAN, error)
            .remedy("if this names no other remedy, run `acs guardian stop`, and the next call starts a new one"),
    }
    match probe::health(&direct).first() {
        Some(health) => {
            report_health(health, "it", "mend the file; the change applies at once", report);
            if health.policy_problem.is_none() {
                report.ok(GUARDIAN, "the rules load, not counting a project's own");
            }
        }
        None => drop(report.warn(GUARDIAN, "it does not say whether its rules load")),
    }
}

fn remote_guardian(config: &Config, report: &mut Report) {
    let step = if config.hook.signing { "a signed step" } else { "a step" };
    match probe::probe(config) {
        Ok(probe) => report.ok(GUARDIAN, format!("{} answers {step} in {} ms", probe.url, probe.elapsed.as_millis())),
        Err(error) if config.path() == Some(&Config::managed_path()) => {
            report.fail(GUARDIAN, error).remedy("check your network, then tell your administrator");
        }
        Err(error) => report
            .fail(GUARDIAN, error)
            .remedy("check url and key in the config, or run `acs install --local` for a Guardian on this machine"),
    }
    for health in probe::health(config) {
        report_health(&health, &health.url, "tell whoever runs that Guardian", report);
    }
}

fn report_health(health: &Health, name: &str, remedy: &str, report: &mut Report) {
    for (problem, effect) in [
        (&health.policy_problem, "keeps to the last good rules"),
        (&health.keys_problem, "has stale keys"),
        (&health.jwks_problem, "has stale keys"),
    ] {
        if let Some(problem) = problem {
            report.fail(GUARDIAN, format!("{name} {effect}, because {}", printable(problem))).remedy(remedy);
        }
    }
    if let Some(problem) = &health.tls_problem {
        report.warn(GUARDIAN, format!("{name} says that {}", printable(problem))).remedy(remedy);
    }
    if health.observing {
        report
            .warn(
                GUARDIAN,
                format!("{name} is in observe mode, so most calls that its rules would stop are let through"),
            )
            .remedy("to enforce them, remove `mode = \"observe\"` from its rules");
    }
}

fn install_again(site: HostSettings) -> String {
    let id = site.host.info().id;
    match site.target {
        Target::User => format!("run `acs install {id}`"),
        Target::Managed { .. } => format!("ask your administrator to run `acs install --managed {id}`"),
    }
}

fn ago(time: SystemTime) -> String {
    let seconds = time.elapsed().unwrap_or_default().as_secs();
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    match units.into_iter().map(|(length, unit)| (seconds / length, unit)).find(|&(count, _)| count > 0) {
        Some((1, unit)) => format!("1 {unit} ago"),
        Some((count, unit)) => format!("{count} {unit}s ago"),
        None => "less than a minute ago".to_owned(),
    }
}
