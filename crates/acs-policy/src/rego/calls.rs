//! Finds a call to a missing function at load; regorus would notice only when a step reached it.

use std::collections::HashSet;

use regorus::Engine;
use regorus::unstable::{Lexer, Module, Rule, RuleHead, Source, Span, Token, TokenKind};

use super::{Fault, builtins};

/// Words that a parenthesis may follow without making a call.
const KEYWORDS: [&str; 9] = ["as", "contains", "else", "every", "if", "in", "not", "set", "some"];

/// Fails at the first call of a function that is neither built in nor defined by some module.
pub(super) fn check(engine: &mut Engine) -> Result<(), Fault> {
    let modules = engine.get_modules();
    let defined: HashSet<_> = modules.iter().flat_map(|it| function_names(it)).collect();
    for module in modules {
        let source = &module.package.span.source;
        let is_missing = |(name, _): &(String, u32)| {
            !KEYWORDS.contains(&name.as_str()) && !builtins::exists(name) && !defined.contains(last_part(name))
        };
        if let Some((name, line)) = calls(source).into_iter().find(is_missing) {
            let message = format!("the function `{name}` is not defined, or is not supported here");
            return Err(Fault::new(source.file(), Some(line), message));
        }
    }
    Ok(())
}

/// The short names by which a module's functions and imports can be called.
fn function_names(module: &Module) -> impl Iterator<Item = &str> {
    let functions = module.policy.iter().filter_map(|rule| match &**rule {
        Rule::Spec { head: RuleHead::Func { refr, .. }, .. } | Rule::Default { refr, .. } => {
            Some(last_part(refr.span().text()))
        }
        Rule::Spec { .. } => None,
    });
    let aliases = module.imports.iter().filter_map(|it| it.r#as.as_ref());
    functions.chain(aliases.map(Span::text))
}

fn last_part(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

/// Each dotted name that touches a following `(`, with its line.
fn calls(source: &Source) -> Vec<(String, u32)> {
    let mut lexer = Lexer::new(source);
    lexer.set_max_col(std::num::NonZeroU32::MAX);
    let mut calls = Vec::new();
    let mut name = String::new();
    let mut name_end = 0;
    while let Ok(Token(kind, span)) = lexer.next_token() {
        if span.start != name_end {
            name.clear();
        }
        name_end = span.end;
        match (kind, span.text()) {
            (TokenKind::Eof, _) => break,
            (TokenKind::Ident, part) | (TokenKind::Symbol, part @ ".") => name.push_str(part),
            (TokenKind::Symbol, "(") if !name.is_empty() => {
                calls.push((std::mem::take(&mut name), span.line));
            }
            _ => name.clear(),
        }
    }
    calls
}
