//! Programs whose danger shows in their subcommand: the `[[subcommand]]` rows of the tables.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::invocation::Invocation;
use super::pattern::{Arguments, Pattern};
use super::windows_tools;
use crate::facts::Hazard;
use crate::value::{Origin, Value};
use crate::wildcard::listed;

/// Options that take a value in every program that has them.
const NAMING_OPTIONS: &str = "--namespace --context --kube-context --kubeconfig --profile --region --project \
    --project-name --resource-group --subscription";

struct Subcommand {
    programs: &'static [&'static str],
    pattern: Pattern<'static>,
    hazard: Hazard,
}

static SUBCOMMANDS: &[Subcommand] = &include!(concat!(env!("OUT_DIR"), "/subcommands.rs"));

static BY_PROGRAM: LazyLock<HashMap<&str, Vec<&Subcommand>>> = LazyLock::new(|| {
    let mut by_program = HashMap::<_, Vec<_>>::new();
    for row in SUBCOMMANDS {
        for program in row.programs {
            by_program.entry(*program).or_default().push(row);
        }
    }
    by_program
});

/// Records the hazards of the rows that match. A printed secret is returned instead, because it matters only if the
/// agent gets to see it: `gh auth token | docker login --password-stdin` shows nothing.
pub(super) fn apply(call: &mut Invocation<'_>) -> Value {
    let Some(rows) = BY_PROGRAM.get(call.name) else { return Value::default() };
    let respelled: Vec<String> = call.args.iter().map_while(|arg| windows_tools::normal_form(call.name, arg)).collect();
    let args = if respelled.is_empty() { without_names(call) } else { respelled.iter().map(String::as_str).collect() };
    let Some(arguments) = Arguments::read(&args) else { return Value::default() };
    let is_set = |name: &str, wanted: &str| {
        call.shell.scope.assigned(name).is_some_and(|values| values.iter().any(|value| listed(wanted, value)))
    };
    let matching = rows.iter().filter(|row| row.pattern.matches(&arguments, &is_set));
    let hazards: Vec<Hazard> = matching.map(|row| row.hazard).collect();

    let mut secret = Value::default();
    for hazard in hazards {
        match hazard {
            Hazard::PrintsSecret => secret = Value::from_origin(Origin::Secret(call.index)),
            _ => call.hazard(hazard),
        }
    }
    secret
}

/// The arguments without the options that name a place, and their values. `kubectl -n delete get pods` deletes nothing.
fn without_names<'a>(call: &Invocation<'a>) -> Vec<&'a str> {
    let has_namespaces = listed("kubectl oc k kubecolor helm flux", call.name);
    let mut kept = Vec::new();
    let mut args = call.args.iter().map(|arg| arg.text.as_str());
    while let Some(arg) = args.next() {
        if listed(NAMING_OPTIONS, arg) || (has_namespaces && arg == "-n") {
            args.next();
        } else {
            kept.push(arg);
        }
    }
    kept
}
