//! Our reading of PowerShell against that of `pwsh`, which only parses each text and runs none.

use std::fs;
use std::process::Command;

use acs_core::call::Dialect;
use acs_shell::{Analyzer, Facts};
use acs_tests::{Sandbox, repo, run, shared, tool};
use serde_json::Value;

use crate::windows::{commands_of, mutated, place, rounds};

fn facts(text: &str) -> Facts {
    Analyzer::new(&place()).line(Dialect::PowerShell, text)
}

/// For each text, the names of the commands that `pwsh` finds, or `None` if it refuses the text.
fn ask_pwsh(texts: &[String]) -> Option<Vec<Option<Vec<String>>>> {
    let sandbox = Sandbox::new();
    let mut pwsh = Command::new(tool("pwsh/bin/pwsh")?);
    pwsh.env_clear().env("HOME", &sandbox.home).env("PATH", "/usr/bin:/bin");
    pwsh.envs([("POWERSHELL_TELEMETRY_OPTOUT", "1"), ("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")]);
    pwsh.args(["-NoProfile", "-NonInteractive", "-File"]).arg(repo("tests/suites/policy/commands-in.ps1"));
    let output = run(&mut pwsh, serde_json::to_string(texts).unwrap()).exits(0);
    let found: Vec<_> = output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(found.len(), texts.len());
    Some(found)
}

/// Whether `found` has the command `name`, under that name, without its folder, or as the cmdlet of that alias.
fn has_command(found: &Facts, name: &str) -> bool {
    let alone = facts(&format!("& '{}'", name.replace(['\'', '’', '‘'], "''")));
    let names = |facts: &Facts| -> Vec<String> {
        facts.commands.iter().filter_map(|command| Some(command.argv.first()?.to_string())).collect()
    };
    let wanted = [name.to_lowercase(), names(&alone).into_iter().next().unwrap_or_default()];
    // The typographic quotes in a name were made plain above.
    let plain = |name: &str| name.replace(['’', '‘'], "'");
    names(found).iter().any(|known| wanted.iter().any(|name| plain(name) == plain(known)))
}

/// Checks that we miss no command. Returns how many texts `pwsh` accepts, and those of them that we cannot read.
fn compare(texts: &[String]) -> Option<(usize, Vec<&String>)> {
    let mut accepted = 0;
    let mut unreadable = Vec::new();
    let mut missed = Vec::new();
    for (text, names) in texts.iter().zip(ask_pwsh(texts)?) {
        let Some(names) = names else { continue };
        accepted += 1;
        let found = facts(text);
        if found.unreadable.is_some() {
            unreadable.push(text);
        } else if let Some(name) = names.iter().find(|name| !has_command(&found, name)) {
            missed.push(format!("{name:?} in {text:?}"));
        }
    }
    println!("pwsh accepts {accepted} of {}, and we cannot read {} of those", texts.len(), unreadable.len());
    assert!(missed.is_empty(), "{} missed:\n{}", missed.len(), missed[..missed.len().min(40)].join("\n"));
    Some((accepted, unreadable))
}

fn awkward_samples() -> Vec<String> {
    include_str!("powershell.txt").split("\n--\n").skip(1).map(str::to_owned).collect()
}

#[test]
fn awkward_samples_are_read_as_pwsh_reads_them() {
    let samples = awkward_samples();
    let Some((accepted, unreadable)) = compare(&samples) else { return };
    assert_eq!((accepted, unreadable), (samples.len(), Vec::new()));
}

#[test]
fn real_traffic_is_read_as_pwsh_reads_it() {
    let Some(file) = shared("policy/traffic/windows.jsonl") else { return };
    let rows = fs::read_to_string(file).unwrap();
    let rows = rows.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let commands = rows.filter(|row| row["tool"] != "Bash").map(|row| row["input"]["command"].as_str().unwrap().into());
    let commands: Vec<String> = commands.collect();
    let Some((accepted, unreadable)) = compare(&commands) else { return };
    assert!(accepted > 600 && unreadable.is_empty(), "{unreadable:#?}");
}

#[test]
fn no_change_to_a_sample_hides_a_command_that_pwsh_finds() {
    let seeds = [awkward_samples(), commands_of("powershell")].concat();
    let texts: Vec<String> =
        (0..rounds(3000)).map(|seed| mutated(&mut fastrand::Rng::with_seed(seed), &seeds)).collect();
    let Some((accepted, unreadable)) = compare(&texts) else { return };
    assert!(accepted > texts.len() / 5 && unreadable.len() < accepted / 10, "{unreadable:#?}");
}
