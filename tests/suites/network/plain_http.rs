//! Plain HTTP beyond loopback is refused at both ends, unless a setting says that something else encrypts it.

use std::net::TcpListener;

use acs_tests::{Sandbox, Served, bin, run};

use crate::support::{BEYOND, assert_blocked, call, configure, guardian, isolated, port};

fn serve_in_clear(sandbox: &Sandbox, args: &[&str]) -> Served {
    Served::start(guardian(sandbox, &["--listen", &format!("{BEYOND}:0"), "--allow-plain-http"]).args(args))
}

#[test]
fn the_guardian_does_not_listen_in_clear() {
    isolated(|| {
        let sandbox = Sandbox::new();
        for address in ["0.0.0.0:0", "[::]:0", &format!("{BEYOND}:0")] {
            run(&mut guardian(&sandbox, &["--listen", address]), "").exits(2).says("allow_plain_http");
        }
        run(guardian(&sandbox, &["--port", "0"]).env("ACS_GUARDIAN_HOST", BEYOND), "").exits(2).says("in clear");
        sandbox.config("[guardian]\nallow_plain_http = true");
        assert!(Served::start(&mut guardian(&sandbox, &["--listen", "0.0.0.0:0"])).url.starts_with("http://"));
    });
}

#[test]
fn https_beyond_loopback_needs_no_setting() {
    isolated(|| {
        let sandbox = Sandbox::new();
        let made = rcgen::generate_simple_self_signed([BEYOND.to_owned()]).unwrap();
        sandbox.write("project/tls.crt", made.cert.pem());
        sandbox.write("project/tls.key", made.signing_key.serialize_pem());
        let args = ["--listen", "0.0.0.0:0", "--tls-cert", "tls.crt", "--tls-key", "tls.key"];
        let served = Served::start(&mut guardian(&sandbox, &args));
        configure(&sandbox, &format!("https://{BEYOND}:{}/acs", port(&served)), "ca_file = '~/project/tls.crt'");
        assert_eq!(call(&sandbox, true, &[]), "");
    });
}

#[test]
fn the_hook_blocks_under_either_posture_and_sends_nothing() {
    isolated(|| {
        let sandbox = Sandbox::new();
        let listener = TcpListener::bind((BEYOND, 0)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}/acs", listener.local_addr().unwrap());
        let allowing = [("ACS_ALLOW_PLAIN_HTTP", "1")];
        for posture in ["deny", "proceed"] {
            configure(&sandbox, &url, &format!("on_failure = '{posture}'"));
            assert_blocked(&call(&sandbox, true, &allowing), "allow_plain_http");
            assert_blocked(&call(&sandbox, false, &[]), "allow_plain_http");
        }
        let on_loopback = sandbox.serve(&[]);
        let replicas = format!("{},{url}", on_loopback.url);
        assert_blocked(&call(&sandbox, false, &[("ACS_GUARDIAN_URL", &replicas)]), "allow_plain_http");
        assert!(listener.accept().is_err());

        let served = serve_in_clear(&sandbox, &[]);
        configure(&sandbox, &served.url, "allow_plain_http = true");
        assert_eq!(call(&sandbox, true, &[]), "");
        configure(&sandbox, &served.url, "");
        assert_eq!(call(&sandbox, false, &allowing), "");
        configure(&sandbox, &served.url, "allow_plain_http = true\nsigning = false");
        assert_blocked(&call(&sandbox, true, &[]), "signing = false");
    });
}

#[test]
fn install_needs_the_flag_for_each_guardian() {
    isolated(|| {
        let sandbox = Sandbox::new();
        let first = serve_in_clear(&sandbox, &[]);
        let second = serve_in_clear(&sandbox, &[]);
        let install = |args: &[&str]| {
            let mut command = sandbox.command(bin("acs"));
            command.args(["install", "claude-code", "--bin-dir"]).arg(bin("acs").parent().unwrap());
            run(command.args(args), "")
        };
        let join = |served: &Served, more: &[&str]| {
            install(&[&["--guardian", &served.url, "--key-id", "test", "--secret-file", "../test.key"], more].concat())
        };
        join(&first, &[]).exits(1).says("allow_plain_http");
        assert!(!sandbox.home.join(".claude/settings.json").exists());
        join(&first, &["--allow-plain-http"]).exits(0);
        join(&first, &[]).exits(0);
        join(&second, &[]).exits(1).says("allow_plain_http");
        install(&["--local"]).exits(0);
        assert!(!sandbox.read(".config/acs/config.toml").contains("allow_plain_http"));

        // IT's config from an earlier release would block every call of the fleet.
        sandbox.write("project/tree/etc/acs/config.toml", format!("[hook]\nurl = '{}'\n", first.url));
        let managed = ["install", "claude-code", "--managed", "--root", "tree", "--dry-run"];
        sandbox.acs(&managed).exits(1).says("allow_plain_http");
    });
}

#[test]
fn an_approvers_token_does_not_travel_in_clear() {
    isolated(|| {
        let sandbox = Sandbox::new();
        let new = ["key", "new", "bo", "--owner", "bo", "--approver", "--keys-file", "keys.toml", "--out", "token"];
        sandbox.acs(&new).exits(0);
        let served = serve_in_clear(&sandbox, &["--keys-file", "keys.toml"]);
        let list = |more: &[&str]| sandbox.acs(&[&["approvals", "--token-file", "token"], more].concat());
        list(&["--guardian", &served.url]).exits(2).says("--allow-plain-http");
        list(&["--guardian", &served.url, "--allow-plain-http"]).exits(0);
        configure(&sandbox, &served.url, "allow_plain_http = true");
        list(&[]).exits(0);
        list(&["--guardian", &format!("http://{BEYOND}:1/acs")]).exits(2).says("in clear");
    });
}

#[test]
fn a_collectors_token_and_an_issuers_keys_do_not_travel_in_clear() {
    isolated(|| {
        let sandbox = Sandbox::new();
        let url = format!("http://{BEYOND}:4318");
        let exporting = |url: &str| guardian(&sandbox, &["--port", "0", "--otel-endpoint", url]);
        let token = ("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Bearer%20x");
        run(exporting(&url).envs([token]), "").exits(2).says("otel_allow_plain_http");
        run(&mut exporting(&format!("http://ann:x@{BEYOND}:4318")), "").exits(2).says("otel_allow_plain_http");
        Served::start(exporting(&url).envs([token]).arg("--otel-allow-plain-http"));
        Served::start(&mut exporting(&url));

        let args = ["--port", "0", "--jwt-issuer", &url, "--jwt-audience", "acs", "--allow-plain-http"];
        run(&mut guardian(&sandbox, &args), "").exits(2).says("not an https URL");
    });
}
