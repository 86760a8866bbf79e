//! What the steps of one hook run share.

use crate::outputs::Skeleton;
use crate::session::HookSession;

/// The steps of one hook run.
pub(crate) struct Steps<'a> {
    pub(crate) session: HookSession<'a>,
    /// Whether the host can put an ask to the user.
    pub(crate) can_ask: bool,
    /// Whether it is known that no person would see that.
    pub(crate) is_unattended: bool,
    /// Whether the host can carry out a `modify`.
    pub(crate) can_rewrite: bool,
    /// Whether the host can carry out a `deny`.
    pub(crate) can_stop: bool,
    /// What is left of a tool's response, from which to make a stand-in if it is withheld.
    pub(crate) skeleton: Option<Skeleton>,
    /// What the Guardian wants the user to be told, such as how to undo the call.
    pub(crate) notice: Option<String>,
}
