//! Secrets with no format of their own, known by their name: a variable, a header, a member of a config file.
//!
//! Source code is full of such names. So in a result, the less a line looks like configuration, the more its
//! value must look like a secret.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::assignments::{self, Assignment, Link, line_after, line_before, starts_line};
use super::bytes::span;
use super::found::Purpose;
use super::names::{self, Secrecy};
use super::values::{self, Look, is_among};

/// Each stem in small letters, in capitals and capitalised. Plain alternatives keep the search vectorised.
static STEMS: LazyLock<Regex> = LazyLock::new(|| {
    let spellings = |stem: &str| format!("{stem}|{}|{}{}", stem.to_uppercase(), stem[..1].to_uppercase(), &stem[1..]);
    let stems: Vec<String> = names::STEMS.split(' ').map(spellings).collect();
    Regex::new(&stems.join("|").replace("Secures", "SecureS")).expect("the stems are plain words")
});

/// A name that says "secret", with its value.
struct Setting<'a> {
    text: &'a str,
    name: Range<usize>,
    secrecy: Secrecy,
    assignment: Assignment,
}

pub(super) fn find(text: &str, purpose: Purpose) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let mut found = Vec::new();
    let mut at = 0;
    // A value that is no secret may hold names of its own. The allowance for reading it again keeps the scan linear.
    let mut allowance = text.len() + 4096;
    while let Some(stem) = STEMS.find_at(bytes, at) {
        let name = name_around(text, at, stem.start());
        at = name.end;
        let Some(setting) = Setting::read(text, name, purpose) else { continue };
        let value = setting.assignment.value.clone();
        let secrets = setting.secrets(purpose);
        if let Some(last) = secrets.last() {
            at = at.max(last.end);
        } else if let Some(left) = allowance.checked_sub(value.len()) {
            allowance = left;
        } else {
            at = value.end;
        }
        found.extend(secrets);
    }
    found
}

/// The name that has a letter at `inside`, and starts no earlier than `from`.
fn name_around(text: &str, from: usize, inside: usize) -> Range<usize> {
    let bytes = text.as_bytes();
    let start = bytes[from..inside].iter().rposition(|&byte| !names::in_name(byte)).map_or(from, |at| from + at + 1);
    // In JSON that is itself text, a name may follow `\n`.
    let follows_escape = start < inside && text[..start].ends_with('\\') && matches!(bytes[start], b'n' | b't');
    // One dash is a diff's mark, or Java's `-D`.
    let has_mark = bytes[start] == b'-' && !text[start..].starts_with("--");
    let start = start + usize::from(follows_escape || has_mark);
    start..inside + span(&bytes[inside..], names::in_name)
}

/// Whether `value` is a secret, as the member `name` of a structured result.
pub(super) fn is_secret_member(name: &str, value: &str) -> bool {
    STEMS.is_match(name.as_bytes())
        && names::secrecy(name).is_some_and(|secrecy| is_secret_literal(name, secrecy, value))
}

/// Whether a string in code or JSON is a secret, and no sample, label or message.
fn is_secret_literal(name: &str, secrecy: Secrecy, value: &str) -> bool {
    if values::is_reference(value) || value.contains(char::is_whitespace) {
        return false;
    }
    let is_made_up = values::is_stock(value) || names::is_capitals(value) && value.contains('_');
    match (secrecy, values::look(value)) {
        (Secrecy::Possible, look) => look == Look::Generated && names::is_capitals(name) && name.contains('_'),
        (_, Look::Generated) => true,
        (Secrecy::Password, Look::Mixed) => value.len() >= 7 && !is_made_up,
        // No service issues a key like `inactive-user-2-token`.
        (Secrecy::Key, Look::Mixed) => value.len() >= 12 && !is_made_up && !values::has_stock_word(value),
        (Secrecy::Password, Look::Plain) => is_passphrase(value),
        _ => false,
    }
}

/// Words such as `correct-horse-battery`, but not the label `reset-password-form`.
fn is_passphrase(value: &str) -> bool {
    let is_words = value.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-');
    is_words && value.split('-').count() >= 3 && !values::has_stock_word(value)
}

impl<'a> Setting<'a> {
    fn read(text: &'a str, name: Range<usize>, purpose: Purpose) -> Option<Self> {
        let word = &text[name.clone()];
        if !text[name.end..].starts_with(['=', ':', ' ', '\t', '"', '\'', '\\', '>', '(', ']', '\n', '\r', ',']) {
            return None;
        }
        let (name, secrecy) = if word.eq_ignore_ascii_case("identified") {
            (sql_by(text, name.end)?, Secrecy::Password)
        } else {
            (name, names::secrecy(word)?)
        };
        let assignment = assignments::read(text, &name, purpose)?;
        Some(Self { text, name, secrecy, assignment })
    }

    fn name(&self) -> &'a str {
        &self.text[self.name.clone()]
    }

    fn value(&self) -> &'a str {
        &self.text[self.assignment.value.clone()]
    }

    fn ends_line(&self) -> bool {
        line_after(self.text, self.assignment.value.end).is_empty()
    }

    fn secrets(&self, purpose: Purpose) -> Vec<Range<usize>> {
        if is_among("cookie set-cookie", self.name()) && self.value().contains('=') {
            return self.cookies(purpose);
        }
        if values::is_reference(self.value()) || (self.assignment.link == Link::Blank && !self.takes_next_word()) {
            return Vec::new();
        }
        let is_secret = match purpose {
            Purpose::Result => self.is_secret_in_result(),
            Purpose::Record => self.is_secret_in_record(),
        };
        if is_secret { vec![self.with_further_words(purpose)] } else { Vec::new() }
    }

    /// Whether a blank is enough to give this name a value. In `grep DB_PASSWORD src` it is not.
    fn takes_next_word(&self) -> bool {
        let name = self.name();
        let before = line_before(self.text, self.name.start);
        let says = |list: &str| before.split([' ', '"', '\'']).any(|word| is_among(list, word));
        if name.eq_ignore_ascii_case("bearer") || name.starts_with("--") {
            return values::look(self.value()) >= Look::Mixed && !self.value().starts_with('-');
        }
        if self.assignment.is_quoted && is_among("by password", name) {
            return name.eq_ignore_ascii_case("by") || (says("create alter") && says("user role"));
        }
        let is_netrc = name == "password" && before.split_whitespace().rev().nth(1) == Some("login");
        let is_dockerfile = before.ends_with("ENV ");
        let is_directive = starts_line(self.text, self.name.start) && self.ends_line();
        // In a language without blanks, a whole sentence is one word.
        let is_value = self.value().is_ascii() && values::look(self.value()) >= Look::Mixed;
        is_netrc || is_dockerfile || (is_directive && is_value)
    }

    /// Whether this is a line of `env`, of a `.env` or properties file, or of a Compose file's variables.
    fn is_variable(&self) -> bool {
        let Assignment { link, is_quoted, .. } = self.assignment;
        let is_indented = self.text[..self.name.start].ends_with(' ');
        let is_capitals = names::is_capitals(self.name());
        let after = line_after(self.text, self.assignment.value.end);
        let is_last = after.trim_start_matches(['"', '\'']).is_empty();
        match link {
            _ if self.assignment.is_pair => is_capitals && is_last,
            Link::Equals if is_capitals => {
                !after.trim_start_matches(['"', '\'']).starts_with([',', ')']) || !is_indented
            }
            Link::Equals => !is_indented && is_last && starts_line(self.text, self.name.start),
            Link::Colon => {
                is_capitals
                    && (is_last || !is_quoted && after.starts_with(' '))
                    && starts_line(self.text, self.name.start)
            }
            Link::SpacedEquals | Link::Blank | Link::Argument => false,
        }
    }

    fn is_secret_in_result(&self) -> bool {
        let value = self.value();
        let Assignment { link, is_quoted, has_scheme, .. } = self.assignment;
        let look = values::look(value);
        if has_scheme && !is_quoted && self.ends_line() {
            return look >= Look::Plain && value.len() >= 8 && !values::is_expression(value);
        }
        if self.is_variable() {
            let is_code = !is_quoted && link == Link::Colon && values::is_expression(value) && look < Look::Mixed;
            // The password `p(Zq7k` opens a bracket and closes none.
            let has_brackets = value.contains([')', ']', '`']) || value.ends_with(['(', '[']) || !self.ends_line();
            let is_call = !is_quoted && value.contains(['(', '[', '`']) && has_brackets && values::is_expression(value);
            return !is_code
                && !is_call
                && match self.secrecy {
                    Secrecy::Password => look >= Look::Plain && self.with_further_words(Purpose::Result).len() >= 4,
                    Secrecy::Key => look >= Look::Mixed && value.len() >= 6 || look == Look::Plain && value.len() >= 16,
                    Secrecy::Possible => look == Look::Generated && self.name().contains('_'),
                };
        }
        if !is_quoted && values::is_expression(value) {
            return false;
        }
        let is_in_query = self.text[..self.name.start].ends_with(['?', '&'])
            || self.text[..self.name.start].ends_with(", ") && self.name() == "Signature";
        if is_in_query && link == Link::Equals && look == Look::Generated {
            return true;
        }
        // A password may be one plain word: `?password=sunflower`, `DB_PASSWORD = "sunflower"`.
        let is_in_address = link == Link::Equals && self.text[..self.name.start].ends_with(['?', '&']);
        let is_constant = is_quoted && link != Link::Argument && names::is_capitals(self.name());
        let is_word = value.len() >= 6 && value.bytes().all(|byte| byte.is_ascii_lowercase());
        if (is_in_address || is_constant) && self.secrecy == Secrecy::Password && is_word && look == Look::Plain {
            return !self.name().to_lowercase().contains(value);
        }
        // A word without quotes is a variable in code, unless its line is that of a config file.
        let is_config = starts_line(self.text, self.name.start) && self.ends_line();
        let is_identifier = value.bytes().all(|byte| byte.is_ascii_alphanumeric());
        if !is_quoted && is_identifier && look < Look::Generated {
            let is_in_pairs = link == Link::Equals || link == Link::Blank;
            if !is_config && !is_in_pairs {
                return false;
            }
            if look == Look::Plain {
                let is_small = value.bytes().all(|byte| byte.is_ascii_lowercase());
                return is_config
                    && link == Link::Colon
                    && self.secrecy == Secrecy::Password
                    && is_small
                    && value.len() >= 8;
            }
        }
        is_secret_literal(self.name(), self.secrecy, value)
    }

    /// The record errs toward masking, but keeps code and prose, since a person approves a call by this text.
    fn is_secret_in_record(&self) -> bool {
        let value = self.value();
        let Assignment { link, is_quoted, has_scheme, .. } = self.assignment;
        let look = values::look(value);
        let is_capitals = names::is_capitals(self.name());
        if values::may_be_command(value) || self.name().starts_with("--") && look < Look::Mixed && !is_quoted {
            return false;
        }
        if link == Link::Argument {
            return is_secret_literal(self.name(), self.secrecy, value);
        }
        let is_in_shell = link == Link::Equals && (is_capitals || !value.contains(['(', '[']));
        if !is_quoted && !is_in_shell && !has_scheme && values::is_expression(value) {
            return false;
        }
        let is_word = !value.contains(|c: char| c.is_ascii_digit()) && look < Look::Mixed;
        let is_config = starts_line(self.text, self.name.start);
        if is_word && !is_quoted && !has_scheme && matches!(link, Link::Colon | Link::SpacedEquals) {
            let is_followed = line_after(self.text, self.assignment.value.end).starts_with([' ', ',', ';']);
            if look == Look::Placeholder || (is_followed && !is_config) {
                return false;
            }
        }
        match self.secrecy {
            Secrecy::Password => true,
            Secrecy::Key => has_scheme || is_capitals || value.len() >= if is_word { 8 } else { 6 },
            Secrecy::Possible => {
                let is_one_word = value.len() >= 8 && !value.contains(['/', ' ', ':']);
                look == Look::Generated && is_one_word || (look == Look::Mixed && is_one_word && is_capitals)
            }
        }
    }

    /// The value, and the rest of a passphrase without quotes: `password: correct horse battery`.
    fn with_further_words(&self, purpose: Purpose) -> Range<usize> {
        let Assignment { link, is_quoted, ref value, .. } = self.assignment;
        let rest = line_after(self.text, value.end);
        // In a command, the word after `PASSWORD=x` is a program.
        let may_go_on = link == Link::Colon || (purpose == Purpose::Result && link != Link::Blank);
        let is_words = rest.chars().all(|c| c.is_alphanumeric() || " !".contains(c));
        if may_go_on && is_words && !is_quoted && starts_line(self.text, self.name.start) {
            value.start..value.end + rest.len()
        } else {
            value.clone()
        }
    }

    /// The values in `Cookie: a=1; b=2`. In a result, only the random ones.
    fn cookies(&self, purpose: Purpose) -> Vec<Range<usize>> {
        let bytes = self.text.as_bytes();
        let mut found = Vec::new();
        let mut at = self.assignment.value.start;
        loop {
            let equals = at + span(&bytes[at..], names::in_name);
            if bytes.get(equals) != Some(&b'=')
                || is_among("path domain expires max-age samesite", &self.text[at..equals])
            {
                return found;
            }
            let start = equals + 1;
            let end = start + span(&bytes[start..], |byte| !b"; \t\r\n\"'\\|&<>`".contains(&byte));
            let value = &self.text[start..end];
            let is_secret = purpose == Purpose::Record || (values::look(value) >= Look::Mixed && value.len() >= 16);
            if is_secret && !values::is_reference(value) {
                found.push(start..end);
            }
            if bytes.get(end) != Some(&b';') || is_among("cookie set-cookie", &self.text[at..equals]) {
                return found;
            }
            at = end + 1 + usize::from(bytes.get(end + 1) == Some(&b' '));
        }
    }
}

/// The word `BY` in SQL's `IDENTIFIED BY 'x'` or `IDENTIFIED WITH plugin BY 'x'`.
fn sql_by(text: &str, from: usize) -> Option<Range<usize>> {
    let start = from + assignments::ahead(text, from).to_ascii_lowercase().find(" by ")? + 1;
    Some(start..start + 2)
}
