//! The `acs` program: arguments in, text out. It has no library for outside use.

mod call;
mod commands;
mod confirm;
mod enrolment;
mod exit;
mod filter;
mod follow;
mod heads;
mod hosts;
mod lifted;
mod output;
mod own_console;
mod records;
mod rule_source;
mod rules_check;
mod served;
mod setup;
mod show;
mod store_check;
mod timeline;
mod trial;

use std::io::{self, Write};
use std::process::ExitCode;

use acs_core::text;
use clap::{CommandFactory, FromArgMatches, Parser};

use crate::exit::Exit;

/// Gates coding agents' tool calls under the OWASP Agent Control Standard.
#[derive(Parser)]
#[command(
    name = "acs",
    version,
    after_help = "Exit status: 0 success or a pass, 1 a finding, 2 wrong use or an error."
)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let matches = without_empty_variables(Cli::command()).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let has_findings = cli.command.has_findings();
    match cli.command.run(Cli::command) {
        Ok(Exit::Success) => ExitCode::SUCCESS,
        Ok(Exit::Finding) => ExitCode::from(1),
        // `acs log | head` is no fault.
        Err(error) if !has_findings && is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            let message = format!("{error:#}");
            let lines: Vec<_> = message.lines().map(text::printable).collect();
            // With stderr closed there is no one left to tell.
            let _ = writeln!(io::stderr(), "acs: {}", lines.join("\n"));
            ExitCode::from(2)
        }
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Makes `ACS_OTEL_FILE=` mean the same as leaving it out, as it does for most programs.
fn without_empty_variables(command: clap::Command) -> clap::Command {
    let is_empty = |arg: &clap::Arg| arg.get_env().and_then(std::env::var_os).is_some_and(|value| value.is_empty());
    command.mut_args(|arg| if is_empty(&arg) { arg.env(None) } else { arg }).mut_subcommands(without_empty_variables)
}
