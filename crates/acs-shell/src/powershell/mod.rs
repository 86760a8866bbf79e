//! The front end for PowerShell. It follows a script with what is known of each value, as the POSIX one does.
//!
//! | Module | Its job |
//! |---|---|
//! | `syntax` | Text to a tree |
//! | `session`, `data` | What is known so far, and what flows through a pipeline |
//! | `statements`, `expressions`, `operators`, `variables` | Following the tree |
//! | `commands`, `functions`, `binding` | What a command's name means, and which parameter gets each argument |
//! | `cmdlets`, `members`, `dotnet` | What cmdlets and .NET's methods do, mostly by way of the shared models |

mod binding;
mod cmdlets;
mod commands;
mod data;
mod dotnet;
mod expressions;
mod functions;
mod members;
mod operators;
mod session;
mod statements;
mod syntax;
mod variables;

use acs_core::call::Platform;
use binding::Given;
use data::Data;
use session::{Session, State};

use crate::script_files::ScriptFile;
use crate::shell::Shell;
use crate::value::{Origin, Value};
use crate::wildcard::listed;

/// Parses and follows `source` in a new session, and returns its output.
pub(crate) fn script(shell: &mut Shell, source: &str, stdin: &Value) -> Value {
    let mut state = State::default();
    let mut session = Session { shell, state: &mut state };
    session.set("input", Data::of_lines(stdin));
    let mut output = session.follow_text(source).to_lines();
    session.follow_unused_blocks();
    // A bare `$env:API_KEY` prints it.
    if output.comes_from(&Origin::SecretVariable) {
        let index = shell.begin(vec!["write-output".into(), output.obscured().to_word()]);
        output.origins.push(Origin::PrintedVariable(index));
    }
    output
}

/// Follows a `.ps1` file in a new session, as `pwsh -File` does.
pub(crate) fn file(shell: &mut Shell, file: &ScriptFile, args: &[Value]) -> Value {
    let arguments: Vec<Given> = args.iter().map(Given::of_word).collect();
    Session { shell, state: &mut State::default() }.follow_file(file, &arguments, false).to_lines()
}

/// Whether `name`, in lower case, is a command that only PowerShell has.
pub(crate) fn is_cmdlet(name: &str, platform: Platform) -> bool {
    let aliases = if platform == Platform::Windows { "iwr irm iex ri gci" } else { "iwr irm" };
    let is_dotnet = name.starts_with('[') && name.contains("]::");
    listed(aliases, name) || is_dotnet || (name.contains('-') && cmdlets::find(name).is_some())
}

/// Whether `source` can be parsed.
pub(crate) fn accepts(source: &str) -> bool {
    syntax::parse(source).1.is_none()
}
