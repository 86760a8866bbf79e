//! Checks a manifest and compiles its policies. Whatever we cannot honour is refused here, by key.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use acs_core::{Method, canonical};
use serde_json::{Value, json};

use super::annotator::Implementation;
use super::extends;
use super::manifest::Manifest;
use super::options::Options;
use super::path::{Path, Root};
use super::point::{Annotation, Point};
use super::section::Section;
use super::version::Version;
use crate::rego::{Bundle, Fault, Program};

/// AGT's two model-call points are missing: ACS has no step for them.
const POINTS: [(&str, Method); 6] = [
    ("agent_startup", Method::SessionStart),
    ("input", Method::UserMessage),
    ("pre_tool_call", Method::ToolCallRequest),
    ("post_tool_call", Method::ToolCallResult),
    ("output", Method::AgentResponse),
    ("agent_shutdown", Method::SessionEnd),
];
const POINT_KEYS: [&str; 5] = ["policy_target", "policy_target_kind", "tool_name_from", "annotations", "policy"];
const DEFAULT_ASK_TIMEOUT: Duration = Duration::from_secs(300);

impl Manifest {
    /// Reads the manifest at `path`, the files that it extends and its bundles.
    ///
    /// # Errors
    /// A file is broken, or asks for something that is not supported. The error names the key or
    /// the line.
    pub fn load(path: &std::path::Path, options: Options) -> Result<Self, Fault> {
        manifest(path, options)
    }
}

fn manifest(file: &std::path::Path, options: Options) -> Result<Manifest, Fault> {
    let (merged, mut sources) = extends::read(file)?;
    let root = Section::root(file, &merged);
    let declared = Declared {
        version: Version::of(&root)?,
        tools: Arc::new(each(&root.get("tools"), tool)?),
        annotators: each(&root.get("annotators"), |name, it| annotator(name, it, &options))?,
        policies: each(&root.get("policies"), |_, it| policy(it, &options))?,
        options: &options,
    };
    let section = root.get("intervention_points");
    section.only(&POINTS.map(|(name, _)| name))?;
    let mut points = BTreeMap::new();
    for (name, method) in POINTS {
        if section.value.get(name).is_some() {
            points.insert(method, declared.point(name, &section.get(name))?);
        }
    }
    if points.is_empty() {
        return Err(section.fault("needs at least one point"));
    }
    sources.extend(declared.policies.values().flat_map(|policy| &policy.sources).map(|path| path.to_path_buf()));
    Ok(Manifest {
        points,
        sources,
        ask_timeout: ask_timeout(&root.get("approval"))?,
        hash: declared.hash(&merged).into(),
        targets: options.targets,
    })
}

/// What the points refer to by name.
struct Declared<'a> {
    version: Version,
    tools: Arc<BTreeMap<String, Value>>,
    annotators: BTreeMap<String, (&'a Value, Implementation)>,
    policies: BTreeMap<String, Rego<'a>>,
    options: &'a Options,
}

struct Rego<'a> {
    /// Its bundle's folder, and its other data files.
    sources: Vec<&'a std::path::Path>,
    program: Program,
    digest: String,
    query: Option<&'a str>,
}

impl Declared<'_> {
    fn point(&self, name: &'static str, section: &Section<'_>) -> Result<Point, Fault> {
        section.only(&POINT_KEYS)?;
        let tool_name_from = section.get("tool_name_from").present();
        if let Some(misplaced) = tool_name_from.as_ref().filter(|_| !name.ends_with("tool_call")) {
            return Err(misplaced.fault("belongs only to pre_tool_call and post_tool_call"));
        }
        let binding = section.get("policy");
        binding.only(&["id", "query", "description"])?;
        let id = binding.get("id");
        let query = binding.get("query");
        let policy = self.policies.get(id.text()?);
        let policy = policy.ok_or_else(|| id.fault("names nothing under `policies`"))?;
        let own_query = optional_text(query.clone())?;
        let missing = || query.fault("is missing, and the policy has no `query` either");
        Ok(Point {
            name,
            version: self.version,
            target: snapshot_path(&section.get("policy_target"))?,
            target_kind: optional_text(section.get("policy_target_kind"))?.map(str::to_owned),
            tool_name_from: tool_name_from.as_ref().map(snapshot_path).transpose()?,
            tools: Arc::clone(&self.tools),
            annotations: each(&section.get("annotations"), |name, it| self.annotation(name, it))?,
            program: policy.program.clone(),
            query: own_query.or(policy.query).ok_or_else(missing)?.to_owned(),
            time_limit: self.options.time_limit,
        })
    }

    fn annotation(&self, name: &str, section: &Section<'_>) -> Result<Annotation, Fault> {
        let undeclared = || section.fault("is not declared under `annotators`");
        let (declaration, implementation) = self.annotators.get(name).ok_or_else(undeclared)?;
        let from = path(&section.get("from"))?;
        let root = self.version.target_root();
        if from.root == Root::Target && !from.text.starts_with(root) {
            return Err(section
                .get("from")
                .fault(format!("must call the target {root} in a manifest of this version")));
        }
        if from.root == Root::Input && from.pointer().split('/').nth(1) == Some("annotations") {
            return Err(section.get("from").fault("cannot read another annotation"));
        }
        let settings = [declaration, section.value].into_iter().filter_map(Value::as_object).flatten();
        Ok(Annotation {
            from,
            config: settings.map(|(key, value)| (key, value.clone())).collect(),
            implementation: implementation.clone(),
        })
    }

    /// Counts a bundle by its content and not its place, so that replicas agree.
    fn hash(&self, merged: &Value) -> String {
        let mut manifest = merged.clone();
        for (id, policy) in &self.policies {
            manifest["policies"][id]["bundle"] = policy.digest.as_str().into();
            manifest["policies"][id].as_object_mut().map(|members| members.remove("data_paths"));
        }
        let everything = json!([manifest, self.options.targets]);
        canonical::hash(&everything)
    }
}

fn each<'a, T>(
    section: &Section<'a>,
    read: impl Fn(&str, &Section<'a>) -> Result<T, Fault>,
) -> Result<BTreeMap<String, T>, Fault> {
    let entry = |(name, member): (&str, _)| Ok((name.to_owned(), read(name, &member)?));
    section.members()?.into_iter().map(entry).collect()
}

fn optional_text(section: Section<'_>) -> Result<Option<&str>, Fault> {
    section.present().map(|it| it.text()).transpose()
}

fn path(section: &Section<'_>) -> Result<Path, Fault> {
    let why = "must be a path such as $.tool_call.args, $.outputs[0] or $snap[\"a.b\"]";
    Path::parse(section.text()?).ok_or_else(|| section.fault(why))
}

fn snapshot_path(section: &Section<'_>) -> Result<Path, Fault> {
    let path = Some(path(section)?).filter(|path| path.root == Root::Snapshot);
    path.ok_or_else(|| section.fault("must start with $ or $snap"))
}

/// The tool as a policy sees it.
fn tool(name: &str, section: &Section<'_>) -> Result<Value, Fault> {
    section.members()?;
    let mut tool = section.value.clone();
    tool["name"] = name.into();
    Ok(tool)
}

fn annotator<'a>(name: &str, section: &Section<'a>, options: &Options) -> Result<(&'a Value, Implementation), Fault> {
    let kind = section.get("type");
    let implementation = match (options.annotators.get(name), name, kind.text()?) {
        (Some(own), _, "classifier" | "llm" | "endpoint") => Implementation::Embedded(Arc::clone(own)),
        (Some(_), ..) => return Err(kind.fault("must be classifier, llm or endpoint")),
        (None, "egress", "classifier") => {
            section.only(&["type", "description"])?;
            Implementation::Egress
        }
        (None, _, kind) => {
            return Err(section.fault(format!(
                "(type {kind:?}) is not supported: the one built-in annotator is the classifier \
                 `egress`, and others need a program that embeds the Guardian"
            )));
        }
    };
    Ok((section.value, implementation))
}

fn policy<'a>(section: &Section<'a>, options: &Options) -> Result<Rego<'a>, Fault> {
    let kind = section.get("type");
    if kind.text()? != "rego" {
        return Err(kind.fault(format!("is {}; only rego is supported", kind.value)));
    }
    section.only(&["type", "bundle", "data_paths", "query", "description"])?;
    let place = section.get("bundle");
    let folder = std::path::Path::new(place.text()?);
    if !folder.is_dir() {
        return Err(place.fault(format!("must be a folder, and {} is not", folder.display())));
    }
    let mut bundle = Bundle::read(folder)?;
    let mut sources = vec![folder];
    for data in section.get("data_paths").items()? {
        let file = std::path::Path::new(data.text()?);
        bundle.read_document(file)?;
        sources.push(file);
    }
    if bundle.modules().is_empty() {
        return Err(place.fault(format!("has no .rego file in {}", folder.display())));
    }
    Ok(Rego {
        sources,
        program: Program::compile(&bundle, options.time_limit)?,
        digest: bundle.digest(),
        query: optional_text(section.get("query"))?,
    })
}

/// Approvals are the Guardian's own, so a manifest's resolvers have no meaning here.
fn ask_timeout(approval: &Section<'_>) -> Result<Duration, Fault> {
    approval.only(&["timeout_seconds", "on_timeout"])?;
    let on_timeout = approval.get("on_timeout");
    if optional_text(on_timeout.clone())?.is_some_and(|word| word != "deny") {
        return Err(on_timeout.fault("must be deny: in ACS, silence never allows"));
    }
    let Some(timeout) = approval.get("timeout_seconds").present() else {
        return Ok(DEFAULT_ASK_TIMEOUT);
    };
    let seconds = timeout.value.as_u64().filter(|seconds| *seconds > 0);
    seconds.map(Duration::from_secs).ok_or_else(|| timeout.fault("must be a whole number above 0"))
}
