//! Puts findings into words, for the agent and the person.

use acs_core::text;

use crate::finding::{Finding, Wording};
use crate::secrets;

const NO_WORKAROUND: &str = "Do not retry it or work around this rule.";
/// In its place, where the reason says how to search around a file.
const NO_OTHER_WAY: &str = "Do not reach it in another way.";
/// The next step after a deny whose reason a person wrote, since that may name none.
const TELL_THE_USER: &str = "Tell the user what you need.";
const MAX_CHARS: usize = 2600;
const SUBJECT_CHARS: usize = 160;
/// How much is said of each rule: as much as fits. `acs approve` lists every subject.
const DETAILS: [Detail; 4] = [
    Detail { subjects: 8, has_text: true },
    Detail { subjects: 1, has_text: true },
    Detail { subjects: 1, has_text: false },
    Detail { subjects: 0, has_text: false },
];

#[derive(Clone, Copy)]
struct Detail {
    subjects: usize,
    has_text: bool,
}

/// The findings of one rule.
struct Group<'a> {
    first: &'a Finding,
    subjects: Vec<&'a str>,
}

/// The reason for a stop: that it is from acs, one passage for each rule among `findings`, and one next step.
pub(crate) fn findings(findings: &[Finding]) -> String {
    let groups = grouped(findings);
    let mut text = match groups.as_slice() {
        [only] => {
            // An author's reason for one finding needs no more.
            let is_plain = matches!(only.first.wording, Wording::Own(_)) && findings.len() == 1;
            let subjects = if is_plain { 0 } else { DETAILS[0].subjects };
            format!("acs rule {}: {}", only.id(), only.text(subjects))
        }
        several => passages(several),
    };
    // The worst finding comes first, and its step is the one to take.
    if let Some(Wording::Builtin { instead, .. }) = findings.first().map(|worst| &worst.wording) {
        text = format!("{text} {instead}");
    }
    text
}

/// The reason for a deny, which also tells the agent not to look for another way.
pub(crate) fn denial(denied: &[Finding]) -> String {
    let reason = as_sentence(&findings(denied));
    if denied.iter().all(|finding| finding.has_way_around) {
        return format!("{reason} {NO_OTHER_WAY}");
    }
    match denied.first().map(|worst| &worst.wording) {
        Some(Wording::Builtin { .. }) => format!("{reason} {NO_WORKAROUND}"),
        Some(Wording::Own(_)) | None => format!("{reason} {NO_WORKAROUND} {TELL_THE_USER}"),
    }
}

fn passages(groups: &[Group<'_>]) -> String {
    let mut text = String::new();
    for detail in DETAILS {
        let passages: Vec<String> = (1..).zip(groups).map(|(number, group)| group.passage(number, detail)).collect();
        text = format!("acs has {} findings on this call. {}", groups.len(), passages.join(" "));
        if text.chars().count() <= MAX_CHARS {
            break;
        }
    }
    text
}

/// The agent's own text, fit for a reason, which is shown and stored.
pub(crate) fn shown(subject: &str) -> String {
    bounded(subject, SUBJECT_CHARS)
}

/// `text` with its secrets masked, printable, and at most `chars` long.
pub(crate) fn bounded(text: &str, chars: usize) -> String {
    let masked = secrets::mask(&text[..text.floor_char_boundary(4096)]);
    text::printable(&text::shorten(&masked, chars)).into_owned()
}

fn grouped(findings: &[Finding]) -> Vec<Group<'_>> {
    let mut groups: Vec<Group<'_>> = Vec::new();
    for finding in findings {
        let is_same = |group: &Group<'_>| group.first.rule == finding.rule && group.first.wording == finding.wording;
        let at = groups.iter().position(is_same).unwrap_or(groups.len());
        if at == groups.len() {
            groups.push(Group { first: finding, subjects: Vec::new() });
        }
        if !finding.subject.is_empty() && !groups[at].subjects.contains(&finding.subject.as_str()) {
            groups[at].subjects.push(&finding.subject);
        }
    }
    groups
}

impl Group<'_> {
    fn id(&self) -> &str {
        self.first.rule.as_ref().map_or("policy", |rule| &rule.rule_id)
    }

    /// `(2) git.drop-stash: This call drops stashed work (git stash drop).`
    fn passage(&self, number: usize, detail: Detail) -> String {
        let id = self.id();
        if detail.has_text {
            format!("({number}) {id}: {}", as_sentence(&self.text(detail.subjects)))
        } else {
            format!("({number}) {id}{}.", self.listed(detail.subjects))
        }
    }

    fn text(&self, most_subjects: usize) -> String {
        let subjects = self.listed(most_subjects);
        match &self.first.wording {
            Wording::Builtin { does, .. } => format!("This call {does}{subjects}."),
            Wording::Own(reason) => format!("{reason}{subjects}"),
        }
    }

    /// ` (a; b; and 3 more)`, or nothing.
    fn listed(&self, most: usize) -> String {
        let (named, others) = self.subjects.split_at(most.min(self.subjects.len()));
        match (named, others) {
            ([], _) => String::new(),
            (_, []) => format!(" ({})", named.join("; ")),
            _ => format!(" ({}; and {} more)", named.join("; "), others.len()),
        }
    }
}

fn as_sentence(text: &str) -> String {
    let stop = if text.ends_with(['.', '!', '?']) { "" } else { "." };
    format!("{text}{stop}")
}

/// `reason`, and then the sentence `note` if there is one.
pub(crate) fn joined(reason: &str, note: &str) -> String {
    if note.is_empty() { reason.to_owned() } else { format!("{} {note}", as_sentence(reason)) }
}

/// What one finding says, with no subject and no id.
pub(crate) fn own_words(finding: &Finding) -> String {
    let text = Group { first: finding, subjects: Vec::new() }.text(0);
    match &finding.wording {
        Wording::Builtin { instead, .. } => format!("{text} {instead}"),
        Wording::Own(_) => text,
    }
}
