//! libpq's password file, `~/.pgpass`, whose lines are `host:port:database:user:password`.

use std::fs;
use std::path::Path;

use acs_config::{file, os};
use acs_trace::log;

use super::options::MAX_FILE_BYTES;

#[derive(Default)]
pub(super) struct Passfile {
    text: String,
}

impl Passfile {
    /// Reads the file. As in libpq, one that cannot be used is passed over: the server may need no password.
    pub(super) fn read(path: &Path) -> Self {
        let text = fs::metadata(path).map_err(|error| error.to_string()).and_then(|metadata| {
            if !metadata.is_file() {
                return Err("it is not a regular file".into());
            }
            if !os::is_private(path).map_err(|error| error.to_string())? {
                return Err(format!("others can read or change it; {}", os::HOW_TO_MAKE_PRIVATE));
            }
            file::read_text(path, MAX_FILE_BYTES).map_err(|error| error.to_string())
        });
        match text {
            Ok(text) => Self { text },
            Err(cause) => {
                log!(WARN, "passfile_unused", "the password file {} is passed over: {cause}", path.display());
                Self::default()
            }
        }
    }

    /// The password on the first line that fits this host, port, database and user.
    pub(super) fn password(&self, wanted: [&str; 4]) -> Option<String> {
        self.text.lines().find_map(|line| {
            let fields = split_fields(line);
            let fits = fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted);
            if fits { fields.into_iter().nth(4) } else { None }
        })
    }
}

/// Splits at each `:` that no backslash escapes.
fn split_fields(line: &str) -> Vec<String> {
    let mut fields = Vec::new();
    let mut field = String::new();
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(characters.next().unwrap_or('\\')),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_matches_by_field_and_its_password_ends_at_a_colon() {
        let text = "# note\nother:*:*:*:no\ndb:*:acs:me:a\\:b\\\\:a remark\n*:*:*:*:late".into();
        assert_eq!(Passfile { text }.password(["db", "5432", "acs", "me"]).as_deref(), Some("a:b\\"));
    }
}
