//! `acs install` for one user: programs, config and key first, then the proof, and only then the
//! hosts' settings, so that a hook that does not work is never wired.

use std::path::{Path, PathBuf};

use acs_client::probe::{self, HARMLESS};
use acs_config::{Config, secret};
use acs_wiring::System;

use crate::change;
use crate::checks::{self, Version};
use crate::config::{ConfigEditor, GuardianChoice};
use crate::error::Error;
use crate::host_settings::HostSettings;
use crate::journal::Journal;
use crate::local_system::LocalSystem;
use crate::paths::absolute;
use crate::programs::{FileCopy, Programs};
use crate::proof::{Proof, first_sentence};
use crate::report::{Level, Report};
use crate::work::{CHECK_REMOTE, HostPlan, Options, Work};
use acs_config::os::Access;
use acs_wiring::HostWiring;

const STARTER_RULES: &str = include_str!("starter_rules.toml");

pub(crate) fn install(options: &Options, system: &LocalSystem) -> Result<Report, Error> {
    let hosts = choose_hosts(options, system)?;
    let mut draft = ConfigEditor::for_user(system, options.known)?;
    draft.choose(&options.guardian)?;
    let (config, change) = draft.finish(system.home())?;
    let mut journal = Journal::for_user(&config.layout())?;
    let programs = Programs::find()?;
    let folder = match &options.bin_dir {
        Some(folder) => absolute(folder)?,
        None => programs.lasting_folder(system, &hosts),
    };

    let mut report = Report::default();
    let plan = |&host: &HostWiring| {
        let site = HostSettings { host, system, target: &options.target };
        let planned = programs.require(host).and_then(|()| HostPlan::plan(site, &folder, &change.path, &journal));
        report.unless_failed(host.info().name, planned)
    };
    let hosts: Vec<HostPlan> = hosts.iter().filter_map(plan).collect();
    if hosts.is_empty() || !remote_answers(&config, &mut report) {
        return Ok(report);
    }
    let work = Work { copies: programs.copies(options.known, &folder)?, config: change, hosts };
    if options.dry_run {
        work.hosts.iter().for_each(|planned| checks::warn_if_shared(planned.site, &mut report));
        if let Some(rules) = missing_rules_file(&config) {
            report.ok("", format!("Would write {}", rules.display()));
        }
        work.show(&mut report);
        return Ok(report);
    }

    // Hooks that are wired already would run the copies at once.
    for copy in &work.copies {
        if let Err(cause) = checks::version_of(&copy.from) {
            report.fail("", format!("nothing was changed, because {} does not run: {cause}", system.show(&copy.from)));
            return Ok(report);
        }
    }
    prepare(&work, &config, &folder, system, &mut report)?;
    if !work.copies.is_empty() && !programs.are_kept_by_npm() && system.search_path().all(|listed| listed != folder) {
        let problem = format!("{} is not on your PATH", system.show(&folder));
        report.warn("", problem).remedy("the hooks do not need it; add it so that you can type `acs`");
    }
    let proofs: Vec<_> = work.hosts.iter().filter_map(|planned| wire(planned, &mut journal, &mut report)).collect();
    if proofs.is_empty() && matches!(options.guardian, GuardianChoice::Remote(_)) && work.config.is_needed() {
        // Hooks that were wired earlier read this config too.
        work.config.reversed().commit(Access::Private)?;
        report.ok("", format!("Put {} back as it was", system.show(&work.config.path)));
    }
    for planned in work.hosts.iter().filter(|planned| matches!(planned.site.wired(), Ok(Some(_)))) {
        // Mostly there is none.
        let _ = std::fs::remove_file(config.layout().uninstall_mark(planned.site.host.info().id));
    }
    journal.close(&mut report);
    if !proofs.is_empty() && is_observing(&config) {
        report.warn("", "the rules are in observe mode, so most calls that they would stop are let through");
    }
    conclude(&proofs, &mut report);
    Ok(report)
}

fn choose_hosts(options: &Options, system: &LocalSystem) -> Result<Vec<HostWiring>, Error> {
    let found = || options.known.iter().copied().filter(|&host| system.has(host)).collect();
    let hosts: Vec<HostWiring> = if options.named.is_empty() { found() } else { options.named.to_vec() };
    if hosts.is_empty() {
        let ids: Vec<_> = options.known.iter().map(|host| host.info().id).collect();
        return Err(Error::NoHost(ids.join(", ")));
    }
    Ok(hosts)
}

/// Tries a remote Guardian before anything is written, so that a typo cannot lock the agent.
fn remote_answers(config: &Config, report: &mut Report) -> bool {
    if config.hook.url.is_empty() {
        return true;
    }
    if !config.hook.signing {
        report.warn("", checks::UNSIGNED).remedy("remove `signing = false` from the config if the Guardian can sign");
    }
    let answered = probe::probe(config);
    match &answered {
        Ok(probe) => report.ok("", format!("The Guardian at {} answers", probe.url)),
        Err(error) => report
            .fail("", format!("nothing was changed, because {error}"))
            .remedy(format!("{CHECK_REMOTE}, or pass --local to use a Guardian on this machine")),
    }
    answered.is_ok()
}

/// Puts in place what a hook needs.
fn prepare(
    work: &Work,
    config: &Config,
    folder: &Path,
    system: &LocalSystem,
    report: &mut Report,
) -> Result<(), Error> {
    work.copies.iter().try_for_each(FileCopy::commit)?;
    if work.copies.is_empty() {
        report.ok(
            "",
            format!("The hooks run the programs in {}; without those, every call is blocked", system.show(folder)),
        );
    } else {
        report.ok("", format!("Copied the programs to {}", system.show(folder)));
    }
    if work.config.is_needed() {
        work.config.commit(Access::Private)?;
        let verb = if work.config.before.is_some() { "Updated" } else { "Created" };
        report.ok("", format!("{verb} {}", system.show(&work.config.path)));
    }
    let key = secret::hook_key_file(config);
    if config.hook.url.is_empty() && !key.exists() {
        secret::hook_key(config)?;
        report.ok("", format!("Created a private key in {}", system.show(&key)));
    }
    if let Some(rules) = missing_rules_file(config) {
        match change::write(&rules, STARTER_RULES.as_bytes(), Access::Private) {
            Ok(()) => report.ok("", format!("Created {}, with examples in comments", system.show(&rules))),
            Err(error) => drop(report.warn("", format!("{error}. The gate works without it"))),
        }
    }
    Ok(())
}

/// Where the user's rules go, unless they have some there or elsewhere.
fn missing_rules_file(config: &Config) -> Option<PathBuf> {
    let path = config.layout().rules_file();
    (config.guardian.rules.is_none() && path.symlink_metadata().is_err()).then_some(path)
}

/// Proves one host's hook and, if it works, wires it.
fn wire(planned: &HostPlan, journal: &mut Journal, report: &mut Report) -> Option<(&'static str, Proof)> {
    let HostPlan { site, hook, .. } = planned;
    let info = site.host.info();
    let proof = Proof::run(site.host, hook, site.system.home());
    let proof = proof.map_err(|cause| format!("not wired, because its hook would block every call: {cause}"));
    let proof = report.unless_failed(info.name, proof)?;
    if !planned.commit(journal, report) {
        return None;
    }
    checks::report_obstacles(*site, hook, Level::Failure, report);
    checks::warn_if_shared(*site, report);
    Version::of(*site).report_if_old(info.name, Level::Warning, report);
    Some((info.name, proof))
}

/// Whether the Guardian that has just answered the test calls is in observe mode.
fn is_observing(config: &Config) -> bool {
    let mut asked = config.clone();
    if asked.hook.url.is_empty() {
        let running = acs_config::local::instances(&config.layout()).into_iter();
        asked.hook.url = running.filter(|one| one.config.as_deref() == config.path()).map(|one| one.url()).collect();
    }
    probe::health(&asked).iter().any(|health| health.observing)
}

fn conclude(proofs: &[(&str, Proof)], report: &mut Report) {
    for (name, proof) in proofs {
        if let Some((problem, remedy)) = proof.flaw() {
            report.fail(name, problem).remedy(remedy);
        }
    }
    let Some((_, proof @ Proof::Holds { command, reason })) = proofs.iter().find(|(_, proof)| proof.flaw().is_none())
    else {
        return;
    };
    if let Some(remark) = proof.leniency() {
        report.warn("", remark);
    }
    report.note(
        "You, or a repository's settings, can still turn these hooks off.\n\
         IT can prevent that with `acs install --managed`.",
    );
    let reason = first_sentence(reason);
    report.note(format!(
        "Two test calls, judged and never run:\n  passed   {HARMLESS}\n  stopped  {command}\n           {reason}."
    ));
    if !report.failed() {
        report.note("The gate is on for new agent sessions. `acs status` and `acs log` show what it decides.");
    }
}
