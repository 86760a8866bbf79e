//! Shell scripts in files, and the shell lines of other files.

use crate::budget::Limit;
use crate::facts::Source;
use crate::jump::Jump;
use crate::posix;
use crate::programs::invocation::Invocation;
use crate::script_files::ScriptFile;
use crate::shell::Shell;
use crate::value::Value;
use crate::wildcard::listed;

/// `bash deploy.sh prod`
pub(in crate::programs) fn run_named(call: &mut Invocation<'_>, name: &str, args: &[Value]) -> Value {
    let path = call.shell.scope.resolve(name);
    let file = if is_shell(call.name) { call.shell.script_at(&path) } else { None };
    file.map_or_else(Value::unknown, |file| call.shell.run_file(&file, args, call.stdin))
}

/// `source lib.sh`
pub(in crate::programs) fn source_named(call: &mut Invocation<'_>, name: &str) -> Value {
    let path = call.shell.scope.resolve(name);
    let Some(file) = call.shell.script_at(&path) else {
        // In `OUT=; source .env; rm -r "$OUT/"`, the file is there to set it.
        if call.shell.collector.following.is_in_script()
            && call.shell.spend(Limit::Expansion, call.shell.scope.weight())
        {
            call.shell.scope.doubt_empty_variables();
        }
        return Value::unknown();
    };
    source(call, &file, &call.args[1..])
}

/// `eval "$(cat lib.sh)"`
pub(in crate::programs) fn source_held(call: &mut Invocation<'_>, code: &Value) {
    for file in call.shell.scripts_in(code) {
        source(call, &file, &[]);
    }
}

/// `python3` for a text that starts with `#!/usr/bin/env -S python3 -u`.
pub(super) fn interpreter_of(text: &str) -> Option<&str> {
    let words = text.lines().next()?.strip_prefix("#!")?.split_whitespace();
    let mut names = words.filter(|word| !word.starts_with('-') && !word.contains('='));
    names.find_map(|word| word.rsplit('/').next().filter(|name| !listed("env npx", name)))
}

pub(super) fn is_shell(name: &str) -> bool {
    listed("sh bash zsh dash ksh ash mksh yash rbash", name)
}

/// Follows `file` in the running shell, which keeps its variables, functions and folder.
fn source(call: &mut Invocation<'_>, file: &ScriptFile, args: &[Value]) -> Value {
    let shell = &mut *call.shell;
    let outer_file = shell.scope.assigned("BASH_SOURCE");
    let outer_args = (!args.is_empty()).then(|| std::mem::replace(&mut shell.scope.positional, args.into()));
    shell.scope.set("BASH_SOURCE", Value::from(&file.path));
    let follow = |shell: &mut Shell| posix::script_from(shell, &file.text, Some(1), call.stdin);
    let output = shell.in_script(file.line(1), |shell| shell.left_by(Jump::Return, follow));
    shell.scope.restore("BASH_SOURCE", outer_file);
    if let Some(outer_args) = outer_args {
        shell.scope.positional = outer_args;
    }
    output.obscured()
}

impl Shell {
    /// `cat deploy.sh | sh` and `sh < deploy.sh`
    pub(in crate::programs) fn run_held_files(&mut self, code: &Value, args: &[Value], stdin: &Value) -> Value {
        let mut output = Value::default();
        for file in self.scripts_in(code) {
            output.inherit(&self.run_file(&file, args, stdin));
        }
        output
    }

    pub(super) fn run_file(&mut self, file: &ScriptFile, args: &[Value], stdin: &Value) -> Value {
        if file.only_shows_help(args) {
            return Value::unknown();
        }
        let follow = |shell: &mut Self| {
            shell.scope.positional = args.into();
            shell.scope.set("0", Value::from(&file.path));
            shell.scope.set("BASH_SOURCE", Value::from(&file.path));
            posix::script_from(shell, &file.text, Some(1), stdin)
        };
        self.in_script(file.line(1), |shell| shell.new_process(follow)).obscured()
    }

    /// Follows `code`, which is at `source` in the open script, in a shell of its own.
    pub(super) fn run_line(&mut self, source: Source, code: &str, args: &[Value], stdin: &Value) -> Value {
        let line = source.line;
        let follow = |shell: &mut Self| {
            shell.scope.positional = args.into();
            posix::script_from(shell, code, Some(line), stdin)
        };
        self.back_at(Some(source), |shell| shell.new_process(follow))
    }
}
