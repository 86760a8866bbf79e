//! Names the principal of a step. What the envelope says about itself never counts.

mod claims;
mod discovery;
mod groups;
mod jwks;
mod jwt;
mod token_error;

use acs_config::{GuardianConfig, IdentityKind};
use acs_core::wire::ReasonCode;
use acs_policy::Principal;
use acs_trace::log;
use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, HeaderName, HeaderValue};

use self::groups::Groups;
use self::jwt::{Holder, Jwt};
use self::token_error::TokenError;
use crate::StartError;

const MAX_NAME_BYTES: usize = 512;

/// Why a step has no principal. It is denied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NoPrincipal {
    Unnamed,
    BadToken,
    Expired,
    RepeatedHeader,
    Offboarded,
}

pub(crate) enum Identity {
    KeyOwner,
    /// The same, where only an enrolled device has groups.
    Device,
    Jwt(Box<Jwt>),
    Header {
        principal: HeaderName,
        groups: Option<HeaderName>,
    },
}

impl NoPrincipal {
    pub(crate) fn code(self) -> ReasonCode {
        match self {
            Self::Unnamed | Self::BadToken => ReasonCode::NoPrincipal,
            Self::Expired => ReasonCode::PrincipalExpired,
            Self::RepeatedHeader => ReasonCode::IdentityRefused,
            Self::Offboarded => ReasonCode::Revoked,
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
            Self::Offboarded => "This person has been offboarded, and this Guardian lets no agent act for them.",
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
            (Some(IdentityKind::Device), false, false) => Ok(Self::Device),
            (None | Some(IdentityKind::Jwt), true, false) | (Some(IdentityKind::Jwt), false, false) => {
                Ok(Self::Jwt(Box::new(Jwt::new(config).map_err(StartError::Setting)?)))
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
            _ => Err(refuse("the identity settings mix providers: choose one of key, device, jwt and header")),
        }
    }

    /// The fields of a principal that this provider fills in, and that a rule may therefore test.
    pub(crate) fn principal_fields(&self) -> Vec<String> {
        match self {
            Self::Device | Self::Jwt(_) | Self::Header { groups: Some(_), .. } => vec!["id".into(), "groups".into()],
            Self::KeyOwner | Self::Header { groups: None, .. } => vec!["id".into()],
        }
    }

    /// Why the identity provider's keys do not load.
    pub(crate) fn problem(&self) -> Option<String> {
        match self {
            Self::Jwt(jwt) => jwt.problem(),
            Self::KeyOwner | Self::Device | Self::Header { .. } => None,
        }
    }

    pub(crate) fn has_stale_keys(&self) -> bool {
        matches!(self, Self::Jwt(jwt) if jwt.has_stale_keys())
    }

    /// Whether an identity provider names people, and not their keys.
    pub(crate) fn is_provided(&self) -> bool {
        matches!(self, Self::Jwt(_) | Self::Header { .. })
    }

    /// Whom the identity provider names in a request, if there is a provider and it names someone.
    pub(crate) fn provided(&self, headers: &HeaderMap) -> Option<Principal> {
        self.is_provided().then(|| self.principal("", headers).ok())?
    }

    pub(crate) fn principal(&self, key_owner: &str, headers: &HeaderMap) -> Result<Principal, NoPrincipal> {
        let Holder { id, aliases, groups } = match self {
            Self::KeyOwner => Holder { id: key_owner.into(), aliases: Vec::new(), groups: Groups::default() },
            Self::Device => {
                return Ok(Principal { id: key_owner.into(), groups_unreadable: true, ..Principal::default() });
            }
            Self::Jwt(jwt) => {
                let token = bearer(headers)?.ok_or(NoPrincipal::Unnamed)?;
                jwt.holder(token).map_err(log_token_error)?
            }
            Self::Header { principal, groups } => named_by_proxy(headers, principal, groups.as_ref())?,
        };
        if !(1..=MAX_NAME_BYTES).contains(&id.len()) || id.contains(char::is_control) {
            return Err(NoPrincipal::Unnamed);
        }
        if let Some(why) = groups.unreadable {
            log!(
                WARN,
                "groups_unreadable",
                principal = id,
                "every group's deny applies to this principal, and no group's allow: {why}"
            );
        }
        Ok(Principal { id, aliases, groups: groups.names, groups_unreadable: groups.unreadable.is_some() })
    }
}

fn log_token_error(error: TokenError) -> NoPrincipal {
    match error {
        TokenError::Expired => NoPrincipal::Expired,
        TokenError::Invalid(why) => {
            log!(WARN, "token_refused", "a token was refused: {why}");
            NoPrincipal::BadToken
        }
    }
}

fn named_by_proxy(
    headers: &HeaderMap,
    principal: &HeaderName,
    groups: Option<&HeaderName>,
) -> Result<Holder, NoPrincipal> {
    let id = single_text(headers, principal)?.unwrap_or_default();
    // A proxy may join repeated headers with a comma.
    if id.contains(',') {
        return Err(NoPrincipal::RepeatedHeader);
    }
    let listed = match groups {
        Some(name) => single(headers, name)?,
        None => None,
    };
    let groups = listed.map(|value| Groups::from_header(value.as_bytes())).unwrap_or_default();
    Ok(Holder { id: id.into(), aliases: Vec::new(), groups })
}

/// The token in `Authorization: Bearer …`.
pub(crate) fn bearer(headers: &HeaderMap) -> Result<Option<&str>, NoPrincipal> {
    let parts = single_text(headers, &AUTHORIZATION)?.and_then(|value| value.split_once(' '));
    Ok(parts.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim()))
}

fn single_text<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Result<Option<&'a str>, NoPrincipal> {
    Ok(single(headers, name)?.and_then(|value| str::from_utf8(value.as_bytes()).ok()).map(str::trim))
}

fn single<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Result<Option<&'a HeaderValue>, NoPrincipal> {
    let mut values = headers.get_all(name).iter();
    match (values.next(), values.next()) {
        (_, Some(_)) => Err(NoPrincipal::RepeatedHeader),
        (first, None) => Ok(first),
    }
}
