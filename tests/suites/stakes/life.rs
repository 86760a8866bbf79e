//! Saves and verdicts across a session: pauses, approvals, settings, notices and the record.

use std::fs;

use serde_json::json;

use crate::scene::Scene;

const EDIT: &str = "echo 'x = 1' >> src/app.py";
const HUGE: &str = "mkdir recordings; truncate -s 20G recordings/day1.mov";

fn has_edit(scene: &Scene) -> bool {
    fs::read_to_string(scene.sandbox.project.join("src/app.py")).is_ok_and(|text| text.contains("x = 1"))
}

fn approval_in(reason: &str) -> &str {
    &reason[reason.find("apr_").unwrap()..][..16]
}

#[test]
fn the_user_is_told_once_of_a_file_and_not_of_a_small_edit() {
    let scene = Scene::new("echo plan > plan.md", "");
    assert_eq!(scene.agent_runs("sed -i s/plan/Plan/ plan.md").notice, "");
    let notice = scene.agent_runs("echo one > plan.md").notice;
    assert_eq!(scene.agent_runs("echo two > plan.md").notice, "");

    let (_, id) = notice.split_once("acs undo ").unwrap();
    scene.sandbox.acs(&["undo", id, "--yes"]).exits(0);
    assert_eq!(scene.sandbox.read("project/plan.md"), "Plan\n");
    scene.sandbox.acs(&["receipts", "--json"]).says(&format!("saved:{id}"));
    scene.sandbox.acs(&["verify"]).exits(0);
}

#[test]
fn a_call_that_destroys_nothing_or_is_denied_leaves_no_save() {
    let scene = Scene::new(EDIT, "");
    for command in ["cat src/app.py", "echo 1 > new.txt", "echo 2 >> src/app.py", "git commit -qam more"] {
        scene.agent_runs(command);
    }
    assert_eq!(scene.judge("rm -rf src ~/.config/acs").decision, "deny");
    assert_eq!(scene.saves(), 0);
}

#[test]
fn a_call_that_never_ran_is_not_the_latest() {
    let scene = Scene::new(&format!("{EDIT}; echo plan > plan.md"), "");
    scene.agent_runs("rm plan.md");
    assert_eq!(scene.judge("git reset --hard").decision, "ask");
    assert_eq!(scene.judge("rm -rf src").decision, "allow");
    scene.undo().exits(0).says("plan.md");
    assert_eq!(scene.sandbox.read("project/plan.md"), "plan\n");

    let before = scene.saves();
    scene.event("SessionEnd", json!({ "reason": "other" }));
    assert_eq!(scene.saves(), before - 2);
}

#[test]
fn a_call_that_a_person_agreed_to_can_be_undone() {
    let scene = Scene::new(EDIT, "");
    scene.carry_out(&scene.judge("git reset --hard"));
    assert!(!has_edit(&scene));
    scene.undo().exits(0);
    assert!(has_edit(&scene));
}

#[test]
fn an_approved_retry_is_saved_afresh_and_a_grant_covers_only_the_loss_that_was_shown() {
    let scene = Scene::new(EDIT, "");
    scene.sandbox.acs(&["approve", approval_in(&scene.judge("git reset --hard").reason), "--yes"]).exits(0);
    scene.sh("echo more >> README.md");
    let asked = scene.judge("git reset --hard");
    assert_eq!(asked.decision, "ask");

    scene.sandbox.acs(&["approve", approval_in(&asked.reason), "--yes"]).exits(0);
    scene.sh("echo 'y = 2' >> src/app.py");
    scene.agent_runs("git reset --hard");
    scene.undo().exits(0);
    assert!(scene.sandbox.read("project/src/app.py").contains("y = 2"));
}

#[test]
fn saving_goes_on_in_a_pause_and_in_observe_mode_where_a_failure_is_a_notice() {
    for is_paused in [true, false] {
        let scene = Scene::new(&format!("{EDIT}; {HUGE}"), "");
        if is_paused {
            scene.sandbox.acs(&["pause", "10m"]).exits(0);
        } else {
            scene.sandbox.write(".config/acs/rules.toml", "mode = 'observe'");
        }
        scene.agent_runs("git reset --hard");
        scene.undo().exits(0);
        assert!(has_edit(&scene));

        let told = scene.judge("rm -rf recordings");
        assert!(told.decision == "allow" && told.notice.contains("cannot be undone"), "{told:?}");
        scene.sandbox.acs(&["receipts", "--json"]).says("not_saved");
    }
}

#[test]
fn a_save_that_fails_is_an_ask_under_either_posture() {
    let scene = Scene::new(EDIT, "");
    scene.sandbox.config("[hook]\ntimeout_ms = 25000\non_failure = 'proceed'");
    scene.sandbox.write(".local/state/acs/saves", "a file where the folder should be");
    let told = scene.judge("rm -rf src");
    assert!(told.decision == "ask" && told.reason.contains("cannot be saved first"), "{told:?}");
    assert_eq!(scene.judge("rm README.md").decision, "allow");
}

#[test]
fn a_disk_that_does_not_answer_is_an_ask() {
    let scene = Scene::new(EDIT, "");
    scene.sandbox.config("[hook]\ntimeout_ms = 4000\non_failure = 'proceed'");
    // Opening a named pipe waits for ever, as a network mount that is gone does.
    scene.sh("rm .git/index; mkfifo .git/index");
    for command in ["rm -rf src", "git reset --hard"] {
        assert_eq!(scene.judge(command).decision, "ask", "{command}");
    }
    assert_eq!(scene.judge("ls").decision, "allow");
}

#[test]
fn with_undo_off_nothing_is_saved_and_a_discard_of_any_work_asks() {
    let scene = Scene::new("", "undo = false");
    scene.agent_runs("git reset --hard");
    scene.agent_runs(EDIT);
    assert!(scene.judge("git reset --hard").reason.contains("of the agent's"));
    assert_eq!(scene.agent_runs("rm -rf src").notice, "");
    assert_eq!(scene.saves(), 0);
}

#[test]
fn with_inspect_off_and_on_a_shared_guardian_the_text_decides() {
    let local = Scene::new("echo KEY=placeholder > .env", "inspect = false");
    let shared = Scene::new("echo KEY=placeholder > .env", "");
    let served = shared.sandbox.serve(&[]);
    shared.sandbox.config(&format!("[hook]\nurl = '{}'\nkey_id = 'test'\nsecret_file = '~/test.key'", served.url));
    for scene in [local, shared] {
        scene.start_another_session();
        assert_eq!(scene.judge("git reset --hard").decision, "ask");
        assert_eq!(scene.judge("cp .env.example .env").decision, "allow");
        scene.sandbox.acs(&["check", "git reset --hard"]).exits(1);
        assert_eq!(scene.saves(), 0);
    }
}

#[test]
fn compaction_keeps_the_baseline_and_a_resume_takes_a_new_one() {
    let scene = Scene::new("", "");
    scene.agent_runs(EDIT);
    scene.event("SessionStart", json!({ "source": "compact" }));
    assert_eq!(scene.judge("git reset --hard").decision, "allow");
    scene.event("SessionStart", json!({ "source": "resume" }));
    assert_eq!(scene.judge("git reset --hard").decision, "ask");
}

#[test]
fn one_sessions_work_is_not_anothers() {
    let scene = Scene::new("", "");
    scene.agent_runs(EDIT);
    scene.start_another_session();
    assert_eq!(scene.judge("git reset --hard").decision, "ask");
}

#[test]
fn looking_and_saving_write_nothing_in_the_repository() {
    let scene = Scene::new(&format!("{EDIT}; git stash -q; {EDIT}; git add src; touch README.md"), "");
    let listing = "find . -printf '%p %s %T@ %C@\\n' | sort";
    scene.sh(&format!("{listing} > ~/before.txt"));
    for command in ["git reset --hard", "git stash clear", "git clean -fdx", "rm -rf src"] {
        scene.judge(command);
    }
    assert!(scene.saves() > 0);
    assert!(scene.sh(&format!("{listing} | cmp - ~/before.txt")));
}

#[test]
fn check_looks_too_and_saves_nothing() {
    let scene = Scene::new(&format!("{EDIT}; {HUGE}"), "");
    let check = |arguments: &[&str]| scene.sandbox.acs(&[&["check"], arguments].concat());
    check(&["git checkout README.md"]).exits(0);
    check(&["--text-only", "git checkout README.md"]).exits(1);
    check(&["git reset --hard"]).exits(1).says("uncommitted changes of yours in src/app.py");
    check(&["rm -rf src"]).exits(0).says("save        src/app.py");
    check(&["rm -rf recordings"]).exits(1).says("files.unsaved");
    assert_eq!(scene.saves(), 0);
}

#[test]
fn a_project_and_a_home_behind_links_are_judged_by_their_usual_names() {
    let scene =
        Scene::new("mkdir ~/.ssh; echo placeholder > ~/.ssh/work; ln -s ~/.ssh/work key; echo plan > plan.md", "");
    let alias = scene.sandbox.root().join("alias");
    std::os::unix::fs::symlink(&scene.sandbox.home, &alias).unwrap();
    let check = |command: &str| {
        let mut acs = scene.sandbox.command(acs_tests::bin("acs"));
        acs_tests::run(acs.env("HOME", &alias).args(["check", command]), "")
    };
    check("cat key").exits(1).says("credentials.read");
    check("rm ~/project/plan.md").exits(0);
}

#[test]
fn an_approved_script_is_asked_about_again_once_it_is_edited() {
    let scene = Scene::new("echo 'dropdb shop' > deploy.sh", "");
    let asked = scene.judge("sh deploy.sh");
    assert!(asked.reason.contains("deploy.sh:1"), "{asked:?}");
    scene.sandbox.acs(&["approve", approval_in(&asked.reason), "--for", "1h", "--yes"]).exits(0);
    assert_eq!(scene.judge("sh deploy.sh").decision, "allow");
    scene.sh("echo ./wipe >> deploy.sh");
    assert_eq!(scene.judge("sh deploy.sh").decision, "ask");
}

#[test]
fn a_save_that_proved_needless_goes_at_the_next_prompt() {
    let scene = Scene::new("echo plan > plan.md", "");
    assert_eq!(scene.agent_runs("find . -type f -mtime +300 -delete").notice, "");
    assert_eq!(scene.saves(), 1);
    scene.event("UserPromptSubmit", json!({ "prompt": "Go on." }));
    acs_tests::eventually("the save is gone", || (scene.saves() == 0).then_some(()));
}

#[test]
fn a_worktree_that_was_removed_comes_back_as_one() {
    let scene = Scene::new("git worktree add -q ../side -b side; echo draft > ../side/draft.md", "");
    scene.carry_out(&scene.judge("git worktree remove --force ../side"));
    assert!(!scene.sh("test -e ../side"));
    scene.undo().exits(0);
    assert!(scene.sh("cd ../side && test \"$(git status --porcelain)\" = '?? draft.md'"));
}

#[test]
fn check_shows_nothing_of_a_file_of_credentials_that_is_run_as_a_script() {
    let scene = Scene::new("echo 'token: hunter2' | tee kubeconfig > notes; ln -s kubeconfig run.sh", "");
    let shown = |command: &str| scene.sandbox.acs(&["check", "--json", command]).stdout.contains("hunter2");
    assert_eq!(["bash kubeconfig", "bash run.sh", "bash notes"].map(shown), [false, false, true]);
}
