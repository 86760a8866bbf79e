//! `acs completions`, for packagers.

use std::io::{self, Write};

use crate::exit::Exit;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The shell to complete for
    shell: clap_complete::Shell,
}

pub(crate) fn run(args: Args, mut definition: clap::Command) -> anyhow::Result<Exit> {
    // Written straight to a closed pipe, the generator would panic.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut definition, "acs", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Exit::Success)
}
