//! The literal shell calls and deletes in files of Python and JavaScript.
//!
//! A file is read more strictly than a one-liner is: what is not understood is unknown, and only the top level and the
//! functions that it calls are sure to run.

mod expressions;
mod library;
mod program;
mod statements;
mod tokens;

use program::Program;
use tokens::Language;

use crate::budget::Limit;
use crate::programs::invocation::Invocation;
use crate::script_files::ScriptFile;
use crate::shell::Shell;
use crate::value::Value;
use crate::wildcard::listed;

/// `python clean.py`
pub(in crate::programs) fn interpret_named(call: &mut Invocation<'_>, name: &str) {
    let path = call.shell.scope.resolve(name);
    if let Some(file) = language_of(call.name).and_then(|_| call.shell.script_at(&path)) {
        interpret(call, call.name, &file);
    }
}

/// `python < clean.py`
pub(in crate::programs) fn interpret_held(call: &mut Invocation<'_>, code: &Value) {
    for file in call.shell.scripts_in(code) {
        interpret(call, call.name, &file);
    }
}

pub(super) fn interpret(call: &mut Invocation<'_>, interpreter: &str, file: &ScriptFile) -> Value {
    let Some(language) = language_of(interpreter) else { return Value::default() };
    let follow = |shell: &mut Shell| {
        if shell.spend(Limit::Expansion, file.text.len()) {
            let tokens = tokens::tokens(&file.text, language);
            Program::new(file, language).block(shell, &tokens);
        }
        Value::default()
    };
    call.shell.in_script(file.line(1), |shell| shell.new_process(follow))
}

fn language_of(interpreter: &str) -> Option<Language> {
    if listed("python* pypy* py ipython uv", interpreter) {
        return Some(Language::Python);
    }
    listed("node nodejs tsx ts-node zx bun deno", interpreter).then_some(Language::JavaScript)
}
