//! `acs invite`.

use std::io::{self, Write};

use acs_config::Span;
use acs_core::text::printable;
use acs_guardian::IfMissing;
use acs_guardian::local_time;
use acs_guardian::operator::{InviteInfo, ListInvites, MakeInvite, OperatorClient, WithdrawInvite};

use crate::exit::Exit;
use crate::records::RecordArgs;
use crate::{output, show};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Whose devices it enrols [default: anyone's; each then names its own owner, unverified]
    #[arg(long, value_name = "NAME", conflicts_with = "other")]
    owner: Option<String>,
    /// A group that those devices are in, for rules that name one. It can be repeated
    #[arg(long = "group", value_name = "NAME", conflicts_with = "other")]
    groups: Vec<String>,
    /// How many devices it enrols [default: 1]
    #[arg(long, value_name = "N", conflicts_with = "other")]
    uses: Option<u64>,
    /// How long it lasts, such as 90d [default: 7d]
    #[arg(long, value_name = "TIME", conflicts_with = "other")]
    expires: Option<Span>,
    /// Show the tokens that have been made, without their secrets
    #[arg(long, group = "other")]
    list: bool,
    /// Let this token enrol no more devices; those that it has enrolled stay
    #[arg(long, value_name = "ID", group = "other")]
    withdraw: Option<String>,
    /// Print one JSON object for each
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    records: RecordArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let is_making = !args.list && args.withdraw.is_none();
    let operator = args.records.open_company(if is_making { IfMissing::Create } else { IfMissing::Fail })?;
    if is_making {
        return make(&operator, args);
    }
    let invites = match args.withdraw {
        Some(id) => vec![operator.perform(WithdrawInvite { id })?],
        None => operator.perform(ListInvites {})?,
    };
    let mut out = io::stdout().lock();
    if invites.is_empty() && !args.json {
        writeln!(out, "No token has been made. `acs invite` makes one.")?;
    }
    for invite in &invites {
        if args.json {
            show::json_line(&mut out, invite)?;
        } else {
            writeln!(out, "{}  {:<9}  {} of {}", invite.id, invite.state, invite.used, terms(invite))?;
        }
    }
    Ok(Exit::Success)
}

fn make(operator: &OperatorClient, args: Args) -> anyhow::Result<Exit> {
    let for_seconds = args.expires.map(|span| span.0.as_secs());
    let invite =
        operator.perform(MakeInvite { owner: args.owner, groups: args.groups, uses: args.uses, for_seconds })?;
    if args.json {
        show::json_line(&mut io::stdout(), &invite)?;
        return Ok(Exit::Success);
    }
    writeln!(io::stdout(), "{}", invite.token.as_deref().unwrap_or_default())?;

    let mut notes = output::stderr();
    writeln!(notes, "This token, {}, enrols {}.", invite.id, terms(&invite))?;
    if let OperatorClient::Store(store, _) = operator {
        writeln!(notes, "It is for the Guardian whose store is {store}.")?;
    }
    writeln!(notes, "Put it in a file on the device, and run `acs enroll URL --token-file FILE` there.")?;
    if invite.owner.is_none() {
        writeln!(
            notes,
            "For MDM, `acs install --managed --guardian URL --token-file FILE` builds one package for all."
        )?;
    }
    Ok(Exit::Success)
}

/// `3 device(s) of ann in dev, until 2026-12-25 10:05:57 CET`.
fn terms(invite: &InviteInfo) -> String {
    let owner = invite.owner.as_deref().unwrap_or("the fleet");
    let groups = if invite.groups.is_empty() { String::new() } else { format!(" in {}", invite.groups.join(", ")) };
    let until = local_time::full(invite.expires);
    printable(&format!("{} device(s) of {owner}{groups}, until {until}", invite.uses)).into_owned()
}
