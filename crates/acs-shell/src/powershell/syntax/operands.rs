//! What operators work on: values, types, and their members.

use std::rc::Rc;

use super::cursor::{Parsed, Parser, ends_word, is_dash, is_in_name, is_quote};
use super::tree::{Block, Expression, Suffix};
use crate::wildcard::listed;

impl Parser<'_> {
    pub(super) fn is_at_bracket_or_string(&self) -> bool {
        let opens = |c: char| is_quote(c) || matches!(c, '(' | '{');
        match self.peek() {
            Some('@') => self.second().is_some_and(opens),
            Some('$') => self.second() == Some('('),
            next => next.is_some_and(opens),
        }
    }

    pub(super) fn primary(&mut self) -> Parsed<Expression> {
        if self.eat("$(") {
            Ok(Expression::Group(self.statements_until(")")?))
        } else if self.eat("@(") {
            Ok(Expression::Array(self.statements_until(")")?))
        } else if self.eat("@{") {
            self.nested(Self::table)
        } else if self.peek() == Some('(') {
            Ok(Expression::Group(vec![self.condition()?]))
        } else if self.peek() == Some('{') {
            Ok(Expression::Block(Rc::new(Block::of(self.body()?))))
        } else if self.peek() == Some('@') && self.second().is_some_and(is_quote) {
            self.here_string()
        } else if self.peek().is_some_and(is_quote) {
            self.string()
        } else if self.is_at_variable() {
            Ok(Expression::Variable(self.variable()?))
        } else if let Some(length) = self.number_length() {
            let start = self.at;
            self.at += length;
            Ok(Expression::Text(self.since(start).to_owned()))
        } else {
            self.fail("a value")
        }
    }

    /// The length of the number that is next, such as `1.5`, `0x1f` or `10kb`. `7z` is none.
    pub(super) fn number_length(&self) -> Option<usize> {
        let text = self.rest();
        let digits = |from: usize, radix| from + text[from..].chars().take_while(|c| c.is_digit(radix)).count();
        let mut end = match text.as_bytes() {
            [b'0', b'x' | b'X', ..] => digits(2, 16),
            [b'0', b'b' | b'B', b'0' | b'1', ..] => digits(2, 2),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => digits(0, 10),
            _ => return None,
        };
        if text[end..].starts_with('.') && !text[end..].starts_with("..") {
            end = digits(end + 1, 10);
        }
        match text.as_bytes()[end..] {
            [b'e' | b'E', b'0'..=b'9', ..] => end = digits(end + 1, 10),
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => end = digits(end + 2, 10),
            _ => {}
        }
        let letters = text[end..].bytes().take_while(u8::is_ascii_alphabetic).count();
        let suffix = text[end..end + letters].to_ascii_lowercase();
        let kind = ["kb", "mb", "gb", "tb", "pb"].iter().find_map(|unit| suffix.strip_suffix(unit)).unwrap_or(&suffix);
        end += letters;
        let may_follow = |c: char| ends_word(c) || is_dash(c) || "!#%*+./<=>]".contains(c);
        let is_whole = text[end..].chars().next().is_none_or(may_follow);
        (is_whole && (kind.is_empty() || listed("d l u ul y uy s us n", kind))).then_some(end)
    }

    /// `[IO.File]`, or with arguments an attribute: `[ValidateSet('a', 'b')]`.
    pub(super) fn type_name(&mut self) -> Parsed<(String, Option<Vec<Expression>>)> {
        self.expect("[")?;
        let start = self.at;
        let mut open = 0_usize;
        let mut arguments = None;
        let name = loop {
            self.take_while(|c| is_in_name(c) || " \t.,`+=".contains(c));
            let name = self.since(start);
            match self.advance() {
                Some('[') => open += 1,
                Some(']') if open == 0 => break name,
                Some(']') => open -= 1,
                Some('(') if open == 0 => {
                    arguments = Some(self.nested(|parser| parser.call_arguments(true))?);
                    self.expect("]")?;
                    break name;
                }
                _ => return self.fail("the name of a type"),
            }
        };
        let name = name.trim().to_ascii_lowercase();
        Ok((name.trim_start_matches("system.").to_owned(), arguments))
    }

    /// The members and indexes after `base`. Among a command's arguments, no blank may follow the dot.
    pub(super) fn suffixes(&mut self, base: Expression, is_argument: bool) -> Parsed<Expression> {
        let mut suffixes = Vec::new();
        loop {
            let end = self.at;
            if !self.rest().starts_with("..") && (self.eat(".") || self.eat("::") || self.eat("?.")) {
                if is_argument && self.peek().is_none_or(char::is_whitespace) {
                    self.at = end;
                    break;
                }
                self.skip_lines();
                suffixes.push(self.nested(Self::member)?);
            } else if self.eat("[") || self.eat("?[") {
                self.skip_lines();
                suffixes.push(Suffix::Index(self.nested(|parser| parser.expression(true))?));
                self.expect("]")?;
            } else {
                break;
            }
        }
        if !is_argument {
            self.skip_blanks();
            if self.eat("++") || self.eat("--") {
                suffixes.push(Suffix::Count);
            }
        }
        Ok(if suffixes.is_empty() { base } else { Expression::Suffixed(Box::new(base), suffixes) })
    }

    /// What follows the `(` of a method or an attribute. Only an attribute's arguments have names.
    pub(super) fn call_arguments(&mut self, have_names: bool) -> Parsed<Vec<Expression>> {
        let mut arguments = Vec::new();
        self.skip_lines();
        while !self.eat(")") {
            let is_named = have_names && self.peek().is_some_and(char::is_alphabetic);
            if is_named {
                self.take_while(is_in_name);
                self.skip_lines();
            }
            if !is_named || self.eat("=") {
                self.skip_lines();
                arguments.push(self.expression(false)?);
            }
            self.skip_lines();
            if !self.eat(",") && self.peek() != Some(')') {
                return self.fail("`)`");
            }
            self.skip_lines();
        }
        Ok(arguments)
    }

    fn member(&mut self) -> Parsed<Suffix> {
        let name = match self.take_while(is_in_name) {
            "" => self.primary()?,
            name => Expression::Text(name.to_owned()),
        };
        let arguments = if self.eat("(") {
            Some(self.call_arguments(false)?)
        } else if self.peek() == Some('{') {
            // `$files.ForEach{ … }`
            Some(vec![self.primary()?])
        } else {
            None
        };
        Ok(Suffix::Member(name, arguments))
    }

    /// What follows `@{`.
    fn table(&mut self) -> Parsed<Expression> {
        let mut entries = Vec::new();
        self.skip_separators();
        while !self.eat("}") {
            let key = match self.take_while(is_in_name) {
                "" => self.unary()?,
                name => Expression::Text(name.to_owned()),
            };
            self.expect("=")?;
            self.skip_lines();
            entries.push((key, self.statement()?));
            self.skip_separators();
        }
        Ok(Expression::Table(entries))
    }
}
