//! A mock identity provider. Its keys and signatures come from the `openssl` program.

use std::fs;
use std::sync::{Arc, Mutex};

use acs_tests::{Client, Reply, Sandbox};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use crate::support::{mock, sh};

pub(crate) struct SigningKey<'a> {
    sandbox: &'a Sandbox,
    id: String,
    pub(crate) jwk: Value,
}

/// Serves a discovery document and a JWKS on loopback.
pub(crate) struct Provider {
    pub(crate) issuer: String,
    pub(crate) state: Arc<Mutex<Published>>,
}

#[derive(Default)]
pub(crate) struct Published {
    pub(crate) document: Value,
    pub(crate) keys: Vec<Value>,
    pub(crate) max_age: u32,
    pub(crate) is_down: bool,
    pub(crate) fetches: usize,
}

pub(crate) fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

/// The bytes of one coordinate, and of each half of a signature.
fn width(curve: &str) -> usize {
    curve[2..].parse::<usize>().unwrap().div_ceil(8)
}

impl<'a> SigningKey<'a> {
    /// `kind` is `RSA-2048`, `P-256` or the like, or `Ed25519`.
    pub(crate) fn new(sandbox: &'a Sandbox, id: &str, kind: &str) -> Self {
        let options = match kind.split_once('-') {
            Some(("RSA", bits)) => format!("RSA -pkeyopt rsa_keygen_bits:{bits}"),
            Some(_) => format!("EC -pkeyopt ec_paramgen_curve:{kind}"),
            None => kind.into(),
        };
        sh(sandbox, &format!("openssl genpkey -algorithm {options} -out {id}.pem"));
        sh(sandbox, &format!("openssl pkey -in {id}.pem -pubout -outform DER -out {id}.der"));
        let public = fs::read(sandbox.project.join(format!("{id}.der"))).unwrap();
        let last = |count: usize| &public[public.len() - count..];
        let mut jwk = match kind.split_once('-') {
            Some(("RSA", _)) => {
                let modulus = sh(sandbox, &format!("openssl rsa -in {id}.pem -noout -modulus | cut -d= -f2")).stdout;
                json!({"kty": "RSA", "n": encode(hex::decode(modulus.trim()).unwrap()), "e": "AQAB"})
            }
            Some(_) => {
                let (x, y) = last(2 * width(kind)).split_at(width(kind));
                json!({"kty": "EC", "crv": kind, "x": encode(x), "y": encode(y)})
            }
            None => json!({"kty": "OKP", "crv": kind, "x": encode(last(32))}),
        };
        jwk["kid"] = id.into();
        Self { sandbox, id: id.into(), jwk }
    }

    pub(crate) fn token(&self, algorithm: &str, claims: &Value) -> String {
        self.token_with(&json!({"alg": algorithm, "kid": self.id}), claims)
    }

    pub(crate) fn token_with(&self, header: &Value, claims: &Value) -> String {
        let message = format!("{}.{}", encode(header.to_string()), encode(claims.to_string()));
        self.sandbox.write("project/message", &message);
        let options = match header["alg"].as_str().unwrap().split_at(2) {
            ("Ed", _) => String::new(),
            ("PS", bits) => format!("-digest sha{bits} -pkeyopt rsa_padding_mode:pss -pkeyopt rsa_pss_saltlen:digest"),
            (_, bits) => format!("-digest sha{bits}"),
        };
        sh(
            self.sandbox,
            &format!("openssl pkeyutl -sign -rawin -inkey {}.pem -in message -out signature {options}", self.id),
        );
        let signature = if self.jwk["kty"] == "EC" {
            // OpenSSL writes the two numbers as DER, and a JWS has them side by side.
            let numbers = sh(self.sandbox, "openssl asn1parse -inform DER -in signature | sed -n 's/.*INTEGER *://p'");
            let digits = 2 * width(self.jwk["crv"].as_str().unwrap());
            numbers.stdout.lines().flat_map(|number| hex::decode(format!("{number:0>digits$}")).unwrap()).collect()
        } else {
            fs::read(self.sandbox.project.join("signature")).unwrap()
        };
        format!("{message}.{}", encode(signature))
    }
}

impl Provider {
    pub(crate) fn start(keys: Vec<Value>) -> Self {
        let state = Arc::new(Mutex::new(Published { keys, ..Published::default() }));
        let served = state.clone();
        let address = mock(move |request| {
            let mut state = served.lock().unwrap();
            match request.split(' ').nth(1) {
                _ if state.is_down => ("503 Service Unavailable".into(), String::new()),
                Some("/tenant/.well-known/openid-configuration") => ("200 OK".into(), state.document.to_string()),
                Some("/keys") => {
                    state.fetches += 1;
                    let head = format!("200 OK\r\ncache-control: public, max-age={}", state.max_age);
                    (head, json!({"keys": state.keys}).to_string())
                }
                _ => ("404 Not Found".into(), String::new()),
            }
        });
        let issuer = format!("http://{address}/tenant/");
        state.lock().unwrap().document = json!({"issuer": issuer, "jwks_uri": format!("http://{address}/keys")});
        Self { issuer, state }
    }
}

/// Claims that are good for ten minutes, with `more` laid over them.
pub(crate) fn claims(issuer: &str, more: Value) -> Value {
    let mut claims = json!({"iss": issuer, "aud": "acs", "sub": "00u1a2b3c", "exp": now() + 600});
    claims.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    claims
}

pub(crate) fn now() -> i64 {
    acs_config::now().millis() / 1000
}

/// Sends a shell call with this bearer token.
pub(crate) fn call_with(client: &Client, token: &str, command: &str) -> Reply {
    let mut client = client.clone();
    client.headers = vec![("authorization".into(), format!("Bearer {token}"))];
    client.shell(command)
}
