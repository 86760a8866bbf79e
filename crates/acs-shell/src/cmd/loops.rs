//! `for`, whose variable gets patterns for the files that it would meet.

use acs_core::call::Dialect;

use super::builtins;
use super::syntax::{self, Step};
use super::walk::Walker;
use crate::budget::Limit;
use crate::facts::Access;
use crate::placeholder::UNKNOWN;
use crate::value::Value;

impl Walker<'_> {
    pub(super) fn for_loop(&mut self, options: &[String], letter: char, set: &str, body: &[Step]) -> Value {
        let set = self.expanded(set);
        let has = |name: &str| options.iter().any(|option| option.eq_ignore_ascii_case(name));
        // The folder of `/r`, or the settings of `/f`.
        let operand = options.iter().find(|option| !option.starts_with('/') || option.len() > 2);
        let mut items = if has("/l") {
            vec![Value::some_name()]
        } else if has("/f") {
            self.lines(&set, &operand.map(|settings| settings.to_lowercase()).unwrap_or_default())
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
            // With `tokens=1,2`, the next letters get the further words.
            let further = (letter..='z').skip(1).take(if has("/f") { 3 } else { 0 });
            self.loop_variables.extend(further.map(|next| (next, item.obscured())));
            self.loop_variables.push((letter, item));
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
        let takes_part = settings.contains("tokens=") && !settings.contains("tokens=*");
        if takes_part || text.trim().is_empty() {
            return vec![text.obscured()];
        }
        text.lines().take_while(|_| self.shell.spend(Limit::Words, 1)).map(|line| text.with_text(line)).collect()
    }
}
