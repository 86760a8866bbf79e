//! Works out the changes that wire or unwire one host, and then makes them.

use std::fs;
use std::path::{Path, PathBuf};

use acs_hook::wiring::{Content, Entry, File, Hook, Machine, Scope, Syntax};
use serde_json::Value;

use crate::change::{self, Access, Change};
use crate::document::{Document, Fault};
use crate::entries::{self, Editor};
use crate::journal::{Journal, Record};
use crate::machine::Here;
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
        crate::machine::resolve(&self.locate(Path::new("/"))).parent().is_none()
    }

    /// Where the file that a host will know as `path` is now.
    pub(crate) fn locate(&self, path: &Path) -> PathBuf {
        match self {
            Self::User => path.to_owned(),
            Self::Managed { root, .. } => root.join(path.strip_prefix("/").unwrap_or(path)),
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
        self.checked(self.plan(hook, Direction::FirstInstall, &Journal::default())?)
    }

    /// `None` if the host is not wired.
    pub(crate) fn uninstall(&self, journal: &Journal) -> Result<Option<Plan>, Error> {
        let plan = || self.plan(&Hook::default(), Direction::Uninstall, journal);
        self.holds_ours()?.then(plan).transpose()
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
        let steps = files.iter().map(|file| self.step(file, direction, journal));
        let mut steps = steps.collect::<Result<Vec<_>, _>>()?;
        if let (Target::User, Some(Planned { change, .. })) = (self.target, steps.first()) {
            let [before, after] = [&change.before, &change.after].map(|text| value(text.as_deref(), Syntax::JSONC));
            if let Some(file) = self.host.consent(self.here, &before, &after) {
                steps.push(Planned { is_consent: true, ..self.step(&file, direction, journal)? });
            }
        }
        Ok(Plan { steps, access: self.target.access() })
    }

    fn step(&self, file: &File, direction: Direction, journal: &Journal) -> Result<Planned, Error> {
        let path = self.target.locate(&file.path);
        let before = change::read(&path)?;
        let past = match direction {
            Direction::FirstInstall => Some(Record {
                host: self.host.about().id.to_owned(),
                original: before.clone(),
                written: Record::digest(before.as_deref()),
                folders: change::missing_folders(&path),
            }),
            Direction::Reinstall | Direction::Uninstall => journal.records.get(&file.path).cloned(),
        };
        let after = match (&file.content, before.as_deref()) {
            (Content::Script { hook_in, .. }, Some(old)) if hook_in(old).is_none() => match direction {
                Direction::Uninstall => before.clone(),
                _ => return Err(Error::NotOurs(path)),
            },
            (Content::Script { text, .. }, _) => (direction != Direction::Uninstall).then(|| text.clone()),
            (Content::Settings { syntax, entries }, text) => {
                let edit = Edit { path: &path, syntax: *syntax, entries, text, past: past.as_ref() };
                let adapter = self.host.about().adapter;
                let after = match direction {
                    Direction::Uninstall => edit.remove(adapter),
                    _ => edit.add(adapter),
                };
                after.map_err(Error::settings(&path))?
            }
        };
        let change = Change { path, before, after };
        let record = past.filter(|_| direction != Direction::Uninstall).and_then(|past| self.next(past, &change));
        Ok(Planned { change, is_consent: false, key: file.path.clone(), record })
    }

    fn next(&self, mut record: Record, change: &Change) -> Option<Record> {
        if record.written == Record::digest(change.before.as_deref()) {
            record.written = Record::digest(change.after.as_deref());
        } else if change.is_needed() {
            record.written = None;
        }
        // With no record a file counts as our creation, so a fresh managed tree needs no journal.
        Some(record).filter(|record| *self.target == Target::User || record.original.is_some())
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
                for Change { path, before, after } in changes[..done].iter().map(|&done| done.clone()) {
                    // The first failure is the one to report, and `acs doctor` shows what is left.
                    let _ = Change { path, before: after, after: before }.commit(self.access);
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

/// Installs `entries` into `text` and takes them out again without the journal's help. Returns both
/// texts. This is the settings editor's door for fuzzers.
///
/// # Errors
/// `text` is not a settings file that can take them.
#[doc(hidden)]
pub fn round_trip(text: &str, syntax: Syntax, adapter: &str, entries: &[Entry]) -> Result<[String; 2], Fault> {
    let mut document = Document::parse(text, syntax)?;
    let original = &document.value().clone();
    Editor { document: &mut document, adapter, original }.add(entries)?;
    let installed = document.text();
    Editor { document: &mut document, adapter, original }.remove(entries)?;
    Ok([installed, document.text()])
}

/// The text of one settings file, and our entries for it.
struct Edit<'a> {
    path: &'a Path,
    syntax: Syntax,
    entries: &'a [Entry],
    text: Option<&'a str>,
    past: Option<&'a Record>,
}

impl Edit<'_> {
    fn add(&self, adapter: &str) -> Result<Option<String>, Fault> {
        let mut document = Document::parse(self.text.unwrap_or(""), self.syntax)?;
        Editor { document: &mut document, adapter, original: &self.original() }.add(self.entries)?;
        Ok(self.unless_ours_and_bare(&document))
    }

    fn remove(&self, adapter: &str) -> Result<Option<String>, Fault> {
        let moves_others = self.entries.iter().any(|entry| matches!(entry, Entry::Move(..)));
        if let Some(past) = self.past.filter(|past| past.is_untouched(self.text) && !moves_others) {
            return Ok(past.original.clone());
        }
        // A file that the host would not load is still worth cleaning.
        let mut document = Document::parse(self.text.unwrap_or(""), lenient(self.syntax))?;
        Editor { document: &mut document, adapter, original: &self.original() }.remove(self.entries)?;
        Ok(self.unless_ours_and_bare(&document))
    }

    fn original(&self) -> Value {
        value(self.past.and_then(|past| past.original.as_deref()), lenient(self.syntax))
    }

    fn unless_ours_and_bare(&self, document: &Document) -> Option<String> {
        let created = self.past.map_or(!self.path.is_symlink(), |past| past.original.is_none());
        (!(document.is_bare() && (created || self.text.is_none()))).then(|| document.text())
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
