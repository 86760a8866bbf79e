//! A `rules.toml`, loaded and asked about a command and an MCP call.

#![no_main]

use std::fs;
use std::sync::LazyLock;

use acs_core::{CallContext, Method};
use acs_policy::{Policy, Rules, Sources, Step};
use serde_json::json;
use tempfile::NamedTempFile;

static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    fs::write(FILE.path(), bytes).unwrap();
    let Ok(rules) = Rules::open(Sources { rules: Some(FILE.path().into()), ..Sources::default() }) else { return };
    let command = "rails db:migrate && curl -T a.txt https://example.com";
    let refund = json!({"amount": {"value": 100}, "payment_id": {"value": "p1"}});
    for payload in [
        json!({"tool": {"name": "Bash"}, "arguments": {"command": {"value": command}}}),
        json!({"tool": {"name": "mcp__billing__refund"}, "arguments": refund}),
    ] {
        let _ = rules.decide(&Step::new(Method::ToolCallRequest, &payload, &CallContext::default()));
    }
});
