//! Upstream's own JSON Schemas: the outside judge of what goes over the wire.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;

use jsonschema::{Retrieve, Uri, Validator};
use serde_json::{Value, json};

const BASE: &str = "https://genai-security-project.github.io/agent-control-standard/schema/v0.1.0/";

/// Validates envelopes against upstream's files.
pub struct Upstream {
    folder: Folder,
    compiled: Mutex<HashMap<String, Validator>>,
}

impl Upstream {
    /// `None`, with a skip, if upstream's files are not here.
    pub fn load() -> Option<Self> {
        Some(Self { folder: Folder(crate::shared("acs/schemas")?), compiled: Mutex::default() })
    }

    /// Checks `value` against one schema, such as `hooks/turn-end.json`.
    pub fn check(&self, schema: &str, value: &Value) -> Result<(), String> {
        let mut compiled = self.compiled.lock().unwrap();
        let validator = compiled.entry(schema.into()).or_insert_with(|| {
            let options = jsonschema::draft202012::options().should_validate_formats(true);
            options.with_retriever(self.folder.clone()).build(&json!({"$ref": format!("{BASE}{schema}")})).unwrap()
        });
        validator.validate(value).map_err(|error| format!("{schema}: {error} at {}", error.instance_path()))
    }

    /// Checks a request's envelope and its method's payload.
    pub fn check_request(&self, request: &Value) -> Result<(), String> {
        self.check("request-envelope.json", request)?;
        self.check(&payload_schema(request["method"].as_str().unwrap()), &request["params"]["payload"])
    }

    /// Checks a response.
    pub fn check_response(&self, response: &Value) -> Result<(), String> {
        self.check("response-envelope.json", response)
    }
}

/// The name of upstream's schema for the payload of `method`.
pub fn payload_schema(method: &str) -> String {
    if method == "handshake/hello" {
        return "handshake.json#/$defs/ClientHello".into();
    }
    let dashed = |letter: char| match letter {
        '/' => "-".to_owned(),
        'A'..='Z' => format!("-{}", letter.to_ascii_lowercase()),
        _ => letter.to_string(),
    };
    format!("hooks/{}.json", method.trim_start_matches("steps/").chars().map(dashed).collect::<String>())
}

#[derive(Clone)]
struct Folder(PathBuf);

impl Retrieve for Folder {
    fn retrieve(&self, uri: &Uri<String>) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        let name = uri.as_str().strip_prefix(BASE).ok_or("not one of upstream's schemas")?;
        Ok(serde_json::from_slice(&fs::read(self.0.join(name))?)?)
    }
}
