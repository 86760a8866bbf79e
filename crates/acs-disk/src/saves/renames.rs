//! Works out what paths will name after some renames, without making them.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};

/// For each renamed path, where the thing that it will name is now. `None` if it will name nothing.
#[derive(Debug, Default)]
pub(super) struct Renames(BTreeMap<PathBuf, Option<PathBuf>>);

impl Renames {
    pub(super) fn add(&mut self, from: &Path, to: &Path) {
        let origin = self.origin(from);
        let inside = self.take_inside(from);
        self.take_inside(to);
        self.0.insert(from.into(), None);
        self.0.insert(to.into(), origin);
        self.0.extend(inside.into_iter().map(|(rest, origin)| (to.join(rest), origin)));
    }

    /// Where the thing is now that `path` will name: after `mv a b`, that is `a/x` for `b/x`, and nowhere for `a/x`.
    pub(super) fn origin(&self, path: &Path) -> Option<PathBuf> {
        if self.0.is_empty() {
            return Some(path.into());
        }
        let Some((renamed, origin)) = path.ancestors().find_map(|ancestor| self.0.get_key_value(ancestor)) else {
            return Some(path.into());
        };
        let rest = path.strip_prefix(renamed).ok()?;
        // `join` would end the path with a slash when there is no rest.
        Some(origin.as_ref()?.components().chain(rest.components()).collect())
    }

    /// Whether something is renamed to a path inside `folder`.
    pub(super) fn fills(&self, folder: &Path) -> bool {
        self.inside(folder).any(|(_, origin)| origin.is_some())
    }

    /// What is known of the paths inside `folder`, with those paths made relative.
    fn inside(&self, folder: &Path) -> impl Iterator<Item = (&Path, &Option<PathBuf>)> {
        let later = self.0.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        later.map_while(move |(path, origin)| Some((path.strip_prefix(folder).ok()?, origin)))
    }

    fn take_inside(&mut self, folder: &Path) -> Vec<(PathBuf, Option<PathBuf>)> {
        let inside: Vec<_> = self.inside(folder).map(|(rest, origin)| (rest.to_owned(), origin.clone())).collect();
        for (rest, _) in &inside {
            self.0.remove(&folder.join(rest));
        }
        inside
    }
}
