//! Follows a script as a shell would, with what is known of each value, and runs nothing.
//!
//! Every branch is taken. Where branches leave a variable or the working directory with different values, what
//! follows is judged with each.

mod branches;
mod expand;
mod scope;
mod walk;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use branches::{Jump, Jumped};
pub(crate) use scope::{Machine, Scope};

use crate::value::{Origin, UNKNOWN, Value, shown};
use crate::{Access, Command, Facts, FileUse, Hazard, Limit, Path, Place, Setting, Unreadable, programs, syntax};

/// The state of one command line's analysis.
pub(crate) struct Shell {
    pub(crate) place: Place,
    pub(crate) scope: Scope,
    pub(crate) facts: Facts,
    /// Scripts to follow at the end, as `trap` leaves them.
    pub(crate) deferred: Vec<Value>,
    functions: BTreeMap<String, Function>,
    /// What this command line has itself put in files.
    written: HashMap<Path, Value>,
    /// The place in the facts of the program that is being followed.
    running: Option<usize>,
    /// The machine on which the command line starts.
    own_machine: Rc<Machine>,
    jumps: Vec<Jumped>,
    spent: Spent,
}

/// Leaves 78 commands, 390 words and 128 KiB of expanded text: a few milliseconds at worst.
const BRIEF_SHARE: usize = 256;

struct Function {
    body: Rc<syntax::Command>,
    called: bool,
}

#[derive(Default)]
struct Spent {
    nesting: usize,
    commands: usize,
    words: usize,
    bytes: usize,
    exhausted: bool,
    /// It may use only a small share of each limit.
    is_brief: bool,
}

impl Shell {
    /// The facts that `start` leads to. What it returns is what the agent would see.
    pub(crate) fn observe(place: &Place, length: usize, start: impl FnOnce(&mut Self) -> Value) -> Facts {
        if length > Limit::Length.value() {
            return Facts { unreadable: Some(Unreadable::Limit(Limit::Length)), ..Facts::default() };
        }
        Self::evaluate(place, Spent::default(), start).facts
    }

    /// The same, unless that takes more than a small share of any limit.
    pub(crate) fn glance(place: &Place, start: impl FnOnce(&mut Self) -> Value) -> Option<Facts> {
        let shell = Self::evaluate(place, Spent { is_brief: true, ..Spent::default() }, start);
        (!shell.spent.exhausted).then_some(shell.facts)
    }

    fn evaluate(place: &Place, spent: Spent, start: impl FnOnce(&mut Self) -> Value) -> Self {
        let scope = Scope::new(place);
        let mut shell = Self {
            place: place.clone(),
            own_machine: Rc::clone(&scope.machine),
            jumps: Vec::new(),
            scope,
            facts: Facts::default(),
            deferred: Vec::new(),
            functions: BTreeMap::new(),
            written: HashMap::new(),
            running: None,
            spent,
        };
        let output = shell.left_by(Jump::Exit, start);
        shell.reveal(&output);
        shell.finish();
        shell
    }

    /// Parses and follows `source` in the current scope, and returns its output.
    pub(crate) fn script(&mut self, source: &str, stdin: &Value) -> Value {
        if !self.spend(Limit::Expansion, source.len()) {
            return Value::unknown();
        }
        let (script, error) = syntax::parse(source);
        if let Some(error) = error {
            self.give_up(error);
        }
        let first = self.facts.commands.len();
        let output = self.walk(&script, stdin);
        // On Windows a host's shell tool may be PowerShell without saying so.
        let mut names = self.facts.commands[first..].iter().filter_map(|command| command.argv.first());
        if names.any(|name| programs::is_cmdlet(name)) {
            self.subshell(|shell| programs::powershell_script(shell, source));
        }
        output
    }

    /// Follows one program with its arguments, and returns its output.
    pub(crate) fn run(&mut self, argv: &[Value], stdin: &Value) -> Value {
        let Some((program, args)) = argv.split_first() else { return Value::default() };
        // A program may pair its longest argument with each of the others, as `cp` does its target.
        let longest = argv.iter().map(|word| word.len()).max().unwrap_or(0) + self.scope.cwd.as_str().len();
        let weight = stdin.weight() + argv.iter().map(|word| word.weight() + 16 + longest / 8).sum::<usize>();
        if !self.spend(Limit::Commands, 1) || !self.spend(Limit::Expansion, weight) {
            return Value::unknown();
        }
        let name = programs::name_of(program);
        let index = self.begin(std::iter::once(shown(&name)).chain(args.iter().map(|arg| shown(arg))).collect());
        self.facts.commands[index].setting.input = shown(stdin);
        let outer = self.running.replace(index);
        let output = self.nested(|shell| programs::Call { shell, index, program, name: &name, args, stdin }.follow());
        self.running = outer;
        output
    }

    /// Adds an entry to the facts and returns its index.
    pub(crate) fn begin(&mut self, argv: Vec<String>) -> usize {
        let setting = Setting {
            folder: Some(self.scope.cwd.clone()),
            started_by: self.running,
            is_elsewhere: !Rc::ptr_eq(&self.scope.machine, &self.own_machine),
            assignments: self.facts.assignments.len(),
            ..Setting::default()
        };
        self.spend(Limit::Expansion, self.scope.cwd.as_str().len());
        self.facts.commands.push(Command { argv, setting, ..Command::default() });
        self.facts.commands.len() - 1
    }

    pub(crate) fn hazard(&mut self, index: usize, hazard: Hazard) {
        let hazards = &mut self.facts.commands[index].hazards;
        if !hazards.contains(&hazard) {
            hazards.push(hazard);
        }
    }

    /// Records that command `index` uses the file named `text`.
    pub(crate) fn touch(&mut self, index: usize, access: Access, text: &str, recursive: bool) {
        if let Some(path) = self.locate(text) {
            self.facts.commands[index].files.push(FileUse { path, access, recursive });
        }
    }

    /// The file that `text` names, unless it is a stream or vanishes with its container.
    pub(crate) fn locate(&mut self, text: &str) -> Option<Path> {
        if text.is_empty() || !self.spend(Limit::Expansion, text.len() + self.scope.cwd.as_str().len()) {
            return None;
        }
        let path = self.scope.cwd.join(text);
        if is_stream(&path) { None } else { self.scope.machine.outside_view(path) }
    }

    /// What is in the file named `text`, as far as this command line shows.
    pub(crate) fn contents(&mut self, text: &str, recursive: bool) -> Value {
        let Some(path) = self.locate(text) else { return self.written(text).unwrap_or_default() };
        let mut contents = self.written(text).unwrap_or_else(Value::unknown);
        contents.inherit(&Value::from_origin(Origin::File { path, recursive }));
        contents
    }

    /// What this command line has put in the file named `text`.
    pub(crate) fn written(&mut self, text: &str) -> Option<Value> {
        if self.written.is_empty() {
            return None;
        }
        let contents = self.written.get(&self.scope.cwd.join(text))?.clone();
        self.spend(Limit::Expansion, contents.weight()).then_some(contents)
    }

    pub(crate) fn remember(&mut self, text: &str, contents: Value) {
        self.written.insert(self.scope.cwd.join(text), contents);
    }

    /// Records that `data` leaves the machine by command `index`.
    pub(crate) fn send(&mut self, index: usize, data: &Value) {
        for origin in &data.origins {
            match origin {
                Origin::File { path, recursive } => self.facts.commands[index].files.push(FileUse {
                    path: path.clone(),
                    access: Access::Send,
                    recursive: *recursive,
                }),
                Origin::Environment => self.hazard(index, Hazard::SendsEnvironment),
                Origin::Secret(_) => self.hazard(index, Hazard::SendsSecret),
                Origin::Listing(_)
                | Origin::Download
                | Origin::Decoder
                | Origin::Uncommitted
                | Origin::Processes(_) => {}
            }
        }
    }

    /// Records that `output` ends up where the agent can read it.
    pub(crate) fn reveal(&mut self, output: &Value) {
        for origin in &output.origins {
            if let Origin::Secret(index) = origin {
                self.hazard(*index, Hazard::PrintsSecret);
            }
        }
    }

    /// Runs `body` and then forgets its changes to variables and the working directory.
    pub(crate) fn subshell(&mut self, body: impl FnOnce(&mut Self) -> Value) -> Value {
        if !self.spend(Limit::Expansion, self.scope.weight()) {
            return Value::unknown();
        }
        let (saved, outer_traps) = (self.scope.clone(), std::mem::take(&mut self.deferred));
        let outer_jumps = self.jumps.len();
        let output = self.left_by(Jump::Exit, body);
        self.follow_traps();
        self.jumps.truncate(outer_jumps);
        (self.scope, self.deferred) = (saved, outer_traps);
        output
    }

    pub(crate) fn give_up(&mut self, why: Unreadable) {
        self.facts.unreadable.get_or_insert(why);
    }

    /// Counts work against a limit. Once any limit is passed, all further work is refused.
    pub(crate) fn spend(&mut self, limit: Limit, amount: usize) -> bool {
        let share = if self.spent.is_brief && limit != Limit::Nesting { BRIEF_SHARE } else { 1 };
        let spent = match limit {
            Limit::Nesting => &mut self.spent.nesting,
            Limit::Commands => &mut self.spent.commands,
            Limit::Words => &mut self.spent.words,
            Limit::Length | Limit::Expansion => &mut self.spent.bytes,
        };
        *spent = spent.saturating_add(amount);
        if *spent > limit.value() / share {
            self.spent.exhausted = true;
            self.give_up(Unreadable::Limit(limit));
        }
        !self.spent.exhausted
    }

    fn nested(&mut self, body: impl FnOnce(&mut Self) -> Value) -> Value {
        let output = if self.spend(Limit::Nesting, 1) { body(self) } else { Value::unknown() };
        self.spent.nesting -= 1;
        output
    }

    fn follow_traps(&mut self) {
        for script in std::mem::take(&mut self.deferred) {
            self.nested(|shell| shell.perhaps(|shell| shell.follow_trap(&script)));
        }
    }

    fn follow_trap(&mut self, code: &str) -> Value {
        self.scope.assume_trap(code);
        self.script(code, &Value::default())
    }

    /// Follows traps, and the functions that were never called: an agent's shell may keep them.
    fn finish(&mut self) {
        self.follow_traps();
        let names: Vec<String> = self.functions.keys().cloned().collect();
        for name in names {
            if self.functions.get(&name).is_some_and(|function| !function.called) {
                let args = vec![Value::from(UNKNOWN.to_string()); 9];
                self.subshell(|shell| shell.call_function(&name, &args, &Value::default()).unwrap_or_default());
            }
        }
    }
}

/// Whether `path` is a device that holds no data.
fn is_stream(path: &Path) -> bool {
    const STREAMS: &str =
        "null zero full random urandom stdin stdout stderr console kmsg tty* pts/* fd/* tcp/* udp/* cu.*";
    path.below("/dev").is_some_and(|name| crate::wildcard::listed(STREAMS, name))
        || path.below("/proc/self/fd").is_some()
}
