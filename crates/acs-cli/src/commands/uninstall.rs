//! `acs uninstall`.

use crate::Exit;
use crate::hosts::{self, HOSTS, Whose};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agents to stop gating [default: all]
    #[arg(value_name = "HOST", value_parser = hosts::names(), ignore_case = true)]
    hosts: Vec<String>,
    /// Show the changes and make none
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    whose: Whose,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let hosts = if args.hosts.is_empty() { HOSTS.to_vec() } else { hosts::named(&args.hosts) };
    hosts::narrate(&acs_install::uninstall(&hosts, &args.whose.target(true)?, args.dry_run)?)
}
