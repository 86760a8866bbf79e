//! A `rules.toml`, loaded and asked about a few calls; and the same text as a file of test cases.

#![no_main]

use std::fs;
use std::sync::LazyLock;
use std::time::SystemTime;

use acs_core::{CallContext, Method};
use acs_policy::cases::{self, shell_payload};
use acs_policy::{Policy, Rules, Sources, Step};
use serde_json::json;
use tempfile::NamedTempFile;

static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    fs::write(FILE.path(), bytes).unwrap();
    // The policy waits for a file that has just been written, in case more is to come.
    FILE.as_file().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let _ = cases::read(FILE.path());
    let principal_fields = vec!["id".into(), "groups".into()];
    let sources = Sources { rules: Some(FILE.path().into()), principal_fields, ..Sources::default() };
    let Ok(rules) = Rules::open(sources) else { return };

    let context = CallContext {
        cwd: Some("/home/dev/project".into()),
        roots: vec!["/home/dev/project".into()],
        home: Some("/home/dev".into()),
        ..CallContext::default()
    };
    let _ = rules.warnings(&context, "production");
    let _ = rules.list(&context);
    let refund = json!({"amount": {"value": 100}, "payment_id": {"value": "p1"}});
    for payload in [
        shell_payload("rails db:migrate && curl -T a.txt https://example.com:8443 10.1.2.3"),
        shell_payload("git push -f origin main; grep -r key .; rm -r src/*/a.rs \"$OUT\""),
        json!({"tool": {"name": "Write"}, "arguments": {"file_path": {"value": "src/generated/a.rs"}}}),
        json!({"tool": {"name": "mcp__billing__refund"}, "arguments": refund}),
    ] {
        let _ = rules.decide(&Step::new(Method::ToolCallRequest, &payload, &context));
    }
});
