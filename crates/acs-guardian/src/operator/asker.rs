//! Whether an approver is the one who asked. A person goes by several names, so only a difference between two names
//! of the same kind shows that there are two people.

use crate::approval::Approval;
use crate::keys::TokenHolder;

pub(super) enum Asker {
    Same,
    Another,
    Unclear,
}

pub(super) fn identify(approver: &TokenHolder, approval: &Approval) -> Asker {
    if approver.principal.iter().chain([&approver.owner]).any(|name| approval.was_asked_by(name)) {
        return Asker::Same;
    }
    if approver.principal.as_ref().is_some_and(|principal| are_of_one_kind(principal, &approval.principal)) {
        return Asker::Another;
    }
    if resembles_asker(approver, approval) {
        return Asker::Unclear;
    }
    // One person names the owners of all keys. An identity provider has names of its own.
    let is_named_by_key = approval.principal == approval.key_owner;
    let addresses = approval.aliases.iter().filter(|alias| alias.contains('@'));
    let is_comparable = addresses.chain([&approval.principal]).any(|name| are_of_one_kind(name, &approver.owner));
    // Ids of one provider may differ in shape: `auth0|5f7c8ec7` and `github|583231`.
    let are_both_ids = approver.principal.as_deref().is_some_and(is_id) && is_id(&approval.principal);
    if is_named_by_key || is_comparable || are_both_ids { Asker::Another } else { Asker::Unclear }
}

/// Whether the approver's owner is a part of one of the asker's names, or the reverse: `ann` and `Ann Smith`.
fn resembles_asker(approver: &TokenHolder, approval: &Approval) -> bool {
    let mut owner = words(&approver.owner);
    if approver.owner == approver.id {
        // A credential that was made with no owner has its label for one, such as `ann-phone`.
        owner.truncate(1);
    }
    let is_part_of =
        |part: &[String], whole: &[String]| !part.is_empty() && part.iter().all(|word| whole.contains(word));
    approval.asker_names().any(|name| is_part_of(&owner, &words(name)) || is_part_of(&words(name), &owner))
}

/// Two addresses in one domain, two numbers, two ids of one length, or two names with no digit.
fn are_of_one_kind(one: &str, other: &str) -> bool {
    let is_number = |name: &str| name.bytes().all(|byte| byte.is_ascii_digit());
    match (one.split_once('@'), other.split_once('@')) {
        (Some((_, domain)), Some((_, other_domain))) => domain.eq_ignore_ascii_case(other_domain),
        (Some(_), None) | (None, Some(_)) => false,
        (None, None) if is_id(one) && is_id(other) => one.len() == other.len() || (is_number(one) && is_number(other)),
        (None, None) => !is_id(one) && !is_id(other),
    }
}

/// `00u1a2b3c4`, `4821337` or a UUID.
fn is_id(name: &str) -> bool {
    !name.contains('@') && name.contains(|c: char| c.is_ascii_digit())
}

/// `ann` and `smith`, for `Ann Smith`, `ann.smith@example.com` or `CORP\ann_smith`.
fn words(name: &str) -> Vec<String> {
    let name = name.rsplit('\\').next().unwrap_or(name);
    let name = name.split('@').next().unwrap_or(name);
    name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}
