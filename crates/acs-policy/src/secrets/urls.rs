//! Passwords in addresses: `postgres://app:PASSWORD@db`, `https://TOKEN@host`, `app:PASSWORD@tcp(db)`.

use std::ops::Range;

use memchr::memmem;

use super::assignments::{line_before, starts_line};
use super::bytes::span;
use super::found::Purpose;
use super::values::{self, Look};

/// The longest user and password that are looked for. A cloud's signed token can be the password.
const LONGEST_LOGIN: usize = 4096;

pub(super) fn find(text: &str, purpose: Purpose) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let mut found = Vec::new();
    if memchr::memchr(b'@', bytes).is_some() {
        let mut starts = memmem::find_iter(bytes, "://").peekable();
        while let Some(start) = starts.next() {
            let limit = starts.peek().map_or(text.len(), |next| *next).min(start + LONGEST_LOGIN);
            found.extend(in_url(text, start + 3..text.floor_char_boundary(limit), purpose));
        }
        found.extend(memmem::find_iter(bytes, "@tcp(").filter_map(|at| in_go_address(text, at, purpose)));
    }
    found.extend(memmem::find_iter(bytes, ":5432:").filter_map(|at| in_pgpass_line(text, at, purpose)));
    found
}

/// The secret in the URL whose part after `://` starts `reach`.
fn in_url(text: &str, reach: Range<usize>, purpose: Purpose) -> Option<Range<usize>> {
    let start = reach.start;
    let length = span(text[reach].as_bytes(), |byte| !byte.is_ascii_whitespace() && !b"\"'`".contains(&byte));
    let address = &text[start..start + length];
    // The password may hold an `@`, and so may the path.
    let first = address.find('@')?;
    let host_end = address[first..].find(['/', '?', ',']).map_or(address.len(), |length| first + length);
    let login = &address[..address[..host_end].rfind('@')?];
    let host = &address[login.len() + 1..host_end];
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    if user.contains(['/', '?', '[']) || login.ends_with('/') || starts_with_port(password) {
        return None;
    }
    if password.is_empty() || password == "x-oauth-basic" {
        let least = if purpose == Purpose::Record { Look::Mixed } else { Look::Generated };
        // The key in a Sentry address is public.
        let is_token = user.len() >= 16 && values::look(user) >= least && !host.contains("sentry");
        return (is_token && !values::is_reference(user)).then_some(start..start + user.len());
    }
    let is_sample = purpose == Purpose::Result && password == user;
    (!is_sample && is_password(password, purpose)).then_some(start + user.len() + 1..start + login.len())
}

/// Whether `text` is the end of `localhost:3000/users/me@host`.
fn starts_with_port(text: &str) -> bool {
    text.split_once(['/', '?']).is_some_and(|(port, _)| port.parse::<u16>().is_ok() || values::is_reference(port))
}

/// The password before the `@tcp(` at `at`, as Go's MySQL driver takes it.
fn in_go_address(text: &str, at: usize, purpose: Purpose) -> Option<Range<usize>> {
    let login = line_before(text, at).rsplit([' ', '"', '\'', '`', '=', '/']).next()?;
    let (_, password) = login.split_once(':')?;
    is_password(password, purpose).then_some(at - password.len()..at)
}

/// The last field of `host:5432:database:user:PASSWORD`, whose port is at `at`.
fn in_pgpass_line(text: &str, at: usize, purpose: Purpose) -> Option<Range<usize>> {
    let host = line_before(text, at).rsplit([' ', '\t', '"', '\'', ':', '→']).next()?;
    let is_quoted = text[..at - host.len()].ends_with(['"', '\'']);
    let fields = super::assignments::ahead(text, at + 1).split([' ', '\n', '\r', '"', '\'']).next()?;
    let password = fields.splitn(4, ':').nth(3)?;
    let end = at + 1 + fields.len();
    let is_line = is_quoted || starts_line(text, at - host.len());
    (is_line && !host.is_empty() && is_password(password, purpose)).then_some(end - password.len()..end)
}

fn is_password(text: &str, purpose: Purpose) -> bool {
    if values::is_reference(text) {
        return false;
    }
    match purpose {
        // Between two of these signs a whole command would fit.
        Purpose::Record => !values::may_be_command(text) && text.matches([';', '&', '|', '<', '>']).count() < 2,
        Purpose::Result => values::look(text) >= Look::Plain && text.len() >= 5,
    }
}
