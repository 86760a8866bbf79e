//! The values of expressions, and the calls in them.

use super::imports::module_name;
use super::library::{self, Call, Data};
use super::program::{Function, Program, Tokens};
use super::tokens::{self, Kind, Language, Token, is_name};
use crate::budget::Limit;
use crate::jump::Jump;
use crate::shell::Shell;
use crate::value::Value;
use crate::wildcard::listed;

/// What follows one of these may not be evaluated.
const SHORT_CIRCUITS: [&str; 7] = ["&&", "||", "??", "?", "and", "or", "lambda"];

/// The part of `a.b(c).d` that has been read: a value, and the names after it.
#[derive(Default)]
struct Chain {
    value: Option<Data>,
    name: String,
}

impl<'a> Program<'a> {
    pub(super) fn expression(&mut self, shell: &mut Shell, tokens: Tokens<'a>) -> Data {
        let mut data = Data::unknown();
        shell.nested(|shell| {
            let found = self.evaluate(shell, tokens);
            if shell.spend(Limit::Expansion, found.weight() + 16 * tokens.len()) {
                data = found;
            }
            Value::default()
        });
        data
    }

    fn evaluate(&mut self, shell: &mut Shell, tokens: Tokens<'a>) -> Data {
        // Whoever is given a callback may never call it.
        if let Some((_, function)) = Function::parse(tokens) {
            self.branch(shell, |program, shell| program.enter(shell, function, &[]));
            return Data::unknown();
        }
        let is_choice = tokens.iter().any(|token| matches!(token.word(), "if" | "for"));
        let circuit = tokens.iter().position(|token| SHORT_CIRCUITS.contains(&token.word()));
        let Some(at) = is_choice.then_some(0).or(circuit) else { return self.sum(shell, tokens) };
        self.sum(shell, &tokens[..at]);
        self.branch(shell, |program, shell| _ = program.sum(shell, &tokens[at..]));
        Data::unknown()
    }

    /// Terms that `+` or Python's `/` join. With any other operator, the value is unknown.
    fn sum(&mut self, shell: &mut Shell, mut tokens: Tokens<'a>) -> Data {
        let mut total: Option<Data> = None;
        let mut operator = "";
        while !tokens.is_empty() && !shell.collector.facts.is_over_budget {
            let (term, rest) = self.term(shell, tokens);
            let sum = match (total, operator, term) {
                (None, _, term) => term,
                (Some(Data::List(start)), "+", term) => Data::List([start, term.items()].concat()),
                (Some(start), "+", term) => Data::Text(start.text() + &term.text()),
                (Some(start), "/", term) => Data::Text(library::joined(&start.text(), &term.text())),
                _ => Data::unknown(),
            };
            shell.spend(Limit::Expansion, sum.weight());
            total = Some(sum);
            operator = rest.first().map_or("", Token::word);
            tokens = rest.get(1..).unwrap_or_default();
        }
        total.unwrap_or_else(Data::unknown)
    }

    /// Reads up to the next operator, and returns the value and the rest.
    fn term(&mut self, shell: &mut Shell, tokens: Tokens<'a>) -> (Data, Tokens<'a>) {
        let mut chain = Chain::default();
        for (at, token) in tokens.iter().enumerate() {
            let is_start = chain.value.is_none() && chain.name.is_empty();
            let value = match &token.kind {
                Kind::Word("await" | "new" | "void") => continue,
                Kind::Word("." | "?.") => {
                    chain = self.settled(shell, chain);
                    chain.name.push_str(if chain.name.is_empty() { "" } else { "." });
                    continue;
                }
                Kind::Word(word) if is_name(word) && (is_start || matches!(tokens[at - 1].word(), "." | "?.")) => {
                    chain.name.push_str(word);
                    continue;
                }
                Kind::Word(_) => return (self.value_of(shell, chain), &tokens[at..]),
                // Python joins strings that follow each other.
                Kind::Text(text) => Data::Text(chain.value.map(|start| start.text()).unwrap_or_default() + text),
                Kind::Template(text) if chain.name == "$" => {
                    let args = vec![self.template(shell, text)];
                    Call { name: "$", receiver: None, args, options: Vec::new(), file_text: "" }.follow(shell)
                }
                Kind::Template(text) => self.template(shell, text),
                Kind::Group('(', inside) if is_start => self.parenthesised(shell, inside, tokens.get(at + 1)),
                Kind::Group('(', inside) => {
                    // `require('fs').rmSync(…)` is `fs.rmSync(…)`.
                    if let Some(module) = inside.first().filter(|_| chain.name == "require").and_then(module_name) {
                        chain.name = module;
                        continue;
                    }
                    shell.collector.following.move_to_line(token.line);
                    self.call(shell, chain, inside)
                }
                Kind::Group('[', inside) if is_start => self.list(shell, inside),
                Kind::Group('[', inside) => self.element(shell, chain, inside),
                // An object's or a class's methods, or a `match`.
                Kind::Group(..) => Data::unknown(),
            };
            chain = Chain { value: Some(value), name: String::new() };
        }
        (self.value_of(shell, chain), &[])
    }

    /// `chain` with its names looked up, if they stand for a value.
    fn settled(&self, shell: &Shell, chain: Chain) -> Chain {
        let value = match (&chain.value, chain.name.as_str()) {
            (Some(path), "parent") => Some(Data::Text(library::parent(shell, &path.text()))),
            (Some(_), _) => None,
            (None, "True" | "true") => Some(Data::Truth(true)),
            (None, "False" | "false") => Some(Data::Truth(false)),
            (None, digit @ ("1" | "2" | "3")) => Some(Data::Text(digit.to_owned())),
            (None, name) => match name.strip_prefix("process.env.") {
                Some(variable) => Some(Data::Text(library::variable(shell, variable))),
                // A module, as in `const fs = require('fs')`, keeps its name.
                None => self.variables.get(name).filter(|data| !data.is_unknown()).cloned(),
            },
        };
        value.map_or(chain, |value| Chain { value: Some(value), name: String::new() })
    }

    fn value_of(&self, shell: &Shell, chain: Chain) -> Data {
        let chain = self.settled(shell, chain);
        chain.value.filter(|_| chain.name.is_empty()).unwrap_or_else(Data::unknown)
    }

    /// `(a)`, Python's `(a, b)`, or the function of `(async () => {…})()`.
    fn parenthesised(&mut self, shell: &mut Shell, inside: Tokens<'a>, next: Option<&Token<'a>>) -> Data {
        if let Some((_, function)) =
            Function::parse(inside).filter(|_| next.is_some_and(|next| next.group('(').is_some()))
        {
            self.enter(shell, function, &[]);
            return Data::unknown();
        }
        if inside.iter().any(|token| token.word() == ",") {
            self.list(shell, inside)
        } else {
            self.expression(shell, inside)
        }
    }

    fn list(&mut self, shell: &mut Shell, inside: Tokens<'a>) -> Data {
        Data::List(items(inside).map(|item| self.expression(shell, item).text()).collect())
    }

    /// `os.environ["HOME"]`, `sys.argv[1]` and `path.parents[1]`
    fn element(&mut self, shell: &mut Shell, chain: Chain, index: Tokens<'a>) -> Data {
        let levels = index.first().and_then(|number| number.word().parse::<u8>().ok());
        let chain = self.settled(shell, chain);
        match (chain.value, chain.name.as_str(), levels) {
            (Some(Data::List(items)), "", Some(at)) if index.len() == 1 => {
                items.get(usize::from(at)).cloned().map_or_else(Data::unknown, Data::Text)
            }
            (Some(path), "parents", Some(levels)) => {
                Data::Text((0..=levels).fold(path.text(), |path, _| library::parent(shell, &path)))
            }
            (None, "os.environ" | "environ" | "process.env", _) => {
                let name = self.expression(shell, index).text();
                Data::Text(library::variable(shell, &name))
            }
            _ => Data::unknown(),
        }
    }

    fn call(&mut self, shell: &mut Shell, chain: Chain, inside: Tokens<'a>) -> Data {
        // `["a", "b"].forEach(name => …)` is a loop.
        if let (Some(Data::List(names)), "forEach") = (&chain.value, chain.name.as_str())
            && let Some((_, function)) = Function::parse(inside)
        {
            names.iter().for_each(|name| self.enter(shell, function, &[Data::Text(name.clone())]));
            return Data::unknown();
        }
        let line = shell.collector.following.source.as_ref().map_or(1, |source| source.line);
        let mut args = Vec::new();
        let mut options = Vec::new();
        for item in items(inside) {
            match item {
                [name, equals, value @ ..] if equals.word() == "=" => {
                    options.push((name.word(), self.expression(shell, value)));
                }
                [Token { kind: Kind::Group('{', members), .. }] => {
                    for member in
                        members.split(|token| matches!(token.word(), "," | ";")).filter(|member| !member.is_empty())
                    {
                        options.push((member[0].word(), self.expression(shell, member.get(2..).unwrap_or(member))));
                    }
                }
                _ => args.push(self.expression(shell, item)),
            }
        }
        shell.collector.following.move_to_line(line);
        let name = chain.name.as_str();
        if let Some((&name, &function)) = self.functions.get_key_value(name).filter(|_| chain.value.is_none()) {
            if !self.running.contains(&name) {
                self.running.push(name);
                self.enter(shell, function, &args);
                self.running.pop();
            }
            return Data::unknown();
        }
        if listed("sys.exit process.exit exit quit", name) {
            shell.collector.following.leaving = Some(Jump::Exit);
        }
        // After `dirs.remove("a")`, the list is no longer what it was.
        if matches!(chain.value, Some(Data::List(_))) && listed("remove pop clear splice shift", name) {
            self.variables.retain(|_, data| !matches!(data, Data::List(_)));
        }
        let name = &self.original_name(name);
        Call { name, receiver: chain.value, args, options, file_text: &self.file.text }.follow(shell)
    }

    /// The text of `f"{home}/a"` or `` `${home}/a` ``.
    fn template(&mut self, shell: &mut Shell, mut rest: &str) -> Data {
        let opener = if self.language == Language::Python { "{" } else { "${" };
        let mut text = String::new();
        while let Some((before, inside)) = rest.split_once(opener)
            && let Some((code, after)) = inside.split_once('}')
            && shell.spend(Limit::Expansion, self.variables.values().map(Data::weight).sum())
        {
            let tokens = tokens::tokens(code, self.language);
            let mut inner = Program { variables: self.variables.clone(), ..Program::new(self.file, self.language) };
            let source = shell.collector.following.source.clone();
            text = text + before + &inner.expression(shell, &tokens).text();
            shell.collector.following.source = source;
            rest = after;
        }
        Data::Text(text + rest)
    }
}

/// What the commas separate.
fn items<'a>(tokens: Tokens<'a>) -> impl Iterator<Item = Tokens<'a>> {
    tokens.split(|token| token.word() == ",").filter(|item| !item.is_empty())
}
