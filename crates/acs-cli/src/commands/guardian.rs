//! `acs guardian`.

use std::env;
use std::io::{self, Write};
use std::net::ToSocketAddrs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use acs_config::local::Running;
use acs_config::{Assignment, Config, GuardianConfig};
use acs_core::{Key, SecretEncoding};
use acs_guardian::fleet::Membership;
use acs_guardian::local_time;
use acs_guardian::operator::{Operation, PauseState};
use acs_guardian::{Builder, IfMissing, Server, Store, local};
use anyhow::{Context, ensure};
use serde_json::json;

use crate::exit::Exit;
use crate::{enrolment, records, show};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    /// The config file [default: yours, or else IT's]
    #[arg(long, value_name = "FILE", global = true)]
    config: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Serve ACS until SIGINT or SIGTERM. Flags beat variables, which beat `[guardian]` in the config
    Serve {
        /// Be the local Guardian, as a hook starts it
        #[arg(long, hide = true)]
        local: bool,
        /// Hold only this machine's own rules, for hooks that use a remote Guardian
        #[arg(long, hide = true, requires = "local")]
        beside_remote: bool,
        /// What the hook will know this Guardian by
        #[arg(long, hide = true, default_value = "")]
        stamp: String,
        #[command(flatten)]
        settings: Box<GuardianConfig>,
    },
    /// Show the local Guardian; exits 1 if none is running
    Status {
        /// Print one JSON object for each
        #[arg(long)]
        json: bool,
    },
    /// Stop the local Guardian. The next call starts it again
    Stop,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let config = Config::load(args.config.as_deref())?;
    match args.action {
        Action::Serve { beside_remote: true, stamp, .. } => {
            local::serve(&config.beside_remote(), &stamp, enrolment::find_agents)?
        }
        Action::Serve { local: true, stamp, .. } => local::serve(&config, &stamp, enrolment::find_agents)?,
        Action::Serve { settings, .. } => serve(*settings, &config)?,
        Action::Status { json } => return status(&config, json),
        Action::Stop => stop(&config)?,
    }
    Ok(Exit::Success)
}

fn serve(mut flags: GuardianConfig, config: &Config) -> anyhow::Result<()> {
    let mut from_file = config.guardian.clone();
    if flags.host.is_some() || flags.port.is_some() {
        from_file.listen = None;
    }
    flags.expand_home(config.home());
    let mut settings = flags.or(from_file);
    for named in [&settings.rules, &settings.policy_dir].into_iter().flatten() {
        ensure!(named.exists(), "{} does not exist", named.display());
    }
    let given = upstream_variables(&mut settings)?;
    let has_no_key =
        given.is_none() && settings.key.is_empty() && settings.keys_file.is_none() && !settings.allow_unsigned;
    if has_no_key && is_loopback(&settings) {
        local::accept_hook_key(&mut settings, config)?;
    } else if has_no_key {
        ensure!(
            acs_guardian::has_stored_credentials(&local::with_user_store(settings.clone(), config)),
            "a non-loopback bind needs keys: pass --keys-file FILE or --key ID=FILE, or first run `acs invite` on its store"
        );
    }
    let is_store_in_home = settings.store.is_none();
    let mut settings = local::with_user_store(settings, config);
    let has_own_store = settings.store == local::with_user_store(config.guardian.clone(), config).store;
    ensure!(
        !is_store_in_home || Membership::of(config).is_none(),
        "this account is enrolled, and uploads what is in its store; give this Guardian another with --store"
    );
    if is_store_in_home {
        // Another machine that shares the home may have it open. This one then gets a file of its own.
        drop(Store::open_local(&settings, IfMissing::Create)?);
        settings = Store::on_this_machine(settings);
    }
    let mut builder = Builder::new(settings.clone()).run_by(config).console(acs_console::team_pages);
    if let Some(key) = given {
        builder = builder.key(key);
    }
    let server = builder.start()?;
    let signals = server.listen_for_signals()?;
    // Without the note, `acs verify` only asks for --store.
    let _ = crate::served::note(config, server.address().port(), has_own_store);
    settings.rules.get_or_insert_with(|| config.layout().rules_file());
    // Whoever started us may read one line and close the pipe.
    let _ = io::stdout().write_all(banner(&server, &settings).as_bytes());
    server.run_until(signals);
    Ok(())
}

/// Applies the variables of upstream's Python Guardian where nothing else speaks. Returns the key
/// that `ACS_HMAC_SECRET` holds.
fn upstream_variables(settings: &mut GuardianConfig) -> anyhow::Result<Option<Key>> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    if let Some(folder) = variable("ACS_GUARDIAN_STATE_DIR") {
        settings.store.get_or_insert_with(|| Path::new(&folder).join("guardian.db").to_string_lossy().into_owned());
    }
    let id = || variable("ACS_HMAC_KEY_ID").context("a secret is set, but ACS_HMAC_KEY_ID does not give its label");
    match (variable("ACS_HMAC_SECRET_FILE"), variable("ACS_HMAC_SECRET")) {
        _ if !settings.key.is_empty() => {}
        (Some(value), _) => settings.key.push(Assignment { name: id()?, value }),
        (None, Some(secret)) => {
            return Key::new(&id()?, secret.as_bytes(), SecretEncoding::Raw)
                .map(Some)
                .context("ACS_HMAC_SECRET is unusable");
        }
        (None, None) => {}
    }
    Ok(None)
}

fn is_loopback(settings: &GuardianConfig) -> bool {
    let addresses = match (&settings.listen, &settings.host) {
        (Some(listen), _) => listen.to_socket_addrs(),
        (None, host) => (host.as_deref().unwrap_or("127.0.0.1"), 0).to_socket_addrs(),
    };
    // An address that does not resolve gets its own error when it is bound.
    addresses.into_iter().flatten().all(|address| address.ip().is_loopback())
}

fn banner(server: &Server, settings: &GuardianConfig) -> String {
    let path = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
    let keys: Vec<_> =
        settings.key.iter().map(|key| format!("{}={}", key.name, key.value)).chain(path(&settings.keys_file)).collect();
    let rows = [
        ("on decision failure", Some(server.posture().to_string())),
        ("store", Some(server.store())),
        ("console", server.console_url().map(str::to_owned)),
        ("keys", Some(keys.join(", ")).filter(|keys| !keys.is_empty())),
        (
            "unsigned requests",
            settings.allow_unsigned.then(|| "served (warning: any local program can send steps)".into()),
        ),
        ("manifest", path(&settings.manifest)),
        ("rules", path(&settings.rules.clone().filter(|rules| rules.exists()))),
        ("envelope log", path(&settings.envelope_log).or(Some("off".into()))),
        ("session context log", path(&settings.session_context_log).or(Some("off".into()))),
        ("trace file", path(&settings.otel_file)),
        // An endpoint's user name and query may be credentials.
        ("trace endpoint", settings.otel_endpoint.as_deref().map(|url| acs_policy::secrets::mask(url).into_owned())),
    ];
    let lines = rows.into_iter().filter_map(|(name, value)| Some(format!("  {name}: {}\n", value?)));
    format!("Guardian listening at {}\n{}", server.url(), lines.collect::<String>())
}

fn status(config: &Config, json: bool) -> anyhow::Result<Exit> {
    let running = acs_config::local::instances(&config.layout());
    let mut out = crate::output::stdout();
    let store = Store::open_local(&local::with_user_store(config.guardian.clone(), config), IfMissing::Fail);
    let paused = store.ok().and_then(|store| PauseState.perform(&store, &records::local_actor()).ok()).flatten();
    for guardian in &running {
        let Running { pid, version, started, .. } = guardian;
        let url = guardian.url();
        if json {
            let line = json!({"running": true, "url": url, "pid": pid, "port": guardian.port, "version": version,
                "started": started, "config": guardian.config, "store": guardian.store, "paused_until": paused});
            show::json_line(&mut out, &line)?;
        } else {
            writeln!(
                out,
                "The local Guardian is running at {url} (pid {pid}, version {version}, since {}).",
                local_time::full(*started)
            )?;
        }
    }
    match (running.is_empty(), json, paused) {
        (true, true, _) => show::json_line(&mut out, &json!({"running": false, "paused_until": paused}))?,
        (true, false, _) => writeln!(out, "The local Guardian is not running. The next call starts it.")?,
        (false, false, Some(until)) => writeln!(out, "It is paused until {}.", local_time::full(until))?,
        (false, _, _) => {}
    }
    Ok(Exit::finding_if(running.is_empty()))
}

/// How long a local Guardian gets to stop.
pub(super) const STOP_TIMEOUT: Duration = Duration::from_secs(15);

fn stop(config: &Config) -> anyhow::Result<()> {
    let running = acs_config::local::instances(&config.layout());
    let mut out = crate::output::stdout();
    for guardian in &running {
        acs_config::local::stop(guardian, Instant::now() + STOP_TIMEOUT)?;
        writeln!(out, "Stopped the local Guardian (pid {}). The next call starts it again.", guardian.pid)?;
    }
    if running.is_empty() {
        writeln!(out, "The local Guardian is not running.")?;
    }
    Ok(())
}
