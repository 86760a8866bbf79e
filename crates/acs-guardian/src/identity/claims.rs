//! Finds and checks the claims of a token whose signature is good.

use std::time::Duration;

use serde_json::Value;

use super::token_error::{TokenError, quoted};

/// The result of looking for a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lookup<'a> {
    Found(&'a Value),
    Absent,
    /// The path leads through something that is not an object.
    WrongShape,
}

/// What a token must say.
pub(super) struct Expected {
    pub(super) issuer: String,
    pub(super) audience: String,
    /// How far the issuer's clock and ours may differ.
    pub(super) leeway: Duration,
}

impl Expected {
    /// RFC 7519, section 4.1. `now` is in seconds since 1970.
    pub(super) fn check(&self, claims: &Value, now: f64) -> Result<(), TokenError> {
        for (claim, expected) in [("iss", &self.issuer), ("aud", &self.audience)] {
            let given = &claims[claim];
            let listed = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
            if !listed.iter().any(|name| name == expected) {
                return Err(TokenError::Invalid(format!("its {claim} is {}, and not {expected:?}", quoted(given))));
            }
        }
        let time = |claim: &str| {
            claims[claim].as_f64().ok_or_else(|| TokenError::Invalid(format!("its {claim} is not a time")))
        };
        let leeway = self.leeway.as_secs_f64();
        if now >= time("exp")? + leeway {
            return Err(TokenError::Expired);
        }
        if !claims["nbf"].is_null() && now + leeway < time("nbf")? {
            return Err(TokenError::Invalid("it is not valid yet (nbf); check the clocks, or raise jwt_leeway".into()));
        }
        Ok(())
    }
}

/// The claim with exactly this name, such as `https://example.com/groups`. Failing that, the name is a path,
/// such as `realm_access.roles`, whose parts may hold dots too: `resource_access.acs.example.com.roles`.
pub(super) fn find<'a>(object: &'a Value, name: &str) -> Lookup<'a> {
    if !object.is_object() {
        return Lookup::WrongShape;
    }
    if let Some(value) = object.get(name) {
        return Lookup::Found(value);
    }
    let mut result = Lookup::Absent;
    for (dot, _) in name.match_indices('.') {
        match object.get(&name[..dot]).map(|inner| find(inner, &name[dot + 1..])) {
            Some(found @ Lookup::Found(_)) => return found,
            Some(Lookup::WrongShape) => result = Lookup::WrongShape,
            Some(Lookup::Absent) | None => {}
        }
    }
    result
}

/// The name in `claim`. An address that the provider says it has not verified is one that anyone could have typed.
pub(super) fn principal<'a>(claims: &'a Value, claim: &str) -> Result<&'a str, TokenError> {
    let Lookup::Found(Value::String(name)) = find(claims, claim) else {
        return Err(TokenError::Invalid(format!("it has no claim {claim:?} that holds a name")));
    };
    // A provider may copy the address into another claim, such as `preferred_username`.
    let is_email = claim == "email" || (claim != "sub" && claims["email"] == *name);
    // `xms_edov` is Entra's word for it.
    let is_unverified = ["email_verified", "xms_edov"].into_iter().any(|name| flag(claims, name) == Some(false));
    if is_email && is_unverified {
        return Err(TokenError::Invalid("the provider has not verified its email".into()));
    }
    Ok(name)
}

/// The names besides `id` that a token gives its holder. They serve only to refuse, so they need not be verified.
pub(super) fn other_names(claims: &Value, id: &str) -> Vec<String> {
    const CLAIMS: [&str; 10] = [
        "sub",
        "email",
        "preferred_username",
        "upn",
        "unique_name",
        "username",
        "cognito:username",
        "login",
        "nickname",
        "name",
    ];
    let names = CLAIMS.into_iter().filter_map(|claim| claims[claim].as_str());
    names.filter(|name| *name != id && !name.is_empty()).map(String::from).collect()
}

/// A claim that is true or false, if it is there. Some providers send `"true"`.
pub(super) fn flag(claims: &Value, name: &str) -> Option<bool> {
    let value = claims.get(name)?;
    Some(value == true || value.as_str().is_some_and(|text| text.eq_ignore_ascii_case("true")))
}
