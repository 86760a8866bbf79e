//! Looks for a file that a rule is about among those that a program would take from a folder.
//!
//! The walk is ripgrep's own, so `.gitignore`, `--glob` and `--type` mean here what they mean there.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use acs_shell::{Exclusion, Found, IsSought, Skips, Walk};
use ignore::gitignore::Gitignore;
use ignore::{DirEntry, Match, WalkBuilder};

use crate::git::{self, WorkTree};
use crate::rebuildable::is_rebuildable;
use crate::{direct, files};

pub(crate) fn find(walk: &Walk, is_sought: IsSought, deadline: Instant) -> Found {
    let start = walk.start();
    let Some(folder) = direct::own(&start).map(Path::to_owned) else { return Found::Unseen };
    let tracked = match walk.filter.skips {
        Skips::Untracked => git::top_of(&files::real(&folder)).and_then(|top| WorkTree::open(top).ok()),
        _ => None,
    };
    // `rm -rf node_modules` is not about the `*.lock` or `*.pem` files of other people's packages.
    let spares_rebuildable = walk.file.access.changes();
    if spares_rebuildable && is_rebuildable(&folder, || false) {
        return Found::Nothing;
    }

    let is_late = Arc::new(AtomicBool::new(false));
    let mut walker = walker(walk, &folder);
    let outer_ignores = loose_outer_ignores(walk, &folder);
    if outer_ignores.is_some() {
        walker.parents(false);
    }
    walker.filter_entry({
        let (start, is_sought, is_late) = (start.clone(), Arc::clone(&is_sought), Arc::clone(&is_late));
        let matchers = walk.matchers();
        move |entry| {
            if Instant::now() >= deadline {
                is_late.store(true, Ordering::Relaxed);
                return false;
            }
            let text = entry.path().to_string_lossy();
            let is_folder = is_folder(entry);
            is_sought(&start.join(&text), is_folder)
                && !matchers.leave_out(&text, is_folder)
                && (matchers.globs.matched(entry.path(), is_folder).is_whitelist()
                    || !outer_ignores.iter().flatten().any(|file| ignores_by_name(file, entry)))
                && !(is_folder && spares_rebuildable && is_rebuildable(entry.path(), || false))
        }
    });
    // A folder that we cannot open is closed to the program too.
    for entry in walker.build().flatten().filter(|entry| !is_folder(entry)) {
        let path = start.join(&entry.path().to_string_lossy());
        let is_tracked = || tracked.as_ref().is_none_or(|tree| tree.tracks(&files::with_real_parent(entry.path())));
        // The walk's own start has met no filter yet.
        if (entry.depth() > 0 || is_sought(&path, false)) && is_tracked() {
            return Found::File(path);
        }
    }
    if is_late.load(Ordering::Relaxed) { Found::TooSlow } else { Found::Nothing }
}

fn walker(walk: &Walk, folder: &Path) -> WalkBuilder {
    let filter = &walk.filter;
    let skips_ignored = matches!(filter.skips, Skips::Ignored | Skips::IgnoredAndHidden);
    // What a wildcard stands for is named on the command line, and so is never passed over.
    let is_named_by_wildcard = !walk.file.path.is_exact() && walk.file.path.text().is_known();
    let mut walker = WalkBuilder::new(folder);
    walker.standard_filters(skips_ignored).follow_links(filter.follows_links);
    walker.hidden(matches!(filter.skips, Skips::Hidden | Skips::IgnoredAndHidden));
    if skips_ignored {
        walker.add_custom_ignore_filename(".rgignore");
    }
    if is_named_by_wildcard {
        return with_named_entries(walk, folder, walker);
    }
    // To ripgrep, `-g '*.csv'` takes such a file even if Git ignores it, and `-t csv` even if it is hidden.
    let matchers = walk.matchers();
    walker.overrides(matchers.globs).types(matchers.types).max_depth(filter.max_depth);
    walker
}

/// `rg email *` starts in each entry of the folder, even in one that Git ignores.
fn with_named_entries(walk: &Walk, folder: &Path, mut walker: WalkBuilder) -> WalkBuilder {
    if walk.filter.skips == Skips::Nothing || !walk.file.recursive || walk.file.path.search_start().is_some() {
        walker.standard_filters(false);
        return walker;
    }
    let start = walk.start();
    for name in files::names_in(folder).unwrap_or_default() {
        if walk.file.path.may_be_within(&start.join(&format!("./{}", name.to_string_lossy()))) {
            walker.add(folder.join(name));
        }
    }
    walker
}

/// Before version 15, `rg email data` reads `data/pii` although a `.gitignore` above `data` names that path. For such
/// a walk, these are the files above it, of which only the patterns for a name alone can be relied on.
fn loose_outer_ignores(walk: &Walk, folder: &Path) -> Option<Vec<Gitignore>> {
    let filter = &walk.filter;
    let skips_ignored = matches!(filter.skips, Skips::Ignored | Skips::IgnoredAndHidden);
    let names_subfolder = filter.base.as_ref().is_some_and(|working_folder| *working_folder != walk.file.path);
    if filter.exclusion != Exclusion::Ripgrep || !skips_ignored || !names_subfolder {
        return None;
    }
    let top = git::top_of(folder);
    let above = folder.ancestors().take_while(|above| top.is_some_and(|top| above.starts_with(top)));
    Some(above.map(|above| Gitignore::new(above.join(".gitignore")).0).collect())
}

fn ignores_by_name(file: &Gitignore, entry: &DirEntry) -> bool {
    let Match::Ignore(glob) = file.matched(entry.path(), is_folder(entry)) else { return false };
    !glob.original().trim_start_matches("**/").trim_end_matches('/').contains('/')
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}
