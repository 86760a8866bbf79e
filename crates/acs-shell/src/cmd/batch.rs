//! The order in which statements run: labels, `goto`, `call :label` and `exit`.
//!
//! Only in a file that was read from the disk is a jump taken. Any other text is followed from top to bottom.

use super::syntax;
use super::variables::Expansion;
use super::walk::Walker;
use crate::budget::Limit;
use crate::jump::Jump;
use crate::value::Value;
use crate::wildcard::listed;

/// A jump to one of these is a guard, and casts no doubt on the next line: `if errorlevel 1 goto failed`.
const ENDINGS: &str = "eof end* done exit* quit finish* *err* *fail* usage help abort*";

impl Walker<'_> {
    /// Follows the statements from the byte `start` on, and then perhaps those that only an open jump leads to.
    pub(super) fn run_from(&mut self, start: usize, stdin: &Value) -> Value {
        let mut open = Vec::new();
        let mut output = self.statements(start, stdin, &mut open);
        let mut next = 0;
        while let Some(&start) = open.get(next) {
            self.shell.collector.following.leaving = None;
            output.push(&self.perhaps_if(true, |walker| walker.statements(start, stdin, &mut open)));
            next += 1;
        }
        output
    }

    /// `goto`, `exit` and `shift`.
    pub(super) fn jump(&mut self, name: &str, rest: &str) -> Value {
        if name == "shift" {
            self.argv.iter_mut().filter(|argv| argv.len() > 1).for_each(|argv| _ = argv.remove(1));
        } else if self.counts_lines {
            self.shell.collector.following.leaving = Some(Jump::Return);
            if name == "goto" {
                self.gotos.push((rest.trim_start_matches(':').to_lowercase(), self.branches == 0));
            }
        }
        Value::default()
    }

    /// `call :clean out`
    pub(super) fn call_label(&mut self, label: &str, arguments: &Value) -> Value {
        let (Some(start), Some(path)) = (self.find(label), self.argv.iter().flatten().next().cloned()) else {
            return Value::default();
        };
        let words = syntax::words(arguments, ",;=").into_iter().map(|word| arguments.with_text(word));
        let argv = std::iter::once(path).chain(words).collect();
        let source = self.source;
        let counts_lines = self.counts_lines;
        let output = self.shell.nested(|shell| {
            Walker { counts_lines, ..Walker::new(shell, source, Some(argv)) }.run_from(start, &Value::default())
        });
        self.shell.collector.following.leaving = None;
        output
    }

    /// Follows statements up to a certain exit. Adds to `open` where each jump that may not be taken leads.
    fn statements(&mut self, mut at: usize, stdin: &Value, open: &mut Vec<usize>) -> Value {
        let outer_branches = std::mem::take(&mut self.branches);
        let mut output = Value::default();
        let mut visited = vec![at];
        // An open jump may skip all that comes before this byte.
        let mut doubtful_until = 0;
        self.move_to(at);
        while at < self.source.len() && self.shell.collector.following.leaving.is_none() {
            let Some(length) = self.statement(at, at < doubtful_until, stdin, &mut output) else { break };
            self.line += self.source[at..at + length].matches('\n').count();
            at += length;
            for (label, is_sure) in std::mem::take(&mut self.gotos) {
                let Some(target) = self.find(&label) else { continue };
                if is_sure && !visited.contains(&target) {
                    self.shell.collector.following.leaving = None;
                    at = *visited.push_mut(target);
                    self.move_to(at);
                } else if !is_sure && target >= at && !open.contains(&target) {
                    open.push(target);
                    doubtful_until = doubtful_until.max(if listed(ENDINGS, &label) { 0 } else { target });
                }
            }
        }
        self.branches = outer_branches;
        output
    }

    /// Follows the statement at the byte `at`, and returns its length. `None` if nothing more can be read.
    fn statement(&mut self, at: usize, is_doubtful: bool, stdin: &Value, output: &mut Value) -> Option<usize> {
        let (_, length) = self.parse(&self.source[at..])?;
        let text = &self.source[at..at + length];
        let argv = self.argv.clone();
        let weight = argv.iter().flatten().map(|arg| arg.weight() + 16).sum::<usize>();
        let mut expansion = Expansion::new('%', argv.as_deref());
        // A variable that a branch has set has several values, and the statement is followed with each.
        while expansion.choice < expansion.choices {
            let earlier_guesses = self.shell.collector.following.guesses;
            let first = self.shell.collector.facts.commands.len();
            let expanded = expansion.apply(self.shell, text);
            let is_guessed = self.shell.collector.following.guesses != earlier_guesses;
            let is_open = is_doubtful || expansion.choices > 1;
            let mut rest = expanded.text.as_str();
            while !rest.is_empty() {
                let (list, taken) = self.parse(rest)?;
                let mut printed = self.perhaps_if(is_open, |walker| walker.list(&list, stdin));
                if !printed.is_empty() {
                    printed.inherit(&expanded);
                }
                output.push(&printed);
                rest = &rest[taken..];
            }
            if is_guessed {
                self.shell.doubt_files_from(first);
            }
            expansion.choice += 1;
        }
        self.shell.spend(Limit::Expansion, weight).then_some(length)
    }

    fn parse(&mut self, text: &str) -> Option<(syntax::List, usize)> {
        match syntax::statement(text, self.line) {
            Ok((list, length)) => self.shell.spend(Limit::Expansion, length * 4 + 16).then_some((list, length)),
            Err(why) => {
                self.shell.collector.give_up(why);
                None
            }
        }
    }

    fn move_to(&mut self, at: usize) {
        self.line = 1 + self.source[..at].matches('\n').count();
    }

    /// The byte at which the line `:label` starts.
    fn find(&mut self, label: &str) -> Option<usize> {
        if !self.shell.spend(Limit::Expansion, self.source.len()) {
            return None;
        }
        let mut at = 0;
        for line in self.source.split_inclusive('\n') {
            let name = line.trim_start().strip_prefix(':').and_then(|rest| rest.split_whitespace().next());
            if name.is_some_and(|name| name.eq_ignore_ascii_case(label)) {
                return Some(at);
            }
            at += line.len();
        }
        None
    }
}
