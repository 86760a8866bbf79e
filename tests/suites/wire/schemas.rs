//! Our generated schemas and upstream's accept and refuse the same envelopes.

use std::fs;
use std::path::Path;

use acs_core::wire::{RequestEnvelope, ResponseEnvelope};
use acs_core::{Method, schema};
use acs_tests::repo;
use acs_tests::upstream::{Upstream, payload_schema};
use fastrand::Rng;
use serde::Deserialize;
use serde_json::{Value, json};

const SAMPLES: usize = 400;

fn read(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// Makes values that a schema mostly accepts, with faults sown in them.
struct Sampler {
    rng: Rng,
    /// One in this many nodes is replaced or left out; 0 for none.
    fault_rate: usize,
}

impl Sampler {
    fn sample(&mut self, schema: &Value, root: &Value, folder: &Path) -> Value {
        if self.is_fault() {
            let odd =
                json!([null, true, -1, 0, 1.5, "", "x", "X".repeat(64), "a".repeat(300), [], [1], {}, ["a", "a"]]);
            return self.pick(&odd).clone();
        }
        if let Some((file, pointer)) = schema["$ref"].as_str().map(|to| to.split_once('#').unwrap_or((to, ""))) {
            let path = folder.join(file);
            let other = (!file.is_empty()).then(|| read(&folder.join(file)));
            let root = other.as_ref().unwrap_or(root);
            return self.sample(
                root.pointer(pointer).unwrap(),
                root,
                if file.is_empty() { folder } else { path.parent().unwrap() },
            );
        }
        if let Some(only) = schema.get("const") {
            return only.clone();
        }
        let kind = if schema["type"].is_array() { self.pick(&schema["type"]) } else { &schema["type"] };
        match kind.as_str() {
            _ if schema["enum"].is_array() => self.pick(&schema["enum"]).clone(),
            Some("object") => self.object(schema, root, folder),
            Some("array") => (0..self.rng.usize(1..3)).map(|_| self.sample(&schema["items"], root, folder)).collect(),
            Some("string") => self.string(schema).into(),
            Some("integer" | "number") => 1.into(),
            Some("boolean") => true.into(),
            Some(_) => Value::Null,
            None => match ["oneOf", "anyOf"].into_iter().find_map(|keyword| schema.get(keyword)) {
                Some(choices) => {
                    let choice = self.pick(choices);
                    self.sample(choice, root, folder)
                }
                None => json!({"any": "thing"}),
            },
        }
    }

    fn object(&mut self, schema: &Value, root: &Value, folder: &Path) -> Value {
        let mut object = json!({});
        let share = self.rng.choice([0.3, 0.9, 1.0]).unwrap();
        for (name, member) in schema["properties"].as_object().into_iter().flatten() {
            let is_required = schema["required"].as_array().is_some_and(|names| names.contains(&name.as_str().into()));
            if (is_required || self.rng.f64() < share) && !self.is_fault() {
                object[name] = self.sample(member, root, folder);
            }
        }
        if schema["additionalProperties"].is_object() || self.is_fault() {
            let name = if self.is_fault() { "unknown" } else { "timeout" };
            object[name] = self.sample(&schema["additionalProperties"], root, folder);
        }
        object
    }

    fn string(&mut self, schema: &Value) -> String {
        match (schema["format"].as_str(), schema["pattern"].as_str()) {
            (Some("uuid"), _) => uuid::Uuid::from_u128(self.rng.u128(..)).to_string(),
            (Some("date-time"), _) => "2026-12-01T10:00:00Z".into(),
            (Some("uri"), _) => "https://example.com/a".into(),
            (_, Some(pattern)) if pattern.contains("{64}") => "a".repeat(64),
            (_, Some(pattern)) if pattern.contains("steps/") => "steps/turnEnd".into(),
            (_, Some(_)) => "0.1.0".into(),
            _ => (0..20).map(|_| self.rng.alphanumeric()).collect(),
        }
    }

    fn is_fault(&mut self) -> bool {
        self.fault_rate > 0 && self.rng.usize(..self.fault_rate) == 0
    }

    fn pick<'a>(&mut self, list: &'a Value) -> &'a Value {
        self.rng.choice(list.as_array().unwrap()).unwrap()
    }
}

/// Samples both schemas, so that a member that only one of them knows is tried too.
fn compare(upstream: &Upstream, theirs: &str, ours: &Value, sampled: &str) {
    let folder = acs_tests::shared("acs/schemas").unwrap();
    let validator = jsonschema::draft202012::options().should_validate_formats(true).build(ours).unwrap();
    let mut sampler = Sampler { rng: Rng::with_seed(3), fault_rate: 0 };
    let mut accepted = 0;
    for round in 0..SAMPLES {
        sampler.fault_rate = [0, 8, 40, 200][round / 2 % 4];
        let source = if round % 2 == 0 { &json!({"$ref": sampled}) } else { ours };
        let value = sampler.sample(source, source, &folder);
        let verdict = upstream.check(theirs, &value);
        assert_eq!(validator.is_valid(&value), verdict.is_ok(), "{theirs}: {verdict:?} on {value}");
        accepted += usize::from(verdict.is_ok());
    }
    assert!(accepted > 5 && accepted < SAMPLES - 5, "{theirs}: {accepted} accepted shows too little");
}

#[test]
fn envelopes_and_payloads_get_the_same_verdict_as_from_upstream() {
    let Some(upstream) = Upstream::load() else { return };
    for name in ["request-envelope.json", "response-envelope.json"] {
        compare(&upstream, name, &read(&repo("schemas/wire").join(name)), name);
    }
    for method in Method::native() {
        let theirs = payload_schema(method.as_str());
        compare(&upstream, &theirs, &read(&repo(&format!("schemas/wire/{method}.json"))), &theirs);
        let strict = theirs.replace(".json", ".acs-provenance.json");
        let has_strict = acs_tests::shared("acs/schemas").unwrap().join(&strict).exists();
        compare(
            &upstream,
            if has_strict { &strict } else { &theirs },
            &schema::payload_with_provenance(method),
            &theirs,
        );
    }
}

#[test]
fn every_example_reads_into_its_type() {
    for (name, example) in read(&repo("tests/acs/examples.json")).as_object().unwrap() {
        let outcome = match Method::parse(name) {
            Some(_) => RequestEnvelope::deserialize(example).map(|typed| assert_eq!(&json!(typed), example)),
            None => ResponseEnvelope::deserialize(example).map(|typed| assert_eq!(typed.id, example["id"])),
        };
        outcome.unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}
