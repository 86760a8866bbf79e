//! `acs completions`, for packagers.

use std::io::{self, Write};

use clap::CommandFactory;

use crate::{Cli, Exit};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The shell to complete for
    shell: clap_complete::Shell,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    // Written straight to a closed pipe, the generator would panic.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "acs", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Exit::Success)
}
