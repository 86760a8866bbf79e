//! What one run measures, from the command line.

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

/// Measures the hook and the Guardian. Exits 1 if a full run misses a target.
#[derive(Parser)]
#[command(bin_name = "scripts/bench")]
pub(crate) struct Plan {
    /// The folder with `acs` and the adapters
    pub(crate) bin_dir: PathBuf,
    /// The folder with the peers, `cc-safety-net/` and `py/`
    #[arg(long, value_name = "DIR")]
    pub(crate) tools: PathBuf,
    /// Take a fiftieth of the samples: enough to see that it works, too few to quote
    #[arg(long)]
    pub(crate) quick: bool,
    /// Run these sections alone
    #[arg(long, value_name = "SECTION", value_delimiter = ',')]
    pub(crate) only: Vec<Section>,
    /// Also load a Guardian on this PostgreSQL database, which it will write to
    #[arg(long, value_name = "URL")]
    pub(crate) postgres: Option<String>,
    /// Also compare harmless calls, and decisions on SQLite, with the programs in this folder
    #[arg(long, value_name = "BIN_DIR")]
    pub(crate) beside: Option<PathBuf>,
    /// Where the hook section's chart goes
    #[arg(long, value_name = "FILE", default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/bench.svg"))]
    pub(crate) chart: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Section {
    /// An ordinary call, the first call, and the adapter's memory
    Hook,
    /// The same call through the other hosts' adapters, started as those hosts do
    Hosts,
    /// The same call on an enrolled machine
    Fleet,
    /// Writes and results of 1 MB and 10 MB
    Large,
    /// Looking at a large repository, and saving
    Stakes,
    /// A call through `acs-mcp`
    Mcp,
    /// 32 sessions at once
    Throughput,
    /// Ten times the files in a save, the saves, the scripts and the devices
    Scale,
    /// A long session, a large store, its pages, and the Guardian's memory
    Growth,
}

impl Plan {
    /// How many of something to do, where a full run does `full`.
    pub(crate) fn count(&self, full: usize) -> usize {
        if self.quick { full.div_ceil(50) } else { full }
    }
}
