//! A command line, in each shell dialect.

#![no_main]

use acs_shell::Place;

libfuzzer_sys::fuzz_target!(|command: &str| {
    let place = Place::new("/home/dev/project", "/home/dev", &[]);
    let _ = acs_shell::analyze(command, &place);
    let _ = acs_shell::analyze_powershell(command, &place);
    let _ = acs_shell::analyze_argv(&command.split(' ').collect::<Vec<_>>(), &place);
});
