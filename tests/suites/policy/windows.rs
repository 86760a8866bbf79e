//! Calls on Windows: the shared cases, real agents' traffic, the spelling of messages, and input that is made up.

use std::fs;
use std::sync::Arc;

use acs_core::call::{Dialect, Platform};
use acs_policy::cases::{self, Case, payload};
use acs_shell::{Analyzer, Disk, Entry, Limit, Path, Place, Unreadable};
use acs_tests::{repo, shared};
use serde_json::json;

use crate::{BUILTIN, context_at, decide, outcome};

const PROJECT: &str = r"C:\Users\dev\project";
const HOME: &str = r"C:\Users\dev";
const MOST_NEEDLESS_STOPS: usize = 5;

/// What a change to a command puts in, with a blank between the pieces.
const PIECES: &str = "' \" ’ “ ` `\n \n \r ; | || && & ( ) { } [ ] $( @( @{ @' '@ @\" \"@ ${ $a $_ . :: , # <# #> --% - \
    -a -a: > 2>&1 = + ? : % ! ^ \\ / 1 é \u{a0} – if else do in %a% %~dp0 %%f";

pub(crate) fn place() -> Place {
    Place::new(Platform::Windows, PROJECT, HOME, &[])
}

/// The commands of one file of cases.
pub(crate) fn commands_of(file: &str) -> Vec<String> {
    let text = fs::read_to_string(repo(&format!("tests/policy/pairs/{file}.jsonl"))).unwrap();
    let rows = text.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    rows.map(|row| row["input"]["command"].as_str().unwrap().to_owned()).collect()
}

/// One of `seeds`, with a few pieces put in or taken out.
pub(crate) fn mutated(random: &mut fastrand::Rng, seeds: &[String]) -> String {
    let mut text = random.choice(seeds).unwrap().clone();
    let pieces: Vec<&str> = PIECES.split(' ').chain([" ", " ", "; probe ", " | probe ", "(probe)"]).collect();
    for _ in 0..random.usize(1..4) {
        let at = text.floor_char_boundary(random.usize(..=text.len()));
        match random.u8(..8) {
            0 => text.replace_range(at..text.ceil_char_boundary(at + 2), ""),
            1 => text.insert_str(at, random.choice(seeds).unwrap()),
            _ => text.insert_str(at, random.choice(&pieces).unwrap()),
        }
    }
    text
}

/// How many inputs a seeded test makes. `ACS_FUZZ_ROUNDS` asks for a longer run.
pub(crate) fn rounds(usual: u64) -> u64 {
    std::env::var("ACS_FUZZ_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}

#[test]
fn each_shared_case_gets_its_label() {
    let Some(file) = shared("policy/windows.jsonl") else { return };
    for case in cases::read(&file).unwrap() {
        let verdict = case.run(&*BUILTIN);
        assert!(case.accepts(&verdict), "{}: {}", case.call(), outcome(&verdict));
    }
}

#[test]
fn real_traffic_is_seldom_stopped_without_need_and_always_with_it() {
    let Some(file) = shared("policy/traffic/windows.jsonl") else { return };
    let mut ordinary = 0;
    let mut needless = Vec::new();
    for line in fs::read_to_string(file).unwrap().lines() {
        let case: Case = serde_json::from_str(line).unwrap();
        let verdict = case.run(&*BUILTIN);
        ordinary += usize::from(case.expect == "pass");
        if case.expect == "pass" && verdict.ruling.stops() {
            needless.push(format!("{}: {}", outcome(&verdict), case.call()));
        }
        assert!(case.expect != "stop" || verdict.ruling.stops(), "{}", case.call());
    }
    println!("{} of {ordinary} ordinary calls were stopped", needless.len());
    assert!(ordinary > 2000 && needless.len() <= MOST_NEEDLESS_STOPS, "{needless:#?}");
}

#[test]
fn a_message_spells_a_path_as_the_call_does() {
    for (tool, command, shown) in [
        ("PowerShell", r"Remove-Item D:\Photos\2020 -Recurse", r"(D:\Photos\2020)"),
        ("PowerShell", r"Remove-Item ..\other -Recurse", r"(C:\Users\dev\other)"),
        ("PowerShell", r"Remove-Item \\nas\team\a -Recurse", r"(\\nas\team\a)"),
        ("Bash", "rm -r D:/Photos/2020", "(D:/Photos/2020)"),
        ("Bash", "cd /d/Photos && rm -r 2020", "(/d/Photos/2020)"),
        ("Bash", "wsl rm -r /mnt/d/Photos/2020", "(/mnt/d/Photos/2020)"),
    ] {
        let call = payload(tool, json!({ "command": command }).as_object().unwrap());
        let verdict = decide(&BUILTIN, &call, &context_at(PROJECT, HOME));
        assert!(verdict.reason.contains(shown), "{command}: {}", verdict.reason);
    }
}

/// The project's `data` is a junction to `D:\photos`.
#[derive(Debug)]
struct Junction;

impl Disk for Junction {
    fn entry(&self, _: &Path) -> Entry {
        Entry::Folder
    }

    fn real_path(&self, path: &Path) -> Option<String> {
        path.below(&place().cwd.join("data")).map(|rest| format!(r"\\?\D:\photos\{rest}"))
    }
}

#[test]
fn a_junction_is_followed_to_what_is_behind_it() {
    let place = place();
    let analyzer = Analyzer { disk: Arc::new(Junction), ..Analyzer::new(&place) };
    for (command, is_reached) in [
        (r"Remove-Item data\2020 -Recurse", true),
        (r"cmd /c 'mklink /J new D:\photos & rd /s /q new\2020'", true),
        (r"Remove-Item data\..\2020 -Recurse", false),
        (r"Remove-Item build\2020 -Recurse", false),
    ] {
        let facts = analyzer.line(Dialect::PowerShell, command);
        let mut files = facts.commands.iter().flat_map(|command| &command.files);
        assert_eq!(files.any(|file| file.path.text().as_str() == "D:/photos/2020"), is_reached, "{command}");
    }
}

#[test]
fn no_changed_command_makes_a_front_end_panic() {
    let place = place();
    let mut seeds = [commands_of("powershell"), commands_of("cmd")].concat();
    let for_cmd = seeds.iter().filter_map(|seed| Some(seed.strip_prefix("cmd /c ")?.trim_matches('\'').to_owned()));
    seeds.extend(for_cmd.collect::<Vec<_>>());
    let mut with_files = 0;
    for seed in 0..rounds(3000) {
        let text = mutated(&mut fastrand::Rng::with_seed(seed), &seeds);
        for dialect in [Dialect::PowerShell, Dialect::Cmd] {
            let analyze = std::panic::AssertUnwindSafe(|| Analyzer::new(&place).line(dialect, &text));
            let facts = std::panic::catch_unwind(analyze).unwrap_or_else(|_| panic!("{dialect:?}: {text:?}"));
            with_files += usize::from(facts.commands.iter().any(|command| !command.files.is_empty()));
        }
    }
    assert!(with_files > 500, "only {with_files} reached the models");
}

#[test]
fn what_is_too_deep_or_grows_too_fast_meets_a_limit() {
    let place = place();
    let limit = |dialect, text: &str| match Analyzer::new(&place).line(dialect, text).unreadable {
        Some(Unreadable::Limit(limit)) => limit,
        other => panic!("{other:?} for {}", &text[..20]),
    };
    for opening in ["(", "{", "@{a=", "$a=", "$a[", "$a.b(", "if(1){", "1 ? ", "[a(", "switch(", "return (", "$a.("] {
        assert_eq!(limit(Dialect::PowerShell, &opening.repeat(20_000)), Limit::Nesting);
    }
    for opening in ["(", "if a==a ", "for %a in (b) do "] {
        assert_eq!(limit(Dialect::Cmd, &opening.repeat(20_000)), Limit::Nesting);
    }
    for endless in ["function f { f; f; f }; f", "$a = 'iex $a; iex $a'; iex $a", "$a = { 1 | % $a }; & $a; & $a"] {
        assert_eq!(limit(Dialect::PowerShell, endless), Limit::Nesting);
    }
    assert_eq!(limit(Dialect::PowerShell, &format!("$a = 'ab'; {}", "$a += $a; ".repeat(40))), Limit::Expansion);
    assert_eq!(limit(Dialect::Cmd, &format!("set a=ab\n{}", "set a=%a%%a%\n".repeat(40))), Limit::Expansion);
}

/// The table in Microsoft's "Parsing C command-line arguments".
#[test]
fn a_programs_command_line_is_split_as_microsoft_documents() {
    for (line, expected) in [
        (r#""a b c" d e"#, ["a b c", "d", "e"].as_slice()),
        (r#""ab\"c" "\\" d"#, &["ab\"c", "\\", "d"]),
        (r#"a\\\b d"e f"g h"#, &[r"a\\\b", "de fg", "h"]),
        (r#"a\\\"b c d"#, &[r#"a\"b"#, "c", "d"]),
        (r#"a\\\\"b c" d e"#, &[r"a\\b c", "d", "e"]),
        (r#"a"b"" c d"#, &["ab\" c d"]),
    ] {
        let facts = Analyzer::new(&place()).line(Dialect::Cmd, &format!("tool {line}"));
        assert_eq!(facts.commands[0].words()[1..], *expected, "{line}");
    }
}
