//! Finds the files that a path with wildcards or unknown parts may name.

use std::ffi::OsStr;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use acs_shell::{Component, Root};
use gix::glob::wildmatch::Mode;

use crate::files;
use crate::unseen::{Deadline, Seen};

/// A path whose names may be patterns.
#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    /// The folder that is written out before the first pattern, or the whole path if there is none.
    pub(crate) start: PathBuf,
    steps: Vec<Step>,
}

#[derive(Clone, Debug)]
enum Step {
    Name(Name),
    /// Any number of folders, as `find` walks them.
    AnyDepth,
}

#[derive(Clone, Debug)]
struct Name {
    glob: String,
    /// As in a shell, `*` does not match `.env`. It does for `find`, and so may an unknown name.
    skips_hidden: bool,
    ignores_case: bool,
}

/// Says whether a search should go into a folder. It may also end the search.
pub(crate) type Enter<'a> = dyn FnMut(&Path) -> Seen<bool> + 'a;

impl Pattern {
    /// A shell's word, or with `is_literal` a tool's argument, in which no character is special.
    pub(crate) fn new(path: &acs_shell::Path, is_literal: bool) -> Self {
        // A drive is the first of the path's names too.
        let (top, names_in_top) = match path.root() {
            Root::Drive(letter) => (format!("{letter}:{MAIN_SEPARATOR}"), 1),
            Root::Posix | Root::Unc | Root::Unknown => ("/".to_owned(), 0),
        };
        let mut pattern = Self { start: top.into(), steps: Vec::new() };
        let mut is_search = false;
        for (component, text) in path.components().zip(path.names()).skip(names_in_top) {
            if is_literal || (pattern.steps.is_empty() && matches!(component, Component::Literal(_))) {
                pattern.start.push(text);
                continue;
            }
            is_search |= component == Component::AnyDepth;
            let is_unknown = matches!(component, Component::Unknown(..));
            let name = Name {
                glob: if is_unknown { text.replace('…', "*") } else { text.to_owned() },
                skips_hidden: !is_search && !is_unknown,
                // `find -iname`
                ignores_case: is_search || path.ignores_case(),
            };
            pattern.steps.push(if component == Component::AnyDepth { Step::AnyDepth } else { Step::Name(name) });
        }
        pattern
    }

    pub(crate) fn exact(path: &Path) -> Self {
        Self { start: path.to_owned(), steps: Vec::new() }
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.steps.is_empty()
    }

    /// The same pattern below another folder.
    pub(crate) fn starting_at(&self, start: PathBuf) -> Self {
        Self { start, steps: self.steps.clone() }
    }

    /// The paths that it names now. Only their last names may be links.
    pub(crate) fn find(&self, deadline: Deadline, enter: &mut Enter<'_>) -> Seen<Vec<PathBuf>> {
        if self.is_exact() {
            return Ok(vec![files::with_real_parent(&self.start)]);
        }
        let mut found = Vec::new();
        let mut pending = vec![(files::real(&self.start), self.steps.as_slice())];
        while let Some((folder, steps)) = pending.pop() {
            deadline.check()?;
            match steps {
                [] => found.push(folder),
                [Step::Name(name), rest @ ..] => {
                    for child in files::names_in(&folder)?.iter().filter(|child| name.matches(child)) {
                        let path = folder.join(child);
                        pending.push((if rest.is_empty() { path } else { files::real(&path) }, rest));
                    }
                }
                [Step::AnyDepth, rest @ ..] => {
                    for child in files::names_in(&folder)? {
                        let path = folder.join(child);
                        if files::metadata(&path)?.is_some_and(|found| found.is_dir()) && enter(&path)? {
                            pending.push((path, steps));
                        }
                    }
                    pending.push((folder, rest));
                }
            }
        }
        found.sort();
        found.dedup();
        Ok(found)
    }

    /// Whether it would name `path`, or with `is_recursive` a folder around it, if that existed.
    pub(crate) fn covers(&self, path: &Path, is_recursive: bool) -> bool {
        let Ok(inside) = path.strip_prefix(&self.start) else { return false };
        // How many steps may have been taken so far.
        let mut taken = vec![0];
        for name in inside {
            if is_recursive && taken.contains(&self.steps.len()) {
                return true;
            }
            taken = taken.into_iter().flat_map(|count| self.after(count, name)).collect();
            taken.sort_unstable();
            taken.dedup();
        }
        taken.contains(&self.steps.len())
    }

    fn after(&self, count: usize, name: &OsStr) -> Vec<usize> {
        match self.steps.get(count) {
            Some(Step::Name(step)) if step.matches(name) => vec![count + 1],
            Some(Step::AnyDepth) => [vec![count], self.after(count + 1, name)].concat(),
            _ => Vec::new(),
        }
    }
}

impl Name {
    fn matches(&self, name: &OsStr) -> bool {
        let name = name.as_encoded_bytes();
        // `app/[id].tsx` is a file's name more often than a pattern.
        if name == self.glob.as_bytes() {
            return true;
        }
        if self.skips_hidden && name.starts_with(b".") && !self.glob.starts_with('.') {
            return false;
        }
        // A `?` stands for one character, and the matcher counts bytes.
        let glob = if name.is_ascii() { self.glob.clone() } else { self.glob.replace('?', "*") };
        let mode = if self.ignores_case { Mode::IGNORE_CASE } else { Mode::empty() };
        gix::glob::wildmatch(glob.as_str().into(), name.into(), mode)
    }
}
