//! The tests in a script that its arguments or the disk settle, such as `[ "$1" = reset ]` and `[ -d out ]`.
//!
//! Each function gives `None` where the outcome is open. On the command line itself it always is.

use super::syntax::tree::{Kind, Operation, Part, Pipeline, Word};
use crate::budget::Limit;
use crate::disk::Entry;
use crate::facts::{Access, FileUse};
use crate::placeholder::{SOME_NAME, UNKNOWN};
use crate::shell::Shell;
use crate::wildcard::wildcard_match;

/// A word of a test, if it is known.
type Operand = Option<String>;

/// A longer test is left open.
const MOST_WORDS: usize = 32;

impl Shell {
    /// Whether `pipeline` succeeds.
    pub(super) fn outcome(&mut self, pipeline: &Pipeline) -> Option<bool> {
        let [command] = pipeline.commands.as_slice() else { return None };
        if !self.collector.following.is_in_script() {
            return None;
        }
        let outcome = match &command.kind {
            Kind::Test(words) => self.test(words, true),
            Kind::Arithmetic(expression) => arithmetic(&self.operand(expression)?),
            Kind::Simple { words, .. } => {
                let (program, args) = words.split_first()?;
                match self.operand(program)?.as_str() {
                    "true" | ":" => Some(true),
                    "false" => Some(false),
                    "test" => self.test(args, false),
                    "[" => self.test(args.split_last()?.1, false),
                    _ => None,
                }
            }
            _ => None,
        };
        Some(outcome? != pipeline.is_negated)
    }

    /// Whether the subject of a `case` matches one of `patterns`.
    pub(super) fn matches_any(&mut self, subject: Option<&str>, patterns: &[Word]) -> Option<bool> {
        let subject = subject?;
        patterns.iter().map(|pattern| matches(&self.operand(pattern)?, subject)).fold(Some(false), either)
    }

    /// The one text that `word` has, found without running anything.
    pub(super) fn operand(&mut self, word: &Word) -> Operand {
        if !self.collector.following.is_in_script() || !self.scope.other_positionals.is_empty() {
            return None;
        }
        if let [Part::Parameter { name, operation, .. }] = word.as_slice()
            && self.is_missing_argument(name)
        {
            return match operation {
                Operation::Plain | Operation::Alternative(_) => Some(String::new()),
                Operation::Default { word, .. } => self.operand(word),
                _ => None,
            };
        }
        if !self.is_settled(word) {
            if let [Part::Parameter { name, .. }] = word.as_slice() {
                self.collector.following.note_unset_variable(name);
            }
            return None;
        }
        let [value] = self.alternatives(word).try_into().ok()?;
        (!value.contains([UNKNOWN, SOME_NAME])).then_some(value.text)
    }

    /// How many arguments the script or function has. An unknown one, or `*.log`, may stand for any number.
    pub(super) fn argument_count(&self) -> Option<usize> {
        let arguments = &self.scope.positional;
        let is_open = arguments.iter().any(|argument| argument.contains([UNKNOWN, '*']));
        (self.collector.following.is_in_script() && !is_open).then_some(arguments.len())
    }

    /// Whether `word` ends the script, as `${1:?usage}` does when there is no argument.
    pub(super) fn lacks_argument(&self, word: &Word) -> bool {
        let is_missing = |part: &Part| match part {
            Part::Parameter { name, operation: Operation::Required, .. } => self.is_missing_argument(name),
            _ => false,
        };
        word.iter().any(is_missing)
    }

    fn is_missing_argument(&self, name: &str) -> bool {
        let position = name.parse::<usize>().ok();
        position.zip(self.argument_count()).is_some_and(|(position, count)| position > count)
    }

    /// What a variable such as `TMPDIR` usually holds is good enough for a path, and not for a test.
    fn is_settled(&self, word: &Word) -> bool {
        word.iter().all(|part| match part {
            Part::Bare(_) | Part::Quoted(_) => true,
            Part::Parameter { name, operation, .. } => {
                let is_given = !name.starts_with(char::is_alphabetic) || self.scope.assigned(name).is_some();
                let is_known = (is_given || name == "HOME") && !self.scope.is_undecided(name);
                match operation {
                    Operation::Plain | Operation::Required => is_known,
                    // `${DRY_RUN:-0}` says what it is unless someone has set it.
                    Operation::Default { word, .. } if !is_given => !word.is_empty() && self.is_settled(word),
                    Operation::Default { word, .. }
                    | Operation::TrimEnd { pattern: word, .. }
                    | Operation::TrimStart { pattern: word, .. } => is_known && self.is_settled(word),
                    Operation::Alternative(_) | Operation::Other(_) => false,
                }
            }
            Part::Substitution { .. } | Part::Process(_) | Part::Arithmetic(_) => false,
        })
    }

    fn test(&mut self, words: &[Word], has_patterns: bool) -> Option<bool> {
        // A test of a file looks through the commands so far.
        if words.len() > MOST_WORDS || !self.spend(Limit::Expansion, self.collector.facts.commands.len() / 4) {
            return None;
        }
        let operands: Vec<Operand> = words.iter().map(|word| self.operand(word)).collect();
        let operands: Vec<Option<&str>> = operands.iter().map(Option::as_deref).collect();
        if operands.contains(&Some("(")) {
            return None;
        }
        let all_of = |terms: &[Option<&str>]| {
            let terms = terms.split(|word| matches!(word, Some("&&" | "-a")));
            terms.map(|term| self.term(term, has_patterns)).fold(Some(true), both)
        };
        // In `[ "$1" = -a ]`, that is no operator.
        if let [_, Some("=" | "==" | "!="), _] | [_, _] = operands[..] {
            return self.term(&operands, has_patterns);
        }
        operands.split(|word| matches!(word, Some("||" | "-o"))).map(all_of).fold(Some(false), either)
    }

    fn term(&self, words: &[Option<&str>], has_patterns: bool) -> Option<bool> {
        match *words {
            [Some("!"), ref rest @ ..] => self.term(rest, has_patterns).map(|holds| !holds),
            [text] | [Some("-n"), text] => Some(!text?.is_empty()),
            [Some("-z"), text] => Some(text?.is_empty()),
            [Some(operator @ ("-e" | "-f" | "-d")), file] => self.file_test(operator, file?),
            [left, Some(operator @ ("=" | "==" | "!=")), right] => {
                let is_same = if has_patterns { matches(right?, left?)? } else { left? == right? };
                Some(is_same != (operator == "!="))
            }
            [left, operator, right] => compare(left?, operator?, right?),
            _ => None,
        }
    }

    /// Any earlier program may have made a file, so only one that is there settles anything.
    fn file_test(&self, operator: &str, file: &str) -> Option<bool> {
        if file.is_empty() || self.scope.mounts.is_some() || !self.scope.other_folders.is_empty() {
            return None;
        }
        let path = self.scope.resolve(file);
        let holds = match self.collector.look(&path) {
            Entry::File => operator != "-d",
            Entry::Folder => operator != "-f",
            _ => return None,
        };
        let removes =
            |used: &FileUse| matches!(used.access, Access::Delete | Access::Move) && used.path.may_hold(&path);
        let is_removed = self.collector.facts.commands.iter().flat_map(|command| &command.files).any(removes);
        (!is_removed).then_some(holds)
    }
}

/// The outcome of `a && b`.
pub(super) fn both(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    if a == Some(false) || b == Some(false) { Some(false) } else { a.and(b) }
}

/// The outcome of `a || b`.
pub(super) fn either(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    if a == Some(true) || b == Some(true) { Some(true) } else { a.and(b) }
}

fn matches(pattern: &str, text: &str) -> Option<bool> {
    if pattern.contains(['{', '(']) || pattern.contains("[:") || pattern.len().saturating_mul(text.len()) > 1 << 16 {
        return None;
    }
    // `wildcard_match` ignores letter case, and `-f` is not `-F`.
    Some(if pattern.contains(['*', '?', '[']) { wildcard_match(pattern, text) } else { pattern == text })
}

/// `(( $# ))` and `(( $# > 0 ))`.
fn arithmetic(expression: &str) -> Option<bool> {
    match expression.replace('"', "").split_whitespace().collect::<Vec<_>>()[..] {
        [number] => compare(number, "!=", "0"),
        [left, operator, right] => compare(left, operator, right),
        _ => None,
    }
}

fn compare(left: &str, operator: &str, right: &str) -> Option<bool> {
    let order = left.parse::<i64>().ok()?.cmp(&right.parse().ok()?);
    match operator {
        "-eq" | "==" => Some(order.is_eq()),
        "-ne" | "!=" => Some(order.is_ne()),
        "-lt" | "<" => Some(order.is_lt()),
        "-le" | "<=" => Some(order.is_le()),
        "-gt" | ">" => Some(order.is_gt()),
        "-ge" | ">=" => Some(order.is_ge()),
        _ => None,
    }
}
