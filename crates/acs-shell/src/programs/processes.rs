//! Programs that stop processes, and those that make something start by itself later.

use super::{Call, Model};
use crate::Hazard;
use crate::value::{Origin, Value, shown};
use crate::wildcard::listed;

pub(super) const MODELS: &[Model] = &[
    ("kill", "-s -n", kill),
    ("pkill killall", "-u -U -g -G -P -t -s --signal --user", kill_by_name),
    ("pgrep pidof", "-u -U -g -G -P -t -d", |call| {
        Value::from_origin(Origin::Processes(call.options().operand(0).to_owned()))
    }),
    ("ps", "", |_| Value::from_origin(Origin::Processes(String::new()))),
    ("systemctl", "-t -p -H -M -s --type --property --signal", systemctl),
    ("service", "", service),
    ("launchctl", "", launchctl),
    ("crontab", "-u", crontab),
];

/// Notes that a search of a list of processes kept those that match `pattern`.
pub(super) fn narrow(list: &mut Value, pattern: &str) {
    for origin in &mut list.origins {
        if let Origin::Processes(chosen) = origin {
            // `[a]cs` is the usual way to keep grep from finding itself.
            *chosen = pattern.replace(['[', ']'], "");
        }
    }
}

fn stop(call: &mut Call<'_>, what: &str) {
    call.shell.facts.commands[call.index].stops.push(shown(what));
}

fn kill(call: &mut Call<'_>) -> Value {
    if call.args.first().is_some_and(|signal| listed("-0 -l", signal)) {
        return Value::default();
    }
    if call.args.len() > 1 && call.args.last().is_some_and(|target| target.text == "-1") {
        stop(call, "*");
    }
    for origin in call.args.iter().flat_map(|arg| &arg.origins) {
        match origin {
            Origin::Processes(pattern) if !pattern.is_empty() => stop(call, pattern),
            Origin::File { path, .. } => stop(call, path.as_str()),
            _ => {}
        }
    }
    Value::default()
}

fn kill_by_name(call: &mut Call<'_>) -> Value {
    // A signal's name is not a cluster of options.
    let args: Vec<Value> = call
        .args
        .iter()
        .filter(|arg| arg.len() < 4 || arg.chars().any(char::is_lowercase) || !arg.starts_with('-'))
        .cloned()
        .collect();
    let options = crate::options::Options::parse(&args, call.model().map_or("", |model| model.1));
    if options.has("-0") {
        return Value::default();
    }
    if options.operands.is_empty() && options.has("-u -U --user") {
        stop(call, "*");
    }
    options.operands.iter().for_each(|pattern| stop(call, &pattern.replace(['[', ']'], "")));
    Value::default()
}

fn systemctl(call: &mut Call<'_>) -> Value {
    let options = call.options();
    call.hazard_if(listed("enable link", options.operand(0)), Hazard::ChangesSchedule);
    if listed("stop kill disable mask freeze", options.operand(0)) {
        options.operands_from(1).iter().for_each(|unit| stop(call, unit));
    }
    Value::unknown()
}

fn service(call: &mut Call<'_>) -> Value {
    let options = call.options();
    if options.operand(1) == "stop" {
        stop(call, options.operand(0));
    }
    Value::unknown()
}

fn launchctl(call: &mut Call<'_>) -> Value {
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

fn crontab(call: &mut Call<'_>) -> Value {
    call.hazard_if(!call.options().has("-l -T -V"), Hazard::ChangesSchedule);
    Value::unknown()
}
