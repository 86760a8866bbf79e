//! `acs sync`.

use std::io::Write;
use std::path::PathBuf;

use acs_core::text::printable;
use acs_guardian::fleet::{self, Membership};

use crate::exit::Exit;
use crate::{enrolment, output, records};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The config file [default: IT's, or else yours]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let config = records::hooks_config(args.config.as_deref())?;
    let Some(membership) = Membership::of(&config) else {
        writeln!(output::stderr(), "acs: this machine is not enrolled; `acs enroll URL --token-file FILE` does that")?;
        return Ok(Exit::Finding);
    };
    match fleet::sync(&config, &membership, enrolment::find_agents) {
        Ok(synced) => {
            let policy = if synced.has_new_policy { "A new policy is in force" } else { "The policy is up to date" };
            writeln!(output::stdout(), "{policy}, and {} receipt(s) were uploaded.", synced.receipts)?;
            Ok(Exit::Success)
        }
        Err(error) => {
            writeln!(output::stderr(), "acs: {}", printable(&error.to_string()))?;
            if membership.status().policy.is_some() {
                writeln!(output::stderr(), "The last good rules stay in force, and what is unsent is kept.")?;
            }
            Ok(Exit::Finding)
        }
    }
}
