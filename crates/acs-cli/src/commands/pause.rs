//! `acs pause`.

use std::io::{self, Write};
use std::time::Duration;

use acs_config::Span;
use acs_guardian::local_time;
use acs_guardian::operator::{Operation, Pause};
use acs_guardian::{IfMissing, local};
use anyhow::ensure;

use crate::exit::Exit;
use crate::records::{self, StoreArgs};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// For how long, such as 15m; `off` ends a pause
    #[arg(value_name = "TIME|off", value_parser = length)]
    duration: Duration,
    /// Accepted as on `acs approve`; a pause needs no confirmation
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    store: StoreArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let config = args.store.config()?;
    ensure!(config.hook.url.is_empty(), "only the local Guardian can be paused, and your hooks use a remote one");
    ensure!(args.duration.is_zero() || local::overrides(&config)?.pause, "your organisation's rules forbid pausing");
    let store = args.store.open(&config, IfMissing::Create)?;
    let mut out = io::stdout();
    match (Pause { duration: args.duration }).perform(&store, &records::local_actor())? {
        Some(until) => writeln!(
            out,
            "Paused until {}. Asks and your own rules are lifted; the built-in denies, redaction and IT's rules stay. \
             `acs pause off` ends it.",
            local_time::full(until)
        )?,
        None => writeln!(out, "The rules are enforced again.")?,
    }
    Ok(Exit::Success)
}

fn length(text: &str) -> Result<Duration, String> {
    if text.eq_ignore_ascii_case("off") { Ok(Duration::ZERO) } else { text.parse().map(|Span(duration)| duration) }
}
