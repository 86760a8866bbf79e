//! A request of someone who is signed in, and the frame around every page.

use acs_guardian::keys::Role;
use acs_guardian::operator::{ListApprovals, OperatorClient};
use acs_guardian::{Approval, ApprovalState};

use crate::request::{Request, query_of};
use crate::response::{self, Response};
use crate::sources::{Machine, RuleBook};

/// What a page says after a form has been posted, by the word in its address. No text comes from the address itself.
const OUTCOMES: [(&str, &str); 6] = [
    ("approved", "Approved. The agent can now retry that exact call, once."),
    ("denied", "Denied. The agent is told so if it retries."),
    ("allowed", "Allowed from now on. You can remove that under Rules."),
    ("removed", "Removed. Those calls ask again."),
    ("resolved", "The effect is resolved."),
    ("revoked", "The device is revoked. It stays gated by the last rules that it got."),
];

pub(crate) struct Visit<'a> {
    pub(crate) request: &'a Request<'a>,
    /// Where the path of every page begins, such as `/console`.
    pub(crate) base: &'a str,
    /// The same for the style sheet and the script.
    pub(crate) assets: &'a str,
    pub(crate) csrf: String,
    pub(crate) name: String,
    pub(crate) role: Role,
    pub(crate) operator: OperatorClient,
    pub(crate) rules: &'a dyn RuleBook,
    /// `None` on a team's Guardian.
    pub(crate) machine: Option<&'a dyn Machine>,
}

/// What `layout.html` shows.
pub(crate) struct Frame<'a> {
    pub(crate) base: &'a str,
    pub(crate) assets: &'a str,
    pub(crate) csrf: &'a str,
    pub(crate) name: &'a str,
    pub(crate) role: &'static str,
    pub(crate) is_team: bool,
    pub(crate) may_answer: bool,
    pub(crate) is_admin: bool,
    /// The entry of the menu that this page is under.
    pub(crate) section: &'static str,
    pub(crate) waiting: usize,
    pub(crate) outcome: Option<&'static str>,
}

impl Visit<'_> {
    /// If the approvals cannot be read, the menu has no count, and the inbox says why.
    pub(crate) fn frame(&self, section: &'static str) -> Frame<'_> {
        self.frame_with(section, &self.operator.perform(ListApprovals::default()).unwrap_or_default())
    }

    /// The same for a page that has read the `current` approvals itself.
    pub(crate) fn frame_with(&self, section: &'static str, current: &[Approval]) -> Frame<'_> {
        let done = self.request.query("done");
        Frame {
            base: self.base,
            assets: self.assets,
            csrf: &self.csrf,
            name: &self.name,
            role: self.role.as_str(),
            is_team: self.machine.is_none(),
            may_answer: self.role >= Role::Approver,
            is_admin: self.role >= Role::Admin,
            section,
            waiting: current.iter().filter(|approval| approval.state == ApprovalState::Open).count(),
            outcome: OUTCOMES.iter().find(|(word, _)| *word == done).map(|(_, sentence)| *sentence),
        }
    }

    /// Goes to `path`, which then says what was `done`.
    pub(crate) fn after(&self, done: &str, path: &str) -> Response {
        response::redirect(&format!("{}{path}?{}", self.base, query_of([("done", done)])))
    }
}

impl Frame<'_> {
    /// The menu: each entry's name and path.
    pub(crate) fn menu(&self) -> Vec<(&'static str, &'static str)> {
        let mut menu = vec![("Inbox", "/"), ("Activity", "/activity"), ("Overview", "/overview")];
        menu.extend((!self.is_team).then_some(("Saved work", "/saves")));
        menu.extend([("Rules", "/rules"), ("Effects", "/effects")]);
        menu.extend(self.is_team.then_some(("Devices", "/devices")));
        menu
    }
}
