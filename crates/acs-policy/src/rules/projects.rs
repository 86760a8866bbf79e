//! Each project's own `.acs/rules.toml`, read when it changes.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use acs_config::file::Version;
use acs_core::canonical;

use super::Sources;
use super::last_good::Texts;
use super::reading::{self, Before, Reading};
use crate::call::Call;
use crate::custom::RulesFile;
use crate::rego::Fault;

const MOST_PROJECTS: usize = 256;
/// Whoever made a cloned repository wrote its rules, so they must not be able to tie the Guardian up.
const MAX_BYTES: usize = 1 << 20;
const MAX_PATH_PATTERNS: usize = 50_000;

#[derive(Clone, Default)]
pub(super) struct ProjectRules {
    /// The last version that loaded.
    pub(super) rules: Option<Arc<RulesFile>>,
    /// What is wrong with the file now.
    pub(super) fault: Option<Fault>,
    /// `None` if it must be read again.
    version: Option<Version>,
    is_unfinished: bool,
}

#[derive(Default)]
pub(super) struct Cache(Mutex<HashMap<PathBuf, ProjectRules>>);

impl Cache {
    /// The rules of the folder where the session began, and of each root around it, the call or a file of the call.
    pub(super) fn for_call(&self, call: &Call<'_>, sources: &Sources) -> Vec<ProjectRules> {
        let place = &call.place;
        let files = || call.facts.commands.iter().flat_map(|command| &command.files).map(|file| &file.path);
        let concerned = place
            .roots
            .iter()
            .filter(|root| [&place.roots[0], &place.cwd].into_iter().chain(files()).any(|path| path.is_within(root)));
        concerned.filter_map(|root| self.get(Path::new(root.as_str()).join(".acs/rules.toml"), sources)).collect()
    }

    fn get(&self, path: PathBuf, sources: &Sources) -> Option<ProjectRules> {
        let version = Version::of(&path);
        let mut cache = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = match cache.get(&path) {
            Some(cached) if version.is_some() && cached.version == version => return Some(cached.clone()),
            Some(cached) => cached.clone(),
            None if version.is_none() => return None,
            None => restore(&path, sources),
        };
        let Some(project) = reload(&path, ProjectRules { version, ..earlier }, sources) else {
            cache.remove(&path);
            return None;
        };
        if cache.len() >= MOST_PROJECTS {
            cache.clear();
        }
        cache.insert(path, project.clone());
        Some(project)
    }
}

/// `None` if the file is gone.
fn reload(path: &Path, earlier: ProjectRules, sources: &Sources) -> Option<ProjectRules> {
    let before = Before { has_rules: earlier.rules.is_some(), was_unfinished: earlier.is_unfinished };
    let copy = copy_of(path, sources).filter(|_| sources.saves_last_good);
    let earlier = ProjectRules { is_unfinished: false, ..earlier };
    Some(match reading::read(path, before) {
        Reading::Absent => {
            // A copy that stays is used only if a broken file comes to stand here.
            drop(copy.map(fs::remove_file));
            return None;
        }
        Reading::Unfinished => ProjectRules { version: None, is_unfinished: true, ..earlier },
        Reading::Unreadable(fault) => ProjectRules { fault: Some(fault), version: None, ..earlier },
        Reading::Text(text) => match parse(path, &text, &sources.nameable) {
            Err(fault) => ProjectRules { fault: Some(fault), ..earlier },
            Ok(rules) => {
                let texts = Texts::of_project(text);
                if let Some(copy) = copy.filter(|copy| Texts::read(copy).as_ref() != Some(&texts)) {
                    // Without a copy, a broken file still makes every call ask.
                    let _ = texts.save(&copy);
                }
                ProjectRules { rules: Some(Arc::new(rules)), fault: None, ..earlier }
            }
        },
    })
}

fn restore(path: &Path, sources: &Sources) -> ProjectRules {
    let text = copy_of(path, sources).and_then(|copy| Texts::read(&copy)?.user);
    let rules = text.and_then(|text| parse(path, &text, &sources.nameable).ok());
    ProjectRules { rules: rules.map(Arc::new), ..ProjectRules::default() }
}

/// Where the last good version of the file `path` is kept.
fn copy_of(path: &Path, sources: &Sources) -> Option<PathBuf> {
    let name = canonical::hash_bytes(path.as_os_str().as_encoded_bytes());
    Some(sources.last_good.as_deref()?.with_file_name("last-good-projects").join(format!("{}.json", &name[..32])))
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
