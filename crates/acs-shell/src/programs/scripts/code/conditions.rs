//! The conditions in Python and JavaScript that the file or its arguments settle.

use super::library::Data;
use super::program::{Program, Tokens};
use super::tokens::{Kind, Token};
use crate::placeholder::{SOME_NAME, UNKNOWN};
use crate::shell::Shell;
use crate::wildcard::listed;

/// A branch behind only one of these runs whenever it has something to destroy.
const EXISTENCE_TESTS: &str = "exists existsSync isdir isfile is_dir is_file pathExistsSync";
/// A test of one of these asks whether the user has agreed, as a prompt does.
const CONSENT_NAMES: &str = "force yes confirm* dry_run dryRun DRY_RUN apply execute";

impl<'a> Program<'a> {
    /// Follows `condition`, and says whether it holds, if that is known.
    pub(super) fn outcome(&mut self, shell: &mut Shell, condition: Tokens<'a>) -> Option<bool> {
        let words: Vec<&str> = condition.iter().map(Token::word).collect();
        let at = words.iter().position(|word| matches!(*word, "==" | "===" | "!=" | "!==" | "in"));
        let outcome = match (words.as_slice(), at) {
            _ if words.iter().any(|word| matches!(*word, "and" | "or" | "&&" | "||")) => {
                self.expression(shell, condition);
                None
            }
            (["require", ".", "main", "==" | "===", "module"] | ["import", ".", "meta", ".", "main"], _) => Some(true),
            (["__name__", "==", _], _) => Some(matches!(&condition[2].kind, Kind::Text(name) if name == "__main__")),
            (["not" | "!", ..], None) => self.truth(shell, &condition[1..]).map(|holds| !holds),
            (_, Some(at)) => self.comparison(shell, &condition[..at], words[at], &condition[at + 1..]),
            (_, None) => self.truth(shell, condition),
        };
        if outcome.is_none() && words.iter().any(|word| listed(CONSENT_NAMES, word)) {
            shell.collector.following.note_prompt();
        }
        outcome
    }

    fn truth(&mut self, shell: &mut Shell, tokens: Tokens<'a>) -> Option<bool> {
        match self.expression(shell, tokens) {
            Data::Truth(holds) => Some(holds),
            Data::Text(_) | Data::List(_) => None,
        }
    }

    /// `sys.argv[1] == "reset"` and `"--all" not in sys.argv`
    fn comparison(&mut self, shell: &mut Shell, left: Tokens<'a>, operator: &str, right: Tokens<'a>) -> Option<bool> {
        let has_not = left.last().is_some_and(|last| last.word() == "not");
        let left = self.expression(shell, &left[..left.len() - usize::from(has_not)]);
        let right = self.expression(shell, right);
        let holds = match right {
            Data::List(_) if operator == "in" => right.has(&left.text())?,
            Data::Text(text) if operator != "in" && !text.contains([UNKNOWN, SOME_NAME]) => {
                Data::Text(text).has(&left.text())?
            }
            _ => return None,
        };
        Some(holds != (has_not || operator.starts_with('!')))
    }
}

/// `if os.path.exists(path)`
pub(super) fn only_tests_existence(condition: Tokens<'_>) -> bool {
    let mut words = condition.iter().map(Token::word);
    words.clone().any(|word| listed(EXISTENCE_TESTS, word)) && !words.any(|word| listed("not ! and && == ===", word))
}
