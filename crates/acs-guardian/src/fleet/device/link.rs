//! The way from a device to its company's Guardian: signed requests, checked replies, and failover.

use std::cell::Cell;
use std::time::Duration;

use acs_client::Network;
use acs_config::{FleetConfig, secret};
use serde_json::Value;
use ureq::Agent;

use super::error::FleetError;
use crate::fleet::credential::{Credential, KEY_ID_HEADER, NONCE_HEADER, SIGNATURE_HEADER};
use crate::fleet::messages::Message;
use crate::masked;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
const MAX_REPLY_BYTES: u64 = 128 << 20;

pub(super) struct Link {
    replicas: Vec<Replica>,
    /// The one that answered last. At first it is any, which spreads a fleet over them.
    preferred: Cell<usize>,
    /// The identity provider's token. One that cannot be read is left out, and merely confirms no one.
    authorization: Option<String>,
}

struct Replica {
    agent: Agent,
    base: String,
    shown: String,
}

impl Link {
    /// `timeout` is for each request to each replica.
    pub(super) fn new(way: &FleetConfig, timeout: Duration) -> Result<Self, FleetError> {
        let network = Network::to_guardian(&way.as_hook_config(), &acs_client::no_variable);
        let network = network.map_err(|error| FleetError::Setup(error.to_string()))?;
        let replicas = way.url.iter().map(|url| Replica::new(url, &network, timeout)).collect::<Result<Vec<_>, _>>()?;
        if replicas.is_empty() {
            return Err(FleetError::Setup("no Guardian is named".into()));
        }
        let authorization = way.identity_token_file.as_deref().and_then(|path| acs_client::read_bearer(path).ok());
        Ok(Self { preferred: Cell::new(fastrand::usize(..replicas.len())), replicas, authorization })
    }

    /// Any request may be sent twice, so it goes to one replica after another until one answers.
    pub(super) fn send<M: Message>(
        &self,
        message: &M,
        credential: Option<&Credential>,
    ) -> Result<M::Reply, FleetError> {
        let body = serde_json::to_vec(message).expect("a message has string keys");
        let mut failures = Vec::new();
        for offset in 0..self.replicas.len() {
            let index = (self.preferred.get() + offset) % self.replicas.len();
            match self.send_to::<M>(&self.replicas[index], &body, credential) {
                Err(failure @ (FleetError::Unreachable(_) | FleetError::Untrusted(_) | FleetError::Setup(_))) => {
                    failures.push(failure)
                }
                answer => {
                    self.preferred.set(index);
                    return answer;
                }
            }
        }
        // An answer that was tampered with says more than silence.
        Err(failures
            .into_iter()
            .max_by_key(|failure| matches!(failure, FleetError::Untrusted(_)))
            .expect("there is a replica"))
    }

    fn send_to<M: Message>(
        &self,
        replica: &Replica,
        body: &[u8],
        credential: Option<&Credential>,
    ) -> Result<M::Reply, FleetError> {
        let Replica { agent, base, shown } = replica;
        let unreachable = |error: ureq::Error| FleetError::Unreachable(format!("cannot reach {shown}: {error}"));
        let nonce = secret::random_hex(16).map_err(|error| FleetError::Setup(error.to_string()))?;
        let mut request = agent.post(format!("{base}/fleet/{}", M::ROUTE)).content_type("application/json");
        if let Some(credential) = credential {
            request = request.header(KEY_ID_HEADER, credential.key_id()).header(NONCE_HEADER, &nonce);
            request = request.header(SIGNATURE_HEADER, credential.request_key(M::ROUTE, &nonce).seal_record(body));
        }
        if let Some(authorization) = &self.authorization {
            request = request.header("authorization", authorization);
        }
        let mut reply = request.send(body).map_err(unreachable)?;
        let bytes = reply.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec().map_err(unreachable)?;
        let status = reply.status().as_u16();
        let signature = reply.headers().get(SIGNATURE_HEADER).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let is_theirs = credential
            .is_none_or(|credential| credential.reply_key(status, &nonce).record_is_sealed(&bytes, signature));
        let untrusted = |why: &str| FleetError::Untrusted(format!("the answer from {shown} was refused: {why}"));
        let error: Value = if status == 200 { Value::Null } else { serde_json::from_slice(&bytes).unwrap_or_default() };
        match (status, error["error"]["message"].as_str().map(masked::line)) {
            (200, _) if is_theirs => serde_json::from_slice(&bytes).map_err(|_| untrusted("it cannot be read")),
            (200, _) => Err(untrusted("it is forged, or an earlier one played again")),
            // A Guardian that does not know the credential cannot sign with it.
            (401, Some(_)) => Err(FleetError::Unknown),
            (410, _) if is_theirs => Err(FleetError::Revoked),
            (400 | 403 | 409, Some(message)) if is_theirs => Err(FleetError::Refused(message)),
            (404, _) => Err(FleetError::Setup(format!(
                "{shown} is no Guardian that enrols devices; check the URL and its release"
            ))),
            (_, message) => {
                let why = message.map(|message| format!(": {message}")).unwrap_or_default();
                Err(FleetError::Unreachable(format!("{shown} answered HTTP {status}{why}")))
            }
        }
    }
}

impl Replica {
    fn new(url: &str, network: &Network, timeout: Duration) -> Result<Self, FleetError> {
        let parsed = acs_client::parse_url(url)
            .ok_or_else(|| FleetError::Setup("the Guardian's URL is not an http:// or https:// address".into()))?;
        let shown = acs_client::shown_url(&parsed);
        if acs_client::is_in_clear(&parsed) {
            return Err(FleetError::Setup(format!(
                "{shown} is plain HTTP beyond loopback, which would carry the token and the record in clear; use https"
            )));
        }
        let agent = network
            .agent(&parsed, |config| config.timeout_global(Some(timeout)).timeout_connect(Some(CONNECT_TIMEOUT)));
        let agent = agent.map_err(|error| FleetError::Setup(error.to_string()))?;
        Ok(Self { agent, base: acs_client::guardian_base_url(&parsed), shown })
    }
}
