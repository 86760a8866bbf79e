//! Reads a principal's groups from a token or a header. What is unclear is marked unreadable, never
//! taken for "no groups", since that would let its holder past a group's deny.

use serde_json::Value;

use super::claims::{self, Lookup};

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Groups {
    pub(super) names: Vec<String>,
    /// Why there may be more than these.
    pub(super) unreadable: Option<&'static str>,
}

impl Groups {
    /// Providers leave the claim out for someone who is in no group.
    pub(super) fn from_claims(claims: &Value, claim: &str) -> Self {
        let found = claims::find(claims, claim);
        let mut groups = match found {
            Lookup::Absent => Self::default(),
            Lookup::Found(Value::Array(items)) => Self::from_items(items),
            Lookup::Found(Value::String(text)) => Self::from_string(text),
            Lookup::Found(_) | Lookup::WrongShape => Self::unreadable("the claim is not a list of strings"),
        };
        if are_held_elsewhere(claims, claim, found) {
            groups.unreadable = Some("the token says that they are held elsewhere");
        }
        groups
    }

    /// `staff, interns`.
    pub(super) fn from_header(value: &[u8]) -> Self {
        let Ok(text) = str::from_utf8(value) else { return Self::unreadable("the header is not UTF-8") };
        let names = text.split(',').map(str::trim).filter(|name| !name.is_empty());
        // Proxies also write `["staff","interns"]`, `staff|interns` and `staff;interns`.
        let is_other_list = text.contains(['[', '{', '"', '|', ';']);
        Self {
            names: names.map(String::from).collect(),
            unreadable: is_other_list.then_some("the header is not a plain list with commas"),
        }
    }

    fn from_items(items: &[Value]) -> Self {
        let names: Vec<String> = items.iter().filter_map(Value::as_str).map(String::from).collect();
        let unreadable = (names.len() < items.len()).then_some("the claim lists more than strings");
        Self { names, unreadable }
    }

    /// One group may come as a bare string, but so may a whole list: `staff interns`, `["staff"]`.
    fn from_string(text: &str) -> Self {
        let may_be_list = text.contains([' ', '\t', '\n', ',', '[', '{', '"', '|', ';']);
        Self {
            names: vec![text.to_owned()],
            unreadable: may_be_list.then_some("the claim is one string that may hold several groups"),
        }
    }

    fn unreadable(why: &'static str) -> Self {
        Self { names: Vec::new(), unreadable: Some(why) }
    }
}

/// OpenID Connect lists such claims in `_claim_names`. Entra does that with `groups` for someone who has too
/// many, or sets `hasgroups`. It does so under that name even where it was told to send groups as `roles`.
fn are_held_elsewhere(claims: &Value, claim: &str, found: Lookup<'_>) -> bool {
    let is_distributed = |name: &str| claims["_claim_names"].get(name).is_some();
    let outermost = claim.split('.').next().unwrap_or(claim);
    let has_too_many = is_distributed("groups") || claims::flag(claims, "hasgroups") == Some(true);
    let is_about_this_claim = claim == "groups" || found == Lookup::Absent;
    is_distributed(claim) || is_distributed(outermost) || (has_too_many && is_about_this_claim)
}
