//! `acs enroll`.

use std::io::Write;
use std::path::{self, PathBuf};

use acs_config::{Config, FleetConfig};
use acs_core::text::printable;
use acs_guardian::fleet::{self, Membership};
use anyhow::Context;

use crate::exit::Exit;
use crate::{enrolment, output, records};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The company's Guardian, such as `https://acs.example.com/acs`. Name several to fail over among replicas
    #[arg(value_name = "URL", required_unless_present = "leave", requires = "token_file")]
    urls: Vec<String>,
    /// A file with the token from `acs invite`
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// PEM certificates to trust for that Guardian
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// An HTTP proxy on the way to it
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
    /// A file with a bearer token by which the identity provider confirms who you are
    #[arg(long, value_name = "FILE")]
    identity_token_file: Option<PathBuf>,
    /// Send what is unsent, and take this machine out of the fleet
    #[arg(long, conflicts_with_all = ["urls", "token_file", "ca_file", "proxy", "identity_token_file"])]
    leave: bool,
    /// With --leave: leave even if the company's Guardian cannot be told
    #[arg(long, requires = "leave")]
    force: bool,
    /// The config file [default: IT's, or else yours]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let config = records::hooks_config(args.config.as_deref())?;
    if args.leave {
        return leave(&config, args.force);
    }
    let mut way = FleetConfig::default();
    way.url = args.urls;
    way.ca_file = args.ca_file;
    way.proxy = args.proxy;
    way.identity_token_file = args.identity_token_file.map(path::absolute).transpose()?;
    let membership = fleet::enrol(&config, &way, &args.token_file.context("name the token: --token-file FILE")?)?;

    let mut out = output::stdout();
    writeln!(out, "Enrolled {}.", printable(&enrolment::identity(&membership.status())))?;
    writeln!(
        out,
        "The company's rules apply from the next call, also offline. The record of your agents' calls from now on is \
         uploaded; your files are not."
    )?;
    enrolment::tell_company(&config);
    if enrolment::find_agents().iter().all(|agent| !agent.gated) {
        writeln!(out, "No agent is gated here yet. Run `acs install`.")?;
    }
    Ok(Exit::Success)
}

fn leave(config: &Config, is_forced: bool) -> anyhow::Result<Exit> {
    let mut out = output::stdout();
    let Some(membership) = Membership::of(config) else {
        writeln!(out, "This machine is not enrolled.")?;
        return Ok(Exit::Success);
    };
    let told = fleet::leave(config, &membership, enrolment::find_agents, is_forced)?;
    writeln!(out, "This machine has left the fleet. The built-in rules and your own still apply.")?;
    if let Err(error) = told {
        writeln!(output::stderr(), "warning: the company's Guardian was not told: {}", printable(&error.to_string()))?;
    }
    Ok(Exit::Success)
}
