//! `acs key`.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use acs_config::file;
use acs_core::text::printable;
use acs_guardian::IfMissing;
use acs_guardian::keys::{self, Credential, Role};
use acs_guardian::operator::{ListTokens, MakeToken, OperatorClient, RevokeToken};
use anyhow::{Context, ensure};

use crate::exit::Exit;
use crate::records::RecordArgs;
use crate::show;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    /// The Guardian's keys file [default: keys_file in the config]. With --store or --guardian, tokens are in the store
    #[arg(long, value_name = "FILE", global = true, conflicts_with_all = ["store", "guardian"])]
    keys_file: Option<PathBuf>,
    #[command(flatten)]
    records: RecordArgs,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a credential and print its secret. A running Guardian accepts it at once
    New {
        /// Its label, such as alice-laptop; a hook's key_id
        id: String,
        /// The person or service that it belongs to. A token needs it [default: a hook's id]
        #[arg(long, value_name = "NAME")]
        owner: Option<String>,
        /// Make a token in place of a hook's key. A reader reads, an approver also answers, an admin also runs the fleet
        #[arg(long, value_enum, ignore_case = true, requires = "owner", group = "token")]
        role: Option<TokenRole>,
        /// The same as --role approver
        #[arg(long, requires = "owner", group = "token")]
        approver: bool,
        /// The name that the identity provider gives this person, such as their `sub`, if that is not --owner
        #[arg(long, value_name = "NAME", requires = "token")]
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

#[derive(Clone, Copy, clap::ValueEnum)]
enum TokenRole {
    Reader,
    Approver,
    Admin,
}

/// Where the credentials are.
enum Place {
    File(PathBuf),
    Store(Box<OperatorClient>),
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let place = Place::of(&args)?;
    let mut stdout = io::stdout().lock();
    match args.action {
        Action::New { id, owner, role, approver, principal, out } => {
            let role = match role {
                Some(TokenRole::Reader) => Role::Reader,
                Some(TokenRole::Admin) => Role::Admin,
                Some(TokenRole::Approver) => Role::Approver,
                None if approver => Role::Approver,
                None => Role::Hook,
            };
            let owner = owner.as_deref().unwrap_or(&id).trim().to_owned();
            let wanted = MakeToken { id: id.clone(), owner, principal, role };
            let Some(out) = out else {
                writeln!(stdout, "{}", place.add(wanted)?)?;
                return Ok(Exit::Success);
            };
            // The file comes first, so that no secret is made and then lost.
            let unwritable = || format!("cannot create {}", out.display());
            file::create_private(&out, b"").with_context(unwritable)?;
            let secret = place.add(wanted).inspect_err(|_| drop(fs::remove_file(&out)))?;
            file::replace_private(&out, format!("{secret}\n").as_bytes()).with_context(unwritable)?;
            writeln!(stdout, "Added {} to {}; its secret is in {}.", printable(&id), place.name(), out.display())?;
        }
        Action::Revoke { id } => {
            place.revoke(&id)?;
            writeln!(stdout, "Revoked {}.", printable(&id))?;
        }
        Action::List { json: true } => place.list()?.iter().try_for_each(|key| show::json_line(&mut stdout, key))?,
        Action::List { json: false } => {
            for key in place.list()? {
                let role = if key.revoked { "revoked" } else { key.role.as_str() };
                writeln!(stdout, "{role:<8}  {}  {}", printable(&key.id), printable(&key.owner))?;
            }
        }
    }
    Ok(Exit::Success)
}

impl Place {
    fn of(args: &Args) -> anyhow::Result<Self> {
        if let Some(path) = &args.keys_file {
            return Ok(Self::File(path.clone()));
        }
        let records = &args.records;
        let settings = records.local.config()?.guardian;
        if let Some(path) = settings.keys_file.filter(|_| !records.names_a_place()) {
            if settings.store.is_some() && matches!(args.action, Action::List { .. }) {
                writeln!(
                    io::stderr(),
                    "note: this is the keys file. --store or --guardian lists the tokens in the store."
                )?;
            }
            return Ok(Self::File(path));
        }
        ensure!(
            records.names_a_place() || records.has_token() || settings.store.is_some(),
            "name the keys file: --keys-file FILE. For a token in the store, name that: --store or --guardian"
        );
        let is_new = matches!(args.action, Action::New { .. });
        Ok(Self::Store(Box::new(records.open_company(if is_new { IfMissing::Create } else { IfMissing::Fail })?)))
    }

    fn name(&self) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::Store(_) => "the store".to_owned(),
        }
    }

    /// Returns the secret.
    fn add(&self, wanted: MakeToken) -> anyhow::Result<String> {
        let principal = wanted.principal.as_deref().map(str::trim);
        Ok(match self {
            Self::File(path) => keys::add(path, &wanted.id, &wanted.owner, principal, wanted.role)?,
            Self::Store(operator) => operator.perform(wanted)?,
        })
    }

    fn revoke(&self, id: &str) -> anyhow::Result<()> {
        match self {
            Self::File(path) => keys::revoke(path, id)?,
            Self::Store(operator) => operator.perform(RevokeToken { id: id.to_owned() })?,
        }
        Ok(())
    }

    fn list(&self) -> anyhow::Result<Vec<Credential>> {
        Ok(match self {
            Self::File(path) => keys::list(path)?,
            Self::Store(operator) => operator.perform(ListTokens {})?,
        })
    }
}
