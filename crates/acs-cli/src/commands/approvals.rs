//! `acs approvals`.

use std::io::{self, Write};

use acs_core::text::printable;
use acs_guardian::ApprovalState;
use acs_guardian::fleet::Membership;
use acs_guardian::local_time;
use acs_guardian::operator::ListApprovals;

use crate::exit::Exit;
use crate::records::RecordArgs;
use crate::show;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Include those that are used up, declined, expired or kept by `acs allow`
    #[arg(long)]
    all: bool,
    /// Print one JSON object for each
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    records: RecordArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let listed = args
        .records
        .open_if_any()?
        .map(|operator| operator.perform(ListApprovals { all: args.all, ..ListApprovals::default() }));
    let approvals = listed.transpose()?.unwrap_or_default();
    let mut out = io::stdout().lock();
    if approvals.is_empty() && !args.json {
        writeln!(out, "Nothing waits for approval.")?;
    }
    if let Some(company) = Membership::of(&args.records.local.config()?)
        && !(args.json || args.records.has_token() || args.records.names_a_place())
    {
        let url = company.status().url;
        writeln!(
            io::stderr(),
            "note: what needs your company's approvers waits at {url}. `acs wait ID` waits for one."
        )?;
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
        let until = if approval.is_endless() { "it is removed".to_owned() } else { local_time::full(until) };
        writeln!(out, "{}  {state:<7}  until {until}  {}", printable(&approval.id), printable(&call))?;
    }
    if args.all && approvals.len() as u64 == ListApprovals::MOST {
        writeln!(io::stderr(), "These are the latest {}; `acs log` shows earlier ones.", ListApprovals::MOST)?;
    }
    Ok(Exit::Success)
}
