//! Paths as text, and the folders that give them meaning.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::value::{SOME_NAME, UNKNOWN, shown};
use crate::wildcard_match;

const TEMP_FOLDERS: [&str; 4] = ["/tmp", "/var/tmp", "/dev/shm", "/var/folders"];

/// An absolute path with no `.` or `..` in it. It may hold wildcards and parts that are not known.
///
/// A component `**` stands for any number of folders, as a search finds them.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Path(String);

/// Where a command runs.
#[derive(Debug, Clone, Serialize)]
pub struct Place {
    /// The working directory.
    pub cwd: Path,
    /// The user's home.
    pub home: Path,
    /// The folders that make up the project. The home and its ancestors are never among them.
    pub roots: Vec<Path>,
}

impl Place {
    /// A place from absolute paths. With no `roots`, the project is `cwd`.
    pub fn new(cwd: &str, home: &str, roots: &[&str]) -> Self {
        let top = Path("/".to_owned());
        let (cwd, home) = (top.join(&portable(cwd)), top.join(&portable(home)));
        let mut roots: Vec<Path> = roots.iter().map(|root| top.join(&portable(root))).collect();
        if roots.is_empty() {
            roots.push(cwd.clone());
        }
        roots.retain(|root| !home.is_within(root));
        Self { cwd, home, roots }
    }

    /// The path that a tool means by `text`, which may be relative, start with `~`, or be a file URL.
    pub fn resolve(&self, text: &str) -> Path {
        let text = portable(text.strip_prefix("file://").unwrap_or(text));
        match ["~", "$HOME", "${HOME}"].iter().find_map(|home| text.strip_prefix(home)) {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => self.home.join(rest.trim_start_matches('/')),
            _ => self.cwd.join(&text),
        }
    }

    /// Whether `path` is a root of the project or lies inside one.
    pub fn in_project(&self, path: &Path) -> bool {
        self.roots.iter().any(|root| path.is_within(root))
    }

    /// Whether `path` is scratch space. A home or project kept in a temp folder is not.
    pub fn is_temp(&self, path: &Path) -> bool {
        let kept = |folder: &Path| path.may_hold(folder) || path.may_be_within(folder);
        TEMP_FOLDERS.iter().any(|temp| path.below(temp).is_some_and(|rest| !rest.is_empty()))
            && !kept(&self.home)
            && !self.roots.iter().any(kept)
    }
}

impl Path {
    /// The text, in which a private-use character stands for each unknown part.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `text` as seen from this folder.
    #[must_use]
    pub fn join(&self, text: &str) -> Self {
        let mut joined = String::with_capacity(self.0.len() + text.len() + 1);
        if !text.starts_with(['/', UNKNOWN]) {
            joined.push_str(self.0.trim_end_matches('/'));
        }
        for (index, name) in text.split('/').enumerate() {
            match name {
                "" | "." => {}
                ".." if joined.rsplit('/').next().is_some_and(|last| last.contains(UNKNOWN)) => joined = UNKNOWN.into(),
                ".." => joined.truncate(joined.rfind('/').unwrap_or(0)),
                _ if index == 0 && name.starts_with(UNKNOWN) => joined.push_str(name),
                _ => joined.extend(["/", name]),
            }
        }
        Self(if joined.is_empty() { "/".to_owned() } else { joined }).without_mac_alias()
    }

    /// The names from the top down.
    pub fn components(&self) -> impl DoubleEndedIterator<Item = &str> + Clone {
        self.0.split('/').filter(|name| !name.is_empty())
    }

    /// The last component.
    pub fn name(&self) -> &str {
        self.components().next_back().unwrap_or("")
    }

    /// Whether even the folder that the path starts from is unknown.
    pub fn is_unknown(&self) -> bool {
        self.0.starts_with(UNKNOWN)
    }

    /// Whether the last component is wholly unknown, and so may be empty.
    pub fn ends_unknown(&self) -> bool {
        self.name().contains(UNKNOWN) && self.name().chars().all(|c| matches!(c, UNKNOWN | '*'))
    }

    /// What follows `folder`, if this is certainly that folder or inside it.
    pub fn below(&self, folder: &str) -> Option<&str> {
        let rest = self.0.strip_prefix(folder.trim_end_matches('/'))?;
        if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    /// Whether this is certainly `folder` or inside it.
    pub fn is_within(&self, folder: &Self) -> bool {
        self.below(&folder.0).is_some()
    }

    /// Whether this, with its wildcards, can be `folder` or inside it.
    pub fn may_be_within(&self, folder: &Self) -> bool {
        let mut own = self.components();
        !self.is_unknown() && folder.components().all(|name| own.next().is_some_and(|own| Self::may_name(own, name)))
    }

    /// Whether this, with its wildcards, can be `other` or one of its ancestors.
    pub fn may_hold(&self, other: &Self) -> bool {
        let mut names = other.components();
        !self.is_unknown() && self.components().all(|own| names.next().is_some_and(|name| Self::may_name(own, name)))
    }

    /// Whether a component, with its wildcards, can be `name`. As in a shell, only a dot matches a
    /// leading dot.
    pub fn may_name(component: &str, name: &str) -> bool {
        component == name || (component.starts_with('.') == name.starts_with('.') && wildcard_match(component, name))
    }

    /// The folder whose whole contents this names, as `dir/*` does, or else the path itself.
    #[must_use]
    pub fn without_catch_all(&self) -> Self {
        let mut text = self.0.as_str();
        while let Some((folder, "*" | "**" | ".*" | "*.*" | ".[!.]*" | ".[^.]*" | ".??*")) = text.rsplit_once('/') {
            text = folder;
        }
        Self(if text.is_empty() { "/" } else { text }.to_owned())
    }

    /// A path in the temp folder that nothing else has.
    pub(crate) fn fresh_temp(serial: usize) -> String {
        format!("/tmp/tmp.{SOME_NAME}{serial}")
    }

    /// macOS reaches `/etc`, `/tmp`, `/var` and the homes by longer names too.
    fn without_mac_alias(self) -> Self {
        let private =
            self.below("/private").filter(|rest| matches!(rest.split('/').next(), Some("etc" | "tmp" | "var")));
        match private.or_else(|| self.below("/System/Volumes/Data")) {
            Some(rest) => Self(format!("/{rest}")),
            None => self,
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shown(&self.0))
    }
}

impl Serialize for Path {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Writes a Windows path such as `C:\Users` as `/C:/Users`.
pub(crate) fn portable(text: &str) -> std::borrow::Cow<'_, str> {
    match text.as_bytes() {
        [drive, b':', b'\\' | b'/', ..] if drive.is_ascii_alphabetic() => {
            format!("/{}{}", drive.to_ascii_uppercase() as char, text[1..].replace('\\', "/")).into()
        }
        _ => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_normalised_by_their_text() {
        let place = Place::new("/home/dev/project", "/home/dev", &[]);
        for (text, expected) in [
            ("a/./b/../c/", "/home/dev/project/a/c"),
            ("../../../..", "/"),
            ("~//x", "/home/dev/x"),
            ("~x", "/home/dev/project/~x"),
            ("/private/etc/hosts", "/etc/hosts"),
            ("file:///etc/hosts", "/etc/hosts"),
            (r"c:\Users\dev", "/C:/Users/dev"),
        ] {
            assert_eq!(place.resolve(text).as_str(), expected);
        }
    }

    #[test]
    fn a_home_in_a_temp_folder_is_not_scratch_space() {
        let place = Place::new("/tmp/t/work", "/tmp/t/home", &[]);
        for text in ["/tmp", "/tmp/t", "/tmp/*", "/tmp/t/home/notes", "/tmp/t/h*/notes", "/tmp/t/work"] {
            assert!(!place.is_temp(&place.resolve(text)), "{text}");
        }
        assert!(place.is_temp(&place.resolve("/tmp/t/other")));
    }
}
