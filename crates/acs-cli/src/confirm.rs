//! Asking a person before something is done.

use std::io::{self, Write};

/// Anything but a yes is a no, the end of input included.
pub(crate) fn confirmed(out: &mut impl Write, question: &str) -> io::Result<bool> {
    write!(out, "{question} [y/N] ")?;
    out.flush()?;
    let mut answer = String::new();
    if io::stdin().read_line(&mut answer)? == 0 {
        writeln!(out, "\nNo answer came; --yes skips this question.")?;
    }
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
