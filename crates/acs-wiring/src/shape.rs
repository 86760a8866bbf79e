//! Other people's hooks in the file that holds ours. A host drops the whole file for one that has the wrong shape.

use serde_json::Value;

/// What a host demands of a value.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// A string.
    Text,
    /// A string with a scheme.
    Url,
    /// One of these strings.
    Word(&'static [&'static str]),
    /// `true` or `false`.
    Switch,
    /// A number above zero.
    Positive,
    /// A whole number, zero or more.
    Count,
    /// A list of strings.
    Texts,
    /// An object.
    Object,
    /// An object of strings.
    TextsByName,
}

/// A member of a hook's handler.
#[derive(Clone, Copy, Debug)]
pub enum Member {
    /// It must be there.
    Required(&'static str, Shape),
    /// It may be left out.
    Optional(&'static str, Shape),
    /// It may be left out, or be `null`.
    Nullable(&'static str, Shape),
}

/// What is wrong with the groups of handlers that `event` lists, if anything is.
///
/// `group` has a group's members besides `hooks`, and `types` each type of handler with its members.
#[must_use]
pub fn misshapen_groups(event: &str, groups: &Value, group: &[Member], types: &[(&str, &[Member])]) -> Option<String> {
    let Some(groups) = groups.as_array() else { return Some(format!("\"hooks.{event}\" must be a list")) };
    (1..).zip(groups).find_map(|(number, item)| {
        let place = format!("item {number} of \"hooks.{event}\"");
        let Some(handlers) = item["hooks"].as_array() else {
            return Some(format!("{place} must be {{\"matcher\": \"…\", \"hooks\": [{{\"type\": …}}]}}"));
        };
        let fault = misshapen(item, group).or_else(|| handlers.iter().find_map(|one| misshapen_handler(one, types)));
        fault.map(|fault| format!("in {place}, {fault}"))
    })
}

fn misshapen_handler(handler: &Value, types: &[(&str, &[Member])]) -> Option<String> {
    match types.iter().find(|(name, _)| handler["type"] == *name) {
        Some((_, members)) => misshapen(handler, members),
        None => {
            let names: Vec<&str> = types.iter().map(|(name, _)| *name).collect();
            Some(format!("each hook's \"type\" must be one of {}", names.join(", ")))
        }
    }
}

fn misshapen(object: &Value, members: &[Member]) -> Option<String> {
    members.iter().find_map(|member| {
        let (Member::Required(name, shape) | Member::Optional(name, shape) | Member::Nullable(name, shape)) = member;
        let fits = match (object.get(name), member) {
            (None, Member::Required(..)) => return Some(format!("a hook needs \"{name}\"")),
            (None, _) | (Some(Value::Null), Member::Nullable(..)) => true,
            (Some(value), _) => shape.fits(value),
        };
        (!fits).then(|| format!("\"{name}\" must be {}", shape.description()))
    })
}

impl Shape {
    fn fits(self, value: &Value) -> bool {
        match self {
            Self::Text => value.is_string(),
            Self::Url => {
                value.as_str().and_then(|url| url.split_once(':')).is_some_and(|(scheme, _)| is_scheme(scheme))
            }
            Self::Word(words) => words.iter().any(|word| value == word),
            Self::Switch => value.is_boolean(),
            Self::Positive => value.as_f64().is_some_and(|number| number > 0.0),
            Self::Count => value.is_u64(),
            Self::Texts => value.as_array().is_some_and(|items| items.iter().all(Value::is_string)),
            Self::Object => value.is_object(),
            Self::TextsByName => value.as_object().is_some_and(|members| members.values().all(Value::is_string)),
        }
    }

    fn description(self) -> String {
        match self {
            Self::Text => "a string",
            Self::Url => "a URL",
            Self::Word(words) => return words.join(" or "),
            Self::Switch => "true or false",
            Self::Positive => "a number above zero, without quotes",
            Self::Count => "a whole number, without quotes",
            Self::Texts => "a list of strings",
            Self::Object => "an object",
            Self::TextsByName => "an object of strings",
        }
        .to_owned()
    }
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(char::is_alphabetic) && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
}
