//! Functions, their parameters, and classes.

use std::rc::Rc;

use super::cursor::{Parsed, Parser, ends_word, is_in_name, is_quote};
use super::tree::{Block, Expression, Kind, Parameter, Prefix};

impl Parser<'_> {
    /// What follows `function`.
    pub(super) fn function(&mut self) -> Parsed<Kind> {
        self.skip_lines();
        let name = self.take_while(|c| !ends_word(c) && !is_quote(c) && !matches!(c, '`' | '$')).to_lowercase();
        Ok(Kind::Function { name, block: self.parameters_and_body()? })
    }

    /// `([string] $Path = 'out', [switch] $Force)`
    pub(super) fn parameters(&mut self) -> Parsed<Vec<Parameter>> {
        self.expect("(")?;
        let mut parameters = Vec::new();
        while !self.is_before(')') {
            let types = self.types()?;
            let name = self.variable()?;
            let default = self.initial_value(false)?;
            parameters.push(Parameter { name, types, default });
            self.skip_lines();
            self.eat(",");
        }
        self.expect(")")?;
        Ok(parameters)
    }

    /// What follows `class` or `enum`.
    pub(super) fn type_definition(&mut self) -> Parsed<Kind> {
        // Its name, and the types that it is derived from.
        self.take_while(|c| is_in_name(c) || c.is_whitespace() || ":,.[]".contains(c));
        self.expect("{")?;
        let mut code = Vec::new();
        self.skip_separators();
        while !self.eat("}") {
            let types = self.types()?;
            code.push(Expression::Prefixed(types, Box::new(Expression::Text(String::new()))));
            if self.is_at_variable() {
                self.variable()?;
            } else if self.take_while(is_in_name).is_empty() {
                return self.fail("a member of a class");
            }
            if self.is_before('(') {
                code.push(Expression::Block(self.parameters_and_body()?));
            } else {
                code.extend(self.initial_value(true)?);
            }
            self.skip_separators();
        }
        Ok(Kind::Type(code))
    }

    fn parameters_and_body(&mut self) -> Parsed<Rc<Block>> {
        let mut parameters = if self.is_before('(') { self.parameters()? } else { Vec::new() };
        // A constructor's `: base($a)`.
        if self.is_before(':') {
            self.take_while(|c| c.is_alphabetic() || c.is_whitespace() || c == ':');
            self.expect("(")?;
            let default = Some(Expression::List(self.nested(|parser| parser.call_arguments(false))?));
            parameters.push(Parameter { name: "base".to_owned(), types: Vec::new(), default });
        }
        let mut block = Block::of(self.body()?);
        block.parameters.append(&mut parameters);
        Ok(Rc::new(block))
    }

    fn types(&mut self) -> Parsed<Vec<Prefix>> {
        let mut types = Vec::new();
        while self.is_before('[') {
            let (name, arguments) = self.type_name()?;
            types.push(Prefix::Type(name, arguments.unwrap_or_default()));
        }
        Ok(types)
    }

    fn initial_value(&mut self, makes_lists: bool) -> Parsed<Option<Expression>> {
        if !self.is_before('=') {
            return Ok(None);
        }
        self.advance();
        self.skip_lines();
        self.nested(|parser| parser.expression(makes_lists)).map(Some)
    }
}
