//! Code that is called: functions, script blocks, `.ps1` files, and text that is run.

use std::rc::Rc;

use super::binding::{Given, Signature};
use super::data::{Data, Item};
use super::session::{Function, Session};
use super::syntax;
use super::syntax::tree::{Block, Parameter, Prefix};
use crate::budget::Limit;
use crate::facts::{Hazard, Unreadable};
use crate::jump::Jump;
use crate::placeholder::UNKNOWN;
use crate::script_files::ScriptFile;
use crate::value::{Origin, Value};

impl Session<'_> {
    /// Parses and follows `source` in the current scope.
    pub(super) fn follow_text(&mut self, source: &str) -> Data {
        let block = self.parse(source);
        self.call_block(&block, &[], None)
    }

    /// Follows text that the command at `index` runs, as `Invoke-Expression` does.
    pub(super) fn run_text(&mut self, index: usize, code: &Value) -> Data {
        if code.split(['\n', ';', '{']).any(|statement| statement.trim_start().starts_with(UNKNOWN)) {
            if code.is_fetched() {
                self.shell.collector.hazard(index, Hazard::RunsDownload);
            } else if code.comes_from(&Origin::Decoder) {
                self.shell.collector.give_up(Unreadable::Encoded);
            }
        }
        for file in self.shell.scripts_in(code) {
            self.follow_file(&file, &[], true);
        }
        let source = self.shell.collector.following.source.clone();
        let output = self.follow_text(code);
        self.shell.collector.following.source = source;
        output
    }

    /// Follows a `.ps1` file. If it `is_dotted`, its variables and functions stay.
    pub(super) fn follow_file(&mut self, file: &ScriptFile, arguments: &[Given], is_dotted: bool) -> Data {
        let follow = |session: &mut Session<'_>| {
            let path = Data::from(Value::from(&file.path));
            let folder = Data::from(Value::from(&file.path.parent()));
            let invocation = [("mycommand".to_owned(), path.clone()), ("psscriptroot".to_owned(), folder.clone())];
            session.set("myinvocation", Item::Table(invocation.into()).into());
            session.set("pscommandpath", path);
            session.set("psscriptroot", folder);
            let block = session.parse(&file.text);
            let output = session.call_block(&block, arguments, None);
            session.shell.collector.following.leaving = None;
            output
        };
        let in_scope =
            |session: &mut Session<'_>| if is_dotted { follow(session) } else { session.in_own_scope(follow) };
        let earlier = self.state.variables.clone();
        let functions = self.state.functions.clone();
        self.shell.spend(Limit::Expansion, 64 * (earlier.len() + functions.len()));
        let output = self.inside(|shell, inner| shell.in_script(file.line(1), inner), in_scope);
        if !self.is_in_script() {
            // A file takes nothing from what the command line says.
            self.keep_earlier(&earlier);
            self.state.functions.extend(functions);
        } else if let Some(folder) = earlier.get("psscriptroot") {
            self.state.variables.insert("psscriptroot".to_owned(), folder.clone());
        }
        output.obscured()
    }

    pub(super) fn call_function(&mut self, function: &Function, arguments: &[Given], input: Option<&Data>) -> Data {
        if self.shell.collector.following.is_sparing() {
            return Data::unknown();
        }
        let call = |session: &mut Session<'_>| session.call_block(&function.block, arguments, input);
        self.inside(|shell, inner| shell.back_at(function.source.clone(), inner), |session| session.in_own_scope(call))
    }

    /// Follows `block` in the current scope, with its parameters set.
    pub(super) fn call_block(&mut self, block: &Block, arguments: &[Given], input: Option<&Data>) -> Data {
        // What a script makes of the command line's function is judged more mildly than the line is.
        if !self.is_in_script() {
            block.was_followed.set(true);
        }
        if let Some(input) = input {
            self.set("input", input.clone());
            self.set("_", input.clone());
        }
        self.nested(|session| {
            session.set_parameters(&block.parameters, arguments, input);
            Data::default()
        });
        let output = self.body(&block.body);
        self.shell.collector.following.leaving.take_if(|jump| *jump == Jump::Return);
        output
    }

    /// Follows each of `blocks` with `$_` set to each of `items`, as `ForEach-Object` does.
    pub(super) fn call_for_each(&mut self, blocks: &[Rc<Block>], items: Data) -> Data {
        let outer = self.state.variables.get("_").cloned();
        let mut output = Data::default();
        for block in blocks {
            output.push(self.for_each("_", items.clone(), |session| session.call_block(block, &[], None)));
        }
        self.state.variables.extend(outer.map(|item| ("_".to_owned(), item)));
        output
    }

    /// Has `block` followed at the end, if it has not been by then.
    pub(super) fn note_block(&mut self, block: &Rc<Block>) {
        if !self.is_in_script() && !block.was_followed.get() {
            self.state.blocks.push(Rc::clone(block));
        }
    }

    /// Follows the blocks that nothing was seen to call. A later call may, or a cmdlet that we do not know.
    pub(super) fn follow_unused_blocks(&mut self) {
        while let Some(block) = self.state.blocks.pop() {
            if !block.was_followed.get() && self.shell.spend(Limit::Commands, 1) {
                let call = |session: &mut Session<'_>| session.call_block(&block, &[], Some(&Data::unknown()));
                self.perhaps(|session| session.in_own_scope(call));
            }
        }
    }

    fn parse(&mut self, source: &str) -> Block {
        // A tree takes many times the room of its text.
        let is_affordable = self.shell.spend(Limit::Expansion, source.len() * 4);
        let (block, failure) = syntax::parse(if is_affordable { source } else { "" });
        if let Some(why) = failure {
            self.shell.collector.give_up(why);
        }
        block
    }

    fn set_parameters(&mut self, parameters: &[Parameter], arguments: &[Given], input: Option<&Data>) {
        if !self.shell.spend(Limit::Words, parameters.len() * (arguments.len() + 1)) {
            return;
        }
        let names = |are_switches: bool| {
            let chosen = parameters.iter().filter(|parameter| is_switch(parameter) == are_switches);
            chosen.map(|parameter| parameter.name.to_lowercase()).collect::<Vec<_>>().join(" ")
        };
        let bound = Signature { positional: &names(false), valued: "", switches: &names(true) }.bind(arguments);
        if let Some(what_if) = bound.get("whatif") {
            self.set("whatifpreference", what_if.clone());
        }
        for parameter in parameters {
            self.attributes(&parameter.types);
            let default = parameter.default.as_ref().map(|default| self.expression(default));
            let missing = || match input {
                _ if is_switch(parameter) => Data::of_truth(Some(false)),
                Some(input) => input.clone(),
                None => Data::unknown(),
            };
            let value = bound.get(&parameter.name.to_lowercase()).cloned().or(default).unwrap_or_else(missing);
            let value = self.afford(value);
            self.set(&parameter.name, value);
        }
        if !arguments.is_empty() {
            self.set("args", Data { is_array: true, ..bound.with_others("") });
        }
    }
}

fn is_switch(parameter: &Parameter) -> bool {
    parameter.types.iter().any(|prefix| matches!(prefix, Prefix::Type(name, _) if name == "switch"))
}
