//! An adapter's command line. It is read by hand, because a mistake must end in the host's own
//! deny and not in a usage message.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process;
use std::time::Duration;

use acs_client::Fault;
use acs_config::os;

use crate::host::Host;

pub(crate) const REWIRE: &str = "A person can run `acs install` in a terminal to mend the hook's command.";

/// What the hook's command says.
#[derive(Default)]
pub(crate) struct Arguments {
    pub(crate) config: Option<PathBuf>,
    pub(crate) event: Option<String>,
    pub(crate) give_up_after: Option<Duration>,
}

impl Arguments {
    /// `--help` and `--version` end the process.
    pub(crate) fn parse(host: &dyn Host, mut words: impl Iterator<Item = OsString>) -> Result<Self, Fault> {
        let mut arguments = Self::default();
        while let Some(word) = words.next() {
            if let Some(path) = value_of("--config", &word, &mut words)? {
                arguments.config = Some(path.into());
            } else if let Some(name) = value_of("--event", &word, &mut words)? {
                arguments.event = Some(name.to_string_lossy().into_owned());
            } else if let Some(seconds) = value_of("--give-up-after", &word, &mut words)? {
                let seconds = seconds.to_str().and_then(|text| text.parse().ok());
                let seconds = seconds.ok_or_else(|| Fault::own("--give-up-after needs a number of seconds", REWIRE))?;
                arguments.give_up_after = Some(Duration::from_secs(seconds));
            } else if word == "--version" || word == "-V" {
                exit_saying(&format!("acs-{} {}", host.name(), env!("CARGO_PKG_VERSION")));
            } else if word == "--help" || word == "-h" {
                exit_saying(&usage(host.name()));
            } else {
                return Err(unknown_argument(&word));
            }
        }
        Ok(arguments)
    }
}

/// The value of `flag`, if `word` is that flag: `--config=FILE`, or `--config` with `FILE` next in `rest`.
fn value_of(flag: &str, word: &OsStr, rest: &mut impl Iterator<Item = OsString>) -> Result<Option<OsString>, Fault> {
    if word != flag {
        return Ok(os::strip_word_prefix(word, &format!("{flag}=")));
    }
    match rest.next() {
        Some(value) => Ok(Some(value)),
        None => Err(Fault::own(format!("{flag} needs a value"), REWIRE)),
    }
}

/// Of `--token=abc` only `--token` is named, since the agent reads this.
fn unknown_argument(word: &OsStr) -> Fault {
    let word = word.to_string_lossy();
    let flag = word.split('=').next().unwrap_or_default();
    Fault::own(format!("the hook's command has an unknown argument, {flag}"), REWIRE)
}

fn usage(host: &str) -> String {
    format!(
        "Puts one hook event of {host}, read from standard input, before an ACS Guardian.\n\
         The agent runs it; `acs install {host}` sets that up.\n\n\
         Usage: acs-{host} [--config FILE] [--event NAME] [--give-up-after SECONDS]\n\n\
         Options:\n  \
         --config FILE            Use this config file, and ignore ACS_* and proxy variables\n  \
         --event NAME             The event, if the input does not name it\n  \
         --give-up-after SECONDS  Exit with status 2 after this long, even while a disk hangs\n  \
         --version                Print the version"
    )
}

fn exit_saying(text: &str) -> ! {
    process::exit(if writeln!(io::stdout(), "{text}").is_ok() { 0 } else { 2 })
}
