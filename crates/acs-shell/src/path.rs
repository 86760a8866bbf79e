//! A file or folder that a call names. No disk is looked at, so the client may be on another system than we are.
//!
//! There are two ways to compare paths. "Is" methods such as [`Path::is_within`] say what is certain, and are for
//! excusing a call. "May" methods such as [`Path::may_be_within`] say what is possible, and are for stopping one: they
//! try the wildcards, and ignore letter case and the machine, since `ssh localhost` is this one.

use std::fmt;
use std::ops::Range;

use acs_core::call::Platform;
use serde::{Serialize, Serializer};

use crate::machine::Machine;
use crate::spelling::{self, Start};
use crate::wildcard::may_name;
use crate::windows_names;
use crate::word::{Unknown, Word};

/// An absolute path with no `.` or `..` in it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Path {
    machine: Machine,
    root: Root,
    /// Decides how letter case and backslashes are read.
    platform: Platform,
    /// The root and the components, with `/` between them: `/etc/hosts`, `C:/Users`, `//server/share/a`.
    text: Word,
}

/// What a path starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    /// `/`
    Posix,
    /// A drive, such as `C:`. It is the first component too.
    Drive(char),
    /// A network share. Its server and its name are the first two components.
    Unc,
    /// A folder that is not known, as in `"$DIR/out"`. It is the first component too.
    Unknown,
}

/// One step of a path. Each variant has the text that a person sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Component<'a> {
    /// A plain name.
    Literal(&'a str),
    /// A name with wildcards, such as `*.log`.
    Glob(&'a str),
    /// Any number of folders, as `find` walks them. It is shown as `**`.
    AnyDepth,
    /// A name with a part that is not known, such as `backup-$(date +%F)`.
    Unknown(&'a str, Unknown),
}

impl Path {
    /// `/` on a machine.
    pub(crate) fn top(machine: Machine, platform: Platform) -> Self {
        Self { machine, root: Root::Posix, platform, text: Word::from("/") }
    }

    /// The machine that it is on.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// What it starts from.
    pub fn root(&self) -> Root {
        self.root
    }

    /// Its text, which shows each unknown part as `…`.
    pub fn text(&self) -> &Word {
        &self.text
    }

    /// Whether `Readme` and `README` are one file there.
    pub fn ignores_case(&self) -> bool {
        matches!(self.platform, Platform::MacOs | Platform::Windows)
    }

    /// Its steps from the top down.
    pub fn components(&self) -> impl Iterator<Item = Component<'_>> {
        ranges(&self.text, 0, &['/']).map(|bytes| self.component(bytes))
    }

    /// The text of each.
    pub fn names(&self) -> impl DoubleEndedIterator<Item = &str> + Clone {
        self.text.split('/').filter(|name| !name.is_empty())
    }

    /// The text of the last, which is empty for `/`.
    pub fn name(&self) -> &str {
        self.names().next_back().unwrap_or_default()
    }

    /// The same with its unknown parts, as a relative path.
    pub(crate) fn last_name(&self) -> Word {
        let mut name = Word::from("./");
        name.push_part(&self.text, self.last_range());
        name
    }

    /// Whether the last component has a part that is not known, as in `/dev/$DISK`.
    pub fn has_unknown_name(&self) -> bool {
        self.text.unknown_in(self.last_range()).is_some()
    }

    /// Whether the last component may be empty, so that `build/$NAME` is all of `build`.
    pub fn may_end_empty(&self) -> bool {
        self.text.may_vanish(self.last_range())
    }

    /// Whether it names exactly one file: it has no wildcard and no unknown part.
    pub fn is_exact(&self) -> bool {
        self.components().all(|component| matches!(component, Component::Literal(_)))
    }

    /// `text` as seen from this folder.
    #[must_use]
    pub fn join(&self, text: &str) -> Self {
        self.join_word(&Word::from(text))
    }

    /// The same for text that may have unknown parts.
    #[must_use]
    pub fn join_word(&self, word: &Word) -> Self {
        let (start, skipped) = spelling::start(word, self.platform);
        let mut joined = self.starting_point(start);
        let separators: &[char] = if self.platform == Platform::Windows { &['/', '\\'] } else { &['/'] };
        for bytes in ranges(word, skipped, separators) {
            match &word[bytes.clone()] {
                "." => {}
                ".." => joined.pop(),
                // `"$DIR/out"` may be anywhere.
                _ if bytes.start == 0 && word.unknown_in(0..1) == Some(Unknown::Anything) => {
                    joined = self.with_root(Root::Unknown, "");
                    joined.text.push_part(word, bytes);
                }
                _ => {
                    if !joined.text.ends_with('/') {
                        joined.text.push_str("/");
                    }
                    joined.push_name(word, bytes);
                }
            }
        }
        joined.without_mac_alias()
    }

    /// The folder that holds it.
    #[must_use]
    pub fn parent(&self) -> Self {
        let mut parent = self.clone();
        parent.pop();
        parent
    }

    /// What follows `folder`, if this is certainly that folder or inside it.
    pub fn below(&self, folder: &Self) -> Option<&str> {
        if self.root != folder.root || self.root == Root::Unknown || !self.machine.shares_files_with(&folder.machine) {
            return None;
        }
        self.after_names(&folder.text)
    }

    /// The same for a folder that any POSIX machine has, such as `/dev`.
    pub fn below_system_folder(&self, folder: &str) -> Option<&str> {
        if self.root == Root::Posix { self.after_names(folder) } else { None }
    }

    /// Whether this is certainly `folder` or inside it.
    pub fn is_within(&self, folder: &Self) -> bool {
        self.below(folder).is_some()
    }

    /// Whether this can be `folder` or inside it, as `~/.c*/settings.json` can be in `~/.claude`.
    pub fn may_be_within(&self, folder: &Self) -> bool {
        let mut own = self.names();
        self.root != Root::Unknown && folder.names().all(|name| own.next().is_some_and(|own| may_name(own, name)))
    }

    /// Whether this can be `other` or one of its ancestors, as `/home/*` can be for `/home/ann/notes`.
    pub fn may_hold(&self, other: &Self) -> bool {
        let mut others = other.names();
        self.root != Root::Unknown && self.names().all(|own| others.next().is_some_and(|name| may_name(own, name)))
    }

    /// The folder whose whole contents this names, as `dir/*` does, or else the path itself.
    #[must_use]
    pub fn without_catch_all(&self) -> Self {
        const CATCH_ALLS: [&str; 7] = ["*", "**", ".*", "*.*", ".[!.]*", ".[^.]*", ".??*"];
        let mut folder = self.clone();
        while CATCH_ALLS.contains(&folder.name()) && !folder.is_root() {
            folder.pop();
        }
        folder
    }

    /// The folder where a search began: `~/src` for what `find ~/src -name '*.o'` finds.
    pub fn search_start(&self) -> Option<Self> {
        let depth = self.components().position(|component| component == Component::AnyDepth)?;
        let mut start = self.clone();
        for _ in depth..self.names().count() {
            start.pop();
        }
        Some(start)
    }

    /// Its start, as far as that is known and has no `*` or `?`: `data` for `data/*/old`. A `[` counts as itself,
    /// since names such as `app/[id]` are common.
    pub(crate) fn exact_start(&self) -> Self {
        let is_plain = |component: &Component<'_>| match component {
            Component::Literal(_) => true,
            Component::Glob(name) => !name.contains(['*', '?']),
            Component::AnyDepth | Component::Unknown(..) => false,
        };
        let plain = ranges(&self.text, 0, &['/']).take_while(|bytes| is_plain(&self.component(bytes.clone())));
        let mut start = self.clone();
        start.text.truncate(plain.last().map_or(0, |bytes| bytes.end).max(self.root_length()));
        start
    }

    /// Its last `kept` bytes, below `start`.
    pub(crate) fn with_start(&self, kept: usize, start: &Self) -> Self {
        let mut rest = Word::from("./");
        rest.push_part(&self.text, self.text.len() - kept..self.text.len());
        start.join_word(&rest)
    }

    /// The same path on another machine.
    #[must_use]
    pub fn on_machine(&self, machine: Machine) -> Self {
        Self { machine, ..self.clone() }
    }

    /// The path in a message, with its machine unless that is this one: `/srv/data on prod`.
    pub fn with_machine(&self) -> String {
        if self.machine == Machine::Local { self.to_string() } else { format!("{self} {}", self.machine) }
    }

    /// The same as the text of a call spells it: `C:\Users`, `C:/Users`, `/c/Users` or `/mnt/c/Users`.
    pub fn as_written_in(&self, call: &str) -> String {
        let shown = self.with_machine();
        if matches!(self.root, Root::Drive(_) | Root::Unc) { windows_names::as_written_in(&shown, call) } else { shown }
    }

    fn component(&self, bytes: Range<usize>) -> Component<'_> {
        let name = &self.text[bytes.clone()];
        match self.text.unknown_in(bytes) {
            Some(unknown) => Component::Unknown(name, unknown),
            None if name == "**" => Component::AnyDepth,
            None if name.contains(['*', '?', '[']) => Component::Glob(name),
            None => Component::Literal(name),
        }
    }

    /// Adds these bytes of `word`, by the usual name of what they name.
    fn push_name(&mut self, word: &Word, mut bytes: Range<usize>) {
        if matches!(self.root, Root::Drive(_) | Root::Unc) {
            bytes.end = bytes.start + windows_names::without_ignored_end(&word[bytes.clone()]).len();
            if let Some(usual) = windows_names::usual_name(&self.text, &word[bytes.clone()]) {
                self.text.push_str(usual);
                return;
            }
        }
        self.text.push_part(word, bytes);
    }

    fn last_range(&self) -> Range<usize> {
        self.text.rfind('/').map_or(0, |slash| slash + 1)..self.text.len()
    }

    /// The length of the text that `..` cannot remove: `/`, `C:/` or `//server/share`.
    fn root_length(&self) -> usize {
        match self.root {
            Root::Posix => 1,
            Root::Drive(_) => 3,
            Root::Unc => self.text.match_indices('/').nth(3).map_or(self.text.len(), |(at, _)| at),
            Root::Unknown => 0,
        }
    }

    fn is_root(&self) -> bool {
        self.text.len() == self.root_length()
    }

    fn pop(&mut self) {
        let last = self.last_range();
        // `$SUB` may be several folders or none, so `a/$SUB/..` may be anywhere.
        if self.text.unknown_in(last.clone()) == Some(Unknown::Anything) {
            *self = self.unknown();
        } else {
            self.text.truncate(last.start.saturating_sub(1).max(self.root_length()));
        }
    }

    fn starting_point(&self, start: Start<'_>) -> Self {
        match (start, self.root) {
            (Start::Relative, _) => self.clone(),
            (Start::DriveRelative(letter), Root::Drive(current)) if letter == current => self.clone(),
            (Start::DriveRelative(_) | Start::Unknown, _) | (Start::TopOfCurrentDrive, Root::Unknown) => self.unknown(),
            (Start::TopOfCurrentDrive, _) => self.with_root(self.root, &self.text[..self.root_length()]),
            (Start::Top, _) => self.with_root(Root::Posix, "/"),
            (Start::Drive(letter), _) => self.with_root(Root::Drive(letter), &format!("{letter}:/")),
            (Start::Unc(server, share), _) => self.with_root(Root::Unc, &format!("//{server}/{share}")),
        }
    }

    fn with_root(&self, root: Root, text: &str) -> Self {
        let platform = if matches!(root, Root::Drive(_) | Root::Unc) { Platform::Windows } else { self.platform };
        Self { machine: self.machine.of_absolute_path(), root, platform, text: Word::from(text) }
    }

    fn unknown(&self) -> Self {
        let mut unknown = self.with_root(Root::Unknown, "");
        unknown.text.push_unknown(Unknown::Anything);
        unknown
    }

    /// What follows the names of `folder`, which are compared by this path's rule for letter case.
    fn after_names(&self, folder: &str) -> Option<&str> {
        let mut rest = self.text.trim_start_matches('/');
        for name in folder.split('/').filter(|name| !name.is_empty()) {
            let (own, after) = rest.split_once('/').unwrap_or((rest, ""));
            if own != name && !(self.ignores_case() && lower_case(own).eq(lower_case(name))) {
                return None;
            }
            rest = after;
        }
        // The `…` of `$X` is not that of a folder which is really called so.
        let compared = 0..self.text.len() - rest.len();
        if self.text.unknown_in(compared).is_some() { None } else { Some(rest) }
    }

    /// macOS reaches `/etc`, `/tmp`, `/var` and the homes by longer names too. Other systems have no such folders.
    fn without_mac_alias(self) -> Self {
        let is_linked = |rest: &&str| {
            let top = rest.split('/').next().unwrap_or_default();
            ["etc", "tmp", "var"]
                .iter()
                .any(|name| top == *name || (self.ignores_case() && top.eq_ignore_ascii_case(name)))
        };
        let in_private = self.below_system_folder("/private").filter(is_linked);
        let mut on_volume = ["/System/Volumes/Data", "/Volumes/Macintosh HD"].into_iter();
        let Some(rest) = in_private.or_else(|| on_volume.find_map(|top| self.below_system_folder(top))) else {
            return self;
        };
        let mut text = Word::from("/");
        text.push_part(&self.text, self.text.len() - rest.len()..self.text.len());
        Self { text, ..self }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

impl Serialize for Path {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.text.serialize(serializer)
    }
}

/// The bytes of each name in `text`, from the offset `from` on.
fn ranges<'a>(text: &'a str, from: usize, separators: &'a [char]) -> impl Iterator<Item = Range<usize>> + 'a {
    let mut start = from;
    let all = text[from..].split(separators).map(move |name| {
        let bytes = start..start + name.len();
        start = bytes.end + 1;
        bytes
    });
    all.filter(|bytes| !bytes.is_empty())
}

fn lower_case(name: &str) -> impl Iterator<Item = char> {
    name.chars().flat_map(char::to_lowercase)
}
