//! Reads OTLP/JSON back, and holds it against upstream's mapping.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::SystemTime;

use acs_core::Posture;
use acs_tests::{Sandbox, repo, run, shared, tool};
use acs_trace::{Outputs, Terms, Tracer};
use serde_json::{Value, json};

pub(crate) const SESSION: &str = "6b1f2c9e-4d7a-4e3b-8a51-9c0d2e7f1a36";

pub(crate) fn read_shared(path: &str) -> Option<Value> {
    Some(serde_json::from_slice(&fs::read(shared(path)?).unwrap()).unwrap())
}

pub(crate) fn id(number: u32) -> String {
    format!("00000000-0000-4000-8000-{number:012}")
}

pub(crate) fn envelope(method: &str, number: u32, payload: Value) -> Value {
    let metadata = json!({"agent_id": "sample-agent", "session_id": SESSION});
    json!({"method": method, "params": {"request_id": id(number), "metadata": metadata, "payload": payload}})
}

pub(crate) fn call(number: u32) -> Value {
    let payload = json!({"tool": {"name": "Bash"}, "capability": "process.execute", "arguments": {}});
    envelope("steps/toolCallRequest", number, payload)
}

/// Terms under which no test is late.
pub(crate) fn terms() -> Terms {
    Terms { timeout_ms: 600_000, posture: Posture::Deny, payload_bytes: 538, started: SystemTime::now() }
}

/// The trace file that `work` leaves.
pub(crate) fn traced(work: impl FnOnce(&Tracer)) -> String {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("new/trace.jsonl");
    let tracer = Tracer::start(&Outputs { file: Some(file.clone()), ..Outputs::default() }).unwrap().unwrap();
    work(&tracer);
    tracer.shutdown();
    fs::read_to_string(file).unwrap_or_default()
}

/// The spans of export requests, with `attributes` and `events` as plain objects.
pub(crate) fn spans(lines: &str) -> Vec<Value> {
    let mut spans = Vec::new();
    for line in lines.lines() {
        let request: Value = serde_json::from_str(line).unwrap();
        for span in items(&request["resourceSpans"][0]["scopeSpans"][0]["spans"]) {
            let events = items(&span["events"]).map(|event| (event["name"].as_str().unwrap(), attributes(event)));
            let mut plain = span.clone();
            plain["attributes"] = attributes(span);
            plain["events"] = events.collect();
            spans.push(plain);
        }
    }
    spans
}

/// The spans in a file that may be missing, or still being written.
pub(crate) fn spans_in(file: &Path) -> Vec<Value> {
    let text = fs::read_to_string(file).unwrap_or_default();
    spans(text.rsplit_once('\n').unwrap_or_default().0)
}

/// Has OTLP's official Python types parse each request, and checks that they find every span.
pub(crate) fn assert_official_types_read(lines: &str) {
    let Some(python) = tool("py/bin/python") else { return };
    let decoded = run(Sandbox::new().command(python).arg(repo("tests/suites/traces/decode.py")), lines).exits(0);
    let described = |span: Value| json!([span["name"], span["traceId"], span["attributes"].as_object().unwrap().len()]);
    assert_eq!(decoded.json_lines(), spans(lines).into_iter().map(described).collect::<Vec<_>>());
}

/// Upstream's `otel-mapping.json`.
pub(crate) struct Mapping(Value);

impl Mapping {
    pub(crate) fn load() -> Option<Self> {
        read_shared("acs/schemas/trace/otel-mapping.json").map(|mut file| Self(file["properties"].take()))
    }

    pub(crate) fn steps(&self) -> &serde_json::Map<String, Value> {
        self.0["step_to_span"]["default"].as_object().unwrap()
    }

    /// Asserts that the span has all that its row requires, and nothing that the mapping lacks.
    pub(crate) fn check(&self, span: &Value) {
        if span["name"] == "guardian.rejected_request" {
            assert!(keys(&span["attributes"]).iter().all(|key| key.starts_with("guardian.rejected.")), "{span}");
            return assert_eq!(span["events"], json!({}));
        }
        let provenance = &self.0["provenance_attributes"]["properties"];
        let common = &self.0["step_span_attributes"]["properties"]["required_attributes"]["default"];
        let mut rows = self.steps().values().filter(|row| row["span_name"] == span["name"]);
        let fits = |row: &Value| {
            let conditional = &row["conditional_attributes"];
            let optional = &row["optional_attributes"];
            let others =
                [conditional, optional, &provenance["required"]["default"], &provenance["optional"]["default"]];
            conforms(&span["attributes"], &[common, &row["required_attributes"]], &others)
        };
        assert!(rows.any(fits), "{span}");
        assert_ne!(span["events"], json!({}));
        for (name, attributes) in span["events"].as_object().unwrap() {
            self.check_event(name, attributes);
        }
    }

    fn check_event(&self, name: &str, attributes: &Value) {
        let mut rules = ["decision_event", "decision_failure_event"].map(|it| &self.0[it]["properties"]).into_iter();
        let rule = rules.find(|rule| rule["event_name"]["const"] == name).unwrap();
        let required = &rule["required_attributes"]["default"];
        let others = &rule["conditional_attributes"]["default"];
        assert!(conforms(attributes, &[required], &[others]), "{attributes}");
        for (key, allowed) in rule["attribute_values"]["default"].as_object().into_iter().flatten() {
            assert!(items(allowed).any(|value| *value == attributes[key]), "{attributes}");
        }
    }
}

pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn conforms(attributes: &Value, required: &[&Value], others: &[&Value]) -> bool {
    let names = |lists: &[&Value]| -> BTreeSet<String> {
        lists.iter().flat_map(|list| items(list)).map(|name| name.as_str().unwrap().to_owned()).collect()
    };
    let present = keys(attributes);
    let required = names(required);
    present.is_superset(&required) && present.is_subset(&(&required | &names(others)))
}

fn keys(object: &Value) -> BTreeSet<String> {
    object.as_object().unwrap().keys().cloned().collect()
}

fn attributes(holder: &Value) -> Value {
    items(&holder["attributes"]).map(|pair| (pair["key"].as_str().unwrap(), plain(&pair["value"]))).collect()
}

fn plain(any: &Value) -> Value {
    match any.as_object().unwrap().iter().next().unwrap() {
        (kind, array) if kind == "arrayValue" => items(&array["values"]).map(plain).collect(),
        (kind, digits) if kind == "intValue" => digits.as_str().unwrap().parse::<i64>().unwrap().into(),
        (_, value) => value.clone(),
    }
}
