//! A server that speaks Streamable HTTP. A request is sent once, and never again.

use std::io::{self, BufReader, Read};
use std::time::{Duration, Instant};

use acs_client::{Network, Watch};
use anyhow::Result;
use hyper::header::{self, HeaderValue};
use hyper::{HeaderMap, Method, Request, StatusCode, Uri};
use parking_lot::Mutex;
use serde_json::Value;
use ureq::{Agent, BodyReader};

use crate::events::Event;
use crate::headers::{self, EVENT_STREAM, JSON};
use crate::link::Loss;
use crate::message::{MAX_BYTES, Message};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const SEND_TIMEOUT: Duration = Duration::from_secs(60);
/// Servers close an idle connection after some five seconds. A call that met that moment would be in doubt.
const MAX_IDLE: Duration = Duration::from_secs(1);
const MAX_IDLE_AGENTS: usize = 32;

pub(crate) struct Upstream {
    url: Uri,
    network: Network,
    credentials: HeaderMap,
    /// Each makes one request at a time, so that its watch is about that request.
    idle: Mutex<Vec<(Agent, Watch)>>,
}

/// The server's reply, with its body still to be read.
pub(crate) struct Reply<'u> {
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    body: BufReader<BodyReader<'static>>,
    agent: (Agent, Watch),
    upstream: &'u Upstream,
}

impl Upstream {
    pub(crate) fn new(url: Uri, network: Network, credentials: HeaderMap) -> Result<Self> {
        let upstream = Self { url, network, credentials, idle: Mutex::default() };
        let first = upstream.new_agent()?;
        upstream.idle.lock().push(first);
        Ok(upstream)
    }

    /// Without its path, in which some services put the secret.
    pub(crate) fn shown_url(&self) -> String {
        let authority = self.url.authority().map(ToString::to_string).unwrap_or_default();
        format!("{}://{authority}", self.url.scheme_str().unwrap_or_default())
    }

    pub(crate) fn path(&self) -> &str {
        self.url.path()
    }

    /// Sends a request with the credentials. It waits, for the head and later for the body, as long as `is_wanted`.
    pub(crate) fn send(
        &self,
        method: Method,
        mut headers: HeaderMap,
        message: Option<&Message>,
        is_wanted: impl Fn() -> bool + Send + 'static,
    ) -> Result<Reply<'_>, Loss> {
        let idle = self.idle.lock().pop();
        let (agent, watch) =
            idle.map_or_else(|| self.new_agent(), Ok).map_err(|error| Loss::NotSent(error.to_string()))?;
        headers.extend(self.credentials.clone());
        headers.entry(header::ACCEPT).or_insert(HeaderValue::from_static("application/json, text/event-stream"));
        headers.extend(message.map(|_| (header::CONTENT_TYPE, HeaderValue::from_static(JSON))));
        let (mut head, ()) = Request::new(()).into_parts();
        head.method = method;
        head.uri = self.url.clone();
        head.headers = headers;

        watch.begin(is_wanted);
        let sent = match message {
            Some(message) => agent.run(Request::from_parts(head, message.text())),
            None => agent.run(Request::from_parts(head, ())),
        };
        let (head, body) = sent.map_err(|error| self.loss(&error, watch.end()))?.into_parts();
        let body = BufReader::with_capacity(64 << 10, body.into_reader());
        Ok(Reply { status: head.status, headers: head.headers, body, agent: (agent, watch), upstream: self })
    }

    /// Sends a message that has no response, and returns whether it arrived within `time`.
    pub(crate) fn notify(&self, headers: HeaderMap, message: &Message, time: Duration) -> bool {
        let deadline = Instant::now() + time;
        self.send(Method::POST, headers, Some(message), move || Instant::now() < deadline).is_ok()
    }

    fn new_agent(&self) -> Result<(Agent, Watch)> {
        let watch = Watch::default();
        let agent = self.network.watched_agent(&self.url, watch.clone(), |config| {
            config
                .user_agent(concat!("acs-mcp/", env!("CARGO_PKG_VERSION")))
                .timeout_resolve(Some(CONNECT_TIMEOUT))
                .timeout_connect(Some(CONNECT_TIMEOUT))
                .timeout_send_body(Some(SEND_TIMEOUT))
                .max_idle_age(MAX_IDLE)
        })?;
        Ok((agent, watch))
    }

    /// Only an error of the system is quoted. Another may quote the server, and so a credential.
    fn loss(&self, error: &ureq::Error, was_sent: bool) -> Loss {
        let cause = match error {
            ureq::Error::Io(error) => error.to_string(),
            ureq::Error::Rustls(error) => error.to_string(),
            ureq::Error::Timeout(_) => "it timed out".to_owned(),
            ureq::Error::HostNotFound => "its name is not known".to_owned(),
            _ => "it does not speak HTTP".to_owned(),
        };
        if was_sent {
            Loss::Unanswered(format!("the connection to {} was lost ({cause})", self.shown_url()))
        } else {
            Loss::NotSent(format!("{} is unreachable ({cause})", self.shown_url()))
        }
    }
}

impl Reply<'_> {
    pub(crate) fn is_stream(&self) -> bool {
        self.status.is_success() && headers::has_type(&self.headers, EVENT_STREAM)
    }

    /// The next event of a stream, or `None` at its end.
    pub(crate) fn event(&mut self) -> io::Result<Option<Event>> {
        Event::read(&mut self.body)
    }

    /// Gives a stream that has no more to say a moment to end, so that its connection can serve the next request.
    pub(crate) fn finish(&mut self) {
        let deadline = Instant::now() + Duration::from_millis(50);
        self.agent.1.begin(move || Instant::now() < deadline);
        drop(io::copy(&mut self.body, &mut io::sink()));
    }

    /// The body of any other reply.
    pub(crate) fn whole(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if (&mut self.body).take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_BYTES {
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it is over {} MiB", MAX_BYTES >> 20)));
        }
        Ok(bytes)
    }

    /// Whether it says that the session is unknown. MCP says to answer 404, and the reference servers answer 400.
    pub(crate) fn has_lost_session(&self, had_session: bool, body: &[u8]) -> bool {
        let is_about_session = || {
            let response: Value = serde_json::from_slice(body).unwrap_or_default();
            response["error"]["message"] == "Bad Request: No valid session ID provided"
        };
        had_session
            && (self.status == StatusCode::NOT_FOUND || (self.status == StatusCode::BAD_REQUEST && is_about_session()))
    }

    /// What became of a request that this reply holds no response to. Only a refusal at the door proves that it did
    /// not run.
    pub(crate) fn loss(&self, has_lost_session: bool) -> Loss {
        let status = self.status;
        if has_lost_session {
            Loss::NotSent("the server no longer knows this session, as after a restart".into())
        } else if [StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN].contains(&status) {
            Loss::NotSent(format!("the server refused the credentials (HTTP {status})"))
        } else {
            Loss::Unanswered(format!("the server's reply (HTTP {status}) held no response"))
        }
    }
}

impl Drop for Reply<'_> {
    fn drop(&mut self) {
        self.agent.1.end();
        let mut idle = self.upstream.idle.lock();
        if idle.len() < MAX_IDLE_AGENTS {
            idle.push(self.agent.clone());
        }
    }
}

/// A reply that broke off, or was too large.
pub(crate) fn cut_short(error: &io::Error) -> Loss {
    let cause = if error.kind() == io::ErrorKind::FileTooLarge { error.to_string() } else { error.kind().to_string() };
    Loss::Unanswered(format!("the server's reply could not be read ({cause})"))
}
