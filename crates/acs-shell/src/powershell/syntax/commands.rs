//! Pipelines, assignments, and commands with their arguments.

use super::cursor::{Parsed, Parser, ends_word, is_dash, is_double_quote, is_in_name, is_line_end, is_quote};
use super::tree::{Action, Argument, Expression, Kind, Pipeline, Redirect, Stage, Statement};

const ASSIGNMENTS: [&str; 7] = ["=", "+=", "-=", "*=", "/=", "%=", "??="];

impl Parser<'_> {
    /// `a | b && c`, or `$a = …`.
    pub(super) fn pipelines(&mut self) -> Parsed<Statement> {
        let line = self.line();
        let mut first = self.stage()?;
        if let Action::Expression(target) = first.action {
            if let Some(operator) = ASSIGNMENTS.into_iter().find(|operator| self.eat(operator)) {
                self.skip_lines();
                let value = Box::new(self.nested(Self::statement)?);
                let operator = operator.trim_end_matches('=');
                return Ok(Statement { line, kind: Kind::Assignment { target, operator, value } });
            }
            first.action = Action::Expression(target);
        }
        let mut pipelines = vec![Pipeline { stages: self.stages(first)?, is_fallback: false }];
        loop {
            let is_fallback = self.eat("||");
            if !is_fallback && !self.eat("&&") {
                return Ok(Statement { line, kind: Kind::Pipelines(pipelines) });
            }
            self.skip_lines();
            let first = self.stage()?;
            pipelines.push(Pipeline { stages: self.stages(first)?, is_fallback });
        }
    }

    /// One argument that is no list: a word, a string, or something in brackets.
    pub(super) fn argument(&mut self) -> Parsed<Expression> {
        if self.is_at_variable() {
            let start = self.at;
            let variable = Expression::Variable(self.variable()?);
            if self.peek().is_none_or(|c| ends_word(c) || matches!(c, '.' | '[')) || self.rest().starts_with("::") {
                return self.suffixes(variable, true);
            }
            // `$HOME\notes` is one word.
            self.at = start;
        } else if self.is_at_bracket_or_string() {
            let value = self.primary()?;
            return self.suffixes(value, true);
        }
        self.word()
    }

    fn stages(&mut self, first: Stage) -> Parsed<Vec<Stage>> {
        let mut stages = vec![first];
        loop {
            // The bar may start the next line.
            let end = self.at;
            self.skip_lines();
            if self.rest().starts_with("||") || !self.eat("|") {
                self.at = end;
                return Ok(stages);
            }
            self.skip_lines();
            stages.push(self.stage()?);
        }
    }

    fn stage(&mut self) -> Parsed<Stage> {
        // PowerShell takes the `2>&1` of `a; 2>&1` for a command's name, which no one means.
        let is_stream = |c: char| c.is_ascii_digit() || c == '*';
        if self.rest().starts_with(']') || self.rest().trim_start_matches(is_stream).starts_with(['>', '<']) {
            return self.fail("a command");
        }
        let mut redirects = Vec::new();
        let ends_dot = |c: char| ends_word(c) || is_quote(c) || c == '$';
        let is_dotted = self.peek() == Some('.') && self.second().is_none_or(ends_dot);
        let name = if is_dotted || self.peek() == Some('&') {
            self.advance();
            self.skip_blanks();
            // In `& .$a`, the dot is the whole name.
            if self.peek() == Some(']') || (self.peek() == Some('.') && self.second().is_none_or(ends_dot)) {
                return self.fail("a command");
            }
            self.argument()?
        } else if self.is_at_operand() {
            let expression = self.expression(true)?;
            self.skip_blanks();
            while self.redirect(&mut redirects)? {
                self.skip_blanks();
            }
            return Ok(Stage { action: Action::Expression(expression), redirects });
        } else {
            self.command_name()?
        };
        let arguments = self.arguments(&mut redirects)?;
        Ok(Stage { action: Action::Command { name, is_dotted, arguments }, redirects })
    }

    fn arguments(&mut self, redirects: &mut Vec<Redirect>) -> Parsed<Vec<Argument>> {
        let mut arguments = Vec::new();
        loop {
            self.skip_blanks();
            if self.is_at_statement_end() || matches!(self.peek(), Some('|' | '&')) {
                return Ok(arguments);
            }
            if self.redirect(redirects)? {
                continue;
            }
            if let Some(argument) = self.parameter()? {
                arguments.push(argument);
            } else if self.peek() == Some('@') && self.second().is_some_and(is_in_name) {
                arguments.push(self.splat()?);
            } else {
                arguments.push(self.plain_argument()?);
            }
        }
    }

    fn plain_argument(&mut self) -> Parsed<Argument> {
        let is_string = self.is_at_bracket_or_string();
        let first = self.argument()?;
        if !is_string && matches!(&first, Expression::Text(text) if text == "--%") {
            return Ok(Argument::Verbatim(self.verbatim().to_owned()));
        }
        self.list_after(first).map(Argument::Plain)
    }

    /// After `--%`, only a pipe, `&&` or the line's end ends the command.
    fn verbatim(&mut self) -> &str {
        let start = self.at;
        let mut is_quoted = false;
        while let Some(next) = self.peek() {
            if is_line_end(next) || (!is_quoted && (next == '|' || self.rest().starts_with("&&"))) {
                break;
            }
            is_quoted ^= is_double_quote(next);
            self.advance();
        }
        self.since(start)
    }

    /// `@options`. With more after the name it is a word, as `@types/node` is.
    fn splat(&mut self) -> Parsed<Argument> {
        let start = self.at;
        self.advance();
        let name = self.take_while(|c| is_in_name(c) || c == ':');
        if self.peek().is_none_or(ends_word) {
            return Ok(Argument::Splat(name.to_owned()));
        }
        self.at = start;
        self.plain_argument()
    }

    /// `a, b`
    fn argument_list(&mut self) -> Parsed<Expression> {
        let first = self.argument()?;
        self.list_after(first)
    }

    fn list_after(&mut self, first: Expression) -> Parsed<Expression> {
        let mut items = vec![first];
        loop {
            self.skip_blanks();
            if !self.eat(",") {
                return Ok(if items.len() == 1 { items.remove(0) } else { Expression::List(items) });
            }
            self.skip_lines();
            items.push(self.argument()?);
        }
    }

    /// `-Force` or `-Path:a`. A backtick escapes nothing in the name.
    fn parameter(&mut self) -> Parsed<Option<Argument>> {
        let starts_name = |c: char| c.is_alphabetic() || matches!(c, '_' | '?');
        if !self.peek().is_some_and(is_dash) || !self.second().is_some_and(starts_name) {
            return Ok(None);
        }
        let start = self.at;
        self.advance();
        let name = self.take_while(|c| !ends_word(c) && !is_quote(c) && !matches!(c, ':' | '.' | '[')).to_owned();
        Ok(Some(match self.peek() {
            // `-m"a b"` is a word.
            Some(next) if is_quote(next) => {
                self.at = start;
                return Ok(None);
            }
            Some(':') => {
                self.advance();
                self.skip_blanks();
                Argument::Named(name, Some(self.argument_list()?))
            }
            // `-Dlog.level=1`
            Some('.' | '[') => {
                Argument::Plain(Expression::Template(vec![Expression::Text(format!("-{name}")), self.word()?]))
            }
            // `-Fa,b` is one argument to a program.
            Some(',') => {
                self.advance();
                self.skip_lines();
                Argument::Plain(Expression::List(vec![Expression::Text(format!("-{name}")), self.argument_list()?]))
            }
            _ => Argument::Named(name, None),
        }))
    }

    /// Reads a redirection if one is next, and adds it if it names a file.
    fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> Parsed<bool> {
        if self.peek() == Some('<') {
            return self.fail("a pipe, since PowerShell has no `<`");
        }
        let stream = self.peek().filter(|c| matches!(c, '1'..='6' | '*') && self.second() == Some('>'));
        if stream.is_some() {
            self.advance();
        }
        if !self.eat(">") {
            return Ok(false);
        }
        if self.eat("&1") || self.eat("&2") {
            return Ok(true);
        }
        let appends = self.eat(">");
        self.skip_blanks();
        let takes_output = matches!(stream, None | Some('1' | '*'));
        redirects.push(Redirect { target: self.argument()?, appends, takes_output });
        Ok(true)
    }
}
