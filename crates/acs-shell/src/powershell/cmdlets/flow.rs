//! Cmdlets that pass objects on, or run code.

use acs_core::call::Platform;

use super::call::Call;
use crate::machine::Machine;
use crate::path::Path;
use crate::powershell::binding::Given;
use crate::powershell::data::Data;
use crate::powershell::operators::is_exclusion;
use crate::scope::Scope;
use crate::value::{Origin, Value};
use crate::windows::split_command_line;

/// The home on another machine, whose user we do not know.
const REMOTE_HOME: &str = "C:/Users/remote";

pub(super) fn for_each(call: &mut Call<'_, '_>) -> Data {
    let items = call.given_or_piped("inputobject");
    let process = call.bound.with_others("process");
    let mut blocks = call.bound.get("begin").map(Data::blocks).unwrap_or_default();
    blocks.extend(process.blocks());
    blocks.extend(call.bound.get("end").map(Data::blocks).unwrap_or_default());
    if !blocks.is_empty() {
        return call.session.call_for_each(&blocks, items);
    }
    // `ForEach-Object FullName` or `ForEach-Object Delete $true`
    let name = process.items.first().map(|name| name.text().to_lowercase()).unwrap_or_default();
    if !matches!(&*name, "delete" | "moveto" | "kill" | "trim" | "tostring") {
        return call.session.property(&items, &name);
    }
    call.session.method(&items, &name, &[call.bound.with_others("argumentlist")])
}

pub(super) fn filter(call: &mut Call<'_, '_>) -> Data {
    let items = call.input.cloned().unwrap_or_default();
    let test = call.bound.with_others("filterscript");
    call.session.state.compared.clear();
    call.session.call_for_each(&test.blocks(), items.clone());
    let mut compared = std::mem::take(&mut call.session.state.compared);
    let has_choices = compared.iter().any(|(operator, _)| operator == "or");
    compared.retain(|(operator, _)| operator != "or");
    // `Where-Object Name -ne .git`
    let operator = ["ne", "notlike", "notmatch", "notin"].into_iter().find(|name| call.bound.has(name)).unwrap_or("eq");
    compared.extend(test.texts().into_iter().skip(1).take(1).map(|value| (operator.to_owned(), value)));
    if !compared.is_empty() && compared.iter().all(|(operator, _)| is_exclusion(operator)) {
        return items;
    }
    if !items.to_lines().comes_from(&Origin::Processes(String::new())) {
        return items.narrowed();
    }
    // `Get-Process | Where-Object Name -eq node` picks what `Get-Process node` does. A second test picks fewer.
    match compared.as_slice() {
        [(_, name)] if !name.is_empty() => Value::from_origin(Origin::Processes(name.text.clone())).into(),
        // `$_.Name -eq 'node' -or $_.Name -eq 'vite'` picks more.
        tests if has_choices => {
            tests.iter().map(|(_, name)| Value::from_origin(Origin::Processes(name.text.clone()))).collect()
        }
        _ => Data::unknown(),
    }
}

pub(super) fn select(call: &mut Call<'_, '_>) -> Data {
    let mut items = call.given_or_piped("inputobject");
    if ["first", "last", "skip", "index"].iter().any(|name| call.bound.get(name).is_some()) {
        items = items.narrowed();
    }
    match call.bound.get("expandproperty") {
        Some(name) => call.session.property(&items, &name.joined("").to_lowercase()),
        None => items,
    }
}

/// Gives out what comes in, in some order or layout.
pub(super) fn pass_on(call: &mut Call<'_, '_>) -> Data {
    call.given_or_piped("inputobject")
}

/// Gives out what comes in, in a form that we do not follow.
pub(super) fn transform(call: &mut Call<'_, '_>) -> Data {
    call.given_or_piped("inputobject").obscured()
}

pub(super) fn discard(_: &mut Call<'_, '_>) -> Data {
    Data::default()
}

/// The model of cmdlets that neither show nor change the files that they name.
pub(super) fn harmless(_: &mut Call<'_, '_>) -> Data {
    Data::unknown()
}

pub(super) fn output(call: &mut Call<'_, '_>) -> Data {
    let mut items = call.given_or_piped("inputobject");
    items.push(call.bound.with_others(""));
    items
}

/// `Write-Host` goes past the pipeline, straight to the agent.
pub(super) fn show(call: &mut Call<'_, '_>) -> Data {
    let mut shown = output(call).to_lines();
    if shown.comes_from(&Origin::SecretVariable) {
        shown.origins.push(Origin::PrintedVariable(call.index));
    }
    call.session.shell.collector.show(&shown);
    Data::default()
}

pub(super) fn prompt(call: &mut Call<'_, '_>) -> Data {
    call.session.shell.collector.following.note_prompt();
    Data::unknown()
}

pub(super) fn evaluate(call: &mut Call<'_, '_>) -> Data {
    let mut code = call.given_or_piped("command");
    code.push(call.bound.with_others(""));
    call.session.run_text(call.index, &code.to_lines())
}

/// `Invoke-Command` and `Start-Job`.
pub(super) fn invoke(call: &mut Call<'_, '_>) -> Data {
    let given = call.bound.with_others("scriptblock");
    let arguments = call.bound.get("argumentlist").map(|list| list.items.clone()).unwrap_or_default();
    let arguments: Vec<Given> = arguments.into_iter().map(|item| Given::Plain(item.into())).collect();
    // `Invoke-Command web { … }`
    let host = call.bound.texts("computername").pop().or_else(|| given.texts().into_iter().rev().nth(1));
    let remote = host.map(|host| {
        let name = host.to_word().is_known().then(|| host.to_lowercase().into());
        call.session.shell.collector.command(call.index).hosts.push(Value::from(host.to_lowercase()).to_word());
        Path::top(Machine::Remote(name), Platform::Windows).join(REMOTE_HOME)
    });
    let local = remote.map(|home| std::mem::replace(&mut call.session.shell.scope, Scope::new(&home, &home)));
    let mut output = Data::default();
    for block in given.blocks() {
        output.push(call.session.in_own_scope(|session| session.call_block(&block, &arguments, call.input)));
    }
    if let Some(local) = local {
        call.session.shell.scope = local;
    }
    output
}

/// `Start-Process` joins its arguments with blanks, and adds no quotes.
pub(super) fn start(call: &mut Call<'_, '_>) -> Data {
    let words = split_command_line(&call.bound.with_others("argumentlist").joined(" "));
    let programs = call.bound.texts("filepath");
    let folder = call.files_of("workingdirectory").pop().map(|folder| call.session.shell.scope.resolve(&folder));
    let outer = folder.map(|folder| std::mem::replace(&mut call.session.shell.scope.cwd, folder));
    for program in &programs {
        call.session.run_program(program, &words, None);
    }
    if let Some(outer) = outer {
        call.session.shell.scope.cwd = outer;
    }
    for file in [call.files_of("redirectstandardoutput"), call.files_of("redirectstandarderror")].concat() {
        call.session.shell.write_output(call.index, &file, false, &Value::unknown());
    }
    Data::unknown()
}

pub(super) fn set_variable(call: &mut Call<'_, '_>) -> Data {
    let value = call.given_or_piped("value");
    for name in call.bound.texts("name") {
        let value = call.session.afford(value.clone());
        call.session.set(&name, value);
    }
    Data::default()
}

pub(super) fn set_alias(call: &mut Call<'_, '_>) -> Data {
    if let (Some(name), Some(meant)) = (call.bound.texts("name").pop(), call.bound.get("value")) {
        call.session.define_alias(&name, meant);
    }
    Data::default()
}

/// `New-Object IO.FileInfo a` is `[IO.FileInfo]::new('a')`.
pub(super) fn new_object(call: &mut Call<'_, '_>) -> Data {
    let class = call.given_or_piped("typename").joined("").to_lowercase();
    let arguments = call.bound.with_others("argumentlist").items;
    let arguments: Vec<Data> = arguments.into_iter().map(Data::from).collect();
    call.session.static_member(class.trim_start_matches("system."), "new", &arguments)
}
