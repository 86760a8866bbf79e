//! What PowerShell, cmd and Windows' own programs share: how they write paths, and their command lines.

use acs_core::call::Platform;

use crate::facts::Access;
use crate::placeholder::SOME_NAME;
use crate::scope::Values;
use crate::shell::Shell;
use crate::spelling;
use crate::value::Value;
use crate::wildcard::listed;
use crate::windows_variables;

impl Shell {
    /// A path as the shared models take it, with forward slashes.
    pub(crate) fn windows_path(&self, word: &Value) -> Value {
        let text = word.replace('\\', "/");
        let is_windows = self.place.platform == Platform::Windows;
        if let Some(rest) = text.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            return word.with_text(Value::from(&self.scope.home).text + rest);
        }
        if !is_windows {
            let with_top = if is_drive(&text) { text + "/" } else { text };
            return word.with_text(spelling::as_drive_anywhere(&with_top).unwrap_or(with_top));
        }
        // `\Windows` and `/Windows` are on the current drive. `/c/Users` and `/tmp` are meant as Git Bash reads them.
        let is_git_bashs = listed("/tmp /tmp/* /dev/*", word) || spelling::drive_after_slash(word).is_some();
        if !text.starts_with('/') || is_git_bashs {
            return word.with_text(text);
        }
        let path = Value::from(&self.scope.resolve(&text.replace('/', "\\")));
        word.with_text(if text.ends_with('/') && !path.ends_with('/') { path.text + "/" } else { path.text })
    }

    /// Records a delete of `path`. Unlike a POSIX shell's, Windows' `*` also stands for names such as `.env`.
    pub(crate) fn delete_on_windows(&mut self, index: usize, path: &str, recursive: bool) {
        self.touch(index, Access::Delete, path, recursive);
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        if let Some(end) = name.strip_prefix('*').filter(|_| !folder.ends_with("**/")) {
            let end = end.trim_end_matches(".*");
            self.touch(index, Access::Delete, &format!("{folder}.{SOME_NAME}{end}"), recursive);
        }
    }

    /// The values that `$env:NAME` or `%NAME%` may have.
    pub(crate) fn windows_variable(&mut self, name: &str) -> Values {
        let name = name.to_ascii_uppercase();
        self.collector.following.guesses += usize::from(self.scope.is_undecided(&name));
        let usual = || windows_variables::usual(&name, &self.scope.home, &self.place).map(|value| [value].into());
        let known = self.scope.assigned(&name).or_else(usual).or_else(|| self.scope.get(&name, &self.place));
        known.unwrap_or_else(|| {
            self.collector.following.note_unset_variable(&name);
            [self.inherited(&name)].into()
        })
    }

    pub(crate) fn set_windows_variable(&mut self, name: &str, values: Vec<Value>) {
        let name = name.to_ascii_uppercase();
        if !self.collector.following.is_in_script() {
            let assignment = Value::from(format!("{name}={}", Value::join(&values, " ").text));
            self.collector.facts.assignments.push(assignment.to_word());
        }
        self.scope.set_all(&name, values);
    }

    /// Records that `output` goes to `file`, by a redirection or a cmdlet at `index`.
    pub(crate) fn write_output(&mut self, index: usize, file: &str, appends: bool, output: &Value) {
        if self.touch(index, if appends { Access::Append } else { Access::Overwrite }, file, false).is_none() {
            return;
        }
        self.collector.reveal(output);
        let mut contents = if appends { self.contents(file, false) } else { Value::default() };
        if !contents.is_empty() && !contents.ends_with('\n') {
            contents.text.push('\n');
        }
        contents.push(output);
        self.remember(file, contents);
    }
}

/// `D:`
pub(crate) fn is_drive(word: &str) -> bool {
    matches!(word.as_bytes(), [letter, b':'] if letter.is_ascii_alphabetic())
}

/// One line from a program's arguments, as PowerShell hands it to cmd: a word with a blank gets quotes, and the quotes
/// that are in it are not escaped.
pub(crate) fn join_command_line(args: &[Value]) -> Value {
    let quote = |arg: &Value| {
        let mut outside_quotes = arg.split('"').step_by(2);
        let needs_quotes = arg.is_empty() || outside_quotes.any(|part| part.contains([' ', '\t']));
        if needs_quotes { arg.with_text(format!("\"{}\"", arg.text)) } else { arg.clone() }
    };
    Value::join(&args.iter().map(quote).collect::<Vec<_>>(), " ")
}

/// The arguments that a program finds in its command line, by the rules of Microsoft's C library. There `\"` is a quote
/// that opens and closes nothing. The rules are in "Parsing C command-line arguments".
pub(crate) fn split_command_line(line: &Value) -> Vec<Value> {
    let mut args = Vec::new();
    let mut word: Option<String> = None;
    let mut is_quoted = false;
    let mut backslashes = 0;
    let mut characters = line.chars().peekable();
    while let Some(next) = characters.next() {
        if next.is_whitespace() && !is_quoted {
            args.extend(word.take());
        } else if next == '"' {
            let word = word.get_or_insert_default();
            word.truncate(word.len() - usize::div_ceil(backslashes, 2));
            if backslashes % 2 == 1 || (is_quoted && characters.next_if_eq(&'"').is_some()) {
                word.push('"');
            } else {
                is_quoted = !is_quoted;
            }
        } else {
            word.get_or_insert_default().push(next);
        }
        backslashes = if next == '\\' { backslashes + 1 } else { 0 };
    }
    args.into_iter().chain(word).map(|arg| line.with_text(arg)).collect()
}

/// The arguments of a program whose options start with a slash, such as `rd /s /q out`.
pub(crate) struct Switches {
    /// In lower case, without the slash or a value.
    names: Vec<String>,
    pub(crate) operands: Vec<Value>,
}

impl Switches {
    pub(crate) fn parse(args: &[Value]) -> Self {
        let mut switches = Self { names: Vec::new(), operands: Vec::new() };
        for arg in args {
            match switch_names(arg) {
                Some(names) => switches.names.extend(names),
                None => switches.operands.push(arg.clone()),
            }
        }
        switches
    }

    pub(crate) fn has(&self, names: &str) -> bool {
        self.names.iter().any(|name| listed(names, name))
    }
}

/// `mir` for `/MIR`, and for Git Bash's `//MIR`. `s` and `q` for `/s/q`. `None` for a path such as `/c/Users`.
pub(crate) fn switch_names(arg: &str) -> Option<Vec<String>> {
    let without_value = arg.strip_prefix('/')?.split(':').next()?;
    let names: Vec<String> = without_value.trim_start_matches('/').split('/').map(str::to_lowercase).collect();
    let is_switch = match names.as_slice() {
        [name] => !name.is_empty(),
        names => names.iter().all(|name| name.len() == 1),
    };
    is_switch.then_some(names)
}
