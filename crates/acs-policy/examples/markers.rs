//! Lists the files that would get a redaction marker if an agent read them, to find false alarms.
//!
//!     git ls-files | cargo run --release -p acs-policy --example markers

use std::fs;
use std::io::{self, Write};

use acs_core::marker;

fn main() -> io::Result<()> {
    let mut out = io::stdout().lock();
    let mut read = 0;
    let mut marked = 0;
    for path in io::stdin().lines() {
        let path = path?;
        // Pictures and the like are never sent to the Guardian.
        let Ok(text) = fs::read_to_string(&path) else { continue };
        read += 1;
        let redacted = acs_policy::secrets::redact(&text);
        if redacted == text {
            continue;
        }
        marked += 1;
        for (at, _) in redacted.match_indices(marker::START).take(3) {
            let before = &redacted[redacted.floor_char_boundary(at.saturating_sub(50))..at];
            let line = redacted[..at].matches('\n').count() + 1;
            writeln!(out, "{path}:{line}: after {:?}", before.rsplit('\n').next().unwrap_or_default())?;
        }
    }
    writeln!(out, "{marked} of {read} text files get a marker")
}
