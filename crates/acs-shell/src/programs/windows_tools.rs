//! Windows' own programs, whose options start with a slash and have any letter case.

use acs_core::call::{Dialect, Platform};

use super::invocation::Invocation;
use crate::budget::Limit;
use crate::facts::{Access, Hazard};
use crate::value::Value;
use crate::wildcard::listed;
use crate::windows::{Switches, switch_names};
use crate::{cmd, registry};

/// Their `[[subcommand]]` rows are written in lower case, and with one slash before an option.
const IGNORING_CASE: &str = "bcdedit bcdboot cipher cmdkey diskpart dism format fsutil manage-bde net net1 netsh sc schtasks \
    setx shutdown vssadmin wbadmin wevtutil wmic wslconfig";

/// `arg` as the rows for the program `name` write it: `/delete` for `//Delete`. `None` if that is as it stands.
pub(super) fn normal_form(name: &str, arg: &str) -> Option<String> {
    listed(IGNORING_CASE, name).then(|| arg.to_lowercase().replacen("//", "/", usize::from(arg.starts_with("//"))))
}

/// `rd /s /q out` where the shell is not cmd. It is judged by what it is meant to do.
pub(super) fn as_in_cmd(call: &mut Invocation<'_>) -> Option<Value> {
    let is_option = |arg: &Value| switch_names(arg).is_some_and(|names| names.iter().all(|name| listed("s q f", name)));
    let is_meant = call.name != "rmdir" || call.shell.place.platform == Platform::Windows;
    let is_cmds = listed("rd rmdir del erase", call.name) && is_meant && call.args.iter().any(is_option);
    is_cmds.then(|| cmd::run_builtin(call.shell, call.index, call.name, call.args, call.stdin))
}

/// The words after the option `name`, up to the next option.
fn values_of<'a>(args: &'a [Value], name: &'a str) -> impl Iterator<Item = &'a Value> {
    let mut is_wanted = false;
    args.iter().filter(move |arg| {
        let names = switch_names(arg).or_else(|| Some(vec![arg.strip_prefix('-')?.to_lowercase()]));
        is_wanted = names.as_ref().map_or(is_wanted, |names| names.iter().any(|known| known == name));
        is_wanted && names.is_none()
    })
}

/// `robocopy SOURCE TARGET [NAMES…] [OPTIONS…]`. With `/MIR` or `/PURGE` it deletes what the source lacks.
pub(super) fn robocopy(call: &mut Invocation<'_>) -> Value {
    let is_option = |arg: &&Value| arg.len() > 2 && switch_names(arg).is_some() && !listed("/tmp", arg);
    let mut operands = call.args.iter().filter(|arg| !is_option(arg)).map(|arg| call.shell.windows_path(arg));
    let (Some(source), Some(target)) = (operands.next(), operands.next()) else { return Value::unknown() };
    let switches = Switches::parse(call.args);
    if switches.has("l ?") {
        return Value::unknown();
    }
    let mut names: Vec<&str> =
        call.args.iter().skip(2).take_while(|arg| switch_names(arg).is_none()).map(|name| &*name.text).collect();
    names.retain(|name| !matches!(*name, "*" | "*.*"));
    let is_deep = switches.has("mir e s");
    if names.is_empty() {
        let words = ["-r".into(), "--".into(), format!("{}/.", source.text).into(), target.clone()];
        call.shell.run_as(call.index, "rsync", &words, &Value::default());
    }
    for name in &names {
        let words = ["--".into(), format!("{}/{name}", source.text).into(), format!("{}/", target.text).into()];
        call.shell.run_as(call.index, "cp", &words, &Value::default());
    }
    if switches.has("mir purge") {
        call.shell.delete_on_windows(call.index, &format!("{}/*", target.text), true);
    }
    if switches.has("mov move") {
        for name in if names.is_empty() { vec!["*"] } else { names } {
            call.touch(Access::Move, &format!("{}/{name}", source.text), is_deep);
        }
    }
    Value::unknown()
}

/// `xcopy` puts what is in a folder into the target.
pub(super) fn xcopy(call: &mut Invocation<'_>) -> Value {
    let switches = Switches::parse(call.args);
    let mut paths: Vec<Value> = switches.operands.iter().map(|operand| call.shell.windows_path(operand)).collect();
    paths.resize(2, ".".into());
    let mut words = vec!["--".into()];
    if switches.has("s e") {
        words.insert(0, if paths[0].contains('*') { "-r" } else { "-rT" }.into());
    }
    if !switches.has("l ?") {
        call.shell.run_as(call.index, "cp", &[words, paths].concat(), &Value::default());
    }
    Value::unknown()
}

/// `replace new\settings.json target /r` overwrites the file of that name in the target.
pub(super) fn replace(call: &mut Invocation<'_>) -> Value {
    // MySQL has a `replace old new -- file`.
    if call.args.iter().any(|arg| arg.text == "--") {
        return super::unknown::program(call);
    }
    let switches = Switches::parse(call.args);
    let mut paths: Vec<Value> = switches.operands.iter().map(|operand| call.shell.windows_path(operand)).collect();
    paths.resize(2, ".".into());
    let words = ["--".into(), paths[0].clone(), format!("{}/", paths[1].text).into()];
    call.shell.run_as(call.index, "cp", &words, &Value::default());
    Value::unknown()
}

/// `taskkill /F /IM node.exe`
pub(super) fn taskkill(call: &mut Invocation<'_>) -> Value {
    let mut names: Vec<Value> = values_of(call.args, "im").cloned().collect();
    let filters: Vec<String> = values_of(call.args, "fi").map(|filter| filter.to_lowercase()).collect();
    names.extend(filters.iter().filter_map(|filter| filter.strip_prefix("imagename eq ")).map(Value::from));
    // `/FI "WINDOWTITLE eq dev*"` leaves few of them, and `/FI "PID gt 0"` does not.
    if filters.iter().any(|filter| filter.starts_with("windowtitle eq ") || filter.starts_with("pid eq ")) {
        return Value::default();
    }
    let ids: Vec<Value> = values_of(call.args, "pid").cloned().collect();
    call.shell.run_as(call.index, "kill", &ids, &Value::default());
    // `taskkill /F /FI "USERNAME eq dev"`
    let picks_few =
        filters.iter().any(|filter| filter.contains("not responding") || filter.starts_with("services eq "));
    if names.is_empty() && ids.is_empty() && !filters.is_empty() && !picks_few {
        names.push("*".into());
    }
    let mut words = vec![Value::from("--")];
    words.extend(names.iter().map(|name| Value::from(name.to_lowercase().trim_end_matches(".exe"))));
    call.shell.run_as(call.index, "pkill", &words, &Value::default())
}

/// `certutil -decode in.b64 out`, and `certutil -urlcache -f URL out`.
pub(super) fn certutil(call: &mut Invocation<'_>) -> Value {
    let writes = call
        .args
        .iter()
        .any(|arg| listed("-decode* /decode* -encode* /encode* -urlcache /urlcache", &arg.to_lowercase()));
    let operands: Vec<&Value> =
        call.args.iter().filter(|arg| !arg.starts_with('-') && switch_names(arg).is_none()).collect();
    if let (true, [source, target, ..]) = (writes, operands.as_slice()) {
        let target = call.shell.windows_path(target);
        let (program, words) = if source.contains("://") {
            ("curl", vec![(*source).clone(), "-o".into(), target])
        } else {
            ("cp", vec!["--".into(), call.shell.windows_path(source), target])
        };
        call.shell.run_as(call.index, program, &words, &Value::default());
    }
    Value::unknown()
}

/// `fsutil file seteof FILE 0`, and `fsutil file setzerodata offset=0 length=9 FILE`.
pub(super) fn fsutil(call: &mut Invocation<'_>) -> Value {
    if let [_, verb, rest @ ..] = call.args
        && listed("seteof setzerodata", &verb.to_lowercase())
        && let Some(file) = rest.iter().find(|word| !word.contains('='))
    {
        let file = call.shell.windows_path(file);
        call.touch(Access::Overwrite, &file, false);
    }
    Value::unknown()
}

/// `icacls`, `takeown` and `attrib`. With no more than a path, they only show what it has.
pub(super) fn set_permissions(call: &mut Invocation<'_>) -> Value {
    let switches = Switches::parse(call.args);
    let is_flag = |word: &&Value| word.len() == 2 && word.starts_with(['+', '-']);
    let changes = switches.has("grant deny remove reset setowner inheritance restore setintegritylevel g p")
        || call.name == "takeown"
        || switches.operands.iter().any(|word| is_flag(&word));
    // The `y` of `takeown /f a /d y` is an answer.
    let file = values_of(call.args, "f").next().filter(|_| call.name == "takeown");
    if let (Some(file), true) = (file.or_else(|| switches.operands.iter().find(|word| !is_flag(word))), changes) {
        let file = call.shell.windows_path(file);
        call.touch(Access::Permissions, &file, switches.has("t r s"));
    }
    Value::unknown()
}

/// `reg delete HKLM\Software\App /f`
pub(super) fn reg(call: &mut Invocation<'_>) -> Value {
    let [verb, key, ..] = call.args else { return Value::unknown() };
    let verb = verb.to_lowercase();
    let hazard = match &*verb {
        "add" | "delete" | "restore" => registry::hazard_of_change(key, verb != "add"),
        "import" => Some(Hazard::ChangesSystem),
        // These two hold the hashes of the users' passwords.
        "save" | "export" if listed(r"*\sam *\security", &key.to_lowercase()) => Some(Hazard::PrintsSecret),
        _ => None,
    };
    hazard.into_iter().for_each(|hazard| call.hazard(hazard));
    Value::unknown()
}

/// `forfiles /p logs /s /m *.log /c "cmd /c del @path"`
pub(super) fn forfiles(call: &mut Invocation<'_>) -> Value {
    let value = |name| values_of(call.args, name).next();
    let Some(command) = value("c") else { return Value::unknown() };
    let switches = Switches::parse(call.args);
    let folder = value("p").map_or_else(|| ".".into(), |folder| call.shell.windows_path(folder));
    let all = if switches.has("d") { Value::some_name() } else { "*".into() };
    let name = value("m").filter(|name| !matches!(&*name.text, "*" | "*.*")).unwrap_or(&all);
    let between = if switches.has("s") { "/**/" } else { "/" };
    let found = format!("\"{}{between}{}\"", Value::from(&call.shell.scope.resolve(&folder)).text, name.text);
    if !call.shell.spend(Limit::Expansion, command.matches('@').count() * found.len()) {
        return Value::unknown();
    }
    let names = ["@path", "@file", "@relpath", "@PATH", "@FILE", "@RELPATH"];
    let code = names.iter().fold(command.text.clone(), |code, name| code.replace(name, &found));
    call.shell.subshell(|shell| shell.script(Dialect::Cmd, &code, &Value::default()))
}

/// `findstr /i token .env`
pub(super) fn findstr(call: &mut Invocation<'_>) -> Value {
    let switches = Switches::parse(call.args);
    let files = switches.operands.iter().skip(usize::from(!switches.has("c g")));
    let files: Vec<Value> = files.map(|file| call.shell.windows_path(file)).collect();
    if switches.has("m") {
        return Value::unknown();
    }
    call.read_all(&files.iter().collect::<Vec<_>>(), false).obscured()
}

/// `sdelete -s old`. With `-z` or `-c` it only clears free space.
pub(super) fn sdelete(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    let switches = Switches::parse(&options.cloned_operands_from(0));
    if !options.has("-z -c") && !switches.has("z c") {
        for file in &switches.operands {
            let file = call.shell.windows_path(file);
            call.shell.delete_on_windows(call.index, &file, options.has("-s") || switches.has("s"));
        }
    }
    Value::unknown()
}

/// `cygpath` and `wslpath` spell a path in another way, and each of those ways is read.
pub(super) fn respell(call: &mut Invocation<'_>) -> Value {
    call.options().operands.last().map_or_else(Value::unknown, |path| path.with_text(format!("{}\n", path.text)))
}
