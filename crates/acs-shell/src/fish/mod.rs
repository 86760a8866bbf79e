//! Rewrites fish as POSIX shell, so that one front end follows both.
//!
//! The result is only ever analysed. It has the same commands, words and branches, and need not behave alike in
//! every detail.

mod words;

use words::Reader;

use crate::facts::Unreadable;
use crate::wildcard::listed;

/// `cd ~ && rm a` for `cd ~; and rm a`.
pub(crate) fn as_posix(source: &str) -> Result<String, Unreadable> {
    let mut reader = Reader::new(source, script);
    let text = script(&mut reader)?;
    if reader.is_at_end() { Ok(text) } else { Err(reader.expected("a command")) }
}

/// Rewrites the statements up to the end of the source, or up to the `)` of a substitution.
fn script(reader: &mut Reader<'_>) -> Result<String, Unreadable> {
    let mut writer = Writer::default();
    while let Some(statement) = reader.statement()? {
        let words: Vec<&str> = statement.words.iter().map(String::as_str).collect();
        writer.statement(&words, statement.joiner).ok_or_else(|| reader.expected("a block for this word"))?;
    }
    if writer.closers.is_empty() { Ok(writer.text) } else { Err(reader.expected("`end`")) }
}

#[derive(Default)]
struct Writer {
    text: String,
    /// What the `end` of each open block becomes.
    closers: Vec<&'static str>,
    /// The `then` or `do` that is due once the condition has ended. A later `and` still belongs to that.
    due: Option<&'static str>,
    /// Whether the last statement ended in an operator such as `|`.
    is_joined: bool,
    /// Whether the innermost `switch` has yet to get its first `case`.
    awaits_case: bool,
}

impl Writer {
    /// Writes one statement, and the operator after it. `None` if it belongs to no open block.
    fn statement<'w>(&mut self, mut words: &'w [&'w str], joiner: &str) -> Option<()> {
        match words {
            [] => return Some(()),
            [word @ ("and" | "or"), rest @ ..] if !self.text.is_empty() => {
                self.text.push_str(if *word == "and" { " && " } else { " || " });
                words = rest;
            }
            _ if self.is_joined => {}
            _ => {
                self.text.push('\n');
                self.text.extend(self.due.take());
            }
        }
        self.is_joined = false;
        while !words.is_empty() {
            words = self.start_of(words)?;
        }
        self.is_joined |= !matches!(joiner, "" | "&");
        self.text.push_str(joiner);
        Some(())
    }

    /// Writes a keyword or a whole command, and returns the words that are left.
    fn start_of<'w>(&mut self, words: &'w [&'w str]) -> Option<&'w [&'w str]> {
        let (text, rest) = match words {
            ["not", rest @ ..] => ("! ".to_owned(), rest),
            ["if", rest @ ..] => (self.open("if ", Some("then "), "fi "), rest),
            ["while", rest @ ..] => (self.open("while ", Some("do "), "done "), rest),
            ["begin", rest @ ..] => (self.open("{ ", None, "} "), rest),
            ["for", ..] => (self.open(&words.join(" "), Some("do "), "done "), &[][..]),
            ["function", name, ..] => (self.open(&format!("{name}() {{"), None, "} "), &[][..]),
            ["switch", subject] => {
                self.awaits_case = true;
                (self.open(&format!("case {subject} in"), None, "esac "), &[][..])
            }
            ["case", patterns @ ..] if self.closers.last() == Some(&"esac ") => {
                let end_of_last = if std::mem::take(&mut self.awaits_case) { "" } else { ";; " };
                (format!("{end_of_last}{})", patterns.join("|")), &[][..])
            }
            ["else", "if", rest @ ..] => {
                self.due = Some("then ");
                ("elif ".to_owned(), rest)
            }
            ["else", rest @ ..] => ("else ".to_owned(), rest),
            // Its other words are redirections.
            ["end", rest @ ..] => (self.closers.pop()?.to_owned(), rest),
            ["source"] => ("source /dev/stdin ".to_owned(), &[][..]),
            ["set", arguments @ ..] => (assignment(arguments, !self.closers.is_empty()), &[][..]),
            _ => (words.join(" ") + " ", &[][..]),
        };
        self.text.push_str(&text);
        Some(rest)
    }

    fn open(&mut self, opener: &str, due: Option<&'static str>, closer: &'static str) -> String {
        self.closers.push(closer);
        self.due = due.or(self.due);
        opener.to_owned()
    }
}

/// `dirs=(a b)` for `set -l dirs a b`.
fn assignment(arguments: &[&str], is_in_block: bool) -> String {
    let (options, operands) = arguments.split_at(arguments.iter().take_while(|word| word.starts_with('-')).count());
    let has = |letters: &[char], long: &str| {
        options
            .iter()
            .any(|option| if option.starts_with("--") { listed(long, option) } else { option.contains(letters) })
    };
    let is_name = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_redirection = |word: &&str| word.trim_start_matches(['1', '2', '&']).starts_with(['<', '>']);
    let target = operands.first().copied().unwrap_or_default();
    let (name, index) = target.split_once('[').map_or((target, None), |(name, index)| (name, Some(index)));
    match operands {
        [_, values @ ..] if is_name(name) && !has(&['q', 'e', 'S', 'n'], "--query --erase --show --names") => {
            let (values, redirections) =
                values.split_at(values.iter().position(is_redirection).unwrap_or(values.len()));
            // After `set dirs[1] a` the other elements are still there, and after a block so is what `set -l` hid.
            let is_local = is_in_block && has(&['l', 'f'], "--local --function");
            let keeps_old = index.is_some() || is_local || has(&['a', 'p'], "--append --prepend");
            let operator = if keeps_old { "+=" } else { "=" };
            // An index may hold a substitution.
            let before = index.map(|index| format!("test {index}; ")).unwrap_or_default();
            format!("{before}{name}{operator}({}) {} ", values.join(" "), redirections.join(" "))
        }
        // It changes no variable that we follow, but its words may hold substitutions.
        _ => format!("test {} ", operands.join(" ")),
    }
}
