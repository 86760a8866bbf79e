//! The shell's own commands, and the small programs that scripts use to name a path.

use acs_core::call::Dialect;

use super::invocation::Invocation;
use super::scripts;
use crate::budget::Limit;
use crate::facts::Access;
use crate::placeholder::{SOME_NAME, UNKNOWN};
use crate::shell::Trap;
use crate::value::{Origin, Value};
use crate::wildcard::listed;

/// Names the file that was last sourced. No real variable can have this name.
const SOURCED: &str = "(sourced)";

/// The environment as a program lists it, which shows what a sourced file has put there.
pub(super) fn environment(call: &mut Invocation<'_>) -> Value {
    for file in call.shell.scope.assigned(SOURCED).iter().flat_map(|files| files.iter()) {
        call.touch(Access::Read, file, false);
    }
    Value::from_origin(Origin::Environment)
}

pub(super) fn change_directory(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    let scope = &mut call.shell.scope;
    let variable = |name| scope.assigned(name).and_then(|values| values.first().cloned());
    let target = match options.operands.first() {
        None => variable("HOME").unwrap_or_else(|| Value::from(&scope.home)),
        Some(operand) if operand.text == "-" => variable("OLDPWD").unwrap_or_else(Value::unknown),
        Some(&operand) => operand.clone(),
    };
    if call.name == "pushd" {
        scope.stack.push(scope.cwd.clone());
    }
    // A variable that has several possible values gives an operand for each.
    let others: Vec<_> = options.operands.iter().skip(1).take(16).map(|other| scope.resolve(other)).collect();
    scope.change_directory(scope.resolve(&target));
    others.into_iter().for_each(|folder| scope.add_folder(folder));
    let length = scope.cwd.text().weight();
    call.shell.spend(Limit::Expansion, length);
    Value::default()
}

pub(super) fn pop_directory(call: &mut Invocation<'_>) -> Value {
    let scope = &mut call.shell.scope;
    let previous = scope.stack.pop().unwrap_or_else(|| scope.resolve(&Value::unknown()));
    scope.change_directory(previous);
    Value::default()
}

pub(super) fn echo(call: &mut Invocation<'_>) -> Value {
    let flags = call.args.iter().take_while(|arg| matches!(&*arg.text, "-n" | "-e" | "-E" | "-ne" | "-en")).count();
    let line = Value::join(&call.args[flags..], " ");
    printed(call, line.with_text(unescape(&line) + "\n"))
}

/// Marks `output` if it holds a secret variable, so that this command is named should that reach the agent.
fn printed(call: &Invocation<'_>, mut output: Value) -> Value {
    if output.comes_from(&Origin::SecretVariable) {
        output.origins.push(Origin::PrintedVariable(call.index));
    }
    output
}

pub(super) fn printf(call: &mut Invocation<'_>) -> Value {
    let (options, rest) = call.leading_options();
    let Some((format, mut args)) = rest.split_first() else { return Value::default() };
    let template = unescape(format).replace("%%", "\0");
    let mut output = format.with_text("");
    loop {
        let mut pieces = template.split('%');
        output.text.push_str(pieces.next().unwrap_or(""));
        for piece in pieces {
            if let Some(arg) = args.split_off_first() {
                output.push(arg);
            }
            output.text.push_str(piece.split_once(|c: char| c.is_ascii_alphabetic()).map_or("", |(_, text)| text));
        }
        if args.is_empty() || !template.contains('%') || !call.shell.spend(Limit::Expansion, template.len()) {
            break;
        }
    }
    output.text = output.replace('\0', "%");
    let Some(variable) = options.value("-v") else { return printed(call, output) };
    call.shell.scope.set(variable, output);
    Value::default()
}

fn unescape(text: &str) -> String {
    text.replace("\\r\\n", "\n").replace("\\n", "\n").replace("\\t", "\t").replace("\\0", "\n")
}

pub(super) fn read(call: &mut Invocation<'_>) -> Value {
    if call.stdin.is_empty() {
        call.shell.collector.following.note_prompt();
    }
    let names = call.options().operands;
    let line = call.stdin.lines().next().filter(|line| !line.is_empty() && names.len() <= 1);
    let value = line.map_or_else(|| call.stdin.obscured(), |line| call.stdin.with_text(line));
    call.shell.scope.set("REPLY", value.clone());
    names.iter().for_each(|name| call.shell.scope.set(name, value.clone()));
    Value::default()
}

pub(super) fn read_lines(call: &mut Invocation<'_>) -> Value {
    if call.shell.spend(Limit::Words, call.stdin.lines().count()) {
        let lines = call.stdin.lines().map(|line| call.stdin.with_text(line)).collect();
        call.shell.scope.set_all(call.options().operand(0), lines);
    }
    Value::default()
}

pub(super) fn set(call: &mut Invocation<'_>) -> Value {
    let (options, rest) = call.leading_options();
    if options.dashes.is_some() {
        call.shell.scope.positional = rest.into();
    }
    if call.args.is_empty() { Value::from_origin(Origin::Environment) } else { Value::default() }
}

pub(super) fn shift(call: &mut Invocation<'_>) -> Value {
    let positional = &call.shell.scope.positional;
    let cost = positional.iter().map(|value| value.weight() + 16).sum();
    // The last one stays if it may stand for any number that are not known.
    let is_last_known =
        call.shell.collector.following.is_in_script() && positional.last().is_some_and(|last| !last.contains(UNKNOWN));
    let most = positional.len().saturating_sub(usize::from(!is_last_known));
    // A count that is not known is nearly always `$((OPTIND - 1))`.
    let options_read = || call.shell.scope.assigned("OPTIND")?.first()?.parse::<usize>().ok()?.checked_sub(1);
    let count = match call.options().operand(0) {
        count if count.contains(SOME_NAME) && is_last_known => options_read(),
        count => count.parse().ok(),
    };
    let count = count.unwrap_or(1).min(most);
    call.shell.scope.positional = positional[count..].into();
    call.shell.spend(Limit::Expansion, cost);
    Value::default()
}

pub(super) fn unset(call: &mut Invocation<'_>) -> Value {
    call.options().operands.iter().for_each(|name| call.shell.scope.set(name, Value::default()));
    Value::default()
}

pub(super) fn list_environment(call: &mut Invocation<'_>) -> Value {
    match (call.name, call.options().operands.as_slice()) {
        (_, []) => environment(call),
        ("printenv", [name]) if name.text == "HOME" => Value::from(&call.shell.scope.home),
        ("printenv", names) => {
            let mut output = Value::unknown();
            for name in names {
                let values = call.shell.scope.assigned(name).unwrap_or_else(|| [call.shell.inherited(name)].into());
                values.iter().for_each(|value| output.inherit(value));
            }
            printed(call, output)
        }
        (_, operands) => {
            for operand in operands {
                if let Some((name, value)) = operand.split_once('=') {
                    call.shell.scope.set(name, operand.with_text(value));
                }
            }
            Value::default()
        }
    }
}

pub(super) fn eval(call: &mut Invocation<'_>) -> Value {
    let code = Value::join(call.args, " ");
    call.note_origin_of_code(&code);
    scripts::source_held(call, &code);
    call.shell.script(Dialect::Posix, &code, call.stdin)
}

pub(super) fn source(call: &mut Invocation<'_>) -> Value {
    let Some(file) = call.args.first() else { return Value::default() };
    call.touch(Access::Load, file, false);
    call.shell.scope.set(SOURCED, file.clone());
    let code = if file.text == "/dev/stdin" { Some(call.stdin.clone()) } else { call.shell.written(file) };
    let Some(code) = code else { return scripts::source_named(call, file) };
    call.note_origin_of_code(&code);
    scripts::source_held(call, &code);
    call.shell.script(Dialect::Posix, &code, &Value::default())
}

pub(super) fn trap(call: &mut Invocation<'_>) -> Value {
    if let [code, signals @ ..] = call.options().operands.as_slice()
        && !signals.is_empty()
    {
        let runs_at_end = signals.iter().any(|signal| listed("EXIT exit 0 RETURN", signal));
        let following = &call.shell.collector.following;
        let is_conditional = !runs_at_end || following.may_be_left_out();
        let trap = Trap { code: (*code).clone(), source: following.source.clone(), is_conditional };
        if !is_conditional {
            // It takes the place of the earlier ones, as `trap - EXIT` does.
            call.shell.traps.iter_mut().for_each(|earlier| earlier.is_conditional = true);
        }
        call.shell.scope.set_trap(code);
        call.shell.traps.push(trap);
    }
    Value::default()
}

pub(super) fn mktemp(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    let template = options.operand(0);
    let name = format!("{}{SOME_NAME}", template.trim_end_matches('X'));
    Value::from(match options.value("-p --tmpdir") {
        Some(folder) => format!("{}/{name}", folder.text),
        None if template.contains('X') && !options.has("-t --tmpdir") => name,
        // The number keeps two such files apart.
        None => format!("/tmp/tmp.{SOME_NAME}{}", call.index),
    })
}

pub(super) fn dirname(call: &mut Invocation<'_>) -> Value {
    let path = call.options().operand(0).trim_end_matches('/');
    Value::from(match path.rsplit_once('/') {
        _ if path.ends_with(UNKNOWN) => UNKNOWN.into(),
        Some(("", _)) => "/".to_owned(),
        Some((folder, _)) => folder.to_owned(),
        None => ".".to_owned(),
    })
}

pub(super) fn basename(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    let name = options.operand(0).trim_end_matches('/').rsplit('/').next().unwrap_or("");
    Value::from(name.strip_suffix(options.operand(1)).unwrap_or(name).replace(UNKNOWN, &Value::some_name()))
}

pub(super) fn real_path(call: &mut Invocation<'_>) -> Value {
    Value::from(&call.shell.scope.resolve(call.options().operand(0)))
}

pub(super) fn working_directory(call: &mut Invocation<'_>) -> Value {
    Value::from(&call.shell.scope.cwd)
}

pub(super) fn user_name(call: &mut Invocation<'_>) -> Value {
    Value::from(call.shell.scope.home.name())
}

pub(super) fn which(call: &mut Invocation<'_>) -> Value {
    call.shell.installed(call.options().operand(0))
}

/// `getconf DARWIN_USER_TEMP_DIR` gives a Mac's temp folder.
pub(super) fn getconf(call: &mut Invocation<'_>) -> Value {
    if call.options().operand(0).contains("TEMP") { Value::from("/tmp/") } else { Value::some_name() }
}

/// Prints something that is fit for a file's name, as in `backup-$(date +%F)`.
pub(super) fn some_name(_: &mut Invocation<'_>) -> Value {
    Value::some_name()
}

/// Prints nothing and touches nothing.
pub(super) fn silent(_: &mut Invocation<'_>) -> Value {
    Value::default()
}
