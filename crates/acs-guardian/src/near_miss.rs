//! Says how a retry differs from the call that a person granted, so that the agent can make that very call.

use std::collections::BTreeSet;

use acs_core::text;
use serde_json::Value;

use crate::action::Action;
use crate::approval::Approval;

const MAX_PART_CHARS: usize = 120;
const MAX_DIFFERENCES: usize = 3;

/// A sentence about the one of `grants` that is most like `asked`, if any is like it. `asked` is about `action`.
pub(crate) fn explain(asked: &Approval, action: Action<'_>, grants: &[Approval]) -> Option<String> {
    let near = grants.iter().filter(|grant| is_near(asked, grant));
    let compared = near.map(|grant| differences(asked, action, grant));
    let mut nearest = compared.min_by_key(|differences| (differences.len(), differences.concat().len()))?;
    if nearest.len() > MAX_DIFFERENCES {
        let others = nearest.drain(MAX_DIFFERENCES..).count();
        nearest.push(format!("{others} more argument(s) differ"));
    }
    Some(format!("A person approved a call that differs from this one: {}.", nearest.join("; ")))
}

/// The same person's use of the same tool, which the same rule asked about.
fn is_near(asked: &Approval, grant: &Approval) -> bool {
    let is_same_use = grant.principal == asked.principal && grant.tool == asked.tool;
    let is_same_work = grant.project == asked.project || grant.arguments == asked.arguments;
    let shares_rule = asked.findings.iter().any(|finding| Some(&finding.rule) == grant.rule.as_ref());
    is_same_use && is_same_work && shares_rule
}

fn differences(asked: &Approval, action: Action<'_>, grant: &Approval) -> Vec<String> {
    // Where standard error goes is not in the hash, and may still be what is asked about.
    let mut members = asked.arguments.as_object().into_iter().flatten();
    let is_same_text = members.all(|(name, value)| action.is_incidental(name) || *value == grant.arguments[name]);
    if asked.action_hash == grant.action_hash && is_same_text {
        return vec!["it is the same text, but a script, the work at stake or the rules have changed since".into()];
    }
    let mut found = Vec::new();
    if asked.cwd != grant.cwd {
        let [here, there] = [asked, grant].map(|approval| quoted(approval.cwd.as_deref().unwrap_or_default()));
        found.push(format!("this runs in {here}, and that in {there}"));
    }
    let all = [asked, grant].into_iter().filter_map(|approval| approval.arguments.as_object());
    let names: BTreeSet<&String> = all.flat_map(|arguments| arguments.keys()).collect();
    for name in names.into_iter().filter(|name| !action.is_incidental(name)) {
        found.extend(difference(name, &asked.arguments[name], &grant.arguments[name]));
    }
    if found.is_empty() {
        found.push("its operation or a secret in it is another".into());
    }
    found
}

fn difference(name: &str, here: &Value, there: &Value) -> Option<String> {
    let name = quoted(name);
    Some(match (here, there) {
        _ if here == there => return None,
        (Value::Null, _) => format!("this lacks {name}, which was {}", quoted(&there.to_string())),
        (_, Value::Null) => format!("this adds {name}"),
        (Value::String(here), Value::String(there)) => match unlike_words(here, there) {
            ("", "") => format!("its {name} has other blanks"),
            (added, "") => format!("its {name} adds {}", quoted(added)),
            ("", lacking) => format!("its {name} lacks {}", quoted(lacking)),
            (here, there) => format!("its {name} has {} in place of {}", quoted(here), quoted(there)),
        },
        _ => format!("its {name} is {} in place of {}", quoted(&here.to_string()), quoted(&there.to_string())),
    })
}

/// What is left of two texts without the words with which both begin and end.
fn unlike_words<'a>(one: &'a str, other: &'a str) -> (&'a str, &'a str) {
    let start = shared_bytes(one.split(' '), other.split(' '));
    let [one, other] = [one, other].map(|text| text.get(start..).unwrap_or_default());
    let end = shared_bytes(one.rsplit(' '), other.rsplit(' '));
    let [one, other] = [one, other].map(|text| text[..text.len().saturating_sub(end)].trim());
    (one, other)
}

/// The length of the first words that are alike, each with its blank.
fn shared_bytes<'a>(one: impl Iterator<Item = &'a str>, other: impl Iterator<Item = &'a str>) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).map(|(word, _)| word.len() + 1).sum()
}

fn quoted(part: &str) -> String {
    format!("`{}`", text::printable(&text::shorten(part, MAX_PART_CHARS)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_words_that_differ_are_left() {
        assert_eq!(unlike_words("deploy å now", "deploy åb now"), ("å", "åb"));
        assert_eq!(unlike_words("deploy a | tail -5", "deploy a"), ("| tail -5", ""));
        assert_eq!(unlike_words("deploy a", "cd b && deploy a"), ("", "cd b &&"));
    }
}
