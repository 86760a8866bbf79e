//! Reads fish's statements, and gives each word as POSIX shell spells it.

use crate::budget::Limit;
use crate::facts::Unreadable;

/// Each operator that ends a statement, longest first, with its POSIX spelling.
const JOINERS: [(&str, &str); 9] =
    [("2>|", "|"), ("&&", "&&"), ("||", "||"), ("&|", "|"), ("|&", "|"), ("|", "|"), ("&", "&"), (";", ""), ("\n", "")];

type Parsed<T> = Result<T, Unreadable>;

pub(super) struct Statement {
    pub(super) words: Vec<String>,
    /// The operator after it, such as `|`. Empty for `;` and a new line.
    pub(super) joiner: &'static str,
}

pub(super) struct Reader<'a> {
    source: &'a str,
    rest: &'a str,
    depth: usize,
    /// Rewrites the statements inside a substitution.
    script: fn(&mut Reader<'_>) -> Parsed<String>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(source: &'a str, script: fn(&mut Reader<'_>) -> Parsed<String>) -> Self {
        Self { source, rest: source, depth: 0, script }
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    pub(super) fn expected(&self, what: &str) -> Unreadable {
        let read = &self.source[..self.source.len() - self.rest.len()];
        Unreadable::Syntax { expected: what.to_owned(), line: 1 + read.matches('\n').count() }
    }

    /// The next statement. `None` at the end of the source or of a substitution.
    pub(super) fn statement(&mut self) -> Parsed<Option<Statement>> {
        let mut words = Vec::new();
        loop {
            self.skip_blanks();
            if self.rest.is_empty() || self.rest.starts_with(')') {
                return Ok((!words.is_empty()).then_some(Statement { words, joiner: "" }));
            }
            if self.eat("&>") {
                words.push(format!("&>{}", self.word()?));
            } else if let Some((_, joiner)) = JOINERS.into_iter().find(|(spelling, _)| self.eat(spelling)) {
                return Ok(Some(Statement { words, joiner }));
            } else {
                words.push(self.word()?);
            }
        }
    }

    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\r") || self.eat("\\\n") {}
        if self.rest.starts_with('#') {
            self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
        }
    }

    fn word(&mut self) -> Parsed<String> {
        let mut word = String::new();
        loop {
            // The `&` of `2>&1` ends nothing.
            let is_end = |c: char| " \t\r\n;|)".contains(c) || (c == '&' && !word.ends_with(['>', '<']));
            if self.rest.chars().next().is_none_or(is_end) {
                return Ok(word);
            }
            match self.next_char() {
                Some('\'') => word += &self.single_quoted()?,
                Some('"') => word += &self.double_quoted()?,
                Some('(') => word += &self.substitution()?,
                Some('$') if self.eat("(") => word += &self.substitution()?,
                Some('$') => word += &format!("\"{}\"", self.variable()?),
                // `{$name}s` only marks where the name ends.
                Some('{') if self.is_at_lone_variable() => {
                    self.eat("$");
                    word += &format!("\"{}\"", self.variable()?);
                    self.eat("}");
                }
                Some('`') => word += "\\`",
                Some('\\') => word += &self.escape(),
                // `>?` writes a file unless it exists, and `<?` reads one if it does.
                Some('?') if word.ends_with(['>', '<']) && !word.ends_with("\\>") => {}
                other => word.extend(other),
            }
        }
    }

    /// The rest of `\*` or `\x6d`. Bash spells the second `$'\x6d'`.
    fn escape(&mut self) -> String {
        let letter = self.next_char().unwrap_or('\\');
        let (letter, most_digits) = match letter {
            'x' | 'X' => ('x', 2),
            'u' => ('u', 4),
            'U' => ('U', 8),
            '0'..='7' => (letter, 2),
            'a' | 'b' | 'e' | 'f' | 'n' | 'r' | 't' | 'v' => (letter, 0),
            _ => return format!("\\{letter}"),
        };
        let length = self.rest.chars().take(most_digits).take_while(char::is_ascii_hexdigit).count();
        let (digits, rest) = self.rest.split_at(length);
        self.rest = rest;
        format!("$'\\{letter}{digits}'")
    }

    fn is_at_lone_variable(&self) -> bool {
        self.rest.strip_prefix('$').is_some_and(|name| name.trim_start_matches(in_name).starts_with('}'))
    }

    /// Unlike POSIX's, these may hold `\'`.
    fn single_quoted(&mut self) -> Parsed<String> {
        let mut text = String::from("'");
        loop {
            match self.next_char() {
                None => return Err(self.expected("`'`")),
                Some('\'') => return Ok(text + "'"),
                Some('\\') if self.eat("'") => text += r"'\''",
                Some('\\') if self.eat("\\") => text.push('\\'),
                Some(other) => text.push(other),
            }
        }
    }

    fn double_quoted(&mut self) -> Parsed<String> {
        let mut text = String::from("\"");
        loop {
            match self.next_char() {
                None => return Err(self.expected("`\"`")),
                Some('"') => return Ok(text + "\""),
                Some('$') if self.eat("(") => text += &self.substitution()?,
                Some('$') => text += &self.variable()?,
                Some('`') => text += "\\`",
                Some('\\') => text.extend(['\\', self.next_char().unwrap_or('\\')]),
                Some(other) => text.push(other),
            }
        }
    }

    /// The rest of `$name` or `$name[2]`. Any one element stands for the whole list.
    fn variable(&mut self) -> Parsed<String> {
        let after_name = self.rest.trim_start_matches('$').trim_start_matches(in_name);
        let name = self.rest[..self.rest.len() - after_name.len()].trim_start_matches('$');
        self.rest = after_name;
        if name.is_empty() {
            return Err(self.expected("a variable's name"));
        }
        if let Some(index) = self.rest.strip_prefix('[') {
            let after_index = index.trim_start_matches(|c: char| in_name(c) || "$.- ".contains(c));
            self.rest = after_index.strip_prefix(']').ok_or_else(|| self.expected("`]`"))?;
        }
        Ok(if name == "argv" { "${@}".to_owned() } else { format!("${{{name}}}") })
    }

    /// The rest of `(date)`.
    fn substitution(&mut self) -> Parsed<String> {
        if self.depth >= Limit::Nesting.value() {
            return Err(Unreadable::Limit(Limit::Nesting));
        }
        self.depth += 1;
        let script = (self.script)(self)?;
        self.depth -= 1;
        if self.eat(")") { Ok(format!("$({script}\n)")) } else { Err(self.expected("`)`")) }
    }

    fn next_char(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).inspect(|rest| self.rest = rest).is_some()
    }
}

fn in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
