//! Works out the changes that wire or unwire one host, and then makes them.

use std::fs;
use std::path::{Path, PathBuf};

use acs_hook::wiring::{Content, Entry, File, Hook, Machine, Scope, Syntax};
use serde_json::Value;

use crate::change::{self, Access, Change};
use crate::document::{Document, Fault};
use crate::earlier::{Earlier, Touchup};
use crate::entries::{self, Editor};
use crate::journal::{Journal, Record};
use crate::machine::{Here, resolve};
use crate::{Error, Host};

/// Whose settings are meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// This user's.
    User,
    /// Every user's.
    Managed {
        /// The folder that stands for `/`.
        root: PathBuf,
        /// Whether hosts are told to run managed hooks only.
        exclusive: bool,
    },
}

impl Target {
    /// The managed settings that are in force here, whichever way `exclusive` was chosen.
    pub(crate) fn this_machine() -> Self {
        Self::Managed { root: "/".into(), exclusive: false }
    }

    /// Whether hosts on this machine read what is written.
    pub(crate) fn is_live(&self) -> bool {
        resolve(&self.locate(Path::new("/"))).parent().is_none()
    }

    /// Where the file that a host will know as `path` is now.
    pub(crate) fn locate(&self, path: &Path) -> PathBuf {
        match self {
            Self::User => path.to_owned(),
            Self::Managed { root, .. } => root.join(path.strip_prefix("/").unwrap_or(path)),
        }
    }

    /// Refuses a path that a symlink or `..` takes out of the tree, and so to this machine's own files.
    pub(crate) fn confine(&self, path: &Path) -> Result<(), Error> {
        let Self::Managed { root, .. } = self else { return Ok(()) };
        match resolve(path).strip_prefix(resolve(root)) {
            Ok(inside) if inside.iter().all(|part| part != "..") => Ok(()),
            _ => Err(Error::OutsideTree { path: path.into(), root: root.clone() }),
        }
    }

    pub(crate) fn scope(&self) -> Scope {
        match self {
            Self::User => Scope::User,
            Self::Managed { .. } => Scope::Managed,
        }
    }

    pub(crate) fn access(&self) -> Access {
        match self {
            Self::User => Access::Private,
            Self::Managed { .. } => Access::Public,
        }
    }
}

/// One host's settings for one target.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub(crate) host: Host,
    pub(crate) here: &'a Here,
    pub(crate) target: &'a Target,
}

/// The changes for one host. Nothing is written until [`Plan::commit`].
#[derive(Debug)]
pub(crate) struct Plan {
    /// The file that holds the hook comes first.
    pub(crate) steps: Vec<Planned>,
    access: Access,
}

/// One file's change, and what the journal should say of the file afterwards.
#[derive(Debug)]
pub(crate) struct Planned {
    pub(crate) change: Change,
    /// Whether it holds consent records, not settings.
    pub(crate) is_consent: bool,
    /// The path as the host knows it.
    key: PathBuf,
    record: Option<Record>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    /// Into files that hold nothing of ours.
    FirstInstall,
    Reinstall,
    /// A reinstall that is only looked at.
    Repair,
    Uninstall,
}

impl Site<'_> {
    pub(crate) fn files(&self, hook: &Hook) -> Vec<File> {
        match self.target {
            Target::User => self.host.user_files(&self.host.about().folder(self.here), hook),
            Target::Managed { exclusive, .. } => self.host.managed_files(self.here.os(), hook, *exclusive),
        }
    }

    /// The file that holds the hook, or would.
    pub(crate) fn path(&self) -> PathBuf {
        let first = self.files(&Hook::default()).into_iter().next();
        first.map(|file| self.target.locate(&file.path)).unwrap_or_default()
    }

    /// The hook as it is wired now, if it is.
    pub(crate) fn wired(&self) -> Result<Option<Hook>, Error> {
        let Some(file) = self.files(&Hook::default()).into_iter().next() else {
            return Ok(None);
        };
        let path = self.target.locate(&file.path);
        let text = change::read(&path)?.unwrap_or_default();
        Ok(match file.content {
            Content::Script { hook_in, .. } => hook_in(&text),
            Content::Settings { syntax, .. } => {
                let document = Document::parse(&text, lenient(syntax)).map_err(Error::settings(&path))?;
                let hooks = entries::our_hooks(document.value(), self.host.about().adapter);
                // Only the gates have a watchdog.
                hooks.into_iter().max_by_key(|hook| hook.watchdog.is_some())
            }
        })
    }

    pub(crate) fn install(&self, hook: &Hook, journal: &Journal) -> Result<Plan, Error> {
        let direction = if self.holds_ours()? { Direction::Reinstall } else { Direction::FirstInstall };
        self.checked(self.plan(hook, direction, journal)?)
    }

    /// What installing `hook` again would change. Every setting as it is now counts as someone's
    /// choice, so no optional one is taken back.
    pub(crate) fn repair(&self, hook: &Hook) -> Result<Plan, Error> {
        self.checked(self.plan(hook, Direction::Repair, &Journal::default())?)
    }

    /// `None` if the host is not wired.
    pub(crate) fn uninstall(&self, journal: &Journal) -> Result<Option<Plan>, Error> {
        match self.holds_ours() {
            Ok(true) => self.plan(&Hook::default(), Direction::Uninstall, journal).map(Some),
            Ok(false) => Ok(None),
            Err(Error::Settings { .. }) if !self.names_adapter() => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// A broken file that does not is no concern of an uninstall.
    fn names_adapter(&self) -> bool {
        fs::read(self.path()).map_or(true, |bytes| String::from_utf8_lossy(&bytes).contains(self.host.about().adapter))
    }

    fn checked(&self, plan: Plan) -> Result<Plan, Error> {
        if let Some(first) = plan.steps.first()
            && let Some(problem) = self.host.rejects(&value(first.change.after.as_deref(), Syntax::JSONC))
        {
            return Err(Error::settings(&first.change.path)(Fault::Shape(problem)));
        }
        Ok(plan)
    }

    fn holds_ours(&self) -> Result<bool, Error> {
        let lists_ours = |file: &File| match &file.content {
            Content::Script { .. } => false,
            Content::Settings { entries, .. } => entries.iter().any(|entry| {
                matches!(entry, Entry::Item(list, item) if {
                    let settings = self.here.settings(&self.target.locate(&file.path));
                    entries::position(&settings, list, item).is_some()
                })
            }),
        };
        Ok(self.wired()?.is_some() || self.files(&Hook::default()).iter().any(lists_ours))
    }

    fn plan(&self, hook: &Hook, direction: Direction, journal: &Journal) -> Result<Plan, Error> {
        let files = self.files(hook);
        let steps = files.iter().map(|file| self.step(file, file, direction, journal));
        let mut steps = steps.collect::<Result<Vec<_>, _>>()?;
        if let (Target::User, Some(Planned { change, .. })) = (self.target, steps.first()) {
            let [before, after] = [&change.before, &change.after].map(|text| value(text.as_deref(), Syntax::JSONC));
            let consent = |from, to| self.host.consent(self.here, from, to);
            if let Some((file, undo)) = consent(&before, &after).zip(consent(&after, &before)) {
                steps.push(Planned { is_consent: true, ..self.step(&file, &undo, direction, journal)? });
            }
        }
        Ok(Plan { steps, access: self.target.access() })
    }

    /// `undo` is the same file as an uninstall would describe it straight afterwards.
    fn step(&self, file: &File, undo: &File, direction: Direction, journal: &Journal) -> Result<Planned, Error> {
        let path = self.target.locate(&file.path);
        self.target.confine(&path)?;
        let before = change::read(&path)?;
        let mut past = match direction {
            Direction::FirstInstall | Direction::Repair => Some(self.record(file, &path, before.as_deref())),
            Direction::Reinstall | Direction::Uninstall => journal.records.get(&file.path).cloned(),
        };
        let is_uninstall = direction == Direction::Uninstall;
        let after = match (&file.content, before.as_deref()) {
            (Content::Script { hook_in, .. }, Some(old)) if hook_in(old).is_none() => {
                if !is_uninstall {
                    return Err(Error::NotOurs(path));
                }
                before.clone()
            }
            (Content::Script { text, .. }, _) => (!is_uninstall).then(|| text.clone()),
            (Content::Settings { syntax, entries }, text) => {
                let edit = self.edit(&path, *syntax, entries, past.as_ref());
                if is_uninstall { edit.remove(text) } else { edit.add(text) }.map_err(Error::settings(&path))?
            }
        };
        if let (Direction::FirstInstall, Some(record), Some(original), Content::Settings { syntax, entries }) =
            (direction, &mut past, &before, &undo.content)
        {
            let stripped = self.edit(&path, *syntax, entries, Some(record)).remove(after.as_deref());
            record.touchup = Touchup::between(&stripped.map_err(Error::settings(&path))?.unwrap_or_default(), original);
        }
        // With no record a file counts as our creation, so a fresh managed tree needs no journal.
        let record = past.filter(|record| !is_uninstall && (*self.target == Target::User || record.existed));
        Ok(Planned { change: Change { path, before, after }, is_consent: false, key: file.path.clone(), record })
    }

    /// The record of a file that holds `text` and nothing of ours.
    fn record(&self, file: &File, path: &Path, text: Option<&str>) -> Record {
        Record {
            host: self.host.about().id.to_owned(),
            existed: text.is_some(),
            earlier: match &file.content {
                Content::Settings { syntax, entries } => Earlier::of(&value(text, lenient(*syntax)), entries),
                Content::Script { .. } => Earlier::default(),
            },
            touchup: Touchup::default(),
            folders: change::missing_folders(path),
        }
    }

    fn edit<'e>(&self, path: &Path, syntax: Syntax, entries: &'e [Entry], past: Option<&Record>) -> Edit<'e> {
        let (earlier, touchup) = past.map(|past| (past.earlier.clone(), past.touchup.clone())).unwrap_or_default();
        let created = past.map_or(!path.is_symlink(), |past| !past.existed);
        Edit { adapter: self.host.about().adapter, syntax, entries, earlier, touchup, created }
    }
}

impl Plan {
    pub(crate) fn changes(&self) -> impl Iterator<Item = &Change> {
        self.steps.iter().map(|step| &step.change).filter(|change| change.is_needed())
    }

    /// Writes the files. If one fails, those before it are put back.
    pub(crate) fn commit(&self, journal: &mut Journal) -> Result<(), Error> {
        let changes: Vec<&Change> = self.changes().collect();
        for (done, change) in changes.iter().enumerate() {
            if let Err(error) = change.commit(self.access) {
                for change in &changes[..done] {
                    // The first failure is the one to report, and `acs doctor` shows what is left.
                    let _ = change.reversed().commit(self.access);
                }
                return Err(error);
            }
        }
        let mut unused = Vec::new();
        for step in &self.steps {
            match &step.record {
                Some(record) => drop(journal.records.insert(step.key.clone(), record.clone())),
                None => unused.extend(journal.records.remove(&step.key).into_iter().flat_map(|r| r.folders)),
            }
        }
        for folder in unused {
            // This fails, as it should, if the host has put anything there since.
            let _ = fs::remove_dir(folder);
        }
        Ok(())
    }
}

/// Installs `entries` into `text` and takes them out again with no touch-up. Returns both
/// texts. This is the settings editor's door for fuzzers.
///
/// # Errors
/// `text` is not a settings file that can take them.
#[doc(hidden)]
pub fn round_trip(text: &str, syntax: Syntax, adapter: &str, entries: &[Entry]) -> Result<[String; 2], Fault> {
    let mut document = Document::parse(text, syntax)?;
    let earlier = &Earlier::of(document.value(), entries);
    Editor { document: &mut document, adapter, earlier }.add(entries)?;
    let installed = document.text();
    Editor { document: &mut document, adapter, earlier }.remove(entries)?;
    Ok([installed, document.text()])
}

/// Our entries for one settings file, and what is known of its past.
struct Edit<'a> {
    adapter: &'static str,
    syntax: Syntax,
    entries: &'a [Entry],
    earlier: Earlier,
    touchup: Touchup,
    /// Whether we made the file.
    created: bool,
}

impl Edit<'_> {
    fn add(&self, text: Option<&str>) -> Result<Option<String>, Fault> {
        let mut document = Document::parse(text.unwrap_or(""), self.syntax)?;
        Editor { document: &mut document, adapter: self.adapter, earlier: &self.earlier }.add(self.entries)?;
        Ok(self.unless_ours_and_bare(&document, text))
    }

    fn remove(&self, text: Option<&str>) -> Result<Option<String>, Fault> {
        // A file that the host would not load is still worth cleaning.
        let mut document = Document::parse(text.unwrap_or(""), lenient(self.syntax))?;
        Editor { document: &mut document, adapter: self.adapter, earlier: &self.earlier }.remove(self.entries)?;
        Ok(self.unless_ours_and_bare(&document, text).map(|stripped| self.touchup.apply(stripped)))
    }

    fn unless_ours_and_bare(&self, document: &Document, before: Option<&str>) -> Option<String> {
        (!(document.is_bare() && (self.created || before.is_none()))).then(|| document.text())
    }
}

fn lenient(syntax: Syntax) -> Syntax {
    match syntax {
        Syntax::Json { .. } => Syntax::JSONC,
        Syntax::Toml => Syntax::Toml,
    }
}

fn value(text: Option<&str>, syntax: Syntax) -> Value {
    let document = text.and_then(|text| Document::parse(text, syntax).ok());
    document.map_or(Value::Null, |document| document.value().clone())
}
