//! Brings a save back: compares it with the disk, saves what will be overwritten, and writes what differs.

mod apply;
mod checkout;
mod compare;
mod compare_files;
mod compare_git;
mod objects;
mod overwritten;
mod put_files;
mod put_git;
mod steps;
mod versions;

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use self::apply::Applier;
use self::compare_files::Disk;
use self::put_files::Placer;
pub use self::steps::{Change, Problem};
use self::steps::{Sign, State, Steps};
pub use self::versions::FileVersions;
use super::contents::Contents;
use super::error::{ReadError, SaveError};
use super::limits::Limits;
use super::manifest::{self, Call, Header};
use super::records::Records;
use super::saving::Draft;
use super::space::Space;
use super::store::{Mark, Store, Stored};

/// A person waits for an undo, and no host's timeout does.
const TIME_TO_SAVE: Duration = Duration::from_hours(24);

/// A save, compared with the disk.
#[derive(Debug)]
pub struct Restore {
    pub(super) stored: Stored,
    pub(super) header: Header,
    records: Records,
    steps: Steps,
    disk: Disk,
}

/// What a restore did.
#[derive(Debug)]
#[must_use]
pub struct Restored {
    /// How many things came back.
    pub count: usize,
    /// What did not.
    pub problems: Vec<Problem>,
    /// The save of what was overwritten, if anything was.
    pub reversed_by: Option<String>,
}

impl Restore {
    /// A save whose records are damaged has nothing but that problem.
    pub(super) fn of(stored: Stored) -> Result<Self, ReadError> {
        let header = stored.header()?;
        let (records, damage) = match manifest::read_records(&stored.id, &stored.folder) {
            Ok(records) => (records, None),
            Err(ReadError::Damaged { id, why }) => {
                (Records::default(), Some(Problem::new(id, format!("it is damaged: {why}"))))
            }
            Err(other) => return Err(other),
        };
        let (mut steps, disk) = compare::all(&records, &Contents::of(&stored.folder));
        if let Some(problem) = damage {
            steps.problems.push(problem);
            steps.note(header.is_users, State::Lost);
        }
        Ok(Self { stored, header, records, steps, disk })
    }

    /// The save's id.
    #[must_use]
    pub fn id(&self) -> &str {
        &self.stored.id
    }

    /// The call that it was made for.
    #[must_use]
    pub fn call(&self) -> &Call {
        &self.header.call
    }

    /// When it was made.
    #[must_use]
    pub fn saved_at(&self) -> acs_core::Timestamp {
        std::time::SystemTime::from(self.header.saved_at).into()
    }

    /// What it will do.
    #[must_use]
    pub fn changes(&self) -> Vec<Change> {
        self.steps.changes()
    }

    /// What it already knows that it cannot do.
    #[must_use]
    pub fn problems(&self) -> &[Problem] {
        &self.steps.problems
    }

    /// How many files it holds.
    #[must_use]
    pub fn file_count(&self) -> usize {
        versions::files(&self.records).count()
    }

    /// Each of those after the first `skipped`, as it was saved and as it is now. No more than `max_bytes` are read of one.
    pub fn versions(&self, skipped: usize, max_bytes: u64) -> impl Iterator<Item = FileVersions> {
        let contents = Contents::of(&self.stored.folder);
        let read = move |(path, body)| FileVersions::read(path, body, &self.records, &contents, max_bytes);
        versions::files(&self.records).skip(skipped).map(read)
    }

    pub(super) fn has_changes(&self) -> bool {
        !(self.steps.moves.is_empty() && self.steps.puts.is_empty() && self.steps.repositories.is_empty())
    }

    pub(super) fn is_as_saved(&self) -> bool {
        self.steps.signs.iter().all(|sign| sign.state == State::AsSaved)
    }

    /// Whether the call ran. Hosts do not always say, so the disk is asked too.
    pub(super) fn has_run(&self) -> bool {
        let signs = &self.steps.signs;
        if self.stored.has(Mark::Ran) || self.header.undoes.is_some() {
            return true;
        }
        let is_any_lost = signs.iter().any(|sign| sign.state == State::Lost);
        // A call that was refused at the prompt must not seem to have run because one of its files was edited later.
        let is_weighed = |sign: &&Sign| sign.is_users || !self.header.is_users;
        let is_all_lost = || signs.iter().filter(is_weighed).all(|sign| sign.state != State::AsSaved);
        is_any_lost && (!self.stored.has(Mark::Asked) || is_all_lost())
    }

    /// The files that it is about, with each ref and stash as a path in its `.git`.
    pub(super) fn subjects(&self) -> HashSet<PathBuf> {
        let Records { entries, moves, repositories } = &self.records;
        let mut subjects: HashSet<PathBuf> = entries.iter().map(|entry| entry.path.clone()).collect();
        subjects.extend(moves.iter().flat_map(|moved| [moved.from.clone(), moved.to.clone()]));
        for saved in repositories {
            let in_git = |name: String| saved.path.join(".git").join(name);
            subjects.extend(saved.staged.iter().map(|staged| saved.path.join(&staged.path)));
            subjects.extend(saved.refs.iter().map(|saved| in_git(saved.name.clone())));
            subjects.extend(saved.stashes.iter().map(|stash| in_git(stash.commit.to_string())));
        }
        subjects
    }

    /// If what would be overwritten cannot be saved, nothing is written.
    pub(super) fn apply(&self, store: &Store, limits: &Limits) -> Result<Restored, SaveError> {
        let (items, saved) = overwritten::items(&self.steps, &self.disk.renames);
        let mut reversed_by = None;
        if !items.is_empty() {
            let summary = format!("acs undo {}", self.id());
            let call = Call { summary, tool: "acs".into(), ..self.header.call.clone() };
            // The limits for one call keep a hook quick, and there is no hook here.
            let limits = Limits { call_bytes: u64::MAX, call_files: usize::MAX, ..*limits };
            let space = Space { store, limits: &limits, restoring: Some(self.id()) };
            reversed_by = Some(Draft::of(&items, Instant::now() + TIME_TO_SAVE)?.write(&call, &space)?);
        }
        let contents = Contents::of(&self.stored.folder);
        let mut applier = Applier::new(&self.records, &contents, Placer { saved });
        applier.apply(&self.steps);
        for saved in &self.records.repositories {
            if compare::brings_back_repository(&self.steps, &saved.path) {
                let mut steps = Steps::default();
                compare::repository(saved, &self.records, &contents, &mut Disk::default(), &mut steps);
                applier.apply(&steps);
            }
        }
        Ok(Restored { count: applier.done, problems: applier.problems, reversed_by })
    }
}
