//! A PowerShell session in the middle of a script.

use std::collections::HashMap;
use std::rc::Rc;

use super::data::{Data, Item, MOST_CHOICES};
use super::syntax::tree::Block;
use crate::budget::Limit;
use crate::facts::Source;
use crate::shell::Shell;
use crate::value::Value;

pub(super) struct Session<'a> {
    /// Holds what a started program inherits: the working directory and the environment.
    pub(super) shell: &'a mut Shell,
    pub(super) state: &'a mut State,
}

/// What only PowerShell itself sees. All names are in lower case.
#[derive(Default)]
pub(super) struct State {
    pub(super) variables: Variables,
    pub(super) functions: HashMap<String, Function>,
    pub(super) aliases: HashMap<String, Value>,
    /// How many functions and blocks are being followed. What is defined in one ends with it.
    pub(super) inner_scopes: usize,
    /// The command line's functions and blocks, each of which is followed at least once.
    pub(super) blocks: Vec<Rc<Block>>,
    /// The paths that `Test-Path` was given in the condition that is being followed.
    pub(super) tested: Vec<Value>,
    /// The comparisons in the test of a `Where-Object`: `eq` and `node` for `$_.Name -eq 'node'`.
    pub(super) compared: Vec<(String, Value)>,
}

pub(super) type Variables = HashMap<String, Variable>;

#[derive(Clone)]
pub(super) struct Variable {
    pub(super) data: Rc<Data>,
    /// Whether its value depends on which branch was taken.
    pub(super) is_undecided: bool,
    /// Whether it was set as `$script:name` or `$global:name`, and so outlives a function.
    pub(super) is_shared: bool,
}

#[derive(Clone)]
pub(super) struct Function {
    pub(super) block: Rc<Block>,
    /// Where it is written, if that is in a file.
    pub(super) source: Option<Source>,
    /// Whether it was defined in a branch or a block, so that its name may still mean a cmdlet or a program.
    pub(super) is_conditional: bool,
}

/// The work that one of the shell's methods, such as [`Shell::subshell`], is to wrap.
pub(super) type Inner<'a> = &'a mut dyn FnMut(&mut Shell) -> Value;

impl Session<'_> {
    /// Follows `body` inside `wrap`, which is given the shell and the work.
    pub(super) fn inside(
        &mut self,
        wrap: impl FnOnce(&mut Shell, Inner<'_>) -> Value,
        body: impl FnOnce(&mut Session<'_>) -> Data,
    ) -> Data {
        let mut body = Some(body);
        let mut output = Data::unknown();
        let state = &mut *self.state;
        wrap(self.shell, &mut |shell| {
            if let Some(body) = body.take() {
                output = body(&mut Session { shell, state });
            }
            Value::default()
        });
        output
    }

    /// Follows `body` one level deeper. All recursion goes through here, which bounds the stack.
    pub(super) fn nested(&mut self, body: impl FnOnce(&mut Session<'_>) -> Data) -> Data {
        self.inside(|shell, inner| shell.nested(inner), body)
    }

    /// Follows `body`, which may not run at all. A variable that it changes then holds both values.
    pub(super) fn perhaps(&mut self, body: impl FnOnce(&mut Session<'_>) -> Data) -> Data {
        let before = self.copy_of_variables();
        let output = self.inside(|shell, inner| shell.perhaps(|shell| shell.conditional_if(true, inner)), body);
        for (name, variable) in &mut self.state.variables {
            variable.is_undecided |= !before.contains_key(name);
        }
        self.keep_earlier(&before);
        output
    }

    /// Lets each variable that has changed since `before` hold its earlier value too.
    pub(super) fn keep_earlier(&mut self, before: &Variables) {
        for (name, variable) in &mut self.state.variables {
            if let Some(earlier) = before.get(name).filter(|earlier| !Rc::ptr_eq(&earlier.data, &variable.data)) {
                variable.data = Rc::new(either(&earlier.data, &variable.data));
                variable.is_undecided = true;
            }
        }
    }

    /// Follows `body`, and then forgets the variables that it set, as the end of a function does.
    pub(super) fn in_own_scope(&mut self, body: impl FnOnce(&mut Session<'_>) -> Data) -> Data {
        let outer = self.copy_of_variables();
        self.state.inner_scopes += 1;
        let output = body(self);
        self.state.inner_scopes -= 1;
        let inner = std::mem::replace(&mut self.state.variables, outer);
        self.state.variables.extend(inner.into_iter().filter(|(_, variable)| variable.is_shared));
        output
    }

    /// Follows one command in each folder that the session may be in, as after `if ($a) { cd out }`.
    pub(super) fn in_each_folder(&mut self, body: impl Fn(&mut Session<'_>) -> Data) -> Data {
        let others = std::mem::take(&mut self.shell.scope.other_folders);
        self.shell.collector.following.guesses += others.len();
        let mut output = Data::default();
        let mut ends = Vec::new();
        for folder in others {
            let here = std::mem::replace(&mut self.shell.scope.cwd, folder);
            let stack = self.shell.scope.stack.clone();
            self.shell.spend(Limit::Expansion, self.shell.scope.weight());
            output.push(body(self));
            self.shell.scope.stack = stack;
            ends.push(std::mem::replace(&mut self.shell.scope.cwd, here));
            ends.append(&mut self.shell.scope.other_folders);
        }
        output.push(body(self));
        ends.into_iter().for_each(|folder| self.shell.scope.add_folder(folder));
        output
    }

    /// `data`, if the budget has room for it.
    pub(super) fn afford(&mut self, data: Data) -> Data {
        if self.shell.spend(Limit::Expansion, data.weight() + 16) { data } else { Data::unknown() }
    }

    pub(super) fn is_in_script(&self) -> bool {
        self.shell.collector.following.is_in_script()
    }

    /// Whether a script has met an `exit` or the like, or the budget is spent.
    pub(super) fn has_stopped(&self) -> bool {
        self.shell.collector.following.leaving.is_some() || self.shell.collector.facts.is_over_budget
    }

    pub(super) fn copy_of_variables(&mut self) -> Variables {
        let weight = self.state.variables.keys().map(|name| name.len() + 64).sum();
        if self.shell.spend(Limit::Expansion, weight) { self.state.variables.clone() } else { Variables::new() }
    }
}

/// The items of both.
fn either(earlier: &Data, later: &Data) -> Data {
    let mut both = later.clone();
    let is_new = |item: &&Item| {
        let is_same = |other: &Item| matches!((item, other), (Item::Text(one), Item::Text(two)) if one == two);
        !later.items.iter().take(MOST_CHOICES).any(is_same)
    };
    both.items.extend(earlier.items.iter().take(MOST_CHOICES).filter(is_new).cloned());
    if earlier.items.len() > MOST_CHOICES {
        both.push(Data::unknown());
    }
    both
}
