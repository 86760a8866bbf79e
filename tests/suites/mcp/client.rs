//! A bare MCP client on either transport, which can also send what no SDK would.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use acs_tests::Served;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

pub(crate) struct Client {
    pub(crate) transport: Transport,
    incoming: Receiver<String>,
    /// All that it has been sent.
    pub(crate) seen: Vec<String>,
    last_id: u64,
}

pub(crate) enum Transport {
    Stdio { proxy: Child, stderr: NamedTempFile },
    Http { proxy: Served, headers: Arc<Mutex<Vec<(String, String)>>>, arrivals: Sender<String> },
}

impl Client {
    pub(crate) fn over_stdio(command: &mut Command) -> Self {
        let stderr = NamedTempFile::new().unwrap();
        let mut proxy =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr.reopen().unwrap()).spawn().unwrap();
        let (arrivals, incoming) = mpsc::channel();
        let output = BufReader::new(proxy.stdout.take().unwrap());
        thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| arrivals.send(line)));
        Self { transport: Transport::Stdio { proxy, stderr }, incoming, seen: Vec::new(), last_id: 0 }
    }

    pub(crate) fn over_http(proxy: Served, token: &str) -> Self {
        let (arrivals, incoming) = mpsc::channel();
        let headers = Arc::new(Mutex::new(vec![("authorization".to_owned(), format!("Bearer {token}"))]));
        Self { transport: Transport::Http { proxy, headers, arrivals }, incoming, seen: Vec::new(), last_id: 0 }
    }

    /// Opens a session of the older family.
    pub(crate) fn initialize(&mut self) {
        if let Transport::Http { headers, .. } = &self.transport {
            headers.lock().unwrap().truncate(1);
        }
        let about = json!({"name": "tester", "version": "1"});
        let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about});
        let response = self.request("initialize", params);
        assert_eq!(response["result"]["serverInfo"]["name"], "scripted", "{response}\n{}", self.stderr());
        self.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    }

    pub(crate) fn send(&mut self, message: &Value) {
        self.send_text(&message.to_string());
    }

    pub(crate) fn send_text(&mut self, text: &str) {
        match &mut self.transport {
            Transport::Stdio { proxy, .. } => writeln!(proxy.stdin.as_mut().unwrap(), "{text}").unwrap(),
            Transport::Http { proxy, headers, arrivals } => {
                let (url, text, headers, arrivals) =
                    (proxy.url.clone(), text.to_owned(), headers.clone(), arrivals.clone());
                thread::spawn(move || post(&url, &text, &headers, &arrivals));
            }
        }
    }

    /// Sends a request without waiting, and returns its id.
    pub(crate) fn start(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.send(&json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}));
        self.last_id.into()
    }

    #[track_caller]
    pub(crate) fn next_text(&mut self) -> String {
        let text = self.incoming.recv_timeout(Duration::from_secs(60));
        let text = text.unwrap_or_else(|error| panic!("{error} after {:?}\n{}", self.seen.last(), self.stderr()));
        self.seen.push(text.clone());
        text
    }

    #[track_caller]
    pub(crate) fn next(&mut self) -> Value {
        serde_json::from_str(&self.next_text()).unwrap()
    }

    /// Passes over notifications.
    #[track_caller]
    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.start(method, params);
        loop {
            let message = self.next();
            if message.get("method").is_none() {
                assert!(message["id"] == id || message["id"].is_null(), "{message}");
                return message;
            }
        }
    }

    #[track_caller]
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    pub(crate) fn pid(&self) -> u32 {
        match &self.transport {
            Transport::Stdio { proxy, .. } => proxy.id(),
            Transport::Http { proxy, .. } => proxy.pid(),
        }
    }

    /// The proxy's own messages.
    pub(crate) fn stderr(&self) -> String {
        match &self.transport {
            Transport::Stdio { stderr, .. } => fs::read_to_string(stderr).unwrap(),
            Transport::Http { proxy, .. } => proxy.stderr(),
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        match &mut self.transport {
            // Waiting closes its input first.
            Transport::Stdio { proxy, .. } => drop(proxy.wait()),
            Transport::Http { proxy, .. } => proxy.kill(),
        }
    }
}

fn post(url: &str, text: &str, headers: &Mutex<Vec<(String, String)>>, arrivals: &Sender<String>) {
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
    let mut request =
        agent.post(url).content_type("application/json").header("accept", "application/json, text/event-stream");
    for (name, value) in headers.lock().unwrap().iter() {
        request = request.header(name, value);
    }
    // A test may end while a request is open.
    let Ok(response) = request.send(text) else { return };
    let header = |name: &str| response.headers().get(name).map(|value| value.to_str().unwrap().to_owned());
    headers.lock().unwrap().extend(header("mcp-session-id").map(|id| ("mcp-session-id".to_owned(), id)));
    let is_stream = header("content-type").is_some_and(|kind| kind == "text/event-stream");
    let mut body = BufReader::new(response.into_body().into_reader());
    if is_stream {
        let events =
            body.lines().map_while(Result::ok).filter_map(|line| Some(line.strip_prefix("data: ")?.to_owned()));
        drop(events.filter(|data| !data.is_empty()).try_for_each(|data| arrivals.send(data)));
        return;
    }
    let mut whole = String::new();
    if body.read_to_string(&mut whole).is_ok_and(|length| length > 0) {
        drop(arrivals.send(whole));
    }
}

/// The first text of a tool's result.
#[track_caller]
pub(crate) fn text(response: &Value) -> &str {
    response["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {response}"))
}

/// Asserts that a call came back as a tool error with `words` in it, and returns its text.
#[track_caller]
pub(crate) fn tool_error(response: &Value, words: &str) -> String {
    assert!(response["result"]["isError"] == true && text(response).contains(words), "no {words:?} in {response}");
    text(response).to_owned()
}
