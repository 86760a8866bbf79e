//! `acs uninstall`.

use std::io::Write;

use acs_config::Size;
use acs_core::text::printable;
use acs_disk::saves::Saves;
use acs_guardian::fleet::{self, Membership};
use acs_install::Purge;

use crate::confirm::confirmed;
use crate::exit::Exit;
use crate::setup::{self, TargetArgs};
use crate::{enrolment, hosts, output, records};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agents to stop gating [default: all]
    #[arg(value_name = "HOST", value_parser = hosts::names(), ignore_case = true)]
    hosts: Vec<String>,
    /// Show the changes and make none
    #[arg(long)]
    dry_run: bool,
    /// Also delete your config, rules, keys, record and saved work, and the programs in ~/.local/bin
    #[arg(long, conflicts_with_all = ["hosts", "managed"])]
    purge: bool,
    /// With --purge: do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    settings: TargetArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    if args.purge {
        return purge(&args);
    }
    let hosts = if args.hosts.is_empty() { hosts::all() } else { hosts::named(&args.hosts) };
    let target = args.settings.target(true)?;
    let exit = setup::print_report(&acs_install::uninstall(&hosts, &target, args.dry_run)?)?;
    setup::tell_company(&target, args.dry_run);
    Ok(exit)
}

fn purge(args: &Args) -> anyhow::Result<Exit> {
    let hosts = hosts::all();
    let purge = Purge::plan(&hosts)?;
    let mut out = output::stdout();
    writeln!(out, "This removes the gate from every agent's settings, and deletes for good:")?;
    for line in saved_work(&purge).into_iter().chain(purge.deleted()) {
        writeln!(out, "  {}", printable(&line))?;
    }
    for line in purge.kept() {
        writeln!(out, "It keeps {}.", printable(line))?;
    }
    if args.dry_run {
        writeln!(out, "Dry run: nothing was changed.")?;
        return Ok(Exit::Success);
    }
    if !args.yes && !confirmed(&mut out, "Delete all this?")? {
        writeln!(out, "Nothing was changed.")?;
        return Ok(Exit::Finding);
    }
    if let Ok(config) = records::hooks_config(None)
        && let Some(membership) = Membership::of(&config)
        && let Err(error) = fleet::leave(&config, &membership, enrolment::find_agents, true).flatten()
    {
        writeln!(output::stderr(), "warning: the company's Guardian was not told: {}", printable(&error.to_string()))?;
    }
    setup::print_report(&purge.commit(&hosts)?)
}

/// The line about the saves, which may be the only copies of someone's files.
fn saved_work(purge: &Purge) -> Option<String> {
    let how_much = match Saves::of(purge.config_of_deleted_saves()?).list() {
        Ok(saves) if saves.is_empty() => return None,
        Ok(saves) => format!("{} save(s), {}", saves.len(), Size(saves.iter().map(|save| save.size).sum())),
        Err(error) => format!("which cannot be listed: {error}"),
    };
    Some(format!(
        "your saved work ({how_much}), which may be the only copy of files that agents destroyed; \
         `acs undo --list` shows it"
    ))
}
