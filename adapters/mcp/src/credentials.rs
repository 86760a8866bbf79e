//! The server's credentials: reading them from files, and taking them out of whatever the server sends back.

use std::borrow::Cow;
use std::path::Path;

use acs_config::{file, os};
use anyhow::{Context, Result, ensure};
use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, HeaderName, HeaderValue};
use serde_json::Value;

use crate::echoes::{Echoes, SHORTEST};
use crate::options::Options;

const MAX_FILE_BYTES: u64 = 64 << 10;

#[derive(Default)]
pub(crate) struct Credentials {
    pub(crate) headers: HeaderMap,
    pub(crate) variables: Vec<(String, String)>,
    echoes: Echoes,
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
            credentials.echoes.watch_for(&secret);
            credentials.variables.push((given.name.clone(), secret));
        }
        Ok(credentials)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.echoes.is_empty()
    }

    /// `text` with a marker in place of each credential.
    pub(crate) fn scrub<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.echoes.scrub(text)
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
        self.echoes.watch_for(secret);
        Ok(())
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn names_and_numbers_are_scrubbed_too() {
        let mut credentials = Credentials::default();
        credentials.echoes.watch_for("12345678");
        let mut value = json!({"12345678": [12_345_678], "other": 1});
        assert!(credentials.scrub_value(&mut value));
        assert!(!value.to_string().contains("12345678") && value["other"] == 1, "{value}");
    }
}
