//! Who may use a file, in terms that hold for every system.

/// Who may use a file that we create.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Its owner.
    Private,
    /// Everyone, whatever the umask: a managed file that a user cannot read gates no one.
    Public,
    /// Everyone, and it runs.
    Program,
}
