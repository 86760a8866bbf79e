//! The patch format of the `apply_patch` tool, which starts with `*** Begin Patch`.

/// What a patch does to one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// It writes the file whole.
    Write,
    /// It changes some of its lines.
    Edit,
    /// It deletes the file.
    Delete,
}

const HEADERS: [(&str, Change); 4] = [
    ("*** Add File:", Change::Write),
    ("*** Update File:", Change::Edit),
    ("*** Move to:", Change::Write),
    ("*** Delete File:", Change::Delete),
];

/// The files that `patch` names, and what it does to each.
pub fn files(patch: &str) -> impl Iterator<Item = (Change, &str)> {
    patch.lines().filter_map(|line| {
        let line = line.trim();
        HEADERS.iter().find_map(|(header, change)| Some((*change, line.strip_prefix(header)?.trim())))
    })
}
