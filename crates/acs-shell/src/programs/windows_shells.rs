//! Programs that start PowerShell, cmd or a shell in WSL, and how each reads its own arguments.

use acs_core::call::Dialect;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::invocation::Invocation;
use crate::facts::{Access, Hazard, Unreadable};
use crate::placeholder::without_placeholders;
use crate::value::Value;
use crate::wildcard::listed;
use crate::windows::{join_command_line, split_command_line, switch_names};
use crate::{cmd, powershell};

/// PowerShell's own options that take a value. Each may be shortened.
const VALUED: [&str; 12] = [
    "executionpolicy",
    "workingdirectory",
    "windowstyle",
    "inputformat",
    "outputformat",
    "configurationname",
    "configurationfile",
    "custompipename",
    "settingsfile",
    "psconsolefile",
    "encodedarguments",
    "version",
];

/// `pwsh -NoProfile -Command 'Remove-Item a'`
pub(super) fn powershell(call: &mut Invocation<'_>) -> Value {
    let mut args = call.args;
    let mut folder = None;
    while let [word, rest @ ..] = args {
        let option = switch_names(word).and_then(|mut names| names.pop()).or_else(|| dashed_name(word));
        let Some(option) = option else { break };
        let means = |name: &str| name.starts_with(&option);
        if means("command") || listed("cwa commandwithargs", &option) {
            return call.within(folder, |call| command(call, rest));
        } else if means("encodedcommand") || option == "ec" {
            return call.within(folder, |call| encoded_command(call, rest));
        } else if means("file") {
            return call.within(folder, |call| script_file(call, rest));
        }
        args = rest;
        // `-s` and `-i` are options of their own, but to Windows PowerShell `-i text` gives the input's format.
        let has_format = option == "i" && args.first().is_some_and(|format| listed("text xml", &format.to_lowercase()));
        if has_format || listed("ep wd if of ea", &option) || (!listed("s i", &option) && VALUED.into_iter().any(means))
        {
            let value = args.split_off_first();
            folder = if listed("wd wo*", &option) { value } else { folder };
        }
    }
    // With no option, `pwsh` takes a file and Windows PowerShell a command.
    let is_file = args.first().is_some_and(|first| !first.contains(' ') && first.to_lowercase().ends_with(".ps1"));
    call.within(folder, |call| if is_file { script_file(call, args) } else { command(call, args) })
}

/// `noprofile` for `-NoProfile`.
fn dashed_name(word: &str) -> Option<String> {
    let name = word.trim_start_matches(['-', '\u{2013}', '\u{2014}', '\u{2015}']);
    (name.len() < word.len() && !name.is_empty()).then(|| name.to_lowercase())
}

fn command(call: &mut Invocation<'_>, words: &[Value]) -> Value {
    let is_on_stdin = words.iter().all(|word| word.text == "-");
    let code = if is_on_stdin { call.stdin.clone() } else { Value::join(words, " ") };
    call.note_origin_of_code(&code);
    for file in call.shell.scripts_in(&code) {
        call.shell.subshell(|shell| powershell::file(shell, &file, &[]));
    }
    let stdin = if is_on_stdin { &Value::default() } else { call.stdin };
    call.shell.subshell(|shell| shell.script(Dialect::PowerShell, &code, stdin))
}

/// The command is in UTF-16, and that in Base64.
fn encoded_command(call: &mut Invocation<'_>, words: &[Value]) -> Value {
    let bytes = words.first().and_then(|word| BASE64_STANDARD.decode(word.trim()).ok());
    let units = |bytes: Vec<u8>| bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect::<Vec<_>>();
    let code =
        bytes.filter(|bytes| bytes.len().is_multiple_of(2)).and_then(|bytes| String::from_utf16(&units(bytes)).ok());
    // Text that was not UTF-16 comes out as other scripts' letters.
    let Some(code) = code.filter(|code| code.contains(|c: char| c.is_ascii_alphabetic())) else {
        call.shell.collector.give_up(Unreadable::Encoded);
        return Value::unknown();
    };
    command(call, &[Value::from(&*without_placeholders(&code))])
}

fn script_file(call: &mut Invocation<'_>, words: &[Value]) -> Value {
    let Some((name, args)) = words.split_first().filter(|(name, _)| name.text != "-") else {
        return command(call, &[]);
    };
    let name = call.shell.windows_path(name);
    call.touch(Access::Load, &name, false);
    if let Some(code) = call.shell.written(&name) {
        return command(call, &[code]);
    }
    let path = call.shell.scope.resolve(&name);
    let Some(file) = call.shell.script_at(&path) else { return Value::unknown() };
    call.shell.subshell(|shell| powershell::file(shell, &file, args))
}

/// `cmd /c "rd /s /q out"`
pub(super) fn cmd(call: &mut Invocation<'_>) -> Value {
    let code = match command_of_cmd(call.args) {
        Some(words) => without_outer_quotes(&join_command_line(&words)),
        None => call.stdin.clone(),
    };
    call.note_origin_of_code(&code);
    call.shell.subshell(|shell| shell.script(Dialect::Cmd, &code, call.stdin))
}

/// What follows `/c` or `/k`, which needs no blank after it. Git Bash users write `//c`.
fn command_of_cmd(args: &[Value]) -> Option<Vec<Value>> {
    for (at, arg) in args.iter().enumerate() {
        let lower = arg.to_ascii_lowercase();
        let Some(start) = ["/c", "/k", "/r"].iter().filter_map(|option| lower.find(option)).min() else { continue };
        let attached = Some(&arg[start + "/c".len()..]).filter(|rest| !rest.is_empty()).map(|rest| arg.with_text(rest));
        return Some(attached.into_iter().chain(args[at + 1..].iter().cloned()).collect());
    }
    None
}

/// cmd drops the first and the last quote of a line that starts with one, unless they are all its quotes and hold the
/// name of a program. `cmd /?` has the rule.
fn without_outer_quotes(line: &Value) -> Value {
    let Some(inside) = line.trim_start().strip_prefix('"') else { return line.clone() };
    let (before, after) = inside.rsplit_once('"').unwrap_or((inside, ""));
    let is_path = before.get(1..2) == Some(":") && !before.contains(['"', '&', '<', '>', '|']);
    let is_program = is_path && listed("*.exe *.bat *.cmd *.com", &before.to_lowercase());
    if is_program { line.clone() } else { line.with_text(format!("{before}{after}")) }
}

/// Follows a program that is a `.bat`, `.cmd` or `.ps1` file.
pub(super) fn script(call: &mut Invocation<'_>) -> Option<Value> {
    let name = call.shell.windows_path(call.program);
    if call.name.ends_with(".ps1") {
        return Some(script_file(call, &[&[name], call.args].concat()));
    }
    if !listed("*.bat *.cmd", &name.to_lowercase()) {
        return None;
    }
    let path = call.shell.scope.resolve(&name);
    let quoted = call.args.iter().map(|arg| join_command_line(std::slice::from_ref(arg)));
    let argv: Vec<Value> = std::iter::once(Value::from(&path)).chain(quoted).collect();
    if let Some(code) = call.shell.written(&name) {
        call.note_origin_of_code(&code);
        return Some(cmd::file(call.shell, &code, None, &argv));
    }
    let file = call.shell.script_at(&path)?;
    Some(cmd::file(call.shell, &file.text, Some(file.line(1)), &argv).obscured())
}

/// `wsl -d Ubuntu -e rm -r /mnt/c/out`
pub(super) fn wsl(call: &mut Invocation<'_>) -> Value {
    const WSL_HOME: &str = "/home/wsl";
    let (options, rest) = call.leading_options();
    call.hazard_if(options.has("--unregister"), Hazard::DeletesVolume);
    if options.has("--unregister --install --list -l --export --import* --set-* --terminate -t --mount --manage") {
        return Value::unknown();
    }
    let is_in_home = rest.first().is_some_and(|first| first.text == "~");
    let rest = &rest[usize::from(is_in_home)..];
    let folder = options.value("--cd").map(|folder| folder.replacen('~', WSL_HOME, 1));
    let folder = folder.or(is_in_home.then(|| WSL_HOME.to_owned()));
    // Without `-e`, the words go to the user's shell there.
    let code = if rest.is_empty() { call.stdin.clone() } else { join_command_line(rest) };
    call.note_origin_of_code(&code);
    call.shell.subshell(|shell| {
        shell.scope = shell.scope.in_wsl(WSL_HOME);
        if let Some(folder) = folder {
            shell.scope.cwd = shell.scope.resolve(&folder);
        }
        match rest {
            _ if options.has("-e --exec") => shell.run(rest, call.stdin),
            [line] => shell.script(Dialect::Posix, line, call.stdin),
            _ => shell.script(Dialect::Posix, &code, call.stdin),
        }
    })
}

/// `wt -w 0 new-tab -d out cmd /c build ; split-pane npm test`
pub(super) fn terminal(call: &mut Invocation<'_>) -> Value {
    const VALUED: &str =
        "-w --window -p --profile -d --startingdirectory --title --tabcolor --colorscheme -s --size --pos";
    for mut words in call.args.split(|word| word.text == ";") {
        let mut folder = None;
        while let [word, rest @ ..] = words
            && listed("-* new-tab nt split-pane sp", word)
        {
            words = rest;
            let option = word.to_lowercase();
            let value = if listed(VALUED, &option) { words.split_off_first() } else { None };
            folder = if listed("-d --startingdirectory", &option) { value } else { folder };
        }
        run_command_line(call, folder, &Value::join(words, " "));
    }
    Value::default()
}

/// `runas /user:admin "cmd /c rd /s /q out"`
pub(super) fn runas(call: &mut Invocation<'_>) -> Value {
    let words: Vec<Value> = call.args.iter().skip_while(|word| word.starts_with('/')).cloned().collect();
    run_command_line(call, None, &Value::join(&words, " "));
    Value::default()
}

fn run_command_line(call: &mut Invocation<'_>, folder: Option<&Value>, line: &Value) {
    let mut words = split_command_line(line);
    if let Some(program) = words.first_mut() {
        *program = call.shell.windows_path(program);
        call.within(folder, |call| call.run(&words));
    }
}
