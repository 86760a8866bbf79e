//! `acs effects`.

use std::io::{self, BufWriter, Write};

use acs_core::text::printable;
use acs_guardian::operator::ListEffects;

use crate::exit::Exit;
use crate::records::RecordArgs;
use crate::show;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only those that are executing or ambiguous
    #[arg(long)]
    unsettled: bool,
    /// Print one JSON object for each
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    records: RecordArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let operator = args.records.open_if_any()?;
    let mut out = BufWriter::new(io::stdout().lock());
    let mut after = String::new();
    while let Some(operator) = &operator {
        let page = operator.perform(ListEffects { after: after.clone(), unsettled: args.unsettled })?;
        let Some(last) = page.last() else { break };
        after.clone_from(&last.key);
        for effect in &page {
            if args.json {
                show::json_line(&mut out, effect)?;
                continue;
            }
            let resolved = effect.resolved_by.as_ref().map(|who| format!(", resolved by {who}")).unwrap_or_default();
            let line = format!("{}  [attempt {} by {}{resolved}]", effect.key, effect.attempts, effect.principal);
            writeln!(out, "{:<9}  {}", effect.state.as_str(), printable(&line))?;
        }
    }
    if after.is_empty() && !args.json {
        writeln!(out, "No effects.")?;
    }
    out.flush()?;
    Ok(Exit::Success)
}
