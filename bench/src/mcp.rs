//! The time that a proxy adds to an MCP call, with the client and the server on HTTP.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use acs_config::file;
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::home::Home;
use crate::plan::Plan;
use crate::process::Process;
use crate::report::{Figure, Report};
use crate::samples::interleave;

const OUR_RULES: &str = r#"
[[rule]]
id = "refund"
tool = "mcp__billing__refund"
decision = "allow"
effect = "refund:{payment_id}"
"#;
const THEIR_RULES: &str = r#"
schema: ctrlrun.policy/v2
actions:
  mcp.billing.lookup: {decision: allow}
  mcp.billing.refund: {decision: allow, effect: "refund:{payment_id}"}
"#;
const START_TIME: Duration = Duration::from_secs(60);

pub(crate) fn measure(plan: &Plan, report: &mut Report) -> Result<()> {
    let home = Home::new(plan)?;
    file::replace_private(&home.path(".config/acs/rules.toml"), OUR_RULES.as_bytes())?;
    fs::write(home.project.join("ctrlrun.yaml"), THEIR_RULES)?;
    let server = start_server()?;

    let mut proxy = home.adapter_of("mcp");
    proxy.args(["--name", "billing"]);
    let (_proxy, ours) = start_proxy(proxy, server, &home)?;
    let mut gateway = home.command(plan.tools.join("py/bin/ctrlrun"));
    gateway.args(["gateway", "--alias", "billing", "--principal", "bench"]);
    let (_gateway, theirs) = start_proxy(gateway, server, &home)?;

    for (tool, measure) in [("lookup", "MCP: time added to a call"), ("refund", "MCP: the same with an effect")] {
        let [mut direct, mut ours, mut theirs] = [server, ours, theirs].map(|address| caller(address, tool));
        let [direct, ours, theirs] =
            interleave(plan.count(1000), [(1, &mut direct), (1, &mut ours), (1, &mut theirs)])?;
        let [ours, theirs] = [ours, theirs].map(|times| Figure::Milliseconds(times.median_ms() - direct.median_ms()));
        report.note(measure, ours, Some(("ctrlrun gateway", theirs)));
    }
    home.ensure_decided()
}

fn start_proxy(mut command: Command, server: SocketAddr, home: &Home) -> Result<(Process, SocketAddr)> {
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let log = home.path("proxy.log");
    command.args(["--upstream", &format!("http://{server}/mcp"), "--listen", &address.to_string()]);
    let process = Process::start(command.stdout(Stdio::null()).stderr(File::create(&log)?))?;
    let started = Instant::now();
    while TcpStream::connect(address).is_err() {
        ensure!(started.elapsed() < START_TIME, "a proxy did not start: {}", fs::read_to_string(&log)?);
        thread::sleep(Duration::from_millis(50));
    }
    Ok((process, address))
}

/// Times one call after another, on a connection that is kept. It speaks 2026-07-28, which needs no session.
fn caller(address: SocketAddr, tool: &'static str) -> impl FnMut() -> Result<Duration> {
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    move || {
        let about = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let params = json!({"name": tool, "arguments": {"payment_id": Uuid::new_v4().to_string()}, "_meta": about});
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string();
        let request = agent
            .post(format!("http://{address}/mcp"))
            .content_type("application/json")
            .header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", "2026-07-28")
            .header("mcp-method", "tools/call")
            .header("mcp-name", tool);
        let started = Instant::now();
        let reply = request.send(body)?.body_mut().read_to_string()?;
        let time = started.elapsed();
        let response: Value = serde_json::from_str(&reply).with_context(|| format!("{address} sent {reply:.500}"))?;
        ensure!(response["result"]["content"][0]["text"] == "done", "the call did not pass: {reply:.500}");
        Ok(time)
    }
}

/// A server that answers every call at once, so that nearly all of a call's time is the proxy's.
fn start_server() -> Result<SocketAddr> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            thread::spawn(move || answer_calls(stream));
        }
    });
    Ok(address)
}

fn answer_calls(stream: TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut connection = BufReader::new(stream);
    loop {
        let mut head = String::new();
        while connection.read_line(&mut head)? > "\r\n".len() {}
        head.make_ascii_lowercase();
        let length = head.lines().find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
        let Some(length) = length else { return Ok(()) };
        let mut body = vec![0; length];
        connection.read_exact(&mut body)?;
        let request: Value = serde_json::from_slice(&body)?;
        let result = json!({"resultType": "complete", "content": [{"type": "text", "text": "done"}]});
        let body = json!({"jsonrpc": "2.0", "id": request["id"], "result": result}).to_string();
        let reply = format!(
            "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        connection.get_mut().write_all(reply.as_bytes())?;
    }
}
