//! `while getopts 'fd:' option`, in a script whose arguments are known.

use super::syntax::tree::{Kind, Pipeline, Script};
use crate::options::Options;
use crate::shell::Shell;
use crate::value::Value;

impl Shell {
    /// Takes a turn of `body` for each option that was given. `None` if `test` is no such use of `getopts`.
    pub(super) fn turns_over_options(&mut self, test: &Pipeline, body: &Script, stdin: &Value) -> Option<Value> {
        let Kind::Simple { words, .. } = &test.commands.first()?.kind else { return None };
        let [program, letters, variable] = words.as_slice() else { return None };
        self.operand(program).filter(|name| name == "getopts")?;
        self.argument_count()?;
        let letters = self.operand(letters)?;
        let variable = self.operand(variable)?;
        let pairs = letters.chars().zip(letters.chars().skip(1));
        let valued: String = pairs.filter(|(_, next)| *next == ':').map(|(letter, _)| format!("-{letter} ")).collect();

        let arguments = self.scope.positional.clone();
        let (options, operands) = Options::leading(&arguments, &valued);
        let mut output = Value::default();
        for (name, value) in options.given() {
            let letter = &name[1..];
            self.scope.set(&variable, Value::from(if letters.contains(letter) { letter } else { "?" }));
            self.scope.set("OPTARG", value.clone().unwrap_or_default());
            output.push(&self.turn(body, stdin));
        }
        self.scope.set("OPTIND", Value::from((1 + arguments.len() - operands.len()).to_string()));
        Some(output)
    }
}
