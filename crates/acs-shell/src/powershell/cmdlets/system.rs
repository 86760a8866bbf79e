//! Cmdlets for processes, services and the registry.

use super::call::Call;
use crate::facts::Hazard;
use crate::powershell::data::Data;
use crate::value::{Origin, Value};

/// `Get-Process node` gives the processes that `Stop-Process -Name node` would stop.
pub(super) fn find_processes(call: &mut Call<'_, '_>) -> Data {
    if call.bound.get("id").is_some() {
        return Data::unknown();
    }
    let mut names = call.bound.texts("name");
    if names.is_empty() {
        names.push(Value::default());
    }
    names.into_iter().map(|name| Value::from_origin(Origin::Processes(name.text))).collect()
}

pub(super) fn stop_processes(call: &mut Call<'_, '_>) -> Data {
    let names = call.bound.texts("name");
    if !names.is_empty() {
        return call.acts_as("pkill", &[], &names);
    }
    let processes = call.given_or_piped("id").texts();
    // `Get-Process | Stop-Process`
    if processes.iter().any(|process| process.comes_from(&Origin::Processes(String::new()))) {
        call.session.shell.collector.command(call.index).stops.push("*".into());
    }
    call.acts_as("kill", &[], &processes)
}

pub(super) fn stop_service(call: &mut Call<'_, '_>) -> Data {
    let names = call.given_or_piped("name").texts();
    call.session.shell.collector.command(call.index).stops.extend(names.iter().map(Value::to_word));
    Data::default()
}

/// `Set-ItemProperty` and its like.
pub(super) fn change_property(call: &mut Call<'_, '_>) -> Data {
    let items = call.items();
    call.change_keys(&items, call.name.starts_with("remove-") || call.name.starts_with("clear-"));
    Data::default()
}

/// A policy for this process alone ends with it.
pub(super) fn execution_policy(call: &mut Call<'_, '_>) -> Data {
    if !call.bound.texts("scope").iter().any(|scope| scope.eq_ignore_ascii_case("process")) {
        call.hazard(Hazard::ChangesSystem);
    }
    Data::default()
}
