//! The braces in a rule's patterns: `{a,b}` stands for either, and they nest. One with no partner is plain text.

/// Bounds how deep the functions that take a pattern apart call themselves.
pub(crate) const MOST_BRACES: usize = 64;

/// The first pair of braces in a pattern.
pub(crate) struct Group<'a> {
    pub(crate) before: &'a str,
    pub(crate) choices: Vec<&'a str>,
    pub(crate) after: &'a str,
}

impl<'a> Group<'a> {
    pub(crate) fn first(pattern: &'a str) -> Option<Self> {
        pattern.match_indices('{').find_map(|(open, _)| Self::opening_at(pattern, open))
    }

    fn opening_at(pattern: &'a str, open: usize) -> Option<Self> {
        let mut choices = Vec::new();
        let mut start = open + 1;
        let mut depth = 0_usize;
        for (at, byte) in pattern.bytes().enumerate().skip(start) {
            match (byte, depth) {
                (b'{', _) => depth += 1,
                (b'}', 1..) => depth -= 1,
                (b',', 0) => choices.push(&pattern[std::mem::replace(&mut start, at + 1)..at]),
                (b'}', 0) => {
                    choices.push(&pattern[start..at]);
                    return Some(Self { before: &pattern[..open], choices, after: &pattern[at + 1..] });
                }
                _ => {}
            }
        }
        None
    }
}

/// How many plain patterns `pattern` stands for.
pub(crate) fn alternatives(pattern: &str) -> usize {
    Group::first(pattern).map_or(1, |Group { choices, after, .. }| {
        choices.into_iter().map(alternatives).fold(0, usize::saturating_add).saturating_mul(alternatives(after))
    })
}

/// Each plain pattern that `pattern` stands for. Braces with no comma stay, as in `find -exec rm {}` and `stash@{0}`.
pub(crate) fn written_out(pattern: &str) -> Vec<String> {
    let Some(Group { before, choices, after }) = Group::first(pattern) else { return vec![pattern.to_owned()] };
    let mut middles: Vec<String> = choices.iter().flat_map(|choice| written_out(choice)).collect();
    if choices.len() == 1 {
        middles = middles.iter().map(|middle| format!("{{{middle}}}")).collect();
    }
    let ends = written_out(after);
    // People write `{push, pull}` too.
    middles.iter().flat_map(|middle| ends.iter().map(move |end| format!("{before}{}{end}", middle.trim()))).collect()
}
