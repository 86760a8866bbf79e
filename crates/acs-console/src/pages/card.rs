//! An approval, as someone sees it who is to answer it.

use acs_config::secret::LOCAL_KEY_ID;
use acs_core::text::shorten;
use acs_guardian::{Approval, ApprovalState, local_time};
use serde_json::Value;

use crate::text;

const LINE_CHARS: usize = 75;
/// In what stands for a text that the store does not keep: `[16 bytes, sha256 …]`.
const DIGEST_MARK: &str = " bytes, sha256 ";

pub(super) struct Card<'a> {
    pub(super) approval: &'a Approval,
    /// The lines of its shell command, if it has one.
    pub(super) command: Vec<String>,
    /// Its other arguments, each as JSON.
    pub(super) arguments: Vec<(&'a str, String)>,
    /// Whether some of the call is left out. No one approves what they have not been shown.
    pub(super) is_cut: bool,
    /// Whether the store has only the hash of some text, such as a file's content.
    pub(super) has_unkept_text: bool,
    pub(super) is_open: bool,
    pub(super) seconds_left: u64,
}

impl<'a> Card<'a> {
    /// At most `max_chars` are shown of all its arguments. Each line counts as at least a whole one.
    pub(super) fn of(approval: &'a Approval, mut max_chars: usize) -> Self {
        let mut card = Self {
            approval,
            command: Vec::new(),
            arguments: Vec::new(),
            is_cut: false,
            has_unkept_text: false,
            is_open: matches!(approval.state, ApprovalState::Open | ApprovalState::Declined),
            seconds_left: approval.expires.since(acs_config::now()).as_secs(),
        };
        let mut arguments: Vec<_> = approval.arguments.as_object().into_iter().flatten().collect();
        let is_command = |name: &str, value: &Value| ["command", "raw_command"].contains(&name) && value.is_string();
        arguments.sort_by_key(|(name, value)| !is_command(name, value));
        for (index, (name, value)) in arguments.into_iter().enumerate() {
            let command = value.as_str().filter(|_| index == 0 && is_command(name, value));
            for line in command.map_or_else(|| vec![value.to_string()], text::lines) {
                if max_chars == 0 {
                    card.is_cut = true;
                    return card;
                }
                let shown = shorten(&line, max_chars).into_owned();
                card.is_cut |= shown != line;
                card.has_unkept_text |= line.contains(DIGEST_MARK);
                max_chars = max_chars.saturating_sub(shown.chars().count().max(LINE_CHARS));
                match command {
                    Some(_) => card.command.push(shown),
                    None => card.arguments.push((name, shown)),
                }
            }
        }
        card
    }

    /// Whether it is plainly the request of the approver `name`. The Guardian knows of more such cases.
    pub(super) fn is_from(&self, name: &str) -> bool {
        self.approval.principal.eq_ignore_ascii_case(name)
    }

    /// Who asked. On someone's own machine, that is no news.
    pub(super) fn who(&self) -> Option<String> {
        let Approval { principal, account, device, .. } = self.approval;
        let machine = account.as_ref().filter(|account| !account.is_empty()).or(device.as_ref());
        let machine = machine.map(|machine| format!(" ({machine})")).unwrap_or_default();
        (principal != LOCAL_KEY_ID).then(|| format!("{principal}{machine}"))
    }

    pub(super) fn place(&self) -> &str {
        self.approval.cwd.as_deref().unwrap_or(&self.approval.project)
    }

    /// On someone's own machine, `production` is only the setting's default.
    pub(super) fn environment(&self) -> Option<&str> {
        let Approval { key_owner, environment, .. } = self.approval;
        (key_owner != LOCAL_KEY_ID || environment != "production").then_some(environment)
    }

    /// `14:05 left`. The script counts it down in the same form.
    pub(super) fn time_left(&self) -> String {
        match self.seconds_left {
            seconds @ 0..3600 => format!("{}:{:02} left", seconds / 60, seconds % 60),
            seconds => format!("{} h left", seconds / 3600),
        }
    }

    pub(super) fn opened(&self) -> String {
        local_time::full(self.approval.opened)
    }

    /// How it stands, and the class of that label.
    pub(super) fn state(&self) -> (&'static str, &'static str) {
        match self.approval.state {
            _ if self.approval.waives_at(acs_config::now()) => ("allowed", "passed"),
            ApprovalState::Open => ("waiting", "asked"),
            ApprovalState::Declined => ("declined at the prompt", "asked"),
            ApprovalState::Granted => ("approved", "passed"),
            ApprovalState::Spent => ("approved and run", "passed"),
            ApprovalState::RanAfterAsk => ("ran after the prompt", "passed"),
            ApprovalState::Denied => ("denied", "stopped"),
            ApprovalState::Expired => ("expired", "neutral"),
        }
    }
}
