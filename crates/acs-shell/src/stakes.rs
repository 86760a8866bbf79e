//! What a call would destroy on this machine, as a [`Disk`](crate::Disk) finds it. The verdict is the policy's.

use crate::facts::{Access, Command, Facts, FileUse};
use crate::machine::Machine;
use crate::path::Path;
use crate::place::Place;

/// What is at stake in one call.
#[derive(Clone, Debug, Default)]
pub struct Stakes {
    /// The parts that were looked at. Any other is judged by its text.
    pub parts: Vec<Stake>,
    /// Whether work is saved at all, so that `acs undo` can bring it back.
    pub has_undo: bool,
    /// Why the user's work cannot be saved this time, as a clause.
    pub why_unsaved: Option<String>,
}

/// What is at stake in one part of a call.
#[derive(Clone, Debug)]
pub struct Stake {
    /// The command's place in the facts.
    pub command: usize,
    /// The file's place in that command. With `None`, this is about its Git action.
    pub file: Option<usize>,
    /// What was found.
    pub sight: Sight,
}

/// What a look found.
#[derive(Clone, Debug)]
pub enum Sight {
    /// All that this part would destroy.
    Loss(Loss),
    /// It could not be seen, for this reason.
    Unseen(String),
    /// The branches that a push goes to, and the remote's default branch. Either is `None` if it cannot be told.
    Push(Option<Vec<String>>, Option<String>),
    /// The files in a folder that is sent away.
    Sent(Vec<Path>),
}

/// What would be gone.
#[derive(Clone, Debug, Default)]
pub struct Loss {
    /// The work that exists only here.
    pub work: Vec<Work>,
    /// The repositories whose history is nowhere else.
    pub repositories: Vec<Path>,
    /// Whether anything is there at all, be it work or not.
    pub exists: bool,
}

/// One piece of work.
#[derive(Clone, Debug)]
pub struct Work {
    /// What it is.
    pub kind: WorkKind,
    /// Whether it is the user's. Otherwise the agent made it in this session.
    pub is_users: bool,
}

/// The forms that work takes.
#[derive(Clone, Debug)]
pub enum WorkKind {
    /// Uncommitted changes to a file that Git tracks.
    Changes(Path),
    /// A file that no repository holds.
    File(Path),
    /// This many commits, on the branch of this name.
    Commits(usize, String),
    /// A stash, such as `stash@{0}`.
    Stash(String),
}

impl Stake {
    /// The stakes of a call when nothing of it could be seen.
    pub fn all_unseen(facts: &Facts, why: &str) -> Vec<Self> {
        let mut parts = Vec::new();
        for (at, command) in facts.commands.iter().enumerate() {
            let destroyed = command.files.iter().enumerate().filter(|(_, file)| is_known_target(command, file));
            for (index, _) in destroyed {
                parts.push(Self { command: at, file: Some(index), sight: Sight::Unseen(why.to_owned()) });
            }
        }
        parts
    }
}

impl Work {
    /// Its name for a person: `src/app.py`, `~/notes.md`, `2 commits on spike`.
    pub fn name(&self, place: &Place) -> String {
        match &self.kind {
            WorkKind::Changes(path) | WorkKind::File(path) => place.short_name(path),
            WorkKind::Commits(1, branch) => format!("1 commit on {branch}"),
            WorkKind::Commits(count, branch) => format!("{count} commits on {branch}"),
            WorkKind::Stash(name) => name.clone(),
        }
    }

    /// Its file, if it is one.
    pub fn path(&self) -> Option<&Path> {
        match &self.kind {
            WorkKind::Changes(path) | WorkKind::File(path) => Some(path),
            WorkKind::Commits(..) | WorkKind::Stash(_) => None,
        }
    }
}

fn is_known_target(command: &Command, file: &FileUse) -> bool {
    let destroys = matches!(file.access, Access::Edit | Access::Overwrite | Access::Move | Access::Delete);
    destroys && !command.is_doubtful() && *file.path.machine() == Machine::Local && file.path.text().is_known()
}
