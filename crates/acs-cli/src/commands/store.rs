//! `acs store`.

use std::io::Write;
use std::time::Instant;

use acs_config::{Config, local};
use acs_guardian::{IfMissing, Store, StoreError, Thoroughness};

use super::guardian::STOP_TIMEOUT;
use crate::exit::Exit;
use crate::output;
use crate::records::StoreArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Copy all that can be read of a damaged SQLite store to a new one. The damaged file is kept
    Repair(StoreArgs),
    /// Rewrite a SQLite store, so that it gives its unused room back to the disk
    Shrink(StoreArgs),
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    match args.action {
        Action::Repair(store) => repair(&store)?,
        Action::Shrink(store) => shrink(&store)?,
    }
    Ok(Exit::Success)
}

fn repair(args: &StoreArgs) -> anyhow::Result<()> {
    let config = args.config()?;
    let mut out = output::stdout();
    match args.open(&config, IfMissing::Fail).and_then(|store| store.check(Thoroughness::Full)) {
        Ok(()) => return Ok(writeln!(out, "No damage was found, and nothing was changed.")?),
        Err(StoreError::Damaged { .. }) => {}
        Err(other) => return Err(other.into()),
    }
    stop_local_guardians(&config)?;
    let repair = Store::repair(&args.settings(&config))?;
    writeln!(out, "The store works again, with the {} record(s) that could be read.", repair.records)?;
    writeln!(out, "The damaged file is kept as {}.", repair.kept.display())?;
    if repair.records == 0 {
        writeln!(out, "Every effect is forgotten, and could happen again. Restore a backup if you have one.")?;
    }
    if repair.ambiguous_effects > 0 {
        writeln!(out, "{} effect(s) are now ambiguous; see `acs effects --unsettled`.", repair.ambiguous_effects)?;
    }
    Ok(writeln!(out, "`acs verify` names any session that lost records.")?)
}

fn shrink(args: &StoreArgs) -> anyhow::Result<()> {
    let config = args.config()?;
    drop(args.open(&config, IfMissing::Fail)?);
    stop_local_guardians(&config)?;
    let bytes = Store::rewrite(&args.settings(&config))?;
    Ok(writeln!(output::stdout(), "The store now takes {bytes} bytes.")?)
}

/// The next call starts one again.
fn stop_local_guardians(config: &Config) -> anyhow::Result<()> {
    for guardian in local::instances(&config.layout()) {
        local::stop(&guardian, Instant::now() + STOP_TIMEOUT)?;
    }
    Ok(())
}
