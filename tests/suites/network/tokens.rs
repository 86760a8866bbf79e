//! Bearer tokens: their keys, their claims and their groups.

use acs_tests::{Client, Sandbox, Served, eventually, run};
use serde_json::{Value, json};

use crate::health::assert_shows;
use crate::provider::{Provider, SigningKey, call_with, claims, encode, now};
use crate::support::{guardian, has};

pub(crate) const ISSUER: &str = "https://id.example";
const GROUP_RULES: &str = "
[[rule]]\nid = 'interns'\ngroup = 'interns'\ncommand = 'ls'\ndecision = 'deny'
[[rule]]\nid = 'staff'\ngroup = 'staff'\ncommand = 'deploy'\ndecision = 'allow'
[[rule]]\nid = 'others'\ncommand = 'deploy'\ndecision = 'deny'
";

fn publish(sandbox: &Sandbox, keys: &[&Value]) {
    sandbox.write("project/jwks.json", json!({"keys": keys}).to_string());
}

fn open(sandbox: &Sandbox, args: &[&str]) -> (Served, Client) {
    let served = sandbox.serve(args);
    let client = Client::open(&served.url, sandbox.key("test").0);
    (served, client)
}

/// A Guardian that trusts these keys from a file.
pub(crate) fn serve(sandbox: &Sandbox, keys: &[&Value], more: &[&str]) -> (Served, Client) {
    publish(sandbox, keys);
    open(sandbox, &[&["--jwt-issuer", ISSUER, "--jwt-audience", "acs", "--jwks-file", "jwks.json"], more].concat())
}

#[test]
fn every_algorithm_takes_openssls_signature_and_no_altered_token() {
    if !has(&["openssl"]) {
        return;
    }
    let sandbox = Sandbox::new();
    for (kind, algorithms) in [
        ("RSA-2048", "RS256 RS384 RS512 PS256 PS384 PS512"),
        ("P-256", "ES256"),
        ("P-384", "ES384"),
        ("P-521", "ES512"),
        ("Ed25519", "EdDSA Ed25519"),
    ] {
        let key = SigningKey::new(&sandbox, "k", kind);
        let (_served, client) = serve(&sandbox, &[&key.jwk], &[]);
        let good = claims(ISSUER, json!({}));
        for algorithm in algorithms.split(' ') {
            let token = key.token(algorithm, &good);
            call_with(&client, &token, "ls").is("allow");
            let other = claims(ISSUER, json!({"sub": "root"}));
            let altered = token.replace(&encode(good.to_string()), &encode(other.to_string()));
            call_with(&client, &altered, "ls").is_denied("no_principal");
        }
        let unsigned = format!("{}.{}.", encode(r#"{"alg":"none"}"#), encode(good.to_string()));
        call_with(&client, &unsigned, "ls").is_denied("no_principal");
    }
}

#[test]
fn a_key_is_used_only_as_it_says_and_the_log_names_the_cause() {
    if !has(&["openssl"]) {
        return;
    }
    let sandbox = Sandbox::new();
    let key = SigningKey::new(&sandbox, "k", "RSA-2048");
    let weak = SigningKey::new(&sandbox, "weak", "RSA-1024");
    let (served, client) = serve(&sandbox, &[&key.jwk, &weak.jwk], &[]);
    let good = claims(ISSUER, json!({}));
    let refused = |token: &str, cause: &str| {
        call_with(&client, token, "ls").is_denied("no_principal");
        let log = served.stderr();
        let line = log.lines().last().unwrap();
        assert!(line.contains(cause) && !log.contains(token), "{cause:?} is not in {line}");
    };
    refused(&weak.token("RS256", &good), "it has 1024 bits");
    refused(&key.token_with(&json!({"alg": "RS256", "kid": "rotated"}), &good), r#"kid, \"rotated\""#);
    refused(&key.token_with(&json!({"alg": "RS256", "crit": ["x"], "x": 1}), &good), "crit");
    refused(&key.token("RS256", &claims(ISSUER, json!({"aud": ["other"]}))), "its aud is");
    refused("opaque-token", "not a signed JWT");
    for (member, wrong, right, cause) in [
        ("alg", json!("PS256"), json!("RS256"), "its key is for PS256"),
        ("alg", json!("RSA-OAEP"), json!("RS256"), "RSA-OAEP"),
        ("key_ops", json!(["encrypt"]), json!(["verify"]), "key_ops"),
        ("use", json!("enc"), json!("sig"), "its use is"),
    ] {
        let mut jwk = key.jwk.clone();
        jwk[member] = wrong;
        publish(&sandbox, &[&jwk]);
        refused(&key.token("RS256", &good), cause);
        jwk[member] = right;
        publish(&sandbox, &[&jwk]);
        call_with(&client, &key.token("RS256", &good), "ls").is("allow");
    }

    publish(&sandbox, &[&weak.jwk]);
    let args = ["--port", "0", "--jwt-issuer", ISSUER, "--jwt-audience", "acs", "--jwks-file", "jwks.json"];
    run(&mut guardian(&sandbox, &args), "").exits(2).says("1024 bits");
}

#[test]
fn an_emptied_jwks_withdraws_its_keys_and_a_broken_one_shows() {
    if !has(&["openssl"]) {
        return;
    }
    let sandbox = Sandbox::new();
    let key = SigningKey::new(&sandbox, "k", "Ed25519");
    let (_served, client) = serve(&sandbox, &[&key.jwk], &[]);
    let token = key.token("EdDSA", &claims(ISSUER, json!({})));
    for (text, decision) in [(r#"{"keys": []}"#, "deny"), ("", "deny"), ("{}\n", "deny"), (r#"{"keys": ["#, "allow")] {
        sandbox.write("project/jwks.json", text);
        assert_shows(&client, "jwks_problem", true);
        assert_eq!(client.get("/readyz").0, 503);
        call_with(&client, &token, "ls").is(decision);

        sandbox.write("project/jwks.json", format!("\u{feff}{}\r\n", json!({"keys": [key.jwk]})));
        assert_eq!(client.get("/readyz").0, 200);
        call_with(&client, &token, "ls").is("allow");
    }
}

#[test]
fn the_leeway_is_a_minute_unless_it_is_set() {
    if !has(&["openssl"]) {
        return;
    }
    let sandbox = Sandbox::new();
    let key = SigningKey::new(&sandbox, "k", "Ed25519");
    for (args, offset, decision) in [
        (&[][..], 20, "allow"),
        (&[], 120, "deny"),
        (&["--jwt-leeway", "5m"], 120, "allow"),
        (&["--jwt-leeway", "0s"], 30, "deny"),
    ] {
        let (_served, client) = serve(&sandbox, &[&key.jwk], args);
        for times in [json!({"exp": now() - offset}), json!({"nbf": now() + offset})] {
            call_with(&client, &key.token("EdDSA", &claims(ISSUER, times)), "ls").is(decision);
        }
    }
}

#[test]
fn an_unverified_email_names_no_one() {
    if !has(&["openssl"]) {
        return;
    }
    let sandbox = Sandbox::new();
    let key = SigningKey::new(&sandbox, "k", "Ed25519");
    let (_by_email, by_email) = serve(&sandbox, &[&key.jwk], &["--jwt-principal-claim", "email"]);
    let (_by_sub, by_sub) = serve(&sandbox, &[&key.jwk], &[]);
    for (mut more, decision) in [
        (json!({"email_verified": true}), "allow"),
        (json!({"email_verified": "true"}), "allow"),
        (json!({}), "allow"),
        (json!({"email_verified": false}), "deny"),
        (json!({"email_verified": "false"}), "deny"),
        (json!({"email_verified": null}), "deny"),
        (json!({"xms_edov": false}), "deny"),
    ] {
        more["email"] = "ann@example.com".into();
        let token = key.token("EdDSA", &claims(ISSUER, more));
        call_with(&by_email, &token, "ls").is(decision);
        call_with(&by_sub, &token, "ls").is("allow");
    }
}

#[test]
fn no_one_approves_what_their_own_token_asked() {
    if !has(&["openssl"]) {
        return;
    }
    let sandbox = Sandbox::new();
    for (id, person) in [
        ("ann", "--owner ann"),
        ("bo", "--owner bo"),
        ("bo-mail", "--owner bo.jones2@example.com"),
        ("ann-login", "--owner asmith2"),
        ("ann-mistyped", "--owner ann --principal ann"),
        ("ann-id", "--owner ann --principal 00u1a2b3c"),
        ("bo-id", "--owner bo --principal 00u9z8y7x"),
    ] {
        let words = format!("key new {id} --approver --keys-file keys.toml --out {id} {person}");
        sandbox.acs(&words.split(' ').collect::<Vec<_>>()).exits(0);
    }
    let key = SigningKey::new(&sandbox, "k", "Ed25519");
    let (served, client) = serve(&sandbox, &[&key.jwk], &["--keys-file", "keys.toml"]);
    let ask =
        |more: Value, command: &str| call_with(&client, &key.token("EdDSA", &claims(ISSUER, more)), command).approval();
    let approve = |credential: &str, id: &str| {
        sandbox.acs(&["approve", id, "--yes", "--guardian", &served.url, "--token-file", credential])
    };

    let named = ask(json!({"email": "Ann@example.com"}), "git reset --hard");
    approve("ann", &named).exits(2).says("your own request");
    approve("bo-mail", &named).exits(0);

    for (number, names) in [
        json!({"name": "Ann Smith"}),
        json!({"email": "ann.smith@example.com"}),
        json!({"email": "a.smith@example.com", "nickname": "annie"}),
        json!({"email": "asmith@example.com"}),
        json!({"sub": "4821337"}),
        json!({"sub": "CORP\\ann"}),
    ]
    .into_iter()
    .enumerate()
    {
        approve("ann", &ask(names, &format!("git branch -D b{number}"))).exits(2).says("your own request");
    }
    approve("bo", &ask(json!({"sub": "ann"}), "git clean -f")).exits(0);

    // With only an id in the token, a credential that has none could be anyone's.
    let unnamed = ask(json!({}), "git stash drop");
    for credential in ["ann", "ann-login", "ann-mistyped", "bo-mail"] {
        approve(credential, &unnamed).exits(2).says("--principal");
    }
    approve("ann-id", &unnamed).exits(2).says("your own request");
    approve("bo-id", &unnamed).exits(0);
}

/// What the interns' deny and the staff's allow come to.
const STAFF: [&str; 2] = ["allow", "allow"];
const NO_GROUP: [&str; 2] = ["allow", "deny"];
const INTERN_OR_UNREADABLE: [&str; 2] = ["deny", "deny"];

#[test]
fn groups_are_found_where_they_are_and_those_that_cannot_be_read_get_only_the_denies() {
    if !has(&["openssl"]) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write(".config/acs/rules.toml", GROUP_RULES);
    let key = SigningKey::new(&sandbox, "k", "Ed25519");
    let flat = vec![
        (json!({"groups": ["staff"]}), STAFF),
        (json!({"groups": "staff"}), STAFF),
        (json!({"groups": ["staff"], "hasgroups": false, "_claim_names": {"address": "src1"}}), STAFF),
        (json!({"groups": []}), NO_GROUP),
        (json!({}), NO_GROUP),
        (json!({"groups": "staff interns"}), INTERN_OR_UNREADABLE),
        (json!({"groups": "[\"interns\"]"}), INTERN_OR_UNREADABLE),
        (json!({"groups": ["staff", {"name": "interns"}]}), INTERN_OR_UNREADABLE),
        (json!({"groups": {"interns": true}}), INTERN_OR_UNREADABLE),
        (json!({"groups": 7}), INTERN_OR_UNREADABLE),
        (json!({"_claim_names": {"groups": "src1"}}), INTERN_OR_UNREADABLE),
        (json!({"hasgroups": true}), INTERN_OR_UNREADABLE),
        (json!({"hasgroups": "true", "groups": ["staff"]}), INTERN_OR_UNREADABLE),
    ];
    let nested = vec![
        (json!({"realm_access": {"roles": ["staff"]}}), STAFF),
        (json!({"realm_access": {"roles": ["staff"]}, "hasgroups": true}), STAFF),
        (json!({"realm_access.roles": ["staff"], "realm_access": {"roles": ["interns"]}}), STAFF),
        (json!({"realm_access": {}}), NO_GROUP),
        (json!({"realm_access": {"roles": ["interns"]}}), INTERN_OR_UNREADABLE),
        (json!({"realm_access": "interns"}), INTERN_OR_UNREADABLE),
        (json!({"_claim_names": {"realm_access": "src1"}}), INTERN_OR_UNREADABLE),
    ];
    let dotted = vec![(json!({"resource_access": {"acs.example": {"roles": ["staff"]}}}), STAFF)];
    for (claim, cases) in
        [("groups", flat), ("realm_access.roles", nested), ("resource_access.acs.example.roles", dotted)]
    {
        let (_served, client) = serve(&sandbox, &[&key.jwk], &["--jwt-groups-claim", claim]);
        for (more, expected) in cases {
            let token = key.token("EdDSA", &claims(ISSUER, more.clone()));
            let decided =
                ["ls", "deploy"].map(|command| call_with(&client, &token, command).result()["decision"].clone());
            assert_eq!(decided, expected, "{claim} in {more}");
        }
    }
}

#[test]
fn a_groups_header_that_cannot_be_read_gets_only_the_denies() {
    if !has(&["curl"]) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write(".config/acs/rules.toml", GROUP_RULES);
    let (served, client) = open(&sandbox, &["--identity-header", "X-User", "--groups-header", "X-Groups"]);
    for (groups, expected) in [
        (&b"Domain Users, staff"[..], STAFF),
        (b"others", NO_GROUP),
        (b"staff,interns,K\xf6ln", INTERN_OR_UNREADABLE),
        (br#"["staff","interns"]"#, INTERN_OR_UNREADABLE),
        (b"staff,others|interns", INTERN_OR_UNREADABLE),
    ] {
        sandbox.write("project/headers", [b"X-User: dev\nContent-Type: application/json\nX-Groups: ", groups].concat());
        let decide = |command| {
            let mut envelope = client.call_envelope("Bash", json!({"command": command}));
            sandbox.key("test").0.for_session(&client.session).sign(&mut envelope, "params");
            let mut curl = sandbox.command("curl");
            curl.args(["--header", "@headers", "--data-binary", "@-", &served.url]);
            run(&mut curl, envelope.to_string()).json()["result"]["decision"].clone()
        };
        assert_eq!(["ls", "deploy"].map(decide), expected, "{}", String::from_utf8_lossy(groups));
    }
}

#[test]
fn a_rotated_key_is_fetched_when_a_token_names_it() {
    if !has(&["openssl"]) {
        return;
    }
    let sandbox = Sandbox::new();
    let [old, new] = ["old", "new"].map(|id| SigningKey::new(&sandbox, id, "Ed25519"));
    let provider = Provider::start(vec![old.jwk.clone()]);
    let (_served, client) = open(&sandbox, &["--jwt-issuer", &provider.issuer, "--jwt-audience", "acs"]);
    let [by_old, by_new] = [&old, &new].map(|key| key.token("EdDSA", &claims(&provider.issuer, json!({}))));
    call_with(&client, &by_old, "ls").is("allow");
    assert_eq!(provider.state.lock().unwrap().fetches, 1);

    provider.state.lock().unwrap().keys = vec![new.jwk.clone()];
    call_with(&client, &by_new, "ls").is("allow");
    for _ in 0..20 {
        call_with(&client, &by_old, "ls").is_denied("no_principal");
    }
    assert!(provider.state.lock().unwrap().fetches < 10, "each refused token reached the provider");
}

#[test]
fn keys_outlast_the_providers_outage_and_end_when_it_withdraws_them() {
    if !has(&["openssl"]) {
        return;
    }
    let sandbox = Sandbox::new();
    let [old, new] = ["old", "new"].map(|id| SigningKey::new(&sandbox, id, "Ed25519"));
    let provider = Provider::start(vec![old.jwk.clone()]);
    provider.state.lock().unwrap().max_age = 1;
    let (served, client) = open(&sandbox, &["--jwt-issuer", &provider.issuer, "--jwt-audience", "acs"]);
    let token = old.token("EdDSA", &claims(&provider.issuer, json!({})));

    provider.state.lock().unwrap().is_down = true;
    eventually("the outage is logged", || served.stderr().contains("HTTP 503").then_some(()));
    assert_shows(&client, "jwks_problem", true);
    assert_eq!(client.get("/readyz").0, 200);
    call_with(&client, &token, "ls").is("allow");

    provider.state.lock().unwrap().keys = vec![new.jwk.clone()];
    provider.state.lock().unwrap().is_down = false;
    eventually("the key is withdrawn", || {
        (call_with(&client, &token, "ls").result()["decision"] == "deny").then_some(())
    });
    assert_shows(&client, "jwks_problem", false);
}

#[test]
fn a_discovery_document_that_cannot_be_trusted_stops_the_start() {
    crate::support::isolated(|| {
        let sandbox = Sandbox::new();
        let in_clear = format!("http://{}/keys", crate::support::BEYOND);
        for (member, value, cause) in [
            ("issuer", "https://other.example", "jwt_issuer must equal"),
            ("jwks_uri", &in_clear, "no jwks_uri that is an https URL"),
            ("unrelated", "", "it holds no signing key"),
        ] {
            let provider = Provider::start(Vec::new());
            provider.state.lock().unwrap().document[member] = value.into();
            let args = ["--port", "0", "--jwt-issuer", &provider.issuer, "--jwt-audience", "acs"];
            run(&mut guardian(&sandbox, &args), "").exits(2).says(cause);
        }
    });
}

#[test]
fn a_managed_tree_is_built_without_a_token_and_a_token_confirms_a_device() {
    if !has(&["openssl"]) {
        return;
    }
    let sandbox = Sandbox::new();
    let key = SigningKey::new(&sandbox, "k", "P-256");
    let (served, _) = serve(&sandbox, &[&key.jwk], &[]);
    sandbox.write("project/programs/acs-cursor", "");
    let build = |key: &str| {
        sandbox.key(key);
        let tree =
            ["install", "cursor", "--managed", "--root", "tree", "--programs", "programs", "--guardian", &served.url];
        sandbox.acs(&[&tree[..], &["--key-id", "test", "--secret-file", &format!("../{key}.key")]].concat())
    };
    build("other").exits(1);
    build("test").exits(0).says("set token_file");
    sandbox.write("project/tree/etc/acs/config.toml", "[hook]\ntoken_file = '~/sso-token'");
    build("test").exits(0).says("their own token_file");

    let laptop = Sandbox::new();
    laptop.write("project/token", sandbox.acs(&["invite"]).exits(0).stdout);
    laptop
        .acs(&["enroll", &served.url, "--token-file", "token", "--identity-token-file", "sso"])
        .exits(0)
        .says("unverified");
    laptop.write("project/sso", key.token("ES256", &claims(ISSUER, json!({"groups": ["staff"]}))));
    laptop.acs(&["sync"]).exits(0);
    let device = sandbox.acs(&["devices", "--json"]).exits(0).json();
    assert_eq!(
        [&device["owner"], &device["verified"], &device["groups"]],
        [&json!("00u1a2b3c"), &json!(true), &json!(["staff"])]
    );
}
