//! `acs install --managed`: a tree for IT to package, with every path as it will be on the target.

use std::path::PathBuf;

use acs_config::os::{self, Access, Family};
use acs_config::{Config, ConfigError};
use acs_wiring::{HostWiring, System};

use crate::central::CentralFile;
use crate::config::ConfigEditor;
use crate::error::Error;
use crate::fragment::Fragment;
use crate::host_settings::HostSettings;
use crate::journal::Journal;
use crate::local_system::LocalSystem;
use crate::paths::{absolute, text};
use crate::programs::{FileCopy, Programs};
use crate::report::Report;
use crate::target::Target;
use crate::work::{HostPlan, Options, Work};
use crate::{change, shipping};

pub(crate) fn install(options: &Options, system: &LocalSystem) -> Result<Report, Error> {
    let target = &options.target;
    if target.is_live() {
        os::check_managed_dir().map_err(ConfigError::Unprotected)?;
    }
    let config_path = target.managed_file("config.toml");
    let (guardian, mut copies) = shipping::ship_files(&options.guardian, target)?;
    let mut draft = ConfigEditor::open(&target.locate(&config_path))?;
    draft.choose_as_given(&guardian)?;
    let (config, change) = draft.finish(system.home())?;
    let mut journal = Journal::for_tree(target)?;
    let programs = programs_to_ship(options)?;
    let folder = programs_folder(options)?;

    let mut report = Report::default();
    let named = if options.named.is_empty() { options.known } else { options.named };
    let plan = |&host: &HostWiring| {
        let site = HostSettings { host, system, target };
        let required = programs.as_ref().map_or(Ok(()), |programs| programs.require(host));
        let planned = required.and_then(|()| HostPlan::plan(site, &folder, &config_path, &journal));
        report.unless_failed(host.info().name, planned)
    };
    let hosts: Vec<HostPlan> = named.iter().filter_map(plan).collect();
    // Half a tree is easily shipped by mistake.
    if report.failed() {
        return Ok(report);
    }
    let policy = shipping::try_guardian(&options.guardian, &config, target, &mut report)?;
    if report.failed() {
        return Ok(report);
    }
    match &programs {
        Some(programs) => copies.extend(programs.copies(named, &target.locate(&folder))?),
        None => report
            .warn(
                "",
                format!(
                    "the tree lacks the programs, and every call is blocked until they are in {}",
                    folder.display()
                ),
            )
            .remedy("name a folder that holds that system's programs with --programs, or deploy them first"),
    }
    let central: Vec<_> = hosts.iter().filter_map(|planned| CentralFile::of(planned.site, &planned.hook)).collect();
    central.iter().try_for_each(|file| target.confine(&file.path))?;
    copies.iter().try_for_each(|copy| target.confine(&copy.to))?;
    target.confine(&change.path)?;
    let work = Work { copies, config: change, hosts };
    if options.dry_run {
        central.iter().for_each(|file| report.ok("", format!("Would write {}", file.path.display())));
        policy.iter().for_each(|file| report.ok("", format!("Would write {}", file.path.display())));
        work.show(&mut report);
        return Ok(report);
    }

    work.copies.iter().try_for_each(FileCopy::commit)?;
    policy.iter().try_for_each(|file| file.commit(Access::Public))?;
    work.config.commit(Access::Public)?;
    if programs.is_some() {
        report.ok("", format!("The programs are in {}", system.show(&target.locate(&folder))));
    }
    report.ok("", format!("The config is {}", system.show(&work.config.path)));
    for planned in &work.hosts {
        planned.commit(&mut journal, &mut report);
    }
    for file in &central {
        change::write(&file.path, &file.bytes, Access::Public)?;
        report.ok("", format!("For MDM or Group Policy, the same settings are in {}", system.show(&file.path)));
    }
    journal.close(&mut report);
    check_access(&work, target, &mut report);
    shipping::report_secrets(&config, target, &mut report);
    advise(&work.hosts, &config, target, &mut report);
    Ok(report)
}

/// `None` for another system's tree, unless its programs were named: ours would not run there.
fn programs_to_ship(options: &Options) -> Result<Option<Programs>, Error> {
    let family = options.target.family();
    match &options.programs {
        Some(folder) => Ok(Some(Programs { folder: absolute(folder)?, family })),
        None if family == os::FAMILY => Programs::find().map(Some),
        None => Ok(None),
    }
}

/// Where the programs will be on the target.
fn programs_folder(options: &Options) -> Result<PathBuf, Error> {
    let family = options.target.family();
    let usual = family.managed_programs_dir();
    match &options.bin_dir {
        None => Ok(usual.into()),
        Some(folder) if family == os::FAMILY => absolute(folder),
        Some(folder) if family.below_top(text(folder)?).is_some() => Ok(folder.clone()),
        Some(folder) => Err(Error::ForeignFolder { path: folder.clone(), usual }),
    }
}

/// A file that was there keeps its mode, and hosts and hooks read it as the user.
fn check_access(work: &Work, target: &Target, report: &mut Report) {
    let settings = work.hosts.iter().flat_map(|planned| &planned.plan.steps).map(|step| &step.change.path);
    for path in settings.chain([&work.config.path]) {
        // On Windows a tree's files get their ACLs only when they are deployed.
        let keeps_access = target.is_live() || os::FAMILY != Family::Windows;
        if keeps_access && os::is_private(path).unwrap_or(false) {
            let problem = format!("only its owner can read {}, so it gates no one else", path.display());
            report.warn("", problem).remedy(os::HOW_TO_MAKE_PUBLIC);
        }
    }
}

fn advise(hosts: &[HostPlan], config: &Config, target: &Target, report: &mut Report) {
    if !config.fleet.url.is_empty() {
        report.note("Each user's Guardian enrols itself at their first call. `acs devices` then lists them.");
    } else if config.hook.url.is_empty() {
        let rules = target.managed_file("rules.toml");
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
    } else if target.family() == Family::Windows {
        "Deploy the tree to C:\\ as SYSTEM or an administrator, then run `acs doctor` on a target."
    } else if os::FAMILY == Family::Windows {
        "Package the tree with root as the owner, mode 755 for folders and programs and 644 for the rest.\n\
         Then run `acs doctor` on a target."
    } else {
        "Package the tree with root as the owner of every file, then run `acs doctor` on a target."
    });
}

/// Our entries alone, as they stand in the file that central settings outrank.
fn fragment(planned: &HostPlan) -> Option<String> {
    let file = planned.site.files(&planned.hook).pop()?;
    Some(Fragment::of(&file, planned.site.host.info().adapter)?.text)
}
