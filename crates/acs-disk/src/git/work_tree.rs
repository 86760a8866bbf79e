//! A work tree: which of its files Git holds, which have changed, and which it ignores.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::fs::Metadata;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::thread;

use gix::bstr::{BStr, BString, ByteSlice};
use gix::index::entry::{Flags, Mode};
use gix::index::{Entry, State};
use gix::worktree::stack::state::ignore::Source;
use gix::{ObjectId, Repository};

use super::open::open;
use super::pathspec::Pathspec;
use super::{index, trees};
use crate::unseen::{Deadline, Seen, Unseen};
use crate::{files, rebuildable};

/// Fewer files than this are not worth a thread.
const FILES_PER_THREAD: usize = 2000;
const MOST_THREADS: usize = 8;
const MAX_CONFLICT_BYTES: u64 = 16 << 20;

pub(crate) struct WorkTree {
    pub(crate) top: PathBuf,
    pub(crate) repository: Repository,
    /// The tree of `HEAD`. There is none before the first commit.
    pub(crate) head_tree: Option<ObjectId>,
    index: Arc<State>,
    /// `core.fileMode`
    trusts_modes: bool,
    ignore_patterns: RefCell<Option<gix::worktree::Stack>>,
    listings: RefCell<HashMap<ObjectId, Rc<trees::Listing>>>,
}

/// A tracked file that is not as `HEAD` has it.
#[derive(Clone, Debug)]
pub(crate) struct Change {
    pub(crate) path: PathBuf,
    /// The file is there, and differs from the index.
    pub(crate) is_edited: bool,
    /// The index differs from `HEAD`.
    pub(crate) is_staged: bool,
}

/// The top of the work tree that `path` is or lies in.
pub(crate) fn top_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| files::exists(&folder.join(".git")))
}

impl WorkTree {
    pub(crate) fn open(top: &Path) -> Seen<Self> {
        let repository = open(top).map_err(|why| Unseen(format!("the repository cannot be read: {why}")))?;
        if repository.workdir().map(files::real).as_deref() != Some(top) {
            return Err(Unseen("the repository's work tree is elsewhere".into()));
        }
        let head_tree = if repository.head()?.is_unborn() { None } else { Some(repository.head_tree_id()?.detach()) };
        let trusts_modes = repository.config_snapshot().boolean("core.fileMode").unwrap_or(true);
        Ok(Self {
            top: top.to_owned(),
            index: index::read(&repository)?,
            head_tree,
            trusts_modes,
            repository,
            ignore_patterns: RefCell::default(),
            listings: RefCell::default(),
        })
    }

    /// Git's name for `path`: `src/app.py`.
    pub(crate) fn relative<'p>(&self, path: &'p Path) -> Cow<'p, BStr> {
        let name = path.strip_prefix(&self.top).unwrap_or(path).as_os_str().as_encoded_bytes();
        gix::path::to_unix_separators_on_windows(name.as_bstr())
    }

    pub(crate) fn absolute(&self, name: &BStr) -> PathBuf {
        absolute(&self.top, name)
    }

    pub(crate) fn tracks(&self, file: &Path) -> bool {
        self.entry(file).is_some()
    }

    pub(crate) fn tracks_any_in(&self, folder: &Path) -> bool {
        !index::below(&self.index, &self.relative(folder)).is_empty()
    }

    /// The submodules that are checked out.
    pub(crate) fn submodules(&self) -> Vec<PathBuf> {
        let links = self.index.entries().iter().filter(|entry| entry.mode == Mode::COMMIT);
        let folders = links.map(|entry| self.absolute(entry.path(&self.index)));
        folders
            .filter(|folder| {
                *folder != self.top && files::real(folder) == *folder && files::exists(&folder.join(".git"))
            })
            .collect()
    }

    /// Whether `file` is in conflict, and still has Git's markers in it or is as one side has it.
    pub(crate) fn is_unresolved(&self, file: &Path) -> bool {
        let sides = self.index.entry_range(&self.relative(file)).map_or(&[][..], |range| &self.index.entries()[range]);
        let has_markers =
            || acs_config::file::read(file, MAX_CONFLICT_BYTES).is_ok_and(|text| text.contains_str("<<<<<<< "));
        sides.iter().any(|side| side.stage_raw() != 0)
            && (has_markers() || sides.iter().any(|side| self.file_holds(file, side.id)))
    }

    /// The blob that the index has for `file`.
    pub(crate) fn staged_blob(&self, file: &Path) -> Option<ObjectId> {
        self.entry(file).map(|entry| entry.id)
    }

    /// The blob that `HEAD` has for `file`.
    pub(crate) fn head_blob(&self, file: &Path) -> Option<ObjectId> {
        self.blob_in(self.head_tree?, file)
    }

    /// The blob that `tree` has for `file`.
    pub(crate) fn blob_in(&self, tree: ObjectId, file: &Path) -> Option<ObjectId> {
        let name = self.relative(file);
        let mut names: Vec<&[u8]> = name.split_str("/").collect();
        let last = names.pop()?;
        let folder =
            names.into_iter().try_fold(tree, |tree, name| trees::subtree(self.listing(tree)?.get(name.as_bstr())))?;
        trees::blob(self.listing(folder)?.get(last.as_bstr()))
    }

    /// The blob of `HEAD` that `file` is a copy of, if it is.
    pub(crate) fn committed(&self, file: &Path, found: &Metadata) -> Option<ObjectId> {
        let blob = self.head_blob(file)?;
        let is_same = match self.entry(file) {
            Some(entry) if self.trusts_modes && index::has_other_mode(entry, found) => false,
            Some(entry) if entry.id == blob => index::matches_file(&self.index, entry, file, found),
            _ => index::holds(file, found, blob),
        };
        is_same.then_some(blob)
    }

    /// Whether `file` has the contents of `blob`.
    pub(crate) fn file_holds(&self, file: &Path, blob: ObjectId) -> bool {
        files::metadata(file).ok().flatten().is_some_and(|found| index::holds(file, &found, blob))
    }

    /// Patterns that cannot be read ignore nothing.
    pub(crate) fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let mut patterns = self.ignore_patterns.borrow_mut();
        if patterns.is_none() {
            let read = self.repository.excludes(&self.index, None, Source::WorktreeThenIdMappingIfNotSkipped);
            *patterns = read.ok().map(gix::AttributeStack::detach);
        }
        let Some(patterns) = patterns.as_mut() else { return false };
        let mode = if is_folder { Mode::DIR } else { Mode::FILE };
        let found = patterns.at_entry(&*self.relative(path), Some(mode), &self.repository.objects);
        found.is_ok_and(|found| found.is_excluded())
    }

    /// Whether `folder` is a build or the like. It is not if Git tracks a file in it, or if it is a repository.
    pub(crate) fn is_rebuildable(&self, folder: &Path) -> bool {
        rebuildable::is_rebuildable(folder, || self.ignores(folder, true))
            && !self.tracks_any_in(folder)
            && !files::exists(&folder.join(".git"))
    }

    /// The tracked files among `pathspec` that have changed.
    pub(crate) fn changes(&self, pathspec: &Pathspec, deadline: Deadline) -> Seen<Vec<Change>> {
        let edited = self.edited(pathspec, deadline)?;
        let staged = index::staged(&self.repository, &self.index, self.head_tree, deadline)?;
        let mut changes = Vec::new();
        for name in edited.union(&staged).filter(|name| pathspec.matches(name.as_ref())) {
            let path = self.absolute(name.as_ref());
            // After `git rm --cached a`, a reset still replaces `a`.
            let is_edited = edited.contains(name) || (!self.tracks(&path) && files::exists(&path));
            changes.push(Change { path, is_edited, is_staged: staged.contains(name) });
        }
        Ok(changes)
    }

    fn edited(&self, pathspec: &Pathspec, deadline: Deadline) -> Seen<BTreeSet<BString>> {
        let entries = self.index.entries();
        let cores = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        let share = entries.len().div_ceil(cores).max(FILES_PER_THREAD);
        let comparison = Comparison { top: &self.top, index: &self.index, trusts_modes: self.trusts_modes };
        let among = |entries| comparison.edited(entries, pathspec, deadline);
        thread::scope(|scope| {
            let mut shares = entries.chunks(share);
            let own = shares.next().unwrap_or_default();
            let others: Vec<_> = shares.map(|entries| scope.spawn(move || among(entries))).collect();
            let mut edited = among(own)?;
            for other in others {
                edited.append(&mut other.join().map_err(|_| Unseen("the index is damaged".into()))??);
            }
            Ok(edited)
        })
    }

    fn entry(&self, file: &Path) -> Option<&Entry> {
        let at = self.index.entry_index_by_path(&self.relative(file)).ok()?;
        Some(self.index.entry(at))
    }

    fn listing(&self, tree: ObjectId) -> Option<Rc<trees::Listing>> {
        if let Some(known) = self.listings.borrow().get(&tree) {
            return Some(Rc::clone(known));
        }
        let listing = Rc::new(trees::list(&self.repository, Some(tree)).ok()?);
        self.listings.borrow_mut().insert(tree, Rc::clone(&listing));
        Some(listing)
    }
}

/// What a thread needs to compare entries of the index with their files.
#[derive(Clone, Copy)]
struct Comparison<'a> {
    top: &'a Path,
    index: &'a State,
    trusts_modes: bool,
}

impl Comparison<'_> {
    fn edited(self, entries: &[Entry], pathspec: &Pathspec, deadline: Deadline) -> Seen<BTreeSet<BString>> {
        let mut edited = BTreeSet::new();
        for entry in entries {
            let name = entry.path(self.index);
            // Git leaves a submodule and a `skip-worktree` file alone.
            if entry.mode == Mode::COMMIT || entry.flags.contains(Flags::SKIP_WORKTREE) || !pathspec.matches(name) {
                continue;
            }
            deadline.check()?;
            let path = absolute(self.top, name);
            let Some(found) = files::metadata(&path)? else { continue };
            let has_other_mode = self.trusts_modes && index::has_other_mode(entry, &found);
            if has_other_mode || !index::matches_file(self.index, entry, &path, &found) {
                edited.insert(name.to_owned());
            }
        }
        Ok(edited)
    }
}

fn absolute(top: &Path, name: &BStr) -> PathBuf {
    let name = name.to_path().unwrap_or(Path::new(""));
    if MAIN_SEPARATOR == '/' { top.join(name) } else { top.components().chain(name.components()).collect() }
}
