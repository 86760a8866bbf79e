//! Splits Python and JavaScript into tokens, nested by their brackets and blocks. Comments vanish.

use crate::placeholder::UNKNOWN;

/// Deeper code is not read.
const MOST_LEVELS: usize = 32;
const OPERATORS: [&str; 12] = ["===", "!==", "==", "!=", "<=", ">=", "=>", "&&", "||", "??", "?.", "+="];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    Python,
    /// TypeScript too.
    JavaScript,
}

pub(super) struct Token<'a> {
    pub(super) kind: Kind<'a>,
    pub(super) line: usize,
}

pub(super) enum Kind<'a> {
    /// A name, a keyword, a number or an operator. The end of a statement is `;`.
    Word(&'a str),
    Text(String),
    /// A string with `{…}` or `${…}` in it, as it is written.
    Template(&'a str),
    /// What is between brackets, with the opening one. An indented block counts as `{`.
    Group(char, Vec<Token<'a>>),
}

impl<'a> Token<'a> {
    /// Empty unless it is a word.
    pub(super) fn word(&self) -> &'a str {
        if let Kind::Word(word) = self.kind { word } else { "" }
    }

    pub(super) fn group(&self, bracket: char) -> Option<&[Token<'a>]> {
        match &self.kind {
            Kind::Group(own, tokens) if *own == bracket => Some(tokens),
            _ => None,
        }
    }
}

/// A group that is not closed yet.
struct Open<'a> {
    bracket: char,
    line: usize,
    /// For a block of Python.
    indent: Option<usize>,
    /// The tokens that came before it.
    outer: Vec<Token<'a>>,
}

struct Lexer<'a> {
    language: Language,
    rest: &'a str,
    line: usize,
    tokens: Vec<Token<'a>>,
    open: Vec<Open<'a>>,
}

pub(super) fn tokens(code: &str, language: Language) -> Vec<Token<'_>> {
    let mut lexer = Lexer { language, rest: code, line: 1, tokens: Vec::new(), open: Vec::new() };
    while let Some(first) = lexer.rest.chars().next().filter(|_| lexer.open.len() < MOST_LEVELS) {
        let length = lexer.token(first);
        lexer.line += lexer.rest[..length].matches('\n').count();
        lexer.rest = &lexer.rest[length..];
    }
    while !lexer.open.is_empty() {
        lexer.close();
    }
    lexer.tokens
}

pub(super) fn is_name(word: &str) -> bool {
    word.starts_with(in_name)
}

fn in_name(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

impl<'a> Lexer<'a> {
    /// Takes in what starts with `first`, and returns its length.
    fn token(&mut self, first: char) -> usize {
        let rest = self.rest;
        let is_python = self.language == Language::Python;
        let line_length = || rest.find('\n').unwrap_or(rest.len());
        match first {
            '#' if is_python || rest.starts_with("#!") => return line_length(),
            '/' if !is_python && rest.starts_with("//") => return line_length(),
            '/' if !is_python && rest.starts_with("/*") => return rest.find("*/").map_or(rest.len(), |at| at + 2),
            '/' if !is_python && self.expects_value() => return self.string("/"),
            '\\' if rest.starts_with("\\\n") => return 2,
            '"' | '\'' if is_python && (rest.starts_with("\"\"\"") || rest.starts_with("'''")) => {
                return self.string(&rest[..3]);
            }
            '"' | '\'' | '`' => return self.string(&rest[..1]),
            '\n' if is_python => self.python_line(&rest[1..]),
            '\n' => self.javascript_line(&rest[1..]),
            '(' | '[' | '{' => self.begin(first, None),
            ')' | ']' | '}' => self.close(),
            _ if first.is_whitespace() => {}
            _ => {
                let name = rest.len() - rest.trim_start_matches(in_name).len();
                let operator = OPERATORS.iter().find(|operator| rest.starts_with(**operator));
                let length = operator.map_or(name.max(first.len_utf8()), |operator| operator.len());
                self.push(Kind::Word(&rest[..length]));
                return length;
            }
        }
        first.len_utf8()
    }

    fn push(&mut self, kind: Kind<'a>) {
        self.tokens.push(Token { kind, line: self.line });
    }

    fn last_word(&self) -> Option<&'a str> {
        self.tokens.last().map(Token::word)
    }

    /// After an operator, a `/` starts a regular expression, and a line's end is not a statement's.
    fn expects_value(&self) -> bool {
        self.last_word().is_none_or(|word| matches!(word, "return" | "else") || (!word.is_empty() && !is_name(word)))
    }

    fn begin(&mut self, bracket: char, indent: Option<usize>) {
        self.open.push(Open { bracket, line: self.line, indent, outer: std::mem::take(&mut self.tokens) });
    }

    fn close(&mut self) {
        let Some(open) = self.open.pop() else { return };
        let inside = std::mem::replace(&mut self.tokens, open.outer);
        self.tokens.push(Token { kind: Kind::Group(open.bracket, inside), line: open.line });
    }

    fn python_line(&mut self, next: &str) {
        let code = next.trim_start_matches([' ', '\t']);
        let Some(current) = self.open.last().map_or(Some(0), |open| open.indent) else { return };
        if code.starts_with(['\n', '#']) {
            return;
        }
        let indent = next.len() - code.len();
        if indent > current && self.last_word() == Some(":") {
            return self.begin('{', Some(indent));
        }
        while self.open.last().and_then(|open| open.indent).is_some_and(|own| own > indent) {
            self.close();
        }
        self.push(Kind::Word(";"));
    }

    fn javascript_line(&mut self, next: &str) {
        let is_in_block = self.open.last().is_none_or(|open| open.bracket == '{');
        let goes_on = next.trim_start_matches([' ', '\t']).starts_with(['.', '?', ':', '+', '&', '|', '{']);
        let awaits_body = matches!(self.tokens.as_slice(), [.., head, condition]
            if matches!(head.word(), "if" | "for" | "while") && condition.group('(').is_some());
        let is_complete = !self.expects_value() || self.last_word() == Some("return");
        if is_in_block && is_complete && !goes_on && !awaits_body {
            self.push(Kind::Word(";"));
        }
    }

    /// Takes in the string that `quote` opens, and returns its length.
    fn string(&mut self, quote: &str) -> usize {
        let body = &self.rest[quote.len()..];
        let spans_lines = quote == "`" || quote.len() == 3;
        let mut text = String::new();
        let mut chars = body.char_indices();
        let mut end = body.len();
        while let Some((at, character)) = chars.next() {
            if body[at..].starts_with(quote) || (character == '\n' && !spans_lines) {
                end = at;
                break;
            }
            match character {
                '\\' => text.extend(chars.next().map(|(_, escaped)| if escaped == 'n' { '\n' } else { escaped })),
                _ => text.push(character),
            }
        }
        let has_prefix =
            self.language == Language::Python && matches!(self.last_word(), Some("f" | "r" | "b" | "rf" | "fr"));
        let prefix = self.tokens.pop_if(|_| has_prefix);
        let kind = match quote {
            "/" => Kind::Text(UNKNOWN.into()),
            _ if quote == "`" || prefix.is_some_and(|prefix| prefix.word().contains('f')) => {
                Kind::Template(&body[..end])
            }
            _ => Kind::Text(text),
        };
        self.push(kind);
        quote.len() + end + if body[end..].starts_with(quote) { quote.len() } else { 0 }
    }
}
