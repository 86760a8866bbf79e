//! A parser for one statement of cmd: a line, with the further lines that its brackets or a `^` take in.

use crate::budget::Limit;
use crate::facts::Unreadable;

type Parsed<T> = Result<T, Unreadable>;

pub(super) type List = Vec<Step>;

pub(super) struct Step {
    pub(super) link: Link,
    pub(super) kind: Kind,
    pub(super) redirects: Vec<Redirect>,
    /// How many lines of the statement come before it.
    pub(super) line: usize,
}

/// What stands before a command.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Link {
    /// `&`, `&&` or the start of a line.
    Then,
    /// `||`
    Fallback,
    Pipe,
}

pub(super) enum Kind {
    /// Its text, with its quotes and without its redirections.
    Simple(String),
    Group(List),
    /// The words of the test have lost `/i` and `not`.
    If {
        is_negated: bool,
        test: Vec<String>,
        then: List,
        otherwise: List,
    },
    /// `for /f "tokens=*" %f in (set) do body`
    For {
        options: Vec<String>,
        letter: char,
        set: String,
        body: List,
    },
}

pub(super) struct Redirect {
    pub(super) target: String,
    /// `<`, `>` or `>>`.
    pub(super) operator: &'static str,
    pub(super) takes_output: bool,
}

/// The first statement of `text`, and how many bytes it takes. `line` is the number of its first line.
pub(super) fn statement(text: &str, line: usize) -> Parsed<(List, usize)> {
    let mut parser = Parser { rest: text, depth: 0, brackets: 0, first_line: line, line: 0 };
    let list = parser.list()?;
    parser.eat("\n");
    Ok((list, text.len() - parser.rest.len()))
}

/// The words of a command, with their quotes. cmd's own commands also end a word at any of `separators`.
pub(super) fn words<'a>(text: &'a str, separators: &str) -> Vec<&'a str> {
    let mut is_quoted = false;
    let ends_word = |c: char| {
        is_quoted ^= c == '"';
        !is_quoted && (c.is_whitespace() || separators.contains(c))
    };
    text.split(ends_word).filter(|word| !word.is_empty()).collect()
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
    /// How many brackets are open. Outside them, `)` is an ordinary character.
    brackets: usize,
    first_line: usize,
    line: usize,
}

impl Parser<'_> {
    /// Commands up to the end of the line, or of the open bracket.
    fn list(&mut self) -> Parsed<List> {
        if self.depth >= Limit::Nesting.value() {
            return Err(Unreadable::Limit(Limit::Nesting));
        }
        self.depth += 1;
        let mut list = Vec::new();
        let mut link = Some(Link::Then);
        while let Some(before) = link {
            list.push(self.step(before)?);
            link = self.link();
        }
        self.depth -= 1;
        Ok(list)
    }

    fn link(&mut self) -> Option<Link> {
        self.skip(" \t\r");
        let links = [("&&", Link::Then), ("&", Link::Then), ("||", Link::Fallback), ("|", Link::Pipe)];
        links.into_iter().find(|(text, _)| self.eat(text)).map(|(_, link)| link)
    }

    fn step(&mut self, link: Link) -> Parsed<Step> {
        self.skip(" \t\r@,;=");
        let line = self.line;
        let mut redirects = Vec::new();
        let kind = if self.rest.starts_with(':') || self.eat_keyword("rem") {
            self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
            Kind::Simple(String::new())
        } else if self.eat("(") {
            let group = self.group()?;
            self.skip(" \t\r");
            while self.redirect(&mut redirects) {
                self.skip(" \t\r");
            }
            Kind::Group(group)
        } else if self.eat_keyword("if") {
            self.if_command()?
        } else if self.eat_keyword("for") {
            self.for_command()?
        } else {
            Kind::Simple(self.simple(&mut redirects))
        };
        Ok(Step { link, kind, redirects, line })
    }

    /// What follows `(`.
    fn group(&mut self) -> Parsed<List> {
        self.brackets += 1;
        let mut list = self.list()?;
        while !self.eat(")") {
            if !self.eat("\n") {
                return self.fail("`)`");
            }
            list.append(&mut self.list()?);
        }
        self.brackets -= 1;
        Ok(list)
    }

    fn if_command(&mut self) -> Parsed<Kind> {
        self.eat_keyword("/i");
        let is_negated = self.eat_keyword("not");
        let mut test = vec![self.word("=")];
        if !matches!(&*test[0].to_lowercase(), "exist" | "defined" | "errorlevel" | "cmdextversion") {
            self.skip(" \t");
            test.push(if self.eat("==") { "equ".to_owned() } else { self.word("") });
        }
        test.push(self.word(""));
        let then = self.list()?;
        let otherwise = if self.eat_keyword("else") { self.list()? } else { Vec::new() };
        Ok(Kind::If { is_negated, test, then, otherwise })
    }

    fn for_command(&mut self) -> Parsed<Kind> {
        let mut options = Vec::new();
        while !self.eat_keyword("in") {
            match self.word("") {
                word if word.is_empty() => return self.fail("`in`"),
                word => options.push(word),
            }
        }
        let letter = options.pop().and_then(|variable| variable.chars().last());
        self.skip(" \t");
        let (Some(letter), true) = (letter, self.eat("(")) else { return self.fail("a variable and `(`") };
        let mut set = String::new();
        while !self.eat(")") {
            if self.rest.is_empty() {
                return self.fail("`)`");
            }
            self.copy(&mut set);
        }
        if !self.eat_keyword("do") {
            return self.fail("`do`");
        }
        Ok(Kind::For { options, letter, set, body: self.list()? })
    }

    fn simple(&mut self, redirects: &mut Vec<Redirect>) -> String {
        let mut text = String::new();
        while !self.is_at_end() {
            // The digit of `2>` is one only at the start of a word.
            let may_redirect = text.is_empty() || text.ends_with([' ', '\t', '"']) || self.rest.starts_with(['<', '>']);
            if !(may_redirect && self.redirect(redirects)) {
                self.copy(&mut text);
            }
        }
        text
    }

    fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> bool {
        let stream = match self.rest.as_bytes() {
            [digit @ b'0'..=b'9', b'<' | b'>', ..] => Some(*digit),
            _ => None,
        };
        self.rest = &self.rest[usize::from(stream.is_some())..];
        let Some(operator) = [">>", ">", "<"].into_iter().find(|operator| self.eat(operator)) else { return false };
        if self.eat("&") {
            self.skip("0123456789");
        } else {
            let target = self.word("");
            redirects.push(Redirect { target, operator, takes_output: stream.is_none_or(|digit| digit == b'1') });
        }
        true
    }

    fn word(&mut self, ends: &str) -> String {
        self.skip(" \t");
        let mut word = String::new();
        while !self.is_at_end() && !self.rest.starts_with(|c| " \t\r<>".contains(c) || ends.contains(c)) {
            self.copy(&mut word);
        }
        word
    }

    /// Moves one character to `text`, or all of a quotation. A quotation ends with its line at the latest.
    fn copy(&mut self, text: &mut String) {
        if let Some(quoted) = self.rest.strip_prefix('"') {
            let end =
                quoted.find(['"', '\n']).map_or(quoted.len(), |at| at + usize::from(quoted[at..].starts_with('"')));
            let (quotation, rest) = self.rest.split_at(end + 1);
            text.push_str(quotation);
            self.rest = rest;
            return;
        }
        if self.eat("^") && (self.eat("\r\n") || self.eat("\n")) && self.rest.starts_with('"') {
            return;
        }
        let mut characters = self.rest.chars();
        text.extend(characters.next().inspect(|c| self.line += usize::from(*c == '\n')));
        self.rest = characters.as_str();
    }

    fn is_at_end(&self) -> bool {
        self.rest.is_empty()
            || self.rest.starts_with(['\n', '&', '|'])
            || (self.brackets > 0 && self.rest.starts_with(')'))
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.skip(" \t");
        let Some((word, rest)) = self.rest.split_at_checked(keyword.len()) else { return false };
        let is_next = word.eq_ignore_ascii_case(keyword) && rest.starts_with([' ', '\t', '(', '/']);
        if is_next {
            self.rest = rest;
        }
        is_next
    }

    fn eat(&mut self, text: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(text) else { return false };
        self.line += usize::from(text.ends_with('\n'));
        self.rest = rest;
        true
    }

    fn skip(&mut self, characters: &str) {
        self.rest = self.rest.trim_start_matches(|c| characters.contains(c));
    }

    fn fail<T>(&self, expected: &str) -> Parsed<T> {
        Err(Unreadable::Syntax { expected: expected.to_owned(), line: self.first_line + self.line })
    }
}
