//! Who gets in, and what another site or an agent cannot do.

use acs_tests::{Postgres, run};

use crate::scenes::{Own, Team};
use crate::visitor::Visitor;

/// Tries every wrong way to approve `id`, and then the right one.
fn only_its_own_form_approves(visitor: &Visitor, id: &str, is_open: impl Fn() -> bool) {
    let path = format!("/approvals/{id}/approve");
    let form = format!("csrf={}", visitor.csrf());
    let other_port = "http://127.0.0.1:1";
    for origin in ["https://evil.example", "null", other_port, &format!("{}.evil.example", visitor.origin)] {
        visitor.send("POST", &path, &[("origin", origin)], &form).is(403);
    }
    visitor.send("POST", &path, &[("sec-fetch-site", "same-site")], &form).is(403);
    visitor.send("POST", &path, &[("host", "evil.example"), ("origin", "http://evil.example")], &form).is(403);
    visitor.send("GET", "/", &[("host", "evil.example")], "").is(403).lacks(id);
    for body in ["x=1", "csrf=", "csrf=0"] {
        visitor.send("POST", &path, &[("origin", &visitor.origin)], body).is(403);
    }
    visitor.send("POST", &format!("{path}?{form}"), &[], "x=1").is(403);
    visitor.send("PUT", &path, &[], &form).is(405);
    visitor.get(&format!("{path}?{form}")).is(404);
    Visitor { cookie: String::new(), ..visitor.clone() }.send("POST", &path, &[], &form).is(401);
    assert!(is_open());
    visitor.post(&path, "").is(303);
    assert!(!is_open());
}

#[test]
fn the_link_signs_in_once_and_no_file_holds_a_secret() {
    let own = Own::start();
    let id = own.ask("deploy");
    let stranger = Visitor::of(&own.served.url, "");
    stranger.get("/").is(401).lacks(&id);
    stranger.get("/sign-in?code=").is(403);
    let link = &own.served.url[stranger.origin.len()..];
    stranger.send("GET", link, &[("host", "evil.example")], "").is(403);
    stranger.send("HEAD", link, &[], "").is(401);

    let visitor = own.sign_in();
    visitor.get("/").is(200).says(&id);
    stranger.get(link).is(403).says("has been used");
    stranger.get(&format!("{}/", visitor.base)).is(401);
    for secret in [link, &visitor.cookie, &visitor.csrf()].map(|text| text.rsplit('=').next().unwrap().to_owned()) {
        run(own.sandbox.command("grep").args(["-r", &secret]).arg(own.sandbox.root()), "").exits(1);
    }
    only_its_own_form_approves(&visitor, &id, || own.sandbox.acs(&["approvals"]).stdout.contains("open"));
    assert_eq!(own.shell("deploy"), "");
}

#[test]
fn an_agent_may_wait_but_may_not_open_the_console_or_touch_the_fleet() {
    let own = Own::start();
    for command in ["ui", "ui --no-open", "enroll --leave", "invite", "offboard ann --yes", "devices revoke dev_1"] {
        assert!(own.shell(&format!("acs {command}")).contains("\"deny\""), "{command}");
    }
    for command in [
        "acs ui ${X:+--help}",
        "H=; false && H=-h; acs approve apr_1 --yes $H",
        "acs uninstall $(test -e /x && echo --dry-run)",
        "/opt/bin/ac? ui",
        "/opt/bin/ac[s] ui",
        "prlimit acs ui",
        "acs ui 2>&1 ${X:+--help}",
        "A=acs; sudo $A ui ${X:+--help}",
        "echo --help | grep z | xargs acs ui",
    ] {
        assert!(own.shell(command).contains("\"deny\""), "{command}");
    }
    for command in ["acs uninstall --dry-run --root \"$T\"", "acs undo --list > \"$F\"", "/usr/bin/[ -f a ]"] {
        assert_eq!(own.shell(command), "", "{command}");
    }
    assert_eq!(own.shell("acs ui --help | head; acs status; ./*.sh"), "");
    let id = own.ask("deploy");
    assert_eq!(own.shell(&format!("acs wait {id} --timeout 5m")), "");
    own.sandbox.acs(&["wait", &id, "--timeout", "1s"]).exits(1);
    own.sandbox.acs(&["approve", &id, "--yes"]).exits(0);
    own.sandbox.acs(&["wait", &id]).exits(0);
}

#[test]
fn a_team_signs_in_with_tokens_whose_roles_apply() {
    let team = Team::start(None, &[]);
    let id = team.ann().shell("deploy").approval();
    let stranger = team.stranger();
    stranger.get("").is(200).says("Sign in").lacks(&id);
    for path in ["/activity", "/activity.csv", "/devices", &format!("/approvals/{id}")] {
        assert!(stranger.get(path).is(303).header("location").starts_with("/console/sign-in"));
    }
    let hook_key = team.sandbox.read("ann.key");
    stranger.send("POST", "/sign-in", &[], &format!("token={}", hook_key.trim())).is(401);
    let sign_in = |origin: &str, next: &str| {
        stranger.send("POST", "/sign-in", &[("origin", origin)], &format!("token={}&next={next}", team.token("bo")))
    };
    sign_in("https://evil.example", "").is(403);
    assert_eq!(sign_in(&stranger.origin, "https://evil.example").header("location"), "/console/");
    let page = sign_in(&stranger.origin, "/effects");
    assert_eq!(page.header("location"), "/console/effects");
    assert!(page.header("set-cookie").contains("HttpOnly") && !page.header("set-cookie").contains(&team.token("bo")));

    let approve = format!("/approvals/{id}/approve");
    team.sign_in("siem").get("/").says(&id).lacks(&approve);
    team.sign_in("siem").post(&approve, "").is(403).says("role");
    team.sign_in("ann").post(&approve, "").is(403).says("your own request");
    team.sign_in("ann").post(&format!("/approvals/{id}/allow"), "").is(403);
    let bo = team.sign_in("bo");
    bo.send("POST", &approve, &[], &format!("csrf={}", team.sign_in("bo").csrf())).is(403);
    bo.get("/saves").is(404);
    only_its_own_form_approves(&bo, &id, || team.acs(&["approvals"]).stdout.contains("open"));
    team.acs(&["receipts"]).says("approver=bo");

    bo.post("/sign-out", "").is(303);
    bo.get("/activity").is(303);
    let root = team.sign_in("root");
    team.acs(&["key", "revoke", "root"]).exits(0);
    root.get("/activity").is(303);
}

#[test]
fn a_session_holds_on_every_replica_and_under_the_public_name() {
    let Some(postgres) = Postgres::start() else { return };
    let team = Team::start(Some(postgres), &[]);
    let replica = team.another_replica(&["--public-url", "https://acs.example.com/acs"]);
    let id = team.ann().shell("deploy").approval();
    let bo = Visitor { cookie: team.sign_in("bo").cookie, ..Visitor::of(&replica.url, "/console") };
    for path in ["/", "/activity?grep=%00&rule=%00", "/activity/1", "/overview", "/rules", "/effects", "/devices"] {
        bo.get(path).is(200);
    }

    let post = |path: &str, origin, body: &str| {
        bo.send("POST", path, &[("host", "acs.example.com"), ("origin", origin)], body)
    };
    let form = format!("csrf={}", bo.csrf());
    post(&format!("/approvals/{id}/deny"), "http://acs.example.com", &form).is(403);
    post(&format!("/approvals/{id}/deny"), "https://acs.example.com", &form).is(303);
    let page = post("/sign-in", "https://acs.example.com", &format!("token={}", team.token("bo")));
    assert!(page.header("set-cookie").ends_with("Secure"));
}

#[test]
fn no_page_has_anything_inline_and_no_get_changes_the_record() {
    let own = Own::start();
    let id = own.ask("deploy");
    let save = own.save(&[("a.txt", "a")]);
    let visitor = own.sign_in();
    let state = || {
        ["receipts", "approvals", "undo"].map(|name| {
            let listing: &[&str] = if name == "undo" { &[name, "--list"] } else { &[name, "--json"] };
            own.sandbox.acs(listing).stdout.split_whitespace().filter(|word| !word.ends_with('s')).collect::<String>()
        })
    };
    let before = state();
    let pages =
        ["/", "/activity", "/activity/2", "/overview", "/saves", "/rules?command=rm+-r+.", "/effects", "/nothing"];
    for path in pages.into_iter().chain([&*format!("/approvals/{id}"), &format!("/saves/{save}")]) {
        let page = visitor.get(path);
        let policy = page.header("content-security-policy");
        assert!(
            policy.contains("default-src 'none'")
                && policy.contains("frame-ancestors 'none'")
                && !policy.contains("unsafe")
        );
        assert_eq!(page.text.matches("<script").count(), page.text.matches("<script src=\"/assets/").count());
        page.lacks("<style").lacks(" style=").lacks(" onclick=").lacks("://");
    }
    visitor.get(&format!("/saves/{save}/restore")).is(404);
    assert_eq!(state(), before);
}
