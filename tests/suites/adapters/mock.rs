//! A Guardian that checks each request's signature, keeps it, and answers as a script says.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use acs_core::{Envelope, Key, SessionKey};
use serde_json::{Value, json};

pub(crate) const HELLO: &str = "handshake/hello";
pub(crate) const START: &str = "steps/sessionStart";
pub(crate) const CALL: &str = "steps/toolCallRequest";
pub(crate) const RESULT: &str = "steps/toolCallResult";

/// What the mock does about one request.
pub(crate) enum Act {
    /// Signs this envelope and sends it.
    Signed(Value),
    /// Sends this status and body as they are.
    Http(u16, Vec<u8>),
    /// Writes these bytes in place of HTTP.
    Raw(Vec<u8>),
    /// Sends the head of a long reply, then a byte now and then.
    Drip,
    /// Says nothing until the client gives up.
    Silence,
}

/// One request, as the script sees it.
#[derive(Clone)]
pub(crate) struct Seen {
    pub(crate) envelope: Value,
    pub(crate) head: String,
    key: SessionKey,
}

impl Seen {
    pub(crate) fn method(&self) -> &str {
        self.envelope["method"].as_str().unwrap()
    }

    pub(crate) fn metadata(&self) -> &Value {
        &self.envelope["params"]["metadata"]
    }

    pub(crate) fn payload(&self) -> &Value {
        &self.envelope["params"]["payload"]
    }

    pub(crate) fn request_id(&self) -> &Value {
        &self.envelope["params"]["request_id"]
    }

    /// The unsigned envelope of the friendliest answer, with `members` laid over its result.
    pub(crate) fn result(&self, members: Value) -> Value {
        let mut result = match self.method() {
            HELLO => json!({
                "negotiated_version": "0.1.0",
                "methods_evaluated": self.payload()["methods_implemented"],
                "selected_transport": self.payload()["transports_supported"][0],
                "timeout_config": { "default_ms": 25_000 },
            }),
            _ => {
                json!({ "type": "final", "acs_version": "0.1.0", "request_id": self.request_id(), "decision": "allow" })
            }
        };
        result.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
        json!({ "jsonrpc": "2.0", "id": self.envelope["id"], "result": result })
    }

    /// The unsigned envelope of an error.
    pub(crate) fn error(&self, code: i64) -> Value {
        json!({ "jsonrpc": "2.0", "id": self.envelope["id"], "error": { "code": code, "message": "scripted" } })
    }

    pub(crate) fn allow(&self) -> Act {
        Act::Signed(self.result(json!({})))
    }

    pub(crate) fn deny(&self, code: &str) -> Act {
        Act::Signed(self.result(json!({ "decision": "deny", "reasoning": "REASON", "reason_codes": [code] })))
    }

    pub(crate) fn sign(&self, mut envelope: Value) -> Vec<u8> {
        let holder = if envelope.get("result").is_some() { "result" } else { "error" };
        self.key.sign(&mut envelope, holder)
    }
}

/// A script that captures nothing, for tables of cases.
pub(crate) type Scripted = fn(&Seen) -> Act;
type Script = Arc<dyn Fn(&Seen) -> Act + Send + Sync>;

struct Shared {
    key: Mutex<Key>,
    script: Mutex<Script>,
    seen: Mutex<Vec<Seen>>,
    is_stopped: AtomicBool,
}

/// The running mock. It allows everything until it is given a script.
pub(crate) struct Mock {
    pub(crate) address: SocketAddr,
    shared: Arc<Shared>,
}

impl Mock {
    pub(crate) fn start(key: Key, tls: Option<Arc<rustls::ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let script: Script = Arc::new(Seen::allow);
        let shared = Arc::new(Shared {
            key: key.into(),
            script: script.into(),
            seen: Mutex::default(),
            is_stopped: false.into(),
        });
        let mock = Self { address: listener.local_addr().unwrap(), shared: shared.clone() };
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten().take_while(|_| !shared.is_stopped.load(Ordering::SeqCst)) {
                let shared = shared.clone();
                let tls = tls.clone();
                // A client that hangs up is what many of the tests are about.
                thread::spawn(move || match tls.map(|tls| rustls::ServerConnection::new(tls).unwrap()) {
                    Some(mut connection) => serve(&mut rustls::Stream::new(&mut connection, &mut stream), &shared),
                    None => serve(&mut stream, &shared),
                });
            }
        });
        mock
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}/acs", self.address)
    }

    pub(crate) fn use_key(&self, key: Key) {
        *self.shared.key.lock().unwrap() = key;
    }

    pub(crate) fn script(&self, script: impl Fn(&Seen) -> Act + Send + Sync + 'static) {
        *self.shared.script.lock().unwrap() = Arc::new(script);
    }

    /// Scripts one method, and allows the rest.
    pub(crate) fn on(&self, method: &'static str, script: impl Fn(&Seen) -> Act + Send + Sync + 'static) {
        self.script(move |seen| if seen.method() == method { script(seen) } else { seen.allow() });
    }

    /// Answers one method with these members in its result.
    pub(crate) fn answer(&self, method: &'static str, members: Value) {
        self.on(method, move |seen| Act::Signed(seen.result(members.clone())));
    }

    /// The requests since this was last asked.
    pub(crate) fn take(&self) -> Vec<Seen> {
        std::mem::take(&mut self.shared.seen.lock().unwrap())
    }

    /// Their methods, without the part before the slash.
    pub(crate) fn take_methods(&self) -> Vec<String> {
        self.take().iter().map(|seen| seen.method().split_once('/').unwrap().1.to_owned()).collect()
    }

    /// The last of them.
    pub(crate) fn take_last(&self) -> Seen {
        self.take().pop().expect("the adapter sent nothing")
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.shared.is_stopped.store(true, Ordering::SeqCst);
        drop(TcpStream::connect(self.address));
    }
}

fn serve(stream: &mut (impl Read + Write), shared: &Shared) -> io::Result<()> {
    let mut reader = BufReader::new(&mut *stream);
    let mut head = String::new();
    while reader.read_line(&mut head)? > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.ok_or(io::ErrorKind::InvalidData)?];
    reader.read_exact(&mut body)?;

    let envelope = Envelope::from(acs_core::json::parse(&body).map_err(io::Error::other)?);
    let key = shared.key.lock().unwrap().for_session(envelope.session_id());
    let is_forged = envelope.is_signed() && envelope.verify(&key).is_err();
    let seen = Seen { envelope: envelope.as_value().clone(), head, key };
    shared.seen.lock().unwrap().push(seen.clone());
    let script = shared.script.lock().unwrap().clone();
    let http = |status: u16, body: &[u8]| {
        [format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len()).as_bytes(), body]
            .concat()
    };
    match if is_forged { Act::Http(200, seen.error(-32004).to_string().into()) } else { script(&seen) } {
        Act::Signed(envelope) => stream.write_all(&http(200, &seen.sign(envelope))),
        Act::Http(status, body) => stream.write_all(&http(status, &body)),
        Act::Raw(bytes) => stream.write_all(&bytes),
        Act::Drip => {
            stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 100000\r\n\r\n")?;
            loop {
                stream.write_all(b" ")?;
                thread::sleep(Duration::from_millis(20));
            }
        }
        Act::Silence => stream.read(&mut [0]).map(drop),
    }
}
