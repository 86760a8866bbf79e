//! Which files a command lists for a later one to use, as `find` does for `xargs cat`.

use crate::facts::Command;
use crate::walk::{Exclusion, Skips, WalkFilter};
use crate::wildcard::listed;

/// How the files of a list were chosen.
pub(crate) enum Listing {
    /// By a walk with this filter.
    Filtered(WalkFilter),
    /// By their contents, as with `grep -l`. That search is judged by itself.
    Searched,
}

/// `None` if `command` lists no files. With `is_recursive`, the later command goes into the folders in the list.
pub(crate) fn listing(command: &Command, is_recursive: bool) -> Option<Listing> {
    let mut filter = WalkFilter { base: command.folder.clone(), ..WalkFilter::default() };
    match command.words().as_slice() {
        ["find", tests @ ..] => {
            filter.exclusion = Exclusion::Find;
            if !is_recursive {
                filter.globs = left_out_by_find(tests);
            }
        }
        ["git", "ls-files", words @ ..] => {
            let lists_others = words.iter().any(|word| listed("-o --others -i --ignored", word));
            filter.skips = if lists_others { Skips::Nothing } else { Skips::Untracked };
            let pathspecs: Vec<&str> = words.iter().copied().filter(|word| !word.starts_with('-')).collect();
            if pathspecs.iter().all(|pathspec| pathspec.starts_with("*.")) {
                filter.globs = pathspecs.iter().map(|pathspec| (*pathspec).to_owned()).collect();
            }
        }
        ["fd" | "fdfind", words @ ..] => {
            let lists_all =
                words.iter().any(|word| listed("-u* -I -H -HI -IH --hidden --no-ignore* --unrestricted", word));
            filter.skips = if lists_all { Skips::Nothing } else { Skips::IgnoredAndHidden };
        }
        ["rg", words @ ..] if words.contains(&"--files") => {
            let lists_all = words.iter().any(|word| listed("-u* --hidden --no-ignore*", word));
            filter.skips = if lists_all { Skips::Nothing } else { Skips::IgnoredAndHidden };
        }
        ["git", "diff" | "grep", ..] | ["grep" | "egrep" | "fgrep" | "rg" | "ag" | "ack", ..] => {
            return Some(Listing::Searched);
        }
        _ => return None,
    }
    Some(Listing::Filtered(filter))
}

/// The globs for `-path ./data -prune -o` and for `-not -path './data/*'`.
fn left_out_by_find(tests: &[&str]) -> Vec<String> {
    let from_path = |pattern: &str| match (pattern.strip_prefix("./"), pattern.strip_prefix("*/")) {
        (Some(anchored), _) if tests.first() == Some(&".") => Some(format!("!/{anchored}")),
        (_, Some(anywhere)) => Some(format!("!**/{anywhere}")),
        _ => None,
    };
    // With an `-o`, a `-not` may hold for only one side.
    let has_choice = tests.iter().any(|test| listed("-o -or", test));
    let mut globs = Vec::new();
    for at in 0..tests.len() {
        match tests[at..] {
            ["-path", pattern, "-prune", "-o", ..] => globs.extend(from_path(pattern)),
            ["-name", name, "-prune", "-o", ..] => globs.push(format!("!{name}")),
            ["-not" | "!", "-path", pattern, ..] if !has_choice && pattern.ends_with('*') => {
                globs.extend(from_path(pattern));
            }
            _ => {}
        }
    }
    globs
}
