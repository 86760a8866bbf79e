//! A well-known file or folder, from a table.

/// Such as `~/.aws/credentials`.
#[derive(Clone, Copy, Debug)]
pub struct Location {
    /// Where it starts.
    pub anchor: Anchor,
    /// The names from there down, which may hold wildcards.
    pub names: &'static [&'static str],
}

/// Where a location starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    /// `/etc/codex` or `C:/ProgramData/Cursor`.
    Root,
    /// `~/.aws`: in any user's home.
    Home,
    /// `.claude/settings.json`: in any folder.
    AnyFolder,
}
