//! `acs install --managed`: a tree for IT to package, with every path as it will be on the target.

use std::path::PathBuf;

use acs_client::probe;
use acs_config::{Config, os};
use acs_wiring::{Content, Syntax, System};

use crate::config::{ConfigEditor, GuardianChoice};
use crate::document::Document;
use crate::earlier::Earlier;
use crate::entries::Editor;
use crate::error::Error;
use crate::host_settings::HostSettings;
use crate::journal::Journal;
use crate::local_system::LocalSystem;
use crate::paths::absolute;
use crate::programs::{FileCopy, Programs};
use crate::report::Report;
use crate::target::Target;
use crate::work::{CHECK_REMOTE, HostPlan, Options, Work};
use acs_config::os::Access;
use acs_wiring::HostWiring;

pub(crate) fn install(options: &Options, system: &LocalSystem) -> Result<Report, Error> {
    let target = &options.target;
    let config_path = Config::managed_path();
    let (guardian, mut copies) = ship_files(&options.guardian, target)?;
    let mut draft = ConfigEditor::open(&target.locate(&config_path))?;
    draft.choose(&guardian)?;
    let (config, change) = draft.finish(system.home())?;
    let mut journal = Journal::for_tree(target)?;
    let programs = Programs::find()?;
    let folder = absolute(&options.bin_dir.clone().unwrap_or_else(os::managed_programs_dir))?;

    let mut report = Report::default();
    let named = if options.named.is_empty() { options.known } else { options.named };
    let plan = |&host: &HostWiring| {
        let site = HostSettings { host, system, target };
        let planned = programs.require(host).and_then(|()| HostPlan::plan(site, &folder, &config_path, &journal));
        report.unless_failed(host.info().name, planned)
    };
    let hosts: Vec<HostPlan> = named.iter().filter_map(plan).collect();
    // Half a tree is easily shipped by mistake.
    if report.failed() || !remote_answers(options, config.clone(), &mut report) {
        return Ok(report);
    }
    copies.extend(programs.copies(named, &target.locate(&folder))?);
    copies.iter().try_for_each(|copy| target.confine(&copy.to))?;
    target.confine(&change.path)?;
    let work = Work { copies, config: change, hosts };
    if options.dry_run {
        work.show(&mut report);
        return Ok(report);
    }

    work.copies.iter().try_for_each(FileCopy::commit)?;
    work.config.commit(Access::Public)?;
    report.ok("", format!("The programs are in {}", system.show(&target.locate(&folder))));
    report.ok("", format!("The config is {}", system.show(&work.config.path)));
    for planned in &work.hosts {
        planned.commit(&mut journal, &mut report);
    }
    journal.close(&mut report);
    check_access(&work, &config, &mut report);
    advise(&work.hosts, &config, target, &mut report);
    Ok(report)
}

/// The key and the certificates travel in the tree, so the config must name them there.
fn ship_files(guardian: &GuardianChoice, target: &Target) -> Result<(GuardianChoice, Vec<FileCopy>), Error> {
    let GuardianChoice::Remote(remote) = guardian else {
        return Ok((guardian.clone(), Vec::new()));
    };
    let mut remote = remote.clone();
    let mut copies = Vec::new();
    for (file, name) in [(&mut remote.secret_file, "hmac.key"), (&mut remote.ca_file, "ca.pem")] {
        if let Some(file) = file {
            let shipped = os::managed_dir().join(name);
            copies.extend(FileCopy::if_different(file, &target.locate(&shipped), Access::Public)?);
            *file = shipped;
        }
    }
    Ok((GuardianChoice::Remote(remote), copies))
}

/// A refusal always stops the install. Silence stops only one that would gate this very machine,
/// since a packaging machine is often outside the Guardian's network.
fn remote_answers(options: &Options, mut config: Config, report: &mut Report) -> bool {
    if let Err(error) = probe::check_urls(&config) {
        report.fail("", format!("nothing was changed, because {error}")).remedy(CHECK_REMOTE);
        return false;
    }
    let GuardianChoice::Remote(remote) = &options.guardian else {
        return true;
    };
    let source = |given: &Option<PathBuf>, configured: Option<PathBuf>| {
        given.clone().or_else(|| configured.map(|path| options.target.locate(&path)))
    };
    config.hook.secret_file = source(&remote.secret_file, config.hook.secret_file.take());
    config.hook.ca_file = source(&remote.ca_file, config.hook.ca_file.take());
    match probe::probe(&config) {
        Ok(probe) => report.ok("", format!("The Guardian at {} answers", probe.url)),
        Err(error) if error.failure.is_absence() && !options.target.is_live() => report
            .warn("", format!("the URL and the key are unchecked, because {error}"))
            .remedy("run `acs doctor` on one machine before you ship this: a wrong URL blocks every call"),
        Err(error) => report.fail("", format!("nothing was changed, because {error}")).remedy(CHECK_REMOTE),
    }
    !report.failed()
}

/// A file that was there keeps its mode, and hosts and hooks read it as the user.
fn check_access(work: &Work, config: &Config, report: &mut Report) {
    let settings = work.hosts.iter().flat_map(|planned| &planned.plan.steps).map(|step| &step.change.path);
    for path in settings.chain([&work.config.path]) {
        if path.metadata().is_ok_and(|file| os::is_private(&file)) {
            let problem = format!("only its owner can read {}, so it gates no one else", path.display());
            report.warn("", problem).remedy("run chmod 644 on it");
        }
    }
    if let Some(key) = config.hook.secret_file.as_ref().filter(|key| key.starts_with(os::managed_dir())) {
        report.ok("", format!("The key is shipped as {}, which every user must be able to read", key.display()));
    }
}

fn advise(hosts: &[HostPlan], config: &Config, target: &Target, report: &mut Report) {
    if config.hook.url.is_empty() {
        let rules = os::managed_dir().join("rules.toml");
        report.note(format!(
            "Each user gets a local Guardian. Rules that you put in {} bind them all;\nusers can only tighten those.",
            rules.display()
        ));
    }
    let settings: Vec<String> = hosts
        .iter()
        .map(|planned| planned.site.host.info())
        .filter_map(|info| Some(format!("  {}: {}", info.name, info.exclusive_setting?)))
        .collect();
    match target {
        _ if settings.is_empty() => {}
        Target::Managed { exclusive: true, .. } => report.note(format!(
            "These settings turn off users' and projects' own hooks. Without them, a repository's hook can\n\
             rewrite a call after the gate has passed it. --allow-other-hooks leaves them out.\n{}",
            settings.join("\n")
        )),
        Target::Managed { .. } | Target::User => {
            report.warn("", "other hooks stay on, so a repository's hook can rewrite a call that the gate has passed");
        }
    }
    for planned in hosts {
        let info = planned.site.host.info();
        if let Some((central, fragment)) = info.central_settings.zip(fragment(planned)) {
            report.note(format!("{}: {central} would replace the file. If you use that, add:\n{fragment}", info.name));
        }
    }
    report.note(if target.is_live() {
        "Run `acs doctor` as an ordinary user to see the gate work."
    } else {
        "Package the tree with root as the owner of every file, then run `acs doctor` on a target."
    });
}

/// Our entries alone, as they stand in the file that central settings outrank.
fn fragment(planned: &HostPlan) -> Option<String> {
    let Content::Settings { syntax, entries } = planned.site.files(&planned.hook).pop()?.content else {
        return None;
    };
    let mut document = Document::parse("", syntax).ok()?;
    let adapter = planned.site.host.info().adapter;
    Editor { document: &mut document, adapter, earlier: &Earlier::default() }.add(&entries).ok()?;
    Some(match syntax {
        Syntax::Json { .. } => document.value().to_string(),
        Syntax::Toml => document.text(),
    })
}
