//! From words to arguments: parameters, substitutions, splitting, braces and the tilde.
//!
//! Wildcards stay in the text, since there are no files to match them against.

use super::syntax::tree::{Operation, Part, Word};
use crate::budget::Limit;
use crate::path::Path;
use crate::placeholder::{CLOSE_BRACE, COMMA, OPEN_BRACE, SOME_NAME, TILDE, UNKNOWN, WORD_BREAK};
use crate::secrecy::Container;
use crate::shell::Shell;
use crate::value::Value;
use crate::wildcard::wildcard_match;

impl Shell {
    pub(super) fn all_fields(&mut self, words: &[Word]) -> Vec<Value> {
        words.iter().flat_map(|word| self.fields(word)).collect()
    }

    /// The arguments that one word becomes.
    pub(super) fn fields(&mut self, word: &Word) -> Vec<Value> {
        let keeps_empty = word.iter().any(is_quoted);
        let mut fields = Vec::new();
        for marked in self.marked(word, true) {
            if marked.is_ascii() {
                fields.push(marked);
                continue;
            }
            for text in self.expand_braces(marked.text.clone()) {
                fields.extend(text.split(WORD_BREAK).map(|field| marked.with_text(self.unmark(field))));
            }
        }
        fields.retain(|field| keeps_empty || !field.is_empty());
        if self.spend(Limit::Words, fields.len()) { fields } else { Vec::new() }
    }

    /// A word as one string, as in a here-document.
    pub(super) fn string(&mut self, word: &Word) -> Value {
        self.alternatives(word).into_iter().next().unwrap_or_default()
    }

    /// Each string that a word can be, with no splitting.
    pub(super) fn alternatives(&mut self, word: &Word) -> Vec<Value> {
        let mut values = self.marked(word, false);
        values.iter_mut().filter(|value| !value.is_ascii()).for_each(|value| value.text = self.unmark(value));
        values
    }

    /// A word's text with its marks. A variable with several values gives one text for each.
    fn marked(&mut self, word: &Word, split: bool) -> Vec<Value> {
        let mut texts = vec![Value::default()];
        for part in word {
            let values = self.part(part, split);
            let weight = |values: &[Value]| values.iter().map(|value| value.weight() + 16).sum::<usize>();
            let copied = if values.len() == 1 { 0 } else { weight(&texts).saturating_mul(values.len()) };
            if !self.spend(Limit::Expansion, copied.saturating_add(weight(&values).saturating_mul(texts.len()))) {
                return vec![Value::unknown()];
            }
            match values.as_slice() {
                [only] => texts.iter_mut().for_each(|text| text.push(only)),
                _ if self.spend(Limit::Words, texts.len() * values.len()) => {
                    texts = texts
                        .iter()
                        .flat_map(|text| values.iter().map(move |value| Value::join([text, value], "")))
                        .collect();
                }
                _ => return vec![Value::unknown()],
            }
        }
        texts
    }

    fn part(&mut self, part: &Part, split: bool) -> Vec<Value> {
        let mut values = match part {
            Part::Bare(text) => return vec![mark(text)],
            Part::Quoted(text) => vec![Value::from(text.as_str())],
            Part::Parameter { name, operation, .. } => self.parameter(name, operation),
            Part::Substitution { script, .. } => {
                let first = self.collector.facts.commands.len();
                let output = self.substitute(script);
                self.collector.contain(first, Container::Argument);
                vec![output]
            }
            Part::Process(script) => {
                let output = self.substitute(script);
                let name = format!("/dev/fd/{}", self.collector.facts.commands.len() + 63);
                self.remember(&name, output);
                vec![Value::from(name)]
            }
            Part::Arithmetic(word) => {
                self.string(word);
                vec![Value::some_name()]
            }
        };
        if split && !is_quoted(part) {
            values
                .iter_mut()
                .for_each(|value| value.text = value.replace([' ', '\t', '\n'], WORD_BREAK.encode_utf8(&mut [0; 4])));
        }
        values
    }

    fn parameter(&mut self, name: &str, operation: &Operation) -> Vec<Value> {
        if let Some(count) = (name == "#").then(|| self.argument_count()).flatten()
            && matches!(operation, Operation::Plain)
        {
            return vec![Value::from(count.to_string())];
        }
        self.collector.following.guesses += usize::from(self.scope.is_undecided(name));
        let known = self.scope.get(name, &self.place);
        let is_set = known.as_ref().is_some_and(|values| {
            values.iter().any(|value| !matches!(value.strip_prefix(UNKNOWN).unwrap_or(value), ""))
        });
        let values = known.map_or_else(|| vec![self.inherited(name)], |values| values.to_vec());
        match operation {
            Operation::Plain | Operation::Required => values,
            Operation::Default { word, assign } => {
                let mut default = self.alternatives(word);
                if is_set || default.iter().all(|value| value.is_empty()) {
                    return values;
                }
                // `${API_KEY:-missing}` is the key itself whenever that is set.
                for value in &values {
                    default.iter_mut().for_each(|default| default.inherit(value));
                }
                if *assign {
                    self.scope.set_all(name, default.clone());
                }
                default
            }
            Operation::Alternative(word) => self.alternatives(word),
            Operation::TrimEnd { pattern, longest } | Operation::TrimStart { pattern, longest } => {
                let pattern = self.string(pattern);
                let from_end = matches!(operation, Operation::TrimEnd { .. });
                let cost = values.iter().map(|value| value.len().saturating_pow(2) / 8).sum::<usize>();
                if pattern.len() > 64 || cost > 8192 || !self.spend(Limit::Expansion, cost) {
                    return vec![Value::unknown()];
                }
                let trimmed = |value: &Value| value.with_text(trim(value, &pattern, from_end, *longest));
                values.iter().map(|value| trimmed(value).without_secret_variable()).collect()
            }
            Operation::Other(word) => {
                let modifier = self.string(word);
                values.iter().map(|value| self.modified(value, &modifier)).collect()
            }
        }
    }

    /// Applies one of zsh's modifiers for paths, as in `${file:h}`.
    fn modified(&self, value: &Value, modifier: &str) -> Value {
        let absolute = |path: &Path| value.with_text(path.text().to_value_text());
        let path = self.scope.resolve(value);
        match modifier {
            ":a" | ":A" | ":P" => absolute(&path),
            ":h" => absolute(&path.parent()),
            ":t" => value.with_text(absolute(&path).rsplit('/').next().unwrap_or_default()),
            _ => value.obscured().without_secret_variable(),
        }
    }

    fn expand_braces(&mut self, text: String) -> Vec<String> {
        let mut done = Vec::new();
        let mut pending = vec![text];
        while let Some(text) = pending.pop() {
            let innermost = text.find(CLOSE_BRACE).and_then(|close| Some((text[..close].rfind(OPEN_BRACE)?, close)));
            let Some((open, close)) = innermost else {
                done.push(text);
                continue;
            };
            let before = &text[..open];
            let after = &text[close + CLOSE_BRACE.len_utf8()..];
            let inside = &text[open + OPEN_BRACE.len_utf8()..close];
            let count = inside.matches(COMMA).count() + 1;
            if !self.spend(Limit::Words, count) || !self.spend(Limit::Expansion, text.len().saturating_mul(count)) {
                break;
            }
            if count > 1 {
                pending.extend(inside.rsplit(COMMA).map(|choice| format!("{before}{choice}{after}")));
            } else if inside.contains("..") && !inside.contains('/') {
                pending.push(format!("{before}{SOME_NAME}{after}"));
            } else {
                pending.push(format!("{before}{{{inside}}}{after}"));
            }
        }
        done
    }

    /// Expands a tilde at the start or after `=`, and turns the other marks back into text.
    fn unmark(&self, text: &str) -> String {
        let expanded = match text.split_once(TILDE) {
            Some((before, after)) if before.is_empty() || before.ends_with('=') => {
                let (user, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
                &format!("{before}{}{rest}", self.home_of(user))
            }
            _ => text,
        };
        let plain = |c| match c {
            OPEN_BRACE => '{',
            COMMA => ',',
            CLOSE_BRACE => '}',
            TILDE => '~',
            other => other,
        };
        expanded.chars().map(plain).collect()
    }

    fn home_of(&self, user: &str) -> String {
        let variable = |name| self.scope.get(name, &self.place).and_then(|values| Some(values.first()?.text.clone()));
        match user {
            "" => variable("HOME"),
            "+" => variable("PWD"),
            "-" => variable("OLDPWD"),
            "root" => Some("/root".to_owned()),
            _ => Some(Value::from(&self.scope.home.parent()).text + "/" + user),
        }
        .unwrap_or_else(|| UNKNOWN.into())
    }
}

fn is_quoted(part: &Part) -> bool {
    match part {
        Part::Quoted(_) => true,
        Part::Parameter { quoted, .. } | Part::Substitution { quoted, .. } => *quoted,
        Part::Bare(_) | Part::Process(_) | Part::Arithmetic(_) => false,
    }
}

fn mark(text: &str) -> Value {
    let marked = |c| match c {
        '{' => OPEN_BRACE,
        ',' => COMMA,
        '}' => CLOSE_BRACE,
        '~' => TILDE,
        other => other,
    };
    Value::from(text.chars().map(marked).collect::<String>())
}

/// `text` without the shortest or longest end, or start, that matches `pattern`.
fn trim<'a>(text: &'a str, pattern: &str, from_end: bool, longest: bool) -> &'a str {
    let mut cuts = (0..=text.len()).filter_map(|at| text.split_at_checked(at)).filter_map(|(start, end)| {
        let (removed, kept) = if from_end { (end, start) } else { (start, end) };
        wildcard_match(pattern, removed).then_some(kept)
    });
    if from_end == longest { cuts.next() } else { cuts.next_back() }.unwrap_or(text)
}
