//! Several Guardians on one PostgreSQL.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use acs_tests::{Client, Served, bin, run};
use serde_json::{Value, json};

use crate::rig::{Rig, refund};

#[test]
fn replicas_start_together_and_any_serves_any_step() {
    let Some(rig) = Rig::postgres() else { return };
    rig.sandbox.key("test");
    let replicas = thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(|| rig.serve(&[]))).map(|starting| starting.join().unwrap())
    });
    let first = rig.client(&replicas[0]);
    let on = |index: usize| {
        let mut client = first.clone();
        client.url.clone_from(&replicas[index].url);
        client
    };
    let asked = refund(&on(1), "p", 2000);
    on(2).send(asked.request.clone()).fails(-32005);
    rig.approve(&asked);
    on(3).finish(&refund(&on(2), "p", 2000).is("allow"), "success");
    refund(&on(0), "p", 1).is_denied("committed");
    rig.acs(&["verify"]).exits(0).says("5 records in 1 session");
}

#[test]
fn steps_that_share_a_commit_keep_their_chains_and_refuse_replays() {
    let Some(rig) = Rig::postgres() else { return };
    rig.sandbox.key("test");
    let replicas = [(); 2].map(|()| rig.serve(&[]));
    let sessions = [(); 3].map(|()| rig.client(&replicas[0]));
    let calls = |client: &Client| (0..20).map(|_| client.call_envelope("Bash", json!({"command": "ls"}))).collect();
    let requests: [Vec<Value>; 3] = sessions.each_ref().map(calls);
    let allowed = AtomicUsize::new(0);
    // Eight threads send each session's requests, through both replicas.
    thread::scope(|scope| {
        for number in 0..24 {
            let mut client = sessions[number % 3].clone();
            client.url.clone_from(&replicas[number % 2].url);
            let (requests, allowed) = (&requests[number % 3], &allowed);
            scope.spawn(move || {
                for request in requests {
                    let reply = client.send(request.clone());
                    if reply.result()["decision"] == "allow" {
                        allowed.fetch_add(1, Ordering::Relaxed);
                        client.finish(&reply, "success").is("allow");
                    } else {
                        reply.fails(-32005);
                    }
                }
            });
        }
    });
    assert_eq!(allowed.into_inner(), 60);
    rig.acs(&["verify"]).exits(0).says("120 records in 3 session");
    assert!(!rig.acs(&["receipts", "--json"]).stdout.contains("unresolved"));
}

#[test]
fn replicas_share_a_receipt_key_file_and_refuse_another() {
    let Some(rig) = Rig::postgres() else { return };
    let serve =
        |args: &[&str]| rig.sandbox.acs(&[&["guardian", "serve", "--port", "0", "--store", &rig.store], args].concat());
    serve(&[]).exits(2).says("needs receipt_key_file");
    let (served, client) = rig.start(&[]);
    client.shell("ls");
    assert!(!served.stderr().contains("receipt_key_in_store"));
    rig.acs(&["verify"]).exits(0);
    serve(&[]).exits(2).says("receipt key");
    rig.sandbox.key("other");
    serve(&["--receipt-key-file", "../other.key"]).exits(2).says("receipt key");
}

#[test]
fn a_store_that_holds_its_own_key_still_opens() {
    let Some(rig) = Rig::postgres() else { return };
    rig.start(&[]).1.shell("ls");
    let key = rig.sandbox.read("project/receipts.key");
    rig.sql(&format!("INSERT INTO settings VALUES ('receipt_key', '{}')", key.trim()));
    let served = rig.sandbox.serve(&["--store", &rig.store]);
    rig.client(&served).shell("ls").is("allow");
    assert!(served.stderr().contains("receipt_key_in_store"));
    rig.sandbox.acs(&["verify", "--store", &rig.store]).exits(0).says("2 records");
}

#[test]
fn a_session_does_not_wait_for_another() {
    let Some(rig) = Rig::postgres() else { return };
    let (served, stuck) = rig.start(&[]);
    let mut psql =
        Command::new("psql").args(["-XAt", &rig.store]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = psql.stdin.take().unwrap();
    writeln!(input, "SELECT pg_advisory_lock(hashtextextended('session {}', 0));", stuck.session).unwrap();
    BufReader::new(psql.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    rig.client(&served).shell("ls").is("allow");
    stuck.shell("ls").is_denied("store_unavailable");
    drop(input);
    psql.wait().unwrap();
    stuck.shell("ls").is("allow");
}

#[test]
fn it_connects_over_tls_with_a_password_that_it_never_shows() {
    let Some(rig) = Rig::postgres() else { return };
    let postgres = rig.postgres.as_ref().unwrap();
    let password = "s3cr:et@pw";
    let [issued, other] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    postgres.sql(&format!("ALTER SYSTEM SET ssl = on; ALTER ROLE acs PASSWORD '{password}'"));
    postgres.control("stop");
    let hba = "hostssl all all 127.0.0.1/32 scram-sha-256".to_owned();
    for (name, text) in
        [("server.crt", issued.cert.pem()), ("server.key", issued.signing_key.serialize_pem()), ("pg_hba.conf", hba)]
    {
        acs_config::file::replace_private(&postgres.data().join(name), text.as_bytes()).unwrap();
    }
    postgres.control("start");
    rig.sandbox.write("project/ca.pem", issued.cert.pem());
    rig.sandbox.write("project/other.pem", other.cert.pem());
    rig.sandbox.write("project/password", format!("{password}\r\n"));

    let serve = |options: &str| {
        let mut command = rig.sandbox.command(bin("acs"));
        command.args(["guardian", "serve", "--port", "0", "--store", &format!("{}?{options}", rig.store)]);
        command.args(["--receipt-key-file", "receipts.key"]);
        command
    };
    let mut verified =
        Served::start(serve("sslmode=verify-full&sslrootcert=ca.pem").args(["--store-password-file", "password"]));
    assert!(!(0..3).any(|_| verified.read_line().contains("s3cr")) && !verified.stderr().contains("s3cr"));
    Served::start(serve("sslmode=require").env("PGPASSWORD", password));
    run(serve("sslmode=verify-full&sslrootcert=other.pem").env("PGPASSWORD", password), "")
        .exits(2)
        .says("certificate");
    run(serve("sslmode=require").env("PGPASSWORD", "wrong"), "").exits(2).says("password");
}

#[test]
fn a_database_that_hangs_gives_a_signed_deny() {
    let Some(rig) = Rig::postgres() else { return };
    let (_served, client) = rig.start(&[]);
    let postgres = rig.postgres.as_ref().unwrap();
    let server = std::fs::read_to_string(postgres.data().join("postmaster.pid")).unwrap();
    let backends = postgres.sql("SELECT pid FROM pg_stat_activity WHERE application_name = 'acs-guardian'");
    let signal = |name| {
        run(
            Command::new("sh")
                .args(["-c", "kill \"$@\"", "kill", name])
                .args(server.lines().take(1).chain(backends.lines())),
            "",
        )
    };
    signal("-STOP");
    let hung = client.shell("ls");
    let readiness = client.get("/readyz").0;
    signal("-CONT");
    hung.is_denied("store_unavailable");
    assert_eq!(readiness, 503);
    client.shell("ls").is("allow");
}
