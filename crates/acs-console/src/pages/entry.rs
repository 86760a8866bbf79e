//! A receipt as one row of a list.

use acs_config::secret::LOCAL_KEY_ID;
use acs_core::Method;
use acs_guardian::operator::{CallOutcome, LogEntry};
use acs_guardian::{local_time, wording};

use crate::text;

pub(super) struct Row {
    pub(super) position: i64,
    pub(super) day: String,
    pub(super) time: String,
    pub(super) word: String,
    pub(super) class: &'static str,
    /// The tool, if it is a call.
    pub(super) tool: Option<String>,
    pub(super) what: String,
    pub(super) outcome: Option<&'static str>,
    /// Who, which agent, which project, and which rules.
    pub(super) details: String,
}

impl Row {
    pub(super) fn of(entry: &LogEntry) -> Self {
        let receipt = &entry.receipt;
        let (tone, word) = wording::headline(receipt);
        let is_question = receipt.is_question();
        let is_call = receipt.is_step(Method::ToolCallRequest);

        let person = receipt.principal.as_deref().filter(|name| *name != LOCAL_KEY_ID);
        let project = wording::project(receipt).and_then(|project| project.rsplit('/').find(|name| !name.is_empty()));
        let mut details: Vec<String> =
            [person, wording::agent(receipt), project].into_iter().flatten().map(str::to_owned).collect();
        details.extend(wording::notes(entry));
        Self {
            position: entry.position,
            day: local_time::day(receipt.at),
            time: local_time::time_of_day(receipt.at),
            word: if is_question { "ask".to_owned() } else { word.to_lowercase() },
            class: if is_question { "asked" } else { text::class_of(tone) },
            tool: receipt.tool.clone().filter(|_| is_call),
            what: if is_call { receipt.summary.clone().unwrap_or_default() } else { wording::what(receipt) },
            outcome: entry.outcome.map(CallOutcome::as_str),
            details: details.join(" · "),
        }
    }
}
