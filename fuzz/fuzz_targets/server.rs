//! What a company's Guardian reads besides steps: devices' requests, the operators' API, the console, and who is
//! signed in. No request may break the store.
//!
//! An input holds requests, with an empty line between them. Each is a path, and on the next line a body if it is
//! posted. It is sent as an admin and as an enrolled device, to a Guardian in this process. In place of a path:
//!
//! | Word | The lines that follow |
//! |---|---|
//! | `jwt` | A JWKS, a token's header and its claims. They are signed, unless a signature follows |
//! | `proxy` | The values of a proxy's headers for the principal and the groups |

#![no_main]

use std::fs;
use std::io::ErrorKind;
use std::sync::{LazyLock, Mutex};

use acs_config::GuardianConfig;
use acs_core::{SessionKey, Timestamp, canonical};
use acs_guardian::keys::{self, Role};
use acs_guardian::{Builder, Server, principal_of};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use hyper::{HeaderMap, Request, Response, StatusCode};
use ring::signature::Ed25519KeyPair;
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};
use ureq::Agent;

/// Its store is in memory, and listings slow down as it grows. So the Guardian is replaced after this many requests.
const REQUESTS: usize = 1000;
const MOST_IN_INPUT: usize = 4;
const NONCE: &str = "0123456789abcdef";

static LIVE: LazyLock<Mutex<Live>> = LazyLock::new(|| Mutex::new(Live::start()));
static ISSUER: LazyLock<Ed25519KeyPair> = LazyLock::new(|| Ed25519KeyPair::from_seed_unchecked(&[7; 32]).unwrap());
static JWKS: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());

struct Live {
    agent: Agent,
    server: Server,
    token: String,
    /// The secret in the console's cookie.
    session: String,
    device: Device,
    requests: usize,
    _folder: TempDir,
}

#[derive(Default, serde::Deserialize)]
struct Device {
    #[serde(rename = "device")]
    id: String,
    issued: Timestamp,
    secret: String,
}

impl Live {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let keys_file = folder.path().join("keys.toml");
        let token = keys::add(&keys_file, "admin", "ann", None, Role::Admin).unwrap();
        let mut config = GuardianConfig::default();
        config.port = Some(0);
        config.keys_file = Some(keys_file);
        let mut live = Self {
            agent: Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false).build().into(),
            server: Builder::new(config).console(acs_console::team_pages).start().unwrap(),
            token,
            session: String::new(),
            device: Device::default(),
            requests: 0,
            _folder: folder,
        };
        live.sign_in();
        live.enrol();
        live
    }

    fn sign_in(&mut self) {
        let reply = self.send("/console/sign-in", Some(&format!("token={}", self.token))).unwrap();
        let cookie = reply.headers()["set-cookie"].to_str().unwrap();
        self.session = cookie.split(['=', ';']).nth(1).unwrap().to_owned();
    }

    fn enrol(&mut self) {
        let invite = self.call("/v1/invite", &json!({}));
        let secret = &invite["token"].as_str().unwrap()["acs_enroll_".len()..][..64];
        let request = json!({"secret": secret, "attempt": "1", "login": "bo", "machine": "m", "only_policy": false});
        self.device = serde_json::from_value(self.call("/fleet/enroll", &request)["credential"].take()).unwrap();
    }

    fn call(&mut self, path: &str, body: &Value) -> Value {
        let reply = self.send(path, Some(&body.to_string())).unwrap();
        assert_eq!(reply.status(), StatusCode::OK, "{}", String::from_utf8_lossy(reply.body()));
        serde_json::from_slice(reply.body()).unwrap()
    }

    /// `None` if no request can have this path. `DEVICE` in it or in the body stands for the device's id.
    fn send(&mut self, path: &str, body: Option<&str>) -> Option<Response<Vec<u8>>> {
        // Without the slash, it could name another host.
        let path = path.strip_prefix('/')?.replace("DEVICE", &self.device.id);
        let method = if body.is_some() { "POST" } else { "GET" };
        let mut sent = body.unwrap_or_default().replace("DEVICE", &self.device.id);
        if body.is_some() && path.starts_with("console") {
            sent += "&csrf=";
            sent += &canonical::hash_bytes(format!("csrf {}", self.session).as_bytes());
        }
        let Device { id, issued, secret } = &self.device;
        let purpose = format!("request {} {NONCE}", path.trim_start_matches("fleet/"));
        let key = SessionKey::derive(id, format!("fleet {secret}").as_bytes(), &purpose);
        let request = Request::builder()
            .method(method)
            .uri(format!("http://{}/{path}", self.server.address()))
            .header("authorization", format!("Bearer {}", self.token))
            .header("cookie", format!("acs_console={}", self.session))
            .header("acs-key-id", format!("{id}.{}", issued.millis()))
            .header("acs-nonce", NONCE)
            .header("acs-signature", key.seal_record(sent.as_bytes()));
        self.requests += 1;
        Some(self.exchange(request.body(sent).ok()?))
    }

    fn exchange(&self, request: Request<String>) -> Response<Vec<u8>> {
        let reply = self.agent.run(request.clone()).and_then(|reply| {
            let (head, mut body) = reply.into_parts();
            Ok(Response::from_parts(head, body.read_to_vec()?))
        });
        match reply {
            // libFuzzer's own alarm.
            Err(ureq::Error::Io(error)) if error.kind() == ErrorKind::Interrupted => self.exchange(request),
            reply => reply.unwrap(),
        }
    }
}

fn serve(path: &str, body: Option<&str>) {
    let mut live = LIVE.lock().unwrap();
    let Some(reply) = live.send(path, body) else { return };
    assert!(!reply.status().is_server_error(), "{path}: {}", String::from_utf8_lossy(reply.body()));
    let is_shut_out = [StatusCode::UNAUTHORIZED, StatusCode::GONE].contains(&reply.status());
    let is_signed_out = path.starts_with("/console/sign-out");
    if is_shut_out || is_signed_out || live.requests > REQUESTS {
        *live = Live::start();
    }
}

fn read_token(lines: &str) {
    let mut lines = lines.lines();
    let (Some(keys), Some(header), Some(claims)) = (lines.next(), lines.next(), lines.next()) else { return };
    let message = [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part)).join(".");
    let sign = || BASE64_URL_SAFE_NO_PAD.encode(ISSUER.sign(message.as_bytes()));
    let signature = lines.next().map_or_else(sign, String::from);

    // With a file of keys, the issuer is never asked.
    fs::write(JWKS.path(), keys).unwrap();
    let mut config = GuardianConfig::default();
    config.jwks_file = Some(JWKS.path().into());
    config.jwt_issuer = Some("issuer".into());
    config.jwt_audience = Some("acs".into());
    config.jwt_groups_claim = Some("realm.groups".into());
    identify(&config, [("authorization", format!("Bearer {message}.{signature}").as_str())]);
}

fn read_proxy_headers(lines: &str) {
    let mut config = GuardianConfig::default();
    config.identity_header = Some("x-user".into());
    config.groups_header = Some("x-groups".into());
    identify(&config, ["x-user", "x-groups"].into_iter().zip(lines.lines()));
}

fn identify<'v>(config: &GuardianConfig, pairs: impl IntoIterator<Item = (&'static str, &'v str)>) {
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        let Ok(value) = value.parse() else { return };
        headers.insert(name, value);
    }
    if let Some(principal) = principal_of(config, &headers) {
        assert!(!principal.id.is_empty() && !principal.id.contains(char::is_control));
    }
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    for request in input.split("\n\n").take(MOST_IN_INPUT) {
        match request.split_once('\n') {
            Some(("jwt", lines)) => read_token(lines),
            Some(("proxy", lines)) => read_proxy_headers(lines),
            Some((path, body)) => serve(path, Some(body)),
            None => serve(request, None),
        }
    }
});
