//! The way in: joins the collector, the front ends and the program models for one command line.

use std::sync::Arc;

use acs_core::call::{Dialect, Platform};

use crate::budget::{Budget, Limit};
use crate::collector::Collector;
use crate::disk::{Blind, Disk};
use crate::facts::{Command, Facts, Unreadable};
use crate::jump::Jump;
use crate::links::{self, Links};
use crate::path::Path;
use crate::place::Place;
use crate::placeholder::without_placeholders;
use crate::shell::{Dispatch, Shell};
use crate::value::Value;
use crate::{cmd, posix, powershell, programs};

/// Finds the facts of commands that would run at one place.
pub struct Analyzer<'a> {
    /// Where they would run.
    pub place: &'a Place,
    /// Another folder in which they may start.
    pub other_folder: Option<Path>,
    /// What can be seen of that machine.
    pub disk: Arc<dyn Disk>,
    /// How much work each may take.
    pub budget: Budget,
}

impl<'a> Analyzer<'a> {
    /// An analyzer that goes by the text alone, with the full budget.
    pub fn new(place: &'a Place) -> Self {
        Self { place, other_folder: None, disk: Arc::new(Blind), budget: Budget::Full }
    }

    /// What a command line would do.
    pub fn line(&self, dialect: Dialect, line: &str) -> Facts {
        self.collect(line.len(), |shell| shell.script(dialect, &without_placeholders(line), &Value::default()))
    }

    /// What a program would do if it were started with these words and no shell.
    pub fn argv(&self, argv: &[&str]) -> Facts {
        let length = argv.iter().map(|word| word.len()).sum();
        self.collect(length, |shell| {
            let words: Vec<Value> = argv.iter().map(|word| Value::from(&*without_placeholders(word))).collect();
            shell.run(&words, &Value::default())
        })
    }

    /// Adds the files behind links to `command`, which a tool other than a shell runs.
    pub fn follow_links(&self, command: &mut Command) {
        for file in &mut command.files {
            let named = (&self.place.cwd, file.path.text());
            let follows_last = links::reaches_target(file.access);
            file.leads_to = Links::default().destination(&*self.disk, self.place, named, follows_last);
        }
        links::add_destinations(command);
    }

    /// The facts that `start` leads to. It returns the output that the agent would see.
    fn collect(&self, length: usize, start: impl FnOnce(&mut Shell) -> Value) -> Facts {
        let mut collector = Collector::new(Arc::clone(&self.disk), self.budget);
        if !collector.spend(Limit::Length, length) {
            return collector.facts;
        }
        let mut shell = Shell::new(self.place, collector, Dispatch { front_end, model: programs::follow });
        shell.scope.other_folders.extend(self.other_folder.clone());
        let output = shell.left_by(Jump::Exit, start);
        shell.collector.show(&output);
        shell.follow_traps();
        shell.follow_uncalled_functions();
        shell.collector.secrecy.settle(&mut shell.collector.facts.commands);
        shell.collector.facts.commands.iter_mut().for_each(links::add_destinations);
        shell.collector.facts
    }
}

/// To teach the gate another language, add its front end here.
fn front_end(shell: &mut Shell, dialect: Dialect, source: &str, stdin: &Value) -> Value {
    match dialect {
        Dialect::Posix => posix_or_powershell(shell, source, stdin),
        Dialect::PowerShell => powershell::script(shell, source, stdin),
        Dialect::Cmd => cmd::script(shell, source, stdin),
        Dialect::Other => {
            shell.collector.give_up(Unreadable::Dialect);
            // What the rules would deny in bash is denied here too.
            front_end(shell, Dialect::Posix, source, stdin)
        }
    }
}

/// A host's shell tool may be PowerShell without saying so, as `Remove-Item -Recurse ~` then shows.
fn posix_or_powershell(shell: &mut Shell, source: &str, stdin: &Value) -> Value {
    let first = shell.collector.facts.commands.len();
    let had_error = shell.collector.facts.syntax_error.is_some();
    let mut output = posix::script(shell, source, stdin);
    let platform = shell.place.platform;
    let facts = &shell.collector.facts;
    let own = facts.commands[first..].iter().filter(|command| command.started_by == shell.collector.running);
    let runs_cmdlet = own.filter_map(|command| command.argv.first()).any(|name| powershell::is_cmdlet(name, platform));
    let is_refused = facts.syntax_error.is_some() && !had_error;
    let names_cmdlet = || source.split_whitespace().any(|word| powershell::is_cmdlet(&word.to_lowercase(), platform));
    let fits_powershell = || platform == Platform::Windows && powershell::accepts(source);
    if runs_cmdlet || (is_refused && (names_cmdlet() || fits_powershell())) {
        output.inherit(&shell.subshell(|shell| powershell::script(shell, source, stdin)));
    } else if platform == Platform::Windows
        // In cmd, `"C:\out\"` is a whole string.
        && let Some(error) = shell.collector.facts.syntax_error.take_if(|_| source.contains("\\\""))
    {
        shell.collector.give_up(error);
    }
    output
}
