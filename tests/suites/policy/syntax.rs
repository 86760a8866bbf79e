//! What we make of syntax, against what real shells do. With `-n`, a shell only reads a command.

use std::process::Command;

use acs_core::call::{Dialect, Platform};
use acs_shell::{Analyzer, Facts, Place, Unreadable};
use serde_json::json;

use crate::properties::mutants;
use crate::rules::{open, rule};
use crate::{BUILTIN, expect, outcome, shell, tool};

fn facts(command: &str) -> Facts {
    let place = Place::new(Platform::Linux, "/home/dev/project", "/home/dev", &[]);
    Analyzer::new(&place).line(Dialect::Posix, command)
}

/// `None` if that shell is not installed.
fn accepts(shell: &str, command: &str) -> Option<bool> {
    let ran = Command::new(shell).args(["-n", "-c", "--", command]).env_remove("BASH_ENV").output().ok()?;
    // For a mistake inside `[[ … ]]`, bash complains and yet exits 0.
    Some(ran.status.success() && ran.stderr.is_empty())
}

/// A shell leaves a quoted script unread, and we do not.
fn runs_inner_script(command: &str) -> bool {
    let runners = ["sh", "bash", "zsh", "dash", "fish", "ssh", "eval", "trap", "watch", "su"];
    command.split(|c: char| !c.is_alphanumeric()).any(|word| runners.contains(&word))
}

#[test]
fn what_bash_can_parse_we_can_parse() {
    // bash reads these only when it gets to them.
    let is_read_whole = |command: &String| !["`", "<<", "${"].iter().any(|mark| command.contains(mark));
    let mut refused = 0;
    for command in mutants(600).into_iter().filter(|command| !runs_inner_script(command)).filter(is_read_whole) {
        let facts = facts(&command);
        if matches!(facts.unreadable.or(facts.syntax_error), Some(Unreadable::Syntax { .. })) {
            let Some(is_accepted) = accepts("bash", &command) else { return acs_tests::skip("bash") };
            assert!(!is_accepted, "{command}");
            refused += 1;
        }
    }
    assert!(refused > 100, "{refused}");
}

/// dash and zsh are asked too where they are installed.
#[test]
fn what_we_call_a_mistake_no_shell_accepts() {
    let mut mistakes = 0;
    let mut wrong = Vec::new();
    for command in mutants(1500).into_iter().filter(|command| !runs_inner_script(command)) {
        let facts = facts(&command);
        if facts.syntax_error.is_some() && facts.unreadable.is_none() {
            mistakes += 1;
            let accepting = ["bash", "dash", "zsh"].into_iter().filter(|shell| accepts(shell, &command) == Some(true));
            wrong.extend(accepting.map(|shell| format!("{shell}: {command}")));
        }
    }
    assert!(mistakes > 300 && wrong.is_empty(), "{mistakes}: {wrong:#?}");
}

#[test]
fn a_line_that_only_dash_can_run_asks() {
    let lines = [
        "function f { echo a | rm -rf ~/Documents",
        "select a in b; time { rm -rf ~/Documents; rm -rf ~/Music",
        "[[ -f a ; rm -rf ~/Documents",
        "time { a; rm -rf ~/Documents",
        r"echo $'a\'; rm -rf ~/Documents",
    ];
    for line in lines {
        assert!(shell(&BUILTIN, line).ruling.stops(), "{line}");
    }
}

#[test]
fn a_shell_that_is_already_running_may_get_the_rest_of_the_line_later() {
    let typed = |line: &str| outcome(&tool(&BUILTIN, "write_bash", json!({ "shellId": "1", "command": line })));
    assert_eq!(typed("\"; rm -rf ~/Documents"), "ask shell.unreadable");
    assert_eq!(typed("ls"), "allow");
}

#[test]
fn a_persons_deny_holds_for_a_line_with_a_mistake() {
    let (rules, _files) = open(&rule("no-apply", "deny", "command = 'terraform apply'"));
    expect(&rules, &[("terraform apply -var 'a", "deny no-apply"), ("terraform plan -var 'a", "allow")]);
}

#[test]
fn fish_that_nests_too_deep_asks() {
    let command = format!("fish -c 'echo {}ls{}'", "(".repeat(5000), ")".repeat(5000));
    assert_eq!(outcome(&shell(&BUILTIN, &command)), "ask shell.unreadable");
}
