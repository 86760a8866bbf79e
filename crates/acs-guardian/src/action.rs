//! A tool call as an action: the hash that a grant binds to, and what may be shown and stored of it.

use std::borrow::Cow;

use acs_core::call::{ArgumentName, CallKind, Capability, ToolCall};
use acs_core::{CallContext, canonical, text};
use acs_policy::without_stderr_redirections;
use serde_json::{Map, Value, json};

use crate::masked;

/// A longer value is left out of a summary: it is content, and no longer a name or a number.
const SUMMARY_VALUE_CHARS: usize = 80;
/// Each `<<` that no line closes costs a search of the whole command.
const MAX_UNCLOSED: usize = 20;
/// Arguments of the hosts' shells that say how long to wait, or caption the call. A retry often changes them.
const INCIDENTAL_ARGUMENTS: [&str; 7] =
    ["timeout", "timeout_ms", "initial_wait", "yield_time_ms", "block_until_ms", "explanation", "justification"];
/// Words in an argument's name that mark a prompt or a file's text.
const BODY_WORDS: [&str; 11] =
    ["content", "prompt", "string", "str", "text", "patch", "source", "edits", "body", "diff", "instruction"];

/// A valid `steps/toolCallRequest`.
#[derive(Clone, Copy)]
pub(crate) struct Action<'a> {
    call: ToolCall<'a>,
}

impl<'a> Action<'a> {
    pub(crate) fn new(call: ToolCall<'a>) -> Self {
        Self { call }
    }

    pub(crate) fn tool(self) -> &'a str {
        self.call.tool
    }

    pub(crate) fn operation(self) -> Option<&'a str> {
        self.call.operation
    }

    /// Binds who does what, and where. The session, the ids and the time are left out, and so are a timeout, a
    /// caption and where standard error goes.
    pub(crate) fn hash(self, principal: &str, environment: &str) -> String {
        let hash = |value: &Value| match (value.as_str(), self.call.shell) {
            (Some(line), Some(dialect)) if self.call.kind == CallKind::Shell && Some(line) == self.command() => {
                canonical::hash(&without_stderr_redirections(line, dialect).into())
            }
            _ => canonical::hash(value),
        };
        let bound = self.arguments().filter(|(name, _)| !self.is_incidental(name));
        let arguments: Map<_, _> = bound.map(|(name, value)| (name.into(), hash(value).into())).collect();
        // Most often it only repeats that argument.
        let command = self.call.raw_command.filter(|raw| Some(*raw) != self.call.arguments.text(&["command"]));
        canonical::hash(&json!({
            "principal": principal,
            "tool": [self.tool(), self.call.payload["tool"]["provider"]],
            "operation": self.operation(),
            "arguments": arguments,
            "raw_command": command.map(|raw| hash(&raw.into())),
            "cwd": self.call.context.cwd,
            "environment": environment,
        }))
    }

    /// Whether a grant holds whatever the argument `name` says. Another maker's tool may act on any argument.
    pub(crate) fn is_incidental(self, name: &str) -> bool {
        let is_hosts_own = self.call.kind == CallKind::Shell || self.call.declared_capability.is_some();
        is_hosts_own && INCIDENTAL_ARGUMENTS.contains(&name)
    }

    /// The call in one short line, with no secret, prompt or file body.
    pub(crate) fn summary(self) -> String {
        if let Some(command) = self.command() {
            return masked::both_ends(&without_here_documents(command));
        }
        let CallContext { paths, urls, .. } = self.call.context;
        let named: Vec<_> = paths.iter().chain(urls).map(String::as_str).collect();
        if !named.is_empty() && self.is_built_in() {
            return masked::both_ends(&named.join(" "));
        }
        let pair = |(name, value): (&str, &Value)| {
            let is_short = value
                .as_str()
                .map_or(!value.is_array() && !value.is_object(), |text| text.len() <= SUMMARY_VALUE_CHARS);
            match (is_short && !is_body(name)).then(|| masked::value(name, value)) {
                Some(Value::String(text)) => format!("{name}={text}"),
                Some(other) => format!("{name}={other}"),
                None => format!("{name}=…"),
            }
        };
        masked::line(&self.arguments().take(20).map(pair).collect::<Vec<_>>().join(" "))
    }

    /// The arguments as an approver sees them. A prompt or a file's text is given by size and hash.
    pub(crate) fn shown_arguments(self) -> Value {
        let is_path = |name: &str| ArgumentName(name).says_path();
        let writes_files = self.call.declared_capability == Some(Capability::Write.as_str());
        let is_about_files = self.is_built_in() || self.arguments().any(|(name, _)| is_path(name));
        let show = |(name, value): (&str, &Value)| {
            let is_text = (writes_files && !is_path(name)) || (is_about_files && is_body(name)) || name == "prompt";
            let shown = match value {
                Value::String(text) if is_text => masked::digest(text).into(),
                Value::Array(_) | Value::Object(_) if is_text => masked::digest(&value.to_string()).into(),
                _ => masked::value(name, value),
            };
            (masked::name(name), shown)
        };
        let raw = self.call.raw_command.filter(|raw| !self.arguments().any(|(_, value)| value == raw)).map(Value::from);
        self.arguments().chain(raw.as_ref().map(|raw| ("raw_command", raw))).map(show).collect()
    }

    /// The shell command. That of an MCP tool is one argument among others, which may say where it runs.
    fn command(self) -> Option<&'a str> {
        if self.call.kind == CallKind::Shell { self.call.command_line } else { self.call.raw_command }
    }

    /// Whether this is surely one of the host's own tools. A name such as `create` is not enough for that.
    fn is_built_in(self) -> bool {
        self.call.declared_capability.is_some() || self.command().is_some()
    }

    /// On a host's own tool, `description` is the model's caption, and a retry rewords it. Any other
    /// tool may act on an argument of that name, so there it is part of the action.
    fn arguments(self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.call.arguments.iter().filter(move |(name, _)| *name != "description" || !self.is_built_in())
    }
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

/// `command`, with `…` for the body of each here-document.
fn without_here_documents(command: &str) -> String {
    let mut kept = Vec::new();
    let mut lines = command.lines();
    let mut unclosed = 0;
    while let Some(line) = lines.next() {
        kept.push(line);
        if unclosed > MAX_UNCLOSED {
            // What follows may be the text of a file.
            kept.push("…");
            break;
        }
        for after in line.split("<<").skip(1) {
            let word = after.trim_start_matches(['-', ' ', '\t', '\'', '"', '\\']);
            let word = word.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)).next().unwrap_or_default();
            // With no line that closes it, `<<` was a shift or mere text.
            let mut rest = lines.clone();
            if word.starts_with(|c: char| !c.is_ascii_digit()) && rest.any(|line| line.trim() == word) {
                lines = rest;
                kept.push("…");
            } else {
                unclosed += 1;
                break;
            }
        }
    }
    kept.join("\n")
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
        let payload = json!({"tool": {"name": tool}, "arguments": wrapped});
        read(Action::new(ToolCall::read(&payload, &CallContext::default())))
    }

    #[test]
    fn a_caption_is_no_part_of_a_command_but_a_tools_own_description_is() {
        let hash = |tool, arguments| with(tool, arguments, |action| action.hash("me", "production"));
        assert_eq!(hash("Bash", json!({"command": "ls", "description": "a"})), hash("Bash", json!({"command": "ls"})));
        assert_ne!(hash("issue", json!({"description": "a"})), hash("issue", json!({"description": "b"})));
        let with_file = |text: &str| json!({"file_path": "a", "command": "b", "description": text});
        assert_ne!(hash("issue", with_file("a")), hash("issue", with_file("b")));
        assert_ne!(hash("refund", json!({"amount": 1})), hash("refund", json!({"amount": "1"})));
    }

    #[test]
    fn summaries_leave_out_bodies_and_secrets() {
        let summary = |arguments| with("Bash", arguments, |action| action.summary());
        assert_eq!(summary(json!({"command": "cat > a <<E\nbody\nE"})), "cat > a <<E\n…");
        assert_eq!(summary(json!({"command": "cat <<-'E' >a\nbody\n\tE\ngit push"})), "cat <<-'E' >a\n…\ngit push");
        for plain in ["echo $((1<<2))\nnpm publish\n2", "wc <<< a\nb\na"] {
            assert_eq!(summary(json!({"command": plain})), plain);
        }
        assert_eq!(summary(json!({"id": 7, "newText": "body", "password": "hunter 2"})).split(' ').count(), 3);
        assert_eq!(with("run_command", json!({"cmd": "ls -l"}), |action| action.summary()), "ls -l");
        assert!(!summary(json!({"newText": "body", "password": "hunter 2"})).contains(['y', '2']));
    }

    #[test]
    fn a_key_is_one_word_in_a_shell() {
        assert_eq!(shell_word("refund:p_1"), "refund:p_1");
        assert_eq!(shell_word("a'; b"), r"'a'\''; b'");
    }
}
