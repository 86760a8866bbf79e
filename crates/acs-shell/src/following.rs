//! Where the analysis is in the scripts that a command line runs, and how sure it is to get there.

use crate::budget::{Budget, Limit, Spent};
use crate::facts::{RunsAfter, Source};
use crate::jump::Jump;
use crate::wildcard::listed;

/// How many scripts may be open at once: `make ci` runs `npm test`, which runs `./test.sh`, and so on.
const MOST_LEVELS: usize = 8;
/// After this many of a script's commands, a function is followed only if it is sure to be called.
const MOST_COMMANDS_IN_DOUBT: usize = 1000;

pub(crate) struct Following {
    /// The line that is being followed, or `None` on the command line itself.
    pub(crate) source: Option<Source>,
    /// Whether what is followed now may be left out.
    pub(crate) is_conditional: bool,
    pub(crate) runs_after: RunsAfter,
    /// The jump that a script has taken, so that nothing runs until it lands.
    pub(crate) leaving: Option<Jump>,
    pub(crate) prompt: Prompt,
    /// How often a value was used that depends on which branch ran.
    pub(crate) guesses: usize,
    /// The work done on each open script, the innermost last.
    open: Vec<Spent>,
    /// The work done on all scripts. The command line has a budget of its own.
    total: Spent,
}

/// How far a script has come with a question such as "Are you sure?".
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Prompt {
    None,
    Asked,
    /// The answer was tested, so all that follows depends on it.
    Tested,
}

impl Following {
    pub(crate) fn new(budget: Budget) -> Self {
        Self {
            source: None,
            is_conditional: false,
            runs_after: RunsAfter::Anything,
            leaving: None,
            prompt: Prompt::None,
            guesses: 0,
            open: Vec::new(),
            total: Spent::nothing_of(budget),
        }
    }

    pub(crate) fn is_in_script(&self) -> bool {
        !self.open.is_empty()
    }

    pub(crate) fn may_be_left_out(&self) -> bool {
        self.is_conditional || self.prompt == Prompt::Tested
    }

    /// Starts on a script, unless too many are open or the budget has no room for `bytes` more.
    pub(crate) fn open(&mut self, bytes: usize) -> bool {
        let has_room = self.open.len() < MOST_LEVELS && self.spend_on_all(bytes);
        if has_room {
            self.open.push(Spent::nothing_of(Budget::Script));
        }
        has_room
    }

    pub(crate) fn close(&mut self) {
        self.open.pop();
        self.leaving = None;
        if self.open.is_empty() {
            self.prompt = Prompt::None;
        }
    }

    /// Counts work against the open script, and says whether it is within the limits. `None` if the command line must
    /// count it, as it does all nesting: there is one stack.
    pub(crate) fn spend(&mut self, limit: Limit, amount: usize) -> Option<bool> {
        let script = self.open.last_mut().filter(|_| limit != Limit::Nesting)?;
        Some(script.add(limit, amount) && self.total.add(limit, amount))
    }

    /// Whether what may be left out should be, to keep the open script's budget for what is certain.
    pub(crate) fn is_sparing(&self) -> bool {
        let is_long = |script: &Spent| script.amount(Limit::Commands) > MOST_COMMANDS_IN_DOUBT;
        self.may_be_left_out() && self.open.last().is_some_and(is_long)
    }

    /// Counts `bytes` against the budget of all scripts, and says whether they are within it.
    pub(crate) fn spend_on_all(&mut self, bytes: usize) -> bool {
        self.total.add(Limit::Expansion, bytes)
    }

    pub(crate) fn move_to_line(&mut self, line: usize) {
        if let Some(source) = &mut self.source {
            source.line = line;
        }
    }

    /// Notes that a script waits for a person to type something.
    pub(crate) fn note_prompt(&mut self) {
        if self.is_in_script() && self.prompt == Prompt::None {
            self.prompt = Prompt::Asked;
        }
    }

    /// Notes the use of a variable that is not set. `[ "$CONFIRM" = yes ] || exit` is a prompt by other means.
    pub(crate) fn note_unset_variable(&mut self, name: &str) {
        if listed("CONFIRM* *_CONFIRM FORCE YES REALLY* *_SURE", &name.to_ascii_uppercase()) {
            self.note_prompt();
        }
    }

    /// Notes a test whose outcome is not known.
    pub(crate) fn note_open_test(&mut self) {
        if self.prompt == Prompt::Asked {
            self.prompt = Prompt::Tested;
        }
    }
}
