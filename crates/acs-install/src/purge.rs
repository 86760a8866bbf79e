//! `acs uninstall --purge`: unwires every host, and then deletes the gate's own files.

use std::fs;
use std::path::{Path, PathBuf};

use acs_config::{Config, os};
use acs_wiring::{HostWiring, System};

use crate::config::user_config;
use crate::error::Error;
use crate::host_settings::HostSettings;
use crate::journal::Journal;
use crate::local_system::LocalSystem;
use crate::programs::{CLI, PROXY, own_folders};
use crate::report::Report;
use crate::target::Target;
use crate::uninstall::{stop_guardians, unwire};

/// What a purge would delete and keep. Nothing is touched until [`Purge::commit`].
pub struct Purge {
    system: LocalSystem,
    config: Config,
    /// Each folder, and what it holds.
    folders: Vec<(PathBuf, String)>,
    programs: Vec<PathBuf>,
    kept: Vec<String>,
}

impl Purge {
    /// Looks at what there is. `hosts` are all that have an adapter.
    ///
    /// # Errors
    /// There is no home folder, or IT's hooks still need the files.
    pub fn plan(hosts: &[HostWiring]) -> Result<Self, Error> {
        let system = LocalSystem::current()?;
        let managed = Target::this_machine();
        let is_managed = |host: &&HostWiring| {
            matches!(HostSettings { host: **host, system: &system, target: &managed }.wired(), Ok(Some(_)))
        };
        if let Some(host) = hosts.iter().find(is_managed) {
            return Err(Error::StillManaged(host.info().name));
        }
        let path = user_config(&system, hosts);
        // With a config that does not load, the usual folders are all that is known.
        let config = Config::load(Some(&path)).or_else(|_| Config::parse("", &path, system.home()))?;
        let layout = config.layout();
        let store = config.guardian.store.clone();

        let mut purge = Self { system, config, folders: Vec::new(), programs: Vec::new(), kept: Vec::new() };
        purge.add_folder(&layout.state_dir, "the record of every call, approvals and allows".to_owned());
        purge.add_folder(&layout.config_dir, names_in(&layout.config_dir).join(", "));
        if store.is_some_and(|store| !Path::new(&store).starts_with(&layout.state_dir)) {
            purge.kept.push("the store that your config names".to_owned());
        }
        purge.add_programs(hosts);
        Ok(purge)
    }

    /// A line for each thing that would be deleted.
    #[must_use]
    pub fn deleted(&self) -> Vec<String> {
        let folders = self.folders.iter().map(|(folder, holds)| format!("{}: {holds}", self.system.show(folder)));
        let mut lines: Vec<String> = folders.collect();
        for programs in self.programs.chunk_by(|one, other| one.parent() == other.parent()) {
            let names: Vec<_> = programs.iter().filter_map(|path| path.file_name()?.to_str()).collect();
            let folder = programs[0].parent().unwrap_or(Path::new(""));
            lines.push(format!("in {}: {}", self.system.show(folder), names.join(", ")));
        }
        if lines.is_empty() {
            lines.push("nothing".to_owned());
        }
        lines
    }

    /// What would stay, and why.
    #[must_use]
    pub fn kept(&self) -> &[String] {
        &self.kept
    }

    /// The config that locates the saves, if they would be deleted.
    #[must_use]
    pub fn config_of_deleted_saves(&self) -> Option<&Config> {
        let saves = self.config.layout().saves_dir();
        self.folders.iter().any(|(folder, _)| saves.starts_with(folder)).then_some(&self.config)
    }

    /// Does it. While any hook is left, nothing is deleted: without its config, that hook would block every call.
    ///
    /// # Errors
    /// A newer release did the install.
    pub fn commit(self, hosts: &[HostWiring]) -> Result<Report, Error> {
        let layout = self.config.layout();
        let mut journal = Journal::for_user(&layout)?;
        let mut report = Report::default();
        unwire(hosts, &self.system, &Target::User, &layout, &mut journal, false, &mut report);
        journal.close(&mut report);
        if let Some(path) = journal.records.keys().find(|path| path.exists()) {
            let problem = format!("{} may still hold a hook", self.system.show(path));
            report.fail("", problem).remedy("uninstall again, with the variable that moved that file");
        }
        if report.failed() || !stop_guardians(&layout, &mut report) {
            report.fail("", "nothing was deleted");
            return Ok(report);
        }
        for (folder, _) in &self.folders {
            self.note_deletion(folder, fs::remove_dir_all(folder), &mut report);
        }
        for program in &self.programs {
            self.note_deletion(program, os::remove_program(program), &mut report);
        }
        report.note("Restart any agent that is running: it may still call the hook, and would be blocked.");
        Ok(report)
    }

    /// `config_dir` and `state_dir` may name any folder, even the home. Only one that is surely ours is deleted.
    fn add_folder(&mut self, folder: &Path, holds: String) {
        if folder.symlink_metadata().is_err() || self.folders.iter().any(|(listed, _)| folder.starts_with(listed)) {
            return;
        }
        let shown = self.system.show(folder);
        let may_hold_more = self.system.home().starts_with(folder) || folder.join(".git").exists();
        if folder.is_symlink() {
            self.kept.push(format!("{shown}, which is a link to another folder"));
        } else if may_hold_more || !folder.ends_with(CLI) {
            self.kept.push(format!("{shown}, which may hold other files than the gate's"));
        } else {
            self.folders.retain(|(listed, _)| !listed.starts_with(folder));
            self.folders.push((folder.to_owned(), holds));
        }
    }

    /// Only the copies that `acs install` makes by default. Anywhere else, a package manager may own them.
    fn add_programs(&mut self, hosts: &[HostWiring]) {
        for folder in own_folders(self.system.home()) {
            let copy = |name: &str| {
                Some(folder.join(os::program_file(name))).filter(|path| path.is_file() && !path.is_symlink())
            };
            let adapters: Vec<PathBuf> = hosts.iter().filter_map(|host| copy(host.info().adapter)).collect();
            // An `acs` with no adapter beside it may well be another program.
            if !adapters.is_empty() {
                self.programs.extend(adapters.into_iter().chain([PROXY, CLI].into_iter().filter_map(copy)));
            }
        }
        if self.programs.is_empty() {
            self.kept.push("the programs; remove them the way that you installed them".to_owned());
        }
    }

    fn note_deletion(&self, path: &Path, result: std::io::Result<()>, report: &mut Report) {
        if report.unless_failed("", result.map_err(Error::io("delete", path))).is_some() {
            report.ok("", format!("Deleted {}", self.system.show(path)));
        }
    }
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    names
}
