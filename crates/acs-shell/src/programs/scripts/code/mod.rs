//! The literal shell calls, deletes and writes in files of Python and JavaScript.
//!
//! A file is read more strictly than a one-liner is: what is not understood is unknown, and only the top level and the
//! functions that it calls are sure to run.

mod conditions;
mod expressions;
mod imports;
mod library;
mod program;
mod statements;
mod tokens;

use program::Program;
use tokens::Language;

use crate::budget::Limit;
use crate::options::Options;
use crate::programs::invocation::Invocation;
use crate::script_files::ScriptFile;
use crate::shell::Shell;
use crate::value::Value;
use crate::wildcard::listed;

/// `python clean.py`
pub(in crate::programs) fn interpret_named(call: &mut Invocation<'_>, name: &str, args: &[Value]) {
    let endings: &[&str] = match language_of(call.name) {
        Some(Language::Python) => &["", "/__main__.py"],
        Some(Language::JavaScript) => &["", ".js", "/index.js"],
        None => &[],
    };
    let paths: Vec<_> = endings.iter().map(|ending| call.shell.scope.resolve(&format!("{name}{ending}"))).collect();
    if let Some(file) = paths.iter().find_map(|path| call.shell.script_at(path)) {
        interpret(call, call.name, &file, args);
    }
}

/// `uv run clean.py`
pub(super) fn uv(call: &mut Invocation<'_>) -> Value {
    let (_, words) = call.leading_options();
    if let Some((verb, rest)) = words.split_first()
        && let [file, args @ ..] = Options::leading(rest, call.usage.valued).1
        && verb.text == "run"
        && file.ends_with(".py")
    {
        interpret_named(call, file, args);
    }
    Value::default()
}

/// `python < clean.py`
pub(in crate::programs) fn interpret_held(call: &mut Invocation<'_>, code: &Value) {
    for file in call.shell.scripts_in(code) {
        interpret(call, call.name, &file, &[]);
    }
}

pub(super) fn interpret(call: &mut Invocation<'_>, interpreter: &str, file: &ScriptFile, args: &[Value]) -> Value {
    let Some(language) = language_of(interpreter) else { return Value::default() };
    if file.only_shows_help(args) {
        return Value::default();
    }
    let follow = |shell: &mut Shell| {
        if shell.spend(Limit::Expansion, file.text.len()) {
            let tokens = tokens::tokens(&file.text, language);
            Program::new(file, language).with_arguments(args).block(shell, &tokens);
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
