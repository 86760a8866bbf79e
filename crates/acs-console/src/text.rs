//! Other people's text in a page, and numbers and times in words.

use std::fmt;

use acs_core::Timestamp;
use acs_core::text::printable;
use acs_guardian::wording::Tone;
use askama::filters::{Escaper, Html};

/// Escapes for HTML, and spells out what would be hidden or would reorder the text: `\u{202e}`.
#[derive(Clone, Copy)]
pub(crate) struct Visible;

impl Escaper for Visible {
    fn write_escaped_str<W: fmt::Write>(&self, out: W, text: &str) -> fmt::Result {
        Html.write_escaped_str(out, &printable(text))
    }
}

/// The lines of `text`, with its tabs as blanks. A template writes each by itself, since a line break would be spelled out.
pub(crate) fn lines(text: &str) -> Vec<String> {
    text.split('\n').map(|line| line.replace('\t', "    ")).collect()
}

/// `12,345`.
pub(crate) fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// `just now`, `5 min ago`, `3 h ago` or `12 days ago`.
pub(crate) fn ago(at: Timestamp) -> String {
    match acs_config::now().since(at).as_secs() {
        0..60 => "just now".to_owned(),
        seconds @ 60..3600 => format!("{} min ago", seconds / 60),
        seconds @ 3600..172_800 => format!("{} h ago", seconds / 3600),
        seconds => format!("{} days ago", seconds / 86_400),
    }
}

/// The class that gives a label its colour.
pub(crate) fn class_of(tone: Tone) -> &'static str {
    match tone {
        Tone::Passed => "passed",
        Tone::Asked => "asked",
        Tone::Stopped => "stopped",
        Tone::Neutral => "neutral",
    }
}

/// The class for `allow`, `ask`, `deny` and the like.
pub(crate) fn class_of_decision(decision: &str) -> &'static str {
    match decision {
        "allow" => "passed",
        "ask" | "approve" | "defer" => "asked",
        "deny" => "stopped",
        _ => "neutral",
    }
}
