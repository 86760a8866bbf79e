//! The recipes that `make` would run.

mod expand;
mod read;

use std::collections::HashSet;

use expand::Variables;
use read::{Makefile, Rule};

use crate::budget::Limit;
use crate::disk::Entry;
use crate::options::Options;
use crate::programs::invocation::Invocation;
use crate::script_files::ScriptFile;
use crate::shell::Shell;
use crate::value::Value;

const VALUED: &str = "-C -f -I -o -W --directory --file --makefile --include-dir --old-file --what-if";
/// With these, no recipe runs.
const DRY_RUNS: &str = "-n -q -t -v -h --dry-run --just-print --recon --question --touch --version --help";
const NAMES: [&str; 3] = ["GNUmakefile", "Makefile", "makefile"];

pub(super) fn follow(call: &mut Invocation<'_>) -> Value {
    let options = Options::parse(call.args, VALUED);
    if options.has(DRY_RUNS) {
        return Value::default();
    }
    let mut folder = call.shell.scope.cwd.clone();
    for step in options.values("-C --directory") {
        folder = folder.join_word(&step.to_word());
    }
    let named: Vec<_> = options.values("-f --file --makefile").map(|name| folder.join_word(&name.to_word())).collect();
    let files: Vec<ScriptFile> = if named.is_empty() {
        Vec::from_iter(NAMES.iter().find_map(|name| call.shell.script_at(&folder.join(name))))
    } else {
        named.iter().filter_map(|path| call.shell.script_at(path)).collect()
    };
    let Some(first) = files.first() else { return Value::default() };
    let follow = |shell: &mut Shell| {
        shell.scope.cwd = folder;
        run(shell, &files, &options, call.stdin)
    };
    call.shell.in_script(first.line(1), |shell| shell.new_process(follow))
}

fn run(shell: &mut Shell, files: &[ScriptFile], options: &Options<'_>, stdin: &Value) -> Value {
    // The number is that of `-j 4`.
    let operands = options.operands.iter().filter(|operand| operand.parse::<u32>().is_err());
    let (overrides, goals): (Vec<&str>, Vec<&str>) =
        operands.map(|word| word.text.as_str()).partition(|word| word.contains('='));
    let mut makefile = Makefile::new(Variables::new(shell, &overrides, &goals));
    files.iter().for_each(|file| makefile.read(shell, file));
    let default_goal = makefile.default_goal(shell);
    let goals = if goals.is_empty() { Vec::from_iter(default_goal.as_deref()) } else { goals };
    makefile.variables.export_to(shell);

    let Makefile { rules, variables, phony, is_one_shell, .. } = makefile;
    let target_count = rules.iter().map(|rule| 1 + rule.targets.len()).sum();
    let remakes_all = options.has("-B --always-make");
    let mut build =
        Build { rules: &rules, target_count, variables, phony, is_one_shell, remakes_all, stdin, made: HashSet::new() };
    let mut output = Value::default();
    for goal in goals {
        output.inherit(&build.make(shell, goal));
    }
    output
}

struct Build<'a> {
    rules: &'a [Rule],
    target_count: usize,
    variables: Variables,
    phony: HashSet<String>,
    is_one_shell: bool,
    remakes_all: bool,
    stdin: &'a Value,
    /// Each target that was followed, and whether it was conditional then.
    made: HashSet<(String, bool)>,
}

impl<'a> Build<'a> {
    fn make(&mut self, shell: &mut Shell, target: &str) -> Value {
        let is_conditional = shell.collector.following.may_be_left_out();
        let is_new =
            !self.made.contains(&(target.to_owned(), false)) && self.made.insert((target.to_owned(), is_conditional));
        if !is_new || !shell.spend(Limit::Expansion, 16 + self.target_count / 4) {
            return Value::default();
        }
        let rules = self.rules_for(shell, target);
        shell.nested(|shell| {
            let assignments =
                rules.iter().filter_map(|(rule, _)| Some((rule.assignment.as_ref()?, rule.is_conditional)));
            let assignments: Vec<_> = assignments.collect();
            let outer_variables = (!assignments.is_empty()).then(|| self.variables.copy(shell));
            for (assignment, is_conditional) in assignments {
                self.variables.assign(shell, assignment, is_conditional);
            }
            let mut output = Value::default();
            for (rule, stem) in &rules {
                for prerequisite in &rule.prerequisites {
                    let name = prerequisite.replacen('%', stem, 1);
                    output.inherit(&shell.conditional_if(rule.is_conditional, |shell| self.make(shell, &name)));
                }
            }
            for (rule, stem) in rules.iter().filter(|(rule, _)| !rule.recipe.is_empty()) {
                let may_be_current = self.may_be_up_to_date(shell, target);
                output.inherit(&shell.conditional_if(may_be_current, |shell| self.recipe(shell, rule, target, stem)));
            }
            if let Some(outer_variables) = outer_variables {
                self.variables = outer_variables;
            }
            output
        })
    }

    /// The rules for `target`, each with what its `%` stands for.
    fn rules_for(&self, shell: &Shell, target: &str) -> Vec<(&'a Rule, String)> {
        let named = self.rules.iter().filter(|rule| rule.targets.iter().any(|own| own == target));
        let mut rules: Vec<_> = named.map(|rule| (rule, String::new())).collect();
        // A later recipe takes the place of an earlier one, except with `::`.
        let replaces = |rule: &Rule| !rule.recipe.is_empty() && !rule.is_conditional && !rule.is_double_colon;
        if let Some(last) = rules.iter().rposition(|(rule, _)| replaces(rule)) {
            let later = rules.split_off(last);
            rules.retain(|(rule, _)| rule.recipe.is_empty());
            rules.extend(later);
        }
        // `db-%:` names tasks. `%.o: %.c` only builds files, and there may be thousands.
        let is_task = !target.contains(['.', '/']) && !self.may_be_up_to_date(shell, target);
        if is_task && rules.iter().all(|(rule, _)| rule.recipe.is_empty()) {
            rules.extend(self.rules.iter().filter(|rule| !rule.recipe.is_empty()).find_map(|rule| {
                let stem = rule.targets.iter().find_map(|pattern| expand::stem(pattern, target))?;
                (stem != target).then(|| (rule, stem.to_owned()))
            }));
        }
        rules
    }

    fn may_be_up_to_date(&self, shell: &Shell, target: &str) -> bool {
        let is_forced = self.remakes_all || self.phony.contains(target);
        !is_forced && shell.collector.look(&shell.scope.resolve(target)) != Entry::Absent
    }

    fn recipe(&mut self, shell: &mut Shell, rule: &Rule, target: &str, stem: &str) -> Value {
        self.variables.set_automatic(target, &rule.prerequisites, stem);
        let mut lines = Vec::new();
        for line in &rule.recipe {
            shell.collector.following.source = Some(line.source.clone());
            let text = shell.conditional_if(line.is_conditional, |shell| self.variables.expand(shell, &line.text));
            // A variable from `define` may hold several lines, each with its own `@` or `-`.
            let unprefixed: Vec<&str> = text.lines().scan(false, without_prefix).collect();
            lines.push((line, unprefixed.join("\n")));
        }
        if self.is_one_shell && lines.iter().all(|(line, _)| !line.is_conditional) {
            let texts: Vec<&str> = lines.iter().map(|(_, text)| text.as_str()).collect();
            lines = vec![(&rule.recipe[0], texts.join("\n"))];
        }
        let mut output = Value::default();
        for (line, text) in lines {
            let follow = |shell: &mut Shell| shell.run_line(line.source.clone(), &text, &[], self.stdin);
            output.inherit(&shell.conditional_if(line.is_conditional, follow));
        }
        output
    }
}

/// A recipe's line without `@`, `-` and `+`, unless it continues the one before.
fn without_prefix<'t>(is_continued: &mut bool, line: &'t str) -> Option<&'t str> {
    let continues = std::mem::replace(is_continued, line.ends_with('\\'));
    Some(if continues { line } else { line.trim_start_matches(['@', '-', '+', ' ', '\t']) })
}
