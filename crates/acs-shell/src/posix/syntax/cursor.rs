//! The parser's position in the source, and the small steps that move it.

use std::cell::OnceCell;
use std::rc::Rc;

use super::refusal;
use super::tree::Word;
use crate::budget::Limit;
use crate::facts::Unreadable;

pub(super) type Parsed<T> = Result<T, Unreadable>;

pub(super) struct Parser<'a> {
    source: &'a str,
    /// Always on a character boundary.
    pub(super) at: usize,
    pub(super) depth: usize,
    pub(super) pending: Vec<PendingDocument>,
    /// Pieces of words read so far, which bounds the size of the tree.
    pieces: usize,
    /// Whether the parse has failed in text inside the source, about which the source itself tells nothing.
    pub(super) has_failed_inside: bool,
    /// If the source is a file: the offset up to which lines are counted, and the line there.
    pub(super) counted: Option<(usize, usize)>,
}

/// A here-document whose body starts on the next line.
pub(super) struct PendingDocument {
    pub(super) delimiter: String,
    pub(super) quoted: bool,
    pub(super) strip_tabs: bool,
    pub(super) body: Rc<OnceCell<Word>>,
}

impl<'a> Parser<'a> {
    pub(super) fn new(source: &'a str) -> Self {
        Self { source, at: 0, depth: 0, pending: Vec::new(), pieces: 0, has_failed_inside: false, counted: None }
    }

    /// Parses other text that stands inside this source, under the same limits.
    pub(super) fn inner<'b, T>(
        &mut self,
        source: &'b str,
        parse: impl FnOnce(&mut Parser<'b>) -> Parsed<T>,
    ) -> Parsed<T> {
        let mut parser = Parser { depth: self.depth, pieces: self.pieces, ..Parser::new(source) };
        let parsed = parser.nested(parse);
        self.pieces = parser.pieces;
        self.has_failed_inside |= parsed.is_err();
        parsed
    }

    /// The same for text that bash parses only when it gets there, such as that between backticks. A mistake in it
    /// ends that text alone, and the commands after it still run.
    pub(super) fn deferred<'b>(
        &mut self,
        source: &'b str,
        parse: impl FnOnce(&mut Parser<'b>) -> Parsed<()>,
    ) -> Parsed<()> {
        self.inner(source, |parser| match parse(parser) {
            Err(error) if parser.is_refused_by_all(&error) => Ok(()),
            parsed => parsed,
        })
    }

    /// Whether `error`, at which the parser has just stopped, is a mistake in every shell.
    pub(super) fn is_refused_by_all(&self, error: &Unreadable) -> bool {
        let Unreadable::Syntax { expected, .. } = error else { return false };
        !self.has_failed_inside && refusal::is_certain(expected, self.since(0), self.rest())
    }

    pub(super) fn count_piece(&mut self) -> Parsed<()> {
        self.pieces += 1;
        if self.pieces > 2 * Limit::Words.value() { Err(Unreadable::Limit(Limit::Words)) } else { Ok(()) }
    }

    /// The line of the file that the parser has come to.
    pub(super) fn line(&mut self) -> Option<usize> {
        let (offset, line) = self.counted?;
        let line = line + self.source.get(offset..self.at)?.matches('\n').count();
        self.counted = Some((self.at, line));
        Some(line)
    }

    pub(super) fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    pub(super) fn since(&self, start: usize) -> &'a str {
        &self.source[start..self.at]
    }

    pub(super) fn peek(&self) -> Option<u8> {
        self.source.as_bytes().get(self.at).copied()
    }

    pub(super) fn next_char(&mut self) -> Option<char> {
        let next = self.rest().chars().next()?;
        self.at += next.len_utf8();
        Some(next)
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text);
        if found {
            self.at += text.len();
        }
        found
    }

    pub(super) fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|c| !keep(c)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    /// Skips spaces, continued lines and a comment, but not the end of the line.
    pub(super) fn skip_blanks(&mut self) {
        loop {
            self.take_while(|c| matches!(c, ' ' | '\t' | '\r'));
            if !self.eat("\\\n") && !self.eat("\\\r\n") {
                break;
            }
        }
        if self.peek() == Some(b'#') {
            self.take_while(|c| c != '\n');
        }
    }

    /// Skips blanks and line ends, reading the here-documents that each line announced.
    pub(super) fn skip_lines(&mut self) -> Parsed<()> {
        self.skip_blanks();
        while self.eat("\n") {
            self.here_documents()?;
            self.skip_blanks();
        }
        Ok(())
    }

    pub(super) fn at_keyword(&self, keyword: &str) -> bool {
        self.rest().strip_prefix(keyword).is_some_and(|after| after.chars().next().is_none_or(ends_word))
    }

    pub(super) fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.at_keyword(keyword) && self.eat(keyword)
    }

    pub(super) fn expect_keyword(&mut self, keyword: &str) -> Parsed<()> {
        if self.eat_keyword(keyword) { Ok(()) } else { Err(self.expected(&format!("`{keyword}`"))) }
    }

    pub(super) fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub(super) fn expected(&self, what: &str) -> Unreadable {
        Unreadable::Syntax { expected: what.to_owned(), line: 1 + self.since(0).matches('\n').count() }
    }

    /// Runs `parse` one level deeper. All recursion goes through here, which bounds the stack.
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= Limit::Nesting.value() {
            return Err(Unreadable::Limit(Limit::Nesting));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }
}

pub(super) fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

pub(super) fn in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
