//! `acs allow`.

use std::io::Write;

use acs_config::Span;
use acs_core::text::printable;
use acs_guardian::local_time;
use acs_guardian::operator::{Allow, LastStop, ListApprovals, OperatorClient, RemoveAllow, Waiver};
use acs_guardian::{Approval, local};
use anyhow::{Context, ensure};

use super::approve::named;
use crate::confirm::confirmed;
use crate::exit::Exit;
use crate::records::RecordArgs;
use crate::{output, show};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("action").required(true).args(["id", "list", "remove"])))]
pub(crate) struct Args {
    /// `last` for the call that was stopped last, or its approval, such as apr_3f9a1c0b7e22
    #[arg(value_name = "ID|last")]
    id: Option<String>,
    /// Only for this long, such as 7d [default: with no end]
    #[arg(long = "for", value_name = "TIME", conflicts_with_all = ["list", "remove"])]
    length: Option<Span>,
    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
    /// Show what is allowed or waived, in all projects
    #[arg(long)]
    list: bool,
    /// List each as a line of JSON
    #[arg(long, conflicts_with_all = ["id", "remove"])]
    json: bool,
    /// End this one, so that its calls ask again
    #[arg(long, value_name = "ID")]
    remove: Option<String>,
    #[command(flatten)]
    records: RecordArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let operator = args.records.open_own_if_any()?;
    let Some(typed) = args.id.as_ref().or(args.remove.as_ref()) else { return list(operator, args.json) };
    let operator = operator.context("no call has been gated yet, so there is nothing to allow or to remove")?;
    if args.remove.is_some() {
        let removed = operator.perform(RemoveAllow { id: named(&operator, typed)?.id })?;
        writeln!(output::stdout(), "Removed, so this asks again: {}", show::asked_call(&removed))?;
        return Ok(Exit::Success);
    }
    let config = args.records.local.config()?;
    if config.hook.url.is_empty() && args.records.local.is_default() && matches!(operator, OperatorClient::Store(..)) {
        ensure!(local::overrides(&config)?.waivers, "your organisation's rules forbid waivers, and so `acs allow`");
    }
    let is_last = typed.trim().eq_ignore_ascii_case("last");
    let approval = if is_last { operator.perform(LastStop {})? } else { named(&operator, typed)? };
    allow(&operator, &approval, &args)
}

fn allow(operator: &OperatorClient, approval: &Approval, args: &Args) -> anyhow::Result<Exit> {
    let mut out = output::stdout();
    let id = printable(&approval.id);
    writeln!(out, "{id}, asked on {}", local_time::full(approval.opened))?;
    show::action(&mut out, approval)?;
    // The Guardian refuses it too, but only after the person has been asked in vain.
    ensure!(approval.waivable, "the rules forbid a waiver for this call, so it must be approved each time");
    write_reach(&mut out, approval, args.length)?;
    if !args.yes && !confirmed(&mut out, "Keep this?")? {
        writeln!(out, "Nothing was allowed.")?;
        return Ok(Exit::Finding);
    }
    let for_seconds = args.length.map(|span| span.0.as_secs());
    let kept = Waiver::from(operator.perform(Allow { id: approval.id.clone(), for_seconds })?);
    let until = kept.until.map(|until| format!(" until {}", local_time::full(until))).unwrap_or_default();
    writeln!(out, "Allowed{until}. Have the agent retry. `acs allow --remove {id}` takes it back.")?;
    Ok(Exit::Success)
}

/// What will pass.
fn write_reach(out: &mut impl Write, approval: &Approval, length: Option<Span>) -> anyhow::Result<()> {
    let length = length.map_or("with no end".to_owned(), |span| format!("for {span}"));
    writeln!(out, "In {}, {length}, this will pass:", printable(&approval.project))?;
    if approval.findings.is_empty() {
        writeln!(out, "  this very call")?;
    }
    for finding in &approval.findings {
        let reach = if finding.target.is_some() { "on the same target" } else { "in this very call" };
        writeln!(out, "  {}, {reach}", printable(&finding.rule))?;
    }
    if approval.findings.iter().any(|finding| finding.target.is_some()) {
        writeln!(out, "Where the target is a file, that is any use of the same kind: one edit stands for every edit.")?;
    }
    writeln!(out, "Another target, rule or project will still ask.")?;
    Ok(())
}

fn list(operator: Option<OperatorClient>, as_json: bool) -> anyhow::Result<Exit> {
    let approvals =
        operator.map(|operator| operator.perform(ListApprovals::waivers())).transpose()?.unwrap_or_default();
    let mut out = output::stdout();
    if approvals.is_empty() && !as_json {
        writeln!(out, "Nothing is allowed. `acs allow last` allows the call that was stopped last.")?;
    }
    for waiver in approvals.into_iter().map(Waiver::from) {
        if as_json {
            show::json_line(&mut out, &waiver)?;
            continue;
        }
        writeln!(out, "{}", show::waiver(&waiver))?;
        for finding in &waiver.findings {
            writeln!(out, "    {}", printable(&show::rule_and_subject(finding)))?;
        }
    }
    Ok(Exit::Success)
}
