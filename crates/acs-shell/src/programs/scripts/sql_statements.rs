//! Splits a file of SQL into statements.

/// A statement, or a client's own command such as `\i seed.sql`.
pub(super) struct Statement {
    pub(super) line: usize,
    /// Without its comments, and with nothing in its strings.
    pub(super) text: String,
}

impl Statement {
    /// Its words in upper case, without the quotes around names.
    pub(super) fn words(&self) -> Vec<String> {
        let words = self.text.split(|c: char| c.is_whitespace() || matches!(c, ',' | '(' | ')'));
        words.filter(|word| !word.is_empty()).map(|word| word.replace(['"', '`'], "").to_uppercase()).collect()
    }
}

/// In MySQL, a backslash escapes a quote, and `#` starts a comment.
pub(super) fn statements(mut rest: &str, is_mysql: bool) -> Vec<Statement> {
    let mut statements = Vec::new();
    let mut current = Statement { line: 1, text: String::new() };
    let mut line = 1;
    let mut delimiter = ";";
    while let Some(first) = rest.chars().next() {
        let is_fresh = current.text.is_empty();
        if is_fresh {
            current.line = line;
        }
        let mut is_complete = false;
        let length = if rest.starts_with("--") || (is_fresh && rest.starts_with("//")) || (is_mysql && first == '#') {
            until(rest, "\n")
        } else if rest.starts_with("/*") {
            past(rest, 2, "*/")
        } else if is_fresh && starts_with_word(rest, "delimiter ") {
            let length = until(rest, "\n");
            delimiter = rest[..length].split_whitespace().nth(1).unwrap_or(";");
            length
        } else if is_fresh && (matches!(first, '\\' | '.') || starts_with_word(rest, "go\n")) {
            let length = until(rest, "\n");
            current.text.push_str(&rest[..length]);
            is_complete = true;
            length
        } else if rest.starts_with(delimiter) {
            is_complete = true;
            // The rows of `COPY t FROM stdin;` follow it.
            if current.text.to_uppercase().ends_with("FROM STDIN") { past(rest, 0, "\n\\.") } else { delimiter.len() }
        } else if first == '\'' || (is_mysql && first == '"') {
            // PostgreSQL's `E'it\'s'` has escapes too.
            let prefix = current.text.strip_suffix(['E', 'e']);
            let has_escapes = is_mysql || prefix.is_some_and(|before| !before.ends_with(char::is_alphanumeric));
            current.text.push_str("''");
            string_length(rest, first, has_escapes)
        } else if matches!(first, '"' | '`') {
            // A quoted name may hold a quote, a semicolon or the start of a comment.
            let length = string_length(rest, first, false);
            current.text.extend(rest[..length].chars().map(|c| if matches!(c, '\'' | ';') { '_' } else { c }));
            length
        } else if let Some(tag) = dollar_tag(rest) {
            current.text.push_str("''");
            past(rest, tag.len(), tag)
        } else {
            if !is_fresh || !first.is_whitespace() {
                current.text.push(first);
            }
            first.len_utf8()
        };
        line += rest[..length].matches('\n').count();
        rest = &rest[length..];
        if is_complete {
            statements.push(Statement { line: current.line, text: std::mem::take(&mut current.text) });
        }
    }
    statements.push(current);
    statements
}

fn starts_with_word(text: &str, word: &str) -> bool {
    text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
}

fn until(text: &str, end: &str) -> usize {
    text.find(end).unwrap_or(text.len())
}

/// The length up to and with `end`, which is looked for from the offset `from` on.
fn past(text: &str, from: usize, end: &str) -> usize {
    text[from..].find(end).map_or(text.len(), |at| from + at + end.len())
}

fn string_length(text: &str, quote: char, has_escapes: bool) -> usize {
    let mut chars = text.char_indices().skip(1);
    while let Some((at, character)) = chars.next() {
        if character == quote {
            return at + 1;
        }
        if has_escapes && character == '\\' {
            chars.next();
        }
    }
    text.len()
}

/// The `$$` or `$body$` that opens one of PostgreSQL's strings, such as a function's body.
fn dollar_tag(text: &str) -> Option<&str> {
    let after_name = text.strip_prefix('$')?.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '_');
    after_name.starts_with('$').then(|| &text[..=text.len() - after_name.len()])
}
