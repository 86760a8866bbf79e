//! How a command ends.

/// How a command ended, if it could do its work. An error exits 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub(crate) enum Exit {
    /// Success, or a pass.
    Success,
    /// A stop, a broken chain or a failed check.
    Finding,
}

impl Exit {
    pub(crate) fn finding_if(found: bool) -> Self {
        if found { Self::Finding } else { Self::Success }
    }
}
