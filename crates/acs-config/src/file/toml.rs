//! Parses TOML within a limit on memory, and reports a fault by its line.

use serde::de::DeserializeOwned;
use toml_parser::lexer::TokenKind;

/// Room for some 150,000 rules or keys.
const MAX_FOOTPRINT: usize = 512 << 20;
/// About what the `toml` crate allocates for one table.
const TABLE_BYTES: usize = 1400;
/// The same for one value.
const VALUE_BYTES: usize = 200;

/// A fault in a TOML file. It never quotes the line, which may hold a secret.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct TomlError {
    /// The line, from 1.
    pub line: usize,
    /// What is wrong there.
    pub message: String,
}

/// Parses TOML into `T`.
///
/// # Errors
/// Bad syntax, or content that `T` refuses.
pub fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T, TomlError> {
    let line_at = |offset: usize| text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
    if let Some(offset) = overflow_offset(text) {
        let message = format!("it has too many values: the limit is {} MiB once parsed", MAX_FOOTPRINT >> 20);
        return Err(TomlError { line: line_at(offset), message });
    }
    toml::from_str(text).map_err(|error| {
        let line = line_at(error.span().map_or(0, |span| span.start));
        TomlError { line, message: acs_core::text::printable(error.message().trim()).into_owned() }
    })
}

/// The top-level `format` of a TOML file, whatever else it holds.
#[must_use]
pub fn toml_format(text: &str) -> Option<u32> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        format: u32,
    }
    parse_toml::<Versioned>(text).ok().map(|file| file.format)
}

/// Where `text` outgrows the memory that it may take once parsed.
///
/// A limit on the file's size would not do: each `.a` of `a.a.a.a = 0` is a table, which takes 700 times its text.
fn overflow_offset(text: &str) -> Option<usize> {
    if text.len() <= MAX_FOOTPRINT / TABLE_BYTES {
        return None;
    }
    let mut footprint = 0;
    let mut starts_line = true;
    for token in toml_parser::Source::new(text).lex() {
        footprint += match token.kind() {
            TokenKind::LeftCurlyBracket | TokenKind::Dot => TABLE_BYTES,
            TokenKind::LeftSquareBracket if starts_line => TABLE_BYTES,
            TokenKind::LeftSquareBracket | TokenKind::Comma | TokenKind::Equals => VALUE_BYTES,
            _ => size_of_val(&token),
        };
        if footprint > MAX_FOOTPRINT {
            return Some(token.span().start());
        }
        starts_line = token.kind() == TokenKind::Newline || (starts_line && token.kind() == TokenKind::Whitespace);
    }
    None
}
