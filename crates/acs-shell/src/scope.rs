//! What a subshell inherits: variables, the working directory, and the machine it runs on.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use acs_core::call::Platform;

use crate::agents::AGENTS;
use crate::machine::Machine;
use crate::path::{Path, Root};
use crate::place::Place;
use crate::value::Value;
use crate::windows_variables;
use crate::word::Word;

/// Variables that are nearly always unset or at their default, which is relative to the home.
const UNDER_HOME: [(&str, &str); 14] = [
    ("HOME", ""),
    ("ZDOTDIR", ""),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
    ("CARGO_HOME", ".cargo"),
    ("RUSTUP_HOME", ".rustup"),
    ("GOPATH", "go"),
    ("GNUPGHOME", ".gnupg"),
    ("KUBECONFIG", ".kube/config"),
    ("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials"),
    ("GOOGLE_APPLICATION_CREDENTIALS", ".config/gcloud/application_default_credentials.json"),
    ("HISTFILE", ".bash_history"),
];

/// A scalar is an array of one.
pub(crate) type Values = Rc<[Value]>;
type Variables = HashMap<String, Values>;

#[derive(Clone)]
pub(crate) struct Scope {
    pub(crate) cwd: Path,
    /// Where else the shell may be, if another branch was taken.
    pub(crate) other_folders: Vec<Path>,
    /// Whether `exit` was met on this way through the script.
    pub(crate) has_exited: bool,
    /// A file that is not there on this way, as in the `cp` of `[ -f .env ] || cp .env.example .env`.
    pub(crate) absent_file: Option<Path>,
    pub(crate) home: Path,
    /// The folders that `pushd` has left.
    pub(crate) stack: Vec<Path>,
    pub(crate) positional: Values,
    /// What else `$@` may be, if another branch was taken: `[ "$1" = -q ] && shift`.
    pub(crate) other_positionals: Vec<Values>,
    /// In a container that is made for the one command, only the files in its mounts outlive it.
    pub(crate) mounts: Option<Rc<[Mount]>>,
    /// Inside a function, what its `local` variables held before.
    pub(crate) locals: Option<Vec<(String, Option<Values>)>>,
    /// The variables whose value depends on which branch was taken.
    pub(crate) undecided: HashSet<String>,
    /// Whether it runs in WSL, which has Windows' drives and a `/` of its own.
    is_in_wsl: bool,
    variables: Variables,
    /// The code of each trap, with the variables as the branches that set it left them, until they are assigned anew.
    /// After `if …; then t=$(mktemp -d); trap 'rm -r "$t"' EXIT; fi`, `t` may be unset, but not if the trap runs.
    traps: HashMap<String, Variables>,
}

/// How likely a way through a script is, which says how much of it counts afterwards.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Chance {
    /// The values that it gave to variables count.
    Remote,
    /// So does its working directory.
    Possible,
    /// So does its leaving a variable unset.
    Likely,
}

/// A folder that a container shares, as `docker run -v OUTSIDE:INSIDE` makes it.
pub(crate) struct Mount {
    pub(crate) inside: Path,
    pub(crate) outside: Path,
}

impl Scope {
    pub(crate) fn new(cwd: &Path, home: &Path) -> Self {
        Self {
            cwd: cwd.clone(),
            other_folders: Vec::new(),
            has_exited: false,
            absent_file: None,
            home: home.clone(),
            stack: Vec::new(),
            positional: Rc::new([Value::unknown()]),
            other_positionals: Vec::new(),
            mounts: None,
            locals: None,
            undecided: HashSet::new(),
            is_in_wsl: false,
            variables: HashMap::new(),
            traps: HashMap::new(),
        }
    }

    /// The scope of a shell that `wsl` starts here. It gets the working directory and no variables.
    pub(crate) fn in_wsl(&self, home: &str) -> Self {
        let mut scope = Self { is_in_wsl: true, ..Self::new(&self.cwd, &self.home) };
        scope.home = scope.resolve(home);
        scope
    }

    /// The path that a value names in the working directory.
    pub(crate) fn resolve(&self, text: &str) -> Path {
        let path = self.cwd.join_word(&Word::of_value(text));
        match path.root() {
            Root::Posix if self.is_in_wsl => path.on_machine(Machine::Remote(Some("WSL".into()))),
            Root::Drive(_) if self.is_in_wsl => path.on_machine(Machine::Local),
            _ => path,
        }
    }

    /// The file that `path` names once the command has ended, if there is one.
    pub(crate) fn lasting(&self, path: Path) -> Option<Path> {
        let Some(mounts) = &self.mounts else { return Some(path) };
        mounts.iter().find_map(|mount| {
            // By their text, so that `-v "$DIR:$DIR"` counts too.
            let rest = path.text().strip_prefix(mount.inside.text().trim_end_matches('/'))?;
            if !rest.is_empty() && !rest.starts_with('/') {
                return None;
            }
            let mut inside = Word::from("./");
            inside.push_part(path.text(), path.text().len() - rest.len()..path.text().len());
            Some(mount.outside.join_word(&inside))
        })
    }

    pub(crate) fn set(&mut self, name: &str, value: Value) {
        self.set_all(name, vec![value]);
    }

    pub(crate) fn set_all(&mut self, name: &str, values: Vec<Value>) {
        self.restore(name, Some(values.into()));
    }

    /// What this command line has assigned to `name`.
    pub(crate) fn assigned(&self, name: &str) -> Option<Values> {
        self.variables.get(name).cloned()
    }

    pub(crate) fn doubt_empty_variables(&mut self) {
        let empty = self.variables.iter().filter(|(_, values)| values.iter().all(|value| value.is_empty()));
        self.undecided.extend(empty.map(|(name, _)| name.clone()));
    }

    pub(crate) fn is_undecided(&self, name: &str) -> bool {
        self.undecided.contains(name)
    }

    /// Has `name` get its present value back when the function ends.
    pub(crate) fn make_local(&mut self, name: &str) {
        let outer = self.assigned(name);
        self.add_local(name, outer);
    }

    /// Whether `code` may use a local variable of the running function.
    pub(crate) fn has_local_in(&self, code: &str) -> bool {
        self.locals
            .iter()
            .flatten()
            .any(|(name, _)| code.contains(&format!("${name}")) || code.contains(&format!("${{{name}")))
    }

    fn add_local(&mut self, name: &str, outer: Option<Values>) {
        if let Some(locals) = self.locals.as_mut().filter(|locals| locals.iter().all(|(known, _)| known != name)) {
            locals.push((name.to_owned(), outer));
        }
    }

    pub(crate) fn restore(&mut self, name: &str, values: Option<Values>) {
        for variables in self.traps.values_mut() {
            variables.remove(name);
        }
        self.undecided.remove(name);
        match values {
            Some(values) => self.variables.insert(name.to_owned(), values),
            None => self.variables.remove(name),
        };
    }

    pub(crate) fn set_trap(&mut self, code: &str) {
        self.traps.insert(code.to_owned(), Variables::new());
    }

    /// Forgets what the variables hold in branches that have not set the trap `code`.
    pub(crate) fn assume_trap(&mut self, code: &str) {
        self.variables.extend(self.traps.get(code).cloned().unwrap_or_default());
    }

    /// The values of a parameter, or nothing if they cannot be known.
    pub(crate) fn get(&self, name: &str, place: &Place) -> Option<Values> {
        if matches!(name, "@" | "*") {
            return Some(Rc::clone(&self.positional));
        }
        if let Ok(position @ 1..) = name.parse::<usize>() {
            return self.positional.get(position - 1).map(|value| Rc::from([value.clone()]));
        }
        self.assigned(name).or_else(|| Some(Rc::from([self.well_known(name, place)?])))
    }

    pub(crate) fn change_directory(&mut self, to: Path) {
        let from = std::mem::replace(&mut self.cwd, to);
        self.set("OLDPWD", Value::from(&from));
    }

    /// Every folder that the shell may be in.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &Path> {
        std::iter::once(&self.cwd).chain(&self.other_folders)
    }

    /// Notes that the shell may be in `folder` instead. Past a few, the rest are one that is not known.
    pub(crate) fn add_folder(&mut self, folder: Path) {
        const MOST_FOLDERS: usize = 8;
        let is_full = self.other_folders.len() >= MOST_FOLDERS;
        let folder = if is_full && !self.folders().any(|known| *known == folder) {
            folder.join_word(&Value::unknown().to_word())
        } else {
            folder
        };
        if !self.folders().any(|known| *known == folder) {
            self.other_folders.push(folder);
        }
    }

    /// Takes in what another way through the script would have left. Where the two disagree, a
    /// variable holds both values, so that each is judged.
    pub(crate) fn merge(&mut self, mut other: Self, chance: Chance, place: &Place) {
        if self.has_exited != other.has_exited {
            if self.has_exited {
                *self = other;
            }
            return;
        }
        self.absent_file.take_if(|file| other.absent_file.as_ref() != Some(file));
        self.merge_traps(&other);
        self.undecided.extend(other.undecided.drain());
        if chance >= Chance::Possible {
            let names = self.variables.keys().chain(other.variables.keys());
            self.undecided
                .extend(names.filter(|name| differ(self.variables.get(*name), other.variables.get(*name))).cloned());
            other.folders().for_each(|folder| self.add_folder(folder.clone()));
        }
        if chance == Chance::Likely {
            self.fill_in(&other, place);
            other.fill_in(self, place);
        }
        for (name, outer) in other.locals.into_iter().flatten() {
            self.add_local(&name, outer);
        }
        for arguments in std::iter::once(other.positional).chain(other.other_positionals) {
            if arguments != self.positional && !self.other_positionals.contains(&arguments) {
                self.other_positionals.push(arguments);
            }
        }
        const MOST_ALTERNATIVES: usize = 16;
        for (name, theirs) in other.variables {
            let ours = self.variables.entry(name).or_insert_with(|| Rc::clone(&theirs));
            if Rc::ptr_eq(ours, &theirs) {
                continue;
            }
            *ours = if ours.len() + theirs.len() > MOST_ALTERNATIVES {
                Rc::new([Value::unknown()])
            } else {
                ours.iter().chain(theirs.iter().filter(|value| !ours.contains(value))).cloned().collect()
            };
        }
    }

    /// Lets a sourced file add to what the command line knew, and take nothing away. The file may be another by the time
    /// that it runs, or take another branch, so `d=~; . env.sh; rm -r "$d"` is judged with both values.
    pub(crate) fn keep_earlier(&mut self, mut earlier: Self, place: &Place) {
        // `~` and `cd` take only one value.
        self.restore("HOME", earlier.assigned("HOME"));
        for name in self.variables.keys() {
            if let Some(values) = earlier.get(name, place) {
                earlier.variables.insert(name.clone(), values);
            }
        }
        self.has_exited = earlier.has_exited;
        earlier.folders().for_each(|folder| self.add_folder(folder.clone()));
        self.merge(earlier, Chance::Remote, place);
    }

    /// A trap that only one side has set keeps that side's variables. One that both have keeps what they agree on.
    fn merge_traps(&mut self, other: &Self) {
        let mut traps = self.traps_with_variables();
        for (code, theirs) in other.traps_with_variables() {
            let ours = traps.entry(code).or_insert_with(|| theirs.clone());
            ours.retain(|name, values| theirs.get(name) == Some(values));
        }
        self.traps = traps;
    }

    /// Each trap with all the variables that it would see if it ran now.
    fn traps_with_variables(&self) -> HashMap<String, Variables> {
        let seen = |kept: &Variables| self.variables.clone().into_iter().chain(kept.clone()).collect();
        self.traps.iter().map(|(code, kept)| (code.clone(), seen(kept))).collect()
    }

    /// Gives each variable that only `other` has set the value that it had before the command line.
    pub(crate) fn fill_in(&mut self, other: &Self, place: &Place) {
        for name in other.variables.keys().filter(|name| *name != "OLDPWD") {
            if !self.variables.contains_key(name) {
                let earlier = self.well_known(name, place).unwrap_or_else(Value::unknown);
                self.variables.insert(name.clone(), Rc::new([earlier]));
            }
        }
    }

    /// Roughly the bytes that a copy takes.
    pub(crate) fn weight(&self) -> usize {
        let folders = self.stack.iter().chain(self.folders()).map(|folder| folder.text().weight() + 16);
        let names = self.variables.keys().chain(self.locals.iter().flatten().map(|(name, _)| name));
        let names = names.map(|name| name.len() + 16).sum::<usize>();
        // Each trap may come to hold a copy of the variables.
        let traps = self.traps.keys().map(|code| code.len() + 16 + names);
        names + folders.chain(traps).sum::<usize>() + 16 * self.other_positionals.len()
    }

    /// The value that a variable most likely had before the command line.
    fn well_known(&self, name: &str, place: &Place) -> Option<Value> {
        let is_project = matches!(name, "GITHUB_WORKSPACE" | "CI_PROJECT_DIR")
            || AGENTS.iter().any(|agent| agent.project_variable == Some(name));
        // Git Bash inherits Windows' variables, but has its own name for the temp folder.
        if place.platform == Platform::Windows
            && !matches!(name, "TMP" | "TEMP")
            && let Some(value) = windows_variables::usual(name, &self.home, place)
        {
            return Some(value);
        }
        Some(match name {
            "PWD" => Value::from(&self.cwd),
            "USER" | "LOGNAME" => Value::from(self.home.name()),
            "SHELL" | "BASH" => Value::from("/bin/bash"),
            // On macOS the value ends in a slash, and people rely on that.
            "TMPDIR" => Value::from("/tmp/"),
            "TMP" | "TEMP" | "TEMPDIR" | "RUNNER_TEMP" => Value::from("/tmp"),
            "CARGO_TARGET_DIR" => Value::from(&self.cwd.join("target")),
            "$" | "!" | "?" | "#" | "RANDOM" | "UID" | "EUID" | "PPID" | "BASHPID" | "SECONDS" | "EPOCHSECONDS"
            | "HOSTNAME" => Value::some_name(),
            _ if is_project => Value::from(place.roots.first()?),
            _ => Value::from(&self.home.join(default_under_home(name)?)),
        })
    }
}

fn differ(ours: Option<&Values>, theirs: Option<&Values>) -> bool {
    ours.zip(theirs).is_none_or(|(ours, theirs)| !Rc::ptr_eq(ours, theirs) && ours != theirs)
}

/// `.cargo` for `CARGO_HOME`.
fn default_under_home(variable: &str) -> Option<&'static str> {
    if let Some((_, folder)) = UNDER_HOME.iter().find(|(known, _)| *known == variable) {
        return Some(folder);
    }
    AGENTS.iter().find(|agent| agent.folder_variable == Some(variable)).map(|agent| agent.folder)
}
