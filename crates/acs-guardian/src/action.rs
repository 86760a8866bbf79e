//! A tool call as an action: the hash that a grant binds to, and what may be shown and stored of it.

use std::borrow::Cow;

use acs_core::{CallContext, canonical, capability, text};
use acs_policy::secrets;
use serde_json::{Map, Value, json};

const SUMMARY_CHARS: usize = 300;
/// How much of a text is searched for secrets before it is cut to a summary.
const SCANNED_CHARS: usize = 16 * SUMMARY_CHARS;
/// A longer value is left out of a summary: it is content, and no longer a name or a number.
const SUMMARY_VALUE_CHARS: usize = 80;
/// The longest value that an approver is shown.
const SHOWN_CHARS: usize = 32 << 10;
/// Words in an argument's name that mark a prompt or a file's text.
const BODY_WORDS: [&str; 11] =
    ["content", "prompt", "string", "str", "text", "patch", "source", "edits", "body", "diff", "instruction"];

/// A valid `steps/toolCallRequest`.
#[derive(Clone, Copy)]
pub(crate) struct Action<'a> {
    pub(crate) payload: &'a Value,
    pub(crate) context: &'a CallContext,
}

impl<'a> Action<'a> {
    pub(crate) fn tool(self) -> &'a str {
        self.payload["tool"]["name"].as_str().unwrap_or_default()
    }

    pub(crate) fn operation(self) -> Option<&'a str> {
        self.payload["operation"].as_str()
    }

    /// Binds who does what, and where. The session, the ids and the time are left out.
    pub(crate) fn hash(self, principal: &str, environment: &str) -> String {
        let arguments: Map<_, _> =
            self.arguments().map(|(name, value)| (name.into(), canonical::hash(value).into())).collect();
        let command =
            self.payload.get("raw_command").filter(|raw| **raw != self.payload["arguments"]["command"]["value"]);
        canonical::hash(&json!({
            "principal": principal,
            "tool": [self.tool(), self.payload["tool"]["provider"]],
            "operation": self.operation(),
            "arguments": arguments,
            "raw_command": command.map(canonical::hash),
            "cwd": self.context.cwd,
            "environment": environment,
        }))
    }

    /// The call in one short line, with no secret, prompt or file body.
    pub(crate) fn summary(self) -> String {
        if let Some(command) = self.command() {
            // What follows a here-document's first line is a file's body.
            let body = command.find("<<").and_then(|at| command[at..].find('\n').map(|end| at + end));
            return body.map_or_else(|| brief(command), |end| brief(&command[..end]) + " …");
        }
        let named: Vec<_> = self.context.paths.iter().chain(&self.context.urls).take(20).map(String::as_str).collect();
        if !named.is_empty() && self.payload.get("capability").is_some() {
            return brief(&named.join(" "));
        }
        let pair = |(name, value): (&str, &Value)| {
            let short = match value {
                _ if is_body(name) => None,
                Value::String(text) => Some(text.clone()).filter(|text| text.len() <= SUMMARY_VALUE_CHARS),
                Value::Array(_) | Value::Object(_) => None,
                Value::Null | Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
            };
            format!("{name}={}", short.map_or("…".into(), |short| masked(name, &short)))
        };
        brief(&self.arguments().take(20).map(pair).collect::<Vec<_>>().join(" "))
    }

    /// The arguments as an approver sees them.
    pub(crate) fn shown_arguments(self) -> Value {
        let writes_files = self.payload["capability"] == capability::WRITE;
        let show = |(name, value): (&str, &Value)| {
            let is_file_text = writes_files && !name.to_lowercase().contains("path");
            (name.to_owned(), shown(name, value, is_file_text || is_body(name) && self.is_built_in()))
        };
        let mut all: Map<_, _> = self.arguments().map(show).collect();
        if let Some(raw) =
            self.payload.get("raw_command").filter(|raw| !self.arguments().any(|(_, value)| value == *raw))
        {
            all.insert("raw_command".into(), shown("command", raw, false));
        }
        Value::Object(all)
    }

    fn command(self) -> Option<&'a str> {
        let argument = || self.payload["arguments"]["command"]["value"].as_str();
        self.payload["raw_command"].as_str().or_else(|| argument().filter(|_| self.payload.get("capability").is_none()))
    }

    /// Whether this is one of the host's own tools, as opposed to an MCP or custom tool.
    fn is_built_in(self) -> bool {
        let names_file = || self.payload["arguments"].get("file_path").is_some();
        self.payload.get("capability").is_some() || self.command().is_some() || names_file()
    }

    /// On a host's own tool, `description` is the model's caption, and a retry rewords it. Any other
    /// tool may act on an argument of that name, so there it is part of the action.
    fn arguments(self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        let all = self.payload["arguments"].as_object().into_iter().flatten();
        all.map(|(name, argument)| (name.as_str(), &argument["value"]))
            .filter(move |(name, _)| *name != "description" || !self.is_built_in())
    }
}

/// `text`, masked and cut to the length of a summary.
pub(crate) fn brief(text: &str) -> String {
    stored(text, SUMMARY_CHARS)
}

/// `text` as the store may keep it: masked, and at most `chars` long.
pub(crate) fn stored(text: &str, chars: usize) -> String {
    text::shorten(&secrets::mask(&text::shorten(text, chars + SCANNED_CHARS)), chars).replace('\0', "\u{FFFD}")
}

/// `text` as one word of a command that a person will paste into a shell.
pub(crate) fn shell_word(text: &str) -> Cow<'_, str> {
    if text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:/@%+=,".contains(c)) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("'{}'", text::printable(text).replace('\'', r"'\''")))
}

fn is_body(name: &str) -> bool {
    let name = name.to_lowercase();
    BODY_WORDS.iter().any(|word| name.ends_with(word) || name.strip_suffix('s').is_some_and(|one| one.ends_with(word)))
}

/// Masks a value, with its name as the clue that `password=…` is a secret.
fn masked(name: &str, value: &str) -> String {
    let probe = format!("{name}=0a1b2c3d4e5f6a7b");
    if secrets::mask(&probe) == probe { stored(value, SHOWN_CHARS) } else { "[masked]".into() }
}

fn shown(name: &str, value: &Value, is_body: bool) -> Value {
    match value {
        Value::String(text) if is_body || text.len() > SHOWN_CHARS => {
            let start = if is_body { String::new() } else { masked(name, text) + " " };
            format!("{start}[{} bytes, sha256 {}]", text.len(), canonical::hash_bytes(text.as_bytes())).into()
        }
        Value::String(text) => masked(name, text).into(),
        Value::Array(items) => items.iter().map(|item| shown(name, item, is_body)).collect(),
        Value::Object(members) => {
            members.iter().map(|(name, item)| (name.clone(), shown(name, item, is_body))).collect()
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with<T>(tool: &str, arguments: Value, read: impl Fn(Action<'_>) -> T) -> T {
        let wrapped: Map<_, _> = arguments
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, value)| (name.clone(), json!({"value": value})))
            .collect();
        read(Action {
            payload: &json!({"tool": {"name": tool}, "arguments": wrapped}),
            context: &CallContext::default(),
        })
    }

    #[test]
    fn a_caption_is_no_part_of_a_command_but_a_tools_own_description_is() {
        let hash = |tool, arguments| with(tool, arguments, |action| action.hash("me", "production"));
        assert_eq!(hash("sh", json!({"command": "ls", "description": "a"})), hash("sh", json!({"command": "ls"})));
        assert_ne!(hash("issue", json!({"description": "a"})), hash("issue", json!({"description": "b"})));
        assert_ne!(hash("refund", json!({"amount": 1})), hash("refund", json!({"amount": "1"})));
    }

    #[test]
    fn summaries_leave_out_bodies_and_secrets() {
        let summary = |arguments| with("t", arguments, |action| action.summary());
        assert_eq!(summary(json!({"command": "cat > a <<E\nbody\nE"})), "cat > a <<E …");
        assert_eq!(summary(json!({"id": 7, "newText": "body", "password": "hunter 2"})).split(' ').count(), 3);
        assert!(!summary(json!({"newText": "body", "password": "hunter 2"})).contains(['y', '2']));
    }

    #[test]
    fn a_key_is_one_word_in_a_shell() {
        assert_eq!(shell_word("refund:p_1"), "refund:p_1");
        assert_eq!(shell_word("a'; b"), r"'a'\''; b'");
    }
}
