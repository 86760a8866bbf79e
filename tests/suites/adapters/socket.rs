//! The local Guardian's socket: a hook uses it when it can, loses nothing when it cannot, and trusts it no more than HTTP.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::{fs, thread};

use acs_tests::{Ran, Sandbox, eventually};
use serde_json::{Value, json};

use crate::bench::{CLAUDE, DeadPort, assert_denied, shell_call, with};
use crate::lifetime::{call, guardian, sandbox};

fn send(sandbox: &Sandbox, command: &str) -> Ran {
    sandbox.hook(CLAUDE, with(shell_call(), json!({"tool_input": {"command": command}})).to_string()).exits(0)
}

/// One call passes and one is denied, and each is recorded once.
#[track_caller]
fn assert_decides(sandbox: &Sandbox, padding: &str) {
    let calls = || sandbox.acs(&["receipts", "--json"]).exits(0).stdout.matches("steps/toolCallRequest").count();
    let before = calls();
    assert_eq!(send(sandbox, &format!("ls {padding}")).stdout, "");
    assert_denied(&send(sandbox, &format!("rm -rf ~ {padding}")), "acs rule");
    assert_eq!(calls(), before + 2);
}

/// Puts a server in the socket's place, which reads each request and then sends `reply`.
fn replace_socket(sandbox: &Sandbox, reply: impl Fn(Value) -> String + Send + 'static) {
    let path = guardian(sandbox).socket();
    fs::remove_file(&path).unwrap();
    let listener = UnixListener::bind(path).unwrap();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let request = BufReader::new(&stream).lines().next().unwrap().unwrap();
            stream.write_all(reply(serde_json::from_str(&request).unwrap()).as_bytes()).unwrap();
        }
    });
}

#[test]
fn a_hook_needs_no_port_and_the_socket_is_private_and_goes_with_its_guardian() {
    let sandbox = sandbox();
    call(&sandbox);
    let socket = guardian(&sandbox).socket();
    assert_eq!(fs::metadata(&socket).unwrap().permissions().mode() & 0o777, 0o600);
    let state_file = socket.with_extension("json");
    let mut state: Value = serde_json::from_str(&sandbox.read(&state_file)).unwrap();
    let dead = DeadPort::new();
    state["port"] = json!(dead.url().split([':', '/']).nth(4).unwrap().parse::<u16>().unwrap());
    fs::write(state_file, state.to_string()).unwrap();
    assert_decides(&sandbox, "");
    sandbox.acs(&["guardian", "stop"]).exits(0);
    assert!(!socket.exists());
}

#[test]
fn a_call_goes_by_http_if_it_is_large_or_the_socket_is_busy_or_gone() {
    let sandbox = sandbox();
    call(&sandbox);
    let running = guardian(&sandbox);
    assert_decides(&sandbox, &"a".repeat(70_000));
    let stalled = [UnixStream::connect(running.socket()).unwrap(), UnixStream::connect(running.socket()).unwrap()];
    assert_decides(&sandbox, "");
    for stream in stalled {
        assert_eq!(BufReader::new(stream).lines().next().unwrap().unwrap(), "", "it is declined, in the end");
    }
    fs::remove_file(running.socket()).unwrap();
    assert_decides(&sandbox, "");
    assert_eq!(guardian(&sandbox), running);
}

#[test]
fn a_state_folder_too_deep_for_a_socket_works() {
    let sandbox = Sandbox::new();
    sandbox.config(&format!("[hook]\ntimeout_ms = 25000\nstate_dir = '~/{}'\n", "deep/".repeat(30)));
    call(&sandbox);
    assert_decides(&sandbox, "");
    sandbox.acs(&["guardian", "stop"]).exits(0);
}

#[test]
fn a_killed_guardians_socket_is_replaced() {
    let sandbox = sandbox();
    call(&sandbox);
    let killed = guardian(&sandbox);
    acs_config::os::terminate(killed.pid, true).unwrap();
    eventually("it is gone", || UnixStream::connect(killed.socket()).err());
    assert_decides(&sandbox, "");
    UnixStream::connect(guardian(&sandbox).socket()).unwrap();
}

#[test]
fn a_broken_connection_is_tried_again_by_http() {
    let sandbox = sandbox();
    call(&sandbox);
    for reply in ["", "200 {\"jsonrpc\"", "no\n"] {
        replace_socket(&sandbox, move |_| reply.to_owned());
        assert_decides(&sandbox, "");
    }
}

#[test]
fn an_unsigned_allow_blocks_even_if_calls_proceed_on_failure() {
    let sandbox = Sandbox::new();
    sandbox.config("[hook]\ntimeout_ms = 25000\non_failure = 'proceed'\n");
    call(&sandbox);
    replace_socket(&sandbox, |request| {
        let result = json!({"type": "final", "request_id": request["id"], "decision": "allow"});
        format!("200 {}\n", json!({"jsonrpc": "2.0", "id": request["id"], "result": result}))
    });
    assert_denied(&call(&sandbox), "cannot be trusted");
}

#[test]
fn the_limit_on_a_body_holds_there_too() {
    let sandbox = Sandbox::new();
    sandbox.config("[hook]\ntimeout_ms = 25000\n[guardian]\nmax_body_bytes = 8000\n");
    assert_eq!(call(&sandbox).stdout, "");
    assert_denied(&send(&sandbox, &format!("ls {}", "a".repeat(9000))), "8000 bytes");
}

#[test]
fn a_call_that_meets_a_stopping_guardian_is_decided_by_the_next() {
    let sandbox = sandbox();
    call(&sandbox);
    let stopping = guardian(&sandbox);
    let address = ("127.0.0.1", stopping.port);
    // A request that never ends keeps it alive for a while after it has closed its port.
    let mut open_request = TcpStream::connect(address).unwrap();
    open_request.write_all(b"POST /acs HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n").unwrap();
    open_request.write_all(b"Content-Length: 9\r\nExpect: 100-continue\r\n\r\n").unwrap();
    assert_eq!(BufReader::new(&open_request).lines().next().unwrap().unwrap(), "HTTP/1.1 100 Continue");
    acs_config::os::terminate(stopping.pid, false).unwrap();
    eventually("its port is closed", || TcpStream::connect(address).err());
    assert_eq!(call(&sandbox).stdout, "");
    assert_ne!(guardian(&sandbox).pid, stopping.pid);
}
