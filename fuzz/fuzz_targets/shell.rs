//! A command line, in each shell dialect and with each platform's paths.

#![no_main]

use acs_core::call::{Dialect, Platform};
use acs_shell::{Analyzer, Place};

libfuzzer_sys::fuzz_target!(|command: &str| {
    let linux = Place::new(Platform::Linux, "/home/dev/project", "/home/dev", &[]);
    let windows = Place::new(Platform::Windows, r"C:\Users\dev\project", r"C:\Users\dev", &[]);
    for place in [linux, windows] {
        let analyzer = Analyzer::new(&place);
        let _ = analyzer.line(Dialect::Posix, command).lines();
        let _ = analyzer.line(Dialect::PowerShell, command).lines();
        let _ = analyzer.argv(&command.split(' ').collect::<Vec<_>>());
        let _ = place.resolve(command).without_catch_all().search_start();
    }
});
