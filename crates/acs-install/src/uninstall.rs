//! `acs uninstall`: takes our entries out. It is the way out of a lock-out, so it needs neither a
//! Guardian nor a config that parses.

use std::fs;
use std::time::{Duration, Instant};

use acs_config::{Config, HookConfig, Layout, file, local};
use acs_hook::wiring::Machine;

use crate::config::user_config;
use crate::journal::Journal;
use crate::machine::Here;
use crate::plan::{Site, Target};
use crate::report::Report;
use crate::{Error, Host};

const PATIENCE: Duration = Duration::from_secs(10);

/// Unwires `hosts`. The config, the key, the record and the programs stay.
///
/// # Errors
/// There is no home folder, or a newer release did the install.
pub fn uninstall(hosts: &[Host], target: &Target, dry_run: bool) -> Result<Report, Error> {
    let here = Here::current()?;
    let config = Config::load(Some(&user_config(&here, hosts)));
    let layout = config.map_or_else(|_| Layout::new(here.home(), &HookConfig::default()), |c| c.layout());
    let mut journal = match target {
        Target::User => Journal::for_user(&layout)?,
        Target::Managed { .. } => Journal::for_tree(target)?,
    };

    let mut report = Report::default();
    let mut found = false;
    for &host in hosts {
        let (site, name) = (Site { host, here: &here, target }, host.about().name);
        let Some(plan) = report.unless_failed(name, site.uninstall(&journal)).flatten() else {
            continue;
        };
        found = true;
        if dry_run {
            plan.changes().for_each(|change| report.note(change.diff()));
            continue;
        }
        // It comes first, since a running session sees the settings change at once.
        let mark = (*target == Target::User).then(|| layout.uninstall_mark(host.about().id));
        if let Some(Err(error)) = mark.as_deref().map(|mark| file::replace_private(mark, b"")) {
            report.warn(name, format!("a running session stays gated until it ends: {error}"));
        }
        if report.unless_failed(name, plan.commit(&mut journal)).is_none() {
            drop(mark.map(fs::remove_file));
        } else {
            let files: Vec<String> = plan.changes().map(|change| here.show(&change.path)).collect();
            report.ok(name, format!("removed from {}", files.join(" and ")));
        }
    }

    if !found && !report.failed() {
        report.ok("", "Nothing to remove");
    } else if dry_run {
        report.note("Dry run: nothing was changed.");
    } else if found {
        journal.close(&mut report);
        if *target == Target::User && journal.records.is_empty() {
            wind_down(&layout, &here, &mut report);
        }
    }
    if *target == Target::User && !dry_run {
        hosts.iter().for_each(|&host| left_elsewhere(host, &here, &journal, &mut report));
    }
    Ok(report)
}

fn wind_down(layout: &Layout, here: &Here, report: &mut Report) {
    // One that serves IT's hooks is still needed.
    let is_the_users = |guardian: &local::Running| guardian.config != Some(Config::managed_path());
    for guardian in local::instances(layout).into_iter().filter(is_the_users) {
        if let Err(error) = local::stop(&guardian, Instant::now() + PATIENCE) {
            report.warn("", error).remedy("run `acs guardian stop`");
        }
    }
    let [config, state] = [&layout.config_dir, &layout.state_dir].map(|folder| here.show(folder));
    report.note(format!("Kept: the programs, your config and key in {config}, and the record in {state}."));
}

/// Names hooks that an uninstall cannot reach from here: IT's, and those of another profile.
fn left_elsewhere(host: Host, here: &Here, journal: &Journal, report: &mut Report) {
    let about = host.about();
    if matches!(Site { host, here, target: &Target::this_machine() }.wired(), Ok(Some(_))) {
        report.warn(about.name, "managed settings still gate it").remedy("root can run `acs uninstall --managed`");
    }
    let folder = about.folder(here);
    let mut others = journal.records.iter().filter(|(path, record)| {
        record.host == about.id
            && !path.starts_with(&folder)
            && !path.starts_with(here.resolve(&folder))
            && path.exists()
    });
    if let (Some((path, _)), Some((variable, _))) = (others.next(), about.moved_by.first()) {
        let problem = format!("it was also wired in {}", here.show(path));
        report.warn(about.name, problem).remedy(format!("uninstall again with {variable} as it was then"));
    }
}
