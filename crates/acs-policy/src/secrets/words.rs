//! Splits text into a shell's commands and words, keeping the place of each.
//!
//! The policy's own parser expands words and refuses bad syntax. Masking needs the opposite: places in the text as
//! it was written, which may be cut off, or be a sentence that quotes a command.

use std::ops::Range;

/// One word, with its quotes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Word<'a> {
    pub(super) text: &'a str,
    pub(super) start: usize,
}

/// One program with its arguments.
#[derive(Debug, Default)]
pub(super) struct Command<'a> {
    pub(super) words: Vec<Word<'a>>,
    /// The word after `<<<`, or the lines of a here-document.
    pub(super) input: Option<Word<'a>>,
    /// The file after `>` or `>>`.
    pub(super) output: Option<Word<'a>>,
    /// Whether `|` follows.
    pub(super) is_piped: bool,
}

/// What the operator before a word makes of it.
#[derive(Clone, Copy)]
enum Role {
    Argument,
    InputText,
    InputFile,
    Delimiter,
    OutputFile,
}

impl<'a> Word<'a> {
    pub(super) fn range(self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// The word from its byte `at` on.
    pub(super) fn skip(self, at: usize) -> Self {
        Self { text: &self.text[at..], start: self.start + at }
    }

    /// The word without the quotes around it.
    pub(super) fn unquoted(self) -> Self {
        for (open, close) in [("'", "'"), ("\"", "\""), ("\\\"", "\\\""), ("$'", "'")] {
            if let Some(inside) = self.text.strip_prefix(open) {
                return Self { text: inside.strip_suffix(close).unwrap_or(inside), start: self.start + open.len() };
            }
        }
        self
    }

    /// What follows the first `mark`, without quotes.
    pub(super) fn after(self, mark: char) -> Option<Self> {
        let word = self.unquoted();
        Some(word.skip(word.text.find(mark)? + 1).unquoted())
    }

    /// The word up to the last `mark`, or all of it.
    pub(super) fn before(self, mark: char) -> Self {
        Self { text: self.text.rsplit_once(mark).map_or(self.text, |(before, _)| before), ..self }
    }

    pub(super) fn lines(self) -> impl Iterator<Item = Self> {
        self.text.split('\n').scan(self.start, |start, text| {
            let line = Self { text, start: *start };
            *start += text.len() + 1;
            Some(line)
        })
    }
}

/// The commands in `script`.
pub(super) fn split(script: Word<'_>) -> Vec<Command<'_>> {
    let mut commands = vec![Command::default()];
    // The here-documents that start on the next line: whose each is, and what closes it.
    let mut documents: Vec<(usize, &str)> = Vec::new();
    let mut role = Role::Argument;
    let mut rest = script;
    while let Some(first) = rest.text.bytes().next() {
        let index = commands.len() - 1;
        let mut length = 1;
        match first {
            b' ' | b'\t' | b'\r' => {}
            b'\\' if rest.text.starts_with("\\\n") => length = 2,
            b'<' | b'>' => (role, length) = redirection(rest.text),
            b';' | b'&' | b'|' | b'(' | b')' | b'`' | b'\n' => {
                commands[index].is_piped = first == b'|' && !rest.text.starts_with("||");
                // A pipe may go on after a line break.
                if !commands[index].words.is_empty() {
                    commands.push(Command::default());
                }
                role = Role::Argument;
                if first == b'\n' {
                    for (owner, delimiter) in documents.drain(..) {
                        let (body, taken) = here_document(rest.skip(length), delimiter);
                        commands[owner].input = Some(body);
                        length += taken;
                    }
                }
            }
            _ => {
                length = word_length(rest.text);
                let word = Word { text: &rest.text[..length], start: rest.start };
                match role {
                    Role::Argument => commands[index].words.push(word),
                    Role::InputText => commands[index].input = Some(word),
                    Role::OutputFile => commands[index].output = commands[index].output.or(Some(word)),
                    Role::Delimiter => documents.push((index, word.unquoted().text.trim_start_matches('\\'))),
                    Role::InputFile => {}
                }
                role = Role::Argument;
            }
        }
        rest = rest.skip(length);
    }
    commands
}

/// The role that the operator at the start of `text` gives the next word, and the operator's length.
fn redirection(text: &str) -> (Role, usize) {
    const OPERATORS: [(&str, Role); 5] = [
        ("<<<", Role::InputText),
        ("<<-", Role::Delimiter),
        ("<<", Role::Delimiter),
        ("<", Role::InputFile),
        (">&", Role::InputFile),
    ];
    let known = OPERATORS.into_iter().find(|(operator, _)| text.starts_with(operator));
    known.map_or((Role::OutputFile, 1), |(operator, role)| (role, operator.len()))
}

/// The lines before `delimiter`, and their length together with its line. Without one, all the rest.
fn here_document<'a>(rest: Word<'a>, delimiter: &str) -> (Word<'a>, usize) {
    match rest.lines().find(|line| line.text.trim() == delimiter) {
        Some(last) => {
            let length = last.start - rest.start;
            (Word { text: &rest.text[..length], ..rest }, length + last.text.len())
        }
        None => (rest, rest.text.len()),
    }
}

fn word_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    // A comment is one word, so that its apostrophes open no quote.
    if text.starts_with("# ") {
        return text.find('\n').unwrap_or(text.len());
    }
    let mut at = 0;
    while at < bytes.len() && !b" \t\r\n;&|()<>`".contains(&bytes[at]) {
        at += match bytes[at] {
            b'\\' => 2,
            b'\'' | b'"' => quoted_length(&bytes[at..]),
            _ => 1,
        };
    }
    at.min(bytes.len())
}

/// The length up to and with the closing quote, or all that is left of a text that was cut off.
fn quoted_length(bytes: &[u8]) -> usize {
    let quote = bytes[0];
    let mut at = 1;
    while at < bytes.len() && bytes[at] != quote {
        at += if bytes[at] == b'\\' && quote == b'"' { 2 } else { 1 };
    }
    at + 1
}
