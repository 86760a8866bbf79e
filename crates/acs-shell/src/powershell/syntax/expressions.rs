//! Operators, by how tightly they bind.

use super::cursor::{Parsed, Parser, is_dash};
use super::tree::{Expression, Prefix};
use crate::wildcard::listed;

const LOGICAL: &str = "and or xor band bor bxor";
/// Each may also start with `c` or `i`, for how it treats letter case.
const COMPARING: &str = "eq ne gt ge lt le like notlike match notmatch contains notcontains in notin replace split join is isnot as shl shr";
const UNARY: &str = "not bnot join split csplit isplit";

/// From the loosest to the tightest. Finer steps would change no text that a script builds.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    Logical,
    Comparing,
    Arithmetic,
}

impl Parser<'_> {
    /// Among a method's arguments a comma ends the expression, and elsewhere it `makes_lists`.
    pub(super) fn expression(&mut self, makes_lists: bool) -> Parsed<Expression> {
        let test = self.operations(Level::Logical, makes_lists)?;
        if self.rest().starts_with("??") || !self.eat("?") {
            return Ok(test);
        }
        self.nested(|parser| {
            parser.skip_lines();
            let first = parser.expression(makes_lists)?;
            parser.expect(":")?;
            parser.skip_lines();
            Ok(Expression::Choice(Box::new([test, first, parser.expression(makes_lists)?])))
        })
    }

    /// Whether an expression starts here, and not a command's name.
    pub(super) fn is_at_operand(&self) -> bool {
        let is_sign = |c: char| is_dash(c) || matches!(c, '+' | '!' | ',' | '[');
        self.peek().is_some_and(is_sign)
            || self.is_at_variable()
            || self.is_at_bracket_or_string()
            || self.number_length().is_some()
    }

    /// An operand with what stands before and after it: `-not [bool] $a.b`.
    pub(super) fn unary(&mut self) -> Parsed<Expression> {
        let mut prefixes = Vec::new();
        let operand = loop {
            if let Some(operator) = self.unary_operator() {
                prefixes.push(Prefix::Operator(operator));
                self.skip_lines();
            } else if self.peek() == Some('[') {
                let (name, arguments) = self.type_name()?;
                if !self.is_at_cast_operand(arguments.is_some()) {
                    prefixes.extend(arguments.map(|arguments| Prefix::Type(name.clone(), arguments)));
                    break Expression::Type(name);
                }
                prefixes.push(Prefix::Type(name, arguments.unwrap_or_default()));
            } else {
                break self.primary()?;
            }
        };
        let operand = self.suffixes(operand, false)?;
        Ok(if prefixes.is_empty() { operand } else { Expression::Prefixed(prefixes, Box::new(operand)) })
    }

    /// Moves to what a type applies to, if there is such a thing: `[int] $a`, but not `[int] -eq $a`.
    fn is_at_cast_operand(&mut self, is_attribute: bool) -> bool {
        let end = self.at;
        if is_attribute {
            self.skip_lines();
        } else {
            self.skip_blanks();
        }
        let is_binary = self.peek() == Some(',') || self.word_operator().is_some_and(|word| !listed(UNARY, &word));
        let is_cast = !is_binary && self.is_at_operand();
        if !is_cast {
            self.at = end;
        }
        is_cast
    }

    fn operations(&mut self, level: Level, makes_lists: bool) -> Parsed<Expression> {
        let operand = |parser: &mut Self| match level {
            Level::Logical => parser.operations(Level::Comparing, makes_lists),
            Level::Comparing => parser.operations(Level::Arithmetic, makes_lists),
            Level::Arithmetic => parser.list(makes_lists),
        };
        let first = operand(self)?;
        let mut others = Vec::new();
        while let Some(operator) = self.binary_operator(level) {
            self.skip_lines();
            others.push((operator, operand(self)?));
        }
        Ok(if others.is_empty() { first } else { Expression::Operations(Box::new(first), others) })
    }

    fn list(&mut self, makes_lists: bool) -> Parsed<Expression> {
        let mut items = vec![self.unary()?];
        self.skip_blanks();
        while makes_lists && self.eat(",") {
            self.skip_lines();
            items.push(self.unary()?);
            self.skip_blanks();
        }
        Ok(if items.len() == 1 { items.remove(0) } else { Expression::List(items) })
    }

    fn binary_operator(&mut self, level: Level) -> Option<String> {
        if let Some(word) = self.word_operator() {
            let without_case = word.strip_prefix(['c', 'i']).filter(|rest| listed(COMPARING, rest));
            let operator = without_case.unwrap_or(&word);
            let operators = match level {
                Level::Logical => LOGICAL,
                Level::Comparing => COMPARING,
                Level::Arithmetic => "f",
            };
            if !listed(operators, operator) {
                return None;
            }
            self.advance();
            self.at += word.len();
            return Some(operator.to_owned());
        }
        let rest = self.rest();
        let first = self.peek().filter(|_| level == Level::Arithmetic)?;
        let length = match first {
            _ if rest.starts_with("..") || rest.starts_with("??") => 2,
            // `*>` redirects.
            '*' if self.second() == Some('>') => return None,
            '+' | '*' | '/' | '%' => 1,
            _ if is_dash(first) => first.len_utf8(),
            _ => return None,
        };
        if rest[length..].starts_with('=') {
            return None;
        }
        self.at += length;
        Some(rest[..length].to_owned())
    }

    fn unary_operator(&mut self) -> Option<String> {
        if let Some(word) = self.word_operator() {
            if !listed(UNARY, &word) {
                return None;
            }
            self.advance();
            self.at += word.len();
            return Some(word);
        }
        if self.eat("++") || self.eat("--") {
            return Some("++".to_owned());
        }
        let sign = self.peek().filter(|c| is_dash(*c) || matches!(c, '+' | '!' | ','))?;
        self.advance();
        Some(if sign == '!' { "not".to_owned() } else { sign.into() })
    }

    /// `eq`, if `-EQ` is next.
    fn word_operator(&self) -> Option<String> {
        let after = self.rest().strip_prefix(is_dash)?;
        let length = after.bytes().take_while(u8::is_ascii_alphabetic).count();
        (length > 0).then(|| after[..length].to_ascii_lowercase())
    }
}
