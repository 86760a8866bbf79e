//! The front end for `sh`, bash and zsh. It follows a script as the shell would, with what is known of each value.
//!
//! Every branch is taken. Where branches leave a variable or the working directory with different values, what
//! follows is judged with each. Only in a script that was read from the disk is a branch ever ruled out.

mod absence;
mod branches;
mod conditions;
mod endless;
mod expand;
mod getopts;
mod guesses;
pub(crate) mod syntax;
mod walk;

use crate::budget::Limit;
use crate::fish;
use crate::placeholder::UNKNOWN;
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
    let (script, failure) = syntax::parse_from(source, first_line);
    match failure {
        // A part that is not known may close the quote.
        Some(failure) if failure.is_refused_by_all && !source.contains(UNKNOWN) => {
            shell.collector.note_syntax_error(failure.why);
            follow_as_fish(shell, source, stdin);
        }
        Some(failure) => shell.collector.give_up(failure.why),
        None => {}
    }
    shell.walk(&script, stdin)
}

/// The user's shell may be fish, which runs ``echo ` ; rm a`` and `echo 'it\'s'; rm a`.
fn follow_as_fish(shell: &mut Shell, source: &str, stdin: &Value) {
    if shell.collector.following.is_in_script() || !(source.contains('`') || source.contains("\\'")) {
        return;
    }
    let Ok(rewritten) = fish::as_posix(source) else { return };
    if let (script, None) = syntax::parse(&rewritten) {
        let output = shell.subshell(|shell| shell.walk(&script, stdin));
        shell.collector.reveal(&output);
    }
}
