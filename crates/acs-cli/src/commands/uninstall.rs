//! `acs uninstall`.

use crate::exit::Exit;
use crate::hosts;
use crate::setup::{self, TargetArgs};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agents to stop gating [default: all]
    #[arg(value_name = "HOST", value_parser = hosts::names(), ignore_case = true)]
    hosts: Vec<String>,
    /// Show the changes and make none
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    settings: TargetArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let hosts = if args.hosts.is_empty() { hosts::all() } else { hosts::named(&args.hosts) };
    setup::print_report(&acs_install::uninstall(&hosts, &args.settings.target(true)?, args.dry_run)?)
}
