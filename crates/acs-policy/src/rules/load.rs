//! Reads the files of rules, and notices when they change. One that is broken, or is being written, stays as it was.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use acs_config::file::Version;

use super::company;
use super::compiled::{Compiled, Setup};
use super::last_good::Texts;
use super::layer::{Content, Layer, Role};
use super::reading::{self, Before, Reading};
use super::sources::{CompanyRules, Keeper, Sources};
use crate::custom::RulesFile;
use crate::rego::{Bundle, Fault};

/// How soon a file that could not be read is tried again: `chmod` mends one and leaves its version alone.
const RETRY: Duration = Duration::from_secs(1);
const HOW_TO_HAVE_NONE: &str = "to have no rules, let it say `format = 1`";

/// The policy that the files gave when they were last read.
pub(super) struct Loaded {
    pub(super) policy: Compiled,
    pub(super) problem: Option<String>,
    /// The file or folder of each layer. The company's have none.
    paths: Vec<PathBuf>,
    pass: Pass,
}

/// One reading of all the files.
struct Pass {
    sources: Arc<Sources>,
    /// Everything in the folders of Rego.
    rego_files: Vec<PathBuf>,
    versions: Vec<(PathBuf, Option<Version>)>,
    /// Whether someone was writing a file during the pass before this one, and during this one.
    was_unfinished: bool,
    is_unfinished: bool,
    /// When to read the files again even if none has changed.
    stale_at: Option<Instant>,
}

impl Loaded {
    pub(super) fn first(sources: Arc<Sources>) -> Result<Self, Fault> {
        let in_order = [
            (&sources.managed, Layer::empty(Role::Managed, Keeper::It)),
            (&sources.managed_rego_dir, Layer::empty(Role::ManagedRego, Keeper::It)),
            (&sources.rules, Layer::empty(Role::User, sources.rules_keeper)),
            (&sources.rego_dir, Layer::empty(Role::Rego, sources.rego_keeper)),
        ];
        // Starting from the saved copy, a restart forgets no more than a reload does.
        let saved = sources.last_good.as_deref().and_then(Texts::read).unwrap_or_default();
        let mut paths = Vec::new();
        let mut layers = Vec::new();
        for layer in sources.company.iter().flat_map(company::layers) {
            paths.push(PathBuf::new());
            layers.push(layer);
        }
        for (path, mut layer) in in_order {
            let Some(path) = path else { continue };
            // With its whole folder gone, IT has left this machine.
            let is_managed = matches!(layer.role, Role::Managed | Role::ManagedRego);
            if !is_managed || path.parent().is_some_and(reading::is_present) {
                layer.update(Ok(saved.compile(layer.role, path, &sources.principal_fields)));
            }
            paths.push(path.clone());
            layers.push(layer);
        }
        let mut loaded = Pass::begin(&sources, false).read(paths, layers);
        if let Some(fault) = loaded.fatal_fault() {
            return Err(fault.clone());
        }
        loaded.save_and_report(&saved);
        Ok(loaded)
    }

    pub(super) fn reload(&self) -> Self {
        let pass = Pass::begin(&self.pass.sources, self.pass.is_unfinished);
        let mut next = pass.read(self.paths.clone(), self.policy.layers.clone());
        next.save_and_report(&Texts::of(&self.policy.layers));
        next
    }

    pub(super) fn is_fresh(&self) -> bool {
        self.pass.stale_at.is_none_or(|at| Instant::now() < at)
            && self.pass.versions.iter().all(|(path, version)| Version::of(path) == *version)
    }

    /// A fault that nothing makes up for. For the user's own files, asking about every call does. For a team's or
    /// IT's, their last good version does.
    fn fatal_fault(&self) -> Option<&Fault> {
        let has_stand_in = |layer: &Layer| match layer.keeper {
            Keeper::User => self.pass.sources.saves_last_good,
            // For the company's, stopping every call does.
            Keeper::It if matches!(layer.role, Role::Company | Role::CompanyRego) => true,
            Keeper::Team | Keeper::It => layer.content.is_some(),
        };
        self.policy.layers.iter().filter(|layer| !has_stand_in(layer)).find_map(|layer| layer.fault.as_ref())
    }

    /// Saves the policy if it differs from what is `saved`, and sets the problem.
    fn save_and_report(&mut self, saved: &Texts) {
        let faults = self.policy.layers.iter().filter_map(|layer| layer.fault.as_ref());
        let mut problems: Vec<String> = faults.map(Fault::to_string).collect();
        let sources = &self.pass.sources;
        let texts = Texts::of(&self.policy.layers);
        if sources.saves_last_good
            && texts != *saved
            && let Some(path) = &sources.last_good
            && let Err(error) = texts.save(path)
        {
            problems.push(format!("{}: cannot keep a copy of the policy: {error}", path.display()));
        }
        self.problem = (!problems.is_empty()).then(|| problems.join("; "));
    }
}

impl Pass {
    /// Notes the versions before any file is read, so that an edit during the pass is noticed next time.
    fn begin(sources: &Arc<Sources>, was_unfinished: bool) -> Self {
        let mut rego_files = Vec::new();
        for folder in sources.managed_rego_dir.iter().chain(&sources.rego_dir) {
            list_tree(folder, 0, &mut rego_files);
        }
        let watched = sources.managed.iter().chain(&sources.managed_config).chain(&sources.rules).chain(&rego_files);
        let versions = watched.map(|path| (path.clone(), Version::of(path))).collect();
        let sources = Arc::clone(sources);
        Self { sources, rego_files, versions, was_unfinished, is_unfinished: false, stale_at: None }
    }

    /// Brings each layer up to date from its path, and compiles them.
    fn read(mut self, paths: Vec<PathBuf>, mut layers: Vec<Layer>) -> Loaded {
        for (path, layer) in paths.iter().zip(&mut layers) {
            let before = Before { has_rules: layer.content.is_some(), was_unfinished: self.was_unfinished };
            match layer.role {
                Role::Managed | Role::User | Role::Project => self.read_toml(path, layer, before),
                Role::Rego | Role::ManagedRego => self.read_rego(path, layer, before),
                Role::Company | Role::CompanyRego => {}
            }
        }
        let sources = &self.sources;
        let has_managed_rules = layers.iter().any(|layer| layer.role == Role::Managed && layer.content.is_some());
        let has_managed_files = has_managed_rules || sources.managed_config.as_deref().is_some_and(reading::is_present);
        let is_managed = has_managed_files || sources.company.is_some();
        let is_chosen_by_it = matches!(sources.company, Some(CompanyRules::InForce { is_chosen_by_it: true, .. }));
        let setup = Setup {
            is_managed,
            // On a managed machine only IT's own config can do without the built-in rules.
            is_gate_only: sources.gate_only && (!is_managed || sources.is_managed_config),
            is_beside_remote: sources.is_beside_remote,
            company_only_tightens: has_managed_files && !is_chosen_by_it,
            awaits_company: matches!(sources.company, Some(CompanyRules::Awaited(_))),
        };
        let policy = Compiled::new(layers, setup);
        Loaded { policy, problem: None, paths, pass: self }
    }

    fn read_toml(&mut self, path: &Path, layer: &mut Layer, before: Before) {
        let lapse = |what: &str| Err(Fault::new(path.display(), None, format!("{what}; {HOW_TO_HAVE_NONE}")));
        let must_not_lapse = layer.keeper != Keeper::User;
        let compiled = match reading::read(path, before) {
            Reading::Unfinished => {
                self.note_unfinished();
                // A team's file is never taken for empty, so that can be said without waiting for the writer.
                let is_empty = fs::metadata(path).is_ok_and(|metadata| metadata.len() == 0);
                if !(must_not_lapse && is_empty) {
                    return;
                }
                lapse("it is empty")
            }
            Reading::Unreadable(fault) => {
                self.retry_soon();
                Err(fault)
            }
            Reading::Absent if must_not_lapse && before.has_rules => lapse("it is gone"),
            Reading::Absent => Ok(None),
            Reading::Text(text) => {
                match RulesFile::parse(&path.display().to_string(), &text, &self.sources.principal_fields) {
                    Ok(rules) if must_not_lapse && rules.is_blank() => lapse("it is empty"),
                    // The starter file is all comments, and leaves the policy and its hash as they were.
                    Ok(rules) if rules.is_blank() => Ok(None),
                    parsed => parsed.map(|rules| Some(Content::Toml { text, rules })),
                }
            }
        };
        layer.update(compiled);
    }

    fn read_rego(&mut self, folder: &Path, layer: &mut Layer, before: Before) {
        // With no rules in force, some are better than none.
        if !reading::are_finished(&self.rego_files, before) && before.has_rules {
            return self.note_unfinished();
        }
        let bundle = if reading::is_present(folder) { Bundle::read(folder) } else { Ok(Bundle::default()) };
        let has_changed =
            |(path, version): &(PathBuf, _)| self.rego_files.contains(path) && Version::of(path) != *version;
        if before.has_rules && self.versions.iter().any(has_changed) {
            return self.note_unfinished();
        }
        // IT's own folder has no setting to remove. Once that folder is gone, so are its rules.
        let is_withdrawn = layer.role == Role::ManagedRego && !reading::is_present(folder);
        let must_not_lapse = layer.keeper != Keeper::User && before.has_rules && !is_withdrawn;
        match bundle {
            Ok(bundle) if must_not_lapse && bundle.modules().is_empty() => {
                let what = if layer.role == Role::ManagedRego { "folder" } else { "policy_dir setting" };
                let message = format!("it holds no Rego any more; to have none, remove the {what}");
                layer.update(Err(Fault::new(folder.display(), None, message)));
            }
            Ok(bundle) if layer.content.as_ref().is_some_and(|content| content.is_made_of(&bundle)) => {
                layer.fault = None
            }
            Ok(bundle) => layer.update(Content::of_rego(&bundle)),
            Err(fault) => {
                self.retry_soon();
                layer.update(Err(fault));
            }
        }
    }

    fn note_unfinished(&mut self) {
        self.is_unfinished = true;
        self.stale_at = Some(Instant::now());
    }

    fn retry_soon(&mut self) {
        self.stale_at.get_or_insert(Instant::now() + RETRY);
    }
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
