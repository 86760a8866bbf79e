//! A pattern that loads matches what it says.

use serde_json::json;

use crate::rules::{open, rule, try_open};
use crate::{expect, outcome, shell, tool};

#[test]
fn a_host_may_have_a_scheme_a_port_or_be_a_range() {
    for (pattern, met, missed) in [
        ("https://db.example.com", "curl http://db.example.com/a", "curl https://db.example.org"),
        ("https://*.example.com/", "ssh db.example.com", "ssh example.org"),
        ("db.example.com:5432", "psql -h db.example.com", "curl db.example.com:8080"),
        ("db.example.com:5432", "psql postgres://db.example.com:5432/a", "psql -h localhost"),
        ("10.0.0.0/8", "curl http://10.2.3.4:80/", "curl http://110.2.3.4/"),
        ("fd00::/8", "curl http://[fd00::1]/", "curl http://[::1]/"),
        (".example.com", "curl https://example.com", "curl https://myexample.com"),
        ("DB.example.com.", "curl https://db.example.com", "curl https://example.com"),
    ] {
        let (rules, _files) = open(&rule("h", "deny", &format!("host = '{pattern}'")));
        expect(&rules, &[(met, "deny h"), (missed, "allow")]);
    }
}

#[test]
fn an_allow_holds_to_its_scheme_and_port() {
    let text = rule("ours", "allow", "host = 'https://a.example:443'") + &rule("rest", "deny", "host = '*'");
    expect(
        &open(&text).0,
        &[
            ("curl https://a.example/x", "allow ours"),
            ("curl http://a.example/x", "deny rest"),
            ("curl https://a.example:8443/x", "deny rest"),
            ("ssh a.example", "deny rest"),
        ],
    );
}

#[test]
fn the_home_may_be_spelled_as_in_a_shell() {
    for home in ["$HOME", "${HOME}", "~"] {
        let text = rule("p", "deny", &format!("path = '{home}/hr/**'"))
            + &rule("c", "deny", &format!("command = 'make -C {home}/app'"));
        expect(&open(&text).0, &[("cat ~/hr/a", "deny p"), ("cat hr/a", "allow"), ("make -C ~/app", "deny c")]);
    }
    assert_eq!(
        outcome(&shell(&open(&rule("r", "deny", "path = 'routes/$id.tsx'")).0, "cat 'routes/$id.tsx'")),
        "deny r"
    );
}

#[test]
fn a_pattern_that_can_match_nothing_is_refused_with_the_right_spelling() {
    for (keys, advice) in [
        ("host = 'https://github.com/acme'", "write \"github.com\""),
        ("host = 'a.example, b.example'", "write a list"),
        ("host = '10.0.0.0/33'", "no valid range"),
        ("host = 'db:postgres'", "no valid port"),
        ("path = '$PROJECT/hr'", "variable $PROJECT"),
        ("path = '%USERPROFILE%/hr'", "variable %USERPROFILE%"),
        ("path = '~ann/hr'", "start with ~/"),
    ] {
        let error = try_open(&rule("a", "deny", keys)).err().unwrap();
        assert!(error.contains("line 1") && error.contains(advice), "{error}");
    }
}

#[test]
fn a_socket_that_a_monitor_opens_is_a_host() {
    let (rules, _files) = open(&rule("h", "deny", "host = '*.corp.example'"));
    let mut payload =
        acs_policy::cases::payload("Monitor", json!({"ws": {"url": "wss://a.corp.example/x"}}).as_object().unwrap());
    payload["capability"] = acs_core::call::Capability::Execute.as_str().into();
    assert_eq!(outcome(&crate::decide(&rules, &payload, &crate::context())), "deny h");
    assert_eq!(outcome(&tool(&rules, "Monitor", json!({"ws": {"url": "wss://a.example/x"}}))), "allow");
}
