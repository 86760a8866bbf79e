//! `acs approvals`.

use std::io::{self, Write};

use acs_core::text::printable;
use acs_guardian::ApprovalState;
use acs_guardian::operator::ListApprovals;

use crate::exit::Exit;
use crate::records::RecordArgs;
use crate::show;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Include those that are used up or expired
    #[arg(long)]
    all: bool,
    /// Print one JSON object for each
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    records: RecordArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let listed =
        args.records.open_if_any()?.map(|operator| operator.perform(ListApprovals { id: None, all: args.all }));
    let approvals = listed.transpose()?.unwrap_or_default();
    let mut out = io::stdout().lock();
    if approvals.is_empty() && !args.json {
        writeln!(out, "Nothing waits for approval.")?;
    }
    for approval in &approvals {
        if args.json {
            show::json_line(&mut out, approval)?;
            continue;
        }
        let now = acs_config::now();
        let (state, until) = match approval.waived_until {
            _ if approval.is_suspended_at(now) && approval.state != ApprovalState::Denied => {
                ("suspended", approval.opened)
            }
            Some(until) if approval.waives_at(now) => ("waived", until),
            _ => (approval.state.as_str(), approval.expires),
        };
        let mut rules: Vec<&str> = approval.findings.iter().map(|finding| finding.rule.as_str()).collect();
        rules.dedup();
        let rule = if rules.len() > 1 { rules.join(", ") } else { approval.rule.clone().unwrap_or("no rule".into()) };
        let call = format!("{}  {}  [{rule}, {}]", approval.tool, approval.summary, approval.principal);
        writeln!(out, "{}  {state:<7}  until {}  {}", printable(&approval.id), show::clock(until), printable(&call))?;
    }
    Ok(Exit::Success)
}
