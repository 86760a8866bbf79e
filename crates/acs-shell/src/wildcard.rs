//! Shell wildcards: `*`, `?` and `[…]`.

/// Whether `text` matches `pattern`, without regard to ASCII case, as on a Mac's disk.
///
/// `*` matches any text, including `/`. Time is at most the product of the two lengths.
pub fn wildcard_match(pattern: &str, text: &str) -> bool {
    let mut pattern = pattern.as_bytes();
    let mut text = text.as_bytes();
    let mut retry: Option<(&[u8], &[u8])> = None;
    loop {
        if let [b'*', rest @ ..] = pattern {
            pattern = rest;
            retry = Some((pattern, text));
            continue;
        }
        let Some((&byte, after)) = text.split_first() else { return pattern.is_empty() };
        if let Some(rest) = match_one(pattern, byte) {
            (pattern, text) = (rest, after);
        } else if let Some((from, [_, later @ ..])) = retry {
            (pattern, text) = (from, later);
            retry = Some((from, later));
        } else {
            return false;
        }
    }
}

/// Whether a name in a command, with its wildcards, can be `name`. As in a shell, only a dot matches a leading dot:
/// `.g*` can be `.git`, and `*` cannot.
pub fn may_name(glob: &str, name: &str) -> bool {
    glob == name || (glob.starts_with('.') == name.starts_with('.') && wildcard_match(glob, name))
}

/// Whether `word` is in `list`, whose entries are separated by blanks or `|`: `listed("-r --rec*", "--recursive")`.
/// Case matters, as it does to a program's options, and only a `*` at either end of an entry is special.
pub fn listed(list: &str, word: &str) -> bool {
    // Most words are in no list, and these two searches are much faster than going through its entries.
    if !list.contains('*') && !list.contains(word) {
        return false;
    }
    list.as_bytes().split(|byte| matches!(byte, b' ' | b'\n' | b'|')).any(|entry| match entry {
        [] => false,
        [b'*', middle @ .., b'*'] if !middle.is_empty() => {
            word.as_bytes().windows(middle.len()).any(|part| part == middle)
        }
        [start @ .., b'*'] => word.as_bytes().starts_with(start),
        [b'*', end @ ..] => word.as_bytes().ends_with(end),
        _ => entry == word.as_bytes(),
    })
}

/// The rest of `pattern`, if its first element matches `byte`.
fn match_one(pattern: &[u8], byte: u8) -> Option<&[u8]> {
    let (&first, rest) = pattern.split_first()?;
    if first == b'['
        && let Some(end) = rest.iter().take(64).skip(1).position(|&b| b == b']')
    {
        return in_class(&rest[..=end], byte).then(|| &rest[end + 2..]);
    }
    (first == b'?' || first.eq_ignore_ascii_case(&byte)).then_some(rest)
}

fn in_class(class: &[u8], byte: u8) -> bool {
    let negated = matches!(class, [b'!' | b'^', ..]);
    let class = &class[usize::from(negated)..];
    let in_range = class.windows(3).any(|range| range[1] == b'-' && (range[0]..=range[2]).contains(&byte));
    (in_range || class.contains(&byte)) != negated
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_match_as_in_a_shell() {
        for (pattern, text) in
            [("*.rs", "a.RS"), ("a?c", "abc"), (".[!.]*", ".git"), ("[a-c]x", "bx"), ("*", ""), ("[", "[")]
        {
            assert!(wildcard_match(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in [("*.rs", "a.rsx"), ("a?c", "ac"), (".[!.]*", ".."), ("[a-c]x", "dx"), ("", "a")] {
            assert!(!wildcard_match(pattern, text), "{pattern} {text}");
        }
    }

    #[test]
    fn lists_respect_case_and_stars() {
        assert!(listed("-D --rec*", "--recursive") && listed("a|*:drop", "db:drop") && listed("*del*", "undelete"));
        assert!(!listed("-D --rec*", "-d") && !listed("a  b", ""));
    }
}
