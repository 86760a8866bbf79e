//! The front end for cmd, and its `.bat` and `.cmd` files.
//!
//! cmd reads one statement at a time. It writes out each `%NAME%` in the text, and only then parses it. So in
//! `set d=out & rd /s /q %d%\`, the variable does not have its new value yet. This front end takes the same steps.

mod batch;
mod builtins;
mod loops;
mod syntax;
mod variables;
mod walk;

pub(crate) use builtins::run_builtin;
pub(crate) use variables::with_variables;

use crate::facts::Source;
use crate::shell::Shell;
use crate::value::Value;

/// Parses and follows what `cmd /c` is given, and returns its output.
pub(crate) fn script(shell: &mut Shell, source: &str, stdin: &Value) -> Value {
    walk::Walker::new(shell, source, None).run_from(0, stdin)
}

/// Follows the text of a batch file. `argv` starts with the file's own path. `start` is its first line, if it was read
/// from the disk.
pub(crate) fn file(shell: &mut Shell, text: &str, start: Option<Source>, argv: &[Value]) -> Value {
    let is_on_disk = start.is_some();
    let follow = |shell: &mut Shell| {
        let mut walker = walk::Walker::new(shell, text, Some(argv.to_vec()));
        walker.counts_lines = is_on_disk;
        let output = walker.run_from(0, &Value::default());
        shell.collector.following.leaving = None;
        output
    };
    shell.back_at(start, follow)
}
