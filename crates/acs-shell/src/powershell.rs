//! The front end for PowerShell, which knows only its plainly destructive cmdlets. The language is not parsed: a script
//! is cut into statements and words, and variables other than the home and temp folders are unknown.

use acs_core::call::Platform;

use crate::budget::Limit;
use crate::facts::{Access, Hazard};
use crate::placeholder::UNKNOWN;
use crate::shell::Shell;
use crate::spelling;
use crate::value::Value;
use crate::wildcard::listed;
use crate::word::Word;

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

pub(crate) fn script(shell: &mut Shell, code: &str) -> Value {
    let mut has_fetched = false;
    // The place in the facts of the first `Invoke-Expression`.
    let mut evaluator = None;
    for words in statements(code) {
        let Some(name) = words.first().map(|name| name.to_lowercase()) else { continue };
        if !shell.spend(Limit::Commands, 1) || words.iter().any(|word| word.eq_ignore_ascii_case("-whatif")) {
            continue;
        }
        has_fetched |= listed("iwr irm invoke-webrequest invoke-restmethod curl wget *downloadstring", &name);
        let access = FILE_CMDLETS.iter().find(|(names, _)| listed(names, &name)).map(|(_, access)| *access);
        let hazard = HAZARDS.iter().find(|(names, _)| listed(names, &name)).map(|(_, hazard)| *hazard);
        let evaluates = listed("iex invoke-expression", &name);
        if access.is_none() && hazard.is_none() && !evaluates {
            run_program(shell, &name, &words[1..]);
            continue;
        }
        let index = shell.begin(words.iter().map(|word| Word::of_value(word)).collect());
        if evaluates {
            evaluator.get_or_insert(index);
        }
        if let Some(hazard) = hazard {
            shell.collector.hazard(index, hazard);
        }
        if let Some(access) = access {
            touch_paths(shell, index, access, &words[1..]);
        }
    }
    // `iwr https://example.com/a.ps1 | iex`
    if has_fetched && let Some(index) = evaluator {
        shell.collector.hazard(index, Hazard::RunsDownload);
    }
    Value::unknown()
}

/// Hands a program such as `git` to the models that every front end shares.
fn run_program(shell: &mut Shell, name: &str, args: &[String]) {
    let program = if listed("set-location sl", name) { "cd" } else { name };
    let mut argv = vec![Value::from(program.replace('\\', "/"))];
    argv.extend(args.iter().map(|word| path(shell, word)));
    shell.run(&argv, &Value::default());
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

/// A word with forward slashes, and with the variable at its start written out: `$HOME\a` is `/home/dev/a`.
fn path(shell: &Shell, word: &str) -> Value {
    let on_windows = shell.place.platform == Platform::Windows;
    let word = match spelling::as_drive_anywhere(word) {
        Some(with_drive) if !on_windows => with_drive,
        // `\Windows` is on the current drive, and Git Bash's `/Windows` is not.
        _ if on_windows && word.starts_with('\\') => return Value::from(word),
        _ => word.replace('\\', "/"),
    };
    let (first, rest) = word.split_at(word.find('/').unwrap_or(word.len()));
    let home = Value::from(&shell.scope.home).text;
    let temp = shell.place.temp.as_ref().map_or_else(|| Value::from("/tmp"), Value::from).text;
    Value::from(match &*first.to_lowercase() {
        "~" | "$home" | "$env:home" | "$env:userprofile" => format!("{home}{rest}"),
        "$env:temp" | "$env:tmp" => format!("{temp}{rest}"),
        "$pwd" => format!(".{rest}"),
        "$profile" => format!("{home}/.config/powershell/profile.ps1"),
        variable if variable.starts_with('$') => format!("{UNKNOWN}{rest}"),
        _ => word,
    })
}

/// The words of each statement, with quotes removed.
fn statements(code: &str) -> Vec<Vec<String>> {
    let mut statements = Vec::new();
    let mut words = Vec::new();
    let mut word = String::new();
    let mut quote = None;
    for c in code.chars().chain(['\n']) {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (None, '\'' | '"') => quote = Some(c),
            (None, ' ' | '\t' | '\r' | ',' | ';' | '\n' | '|' | '&' | '(' | ')' | '{' | '}') => {
                if !word.is_empty() {
                    words.push(std::mem::take(&mut word));
                }
                if !matches!(c, ' ' | '\t' | '\r' | ',') && !words.is_empty() {
                    statements.push(std::mem::take(&mut words));
                }
            }
            _ => word.push(c),
        }
    }
    statements
}
