//! The checks of a wired host that the installer and the doctor share.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use acs_hook::wiring::{Hook, Machine};

use crate::machine::{Here, resolve};
use crate::plan::Site;
use crate::process;
use crate::report::{Level, Report};

pub(crate) const UNSIGNED: &str =
    "signing is off, so no key is used and anyone who can answer at the Guardian's address decides";
const PATIENCE: Duration = Duration::from_secs(30);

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
    pub(crate) fn of(site: Site) -> Self {
        let Some(needed) = site.host.about().fails_closed_since else {
            return Self::Any;
        };
        match site.here.program(site.host).and_then(|program| version_of(&program).ok()) {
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

/// The version in what `program --version` prints.
pub(crate) fn version_of(program: &Path) -> Result<String, String> {
    let ran = process::run(Command::new(program).arg("--version"), "", PATIENCE).map_err(|error| error.to_string())?;
    let words = ran.stdout.split(|c: char| !c.is_ascii_digit() && c != '.').map(|word| word.trim_matches('.'));
    let version = words.into_iter().find(|word| numbers(word).len() >= 3).filter(|_| ran.status.success());
    version.map(str::to_owned).ok_or_else(|| format!("it names no version ({})", ran.status))
}

/// Reports whatever turns the hook off, and returns whether anything does.
pub(crate) fn hazards(site: Site, hook: &Hook, level: Level, report: &mut Report) -> bool {
    let mut hazards = site.host.hazards(site.here, site.target.scope(), hook);
    hazards.dedup();
    for hazard in &hazards {
        report.add(level, site.host.about().name, &hazard.problem).remedy(&hazard.remedy);
    }
    !hazards.is_empty()
}

/// Warns if the hook's file may also be in use where our programs are not.
pub(crate) fn sharing(site: Site, report: &mut Report) {
    let path = site.path();
    let mut inside_home = path.ancestors().skip(1).take_while(|above| !site.here.home().starts_with(above));
    let how = if path.is_symlink() {
        "is a symlink"
    } else if inside_home.any(Path::is_symlink) {
        "is in a symlinked folder"
    } else if is_tracked(site.here, &resolve(&path)) {
        "is tracked by git"
    } else {
        return;
    };
    let problem = format!(
        "{} {how}. On a machine or in a container that shares it and lacks acs, every call is blocked",
        site.here.show(&path)
    );
    report.warn(site.host.about().name, problem).remedy("install acs there at the same path, or keep the file local");
}

fn is_tracked(here: &Here, file: &Path) -> bool {
    let in_repository = file.ancestors().any(|folder| folder.join(".git").exists());
    let (Some(git), Some(folder), true) = (here.which("git"), file.parent(), in_repository) else {
        return false;
    };
    let mut command = Command::new(git);
    command.current_dir(folder).args(["--literal-pathspecs", "ls-files", "--error-unmatch", "--"]).arg(file);
    process::run(&mut command, "", PATIENCE).is_ok_and(|ran| ran.status.success())
}

fn numbers(version: &str) -> Vec<u64> {
    version.split('.').map_while(|part| part.parse().ok()).collect()
}
