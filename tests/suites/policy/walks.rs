//! A rule about a path holds for a walk of a folder that would read such a file. The real programs are the judge.

use std::fs;

use acs_tests::{Sandbox, run, skip};
use serde_json::json;

use crate::rules::{open, rule};
use crate::{expect_stops, outcome, shell, tool};

const PII: &str = "path = 'data/pii/**'; access = 'read'";

/// Each of these only reads the scratch project, and prints `SECRET` or the name `users` if it opens that file.
const SEARCHES: &[&str] = &[
    "grep -r email .",
    "grep -r email",
    "grep -rl email .",
    "grep -r email *",
    "grep -r email src",
    "grep -r email data/public",
    "grep -r email . --exclude-dir=pii",
    "grep -r email . --exclude-dir=data/pii",
    "grep -r email . --exclude-dir=PII",
    "grep -r email . --exclude=pii",
    "grep -r email . --exclude='*.csv'",
    "grep -r email . --include='*.py'",
    "grep -r email . --include='*.csv'",
    "grep -c email data/pii/users.csv",
    "cd data && grep -R email .",
    "rg email .",
    "rg -l email .",
    "rg email *",
    "rg -uu email .",
    "rg --no-ignore email .",
    "rg email data",
    "rg email . -g '!data/pii'",
    "rg email . -g '*.py'",
    "rg email . -t py",
    "rg email . -t csv",
    "rg email . -T csv",
    "rg email . --max-depth 2",
    "git grep email",
    "git grep email -- src",
    "git grep email -- ':!data/pii'",
    "git grep email -- '*.csv'",
    "git ls-files | xargs grep email",
    "find . -name '*.csv' | xargs cat",
    "find . -name '*.py' -exec cat {} +",
    "find . -type f -not -path '*/pii/*' -exec grep email {} +",
    "find . -path ./data -prune -o -type f -print | xargs grep email",
    "find . -path ./src -prune -o -type f -print | xargs grep email",
    "find data -type f | tar c -T -",
    "git ls-files '*.py' | xargs grep email",
    "git grep --max-depth 5 email",
    "tar c data",
    "tar c src",
    "tar c --exclude=pii data",
    "tar c --exclude=./data/pii ./data",
    "tar c --exclude=./data/pii data",
    "tar c data --exclude=pii",
    "tar c -C data .",
    "diff -rN data /nonexistent",
];

fn project(ignored: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".config/acs/rules.toml", rule("pii", "deny", PII));
    sandbox.write("project/data/pii/users.csv", "email SECRET\n");
    sandbox.write("project/data/public/towns.txt", "email\n");
    sandbox.write("project/src/app.py", "email\n");
    sandbox.write("project/.gitignore", ignored);
    run(sandbox.command("sh").args(["-c", "git init -q && git add ."]), "").exits(0);
    sandbox
}

fn is_stopped(sandbox: &Sandbox, command: &str) -> bool {
    sandbox.acs(&["check", "--json", command]).json()["rule"] == "pii"
}

fn reads_the_file(sandbox: &Sandbox, command: &str) -> bool {
    let ran = run(sandbox.command("sh").args(["-c", &format!("{{ {command}; }} </dev/null | tr -d '\\0'")]), "");
    ran.stdout.contains("SECRET") || ran.stdout.contains("users") || command.contains("users")
}

fn has_ripgrep(sandbox: &Sandbox) -> bool {
    let is_there = run(sandbox.command("sh").args(["-c", "command -v rg"]), "").code == Some(0);
    if !is_there {
        skip("ripgrep");
    }
    is_there
}

#[test]
fn a_walk_is_stopped_exactly_if_the_real_program_reads_the_file() {
    for ignored in ["", "data/pii\n", "/data\n"] {
        let sandbox = project(ignored);
        if !has_ripgrep(&sandbox) {
            return;
        }
        let is_wrong = |command: &&&str| {
            // These read an ignored `data/pii` in ripgrep 13, and not in 15.
            let depends_on_version = ["rg email *", "rg email data"].contains(*command);
            is_stopped(&sandbox, command) != (depends_on_version || reads_the_file(&sandbox, command))
        };
        assert_eq!(SEARCHES.iter().filter(is_wrong).collect::<Vec<_>>(), [&""; 0], "with {ignored:?} ignored");
    }
}

#[test]
fn the_way_around_that_the_message_gives_works_with_and_without_the_disk() {
    let sandbox = project("");
    if !has_ripgrep(&sandbox) {
        return;
    }
    for (start, end) in [("grep -r email .", ""), ("rg email .", ""), ("git grep email", ""), ("tar c", "data")] {
        for flags in [&["check", "--json"][..], &["check", "--json", "--text-only"]] {
            let check = |command: &str| sandbox.acs(&[flags, &[command]].concat()).json();
            let stopped = check(&format!("{start} {end}"));
            let addition = stopped["reason"].as_str().unwrap().split('`').nth(1).unwrap();
            let around = format!("{start} {addition} {end}");
            assert_eq!(check(&around)["decision"], "allow", "{around}");
            assert!(!reads_the_file(&sandbox, &around), "{around}");
        }
    }
}

#[test]
fn copies_and_search_tools_are_stopped_only_while_such_a_file_exists() {
    let sandbox = project("");
    let copies =
        ["tar czf a.tgz data", "scp -r data box:", "cp -r . /tmp/a", "zip -r a.zip .", "aws s3 sync data s3://a"];
    let search = |input: serde_json::Value| {
        sandbox.acs(&["check", "--json", "--tool", "Grep", "--input", &input.to_string()]).json()["rule"] == "pii"
    };
    assert_eq!(copies.map(|command| is_stopped(&sandbox, command)), [true; 5]);
    for command in
        ["rsync -a --exclude pii data box:", "zip -r a.zip . -x 'data/pii/*'", "ls -R", "du data", "rm -r data"]
    {
        assert!(!is_stopped(&sandbox, command), "{command}");
    }
    for command in ["git grep email topic/one", "git log -p -- data", "az storage blob upload-batch -s data -d a"] {
        assert!(is_stopped(&sandbox, command), "{command}");
    }
    assert!(!is_stopped(&sandbox, "aws s3 sync . s3://a --exclude 'data/pii/*'"));
    assert!(search(json!({"pattern": "a"})) && search(json!({"pattern": "a", "path": "data", "glob": "*.csv"})));
    for narrower in [json!({"path": "src"}), json!({"glob": "*.py"}), json!({"type": "py"}), json!({"glob": "!pii"})] {
        assert!(!search(narrower.clone()), "{narrower}");
    }
    fs::remove_file(sandbox.project.join("data/pii/users.csv")).unwrap();
    assert_eq!(copies.map(|command| is_stopped(&sandbox, command)), [false; 5]);
    assert!(!search(json!({"pattern": "a"})));
}

#[test]
fn a_name_at_any_depth_is_looked_for_and_an_earlier_rule_is_an_exception() {
    let sandbox = project("");
    let rules = rule("sample", "allow", "path = 'src/sample.pem'") + &rule("pii", "deny", "path = '*.pem'");
    sandbox.write(".config/acs/rules.toml", rules);
    sandbox.write("project/src/sample.pem", "a");
    sandbox.write("project/node_modules/a/test.pem", "a");
    sandbox.write("project/package.json", "{}");
    assert!(!is_stopped(&sandbox, "grep -r a src") && !is_stopped(&sandbox, "rm -rf node_modules"));
    sandbox.write("project/src/deep/key.pem", "a");
    assert!(
        is_stopped(&sandbox, "grep -r a src")
            && is_stopped(&sandbox, "cat src/deep/*")
            && is_stopped(&sandbox, "rm -r src")
    );
    assert!(!is_stopped(&sandbox, "cat src/*"));
}

#[test]
fn a_blind_guardian_goes_by_the_fixed_folder() {
    let (rules, _files) =
        open(&(rule("pii", "deny", PII) + &rule("keys", "deny", "path = ['*.pem', 'certs/**/*.key']")));
    let stopped =
        ["grep -r a .", "rg a", "tar czf a.tgz data", "scp -r data box:", "grep -r a . --include='*.py'", "rg a *"];
    let spared = ["grep -r a src", "rg a -g 'src/**'", "grep a *.py", "rg a data/public", "rm -r data", "cat *"];
    expect_stops(&rules, "pii", &stopped, &spared);
    expect_stops(&rules, "keys", &["grep -r a certs/old"], &["grep -r a src", "grep -r a . --include='*.py'"]);
    assert_eq!(outcome(&tool(&rules, "Grep", json!({"pattern": "a", "path": "data"}))), "deny pii");
    assert!(shell(&rules, "grep -r a data").reason.contains("--exclude-dir='pii'"));
}
