//! PowerShell and cmd, as a command line and as the script that one runs.

#![no_main]

use std::sync::Arc;

use acs_core::call::{Dialect, Platform};
use acs_shell::{Analyzer, Disk, Entry, Path, Place};

/// Every file has this text.
#[derive(Debug)]
struct Everywhere(String);

impl Disk for Everywhere {
    fn entry(&self, _: &Path) -> Entry {
        Entry::File
    }

    fn text(&self, _: &Path) -> Option<String> {
        Some(self.0.clone())
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let place = Place::new(Platform::Windows, r"C:\Users\dev\project", r"C:\Users\dev", &[]);
    for dialect in [Dialect::PowerShell, Dialect::Cmd] {
        let facts = Analyzer::new(&place).line(dialect, text);
        for file in facts.commands.iter().flat_map(|command| &command.files).take(16) {
            let _ = file.path.as_written_in(text);
        }
    }
    let with_disk = Analyzer { disk: Arc::new(Everywhere(text.to_owned())), ..Analyzer::new(&place) };
    let facts = with_disk.line(Dialect::PowerShell, r".\a.ps1 one -Two; .\a.bat one");
    assert!(facts.unreadable.is_none(), "a script adds no question by being unreadable");
});
