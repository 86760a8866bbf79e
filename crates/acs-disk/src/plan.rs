//! What a look has found to save, and what to tell the user of it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::saves::{Item, Thing};

/// The things that a call would destroy, in the order in which it does.
#[derive(Debug, Default)]
pub(crate) struct Plan {
    items: Vec<(Item, Need)>,
    /// The place of each file among the items.
    files: HashMap<PathBuf, usize>,
    /// The names of the work that is worth a notice, and whether each is the user's.
    pub(crate) notable: Vec<(String, bool)>,
    /// Whether any of it is work, the agent's included.
    pub(crate) has_work: bool,
    /// Why some of what the call may destroy is not among the items.
    pub(crate) gap: Option<String>,
}

/// Whether a save is any good without an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    /// The call only may destroy it, as `rm logs/$name` may each log. It is saved if there is room.
    Optional,
    /// The call destroys it.
    Required,
}

impl Plan {
    /// The plan for a call of which nothing could be seen, so that any work may be in it.
    pub(crate) fn unseen(why: &str) -> Self {
        Self { has_work: true, gap: Some(why.to_owned()), ..Self::default() }
    }

    pub(crate) fn add(&mut self, item: Item, need: Need) {
        if let Thing::Entry { path, fate, .. } = &item.thing {
            if let Some(&at) = self.files.get(path) {
                let (earlier, earlier_need) = &mut self.items[at];
                earlier.is_users |= item.is_users;
                *earlier_need = need.max(*earlier_need);
                // After `rm a; echo new > a` it is there again, so only the last word counts.
                if let Thing::Entry { fate: earlier_fate, .. } = &mut earlier.thing {
                    *earlier_fate = *fate;
                }
                return;
            }
            self.files.insert(path.clone(), self.items.len());
        }
        self.items.push((item, need));
    }

    /// Forgets the moves whose results the call then deletes.
    pub(crate) fn cancel_moves(&mut self, sources: &HashSet<PathBuf>) {
        self.items.retain(|(item, _)| !matches!(&item.thing, Thing::Move { from, .. } if sources.contains(from)));
        let places = self.items.iter().enumerate().filter_map(|(at, (item, _))| match &item.thing {
            Thing::Entry { path, .. } => Some((path.clone(), at)),
            _ => None,
        });
        self.files = places.collect();
    }

    /// Has the files of a repository copied, and never referred to, since the call deletes its history too.
    pub(crate) fn forget_blobs_of(&mut self, top: &Path) {
        for (item, _) in &mut self.items {
            if let Thing::Entry { committed, .. } = &mut item.thing {
                committed.take_if(|blob| blob.repository == top);
            }
        }
    }

    /// Has the commits of a worktree that is removed come back in the `main` one, on a branch.
    pub(crate) fn move_refs_to(&mut self, worktree: &Path, main: &Path) {
        for (item, _) in &mut self.items {
            if let Thing::Ref { repository, name, tip, .. } = &mut item.thing
                && repository == worktree
                && name == "HEAD"
            {
                *repository = main.to_owned();
                *name = format!("refs/heads/restored-{}", tip.to_hex_with_len(7));
            }
        }
    }

    /// The items that are needed at least this much.
    pub(crate) fn items(&self, least: Need) -> Vec<Item> {
        self.items.iter().filter(|(_, need)| *need >= least).map(|(item, _)| item.clone()).collect()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Whether the call may well destroy none of it.
    pub(crate) fn is_speculative(&self) -> bool {
        self.notable.is_empty() && self.items.iter().all(|(_, need)| *need == Need::Optional)
    }

    /// Whether the call surely destroys work of the user's.
    pub(crate) fn risks_users_work(&self) -> bool {
        self.items.iter().any(|(item, need)| item.is_users && *need == Need::Required)
    }
}
