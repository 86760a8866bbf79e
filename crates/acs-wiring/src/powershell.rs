//! A program and its arguments as a line for PowerShell, and back.

/// PowerShell takes each of these for a single quote (about_Quoting_Rules).
const QUOTES: [char; 5] = ['\'', '‘', '’', '‚', '‛'];
/// Without the call operator, a quoted path is only printed, and the line succeeds.
const CALL: &str = "& ";

pub(crate) fn line(words: &[&str]) -> String {
    let words: Vec<String> = words.iter().copied().map(quote).collect();
    format!("{CALL}{}", words.join(" "))
}

/// The words of the call with which `line` begins, if it begins with one.
pub(crate) fn words(line: &str) -> Option<Vec<String>> {
    let mut characters = line.strip_prefix(CALL)?.chars().peekable();
    let mut words = vec![String::new()];
    let mut is_quoted = false;
    while let Some(character) = characters.next() {
        match character {
            ';' if !is_quoted => break,
            ' ' if !is_quoted => words.push(String::new()),
            _ if !QUOTES.contains(&character) => words.last_mut()?.push(character),
            _ => match characters.next_if(|next| is_quoted && QUOTES.contains(next)) {
                Some(doubled) => words.last_mut()?.push(doubled),
                None => is_quoted = !is_quoted,
            },
        }
    }
    words.retain(|word| !word.is_empty());
    Some(words)
}

fn quote(word: &str) -> String {
    if word.starts_with("--") && word.chars().all(|c| c.is_ascii_lowercase() || c == '-') {
        return word.to_owned();
    }
    let mut quoted = String::from("'");
    for character in word.chars() {
        quoted.push(character);
        if QUOTES.contains(&character) {
            quoted.push(character);
        }
    }
    quoted + "'"
}
