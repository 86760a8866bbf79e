//! The principal comes from the provider, and never from the envelope.

use acs_tests::Client;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};

use crate::rig::Rig;

const RULES: &str = "[[rule]]\nid = 'interns'\ngroup = 'interns'\ncommand = 'ls'\ndecision = 'deny'\n";

/// A new P-256 key: a PKCS#8 header, then 32 random bytes.
fn signing_key() -> EncodingKey {
    let header = "3041020100301306072a8648ce3d020106082a8648ce3d030107042730250201010420";
    EncodingKey::from_ec_der(&hex::decode(format!("{header}{}", acs_config::secret::generate().unwrap())).unwrap())
}

fn with_headers(client: &Client, headers: &[(&str, &str)]) -> Client {
    let mut client = client.clone();
    client.headers = headers.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    client
}

#[test]
fn a_token_must_be_signed_current_and_meant_for_this_guardian() {
    let rig = Rig::sqlite();
    let key = signing_key();
    rig.sandbox.write(".config/acs/rules.toml", RULES);
    let publish = |key| {
        rig.sandbox.write(
            "project/jwks.json",
            json!({"keys": [Jwk::from_encoding_key(key, Algorithm::ES256).unwrap()]}).to_string(),
        )
    };
    publish(&key);
    let (_served, client) =
        rig.start(&["--jwt-issuer", "https://id.example", "--jwt-audience", "acs", "--jwks-file", "jwks.json"]);
    let now = acs_config::now().millis() / 1000;
    let bearer = |algorithm, key: &EncodingKey, (name, value): (&str, Value)| {
        let mut claims = json!({"iss": "https://id.example", "aud": "acs", "sub": "dev@example.com", "exp": now + 600});
        claims[name] = value;
        format!("Bearer {}", jsonwebtoken::encode(&Header::new(algorithm), &claims, key).unwrap())
    };
    let call = |token: &str| with_headers(&client, &[("authorization", token)]).shell("ls");
    let good = bearer(Algorithm::ES256, &key, ("groups", json!(["staff"])));

    assert_eq!(rig.receipt(&call(&good).is("allow"))["principal"], "dev@example.com");
    call(&bearer(Algorithm::ES256, &key, ("groups", json!(["interns"])))).is_denied("interns");
    call(&bearer(Algorithm::ES256, &key, ("exp", (now - 60).into()))).is_denied("principal_expired");
    for wrong in
        [("iss", json!("x")), ("aud", json!("x")), ("exp", json!(null)), ("nbf", json!(now + 600)), ("sub", json!(""))]
    {
        call(&bearer(Algorithm::ES256, &key, wrong)).is_denied("no_principal");
    }
    call(&bearer(Algorithm::HS256, &EncodingKey::from_secret(&[1; 32]).unwrap(), ("x", json!(1))))
        .is_denied("no_principal");
    client.shell("ls").is_denied("no_principal");
    with_headers(&client, &[("authorization", &good), ("authorization", &good)])
        .shell("ls")
        .is_denied("identity_refused");

    let rotated = signing_key();
    let fresh = bearer(Algorithm::ES256, &rotated, ("x", json!(1)));
    call(&fresh).is_denied("no_principal");
    publish(&rotated);
    call(&fresh).is("allow");
}

#[test]
fn a_trusted_proxy_names_the_principal_once() {
    let rig = Rig::sqlite();
    rig.sandbox.write(".config/acs/rules.toml", RULES);
    let (_served, client) = rig.start(&["--identity-header", "X-User", "--groups-header", "X-Groups"]);
    assert_eq!(rig.receipt(&with_headers(&client, &[("x-user", "dev")]).shell("ls").is("allow"))["principal"], "dev");
    with_headers(&client, &[("x-user", "dev"), ("x-groups", "staff, interns")]).shell("ls").is_denied("interns");
    with_headers(&client, &[("x-user", "dev"), ("x-user", "root")]).shell("ls").is_denied("identity_refused");
    assert_eq!(rig.receipt(&client.shell("ls").is_denied("no_principal"))["principal"], Value::Null);
}

#[test]
fn by_default_the_keys_owner_acts_in_the_guardians_own_environment() {
    let rig = Rig::sqlite();
    let rule = "[[rule]]\nid = 'r'\nprincipal = 'test'\nenvironment = 'staging'\ncommand = 'ls'\ndecision = 'deny'\n";
    rig.sandbox.write(".config/acs/rules.toml", rule);
    let (_served, client) = rig.start(&["--environment", "staging"]);
    let mut envelope = client.call_envelope("Bash", json!({"command": "ls"}));
    envelope["params"]["metadata"]["environment"] = "development".into();
    envelope["params"]["metadata"]["user_context"] = json!({"user_id": "someone else"});
    client.send(envelope).is_denied("r");
}

#[test]
fn a_rule_that_no_provider_can_satisfy_and_half_a_provider_stop_the_start() {
    let rig = Rig::sqlite();
    rig.acs(&["guardian", "serve", "--port", "0", "--jwt-issuer", "x"]).exits(2).says("jwks_file");
    rig.sandbox.write(".config/acs/rules.toml", RULES);
    rig.acs(&["guardian", "serve", "--port", "0"]).exits(2).says("interns");
}
