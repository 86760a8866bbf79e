//! `acs approve`.

use std::io::Write;

use acs_config::Span;
use acs_core::text::printable;
use acs_guardian::local_time;
use acs_guardian::operator::{Approve, ListApprovals, OperatorClient};
use acs_guardian::{Approval, ApprovalState, IfMissing};
use anyhow::{Context, ensure};

use crate::confirm::{self, confirmed};
use crate::exit::Exit;
use crate::records::{self, RecordArgs};
use crate::show;

const NOTHING_WAITS: &str = "Nothing waits for approval.";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The approval, such as apr_3f9a1c0b7e22, or the start of that [default: choose from those that wait]
    id: Option<String>,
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
    let mut out = crate::output::stdout();
    let (operator, approval) = match &args.id {
        Some(id) => find(&args.records, id)?,
        None => {
            let Some(operator) = args.records.open_if_any()? else {
                writeln!(out, "{NOTHING_WAITS}")?;
                return Ok(Exit::Finding);
            };
            let Some(approval) = choose(&operator, args.yes, &mut out)? else { return Ok(Exit::Finding) };
            (operator, approval)
        }
    };
    writeln!(out, "{} ({})", printable(&approval.id), approval.state.as_str())?;
    show::action(&mut out, &approval)?;
    let question = match args.waive_for {
        Some(span) => {
            format!(
                "Allow this, and the same again on the same targets in {}, for {span}?",
                printable(&approval.project)
            )
        }
        None if approval.state == ApprovalState::Denied => {
            "Take back the refusal, and allow exactly this, once?".into()
        }
        None => "Allow exactly this, once?".into(),
    };
    if !args.yes && !confirmed(&mut out, &question)? {
        writeln!(out, "Not approved.")?;
        return Ok(Exit::Finding);
    }
    let granted =
        operator.perform(Approve { id: approval.id, for_seconds: args.waive_for.map(|span| span.0.as_secs()) })?;
    match granted.waived_until {
        Some(until) => writeln!(
            out,
            "Approved until {}. `acs allow --remove {}` ends it sooner.",
            local_time::full(until),
            printable(&granted.id)
        )?,
        None => {
            writeln!(out, "Approved. Have the agent retry the same call before {}.", local_time::full(granted.expires))?
        }
    }
    Ok(Exit::Success)
}

/// The approval that `typed` names, and where it is. An enrolled machine has some, and its company has others.
pub(super) fn find(records: &RecordArgs, typed: &str) -> anyhow::Result<(OperatorClient, Approval)> {
    let config = records.local.config()?;
    if let Some(url) = records.shared_guardian(&config) {
        let own = records.local.open(&config, IfMissing::Fail).ok();
        if let Some(own) = own.map(|store| OperatorClient::Store(store, records::local_actor()))
            && let Ok(approval) = named(&own, typed)
        {
            return Ok((own, approval));
        }
        ensure!(
            records.has_token(),
            "this machine has no approval {typed:?}. If the Guardian at {url} has asked, send that id to one of its \
             approvers, and `acs wait {typed}` waits for their answer. If you are one, pass --token-file FILE"
        );
    }
    let operator = records.open()?;
    let approval = named(&operator, typed)?;
    Ok((operator, approval))
}

/// The approval whose id is `typed`, or begins so.
pub(super) fn named(operator: &OperatorClient, typed: &str) -> anyhow::Result<Approval> {
    operator.perform(ListApprovals::one(typed))?.pop().context("no such approval")
}

/// The only approval that is open, or the one of them that the person picks.
fn choose(operator: &OperatorClient, is_unasked: bool, out: &mut impl Write) -> anyhow::Result<Option<Approval>> {
    let mut open = operator.perform(ListApprovals::default())?;
    open.retain(|approval| approval.state == ApprovalState::Open);
    if open.is_empty() {
        writeln!(out, "{NOTHING_WAITS}")?;
    }
    if open.len() <= 1 {
        return Ok(open.pop());
    }
    for (number, approval) in (1..).zip(&open) {
        writeln!(out, "{number:>3}  {}", show::asked_call(approval))?;
    }
    ensure!(!is_unasked, "{} approvals wait, so --yes needs the id of one", open.len());
    let answer = confirm::answer(out, &format!("Which one? [1-{}]", open.len()))?.unwrap_or_default();
    let picked = match answer.parse::<usize>() {
        Ok(number) => (1..).zip(open).find(|(place, _)| *place == number).map(|(_, approval)| approval),
        Err(_) => open.into_iter().find(|approval| approval.id == answer),
    };
    if picked.is_none() {
        writeln!(out, "None was chosen, so nothing is approved.")?;
    }
    Ok(picked)
}
