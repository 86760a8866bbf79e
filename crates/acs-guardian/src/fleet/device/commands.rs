//! What `acs enroll`, `acs sync` and `acs install --managed` do with the company's Guardian.

use std::path::Path;
use std::time::{Duration, Instant};

use acs_config::{Config, FleetConfig};
use acs_policy::{Rules, Sources};

use super::bookmark::Bookmark;
use super::error::FleetError;
use super::fetching;
use super::files::Contact;
use super::link::Link;
use super::membership::{Membership, read_token};
use super::syncing::{Synced, Syncing, TIMEOUT, note_policy};
use super::uploading::Errand;
use crate::fleet::messages::{FindAgents, Upload};
use crate::fleet::server::Invite;
use crate::store::Tx;
use crate::{IfMissing, Store, StoreError, local};

/// How long a command waits for the local Guardian to end its own sync.
const TURN_WAIT: Duration = Duration::from_secs(60);
const STOP_TIMEOUT: Duration = Duration::from_secs(15);

/// Joins this machine to the Guardian at `way`, with the token in `token_file`.
///
/// # Errors
/// The machine cannot enrol as it is set up, or that Guardian refuses or cannot be reached. Nothing has changed then.
pub fn enrol(config: &Config, way: &FleetConfig, token_file: &Path) -> Result<Membership, FleetError> {
    if !config.hook.url.is_empty() {
        return Err(FleetError::Setup(
            "your hooks send every step to a remote Guardian, and an enrolled machine decides by itself; run \
             `acs install --local` first"
                .into(),
        ));
    }
    let token = read_token(token_file)?;
    let membership = Membership::possible(config);
    let way = membership.configured.as_ref().unwrap_or(way);
    let syncing = Syncing::begin(&membership, Link::new(way, TIMEOUT)?, Instant::now() + TURN_WAIT)?;
    let earlier = membership.files.enrolment().ok().flatten();
    if let Some(earlier) = &earlier
        && membership.configured.is_none()
        && !earlier.way.url.iter().any(|url| way.url.contains(url))
        && !membership.files.bundles().any(|signed| signed.open(&token.policy_key).is_ok())
    {
        let url = membership.status().url;
        return Err(FleetError::Setup(format!("this machine is enrolled with {url}; run `acs enroll --leave` first")));
    }
    let is_shared_token = membership.fleet_token().ok().flatten().is_some_and(|its| its.secret == token.secret);
    if is_shared_token && membership.status().verified {
        return Err(FleetError::Setup(
            "this machine's owner has been verified, and the fleet's token names no one; ask for a token of your own"
                .into(),
        ));
    }
    let store = open_store(config)?;
    if store.read(serves_a_fleet)? {
        return Err(FleetError::Setup(format!(
            "{store} is a company's store, so this account would upload its record to itself. Enrol another account, \
             or give that Guardian a store of its own with --store. If `acs invite` ran here by mistake, end its \
             token with `acs invite --withdraw`"
        )));
    }
    if earlier.is_some() {
        // An upload whose answer was lost would otherwise arrive again under the new id. A revoked device cannot send.
        let _ = syncing.upload(&store, Errand { report: None, leaves: false, deadline: None });
    }
    let bundle = membership.enrol(&syncing.link, &token, || {
        let mut kept = way.clone();
        kept.ca_file = way.ca_file.as_deref().map(|file| membership.files.keep_certificates(file)).transpose()?;
        store.write(Bookmark::begin)?;
        Ok(kept)
    })?;
    if let Some(earlier) = earlier {
        // It fails if that device has been revoked, which has ended it too.
        let _ = syncing.link.send(&Upload { leaves: true, ..Upload::default() }, Some(&earlier.credential));
    }
    membership.files.save_contact(Contact::default());
    note_policy(&store, &bundle)?;
    drop(syncing);
    restart_guardians(config)?;
    Ok(membership)
}

/// Fetches the policy and uploads the record now.
///
/// # Errors
/// Either could not be done.
pub fn sync(config: &Config, membership: &Membership, find_agents: FindAgents) -> Result<Synced, FleetError> {
    let syncing = begin(membership)?;
    let store = open_store(config);
    let outcome = match syncing.fetch(store.as_ref().ok()) {
        // The company must hear of a bundle that was refused.
        fetched @ (Ok(_) | Err(FleetError::Untrusted(_) | FleetError::Refused(_))) => {
            let sent = store.and_then(|store| send(config, &syncing, &store, find_agents, false));
            fetched.and_then(|has_new_policy| Ok(Synced { has_new_policy, receipts: sent? }))
        }
        Err(error) => Err(error),
    };
    syncing.conclude(outcome.as_ref().err(), Duration::ZERO);
    outcome
}

/// Undoes the enrolment. The inner error says why the company's Guardian could not be told, if that `is_forced`.
///
/// # Errors
/// IT or the config keeps this machine in its fleet, that Guardian cannot be told, or the files cannot be removed.
pub fn leave(
    config: &Config,
    membership: &Membership,
    find_agents: FindAgents,
    is_forced: bool,
) -> Result<Result<(), FleetError>, FleetError> {
    if Config::managed_path().exists() {
        return Err(FleetError::Setup("IT manages this machine, so only IT can take it out of the fleet".into()));
    }
    if membership.configured.is_some() {
        return Err(FleetError::Setup(
            "your config would enrol this machine again; remove its [fleet] section first".into(),
        ));
    }
    membership.files.check_replaceable()?;
    let store = open_store(config)?;
    let told = begin(membership).and_then(|syncing| send(config, &syncing, &store, find_agents, true));
    if let (Err(error), false) = (&told, is_forced) {
        return Err(FleetError::Setup(format!(
            "this machine is still enrolled, because {error}. With --force it leaves, and what is unsent never arrives"
        )));
    }
    membership.files.remove()?;
    restart_guardians(config)?;
    store.write(|tx| tx.delete_document::<Bookmark>(""))?;
    Ok(told.map(drop))
}

/// Checks a fleet's token, and gives the signed policy that a managed package ships beside it. No use is counted.
///
/// # Errors
/// The token or the way is unusable, or that Guardian refuses or cannot be reached.
pub fn policy_to_ship(way: &FleetConfig, token_file: &Path) -> Result<String, FleetError> {
    let token = read_token(token_file)?;
    let signed = Link::new(way, TIMEOUT)?.send(&fetching::request(&token, true)?, None)?.bundle;
    signed.check(&token.policy_key, None, 0).map_err(|bad| fetching::refused(&bad))?;
    Ok(acs_core::json::to_value(&signed).to_string())
}

fn serves_a_fleet(tx: &mut Tx<'_>) -> Result<bool, StoreError> {
    let now = acs_config::now();
    Ok(!tx.find_documents(|invite: &Invite| invite.used > 0 || invite.state_at(now) == "open")?.is_empty())
}

fn begin(membership: &Membership) -> Result<Syncing<'_>, FleetError> {
    Syncing::begin(membership, Link::new(&membership.way()?, TIMEOUT)?, Instant::now() + TURN_WAIT)
}

fn send(
    config: &Config,
    syncing: &Syncing<'_>,
    store: &Store,
    find_agents: FindAgents,
    leaves: bool,
) -> Result<u64, FleetError> {
    let sources = Sources { saves_last_good: false, ..local::rule_sources(config) };
    let report = match Rules::open(sources.clone()) {
        Ok(rules) => syncing.report(store, &rules, find_agents)?,
        // A broken file on this machine must not keep the record from being sent.
        Err(error) => {
            let alone = Rules::open(Sources { company: sources.company, ..Sources::default() });
            let mut report =
                syncing.report(store, &alone.map_err(|error| FleetError::Setup(error.to_string()))?, find_agents)?;
            report.problems.push(error.to_string());
            report
        }
    };
    syncing.upload(store, Errand { report: Some(report), leaves, deadline: None })
}

fn open_store(config: &Config) -> Result<Store, FleetError> {
    Ok(Store::open_local(&local::with_user_store(config.guardian.clone(), config), IfMissing::Create)?)
}

/// A Guardian finds out when it starts whether its machine is enrolled. The next call starts one.
fn restart_guardians(config: &Config) -> Result<(), FleetError> {
    for guardian in acs_config::local::instances(&config.layout()) {
        let stopped = acs_config::local::stop(&guardian, Instant::now() + STOP_TIMEOUT);
        stopped.map_err(|error| FleetError::Setup(format!("{error}; run `acs guardian stop`")))?;
    }
    Ok(())
}
