//! The fuzzer's way in to the settings editor.

use acs_wiring::{Entry, Syntax};

use crate::document::{Document, Fault};
use crate::earlier::Earlier;
use crate::entries::Editor;

/// Installs `entries` into `text` and takes them out again with no touch-up. Returns both texts.
///
/// # Errors
/// `text` is not a settings file that can take them.
pub fn round_trip(text: &str, syntax: Syntax, adapter: &str, entries: &[Entry]) -> Result<[String; 2], Fault> {
    let mut document = Document::parse(text, syntax)?;
    let earlier = &Earlier::of(document.value(), entries);
    Editor { document: &mut document, adapter, earlier }.add(entries)?;
    let installed = document.text();
    Editor { document: &mut document, adapter, earlier }.remove(entries)?;
    Ok([installed, document.text()])
}
