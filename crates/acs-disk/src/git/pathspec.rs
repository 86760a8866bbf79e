//! Git's way of naming files: `src`, `*.py`, `:/docs`, `:!package.json`.

use std::path::{Component, MAIN_SEPARATOR, Path};

use acs_shell::Word;
use gix::bstr::{BStr, ByteSlice};
use gix::glob::wildmatch::Mode;

use crate::files;

/// Patterns from the top of a work tree. The default matches every file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pathspec {
    included: Vec<String>,
    excluded: Vec<String>,
}

impl Pathspec {
    /// `words` as Git reads them in `folder`. `None` if one is not known, or has a form that we do not read.
    pub(crate) fn parse(words: &[Word], folder: &Path, top: &Path) -> Option<Self> {
        let mut pathspec = Self::default();
        for word in words {
            let excluded = [":!", ":^", ":(exclude)"].iter().find_map(|magic| word.strip_prefix(magic));
            let text = excluded.unwrap_or(word);
            let from_top = [":/", ":(top)"].iter().find_map(|magic| text.strip_prefix(magic));
            if !word.is_known() || (from_top.is_none() && text.starts_with(':')) {
                return None;
            }
            let path = from_top.map_or_else(|| folder.join(text), |text| top.join(text));
            let list = if excluded.is_some() { &mut pathspec.excluded } else { &mut pathspec.included };
            list.push(below_top(&path, top)?);
        }
        Some(pathspec)
    }

    /// All that is in `folder`.
    pub(crate) fn of_folder(folder: &Path, top: &Path) -> Option<Self> {
        Some(Self { included: vec![below_top(folder, top)?], excluded: Vec::new() })
    }

    pub(crate) fn matches(&self, name: &BStr) -> bool {
        let is_included = self.included.is_empty() || self.included.iter().any(|pattern| matches(pattern, name));
        is_included && !self.excluded.iter().any(|pattern| matches(pattern, name))
    }

    /// Whether it may match something in `folder`.
    pub(crate) fn reaches_into(&self, folder: &BStr) -> bool {
        let reaches = |pattern: &String| {
            let written_out = pattern.split(['*', '?', '[']).next().unwrap_or_default();
            folder.starts_with_str(written_out) || written_out.as_bytes().starts_with(folder)
        };
        self.included.is_empty() || self.included.iter().any(reaches)
    }
}

/// A pattern matches a file, or a folder around it. Its `*` matches a slash too.
fn matches(pattern: &str, name: &BStr) -> bool {
    let is_in_it = name.strip_prefix(pattern.as_bytes()).is_some_and(|rest| rest.is_empty() || rest[0] == b'/');
    if pattern.is_empty() || is_in_it {
        return true;
    }
    let is_match = |pattern: &str| gix::glob::wildmatch(pattern.into(), name, Mode::empty());
    pattern.contains(['*', '?', '[']) && (is_match(pattern) || is_match(&format!("{pattern}/*")))
}

fn below_top(path: &Path, top: &Path) -> Option<String> {
    let mut plain = std::path::PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = plain.pop(),
            other => plain.push(other),
        }
    }
    // An absolute path may reach the work tree through a link.
    if !plain.starts_with(top) {
        plain = files::real(&plain);
    }
    Some(plain.strip_prefix(top).ok()?.to_str()?.replace(MAIN_SEPARATOR, "/"))
}
