//! Follows the files that programs run. `docs/scripts.md` says what is followed and what counts.
//!
//! All of this adds to what a program's model records, and does nothing where no file can be read.

mod code;
mod just;
mod make;
mod package;
mod shell_files;
mod sql;
mod sql_statements;

pub(super) use code::{interpret_held, interpret_named};
pub(super) use shell_files::{run_named, source_held, source_named};
pub(super) use sql::{query_held, query_named};

use super::invocation::Invocation;
use crate::value::Value;

/// Follows what a task runner or a program such as `./deploy` would run, and returns the output.
pub(super) fn follow(call: &mut Invocation<'_>) -> Value {
    if let Some(output) = executable(call) {
        return output;
    }
    match call.name {
        "npm" | "pnpm" | "yarn" | "bun" => package::manager(call),
        "run-s" | "run-p" | "npm-run-all" | "npm-run-all2" | "concurrently" => package::several(call),
        "node" => package::node(call),
        "uv" => code::uv(call),
        "make" | "gmake" => make::follow(call),
        "just" => just::follow(call),
        _ => Value::default(),
    }
}

/// A file that is run by its `#!` line. With none, the shell reads it.
fn executable(call: &mut Invocation<'_>) -> Option<Value> {
    if !call.program.contains('/') {
        return None;
    }
    let path = call.shell.scope.resolve(call.program);
    let file = call.shell.script_at(&path)?;
    Some(match shell_files::interpreter_of(&file.text) {
        Some(name) if !shell_files::is_shell(name) => code::interpret(call, name, &file, call.args),
        _ => call.shell.run_file(&file, call.args, call.stdin),
    })
}
