//! Asking a person before something is done.

use std::io::{self, Write};

/// Anything but a yes is a no, the end of input included.
pub(crate) fn confirmed(out: &mut impl Write, question: &str) -> io::Result<bool> {
    let answer = answer(out, &format!("{question} [y/N]"))?;
    if answer.is_none() {
        writeln!(out, "No answer came; --yes skips this question.")?;
    }
    Ok(matches!(answer.as_deref(), Some("y" | "yes")))
}

/// A line of input in lower case, or `None` at its end.
pub(crate) fn answer(out: &mut impl Write, question: &str) -> io::Result<Option<String>> {
    write!(out, "{question} ")?;
    out.flush()?;
    let mut line = String::new();
    if io::stdin().read_line(&mut line)? == 0 {
        writeln!(out)?;
        return Ok(None);
    }
    Ok(Some(line.trim().to_lowercase()))
}
