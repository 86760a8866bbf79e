//! Statements, branches and loops.
//!
//! On the command line every branch is followed. Only in a script that was read from the disk is one ever ruled out.

use std::rc::Rc;

use super::data::{Data, Item};
use super::session::{Function, Session, Variable};
use super::syntax::tree::{Action, Body, Expression, Kind, Pipeline, Statement, Suffix};
use crate::budget::Limit;
use crate::jump::Jump;
use crate::placeholder::{SOME_NAME, UNKNOWN};
use crate::value::Value;

impl Session<'_> {
    pub(super) fn body(&mut self, body: &[Statement]) -> Data {
        self.nested(|session| {
            let mut output = Data::default();
            for statement in body {
                if session.has_stopped() {
                    break;
                }
                output.push(session.statement(statement));
            }
            output
        })
    }

    /// One statement that is part of another.
    pub(super) fn inner_statement(&mut self, statement: &Statement) -> Data {
        self.body(std::slice::from_ref(statement))
    }

    /// Follows `turn` with `$name` set to each of `items`, and once with an unknown item if there are none.
    pub(super) fn for_each(&mut self, name: &str, items: Data, turn: impl Fn(&mut Session<'_>) -> Data) -> Data {
        let items = if items.items.is_empty() { Data::unknown() } else { items };
        let mut output = Data::default();
        for item in items.items {
            if self.has_stopped() || !self.shell.spend(Limit::Commands, 1) {
                break;
            }
            let is_open = item.text().contains(UNKNOWN);
            self.set(name, item.into());
            output.push(if is_open { self.perhaps(&turn) } else { turn(self) });
            self.shell.collector.following.leaving.take_if(|jump| *jump == Jump::Continue);
        }
        self.shell.collector.following.leaving.take_if(|jump| *jump == Jump::Break);
        output
    }

    fn statement(&mut self, statement: &Statement) -> Data {
        if !self.shell.spend(Limit::Words, 1) {
            return Data::unknown();
        }
        self.shell.collector.following.move_to_line(statement.line);
        match &statement.kind {
            Kind::Pipelines(pipelines) => return self.pipelines(pipelines),
            Kind::If { arms, otherwise } => return self.if_arms(arms, otherwise),
            Kind::Switch { subject, is_exact, arms } => return self.switch_arms(subject, *is_exact, arms),
            Kind::Each { name, items, body } => {
                let items = self.inner_statement(items);
                return self.for_each(name, items, |session| session.body(body));
            }
            Kind::Loop { start, turn } => {
                let mut output = self.body(start);
                self.shell.collector.following.leaving.take_if(|jump| matches!(jump, Jump::Break | Jump::Continue));
                self.shell.collector.following.note_open_test();
                output.push(self.turns(turn));
                return output;
            }
            Kind::Try { body, handlers, finally } => return self.try_blocks(body, handlers, finally),
            Kind::Jump(jump, value) => {
                let output = self.body(value);
                if self.is_in_script() {
                    self.shell.collector.following.leaving = Some(*jump);
                }
                return output;
            }
            Kind::Assignment { target, operator, value } => self.assignment(target, operator, value),
            Kind::Function { name, block } => {
                let following = &self.shell.collector.following;
                let source = following.source.clone();
                let is_conditional = following.is_conditional || (source.is_none() && self.state.inner_scopes > 0);
                let function = Function { block: Rc::clone(block), source, is_conditional };
                self.state.functions.insert(name.rsplit(':').next().unwrap_or(name).to_owned(), function);
                self.note_block(block);
            }
            Kind::Type(code) => code.iter().for_each(|expression| _ = self.expression(expression)),
            // Their block has taken them.
            Kind::Parameters(_) => {}
        }
        Data::default()
    }

    /// Follows a loop's body, and once more if that gave a variable a new value: `ri $d; $d = $HOME`.
    fn turns(&mut self, turn: &Body) -> Data {
        let before = self.copy_of_variables();
        let mut output = self.perhaps(|session| session.body(turn));
        let has_new_text = |(name, variable): (&String, &Variable)| {
            let earlier = before.get(name).map(|earlier| earlier.data.texts()).unwrap_or_default();
            let is_new =
                |text: &Value| !text.contains([UNKNOWN, SOME_NAME]) && !earlier.iter().any(|it| it.text == text.text);
            variable.data.texts().iter().any(is_new)
        };
        // In a file only certain damage counts, and a second turn is never certain.
        if !self.is_in_script() && self.state.variables.iter().any(has_new_text) {
            output.push(self.perhaps(|session| session.body(turn)));
        }
        output
    }

    fn pipelines(&mut self, pipelines: &[Pipeline]) -> Data {
        let mut output = Data::default();
        for pipeline in pipelines {
            let follow = |session: &mut Session<'_>| session.pipeline(&pipeline.stages);
            output.push(if pipeline.is_fallback { self.perhaps(follow) } else { follow(self) });
        }
        output
    }

    fn assignment(&mut self, target: &Expression, operator: &str, value: &Statement) {
        let earlier_guesses = self.shell.collector.following.guesses;
        let mut data = self.inner_statement(value);
        // In `$a = $b = 'out'`, both get the value.
        if let Kind::Assignment { target: Expression::Variable(inner), .. } = &value.kind {
            data = self.get(inner);
        }
        if !operator.is_empty() {
            let earlier = self.expression(target);
            data = self.operate(earlier, operator, data);
        }
        let is_branch = matches!(value.kind, Kind::If { .. } | Kind::Switch { .. }) && data.items.len() > 1;
        let is_undecided = is_branch || self.shell.collector.following.guesses != earlier_guesses;
        self.assign(target, data, is_undecided);
    }

    fn assign(&mut self, target: &Expression, data: Data, is_undecided: bool) {
        let data = self.afford(data);
        match target {
            Expression::Variable(name) => self.set_guessed(name, data, is_undecided),
            // `[string] $a = …`
            Expression::Prefixed(types, target) => {
                self.attributes(types);
                self.assign(target, data, is_undecided);
            }
            // `$a, $b = …`
            Expression::List(targets) => {
                for (at, target) in targets.iter().enumerate() {
                    let item = data.items.get(at).filter(|_| data.is_array).cloned();
                    self.assign(target, item.map_or_else(|| data.obscured(), Data::from), is_undecided);
                }
            }
            // `$options.Path = …`
            Expression::Suffixed(base, suffixes) => match (&**base, suffixes.as_slice()) {
                (Expression::Variable(name), [Suffix::Member(key, None) | Suffix::Index(key)]) => {
                    let key = self.expression(key).joined("").to_lowercase();
                    self.set_entry(name, key, data);
                }
                (Expression::Type(class), [Suffix::Member(name, None)]) if class == "environment" => {
                    let name = self.expression(name).joined("").to_lowercase();
                    self.static_member(class, &format!("set_{name}"), &[data]);
                }
                _ => _ = self.expression(target),
            },
            _ => _ = self.expression(target),
        }
    }

    fn set_entry(&mut self, name: &str, key: String, data: Data) {
        let mut holder = self.get(name);
        match holder.items.first_mut() {
            Some(Item::Table(entries)) => {
                let others = entries.iter().filter(|(known, _)| *known != key).cloned();
                *entries = others.chain([(key.clone(), data.map(|text| text))]).collect();
            }
            // `$folders[0] = …`
            _ if holder.is_array => holder.push(data),
            _ => return,
        }
        let holder = self.afford(holder);
        self.set(name, holder);
    }

    fn if_arms(&mut self, arms: &[(Statement, Body)], otherwise: &Body) -> Data {
        let mut output = Data::default();
        let mut is_open = false;
        for (test, body) in arms {
            self.state.tested.clear();
            let truth = self.inner_statement(test).truth().filter(|_| self.is_in_script());
            let tested = std::mem::take(&mut self.state.tested);
            let first = self.shell.collector.facts.commands.len();
            match truth {
                Some(false) => {}
                Some(true) => {
                    output.push(self.branch(body, is_open));
                    return output;
                }
                None => {
                    self.shell.collector.following.note_open_test();
                    output.push(self.branch(body, true));
                    if !is_open && is_plain_pipeline(test) && body.iter().all(is_plain_pipeline) {
                        self.shell.trust_commands_on(&tested, first);
                    }
                    is_open = true;
                }
            }
        }
        output.push(self.branch(otherwise, is_open));
        output
    }

    fn branch(&mut self, body: &Body, is_open: bool) -> Data {
        if body.is_empty() {
            return Data::default();
        }
        if is_open { self.perhaps(|session| session.body(body)) } else { self.body(body) }
    }

    fn switch_arms(&mut self, subject: &Body, is_exact: bool, arms: &[(Expression, Body)]) -> Data {
        let subject = self.body(subject);
        let known = subject.known().filter(|_| is_exact && self.is_in_script()).map(str::to_lowercase);
        self.set("_", subject);
        let mut output = Data::default();
        let mut has_matched = Some(false);
        for (label, body) in arms {
            let label = self.expression(label).known().map(str::to_lowercase);
            let matches = match (&known, label.as_deref()) {
                (Some(_), Some("default")) => has_matched.map(|has_matched| !has_matched),
                (Some(subject), Some(label)) => Some(subject == label),
                _ => None,
            };
            if matches.is_none() {
                self.shell.collector.following.note_open_test();
            }
            if matches != Some(false) {
                output.push(self.branch(body, matches.is_none()));
                has_matched = matches;
            }
        }
        self.shell.collector.following.leaving.take_if(|jump| matches!(jump, Jump::Break | Jump::Continue));
        output
    }

    fn try_blocks(&mut self, body: &Body, handlers: &[Body], finally: &Body) -> Data {
        let mut output = self.body(body);
        let leaving = self.shell.collector.following.leaving.take();
        for handler in handlers {
            output.push(self.branch(handler, true));
        }
        output.push(self.body(finally));
        let following = &mut self.shell.collector.following;
        following.leaving = following.leaving.or(leaving);
        output
    }
}

/// `Test-Path a`, but not `(Test-Path a) -and $b`.
fn is_plain_pipeline(test: &Statement) -> bool {
    let Kind::Pipelines(pipelines) = &test.kind else { return false };
    let [only] = pipelines.as_slice() else { return false };
    only.stages.iter().all(|stage| matches!(stage.action, Action::Command { .. }))
}
