//! `acs doctor`.

use std::io::{self, Write};

use acs_core::text::printable;
use acs_install::{Level, Report};

use crate::exit::Exit;
use crate::hosts;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agents to check [default: those found]
    #[arg(value_name = "HOST", value_parser = hosts::names(), ignore_case = true)]
    hosts: Vec<String>,
    /// Print one JSON object for each check
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let mut report = acs_install::doctor(&hosts::all(), &hosts::named(&args.hosts))?;
    crate::rules_check::add_to(&mut report);
    crate::enrolment::add_to(&mut report);
    crate::store_check::add_to(&mut report);
    let is_paused = crate::lifted::add_to(&mut report);
    let mut out = crate::output::stdout();
    if args.json {
        for line in report.lines() {
            crate::show::json_line(&mut out, line)?;
        }
    } else {
        print(&report, is_paused, &mut out)?;
    }
    Ok(Exit::finding_if(report.failed()))
}

fn print(report: &Report, is_paused: bool, out: &mut impl Write) -> io::Result<()> {
    for section in report.lines().chunk_by(|one, next| one.subject == next.subject) {
        writeln!(out, "{}", section[0].subject)?;
        for line in section {
            let mark = match line.level {
                Level::Ok | Level::Note => "ok",
                Level::Warning => "warn",
                Level::Failure => "FAIL",
            };
            writeln!(out, "  {mark:4}  {}", printable(&line.text))?;
            if let Some(remedy) = &line.remedy {
                writeln!(out, "        fix: {}", printable(remedy))?;
            }
        }
        writeln!(out)?;
    }
    match report.lines().iter().filter(|line| line.level == Level::Failure).count() {
        0 if is_paused => writeln!(out, "The gate is on, but paused."),
        0 => writeln!(out, "The gate is on."),
        1 => writeln!(out, "1 check failed."),
        count => writeln!(out, "{count} checks failed."),
    }
}
