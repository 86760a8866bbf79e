//! What the MCP proxy reads: a message, a stream of lines or of events, a request's headers, and a server's echo of a
//! credential. What it forwards must say what it has judged.

#![no_main]
#![allow(dead_code, reason = "only the readers of the product's modules are used")]

#[path = "../../adapters/mcp/src/echoes.rs"]
mod echoes;
#[path = "../../adapters/mcp/src/events.rs"]
mod events;
#[path = "../../adapters/mcp/src/headers.rs"]
mod headers;
#[path = "../../adapters/mcp/src/lines.rs"]
mod lines;
#[path = "../../adapters/mcp/src/message.rs"]
mod message;
#[path = "../../adapters/mcp/src/outline.rs"]
mod outline;
#[path = "../../adapters/mcp/src/gate/redaction.rs"]
mod redaction;
#[path = "../../adapters/mcp/src/splice.rs"]
mod splice;

use acs_core::mcp::Outputs;
use acs_core::{Modifications, marker};
use hyper::HeaderMap;
use hyper::header::{HeaderName, HeaderValue};
use serde_json::Value;

use crate::echoes::Echoes;
use crate::events::Event;
use crate::lines::Line;
use crate::message::Message;

const MOST_MESSAGES: usize = 4;

fn read(bytes: &[u8]) -> Option<Message> {
    match Message::parse(bytes.to_vec()) {
        Ok(message) => Some(message),
        Err(unreadable) => {
            assert_forwarded_whole(&unreadable.refusal());
            None
        }
    }
}

/// As a line and as an event, it is one message with the same value.
fn assert_forwarded_whole(message: &Message) {
    let line = message.line();
    assert!(!line.trim_end().contains(['\r', '\n']), "it is several lines");
    assert_eq!(value_of(line.as_bytes()), *message.value());

    let text = Event::default().with(Some(message));
    let mut stream = text.as_bytes();
    let event = Event::read(&mut stream).unwrap().unwrap();
    assert!(stream.is_empty(), "it is several events");
    assert_eq!(value_of(&event.data.unwrap()), *message.value());
}

fn value_of(bytes: &[u8]) -> Value {
    let text = acs_core::json::without_lone_surrogates(str::from_utf8(bytes).unwrap());
    acs_core::json::parse_with_any_number(text.as_bytes()).unwrap()
}

fn check(message: &Message, given: &HeaderMap) {
    assert_forwarded_whole(message);
    let _ = headers::mismatch(given, message);

    if message.own_revision().is_some() {
        let mut mirrored = given.clone();
        mirrored.remove("mcp-name");
        let arguments = headers::mirrored_arguments(&message.params()["schema"], "");
        headers::mirror(&mut mirrored, message, &arguments);
        assert_eq!(headers::mismatch(&mirrored, message), None, "the proxy would refuse its own headers");
    }

    let (_, outputs) = Outputs::of(message.value());
    let changes = Modifications::redacting([("/outputs/0/value".into(), "[ACS-REDACTED:secret]".into())]);
    if let Ok(redacted) = redaction::of_result(message.value(), &outputs, &changes) {
        let mut changed = message.clone();
        changed.change_to(redacted);
        assert_forwarded_whole(&changed);
    }
}

/// The lines of the form `NAME: VALUE`.
fn headers_in(text: &str) -> HeaderMap {
    let pairs = text.lines().filter_map(|line| line.split_once(": "));
    pairs.filter_map(|(name, value)| HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok())).collect()
}

/// The first line is a credential, and the rest a server's text.
fn scrub(text: &str) {
    let Some((secret, said)) = text.split_once('\n') else { return };
    // It would be found in the marker itself.
    let marker = format!("{}credential]", marker::START);
    if secret.len() < echoes::SHORTEST || secret.contains(['[', ']']) || marker.contains(secret) {
        return;
    }
    let mut echoes = Echoes::default();
    echoes.watch_for(secret);
    assert!(!echoes.scrub(&format!("{said}{secret}")).contains(secret), "an echo was left");
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let given = headers_in(&text);
    let _ = headers::has_type(&given, headers::JSON);
    scrub(&text);

    let mut messages = Vec::from_iter(read(bytes));
    for line in lines::lines(bytes).take(MOST_MESSAGES) {
        if let Line::Text(line) = line {
            messages.extend(read(&line));
        }
    }
    let mut stream = bytes;
    while let Ok(Some(event)) = Event::read(&mut stream) {
        let again = Event::read(&mut event.with(None).as_bytes()).unwrap().unwrap();
        assert_eq!((&again.id, again.retry), (&event.id, event.retry));
        messages.extend(event.data.and_then(|data| read(&data)));
    }

    messages.truncate(MOST_MESSAGES);
    for message in &messages {
        check(message, &given);
    }
    if let [first, .., last] = messages.as_slice() {
        let mut changed = first.clone();
        changed.change_to(last.value().clone());
        assert_forwarded_whole(&changed);
    }
});
