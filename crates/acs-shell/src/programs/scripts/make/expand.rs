//! A Makefile's variables and functions. One that is not set is unknown, not empty: the environment may set it.

use std::collections::{HashMap, HashSet};

use crate::budget::Limit;
use crate::path::Path;
use crate::placeholder::{SOME_NAME, UNKNOWN};
use crate::posix;
use crate::shell::Shell;
use crate::value::Value;

/// How deep references may lead. `A = $(A)` never ends.
const MOST_LEVELS: usize = 16;

#[derive(Clone, Default)]
pub(super) struct Variables {
    /// Each one's text, which is expanded when it is used.
    texts: HashMap<String, String>,
    /// Those that the command line sets, as in `make clean OUT=dist`.
    overridden: HashSet<String>,
    exported: Vec<String>,
    depth: usize,
}

pub(super) struct Assignment {
    name: String,
    /// The character before the `=`, or a blank.
    operator: char,
    text: String,
    is_exported: bool,
    is_override: bool,
}

impl Assignment {
    /// Reads `export OUT := dist`.
    pub(super) fn parse(line: &str) -> Option<Self> {
        let (left, text) = split_outside_references(line, '=')?;
        let operator = left.chars().next_back().filter(|last| ":?+!".contains(*last)).unwrap_or(' ');
        let left = left.trim_end_matches([':', '?', '+', '!']);
        if split_outside_references(left, ':').is_some() {
            return None;
        }
        let mut words = left.split_whitespace();
        let name = words.next_back()?.to_owned();
        let is_exported = words.clone().any(|word| word == "export");
        let is_override = words.any(|word| word == "override");
        Some(Self { name, operator, text: text.trim().to_owned(), is_exported, is_override })
    }

    pub(super) fn recursive(name: &str, text: String) -> Self {
        Self { name: name.to_owned(), operator: ' ', text, is_exported: false, is_override: false }
    }
}

impl Variables {
    pub(super) fn new(shell: &mut Shell, overrides: &[&str], goals: &[&str]) -> Self {
        let mut variables = Self::default();
        variables.set("MAKE", "make");
        variables.set("RM", "rm -f");
        variables.set("CURDIR", &Value::from(&shell.scope.cwd));
        variables.set("MAKECMDGOALS", &goals.join(" "));
        for assignment in overrides.iter().filter_map(|word| Assignment::parse(word)) {
            variables.texts.insert(assignment.name.clone(), assignment.text);
            variables.exported.push(assignment.name.clone());
            variables.overridden.insert(assignment.name);
        }
        variables
    }

    pub(super) fn copy(&self, shell: &mut Shell) -> Self {
        shell.spend(Limit::Expansion, self.texts.values().map(|text| text.len() + 32).sum());
        self.clone()
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.texts.contains_key(name)
    }

    pub(super) fn note_file(&mut self, path: &Path) {
        let list = self.texts.entry("MAKEFILE_LIST".to_owned()).or_default();
        *list = format!("{list} {}", Value::from(path).text);
    }

    pub(super) fn set_automatic(&mut self, target: &str, prerequisites: &[String], stem: &str) {
        self.set("@", target);
        self.set("<", prerequisites.first().map_or("", String::as_str));
        self.set("^", &prerequisites.join(" "));
        self.set("*", if stem.is_empty() { target } else { stem });
    }

    pub(super) fn export(&mut self, names: &str) {
        self.exported.extend(names.split_whitespace().map(str::to_owned));
    }

    /// Puts the exported variables in the environment of the recipes.
    pub(super) fn export_to(&mut self, shell: &mut Shell) {
        for name in std::mem::take(&mut self.exported) {
            let value = self.value(shell, &name);
            shell.scope.set(&name, Value::from(value));
        }
    }

    /// After an assignment that may be left out, the variable is unknown.
    pub(super) fn assign(&mut self, shell: &mut Shell, assignment: &Assignment, is_conditional: bool) {
        let Assignment { name, operator, text, .. } = assignment;
        if assignment.is_exported {
            self.exported.push(name.clone());
        }
        let is_set = self.has(name) || shell.scope.assigned(name).is_some();
        if (self.overridden.contains(name) && !assignment.is_override) || (*operator == '?' && is_set) {
            return;
        }
        let text = match operator {
            _ if is_conditional => UNKNOWN.to_string(),
            ':' => self.expand(shell, text).replace('$', "$$"),
            '!' => self.expand(shell, &format!("$(shell {text})")).replace('$', "$$"),
            _ => text.clone(),
        };
        let stored = self.texts.entry(name.clone()).or_default();
        if *operator != '+' {
            stored.clear();
        } else if !stored.is_empty() {
            stored.push(' ');
        }
        stored.push_str(&text);
    }

    pub(super) fn expand(&mut self, shell: &mut Shell, mut text: &str) -> String {
        if self.depth >= MOST_LEVELS || !shell.spend(Limit::Expansion, text.len() + 16) {
            return UNKNOWN.into();
        }
        self.depth += 1;
        let mut expanded = String::new();
        while let Some((before, after)) = text.split_once('$') {
            expanded.push_str(before);
            let (reference, rest) = split_reference(after);
            let value = if reference == "$" { "$".to_owned() } else { self.reference(shell, reference) };
            text = if shell.spend(Limit::Expansion, value.len()) { rest } else { "" };
            expanded.push_str(&value);
        }
        self.depth -= 1;
        expanded + text
    }

    fn set(&mut self, name: &str, value: &str) {
        self.texts.insert(name.to_owned(), value.replace('$', "$$"));
    }

    fn value(&mut self, shell: &mut Shell, name: &str) -> String {
        if let Some(text) = self.texts.get(name).cloned() {
            return self.expand(shell, &text);
        }
        match shell.scope.get(name, &shell.place).as_deref() {
            Some([value]) if name.starts_with(char::is_alphabetic) => value.text.clone(),
            _ => {
                let is_in_recipe = self.has("@");
                if is_in_recipe {
                    shell.collector.following.note_unset_variable(name);
                }
                UNKNOWN.into()
            }
        }
    }

    /// What is inside `$(…)`: a variable, `SOURCES:.c=.o`, or a function.
    fn reference(&mut self, shell: &mut Shell, inside: &str) -> String {
        if let Some((function, arguments)) = split_outside_references(inside, ' ') {
            return self.function(shell, function, arguments.trim_start()).unwrap_or_else(|| UNKNOWN.into());
        }
        let inside = self.expand(shell, inside);
        let Some((name, change)) = inside.split_once(':') else { return self.value(shell, &inside) };
        let words = self.value(shell, name);
        let changed = match change.split_once('=') {
            Some((from, to)) if from.contains('%') => substitute(shell, from, to, &words),
            Some((from, to)) => substitute(shell, &format!("%{from}"), &format!("%{to}"), &words),
            None => None,
        };
        changed.unwrap_or_else(|| UNKNOWN.into())
    }

    fn function(&mut self, shell: &mut Shell, name: &str, text: &str) -> Option<String> {
        if name == "shell" {
            return self.shell_output(shell, text);
        }
        let mut raw = Vec::new();
        let mut rest = text;
        while let Some((argument, after)) = split_outside_references(rest, ',') {
            raw.push(argument);
            rest = after;
        }
        raw.push(rest);
        match (name, raw.as_slice()) {
            ("if", [condition, branches @ ..]) => {
                let condition = self.expand(shell, condition);
                let branch = branches.get(usize::from(known(condition.trim())?.is_empty()));
                return Some(self.expand(shell, branch.unwrap_or(&"")));
            }
            ("foreach", [variable, words, body]) => {
                let words = self.expand(shell, words);
                let turn = |word| self.with(shell, &[(variable.trim().to_owned(), word)], body);
                return Some(words.split_whitespace().map(turn).collect::<Vec<_>>().join(" "));
            }
            // Their arguments may be code that does not run now.
            ("eval" | "or" | "and", _) => return None,
            _ => {}
        }
        let arguments: Vec<String> = raw.iter().map(|argument| self.expand(shell, argument)).collect();
        let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
        match (name, arguments.as_slice()) {
            ("call", [variable, values @ ..]) => {
                let body = self.texts.get(variable.trim())?.clone();
                let numbered: Vec<_> = (1..).zip(values).map(|(number, value)| (format!("{number}"), *value)).collect();
                Some(self.with(shell, &numbered, &body))
            }
            _ => text_function(shell, name, &arguments),
        }
    }

    /// Expands `body` with some variables set for the while.
    fn with(&mut self, shell: &mut Shell, values: &[(String, &str)], body: &str) -> String {
        let outer: Vec<_> = values.iter().map(|(name, _)| (name, self.texts.remove(name))).collect();
        values.iter().for_each(|(name, value)| self.set(name, value));
        let expanded = self.expand(shell, body);
        for (name, text) in outer {
            self.texts.remove(name);
            self.texts.extend(text.map(|text| (name.clone(), text)));
        }
        expanded
    }

    fn shell_output(&mut self, shell: &mut Shell, code: &str) -> Option<String> {
        let code = self.expand(shell, code);
        let first = shell.collector.facts.commands.len();
        let output = shell.new_process(|shell| posix::script(shell, &code, &Value::default()));
        // Only one side of `$(shell a || b)` prints, and what `which` prints says nothing of this machine.
        let is_open = shell.collector.facts.commands[first..]
            .iter()
            .any(|command| command.is_conditional || matches!(command.words()[..], ["which" | "command", ..]));
        (!is_open).then(|| output.trim().replace('\n', " "))
    }
}

fn text_function(shell: &mut Shell, name: &str, arguments: &[&str]) -> Option<String> {
    let each = |words: &str, change: &dyn Fn(&str) -> String| {
        Some(words.split_whitespace().map(change).collect::<Vec<_>>().join(" "))
    };
    match (name, arguments) {
        ("strip" | "sort", [words]) => each(words, &str::to_owned),
        ("firstword", [words]) => Some(words.split_whitespace().next().unwrap_or("").to_owned()),
        ("lastword", [words]) => Some(words.split_whitespace().next_back().unwrap_or("").to_owned()),
        // It may find nothing, which is what `ifneq ($(wildcard .env),)` asks.
        ("wildcard", [words]) if words.contains('*') => each(words, &|word| word.replace('*', &SOME_NAME.to_string())),
        ("abspath" | "realpath", [words]) => each(words, &|word| Value::from(&shell.scope.resolve(word)).text),
        ("dir", [words]) => each(known(words)?, &|word| word.rfind('/').map_or("./", |at| &word[..=at]).to_owned()),
        ("notdir", [words]) => each(words, &|word| word.rsplit('/').next().unwrap_or(word).to_owned()),
        ("addprefix", [prefix, words]) => substitute(shell, "%", &format!("{}%", prefix.trim()), words),
        ("addsuffix", [suffix, words]) => substitute(shell, "%", &format!("%{}", suffix.trim()), words),
        ("patsubst", [from, to, words]) => substitute(shell, from.trim(), to.trim(), words),
        ("subst", [from, to, text]) if !from.is_empty() => {
            let growth = text.matches(from).count().saturating_mul(to.len());
            shell.spend(Limit::Expansion, growth).then(|| text.replace(from, to))
        }
        ("info" | "warning", _) => Some(String::new()),
        _ => None,
    }
}

fn known(text: &str) -> Option<&str> {
    (!text.contains([UNKNOWN, SOME_NAME])).then_some(text)
}

/// `$(patsubst from,to,words)`
fn substitute(shell: &mut Shell, from: &str, to: &str, words: &str) -> Option<String> {
    let growth = words.split_whitespace().count().saturating_mul(to.len());
    let change = |word| stem(from, word).map_or_else(|| word.to_owned(), |stem| to.replacen('%', stem, 1));
    shell.spend(Limit::Expansion, growth).then(|| words.split_whitespace().map(change).collect::<Vec<_>>().join(" "))
}

/// What the `%` of `pattern` stands for in `word`.
pub(super) fn stem<'w>(pattern: &str, word: &'w str) -> Option<&'w str> {
    let (start, end) = pattern.split_once('%')?;
    word.strip_prefix(start)?.strip_suffix(end)
}

/// Splits `text` at the first `separator` that is not inside `$(…)`.
pub(super) fn split_outside_references(text: &str, separator: char) -> Option<(&str, &str)> {
    let mut depth = 0_usize;
    text.split_once(|character| {
        match character {
            '(' | '{' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && character == separator
    })
}

/// The inside of the reference that follows a `$`, and the text after it.
fn split_reference(text: &str) -> (&str, &str) {
    let (open, close) = match text.chars().next() {
        Some('(') => ('(', ')'),
        Some('{') => ('{', '}'),
        first => return text.split_at(first.map_or(0, char::len_utf8)),
    };
    let mut depth = 1_usize;
    let closes = |character| {
        depth = depth + usize::from(character == open) - usize::from(character == close);
        depth == 0
    };
    text[1..].split_once(closes).unwrap_or((&text[1..], ""))
}
