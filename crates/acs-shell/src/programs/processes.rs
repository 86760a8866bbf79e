//! Programs that stop processes, and those that make something start by itself later.

use super::invocation::Invocation;
use crate::facts::Hazard;
use crate::options::Options;
use crate::value::{Origin, Value};
use crate::wildcard::listed;
use crate::word::Word;

/// Names that the user's editor, browser, terminal and other work run under too, without a version: `python3.12`.
const SHARED_NAMES: &str = "node nodejs npm npx bun deno python java ruby php dotnet electron sh bash zsh fish tmux screen \
    ssh sshd code cursor claude codex chrome chromium firefox safari terminal iterm docker dockerd postgres mysqld \
    explorer powershell pwsh cmd windowsterminal msedge devenv";

/// Whether a pattern such as `node|vite` picks processes that are unlikely to be all the agent's own.
fn is_shared_name(pattern: &str) -> bool {
    pattern.to_lowercase().split('|').any(|choice| {
        let name = choice.trim_matches(['^', '$', '(', ')', '*', '.']).trim_start_matches("google ");
        let program = name.trim_start_matches("/usr/bin/").trim_end_matches(".exe");
        listed(SHARED_NAMES, program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
    })
}

/// Notes that a search of a list of processes kept those that match `pattern`.
pub(super) fn narrow(list: &mut Value, pattern: &str) {
    for origin in &mut list.origins {
        if let Origin::Processes(chosen) = origin {
            // `[a]cs` is the usual way to keep grep from finding itself.
            *chosen = pattern.replace(['[', ']'], "");
        }
    }
}

fn stop(call: &mut Invocation<'_>, what: &str) {
    call.command().stops.push(Word::of_value(what));
}

pub(super) fn kill(call: &mut Invocation<'_>) -> Value {
    if call.args.first().is_some_and(|signal| listed("-0 -l", signal)) {
        return Value::default();
    }
    if call.args.len() > 1 && call.args.last().is_some_and(|target| target.text == "-1") {
        stop(call, "*");
    }
    for origin in call.args.iter().flat_map(|arg| &arg.origins) {
        match origin {
            Origin::Processes(pattern) if !pattern.is_empty() => {
                stop(call, pattern);
                call.hazard_if(is_shared_name(pattern), Hazard::KillsByName);
            }
            Origin::File { path, .. } => stop(call, &Value::from(path)),
            _ => {}
        }
    }
    Value::default()
}

pub(super) fn kill_by_name(call: &mut Invocation<'_>) -> Value {
    // A signal's name is not a cluster of options.
    let args: Vec<Value> = call
        .args
        .iter()
        .filter(|arg| arg.len() < 4 || arg.chars().any(char::is_lowercase) || !arg.starts_with('-'))
        .cloned()
        .collect();
    let options = Options::parse(&args, call.usage.valued);
    if options.has("-0") || (call.name == "killall" && options.has("-l")) {
        return Value::default();
    }
    if options.operands.is_empty() && options.has("-u -U --user") {
        stop(call, "*");
    }
    // `pkill -P $$ node` stops only the shell's own children.
    let is_narrowed = call.name == "pkill" && options.has("-P -g -s -t -n -F --parent --newest --pidfile");
    for pattern in options.operands.iter().map(|pattern| pattern.replace(['[', ']'], "")) {
        stop(call, &pattern);
        call.hazard_if(!is_narrowed && is_shared_name(&pattern), Hazard::KillsByName);
    }
    Value::default()
}

pub(super) fn systemctl(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    call.hazard_if(listed("enable link", options.operand(0)), Hazard::ChangesSchedule);
    if listed("stop kill disable mask freeze", options.operand(0)) {
        options.operands_from(1).iter().for_each(|unit| stop(call, unit));
    }
    Value::unknown()
}

pub(super) fn service(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    if options.operand(1) == "stop" {
        stop(call, options.operand(0));
    }
    Value::unknown()
}

pub(super) fn launchctl(call: &mut Invocation<'_>) -> Value {
    if let [verb, _id, argv @ ..] = call.args
        && listed("asuser bsexec", verb)
    {
        return call.run(argv);
    }
    let options = call.options();
    call.hazard_if(listed("load bootstrap submit enable", options.operand(0)), Hazard::ChangesSchedule);
    if listed("stop kill unload bootout remove disable", options.operand(0)) {
        options.operands_from(1).iter().for_each(|job| stop(call, job));
    }
    Value::unknown()
}

pub(super) fn crontab(call: &mut Invocation<'_>) -> Value {
    call.hazard_if(!call.options().has("-l -T -V"), Hazard::ChangesSchedule);
    Value::unknown()
}

/// `pgrep node` gives the processes that `pkill node` would stop.
pub(super) fn find_by_name(call: &mut Invocation<'_>) -> Value {
    Value::from_origin(Origin::Processes(call.options().operand(0).to_owned()))
}

pub(super) fn list(_: &mut Invocation<'_>) -> Value {
    Value::from_origin(Origin::Processes(String::new()))
}
