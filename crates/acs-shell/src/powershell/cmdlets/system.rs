//! Cmdlets for processes, services and the registry.

use super::call::Call;
use crate::facts::Hazard;
use crate::powershell::data::Data;
use crate::powershell::members::SHADOW_COPY;
use crate::value::{Origin, Value};
use crate::wildcard::listed;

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
    // The second argument of `Set-Item` is its value.
    let value = call.bound.get("value").or(call.bound.get("name")).cloned().unwrap_or_default();
    call.define_aliases(&items, &value);
    call.change_keys(&items, call.name.starts_with("remove-") || call.name.starts_with("clear-"));
    Data::default()
}

/// Only the policy of the whole machine is a setting of the system.
pub(super) fn execution_policy(call: &mut Call<'_, '_>) -> Data {
    if !call.bound.texts("scope").iter().any(|scope| listed("process currentuser", &scope.to_lowercase())) {
        call.hazard(Hazard::ChangesSystem);
    }
    Data::default()
}

/// `Get-CimInstance Win32_Process -Filter "Name='node.exe'"`
pub(super) fn find_instances(call: &mut Call<'_, '_>) -> Data {
    let class = call.given_or_piped("classname").joined("").to_lowercase();
    let filter = call.bound.with_others("filter").joined("").to_lowercase().replace([' ', '"'], "");
    let name = filter.strip_prefix("name=").map(|name| name.trim_matches('\''));
    match (&*class, name) {
        (SHADOW_COPY, _) => Value::from(SHADOW_COPY).into(),
        ("win32_process", Some(name)) => Value::from_origin(Origin::Processes(name.to_owned())).into(),
        ("win32_process", None) if filter.is_empty() => Value::from_origin(Origin::Processes(String::new())).into(),
        _ => Data::unknown(),
    }
}

/// `Remove-CimInstance`, and `Invoke-CimMethod -MethodName Terminate`.
pub(super) fn end_instances(call: &mut Call<'_, '_>) -> Data {
    let instances = call.given_or_piped("inputobject");
    let method = call.bound.with_others("methodname").joined("").to_lowercase();
    if !call.name.starts_with("remove-") && !listed("terminate delete", &method) {
        return Data::unknown();
    }
    if instances.known() == Some(SHADOW_COPY) {
        call.hazard(Hazard::DeletesVolume);
    }
    call.acts_as("kill", &[], &instances.texts())
}
