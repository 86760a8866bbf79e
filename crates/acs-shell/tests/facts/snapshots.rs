//! All the facts of each command in `snapshots/`, so that a change to any of them shows in a diff.
//!
//! A line that starts with `$ ` is a command, and the indented lines below it are its facts. To add a command, write
//! its line, run this test with `ACS_REGENERATE=1`, and read what it wrote.

use std::fs;

use acs_core::call::{Dialect, Platform};
use acs_shell::{Analyzer, Place};

use crate::{lines, linux};

fn check(name: &str, place: &Place, dialect: Dialect) {
    let path = format!("tests/facts/snapshots/{name}.txt");
    let saved = fs::read_to_string(&path).unwrap();
    let mut current = String::new();
    for line in saved.lines().filter(|line| !line.starts_with("    ")) {
        current += &format!("{line}\n");
        let Some(command) = line.strip_prefix("$ ") else { continue };
        let facts = Analyzer::new(place).line(dialect, command);
        for fact in lines(&facts).into_iter().chain(facts.unreadable.map(|why| format!("unreadable: {why}"))) {
            current += &format!("    {}\n", fact.replace('\n', "\\n").trim_end());
        }
    }
    if std::env::var_os("ACS_REGENERATE").is_some() {
        return fs::write(path, current).unwrap();
    }
    let first_change = saved.split("\n$ ").zip(current.split("\n$ ")).find(|(saved, current)| saved != current);
    if let Some((saved, current)) = first_change {
        panic!("{path} has\n{saved}\nand now it is\n{current}\nIf that is right, run this with ACS_REGENERATE=1.");
    }
    assert!(current.contains("\n    run "), "{path} has no command");
}

#[test]
fn the_posix_language() {
    check("language", &linux(), Dialect::Posix);
}

#[test]
fn programs_and_their_subjects() {
    check("programs", &linux(), Dialect::Posix);
}

#[test]
fn git_bash_and_powershell_on_windows() {
    let place = Place::new(Platform::Windows, r"C:\Users\dev\project", r"C:\Users\dev", &[]);
    check("git-bash", &place, Dialect::Posix);
    check("powershell", &place, Dialect::PowerShell);
}
