//! Lists what a restore would replace, so that it can be saved first.

use std::collections::HashSet;
use std::fs;

use super::compare_files::is_replaceable;
use super::steps::{MoveBack, Steps};
use crate::saves::plan::{Fate, Item, Thing};
use crate::saves::renames::Renames;
use crate::saves::stat::Revision;

/// Returns the items, and the state in which their files are now. The disk is looked at afresh, since a person may
/// have taken minutes to answer.
pub(super) fn items(steps: &Steps, renames: &Renames) -> (Vec<Item>, HashSet<Revision>) {
    let mut things = Vec::new();
    let mut revisions = HashSet::new();
    let under_moves = steps.moves.iter().filter_map(|step| step.overwrites.clone());
    let under_puts = steps.puts.iter().filter(|put| put.overwrites).filter_map(|put| renames.origin(&put.entry.path));
    for path in under_moves.chain(under_puts) {
        let Ok(found) = fs::symlink_metadata(&path) else { continue };
        if is_replaceable(&found) {
            revisions.insert(Revision::of(&found));
        }
        things.push(Thing::Entry { path, fate: Fate::Changed, committed: None });
    }
    for MoveBack { moved, .. } in &steps.moves {
        things.push(Thing::Move { from: moved.to.clone(), to: moved.from.clone() });
    }
    for git in &steps.repositories {
        for staged in &git.staged {
            things.push(Thing::Staged { repository: git.repository.clone(), path: staged.path.clone() });
        }
        for set in &git.refs {
            let Some(tip) = set.now else { continue };
            let repository = git.repository.clone();
            let name = set.name.clone();
            things.push(Thing::Ref { repository, name, tip, becomes: Some(set.tip), stranded: Vec::new() });
        }
    }
    // Anyone may have edited these since the call.
    (things.into_iter().map(|thing| Item { thing, is_users: true }).collect(), revisions)
}
