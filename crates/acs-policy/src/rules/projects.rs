//! Each project's own `.acs/rules.toml`, read when it changes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use acs_config::file::Version;

use super::load::read_if_present;
use crate::call::Call;
use crate::custom::RulesFile;
use crate::rego::Fault;

const MOST_PROJECTS: usize = 256;
/// Whoever made a cloned repository wrote its rules, so they must not be able to tie the Guardian up.
const MAX_BYTES: usize = 1 << 20;
const MAX_PATH_PATTERNS: usize = 50_000;

pub(super) type ProjectRules = Arc<Result<RulesFile, Fault>>;

#[derive(Default)]
pub(super) struct Cache(Mutex<HashMap<PathBuf, (Version, ProjectRules)>>);

impl Cache {
    /// The rules of the folder where the session began, and of each root around it, the call or a file of the call.
    pub(super) fn for_call(&self, call: &Call<'_>, nameable: &[String]) -> Vec<ProjectRules> {
        let place = &call.place;
        let files = || call.facts.commands.iter().flat_map(|command| &command.files).map(|file| &file.path);
        let concerned = place
            .roots
            .iter()
            .filter(|root| [&place.roots[0], &place.cwd].into_iter().chain(files()).any(|path| path.is_within(root)));
        concerned.filter_map(|root| self.get(Path::new(root.as_str()).join(".acs/rules.toml"), nameable)).collect()
    }

    fn get(&self, path: PathBuf, nameable: &[String]) -> Option<ProjectRules> {
        let version = Version::of(&path)?;
        let mut cache = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, rules)) = cache.get(&path).filter(|(cached, _)| *cached == version) {
            return Some(Arc::clone(rules));
        }
        if cache.len() >= MOST_PROJECTS {
            cache.clear();
        }
        let text = read_if_present(Some(&path)).transpose()?;
        let rules = Arc::new(text.and_then(|text| parse(&path, &text, nameable)));
        cache.insert(path, (version, Arc::clone(&rules)));
        Some(rules)
    }
}

fn parse(path: &Path, text: &str, nameable: &[String]) -> Result<RulesFile, Fault> {
    let too_much = |message: String| Err(Fault::new(path.display(), None, message));
    if text.len() > MAX_BYTES {
        return too_much(format!("it is over {} MiB, the limit of a project's rules", MAX_BYTES >> 20));
    }
    let rules = RulesFile::parse(&path.display().to_string(), text, nameable)?;
    if rules.path_patterns() > MAX_PATH_PATTERNS {
        return too_much(format!("with their braces written out, its paths are over {MAX_PATH_PATTERNS} patterns"));
    }
    Ok(rules)
}
