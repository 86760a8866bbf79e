//! Certificates as `openssl` makes them. The hook must take those that `curl` takes, and no others.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use acs_client::Network;
use acs_client::tls::Roots;
use acs_tests::{Sandbox, Served, run};

use crate::support::{assert_blocked, call, configure, guardian, has, isolated, port, sh};

/// `own NAME SUBJECT OPTION…` signs itself. `issued NAME SUBJECT ISSUER EXTENSIONS` is of version 1 if it has none.
const RECIPES: &str = r#"
key="-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
own() { n=$1; s=$2; shift 2; openssl req -x509 $key -keyout $n.key -out $n.crt -subj "/CN=$s" "$@"; }
issued() {
    openssl req -new $key -keyout $1.key -out $1.csr -subj "/CN=$2"
    printf "$4" >$1.ext
    openssl x509 -req -in $1.csr -CA $3.crt -CAkey $3.key -out $1.crt -days ${days:-30} ${4:+-extfile $1.ext}
    cat $3.crt >>$1.crt
}
CA='basicConstraints=critical,CA:TRUE'
HOST=subjectAltName=DNS:localhost
own root Root
"#;

/// Each makes `server.crt`, `server.key` and `ca.crt`, and is good for `localhost` or not.
const CASES: &[(bool, &str)] = &[
    (true, "key='-newkey rsa:2048 -nodes'; own server localhost; cp server.crt ca.crt"),
    (true, "own server x -addext subjectAltName=DNS:localhost; cp server.crt ca.crt"),
    (true, "own server LOCALHOST; cat root.crt server.crt | sed 's/$/\\r/' >ca.crt"),
    (false, "own server elsewhere; cp server.crt ca.crt"),
    (false, "own server localhost -addext subjectAltName=DNS:elsewhere; cp server.crt ca.crt"),
    (false, "own server localhost; own ca localhost"),
    (false, "own server localhost -addext extendedKeyUsage=clientAuth; cp server.crt ca.crt"),
    (false, "own server localhost -addext 1.2.3.4=critical,ASN1:NULL; cp server.crt ca.crt"),
    (true, "issued server x root subjectAltName=DNS:localhost"),
    (true, "issued server x root subjectAltName=DNS:localhost; openssl x509 -in server.crt -out ca.crt"),
    (true, "issued server localhost root ''"),
    (true, "issued server localhost root basicConstraints=CA:FALSE"),
    (true, "issued middle Middle root $CA; issued server localhost middle ''"),
    (false, "issued server elsewhere root ''"),
    (false, "days=-1; issued middle Middle root $CA; days=1; issued server localhost middle ''"),
    (false, "issued server localhost root ''; own ca Root"),
    (false, "issued middle Middle root ''; issued server localhost middle ''"),
    (false, "issued middle Middle root basicConstraints=CA:FALSE; issued server localhost middle ''"),
    (false, "issued middle Middle root \"$CA\\nkeyUsage=digitalSignature\"; issued server localhost middle ''"),
    (false, "issued top Top root $CA,pathlen:0; issued middle Middle top $CA; issued server localhost middle ''"),
    (true, "issued middle Middle root $CA; issued server x middle $HOST"),
    (false, "issued middle Middle root \"$CA\\nkeyUsage=digitalSignature\"; issued server x middle $HOST"),
    (false, "own server localhost -addext keyUsage=keyCertSign; cp server.crt ca.crt"),
    // Trusting one server does not make it an authority.
    (false, "issued pin other root ''; openssl x509 -in pin.crt -out ca.crt; issued server localhost pin ''"),
    (
        false,
        "issued pin other root basicConstraints=CA:FALSE; openssl x509 -in pin.crt -out ca.crt; issued server x pin $HOST",
    ),
    (
        false,
        "days=-1; issued old Old root $CA; days=1; openssl x509 -in old.crt -out ca.crt; issued server x old $HOST",
    ),
];

fn make(sandbox: &Sandbox, recipe: &str) {
    sh(sandbox, &format!("{RECIPES}\ncp root.crt ca.crt\n{recipe}"));
}

fn serve(sandbox: &Sandbox) -> (Served, String) {
    let args = ["--port", "0", "--tls-cert", "server.crt", "--tls-key", "server.key"];
    let served = Served::start(&mut guardian(sandbox, &args));
    let origin = format!("https://localhost:{}", port(&served));
    (served, origin)
}

fn curl_takes(sandbox: &Sandbox, origin: &str, args: &[&str]) -> bool {
    let ran = run(sandbox.command("curl").args(args).arg(format!("{origin}/healthz")), "");
    assert!(matches!(ran.code, Some(0 | 35 | 60)), "{ran:?}");
    ran.code == Some(0)
}

#[test]
fn a_ca_file_means_what_it_means_to_curl() {
    if !has(&["curl", "openssl"]) {
        return;
    }
    for &(is_good, recipe) in CASES {
        let sandbox = Sandbox::new();
        make(&sandbox, recipe);
        let (_served, origin) = serve(&sandbox);
        assert_eq!(curl_takes(&sandbox, &origin, &["--cacert", "ca.crt"]), is_good, "curl: {recipe}");
        configure(&sandbox, &format!("{origin}/acs"), "ca_file = '~/project/ca.crt'");
        let reply = call(&sandbox, true, &[]);
        assert_eq!(reply.is_empty(), is_good, "{recipe}: {reply}");
        assert!(is_good || reply.contains("invalid peer certificate"), "{recipe}: {reply}");
    }
}

#[test]
fn a_common_name_does_not_get_around_a_name_constraint() {
    if !has(&["openssl"]) {
        return;
    }
    let sandbox = Sandbox::new();
    make(
        &sandbox,
        "issued middle M root \"$CA\\nnameConstraints=permitted;DNS:a.test\"; issued server localhost middle ''",
    );
    let (_served, origin) = serve(&sandbox);
    configure(&sandbox, &format!("{origin}/acs"), "ca_file = '~/project/ca.crt'");
    assert_blocked(&call(&sandbox, true, &[]), "invalid peer certificate");
}

/// What our client gets from `openssl s_server`, which serves the certificate of `recipe` whatever it is.
fn get_from_openssl(recipe: &str, protocol: &str) -> Result<u16, ureq::Error> {
    let sandbox = Sandbox::new();
    make(&sandbox, recipe);
    let mut command = sandbox.command("openssl");
    command.args(["s_server", "-www", "-accept", "127.0.0.1:0", "-cert", "server.crt", "-key", "server.key", protocol]);
    let mut server = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map_while(Result::ok);
    let port = lines.find_map(|line| line.strip_prefix("ACCEPT 127.0.0.1:").map(String::from)).unwrap();

    let mut network = Network::from_variables(&acs_client::no_variable);
    network.roots = Roots::from_file(&sandbox.project.join("ca.crt")).unwrap();
    let url = acs_client::parse_url(&format!("https://localhost:{port}/")).unwrap();
    let reply = network.agent(&url, |config| config).unwrap().get(&url).call();
    server.kill().unwrap();
    server.wait().unwrap();
    reply.map(|reply| reply.status().as_u16())
}

#[test]
fn openssls_own_server_is_reached_with_a_version_1_certificate_by_either_protocol_until_that_expires() {
    if !has(&["openssl"]) {
        return;
    }
    for (protocol, key) in [("-tls1_2", ":"), ("-tls1_2", "key='-newkey rsa:2048 -nodes'"), ("-tls1_3", ":")] {
        let status = get_from_openssl(&format!("{key}; issued server localhost root ''"), protocol);
        assert_eq!(status.unwrap(), 200, "{protocol} {key}");
    }
    let refusal = get_from_openssl("days=-1; issued server localhost root ''", "-tls1_3").unwrap_err();
    assert!(refusal.to_string().contains("invalid peer certificate"), "{refusal}");
}

#[test]
fn a_key_that_is_not_the_certificates_stops_the_start() {
    if !has(&["openssl"]) {
        return;
    }
    let sandbox = Sandbox::new();
    make(&sandbox, "issued server localhost root ''");
    let args = ["--port", "0", "--tls-cert", "server.crt", "--tls-key", "root.key"];
    run(&mut guardian(&sandbox, &args), "").exits(2).says("it is not the key of server.crt");
}

#[test]
fn the_systems_roots_are_trusted_and_a_repository_cannot_choose_them() {
    if !has(&["curl", "openssl"]) {
        return;
    }
    isolated(|| {
        let sandbox = Sandbox::new();
        make(
            &sandbox,
            "issued server x root subjectAltName=DNS:localhost; own other Other; mkdir more; cp ca.crt more",
        );
        let (_served, origin) = serve(&sandbox);
        configure(&sandbox, &format!("{origin}/acs"), "");
        assert!(!curl_takes(&sandbox, &origin, &[]));
        for variable in [("SSL_CERT_FILE", "ca.crt"), ("SSL_CERT_DIR", "more")] {
            assert_blocked(&call(&sandbox, true, &[variable]), "UnknownIssuer");
            assert_eq!(call(&sandbox, false, &[variable]), "");
        }
        assert_blocked(&call(&sandbox, false, &[("SSL_CERT_FILE", "missing.crt")]), "missing.crt");

        // Only this namespace sees the mount.
        let bundle = acs_config::os::root_bundle().unwrap().display();
        sh(&sandbox, &format!("cat {bundle} ca.crt >bundle.crt; mount --bind bundle.crt {bundle}"));
        assert!(curl_takes(&sandbox, &origin, &[]));
        assert_eq!(call(&sandbox, true, &[("SSL_CERT_FILE", "other.crt")]), "");
        configure(&sandbox, &format!("{origin}/acs"), "ca_file = '~/project/other.crt'");
        assert_blocked(&call(&sandbox, true, &[]), "UnknownIssuer");
    });
}

#[test]
fn a_guardian_refuses_an_expired_certificate_and_takes_a_new_one_as_it_runs() {
    if !has(&["openssl", "curl"]) {
        return;
    }
    let sandbox = Sandbox::new();
    make(&sandbox, "days=-1; issued server x root $HOST");
    let args = ["--port", "0", "--tls-cert", "server.crt", "--tls-key", "server.key"];
    run(&mut guardian(&sandbox, &args), "").exits(2).says("expired on");

    make(&sandbox, "days=1; issued server x root $HOST; cp ca.crt first.crt");
    let (_served, origin) = serve(&sandbox);
    let health = |roots: &str| sh(&sandbox, &format!("curl --cacert {roots} {origin}/healthz")).json();
    assert!(health("first.crt")["tls_problem"].is_string());
    make(&sandbox, "issued server x root $HOST");
    assert!(health("ca.crt")["tls_problem"].is_null());
    assert!(!curl_takes(&sandbox, &origin, &["--cacert", "first.crt"]));
    sandbox.write("project/server.key", "half a key");
    assert!(health("ca.crt")["tls_problem"].is_string());
}
