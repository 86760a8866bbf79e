//! An adapter's command line. It is read by hand, because a mistake must end in the host's own
//! deny and not in a usage message.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process;

use crate::fault::Fault;
use crate::host::Host;

pub(crate) const REWIRE: &str = "A person can run `acs install` in a terminal to mend the hook's command.";

/// What the hook's command says.
#[derive(Default)]
pub(crate) struct Arguments {
    pub(crate) config: Option<PathBuf>,
    pub(crate) event: Option<String>,
}

impl Arguments {
    /// `--help` and `--version` end the process.
    pub(crate) fn parse(host: &dyn Host, mut words: impl Iterator<Item = OsString>) -> Result<Self, Fault> {
        let mut arguments = Self::default();
        while let Some(word) = words.next() {
            let word = word.to_string_lossy();
            let (flag, joined) =
                word.split_once('=').map_or((&*word, None), |(flag, value)| (flag, Some(value.into())));
            let value =
                || joined.or_else(|| words.next()).ok_or_else(|| Fault::own(format!("{flag} needs a value"), REWIRE));
            match flag {
                "--config" => arguments.config = Some(value()?.into()),
                "--event" => arguments.event = Some(value()?.to_string_lossy().into_owned()),
                "--version" | "-V" => exit_saying(&format!("acs-{} {}", host.name(), env!("CARGO_PKG_VERSION"))),
                "--help" | "-h" => exit_saying(&usage(host.name())),
                _ => return Err(Fault::own(format!("the hook's command has an unknown argument, {flag}"), REWIRE)),
            }
        }
        Ok(arguments)
    }
}

fn usage(host: &str) -> String {
    format!(
        "Puts one hook event of {host}, read from standard input, before an ACS Guardian.\n\
         The agent runs it; `acs install {host}` sets that up.\n\n\
         Usage: acs-{host} [--config FILE] [--event NAME]\n\n\
         Options:\n  \
         --config FILE  Use this config file, and ignore ACS_* and proxy variables\n  \
         --event NAME   The event, if the input does not name it\n  \
         --version      Print the version"
    )
}

fn exit_saying(text: &str) -> ! {
    process::exit(if writeln!(io::stdout(), "{text}").is_ok() { 0 } else { 2 })
}
