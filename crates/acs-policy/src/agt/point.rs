//! One intervention point: turns a snapshot into the policy's input, and asks the policy.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::annotator::Implementation;
use super::answer::Answer;
use super::failure::{Code, Failure};
use super::path::{Path, Root};
use super::version::Version;
use crate::rego::Program;

// AGT's own limits.
const MAX_SNAPSHOT_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 64;
const MAX_VERDICT_BYTES: usize = 256 << 10;

#[derive(Debug)]
pub(super) struct Point {
    pub(super) name: &'static str,
    pub(super) version: Version,
    pub(super) target: Path,
    pub(super) target_kind: Option<String>,
    pub(super) tool_name_from: Option<Path>,
    pub(super) tools: Arc<BTreeMap<String, Value>>,
    pub(super) annotations: BTreeMap<String, Annotation>,
    pub(super) program: Program,
    pub(super) query: String,
    pub(super) time_limit: Duration,
}

#[derive(Debug)]
pub(super) struct Annotation {
    pub(super) from: Path,
    pub(super) config: Value,
    pub(super) implementation: Implementation,
}

impl Point {
    /// Follows AGT's order, which decides the reason where several things are wrong.
    pub(super) fn evaluate(&self, snapshot: &Value) -> Result<Answer, Failure> {
        check_size("this step", snapshot, MAX_SNAPSHOT_BYTES)?;
        let target = self.target.resolve(snapshot)?;
        let mut input = json!({
            "intervention_point": self.name,
            "policy_target": {"kind": self.target_kind, "path": self.target.text, "value": target},
            "tool": self.tool(snapshot)?,
            "annotations": {},
            "snapshot": snapshot,
        });
        input["annotations"] = self.annotate(&input)?.into();
        let failed = |why: String| Code::PolicyInvocationFailed.because(why);
        let verdict = (self.program.evaluate(&self.query, input))
            .map_err(|error| failed(error.to_string()))?
            .ok_or_else(|| failed(format!("{} is undefined; give it a default", self.query)))?;
        // AGT counts a transform's value too, and so cannot redact a result of 300 KB.
        let allowance = match verdict["transform"] {
            Value::Null => 0,
            _ => MAX_SNAPSHOT_BYTES,
        };
        check_size("the verdict", &verdict, MAX_VERDICT_BYTES + allowance)?;
        Answer::parse(&verdict, self.version)
    }

    /// `snapshot` with the answer's transform made, if it has one.
    pub(super) fn transformed(&self, snapshot: &Value, answer: &Answer) -> Result<Option<Value>, Failure> {
        let Some((path, value)) = &answer.transform else {
            return Ok(None);
        };
        // The stock library of 0.4 may serve an older manifest, so that takes either name.
        if self.version == Version::V0_4 && !path.text.starts_with(self.version.target_root()) {
            return Err(Code::TransformInvalid.because("since version 0.4, the transform's path starts with $target"));
        }
        let mut snapshot = snapshot.clone();
        let target = snapshot.pointer_mut(&self.target.pointer());
        let why = "the transform's path names nothing in the policy target";
        (target.and_then(|target| path.replace(target, value.clone())))
            .ok_or_else(|| Code::TransformInvalid.because(why))?;
        Ok(Some(snapshot))
    }

    fn tool(&self, snapshot: &Value) -> Result<Value, Failure> {
        let Some(path) = &self.tool_name_from else {
            return Ok(Value::Null);
        };
        let no_string = || Code::PathTypeMismatch.because(format!("{} is no string", path.text));
        let name = path.resolve(snapshot)?.as_str().ok_or_else(no_string)?;
        self.tools
            .get(name)
            .cloned()
            .ok_or_else(|| Code::ToolUnknown.because(format!("the manifest does not list {name:?} under `tools`")))
    }

    fn annotate(&self, input: &Value) -> Result<Map<String, Value>, Failure> {
        let run = |(name, annotation): (&String, &Annotation)| {
            annotation.from.resolve(match annotation.from.root {
                Root::Snapshot => &input["snapshot"],
                Root::Input => input,
                Root::Target => &input["policy_target"]["value"],
                Root::Tool => &input["tool"],
            })?;
            let Annotation { config, implementation, .. } = annotation;
            let value = implementation.run(name, config, input, self.time_limit)?;
            Ok((name.clone(), value))
        };
        self.annotations.iter().map(run).collect()
    }
}

fn check_size(what: &str, value: &Value, max_bytes: usize) -> Result<(), Failure> {
    let excess = if depth(value) > MAX_DEPTH {
        format!("nests more than {MAX_DEPTH} deep")
    } else if serde_json::to_vec(value).is_ok_and(|json| json.len() > max_bytes) {
        format!("is larger than {} KiB", max_bytes >> 10)
    } else {
        return Ok(());
    };
    Err(Code::ResourceLimitExceeded.because(format!("{what} {excess}, the limit of AGT policy")))
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
