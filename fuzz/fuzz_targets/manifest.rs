//! An AGT manifest, loaded and asked about a step; and the same text as a Rego pattern.

#![no_main]

use std::fs;
use std::sync::LazyLock;

use acs_core::{CallContext, Method};
use acs_policy::agt::{Manifest, Options};
use acs_policy::rego::{Bundle, DEFAULT_TIME_LIMIT, Program};
use acs_policy::{Policy, Step};
use serde_json::json;
use tempfile::TempDir;

const RULES: &str = r#"package team
before_call := {"decision": "transform", "transform": {"path": "$policy_target", "value": "changed"}}
after_call := before_call
patterns := [regex.is_valid(input), glob.match(input, [], "a.b")]
"#;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("policy")).unwrap();
    fs::write(folder.path().join("policy/team.rego"), RULES).unwrap();
    folder
});
static PROGRAM: LazyLock<Program> =
    LazyLock::new(|| Program::compile(&Bundle::read(FOLDER.path()).unwrap(), DEFAULT_TIME_LIMIT).unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    if text.len() < 64 {
        let _ = PROGRAM.evaluate("data.team.patterns", text.into());
    }
    // Keeps `bundle` and `extends` inside the scratch folder.
    if text.contains(['/', '\\']) || text.contains("..") {
        return;
    }
    let path = FOLDER.path().join("manifest.yaml");
    fs::write(&path, text).unwrap();
    let Ok(manifest) = Manifest::load(&path, Options::default()) else { return };
    let payload = json!({
        "tool": {"name": "Bash"},
        "arguments": {"command": {"value": "ls"}},
        "outputs": [{"value": "a"}, {"value": {"b": ["c"]}}],
        "content": [{"type": "text", "value": "d"}],
    });
    for &method in Method::ALL {
        let _ = manifest.decide(&Step::new(method, &payload, &CallContext::default()));
    }
});
