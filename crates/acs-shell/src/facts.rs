//! What is learned about a command line.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::Path;

/// Everything that a command line would do.
#[derive(Debug, Default, Serialize)]
pub struct Facts {
    /// Each program that would run. A wrapper and what it runs are separate entries, and so are
    /// redirections, which have no `argv`.
    pub commands: Vec<Command>,
    /// Why the facts are incomplete, if they are.
    pub unreadable: Option<Unreadable>,
    /// Each `NAME=value` in the line, in order.
    #[serde(skip)]
    pub assignments: Vec<String>,
}

/// One program's run.
#[derive(Debug, Default, Serialize)]
pub struct Command {
    /// The program's name without its folder, then its expanded arguments.
    pub argv: Vec<String>,
    /// The files and folders that it touches.
    pub files: Vec<FileUse>,
    /// The hosts that it contacts, in lower case.
    pub hosts: Vec<String>,
    /// What it does that paths do not show.
    pub hazards: Vec<Hazard>,
    /// The processes that it stops: name patterns, service names, or files that hold their ids.
    pub stops: Vec<String>,
    /// What else decides where it acts.
    #[serde(skip)]
    pub setting: Setting,
}

/// What decides, besides its `argv`, which repository, database or resource a command acts on.
#[derive(Debug, Default)]
pub struct Setting {
    /// Its working directory.
    pub folder: Option<Path>,
    /// The place in [`Facts::commands`] of the command that started it, as `ssh db` starts `dropdb shop`.
    pub started_by: Option<usize>,
    /// Whether it runs on another machine or in a container, where `localhost` is not this one.
    pub is_elsewhere: bool,
    /// How many of [`Facts::assignments`] came before it, as `PGHOST=db` does in `PGHOST=db dropdb shop`.
    pub assignments: usize,
    /// The options that were taken out of `argv`, such as `-C ../api` in `git -C ../api clean -f`.
    pub leading_options: Vec<String>,
    /// Its standard input, such as a here-document of SQL.
    pub input: String,
}

/// One use of a file or folder.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct FileUse {
    /// Where.
    pub path: Path,
    /// How.
    pub access: Access,
    /// Whether everything below the path is included.
    pub recursive: bool,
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
    /// Starts a coding agent without its hooks, or turns them off.
    SkipsHooks,
    /// Deletes a user's account or stored keys.
    DeletesAccount,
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
}

impl Serialize for Unreadable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The bounds on the work spent on one command line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    /// Bytes in the command line.
    Length,
    /// Levels of substitutions, groups, wrappers and function calls.
    Nesting,
    /// Commands followed, counting each turn of a loop.
    Commands,
    /// Words after expansion.
    Words,
    /// Bytes of text produced by expansion.
    Expansion,
}

impl Limit {
    /// The most that is allowed.
    pub const fn value(self) -> usize {
        match self {
            Self::Length => 2 << 20,
            Self::Nesting => 48,
            Self::Commands => 20_000,
            Self::Words => 100_000,
            Self::Expansion => 32 << 20,
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = match self {
            Self::Length => "bytes",
            Self::Nesting => "levels of nesting",
            Self::Commands => "commands",
            Self::Words => "words",
            Self::Expansion => "bytes of expanded text",
        };
        write!(f, "{} {unit}", self.value())
    }
}
