//! Lists what a restore would replace, so that it can be saved first.

use std::collections::HashSet;
use std::fs;

use super::steps::Steps;
use crate::saves::plan::{Fate, Item, Thing};
use crate::saves::renames::Renames;
use crate::saves::stat::Revision;

/// Returns the items, and the state in which their files are now. The disk is looked at afresh, since a person may
/// have taken minutes to answer.
pub(super) fn items(steps: &Steps, renames: &Renames, max_moved_bytes: u64) -> (Vec<Item>, HashSet<Revision>) {
    let mut things = Vec::new();
    let mut revisions = HashSet::new();
    for put in &steps.puts {
        let path = &put.entry.path;
        let origin = renames.origin(path);
        if let Some(origin) = origin.clone().filter(|_| put.overwrites)
            && let Ok(found) = fs::symlink_metadata(&origin)
        {
            revisions.insert(Revision::of(&found));
            things.push(Thing::Entry { path: origin, fate: Fate::Changed, committed: None });
        }
        // Undoing `mv new old` moves `old` away and fills its place. To reverse that takes a copy, since undo never
        // deletes. Nothing is lost without one.
        if origin.as_ref() != Some(path)
            && let Ok(found) = fs::symlink_metadata(path)
            && found.len() <= max_moved_bytes
        {
            revisions.insert(Revision::of(&found));
            things.push(Thing::Entry { path: path.clone(), fate: Fate::Changed, committed: None });
        }
    }
    things.extend(steps.moves.iter().map(|moved| Thing::Move { from: moved.to.clone(), to: moved.from.clone() }));
    for git in &steps.repositories {
        let repository = || git.repository.clone();
        things
            .extend(git.staged.iter().map(|file| Thing::Staged { repository: repository(), path: file.path.clone() }));
        for set in &git.refs {
            let Some(tip) = set.now else { continue };
            let name = set.name.clone();
            things.push(Thing::Ref {
                repository: repository(),
                name,
                tip,
                becomes: Some(set.tip),
                stranded: Vec::new(),
            });
        }
    }
    // Anyone may have edited these since the call.
    (things.into_iter().map(|thing| Item { thing, is_users: true }).collect(), revisions)
}
