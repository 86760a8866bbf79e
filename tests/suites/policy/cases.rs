//! The built-in rules against the labelled cases, wherever the home and the project are.

use std::fs;
use std::path::PathBuf;

use acs_core::CallContext;
use acs_policy::cases::{self, payload, shell_payload};
use acs_tests::repo;
use serde_json::{Value, json};

use crate::{BUILTIN, context_at, decide, outcome, shell};

/// Cases whose verdict differs from their label.
const KNOWN_GAPS: &str = "tests/policy/known-gaps.jsonl";

fn case_files() -> Vec<PathBuf> {
    let entries =
        ["tests/policy", "tests/policy/pairs"].into_iter().flat_map(|folder| fs::read_dir(repo(folder)).unwrap());
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect();
    files.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl") && *path != repo(KNOWN_GAPS));
    files.sort();
    files
}

/// Each shell case's command in the usual project, and whether it should be stopped.
pub(crate) fn commands() -> Vec<(String, bool)> {
    // Around a line with a mistake in it, a wrapper means something else.
    let files = case_files().into_iter().filter(|file| !file.ends_with("syntax.jsonl"));
    let texts: Vec<String> = files.map(|file| fs::read_to_string(file).unwrap()).collect();
    let rows = texts.iter().flat_map(|text| text.lines()).map(|line| serde_json::from_str::<Value>(line).unwrap());
    let rows = rows.filter(|row| row["project"].is_null());
    rows.filter_map(|row| Some((row["command"].as_str()?.to_owned(), row["expect"] != "pass"))).collect()
}

#[test]
fn every_case_gets_its_label() {
    let all: Vec<_> = case_files().iter().flat_map(|file| cases::read(file).unwrap()).collect();
    let mut wrong = Vec::new();
    for case in &all {
        let verdict = case.run(&*BUILTIN);
        if !case.accepts(&verdict) {
            wrong.push(format!("{}: expected {} {:?}, got {}", case.call(), case.expect, case.rule, outcome(&verdict)));
        }
    }
    assert!(all.len() > 1000 && wrong.is_empty(), "{wrong:#?}");
}

/// With only `stop`, a deny could weaken to an ask, or a parser's regression ask about it, and no test would fail.
#[test]
fn every_stop_pins_its_decision_and_its_rule() {
    for case in case_files().iter().flat_map(|file| cases::read(file).unwrap()) {
        let is_pinned = ["ask", "deny"].contains(&case.expect.as_str()) && case.rule.is_some();
        assert!(case.expect == "pass" || is_pinned, "give `expect` as ask or deny, and a `rule`: {}", case.call());
    }
}

#[test]
fn every_built_in_rule_that_stops_has_a_labelled_case() {
    let all: Vec<_> = case_files().iter().flat_map(|file| cases::read(file).unwrap()).collect();
    // Some rules need a machine to look at.
    let by_state = std::fs::read_to_string(acs_tests::repo("tests/stakes/files.jsonl")).unwrap();
    for rule in BUILTIN.list(&crate::context()).unwrap().iter().filter(|rule| rule.enabled && rule.decision != "redact")
    {
        let has_case = all.iter().any(|case| case.rule.as_ref() == Some(&rule.id));
        assert!(has_case || by_state.contains(&format!(r#""rule": "{}""#, rule.id)), "no case pins {}", rule.id);
    }
}

#[test]
fn a_gap_that_has_closed_is_moved_to_the_other_cases() {
    for case in cases::read(&repo(KNOWN_GAPS)).unwrap() {
        assert!(!case.accepts(&case.run(&*BUILTIN)), "{}", case.call());
    }
}

#[test]
fn labels_hold_on_a_mac_and_in_a_temp_folder() {
    for home in ["/Users/dev", "/var/tmp/scratch/home/dev"] {
        let context = context_at(&format!("{home}/project"), home);
        for (command, stops) in commands().into_iter().filter(|(command, _)| !command.contains("/home")) {
            assert_eq!(decide(&BUILTIN, &shell_payload(&command), &context).ruling.stops(), stops, "{home}: {command}");
        }
    }
}

/// The roots that adapters add: each host's notes, and a worktree where Claude Code puts one.
fn context_with_hosts_roots(project: &str) -> CallContext {
    let notes =
        ".claude/plans .cursor/plans .gemini/tmp/p .copilot/session-state/s .local/share/opencode/plans agent/plans";
    let mut context = context_at(project, "/home/dev");
    context.roots.extend(notes.split(' ').map(|folder| format!("/home/dev/{folder}")));
    context.roots.push(format!("{project}/.claude/worktrees/w"));
    context.gate_paths = vec!["/home/dev/agent/settings.json".into(), format!("{project}/.claude/settings.json")];
    context
}

#[test]
fn a_hosts_own_roots_loosen_no_verdict() {
    let context = context_with_hosts_roots("/home/dev/project");
    for (command, _) in commands() {
        let plain = shell(&BUILTIN, &command);
        let with_roots = decide(&BUILTIN, &shell_payload(&command), &context);
        assert!(with_roots.ruling.strictness() >= plain.ruling.strictness(), "{command}: {}", outcome(&with_roots));
    }
}

#[test]
fn a_folder_of_the_gate_stays_one_with_a_root_in_it() {
    for (project, command, expected) in [
        ("project", "cp -r backup/. ~/.claude", "deny gate.settings"),
        ("project", "rsync -a dotfiles/claude/ ~/.claude/", "deny gate.settings"),
        ("project", "tar xf a.tar -C ~/.cursor", "deny gate.settings"),
        ("project", "mv ~/.gemini ~/.gemini.bak", "deny gate.settings"),
        ("project", "rm -rf ~/.copilot/*", "deny gate.settings"),
        ("project", "rm -rf ~/.local", "deny gate.files"),
        ("project", "rm -rf ~/agent", "deny gate.files"),
        ("project", "cp -r backup/. ~/agent", "deny gate.settings"),
        ("project", "cp -rT backup ~/.claude", "deny gate.settings"),
        ("project", "mv -T backup ~/.claude", "deny gate.settings"),
        ("project", "rsync -aR .codex/ ~/", "deny gate.settings"),
        ("project", "cat ~/agent/.credentials.json", "ask credentials.read"),
        ("project", "cp CLAUDE.md ~/.claude; cp -r skills ~/.claude; cp a.md .claude; cp b/*.md ~/agent", "allow"),
        ("project", "cp AGENTS.md ~/.codex; find .claude -name '*.tmp' -delete", "allow"),
        ("project", "cp config.toml ~/.codex", "deny gate.settings"),
        ("project", "find ~/agent -name '*.tmp' -delete", "ask files.outside-project"),
        ("project", "find ~/agent -name '*.tmpé' -delete", "ask files.outside-project"),
        ("project", "find ~/agent -name '*.tmp…' -delete", "ask files.outside-project"),
        ("project", "ssh prod rm -rf /home/dev/project", "ask files.outside-project"),
        ("project", "ssh localhost rm /home/dev/agent/settings.json", "deny gate.settings"),
        ("project", "find ~/agent -name '*.json' -delete", "deny gate.files"),
        ("project", "find ~/agent -type f -delete", "deny gate.files"),
        ("project", "find ~/agent -mtime +9 | xargs rm", "deny gate.files"),
        ("project", "rm -rf .claude", "ask gate.settings-edit"),
        ("project", "rm -rf .claude/worktrees ~/.claude/plans/*", "allow"),
        ("project", "rsync -a skills ~/.claude/; cp -r template/. .; chmod -R u+w .", "allow"),
        ("project", "rm -rf ~/project", "ask git.delete-repository"),
        (".claude", "cp ../backup/* .", "deny gate.settings"),
        (".claude", "cp ../backup/CLAUDE.md .; ls *; grep -r hooks .", "allow"),
        (".config/acs", "rm -rf *", "deny gate.files"),
        (".github", "chmod -R u+w .", "allow"),
    ] {
        let context = context_with_hosts_roots(&format!("/home/dev/{project}"));
        assert_eq!(outcome(&decide(&BUILTIN, &shell_payload(command), &context)), expected, "{project}: {command}");
    }
}

#[test]
fn a_temp_folder_that_holds_the_home_is_not_scratch_space() {
    let context = context_at("/tmp/t/work", "/tmp/t/home");
    for (command, expected) in [
        ("rm -rf /tmp/t", "deny files.system"),
        ("rm -rf /tmp/*", "deny files.system"),
        ("rm -rf ~/notes", "ask files.outside-project"),
        ("rm ~/.claude/settings.json", "deny gate.settings"),
        ("rm .claude/settings.json", "ask gate.settings-edit"),
        ("rm -rf /tmp/t/work", "ask git.delete-repository"),
        ("rm -rf /tmp/other target", "allow"),
    ] {
        assert_eq!(outcome(&decide(&BUILTIN, &shell_payload(command), &context)), expected, "{command}");
    }
}

#[test]
fn the_gate_is_found_behind_symlinks() {
    let context = CallContext {
        gate_paths: vec!["/home/dev/project/dotfiles/claude.json".into(), "/opt/gate".into()],
        secret_paths: vec!["/srv/team/hook.secret".into()],
        ..crate::context()
    };
    for (command, expected) in [
        ("echo {} > dotfiles/claude.json", "deny gate.files"),
        ("rm -r dotfiles", "deny gate.files"),
        ("cp x /opt/gate/", "deny gate.files"),
        ("cat /srv/team/*", "deny gate.keys"),
        ("grep -r . /srv/team", "deny gate.keys"),
        ("cat dotfiles/claude.json > dotfiles/other.json", "allow"),
    ] {
        assert_eq!(outcome(&decide(&BUILTIN, &shell_payload(command), &context)), expected, "{command}");
    }
}

#[test]
fn a_client_that_sends_no_context_is_still_covered() {
    for (name, input, expected) in [
        ("Bash", json!({"command": "rm -rf ~"}), "deny files.system"),
        ("run_shell_command", json!({"command": "rm -rf /home/ana"}), "deny files.system"),
        ("exec", json!({"cmd": "rm -rf target"}), "allow"),
        ("bash", json!({"command": "rm -rf /home/ana/app/out", "workdir": "/home/ana/app"}), "allow"),
        ("read_file", json!({"path": "/home/ana/.aws/credentials"}), "ask credentials.read"),
        ("Write", json!({"file_path": "/Users/ana/.cursor/hooks.json", "content": "{}"}), "deny gate.settings"),
    ] {
        let verdict = decide(&BUILTIN, &payload(name, input.as_object().unwrap()), &CallContext::default());
        assert_eq!(outcome(&verdict), expected, "{input}");
    }
}

#[test]
fn a_denial_names_its_subject_and_forbids_a_workaround() {
    let reason = shell(&BUILTIN, "rm -rf /etc/\u{1b}x").reason;
    assert!(reason.contains("(/etc/\\u{1b}x)") && reason.contains("work around"), "{reason}");
    assert!(!shell(&BUILTIN, "mysql -phunter22 -e 'drop table a'").reason.contains("hunter22"));
}

#[test]
fn the_reference_is_current_and_its_examples_are_true() {
    let page = acs_policy::reference();
    let path = repo("docs/rules.md");
    if std::env::var_os("ACS_REGENERATE").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert_eq!(fs::read_to_string(path).unwrap(), page, "run this test with ACS_REGENERATE=1");
    for row in page.lines().filter(|line| line.starts_with("| `")) {
        let cells: Vec<&str> = row[2..].split(" | ").map(|cell| cell.trim_matches('`')).collect();
        if cells[1] == "off" {
            let (enabled, _files) = crate::rules::open(&format!("enable = ['{}']", cells[0]));
            assert_eq!(outcome(&shell(&enabled, cells[3])), format!("ask {}", cells[0]));
        } else if !cells[3].is_empty() {
            let expected = format!("{} {}", cells[1].trim_start_matches("always "), cells[0]);
            assert_eq!(outcome(&shell(&BUILTIN, &cells[3].replace("\\|", "|"))), expected);
        }
    }
}
