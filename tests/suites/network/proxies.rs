//! The proxy variables choose the same proxy as they do for `curl`.

use std::sync::mpsc::{self, Receiver};

use acs_tests::{Sandbox, bin, run};

use crate::support::{call, configure, has, isolated, mock};

/// A URL, the variables, and the proxy that gets the request: `A`, `B` or none.
const CASES: &[(&str, &str, Option<&str>)] = &[
    ("https://acs.corp.test", "HTTPS_PROXY=A", Some("A")),
    ("https://acs.corp.test", "HTTPS_PROXY=A;https_proxy=B", Some("B")),
    ("https://acs.corp.test", "HTTPS_PROXY=A;https_proxy=", Some("A")),
    ("https://acs.corp.test", "HTTPS_PROXY=A;ALL_PROXY=B", Some("A")),
    ("https://acs.corp.test", "ALL_PROXY=A;all_proxy=B", Some("B")),
    ("https://acs.corp.test", "http_proxy=A", None),
    ("http://acs.corp.test", "HTTPS_PROXY=A", None),
    ("http://acs.corp.test", "HTTP_PROXY=A", None),
    ("http://acs.corp.test", "HTTPS_PROXY=A;http_proxy=B", Some("B")),
    ("http://acs.corp.test", "ALL_PROXY=A", Some("A")),
    ("https://acs.corp.test", "HTTPS_PROXY=A;NO_PROXY=corp.test", None),
    ("https://acs.corp.test", "HTTPS_PROXY=A;NO_PROXY=other.test , CORP.test.", None),
    ("https://acs.corp.test.", "HTTPS_PROXY=A;NO_PROXY=,corp.test", None),
    ("https://corp.test", "HTTPS_PROXY=A;NO_PROXY=.corp.test", None),
    ("https://mycorp.test", "HTTPS_PROXY=A;NO_PROXY=corp.test", Some("A")),
    ("https://acs.corp.test", "HTTPS_PROXY=A;NO_PROXY=*", None),
    ("https://acs.corp.test", "HTTPS_PROXY=A;NO_PROXY=other.test,*", Some("A")),
    ("https://acs.corp.test", "HTTPS_PROXY=A;NO_PROXY=*.corp.test", Some("A")),
    ("https://acs.corp.test", "HTTPS_PROXY=A;NO_PROXY=acs.corp.test:443", Some("A")),
    ("https://acs.corp.test", "HTTPS_PROXY=A;NO_PROXY=corp.test;no_proxy=other.test", Some("A")),
    ("https://192.0.2.10", "HTTPS_PROXY=A;NO_PROXY=192.0.2.10", None),
    ("https://192.0.2.10", "HTTPS_PROXY=A;NO_PROXY=192.0.2.0/24", None),
    ("https://192.0.2.10", "HTTPS_PROXY=A;NO_PROXY=192.0.2.0/29,2.10", Some("A")),
    ("https://[2001:db8::1]", "HTTPS_PROXY=A;NO_PROXY=2001:db8::1", None),
    ("https://[2001:db8::1]", "HTTPS_PROXY=A;NO_PROXY=2001:db8::2", Some("A")),
];

/// Two proxies that refuse every request, and the names of those that were asked.
fn proxies() -> ([String; 2], Receiver<&'static str>) {
    let (sender, asked) = mpsc::channel();
    let start = |name| {
        let sender = sender.clone();
        let address = mock(move |_| {
            sender.send(name).unwrap();
            ("502 Bad Gateway".into(), String::new())
        });
        format!("http://{address}")
    };
    (["A", "B"].map(start), asked)
}

#[test]
fn the_hook_and_the_operators_client_choose_as_curl_does() {
    if !has(&["curl"]) {
        return;
    }
    isolated(|| {
        let sandbox = Sandbox::new();
        sandbox.write("project/token", "x");
        let ([a, b], asked) = proxies();
        for &(url, assignments, expected) in CASES {
            let variables: Vec<(&str, &str)> = assignments
                .split(';')
                .map(|assignment| match assignment.split_once('=').unwrap() {
                    (name, "A") => (name, a.as_str()),
                    (name, "B") => (name, b.as_str()),
                    other => other,
                })
                .collect();
            run(sandbox.command("curl").envs(variables.clone()).arg(url), "");
            assert_eq!(asked.try_iter().last(), expected, "curl: {url} {assignments}");

            configure(&sandbox, url, "allow_plain_http = true");
            call(&sandbox, false, &variables);
            assert_eq!(asked.try_iter().last(), expected, "the hook: {url} {assignments}");
            call(&sandbox, true, &variables);
            assert_eq!(asked.try_iter().last(), None, "the wired hook: {url} {assignments}");

            run(sandbox.command(bin("acs")).envs(variables).args(["approvals", "--token-file", "token"]), "");
            assert_eq!(asked.try_iter().last(), expected, "acs: {url} {assignments}");
        }
    });
}

#[test]
fn the_configs_proxy_serves_the_operators_client_too() {
    isolated(|| {
        let sandbox = Sandbox::new();
        sandbox.write("project/token", "x");
        let ([a, b], asked) = proxies();
        configure(&sandbox, "https://acs.corp.test", &format!("proxy = '{a}'"));
        call(&sandbox, true, &[]);
        assert_eq!(asked.try_iter().last(), Some("A"));
        run(sandbox.command(bin("acs")).env("HTTPS_PROXY", b).args(["approvals", "--token-file", "token"]), "")
            .exits(2);
        assert_eq!(asked.try_iter().last(), Some("A"));
    });
}
