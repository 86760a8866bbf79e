//! What looking at the machine and saving add to a call.

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use acs_core::Decision::{Allow, Ask};
use anyhow::{Result, ensure};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::home::Home;
use crate::hook::median;
use crate::plan::Plan;
use crate::report::{Report, Target};
use crate::samples::interleave;

const FILES_IN_FOLDER: usize = 20;
const CHANGED_FILES: usize = 20;
const NEW_FILES: usize = 5;

pub(crate) fn measure(plan: &Plan, report: &mut Report) -> Result<()> {
    let home = Home::new(plan)?;
    let files = plan.count(60_000);
    make_repository(&home, files)?;
    let shell = |command: &str| home.payload("PreToolUse", "Bash", json!({ "command": command }));
    let edit = || {
        let input = json!({ "file_path": home.project.join(name(0)), "old_string": "a", "new_string": "b" });
        home.payload("PreToolUse", "Edit", input)
    };
    let [status, reset, cat, edited] = interleave(
        plan.count(60),
        [
            (1, &mut || git(&home, &["status", "--porcelain"])),
            (1, &mut || home.time_hook(home.adapter(), &shell("git reset --hard"), Ask)),
            (1, &mut || home.time_cat(&edit())),
            (1, &mut || home.time_hook(home.adapter(), &edit(), Allow)),
        ],
    )?;
    let measure = format!("Judging and saving `git reset --hard` among {files} files");
    report.compare(&measure, median(&reset), ("git status", median(&status)), Target::AtMost(1.5));
    report.note("An edit of a changed file there, with its save", median(&edited), Some(("cat", median(&cat))));
    session_start(plan, &home, report)?;
    small_project(plan, report)?;
    plan.beside.as_deref().map_or(Ok(()), |earlier| beside_earlier_build(plan, earlier, report))
}

fn session_start(plan: &Plan, large: &Home, report: &mut Report) -> Result<()> {
    let empty = Home::new(plan)?;
    let start = |home: &Home| {
        let id = Uuid::new_v4().to_string();
        let event =
            json!({"session_id": id, "cwd": home.project, "hook_event_name": "SessionStart", "source": "startup"});
        let time = home.time_hook(home.adapter(), &event, Allow);
        // What the Guardian does after its answer must not fall on the other's turn.
        thread::sleep(Duration::from_millis(300));
        time
    };
    let [there, in_empty] = interleave(plan.count(30), [(1, &mut || start(large)), (1, &mut || start(&empty))])?;
    report.compare(
        "A session's start there",
        median(&there),
        ("in an empty folder", median(&in_empty)),
        Target::AtMost(1.2),
    );
    Ok(())
}

fn small_project(plan: &Plan, report: &mut Report) -> Result<()> {
    let home = Home::new(plan)?;
    make_repository(&home, 200)?;
    fs::write(home.project.join("package.json"), r#"{"scripts": {"test": "eslint src && node --test"}}"#)?;
    let shell = |command: &str| home.payload("PreToolUse", "Bash", json!({ "command": command }));
    let mut deletions = 0;
    let mut delete = || {
        deletions += 1;
        let name = format!("note-{deletions}.txt");
        fs::write(home.project.join(&name), format!("note {deletions}\n"))?;
        let time = time_save(&home, &format!("rm {name}"))?;
        fs::remove_file(home.project.join(name))?;
        Ok(time)
    };
    let [cat, tested, deleted] = interleave(
        plan.count(300),
        [
            (1, &mut || home.time_cat(&shell("npm test"))),
            (1, &mut || home.time_hook(home.adapter(), &shell("npm test"), Allow)),
            (1, &mut delete),
        ],
    )?;
    report.compare("`npm test`, following the script", median(&tested), ("cat", median(&cat)), Target::AtMost(3.0));
    let measure = "Deleting one small new file, with its save";
    report.compare(measure, median(&deleted), ("cat", median(&cat)), Target::AtMost(8.0));
    Ok(())
}

/// Times the hook on a command that must be saved and then pass.
pub(crate) fn time_save(home: &Home, command: &str) -> Result<Duration> {
    let (time, reply) =
        home.time(home.adapter(), &home.payload("PreToolUse", "Bash", json!({ "command": command })))?;
    let reply = String::from_utf8_lossy(&reply);
    ensure!(reply.contains("acs undo") && !reply.contains("permissionDecision"), "it was not saved: {reply:.500}");
    Ok(time)
}

/// Calls that destroy nothing and run no script, here and in another build.
fn beside_earlier_build(plan: &Plan, earlier: &Path, report: &mut Report) -> Result<()> {
    let ours = Home::new(plan)?;
    let theirs = Home::with_programs(earlier)?;
    for home in [&ours, &theirs] {
        make_repository(home, 200)?;
    }
    let calls: [(&str, &str, Value); 3] = [
        ("`cargo test`, piped into `tail`", "Bash", json!({ "command": crate::home::HARMLESS })),
        ("`grep -n a FILE`", "Bash", json!({ "command": format!("grep -n a {}", name(0)) })),
        ("A read", "Read", json!({ "file_path": name(0) })),
    ];
    for (measure, tool, input) in calls {
        let time =
            |home: &Home| home.time_hook(home.adapter(), &home.payload("PreToolUse", tool, input.clone()), Allow);
        let [now, before] = interleave(plan.count(2000), [(1, &mut || time(&ours)), (1, &mut || time(&theirs))])?;
        report.note(measure, median(&now), Some(("the other build", median(&before))));
    }
    Ok(())
}

/// A commit of `files` small files, of which a few have changed since.
pub(crate) fn make_repository(home: &Home, files: usize) -> Result<()> {
    for number in 0..files {
        let path = home.project.join(name(number));
        if number.is_multiple_of(FILES_IN_FOLDER) {
            fs::create_dir_all(path.parent().unwrap_or(&home.project))?;
        }
        fs::write(path, format!("a file, number {number}\n"))?;
    }
    git(home, &["init", "--quiet"])?;
    git(home, &["add", "."])?;
    let settings = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com", "-c", "gc.auto=0"];
    git(home, &[&settings[..], &["commit", "--quiet", "--message", "start"]].concat())?;
    for number in 0..CHANGED_FILES {
        fs::write(home.project.join(name(number * files / CHANGED_FILES)), "a change\n")?;
    }
    for number in 0..NEW_FILES {
        fs::write(home.project.join(format!("new-{number}.txt")), "new\n")?;
    }
    Ok(())
}

fn name(number: usize) -> String {
    let folder = number / FILES_IN_FOLDER;
    format!("part-{}/module-{folder}/file-{number}.txt", folder / 50)
}

fn git(home: &Home, arguments: &[&str]) -> Result<Duration> {
    let mut git = home.command("git");
    git.args(arguments);
    let (time, output) = home.time(git, &Value::Null)?;
    let lines = output.split(|byte| *byte == b'\n').count() - 1;
    ensure!(arguments[0] != "status" || lines == CHANGED_FILES + NEW_FILES, "git status lists {lines} files");
    Ok(time)
}
