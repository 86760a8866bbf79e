//! Paths as text, because a payload can come from Windows and the Guardian can be elsewhere.

use std::path::Path;

use acs_config::os;
use acs_core::call::climbs_out_of_drive;

/// `path` made absolute against `cwd`, with `~` expanded. A relative path stays so without a `cwd`.
///
/// `..` is kept: through a symbolic link it need not lead where the text suggests.
pub(crate) fn absolute(path: &str, cwd: Option<&str>, home: &str) -> String {
    let path = without_windows_quirks(path);
    let join = |base: &str, rest: &str| match rest.trim_start_matches("./") {
        "" | "." => base.to_owned(),
        rest => format!("{}/{rest}", base.trim_end_matches('/')),
    };
    match (path.strip_prefix('~'), cwd) {
        (Some(rest), _) if rest.is_empty() || rest.starts_with('/') => join(home, rest.trim_start_matches('/')),
        (_, Some(cwd)) if !is_absolute(&path) => join(cwd, &path),
        _ => path,
    }
}

/// Whether `path` is absolute on Unix or on Windows.
pub(crate) fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\']) || has_drive(path)
}

/// `path` as the text that goes on the wire.
pub(crate) fn text(path: &Path) -> String {
    without_windows_quirks(&path.to_string_lossy())
}

/// `path`, and also where it really is if a symbolic link leads elsewhere. It need not exist yet.
pub(crate) fn with_target(path: &Path) -> impl Iterator<Item = String> + use<> {
    let target = path.ancestors().find_map(|known| {
        let missing = path.strip_prefix(known).ok()?;
        Some(os::canonicalize(known).ok()?.components().chain(missing.components()).collect::<std::path::PathBuf>())
    });
    let named = text(path);
    let target = target.as_deref().map(text);
    let target = target.filter(|target| *target != named);
    std::iter::once(named).chain(target)
}

/// Gives `/c:/Users`, `c:\Users` and `\\?\C:\Users` the one spelling `C:/Users`.
fn without_windows_quirks(path: &str) -> String {
    let bare = path.strip_prefix(r"\\?\").or_else(|| path.strip_prefix('/')).unwrap_or(path);
    if !has_drive(bare) {
        return path.to_owned();
    }
    bare[..1].to_ascii_uppercase() + &bare[1..].replace('\\', "/")
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
        && (os::FAMILY == os::Family::Windows || !climbs_out_of_drive(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_become_absolute() {
        for (path, expected) in [
            ("a.txt", "/work/a.txt"),
            ("./a/../b", "/work/a/../b"),
            (".", "/work"),
            ("/etc/hosts", "/etc/hosts"),
            ("~/.ssh/id", "/home/dev/.ssh/id"),
            ("~", "/home/dev"),
            ("~backup", "/work/~backup"),
            ("/c:/Users/dev", "C:/Users/dev"),
            (r"C:\Users\dev", "C:/Users/dev"),
            ("/c:/../etc", if cfg!(windows) { "C:/../etc" } else { "/c:/../etc" }),
            ("x:/../../.bashrc", if cfg!(windows) { "X:/../../.bashrc" } else { "/work/x:/../../.bashrc" }),
            ("é:/x", "/work/é:/x"),
        ] {
            assert_eq!(absolute(path, Some("/work"), "/home/dev"), expected);
        }
    }
}
