//! Reads the files of rules, notices when they change, and keeps the last good copy of each.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use acs_config::file::{self, Version};
use acs_core::canonical;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Sources;
use super::rego_rules::RegoRules;
use crate::Relief;
use crate::builtin::catalog::{self, Builtin};
use crate::custom::{Mode, RulesFile};
use crate::document::read_text;
use crate::rego::{Bundle, Fault};

const SAVED_FORMAT: u32 = 1;
const LARGEST_SAVED: u64 = 64 << 20;

/// The policy at one moment.
#[derive(Clone)]
pub(super) struct Loaded {
    pub(super) managed: Option<Arc<RulesFile>>,
    pub(super) user: Option<Arc<RulesFile>>,
    pub(super) rego: Option<Arc<RegoRules>>,
    pub(super) hash: Arc<str>,
    pub(super) problem: Option<String>,
    gate_only: bool,
    texts: Texts,
    versions: Vec<(PathBuf, Option<Version>)>,
}

/// What the policy was made from, which is also the form of the last good copy.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Texts {
    format: u32,
    managed: Option<String>,
    user: Option<String>,
    modules: Vec<(String, String)>,
    documents: Vec<(String, Value)>,
}

impl Loaded {
    pub(super) fn first(sources: &Sources) -> Result<Self, Fault> {
        let mut loaded = Self {
            managed: None,
            user: None,
            rego: None,
            hash: Arc::from(""),
            problem: None,
            gate_only: sources.gate_only,
            texts: Texts { format: SAVED_FORMAT, ..Texts::default() },
            versions: Vec::new(),
        };
        let faults = loaded.read(sources);
        let saved = sources.last_good.as_deref().and_then(read_saved);
        if let Some(fault) = faults.iter().flatten().next() {
            let [managed_fault, ..] = &faults;
            // The built-in rules can stand in for a user's first attempt, but nothing can for IT's rules.
            if sources.last_good.is_none()
                || (managed_fault.is_some() && saved.as_ref().is_none_or(|saved| saved.managed.is_none()))
            {
                return Err(fault.clone());
            }
            loaded.restore(sources, saved.clone().unwrap_or_default(), &faults)?;
        }
        loaded.finish(sources, saved.as_ref(), &faults);
        Ok(loaded)
    }

    /// Reads the files again. Each one that is broken stays as it was.
    pub(super) fn reload(&self, sources: &Sources) -> Self {
        let mut next = self.clone();
        let faults = next.read(sources);
        next.finish(sources, Some(&self.texts), &faults);
        next
    }

    pub(super) fn is_fresh(&self) -> bool {
        self.versions.iter().all(|(path, version)| Version::of(path) == *version)
    }

    /// The file that may loosen the built-in rules: IT's if there is one, or else the user's.
    pub(super) fn authority(&self) -> Option<&RulesFile> {
        self.managed.as_deref().or(self.user.as_deref())
    }

    pub(super) fn observes(&self) -> bool {
        let mode = |file: Option<&RulesFile>| file.and_then(|file| file.mode);
        mode(self.authority()) == Some(Mode::Observe) && mode(self.user.as_deref()) != Some(Mode::Enforce)
    }

    pub(super) fn enables(&self, rule: &Builtin) -> bool {
        rule.protects_gate()
            || ((!self.gate_only || rule.id.starts_with("gate."))
                && !self.authority().is_some_and(|file| file.disables(rule.id)))
    }

    pub(super) fn relief(&self) -> Relief {
        let files = || self.managed.iter().chain(&self.user);
        Relief {
            waivers: files().all(|file| file.allow_waivers != Some(false)),
            pause: files().all(|file| file.allow_pause != Some(false)),
        }
    }

    /// Takes in each source that is sound, and returns the faults of IT's, the user's and the Rego.
    fn read(&mut self, sources: &Sources) -> [Option<Fault>; 3] {
        // Versions come first, so that an edit during the reading is noticed next time.
        let mut watched: Vec<PathBuf> = sources.managed.iter().chain(&sources.rules).cloned().collect();
        sources.rego_dir.iter().for_each(|folder| list_tree(folder, 0, &mut watched));
        self.versions =
            watched.into_iter().map(|path| (Version::of(&path), path)).map(|(version, path)| (path, version)).collect();
        let bundle = match sources.rego_dir.as_deref().filter(|folder| is_present(folder)) {
            Some(folder) => Bundle::read(folder),
            None => Ok(Bundle::default()),
        };
        [
            read_if_present(sources.managed.as_deref()).and_then(|text| self.set_managed(sources, text)).err(),
            read_if_present(sources.rules.as_deref()).and_then(|text| self.set_user(sources, text)).err(),
            bundle.and_then(|bundle| self.set_rego(&bundle)).err(),
        ]
    }

    fn restore(
        &mut self,
        sources: &Sources,
        saved: Texts,
        [managed, user, rego]: &[Option<Fault>; 3],
    ) -> Result<(), Fault> {
        if managed.is_some() {
            self.set_managed(sources, saved.managed)?;
        }
        if user.is_some() {
            self.set_user(sources, saved.user)?;
        }
        if rego.is_some() {
            let mut bundle = Bundle::default();
            saved.modules.into_iter().for_each(|(file, source)| bundle.add_module(file, source));
            saved.documents.into_iter().for_each(|(file, document)| bundle.add_document(file, document));
            self.set_rego(&bundle)?;
        }
        Ok(())
    }

    fn set_managed(&mut self, sources: &Sources, text: Option<String>) -> Result<(), Fault> {
        self.managed = parse(sources.managed.as_deref(), text.as_deref(), sources)?;
        self.texts.managed = text;
        Ok(())
    }

    fn set_user(&mut self, sources: &Sources, text: Option<String>) -> Result<(), Fault> {
        self.user = parse(sources.rules.as_deref(), text.as_deref(), sources)?;
        self.texts.user = text;
        Ok(())
    }

    fn set_rego(&mut self, bundle: &Bundle) -> Result<(), Fault> {
        self.rego = RegoRules::compile(bundle)?.map(Arc::new);
        (self.texts.modules, self.texts.documents) = (bundle.modules().to_vec(), bundle.documents().to_vec());
        Ok(())
    }

    /// Sets the hash and the problem, and saves the policy if it differs from what is `saved`.
    fn finish(&mut self, sources: &Sources, saved: Option<&Texts>, faults: &[Option<Fault>]) {
        let Texts { managed, user, modules, documents, .. } = &self.texts;
        let modules: Vec<&String> = modules.iter().map(|(_, source)| source).collect();
        let documents: Vec<&Value> = documents.iter().map(|(_, document)| document).collect();
        let builtin: Vec<&str> = catalog::ALL.iter().filter(|rule| self.enables(rule)).map(|rule| rule.id).collect();
        let is_bare = managed.is_none() && user.is_none() && modules.is_empty();
        self.hash =
            canonical::hash(&json!([env!("CARGO_PKG_VERSION"), builtin, managed, user, modules, documents])).into();
        let mut problems: Vec<String> = faults.iter().flatten().map(Fault::to_string).collect();
        if let Some(path) = &sources.last_good
            && saved.map_or(!is_bare, |saved| *saved != self.texts)
            && let Err(error) = save(path, &self.texts)
        {
            problems.push(format!("{}: cannot keep a copy of the policy: {error}", path.display()));
        }
        self.problem = (!problems.is_empty()).then(|| problems.join("; "));
    }
}

fn parse(path: Option<&Path>, text: Option<&str>, sources: &Sources) -> Result<Option<Arc<RulesFile>>, Fault> {
    let parsed =
        path.zip(text).map(|(path, text)| RulesFile::parse(&path.display().to_string(), text, &sources.nameable));
    Ok(parsed.transpose()?.map(Arc::new))
}

/// A file that cannot even be looked at is present, so that reading it reports why.
fn is_present(path: &Path) -> bool {
    use std::io::ErrorKind::{NotADirectory, NotFound};
    !fs::symlink_metadata(path).is_err_and(|error| matches!(error.kind(), NotFound | NotADirectory))
}

pub(super) fn read_if_present(path: Option<&Path>) -> Result<Option<String>, Fault> {
    path.filter(|path| is_present(path)).map(read_text).transpose()
}

/// A folder's own version changes when a file is added to it or removed.
fn list_tree(path: &Path, depth: usize, paths: &mut Vec<PathBuf>) {
    const DEEPEST: usize = 8;
    paths.push(path.to_owned());
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        if depth < DEEPEST && !entry.file_name().as_encoded_bytes().starts_with(b".") {
            list_tree(&entry.path(), depth + 1, paths);
        }
    }
}

fn read_saved(path: &Path) -> Option<Texts> {
    let texts: Texts = serde_json::from_str(&file::read_text(path, LARGEST_SAVED).ok()?).ok()?;
    (texts.format == SAVED_FORMAT).then_some(texts)
}

fn save(path: &Path, texts: &Texts) -> std::io::Result<()> {
    let existing = file::read_text(path, LARGEST_SAVED).ok().and_then(|text| serde_json::from_str::<Value>(&text).ok());
    if existing.and_then(|saved| saved["format"].as_u64()).is_some_and(|format| format > u64::from(SAVED_FORMAT)) {
        return Err(std::io::Error::other("a newer version of acs wrote it"));
    }
    file::replace_private(path, &serde_json::to_vec(texts)?)
}
