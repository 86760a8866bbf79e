//! Which statements of a file are sure to run.

use super::conditions::only_tests_existence;
use super::library::Data;
use super::program::{Function, Program, Tokens};
use super::tokens::{Language, Token, is_name};
use crate::budget::Limit;
use crate::jump::Jump;
use crate::placeholder::UNKNOWN;
use crate::shell::Shell;
use crate::value::Value;
use crate::wildcard::listed;

/// Words before a statement that change nothing here.
const MODIFIERS: &str = "export default const let var await void";

impl<'a> Program<'a> {
    pub(super) fn block(&mut self, shell: &mut Shell, tokens: Tokens<'a>) {
        let statements = || tokens.split(|token| token.word() == ";").map(without_modifiers);
        // A function may be called above its definition.
        let named = statements().filter_map(Function::parse).filter(|(name, _)| !name.is_empty());
        self.functions.extend(named);
        shell.nested(|shell| {
            for statement in statements() {
                if shell.collector.following.leaving.is_some() || !shell.spend(Limit::Expansion, 64 * statement.len()) {
                    break;
                }
                self.statement(shell, statement);
            }
            Value::default()
        });
    }

    /// Follows `function` with `args`. Its variables end with it.
    pub(super) fn enter(&mut self, shell: &mut Shell, function: Function<'a>, args: &[Data]) {
        if !shell.spend(Limit::Expansion, self.variables.values().map(Data::weight).sum()) {
            return;
        }
        let outer = self.variables.clone();
        let names = function.parameters.split(|token| token.word() == ",").filter_map(|parameter| parameter.first());
        for (at, name) in names.enumerate() {
            self.variables.insert(name.word().to_owned(), args.get(at).cloned().unwrap_or_else(Data::unknown));
        }
        self.block(shell, function.body);
        shell.collector.following.leaving.take_if(|jump| *jump != Jump::Exit);
        self.variables = outer;
    }

    /// Follows `body`, which may not run.
    pub(super) fn branch(&mut self, shell: &mut Shell, body: impl FnOnce(&mut Self, &mut Shell)) {
        let first = self.assigned.len();
        let folder = shell.scope.cwd.clone();
        shell.conditional_if(true, |shell| body(self, shell));
        for name in self.assigned.split_off(first) {
            self.variables.insert(name, Data::unknown());
        }
        if shell.scope.cwd != folder {
            shell.scope.cwd = shell.scope.resolve(&Value::unknown());
        }
    }

    fn statement(&mut self, shell: &mut Shell, tokens: Tokens<'a>) {
        let Some((first, rest)) = tokens.split_first() else { return };
        shell.collector.following.move_to_line(first.line);
        match first.word() {
            "import" | "from" => self.import(rest),
            "def" | "class" | "interface" | "@" => {}
            "async" if rest.first().is_some_and(|next| listed("def with for", next.word())) => self.block(shell, rest),
            // `function f() {} f()` has no end of a statement between the two.
            "function" | "async" => self.block(shell, after_block(rest)),
            "if" | "elif" | "else" | "while" | "for" | "switch" | "try" | "catch" | "except" | "finally" | "with" => {
                self.compound(shell, first.word(), rest);
            }
            "return" | "raise" | "throw" | "break" | "continue" => {
                self.expression(shell, rest);
                shell.collector.following.leaving.get_or_insert(Jump::Return);
            }
            _ => self.simple(shell, tokens),
        }
    }

    fn simple(&mut self, shell: &mut Shell, tokens: Tokens<'a>) {
        let Some(at) = tokens.iter().position(|token| matches!(token.word(), "=" | "+=")) else {
            self.expression(shell, tokens);
            return;
        };
        let (target, value) = tokens.split_at(at);
        let name = target.first().map_or("", Token::word);
        if let Some((_, function)) = Function::parse(&value[1..]) {
            self.functions.insert(name, function);
            return;
        }
        self.require(target, &value[1..]);
        let data = self.expression(shell, &value[1..]);
        // The target may have a type, as in `out: Path = …`.
        let is_plain = value[0].word() == "=" && target.get(1).is_none_or(|next| next.word() == ":");
        if is_plain && is_name(name) {
            self.assign(name, data);
        } else if self.variables.contains_key(name) {
            self.assign(name, Data::unknown());
        }
    }

    fn compound(&mut self, shell: &mut Shell, keyword: &str, tokens: Tokens<'a>) {
        let (head, body, after) = self.parts(tokens);
        match keyword {
            "try" | "finally" => {
                self.block(shell, body);
                shell.collector.following.leaving = None;
            }
            "with" => {
                let mut halves = head.split(|token| token.word() == "as");
                let data = self.expression(shell, halves.next().unwrap_or_default());
                if let Some([name, ..]) = halves.next() {
                    self.assign(name.word(), data);
                }
                self.block(shell, body);
            }
            "for" => {
                self.for_loop(shell, head, body);
                self.is_arm_taken = None;
            }
            "else" | "elif" if self.is_arm_taken == Some(true) => return,
            "else" if self.is_arm_taken == Some(false) => self.block(shell, body),
            "if" => self.arm(shell, head, body),
            "elif" if self.is_arm_taken == Some(false) => self.arm(shell, head, body),
            _ => {
                self.branch(shell, |program, shell| {
                    program.expression(shell, head);
                    program.block(shell, body);
                });
                self.is_arm_taken = None;
            }
        }
        if !after.is_empty() {
            self.block(shell, after);
        }
    }

    fn arm(&mut self, shell: &mut Shell, condition: Tokens<'a>, body: Tokens<'a>) {
        let outcome = self.outcome(shell, condition);
        match outcome {
            Some(true) => self.block(shell, body),
            Some(false) => {}
            None if only_tests_existence(condition) && !leaves(body) => self.block(shell, body),
            None => {
                shell.collector.following.note_open_test();
                self.branch(shell, |program, shell| program.block(shell, body));
            }
        }
        self.is_arm_taken = outcome;
    }

    /// What follows a keyword: the head, the body, and in JavaScript the rest, such as `else {…}`.
    fn parts(&self, tokens: Tokens<'a>) -> (Tokens<'a>, Tokens<'a>, Tokens<'a>) {
        let (head, rest) = match self.language {
            Language::Python => {
                let colon = tokens.iter().position(|token| token.word() == ":");
                colon.map_or((tokens, &[][..]), |colon| (&tokens[..colon], &tokens[colon + 1..]))
            }
            Language::JavaScript => {
                let head = tokens.first().and_then(|token| token.group('('));
                head.map_or((&[][..], tokens), |head| (head, &tokens[1..]))
            }
        };
        match rest.first().and_then(|token| token.group('{')) {
            Some(body) => (head, body, &rest[1..]),
            None => (head, rest, &[]),
        }
    }

    fn for_loop(&mut self, shell: &mut Shell, head: Tokens<'a>, body: Tokens<'a>) {
        let (name, items) = match without_modifiers(head) {
            [name, over, list @ ..] if matches!(over.word(), "in" | "of") => {
                (name.word(), self.expression(shell, list).items())
            }
            names => {
                names.iter().for_each(|name| _ = self.variables.remove(name.word()));
                ("", vec![UNKNOWN.into()])
            }
        };
        for item in items {
            let is_open = item.contains(UNKNOWN);
            self.assign(name, Data::Text(item));
            if is_open {
                self.branch(shell, |program, shell| program.block(shell, body));
            } else {
                self.block(shell, body);
                shell.collector.following.leaving.take_if(|jump| *jump != Jump::Exit);
            }
        }
    }
}

fn without_modifiers<'a>(tokens: Tokens<'a>) -> Tokens<'a> {
    &tokens[tokens.iter().take_while(|token| listed(MODIFIERS, token.word())).count()..]
}

/// Whether `body` may be the end of its function, as in `if os.path.exists(lock): return`.
fn leaves(body: Tokens<'_>) -> bool {
    body.iter().any(|token| listed("return raise throw exit break continue", token.word()))
}

fn after_block<'a>(tokens: Tokens<'a>) -> Tokens<'a> {
    tokens.iter().position(|token| token.group('{').is_some()).map_or(&[], |at| &tokens[at + 1..])
}
