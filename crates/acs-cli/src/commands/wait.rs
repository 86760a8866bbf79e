//! `acs wait`.

use std::io::Write;
use std::thread;
use std::time::{Duration, Instant};

use acs_client::Connection;
use acs_config::{Config, Span};
use acs_core::text::printable;
use acs_guardian::ApprovalState;
use acs_guardian::fleet::Membership;
use acs_guardian::operator::OperatorClient;
use anyhow::Context;

use super::approve;
use crate::exit::Exit;
use crate::output;
use crate::records::RecordArgs;

const POLL: Duration = Duration::from_millis(500);
/// How long a Guardian that has answered before may be silent, as in a restart.
const OUTAGE: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The approval, such as apr_3f9a1c0b7e22
    id: String,
    /// Give up after this long, such as 90s [default: when the approval expires]
    #[arg(long, value_name = "TIME")]
    timeout: Option<Span>,
    #[command(flatten)]
    records: RecordArgs,
}

/// Who is asked how the approval stands.
enum Source {
    Operator(Box<OperatorClient>),
    /// The team's or the company's Guardian, with the key that this machine has anyway.
    Shared(Box<Config>),
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let began = Instant::now();
    let is_shared = args.records.shared_guardian(&args.records.local.config()?).is_some();
    let (source, id) = match approve::find(&args.records, &args.id) {
        Ok((operator, approval)) => (Source::Operator(Box::new(operator)), approval.id),
        Err(_) if is_shared => {
            (Source::Shared(Box::new(args.records.local.hooks_config()?)), args.id.trim().to_lowercase())
        }
        Err(error) => return Err(error),
    };

    let mut state = source.state(&id)?;
    let mut last_answer = Instant::now();
    while state == ApprovalState::Open && args.timeout.is_none_or(|Span(timeout)| began.elapsed() < timeout) {
        thread::sleep(POLL);
        match source.state(&id) {
            Ok(current) => {
                state = current;
                last_answer = Instant::now();
            }
            Err(error) if last_answer.elapsed() > OUTAGE => return Err(error),
            Err(_) => {}
        }
    }
    writeln!(output::stdout(), "{} {}", printable(&id), outcome(state))?;
    Ok(Exit::finding_if(!matches!(state, ApprovalState::Granted | ApprovalState::Spent)))
}

impl Source {
    fn state(&self, id: &str) -> anyhow::Result<ApprovalState> {
        let config = match self {
            Self::Operator(operator) => return Ok(approve::named(operator, id)?.answer_at(acs_config::now(), false)),
            Self::Shared(config) => config,
        };
        let connection = match Membership::of(config) {
            Some(membership) => membership.connection()?,
            None => Connection::new(config)?,
        };
        let state = acs_client::approval_state(connection, id, Instant::now() + config.hook.timeout())?;
        let unknown = || format!("the Guardian knows of no approval {id:?}; it needs the whole id");
        serde_json::from_value(state).ok().with_context(unknown)
    }
}

fn outcome(state: ApprovalState) -> &'static str {
    match state {
        ApprovalState::Granted => "is granted. Retry exactly the same call.",
        ApprovalState::Spent => "was granted, and its call has run.",
        ApprovalState::Open => "has no answer yet.",
        ApprovalState::Denied => "was denied. Do not work around that.",
        ApprovalState::Declined => "was declined at the agent's own prompt.",
        ApprovalState::RanAfterAsk => "waits no more: its call ran after the agent's own prompt.",
        ApprovalState::Expired => "has expired. A retry of the call asks anew.",
    }
}
