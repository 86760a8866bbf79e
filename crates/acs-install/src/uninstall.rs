//! `acs uninstall`: takes our entries out. It is the way out of a lock-out, so it needs neither a
//! Guardian nor a config that parses.

use std::fs;
use std::time::{Duration, Instant};

use acs_config::{Config, HookConfig, Layout, file, local};
use acs_wiring::System;

use crate::config::user_config;
use crate::error::Error;
use crate::host_settings::HostSettings;
use crate::journal::Journal;
use crate::local_system::LocalSystem;
use crate::report::Report;
use crate::target::Target;
use acs_wiring::HostWiring;

const STOP_TIMEOUT: Duration = Duration::from_secs(10);

/// Unwires `hosts`. The config, the key, the record and the programs stay.
///
/// # Errors
/// There is no home folder, or a newer release did the install.
pub fn uninstall(hosts: &[HostWiring], target: &Target, dry_run: bool) -> Result<Report, Error> {
    let system = LocalSystem::current()?;
    let config = Config::load(Some(&user_config(&system, hosts)));
    let layout = config.map_or_else(|_| Layout::new(system.home(), &HookConfig::default()), |config| config.layout());
    let mut journal = match target {
        Target::User => Journal::for_user(&layout)?,
        Target::Managed { .. } => Journal::for_tree(target)?,
    };

    let mut report = Report::default();
    let found = unwire(hosts, &system, target, &layout, &mut journal, dry_run, &mut report);

    if !found && !report.failed() {
        report.ok("", "Nothing to remove");
    } else if dry_run {
        report.note("Dry run: nothing was changed.");
    } else if found {
        journal.close(&mut report);
        if *target == Target::User && journal.records.is_empty() {
            stop_guardians(&layout, &mut report);
            list_kept(&layout, &system, &mut report);
        }
    }
    if *target == Target::User && !dry_run {
        hosts.iter().for_each(|&host| left_elsewhere(host, &system, &journal, &mut report));
    }
    Ok(report)
}

/// Takes our entries out of the settings of `hosts`, and returns whether there were any.
pub(crate) fn unwire(
    hosts: &[HostWiring],
    system: &LocalSystem,
    target: &Target,
    layout: &Layout,
    journal: &mut Journal,
    dry_run: bool,
    report: &mut Report,
) -> bool {
    let mut found = false;
    for &host in hosts {
        let site = HostSettings { host, system, target };
        let name = host.info().name;
        let Some(plan) = report.unless_failed(name, site.uninstall(journal)).flatten() else {
            continue;
        };
        found = true;
        if dry_run {
            plan.changes().for_each(|change| report.note(change.diff()));
            continue;
        }
        // It comes first, since a running session sees the settings change at once.
        let mark = (*target == Target::User).then(|| layout.uninstall_mark(host.info().id));
        if let Some(Err(error)) = mark.as_deref().map(|mark| file::replace_private(mark, b"")) {
            report.warn(name, format!("a running session stays gated until it ends: {error}"));
        }
        if report.unless_failed(name, plan.commit(journal)).is_none() {
            drop(mark.map(fs::remove_file));
        } else {
            let files: Vec<String> = plan.changes().map(|change| system.show(&change.path)).collect();
            report.ok(name, format!("removed from {}", files.join(" and ")));
        }
    }
    found
}

/// Returns whether they have all stopped.
pub(crate) fn stop_guardians(layout: &Layout, report: &mut Report) -> bool {
    let mut have_stopped = true;
    // One that serves IT's hooks is still needed.
    let is_the_users = |guardian: &local::Running| guardian.config != Some(Config::managed_path());
    for guardian in local::instances(layout).into_iter().filter(is_the_users) {
        if let Err(error) = local::stop(&guardian, Instant::now() + STOP_TIMEOUT) {
            report.warn("", error).remedy("run `acs guardian stop`");
            have_stopped = false;
        }
    }
    have_stopped
}

fn list_kept(layout: &Layout, system: &LocalSystem, report: &mut Report) {
    let config = system.show(&layout.config_dir);
    let state = system.show(&layout.state_dir);
    report.note(format!(
        "Kept: the programs, your config and key in {config}, and the record in {state}. `acs uninstall --purge` \
         deletes them."
    ));
    let mut saved = fs::read_dir(layout.saves_dir()).into_iter().flatten().flatten();
    if saved.any(|entry| entry.path().is_dir()) {
        let saves = system.show(&layout.saves_dir());
        report.note(format!(
            "Kept: copies of your files in {saves}, which no longer expire. `acs undo --list` shows them, and \
             `acs undo --drop --older-than 0s` removes them."
        ));
    }
}

/// Names hooks that an uninstall cannot reach from here: IT's, and those of another profile.
fn left_elsewhere(host: HostWiring, system: &LocalSystem, journal: &Journal, report: &mut Report) {
    let info = host.info();
    if matches!(HostSettings { host, system, target: &Target::this_machine() }.wired(), Ok(Some(_))) {
        report.warn(info.name, "managed settings still gate it").remedy("root can run `acs uninstall --managed`");
    }
    let folder = info.folder(system);
    let mut others = journal.records.iter().filter(|(path, record)| {
        record.host == info.id
            && !path.starts_with(&folder)
            && !path.starts_with(system.resolve(&folder))
            && path.exists()
    });
    if let (Some((path, _)), Some((variable, _))) = (others.next(), info.moved_by.first()) {
        let problem = format!("it was also wired in {}", system.show(path));
        report.warn(info.name, problem).remedy(format!("uninstall again with {variable} as it was then"));
    }
}
