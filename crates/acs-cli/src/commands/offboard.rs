//! `acs offboard`.

use std::io::{self, Write};

use acs_core::text::printable;
use acs_guardian::IfMissing;
use acs_guardian::operator::{Offboard, Offboarding, Reinstate};

use crate::confirm::confirmed;
use crate::exit::Exit;
use crate::output;
use crate::records::RecordArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The person, as `acs devices` and `acs key list` name them
    name: String,
    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
    /// Let that name have credentials again. What was revoked stays so
    #[arg(long)]
    undo: bool,
    #[command(flatten)]
    records: RecordArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let operator = args.records.open_company(IfMissing::Fail)?;
    let mut out = output::stdout();
    let name = printable(&args.name).into_owned();
    if args.undo {
        operator.perform(Reinstate { name: args.name })?;
        writeln!(out, "{name} may have credentials again, and their keys in a keys file work again.")?;
        return Ok(Exit::Success);
    }

    if !args.yes {
        writeln!(out, "This ends for {name}:")?;
        write_ended(&mut out, &operator.perform(Offboard { name: args.name.clone(), dry_run: true })?)?;
        if !confirmed(&mut out, "Offboard them?")? {
            writeln!(out, "Nothing was changed.")?;
            return Ok(Exit::Finding);
        }
    }
    let ended = operator.perform(Offboard { name: args.name, dry_run: false })?;
    writeln!(out, "{name} is offboarded. That has ended:")?;
    write_ended(&mut out, &ended)?;
    Ok(Exit::Success)
}

fn write_ended(out: &mut impl Write, ended: &Offboarding) -> io::Result<()> {
    let kinds = [
        ("devices", &ended.devices),
        ("enrolment tokens", &ended.invites),
        ("tokens", &ended.tokens),
        ("grants and waivers", &ended.approvals),
    ];
    for (kind, ids) in kinds {
        let ids = if ids.is_empty() { "none".to_owned() } else { ids.join(", ") };
        writeln!(out, "  {kind:<18}  {}", printable(&ids))?;
    }
    writeln!(out, "  and whatever a keys file or the identity provider gives that name")
}
