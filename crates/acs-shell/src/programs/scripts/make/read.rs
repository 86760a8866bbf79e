//! Reads a Makefile into its rules and variables.

use std::collections::HashSet;

use super::expand::{Assignment, Variables, split_outside_references};
use crate::budget::Limit;
use crate::facts::Source;
use crate::placeholder::{SOME_NAME, UNKNOWN};
use crate::script_files::ScriptFile;
use crate::shell::Shell;
use crate::value::Value;

pub(super) struct Makefile {
    pub(super) rules: Vec<Rule>,
    pub(super) variables: Variables,
    pub(super) phony: HashSet<String>,
    pub(super) is_one_shell: bool,
    conditionals: Vec<Conditional>,
    /// Whether a line that starts with a tab belongs to the last rule.
    is_in_rule: bool,
}

pub(super) struct Rule {
    pub(super) targets: Vec<String>,
    pub(super) prerequisites: Vec<String>,
    pub(super) recipe: Vec<RecipeLine>,
    /// The variable that `test: DB = shop_test` sets for its targets.
    pub(super) assignment: Option<Assignment>,
    pub(super) is_double_colon: bool,
    pub(super) is_conditional: bool,
}

pub(super) struct RecipeLine {
    pub(super) source: Source,
    pub(super) text: String,
    pub(super) is_conditional: bool,
}

/// An `ifeq` or its like, whose `endif` has not come yet. `None` stands for what cannot be known.
struct Conditional {
    is_taken: Option<bool>,
    /// Whether this branch or an earlier one is.
    is_any_taken: Option<bool>,
}

impl Makefile {
    pub(super) fn new(variables: Variables) -> Self {
        Self {
            rules: Vec::new(),
            variables,
            phony: HashSet::new(),
            is_one_shell: false,
            conditionals: Vec::new(),
            is_in_rule: false,
        }
    }

    pub(super) fn default_goal(&mut self, shell: &mut Shell) -> Option<String> {
        if self.variables.has(".DEFAULT_GOAL") {
            return Some(self.variables.expand(shell, "$(.DEFAULT_GOAL)").trim().to_owned());
        }
        let targets = self.rules.iter().filter(|rule| rule.assignment.is_none()).flat_map(|rule| &rule.targets);
        targets.into_iter().find(|target| !target.starts_with('.') && !target.contains('%')).cloned()
    }

    pub(super) fn read(&mut self, shell: &mut Shell, file: &ScriptFile) {
        self.variables.note_file(&file.path);
        let mut lines = logical_lines(&file.text).into_iter();
        while let Some((number, line)) = lines.next() {
            if !shell.spend(Limit::Expansion, line.len() + self.conditionals.len()) {
                return;
            }
            shell.collector.following.source = Some(file.line(number));
            if let Some(text) = line.strip_prefix('\t').filter(|_| self.is_in_rule) {
                self.add_to_recipe(file.line(number), text);
                continue;
            }
            let line = without_comment(&line);
            let line = line.trim();
            let (word, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
            if self.conditional(shell, word, rest.trim()) || line.is_empty() {
                continue;
            }
            let is_conditional = self.is_conditional();
            if word == "define" {
                let body = lines.by_ref().map(|(_, line)| line).take_while(|line| line.trim() != "endef");
                let body = body.collect::<Vec<_>>().join("\n");
                if !self.is_skipping() {
                    let name = rest.trim().trim_end_matches([' ', ':', '=']);
                    self.variables.assign(shell, &Assignment::recursive(name, body), is_conditional);
                }
            } else if !self.is_skipping() {
                shell.conditional_if(is_conditional, |shell| self.statement(shell, file.line(number), line));
            }
        }
    }

    fn is_skipping(&self) -> bool {
        self.conditionals.iter().any(|conditional| conditional.is_taken == Some(false))
    }

    fn is_conditional(&self) -> bool {
        self.conditionals.iter().any(|conditional| conditional.is_taken.is_none())
    }

    fn add_to_recipe(&mut self, source: Source, text: &str) {
        let line = RecipeLine { source, text: text.to_owned(), is_conditional: self.is_conditional() };
        if !self.is_skipping()
            && let Some(rule) = self.rules.last_mut()
        {
            rule.recipe.push(line);
        }
    }

    /// Takes in `ifeq`, `else` and their like, and says whether `word` is one.
    fn conditional(&mut self, shell: &mut Shell, word: &str, rest: &str) -> bool {
        match word {
            "ifeq" | "ifneq" | "ifdef" | "ifndef" => {
                let is_taken = self.holds(shell, word, rest);
                self.conditionals.push(Conditional { is_taken, is_any_taken: is_taken });
            }
            "else" => {
                let earlier = self.conditionals.pop().and_then(|conditional| conditional.is_any_taken);
                let own = rest.split_once(' ').map_or(Some(true), |(word, rest)| self.holds(shell, word, rest.trim()));
                self.conditionals.push(match earlier {
                    Some(true) => Conditional { is_taken: Some(false), is_any_taken: earlier },
                    Some(false) => Conditional { is_taken: own, is_any_taken: own },
                    None => Conditional { is_taken: own.filter(|holds| !holds), is_any_taken: None },
                });
            }
            "endif" => _ = self.conditionals.pop(),
            _ => return false,
        }
        true
    }

    fn holds(&mut self, shell: &mut Shell, test: &str, operands: &str) -> Option<bool> {
        if self.is_skipping() {
            return Some(false);
        }
        let is_conditional = self.is_conditional();
        let mut known = |text: &str| {
            let value = shell.conditional_if(is_conditional, |shell| self.variables.expand(shell, text));
            (!value.contains([UNKNOWN, SOME_NAME])).then(|| value.trim().to_owned())
        };
        if matches!(test, "ifdef" | "ifndef") {
            return Some(known(&format!("$({operands})"))?.is_empty() == (test == "ifndef"));
        }
        let inside = operands.strip_prefix('(')?.strip_suffix(')')?;
        let (left, right) = split_outside_references(inside, ',')?;
        Some((known(left)? == known(right)?) == (test == "ifeq"))
    }

    fn statement(&mut self, shell: &mut Shell, source: Source, line: &str) {
        self.is_in_rule = false;
        if let Some(assignment) = Assignment::parse(line) {
            return self.variables.assign(shell, &assignment, self.is_conditional());
        }
        let (word, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
        match (word, split_outside_references(line, ':')) {
            ("include" | "-include" | "sinclude", _) => self.include(shell, rest),
            ("export", None) => self.variables.export(rest),
            (_, Some((targets, rest))) => self.rule(shell, source, targets, rest),
            (_, None) => _ = self.variables.expand(shell, line),
        }
    }

    fn include(&mut self, shell: &mut Shell, names: &str) {
        for name in self.words(shell, names) {
            let path = shell.scope.resolve(&name);
            match shell.script_at(&path) {
                Some(file) => {
                    shell.in_script(file.line(1), |shell| {
                        self.read(shell, &file);
                        Value::default()
                    });
                }
                None => self.is_in_rule = false,
            }
        }
    }

    fn rule(&mut self, shell: &mut Shell, source: Source, targets: &str, rest: &str) {
        let targets = self.words(shell, targets);
        let is_double_colon = rest.starts_with(':');
        let rest = rest.trim_start_matches(':');
        let (head, inline) = split_outside_references(rest, ';').unwrap_or((rest, ""));
        let assignment = Assignment::parse(head.trim());
        // `$(OBJECTS): %.o: %.c` builds files.
        let has_prerequisites = assignment.is_none() && split_outside_references(head, ':').is_none();
        let prerequisites = if has_prerequisites { self.words(shell, head) } else { Vec::new() };
        match targets.first().map(String::as_str) {
            Some(".PHONY") => self.phony.extend(prerequisites.iter().cloned()),
            Some(".ONESHELL") => self.is_one_shell = true,
            _ => {}
        }
        let is_conditional = self.is_conditional();
        self.rules.push(Rule {
            targets,
            prerequisites,
            recipe: Vec::new(),
            assignment,
            is_double_colon,
            is_conditional,
        });
        self.is_in_rule = true;
        if !inline.is_empty() {
            self.add_to_recipe(source, inline);
        }
    }

    fn words(&mut self, shell: &mut Shell, text: &str) -> Vec<String> {
        let expanded = self.variables.expand(shell, text);
        let words: Vec<_> = expanded.split_whitespace().filter(|word| *word != "|").map(str::to_owned).collect();
        if shell.spend(Limit::Words, words.len()) { words } else { Vec::new() }
    }
}

/// Each line with those that continue it, and its number. In a recipe the `\` stays, for the shell to read.
fn logical_lines(text: &str) -> Vec<(usize, String)> {
    let mut lines: Vec<(usize, String)> = Vec::new();
    let mut is_continued = false;
    for (number, line) in (1..).zip(text.lines()) {
        match lines.last_mut().filter(|_| is_continued) {
            Some((_, start)) => {
                start.push('\n');
                start.push_str(line.strip_prefix('\t').unwrap_or(line));
            }
            None => lines.push((number, line.to_owned())),
        }
        is_continued = line.ends_with('\\');
    }
    lines
}

fn without_comment(line: &str) -> String {
    let comment = line.match_indices('#').find(|(at, _)| !line[..*at].ends_with('\\'));
    line[..comment.map_or(line.len(), |(at, _)| at)].replace("\\\n", " ").replace("\\#", "#")
}
