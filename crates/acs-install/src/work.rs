//! What an install is asked for and what it will write, whether for one user or for all.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use acs_wiring::{HookCommand, HostWiring};

use crate::change::Change;
use crate::config::GuardianChoice;
use crate::error::Error;
use crate::fragment;
use crate::host_settings::HostSettings;
use crate::journal::Journal;
use crate::paths::resolve;
use crate::plan::{Plan, PlannedFile};
use crate::programs::{self, FileCopy};
use crate::report::Report;
use crate::target::Target;

/// What mends a remote Guardian that does not answer.
pub(crate) const CHECK_REMOTE: &str = "check --guardian (such as https://HOST/acs), --key-id and --secret-file";

/// What to install.
pub struct Options<'a> {
    /// Every host that there is an adapter for.
    pub known: &'a [HostWiring],
    /// The hosts to wire. With none: those found, or for a managed install all of them.
    pub named: &'a [HostWiring],
    /// Whose settings to write.
    pub target: Target,
    /// Who decides.
    pub guardian: GuardianChoice,
    /// Where to copy the programs.
    pub bin_dir: Option<PathBuf>,
    /// For a managed tree: the folder to copy the programs from, if not that of the running one.
    pub programs: Option<PathBuf>,
    /// Whether to show the changes and make none.
    pub dry_run: bool,
}

/// One host, ready to be wired.
pub(crate) struct HostPlan<'a> {
    pub(crate) site: HostSettings<'a>,
    pub(crate) hook: HookCommand,
    pub(crate) plan: Plan,
}

/// Everything that an install writes.
pub(crate) struct Work<'a> {
    pub(crate) copies: Vec<FileCopy>,
    pub(crate) config: Change,
    pub(crate) hosts: Vec<HostPlan<'a>>,
}

impl<'a> HostPlan<'a> {
    pub(crate) fn plan(site: HostSettings<'a>, folder: &Path, config: &Path, journal: &Journal) -> Result<Self, Error> {
        let hook = programs::hook(site.host, site.target.family(), folder, config)?;
        Ok(Self { site, plan: site.install(&hook, journal)?, hook })
    }

    /// Writes the settings and says so. Returns whether that worked.
    pub(crate) fn commit(&self, journal: &mut Journal, report: &mut Report) -> bool {
        let HostSettings { host, system, .. } = self.site;
        let name = host.info().name;
        if let Err(error) = self.plan.commit(journal) {
            self.report_failure(&error, report);
            return false;
        }
        let files = self.plan.steps.iter().filter(|step| !step.is_consent && step.change.after.is_some());
        let files: Vec<String> = files.map(|step| system.show(&step.change.path)).collect();
        let state = if self.plan.changes().next().is_some() { "wired" } else { "already wired" };
        report.ok(name, format!("{state} in {}", files.join(" and ")));
        for step in self.plan.steps.iter().filter(|step| step.is_consent && step.change.is_needed()) {
            report.ok(
                name,
                format!("recorded trust for these hooks, and no others, in {}", system.show(&step.change.path)),
            );
        }
        if let Some(caveat) = host.info().caveat {
            report.ok(name, caveat);
        }
        true
    }

    /// A tool such as Nix's Home Manager links settings to files that no one can write. The hook must go into their source.
    fn report_failure(&self, error: &Error, report: &mut Report) {
        let HostSettings { host, system, .. } = self.site;
        let info = host.info();
        let Some((step, source)) = self.plan.steps.iter().find_map(|step| Some((step, read_only_source(step, error)?)))
        else {
            report.fail(info.name, error);
            return;
        };
        let shown = system.show(&step.change.path);
        let problem = format!("not wired, because {shown} leads to {}, which is read-only", source.display());
        let remedy = format!(
            "add what follows wherever that file is made, such as in Home Manager, then run `acs install {}` again",
            info.id
        );
        report.fail(info.name, problem).remedy(remedy);
        for (path, text) in fragment::all(self.site, &self.hook, &self.plan) {
            report.note(format!("Add to {}:\n{text}", system.show(&path)));
        }
    }
}

/// The file that `step` links to, if `error` says that it cannot be written.
fn read_only_source<'e>(step: &PlannedFile, error: &'e Error) -> Option<&'e Path> {
    let Error::Io { path, cause, .. } = error else { return None };
    let is_refused = matches!(cause.kind(), ErrorKind::ReadOnlyFilesystem | ErrorKind::PermissionDenied);
    let is_link = step.change.path.ancestors().take_while(|part| !path.starts_with(part)).any(Path::is_symlink);
    (is_refused && is_link && *path == resolve(&step.change.path)).then_some(path)
}

impl Work<'_> {
    pub(crate) fn show(&self, report: &mut Report) {
        for copy in &self.copies {
            report.ok("", format!("Would write {}", copy.to.display()));
        }
        if self.config.is_needed() {
            report.note(self.config.diff());
        }
        for change in self.hosts.iter().flat_map(|planned| planned.plan.changes()) {
            report.note(change.diff());
        }
        report.note("Dry run: nothing was changed.");
    }
}
