//! Real adapters under load while the Guardian's world breaks.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;

use acs_tests::{Client, Served, bin, eventually, run, skip};
use serde_json::json;

use crate::rig::{Rig, event};

const AGENTS: usize = 3;
const MOST_CALLS: usize = 20_000;

/// Agents that keep refunding, each payment being tried by several of them.
#[derive(Default)]
struct Load {
    calls: AtomicUsize,
    stop: AtomicBool,
    /// The payments whose refund the hook let through.
    ran: Mutex<Vec<usize>>,
    /// Blocks that were not for a duplicate.
    outages: AtomicUsize,
}

impl Load {
    /// Runs `faults` while the agents work against `urls`.
    fn during(rig: &Rig, urls: &[&str], faults: impl FnOnce(&Self)) -> Self {
        rig.sandbox.config(&format!(
            "[hook]\nurl = {urls:?}\nkey_id = 'test'\nsecret_file = '~/test.key'\ntimeout_ms = 20000"
        ));
        let load = Self::default();
        thread::scope(|scope| {
            (0..AGENTS).for_each(|_| drop(scope.spawn(|| load.work(rig))));
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| faults(&load)));
            load.stop.store(true, SeqCst);
            outcome.unwrap();
        });
        load
    }

    fn work(&self, rig: &Rig) {
        let session = uuid::Uuid::new_v4().to_string();
        while let call @ ..MOST_CALLS = self.calls.fetch_add(1, SeqCst)
            && !self.stop.load(SeqCst)
        {
            let input = json!({"payment_id": call / 3, "amount": 1});
            let send = |name| {
                let event =
                    event(&rig.sandbox, name, &session, &call.to_string(), "mcp__billing__refund", input.clone());
                rig.sandbox.hook("claude-code", event).exits(0).stdout
            };
            match send("PreToolUse") {
                reply if reply.is_empty() => {
                    self.ran.lock().unwrap().push(call / 3);
                    send("PostToolUse");
                }
                reply => drop(self.outages.fetch_add(usize::from(!reply.contains("The effect")), SeqCst)),
            }
        }
    }

    fn serves(&self) {
        let before = self.ran.lock().unwrap().len();
        eventually("calls pass", || (self.ran.lock().unwrap().len() > before + 2 * AGENTS).then_some(()));
    }

    fn blocks(&self) {
        let before = self.outages.load(SeqCst);
        eventually("calls are blocked", || (self.outages.load(SeqCst) > before + AGENTS).then_some(()));
    }

    fn left_a_whole_record(self, rig: &Rig) {
        let ran = self.ran.into_inner().unwrap();
        let receipts = rig.receipts();
        assert_eq!(ran.iter().collect::<HashSet<_>>().len(), ran.len(), "an effect ran twice");
        let allowed = receipts
            .iter()
            .filter(|receipt| receipt["method"] == "steps/toolCallRequest" && receipt["decision"] == "allow");
        let recorded: HashSet<_> = allowed.filter_map(|receipt| receipt["effect"].as_str()).collect();
        assert!(
            ran.iter().all(|payment| recorded.contains(format!("refund:{payment}").as_str())),
            "a call ran unrecorded"
        );
        rig.acs(&["verify"]).exits(0);
    }
}

#[test]
fn two_replicas_outlive_a_kill_a_database_crash_and_a_read_only_store() {
    let Some(rig) = Rig::postgres() else { return };
    let postgres = rig.postgres.as_ref().unwrap();
    let mut first = rig.serve(&[]);
    let second = rig.serve(&[]);
    let probe = Client::new(&second.url, None);
    let set_read_only = |value| {
        postgres.sql(&format!("ALTER SYSTEM SET default_transaction_read_only = {value}; SELECT pg_reload_conf()"));
    };
    let load = Load::during(&rig, &[&first.url.clone(), &second.url], |load| {
        load.serves();
        first.kill();
        load.serves();
        assert_eq!(load.outages.load(SeqCst), 0, "failing over loses no call");

        postgres.control("crash");
        load.blocks();
        assert_eq!((probe.get("/healthz").0, probe.get("/readyz").0), (200, 503));
        postgres.control("start");
        load.serves();

        set_read_only("on");
        load.blocks();
        assert_eq!(probe.get("/readyz").0, 503);
        set_read_only("off");
        load.serves();
    });
    load.left_a_whole_record(&rig);
}

#[test]
fn a_full_disk_denies_and_service_returns_with_the_space() {
    let mut rig = Rig::sqlite();
    let disk = rig.sandbox.root().join("disk");
    let key = rig.sandbox.key("test").1;
    fs::create_dir(&disk).unwrap();
    if run(rig.sandbox.command("unshare").args(["-rm", "mount", "-t", "tmpfs", "tmpfs"]).arg(&disk), "").code != Some(0)
    {
        return skip("a private mount namespace");
    }
    let script = r#"mount -t tmpfs -o size=24m tmpfs "$1" && exec "$0" guardian serve --port 0 --store "$1/guardian.db" --key "test=$2""#;
    let served = Served::start(
        rig.sandbox.command("unshare").args(["-rm", "sh", "-c", script]).arg(bin("acs")).arg(&disk).arg(key),
    );
    let inside = PathBuf::from(format!("/proc/{}/root{}", served.pid(), disk.display()));
    let load = Load::during(&rig, &[&served.url], |load| {
        load.serves();
        fs::write(inside.join("filler"), vec![1; 32 << 20]).unwrap_err();
        load.blocks();
        fs::remove_file(inside.join("filler")).unwrap();
        load.serves();
    });
    for name in ["guardian.db", "guardian.db-wal", "receipt.key"] {
        fs::copy(inside.join(name), disk.join(name)).unwrap();
    }
    assert!(served.stderr().contains("full"), "{}", served.stderr());
    rig.store = disk.join("guardian.db").display().to_string();
    load.left_a_whole_record(&rig);
}
