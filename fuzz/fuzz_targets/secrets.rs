//! Any text, as secrets are taken out of it: for a model, for the record, and for the console's view of a saved file.

#![no_main]
#![allow(dead_code, reason = "only the readers of the product's modules are used")]

#[path = "../../crates/acs-console/src/diff.rs"]
mod diff;

use std::sync::LazyLock;

use acs_core::text::printable;
use acs_core::{CallContext, Method};
use acs_disk::saves::FileVersions;
use acs_policy::secrets::{is_named_secret, mask, redact};
use acs_policy::{Policy, Rules, Sources, Step};
use serde_json::{Value, json};

use crate::diff::Diff;

static RULES: LazyLock<Rules> = LazyLock::new(|| Rules::open(Sources::default()).unwrap());
static TOKEN: LazyLock<String> = LazyLock::new(|| format!("ghp_{}", "A1B2C3D4E5F6".repeat(3)));

libfuzzer_sys::fuzz_target!(|text: &str| {
    let with_token = format!("{text}\n {}\n", *TOKEN);
    for hide in [redact, mask] {
        let _ = printable(&hide(text));
        assert!(!hide(&with_token).ends_with(&format!("{}\n", *TOKEN)), "the text hid a token that follows it");
    }
    if let Some((name, value)) = text.split_once('=') {
        let _ = is_named_secret(name, value);
    }
    if let Ok(value) = serde_json::from_str::<Value>(text) {
        let payload = json!({"tool": {"name": "Read"}, "outputs": [{"value": value}]});
        let _ = RULES.decide(&Step::new(Method::ToolCallResult, &payload, &CallContext::default()));
    }
    if let Some((saved, now)) = text.split_once("\n\n") {
        let file = FileVersions { path: "a".into(), size: 0, saved: Ok(saved.into()), now: Ok(Some(now.into())) };
        let _ = Diff::of(&file, false);
    }
});
