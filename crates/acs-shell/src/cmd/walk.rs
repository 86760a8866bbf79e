//! Commands, tests and redirections.

use super::builtins;
use super::syntax::{self, Kind, Link, Redirect, Step};
use super::variables::{Expansion, with_loop_variables};
use crate::budget::Limit;
use crate::disk::Entry;
use crate::facts::Access;
use crate::placeholder::{SOME_NAME, UNKNOWN};
use crate::program_name::program_name;
use crate::scope::Chance;
use crate::shell::Shell;
use crate::value::Value;
use crate::wildcard::listed;
use crate::windows::{is_drive, split_command_line};

pub(super) struct Walker<'a> {
    pub(super) shell: &'a mut Shell,
    pub(super) source: &'a str,
    /// A batch file's path and arguments. `None` on a command line.
    pub(super) argv: Option<Vec<Value>>,
    /// The variables of the running loops.
    pub(super) loop_variables: Vec<(char, Value)>,
    /// Whether `source` is the file that messages name.
    pub(super) counts_lines: bool,
    /// The number of the statement's first line.
    pub(super) line: usize,
    /// The label of each `goto` in the statement, and whether it is surely taken.
    pub(super) gotos: Vec<(String, bool)>,
    /// How many branches of the statement are open.
    pub(super) branches: usize,
}

impl<'a> Walker<'a> {
    pub(super) fn new(shell: &'a mut Shell, source: &'a str, argv: Option<Vec<Value>>) -> Self {
        Self {
            shell,
            source,
            argv,
            loop_variables: Vec::new(),
            counts_lines: false,
            line: 1,
            gotos: Vec::new(),
            branches: 0,
        }
    }

    pub(super) fn list(&mut self, list: &[Step], stdin: &Value) -> Value {
        let mut output = Value::default();
        let mut last = Value::default();
        if self.shell.spend(Limit::Nesting, 1) {
            for step in list {
                if self.shell.collector.following.leaving.is_some() || !self.shell.spend(Limit::Words, 1) {
                    break;
                }
                let input = if step.link == Link::Pipe { std::mem::take(&mut last) } else { stdin.clone() };
                output.push(&last);
                last = self.perhaps_if(step.link == Link::Fallback, |walker| walker.step(step, &input));
            }
        }
        self.shell.collector.leave_level();
        output.push(&last);
        output
    }

    /// Follows `body`, which may not run at all if it `is_open`.
    pub(super) fn perhaps_if(&mut self, is_open: bool, body: impl FnOnce(&mut Self) -> Value) -> Value {
        if !is_open {
            return body(self);
        }
        let before = self.shell.copy_of_scope();
        let was_conditional = std::mem::replace(&mut self.shell.collector.following.is_conditional, true);
        self.branches += 1;
        let output = body(self);
        self.branches -= 1;
        self.shell.collector.following.is_conditional = was_conditional;
        self.shell.collector.following.leaving = None;
        self.shell.scope.merge(before, Chance::Possible, &self.shell.place);
        output
    }

    /// `text` with the variables that are looked up as its command runs.
    pub(super) fn expanded(&mut self, text: &str) -> Value {
        let text = with_loop_variables(self.shell, text, &self.loop_variables);
        let mut expanded = Expansion::new('!', None).apply(self.shell, &text);
        expanded.inherit(&text);
        expanded
    }

    pub(super) fn path(&mut self, word: &str) -> Value {
        let word = self.expanded(word);
        builtins::path(self.shell, &word)
    }

    fn step(&mut self, step: &Step, stdin: &Value) -> Value {
        if !self.shell.spend(Limit::Expansion, stdin.weight()) {
            return Value::unknown();
        }
        if self.counts_lines {
            self.shell.collector.following.move_to_line(self.line + step.line);
        }
        let (reads, writes): (Vec<_>, Vec<_>) = step.redirects.iter().partition(|redirect| redirect.operator == "<");
        let input = reads.last().map(|redirect| self.read(redirect));
        let stdin = input.as_ref().unwrap_or(stdin);
        let mut output = match &step.kind {
            Kind::Simple(text) => self.simple_in_each_folder(text, stdin),
            Kind::Group(list) => self.list(list, stdin),
            Kind::If { is_negated, test, then, otherwise } => self.if_command(*is_negated, test, [then, otherwise]),
            Kind::For { options, letter, set, body } => self.for_loop(options, *letter, set, body),
        };
        for redirect in writes {
            let file = self.path(&redirect.target);
            let written = if redirect.takes_output { std::mem::take(&mut output) } else { Value::unknown() };
            if self.shell.spend(Limit::Commands, 1) {
                let index = self.shell.begin(Vec::new());
                self.shell.write_output(index, &file, redirect.operator == ">>", &written);
            }
        }
        output
    }

    fn read(&mut self, redirect: &Redirect) -> Value {
        let file = self.path(&redirect.target);
        let index = self.shell.begin(Vec::new());
        self.shell.touch(index, Access::Read, &file, false);
        self.shell.contents(&file, false)
    }

    fn if_command(&mut self, is_negated: bool, test: &[String], [then, otherwise]: [&[Step]; 2]) -> Value {
        let test: Vec<Value> = test.iter().map(|word| self.expanded(word)).collect();
        let outcome = outcome(&test).filter(|_| self.shell.collector.following.is_in_script());
        if let Some(is_true) = outcome {
            return self.list(if is_true == is_negated { otherwise } else { then }, &Value::default());
        }
        self.shell.collector.following.note_open_test();
        let first = self.shell.collector.facts.commands.len();
        let mut output = self.perhaps_if(true, |walker| walker.list(then, &Value::default()));
        if let ([kind, tested], false) = (test.as_slice(), is_negated)
            && kind.eq_ignore_ascii_case("exist")
            && is_plain(then)
        {
            let tested = builtins::path(self.shell, tested);
            self.shell.trust_commands_on(&[tested], first);
        }
        output.push(&self.perhaps_if(true, |walker| walker.list(otherwise, &Value::default())));
        output
    }

    /// After `if exist out cd out`, a command is judged in both folders.
    fn simple_in_each_folder(&mut self, text: &str, stdin: &Value) -> Value {
        let first = self.shell.collector.facts.commands.len();
        let others = std::mem::take(&mut self.shell.scope.other_folders);
        let mut ends = Vec::new();
        for folder in others {
            let before = self.shell.copy_of_scope();
            self.shell.scope.cwd = folder;
            self.simple(text, stdin);
            ends.push(std::mem::replace(&mut self.shell.scope, before).cwd);
        }
        let output = self.simple(text, stdin);
        ends.into_iter().for_each(|folder| self.shell.scope.add_folder(folder));
        if !self.shell.scope.other_folders.is_empty() {
            self.shell.doubt_files_from(first);
        }
        output
    }

    fn simple(&mut self, text: &str, stdin: &Value) -> Value {
        if !self.shell.spend(Limit::Expansion, text.len()) {
            return Value::unknown();
        }
        let mut line = self.expanded(text);
        let (mut name, mut rest) = split_name(&line);
        let is_called = name == "call";
        while name == "call" && self.shell.spend(Limit::Expansion, line.len()) {
            line = line.with_text(rest);
            (name, rest) = split_name(&line);
        }
        let rest = line.with_text(rest);
        match &*name {
            "" => Value::default(),
            "goto" | "exit" | "shift" => self.jump(&name, rest.trim()),
            _ if is_called && name.starts_with(':') => self.call_label(&name[1..], &rest),
            _ if is_drive(&name) => builtins::run_line(self.shell, "cd", &format!("{name}\\").into(), stdin),
            _ if builtins::is_builtin(&name) => builtins::run_line(self.shell, &name, &rest, stdin),
            _ => self.program(&line, is_called, stdin),
        }
    }

    fn program(&mut self, line: &Value, is_called: bool, stdin: &Value) -> Value {
        let written = syntax::words(line, "").first().copied().unwrap_or_default();
        let mut program = builtins::path(self.shell, &written.into());
        // `clean` runs `clean.bat`, if that is in the working directory.
        let is_there = |file: &String| self.shell.collector.look(&self.shell.scope.resolve(file)) == Entry::File;
        if let Some(file) = [".bat", ".cmd"].map(|ending| program.text.clone() + ending).into_iter().find(is_there) {
            program.text = file;
        }
        let rest = line.with_text(&line.trim_start()[written.len()..]);
        let name = program_name(&program, self.shell.place.platform);
        let is_batch = listed("*.bat *.cmd", &program.to_lowercase());
        let mut argv = vec![program];
        // These read their command line by cmd's rules, in which `"out\"` is a whole word.
        if is_batch || listed("cmd xcopy", &name) {
            let unquoted = |word: &str| if name == "xcopy" { word.replace('"', "") } else { word.to_owned() };
            argv.extend(syntax::words(&rest, "").into_iter().map(|word| rest.with_text(unquoted(word))));
        } else {
            argv.extend(split_command_line(&rest));
        }
        // A batch file that is called shares the variables and the folder.
        if is_called { self.shell.run(&argv, stdin) } else { self.shell.subshell(|shell| shell.run(&argv, stdin)) }
    }
}

/// A command's name in lower case, and what follows it. cmd's own need no blank: `rd/s`, `cd..`, `echo.`, `goto:eof`.
fn split_name(line: &str) -> (String, &str) {
    let line = line.trim_start_matches([' ', '\t', '@']);
    let letters = line.bytes().take_while(u8::is_ascii_alphabetic).count();
    let (start, after) = line.split_at(letters);
    let start = start.to_ascii_lowercase();
    let is_own = builtins::is_builtin(&start) || listed("call goto exit", &start);
    let is_attached = after.starts_with(['/', '"', ',', ';', '=', '(', ':'])
        || (listed("cd echo", &start) && after.starts_with(['.', '\\']));
    if is_own && is_attached {
        return (start, after);
    }
    let name = syntax::words(line, "").first().copied().unwrap_or_default();
    (name.to_lowercase(), &line.trim_start()[name.len()..])
}

/// The outcome of a test such as `"%1"=="clean"`, if the text settles it.
fn outcome(test: &[Value]) -> Option<bool> {
    let [left, operator, right] = test else { return None };
    let is_known = !left.contains([UNKNOWN, SOME_NAME]) && !right.contains([UNKNOWN, SOME_NAME]);
    let operator = operator.to_lowercase();
    (is_known && listed("equ neq", &operator)).then(|| left.eq_ignore_ascii_case(right) == (operator == "equ"))
}

/// Whether `list` has no test or loop of its own.
fn is_plain(list: &[Step]) -> bool {
    list.iter().all(|step| match &step.kind {
        Kind::Simple(_) => step.link != Link::Fallback,
        Kind::Group(list) => is_plain(list),
        Kind::If { .. } | Kind::For { .. } => false,
    })
}
