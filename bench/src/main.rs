//! The benchmark behind `scripts/bench`. Whatever is compared is measured in turns within one run,
//! and every verdict is checked, so a fast wrong answer is an error and not a figure.

mod chart;
mod growth;
mod home;
mod hook;
mod hosts;
mod load;
mod report;
mod samples;
mod throughput;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};

use crate::report::Report;

/// Measures the hook and the Guardian. Exits 1 if a full run misses a target.
#[derive(Parser)]
#[command(bin_name = "scripts/bench")]
struct Plan {
    /// The folder with `acs` and the adapters
    bin_dir: PathBuf,
    /// The folder with the peers, `cc-safety-net/` and `py/`
    #[arg(long, value_name = "DIR")]
    tools: PathBuf,
    /// Take a fiftieth of the samples: enough to see that it works, too few to quote
    #[arg(long)]
    quick: bool,
    /// Run these sections alone
    #[arg(long, value_name = "SECTION", value_delimiter = ',')]
    only: Vec<Section>,
    /// Also load a Guardian on this PostgreSQL database, which it will write to
    #[arg(long, value_name = "URL")]
    postgres: Option<String>,
    /// Where the hook section's chart goes
    #[arg(long, value_name = "FILE", default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/bench.svg"))]
    chart: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Section {
    /// An ordinary call, the first call, and the adapter's memory
    Hook,
    /// The same call through Codex's, Gemini CLI's and Copilot CLI's adapters
    Hosts,
    /// Writes and results of 1 MB and 10 MB
    Large,
    /// 32 sessions at once
    Throughput,
    /// A long session, a large store, and the Guardian's memory
    Growth,
}

impl Plan {
    /// How many of something to do, where a full run does `full`.
    fn count(&self, full: usize) -> usize {
        if self.quick { full.div_ceil(50) } else { full }
    }
}

fn main() -> ExitCode {
    match run(Plan::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(1),
        Err(error) => {
            eprintln!("bench: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn run(mut plan: Plan) -> Result<bool> {
    for folder in [&mut plan.bin_dir, &mut plan.tools] {
        *folder = folder.canonicalize().with_context(|| format!("cannot find {}", folder.display()))?;
    }
    let mut report = Report::start(plan.quick);
    let wanted = |section: &&Section| plan.only.is_empty() || plan.only.contains(section);
    for section in Section::value_variants().iter().filter(wanted) {
        let measure = match section {
            Section::Hook => hook::ordinary,
            Section::Hosts => hosts::measure,
            Section::Large => hook::large,
            Section::Throughput => throughput::measure,
            Section::Growth => growth::measure,
        };
        measure(&plan, &mut report).with_context(|| format!("in the section {section:?}"))?;
    }
    Ok(plan.quick || report.met_all())
}
