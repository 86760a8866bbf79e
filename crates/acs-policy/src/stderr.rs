//! A command line apart from where its standard error goes, which models often change in a retry.

use std::borrow::Cow;

use acs_core::call::Dialect;

/// After one of these, quotes no longer tell text from code, so the rest of the line is kept as it is.
const NESTING: [&str; 6] = ["`", "$(", "${", "$'", "@'", "@\""];
const BLANKS: [char; 2] = [' ', '\t'];

/// `make; ls` for `make 2>&1; ls 2>/dev/null`. Text in quotes, comments and here-documents stays.
#[must_use]
pub fn without_stderr_redirections(line: &str, dialect: Dialect) -> Cow<'_, str> {
    if dialect == Dialect::Other || !line.contains("2>") {
        return Cow::Borrowed(line);
    }
    let mut kept = String::new();
    let mut rest = line;
    let mut quote = None;
    let mut has_here_document = false;
    while let Some(character) = rest.chars().next() {
        if quote != Some('\'') && NESTING.iter().any(|start| rest.starts_with(start)) {
            break;
        }
        let mut length = character.len_utf8();
        match (quote, character) {
            (Some(open), _) if character == open => quote = None,
            (None | Some('"'), '\\') if dialect == Dialect::Posix => length = rest.ceil_char_boundary(2),
            (Some(_), _) => {}
            (None, '\'' | '"') => quote = Some(character),
            (None, '#') => break,
            (None, '\n') if has_here_document => break,
            (None, '<') => has_here_document |= rest.starts_with("<<"),
            (None, ' ' | '\t') => {
                let word = rest.trim_start_matches(BLANKS);
                if let Some(after) = after_redirection(word) {
                    rest = after;
                    continue;
                }
                length = rest.len() - word.len();
            }
            (None, _) => {}
        }
        kept.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    Cow::Owned(kept + rest)
}

/// What follows the `2>&1`, `2>/dev/null` or `2>> errors.log` with which `text` begins.
fn after_redirection(text: &str) -> Option<&str> {
    let target = text.strip_prefix("2>")?;
    let target = target.strip_prefix(['>', '&']).unwrap_or(target).trim_start_matches(BLANKS);
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "_-./~".contains(character);
    let after = target.strip_prefix("$null").unwrap_or_else(|| target.trim_start_matches(is_plain));
    let ends_word = after.is_empty() || after.starts_with([' ', '\t', '\n', ';', '&', '|', ')']);
    // Bash sends what is written there to another machine.
    let is_socket = target.starts_with("/dev/tcp/") || target.starts_with("/dev/udp/");
    (after.len() < target.len() && ends_word && !is_socket).then_some(after)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_redirection_that_the_shell_obeys_is_taken_out() {
        for (line, expected) in [
            ("make 2>&1", "make"),
            ("make  2> /dev/null; ls 2>>a.log | wc", "make; ls | wc"),
            ("psql -c 'é' >out 2>&1", "psql -c 'é' >out"),
            ("psql <<E 2>&1\nSELECT 2>1\nE", "psql <<E\nSELECT 2>1\nE"),
        ] {
            assert_eq!(without_stderr_redirections(line, Dialect::Posix), expected);
        }
        for line in [
            "psql -c 'DELETE FROM a WHERE 2>1 '",
            r#"echo "a\" 2>b ""#,
            r#"echo "$(echo " 2>b ")""#,
            r"rm a\ 2>b",
            "rm a2>b",
            "ls 2>$(reboot)",
            "ls 2>a$(reboot)",
            "ls 2> >(sh)",
            "ls 2>/dev/tcp/a.example/80",
        ] {
            assert_eq!(without_stderr_redirections(line, Dialect::Posix), line);
        }
    }
}
