//! `acs man`, for packagers.

use std::fs;
use std::path::PathBuf;

use anyhow::Context;

use crate::exit::Exit;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder to write the pages to
    dir: PathBuf,
}

pub(crate) fn run(args: Args, definition: clap::Command) -> anyhow::Result<Exit> {
    fs::create_dir_all(&args.dir)
        .and_then(|()| clap_mangen::generate_to(definition, &args.dir))
        .with_context(|| format!("cannot write to {}", args.dir.display()))?;
    Ok(Exit::Success)
}
