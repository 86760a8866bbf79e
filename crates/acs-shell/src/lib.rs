//! Turns a shell command into facts about what it would do: the programs it runs, the paths it
//! reads, writes and deletes, and the hosts it contacts.
//!
//! Nothing is executed and no file is looked at, so the facts are the same on any machine. The
//! contents of script files are therefore not inspected.
//!
//! ```
//! use acs_shell::{Access, Place, analyze};
//!
//! let place = Place::new("/home/dev/project", "/home/dev", &[]);
//! let facts = analyze("cd .. && sudo rm -rf notes", &place);
//! let file = facts.commands.iter().flat_map(|command| &command.files).next().unwrap();
//! assert_eq!((file.access, file.path.as_str()), (Access::Delete, "/home/dev/notes"));
//! ```

mod eval;
mod facts;
mod options;
mod path;
mod programs;
mod query;
mod syntax;
mod value;
mod wildcard;

pub use facts::{Access, Command, Facts, FileUse, Hazard, Limit, Setting, Unreadable};
pub use path::{Path, Place};
pub use programs::{host_of, patched_files};
pub use query::destroys_data;
pub use wildcard::wildcard_match;

use eval::Shell;
use value::Value;

/// What a bash or zsh command line would do if it were run at `place`.
pub fn analyze(command: &str, place: &Place) -> Facts {
    Shell::observe(place, command.len(), |shell| shell.script(command, &Value::default()))
}

/// [`analyze`], unless that would be much work. A hundred bytes can expand to megabytes.
pub fn analyze_briefly(command: &str, place: &Place) -> Option<Facts> {
    Shell::glance(place, |shell| shell.script(command, &Value::default()))
}

/// What a program would do if it were started with these arguments and no shell.
pub fn analyze_argv(argv: &[&str], place: &Place) -> Facts {
    let words: Vec<Value> = argv.iter().copied().map(Value::from).collect();
    let length = argv.iter().map(|word| word.len()).sum();
    Shell::observe(place, length, |shell| shell.run(&words, &Value::default()))
}

/// The plainly destructive parts of a PowerShell command. The language itself is not parsed.
pub fn analyze_powershell(command: &str, place: &Place) -> Facts {
    Shell::observe(place, command.len(), |shell| programs::powershell_script(shell, command))
}
