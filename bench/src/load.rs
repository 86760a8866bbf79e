//! A load generator that leaves the processor to the server: requests are built before the clock
//! starts, go over a kept connection, and their replies are checked after it stops.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use acs_core::call::Capability;
use acs_core::{ACS_VERSION, CallContext, Decision, Key, Metadata, Method, Outcome, Request, Sealed, Stamp};
use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::home::{DANGEROUS, HARMLESS};

const READ_TIMEOUT: Duration = Duration::from_secs(60);

/// Whose Guardian it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Maker {
    Us,
    /// It has no handshake and signs nothing.
    CtrlRun,
}

/// What a session sends.
#[derive(Clone, Copy)]
pub(crate) enum Mix {
    /// Shell calls, the costliest ordinary step. One in ten is denied.
    Calls,
    /// Allowed calls, each followed by its result.
    CallsAndResults,
}

pub(crate) struct Session {
    address: String,
    maker: Maker,
    key: Key,
    metadata: Metadata,
}

/// How one burst of load went.
pub(crate) struct Burst {
    pub(crate) elapsed: Duration,
    pub(crate) latencies: Vec<Duration>,
}

struct Prepared {
    sealed: Sealed,
    http: Vec<u8>,
    expected: Decision,
}

struct Reply {
    status: u16,
    body: Vec<u8>,
    latency: Duration,
}

/// One session's part of a burst.
struct Run {
    started: Instant,
    replies: Vec<Reply>,
    ended: Instant,
}

type Connection = BufReader<TcpStream>;

/// Has all sessions send `steps` at once, each waiting for a reply before its next step.
pub(crate) fn burst(sessions: &[Session], mix: Mix, steps: usize) -> Result<Burst> {
    let prepared: Vec<_> = sessions.iter().map(|session| session.prepare(mix, steps)).collect();
    let start = &Barrier::new(sessions.len());
    let runs: Vec<Run> = thread::scope(|scope| {
        let mut threads = Vec::new();
        for (session, steps) in sessions.iter().zip(&prepared) {
            threads.push(scope.spawn(move || {
                start.wait();
                session.send_all(steps)
            }));
        }
        threads.into_iter().map(|it| it.join().map_err(|_| anyhow!("a session panicked"))?).collect::<Result<_>>()
    })?;
    let mut latencies = Vec::new();
    for ((session, steps), run) in sessions.iter().zip(&prepared).zip(&runs) {
        for (step, reply) in steps.iter().zip(&run.replies) {
            session.check(step, reply)?;
            latencies.push(reply.latency);
        }
    }
    let started = runs.iter().map(|run| run.started).min().context("there is no session")?;
    let ended = runs.iter().map(|run| run.ended).max().context("there is no session")?;
    Ok(Burst { elapsed: ended - started, latencies })
}

impl Session {
    /// Opens `count` new sessions.
    pub(crate) fn open(url: &str, maker: Maker, key: &Key, count: usize) -> Result<Vec<Self>> {
        let open = |_| {
            let session = Self::join(url, maker, key, Metadata::new("bench".into(), Uuid::new_v4().to_string()))?;
            if maker == Maker::Us {
                session.hello()?;
            }
            Ok(session)
        };
        (0..count).map(open).collect()
    }

    /// Speaks in a session that is open already.
    pub(crate) fn join(url: &str, maker: Maker, key: &Key, metadata: Metadata) -> Result<Self> {
        let address = url.strip_prefix("http://").and_then(|rest| rest.strip_suffix("/acs"));
        let address = address.with_context(|| format!("{url:?} is not a Guardian's URL"))?.to_owned();
        Ok(Self { address, maker, key: key.clone(), metadata })
    }

    fn hello(&self) -> Result<()> {
        let payload = json!({
            "acs_versions_supported": [ACS_VERSION],
            "methods_implemented": [Method::ToolCallRequest, Method::ToolCallResult],
            "transports_supported": ["http"],
            "provenance_producer": "none",
        });
        let hello = self.seal(Request::new(Method::Hello, &self.metadata, payload), Decision::Allow);
        let reply = self.exchange(&mut None, &hello.http)?;
        hello.sealed.judge_hello(reply.status, &reply.body).map(drop).map_err(|failure| anyhow!(failure.cause))
    }

    fn prepare(&self, mix: Mix, steps: usize) -> Vec<Prepared> {
        let mut prepared: Vec<Prepared> = Vec::with_capacity(steps);
        let mut call_id = String::new();
        for index in 0..steps {
            let (method, payload, expected) = match (mix, prepared.last()) {
                (Mix::CallsAndResults, Some(call)) if index % 2 == 1 => {
                    let payload = json!({
                        "tool": {"name": "Bash"}, "request_id_ref": call.sealed.request_id(),
                        "exit_status": "success", "outputs": [{"value": "test result: ok"}],
                    });
                    (Method::ToolCallResult, payload, Decision::Allow)
                }
                _ => {
                    call_id = Uuid::new_v4().simple().to_string();
                    let (command, expected) = match (mix, self.maker, index % 10) {
                        (Mix::Calls, Maker::Us, 5) => (DANGEROUS, Decision::Deny),
                        (Mix::Calls, Maker::CtrlRun, 5) => ("echo denied", Decision::Deny),
                        _ => (HARMLESS, Decision::Allow),
                    };
                    (Method::ToolCallRequest, shell_call(command), expected)
                }
            };
            let mut request = Request::new(method, &self.metadata, payload);
            request.set_context(&context());
            request.set_call(&call_id);
            prepared.push(self.seal(request, expected));
        }
        prepared
    }

    fn seal(&self, mut request: Request, expected: Decision) -> Prepared {
        let sealed = request.seal(Stamp { request_id: Uuid::new_v4(), at: acs_config::now() }, Some(&self.key));
        let host = &self.address;
        let length = sealed.body.len();
        let head = format!(
            "POST /acs HTTP/1.1\r\nHost: {host}\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n\r\n"
        );
        Prepared { http: [head.as_bytes(), &sealed.body].concat(), sealed, expected }
    }

    fn send_all(&self, steps: &[Prepared]) -> Result<Run> {
        let started = Instant::now();
        let mut connection = None;
        let replies = steps.iter().map(|step| self.exchange(&mut connection, &step.http)).collect::<Result<_>>()?;
        Ok(Run { started, replies, ended: Instant::now() })
    }

    /// Sends one request, on `kept` if the server left that open.
    fn exchange(&self, kept: &mut Option<Connection>, request: &[u8]) -> Result<Reply> {
        let started = Instant::now();
        let mut connection = kept.take().map_or_else(|| self.connect(), Ok)?;
        connection.get_mut().write_all(request)?;
        let mut head = String::with_capacity(256);
        while connection.read_line(&mut head)? > "\r\n".len() {}
        head.make_ascii_lowercase();
        let status = head.split(' ').nth(1).context("the Guardian hung up")?.parse()?;
        let length = head.lines().find_map(|line| line.strip_prefix("content-length:"));
        let mut body = vec![0; length.context("the reply has no length")?.trim().parse()?];
        connection.read_exact(&mut body)?;
        *kept = (head.starts_with("http/1.1") && !head.contains("connection: close")).then_some(connection);
        Ok(Reply { status, body, latency: started.elapsed() })
    }

    fn connect(&self) -> Result<Connection> {
        let stream = TcpStream::connect(&self.address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(READ_TIMEOUT))?;
        Ok(BufReader::new(stream))
    }

    fn check(&self, step: &Prepared, reply: &Reply) -> Result<()> {
        let is_right = match self.maker {
            Maker::CtrlRun => {
                serde_json::from_slice::<Value>(&reply.body)?["result"]["decision"] == step.expected.as_str()
            }
            Maker::Us => match step.sealed.judge(reply.status, &reply.body) {
                // A deny for want of a store has no place in the chain.
                Ok(decided) => {
                    let expected = if step.expected == Decision::Allow { Outcome::Allow } else { Outcome::Deny };
                    decided.outcome == expected && decided.chain_hash.is_some()
                }
                Err(failure) => bail!("no decision: {}", failure.cause),
            },
        };
        ensure!(is_right, "expected {}, but got {:.500}", step.expected, String::from_utf8_lossy(&reply.body));
        Ok(())
    }
}

fn shell_call(command: &str) -> Value {
    let arguments = json!({"command": {"value": command}});
    json!({"tool": {"name": "Bash"}, "capability": Capability::Execute.as_str(), "raw_command": command, "arguments": arguments})
}

fn context() -> CallContext {
    let home = "/home/dev".to_owned();
    let project = format!("{home}/project");
    let gate_paths =
        [".config/acs", ".local/state/acs", ".claude/settings.json"].map(|it| format!("{home}/{it}")).into();
    CallContext { cwd: Some(project.clone()), roots: vec![project], home: Some(home), gate_paths, ..Default::default() }
}
