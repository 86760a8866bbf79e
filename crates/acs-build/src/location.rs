//! A well-known file or folder, as a table spells it.

use serde::Deserialize;

/// A checked location, such as `~/.aws/credentials`. Its names may hold wildcards.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Location {
    anchor: Anchor,
    names: Vec<String>,
}

/// Where a location starts. `acs_shell::Anchor` has the same variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    /// `/etc/codex` or `C:/ProgramData/Cursor`.
    Root,
    /// `~/.aws`: in any user's home.
    Home,
    /// `.claude/settings.json`: in any folder.
    AnyFolder,
}

impl TryFrom<String> for Location {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (anchor, rest) = if let Some(rest) = text.strip_prefix("~/") {
            (Anchor::Home, rest)
        } else if let Some(rest) = text.strip_prefix('/') {
            (Anchor::Root, rest)
        } else if text.starts_with("C:/") {
            (Anchor::Root, text.as_str())
        } else {
            (Anchor::AnyFolder, text.as_str())
        };
        if rest.contains(['\\', '$', '%', '~']) {
            return Err(format!("write {text:?} with `/` and no variable, and start with `~/` for a home"));
        }
        let names: Vec<String> = rest.split('/').map(str::to_owned).collect();
        if names.iter().any(|name| matches!(name.as_str(), "" | "." | ".." | "**") || name.trim() != name) {
            return Err(format!("{text:?} has an empty name, `.`, `..`, `**` or a stray blank in it"));
        }
        Ok(Self { anchor, names })
    }
}

impl Location {
    /// The Rust expression for a slice of these.
    #[must_use]
    pub fn slice_code<'a>(locations: impl IntoIterator<Item = &'a Self>) -> String {
        let mut code = String::from("&[");
        for Self { anchor, names } in locations {
            code += &format!("Location {{ anchor: Anchor::{anchor:?}, names: &{names:?} }}, ");
        }
        code + "]"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_location_that_could_never_match_is_refused() {
        for text in ["$HOME/.aws", "~.aws", r"C:\ProgramData", "/etc/", "/etc//a", "~/a/../b", " .env", ""] {
            assert!(Location::try_from(text.to_owned()).is_err(), "{text}");
        }
        let anchors = ["/etc", "C:/Program Files", "~/.ssh", ".claude/hooks"]
            .map(|text| Location::try_from(text.to_owned()).unwrap().anchor);
        assert_eq!(anchors, [Anchor::Root, Anchor::Root, Anchor::Home, Anchor::AnyFolder]);
    }
}
