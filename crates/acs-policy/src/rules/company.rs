//! A company's rules as an enrolled device has them: as texts that its Guardian sent, and not as files.

use super::layer::{Content, Layer, Role};
use super::sources::{CompanyRules, Keeper, LoadError};
use crate::custom::RulesFile;
use crate::policy::PolicyTexts;
use crate::rego::{Bundle, Fault};

const NAME: &str = "the company's rules";

/// Whether this release can use `texts`.
///
/// # Errors
/// They do not compile.
pub fn check_texts(texts: &PolicyTexts) -> Result<(), LoadError> {
    compile_rules(texts)?;
    compile_rego(texts)?;
    Ok(())
}

/// The layers of the company's rules and of its Rego.
pub(super) fn layers(company: &CompanyRules) -> [Layer; 2] {
    let mut rules = Layer::empty(Role::Company, Keeper::It);
    let mut rego = Layer::empty(Role::CompanyRego, Keeper::It);
    match company {
        CompanyRules::InForce { texts, .. } => {
            rules.update(compile_rules(texts));
            rego.update(compile_rego(texts));
        }
        CompanyRules::Awaited(why) | CompanyRules::Lost(why) => rules.update(Err(Fault::new(NAME, None, why))),
    }
    [rules, rego]
}

/// What a shared Guardian's `layers` were made from. Files are named from `rego_dir` on, so that replicas agree.
pub(super) fn texts_of(layers: &[Layer], rego_dir: &str) -> PolicyTexts {
    let short = |file: &str| file.strip_prefix(rego_dir).unwrap_or(file).trim_start_matches(['/', '\\']).to_owned();
    let mut texts = PolicyTexts::default();
    for content in layers.iter().filter_map(|layer| layer.content.as_deref()) {
        match content {
            Content::Toml { text, .. } => texts.rules = Some(text.clone()),
            Content::Rego { modules, documents, .. } => {
                texts.modules = modules.iter().map(|(file, source)| (short(file), source.clone())).collect();
                texts.documents = documents.iter().map(|(file, data)| (short(file), data.clone())).collect();
            }
        }
    }
    texts
}

/// The company's Guardian has checked the spelling, perhaps by another release's lights.
fn compile_rules(texts: &PolicyTexts) -> Result<Option<Content>, Fault> {
    let Some(text) = texts.rules.clone() else { return Ok(None) };
    let rules = RulesFile::parse_saved(NAME, &text, &["id".to_owned(), "groups".to_owned()])?;
    Ok(Some(Content::Toml { text, rules }))
}

fn compile_rego(texts: &PolicyTexts) -> Result<Option<Content>, Fault> {
    Content::of_rego(&Bundle::of_texts(&texts.modules, &texts.documents))
}
