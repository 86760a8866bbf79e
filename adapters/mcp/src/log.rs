//! The proxy's own messages. They go to standard error, which hosts keep in their logs.

use std::io::{self, Write};

use acs_core::text;

pub(crate) fn say(message: impl AsRef<str>) {
    // With standard error closed there is no one to tell.
    let _ = writeln!(io::stderr(), "acs-mcp: {}", text::printable(message.as_ref()));
}
