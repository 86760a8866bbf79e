//! Follows `docs/getting-started.md` in a scratch home.
//!
//! Each `$ command` of a `console` block runs, and must print the lines below it, where `…` stands for any lines. A
//! `toml` block is written to the file that its first line names. `stand-ins/` replaces the build and the agent.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use acs_tests::{Sandbox, bin, repo, run};

use crate::page;

const ANY_LINES: &str = "…";
const APPROVAL_ID_LENGTH: usize = "apr_3f9a1c0b7e22".len();

#[test]
fn the_first_ten_minutes_give_the_output_shown() {
    let mut terminal = Terminal::new();
    let text = page("docs/getting-started.md");
    for block in text.split("\n```").skip(1).step_by(2) {
        if let Some(file) = block.strip_prefix("toml\n# ~/") {
            let (path, content) = file.split_once('\n').unwrap();
            terminal.sandbox.write(path, content);
            continue;
        }
        let transcript = block.strip_prefix("console\n$ ").unwrap_or_else(|| panic!("cannot follow:\n{block}"));
        for exchange in transcript.split("\n$ ") {
            let (command, shown) = exchange.split_once('\n').unwrap_or((exchange, ""));
            let printed = terminal.enter(command);
            assert!(fits(shown, &printed), "$ {command}\nThe page shows:\n{shown}\nIt printed:\n{printed}");
        }
    }
    assert!(terminal.approval.is_some(), "no call was stopped");
}

#[test]
fn output_may_differ_only_in_numbers_ids_and_omitted_lines() {
    assert!(fits("a\n…\n02:47:08Z apr_a8abc9b968fd", "a\nb\nc\n11:00:59Z apr_abcdefabcdef"));
    assert!(!fits("ask", "allow"));
    assert!(!fits("a", "a\nb"));
    assert!(!fits("…\na", "a\nb"));
}

/// What lasts from one of the reader's commands to the next.
struct Terminal {
    sandbox: Sandbox,
    folder: PathBuf,
    /// The last approval id that was printed, which the reader types in place of the page's.
    approval: Option<String>,
}

impl Terminal {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        symlink(repo("tests/suites/manual/stand-ins"), sandbox.project.join("scripts")).unwrap();
        Self { folder: sandbox.project.clone(), sandbox, approval: None }
    }

    /// Runs `command`, answers any question with `y`, and returns what the reader would see.
    fn enter(&mut self, command: &str) -> String {
        let command = match (approval_in(command), &self.approval) {
            (Some(shown), Some(real)) => command.replace(shown, real),
            _ => command.to_owned(),
        };
        let home = self.sandbox.home.to_str().unwrap();
        let folder_file = self.sandbox.root().join("folder");
        let mut shell = self.sandbox.command("sh");
        shell.arg("-c").arg(format!("exec 2>&1\n{command}\npwd >\"$FOLDER_FILE\""));
        shell.current_dir(&self.folder);
        shell.env("PATH", format!("{home}/.local/bin:{home}/project/scripts:/usr/bin:/bin"));
        shell.env("TZ", "UTC").env("USER", "dev").env("BUILT_ACS", bin("acs")).env("FOLDER_FILE", &folder_file);
        let printed = run(&mut shell, "y\n").stdout;

        self.folder = fs::read_to_string(folder_file).unwrap().trim_end().into();
        if let Some(id) = approval_in(&printed) {
            self.approval = Some(id.to_owned());
        }
        printed.replace(home, "/home/dev").replace("[y/N] ", "[y/N] y\n")
    }
}

fn approval_in(text: &str) -> Option<&str> {
    let start = text.find("apr_")?;
    text.get(start..start + APPROVAL_ID_LENGTH)
}

fn fits(shown: &str, printed: &str) -> bool {
    let shown: Vec<_> = shown.lines().map(without_numbers).collect();
    let printed: Vec<_> = printed.lines().map(without_numbers).collect();
    lines_fit(&shown, &printed)
}

fn lines_fit(shown: &[String], printed: &[String]) -> bool {
    match shown {
        [] => printed.is_empty(),
        [first, rest @ ..] if first == ANY_LINES => (0..=printed.len()).any(|skip| lines_fit(rest, &printed[skip..])),
        [first, rest @ ..] => printed.first() == Some(first) && lines_fit(rest, &printed[1..]),
    }
}

/// Replaces each part of a time or an id with `#`, since those differ in every run.
fn without_numbers(line: &str) -> String {
    let is_separator = |letter: char| !letter.is_ascii_alphanumeric();
    let mask = |piece: &str| {
        let word = piece.trim_end_matches(is_separator);
        let has_digit = word.contains(|letter: char| letter.is_ascii_digit());
        let is_id = word.len() >= 8 && word.chars().all(|letter| letter.is_ascii_hexdigit());
        let is_weekday =
            ["Mon", "Tues", "Wednes", "Thurs", "Fri", "Satur", "Sun"].map(Some).contains(&word.strip_suffix("day"));
        if has_digit || is_id || is_weekday { piece.replacen(word, "#", 1) } else { piece.to_owned() }
    };
    line.split_inclusive(is_separator).map(mask).collect()
}
