//! Strings, here-strings, unquoted words and the names of variables.

use super::cursor::{
    Parsed, Parser, ends_word, is_blank, is_dash, is_double_quote, is_in_name, is_line_end, is_quote, is_single_quote,
};
use super::tree::Expression;
use crate::placeholder::unless_placeholder;

/// The text and the variables of a string, as far as it has been read.
#[derive(Default)]
struct Parts {
    read: Vec<Expression>,
    /// Whether a variable stands for its own text.
    is_literal: bool,
}

impl Parts {
    fn push(&mut self, character: char) {
        match self.read.last_mut() {
            Some(Expression::Text(text)) => text.push(character),
            _ => self.read.push(Expression::Text(character.into())),
        }
    }

    fn finish(mut self) -> Expression {
        match self.read.as_mut_slice() {
            [] => Expression::Text(String::new()),
            [Expression::Text(text)] => Expression::Text(std::mem::take(text)),
            _ => Expression::Template(self.read),
        }
    }
}

impl Parser<'_> {
    /// `'a'` or `"a $b"`.
    pub(super) fn string(&mut self) -> Parsed<Expression> {
        let mut parts = Parts::default();
        self.quoted(&mut parts)?;
        Ok(parts.finish())
    }

    /// An argument that starts with no quote, such as `$HOME\'My Music'`.
    pub(super) fn word(&mut self) -> Parsed<Expression> {
        self.word_into(Parts::default())
    }

    /// A word that starts a command. Without an `&` before it, `run-$a` is the very name.
    pub(super) fn command_name(&mut self) -> Parsed<Expression> {
        self.word_into(Parts { is_literal: true, ..Parts::default() })
    }

    /// Whether the next word starts as a label or a parameter does. PowerShell then takes some quotes, backticks and
    /// dollars for plain text, as in `:a'b` and ``-a`;b``, and may end the word before we would.
    fn is_at_irregular_word(&self) -> bool {
        // A `]` is a word by itself.
        if self.peek() == Some(']') {
            return self.second().is_some_and(|c| !ends_word(c));
        }
        if let Some(label) = self.rest().strip_prefix(':') {
            let after = label.trim_start_matches(is_in_name);
            return after.len() < label.len() && after.starts_with(|c| is_quote(c) || matches!(c, '`' | '$'));
        }
        let parameter =
            self.rest().strip_prefix(is_dash).filter(|name| name.starts_with(|c| is_in_name(c) || c == '?'));
        let Some(name) = parameter else { return false };
        let end = name.find(|c| ends_word(c) || is_quote(c)).unwrap_or(name.len());
        !name[end..].starts_with(is_quote) && name[..end].contains(['`', '$'])
    }

    fn word_into(&mut self, mut parts: Parts) -> Parsed<Expression> {
        if self.is_at_irregular_word() {
            return self.fail("quotes around the word");
        }
        let start = self.at;
        while let Some(next) = self.peek().filter(|c| !ends_word(*c)) {
            if is_quote(next) {
                self.quoted(&mut parts)?;
            } else {
                self.expandable(&mut parts, false)?;
            }
        }
        if self.at == start { self.fail("a word") } else { Ok(parts.finish()) }
    }

    /// The lines between `@'` and `'@`, or between `@"` and `"@`.
    pub(super) fn here_string(&mut self) -> Parsed<Expression> {
        self.eat("@");
        let expands = self.advance().is_some_and(is_double_quote);
        let is_closing = if expands { is_double_quote } else { is_single_quote };
        self.take_while(is_blank);
        if !self.eat_line_end() {
            return self.fail("a new line after the start of a here-string");
        }
        let mut parts = Parts::default();
        let mut is_first_line = true;
        while !(self.peek().is_some_and(is_closing) && self.second() == Some('@')) {
            if !std::mem::take(&mut is_first_line) {
                parts.push('\n');
            }
            while !self.eat_line_end() {
                match self.peek() {
                    None => return self.fail("the end of a here-string"),
                    Some(_) if expands => self.expandable(&mut parts, true)?,
                    Some(next) => {
                        self.advance();
                        parts.push(next);
                    }
                }
            }
        }
        self.advance();
        self.advance();
        Ok(parts.finish())
    }

    pub(super) fn is_at_variable(&self) -> bool {
        let starts_name = |c: char| is_in_name(c) || matches!(c, '{' | '?' | '$' | '^' | ':');
        self.peek() == Some('$') && self.second().is_some_and(starts_name)
    }

    /// `env:TEMP` for `$env:TEMP` or `${env:TEMP}`.
    pub(super) fn variable(&mut self) -> Parsed<String> {
        if !self.is_at_variable() {
            return self.fail("a variable");
        }
        self.advance();
        if self.eat("{") {
            return self.name_in_braces();
        }
        let start = self.at;
        if !self.eat("$") && !self.eat("^") && !self.eat("?") {
            self.take_while(|c| is_in_name(c) || c == '?');
            while !self.rest().starts_with("::") && self.eat(":") {
                self.take_while(|c| is_in_name(c) || c == '?');
            }
        }
        Ok(self.since(start).to_owned())
    }

    fn name_in_braces(&mut self) -> Parsed<String> {
        let mut name = String::new();
        loop {
            match self.advance() {
                None => return self.fail("`}`"),
                Some('}') => return Ok(name),
                Some('`') => name.extend(self.advance()),
                Some(next) => name.push(next),
            }
        }
    }

    fn eat_line_end(&mut self) -> bool {
        self.eat("\r\n") || (self.peek().is_some_and(is_line_end) && self.advance().is_some())
    }

    fn quoted(&mut self, parts: &mut Parts) -> Parsed<()> {
        let expands = self.advance().is_some_and(is_double_quote);
        let is_closing = if expands { is_double_quote } else { is_single_quote };
        loop {
            let Some(next) = self.peek() else { return self.fail("a closing quote") };
            if expands && !is_closing(next) {
                self.expandable(parts, false)?;
                continue;
            }
            self.advance();
            if is_closing(next) {
                // Two quotes stand for one.
                if !self.peek().is_some_and(is_closing) {
                    return Ok(());
                }
                self.advance();
            }
            parts.push(next);
        }
    }

    /// One character, escape, variable or `$(…)`.
    fn expandable(&mut self, parts: &mut Parts, is_in_here_string: bool) -> Parsed<()> {
        let start = self.at;
        let part = if self.eat("$(") {
            self.subexpression_in_string(is_in_here_string)?
        } else if self.is_at_variable() {
            Expression::Variable(self.variable()?)
        } else {
            let next = if self.eat("`") { Some(self.escape()?) } else { self.advance() };
            next.into_iter().for_each(|next| parts.push(next));
            return Ok(());
        };
        if parts.is_literal {
            self.since(start).chars().for_each(|written| parts.push(written));
        } else {
            parts.read.push(part);
        }
        Ok(())
    }

    /// What follows a backtick.
    fn escape(&mut self) -> Parsed<char> {
        if self.eat("u{") {
            let number = u32::from_str_radix(self.take_while(|c| c.is_ascii_hexdigit()), 16);
            return match number.ok().and_then(char::from_u32) {
                Some(character) if self.eat("}") => Ok(unless_placeholder(character)),
                _ => self.fail("the number of a character"),
            };
        }
        Ok(match self.advance() {
            None => '`',
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            Some('0') => '\0',
            Some('a') => '\x07',
            Some('b') => '\x08',
            Some('e') => '\x1b',
            Some('f') => '\x0c',
            Some('v') => '\x0b',
            Some(other) => other,
        })
    }

    /// PowerShell finds the end by counting brackets, even those in quotes, and then parses what lies between.
    fn subexpression_in_string(&mut self, is_in_here_string: bool) -> Parsed<Expression> {
        let mut text = String::new();
        let mut open = 1;
        loop {
            let Some(next) = self.advance() else { return self.fail("`)`") };
            open += usize::from(next == '(');
            open -= usize::from(next == ')');
            if open == 0 {
                break;
            }
            let may_escape = !is_in_here_string && (next == '`' || is_double_quote(next));
            if may_escape && self.peek().is_some_and(is_double_quote) {
                text.extend(self.advance());
            } else {
                text.push(next);
            }
        }
        let mut body = Vec::new();
        self.reread(&text, |inner| inner.whole_text(&mut body))?;
        Ok(Expression::Group(body))
    }
}
