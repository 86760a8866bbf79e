//! Turns a shell command into facts about what it would do: the programs it runs, the paths it reads, writes and
//! deletes, and the hosts it contacts. Whether any of that is harmful is for `acs-policy` to say. This crate is not
//! for outside use.
//!
//! Nothing is executed, and the machine is seen only through a [`Disk`].
//!
//! ```
//! use acs_core::call::{Dialect, Platform};
//! use acs_shell::{Access, Analyzer, Place};
//!
//! let place = Place::new(Platform::Linux, "/home/dev/project", "/home/dev", &[]);
//! let facts = Analyzer::new(&place).line(Dialect::Posix, "cd .. && sudo rm -rf notes");
//! let file = facts.commands.iter().flat_map(|command| &command.files).next().unwrap();
//! assert_eq!((file.access, file.path.text().as_str()), (Access::Delete, "/home/dev/notes"));
//! ```
//!
//! One command line goes through these modules:
//!
//! 1. `analyzer` starts a `shell`, and picks the front end for the language: `posix`, `powershell` or `cmd`.
//!    `fish` rewrites its language for `posix`.
//! 2. The front end expands each command's words, with what `scope` knows of variables and folders.
//! 3. `programs` finds the program in `tables/programs`, and runs its model.
//!    If the program runs a file, `programs::scripts` follows that too.
//! 4. The model records [`Facts`] with the `collector`.

mod agents;
mod analyzer;
mod arguments;
mod budget;
mod cmd;
mod collector;
mod disk;
mod facts;
mod fish;
mod following;
mod git_action;
mod host;
mod host_names;
mod jump;
mod links;
mod listers;
mod listing;
mod location;
mod machine;
mod named_hosts;
mod options;
mod path;
mod place;
mod placeholder;
mod posix;
mod powershell;
mod program_name;
mod programs;
mod query;
mod registry;
mod resources;
mod scope;
mod script_files;
mod secrecy;
mod shell;
mod spelling;
mod stakes;
mod transfer;
mod value;
mod walk;
mod walkers;
mod wildcard;
mod windows;
mod windows_names;
mod windows_variables;
mod word;

pub use agents::{AGENTS, Agent, PACKAGE};
pub use analyzer::Analyzer;
pub use budget::{Budget, Limit};
pub use disk::{Blind, Disk, Entry, Found, IsSought};
pub use facts::{
    Access, Command, Database, Facts, FileUse, Hazard, RunsAfter, Script, Source, Subject, Unreadable, Variable,
    VariableReach,
};
pub use git_action::{Checkout, Clean, GitAction, Reach};
pub use host::{host_of, is_loopback};
pub use host_names::{Evidence, HostName, host_names};
pub use links::Spellings;
pub use location::{Anchor, Location};
pub use machine::Machine;
pub use path::{Component, Path, Root};
pub use place::Place;
pub use query::destroys_data;
pub use resources::names_destruction;
pub use secrecy::holds_variables;
pub use stakes::{Loss, Sight, Stake, Stakes, Work, WorkKind};
pub use transfer::{Placement, Transfer, TransferKind};
pub use walk::{Exclusion, Skips, Walk, WalkFilter};
pub use wildcard::{listed, may_name, wildcard_match};
pub use word::{Unknown, Word};

/// Changes whenever this crate's code or tables do.
pub const SOURCE_HASH: &str = env!("SOURCE_HASH");
