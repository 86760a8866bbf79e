//! One settings file's text with our entries in it, or with them taken out again.

use acs_wiring::{Entry, Syntax};

use crate::document::{Document, Fault};
use crate::earlier::{Earlier, Touchup};
use crate::entries::Editor;

/// Our entries for one settings file, and what is known of its past.
pub(crate) struct Edit<'a> {
    pub(crate) adapter: &'static str,
    pub(crate) syntax: Syntax,
    pub(crate) entries: &'a [Entry],
    pub(crate) earlier: Earlier,
    pub(crate) touchup: Touchup,
    /// Whether we made the file.
    pub(crate) created: bool,
}

impl Edit<'_> {
    pub(crate) fn add(&self, text: Option<&str>) -> Result<Option<String>, Fault> {
        let mut document = Document::parse(text.unwrap_or(""), self.syntax)?;
        Editor { document: &mut document, adapter: self.adapter, earlier: &self.earlier }.add(self.entries)?;
        Ok(self.unless_ours_and_bare(&document, text))
    }

    pub(crate) fn remove(&self, text: Option<&str>) -> Result<Option<String>, Fault> {
        // A file that the host would not load is still worth cleaning.
        let mut document = Document::parse(text.unwrap_or(""), self.syntax.lenient())?;
        Editor { document: &mut document, adapter: self.adapter, earlier: &self.earlier }.remove(self.entries)?;
        Ok(self.unless_ours_and_bare(&document, text).map(|stripped| self.touchup.apply(stripped)))
    }

    /// The new text, or no file if we made it and nothing is left in it.
    fn unless_ours_and_bare(&self, document: &Document, before: Option<&str>) -> Option<String> {
        let is_ours = self.created || before.is_none();
        if is_ours && document.is_bare() { None } else { Some(document.text()) }
    }
}
