//! Tells a mistake that every shell refuses from syntax that only we cannot read.
//!
//! No shell runs `grep "it's broken src`, so it needs no question. But `for a b in 1 2; do ls; done` is good zsh. The
//! test `what_we_call_a_mistake_no_shell_accepts` compares this with bash, dash and zsh.

/// What cannot be left out at the end of the text.
const CLOSERS: [&str; 6] = ["`'`", "`\"`", "`fi`", "`)`", "`done`", "`;;` or `esac`"];
/// What no command starts with. A lone `&` is missing, since it starts one in PowerShell.
const STRAY_MARKS: [&str; 4] = [")", "|", "&&", ";;"];
const STRAY_WORDS: [&str; 4] = ["fi", "done", "esac", "else"];
/// With one of these, bash or zsh may read the rest in a way that we do not know.
const RARE_SYNTAX: [&str; 9] =
    ["repeat ", "foreach ", "coproc ", "always {", "else {", "time -", "$[", "${(", "alias "];
/// dash takes each of these for a program. So it runs `function f { a | rm b`, where bash waits for a `}`.
const PROGRAMS_IN_DASH: [&str; 4] = ["function", "select", "[[", "time"];

/// Whether every shell refuses a text that lacks `expected` between its parts `before` and `rest`.
pub(super) fn is_certain(expected: &str, before: &str, rest: &str) -> bool {
    if RARE_SYNTAX.iter().any(|syntax| starts_word(before, syntax)) || has_quote_in_braces(before) {
        return false;
    }
    let lacks_quote = ["`'`", "`\"`"].contains(&expected);
    if !lacks_quote && PROGRAMS_IN_DASH.iter().any(|keyword| starts_word(before, keyword)) {
        return false;
    }
    // In dash, the quote of `$'it\'` is closed.
    if before.contains("$'") && before.contains("\\'") {
        return false;
    }
    let is_at_end = rest.trim().is_empty();
    let next_word = rest.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
    let is_stray = STRAY_MARKS.iter().any(|mark| rest.starts_with(mark)) || STRAY_WORDS.contains(&next_word);
    match expected {
        // zsh allows an empty condition, as in `while && a`.
        "a command" => {
            (is_at_end || is_stray) && !["while", "until"].iter().any(|word| before.trim_end().ends_with(word))
        }
        // `ls >` lacks its file, but the `<1-5>` of zsh is a pattern.
        "a word" => (is_at_end || rest.starts_with(['\n', ';', ')'])) && !ends_with_range(before),
        // zsh also closes a group in `{ rm a}`.
        "`}`" => is_at_end && before.matches('{').count() > before.matches('}').count(),
        // dash takes the backtick of ``<<END` `` for a part of the delimiter.
        "a closing backtick" => !before.split("<<").skip(1).any(|rest| first_word(rest).contains('`')),
        "`then`" => next_word == "fi",
        "`do`" => next_word == "done",
        _ => is_at_end && CLOSERS.contains(&expected),
    }
}

fn first_word(text: &str) -> &str {
    text.split_whitespace().next().unwrap_or_default()
}

fn starts_word(text: &str, start: &str) -> bool {
    let is_at_word = |at: usize| start.starts_with('$') || !text[..at].ends_with(char::is_alphanumeric);
    text.match_indices(start).any(|(at, _)| is_at_word(at))
}

/// Shells differ on where `"${a:-'}'}"` ends.
fn has_quote_in_braces(text: &str) -> bool {
    text.split("${").skip(1).any(|rest| rest.split_once('}').is_some_and(|(inside, _)| inside.contains(['\'', '"'])))
}

fn ends_with_range(text: &str) -> bool {
    let inside = text.trim_end().strip_suffix('>').and_then(|start| start.rsplit_once('<'));
    inside.is_some_and(|(_, range)| range.chars().all(|c| c.is_ascii_digit() || c == '-'))
}
