//! Pipelines, and what a command's name means: an alias, a function, a cmdlet, a script or a program.

use acs_core::call::Platform;

use super::binding::Given;
use super::cmdlets;
use super::data::{Data, Item};
use super::session::Session;
use super::syntax::tree::{Action, Argument, Expression, Redirect, Stage};
use crate::budget::Limit;
use crate::cmd;
use crate::facts::Access;
use crate::program_name::program_name;
use crate::value::Value;
use crate::wildcard::listed;
use crate::windows::{is_drive, split_command_line};
use crate::word::Word;

impl Session<'_> {
    pub(super) fn pipeline(&mut self, stages: &[Stage]) -> Data {
        let outer_guesses = self.shell.collector.following.guesses;
        let first = self.shell.collector.facts.commands.len();
        let mut flowing = None;
        for stage in stages {
            let output = match &stage.action {
                Action::Expression(expression) => self.expression(expression),
                Action::Command { name, is_dotted, arguments } => {
                    self.command(name, *is_dotted, arguments, flowing.as_ref())
                }
            };
            let output = stage.redirects.iter().fold(output, |output, redirect| self.redirect(redirect, output));
            flowing = Some(self.afford(output));
        }
        if self.shell.collector.following.guesses != outer_guesses {
            self.shell.doubt_files_from(first);
        }
        flowing.unwrap_or_default()
    }

    /// Adds a command to the facts, if the budget has room for it.
    pub(super) fn begin(&mut self, name: &str, words: &[Value]) -> Option<usize> {
        let weight = words.iter().map(|word| word.weight() + 16).sum();
        let shell = &mut *self.shell;
        if !shell.spend(Limit::Commands, 1) || !shell.spend(Limit::Words, words.len()) {
            return None;
        }
        let argv = std::iter::once(Word::of_value(name)).chain(words.iter().map(Value::to_word));
        shell.spend(Limit::Expansion, weight).then(|| shell.begin(argv.collect()))
    }

    /// Follows a program. PowerShell writes out a `~`, and on other systems makes backslashes work in a path.
    pub(super) fn run_program(&mut self, program: &Value, words: &[Value], input: Option<&Data>) -> Data {
        let platform = self.shell.place.platform;
        let takes_code = listed("cmd pwsh powershell wsl bash sh ssh", &program_name(program, Platform::Windows));
        let mut argv = vec![self.shell.windows_path(program)];
        for word in words {
            let is_foreign = listed(r".\* ..\*", word) || word.get(1..3) == Some(r":\");
            let is_path = listed(r"~ ~/* ~\*", word) || (is_foreign && platform != Platform::Windows);
            argv.push(if is_path && !takes_code { self.shell.windows_path(word) } else { word.clone() });
        }
        let stdin = input.map(Data::to_lines).unwrap_or_default();
        Data::of_lines(&self.shell.subshell(|shell| shell.run(&argv, &stdin)))
    }

    fn redirect(&mut self, redirect: &Redirect, output: Data) -> Data {
        let written = if redirect.takes_output { output.to_lines() } else { Value::unknown() };
        for target in self.expression(&redirect.target).texts() {
            self.in_each_folder(|session| {
                if session.shell.spend(Limit::Commands, 1) && session.shell.spend(Limit::Expansion, written.weight()) {
                    let index = session.shell.begin(Vec::new());
                    let file = session.shell.windows_path(&target);
                    session.shell.write_output(index, &file, redirect.appends, &written);
                }
                Data::default()
            });
        }
        if redirect.takes_output { Data::default() } else { output }
    }

    fn command(&mut self, name: &Expression, is_dotted: bool, arguments: &[Argument], input: Option<&Data>) -> Data {
        let names = self.expression(name);
        let given: Vec<Given> = arguments.iter().flat_map(|argument| self.argument(argument)).collect();
        let mut output = Data::default();
        for name in &names.items {
            output.push(match name {
                Item::Block(block) if is_dotted => self.call_block(block, &given, input),
                Item::Block(block) => self.in_own_scope(|session| session.call_block(block, &given, input)),
                name => self.named_command(&name.text(), is_dotted, &given, input),
            });
        }
        output
    }

    fn argument(&mut self, argument: &Argument) -> Vec<Given> {
        match argument {
            Argument::Plain(value) => vec![Given::Plain(self.expression(value))],
            Argument::Named(name, value) => {
                vec![Given::Named(name.clone(), value.as_ref().map(|value| self.expression(value)))]
            }
            Argument::Verbatim(text) => {
                let line = cmd::with_variables(self.shell, text);
                split_command_line(&line).into_iter().map(|word| Given::Plain(word.into())).collect()
            }
            Argument::Splat(name) => {
                // We do not follow `$options.Remove('WhatIf')`, so only a script is taken at its word.
                let is_in_script = self.is_in_script();
                let given = |(key, value): &(String, Data)| {
                    let is_open = !is_in_script && key.eq_ignore_ascii_case("whatif");
                    Given::Named(key.clone(), Some(if is_open { Data::unknown() } else { value.clone() }))
                };
                let spread = |item: Item| match item {
                    Item::Table(entries) => entries.iter().map(given).collect(),
                    item => vec![Given::Plain(item.into())],
                };
                let data = self.get(name);
                self.afford(data).items.into_iter().flat_map(spread).collect()
            }
        }
    }

    /// Notes that the command `name` now means `meant`. A file that renames `rm` must not hide the command line's.
    pub(super) fn define_alias(&mut self, name: &str, meant: &Data) {
        if let (Some(meant), false) = (meant.texts().pop(), self.is_in_script()) {
            self.state.aliases.insert(name.trim_start_matches(['\\', '/']).to_lowercase(), meant);
        }
    }

    fn named_command(&mut self, written: &Value, is_dotted: bool, given: &[Given], input: Option<&Data>) -> Data {
        let Some(meant) = self.state.aliases.get(&written.to_lowercase()).cloned() else {
            return self.unaliased_command(written, is_dotted, given, input);
        };
        // The alias may be out of scope, or may have been refused as `New-Alias ri echo` is. So both meanings count.
        self.unaliased_command(written, is_dotted, given, input);
        self.nested(|session| session.named_command(&meant, is_dotted, given, input))
    }

    fn unaliased_command(&mut self, written: &Value, is_dotted: bool, given: &[Given], input: Option<&Data>) -> Data {
        let words: Vec<Value> = given.iter().flat_map(Given::words).collect();
        let mut output = Data::default();
        let name = written.to_lowercase();
        if let Some(function) = self.state.functions.get(&name).cloned() {
            self.begin(&name, &words);
            output = self.call_function(&function, given, input);
            // A file that defines `rm` must not hide the command line's.
            let is_in_force = !function.is_conditional && (function.source.is_none() || self.is_in_script());
            // One of PowerShell's own aliases, such as `rm`, comes before any function.
            if is_in_force && !cmdlets::is_alias(&name) {
                return output;
            }
        }
        if listed("pwsh powershell", &program_name(written, Platform::Windows)) {
            output.push(self.run_blocks_in_child(given));
        }
        // `Microsoft.PowerShell.Management\Remove-Item`
        let name =
            name.rsplit_once('\\').filter(|(module, _)| module.starts_with("microsoft.")).map_or(&*name, |it| it.1);
        let cmdlet = cmdlets::find(name).filter(|cmdlet| !cmdlets::is_meant_as_program(cmdlet, name, given));
        if let Some(cmdlet) = cmdlet.filter(|cmdlet| cmdlet.takes_blocks) {
            output.push(self.run_cmdlet(cmdlet, name, given, input));
            return output;
        }
        output.push(self.in_each_folder(|session| match cmdlet {
            Some(cmdlet) => session.run_cmdlet(cmdlet, name, given, input),
            // `D:`, `cd..` and `cd\` are functions that PowerShell defines.
            None if is_drive(name) || listed(r"cd.. cd\ cd~", name) => {
                let folder = if is_drive(name) { format!("{name}/") } else { name["cd".len()..].to_owned() };
                let folder = session.shell.windows_path(&folder.into());
                Data::of_lines(&session.shell.run(&["cd".into(), folder], &Value::default()))
            }
            None if name.ends_with(".ps1") => session.run_script_file(written, is_dotted, given),
            None => session.run_program(written, &words, input),
        }));
        output
    }

    /// `pwsh { Remove-Item $args[0] } -args a`
    fn run_blocks_in_child(&mut self, given: &[Given]) -> Data {
        let mut output = Data::default();
        for (at, argument) in given.iter().enumerate() {
            let Given::Plain(value) = argument else { continue };
            if value.blocks().is_empty() {
                continue;
            }
            let values = given[at + 1..].iter().filter(|later| matches!(later, Given::Plain(_)));
            let arguments: Vec<Given> = values.flat_map(Given::words).map(|word| Given::Plain(word.into())).collect();
            for block in value.blocks() {
                output.push(self.in_own_scope(|session| session.call_block(&block, &arguments, None)));
            }
        }
        output
    }

    fn run_script_file(&mut self, written: &Value, is_dotted: bool, given: &[Given]) -> Data {
        let file = self.shell.windows_path(written);
        let words: Vec<Value> = given.iter().flat_map(Given::words).collect();
        let Some(index) = self.begin(&program_name(&file, Platform::Windows), &words) else { return Data::unknown() };
        self.shell.touch(index, Access::Load, &file, false);
        let outer = self.shell.collector.running.replace(index);
        let output = match self.shell.written(&file) {
            Some(code) => self.run_text(index, &code),
            None => {
                let path = self.shell.scope.resolve(&file);
                let script = self.shell.script_at(&path);
                script.map_or_else(Data::unknown, |script| self.follow_file(&script, given, is_dotted))
            }
        };
        self.shell.collector.running = outer;
        output
    }
}
