//! The front end for `sh`, bash and zsh. It follows a script as the shell would, with what is known of each value.
//!
//! Every branch is taken. Where branches leave a variable or the working directory with different values, what
//! follows is judged with each.

mod branches;
mod expand;
pub(crate) mod syntax;
mod walk;

use crate::budget::Limit;
use crate::shell::Shell;
use crate::value::Value;

/// Parses and follows `source`, and returns its output.
pub(crate) fn script(shell: &mut Shell, source: &str, stdin: &Value) -> Value {
    if !shell.spend(Limit::Expansion, source.len()) {
        return Value::unknown();
    }
    let (script, error) = syntax::parse(source);
    if let Some(error) = error {
        shell.collector.give_up(error);
    }
    shell.walk(&script, stdin)
}
