//! What a copy, a move or a new link replaces, and where a move puts things.

use std::path::{Path, PathBuf};

use acs_shell::{Loss, Machine, Placement, Transfer, TransferKind};

use super::removal::Extent;
use super::state::{Notice, Survey, Tally};
use crate::direct;
use crate::files;
use crate::pattern::Pattern;
use crate::plan::{Need, Plan};
use crate::saves::{Fate, Item, Thing};
use crate::unseen::Seen;

/// What one transfer does at its two ends.
#[derive(Default)]
pub(super) struct Ends {
    /// What is moved away from its place. `None` if that was not looked at.
    pub(super) source: Option<Loss>,
    /// What is replaced. `None` if the text leaves that open.
    pub(super) target: Option<Loss>,
}

impl Survey<'_> {
    pub(super) fn transfer(&mut self, transfer: &Transfer, need: Need) -> Seen<Ends> {
        let is_visible = |path: &acs_shell::Path| *path.machine() == Machine::Local && direct::has_own_root(path);
        let source = Pattern::new(&transfer.source, false);
        let target = self.exact_if_possible(&transfer.target);
        let is_source_known = is_visible(&transfer.source) && transfer.source.text().is_known();
        let is_target_known = is_visible(&transfer.target) && target.is_exact();
        let is_known = is_source_known && is_target_known;

        let mut taken = Tally::new(Fate::Deleted, if is_known { need } else { Need::Optional }, Notice::UsersWork);
        let sources = if is_visible(&transfer.source) { self.matches(&source, &mut taken)? } else { Vec::new() };
        let is_inside = transfer.placement == Placement::Inside
            || (transfer.placement == Placement::InsideIfFolder && is_target_known && self.is_folder(&target.start));
        // Which files `cp "$f" docs/` replaces is open, and which `cp "$f" notes.md` does is not.
        let is_replaced_known = is_target_known && (is_source_known || !is_inside);
        let mut replaced =
            Tally::new(Fate::Changed, if is_replaced_known { need } else { Need::Optional }, Notice::UsersWork);

        let mut pairs: Vec<(PathBuf, PathBuf)> = Vec::new();
        if is_target_known {
            let folder = if is_inside { files::real(&target.start) } else { files::with_real_parent(&target.start) };
            for source in &sources {
                let name = source.file_name().filter(|_| is_inside);
                pairs.push((source.clone(), name.map_or_else(|| folder.clone(), |name| folder.join(name))));
            }
        }
        if !transfer.spares_existing {
            for (source, destination) in &pairs {
                self.replace(source, destination, transfer.kind, &mut replaced)?;
            }
            if pairs.is_empty() && !is_inside && is_visible(&transfer.target) {
                replaced.notice = if is_target_known { Notice::UsersWork } else { Notice::Never };
                self.destroy_matches(&target, ONE_FILE, &mut replaced)?;
            }
        }
        // In `npm run build && cp -r out/. site`, what is copied is not there yet.
        let is_source_missing = !sources.iter().any(|source| files::exists(source));
        if transfer.kind == TransferKind::Copy
            && is_source_missing
            && is_target_known
            && self.place.in_project(&transfer.target)
        {
            let is_one_name = is_inside && source.is_exact();
            let name = source.start.file_name().filter(|_| is_one_name).unwrap_or_default();
            self.save_work_in(&target.start.join(name), &mut Tally::new(Fate::Changed, Need::Optional, Notice::Never))?;
        }
        let mut ends = Ends { source: None, target: is_replaced_known.then_some(replaced.loss) };
        match transfer.kind {
            // `for f in *.mov; do mv "$f" take.mov; done` keeps only the last.
            TransferKind::Move if is_known && (is_inside || sources.len() < 2) && !self.is_disposable(&pairs) => {
                ends.source = self.record_moves(pairs, transfer, need)?;
            }
            TransferKind::Move if is_visible(&transfer.source) => {
                self.destroy_matches(&source, Extent { is_recursive: true, ..ONE_FILE }, &mut taken)?;
                ends.source = is_known.then_some(taken.loss);
            }
            TransferKind::Copy if is_known && self.is_sure && transfer.is_whole => {
                let is_one_to_one = is_inside || pairs.len() == 1;
                if is_one_to_one && !self.is_disposable(&pairs) {
                    self.copies.append(&mut pairs);
                }
            }
            TransferKind::Move | TransferKind::Copy | TransferKind::Link => {}
        }
        Ok(ends)
    }

    /// `app/[id]/page.tsx` is a pattern only if nothing has that very name.
    pub(super) fn exact_if_possible(&self, path: &acs_shell::Path) -> Pattern {
        let text = path.text();
        let is_plain_but_for_brackets = text.is_known() && text.contains('[') && !text.contains(['*', '?']);
        let named = Path::new(text.as_str());
        let with_last_bracket = named.ancestors().find(|part| part.file_name().is_some_and(has_bracket));
        Pattern::new(path, is_plain_but_for_brackets && with_last_bracket.is_some_and(files::exists))
    }

    /// Notes what putting `source` at `destination` replaces. A copy of a folder is merged into one that is there.
    fn replace(&mut self, source: &Path, destination: &Path, kind: TransferKind, tally: &mut Tally) -> Seen<()> {
        if kind != TransferKind::Copy {
            return self.destroy_matches(&Pattern::exact(destination), ONE_FILE, tally);
        }
        let mut pending = vec![(source.to_owned(), destination.to_owned())];
        while let Some((source, destination)) = pending.pop() {
            tally.visit(self.deadline)?;
            if !source.is_dir() {
                self.destroy_matches(&Pattern::exact(&destination), Extent { follows_links: true, ..ONE_FILE }, tally)?;
                continue;
            }
            let tree = self.work_tree_around(&destination);
            if destination.is_dir() && !self.is_rebuildable(&destination, tree.as_deref()) {
                let names = files::names_in(&source)?;
                pending.extend(names.iter().map(|name| (source.join(name), destination.join(name))));
            }
        }
        Ok(())
    }

    /// Notes moves, which copy nothing. Returns what leaves its place, if that matters to a rule.
    fn record_moves(&mut self, pairs: Vec<(PathBuf, PathBuf)>, transfer: &Transfer, need: Need) -> Seen<Option<Loss>> {
        let is_outside = !self.place.in_project(&transfer.source);
        let mut moved = Tally::new(Fate::Deleted, need, Notice::UsersWork);
        let earlier_moves = self.moves.len();
        for (source, destination) in pairs {
            self.deadline.check()?;
            // `mv a b; mv b c` moves `a` to `c`.
            let earlier = self.moves[..earlier_moves].iter_mut().filter_map(|(_, place)| {
                let inside = place.strip_prefix(&source).ok()?.to_owned();
                Some((place, inside))
            });
            let mut was_moved_here = false;
            for (place, inside) in earlier {
                was_moved_here |= inside.as_os_str().is_empty();
                *place = destination.join(inside).components().collect();
            }
            let found = files::metadata(&source)?.filter(|_| !was_moved_here);
            if found.is_none() && !was_moved_here {
                continue;
            }
            let earlier_work = moved.loss.work.len();
            // In the project, a folder of any size may be renamed, so it is not walked.
            if found.as_ref().is_some_and(|found| is_outside || !found.is_dir()) {
                let plan = std::mem::take(&mut self.plan);
                let looked = self.destroy(&source, true, &mut moved);
                let Plan { mut notable, .. } = std::mem::replace(&mut self.plan, plan);
                self.plan.notable.append(&mut notable);
                looked?;
            }
            if moved.loss.work[earlier_work..].iter().any(|work| work.is_users) {
                self.session.lock().mark_as_users(&destination, None);
            }
            if found.is_some() {
                self.moves.push((source.clone(), destination.clone()));
            }
            let thing = Thing::Move { from: source.clone(), to: destination };
            self.plan.add(Item { thing, is_users: false }, Need::Required);
            self.deleted.push(source);
        }
        Ok(is_outside.then_some(moved.loss))
    }

    /// Whether `path` will be a folder when the command runs.
    fn is_folder(&self, path: &Path) -> bool {
        let path = files::real(path);
        let moved_here = self.moves.iter().chain(&self.copies).rev().find(|(_, destination)| *destination == path);
        if let Some((source, _)) = moved_here {
            return source.is_dir();
        }
        let is_new = self.new_folders.iter().chain(&self.new_work_trees).any(|folder| folder.starts_with(&path));
        is_new || (path.is_dir() && !self.deleted.iter().any(|deleted| path.starts_with(deleted)))
    }

    /// A temp folder or a build may be deleted with no copy, so it does not keep anything.
    fn is_disposable(&mut self, pairs: &[(PathBuf, PathBuf)]) -> bool {
        let Some((source, destination)) = pairs.first() else { return false };
        let mut is_in_build = |path: &Path| {
            let tree = self.work_tree_around(path);
            self.is_in_rebuildable(path, tree.as_deref())
        };
        (is_in_build(destination) && !is_in_build(source)) || self.is_temp(destination)
    }
}

const ONE_FILE: Extent = Extent { is_recursive: false, follows_links: false, takes_only_folders: false };

fn has_bracket(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().contains(&b'[')
}
