//! Our part of a settings file alone, for someone who keeps that file elsewhere.

use std::path::PathBuf;

use acs_wiring::{Content, File, HookCommand, Syntax};
use serde_json::Value;

use crate::document::Document;
use crate::earlier::Earlier;
use crate::entries::Editor;
use crate::host_settings::HostSettings;
use crate::plan::Plan;

/// Our part of one file.
pub(crate) struct Fragment {
    /// In the file's own language. JSON is on one line.
    pub(crate) text: String,
    /// The settings in it. A script has none.
    pub(crate) value: Value,
}

impl Fragment {
    pub(crate) fn of(file: &File, adapter: &str) -> Option<Self> {
        let (syntax, entries) = match &file.content {
            Content::Script { text, .. } => return Some(Self { text: text.clone(), value: Value::Null }),
            Content::Settings { syntax, entries } => (*syntax, entries),
        };
        let mut document = Document::parse("", syntax).ok()?;
        Editor { document: &mut document, adapter, earlier: &Earlier::default() }.add(entries).ok()?;
        let text = match syntax {
            Syntax::Json { .. } => document.value().to_string(),
            Syntax::Toml => document.text(),
        };
        Some(Self { text, value: document.value().clone() })
    }
}

/// Each file that `plan` would change, with the text that goes into it.
pub(crate) fn all(site: HostSettings, hook: &HookCommand, plan: &Plan) -> Vec<(PathBuf, String)> {
    let mut files = site.files(hook);
    if let Some(first) = plan.steps.first() {
        let [before, after] = [&first.change.before, &first.change.after]
            .map(|text| Document::lenient_value(text.as_deref(), Syntax::JSONC));
        files.extend(site.host.consent(site.system, &before, &after));
    }
    let changed = files.iter().zip(&plan.steps).filter(|(_, step)| step.change.is_needed());
    let adapter = site.host.info().adapter;
    changed.filter_map(|(file, step)| Some((step.change.path.clone(), Fragment::of(file, adapter)?.text))).collect()
}
