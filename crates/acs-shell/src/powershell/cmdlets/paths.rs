//! Cmdlets that name files, and change none.

use super::call::Call;
use crate::budget::Limit;
use crate::powershell::data::Data;
use crate::powershell::members::leaf;
use crate::registry;
use crate::value::{Origin, Value};
use crate::windows::is_drive;

/// `Get-ChildItem` gives patterns, as `find` does: `src/**/*.cs`.
pub(super) fn list(call: &mut Call<'_, '_>) -> Data {
    let mut items = call.items();
    if let Some(found) = other_drive(call, &items) {
        return found;
    }
    if items.items.is_empty() {
        items = Value::from(".").into();
    }
    let mut found = Data::default();
    for path in call.files(&items) {
        let folder = call.session.full_path(&path);
        let origin = Origin::Listing(call.session.shell.scope.resolve(&folder));
        let listed = |path: Value| Value { origins: vec![origin.clone()], ..path };
        found.push(matches_in(call, &folder).into_iter().map(listed).collect());
    }
    // `-Exclude` and `-Directory` leave most of a folder's files or none, so only these count as picking some.
    if call.bound.has("hidden") || call.bound.has("attributes") { found.narrowed() } else { found }
}

/// What `-Filter`, `-Include` and `-Recurse` pick at `path`, which is a folder or ends in a pattern.
pub(super) fn matches_in(call: &mut Call<'_, '_>, path: &Value) -> Vec<Value> {
    let last = leaf(path);
    let is_deep = call.bound.has("recurse") || call.bound.has("depth");
    let is_pattern = last.contains(['*', '?']);
    let mut names = [call.bound.texts("include"), call.bound.texts("filter")].concat();
    if names.is_empty() {
        // `Get-ChildItem notes.txt` gives that file.
        let has_extension = last.rsplit_once('.').is_some_and(|(_, end)| (1..=4).contains(&end.len()));
        if !is_deep && (is_pattern || (has_extension && !last.starts_with('.')) || last.starts_with(".env")) {
            return vec![path.clone()];
        }
        names.push(if is_pattern { last.clone() } else { "*".into() });
    }
    if !call.session.shell.spend(Limit::Expansion, names.len() * (path.weight() + 64)) {
        return Vec::new();
    }
    let folder = if is_pattern { path.rsplit_once('/').map_or(".", |(folder, _)| folder) } else { path };
    let folder = folder.trim_end_matches('/');
    let between = if is_deep { "/**/" } else { "/" };
    names.iter().map(|name| Value::from(format!("{folder}{between}{}", name.text))).collect()
}

/// What `items` hold, if they are in `Env:` or the registry.
pub(super) fn other_drive(call: &mut Call<'_, '_>, items: &Data) -> Option<Data> {
    let first = items.items.first()?.text();
    if registry::is_key(&first) {
        return Some(items.clone());
    }
    let lower = first.to_lowercase();
    let name = lower.strip_prefix("env:")?.trim_start_matches(['\\', '/']);
    let is_one = !name.is_empty() && !name.contains('*');
    Some(if is_one { call.session.get(&format!("env:{name}")) } else { Value::from_origin(Origin::Environment).into() })
}

/// `Get-Item` and `Resolve-Path`.
pub(super) fn resolve(call: &mut Call<'_, '_>) -> Data {
    let items = call.items();
    other_drive(call, &items).unwrap_or_else(|| {
        let paths = call.files(&items).into_iter().map(|path| call.session.full_path(&path));
        let listed =
            |path: Value| Value { origins: vec![Origin::Listing(call.session.shell.scope.resolve(&path))], ..path };
        paths.map(listed).collect()
    })
}

pub(super) fn join(call: &mut Call<'_, '_>) -> Data {
    let mut path = Data { is_array: false, ..call.items() };
    for child in call.bound.get("childpath").into_iter().chain(&call.bound.others) {
        path = call.session.afford(path.followed_by("/", child));
    }
    path
}

pub(super) fn split(call: &mut Call<'_, '_>) -> Data {
    let paths = call.items();
    if call.bound.has("leaf") {
        paths.map(|path| leaf(&path))
    } else if call.bound.has("qualifier") {
        call.session.property(&paths, "root")
    } else if call.bound.has("leafbase") || call.bound.has("extension") {
        Value::some_name().into()
    } else {
        paths.map(|path| call.session.parent(&path))
    }
}

pub(super) fn test(call: &mut Call<'_, '_>) -> Data {
    call.session.state.tested = call.files_of("path");
    Data::unknown()
}

/// `Set-Location`, `Push-Location` and `Pop-Location`.
pub(super) fn change_location(call: &mut Call<'_, '_>) -> Data {
    let items = call.items().map(|path| if is_drive(&path) { path.with_text(format!("{}/", path.text)) } else { path });
    let mut folders = call.files(&items);
    if folders.is_empty() && !items.items.is_empty() {
        // After `cd HKCU:`, no relative path is the project's.
        folders.push(Value::unknown());
    }
    match call.name {
        "pop-location" => call.acts_as("popd", &[], &[]),
        "push-location" if folders.is_empty() => call.acts_as("pushd", &[], &[".".into()]),
        "push-location" => call.acts_as("pushd", &[], &folders),
        _ => call.acts_as("cd", &[], &folders),
    }
}

pub(super) fn location(call: &mut Call<'_, '_>) -> Data {
    call.session.get("pwd")
}

pub(super) fn temporary_file(call: &mut Call<'_, '_>) -> Data {
    call.session.static_member("io.path", "gettempfilename", &[])
}

/// `Get-Date`, whose output often ends a file's name.
pub(super) fn some_name(_: &mut Call<'_, '_>) -> Data {
    Value::some_name().into()
}

/// `& (Get-Command git)` runs `git`.
pub(super) fn command(call: &mut Call<'_, '_>) -> Data {
    call.given_or_piped("name").map(|name| {
        let is_cmdlet = super::find(&name.to_lowercase()).is_some() && name.contains('-');
        if is_cmdlet { name } else { name.with_text(call.session.shell.installed(&name).text) }
    })
}
