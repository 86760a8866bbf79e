//! Lists of statements, and the statements that start with a keyword.

use super::cursor::{Parsed, Parser, is_dash, is_in_name};
use super::tree::{Action, Body, Kind, Pipeline, Stage, Statement};
use crate::jump::Jump;

impl Parser<'_> {
    /// Adds statements to `body` up to the end of the text. After a mistake, those before it are there.
    pub(super) fn whole_text(&mut self, body: &mut Body) -> Parsed<()> {
        if self.rest().contains('\0') {
            return self.fail("text without a zero byte");
        }
        self.nested(|parser| parser.statements(body))?;
        if self.rest().is_empty() { Ok(()) } else { self.fail("a statement") }
    }

    pub(super) fn statements_until(&mut self, closing: &str) -> Parsed<Body> {
        let mut body = Vec::new();
        self.nested(|parser| parser.statements(&mut body))?;
        self.expect(closing)?;
        Ok(body)
    }

    /// `{ … }`
    pub(super) fn body(&mut self) -> Parsed<Body> {
        self.expect("{")?;
        self.statements_until("}")
    }

    /// `( … )`
    pub(super) fn condition(&mut self) -> Parsed<Statement> {
        self.expect("(")?;
        self.rest_of_brackets()
    }

    pub(super) fn statement(&mut self) -> Parsed<Statement> {
        let line = self.line();
        // `:outer foreach (…)`
        if self.peek() == Some(':') && self.second().is_some_and(is_in_name) {
            let start = self.at;
            self.advance();
            self.take_while(is_in_name);
            self.skip_lines();
            if !matches!(&*self.keyword(), "foreach" | "for" | "while" | "do" | "switch") {
                self.at = start;
            }
        }
        let start = self.at;
        let keyword = self.keyword();
        self.at += keyword.len();
        if let Some(kind) = self.after_keyword(&keyword)? {
            return Ok(Statement { line, kind });
        }
        self.at = start;
        let statement = self.pipelines()?;
        // A job in the background ends the statement, and so does the `param` after `[CmdletBinding()]`.
        if !self.eat("&") && !self.is_at_statement_end() && self.keyword() != "param" {
            return self.fail("the end of a statement");
        }
        Ok(statement)
    }

    fn statements(&mut self, body: &mut Body) -> Parsed<()> {
        self.skip_separators();
        // Only attributes and `using` may come before `param`. Later it would be a command's name.
        let mut may_declare = true;
        while !matches!(self.peek(), None | Some(')' | '}')) {
            let keyword = self.keyword();
            if keyword == "param" && !may_declare {
                return self.fail("`param` at the start of its block");
            }
            may_declare &= keyword == "using" || self.peek() == Some('[');
            body.push(self.statement()?);
            self.skip_separators();
        }
        Ok(())
    }

    fn rest_of_brackets(&mut self) -> Parsed<Statement> {
        self.skip_lines();
        let statement = self.nested(Self::pipelines)?;
        self.eat("&");
        self.expect(")")?;
        Ok(statement)
    }

    /// `None` if `keyword` is only a command's name.
    fn after_keyword(&mut self, keyword: &str) -> Parsed<Option<Kind>> {
        self.skip_blanks();
        let kind = match keyword {
            "if" => self.if_statement(),
            "foreach" => self.foreach_statement(),
            "for" => self.for_statement(),
            "while" => self.while_statement(),
            "do" => self.do_statement(),
            "switch" => self.nested(Self::switch_statement),
            "try" => self.try_statement(),
            "trap" => self.trap_statement(),
            "function" | "filter" | "workflow" => self.function(),
            "class" | "enum" => self.nested(Self::type_definition),
            "param" if self.is_before('(') => self.parameters().map(Kind::Parameters),
            "begin" | "process" | "end" | "clean" | "dynamicparam" if self.is_before('{') => {
                self.body().map(|body| Kind::Try { body, handlers: Vec::new(), finally: Vec::new() })
            }
            "exit" | "throw" => self.jump(Jump::Exit),
            "return" => self.jump(Jump::Return),
            "break" => self.jump(Jump::Break),
            "continue" => self.jump(Jump::Continue),
            _ => return Ok(None),
        };
        kind.map(Some)
    }

    pub(super) fn is_before(&mut self, bracket: char) -> bool {
        self.skip_lines();
        self.peek() == Some(bracket)
    }

    fn jump(&mut self, jump: Jump) -> Parsed<Kind> {
        let mut value = Vec::new();
        if matches!(jump, Jump::Break | Jump::Continue) {
            // Its label.
            self.take_while(is_in_name);
            self.skip_blanks();
        }
        if !self.is_at_statement_end() {
            value.push(self.nested(Self::pipelines)?);
            self.eat("&");
        }
        Ok(Kind::Jump(jump, value))
    }

    fn if_statement(&mut self) -> Parsed<Kind> {
        let mut arms = vec![(self.condition()?, self.body()?)];
        while self.eat_keyword("elseif") {
            arms.push((self.condition()?, self.body()?));
        }
        let otherwise = if self.eat_keyword("else") { self.body()? } else { Vec::new() };
        Ok(Kind::If { arms, otherwise })
    }

    fn foreach_statement(&mut self) -> Parsed<Kind> {
        self.expect("(")?;
        self.skip_lines();
        let name = self.variable()?;
        if !self.eat_keyword("in") {
            return self.fail("`in`");
        }
        let items = Box::new(self.rest_of_brackets()?);
        Ok(Kind::Each { name, items, body: self.body()? })
    }

    fn for_statement(&mut self) -> Parsed<Kind> {
        self.expect("(")?;
        let mut start = Vec::new();
        self.skip_separators();
        while !self.eat(")") {
            start.push(self.nested(Self::pipelines)?);
            self.skip_separators();
        }
        Ok(Kind::Loop { start, turn: self.body()? })
    }

    fn while_statement(&mut self) -> Parsed<Kind> {
        Ok(Kind::Loop { start: vec![self.condition()?], turn: self.body()? })
    }

    fn do_statement(&mut self) -> Parsed<Kind> {
        let start = self.body()?;
        if !self.eat_keyword("while") && !self.eat_keyword("until") {
            return self.fail("`while` or `until`");
        }
        Ok(Kind::Loop { start, turn: vec![self.condition()?] })
    }

    fn switch_statement(&mut self) -> Parsed<Kind> {
        let mut subject = Vec::new();
        let mut is_exact = true;
        self.skip_lines();
        while self.peek().is_some_and(is_dash) {
            self.advance();
            is_exact = false;
            let names_file = self.take_while(is_in_name).starts_with(['f', 'F']);
            self.skip_lines();
            if names_file {
                let stages = vec![Stage { action: Action::Expression(self.argument()?), redirects: Vec::new() }];
                let kind = Kind::Pipelines(vec![Pipeline { stages, is_fallback: false }]);
                subject.push(Statement { line: self.line(), kind });
                self.skip_lines();
            }
        }
        if subject.is_empty() {
            subject.push(self.condition()?);
        }
        self.expect("{")?;
        let mut arms = Vec::new();
        self.skip_separators();
        while !self.eat("}") {
            arms.push((self.argument()?, self.body()?));
            self.skip_separators();
        }
        Ok(Kind::Switch { subject, is_exact, arms })
    }

    fn try_statement(&mut self) -> Parsed<Kind> {
        let body = self.body()?;
        let mut handlers = Vec::new();
        while self.eat_keyword("catch") {
            handlers.push(self.handler()?);
        }
        let finally = if self.eat_keyword("finally") { self.body()? } else { Vec::new() };
        Ok(Kind::Try { body, handlers, finally })
    }

    fn trap_statement(&mut self) -> Parsed<Kind> {
        Ok(Kind::Try { body: Vec::new(), handlers: vec![self.handler()?], finally: Vec::new() })
    }

    /// `[IO.IOException], [TimeoutException] { … }`
    fn handler(&mut self) -> Parsed<Body> {
        while self.is_before('[') {
            self.type_name()?;
            self.skip_lines();
            self.eat(",");
        }
        self.body()
    }
}
