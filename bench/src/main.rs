//! The benchmark behind `scripts/bench`. Whatever is compared is measured in turns within one run,
//! and every verdict is checked, so a fast wrong answer is an error and not a figure.

mod chart;
mod console;
mod fleet;
mod growth;
mod home;
mod hook;
mod hosts;
mod load;
mod mcp;
mod plan;
mod process;
mod report;
mod samples;
mod scale;
mod stakes;
mod throughput;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};

use crate::plan::{Plan, Section};
use crate::report::Report;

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
    for folder in [&mut plan.bin_dir, &mut plan.tools].into_iter().chain(&mut plan.beside) {
        *folder = folder.canonicalize().with_context(|| format!("cannot find {}", folder.display()))?;
    }
    let mut report = Report::start(plan.quick);
    let wanted = |section: &&Section| plan.only.is_empty() || plan.only.contains(section);
    for section in Section::value_variants().iter().filter(wanted) {
        let measure = match section {
            Section::Hook => hook::ordinary,
            Section::Hosts => hosts::measure,
            Section::Fleet => fleet::measure,
            Section::Large => hook::large,
            Section::Stakes => stakes::measure,
            Section::Mcp => mcp::measure,
            Section::Throughput => throughput::measure,
            Section::Scale => scale::measure,
            Section::Growth => growth::measure,
        };
        measure(&plan, &mut report).with_context(|| format!("in the section {section:?}"))?;
    }
    Ok(plan.quick || report.met_all())
}
