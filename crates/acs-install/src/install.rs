//! `acs install` for one user: programs, config and key first, then the proof, and only then the
//! hosts' settings, so that a hook that does not work is never wired.

use std::path::{Path, PathBuf};

use acs_config::{Config, secret};
use acs_hook::wiring::{Hook, Machine};

use crate::change::{Access, Change};
use crate::checks::{self, Version};
use crate::config::{Draft, GuardianChoice};
use crate::journal::Journal;
use crate::machine::{Here, absolute};
use crate::plan::{Plan, Site, Target};
use crate::programs::{self, Copy, Programs};
use crate::proof::{HARMLESS, Proof, first_sentence};
use crate::report::{Level, Report};
use crate::{Error, Host, managed};

/// What mends a remote Guardian that does not answer.
pub(crate) const CHECK_REMOTE: &str = "check --guardian (such as https://HOST/acs), --key-id and --secret-file";

/// What to install.
pub struct Options<'a> {
    /// Every host that there is an adapter for.
    pub known: &'a [Host],
    /// The hosts to wire. With none: those found, or for a managed install all of them.
    pub named: &'a [Host],
    /// Whose settings to write.
    pub target: Target,
    /// Who decides.
    pub guardian: GuardianChoice,
    /// Where to copy the programs.
    pub bin_dir: Option<PathBuf>,
    /// Whether to show the changes and make none.
    pub dry_run: bool,
}

/// Wires hosts. What keeps one host from being wired is a failure in the report; the rest go on.
///
/// # Errors
/// No host can be wired: there is none, or the config, the key or the programs are at fault.
pub fn install(options: &Options) -> Result<Report, Error> {
    let here = Here::current()?;
    match options.target {
        Target::User => install_for_user(options, &here),
        Target::Managed { .. } => managed::install(options, &here),
    }
}

/// One host, ready to be wired.
pub(crate) struct Ready<'a> {
    pub(crate) site: Site<'a>,
    pub(crate) hook: Hook,
    pub(crate) plan: Plan,
}

/// Everything that an install writes.
pub(crate) struct Work<'a> {
    pub(crate) copies: Vec<Copy>,
    pub(crate) config: Change,
    pub(crate) hosts: Vec<Ready<'a>>,
}

impl<'a> Ready<'a> {
    pub(crate) fn plan(site: Site<'a>, folder: &Path, config: &Path, journal: &Journal) -> Result<Self, Error> {
        let hook = programs::hook(site.host, folder, config, site.here.os())?;
        Ok(Self { site, plan: site.install(&hook, journal)?, hook })
    }

    /// Writes the settings and says so. Returns whether that worked.
    pub(crate) fn commit(&self, journal: &mut Journal, report: &mut Report) -> bool {
        let Site { host, here, .. } = self.site;
        let name = host.about().name;
        if report.unless_failed(name, self.plan.commit(journal)).is_none() {
            return false;
        }
        let files = self.plan.steps.iter().filter(|step| !step.is_consent && step.change.after.is_some());
        let files: Vec<String> = files.map(|step| here.show(&step.change.path)).collect();
        let state = if self.plan.changes().next().is_some() { "wired" } else { "already wired" };
        report.ok(name, format!("{state} in {}", files.join(" and ")));
        for step in self.plan.steps.iter().filter(|step| step.is_consent && step.change.is_needed()) {
            report.ok(
                name,
                format!("recorded trust for these hooks, and no others, in {}", here.show(&step.change.path)),
            );
        }
        if let Some(caveat) = host.about().caveat {
            report.ok(name, caveat);
        }
        true
    }
}

impl Work<'_> {
    pub(crate) fn show(&self, report: &mut Report) {
        for copy in &self.copies {
            report.ok("", format!("Would write {}", copy.to.display()));
        }
        let changes = self.hosts.iter().flat_map(|ready| ready.plan.changes());
        for change in [&self.config].into_iter().filter(|config| config.is_needed()).chain(changes) {
            report.note(change.diff());
        }
        report.note("Dry run: nothing was changed.");
    }
}

fn install_for_user(options: &Options, here: &Here) -> Result<Report, Error> {
    let hosts = choose_hosts(options, here)?;
    let mut draft = Draft::for_user(here, options.known)?;
    draft.choose(&options.guardian)?;
    let (config, change) = draft.finish(here.home())?;
    let mut journal = Journal::for_user(&config.layout())?;
    let programs = Programs::find()?;
    let folder = match &options.bin_dir {
        Some(folder) => absolute(folder)?,
        None if programs.are_build_output() => here.home().join(".local/bin"),
        None => programs.stable_folder(here, &hosts),
    };

    let mut report = Report::default();
    let plan = |&host: &Host| {
        let site = Site { host, here, target: &options.target };
        let ready = programs.require(host).and_then(|()| Ready::plan(site, &folder, &change.path, &journal));
        report.unless_failed(host.about().name, ready)
    };
    let hosts: Vec<Ready> = hosts.iter().filter_map(plan).collect();
    if hosts.is_empty() || !remote_answers(&config, &mut report) {
        return Ok(report);
    }
    let work = Work { copies: programs.copies(options.known, &folder)?, config: change, hosts };
    if options.dry_run {
        work.hosts.iter().for_each(|ready| checks::sharing(ready.site, &mut report));
        work.show(&mut report);
        return Ok(report);
    }

    prepare(&work, &config, &folder, here, &mut report)?;
    let proofs: Vec<_> = work.hosts.iter().filter_map(|ready| wire(ready, &mut journal, &mut report)).collect();
    if proofs.is_empty() && matches!(options.guardian, GuardianChoice::Remote(_)) && work.config.is_needed() {
        // Hooks that were wired earlier read this config too.
        work.config.reversed().commit(Access::Private)?;
        report.ok("", format!("Put {} back as it was", here.show(&work.config.path)));
    }
    for ready in work.hosts.iter().filter(|ready| matches!(ready.site.wired(), Ok(Some(_)))) {
        // Mostly there is none.
        let _ = std::fs::remove_file(config.layout().uninstall_mark(ready.site.host.about().id));
    }
    journal.close(&mut report);
    if !proofs.is_empty() && is_observing(&config) {
        report.warn("", "the rules are in observe mode, so most calls that they would stop are let through");
    }
    conclude(&proofs, &mut report);
    Ok(report)
}

fn choose_hosts(options: &Options, here: &Here) -> Result<Vec<Host>, Error> {
    let found = || options.known.iter().copied().filter(|&host| here.has(host)).collect();
    let hosts: Vec<Host> = if options.named.is_empty() { found() } else { options.named.to_vec() };
    if hosts.is_empty() {
        let ids: Vec<_> = options.known.iter().map(|host| host.about().id).collect();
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
    let probe = acs_hook::probe(config);
    match &probe {
        Ok(probe) => report.ok("", format!("The Guardian at {} answers", probe.url)),
        Err(error) => report
            .fail("", format!("nothing was changed, because {error}"))
            .remedy(format!("{CHECK_REMOTE}, or pass --local to use a Guardian on this machine")),
    }
    probe.is_ok()
}

/// Puts in place what a hook needs.
fn prepare(work: &Work, config: &Config, folder: &Path, here: &Here, report: &mut Report) -> Result<(), Error> {
    work.copies.iter().try_for_each(Copy::commit)?;
    if work.copies.is_empty() {
        report.ok(
            "",
            format!("The hooks run the programs in {}; without those, every call is blocked", here.show(folder)),
        );
    } else {
        report.ok("", format!("Copied the programs to {}", here.show(folder)));
        if here.search_path().all(|listed| listed != folder) {
            let problem = format!("{} is not on your PATH", here.show(folder));
            report.warn("", problem).remedy("the hooks do not need it; add it so that you can type `acs`");
        }
    }
    if work.config.is_needed() {
        work.config.commit(Access::Private)?;
        let verb = if work.config.before.is_some() { "Updated" } else { "Created" };
        report.ok("", format!("{verb} {}", here.show(&work.config.path)));
    }
    let key = secret::hook_key_file(config);
    if config.hook.url.is_empty() && !key.exists() {
        secret::hook_key(config)?;
        report.ok("", format!("Created a private key in {}", here.show(&key)));
    }
    Ok(())
}

/// Proves one host's hook and, if it works, wires it.
fn wire(ready: &Ready, journal: &mut Journal, report: &mut Report) -> Option<(&'static str, Proof)> {
    let Ready { site, hook, .. } = ready;
    let about = site.host.about();
    let proof = Proof::run(site.host, hook, site.here.home());
    let proof = proof.map_err(|cause| format!("not wired, because its hook would block every call: {cause}"));
    let proof = report.unless_failed(about.name, proof)?;
    if !ready.commit(journal, report) {
        return None;
    }
    checks::hazards(*site, hook, Level::Failure, report);
    checks::sharing(*site, report);
    Version::of(*site).report_if_old(about.name, Level::Warning, report);
    Some((about.name, proof))
}

/// Whether the Guardian that has just answered the test calls is in observe mode.
fn is_observing(config: &Config) -> bool {
    let mut asked = config.clone();
    if asked.hook.url.is_empty() {
        let running = acs_config::local::instances(&config.layout()).into_iter();
        asked.hook.url = running.filter(|one| one.config.as_deref() == config.path()).map(|one| one.url()).collect();
    }
    acs_hook::health(&asked).iter().any(|health| health.observing)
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
        report.note("The gate is on for new agent sessions. `acs log` shows what it decides.");
    }
}
