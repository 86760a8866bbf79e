//! Reads the files of rules, and notices when they change. One that is broken, or is being written, stays as it was.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use acs_config::file::Version;
use acs_core::canonical;
use serde_json::{Value, json};

use super::findings::Origin;
use super::last_good::Texts;
use super::reading::{self, Before, Reading};
use super::rego_rules::RegoRules;
use super::{Keeper, Sources};
use crate::Relief;
use crate::builtin::catalog::{self, Builtin};
use crate::custom::{Mode, RulesFile};
use crate::rego::{Bundle, Fault};

/// How soon a file that could not be read is tried again: `chmod` mends one and leaves its version alone.
const RETRY: Duration = Duration::from_secs(1);
const HOW_TO_HAVE_NONE: &str = "to have no rules, let it say `format = 1`";

/// The policy at one moment.
#[derive(Clone)]
pub(super) struct Loaded {
    pub(super) managed: Option<Arc<RulesFile>>,
    pub(super) user: Option<Arc<RulesFile>>,
    pub(super) rego: Option<Arc<RegoRules>>,
    pub(super) hash: Arc<str>,
    pub(super) problem: Option<String>,
    /// What is wrong with the files that the user keeps.
    pub(super) users_faults: Vec<Fault>,
    faults: Faults,
    /// Whether IT manages this machine.
    is_managed: bool,
    sources: Arc<Sources>,
    texts: Texts,
    versions: Vec<(PathBuf, Option<Version>)>,
    is_unfinished: bool,
    /// When to read the files again even if none has changed.
    stale_at: Option<Instant>,
}

#[derive(Clone, Default)]
struct Faults {
    managed: Option<Fault>,
    user: Option<Fault>,
    rego: Option<Fault>,
}

/// A file's text and its rules, or `None` if there is no file.
type Parsed = Option<(String, Arc<RulesFile>)>;

impl Loaded {
    pub(super) fn first(sources: Arc<Sources>) -> Result<Self, Fault> {
        let saved = sources.last_good.as_deref().and_then(Texts::read).unwrap_or_default();
        let mut loaded = Self {
            managed: None,
            user: None,
            rego: None,
            hash: Arc::from(""),
            problem: None,
            users_faults: Vec::new(),
            faults: Faults::default(),
            is_managed: false,
            sources,
            texts: Texts::default(),
            versions: Vec::new(),
            is_unfinished: false,
            stale_at: None,
        };
        loaded.restore(&saved);
        loaded.read();
        if let Some(fault) = loaded.fatal_fault() {
            return Err(fault.clone());
        }
        loaded.finish(&saved);
        Ok(loaded)
    }

    pub(super) fn reload(&self) -> Self {
        let mut next = self.clone();
        next.read();
        next.finish(&self.texts);
        next
    }

    pub(super) fn is_fresh(&self) -> bool {
        self.stale_at.is_none_or(|at| Instant::now() < at)
            && self.versions.iter().all(|(path, version)| Version::of(path) == *version)
    }

    /// The file that may loosen the built-in rules. On a managed machine that is never the user's.
    pub(super) fn authority(&self) -> Option<&RulesFile> {
        let may_loosen = !self.is_managed || self.origin_of_rules() == Origin::It;
        self.managed.as_deref().or(self.user.as_deref().filter(|_| may_loosen))
    }

    pub(super) fn origin_of_rules(&self) -> Origin {
        self.sources.rules_keeper.into()
    }

    pub(super) fn origin_of_rego(&self) -> Origin {
        self.sources.rego_keeper.into()
    }

    /// Whose observe mode is on. A broken file's is not, since the edit that broke it may have meant to end it.
    pub(super) fn observer(&self) -> Option<Origin> {
        let mode = |file: Option<&RulesFile>| file.and_then(|file| file.mode);
        let (origin, fault) = match self.managed {
            Some(_) => (Origin::It, &self.faults.managed),
            None => (self.origin_of_rules(), &self.faults.user),
        };
        let is_on = mode(self.authority()) == Some(Mode::Observe) && mode(self.user.as_deref()) != Some(Mode::Enforce);
        (is_on && fault.is_none()).then_some(origin)
    }

    pub(super) fn enables(&self, rule: &Builtin) -> bool {
        // On a managed machine only IT's own config can do without them.
        let is_dropped = self.sources.gate_only && (!self.is_managed || self.sources.is_managed_config);
        rule.protects_gate()
            || ((!is_dropped || rule.id.starts_with("gate."))
                && !self.authority().is_some_and(|file| file.disables(rule.id)))
    }

    pub(super) fn relief(&self) -> Relief {
        let files = || self.managed.iter().chain(&self.user);
        Relief {
            waivers: files().all(|file| file.allow_waivers != Some(false)),
            pause: files().all(|file| file.allow_pause != Some(false)),
        }
    }

    /// Starts from the saved copy, so that a restart forgets no more than a reload does.
    fn restore(&mut self, saved: &Texts) {
        let sources = Arc::clone(&self.sources);
        let parse = |path: &Option<PathBuf>, text: &Option<String>| {
            let (path, text) = path.as_deref().zip(text.clone())?;
            let rules = RulesFile::parse_saved(&path.display().to_string(), &text, &sources.nameable).ok()?;
            Some((text, Arc::new(rules)))
        };
        // With its whole folder gone, IT has left this machine.
        if sources.managed.as_deref().and_then(Path::parent).is_some_and(reading::is_present) {
            (self.texts.managed, self.managed) = parse(&sources.managed, &saved.managed).unzip();
        }
        (self.texts.user, self.user) = parse(&sources.rules, &saved.user).unzip();
        if sources.rego_dir.is_some() {
            let mut bundle = Bundle::default();
            saved.modules.iter().cloned().for_each(|(file, source)| bundle.add_module(file, source));
            saved.documents.iter().cloned().for_each(|(file, document)| bundle.add_document(file, document));
            // A copy that does not compile is as good as none.
            let _ = self.set_rego(&bundle);
        }
    }

    /// A fault that nothing can make up for. Asking about every call can, for the user's own files.
    fn fatal_fault(&self) -> Option<&Fault> {
        let sources = &self.sources;
        let can_ask = |keeper| keeper == Keeper::User && sources.saves_last_good;
        let has_stand_in = |keeper, is_loaded: bool| can_ask(keeper) || (keeper != Keeper::User && is_loaded);
        let Faults { managed, user, rego } = &self.faults;
        let managed = managed.as_ref().filter(|_| self.managed.is_none());
        let user = user.as_ref().filter(|_| !has_stand_in(sources.rules_keeper, self.user.is_some()));
        let rego = rego.as_ref().filter(|_| !has_stand_in(sources.rego_keeper, self.rego.is_some()));
        managed.or(user).or(rego)
    }

    /// Takes in each source that is sound and finished.
    fn read(&mut self) {
        let sources = Arc::clone(&self.sources);
        // Versions come first, so that an edit during the reading is noticed next time.
        let mut rego_files = Vec::new();
        sources.rego_dir.iter().for_each(|folder| list_tree(folder, 0, &mut rego_files));
        let watched = sources.managed.iter().chain(&sources.managed_config).chain(&sources.rules).chain(&rego_files);
        self.versions = watched.map(|path| (path.clone(), Version::of(path))).collect();
        let was_unfinished = std::mem::take(&mut self.is_unfinished);
        self.stale_at = None;

        if let Some(path) = &sources.managed {
            let before = Before { has_rules: self.managed.is_some(), was_unfinished };
            match self.read_rules(path, Keeper::It, before) {
                Some(Ok(parsed)) => (self.texts.managed, self.managed, self.faults.managed) = sound(parsed),
                Some(Err(fault)) => self.faults.managed = Some(fault),
                None => {}
            }
        }
        if let Some(path) = &sources.rules {
            let before = Before { has_rules: self.user.is_some(), was_unfinished };
            match self.read_rules(path, sources.rules_keeper, before) {
                Some(Ok(parsed)) => (self.texts.user, self.user, self.faults.user) = sound(parsed),
                Some(Err(fault)) => self.faults.user = Some(fault),
                None => {}
            }
        }
        if let Some(folder) = &sources.rego_dir {
            let before = Before { has_rules: self.rego.is_some(), was_unfinished };
            if reading::are_finished(rego_files.iter().map(PathBuf::as_path), before) || !before.has_rules {
                self.read_rego(folder, &rego_files);
            } else {
                self.note_unfinished();
            }
        }
        self.is_managed = self.managed.is_some() || sources.managed_config.as_deref().is_some_and(reading::is_present);
    }

    /// `None` while the file is being written.
    fn read_rules(&mut self, path: &Path, keeper: Keeper, before: Before) -> Option<Result<Parsed, Fault>> {
        let lapse = |what: &str| Fault::new(path.display(), None, format!("{what}; {HOW_TO_HAVE_NONE}"));
        let must_not_lapse = keeper != Keeper::User;
        Some(match reading::read(path, before) {
            Reading::Unfinished => {
                self.note_unfinished();
                // Such a file is never taken for empty, so that can be said at once.
                let is_empty = fs::metadata(path).is_ok_and(|metadata| metadata.len() == 0);
                return (must_not_lapse && is_empty).then(|| Err(lapse("it is empty")));
            }
            Reading::Unreadable(fault) => {
                self.stale_at.get_or_insert(Instant::now() + RETRY);
                Err(fault)
            }
            Reading::Absent if must_not_lapse && before.has_rules => Err(lapse("it is gone")),
            Reading::Absent => Ok(None),
            Reading::Text(text) => match RulesFile::parse(&path.display().to_string(), &text, &self.sources.nameable) {
                Ok(rules) if must_not_lapse && rules.is_blank() => Err(lapse("it is empty")),
                parsed => parsed.map(|rules| Some((text, Arc::new(rules)))),
            },
        })
    }

    fn read_rego(&mut self, folder: &Path, files: &[PathBuf]) {
        let bundle = if reading::is_present(folder) { Bundle::read(folder) } else { Ok(Bundle::default()) };
        let is_same = |(path, version): &(PathBuf, _)| !files.contains(path) || Version::of(path) == *version;
        if self.rego.is_some() && !self.versions.iter().all(is_same) {
            return self.note_unfinished();
        }
        let would_lapse = self.sources.rego_keeper != Keeper::User && self.rego.is_some();
        self.faults.rego = match bundle {
            Ok(bundle) if would_lapse && bundle.modules().is_empty() => {
                let message = "it holds no Rego any more; to have none, remove the policy_dir setting";
                Some(Fault::new(folder.display(), None, message.to_owned()))
            }
            Ok(bundle) => self.set_rego(&bundle).err(),
            Err(fault) => {
                self.stale_at.get_or_insert(Instant::now() + RETRY);
                Some(fault)
            }
        };
    }

    fn note_unfinished(&mut self) {
        self.is_unfinished = true;
        self.stale_at = Some(Instant::now());
    }

    fn set_rego(&mut self, bundle: &Bundle) -> Result<(), Fault> {
        if bundle.modules() != self.texts.modules || bundle.documents() != self.texts.documents {
            self.rego = RegoRules::compile(bundle)?.map(Arc::new);
            self.texts.modules = bundle.modules().to_vec();
            self.texts.documents = bundle.documents().to_vec();
        }
        Ok(())
    }

    /// Sets the hash and the problem, and saves the policy if it differs from what is `saved`.
    fn finish(&mut self, saved: &Texts) {
        let Texts { managed, user, modules, documents, .. } = &self.texts;
        let modules: Vec<&String> = modules.iter().map(|(_, source)| source).collect();
        let documents: Vec<&Value> = documents.iter().map(|(_, document)| document).collect();
        let builtin: Vec<&str> = catalog::ALL.iter().filter(|rule| self.enables(rule)).map(|rule| rule.id).collect();
        let parts = json!([env!("CARGO_PKG_VERSION"), builtin, self.is_managed, managed, user, modules, documents]);
        self.hash = canonical::hash(&parts).into();

        let Faults { managed, user, rego } = &self.faults;
        let users = [(user, self.sources.rules_keeper), (rego, self.sources.rego_keeper)];
        let users = users.into_iter().filter(|(_, keeper)| *keeper == Keeper::User);
        self.users_faults = users.filter_map(|(fault, _)| fault.clone()).collect();
        let mut problems: Vec<String> = [managed, user, rego].into_iter().flatten().map(Fault::to_string).collect();
        if let Some(path) = self.sources.last_good.as_deref().filter(|_| self.sources.saves_last_good)
            && *saved != self.texts
            && let Err(error) = self.texts.save(path)
        {
            problems.push(format!("{}: cannot keep a copy of the policy: {error}", path.display()));
        }
        self.problem = (!problems.is_empty()).then(|| problems.join("; "));
    }
}

impl From<Keeper> for Origin {
    fn from(keeper: Keeper) -> Self {
        match keeper {
            Keeper::User | Keeper::Team => Self::User,
            Keeper::It => Self::It,
        }
    }
}

/// The text, the rules and the fault of a file that has none.
fn sound(parsed: Parsed) -> (Option<String>, Option<Arc<RulesFile>>, Option<Fault>) {
    let (text, rules) = parsed.unzip();
    (text, rules, None)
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
