//! PowerShell and cmd, as a command line and as the script that one runs.

#![no_main]

use std::sync::Arc;

use acs_core::call::{Dialect, Platform};
use acs_shell::{Analyzer, Disk, Entry, Path, Place};

/// The text of `a.ps1` and `a.bat`. If every file had it, any program's name would run the script again.
#[derive(Debug)]
struct Scripts(String);

impl Disk for Scripts {
    fn entry(&self, path: &Path) -> Entry {
        if is_script(path) { Entry::File } else { Entry::Absent }
    }

    fn text(&self, path: &Path) -> Option<String> {
        is_script(path).then(|| self.0.clone())
    }
}

fn is_script(path: &Path) -> bool {
    matches!(path.name(), "a.ps1" | "a.bat")
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let place = Place::new(Platform::Windows, r"C:\Users\dev\project", r"C:\Users\dev", &[]);
    for dialect in [Dialect::PowerShell, Dialect::Cmd] {
        let facts = Analyzer::new(&place).line(dialect, text);
        for file in facts.commands.iter().flat_map(|command| &command.files).take(16) {
            let _ = file.path.as_written_in(text);
        }
    }
    let with_disk = Analyzer { disk: Arc::new(Scripts(text.to_owned())), ..Analyzer::new(&place) };
    let facts = with_disk.line(Dialect::PowerShell, r".\a.ps1 one -Two; .\a.bat one");
    assert!(facts.unreadable.is_none(), "a script adds no question by being unreadable");
});
