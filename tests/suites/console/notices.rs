//! The webhook for an approval that opens.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use acs_tests::{Postgres, run, tool};
use serde_json::{Value, json};

use crate::scenes::Team;

/// A request that has no answer yet.
struct Delivery {
    headers: HashMap<String, String>,
    body: String,
    stream: TcpStream,
}

/// A receiver on loopback.
struct Hook {
    url: String,
    deliveries: Receiver<Delivery>,
}

impl Hook {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/secret-path", listener.local_addr().unwrap());
        let (sender, deliveries) = mpsc::channel();
        thread::spawn(move || {
            listener.incoming().flatten().try_for_each(|stream| sender.send(Delivery::read(stream)).ok())
        });
        Self { url, deliveries }
    }

    fn args(&self) -> [&str; 4] {
        ["--notify-url", &self.url, "--notify-secret-file", "whsec"]
    }

    fn next(&self) -> Delivery {
        self.deliveries.recv_timeout(Duration::from_secs(60)).unwrap()
    }
}

impl Delivery {
    fn read(stream: TcpStream) -> Self {
        let mut reader = BufReader::new(&stream);
        let lines = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let headers: HashMap<_, _> = lines
            .filter_map(|line| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned())))
            .collect();
        let mut body = String::new();
        reader.take(headers["content-length"].parse().unwrap()).read_to_string(&mut body).unwrap();
        Self { headers, body, stream }
    }

    /// Answers, and gives the body.
    fn answer(&self, status: u16) -> Value {
        write!(&self.stream, "HTTP/1.1 {status} X\r\ncontent-length: 0\r\nconnection: close\r\n\r\n").unwrap();
        serde_json::from_str(&self.body).unwrap()
    }
}

#[test]
fn the_standards_own_library_accepts_it_and_slack_gets_only_text() {
    let Some(modules) = tool("browser/node_modules") else { return };
    let hook = Hook::start();
    let team = Team::start(None, &[&hook.args()[..], &["--public-url", "https://acs.example.com"]].concat());
    let token = format!("ghp_{}", "aB3dE6gH9jK2".repeat(3));
    let id = team.ann().shell(&format!("deploy {token} '<!channel> ``` <https://a.example|ok>'")).approval();
    let delivery = hook.next();
    let body = delivery.answer(200);

    let link = format!("https://acs.example.com/console/approvals/{id}");
    assert_eq!([&body["type"], &body["data"]["id"], &body["data"]["link"]], ["approval.opened", &id, &link]);
    let text = body["text"].as_str().unwrap();
    assert!(
        text.contains(&link) && text.contains("deploy") && !text.contains('<') && text.matches("```").count() == 2,
        "{text}"
    );
    assert!(!delivery.body.contains(&token));

    let script = "const [secret, body, headers] = JSON.parse(require('fs').readFileSync(0));
        new (require('standardwebhooks').Webhook)(secret).verify(body, headers)";
    let verify = |body: &str| {
        let input = json!([team.sandbox.read("project/whsec").trim(), body, delivery.headers]);
        run(Command::new("node").args(["-e", script]).env("NODE_PATH", &modules), input.to_string())
    };
    verify(&delivery.body).exits(0);
    verify(&delivery.body.replace("deploy", "ls")).exits(1).says("No matching signature");
}

#[test]
fn it_holds_up_no_decision_and_is_tried_again_even_by_another_process() {
    let hook = Hook::start();
    let mut team = Team::start(None, &hook.args());
    let ann = team.ann();
    ann.shell("deploy").is("deny");
    let first = hook.next();
    ann.shell("deploy").is("deny");
    ann.shell("ls").is("allow");
    first.answer(500);
    let second = hook.next();
    second.answer(302);
    acs_tests::eventually("both have failed", || {
        (team.served.stderr().matches("notice_failed").count() == 2).then_some(())
    });
    assert!(!team.served.stderr().contains("secret-path"));
    team.served.terminate();

    team.served = team.another_replica(&hook.args());
    let third = hook.next();
    third.answer(204);
    assert!([&second, &third].iter().all(|again| again.headers["webhook-id"] == first.headers["webhook-id"]));
    let id = team.ann().shell("deploy more").approval();
    assert_eq!(hook.next().answer(200)["data"]["id"], id);
}

#[test]
fn it_is_not_tried_again_once_it_has_been_answered() {
    let hook = Hook::start();
    let team = Team::start(None, &hook.args());
    let answered = team.ann().shell("deploy one").approval();
    let first = hook.next();
    team.sign_in("bo").post(&format!("/approvals/{answered}/deny"), "").is(303);
    first.answer(500);
    // This one fails later, so its retries come after the first one's would.
    let open = team.ann().shell("deploy two").approval();
    for status in [500, 500, 200] {
        assert_eq!(hook.next().answer(status)["data"]["id"], open);
    }
}

#[test]
fn replicas_send_each_once() {
    let Some(postgres) = Postgres::start() else { return };
    let hook = Hook::start();
    let team = Team::start(Some(postgres), &hook.args());
    let replica = team.another_replica(&hook.args());
    let clients = [team.ann(), team.ann_at(&replica)];
    let mut opened = Vec::new();
    for number in 0..20 {
        let ids = clients.each_ref().map(|client| client.shell(&format!("deploy {number}")).approval());
        assert_eq!(ids[0], ids[1]);
        opened.push(ids[0].clone());
    }
    let mut sent: Vec<String> =
        (0..20).map(|_| hook.next().answer(200)["data"]["id"].as_str().unwrap().to_owned()).collect();
    sent.sort();
    opened.sort();
    assert_eq!(sent, opened);
    assert!(hook.deliveries.recv_timeout(Duration::from_secs(2)).is_err());
}

#[test]
fn a_wrong_setting_stops_the_start() {
    let team = Team::start(None, &[]);
    team.sandbox.write("project/plain", "hunter2");
    for (args, cause) in [
        ("--notify-url https://a.invalid", "go together"),
        ("--notify-url http://a.invalid --notify-secret-file whsec", "in clear"),
        ("--notify-url https://a.invalid --notify-secret-file plain", "must hold whsec_"),
        ("--public-url https://a.invalid/gate", "no path"),
    ] {
        team.acs(&["guardian", "serve", "--port", "0"].into_iter().chain(args.split(' ')).collect::<Vec<_>>())
            .exits(2)
            .says(cause);
    }
}
