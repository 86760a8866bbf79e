//! The parser's place in the text, and PowerShell's classes of characters.

use crate::budget::Limit;
use crate::facts::Unreadable;

pub(super) type Parsed<T> = Result<T, Unreadable>;

/// How often each byte may be read again on average, for being in a `$(…)` in a string.
const MOST_REREADINGS: usize = 4;

pub(super) struct Parser<'a> {
    source: &'a str,
    pub(super) at: usize,
    depth: usize,
    /// The number of the line at `counted`.
    line: usize,
    counted: usize,
    /// How many more bytes may be read a second time.
    allowance: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn new(source: &'a str) -> Self {
        Self { source, at: 0, depth: 0, line: 1, counted: 0, allowance: 4096 + source.len() * MOST_REREADINGS }
    }

    /// Reads `text`, which was cut out of the source, within the same limits.
    pub(super) fn reread<T>(&mut self, text: &str, read: impl FnOnce(&mut Parser<'_>) -> Parsed<T>) -> Parsed<T> {
        let allowance = self.allowance.checked_sub(text.len()).ok_or(Unreadable::Limit(Limit::Nesting))?;
        let mut inner = Parser { source: text, at: 0, depth: self.depth, line: self.line(), counted: 0, allowance };
        let result = read(&mut inner);
        self.allowance = inner.allowance;
        result
    }

    /// Reads one level deeper. All recursion goes through here, which bounds the stack.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= Limit::Nesting.value() {
            return Err(Unreadable::Limit(Limit::Nesting));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    pub(super) fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    pub(super) fn since(&self, start: usize) -> &'a str {
        &self.source[start..self.at]
    }

    pub(super) fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub(super) fn second(&self) -> Option<char> {
        self.rest().chars().nth(1)
    }

    pub(super) fn advance(&mut self) -> Option<char> {
        let next = self.peek()?;
        self.at += next.len_utf8();
        Some(next)
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let is_next = self.rest().starts_with(text);
        if is_next {
            self.at += text.len();
        }
        is_next
    }

    pub(super) fn take_while(&mut self, is_wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|c| !is_wanted(c)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    /// Reads `text`, which may be on a later line.
    pub(super) fn expect(&mut self, text: &str) -> Parsed<()> {
        self.skip_lines();
        if self.eat(text) { Ok(()) } else { self.fail(&format!("`{text}`")) }
    }

    pub(super) fn fail<T>(&mut self, expected: &str) -> Parsed<T> {
        Err(Unreadable::Syntax { expected: expected.to_owned(), line: self.line() })
    }

    pub(super) fn line(&mut self) -> usize {
        if self.at > self.counted {
            self.line += self.source[self.counted..self.at].matches('\n').count();
            self.counted = self.at;
        }
        self.line
    }

    /// The next word in lower case, if it could be a keyword.
    pub(super) fn keyword(&self) -> String {
        const LONGEST: usize = "dynamicparam".len();
        let rest = self.rest();
        let length = rest.bytes().take(LONGEST).take_while(u8::is_ascii_alphabetic).count();
        let is_whole = rest[length..].chars().next().is_none_or(ends_word);
        if is_whole { rest[..length].to_ascii_lowercase() } else { String::new() }
    }

    /// Reads `keyword` if it is next, even on a later line.
    pub(super) fn eat_keyword(&mut self, keyword: &str) -> bool {
        let start = self.at;
        self.skip_lines();
        let is_next = self.keyword() == keyword;
        self.at = if is_next { self.at + keyword.len() } else { start };
        is_next
    }

    /// Skips blanks, comments, and a line's end after a backtick.
    pub(super) fn skip_blanks(&mut self) {
        loop {
            self.take_while(is_blank);
            if self.eat("#") {
                self.take_while(|c| !is_line_end(c));
            } else if let Some(comment) = self.rest().strip_prefix("<#") {
                // PowerShell refuses a script whose comment is not closed.
                self.at += "<#".len() + comment.find("#>").map_or(comment.len(), |end| end + "#>".len());
            } else if self.peek() == Some('`') && self.second().is_some_and(char::is_whitespace) {
                self.advance();
                if !self.eat("\r\n") {
                    self.advance();
                }
            } else {
                return;
            }
        }
    }

    pub(super) fn skip_lines(&mut self) {
        self.skip_blanks();
        while !self.take_while(is_line_end).is_empty() {
            self.skip_blanks();
        }
    }

    /// Skips what may stand between two statements.
    pub(super) fn skip_separators(&mut self) {
        self.skip_lines();
        while self.eat(";") {
            self.skip_lines();
        }
    }

    pub(super) fn is_at_statement_end(&self) -> bool {
        self.peek().is_none_or(|c| is_line_end(c) || matches!(c, ';' | ')' | '}'))
    }
}

pub(super) fn is_line_end(c: char) -> bool {
    matches!(c, '\n' | '\r')
}

pub(super) fn is_blank(c: char) -> bool {
    c.is_whitespace() && !is_line_end(c)
}

/// `>` and `#` do not: `echo a>b#c` prints `a>b#c`.
pub(super) fn ends_word(c: char) -> bool {
    c.is_whitespace() || matches!(c, '&' | '(' | ')' | ',' | ';' | '{' | '|' | '}')
}

/// PowerShell takes typographic quotes and dashes for plain ones.
pub(super) fn is_single_quote(c: char) -> bool {
    matches!(c, '\'' | '\u{2018}'..='\u{201b}')
}

pub(super) fn is_double_quote(c: char) -> bool {
    matches!(c, '"' | '\u{201c}'..='\u{201e}')
}

pub(super) fn is_quote(c: char) -> bool {
    is_single_quote(c) || is_double_quote(c)
}

pub(super) fn is_dash(c: char) -> bool {
    matches!(c, '-' | '\u{2013}'..='\u{2015}')
}

pub(super) fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
