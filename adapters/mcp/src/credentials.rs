//! The server's credentials: reading them from files, and taking them out of whatever the server sends back.

use std::borrow::Cow;
use std::path::Path;

use acs_config::{file, os};
use acs_core::marker;
use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD};
use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::options::Options;

const MAX_FILE_BYTES: u64 = 64 << 10;
/// Ordinary text would hold a shorter one by chance.
const SHORTEST: usize = 8;
/// A line of a longer credential, such as a private key, counts by itself from this length on.
const SHORTEST_LINE: usize = 24;
const URL_ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Default)]
pub(crate) struct Credentials {
    pub(crate) headers: HeaderMap,
    pub(crate) variables: Vec<(String, String)>,
    /// Each way in which a server may echo one, the longest first.
    spellings: Vec<String>,
}

impl Credentials {
    pub(crate) fn read(options: &Options) -> Result<Self> {
        let mut credentials = Self::default();
        if let Some(file) = &options.bearer_file {
            let token = read_secret(file)?;
            let token = token.strip_prefix("Bearer ").unwrap_or(&token);
            credentials.add_header(AUTHORIZATION, &format!("Bearer {token}"), file)?;
        }
        for given in &options.header_file {
            let name = given.name.parse().with_context(|| format!("{:?} is no header's name", given.name))?;
            let file = Path::new(&given.value);
            credentials.add_header(name, &read_secret(file)?, file)?;
        }
        for given in &options.env_file {
            let secret = read_secret(Path::new(&given.value))?;
            credentials.watch_for(&secret);
            credentials.variables.push((given.name.clone(), secret));
        }
        Ok(credentials)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.spellings.is_empty()
    }

    /// `text` with a marker in place of each credential.
    pub(crate) fn scrub<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut text = Cow::Borrowed(text);
        for spelling in &self.spellings {
            if text.contains(spelling) {
                text = Cow::Owned(text.replace(spelling, &format!("{}credential]", marker::START)));
            }
        }
        text
    }

    /// The same in every string, name and number of `value`. Tells whether there was any.
    pub(crate) fn scrub_value(&self, value: &mut Value) -> bool {
        let mut has_changed = false;
        let scrubbed = match value {
            Value::String(text) => self.scrubbed(text),
            Value::Number(number) => self.scrubbed(&number.to_string()),
            Value::Array(items) => {
                items.iter_mut().for_each(|item| has_changed |= self.scrub_value(item));
                None
            }
            Value::Object(members) => {
                members.values_mut().for_each(|member| has_changed |= self.scrub_value(member));
                let renamed: Vec<_> =
                    members.keys().filter_map(|name| Some((name.clone(), self.scrubbed(name)?))).collect();
                for (old, new) in renamed {
                    let member = members.remove(&old).unwrap_or_default();
                    members.insert(new, member);
                    has_changed = true;
                }
                None
            }
            Value::Null | Value::Bool(_) => None,
        };
        let Some(scrubbed) = scrubbed else { return has_changed };
        *value = scrubbed.into();
        true
    }

    fn scrubbed(&self, text: &str) -> Option<String> {
        if let Cow::Owned(scrubbed) = self.scrub(text) { Some(scrubbed) } else { None }
    }

    fn add_header(&mut self, name: HeaderName, secret: &str, file: &Path) -> Result<()> {
        let value = HeaderValue::from_str(secret);
        let mut value =
            value.with_context(|| format!("{} must hold one line, to be sent as a header", file.display()))?;
        value.set_sensitive(true);
        ensure!(self.headers.insert(&name, value).is_none(), "the header {name} is given twice");
        self.watch_for(secret);
        Ok(())
    }

    /// A server may echo only the token of `Bearer TOKEN`, or the password in a URL.
    fn watch_for(&mut self, secret: &str) {
        let mut parts = vec![secret.to_owned()];
        if let Some((_scheme, token)) = secret.split_once(' ').filter(|_| !secret.contains('\n')) {
            parts.push(token.to_owned());
        }
        let basic = secret.strip_prefix("Basic ").and_then(|pair| BASE64_STANDARD.decode(pair).ok());
        let basic = basic.and_then(|pair| String::from_utf8(pair).ok());
        let in_url = secret.split_once("://").and_then(|(_, rest)| Some(rest.rsplit_once('@')?.0));
        parts.extend(basic.as_deref().or(in_url).and_then(|pair| Some(pair.split_once(':')?.1.to_owned())));
        // A file of JSON, such as a service account's, may be echoed member by member.
        let members = serde_json::from_str::<serde_json::Map<_, _>>(secret).unwrap_or_default();
        let texts = members.values().filter_map(Value::as_str).filter(|text| !text.starts_with("https://"));
        let lines = texts.chain([secret]).flat_map(str::lines).map(str::trim);
        parts.extend(lines.filter(|line| line.len() >= SHORTEST_LINE && !line.starts_with("-----")).map(str::to_owned));

        self.spellings.extend(parts.iter().flat_map(|part| spellings_of(part)).filter(|text| text.len() >= SHORTEST));
        self.spellings.sort_by(|one, other| other.len().cmp(&one.len()).then(one.cmp(other)));
        self.spellings.dedup();
    }
}

/// What is in a private file, without the blanks around it. No error quotes it.
pub(crate) fn read_secret(path: &Path) -> Result<String> {
    let text =
        file::read_secret_text(path, MAX_FILE_BYTES).with_context(|| format!("cannot use {}", path.display()))?;
    // A Guardian's key may be, if it is root's. This file is what the agent's user must not have.
    ensure!(!os::is_public(path)?, "every user can read {}; {}", path.display(), os::HOW_TO_MAKE_PRIVATE);
    let text = text.trim();
    ensure!(
        text.len() >= SHORTEST,
        "{} holds fewer than {SHORTEST} characters, which is no credential",
        path.display()
    );
    ensure!(!text.contains('\0'), "{} is not text", path.display());
    Ok(text.to_owned())
}

/// As it is, and escaped for JSON or a URL, in hex and in Base64.
fn spellings_of(secret: &str) -> Vec<String> {
    let quoted = Value::from(secret).to_string();
    let in_json = &quoted[1..quoted.len() - 1];
    let hex: String = secret.bytes().map(|byte| format!("{byte:02x}")).collect();
    let mut spellings =
        vec![secret.to_owned(), in_json.to_owned(), in_json.replace('/', "\\/"), hex.to_uppercase(), hex];
    spellings.push(utf8_percent_encode(secret, URL_ESCAPED).to_string());
    // In a longer text, it may begin at any of three places in a group of Base64.
    for skipped in 0..3 {
        let bytes = secret.as_bytes().get(skipped..).unwrap_or_default();
        let whole_groups = &bytes[..bytes.len() - bytes.len() % 3];
        spellings.extend([BASE64_STANDARD_NO_PAD.encode(whole_groups), BASE64_URL_SAFE_NO_PAD.encode(whole_groups)]);
    }
    spellings
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn watching(secret: &str) -> Credentials {
        let mut credentials = Credentials::default();
        credentials.watch_for(secret);
        credentials
    }

    #[test]
    fn an_echo_is_found_in_each_spelling() {
        let credentials = watching("Bearer ab\"c/d+0123456789");
        let mut echoes =
            vec!["ab\"c/d+0123456789".to_owned(), r#"ab\"c\/d+0123456789"#.into(), "ab%22c%2Fd%2B0123456789".into()];
        echoes.extend(["", "a", "ab"].map(|start| BASE64_STANDARD.encode(format!("{start}ab\"c/d+0123456789!"))));
        for echo in echoes {
            assert!(credentials.scrub(&echo).contains(marker::START), "{echo}");
        }
        assert_eq!(credentials.scrub("Bearer of news"), "Bearer of news");
    }

    #[test]
    fn a_part_of_a_credential_is_found_by_itself() {
        for (secret, echo) in [
            ("postgres://app:hunter2hunter2@db/app", "password hunter2hunter2 refused"),
            ("Basic YXBwOmh1bnRlcjJodW50ZXIy", "hunter2hunter2"),
            ("-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEF\n-----END KEY-----", "MIIEvQIBADANBgkqhkiG9w0BAQEF"),
        ] {
            assert!(watching(secret).scrub(echo).contains(marker::START), "{echo}");
        }
    }

    #[test]
    fn names_and_numbers_are_scrubbed_too() {
        let mut value = json!({"12345678": [12_345_678], "other": 1});
        assert!(watching("12345678").scrub_value(&mut value));
        assert!(!value.to_string().contains("12345678") && value["other"] == 1, "{value}");
    }
}
