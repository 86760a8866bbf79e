//! `acs approve`.

use std::io::Write;

use acs_config::Span;
use acs_core::text::printable;
use acs_guardian::operator::{Approve, ListApprovals};
use anyhow::Context;

use crate::confirm::confirmed;
use crate::exit::Exit;
use crate::records::RecordArgs;
use crate::show;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The approval, such as apr_3f9a1c0b7e22
    id: String,
    /// Also let the same findings pass on the same targets in its project, for this long, such as 8h
    #[arg(long = "for", value_name = "TIME")]
    waive_for: Option<Span>,
    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    records: RecordArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let operator = args.records.open()?;
    let id = args.id.trim().to_lowercase();
    let approval =
        operator.perform(ListApprovals { id: Some(id.clone()), all: false })?.pop().context("no such approval")?;
    let mut out = crate::output::stdout();
    writeln!(out, "{} ({})", printable(&approval.id), approval.state.as_str())?;
    show::action(&mut out, &approval)?;
    let question = match args.waive_for {
        Some(span) => {
            format!(
                "Allow this, and the same again on the same targets in {}, for {span}?",
                printable(&approval.project)
            )
        }
        None => "Allow exactly this, once?".into(),
    };
    if !args.yes && !confirmed(&mut out, &question)? {
        writeln!(out, "Not approved.")?;
        return Ok(Exit::Finding);
    }
    let granted = operator.perform(Approve { id, for_seconds: args.waive_for.map(|span| span.0.as_secs()) })?;
    match granted.waived_until {
        Some(until) => writeln!(
            out,
            "Approved until {}. `acs deny {}` ends it sooner.",
            show::clock(until),
            printable(&granted.id)
        )?,
        None => writeln!(out, "Approved. Have the agent retry the same call before {}.", show::clock(granted.expires))?,
    }
    Ok(Exit::Success)
}
