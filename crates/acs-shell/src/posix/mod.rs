//! The front end for `sh`, bash and zsh. It follows a script as the shell would, with what is known of each value.
//!
//! Every branch is taken. Where branches leave a variable or the working directory with different values, what
//! follows is judged with each. Only in a script that was read from the disk is a branch ever ruled out.

mod absence;
mod branches;
mod conditions;
mod expand;
mod getopts;
mod guesses;
pub(crate) mod syntax;
mod walk;

use crate::budget::Limit;
use crate::shell::Shell;
use crate::value::Value;

/// Parses and follows `source`, and returns its output.
pub(crate) fn script(shell: &mut Shell, source: &str, stdin: &Value) -> Value {
    script_from(shell, source, None, stdin)
}

/// The same for text that starts on `first_line` of the file that is being followed.
pub(crate) fn script_from(shell: &mut Shell, source: &str, first_line: Option<usize>, stdin: &Value) -> Value {
    if !shell.spend(Limit::Expansion, source.len()) {
        return Value::unknown();
    }
    let (script, error) = syntax::parse_from(source, first_line);
    if let Some(error) = error {
        shell.collector.give_up(error);
    }
    shell.walk(&script, stdin)
}
