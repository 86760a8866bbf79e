//! The recipes that `just` would run.

mod read;

use std::collections::{HashMap, HashSet};

use acs_core::call::Platform;
use read::{Justfile, Recipe, unquoted, words};

use super::shell_files::{interpreter_of, is_shell};
use crate::budget::Limit;
use crate::options::Options;
use crate::path::Path;
use crate::placeholder::UNKNOWN;
use crate::programs::invocation::Invocation;
use crate::shell::Shell;
use crate::value::Value;

const VALUED: &str = "-f -d -E --justfile --working-directory --dotenv-path --dotenv-filename --color --shell --set";
/// With these, no recipe runs.
const DRY_RUNS: &str = "-n -l -s -e -h -V -c --dry-run --list --show --summary --dump --evaluate --variables --fmt \
    --edit --init --choose --groups --help --version --command --usage";
const NAMES: [&str; 3] = ["justfile", "Justfile", ".justfile"];

/// The values of a recipe's parameters.
type Arguments = HashMap<String, String>;

struct Run<'a> {
    justfile: &'a Justfile,
    /// Where the justfile is, where recipes run, and where `just` was started.
    own_folder: Path,
    folder: Path,
    invocation_folder: Path,
    overrides: Arguments,
    is_confirmed: bool,
    stdin: &'a Value,
    done: HashSet<(&'a str, Vec<String>)>,
}

pub(super) fn follow(call: &mut Invocation<'_>) -> Value {
    let (options, operands) = Options::leading(call.args, VALUED);
    if options.has(DRY_RUNS) {
        return Value::default();
    }
    let cwd = call.shell.scope.cwd.clone();
    let file = match options.value("-f --justfile") {
        Some(name) => call.shell.script_at(&cwd.join_word(&name.to_word())),
        None => call.shell.nearest_script(&cwd, &NAMES),
    };
    let Some(file) = file else { return Value::default() };
    let mut operands: Vec<String> = operands.iter().map(|operand| operand.text.clone()).collect();
    if let Some((name, value)) = options.value("--set").zip(operands.first_mut()) {
        *value = format!("{}={value}", name.text);
    }
    let goals = operands.split_off(operands.iter().take_while(|operand| operand.contains('=')).count());
    let overrides = operands.iter().filter_map(|operand| operand.split_once('='));
    let overrides = overrides.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();

    let follow = |shell: &mut Shell| {
        let mut justfile = Justfile::default();
        justfile.read(shell, &file);
        let own_folder = file.path.parent();
        let folder = match options.value("-d --working-directory") {
            Some(folder) => cwd.join_word(&folder.to_word()),
            None => own_folder.join(justfile.settings.get("working-directory").map_or(".", |name| unquoted(name))),
        };
        let mut run = Run {
            justfile: &justfile,
            own_folder,
            folder,
            invocation_folder: cwd,
            overrides,
            is_confirmed: options.has("--yes") || !call.stdin.is_empty(),
            stdin: call.stdin,
            done: HashSet::new(),
        };
        run.goals(shell, &goals)
    };
    call.shell.in_script(file.line(1), |shell| shell.new_process(follow))
}

impl<'a> Run<'a> {
    /// `just build deploy prod`: each recipe takes as many of the next words as it has parameters.
    fn goals(&mut self, shell: &mut Shell, mut goals: &[String]) -> Value {
        let justfile = self.justfile;
        for name in &justfile.exported {
            let value = self.term(shell, name, &Arguments::new());
            shell.scope.set(name, Value::from(value));
        }
        if goals.is_empty() {
            let marked = justfile.recipes.iter().find(|recipe| recipe.attributes.contains("[default]"));
            return marked
                .or(justfile.recipes.first())
                .map(|recipe| self.recipe(shell, recipe, &[]))
                .unwrap_or_default();
        }
        let mut output = Value::default();
        while let Some(recipe) = goals.first().and_then(|name| self.find(shell, name)) {
            let takes_all = recipe.parameters.iter().any(|parameter| parameter.starts_with(['*', '+']));
            let count = if takes_all { usize::MAX } else { recipe.parameters.len() };
            let (values, rest) = goals[1..].split_at(count.min(goals.len() - 1));
            output.inherit(&self.recipe(shell, recipe, values));
            goals = rest;
        }
        output
    }

    fn find(&self, shell: &mut Shell, name: &str) -> Option<&'a Recipe> {
        let name = self.justfile.aliases.get(name).map_or(name, String::as_str);
        let own_systems: &[&str] = match shell.place.platform {
            Platform::Windows => &["windows"],
            Platform::MacOs => &["macos", "unix"],
            _ => &["linux", "unix"],
        };
        let is_for_here = |recipe: &Recipe| {
            let names = |systems: &[&str]| systems.iter().any(|system| recipe.attributes.contains(system));
            names(own_systems) || !names(&["windows]", "macos]", "linux]", "unix]"])
        };
        let recipes = &self.justfile.recipes;
        let has_budget = shell.spend(Limit::Expansion, recipes.len());
        recipes.iter().find(|recipe| has_budget && recipe.name == name && is_for_here(recipe))
    }

    fn recipe(&mut self, shell: &mut Shell, recipe: &'a Recipe, values: &[String]) -> Value {
        if !shell.spend(Limit::Commands, 1) || !self.done.insert((&recipe.name, values.to_vec())) {
            return Value::default();
        }
        let arguments = self.arguments(shell, recipe, values);
        let mut halves = recipe.dependencies.split(|word| word == "&&");
        let asks_first = recipe.attributes.contains("confirm") && !self.is_confirmed;
        let follow = |shell: &mut Shell| {
            let mut output = self.dependencies(shell, halves.next().unwrap_or_default(), &arguments);
            output.inherit(&shell.subshell(|shell| self.body(shell, recipe, &arguments, values)));
            output.inherit(&self.dependencies(shell, halves.next().unwrap_or_default(), &arguments));
            output
        };
        shell.conditional_if(asks_first, |shell| shell.nested(follow))
    }

    fn arguments(&self, shell: &mut Shell, recipe: &Recipe, values: &[String]) -> Arguments {
        let mut arguments = Arguments::new();
        for (at, parameter) in recipe.parameters.iter().enumerate() {
            let (name, default) = parameter.split_once('=').unwrap_or((parameter, ""));
            let value = match values.get(at) {
                Some(_) if name.starts_with(['*', '+']) => values[at..].join(" "),
                Some(value) => value.clone(),
                None if default.is_empty() && !name.starts_with('*') => UNKNOWN.into(),
                None => self.expression(shell, default, &arguments),
            };
            let bare = name.trim_start_matches(['*', '+', '$']);
            if name.contains('$') || self.justfile.is_set("export") {
                shell.scope.set(bare, Value::from(value.as_str()));
            }
            arguments.insert(bare.to_owned(), value);
        }
        arguments
    }

    fn dependencies(&mut self, shell: &mut Shell, dependencies: &[String], arguments: &Arguments) -> Value {
        let mut output = Value::default();
        for dependency in dependencies {
            let words =
                words(dependency.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(dependency));
            let Some(recipe) = words.first().and_then(|name| self.find(shell, name)) else { continue };
            let values: Vec<String> = words[1..].iter().map(|word| self.term(shell, word, arguments)).collect();
            output.inherit(&self.recipe(shell, recipe, &values));
        }
        output
    }

    fn body(&self, shell: &mut Shell, recipe: &Recipe, arguments: &Arguments, values: &[String]) -> Value {
        shell.scope.cwd = match recipe.attributes.split_once("working-directory") {
            Some((_, rest)) => self.folder.join(rest.split(['"', '\'']).nth(1).unwrap_or(".")),
            None if recipe.attributes.contains("no-cd") => self.invocation_folder.clone(),
            None => self.folder.clone(),
        };
        let interpreter = recipe.body.first().and_then(|(_, line)| interpreter_of(line));
        if interpreter.is_some_and(|name| !is_shell(name)) || recipe.attributes.contains("script(") {
            return Value::default();
        }
        // With a `#!` line the body is one script. Otherwise each line has a shell of its own.
        let is_script = interpreter.is_some() || recipe.attributes.contains("[script]");
        let values: Vec<Value> = values.iter().map(|value| Value::from(value.as_str())).collect();
        let mut output = Value::default();
        for lines in recipe.body.chunk_by(|(_, line), _| is_script || line.ends_with('\\')) {
            let text: Vec<&str> = lines.iter().map(|(_, line)| line.as_str()).collect();
            let code = self.interpolate(shell, text.join("\n").trim_start_matches(['@', '-']), arguments);
            output.inherit(&shell.run_line(lines[0].0.clone(), &code, &values, self.stdin));
        }
        output
    }

    /// `text` with the value of each `{{…}}`.
    fn interpolate(&self, shell: &mut Shell, mut text: &str, arguments: &Arguments) -> String {
        let mut code = String::new();
        while let Some((before, rest)) = text.split_once("{{")
            && let Some((expression, after)) = rest.split_once("}}")
        {
            code.push_str(before);
            code.push_str(&self.expression(shell, expression, arguments));
            text = after;
        }
        code + text
    }

    /// Terms that `+` and `/` join. Anything else is unknown.
    fn expression(&self, shell: &mut Shell, expression: &str, arguments: &Arguments) -> String {
        let mut value = String::new();
        for (at, word) in words(expression).into_iter().enumerate() {
            match (at % 2, word) {
                (0, term) => value.push_str(&self.term(shell, term, arguments)),
                (_, "+") => {}
                (_, "/") => value.push('/'),
                _ => return UNKNOWN.into(),
            }
        }
        value
    }

    fn term(&self, shell: &mut Shell, term: &str, arguments: &Arguments) -> String {
        let value =
            shell.nested(|shell| self.known_term(shell, term, arguments).map_or_else(Value::unknown, Value::from));
        if shell.spend(Limit::Expansion, value.len() + 64) { value.text } else { UNKNOWN.into() }
    }

    fn known_term(&self, shell: &mut Shell, term: &str, arguments: &Arguments) -> Option<String> {
        if term.starts_with(['"', '\'']) {
            return Some(unquoted(term).to_owned());
        }
        let Some((function, inside)) = term.strip_suffix(')').and_then(|call| call.split_once('(')) else {
            let given = arguments.get(term).or(self.overrides.get(term)).cloned();
            return given
                .or_else(|| Some(self.expression(shell, self.justfile.variables.get(term)?, &Arguments::new())));
        };
        match function {
            "" | "quote" => Some(self.expression(shell, inside, arguments)),
            "justfile_directory" | "justfile_dir" => Some(Value::from(&self.own_folder).text),
            "invocation_directory" | "invocation_dir" => Some(Value::from(&self.invocation_folder).text),
            "home_directory" | "home_dir" => Some(Value::from(&shell.scope.home).text),
            "just_executable" => Some("just".to_owned()),
            "env" | "env_var" | "env_var_or_default" => {
                let (name, default) = inside.split_once(',').unzip();
                match shell.scope.get(unquoted(name.unwrap_or(inside).trim()), &shell.place).as_deref() {
                    Some([value]) => Some(value.text.clone()),
                    _ => Some(self.expression(shell, default?, arguments)),
                }
            }
            _ => None,
        }
    }
}
