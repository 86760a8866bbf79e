//! Tables of well-known files and folders, and how a path stands to them.

use std::sync::OnceLock;

use acs_shell::{Path, Place, wildcard_match};

/// Folders whose contents are samples, not the real thing.
const SAMPLE_FOLDERS: &str =
    "fixtures fixture __fixtures__ testdata test-data test tests __tests__ spec examples example samples templates";

/// A list of locations that blanks separate. Each starts with `/`, with `~/` for any user's home,
/// or with neither, for any folder. Wildcards are allowed, and `?` stands in for a space.
pub(super) struct Locations {
    list: &'static str,
    parsed: OnceLock<Vec<(Anchor, Vec<&'static str>)>>,
}

#[derive(Clone, Copy)]
enum Anchor {
    Root,
    Home,
    Anywhere,
}

/// A path, split up for comparing.
pub(super) struct Target<'a> {
    pub(super) names: Vec<&'a str>,
    /// How many of the names make up a home, if the path is in one.
    pub(super) home_depth: Option<usize>,
}

impl<'a> Target<'a> {
    pub(super) fn new(path: &'a Path, place: &Place) -> Self {
        // What a search finds at any depth may be at the top.
        let names: Vec<&str> = path.components().filter(|name| *name != "**").collect();
        let home_depth = match names.as_slice() {
            _ if path.may_be_within(&place.home) => Some(place.home.components().count().min(names.len())),
            ["home" | "Users", _, ..] | ["var", "root", ..] => Some(2),
            ["root", ..] => Some(1),
            // `$SOMEWHERE/.aws` is most likely in a home.
            [_, next, ..] if path.is_unknown() && next.starts_with('.') && !next.contains('*') => Some(1),
            _ => None,
        };
        Self { names, home_depth }
    }

    pub(super) fn name(&self) -> &'a str {
        self.names.last().copied().unwrap_or("")
    }

    pub(super) fn is_home(&self) -> bool {
        self.home_depth == Some(self.names.len())
    }

    /// Whether this is test data or an example in the project.
    pub(super) fn is_sample(&self, path: &Path, place: &Place) -> bool {
        let inside = place.roots.iter().filter_map(|root| path.below(root.as_str())).min_by_key(|rest| rest.len());
        inside.is_some_and(|rest| rest.split('/').any(|folder| crate::call::has_word(SAMPLE_FOLDERS, folder)))
    }
}

impl Locations {
    pub(super) const fn new(list: &'static str) -> Self {
        Self { list, parsed: OnceLock::new() }
    }

    /// Whether `target` may be one of the locations, or inside one.
    pub(super) fn contain(&self, target: &Target<'_>) -> bool {
        self.any(target, |names, location| names.len() >= location.len())
    }

    /// Whether `target` is a folder on the way to one of the locations.
    pub(super) fn lie_under(&self, target: &Target<'_>) -> bool {
        self.any(target, |names, location| !names.is_empty() && names.len() < location.len())
    }

    fn any(&self, target: &Target<'_>, lengths_fit: impl Fn(&[&str], &[&str]) -> bool) -> bool {
        self.parsed.get_or_init(|| self.list.split_whitespace().map(parse).collect()).iter().any(
            |(anchor, location)| {
                let fits = |names: &[&str]| {
                    lengths_fit(names, location) && names.iter().zip(location).all(|(name, part)| agree(name, part))
                };
                match anchor {
                    Anchor::Root => fits(&target.names),
                    Anchor::Home => target.home_depth.is_some_and(|depth| fits(&target.names[depth..])),
                    Anchor::Anywhere => (0..target.names.len())
                        .any(|at| !target.names[at].starts_with(['*', '[', '?']) && fits(&target.names[at..])),
                }
            },
        )
    }
}

/// Whether `name` matches one of the wildcard patterns in `list`.
pub(super) fn named(list: &str, name: &str) -> bool {
    list.split_ascii_whitespace().any(|pattern| wildcard_match(pattern, name))
}

fn parse(location: &'static str) -> (Anchor, Vec<&'static str>) {
    let (anchor, rest) = match (location.strip_prefix("~/"), location.strip_prefix('/')) {
        (Some(rest), _) => (Anchor::Home, rest),
        (None, Some(rest)) => (Anchor::Root, rest),
        (None, None) => (Anchor::Anywhere, location),
    };
    (anchor, rest.split('/').collect())
}

/// Either side may hold the wildcards.
fn agree(name: &str, part: &str) -> bool {
    wildcard_match(part, name) || Path::may_name(name, part)
}
