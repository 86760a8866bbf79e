//! `acs key`.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use acs_config::{Config, file};
use acs_core::text::printable;
use acs_guardian::keys::{self, Role};
use anyhow::Context;

use crate::exit::Exit;
use crate::show;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    /// The Guardian's keys file [default: keys_file in the config]
    #[arg(long, value_name = "FILE", global = true)]
    keys_file: Option<PathBuf>,
    /// The Guardian's config file
    #[arg(long, value_name = "FILE", global = true)]
    config: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a credential and print its secret. A running Guardian accepts it at once
    New {
        /// Its label, such as alice-laptop; a hook's key_id
        id: String,
        /// The person or service that it belongs to. An approver needs it [default: a hook's id]
        #[arg(long, value_name = "NAME")]
        owner: Option<String>,
        /// Make a token for approving and for reading records, in place of a hook's key
        #[arg(long, requires = "owner")]
        approver: bool,
        /// The name that the identity provider gives this approver, such as their `sub`, if that is not --owner
        #[arg(long, value_name = "NAME", requires = "approver")]
        principal: Option<String>,
        /// Write the secret to this new private file in place of printing it
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// End a credential at once
    Revoke {
        /// Its label
        id: String,
    },
    /// List the credentials, without their secrets
    List {
        /// Print one JSON object for each
        #[arg(long)]
        json: bool,
    },
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let path = match args.keys_file {
        Some(path) => path,
        None => {
            Config::load(args.config.as_deref())?.guardian.keys_file.context("name the keys file: --keys-file FILE")?
        }
    };
    let mut stdout = io::stdout().lock();
    match args.action {
        Action::New { id, owner, approver, principal, out } => {
            let role = if approver { Role::Approver } else { Role::Hook };
            let owner = owner.as_deref().unwrap_or(&id).trim();
            let add = || keys::add(&path, &id, owner, principal.as_deref().map(str::trim), role);
            let Some(out) = out else {
                writeln!(stdout, "{}", add()?)?;
                return Ok(Exit::Success);
            };
            // The file comes first, so that no secret is made and then lost.
            let unwritable = || format!("cannot create {}", out.display());
            file::create_private(&out, b"").with_context(unwritable)?;
            let secret = add().inspect_err(|_| drop(fs::remove_file(&out)))?;
            file::replace_private(&out, format!("{secret}\n").as_bytes()).with_context(unwritable)?;
            writeln!(stdout, "Added {} to {}; its secret is in {}.", printable(&id), path.display(), out.display())?;
        }
        Action::Revoke { id } => {
            keys::revoke(&path, &id)?;
            writeln!(stdout, "Revoked {}.", printable(&id))?;
        }
        Action::List { json: true } => {
            keys::list(&path)?.iter().try_for_each(|key| show::json_line(&mut stdout, key))?
        }
        Action::List { json: false } => {
            for key in keys::list(&path)? {
                let role = match key.role {
                    _ if key.revoked => "revoked",
                    Role::Hook => "hook",
                    Role::Approver => "approver",
                };
                writeln!(stdout, "{role:<8}  {}  {}", printable(&key.id), printable(&key.owner))?;
            }
        }
    }
    Ok(Exit::Success)
}
