//! Names the principal of a step. What the envelope says about itself never counts.

use std::path::Path;

use acs_config::{GuardianConfig, IdentityKind, file};
use acs_policy::Principal;
use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, HeaderName};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::watched::Watched;
use crate::{StartError, log};

const MAX_NAME_BYTES: usize = 512;

/// Why a step has no principal. It is denied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Nameless {
    Unnamed,
    BadToken,
    Expired,
    RepeatedHeader,
}

pub(crate) enum Identity {
    KeyOwner,
    Jwt(Box<Jwt>),
    Header { principal: HeaderName, groups: Option<HeaderName> },
}

pub(crate) struct Jwt {
    issuer: String,
    audience: String,
    keys: Watched<Vec<(Option<String>, DecodingKey)>>,
    principal_claim: String,
    groups_claim: String,
}

impl Nameless {
    pub(crate) fn code(self) -> &'static str {
        match self {
            Self::Unnamed | Self::BadToken => "no_principal",
            Self::Expired => "principal_expired",
            Self::RepeatedHeader => "identity_refused",
        }
    }

    pub(crate) fn explain(self) -> &'static str {
        match self {
            Self::Unnamed => {
                "This Guardian must know who is acting, and the request names no one. Sign in, then retry."
            }
            Self::BadToken => "This Guardian does not accept the sign-in; its log says why. Sign in, then retry.",
            Self::Expired => "The sign-in has expired. Sign in again, then retry.",
            Self::RepeatedHeader => "The request repeats an identity header, so it is unclear who is acting.",
        }
    }
}

impl Identity {
    pub(crate) fn new(config: &GuardianConfig) -> Result<Self, StartError> {
        let has_jwt = config.jwt_issuer.is_some() || config.jwt_audience.is_some() || config.jwks_file.is_some();
        let has_header = config.identity_header.is_some() || config.groups_header.is_some();
        let refuse = |why: &str| StartError::Setting(why.into());
        // Settings of a provider that is not in force would look like protection and give none.
        match (config.identity, has_jwt, has_header) {
            (None | Some(IdentityKind::Key), false, false) => Ok(Self::KeyOwner),
            (None | Some(IdentityKind::Jwt), true, false) | (Some(IdentityKind::Jwt), false, false) => {
                let (Some(issuer), Some(audience), Some(jwks)) =
                    (&config.jwt_issuer, &config.jwt_audience, &config.jwks_file)
                else {
                    return Err(refuse("the jwt provider needs jwt_issuer, jwt_audience and jwks_file"));
                };
                Ok(Self::Jwt(Box::new(Jwt {
                    issuer: issuer.clone(),
                    audience: audience.clone(),
                    keys: Watched::open(jwks, read_jwks).map_err(StartError::Setting)?,
                    principal_claim: config.jwt_principal_claim.as_deref().unwrap_or("sub").into(),
                    groups_claim: config.jwt_groups_claim.as_deref().unwrap_or("groups").into(),
                })))
            }
            (None | Some(IdentityKind::Header), false, _) => {
                let name = |text: &String| text.parse().map_err(|_| refuse(&format!("{text:?} is not a header name")));
                let principal = config
                    .identity_header
                    .as_ref()
                    .ok_or_else(|| refuse("the header provider needs identity_header"))?;
                Ok(Self::Header {
                    principal: name(principal)?,
                    groups: config.groups_header.as_ref().map(name).transpose()?,
                })
            }
            _ => Err(refuse("the identity settings mix providers: choose one of key, jwt and header")),
        }
    }

    /// The members of a principal that this provider can name.
    pub(crate) fn nameable(&self) -> Vec<String> {
        let has_groups = matches!(self, Self::Jwt(_) | Self::Header { groups: Some(_), .. });
        ["id"].into_iter().chain(has_groups.then_some("groups")).map(String::from).collect()
    }

    pub(crate) fn principal(&self, key_owner: &str, headers: &HeaderMap) -> Result<Principal, Nameless> {
        let principal = match self {
            Self::KeyOwner => Principal { id: key_owner.into(), ..Principal::default() },
            Self::Jwt(jwt) => jwt.principal(bearer(headers)?.ok_or(Nameless::Unnamed)?)?,
            Self::Header { principal, groups } => {
                let groups = groups.as_ref().map(|name| single(headers, name)).transpose()?.flatten();
                let groups = groups.unwrap_or_default().split(',').map(str::trim).filter(|group| !group.is_empty());
                let id = single(headers, principal)?.unwrap_or_default();
                // A proxy may join repeated headers with a comma.
                if id.contains(',') {
                    return Err(Nameless::RepeatedHeader);
                }
                Principal { id: id.into(), groups: groups.map(String::from).collect(), groups_unreadable: false }
            }
        };
        let is_plain = (1..=MAX_NAME_BYTES).contains(&principal.id.len()) && !principal.id.contains(char::is_control);
        if is_plain { Ok(principal) } else { Err(Nameless::Unnamed) }
    }
}

impl Jwt {
    fn principal(&self, token: &str) -> Result<Principal, Nameless> {
        let wanted = jsonwebtoken::decode_header(token).map_err(|_| Nameless::BadToken)?.kid;
        let keys = self.keys.get().ok_or(Nameless::BadToken)?;
        let mut fault = Nameless::BadToken;
        for (_, key) in keys.iter().filter(|(id, _)| wanted.is_none() || id.is_none() || *id == wanted) {
            // The key, never the token, says which algorithms may be used.
            let mut rules = Validation::new_for_family(key.family());
            rules.set_issuer(&[&self.issuer]);
            rules.set_audience(&[&self.audience]);
            rules.set_required_spec_claims(&["exp", "iss", "aud"]);
            (rules.validate_nbf, rules.leeway) = (true, 5);
            match jsonwebtoken::decode::<Value>(token, key, &rules) {
                Ok(token) => return self.named_by(&token.claims),
                Err(error) if matches!(error.kind(), ErrorKind::ExpiredSignature) => fault = Nameless::Expired,
                Err(error) => {
                    // Other kinds of error can quote the token.
                    let kind = format!("{:?}", error.kind());
                    log::warn("token_refused", kind.split('(').next().unwrap_or_default(), json!({}));
                }
            }
        }
        Err(fault)
    }

    fn named_by(&self, claims: &Value) -> Result<Principal, Nameless> {
        let groups = &claims[&self.groups_claim];
        let groups = groups.as_array().map_or(std::slice::from_ref(groups), Vec::as_slice);
        Ok(Principal {
            id: claims[&self.principal_claim].as_str().ok_or(Nameless::Unnamed)?.into(),
            groups: groups.iter().filter_map(Value::as_str).map(String::from).collect(),
            groups_unreadable: false,
        })
    }
}

/// The token in `Authorization: Bearer …`.
pub(crate) fn bearer(headers: &HeaderMap) -> Result<Option<&str>, Nameless> {
    let parts = single(headers, &AUTHORIZATION)?.and_then(|value| value.split_once(' '));
    Ok(parts.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim()))
}

fn single<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Result<Option<&'a str>, Nameless> {
    let mut values = headers.get_all(name).iter();
    match (values.next(), values.next()) {
        (_, Some(_)) => Err(Nameless::RepeatedHeader),
        (first, None) => Ok(first.and_then(|value| str::from_utf8(value.as_bytes()).ok()).map(str::trim)),
    }
}

/// The public signing keys of a JWKS. Others are passed over, since issuers list encryption keys too.
fn read_jwks(path: &Path) -> Result<Vec<(Option<String>, DecodingKey)>, String> {
    let fault = |why: String| format!("the JWKS file {}: {why}", path.display());
    let text = file::read_text(path, 1 << 20).map_err(|error| fault(error.to_string()))?;
    let set: Value = serde_json::from_str(&text).map_err(|error| fault(error.to_string()))?;
    let usable = |entry: &Value| {
        let jwk =
            Jwk::deserialize(entry).ok().filter(|jwk| jwk.common.public_key_use != Some(PublicKeyUse::Encryption))?;
        let key = DecodingKey::from_jwk(&jwk).ok().filter(|key| key.family() != AlgorithmFamily::Hmac)?;
        Some((jwk.common.key_id, key))
    };
    let keys: Vec<_> = set["keys"].as_array().into_iter().flatten().filter_map(usable).collect();
    if keys.is_empty() { Err(fault("it holds no RSA, EC or Ed25519 signing key".into())) } else { Ok(keys) }
}
