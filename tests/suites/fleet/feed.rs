//! `acs log --follow`, and paging through the API.

use std::fs::{self, File};
use std::io::Write;
use std::process::{Child, Command, Stdio};

use acs_tests::{Client, bin, eventually};
use serde_json::Value;

use crate::rig::Company;

/// A running `acs log --follow --cursor`, which appends to `feed.jsonl`.
pub(crate) struct Follower(Child);

impl Follower {
    /// It uses the token of `siem`, and every replica.
    pub(crate) fn start(company: &Company) -> Self {
        let out = File::options().create(true).append(true).open(company.sandbox.project.join("feed.jsonl")).unwrap();
        let mut command = company.sandbox.command(bin("acs"));
        command.args(["log", "--json", "--follow", "--cursor", "cursor", "--token-file", "siem"]);
        command.args(company.replicas.iter().flat_map(|replica| ["--guardian", &replica.url]));
        Self(command.stdin(Stdio::null()).stdout(out).stderr(Stdio::null()).spawn().unwrap())
    }

    /// Waits until it has written as much as the store holds, and checks that it is the very same.
    #[track_caller]
    pub(crate) fn catches_up(&self, company: &Company) {
        let whole = company.acs(&["receipts", "--json"]).exits(0).stdout;
        let written = eventually("the feed has caught up", || {
            Some(company.sandbox.read("project/feed.jsonl")).filter(|written| written.len() >= whole.len())
        });
        assert!(written == whole, "{} lines were written, of {}", written.lines().count(), whole.lines().count());
        let last: Value = serde_json::from_str(whole.lines().last().unwrap()).unwrap();
        eventually("the cursor is saved", || {
            let cursor = fs::read_to_string(company.sandbox.project.join("cursor")).ok()?;
            cursor.contains(last["hash"].as_str().unwrap()).then_some(())
        });
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn call(company: &Company, replica: usize, command: &str) {
    Client::open(&company.replicas[replica].url, company.sandbox.key("test").0).shell(command).is("allow");
}

on_both_stores! {
    fn it_outlasts_its_guardian_and_its_own_death(company) {
        company.token("siem", "reader");
        call(company, 0, "echo 1");
        let follower = Follower::start(company);
        follower.catches_up(company);
        company.remotely("siem", &["log", "--cursor", "cursor"]).exits(2).says("another `acs log`");
        company.restart(0);
        call(company, 0, "echo 2");
        follower.catches_up(company);
        drop(follower);
        call(company, 0, "echo 3");
        Follower::start(company).catches_up(company);
    }
}

#[test]
fn it_fails_over_to_another_replica() {
    let Some(mut company) = Company::postgres() else { return };
    company.replicas.push(company.serve("127.0.0.1:0", &[]));
    company.token("siem", "reader");
    let follower = Follower::start(&company);
    follower.catches_up(&company);
    company.replicas[0].kill();
    call(&company, 1, "echo 1");
    follower.catches_up(&company);
}

#[test]
fn a_page_ends_before_a_position_that_is_still_to_commit() {
    let Some(company) = Company::postgres() else { return };
    company.token("siem", "reader");
    let postgres = company.postgres.as_ref().unwrap();
    let mut slow = Command::new("psql").args(["-XAtq", &postgres.url]).stdin(Stdio::piped()).spawn().unwrap();
    let columns = "seq, at_ms, kind, receipt, seal";
    let insert =
        format!("BEGIN; INSERT INTO records (session_id, {columns}) SELECT 'slow', {columns} FROM records LIMIT 1;");
    writeln!(slow.stdin.as_ref().unwrap(), "{insert}").unwrap();
    let is_waiting =
        "SELECT count(*) FROM pg_stat_activity WHERE state = 'idle in transaction' AND query LIKE '%slow%'";
    eventually("it has its position", || (postgres.sql(is_waiting).trim() == "1").then_some(()));
    call(&company, 0, "echo later");

    let positions = |after: i64| -> Vec<i64> {
        let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        let request = agent.post(company.url().replace("/acs", "/v1/records"));
        let request =
            request.header("authorization", format!("Bearer {}", company.sandbox.read("project/siem").trim()));
        let page = request.send(format!(r#"{{"after": {after}}}"#)).unwrap().body_mut().read_to_string().unwrap();
        serde_json::from_str::<Vec<Value>>(&page).unwrap().iter().map(|row| row["position"].as_i64().unwrap()).collect()
    };
    assert_eq!(positions(0), [1]);
    writeln!(slow.stdin.take().unwrap(), "COMMIT;").unwrap();
    slow.wait().unwrap();
    assert_eq!(positions(1), [2, 3]);
}

#[test]
fn after_a_restore_it_skips_nothing_that_is_new() {
    let company = Company::sqlite();
    let read = || company.acs(&["log", "--json", "--cursor", "cursor"]).exits(0);
    for command in ["echo kept", "echo lost"] {
        call(&company, 0, command);
        assert_eq!(read().says(command).stdout.lines().count(), 1);
    }
    assert_eq!(read().stdout, "");
    company.sql("DELETE FROM records WHERE receipt LIKE '%echo lost%'");
    call(&company, 0, "echo new");
    assert_eq!(read().says("echo new").says("set back").stdout.lines().count(), 1);
}

#[test]
fn a_file_that_is_no_cursor_is_left_alone() {
    let company = Company::sqlite();
    for (text, cause) in [("my notes", "something else"), (r#"{"format": 2}"#, "upgrade acs")] {
        company.sandbox.write("project/cursor", text);
        company.acs(&["log", "--cursor", "cursor"]).exits(2).says(cause);
        assert_eq!(company.sandbox.read("project/cursor"), text);
    }
}
