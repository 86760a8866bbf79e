//! `acs inventory`.

use std::io::{self, BufWriter, Write};

use acs_core::text::printable;
use acs_guardian::inventory::{self, Agent};
use acs_guardian::local_time;
use acs_guardian::operator::ListInventory;

use crate::exit::Exit;
use crate::records::RecordArgs;
use crate::show;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print one document in this format: CycloneDX 1.6
    #[arg(long, value_parser = ["cyclonedx"], ignore_case = true, conflicts_with = "json")]
    format: Option<String>,
    /// Print one JSON object for each agent
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    records: RecordArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let mut agents = Vec::new();
    if let Some(operator) = args.records.open_if_any()? {
        let mut next = Some(String::new());
        while let Some(after) = next {
            let mut page = operator.perform(ListInventory { after })?;
            agents.append(&mut page.agents);
            next = page.next;
        }
    }
    agents.sort_by(|one, other| (&one.principal, &one.agent_id).cmp(&(&other.principal, &other.agent_id)));

    let mut out = BufWriter::new(io::stdout().lock());
    if args.format.is_some() {
        show::json_line(&mut out, &inventory::cyclonedx(&agents, acs_config::now()))?;
    } else if args.json {
        agents.iter().try_for_each(|agent| show::json_line(&mut out, agent))?;
    } else if agents.is_empty() {
        writeln!(out, "No model, MCP server or skill is known yet. They are listed once a gated agent has used them.")?;
    } else {
        agents.iter().try_for_each(|agent| write_agent(&mut out, agent))?;
    }
    out.flush()?;
    Ok(Exit::Success)
}

fn write_agent(out: &mut impl Write, agent: &Agent) -> io::Result<()> {
    let product = agent.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    let heading = format!("{}{product}, run by {}", agent.agent_id, agent.principal);
    writeln!(out, "{}, last seen {}", printable(&heading), local_time::full(agent.seen))?;
    let mut parts: Vec<_> = agent.present().collect();
    parts.sort_by_key(|part| part.r#type);
    for part in parts {
        let changed = part.changed.map(|time| format!("CHANGED {}", local_time::full(time)));
        let details = [Some(&part.name), part.version.as_ref(), part.endpoint.as_ref(), changed.as_ref()];
        let details: Vec<&str> = details.into_iter().flatten().map(String::as_str).collect();
        writeln!(out, "  {:<10}  {}", part.r#type, printable(&details.join("  ")))?;
    }
    if agent.unlisted > 0 {
        writeln!(out, "  and {} more, which are not kept", agent.unlisted)?;
    }
    Ok(())
}
