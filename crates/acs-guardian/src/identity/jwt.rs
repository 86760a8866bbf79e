//! The `jwt` provider: a bearer token that the issuer has signed names the principal.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use acs_config::{GuardianConfig, file};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::Value;
use tokio::task::block_in_place;

use super::claims::{self, Expected};
use super::discovery::IssuerKeys;
use super::groups::Groups;
use super::jwks::{KeySet, Signed};
use super::token_error::TokenError;
use crate::watched::Watched;

const DEFAULT_LEEWAY: Duration = Duration::from_secs(60);
const MAX_LEEWAY: Duration = Duration::from_secs(10 * 60);
const MAX_FILE_BYTES: u64 = 1 << 20;

pub(crate) struct Jwt {
    expected: Expected,
    keys: KeySource,
    principal_claim: String,
    groups_claim: String,
}

enum KeySource {
    File(Watched<KeySet>),
    Issuer(IssuerKeys),
}

/// Whom a good token names.
pub(super) struct Holder {
    pub(super) id: String,
    pub(super) aliases: Vec<String>,
    pub(super) groups: Groups,
}

impl Jwt {
    /// Reads or fetches the issuer's keys, of which one must be usable.
    pub(super) fn new(config: &GuardianConfig) -> Result<Self, String> {
        let (Some(issuer), Some(audience)) = (&config.jwt_issuer, &config.jwt_audience) else {
            return Err("the jwt provider needs jwt_issuer and jwt_audience, and jwks_file unless the issuer is a \
                        URL that publishes its keys"
                .into());
        };
        let leeway = config.jwt_leeway.map_or(DEFAULT_LEEWAY, |span| span.0);
        if leeway > MAX_LEEWAY {
            return Err("jwt_leeway is at most 10m: it lengthens the life of every token".into());
        }
        let keys = match &config.jwks_file {
            Some(path) => KeySource::File(Watched::open(path, read_file)?),
            None => KeySource::Issuer(IssuerKeys::start(issuer).map_err(|cause| {
                format!("cannot find the issuer's keys: {cause}. Mend that, or give them as jwks_file")
            })?),
        };
        let jwt = Self {
            expected: Expected { issuer: issuer.clone(), audience: audience.clone(), leeway },
            keys,
            principal_claim: config.jwt_principal_claim.as_deref().unwrap_or("sub").into(),
            groups_claim: config.jwt_groups_claim.as_deref().unwrap_or("groups").into(),
        };
        match jwt.problem() {
            Some(problem) => Err(problem),
            None => Ok(jwt),
        }
    }

    pub(super) fn holder(&self, token: &str) -> Result<Holder, TokenError> {
        let claims = self.verified_claims(token).map_err(TokenError::Invalid)?;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        self.expected.check(&claims, now.as_secs_f64())?;
        let id = claims::principal(&claims, &self.principal_claim)?;
        Ok(Holder {
            id: id.into(),
            aliases: claims::other_names(&claims, id),
            groups: Groups::from_claims(&claims, &self.groups_claim),
        })
    }

    /// Why the keys are not what the file or the issuer has now, or are of no use.
    pub(super) fn problem(&self) -> Option<String> {
        match &self.keys {
            KeySource::File(file) => {
                file.problem().or_else(|| file.get()?.problem().map(|why| file_fault(file.path(), why)))
            }
            KeySource::Issuer(issuer) => issuer.problem(),
        }
    }

    /// An issuer that is down is down for every replica, so its keys are stale only once they are dropped.
    pub(super) fn has_stale_keys(&self) -> bool {
        match &self.keys {
            KeySource::File(_) => self.problem().is_some(),
            KeySource::Issuer(issuer) => issuer.keys().is_none_or(|keys| keys.problem().is_some()),
        }
    }

    /// RFC 7515, section 5.2.
    fn verified_claims(&self, token: &str) -> Result<Value, String> {
        let malformed = || "it is not a signed JWT".to_owned();
        let (message, signature) = token.rsplit_once('.').ok_or_else(malformed)?;
        let (header, payload) = message.split_once('.').ok_or_else(malformed)?;
        let header = json_object(header).ok_or_else(malformed)?;
        if header.get("crit").is_some() {
            return Err("its header asks for an extension (crit)".into());
        }
        let algorithm = header["alg"].as_str().ok_or_else(malformed)?;
        let signed = Signed { key_id: header["kid"].as_str(), algorithm, message, signature };

        let mut checked = self.verify(&signed);
        if let (Err(_), KeySource::Issuer(issuer)) = (&checked, &self.keys) {
            block_in_place(|| issuer.refresh_on_demand());
            checked = self.verify(&signed);
        }
        checked?;
        json_object(payload).ok_or_else(malformed)
    }

    fn verify(&self, signed: &Signed<'_>) -> Result<(), String> {
        let keys: Option<Arc<KeySet>> = match &self.keys {
            KeySource::File(file) => file.get(),
            KeySource::Issuer(issuer) => issuer.keys(),
        };
        keys.ok_or_else(|| format!("there is no key to check it with: {}", self.problem().unwrap_or_default()))?
            .verify(signed)
    }
}

fn json_object(part: &str) -> Option<Value> {
    let bytes = BASE64_URL_SAFE_NO_PAD.decode(part).ok()?;
    serde_json::from_slice(&bytes).ok().filter(Value::is_object)
}

fn read_file(path: &Path) -> Result<KeySet, String> {
    let text = file::read_text(path, MAX_FILE_BYTES).map_err(|error| file_fault(path, error))?;
    let keys = KeySet::parse(&text).map_err(|why| file_fault(path, why))?;
    keys.log_if_unusable();
    Ok(keys)
}

fn file_fault(path: &Path, why: impl std::fmt::Display) -> String {
    format!("the JWKS file {}: {why}", path.display())
}
