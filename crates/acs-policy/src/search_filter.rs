//! The filter that limits a search tool to certain files, such as `*.{js,ts}` or `.env,.env.local`.

use crate::custom::braces::{self, Group, MOST_BRACES};

/// Past this many globs, the braces of one are read as a wildcard.
const MOST_CHOICES: usize = 1024;

/// Each glob that `filter` may stand for. Claude Code splits a filter at blanks, and at commas outside braces.
/// Other hosts take it whole.
pub(crate) fn globs(filter: &str) -> Vec<String> {
    let mut parts = if filter.contains('!') { Vec::new() } else { vec![filter] };
    for word in filter.split_whitespace() {
        if word.contains('{') && word.contains('}') {
            parts.push(word);
        } else {
            parts.extend(word.split(','));
        }
    }
    parts.dedup();
    let mut globs = Vec::new();
    // `!*.md` leaves files out.
    for part in parts.into_iter().filter(|part| !part.is_empty() && !part.starts_with('!')) {
        if part.matches('{').count() > MOST_BRACES
            || globs.len() + braces::alternatives(part).min(MOST_CHOICES) >= MOST_CHOICES
        {
            globs
                .extend(part.split(['{', '}', ',']).filter(|piece| !piece.is_empty()).map(|piece| format!("{piece}*")));
        } else {
            expand(part, &mut globs);
        }
    }
    globs
}

/// The same as ripgrep's `--glob` takes them, with those that leave files out.
pub(crate) fn parts(filter: &str) -> Vec<String> {
    let split = |word: &str| -> Vec<String> {
        let separators: &[char] = if word.contains('{') && word.contains('}') { &[] } else { &[','] };
        word.split(separators).filter(|part| !part.is_empty()).map(str::to_owned).collect()
    };
    filter.split_whitespace().flat_map(split).collect()
}

fn expand(glob: &str, globs: &mut Vec<String>) {
    match Group::first(glob) {
        Some(Group { before, choices, after }) => {
            choices.iter().for_each(|choice| expand(&format!("{before}{choice}{after}"), globs));
        }
        // `/.env` is at the top of the folder that is searched.
        None => globs.push(glob.trim_start_matches('/').to_owned()),
    }
}
