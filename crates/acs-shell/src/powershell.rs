//! PowerShell's plainly destructive cmdlets. The language is not parsed: a script is cut into
//! statements and words, and variables other than the home and temp folders are unknown.

use super::{Call, Model};
use crate::eval::Shell;
use crate::path::portable;
use crate::value::{UNKNOWN, Value};
use crate::wildcard::listed;
use crate::{Access, Hazard, Limit, Unreadable};

pub(super) const MODELS: &[Model] = &[("pwsh powershell", "", launch)];

const FILE_CMDLETS: [(&str, Access); 5] = [
    ("remove-item ri rm del erase rd rmdir", Access::Delete),
    ("move-item mi move", Access::Move),
    ("set-content clear-content out-file", Access::Overwrite),
    ("add-content", Access::Append),
    ("get-content gc type", Access::Read),
];

const HAZARDS: [(&str, Hazard); 3] = [
    ("format-volume clear-disk initialize-disk remove-partition diskpart format", Hazard::ErasesDisk),
    ("remove-az* remove-ec2* remove-s3* remove-rds* remove-vm", Hazard::DestroysResource),
    ("register-scheduledtask", Hazard::ChangesSchedule),
];

/// Whether `name` is one that we judge and that only PowerShell has.
pub(crate) fn is_cmdlet(name: &str) -> bool {
    let mut tables = FILE_CMDLETS.iter().map(|(names, _)| names).chain(HAZARDS.iter().map(|(names, _)| names));
    listed("iwr irm invoke-expression", name) || (name.contains('-') && tables.any(|names| listed(names, name)))
}

fn launch(call: &mut Call<'_>) -> Value {
    let option = |names| call.args.iter().position(|arg| listed(names, &arg.to_lowercase()));
    let (encoded, command) = (option("-e -ec -enc*"), option("-c -com*"));
    if encoded.is_some() {
        call.shell.give_up(Unreadable::Encoded);
    }
    let code = command.map_or_else(|| call.stdin.clone(), |at| Value::join(&call.args[at + 1..], " "));
    call.note_origin_of_code(&code);
    call.shell.subshell(|shell| script(shell, &code))
}

pub(crate) fn script(shell: &mut Shell, code: &str) -> Value {
    let (mut fetched, mut evaluator) = (false, None);
    for words in statements(code) {
        let Some(name) = words.first().map(|name| name.to_lowercase()) else { continue };
        if !shell.spend(Limit::Commands, 1) || words.iter().any(|word| word.eq_ignore_ascii_case("-whatif")) {
            continue;
        }
        fetched |= listed("iwr irm invoke-webrequest invoke-restmethod curl wget *downloadstring", &name);
        let access = FILE_CMDLETS.iter().find(|(names, _)| listed(names, &name)).map(|(_, access)| *access);
        let hazard = HAZARDS.iter().find(|(names, _)| listed(names, &name)).map(|(_, hazard)| *hazard);
        let evaluates = listed("iex invoke-expression", &name);
        if access.is_none() && hazard.is_none() && !evaluates {
            let program = if listed("set-location sl", &name) { "cd" } else { &name };
            let argv: Vec<Value> =
                std::iter::once(Value::from(program)).chain(words[1..].iter().map(|word| path(shell, word))).collect();
            shell.run(&argv, &Value::default());
            continue;
        }
        let index = shell.begin(words.clone());
        evaluator = evaluator.or(evaluates.then_some(index));
        hazard.into_iter().for_each(|hazard| shell.hazard(index, hazard));
        access.into_iter().for_each(|access| touch_paths(shell, index, access, &words[1..]));
    }
    if let Some(index) = evaluator.filter(|_| fetched) {
        shell.hazard(index, Hazard::RunsDownload);
    }
    Value::unknown()
}

fn touch_paths(shell: &mut Shell, index: usize, access: Access, args: &[String]) {
    let recursive = args.iter().any(|arg| listed("-r -rf -rec* /s", &arg.to_lowercase()));
    let mut is_value = false;
    for arg in args {
        if !is_value && !arg.starts_with('-') && !listed("/s /q /f", &arg.to_lowercase()) {
            let file = path(shell, arg);
            shell.touch(index, access, &file, recursive);
            if access != Access::Delete {
                return;
            }
        }
        is_value =
            listed("-erroraction -ea -value -encoding -filter -include -exclude -destination", &arg.to_lowercase());
    }
}

fn path(shell: &Shell, word: &str) -> Value {
    let word = portable(word).replace('\\', "/");
    let (first, rest) = word.split_at(word.find('/').unwrap_or(word.len()));
    Value::from(match &*first.to_lowercase() {
        "~" | "$home" | "$env:home" | "$env:userprofile" => format!("{}{rest}", shell.scope.home.as_str()),
        "$env:temp" | "$env:tmp" => format!("/tmp{rest}"),
        "$pwd" => format!(".{rest}"),
        "$profile" => format!("{}/.config/powershell/profile.ps1", shell.scope.home.as_str()),
        variable if variable.starts_with('$') => format!("{UNKNOWN}{rest}"),
        _ => word,
    })
}

/// The words of each statement, with quotes removed.
fn statements(code: &str) -> Vec<Vec<String>> {
    let (mut statements, mut words, mut word) = (Vec::new(), Vec::new(), String::new());
    let mut quote = None;
    for c in code.chars().chain(['\n']) {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (None, '\'' | '"') => quote = Some(c),
            (None, ' ' | '\t' | '\r' | ',' | ';' | '\n' | '|' | '&' | '(' | ')' | '{' | '}') => {
                words.extend((!word.is_empty()).then(|| std::mem::take(&mut word)));
                if !matches!(c, ' ' | '\t' | '\r' | ',') && !words.is_empty() {
                    statements.push(std::mem::take(&mut words));
                }
            }
            _ => word.push(c),
        }
    }
    statements
}
