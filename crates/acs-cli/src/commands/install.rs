//! `acs install`.

use std::path::PathBuf;

use acs_install::{GuardianChoice, Options, Remote};

use crate::exit::Exit;
use crate::hosts;
use crate::setup::{self, TargetArgs};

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
    /// Use the Guardian at this URL; it is tried before anything is wired
    #[arg(long, value_name = "URL")]
    guardian: Option<String>,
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
    let Args { key_id, secret_file, secret_encoding, ca_file, allow_plain_http, .. } = args;
    let guardian = match args.guardian {
        Some(url) => {
            GuardianChoice::Remote(Remote { url, key_id, secret_file, secret_encoding, ca_file, allow_plain_http })
        }
        None if args.local => GuardianChoice::Local,
        None => GuardianChoice::AsConfigured,
    };
    setup::print_report(&acs_install::install(&Options {
        known: &hosts::all(),
        named: &hosts::named(&args.hosts),
        target: args.settings.target(!args.allow_other_hooks)?,
        guardian,
        bin_dir: args.bin_dir,
        programs: args.programs,
        dry_run: args.dry_run,
    })?)
}
