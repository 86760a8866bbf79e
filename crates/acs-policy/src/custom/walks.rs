//! Whether a walk of a folder, as `grep -r email .` makes, reaches a file that a rule's `path` names.
//!
//! Where the disk can be seen, such a file must exist and the program must take it. Elsewhere it is enough that the
//! walk covers the pattern's fixed folder: `data/pii` for `data/pii/**/*.csv`.

use std::sync::Arc;
use std::time::Instant;

use acs_core::call::Capability;
use acs_shell::{Component, Entry, Exclusion, Found, Machine, Path, Place, Skips, Walk, listed, may_name};

use super::braces::{self, Group};
use super::format::Rule;
use super::path_pattern::{self, after_home};
use crate::call::AnalyzedCall;
use crate::{explain, search_filter};

/// Past this many choices, a pattern's braces are read as all that is in the folder before them.
const MOST_CHOICES: usize = 1024;
/// Stands for any name, and matches no filter that names something.
const SOME_NAME: &str = "\u{1}";

/// The walks of the command at `at`, with the filters of a search tool if the call is to one.
pub(crate) fn walks(call: &AnalyzedCall<'_>, at: usize) -> Vec<Walk> {
    let mut walks = call.facts.walks(at);
    // In `git grep email topic`, a word that names no file is a revision, and the whole tree is searched.
    for walk in walks.iter_mut().filter(|walk| walk.filter.exclusion == Exclusion::Git && walk.file.path.is_exact()) {
        if let Some(base) = walk.filter.base.as_ref().filter(|_| call.disk.entry(&walk.file.path) == Entry::Absent) {
            walk.file.path = base.clone();
        }
    }
    let request = &call.request;
    if request.capability != Some(Capability::Read) || request.shell.is_some() {
        return walks;
    }
    // Every agent's search tool runs ripgrep, or goes by `.gitignore` as that does.
    let is_set = |name: &str| request.arguments.get(name).and_then(serde_json::Value::as_bool);
    let reads_ignored = is_set("no_ignore") == Some(true)
        || is_set("includeIgnoredFiles") == Some(true)
        || is_set("file_filtering_options.respect_git_ignore") == Some(false);
    // The filters are in the facts as uses too, and here they narrow the walk.
    walks.retain(|walk| walk.file.recursive);
    for walk in &mut walks {
        walk.filter.skips = if reads_ignored { Skips::Nothing } else { Skips::Ignored };
        walk.filter.globs = request.arguments.search_filters().flat_map(search_filter::parts).collect();
        walk.filter.types.extend(request.arguments.text(&["type"]).map(str::to_owned));
        walk.filter.base =
            Some(if walk.start().is_within(&call.place.cwd) { call.place.cwd.clone() } else { walk.start() });
        walk.filter.exclusion = Exclusion::Tool;
    }
    walks
}

/// One `path` pattern, made absolute.
#[derive(Clone)]
struct Target {
    pattern: Path,
    /// The folder before its first wildcard. `*.pem` may be anywhere, and has none.
    fixed: Option<Path>,
}

impl Rule {
    /// What to tell the agent, if `walk` reaches a file that this rule is about and that none of `exceptions` is.
    pub(crate) fn reached_by(
        &self,
        call: &AnalyzedCall<'_>,
        walk: &Walk,
        exceptions: &[&Rule],
        deadline: Instant,
    ) -> Option<String> {
        let start = walk.start();
        let mut targets = self.targets(call, &start, true);
        targets.retain(|target| target.may_be_in(&start));
        if targets.is_empty() {
            return None;
        }
        let excepted: Vec<Target> = exceptions.iter().flat_map(|rule| rule.targets(call, &start, false)).collect();
        let found = if *start.machine() == Machine::Local && start.root() != acs_shell::Root::Unknown {
            let (walk_copy, sought) = (walk.clone(), targets.clone());
            let is_sought =
                move |path: &Path, is_folder: bool| is_sought(&walk_copy, &sought, &excepted, path, is_folder);
            call.disk.find(walk, Arc::new(is_sought), deadline)
        } else {
            Found::Unseen
        };
        let name = |path: &Path| explain::shown(&call.place.short_name(path));
        let by_text = || targets.iter().find(|target| target.may_be_reached_by(walk));
        let (finding, left_out) = match found {
            Found::Nothing => return None,
            Found::File(file) => {
                let target = targets.iter().find(|target| target.covers(&file));
                let folder = target.and_then(|target| target.fixed.clone()).filter(|fixed| !start.is_within(fixed));
                (format!("This call reaches {}", name(&file)), folder.unwrap_or(file))
            }
            Found::Unseen => {
                let fixed = by_text()?.fixed.clone()?;
                (format!("This call may reach {}", name(&fixed)), fixed)
            }
            Found::TooSlow => {
                let finding = format!("{} holds too much to search for such a file in time", name(&start));
                return Some(format!("{finding}. Name a smaller folder."));
            }
        };
        Some(format!("{finding}. {}", way_around(call, walk, &left_out)))
    }

    /// Its patterns as a walk from `start` meets them. Only those of a rule that `stops` reach outside the project.
    fn targets(&self, call: &AnalyzedCall<'_>, start: &Path, stops: bool) -> Vec<Target> {
        let place = &call.place;
        let roots = self.path_roots(call);
        let written = self.path.iter().flat_map(|patterns| patterns.written());
        let plain = written.flat_map(|pattern| match Group::first(pattern) {
            Some(group) if braces::alternatives(pattern) > MOST_CHOICES => {
                let folder = group.before.rsplit_once('/').map_or("**", |(folder, _)| folder);
                Vec::from_iter(stops.then(|| folder.to_owned()))
            }
            _ => braces::written_out(pattern),
        });
        let mut targets = Vec::new();
        for pattern in plain {
            let is_anywhere = !pattern.trim_end_matches('/').contains('/') || pattern.starts_with("**/");
            if pattern.starts_with(['/', '~']) || after_home(&pattern).is_some() {
                targets.push(Target::new(place, place.resolve(&pattern)));
            } else if is_anywhere && stops && !place.in_project(start) {
                targets.push(Target::new(place, place.resolve(&format!("/**/{pattern}"))));
            } else {
                let from_root = if is_anywhere { format!("**/{pattern}") } else { pattern };
                targets.extend(roots.iter().map(|root| Target::new(place, root.join(&from_root))));
            }
        }
        targets
    }
}

impl Target {
    fn new(place: &Place, pattern: Path) -> Self {
        let mut fixed = pattern.clone();
        while fixed.names().any(|name| name.contains(['*', '?', '['])) {
            fixed = fixed.parent();
        }
        let holds_project = place.roots.iter().chain([&place.home]).any(|root| root.is_within(&fixed));
        Self { pattern, fixed: (!holds_project).then_some(fixed) }
    }

    fn covers(&self, file: &Path) -> bool {
        path_pattern::matches(&names(&self.pattern), &names(file), false, false)
    }

    /// Whether a file that it names can be in `folder`.
    fn may_be_in(&self, folder: &Path) -> bool {
        let pattern = names(&self.pattern);
        let fixed: Vec<&str> = pattern.into_iter().take_while(|name| *name != "**").collect();
        path_pattern::matches(&fixed, &names(folder), false, true)
    }

    /// Whether, by its text alone, `walk` covers the fixed folder and leaves it in.
    fn may_be_reached_by(&self, walk: &Walk) -> bool {
        let Some(fixed) = &self.fixed else { return false };
        let start = walk.start();
        let matchers = walk.matchers();
        let mut folder = fixed.clone();
        while folder.below(&start).is_some_and(|below| !below.is_empty()) {
            if matchers.leave_out(folder.text(), true) {
                return false;
            }
            folder = folder.parent();
        }
        // `config/keys.yml` and `data/*.csv` name files of one kind, and `data/**` of any.
        let extension =
            self.pattern.name().rsplit_once('.').map(|(_, end)| end).filter(|end| !end.contains(['*', '?']));
        let sample = match extension {
            Some(_) if self.pattern == *fixed => fixed.clone(),
            Some(extension) => fixed.join(&format!("{SOME_NAME}.{extension}")),
            None => fixed.join(SOME_NAME),
        };
        let filter = &walk.filter;
        let mut includes = filter.globs.iter().chain(&filter.file_globs).filter(|glob| !glob.starts_with('!'));
        // `--include='*.py'` may find a file in `data/**`, and `--include='users*'` one in `data/*.csv`.
        let is_by_extension = |glob: &String| glob.trim_start_matches("**/").starts_with("*.");
        let is_in_folder = |glob: &String| glob.contains('/') && !glob.starts_with('*');
        let is_decided_by_sample = match extension {
            Some(_) => includes.all(|glob| is_by_extension(glob) || is_in_folder(glob)),
            None => filter.types.is_empty() && includes.all(|glob| is_in_folder(glob) && glob.ends_with("**")),
        };
        let sample_folder = if sample == *fixed { fixed.parent() } else { fixed.clone() };
        let is_covered = takes(walk, &sample, false) || (extension.is_none() && takes(walk, &sample_folder, true));
        (is_covered || start.is_within(fixed)) && !(is_decided_by_sample && matchers.leave_out(sample.text(), false))
    }
}

fn is_sought(walk: &Walk, targets: &[Target], excepted: &[Target], path: &Path, is_folder: bool) -> bool {
    let is_named = |target: &Target| if is_folder { target.may_be_in(path) } else { target.covers(path) };
    takes(walk, path, is_folder) && targets.iter().any(is_named) && !excepted.iter().any(|target| target.covers(path))
}

/// Whether the walk's own path, which may have wildcards, stands for `path`, or for something in that folder.
fn takes(walk: &Walk, path: &Path, is_folder: bool) -> bool {
    let own = &walk.file.path;
    let has_any_depth = own.components().any(|component| component == Component::AnyDepth);
    let as_glob = |component| match component {
        Component::Literal(name) | Component::Glob(name) => name,
        Component::AnyDepth => "**",
        Component::Unknown(..) => "*",
    };
    let globs: Vec<&str> = own.components().map(as_glob).collect();
    let names = names(path);
    if !has_any_depth {
        let has_depth = match (is_folder, walk.file.recursive) {
            (true, true) => true,
            (true, false) => names.len() < globs.len(),
            (false, true) => names.len() >= globs.len(),
            (false, false) => names.len() == globs.len(),
        };
        return has_depth && globs.iter().zip(&names).all(|(glob, name)| may_name(glob, name));
    }
    is_folder || path_pattern::matches(&globs, &names, false, false)
}

fn names(path: &Path) -> Vec<&str> {
    path.names().collect()
}

/// How to make the same call without `left_out`.
fn way_around(call: &AnalyzedCall<'_>, walk: &Walk, left_out: &Path) -> String {
    let is_folder = match call.disk.entry(left_out) {
        Entry::Unseen => !left_out.name().contains('.'),
        entry => entry == Entry::Folder,
    };
    let name = explain::shown(left_out.name());
    let from_base = walk.filter.base.as_ref().and_then(|base| left_out.below(base));
    let path = from_base.map_or_else(|| name.clone(), explain::shown);
    let everything = if is_folder { "/*" } else { "" };
    let addition = match walk.filter.exclusion {
        _ if walk.start().is_within(left_out) || listed("*'*", &path) => None,
        Exclusion::Unknown => None,
        Exclusion::Grep if is_folder => Some(format!("add `--exclude-dir='{name}'`")),
        Exclusion::Grep => Some(format!("add `--exclude='{name}'`")),
        Exclusion::Ripgrep => Some(format!("add `-g '!{path}'`")),
        Exclusion::Git => Some(format!("end it with `-- ':!{path}'`")),
        Exclusion::Exclude => Some(format!("put `--exclude='{name}'` before the folders")),
        Exclusion::Find => Some(format!("give `find` the test `-not -path '*/{name}{everything}'`")),
        Exclusion::Store => Some(format!("add `--exclude '{path}{everything}'`")),
        Exclusion::Zip => Some(format!("end it with `-x '{path}{everything}'`")),
        Exclusion::Tool => Some(format!("set the tool's file filter to `!{name}`")),
    };
    match addition {
        Some(addition) => format!("To leave that out, {addition}, or name only the folders that you need."),
        None => "To leave that out, name only the files and folders that you need.".to_owned(),
    }
}
