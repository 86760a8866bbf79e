//! Where a path really leads: `notes` may be a link to `~/.ssh/id_rsa`.

use acs_core::call::Platform;

use crate::disk::Disk;
use crate::facts::{Access, Command, FileUse};
use crate::machine::Machine;
use crate::path::{Path, Root};
use crate::place::Place;
use crate::word::Word;

/// More links in a row than this are not followed.
const MOST_LINKS: usize = 8;

/// Follows the links on a disk, and those that the command line has made so far.
#[derive(Default)]
pub(crate) struct Links {
    /// Each link that `ln` makes, and what it leads to.
    made: Vec<(Path, Path)>,
}

/// The home and the roots, where they are reached through links: `/home/ann` may really be `/var/home/ann`.
pub struct Spellings {
    /// The real path of each, and the one that the rules know.
    pairs: Vec<(Path, Path)>,
    roots: Vec<Path>,
    top: Path,
}

impl Links {
    pub(crate) fn add(&mut self, link: Path, target: Path) {
        self.made.push((link, target));
    }

    /// The file that `word` names in `folder`, if a link makes it another than its text says. A link at the very end
    /// is followed only with `follows_last`: `rm notes` removes the link, and `cat notes` reads its target.
    pub(crate) fn destination(
        &self,
        disk: &dyn Disk,
        place: &Place,
        (folder, word): (&Path, &Word),
        follows_last: bool,
    ) -> Option<Path> {
        let by_text = folder.join_word(word);
        let is_on_drive = matches!(by_text.root(), Root::Drive(_)) && place.platform == Platform::Windows;
        if *by_text.machine() != Machine::Local || !(is_on_drive || by_text.root() == Root::Posix) {
            return None;
        }
        // The `..` of `link/../a` leads out of the link's target. Windows drops `link/..` before it looks.
        let mut path = folder.clone();
        let mut from = 0;
        for at in parent_steps(word).filter(|_| !is_on_drive) {
            let before = path.join_word(&word.part(from..at));
            path = self.follow(disk, before, true).parent();
            from = word.len() - word[at + "..".len()..].trim_start_matches('/').len();
        }
        let real = self.follow(disk, path.join_word(&word.part(from..word.len())), follows_last);
        if real == by_text {
            return None;
        }
        Some(Spellings::of(disk, place).usual(real)).filter(|usual| *usual != by_text)
    }

    fn follow(&self, disk: &dyn Disk, mut path: Path, follows_last: bool) -> Path {
        for _ in 0..MOST_LINKS {
            if let Some(next) = self.through_made_link(&path, follows_last) {
                path = next;
                continue;
            }
            let Some(real) = on_disk(disk, &path, follows_last) else { break };
            path = real;
            if self.made.is_empty() {
                break;
            }
        }
        path
    }

    fn through_made_link(&self, path: &Path, follows_last: bool) -> Option<Path> {
        self.made.iter().rev().find_map(|(link, target)| {
            let rest = path.below(link)?;
            (follows_last || !rest.is_empty()).then(|| path.with_start(rest.len(), target))
        })
    }
}

impl Spellings {
    /// Looks them up.
    pub fn of(disk: &dyn Disk, place: &Place) -> Self {
        let named = place.roots.iter().chain([&place.home]);
        let pairs = named.filter_map(|folder| Some((on_disk(disk, folder, true)?, folder.clone()))).collect();
        Self { pairs, roots: place.roots.clone(), top: place.home.join("/") }
    }

    /// An absolute path of this machine, as the rules know it.
    pub fn of_text(&self, real: &str) -> Path {
        self.usual(self.top.join(real))
    }

    fn usual(&self, real: Path) -> Path {
        if self.roots.iter().any(|root| real.is_within(root)) {
            return real;
        }
        let respelled =
            self.pairs.iter().find_map(|(start, usual)| Some(real.with_start(real.below(start)?.len(), usual)));
        respelled.unwrap_or(real)
    }
}

/// Whether this use of a link is a use of its target.
pub(crate) fn reaches_target(access: Access) -> bool {
    !matches!(access, Access::List | Access::Move | Access::Delete)
}

/// Gives each use that leads through a link a twin with the real path, so that every rule sees both.
pub(crate) fn add_destinations(command: &mut Command) {
    let twin = |file: &FileUse| Some(FileUse { path: file.leads_to.clone()?, leads_to: None, ..file.clone() });
    let twins: Vec<FileUse> = command.files.iter().filter_map(twin).collect();
    command.files.extend(twins);
}

/// Resolves the links in the part of `path` that is written out: `data` of `data/*.csv`.
fn on_disk(disk: &dyn Disk, path: &Path, follows_last: bool) -> Option<Path> {
    let mut start = path.exact_start();
    if start == *path && !follows_last {
        start = start.parent();
    }
    let real = start.join(&disk.real_path(&start)?);
    Some(path.with_start(path.below(&start)?.len(), &real)).filter(|moved| moved != path)
}

/// The offset of each `..` that is a whole component of `text`.
fn parent_steps(text: &str) -> impl Iterator<Item = usize> {
    let is_whole = move |at: &usize| {
        (*at == 0 || text[..*at].ends_with('/')) && matches!(text.as_bytes().get(at + 2), None | Some(b'/'))
    };
    text.match_indices("..").map(|(at, _)| at).filter(is_whole)
}
