//! Which save a plain `acs undo` takes, and how a second one comes to take the one before.

use std::cmp::Reverse;
use std::io;
use std::path::{Path, PathBuf};

use acs_config::os;

use super::manifest::Header;
use super::restoring::{Restore, Restored};
use super::store::{Mark, Store, Stored};

/// The newest call of the project at `folder` that is left to undo, or else the newest undo.
pub(super) fn latest(store: &Store, folder: &Path) -> io::Result<Option<Restore>> {
    let folder = os::real_path(folder);
    let mut saves = newest_first(store)?;
    saves.retain(|(header, _)| is_same_project(&os::real_path(&header.call.project), &folder));
    // A project in the home folder must not take the place of one further in.
    let holding = saves.iter().map(|(header, _)| os::real_path(&header.call.project));
    if let Some(nearest) = holding.filter(|project| folder.starts_with(project)).max()
        && repository_of(&folder).is_none()
    {
        saves.retain(|(header, _)| os::real_path(&header.call.project) == nearest);
    }
    let (undos, calls): (Vec<_>, Vec<_>) = saves.into_iter().partition(|(header, _)| header.undoes.is_some());
    let candidates = calls.into_iter().chain(undos.into_iter().take(1)).map(|(_, stored)| stored);
    Ok(candidates.filter(is_open).filter_map(|stored| Restore::of(stored).ok()).find(is_offered))
}

/// The saves that would be offered by mistake once `restore` is done.
///
/// One is the same call's, delivered twice. Another is a later call's that was refused or changed nothing: its files
/// will differ from its copies, as if it had run.
pub(super) fn misleading(store: &Store, restore: &Restore) -> io::Result<Vec<Stored>> {
    let subjects = restore.subjects();
    let is_idle = |other: Restore| !is_offered(&other) && !other.subjects().is_disjoint(&subjects);
    let misleads = |header: &Header, stored: &Stored| {
        let is_later = header.saved_at > restore.header.saved_at;
        header.sha256 == restore.header.sha256 || (is_later && Restore::of(stored.clone()).is_ok_and(is_idle))
    };
    let mut others = newest_first(store)?;
    others.retain(|(header, stored)| {
        let is_call_here = header.undoes.is_none() && header.call.project == restore.header.call.project;
        is_call_here && stored.id != restore.id() && is_open(stored) && misleads(header, stored)
    });
    Ok(others.into_iter().map(|(_, stored)| stored).collect())
}

/// Notes how `restore` went. A mark that cannot be written only makes a save be offered again.
pub(super) fn note(store: &Store, restore: &Restore, restored: &Restored, misleading: &[Stored]) {
    // What failed may work once a person has cleared the way, but must not stop the walk back for ever.
    let is_hopeless = restore.stored.has(Mark::Tried) && restored.count == 0;
    let mark = if restored.problems.is_empty() || is_hopeless { Mark::Undone } else { Mark::Tried };
    let _ = restore.stored.mark(mark);
    for stored in misleading {
        let _ = stored.mark(Mark::Skipped);
    }
    if let Some(undone) = restore.header.undoes.as_ref().and_then(|id| store.get(id).ok()) {
        let _ = undone.unmark(Mark::Undone);
    }
}

fn newest_first(store: &Store) -> io::Result<Vec<(Header, Stored)>> {
    let readable = store.all()?.into_iter().filter_map(|stored| Some((stored.header().ok()?, stored)));
    let mut saves: Vec<_> = readable.collect();
    saves.sort_by_key(|(header, _)| Reverse(header.saved_at));
    Ok(saves)
}

fn is_open(stored: &Stored) -> bool {
    !stored.has(Mark::Undone) && !stored.has(Mark::Skipped)
}

fn is_offered(restore: &Restore) -> bool {
    let has_news = !restore.problems().is_empty() && !restore.stored.has(Mark::Tried);
    (restore.has_changes() || has_news) && (restore.has_run() || restore.stored.has(Mark::Tried))
}

/// In a repository, every project of that repository counts, and no other. Elsewhere, one that holds `folder` does.
fn is_same_project(project: &Path, folder: &Path) -> bool {
    let repository = repository_of(folder);
    let is_inside = folder.starts_with(project);
    let is_same_repository = repository == repository_of(project);
    if is_inside {
        // A submodule belongs to the project around it. A repository somewhere in `~` is no part of a project `~`.
        return is_same_repository || !is_home_or_above(project);
    }
    repository.is_some_and(|top| is_same_repository && !is_home_or_above(&top))
}

fn repository_of(folder: &Path) -> Option<PathBuf> {
    folder.ancestors().find(|ancestor| ancestor.join(".git").exists()).map(Into::into)
}

fn is_home_or_above(folder: &Path) -> bool {
    folder.parent().is_none() || os::home().is_some_and(|home| os::real_path(&home).starts_with(folder))
}
