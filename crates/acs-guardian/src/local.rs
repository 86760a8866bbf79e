//! The local Guardian: the same server, set up for one user and gone when no one needs it.

use std::mem;
use std::time::{Duration, Instant};

use acs_config::local::Claim;
use acs_config::{Assignment, Config, GuardianConfig, IdentityKind, StoreAddress, os, secret};
use acs_policy::{Overrides, Policy, Sources};
use acs_trace::log;

use crate::beside_remote::BesideRemote;
use crate::fleet::FindAgents;
use crate::fleet::device::Background;
use crate::keys::KeysError;
use crate::policy::{self, Owner};
use crate::{Builder, StartError};

const IDLE_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// `[guardian]`, with the user's own store if it names none.
#[must_use]
pub fn with_user_store(mut settings: GuardianConfig, config: &Config) -> GuardianConfig {
    settings.store.get_or_insert_with(|| config.layout().store().to_string_lossy().into_owned());
    settings
}

/// Where the local Guardian's rules come from.
#[must_use]
pub fn rule_sources(config: &Config) -> Sources {
    policy::sources(&config.guardian, Owner::User(config))
}

/// The rules on this machine alone, as they hold for `config`'s hooks beside their remote Guardian. Nothing is saved.
///
/// # Errors
/// A file is broken, and there is no last good version of it.
pub fn rules_beside_remote(config: &Config) -> Result<impl Policy + use<>, StartError> {
    BesideRemote::open(Sources { saves_last_good: false, ..rule_sources(&config.beside_remote()) })
}

/// The fields of a principal that a Guardian with these `settings` can name, and that a rule may therefore test.
#[must_use]
pub fn principal_fields(settings: &GuardianConfig) -> Vec<String> {
    let is_jwt = settings.jwt_issuer.is_some() || settings.identity == Some(IdentityKind::Jwt);
    let has_groups = is_jwt || settings.groups_header.is_some() || settings.identity == Some(IdentityKind::Device);
    ["id"].into_iter().chain(has_groups.then_some("groups")).map(str::to_owned).collect()
}

/// Makes `settings` accept the key of this user's hooks, which is created if there is none.
///
/// # Errors
/// The key file is unusable.
pub fn accept_hook_key(settings: &mut GuardianConfig, config: &Config) -> Result<(), StartError> {
    let name = secret::hook_key(config).map_err(KeysError::from)?.id().to_owned();
    settings.key.retain(|key| key.name != name);
    settings.key.push(Assignment { name, value: secret::hook_key_file(config).to_string_lossy().into_owned() });
    settings.secret_encoding = Some(config.hook.secret_encoding);
    Ok(())
}

/// Which overrides the local Guardian's rules, IT's above all, permit.
///
/// # Errors
/// The rules cannot be loaded.
pub fn overrides(config: &Config) -> Result<Overrides, StartError> {
    let mut settings = config.guardian.clone();
    let principal_fields = principal_fields(&settings);
    Ok(policy::load(&mut settings, Owner::User(config), principal_fields)?.0.overrides())
}

/// Serves as this config's local Guardian until it is stopped, idle or superseded. `stamp` comes from
/// the hook that started it. An enrolled device tells its company what `find_agents` finds.
///
/// # Errors
/// It cannot start.
pub fn serve(config: &Config, stamp: &str, find_agents: FindAgents) -> Result<(), StartError> {
    os::detach();
    os::keep_one_heap();
    let claim = Claim::take(config, stamp)?;
    let mut settings = with_user_store(config.guardian.clone(), config);
    accept_hook_key(&mut settings, config)?;
    settings.listen = Some("127.0.0.1:0".into());
    settings.tls_cert = None;
    settings.tls_key = None;
    settings.on_decision_failure.get_or_insert(config.hook.on_failure);
    settings.timeout_ms.get_or_insert(config.hook.timeout_ms);
    settings.allow_unsigned |= !config.hook.signing;
    let idle_timeout = settings.idle_timeout.map_or(IDLE_TIMEOUT, |span| span.0);

    let mut server = Builder::new(settings).local(config).start()?;
    if let Err(error) = claim.bind_socket().and_then(|listener| server.serve_socket(listener)) {
        log!(INFO, "no_socket", "hooks will use HTTP alone, which is a little slower: {error}");
    }
    let signals = server.listen_for_signals()?;
    let background = Background::start(server.guardian(), find_agents);
    claim.announce(server.address().port(), StoreAddress::of(&server.store()).file())?;
    let held = &claim;
    let mut connections_seen = 0;
    let mut has_been_used = false;
    let mut last_used = Instant::now();
    // The closure owns `background`, which so ends before the store is closed.
    server.run(signals, move |guardian| {
        let _running = &background;
        let connections = guardian.metrics.connections_opened.get();
        if connections != connections_seen || guardian.metrics.open_connections() > 0 {
            connections_seen = connections;
            last_used = Instant::now();
            has_been_used = true;
        } else if mem::take(&mut has_been_used) {
            os::release_free_memory();
        }
        last_used.elapsed() >= idle_timeout || !held.is_held() || !guardian.store.is_current()
    });
    Ok(())
}
