//! The copies of the last rules that loaded, which outlive the local Guardian.

use std::io;
use std::path::Path;

use acs_config::file;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::layer::{Content, Layer, Role};
use crate::custom::RulesFile;
use crate::rego::Bundle;

const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 64 << 20;

/// What a policy was made from. A project's copy has its text in `user`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Texts {
    format: u32,
    managed: Option<String>,
    user: Option<String>,
    modules: Vec<(String, String)>,
    documents: Vec<(String, Value)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    managed_modules: Vec<(String, String)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    managed_documents: Vec<(String, Value)>,
}

impl Default for Texts {
    fn default() -> Self {
        Self {
            format: FORMAT,
            managed: None,
            user: None,
            modules: Vec::new(),
            documents: Vec::new(),
            managed_modules: Vec::new(),
            managed_documents: Vec::new(),
        }
    }
}

impl Texts {
    pub(super) fn of(layers: &[Layer]) -> Self {
        let mut texts = Self::default();
        for layer in layers {
            match (layer.role, layer.content.as_deref()) {
                // Their signed bundle is their copy.
                (Role::Company | Role::CompanyRego, _) => {}
                (Role::Managed, Some(Content::Toml { text, .. })) => texts.managed = Some(text.clone()),
                (_, Some(Content::Toml { text, .. })) => texts.user = Some(text.clone()),
                (Role::ManagedRego, Some(Content::Rego { modules, documents, .. })) => {
                    texts.managed_modules.clone_from(modules);
                    texts.managed_documents.clone_from(documents);
                }
                (_, Some(Content::Rego { modules, documents, .. })) => {
                    texts.modules.clone_from(modules);
                    texts.documents.clone_from(documents);
                }
                (_, None) => {}
            }
        }
        texts
    }

    /// The copy of the layer that is read from `path`. One that does not compile is as good as none.
    pub(super) fn compile(&self, role: Role, path: &Path, principal_fields: &[String]) -> Option<Content> {
        let text = match role {
            Role::Company | Role::CompanyRego => return None,
            Role::Managed => self.managed.clone()?,
            Role::User | Role::Project => self.user.clone()?,
            Role::Rego => return Content::of_rego(&Bundle::of_texts(&self.modules, &self.documents)).ok()?,
            Role::ManagedRego => {
                return Content::of_rego(&Bundle::of_texts(&self.managed_modules, &self.managed_documents)).ok()?;
            }
        };
        let rules = RulesFile::parse_saved(&path.display().to_string(), &text, principal_fields).ok()?;
        Some(Content::Toml { text, rules })
    }

    pub(super) fn read(path: &Path) -> Option<Self> {
        let texts: Self = serde_json::from_str(&file::read_text(path, MAX_BYTES).ok()?).ok()?;
        (texts.format == FORMAT).then_some(texts)
    }

    pub(super) fn save(&self, path: &Path) -> io::Result<()> {
        let existing = file::read_text(path, MAX_BYTES).ok().and_then(|text| serde_json::from_str::<Value>(&text).ok());
        if existing.and_then(|saved| saved["format"].as_u64()).is_some_and(|format| format > u64::from(FORMAT)) {
            return Err(io::Error::other("a newer version of acs wrote it"));
        }
        file::replace_private(path, &serde_json::to_vec(self)?)
    }
}
