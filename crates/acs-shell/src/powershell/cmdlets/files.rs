//! Cmdlets that read and change files.

use super::call::Call;
use super::paths;
use crate::budget::Limit;
use crate::facts::Access;
use crate::placeholder::SOME_NAME;
use crate::powershell::data::Data;
use crate::value::Value;
use crate::wildcard::listed;

pub(super) fn remove(call: &mut Call<'_, '_>) -> Data {
    let mut items = call.items();
    // PowerShell refuses `Remove-Item a b`. Both are judged, in case we have misread a parameter.
    items.push(call.bound.with_others(""));
    call.change_keys(&items, true);
    let recursive = call.bound.has("recurse");
    let is_filtered = call.bound.has("filter") || call.bound.has("include");
    for path in call.files(&items) {
        let chosen = if is_filtered { paths::matches_in(call, &path) } else { vec![path] };
        for path in chosen {
            call.session.shell.delete_on_windows(call.index, &path, recursive);
        }
    }
    Data::default()
}

/// `Copy-Item` and `Move-Item`.
pub(super) fn transfer(call: &mut Call<'_, '_>) -> Data {
    let items = call.items();
    let moves = call.name == "move-item";
    let mut sources = call.files(&items);
    if call.bound.has("filter") || call.bound.has("include") {
        sources = sources.iter().flat_map(|source| paths::matches_in(call, source)).collect();
    }
    let destination = call.computed(call.bound.get("destination").cloned().unwrap_or_default());
    let mut targets = call.files(&destination);
    if targets.is_empty() {
        targets.push(".".into());
    }
    let options: &[&str] = if call.bound.has("recurse") { &["-r"] } else { &[] };
    for target in targets {
        let operands = [sources.as_slice(), &[target]].concat();
        call.acts_as(if moves { "mv" } else { "cp" }, options, &operands);
    }
    Data::default()
}

/// The new name is in the folder of the old one.
pub(super) fn rename(call: &mut Call<'_, '_>) -> Data {
    let items = call.items();
    let given = call.bound.get("newname").cloned().unwrap_or_default();
    let name = given.known().and_then(|name| name.rsplit(['/', '\\']).next()).map_or(SOME_NAME.into(), str::to_owned);
    for source in call.files(&items) {
        let target = format!("{}/{name}", call.session.parent(&source).text);
        // It never replaces a file.
        call.acts_as("mv", &["-n", "-T"], &[source, target.into()]);
    }
    Data::default()
}

/// `Set-Content`, `Out-File` and their like.
pub(super) fn write(call: &mut Call<'_, '_>) -> Data {
    let contents = call.given_or_piped("value");
    let appends = call.name == "add-content" || call.bound.has("append") || call.bound.has("noclobber");
    // In `Get-Item a | Set-Content -Value b`, the pipeline brings the files.
    let has_piped_files = call.name == "clear-content" || call.bound.get("value").is_some();
    let items = if has_piped_files { call.items() } else { call.bound.get("path").cloned().unwrap_or_default() };
    let mut text = if call.name == "clear-content" { Value::default() } else { contents.to_lines() };
    if call.name.starts_with("export-") {
        text = text.obscured();
    }
    for file in call.files(&items) {
        if call.session.shell.spend(Limit::Expansion, text.weight()) {
            call.session.shell.write_output(call.index, &file, appends, &text);
        }
    }
    if call.name == "tee-object" { contents } else { Data::default() }
}

pub(super) fn read(call: &mut Call<'_, '_>) -> Data {
    let mut items = call.items();
    items.push(call.bound.with_others(""));
    let files = call.files(&items);
    if files.is_empty() {
        return paths::other_drive(call, &items).unwrap_or_else(Data::unknown);
    }
    call.acts_as("cat", &[], &files)
}

/// `Select-String` searches the files that it is piped, and any other input as text.
pub(super) fn search(call: &mut Call<'_, '_>) -> Data {
    let mut operands = call.files_of("path");
    let piped: Data = call.input.map(Data::texts).unwrap_or_default().into_iter().filter(Value::is_listed).collect();
    let mut options = if call.bound.has("quiet") { vec!["-q"] } else { Vec::new() };
    for file in call.files(&piped) {
        // A search of all that is in a folder is judged as `grep -r` is.
        let folder = file.strip_suffix("/**/*").or_else(|| file.strip_suffix(&format!("/**/{SOME_NAME}")));
        options.extend(folder.map(|_| "-r"));
        operands.push(folder.map_or_else(|| file.clone(), Value::from));
    }
    options.extend(call.bound.has("notmatch").then_some("-v"));
    options.extend(call.bound.has("context").then_some("-C1"));
    operands.insert(0, Value::join(&call.bound.texts("pattern"), "|"));
    call.acts_as("grep", &options, &operands)
}

/// `New-Item`, and `mkdir`.
pub(super) fn create(call: &mut Call<'_, '_>) -> Data {
    let mut items = call.bound.with_others("path");
    if let Some(name) = call.bound.get("name") {
        items = if items.items.is_empty() { name.clone() } else { items.followed_by("/", name) };
    }
    call.change_keys(&items, false);
    call.define_aliases(&items, &call.given_or_piped("value"));
    let kind = call.bound.get("itemtype").map(|kind| kind.joined("").to_lowercase()).unwrap_or_default();
    let replaces = call.bound.has("force");
    let files = call.files(&items);
    for file in &files {
        if call.name == "mkdir" || kind.starts_with('d') {
            call.acts_as("mkdir", &[], std::slice::from_ref(file));
        } else if listed("sym* junction hardlink", &kind) {
            let operands = [call.files_of("value"), vec![file.clone()]].concat();
            call.acts_as("ln", &[if replaces { "-srnf" } else { "-srn" }], &operands);
        } else {
            // Without `-Force` it leaves a file that is there.
            let contents = call.given_or_piped("value");
            let contents = call.session.afford(contents).to_lines();
            call.session.shell.write_output(call.index, file, !replaces, &contents);
        }
    }
    files.iter().map(|file| call.session.full_path(file)).collect()
}

pub(super) fn set_permissions(call: &mut Call<'_, '_>) -> Data {
    for file in call.files_of("path") {
        call.session.shell.touch(call.index, Access::Permissions, &file, false);
    }
    Data::default()
}

pub(super) fn compress(call: &mut Call<'_, '_>) -> Data {
    let items = call.items();
    let operands = [call.files_of("destinationpath"), call.files(&items)].concat();
    call.acts_as("zip", &["-r"], &operands);
    Data::default()
}

pub(super) fn expand(call: &mut Call<'_, '_>) -> Data {
    let items = call.items();
    let folder = call.files_of("destinationpath").pop().unwrap_or_else(|| ".".into());
    let archives = call.files(&items);
    call.acts_as("unzip", &[if call.bound.has("force") { "-o" } else { "-n" }, "-d", &folder], &archives);
    Data::default()
}
