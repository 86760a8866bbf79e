//! A command line, in each shell dialect and with each platform's paths. Its words are also matched as Git's pathspecs
//! and as patterns of files.

#![no_main]
#![allow(dead_code, reason = "only the readers of the product's modules are used")]

#[path = "../../crates/acs-disk/src/files.rs"]
mod files;
#[path = "../../crates/acs-disk/src/git/pathspec.rs"]
mod pathspec;
#[path = "../../crates/acs-disk/src/pattern.rs"]
mod pattern;
#[path = "../../crates/acs-disk/src/unseen.rs"]
mod unseen;

use std::path::Path;

use acs_core::call::{Dialect, Platform};
use acs_policy::without_stderr_redirections;
use acs_shell::{Analyzer, Command, Place};

use crate::pathspec::Pathspec;
use crate::pattern::Pattern;

const PROJECT: &str = "/home/dev/project";
const NAMES: [&str; 3] = [".env", "src/å.py", "src/generated/api/internal_test_data.json"];

fn match_patterns(command: &Command) {
    let top = Path::new(PROJECT);
    let pathspec = Pathspec::parse(command.argv.get(1..).unwrap_or_default(), top, top).unwrap_or_default();
    for name in NAMES {
        let _ = pathspec.matches(name.into());
        let _ = pathspec.reaches_into(name.into());
        for file in command.files.iter().take(4) {
            let _ = Pattern::new(&file.path, false).covers(&top.join(name), true);
        }
    }
}

libfuzzer_sys::fuzz_target!(|command: &str| {
    let linux = Place::new(Platform::Linux, PROJECT, "/home/dev", &[]);
    let windows = Place::new(Platform::Windows, r"C:\Users\dev\project", r"C:\Users\dev", &[]);
    for place in [&linux, &windows] {
        let analyzer = Analyzer::new(place);
        let posix = analyzer.line(Dialect::Posix, command);
        let _ = posix.lines();
        posix.commands.iter().take(4).for_each(match_patterns);
        let _ = analyzer.line(Dialect::PowerShell, command).lines();
        let _ = analyzer.argv(&command.split(' ').collect::<Vec<_>>());
        let _ = place.resolve(command).without_catch_all().search_start();
    }
    let _ = Analyzer::new(&linux).argv(&["fish", "-c", command]);
    for dialect in [Dialect::Posix, Dialect::PowerShell, Dialect::Cmd] {
        let _ = without_stderr_redirections(command, dialect);
    }
});
