//! The checks of a wired host that the installer and the doctor share.

use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use acs_wiring::{HookCommand, System};

use crate::host_settings::HostSettings;
use crate::local_system::LocalSystem;
use crate::paths::resolve;
use crate::process;
use crate::report::{Level, Report};

pub(crate) const UNSIGNED: &str =
    "signing is off, so no key is used and anyone who can answer at the Guardian's address decides";
const PROGRAM_TIMEOUT: Duration = Duration::from_secs(30);

/// What is known of a host's version.
pub(crate) enum Version {
    /// Every version will do.
    Any,
    /// This one blocks a call whose hook fails.
    FailsClosed(String),
    /// It may not.
    TooOld { found: String, needed: &'static str },
    /// Its program is not on `PATH`, or does not say.
    Unknown { needed: &'static str },
}

impl Version {
    pub(crate) fn of(site: HostSettings) -> Self {
        let Some(needed) = site.host.info().fails_closed_since else {
            return Self::Any;
        };
        match site.system.program(site.host).and_then(|program| version_of(&program).ok()) {
            Some(found) if numbers(&found) >= numbers(needed) => Self::FailsClosed(found),
            Some(found) => Self::TooOld { found, needed },
            None => Self::Unknown { needed },
        }
    }

    pub(crate) fn report_if_old(&self, name: &str, level: Level, report: &mut Report) {
        if let Self::TooOld { found, needed } = self {
            let problem = format!("version {found} may run a tool when its hook crashes or is missing");
            report.add(level, name, problem).remedy(format!("update to {needed} or later"));
        }
    }
}

/// Why a program gave no version.
#[derive(Debug, thiserror::Error)]
pub(crate) enum VersionError {
    #[error(transparent)]
    Run(#[from] io::Error),
    #[error("it names no version ({0})")]
    Unnamed(ExitStatus),
}

/// The version in what `program --version` prints.
pub(crate) fn version_of(program: &Path) -> Result<String, VersionError> {
    let ran = process::run(Command::new(program).arg("--version"), "", PROGRAM_TIMEOUT)?;
    let mut words = ran.stdout.split(|c: char| !c.is_ascii_digit() && c != '.').map(|word| word.trim_matches('.'));
    match words.find(|word| numbers(word).len() >= 3) {
        Some(version) if ran.status.success() => Ok(version.to_owned()),
        _ => Err(VersionError::Unnamed(ran.status)),
    }
}

/// Reports whatever turns the hook off, and returns whether anything does.
pub(crate) fn report_obstacles(site: HostSettings, hook: &HookCommand, level: Level, report: &mut Report) -> bool {
    let mut obstacles = site.host.obstacles(site.system, site.target.scope(), hook);
    obstacles.dedup();
    for obstacle in &obstacles {
        report.add(level, site.host.info().name, &obstacle.problem).remedy(&obstacle.remedy);
    }
    !obstacles.is_empty()
}

/// Warns if the hook's file may also be in use where our programs are not.
pub(crate) fn warn_if_shared(site: HostSettings, report: &mut Report) {
    let path = site.path();
    let mut inside_home = path.ancestors().skip(1).take_while(|above| !site.system.home().starts_with(above));
    let how = if path.is_symlink() {
        "is a symlink"
    } else if inside_home.any(Path::is_symlink) {
        "is in a symlinked folder"
    } else if is_tracked(site.system, &resolve(&path)) {
        "is tracked by git"
    } else {
        return;
    };
    let problem = format!(
        "{} {how}. On a machine or in a container that shares it and lacks acs, every call is blocked",
        site.system.show(&path)
    );
    report.warn(site.host.info().name, problem).remedy("install acs there at the same path, or keep the file local");
}

fn is_tracked(system: &LocalSystem, file: &Path) -> bool {
    let in_repository = file.ancestors().any(|folder| folder.join(".git").exists());
    if !in_repository {
        return false;
    }
    let Some(git) = system.which("git") else { return false };
    let Some(folder) = file.parent() else { return false };
    let mut command = Command::new(git);
    command.current_dir(folder).args(["--literal-pathspecs", "ls-files", "--error-unmatch", "--"]).arg(file);
    process::run(&mut command, "", PROGRAM_TIMEOUT).is_ok_and(|ran| ran.status.success())
}

fn numbers(version: &str) -> Vec<u64> {
    version.split('.').map_while(|part| part.parse().ok()).collect()
}
