//! Lists and conditionals: which commands may have run by the time that another does.

use super::conditions::{both, either};
use super::syntax::tree::{Arm, CaseArm, Kind, List, Part, Pipeline, Script, Word};
use crate::facts::RunsAfter;
use crate::jump::Jump;
use crate::scope::{Chance, Scope};
use crate::shell::Shell;
use crate::value::Value;
use crate::wildcard::listed;

/// Commands that are run to learn whether something is so.
const TESTS: &str = "[ test false grep egrep rg cmp diff which type command hash pgrep read";
/// The usual names of a script's own tests.
const TEST_NAMES: &str = "is_* has_* have_* should_* need* confirm* ask* *_exists *_enabled";
/// Commands that prepare for the next. They seldom fail, so `mkdir a && cd a; rm *` is taken to run in `a`.
const PREPARATIONS: &str =
    "cd pushd popd mkdir mktemp rm cp mv ln touch tar unzip echo printf true : export set source .";
/// The same for subcommands: `git clone`.
const PREPARING_VERBS: &str = "clone init worktree";

/// What the shell is like if a command has failed, and the chance of that.
struct Failure {
    scope: Scope,
    chance: Chance,
    /// Whether the command succeeds, if that is known.
    outcome: Option<bool>,
}

impl Shell {
    /// Remembers the shell as it is now, if `program` is a jump.
    pub(super) fn note_jump(&mut self, program: &str, args: &[Value]) {
        let count = args.first().and_then(|count| count.parse().ok()).unwrap_or(1);
        let (jump, levels) = match program {
            "exit" if !self.functions.contains_key(program) => (Jump::Exit, 1),
            "return" => (Jump::Return, 1),
            "break" => (Jump::Break, count),
            "continue" => (Jump::Continue, count),
            _ => return,
        };
        let scope = self.copy_of_scope();
        self.jumps.add(jump, levels, scope);
        self.scope.has_exited |= jump == Jump::Exit;
        if self.collector.following.is_in_script() {
            self.collector.following.leaving = Some(jump);
        }
    }

    pub(super) fn walk(&mut self, script: &[List], stdin: &Value) -> Value {
        self.nested(|shell| {
            let mut output = Value::default();
            script.iter().for_each(|list| output.push(&shell.list(list, stdin)));
            output
        })
    }

    pub(super) fn if_arms(&mut self, arms: &[Arm], stdin: &Value) -> Value {
        let arms = arms.iter().map(|arm| (&arm.condition, &arm.body));
        self.choice(arms, stdin, |shell, condition, output| shell.condition(condition, stdin, output))
    }

    pub(super) fn case_arms(&mut self, subject: &Word, arms: &[CaseArm], falls_through: bool, stdin: &Value) -> Value {
        let text = self.operand(subject).filter(|_| !falls_through);
        if text.is_none() {
            self.collector.following.note_open_test();
        }
        self.fields(subject);
        let arms = arms.iter().map(|arm| (&arm.patterns, &arm.body));
        self.choice(arms, stdin, |shell, patterns, _| {
            let matches = shell.matches_any(text.as_deref(), patterns);
            shell.all_fields(patterns);
            (shell.copy_of_scope(), matches)
        })
    }

    /// Each arm runs if those before it have not. `test` follows an arm's condition, as [`Self::condition`] does.
    fn choice<'a, T>(
        &mut self,
        arms: impl Iterator<Item = (T, &'a Script)>,
        stdin: &Value,
        test: impl Fn(&mut Self, T, &mut Value) -> (Scope, Option<bool>),
    ) -> Value {
        let mut output = Value::default();
        let mut outcomes = Vec::new();
        let mut is_open = false;
        for (condition, body) in arms {
            if self.collector.facts.is_over_budget {
                break;
            }
            let (otherwise, holds) = self.conditional_if(is_open, |shell| test(shell, condition, &mut output));
            if holds == Some(false) {
                self.scope = otherwise;
                continue;
            }
            is_open |= holds.is_none();
            output.push(&self.conditional_if(is_open, |shell| shell.walk(body, stdin)));
            outcomes.push(std::mem::replace(&mut self.scope, otherwise));
            if holds == Some(true) {
                break;
            }
        }
        let mut outcomes = outcomes.into_iter();
        if let Some(first) = outcomes.next() {
            self.scope = first;
        }
        outcomes.for_each(|outcome| self.scope.merge(outcome, Chance::Likely, &self.place));
        output
    }

    fn list(&mut self, list: &List, stdin: &Value) -> Value {
        if self.collector.following.leaving.is_some() {
            return Value::default();
        }
        let follow = |shell: &mut Self| match list.pipelines.as_slice() {
            [only] => {
                // As the last line of a recipe or a function, `[ "$answer" = y ]` is a guard.
                let words = plain_words(only);
                if chance_of_failure(only, &words) == Chance::Likely {
                    shell.note_outcome(only);
                }
                let left = words.first().filter(|program| listed("cd pushd", program)).map(|_| shell.scope.cwd.clone());
                let output = shell.pipeline(only, stdin);
                if let Some(left) = left {
                    shell.note_failed_cd(left);
                }
                output
            }
            pipelines => {
                let mut output = Value::default();
                if let Some(failure) = shell.and_or(pipelines, stdin, &mut output) {
                    shell.scope.merge(failure.scope, failure.chance, &shell.place);
                }
                output
            }
        };
        if !list.is_background {
            return follow(self);
        }
        let first = self.collector.facts.commands.len();
        let output = self.subshell(follow);
        self.collector.background_jobs.push(first..self.collector.facts.commands.len());
        output
    }

    /// Leaves the shell as it is if `condition` holds, and returns it as it is otherwise, with whether it holds.
    fn condition(&mut self, condition: &Script, stdin: &Value, output: &mut Value) -> (Scope, Option<bool>) {
        let mut failure = None;
        if let Some((last, earlier)) = condition.split_last() {
            let mut own_output = self.walk(earlier, stdin);
            self.nested(|shell| {
                failure = shell.and_or(&last.pipelines, stdin, &mut own_output);
                Value::default()
            });
            output.inherit(&own_output);
        }
        failure.map_or_else(|| (self.copy_of_scope(), Some(true)), |failure| (failure.scope, failure.outcome))
    }

    /// Leaves the shell as it is if the list succeeds, and returns it as it is if the list fails.
    fn and_or(&mut self, pipelines: &[Pipeline], stdin: &Value, output: &mut Value) -> Option<Failure> {
        let mut failure: Option<Failure> = None;
        let outer = self.collector.following.runs_after;
        let mut first_to_succeed = self.collector.facts.commands.len();
        for (at, pipeline) in pipelines.iter().enumerate() {
            // In `a || b && c` and in `! a && c`, the `c` runs although `a` has failed.
            if pipelines[..at].last().is_some_and(|last| last.is_fallback || last.is_negated) {
                first_to_succeed = self.collector.facts.commands.len();
            }
            self.collector.following.runs_after = match at {
                0 => outer,
                _ if pipeline.is_fallback => RunsAfter::Failure,
                _ => RunsAfter::SuccessFrom(first_to_succeed),
            };
            // Merging takes time for each variable, even where no command is followed any more.
            if self.collector.facts.is_over_budget {
                break;
            }
            let Some(earlier) = failure.take() else {
                failure = Some(self.attempt(pipeline, stdin, output));
                continue;
            };
            if earlier.outcome == Some(pipeline.is_fallback) || self.collector.following.leaving.is_some() {
                failure = Some(earlier);
                continue;
            }
            if earlier.outcome.is_some() {
                if pipeline.is_fallback {
                    self.scope = earlier.scope;
                }
                failure = Some(self.attempt(pipeline, stdin, output));
                continue;
            }
            if !pipeline.is_fallback {
                let follows_test = earlier.chance == Chance::Likely || is_named_as_test(&pipelines[at - 1]);
                let later = self.conditional_if(follows_test, |shell| shell.attempt(pipeline, stdin, output));
                // The rest of the script is there for when `make && exit` does not exit.
                self.collector.following.leaving = None;
                let outcome = both(None, later.outcome);
                failure = Some(Failure { outcome, ..self.either(earlier, later) });
                continue;
            }
            let folder = earlier.scope.cwd.clone();
            let success = std::mem::replace(&mut self.scope, earlier.scope);
            let earlier_jumps = self.jumps.len();
            let later = self.conditional_if(true, |shell| shell.attempt(pipeline, stdin, output));
            self.jumps.limit_chance(earlier_jumps, earlier.chance);
            // Whoever writes `cd a || cd b` expects either.
            let chance = if self.scope.cwd == folder { earlier.chance } else { earlier.chance.max(Chance::Possible) };
            let recovered = std::mem::replace(&mut self.scope, success);
            self.scope.merge(recovered, chance, &self.place);
            failure = Some(Failure { chance: later.chance.min(chance), outcome: either(None, later.outcome), ..later });
        }
        self.collector.following.runs_after = outer;
        failure
    }

    /// Follows one pipeline, and returns the shell as it is if that fails.
    fn attempt(&mut self, pipeline: &Pipeline, stdin: &Value, output: &mut Value) -> Failure {
        let words = plain_words(pipeline);
        // A `cd` that fails has gone nowhere. Any other command may have done its work first.
        let changes_folder = words.first().is_some_and(|program| listed("cd pushd popd", program));
        let before = changes_folder.then(|| self.copy_of_scope());
        let outcome = self.note_outcome(pipeline);
        output.push(&self.pipeline(pipeline, stdin));
        let mut scope = before.unwrap_or_else(|| self.copy_of_scope());
        let mut chance = chance_of_failure(pipeline, &words);
        if pipeline.is_negated {
            std::mem::swap(&mut self.scope, &mut scope);
            chance = Chance::Likely;
        }
        if let Some((file, holds_if_absent)) = self.tested_file(pipeline) {
            let without_it = if holds_if_absent { &mut self.scope } else { &mut scope };
            without_it.absent_file = Some(file);
        }
        Failure { scope, chance, outcome }
    }

    /// Whether `pipeline` succeeds. If that is open, it may be the test of a prompt's answer.
    fn note_outcome(&mut self, pipeline: &Pipeline) -> Option<bool> {
        let outcome = self.outcome(pipeline);
        if outcome.is_none() {
            self.collector.following.note_open_test();
        }
        outcome
    }

    fn either(&self, one: Failure, other: Failure) -> Failure {
        let (mut likelier, rarer) = if other.chance > one.chance { (other, one) } else { (one, other) };
        if likelier.chance == Chance::Likely {
            likelier.scope.fill_in(&rarer.scope, &self.place);
        }
        likelier.scope.merge(rarer.scope, rarer.chance.min(Chance::Possible), &self.place);
        likelier
    }
}

/// The first two words of the pipeline's last command, as far as they are written out.
fn plain_words(pipeline: &Pipeline) -> Vec<&str> {
    let Some(Kind::Simple { words, .. }) = pipeline.commands.last().map(|command| &command.kind) else {
        return Vec::new();
    };
    let plain = words.iter().take(2).map(|word| match word.as_slice() {
        [Part::Bare(text)] => text.as_str(),
        _ => "",
    });
    plain.collect()
}

/// `is_ci && …`, `$CLEAN && …` and `git diff --quiet && …`
fn is_named_as_test(pipeline: &Pipeline) -> bool {
    match plain_words(pipeline)[..] {
        [""] | ["git", "diff" | "rev-parse" | "show-ref"] => true,
        [program, ..] => listed(TEST_NAMES, program),
        [] => false,
    }
}

fn chance_of_failure(pipeline: &Pipeline, words: &[&str]) -> Chance {
    match (pipeline.commands.last().map(|command| &command.kind), words) {
        (Some(Kind::Test(_) | Kind::Arithmetic(_)), _) => Chance::Likely,
        (_, [program, ..]) if listed(TESTS, program) => Chance::Likely,
        (_, [program, ..]) if listed(PREPARATIONS, program) => Chance::Remote,
        (_, ["git", verb]) if listed(PREPARING_VERBS, verb) => Chance::Remote,
        // Only assignments.
        (Some(Kind::Simple { .. }), []) => Chance::Remote,
        _ => Chance::Possible,
    }
}
