//! One source of people's rules, compiled from its text. No file is read here.

use std::sync::Arc;

use serde_json::{Value, json};

use super::rego_rules::{self, RegoRules};
use super::sources::Keeper;
use crate::custom::RulesFile;
use crate::rego::{Bundle, Fault};

/// The `policy_id` of the company's rules on an enrolled device.
const COMPANY: &str = "company";

#[derive(Clone)]
pub(super) struct Layer {
    pub(super) role: Role,
    pub(super) keeper: Keeper,
    /// The last version that compiled, if there has been one.
    pub(super) content: Option<Arc<Content>>,
    /// What is wrong with the source now.
    pub(super) fault: Option<Fault>,
}

/// Which source a layer is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// The rules that an enrolled device has from its company's Guardian.
    Company,
    /// The Rego that came with them.
    CompanyRego,
    /// IT's `rules.toml` on a managed machine.
    Managed,
    /// IT's folder of Rego beside it.
    ManagedRego,
    /// The user's, or the one that a setting names in its place.
    User,
    /// A project's `.acs/rules.toml`.
    Project,
    /// A folder of Rego.
    Rego,
}

/// Rules, with the text that they came from.
pub(super) enum Content {
    Toml { text: String, rules: RulesFile },
    Rego { modules: Vec<(String, String)>, documents: Vec<(String, Value)>, rules: Box<RegoRules> },
}

impl Role {
    /// The `policy_id` of its findings.
    pub(super) fn policy_id(self) -> &'static str {
        match self {
            Self::Company => COMPANY,
            Self::Managed => "managed",
            Self::User => "user",
            Self::Project => "project",
            Self::Rego | Self::ManagedRego | Self::CompanyRego => rego_rules::POLICY_ID,
        }
    }
}

impl Layer {
    pub(super) fn empty(role: Role, keeper: Keeper) -> Self {
        Self { role, keeper, content: None, fault: None }
    }

    /// Takes in a new version, which may be none. A broken one leaves the last good version in force.
    pub(super) fn update(&mut self, compiled: Result<Option<Content>, Fault>) {
        match compiled {
            Ok(content) => {
                self.content = content.map(Arc::new);
                self.fault = None;
            }
            Err(fault) => self.fault = Some(fault),
        }
    }

    pub(super) fn toml(&self) -> Option<&RulesFile> {
        match self.content.as_deref()? {
            Content::Toml { rules, .. } => Some(rules),
            Content::Rego { .. } => None,
        }
    }

    pub(super) fn rego(&self) -> Option<&RegoRules> {
        match self.content.as_deref()? {
            Content::Rego { rules, .. } => Some(rules),
            Content::Toml { .. } => None,
        }
    }
}

impl Content {
    /// `None` if the bundle has no module.
    pub(super) fn of_rego(bundle: &Bundle) -> Result<Option<Self>, Fault> {
        let Some(rules) = RegoRules::compile(bundle)? else { return Ok(None) };
        Ok(Some(Self::Rego {
            modules: bundle.modules().to_vec(),
            documents: bundle.documents().to_vec(),
            rules: Box::new(rules),
        }))
    }

    pub(super) fn is_made_of(&self, bundle: &Bundle) -> bool {
        matches!(self, Self::Rego { modules, documents, .. }
            if modules == bundle.modules() && documents == bundle.documents())
    }

    /// Its text without the files' names, so that replicas with the same rules have the same hash.
    pub(super) fn hashed_part(&self) -> Value {
        match self {
            Self::Toml { text, .. } => json!(text),
            Self::Rego { modules, documents, .. } => {
                let modules: Vec<&String> = modules.iter().map(|(_, source)| source).collect();
                let documents: Vec<&Value> = documents.iter().map(|(_, document)| document).collect();
                json!([modules, documents])
            }
        }
    }
}
