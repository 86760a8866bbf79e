//! What can still be learned of a command that cannot be read whole, so that being unreadable gains it nothing.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use acs_core::call::Dialect;
use acs_shell::{Analyzer, Budget, Command, Unreadable};

use super::compiled::Compiled;
use super::findings::{self, Findings, Origin};
use crate::builtin::catalog::{self, Builtin};
use crate::call::AnalyzedCall;
use crate::{Ruling, builtin, explain};

/// How long its pieces are looked at.
const TIME: Duration = Duration::from_secs(1);
const SEPARATORS: [char; 7] = ['\n', ';', '&', '|', '(', ')', '`'];
/// How much of one piece is read.
const PIECE_BYTES: usize = 8 << 10;
/// How many of the pieces' commands Rego is given.
const MOST_COMMANDS: usize = 2000;
const MOST_DENIALS: usize = 20;

pub(super) struct Unread {
    why: Unreadable,
    /// The command and its working directory, in lower case and without quotes.
    pub(super) text: String,
    /// Commands that it may hold. Empty unless it is over a limit.
    pub(super) commands: Vec<Command>,
    /// The built-in denies that its pieces break, each with its subject.
    denials: Vec<(&'static Builtin, String)>,
    is_scanned_whole: bool,
}

impl Unread {
    /// `None` if the call was read whole.
    pub(super) fn of(call: &AnalyzedCall<'_>) -> Option<Self> {
        let why = call.facts.unreadable.as_ref().or(call.facts.syntax_error.as_ref())?.clone();
        let line = match call.request.command_line {
            Some(line) => line,
            None => &call.request.arguments.listed_commands().collect::<Vec<_>>().join(" "),
        };
        let unquoted = line.replace(['"', '\'', '\\'], "");
        let text = format!("{unquoted}\n{}", call.place.cwd).to_lowercase();
        let mut unread = Self { why, text, commands: Vec::new(), denials: Vec::new(), is_scanned_whole: true };
        // A line that no shell accepts hides nothing. Its text is still shown to people's rules, as its retry will be.
        if call.facts.unreadable.is_some() {
            unread.scan(call, line);
        }
        Some(unread)
    }

    pub(super) fn add_findings(&self, policy: &Compiled, all: &mut Findings<'_>) {
        let mut denials = self.denials.iter().filter(|(rule, _)| policy.enables(rule)).peekable();
        // A pause lifts asks, and must not lift a deny that is hidden behind one.
        let may_hide_deny = denials.peek().is_some() || !self.is_scanned_whole;
        let mut question = findings::of_builtin(&catalog::UNREADABLE, explain::shown(&self.why.to_string()));
        question.wording = builtin::advice::for_unreadable(&self.why);
        all.add(if may_hide_deny { Origin::Fixed } else { Origin::Builtin }, question);
        // After a syntax error a piece may be mere text, which no shell would run.
        if self.is_over_limit() {
            for (rule, subject) in denials {
                all.add(Origin::Builtin, findings::of_builtin(rule, subject.clone()));
            }
        }
    }

    fn is_over_limit(&self) -> bool {
        matches!(self.why, Unreadable::Limit(_))
    }

    /// Reads each distinct piece between two separators as a command of its own, from both ends inward.
    fn scan(&mut self, call: &AnalyzedCall<'_>, line: &str) {
        let deadline = Instant::now() + TIME;
        let mut pieces = line.split(SEPARATORS).map(str::trim).filter(|piece| !piece.is_empty());
        let mut seen = HashSet::new();
        let mut is_from_end = false;
        while let Some(piece) = if is_from_end { pieces.next_back() } else { pieces.next() } {
            is_from_end = !is_from_end;
            if !seen.insert(piece) {
                continue;
            }
            if Instant::now() >= deadline {
                self.is_scanned_whole = false;
                return;
            }
            let head = &piece[..piece.floor_char_boundary(PIECE_BYTES)];
            self.read_piece(call, head);
            if head.len() < piece.len() {
                // The padding may lie between a program and its target: `rm -rf a a a … ~`.
                let first_words = head.split_whitespace().take(3).collect::<Vec<_>>().join(" ");
                let last_words = &piece[piece.ceil_char_boundary(piece.len() - 256)..];
                let last_words = last_words.split_once(' ').map_or("", |(_, words)| words);
                self.read_piece(call, &format!("{first_words} {last_words}"));
                self.is_scanned_whole = false;
            }
        }
    }

    fn read_piece(&mut self, call: &AnalyzedCall<'_>, piece: &str) {
        let analyzer = Analyzer { budget: Budget::Small, ..Analyzer::new(&call.place) };
        let dialect = call.request.shell.filter(|dialect| *dialect != Dialect::Other).unwrap_or(Dialect::Posix);
        let mut facts = analyzer.line(dialect, piece);
        if facts.unreadable.is_some() {
            // It was cut out of a quotation or a compound command, or is itself too much.
            let bare = piece.replace(['"', '\'', '{', '}'], "");
            let words = bare.split_whitespace().skip_while(|word| ["then", "do", "else", "if", "while"].contains(word));
            self.is_scanned_whole &= !facts.is_over_budget;
            facts = analyzer.line(dialect, &words.take(64).collect::<Vec<_>>().join(" "));
        }
        for command in facts.commands {
            self.note_denials(builtin::on_command(call, &command), || command.line());
            for file in &command.files {
                self.note_denials(builtin::on_file(call, &command, file), || call.spelled(&file.path));
            }
            if self.is_over_limit() && self.commands.len() < MOST_COMMANDS {
                self.commands.push(command);
            }
        }
    }

    fn note_denials(&mut self, broken: Vec<&'static Builtin>, subject: impl Fn() -> String) {
        for rule in broken.into_iter().filter(|rule| rule.ruling() == Ruling::Deny) {
            let is_new = !self.denials.iter().any(|(known, _)| *known == rule);
            if is_new || self.denials.len() < MOST_DENIALS {
                self.denials.push((rule, explain::shown(&subject())));
            }
        }
    }
}
