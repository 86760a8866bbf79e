//! `acs install`.

use std::path::{Path, PathBuf};

use acs_config::FleetConfig;
use acs_guardian::fleet::{self, FleetError, Membership};
use acs_install::{Fleet, GuardianChoice, NoPolicy, Options, Remote, Target};

use crate::exit::Exit;
use crate::setup::{self, TargetArgs};
use crate::{hosts, records};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agents to gate [default: those found; with --managed, all]
    #[arg(value_name = "HOST", value_parser = hosts::names(), ignore_case = true)]
    hosts: Vec<String>,
    /// Show the changes and make none
    #[arg(long)]
    dry_run: bool,
    /// Copy the programs to this folder and wire them there
    #[arg(long, value_name = "DIR")]
    bin_dir: Option<PathBuf>,
    /// Use the Guardian at this URL; it is tried before anything is wired. Repeat it for replicas
    #[arg(long, value_name = "URL")]
    guardian: Vec<String>,
    /// With --managed: a fleet's token from `acs invite`. Each user then enrols with that Guardian, and decides locally
    #[arg(long, value_name = "FILE", requires_all = ["guardian", "managed"])]
    #[arg(conflicts_with_all = ["key_id", "secret_file", "secret_encoding", "allow_plain_http"])]
    token_file: Option<PathBuf>,
    /// With --token-file: where each user has a bearer token of the identity provider, such as '~/.config/sso/token'
    #[arg(long, value_name = "FILE", requires = "token_file")]
    identity_token_file: Option<String>,
    /// The label of that Guardian's key
    #[arg(long, value_name = "ID", requires = "guardian")]
    key_id: Option<String>,
    /// The file that holds that key
    #[arg(long, value_name = "FILE", requires = "guardian")]
    secret_file: Option<PathBuf>,
    /// How that file is read [default: text]
    #[arg(long, value_name = "HOW", requires = "guardian", value_parser = ["text", "base64", "raw"])]
    secret_encoding: Option<String>,
    /// PEM certificates to trust for that Guardian
    #[arg(long, value_name = "FILE", requires = "guardian")]
    ca_file: Option<PathBuf>,
    /// Accept an http:// URL beyond loopback, because something else encrypts the connection
    #[arg(long, requires = "guardian")]
    allow_plain_http: bool,
    /// Go back from a remote Guardian to the one on this machine
    #[arg(long, conflicts_with = "guardian")]
    local: bool,
    #[command(flatten)]
    settings: TargetArgs,
    /// With --managed: leave out allowManagedHooksOnly, so that users' and projects' hooks still run
    #[arg(long, requires = "managed")]
    allow_other_hooks: bool,
    /// With --root: take the programs from this folder, which holds those of the system that the tree is for
    #[arg(long, value_name = "DIR", requires = "root")]
    programs: Option<PathBuf>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let Args { guardian: urls, key_id, secret_file, secret_encoding, ca_file, allow_plain_http, .. } = args;
    let guardian = match args.token_file {
        Some(token_file) => {
            let identity_token_file = args.identity_token_file;
            GuardianChoice::Fleet(Fleet { urls, token_file, ca_file, identity_token_file, fetch_policy })
        }
        None if args.local => GuardianChoice::Local,
        None if urls.is_empty() => GuardianChoice::AsConfigured,
        None => {
            GuardianChoice::Remote(Remote { urls, key_id, secret_file, secret_encoding, ca_file, allow_plain_http })
        }
    };
    let target = args.settings.target(!args.allow_other_hooks)?;
    if matches!((&guardian, &target), (GuardianChoice::Remote(_), Target::User))
        && let Some(membership) = records::hooks_config(None).ok().as_ref().and_then(Membership::of)
    {
        let url = membership.status().url;
        anyhow::bail!(
            "this machine is enrolled with {url}, whose rules that would end; run `acs enroll --leave` first"
        );
    }
    let exit = setup::print_report(&acs_install::install(&Options {
        known: &hosts::all(),
        named: &hosts::named(&args.hosts),
        target: target.clone(),
        guardian,
        bin_dir: args.bin_dir,
        programs: args.programs,
        dry_run: args.dry_run,
    })?)?;
    setup::tell_company(&target, args.dry_run);
    Ok(exit)
}

fn fetch_policy(way: &FleetConfig, token_file: &Path) -> Result<String, NoPolicy> {
    fleet::policy_to_ship(way, token_file).map_err(|error| match error {
        FleetError::Unreachable(why) => NoPolicy::Unreachable(why),
        other => NoPolicy::Refused(other.to_string()),
    })
}
