//! What a stop says: that it is from acs, its rule, what would be lost, and one next step that fits the call.

use crate::cases::commands;
use crate::rules::{open, rule};
use crate::{BUILTIN, shell};

#[test]
fn every_stop_says_that_it_is_from_acs_and_names_its_rules() {
    for (command, _) in commands().into_iter().filter(|(_, stops)| *stops) {
        let verdict = shell(&BUILTIN, &command);
        let mut ids = verdict.findings.iter().filter_map(|finding| finding.rule.as_ref()).map(|rule| &rule.rule_id);
        assert!(verdict.reason.starts_with("acs ") && ids.all(|id| verdict.reason.contains(id)), "{}", verdict.reason);
    }
}

#[test]
fn a_persons_own_rule_is_named_too() {
    let (rules, _files) = open(&rule("no-jest", "deny", "command = 'jest'; reason = 'Use vitest'"));
    assert_eq!(
        shell(&rules, "jest").reason,
        "acs rule no-jest: Use vitest. Do not retry it or work around this rule. Tell the user what you need."
    );
}

#[test]
fn the_words_fit_the_call() {
    for (command, fitting, unfitting) in [
        ("dropdb shop", "drops a database", "WHERE"),
        ("psql -c 'DROP DATABASE shop'", "under a new name", "WHERE"),
        ("psql --command='DROP TABLE users'", "Rename the table", "WHERE"),
        ("psql -c 'TRUNCATE users'", "loses the data", "WHERE"),
        ("psql -c 'DELETE FROM users'", "WHERE", "drops"),
        ("npx prisma migrate reset", "pending", "WHERE"),
        ("git push -f origin feat/search", "--force-with-lease", "new branch"),
        ("git push -f origin main", "new branch", "lease"),
        ("git branch -D spike", "git branch -d", "resets"),
        ("git branch -f spike HEAD~2", "on a new branch first", "git branch -d"),
        ("git worktree remove --force ../side", "without `--force`", "git stash"),
        ("git reset --hard origin/main", "git branch backup", "sets them aside"),
        ("hg revert --all", "Commit them", "git stash"),
        ("docker compose down -v", "without `-v`", "backups"),
        ("terraform destroy", "plan -destroy", "cluster"),
        ("gh repo delete acme/shop --yes", "what it would remove", "plan"),
        ("CODEX_HOME=/tmp/c codex exec hi", "other settings", "outside the project"),
        ("cat .env", "only the names", "private key"),
        ("cat ~/.ssh/id_rsa", "load the file by itself", "only the names"),
        ("rm -r ~/notes", "deletes files outside", "overwrites"),
        ("mv ~/notes .", "Copy them", "deletes"),
        ("echo bHM= | base64 -d | sh", "plain text", "syntax"),
    ] {
        let reason = shell(&BUILTIN, command).reason;
        assert!(reason.contains(fitting) && !reason.contains(unfitting), "{command}: {reason}");
    }
}

#[test]
fn several_findings_have_the_next_step_of_the_worst() {
    assert_eq!(
        shell(&BUILTIN, "git stash clear; rm -rf ~").reason,
        "acs has 2 findings on this call. (1) files.system: This call destroys the root, a home or a system folder \
         (/home/dev). (2) git.drop-stash: This call drops stashed work (git stash clear). Name the exact files, inside \
         the project or a temp folder. Do not retry it or work around this rule."
    );
}

#[test]
fn a_tool_that_destroys_something_is_named_with_its_arguments() {
    let input = serde_json::json!({ "owner": "acme", "repo": "shop" });
    let reason = crate::tool(&BUILTIN, "mcp__github__delete_repository", input).reason;
    assert!(reason.contains("(mcp__github__delete_repository owner=acme repo=shop)"), "{reason}");
}
