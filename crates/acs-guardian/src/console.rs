//! What a Guardian gives the web console: signing in with a token, and the operator's interface under its role.
//!
//! The pages themselves are in `acs-console`.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use acs_config::{os, secret};
use acs_core::wire::Transport;
use acs_core::{Timestamp, canonical};
use acs_policy::Policy;
use hyper::http::request::Parts;
use hyper::{Response, Uri};
use serde::{Deserialize, Serialize};

use crate::StoreError;
use crate::guardian::Guardian;
use crate::operator::{self, Actor, OperatorClient, OperatorError};
use crate::store::Document;

/// Where a Guardian serves it.
pub const PATH: &str = "/console";
/// How long someone stays signed in.
pub const SESSION_LIFETIME: Duration = Duration::from_secs(12 * 3600);

/// Answers one request, given its head and its body. It may block.
pub type Pages = fn(&Access, &Parts, &[u8]) -> Response<Vec<u8>>;

/// A running Guardian, as its console sees it.
pub struct Access {
    pub(crate) guardian: Arc<Guardian>,
    pub(crate) address: SocketAddr,
}

/// A browser that is signed in, by the hash of its cookie. It is in the store, so that every replica knows it.
#[derive(Serialize, Deserialize)]
struct Session {
    token_sha256: String,
    expires: Timestamp,
}

impl Document for Session {
    const KIND: &'static str = "console session";
}

impl Access {
    /// The secret of a new session, if `token` is an operator's that works.
    ///
    /// # Errors
    /// The store fails.
    pub fn sign_in(&self, token: &str) -> Result<Option<String>, StoreError> {
        let Guardian { keys, store, .. } = &*self.guardian;
        let token_sha256 = canonical::hash_bytes(token.trim().as_bytes());
        if keys.holder(&token_sha256, store)?.is_none() {
            return Ok(None);
        }
        let secret = secret::generate().map_err(StoreError::no_randomness)?;
        let now = acs_config::now();
        store.write(|tx| {
            tx.lock_document::<Session>("")?;
            for (id, _) in tx.find_documents(|session: &Session| session.expires <= now)? {
                tx.delete_document::<Session>(&id)?;
            }
            tx.save_document(&session_id(&secret), &Session { token_sha256, expires: now + SESSION_LIFETIME })
        })?;
        Ok(Some(secret))
    }

    /// Who has the session `secret`. It ends as soon as their token does.
    ///
    /// # Errors
    /// The store fails.
    pub fn signed_in(&self, secret: &str) -> Result<Option<Actor>, StoreError> {
        let Guardian { keys, store, .. } = &*self.guardian;
        let session = store.read(|tx| tx.document::<Session>(&session_id(secret)))?;
        let Some(session) = session.filter(|session| acs_config::now() < session.expires) else { return Ok(None) };
        Ok(keys.holder(&session.token_sha256, store)?.map(Actor::Holder))
    }

    /// Ends the session `secret`.
    ///
    /// # Errors
    /// The store fails.
    pub fn sign_out(&self, secret: &str) -> Result<(), StoreError> {
        self.guardian.store.write(|tx| tx.delete_document::<Session>(&session_id(secret)))
    }

    /// The operator's interface, with the same checks as over HTTP.
    #[must_use]
    pub fn operator(&self, actor: Actor) -> OperatorClient {
        let guardian = self.guardian.clone();
        OperatorClient::Within(Box::new(move |name, body| {
            operator::dispatch(name, body, &guardian.store, &guardian.keys, &actor).map_err(|error| match error {
                OperatorError::Store(error) => {
                    guardian.store_failed(&error);
                    OperatorError::Remote("the Guardian's store is unavailable; its log says why".into())
                }
                other => other,
            })
        }))
    }

    /// The policy in force.
    #[must_use]
    pub fn policy(&self) -> &dyn Policy {
        &*self.guardian.policy
    }

    /// The `environment` that rules see.
    #[must_use]
    pub fn environment(&self) -> &str {
        &self.guardian.settings.environment
    }

    /// The `public_url` of its config.
    #[must_use]
    pub fn public_url(&self) -> Option<&Uri> {
        self.guardian.settings.public_url.as_ref()
    }

    /// Whether it listens on loopback alone.
    #[must_use]
    pub fn is_on_loopback(&self) -> bool {
        self.address.ip().to_canonical().is_loopback()
    }

    /// Whether it speaks TLS itself.
    #[must_use]
    pub fn has_tls(&self) -> bool {
        self.guardian.transport == Transport::Https
    }

    /// The console's address.
    pub(crate) fn url(&self) -> String {
        if let Some((scheme, authority)) = self.public_url().and_then(|url| url.scheme().zip(url.authority())) {
            return format!("{scheme}://{authority}{PATH}");
        }
        let named = || format!("{}:{}", os::machine_name(), self.address.port());
        let authority = if self.address.ip().is_unspecified() { named() } else { self.address.to_string() };
        format!("{}://{authority}{PATH}", self.guardian.transport)
    }
}

fn session_id(secret: &str) -> String {
    canonical::hash_bytes(secret.as_bytes())
}
