//! A copy, move or link of one source to one target.

use crate::path::Path;

/// What `cp`, `mv`, `ln` or `rsync` does with one of its sources. Which files that replaces, only a disk can tell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// How.
    pub kind: TransferKind,
    /// From where. It may have wildcards, or be on another machine.
    pub source: Path,
    /// The last operand.
    pub target: Path,
    /// What that operand means.
    pub placement: Placement,
    /// Whether it leaves alone a file that is there already, as `cp -n` does.
    pub spares_existing: bool,
    /// Whether the target then holds all of the source, which it need not after `rsync --exclude` or `cp -s`.
    pub is_whole: bool,
}

/// How a source gets to its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TransferKind {
    /// It is copied, and a folder is merged into one that is there.
    Copy,
    /// It is moved.
    Move,
    /// A link to it is made.
    Link,
}

/// Where a source ends up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// In the target, under its own name: `cp a b old/`.
    Inside,
    /// The same if the target is a folder, and otherwise in its place: `cp a old`.
    InsideIfFolder,
    /// In the target's place: `mv -T a old`, or `cp -r a/. old`.
    Onto,
}
