//! Calls that run a file, on a disk that is made up.

use std::collections::BTreeMap;
use std::sync::Arc;

use acs_core::Method;
use acs_policy::cases::shell_payload;
use acs_policy::{Policy, Rules, Sources, Step, Verdict};
use acs_shell::{Disk, Entry, Path};
use acs_tests::Sandbox;

use crate::rules::{open, rule};
use crate::{BUILTIN, context, outcome};

/// Each file's text, by its absolute path.
#[derive(Clone, Debug, Default)]
pub(crate) struct Files(BTreeMap<String, String>);

impl Disk for Files {
    fn entry(&self, path: &Path) -> Entry {
        if self.0.contains_key(path.text().as_str()) {
            return Entry::File;
        }
        if self.0.keys().any(|file| file.starts_with(&format!("{path}/"))) { Entry::Folder } else { Entry::Absent }
    }

    fn text(&self, path: &Path) -> Option<String> {
        self.0.get(path.text().as_str()).cloned()
    }
}

impl Files {
    pub(crate) fn with(mut self, name: &str, text: &str) -> Self {
        let path =
            name.strip_prefix("~/").map_or(format!("/home/dev/project/{name}"), |name| format!("/home/dev/{name}"));
        self.0.insert(path, text.to_owned());
        self
    }

    fn judge(&self, rules: &Rules, command: &str) -> Verdict {
        self.judge_payload(rules, &shell_payload(command))
    }

    pub(crate) fn judge_payload(&self, rules: &Rules, payload: &serde_json::Value) -> Verdict {
        let disk: Arc<dyn Disk> = Arc::new(self.clone());
        let context = context();
        let mut step = Step::new(Method::ToolCallRequest, payload, &context);
        step.disk = Some(&disk);
        rules.decide(&step)
    }

    #[track_caller]
    pub(crate) fn expect(&self, rules: &Rules, table: &[(&str, &str)]) {
        for (command, expected) in table {
            assert_eq!(outcome(&self.judge(rules, command)), *expected, "{command}");
        }
    }
}

/// The calls of `scripts.txt` that get another verdict than it says, with each file stored as `store` makes it.
fn misjudged(store: fn(&str) -> String) -> Vec<String> {
    let mut wrong = Vec::new();
    for project in include_str!("scripts.txt").split("\n== ").skip(1) {
        let (listing, calls) = project.split_once("\n$ ").unwrap();
        let mut files = Files::default();
        let is_sql = listing.starts_with("SQL");
        let mut texts: Vec<(&str, String)> = Vec::new();
        for line in listing.lines().skip(1) {
            // A comment of SQL starts as a file does, and has more words.
            match line.strip_prefix("-- ").filter(|name| !is_sql || !name.contains(' ')) {
                Some(name) => texts.push((name, String::new())),
                None => texts.last_mut().unwrap().1 += &format!("{line}\n"),
            }
        }
        for (name, text) in texts {
            files = files.with(name, &store(&text));
        }
        for call in calls.trim_end().split("\n$ ") {
            let (command, expected) = call.rsplit_once(" => ").unwrap();
            let verdict = files.judge(&BUILTIN, command);
            if outcome(&verdict) != expected {
                wrong.push(format!("{call}, but {}: {}", outcome(&verdict), verdict.reason));
            }
        }
    }
    wrong
}

fn nuke() -> Files {
    let package = "{\n  \"scripts\": {\n    \"test\": \"jest\",\n    \"nuke\": \"sh scripts/nuke.sh\"\n  }\n}";
    Files::default()
        .with("package.json", package)
        .with("scripts/nuke.sh", "[ \"$CI\" ] && helm test a\n\ndropdb shop\n")
}

#[test]
fn only_certain_damage_in_a_script_stops_a_call() {
    let wrong = misjudged(str::to_owned);
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let wrong = misjudged(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_message_names_the_file_and_the_line() {
    let files = nuke().with("fix.sql", "SELECT 1;\n-- now\nDELETE FROM listings;");
    assert!(files.judge(&BUILTIN, "npm run nuke").reason.contains("dropdb shop (scripts/nuke.sh:3)"));
    assert!(files.judge(&BUILTIN, "psql -f fix.sql").reason.contains("DELETE FROM listings (fix.sql:3)"));
    let (rules, _files) = open(&rule("no-jest", "deny", "command = 'jest'; reason = 'Use vitest.'"));
    assert!(files.judge(&rules, "npm test").reason.contains("(package.json:3)"));
}

#[test]
fn peoples_rules_reach_only_the_certain_commands_of_a_script() {
    let (rules, _files) = open(&(rule("helm", "deny", "command = 'helm'") + &rule("db", "deny", "command = 'dropdb'")));
    let verdict = nuke().judge(&rules, "npm run nuke");
    assert_eq!(outcome(&verdict), "deny db");
    assert!(!verdict.reason.contains("helm"));
}

#[test]
fn following_breaks_no_allow_list() {
    for rest in ["command = '*'", "tool = 'Bash'"] {
        let (rules, _files) = open(&(rule("test", "allow", "command = 'npm test'") + &rule("rest", "deny", rest)));
        nuke().expect(&rules, &[("npm test", "allow test"), ("jest", "deny rest")]);
    }
}

#[test]
fn an_allow_for_a_command_lifts_the_asks_of_its_script() {
    for keys in ["command = 'npm run nuke'", "command = 'npm run nuke'; lifts = ['data.drop']"] {
        let (rules, _files) = open(&rule("nuke", "allow", keys));
        nuke().expect(&rules, &[("npm run nuke", "allow nuke"), ("npm run nuke; sh scripts/nuke.sh", "ask data.drop")]);
        nuke().with("scripts/nuke.sh", "rm -rf ~").expect(&rules, &[("npm run nuke", "deny files.system")]);
    }
}

#[test]
fn rego_sees_no_doubtful_command() {
    let sandbox = Sandbox::new();
    let policy = "package acs\ndeny contains c.argv[0] if { some c in input.commands; c.source.line > 0 }";
    let folder = sandbox.write("rego/a.rego", policy).parent().unwrap().to_owned();
    let rules = Rules::open(Sources { rego_dir: Some(folder), ..Sources::default() }).unwrap();
    let reason = nuke().judge(&rules, "npm run nuke").reason;
    assert!(reason.contains("dropdb") && !reason.contains("helm"), "{reason}");
}

#[test]
fn a_findings_target_changes_with_the_script() {
    let (asks_for_tool, _files) = open(&rule("all", "approve", "tool = 'Bash'"));
    for (rules, text) in [(&*BUILTIN, "dropdb shop"), (&*BUILTIN, "dropdb \"$DB\""), (&asks_for_tool, "ls")] {
        let target = |text: &str| Files::default().with("a.sh", text).judge(rules, "./a.sh").findings[0].target.clone();
        assert_eq!(target(text), target(text));
        assert_ne!(target(text), target(&format!("{text}\nls")), "{text}");
    }
}

#[test]
fn a_huge_script_hides_nothing_beside_it() {
    let files = nuke().with("huge.sh", &"echo a\n".repeat(30_000));
    let table = [
        ("./huge.sh", "allow"),
        ("for i in {a,b,c}{a,b,c}{a,b,c}{a,b,c}; do ./huge.sh; done; rm -rf ~", "deny files.system"),
        ("./huge.sh; npm run nuke", "ask data.drop"),
        ("d=~; . huge.sh; . huge.sh; . huge.sh; rm -rf $d", "deny files.system"),
    ];
    files.expect(&BUILTIN, &table);
}

#[test]
fn an_archive_at_the_end_of_a_script_does_not_hide_it() {
    let files = Files::default().with("a.run", "#!/bin/sh\ndropdb shop\nexit\n\0\0").with("a.out", "\0\ndropdb shop");
    files.expect(&BUILTIN, &[("./a.run", "ask data.drop"), ("./a.out", "allow")]);
}

#[test]
fn a_file_that_is_cut_off_anywhere_is_still_judged() {
    let cases = include_str!("scripts.txt");
    let readers = [("Makefiles", "Makefile", "make reset wipe clean"), ("Justfiles", "justfile", "just reset tidy")];
    let others = [("SQL", "a.sql", "psql -f a.sql"), ("Python", "a.py", "python a.py"), ("Java", "a.js", "node a.js")];
    for (title, name, command) in readers.into_iter().chain(others) {
        let project = cases.split("\n== ").find(|project| project.starts_with(title)).unwrap();
        let text = project.split("\n$ ").next().unwrap().replace("shop", "shöp");
        for (end, _) in text.char_indices().step_by(3) {
            let verdict = Files::default().with(name, &text[..end]).judge(&BUILTIN, command);
            assert_ne!(outcome(&verdict), "ask shell.unreadable");
        }
    }
}
