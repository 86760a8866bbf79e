//! The folders that give a call's paths their meaning.

use acs_core::call::Platform;

use crate::machine::Machine;
use crate::path::Path;
use crate::spelling;

const TEMP_FOLDERS: [&str; 4] = ["/tmp", "/var/tmp", "/dev/shm", "/var/folders"];

/// Where a call runs.
#[derive(Clone, Debug)]
pub struct Place {
    /// The client's operating system.
    pub platform: Platform,
    /// The working directory.
    pub cwd: Path,
    /// The user's home.
    pub home: Path,
    /// The folders that make up the project. The home and its ancestors are never among them.
    pub roots: Vec<Path>,
    /// The user's own temp folder, beside the usual ones such as `/tmp`.
    pub temp: Option<Path>,
}

impl Place {
    /// A place from absolute paths. With no `roots`, the project is `cwd`.
    pub fn new(platform: Platform, cwd: &str, home: &str, roots: &[&str]) -> Self {
        let top = Path::top(Machine::Local, platform);
        let cwd = join_as_tool(&top, cwd);
        let home = join_as_tool(&top, home);
        let mut roots: Vec<Path> = roots.iter().map(|root| join_as_tool(&top, root)).collect();
        if roots.is_empty() {
            roots.push(cwd.clone());
        }
        roots.retain(|root| !home.is_within(root));
        let temp = (platform == Platform::Windows).then(|| home.join("AppData/Local/Temp"));
        Self { platform, cwd, home, roots, temp }
    }

    /// Takes `folder` for the user's temp folder, if it is called so. A project's settings can set `TMPDIR`, and
    /// `TMPDIR=~/Documents` must not make those files scratch.
    pub fn set_temp(&mut self, folder: &str) {
        let folder = self.resolve(folder);
        let is_called_so = ["tmp", "temp"].iter().any(|name| folder.name().eq_ignore_ascii_case(name));
        if is_called_so && !self.home.is_within(&folder) {
            self.temp = Some(folder);
        }
    }

    /// The path that a tool means by `text`, which may be relative, start with `~`, or be a file URL.
    pub fn resolve(&self, text: &str) -> Path {
        let text = text.strip_prefix("file://").unwrap_or(text);
        let separators: &[char] = if self.platform == Platform::Windows { &['/', '\\'] } else { &['/'] };
        match ["~", "$HOME", "${HOME}", "%USERPROFILE%", "$env:USERPROFILE"]
            .iter()
            .find_map(|home| text.strip_prefix(home))
        {
            Some(rest) if rest.is_empty() || rest.starts_with(separators) => self.home.join(&format!(".{rest}")),
            _ => join_as_tool(&self.cwd, text),
        }
    }

    /// Whether `path` is a root of the project or lies inside one. A path on another machine never does.
    pub fn in_project(&self, path: &Path) -> bool {
        self.roots.iter().any(|root| path.is_within(root))
    }

    /// The part of `path` below the nearest root of the project: `src/main.rs`.
    pub fn below_root<'p>(&self, path: &'p Path) -> Option<&'p str> {
        self.roots.iter().filter_map(|root| path.below(root)).min_by_key(|rest| rest.len())
    }

    /// `path` for a person: `src/app.py` in the project, `~/notes.md` in the home.
    pub fn short_name(&self, path: &Path) -> String {
        let in_project = self.roots.first().and_then(|root| path.below(root)).filter(|inside| !inside.is_empty());
        let in_home = || path.below(&self.home).map(|inside| format!("~/{inside}"));
        in_project.map(str::to_owned).or_else(in_home).unwrap_or_else(|| path.to_string())
    }

    /// Whether `path` is inside a temp folder. A home or a project that is kept in one does not count.
    pub fn is_temp(&self, path: &Path) -> bool {
        let is_inside = |rest: Option<&str>| rest.is_some_and(|rest| !rest.is_empty());
        let may_touch = |folder: &Path| path.may_hold(folder) || path.may_be_within(folder);
        let in_usual = TEMP_FOLDERS.iter().any(|temp| is_inside(path.below_system_folder(temp)));
        // On Windows the user's own lies in the home.
        let in_own = self.temp.as_ref().is_some_and(|temp| is_inside(path.below(temp)));
        (in_own || ((in_usual || is_in_windows_temp(path)) && !may_touch(&self.home)))
            && !self.roots.iter().any(may_touch)
    }
}

/// Whether `path` is inside one of Windows' shared temp folders, or from WSL inside a user's.
fn is_in_windows_temp(path: &Path) -> bool {
    let from_wsl = path.below_system_folder("/mnt/c/Users").and_then(|rest| rest.split_once('/'));
    let (below, folders): (&str, &[&str]) = match (from_wsl, path.text().strip_prefix("C:/")) {
        (Some((_user, below)), _) => (below, &["AppData/Local/Temp/"]),
        (_, Some(below)) => (below, &["Windows/Temp/", "Temp/", "tmp/"]),
        _ => return false,
    };
    folders.iter().any(|folder| below.get(..folder.len()).is_some_and(|start| start.eq_ignore_ascii_case(folder)))
}

fn join_as_tool(folder: &Path, text: &str) -> Path {
    folder.join(spelling::as_drive_anywhere(text).as_deref().unwrap_or(text))
}
