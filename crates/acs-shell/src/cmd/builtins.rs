//! The commands that are part of cmd itself. Most do what a shared model does.

use acs_core::call::Dialect;

use super::syntax;
use crate::budget::Limit;
use crate::host::host_of_value;
use crate::placeholder::SOME_NAME;
use crate::shell::Shell;
use crate::value::{Origin, Value};
use crate::wildcard::listed;
use crate::windows::Switches;
use crate::word::Word;

const BUILTINS: &str = "cd chdir pushd popd rd rmdir del erase copy move ren rename md mkdir mklink type more dir echo set \
    start choice pause setlocal endlocal title cls color";

/// `name` is in lower case.
pub(super) fn is_builtin(name: &str) -> bool {
    listed(BUILTINS, name)
}

/// Adds a command to the facts and follows it. `rest` is the text after its name.
pub(super) fn run_line(shell: &mut Shell, name: &str, rest: &Value, stdin: &Value) -> Value {
    // `copy a+b c` joins two files.
    let separators = if name == "copy" { ",;=+" } else { ",;=" };
    let words: Vec<Value> = syntax::words(rest, separators).into_iter().map(|word| rest.with_text(word)).collect();
    let weight = words.iter().map(|word| word.weight() + 16).sum();
    if !shell.spend(Limit::Commands, 1)
        || !shell.spend(Limit::Words, words.len())
        || !shell.spend(Limit::Expansion, weight)
    {
        return Value::unknown();
    }
    let shown = words.iter().map(|word| Word::of_value(&word.replace('"', "")));
    let index = shell.begin(std::iter::once(name.into()).chain(shown).collect());
    match name {
        "echo" => rest.with_text(format!("{}\n", rest.get(1..).unwrap_or_default())),
        "set" => set(shell, rest, stdin),
        "start" => start(shell, index, rest),
        _ => run_builtin(shell, index, name, &words, stdin),
    }
}

/// Records what one of the commands on files does, as the facts of the command at `index`.
pub(crate) fn run_builtin(shell: &mut Shell, index: usize, name: &str, words: &[Value], stdin: &Value) -> Value {
    let switches = Switches::parse(words);
    let mut paths: Vec<Value> = switches.operands.iter().map(|word| path(shell, word)).collect();
    if switches.has("?") {
        return Value::unknown();
    }
    let program: &[&str] = match name {
        "rd" | "rmdir" | "del" | "erase" => {
            delete(shell, index, name, &switches, &paths);
            return Value::default();
        }
        "dir" => return list(&switches, paths),
        "choice" => {
            shell.collector.following.note_prompt();
            return Value::default();
        }
        "cd" | "chdir" | "pushd" if !paths.is_empty() => {
            paths = vec![Value::join(&paths, " ")];
            if name == "pushd" { &["pushd"] } else { &["cd"] }
        }
        "cd" | "chdir" => return Value::from(&shell.scope.cwd),
        "popd" => &["popd"],
        "md" | "mkdir" => &["mkdir"],
        "type" | "more" => &["cat"],
        "copy" | "move" => {
            if paths.len() == 1 {
                paths.push(".".into());
            }
            // `copy nul a` empties the file.
            if let [source, target] = paths.as_slice()
                && source.eq_ignore_ascii_case("nul")
            {
                shell.write_output(index, target, false, &Value::default());
            }
            if name == "copy" { &["cp"] } else { &["mv"] }
        }
        "ren" | "rename" => {
            // The new name is in the folder of the old one.
            if let [old, new] = paths.as_mut_slice() {
                new.text.insert_str(0, &old[..old.rfind('/').map_or(0, |slash| slash + 1)]);
            }
            &["mv", "-n", "-T"]
        }
        "mklink" => {
            paths.reverse();
            &["ln", if switches.has("j h") { "-srn" } else { "-sn" }]
        }
        _ => return Value::default(),
    };
    let options = program[1..].iter().chain(&["--"]).map(|option| Value::from(*option));
    shell.run_as(index, program[0], &options.chain(paths).collect::<Vec<_>>(), stdin)
}

/// A word without its quotes, as the shared models take a path. To cmd, `~` is an ordinary name.
pub(super) fn path(shell: &Shell, word: &Value) -> Value {
    let bare = word.replace('"', "");
    shell.windows_path(&word.with_text(if bare.starts_with('~') { format!("./{bare}") } else { bare }))
}

fn delete(shell: &mut Shell, index: usize, name: &str, switches: &Switches, paths: &[Value]) {
    let is_deep = switches.has("s");
    for path in paths {
        let (folder, last) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        if name.starts_with('r') {
            // Without `/s`, it removes only an empty folder.
            if is_deep {
                shell.delete_on_windows(index, path, true);
            }
        } else if is_deep && last.contains(['*', '?']) && !matches!(last, "*" | "*.*") {
            // `del /s *.log` looks in every folder below.
            shell.delete_on_windows(index, &format!("{folder}**/{last}"), false);
        } else {
            // Given a folder, `del` takes the files in it. `*.*` also stands for the names with no dot.
            let path = if last == "*.*" { format!("{folder}*") } else { path.text.clone() };
            shell.delete_on_windows(index, &path, is_deep || !last.contains(['.', '*']));
        }
    }
}

/// `dir /b /s *.log` gives a pattern. Without `/s` it gives bare names.
fn list(switches: &Switches, paths: Vec<Value>) -> Value {
    let paths = if paths.is_empty() { vec!["*".into()] } else { paths };
    let line = |path: &Value| {
        let (folder, last) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        match (switches.has("s"), last.contains(['*', '?'])) {
            (true, true) => format!("{folder}**/{last}\n"),
            (true, false) => format!("{}/**/*\n{folder}**/{last}\n", path.text),
            (false, true) if folder.is_empty() => format!("{last}\n"),
            (false, _) => format!("{SOME_NAME}\n"),
        }
    };
    paths.iter().map(line).collect::<String>().into()
}

/// `set NAME=value`, `set "NAME=value"`, `set /p NAME=Question` and `set /a NAME=1+1`.
fn set(shell: &mut Shell, rest: &Value, stdin: &Value) -> Value {
    let text = rest.trim_start();
    let switch = text.get(..2).map(str::to_lowercase).filter(|start| start.starts_with('/'));
    let text = text[switch.as_ref().map_or(0, |_| 2)..].trim_start();
    let text =
        text.strip_prefix('"').map_or(text, |quoted| quoted.rsplit_once('"').map_or(quoted, |(inside, _)| inside));
    let Some((name, value)) = text.split_once('=') else { return Value::from_origin(Origin::Environment) };
    let value = match switch.as_deref() {
        Some("/p") if stdin.is_empty() => {
            shell.collector.following.note_prompt();
            Value::unknown()
        }
        Some("/p") => stdin.obscured(),
        Some(_) => Value::some_name(),
        None => rest.with_text(value.trim_end()),
    };
    shell.set_windows_variable(name.trim_end_matches(['+', '-', '*', ' ']), vec![value]);
    Value::default()
}

/// `start "title" /d folder /wait program arguments`
fn start(shell: &mut Shell, index: usize, rest: &Value) -> Value {
    let words = syntax::words(rest, "");
    let mut words = words.as_slice();
    let mut has_title = false;
    let mut folder = None;
    while let [word, after @ ..] = words {
        let is_title = word.starts_with('"') && !std::mem::replace(&mut has_title, true);
        if !is_title && !word.starts_with('/') {
            break;
        }
        words = after;
        if word.eq_ignore_ascii_case("/d") {
            folder = words.split_off_first().map(|folder| path(shell, &Value::from(*folder)));
        } else if listed("/affinity /node /machine", &word.to_lowercase()) {
            words.split_off_first();
        }
    }
    // An address is opened in the browser.
    if let Some(address) = words.first().filter(|word| word.contains("://")) {
        shell.collector.command(index).hosts.extend(host_of_value(address.trim_matches('"')));
        return Value::default();
    }
    shell.nested(|shell| {
        shell.subshell(|shell| {
            if let Some(folder) = folder {
                shell.scope.cwd = shell.scope.resolve(&folder);
            }
            shell.script(Dialect::Cmd, &words.join(" "), &Value::default())
        })
    })
}
