//! What is learned about a command line.

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use crate::budget::Limit;
use crate::git_action::GitAction;
use crate::machine::Machine;
use crate::path::Path;
use crate::transfer::Transfer;
use crate::word::Word;

/// Everything that a command line would do.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Facts {
    /// Each program that would run. A wrapper and what it runs are separate entries, and so are
    /// redirections, which have no `argv`.
    #[serde(serialize_with = "without_doubtful")]
    pub commands: Vec<Command>,
    /// The files that were read from the disk to find those commands.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scripts: Vec<Script>,
    /// Why the facts are incomplete, if they are.
    pub unreadable: Option<Unreadable>,
    /// The mistake for which every shell would refuse the rest of the line. The facts are then of all that can run.
    #[serde(skip)]
    pub syntax_error: Option<Unreadable>,
    /// Whether a [`Disk`](crate::Disk) should say where every push goes, and not only one with a lease.
    #[serde(skip)]
    pub wants_all_pushes: bool,
    /// Whether the analysis stopped early, because its budget was spent.
    #[serde(skip)]
    pub is_over_budget: bool,
    /// Each `NAME=value` in the line, in order.
    #[serde(skip)]
    pub assignments: Vec<Word>,
    /// Those, and the ones that its scripts are sure to make, each with the commands that it reaches.
    #[serde(skip)]
    pub variables: Vec<Variable>,
}

impl Facts {
    /// The commands that led to `command`, the nearest first, with their places: `ssh db` for the `dropdb` of
    /// `ssh db dropdb shop`.
    pub fn starters(&self, command: &Command) -> impl Iterator<Item = (usize, &Command)> + use<'_> {
        let places = std::iter::successors(command.started_by, |&at| self.commands[at].started_by);
        places.map(|at| (at, &self.commands[at]))
    }
}

/// A variable that a command line sets.
#[derive(Clone, Debug)]
pub struct Variable {
    /// `NAME=value`
    pub assignment: Word,
    /// The place in [`Facts::commands`] of the first command after it.
    pub next_command: usize,
    /// Which commands are given it.
    pub reach: VariableReach,
}

/// Which commands are given a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VariableReach {
    /// The next one: `A=1 make`.
    OneCommand,
    /// None, unless it is exported elsewhere: `A=1; make`.
    Shell,
    /// All that follow: `export A=1`.
    Exported,
}

/// One program's run.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Command {
    /// The program's name without its folder, then its expanded arguments.
    pub argv: Vec<Word>,
    /// The program as it was written, if that is a path: `./scripts/deploy.sh`.
    #[serde(skip)]
    pub program_path: Option<Word>,
    /// The files and folders that it touches.
    pub files: Vec<FileUse>,
    /// The hosts that it contacts, in lower case.
    pub hosts: Vec<Word>,
    /// What it does that paths do not show.
    pub hazards: Vec<Hazard>,
    /// The processes that it stops: name patterns, service names, or files that hold their ids.
    pub stops: Vec<Word>,
    /// What its hazards are about.
    pub subject: Subject,
    /// What it does to that repository, if it is a Git command.
    #[serde(skip)]
    pub git: Option<GitAction>,
    /// What it copies, moves or links.
    #[serde(skip)]
    pub transfers: Vec<Transfer>,
    /// The folders that it makes.
    #[serde(skip)]
    pub new_folders: Vec<Path>,
    /// Its working directory, which also says on which machine it runs.
    #[serde(skip)]
    pub folder: Option<Path>,
    /// The place in [`Facts::commands`] of the command that started it, as `ssh db` starts `dropdb shop`.
    #[serde(skip)]
    pub started_by: Option<usize>,
    /// How many of [`Facts::assignments`] came before it, as `PGHOST=db` does in `PGHOST=db dropdb shop`.
    #[serde(skip)]
    pub earlier_assignments: usize,
    /// The options that were taken out of `argv`, such as `-C ../api` in `git -C ../api clean -f`.
    #[serde(skip)]
    pub leading_options: Vec<Word>,
    /// Its standard input, such as a here-document of SQL.
    #[serde(skip)]
    pub input: Word,
    /// Where it is written, if that is in a script which was read from the disk.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// Whether it may be left out although all before it succeeds, as the `rm` of `[ -n "$CI" ] && rm -r out` may.
    #[serde(skip)]
    pub is_conditional: bool,
    /// How the commands before it in its list must end, for it to run.
    #[serde(skip)]
    pub runs_after: RunsAfter,
}

/// What joins a command to those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RunsAfter {
    /// `a; b`
    #[default]
    Anything,
    /// `a && b && c`, with the place in [`Facts::commands`] of the first command that must succeed.
    SuccessFrom(usize),
    /// `a || b`
    Failure,
}

fn without_doubtful<S: Serializer>(commands: &[Command], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(commands.iter().filter(|command| !command.is_doubtful()))
}

/// A file that a command line runs: a script, a Makefile, a `package.json`.
#[derive(Clone, Debug, Serialize)]
pub struct Script {
    /// Where it is.
    pub path: Path,
    /// The SHA-256 of its text.
    pub hash: String,
}

/// A line of a script.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Source {
    /// The script.
    pub file: Path,
    /// Counted from 1.
    pub line: usize,
}

impl Command {
    /// Its words, with a blank between them.
    pub fn line(&self) -> String {
        self.words().join(" ")
    }

    /// Whether it is in a script and may never run. What it would destroy is saved, and only the gate's rules apply.
    pub fn is_doubtful(&self) -> bool {
        self.source.is_some() && self.is_conditional
    }

    /// The text of each word.
    pub fn words(&self) -> Vec<&str> {
        self.argv.iter().map(Word::as_str).collect()
    }

    /// Whether it runs on another machine or in a container, where `localhost` is not this one.
    pub fn is_elsewhere(&self) -> bool {
        self.folder.as_ref().is_some_and(|folder| *folder.machine() != Machine::Local)
    }
}

/// Which repository, branch, database and host a command acts on, as far as its line says.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Subject {
    /// A folder in the repository: `../api` for `git -C ../api reset --hard`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository: Option<Path>,
    /// The work tree, if it is not that folder's own: `../side` for `git worktree remove ../side`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work_tree: Option<Path>,
    /// The remote of a push, by its name or its address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote: Option<Word>,
    /// The branches that it deletes, resets or pushes to: `main` for `git push origin +HEAD:main`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub branches: Vec<Word>,
    /// The database.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub database: Option<Database>,
    /// The database's server: `db` for `psql -h db` and for `PGHOST=db psql`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<Word>,
}

/// A database.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Database {
    /// One on a server: `shop` for `psql -d shop`.
    Named(Word),
    /// One in a file: `app.db` for `sqlite3 app.db`.
    File(Path),
}

/// One use of a file or folder.
#[derive(Debug, Clone, PartialEq)]
pub struct FileUse {
    /// Where.
    pub path: Path,
    /// How.
    pub access: Access,
    /// Whether everything below the path is included.
    pub recursive: bool,
    /// Where a read puts its copy, if it shows nothing: `.env.bak` for `cp .env .env.bak`.
    pub copied_to: Option<Path>,
    /// Whether the command line has itself made the file from nothing, as in `echo A=1 > .env; cat .env`.
    pub is_new: bool,
    /// The file that is really used, if a link leads elsewhere. The command then has a second use, of that file.
    pub leads_to: Option<Path>,
    /// Whether it was written as `data/`, and so means a folder, even one behind a link.
    pub has_final_slash: bool,
    /// Whether the command runs only if a test has found that there is no such file.
    pub is_known_absent: bool,
    /// Whether an edit tool writes it whole.
    pub is_rewritten: bool,
    /// The place in [`Command::transfers`] of the copy or move that it is part of.
    pub transfer: Option<usize>,
}

impl FileUse {
    /// A use of which no more is known.
    pub fn new(path: Path, access: Access, recursive: bool) -> Self {
        Self {
            path,
            access,
            recursive,
            copied_to: None,
            is_new: false,
            leads_to: None,
            has_final_slash: false,
            is_known_absent: false,
            is_rewritten: false,
            transfer: None,
        }
    }
}

impl Serialize for FileUse {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_struct("FileUse", 7)?;
        object.serialize_field("path", &self.path)?;
        object.serialize_field("access", &self.access)?;
        object.serialize_field("recursive", &self.recursive)?;
        object.serialize_field("machine", self.path.machine().kind())?;
        object.serialize_field("known", &self.path.text().is_known())?;
        object.serialize_field("new", &self.is_new)?;
        if let Some(copy) = &self.copied_to {
            object.serialize_field("copied_to", copy)?;
        }
        object.end()
    }
}

/// How a file is used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// Listed, with its contents unread.
    List,
    /// Given to a program that we know nothing about.
    Name,
    /// Given to such a program in a way that suggests an edit.
    MayChange,
    /// Read without being shown, as `source .env` does.
    Load,
    /// Shown or copied.
    Read,
    /// Sent to another machine.
    Send,
    /// Put in a folder, where it is most likely new.
    Create,
    /// Added to.
    Append,
    /// Changed in part.
    Edit,
    /// Replaced or emptied.
    Overwrite,
    /// Moved away.
    Move,
    /// Deleted.
    Delete,
    /// Given another mode, owner or attribute.
    Permissions,
}

impl Access {
    /// Whether the file is different afterwards.
    pub fn changes(self) -> bool {
        !matches!(self, Self::List | Self::Name | Self::MayChange | Self::Load | Self::Read | Self::Send)
    }
}

/// A consequence that no path shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Hazard {
    /// Formats, partitions or erases a device.
    ErasesDisk,
    /// Throws away uncommitted changes.
    DiscardsChanges,
    /// Deletes files that version control does not track.
    CleansUntracked,
    /// Drops stashed work.
    DropsStash,
    /// Deletes a branch whether or not it is merged.
    DeletesBranch,
    /// Rewrites all history, or removes the means to recover lost commits.
    PurgesHistory,
    /// Replaces history on a remote.
    ForcePushes,
    /// Deletes a remote branch or tag.
    DeletesRemoteRef,
    /// Drops or empties a database, table, index or queue.
    DropsData,
    /// Empties a cache server.
    FlushesCache,
    /// Deletes a volume, snapshot or backup.
    DeletesVolume,
    /// Destroys a cloud, cluster or hosted resource.
    DestroysResource,
    /// Runs code that the same command line fetched.
    RunsDownload,
    /// Shows a token or password that a tool keeps.
    PrintsSecret,
    /// Sends such a token or password to another machine.
    SendsSecret,
    /// Sends the environment to another machine.
    SendsEnvironment,
    /// Changes what starts by itself later: a cron table, a login item, a service.
    ChangesSchedule,
    /// Starts a coding agent without its hooks.
    SkipsHooks,
    /// Turns a coding agent's hooks off in its settings.
    DisablesHooks,
    /// Deletes a user's account or stored keys.
    DeletesAccount,
    /// Gives an account, a program or a container control of the machine.
    GrantsPrivilege,
    /// Shuts the machine down, restarts it or suspends it.
    StopsMachine,
    /// Changes Windows' registry, services, boot settings or defences.
    ChangesSystem,
    /// Stops every process with a name that many programs share, such as `node`.
    KillsByName,
    /// Starts processes in a loop that has no end and no pause.
    SpawnsEndlessly,
    /// Publishes a package or an image to a registry.
    Publishes,
    /// Changes infrastructure without the tool's own confirmation.
    AppliesUnattended,
}

/// Why a command line could not be read in full.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    /// It is not valid shell.
    #[error("it cannot be parsed: expected {expected} on line {line}")]
    Syntax {
        /// What should have come.
        expected: String,
        /// Counted from 1.
        line: usize,
    },
    /// It is too large to follow.
    #[error("it passes the limit of {0}")]
    Limit(Limit),
    /// It runs text that is decoded on the way.
    #[error("it runs encoded text, which cannot be parsed")]
    Encoded,
    /// The client says that it is in a language that we have no front end for.
    #[error("it is in a shell's language that this version cannot read")]
    Dialect,
}

impl Serialize for Unreadable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
