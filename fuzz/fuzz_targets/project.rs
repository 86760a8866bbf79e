//! A project's files and the calls that are made in it, as the built-in rules judge them. The disk is made up, and
//! nothing is run.
//!
//! An input is made of parts, each of which starts with a line of `-- ` and a heading:
//!
//! | Heading | What follows |
//! |---|---|
//! | `$` | A command line |
//! | `@TOOL` | The tool's arguments, each after a line of `: NAME` |
//! | Any other | The text of the file with that name |

#![no_main]

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use acs_core::{CallContext, Method};
use acs_policy::cases::{payload, shell_payload};
use acs_policy::{Policy, Rules, Sources, Step};
use acs_shell::{Disk, Entry, Path};
use serde_json::{Map, Value};

const HOME: &str = "/home/dev";
const PROJECT: &str = "/home/dev/project";
const MOST_CALLS: usize = 4;

static RULES: LazyLock<Rules> = LazyLock::new(|| Rules::open(Sources::default()).unwrap());

/// Each file's text, by its absolute path.
#[derive(Debug, Default)]
struct Files(BTreeMap<String, String>);

impl Disk for Files {
    fn entry(&self, path: &Path) -> Entry {
        if self.0.contains_key(path.text().as_str()) {
            return Entry::File;
        }
        let folder = format!("{path}/");
        if self.0.keys().any(|file| file.starts_with(&folder)) { Entry::Folder } else { Entry::Absent }
    }

    fn text(&self, path: &Path) -> Option<String> {
        self.0.get(path.text().as_str()).cloned()
    }
}

/// The first line and the rest of each part of `text` that follows `mark`.
fn parts<'t>(text: &'t str, mark: &'t str) -> impl Iterator<Item = (&'t str, &'t str)> {
    text.split(mark).skip(1).filter_map(|part| part.split_once('\n'))
}

/// A value that is a JSON list or object is passed as one.
fn arguments(text: &str) -> Map<String, Value> {
    let mut arguments = Map::new();
    for (name, value) in parts(&format!("\n{text}"), "\n: ") {
        let nested = serde_json::from_str(value).ok().filter(|json: &Value| json.is_array() || json.is_object());
        let is_text = name == "content";
        arguments.insert(name.to_owned(), nested.filter(|_| !is_text).unwrap_or_else(|| value.into()));
    }
    arguments
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut files = Files::default();
    let mut calls = Vec::new();
    for (heading, text) in parts(&format!("\n{input}"), "\n-- ") {
        if heading == "$" {
            calls.push(shell_payload(text));
        } else if let Some(tool) = heading.strip_prefix('@') {
            calls.push(payload(tool, &arguments(text)));
        } else if let Some(name) = heading.strip_prefix("~/") {
            files.0.insert(format!("{HOME}/{name}"), text.to_owned());
        } else {
            files.0.insert(format!("{PROJECT}/{heading}"), text.to_owned());
        }
    }

    let disk: Arc<dyn Disk> = Arc::new(files);
    let context = CallContext {
        cwd: Some(PROJECT.into()),
        roots: vec![PROJECT.into()],
        home: Some(HOME.into()),
        ..CallContext::default()
    };
    for call in calls.iter().take(MOST_CALLS) {
        let mut step = Step::new(Method::ToolCallRequest, call, &context);
        step.disk = Some(&disk);
        let verdict = RULES.decide(&step);
        assert!(!verdict.ruling.stops() || !verdict.reason.is_empty(), "a call was stopped without a reason");
    }
});
