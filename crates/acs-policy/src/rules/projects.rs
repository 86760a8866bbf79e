//! Each project's own `.acs/rules.toml`, read when it changes.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::slice;
use std::sync::{Mutex, PoisonError};

use acs_config::file::Version;
use acs_core::canonical;

use super::last_good::Texts;
use super::layer::{Content, Layer, Role};
use super::reading::{self, Before, Reading};
use super::sources::{Keeper, Sources};
use crate::call::AnalyzedCall;
use crate::custom::RulesFile;
use crate::rego::Fault;

const MOST_PROJECTS: usize = 256;
/// Whoever made a cloned repository wrote its rules, so they must not be able to tie the Guardian up.
const MAX_BYTES: usize = 1 << 20;
const MAX_PATH_PATTERNS: usize = 50_000;

#[derive(Default)]
pub(super) struct Cache(Mutex<HashMap<PathBuf, Cached>>);

#[derive(Clone)]
struct Cached {
    layer: Layer,
    /// `None` if the file must be read again.
    version: Option<Version>,
    is_unfinished: bool,
}

impl Cache {
    /// The rules of the folder where the session began, and of each root around it, the call or a file of the call.
    pub(super) fn for_call(&self, call: &AnalyzedCall<'_>, sources: &Sources) -> Vec<Layer> {
        let place = &call.place;
        let mut layers = Vec::new();
        for root in &place.roots {
            let files = call.facts.commands.iter().flat_map(|command| &command.files).map(|file| &file.path);
            let mut used = [&place.roots[0], &place.cwd].into_iter().chain(files);
            if used.any(|path| path.is_within(root)) {
                layers.extend(self.get(Path::new(root.text().as_str()).join(".acs/rules.toml"), sources));
            }
        }
        layers
    }

    fn get(&self, path: PathBuf, sources: &Sources) -> Option<Layer> {
        let version = Version::of(&path);
        let mut cache = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = match cache.get(&path) {
            Some(cached) if version.is_some() && cached.version == version => return Some(cached.layer.clone()),
            Some(cached) => Cached { version, ..cached.clone() },
            None if version.is_none() => return None,
            None => Cached { layer: restore(&path, sources), version, is_unfinished: false },
        };
        let Some(project) = reload(&path, earlier, sources) else {
            cache.remove(&path);
            return None;
        };
        if cache.len() >= MOST_PROJECTS {
            cache.clear();
        }
        let layer = project.layer.clone();
        cache.insert(path, project);
        Some(layer)
    }
}

/// `None` if the file is gone.
fn reload(path: &Path, mut project: Cached, sources: &Sources) -> Option<Cached> {
    let before = Before { has_rules: project.layer.content.is_some(), was_unfinished: project.is_unfinished };
    let copy = if sources.saves_last_good { copy_of(path, sources) } else { None };
    project.is_unfinished = false;
    match reading::read(path, before) {
        Reading::Absent => {
            // A copy that cannot be removed is used only if a broken file comes to stand here.
            drop(copy.map(fs::remove_file));
            return None;
        }
        Reading::Unfinished => {
            project.version = None;
            project.is_unfinished = true;
        }
        Reading::Unreadable(fault) => {
            project.version = None;
            project.layer.update(Err(fault));
        }
        Reading::Text(text) => {
            project.layer.update(compile(path, text, sources).map(Some));
            let texts = Texts::of(slice::from_ref(&project.layer));
            if project.layer.fault.is_none()
                && let Some(copy) = copy
                && Texts::read(&copy).as_ref() != Some(&texts)
            {
                // Without a copy, a broken file still makes every call ask.
                let _ = texts.save(&copy);
            }
        }
    }
    Some(project)
}

fn restore(path: &Path, sources: &Sources) -> Layer {
    let saved = copy_of(path, sources).and_then(|copy| Texts::read(&copy));
    let mut layer = Layer::empty(Role::Project, Keeper::User);
    layer.update(Ok(saved.and_then(|saved| saved.compile(Role::Project, path, &sources.principal_fields))));
    layer
}

/// Where the last good version of the file `path` is kept.
fn copy_of(path: &Path, sources: &Sources) -> Option<PathBuf> {
    let name = canonical::hash_bytes(path.as_os_str().as_encoded_bytes());
    Some(sources.last_good.as_deref()?.with_file_name("last-good-projects").join(format!("{}.json", &name[..32])))
}

fn compile(path: &Path, text: String, sources: &Sources) -> Result<Content, Fault> {
    let too_much = |message: String| Err(Fault::new(path.display(), None, message));
    if text.len() > MAX_BYTES {
        return too_much(format!("it is over {} MiB, the limit of a project's rules", MAX_BYTES >> 20));
    }
    let rules = RulesFile::parse(&path.display().to_string(), &text, &sources.principal_fields)?;
    if rules.path_patterns() > MAX_PATH_PATTERNS {
        return too_much(format!("with their braces written out, its paths are over {MAX_PATH_PATTERNS} patterns"));
    }
    Ok(Content::Toml { text, rules })
}
