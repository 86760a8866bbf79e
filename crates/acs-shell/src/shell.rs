//! A shell in the middle of a command line. The front ends and the program models both work through it.
//!
//! A front end reads one language, and hands each program with its expanded arguments to [`Shell::run`]. A program's
//! model records what that program does, and hands any script that it starts back to [`Shell::script`].

use std::collections::BTreeMap;

use acs_core::call::{Dialect, Platform};

use crate::budget::Limit;
use crate::collector::Collector;
use crate::disk::Entry;
use crate::facts::{Access, FileUse, Source};
use crate::jump::{Jump, Jumps};
use crate::links;
use crate::path::{Path, Root};
use crate::place::Place;
use crate::posix::syntax::tree::Function;
use crate::program_name::program_name;
use crate::scope::{Chance, Scope};
use crate::secrecy::is_secret_variable;
use crate::value::{Origin, Value};
use crate::wildcard::listed;
use crate::word::Word;

/// The devices in `/dev` that hold no data.
const STREAMS: &str = "null zero full random urandom stdin stdout stderr console kmsg tty* pts/* fd/* tcp/* udp/* cu.*";

pub(crate) struct Shell {
    pub(crate) place: Place,
    pub(crate) collector: Collector,
    pub(crate) scope: Scope,
    /// The scripts that `trap` has left to run at the end.
    pub(crate) traps: Vec<Trap>,
    pub(crate) functions: BTreeMap<String, Function>,
    pub(crate) jumps: Jumps,
    dispatch: Dispatch,
}

/// Code that `trap` has left to run later.
pub(crate) struct Trap {
    pub(crate) code: Value,
    pub(crate) source: Option<Source>,
    /// Whether it may never run, as one for `INT` or `ERR` may not.
    pub(crate) is_conditional: bool,
}

/// How a shell reaches the front ends and the models, which are built on it.
#[derive(Clone, Copy)]
pub(crate) struct Dispatch {
    /// Follows a script with its standard input, and returns its output.
    pub(crate) front_end: fn(&mut Shell, Dialect, &str, &Value) -> Value,
    /// Follows a program that has been added to the facts, and returns its output.
    pub(crate) model: fn(&mut Shell, Started<'_>) -> Value,
}

/// A program that a shell has started.
pub(crate) struct Started<'a> {
    /// Its place in the facts.
    pub(crate) index: usize,
    /// The first word, as it was written: `/usr/bin/git`.
    pub(crate) program: &'a Value,
    /// The name by which the tables know it: `git`.
    pub(crate) name: &'a str,
    pub(crate) args: &'a [Value],
    pub(crate) stdin: &'a Value,
}

impl Shell {
    pub(crate) fn new(place: &Place, collector: Collector, dispatch: Dispatch) -> Self {
        Self {
            place: place.clone(),
            collector,
            scope: Scope::new(&place.cwd, &place.home),
            traps: Vec::new(),
            functions: BTreeMap::new(),
            jumps: Jumps::default(),
            dispatch,
        }
    }

    /// Follows `source` in the current scope, and returns its output.
    pub(crate) fn script(&mut self, dialect: Dialect, source: &str, stdin: &Value) -> Value {
        (self.dispatch.front_end)(self, dialect, source, stdin)
    }

    /// Follows one program with its arguments, and returns its output.
    pub(crate) fn run(&mut self, argv: &[Value], stdin: &Value) -> Value {
        let Some((program, args)) = argv.split_first() else { return Value::default() };
        if !self.spend_on_run(argv, stdin) {
            return Value::unknown();
        }
        let name = program_name(program, self.place.platform);
        let mut words = vec![Word::of_value(&name)];
        words.extend(args.iter().map(Value::to_word));
        let index = self.begin(words);
        self.collector.command(index).program_path = program.contains('/').then(|| program.to_word());
        self.follow_model(Started { index, program, name: &name, args, stdin })
    }

    /// Records what the program `name` does as the facts of command `index`. `Move-Item a b` does what `mv a b` does.
    pub(crate) fn run_as(&mut self, index: usize, name: &str, args: &[Value], stdin: &Value) -> Value {
        if !self.spend_on_run(args, stdin) {
            return Value::unknown();
        }
        self.follow_model(Started { index, program: &name.into(), name, args, stdin })
    }

    fn spend_on_run(&mut self, words: &[Value], stdin: &Value) -> bool {
        // A program may pair its longest argument with each of the others, as `cp` does its target.
        let longest = words.iter().map(|word| word.len()).max().unwrap_or(0) + self.scope.cwd.text().weight();
        let weight = stdin.weight() + words.iter().map(|word| word.weight() + 16 + longest / 8).sum::<usize>();
        self.spend(Limit::Commands, 1) && self.spend(Limit::Expansion, weight)
    }

    fn follow_model(&mut self, started: Started<'_>) -> Value {
        self.collector.command(started.index).input = started.stdin.to_word();
        let outer = self.collector.running.replace(started.index);
        let output = self.nested(|shell| (shell.dispatch.model)(shell, started));
        self.collector.running = outer;
        output
    }

    /// Adds a command in the working directory to the facts, and returns its place there.
    pub(crate) fn begin(&mut self, argv: Vec<Word>) -> usize {
        self.collector.begin(argv, &self.scope.cwd)
    }

    /// The value of a variable that the command line has not set.
    pub(crate) fn inherited(&self, name: &str) -> Value {
        // After `KEY=$(openssl rand -hex 8) && ./serve &`, the value that is meant is the line's own.
        let is_own = || self.collector.facts.assignments.iter().any(|made| made.split('=').next() == Some(name));
        let is_secret = is_secret_variable(name) && !self.collector.following.is_in_script() && !is_own();
        if is_secret { Value::from_origin(Origin::SecretVariable) } else { Value::unknown() }
    }

    /// Counts work against a limit, and says whether it may be done.
    pub(crate) fn spend(&mut self, limit: Limit, amount: usize) -> bool {
        self.collector.spend(limit, amount)
    }

    /// Records that command `index` uses the file named `text`, and returns the record.
    pub(crate) fn touch(&mut self, index: usize, access: Access, text: &str, recursive: bool) -> Option<&mut FileUse> {
        let path = self.locate(text)?;
        let mut file = FileUse::new(path, access, recursive);
        file.is_known_absent = self.scope.absent_file.as_ref() == Some(&file.path);
        file.has_final_slash = text.ends_with('/') || text.ends_with("/.");
        file.leads_to = self.destination(text, file.has_final_slash || links::reaches_target(access));
        if let (Access::Read, Some(real)) = (access, &file.leads_to) {
            self.collector.linked_reads.insert(file.path.clone(), real.clone());
        }
        Some(self.collector.command(index).files.push_mut(file))
    }

    /// The file that `text` names, if a link makes it another than the text says.
    pub(crate) fn destination(&self, text: &str, follows_last: bool) -> Option<Path> {
        if self.scope.mounts.is_some() {
            return None;
        }
        self.collector.destination(&self.place, &self.scope.cwd, &Word::of_value(text), follows_last)
    }

    /// The file that `text` names, unless it is a stream or vanishes with its container.
    pub(crate) fn locate(&mut self, text: &str) -> Option<Path> {
        if text.is_empty() || !self.spend(Limit::Expansion, text.len() + self.scope.cwd.text().weight()) {
            return None;
        }
        let path = self.scope.resolve(text);
        if is_stream(&path) { None } else { self.scope.lasting(path) }
    }

    /// What is in the file named `text`, as far as this command line shows.
    pub(crate) fn contents(&mut self, text: &str, recursive: bool) -> Value {
        let Some(path) = self.locate(text) else { return self.written(text).unwrap_or_default() };
        let on_disk = || Value { verbatim: vec![path.clone()], ..Value::unknown() };
        let mut contents = self.written(text).unwrap_or_else(on_disk);
        contents.inherit(&Value::from_origin(Origin::File { path, recursive }));
        contents
    }

    /// What this command line has put in the file named `text`.
    pub(crate) fn written(&mut self, text: &str) -> Option<Value> {
        if !self.collector.has_written() {
            return None;
        }
        self.collector.written(&self.scope.resolve(text))
    }

    pub(crate) fn remember(&mut self, text: &str, contents: Value) {
        let path = self.scope.resolve(text);
        let contents = match self.surviving_contents(&path) {
            Some(earlier) if !contents.starts_with(&earlier.text) => Value::join([&earlier, &contents], "\n"),
            _ => contents,
        };
        self.collector.remember(&path, contents);
    }

    /// What may still be at `path` after a write that may be left out, as in `[ -f a.sh ] || echo ls > a.sh`.
    fn surviving_contents(&mut self, path: &Path) -> Option<Value> {
        if !self.collector.following.may_be_left_out() {
            return None;
        }
        if let Some(written) = self.collector.written(path) {
            return self.collector.following.is_in_script().then_some(written);
        }
        (self.collector.look(path) == Entry::File).then(|| Value { verbatim: vec![path.clone()], ..Value::unknown() })
    }

    /// Runs `body` and then forgets its changes to variables and the working directory.
    pub(crate) fn subshell(&mut self, body: impl FnOnce(&mut Self) -> Value) -> Value {
        if !self.spend(Limit::Expansion, self.scope.weight()) {
            return Value::unknown();
        }
        let outer_scope = self.scope.clone();
        let outer_traps = std::mem::take(&mut self.traps);
        let outer_jumps = self.jumps.len();
        let output = self.left_by(Jump::Exit, body);
        self.follow_traps();
        self.jumps.truncate(outer_jumps);
        self.scope = outer_scope;
        self.traps = outer_traps;
        output
    }

    /// Follows `body` one level deeper. All recursion goes through here, which bounds the stack.
    pub(crate) fn nested(&mut self, body: impl FnOnce(&mut Self) -> Value) -> Value {
        let output = if self.spend(Limit::Nesting, 1) { body(self) } else { Value::unknown() };
        self.collector.leave_level();
        output
    }

    /// Follows `body`, which `jump` leaves early. After `f() { test || return; d=/tmp/a; }; f`, `d` may be unchanged.
    pub(crate) fn left_by(&mut self, jump: Jump, body: impl FnOnce(&mut Self) -> Value) -> Value {
        let outer_jumps = self.jumps.len();
        let output = body(self);
        self.collector.following.leaving.take_if(|taken| *taken == jump || jump == Jump::Exit);
        self.jumps.land(jump, outer_jumps, &mut self.scope, &self.place);
        output
    }

    /// Where `program` may well be installed. All that matters is that it is on `PATH`, outside the project.
    pub(crate) fn installed(&self, program: &str) -> Value {
        if self.place.platform != Platform::Windows || self.scope.home.root() == Root::Posix {
            return Value::from(format!("/usr/local/bin/{program}"));
        }
        Value::from(format!("{}/.local/bin/{program}", Value::from(&self.scope.home).text))
    }

    /// Follows `body`, which may not run at all.
    pub(crate) fn perhaps(&mut self, body: impl FnOnce(&mut Self) -> Value) -> Value {
        let before = self.copy_of_scope();
        let output = body(self);
        self.scope.merge(before, Chance::Possible, &self.place);
        output
    }

    /// A copy of the scope, or an empty one once the budget is spent.
    pub(crate) fn copy_of_scope(&mut self) -> Scope {
        if self.spend(Limit::Expansion, self.scope.weight()) {
            self.scope.clone()
        } else {
            Scope::new(&self.place.cwd, &self.place.home)
        }
    }

    pub(crate) fn follow_traps(&mut self) {
        for trap in std::mem::take(&mut self.traps) {
            self.nested(|shell| shell.perhaps(|shell| shell.follow_trap(&trap)));
        }
    }

    pub(crate) fn follow_trap(&mut self, trap: &Trap) -> Value {
        self.scope.assume_trap(&trap.code);
        let follow = |shell: &mut Self| shell.script(Dialect::Posix, &trap.code, &Value::default());
        let output = self.back_at(trap.source.clone(), |shell| shell.conditional_if(trap.is_conditional, follow));
        self.collector.following.leaving = None;
        output
    }
}

fn is_stream(path: &Path) -> bool {
    let is_device = path.below_system_folder("/dev").is_some_and(|name| listed(STREAMS, name));
    let is_windows_device = matches!(path.root(), Root::Drive(_) | Root::Unc)
        && ["nul", "con"].iter().any(|name| path.name().eq_ignore_ascii_case(name));
    is_device || is_windows_device || path.below_system_folder("/proc/self/fd").is_some()
}
