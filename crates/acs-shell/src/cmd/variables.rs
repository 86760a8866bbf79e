//! Writing out `%NAME%`, `!NAME!`, a batch file's `%1`, and a loop's `%f`.

use crate::budget::Limit;
use crate::placeholder::UNKNOWN;
use crate::shell::Shell;
use crate::value::Value;

/// No name of a variable is looked for beyond this many bytes.
const LONGEST_NAME: usize = 128;
/// The letters that may follow `%~`.
const MODIFIERS: &str = "fdpnxsatz";

/// `text` with each `%NAME%` written out.
pub(crate) fn with_variables(shell: &mut Shell, text: &str) -> Value {
    Expansion::new('%', None).apply(shell, text)
}

/// One pass over a text.
pub(super) struct Expansion<'a> {
    /// `%`, or `!` for the names that are looked up only when their command runs.
    sign: char,
    /// A batch file's path and arguments.
    argv: Option<&'a [Value]>,
    /// Which value to take of a variable that may have several.
    pub(super) choice: usize,
    /// The most values that any variable had.
    pub(super) choices: usize,
}

impl<'a> Expansion<'a> {
    pub(super) fn new(sign: char, argv: Option<&'a [Value]>) -> Self {
        Self { sign, argv, choice: 0, choices: 1 }
    }

    pub(super) fn apply(&mut self, shell: &mut Shell, mut text: &str) -> Value {
        let mut result = Value::default();
        while let Some((before, after)) = text.split_once(self.sign) {
            result.text.push_str(before);
            let found = self.argument(shell, after).or_else(|| self.variable(shell, after));
            let (value, length) = found.unwrap_or_else(|| (self.sign.to_string().into(), 0));
            if !shell.spend(Limit::Expansion, value.weight() + 16) {
                return Value::unknown();
            }
            result.push(&value);
            text = &after[length..];
        }
        result.text.push_str(text);
        result
    }

    /// The value of the `%%`, `%*`, `%1` or `%~dp0` that `text` starts with, and how many bytes that takes.
    fn argument(&self, shell: &Shell, text: &str) -> Option<(Value, usize)> {
        let argv = self.argv?;
        if text.starts_with('%') {
            return Some(("%".into(), 1));
        }
        if text.starts_with('*') {
            return Some((Value::join(argv.iter().skip(1), " "), 1));
        }
        let (modifiers, number, length) = reference(text, |c| c.is_ascii_digit())?;
        let value = number.to_digit(10).and_then(|at| argv.get(at as usize)).cloned().unwrap_or_default();
        Some((modified(shell, &value, modifiers), length))
    }

    /// The same for `NAME%`, `NAME:~0,4%` and `NAME:old=new%`.
    fn variable(&mut self, shell: &mut Shell, text: &str) -> Option<(Value, usize)> {
        let (inside, _) = text[..text.floor_char_boundary(LONGEST_NAME)].split_once(self.sign)?;
        let (name, change) = inside.split_once(':').unwrap_or((inside, ""));
        // The signs of `for %f in (*) do del %f` are no pair.
        if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "_-.()".contains(c)) {
            return None;
        }
        let values = match &*name.to_lowercase() {
            "cd" => [Value::from(&shell.scope.cwd)].into(),
            "errorlevel" => [Value::some_name()].into(),
            _ => shell.windows_variable(name),
        };
        self.choices = self.choices.max(values.len());
        let value = values.get(self.choice).or(values.first()).cloned().unwrap_or_default();
        let changed = match change {
            "" => value,
            _ if value.contains([UNKNOWN, '/', '\\']) => value.obscured(),
            _ => Value::some_name(),
        };
        Some((changed, inside.len() + 1))
    }
}

/// `text` with each `%f` or `%~nf` of the running loops written out.
pub(super) fn with_loop_variables(shell: &mut Shell, text: &str, variables: &[(char, Value)]) -> Value {
    let mut pieces = text.split('%');
    let mut result = Value::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let value_of = |letter: char| variables.iter().rev().find(|(known, _)| *known == letter);
        let found = reference(piece, |letter| value_of(letter).is_some());
        match found.and_then(|(modifiers, letter, length)| Some((modifiers, value_of(letter)?, length))) {
            Some((modifiers, (_, value), length)) if shell.spend(Limit::Expansion, value.weight() + 16) => {
                // `%%f` on a command line is a slip for `%f`.
                result.text.truncate(result.trim_end_matches('%').len());
                result.push(&modified(shell, value, modifiers));
                result.text.push_str(&piece[length..]);
            }
            _ => result.text.extend(["%", piece]),
        }
    }
    result
}

/// Reads `f` or `~nxf`: the modifiers if there is a `~`, the variable, and the length of it all.
fn reference(text: &str, is_variable: impl Fn(char) -> bool) -> Option<(Option<&str>, char, usize)> {
    let Some(after) = text.strip_prefix('~') else {
        let name = text.chars().next().filter(|c| is_variable(*c))?;
        return Some((None, name, name.len_utf8()));
    };
    let letters =
        after.chars().take(MODIFIERS.len()).take_while(|c| MODIFIERS.contains(c.to_ascii_lowercase())).count();
    // The variable may be one of those letters itself.
    let (at, name) = after.char_indices().take(letters + 1).filter(|(_, c)| is_variable(*c)).last()?;
    Some((Some(&after[..at]), name, 1 + at + name.len_utf8()))
}

fn modified(shell: &Shell, value: &Value, modifiers: Option<&str>) -> Value {
    let Some(modifiers) = modifiers.map(str::to_ascii_lowercase) else { return value.clone() };
    let bare = value.with_text(value.replace('"', ""));
    if modifiers.is_empty() || bare.is_empty() {
        return bare;
    }
    let path = shell.scope.resolve(&shell.windows_path(&bare));
    match &*modifiers {
        "f" | "dpnx" | "s" | "fs" => Value::from(&path),
        "dp" | "sdp" => format!("{}\\", Value::from(&path.parent()).trim_end_matches('/')).into(),
        "d" => Value::from(&path).split('/').next().unwrap_or_default().into(),
        _ if modifiers.contains('p') => Value::unknown(),
        _ => Value::some_name(),
    }
}
