//! What restoring one file would change, with secrets masked.

use std::time::Duration;

use acs_core::text::shorten;
use acs_disk::saves::FileVersions;
use acs_policy::secrets;
use similar::{ChangeTag, TextDiff};

const MAX_LINES: usize = 400;
const MAX_LINE_CHARS: usize = 400;
const TIME_TO_COMPARE: Duration = Duration::from_millis(200);

pub(crate) struct Diff {
    /// `deleted`, `changed` or `unchanged`: what has become of the file since it was saved.
    pub(crate) state: &'static str,
    /// Why there are no lines, or not all.
    pub(crate) note: Option<String>,
    pub(crate) lines: Vec<Line>,
}

pub(crate) struct Line {
    /// `added` for one that would come back, `removed`, `same`, or `gap`.
    pub(crate) class: &'static str,
    pub(crate) sign: char,
    pub(crate) text: String,
}

impl Diff {
    /// From the file as it is now to the file as it was saved.
    pub(crate) fn of(file: &FileVersions, holds_credentials: bool) -> Self {
        let state = match (&file.saved, &file.now) {
            (_, Ok(None)) => "deleted",
            (Ok(saved), Ok(Some(now))) if saved == now => {
                return Self { state: "unchanged", note: None, lines: Vec::new() };
            }
            (Ok(_), _) => "changed",
            (Err(_), _) => "not compared",
        };
        let without_lines =
            |why: &str| Self { state, note: Some(format!("Its text is not shown: {why}.")), lines: Vec::new() };
        let (saved, now) = match (&file.saved, &file.now) {
            // A value in one of these need not look like a secret.
            _ if holds_credentials => {
                return without_lines("it is a file of credentials, or one that the rules keep from agents");
            }
            (Err(error), _) | (_, Err(error)) => return without_lines(&error.to_string()),
            (Ok(saved), Ok(now)) => (saved.as_slice(), now.as_deref().unwrap_or_default()),
        };
        let (Some(saved), Some(now)) = (as_text(saved), as_text(now)) else {
            return without_lines("it is not UTF-8 text");
        };

        // Whole texts are masked, since a private key is known by its first line.
        let mut lines = changed_lines(&secrets::mask(now), &secrets::mask(saved));
        if lines.is_empty() && saved != now {
            return without_lines("only a secret in it differs");
        }
        let mut notes = Vec::new();
        if lines.len() > MAX_LINES {
            notes.push(format!("{} more lines are not shown.", lines.len() - MAX_LINES));
        }
        lines.truncate(MAX_LINES);
        if lines.iter().any(|line| line.text.chars().count() > MAX_LINE_CHARS) {
            notes.push(format!("Lines are cut after {MAX_LINE_CHARS} characters."));
        }
        if !now.is_empty() && saved.contains("\r\n") != now.contains("\r\n") {
            notes.push("The line endings differ.".to_owned());
        }
        Self { state, note: (!notes.is_empty()).then(|| notes.join(" ")), lines }
    }
}

fn as_text(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}

fn changed_lines(old: &str, new: &str) -> Vec<Line> {
    let diff = TextDiff::configure().timeout(TIME_TO_COMPARE).diff_lines(old, new);
    let mut lines = Vec::new();
    for (index, group) in diff.grouped_ops(3).iter().enumerate() {
        if index > 0 {
            lines.push(Line { class: "gap", sign: ' ', text: "…".to_owned() });
        }
        for change in group.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let (class, sign) = match change.tag() {
                ChangeTag::Insert => ("added", '+'),
                ChangeTag::Delete => ("removed", '−'),
                ChangeTag::Equal => ("same", ' '),
            };
            let text = change.value().trim_end_matches(['\r', '\n']).replace('\t', "    ");
            lines.push(Line { class, sign, text: shorten(&text, MAX_LINE_CHARS).into_owned() });
        }
    }
    lines
}
