//! `for`, whose variable gets patterns for the files that it would meet.

use acs_core::call::Dialect;

use super::builtins;
use super::syntax::{self, Step};
use super::walk::Walker;
use crate::budget::Limit;
use crate::facts::Access;
use crate::placeholder::{SOME_NAME, UNKNOWN};
use crate::value::Value;

impl Walker<'_> {
    pub(super) fn for_loop(&mut self, options: &[String], letter: char, set: &str, body: &[Step]) -> Value {
        let set = self.expanded(set);
        let has = |name: &str| options.iter().any(|option| option.eq_ignore_ascii_case(name));
        // The folder of `/r`, or the settings of `/f`.
        let operand = options.iter().find(|option| !option.starts_with('/') || option.len() > 2);
        let settings = operand.map(|settings| settings.to_lowercase()).unwrap_or_default();
        let mut items = if has("/l") {
            vec![Value::some_name()]
        } else if has("/f") {
            self.lines(&set, &settings)
        } else {
            syntax::words(&set, ",;=").into_iter().map(|word| set.with_text(word)).collect()
        };
        if has("/r") {
            let start = self.path(operand.map_or(".", String::as_str));
            let below = |name: &Value| Value::from(format!("{}/**/{}", start.text, name.replace('"', "")));
            items = items.iter().take_while(|_| self.shell.spend(Limit::Expansion, start.len())).map(below).collect();
        }
        let mut output = Value::default();
        for item in items {
            if !self.shell.spend(Limit::Commands, 1) {
                break;
            }
            let is_open = item.contains(UNKNOWN);
            let outer = self.loop_variables.len();
            let values = if has("/f") { tokens(&item, &settings) } else { vec![item] };
            self.loop_variables.extend((letter..='z').zip(values));
            output.push(&self.perhaps_if(is_open, |walker| walker.list(body, &Value::default())));
            self.loop_variables.truncate(outer);
        }
        output
    }

    /// What `for /f` reads: the output of a command in quotes, a string, or a file.
    fn lines(&mut self, set: &Value, settings: &str) -> Vec<Value> {
        let (command_quote, string_quote) = if settings.contains("usebackq") { ('`', '\'') } else { ('\'', '"') };
        let set = set.with_text(set.trim());
        let text = if set.starts_with(command_quote) {
            let command = set.trim_matches(command_quote);
            self.shell.nested(|shell| shell.subshell(|shell| shell.script(Dialect::Cmd, command, &Value::default())))
        } else if set.starts_with(string_quote) {
            set.with_text(set.trim_matches(string_quote))
        } else {
            let file = builtins::path(self.shell, &set);
            let index = self.shell.begin(Vec::new());
            self.shell.touch(index, Access::Load, &file, false);
            self.shell.contents(&file, false)
        };
        if text.trim().is_empty() {
            return vec![text.obscured()];
        }
        text.lines().take_while(|_| self.shell.spend(Limit::Words, 1)).map(|line| text.with_text(line)).collect()
    }
}

/// The parts of `line` that the loop's letters get: `a` and `b c` of `a b c` with `tokens=1,*`.
fn tokens(line: &Value, settings: &str) -> Vec<Value> {
    const MOST_TOKENS: usize = 31;
    let settings = settings.trim_matches('"');
    let after = |key: &str| settings.split_once(key).map(|(_, rest)| rest);
    let wanted = after("tokens=").and_then(|rest| rest.split(' ').next());
    if line.contains([UNKNOWN, SOME_NAME, '*']) {
        // What `dir /b` prints is a pattern, which stands for whole names.
        let first = if matches!(wanted, None | Some("*")) { line.clone() } else { line.obscured() };
        return [vec![first], vec![line.obscured(); 3]].concat();
    }
    // A blank is a delimiter only at the very end, as in `delims=, `.
    let delimiters = after("delims=").map_or(" \t", |rest| match rest.split_once(' ') {
        Some((delimiters, more)) if !more.is_empty() => delimiters,
        _ => rest,
    });
    let is_delimiter = |c: char| delimiters.contains(c);
    let wanted = wanted.unwrap_or("1");
    let mut numbers = Vec::new();
    for range in wanted.trim_end_matches(['*', ',']).split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        if let (Ok(first), Ok(last)) = (first.parse::<usize>(), last.parse::<usize>()) {
            numbers.extend(first..=last.min(MOST_TOKENS));
        }
    }
    let mut values = Vec::new();
    let mut rest = line.trim_start_matches(is_delimiter);
    for number in 1..=numbers.iter().copied().max().unwrap_or(0) {
        let (token, more) = rest.split_once(is_delimiter).unwrap_or((rest, ""));
        if numbers.contains(&number) {
            values.push(line.with_text(token));
        }
        rest = more.trim_start_matches(is_delimiter);
    }
    if wanted.ends_with('*') {
        values.push(line.with_text(rest));
    }
    values
}
