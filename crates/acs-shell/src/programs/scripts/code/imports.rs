//! The names that a file gives to what it imports.

use super::program::{Program, Tokens};
use super::tokens::{Kind, Token};

impl<'a> Program<'a> {
    /// Reads what follows `import` or `from`: `subprocess as sp`, `{ rmSync as wipe } from "fs"`, `cp from "node:…"`.
    pub(super) fn import(&mut self, tokens: Tokens<'a>) {
        self.rename(tokens, "as");
        for names in tokens.iter().filter_map(|token| token.group('{').or(token.group('('))) {
            self.rename(names, "as");
        }
        if let [.., name, from, module] = tokens
            && from.word() == "from"
        {
            self.aliases.extend(module_name(module).map(|module| (name.word(), module)));
        }
    }

    /// Reads `cp = require("child_process")` and `{ execSync: sh } = require(…)`.
    pub(super) fn require(&mut self, target: Tokens<'a>, value: Tokens<'a>) {
        let ([target], [function, arguments]) = (target, value) else { return };
        let Some([module]) = arguments.group('(').filter(|_| function.word() == "require") else { return };
        match target.group('{') {
            Some(names) => self.rename(names, ":"),
            None => self.aliases.extend(module_name(module).map(|module| (target.word(), module))),
        }
    }

    /// `subprocess.run` for `sp.run`.
    pub(super) fn original_name(&self, name: &str) -> String {
        let (first, rest) = name.split_at(name.find('.').unwrap_or(name.len()));
        format!("{}{rest}", self.aliases.get(first).map_or(first, String::as_str))
    }

    fn rename(&mut self, tokens: Tokens<'a>, separator: &str) {
        for window in tokens.windows(3).filter(|window| window[1].word() == separator) {
            self.aliases.insert(window[2].word(), window[0].word().to_owned());
        }
    }
}

/// `fs.promises` for `"node:fs/promises"`.
pub(super) fn module_name(token: &Token<'_>) -> Option<String> {
    let Kind::Text(name) = &token.kind else { return None };
    Some(name.trim_start_matches("node:").replace("fs-extra", "fs").replace('/', "."))
}
