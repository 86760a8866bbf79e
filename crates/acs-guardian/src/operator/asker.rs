//! Whether an approver is the one who asked. A person goes by several names, so only a difference between two names
//! of the same form shows that there are two people.

use crate::approval::Approval;
use crate::keys::Approver;

pub(super) enum Asker {
    Same,
    Another,
    Unclear,
}

/// How a name is built, apart from its domain.
#[derive(PartialEq, Eq)]
enum Form {
    /// `00u1a2b3c4`, `4821337` or a UUID.
    Id,
    /// `ann`
    Word,
    /// `ann.smith`
    Words,
}

pub(super) fn identify(approver: &Approver, approval: &Approval) -> Asker {
    if approver.principal.iter().chain([&approver.owner]).any(|name| approval.was_asked_by(name)) {
        return Asker::Same;
    }
    // Whoever made the credential has said which principal its holder is.
    if approver.principal.is_some() {
        return Asker::Another;
    }
    let mut owner = words(&approver.owner);
    if approver.owner == approver.id {
        // A credential that was made with no owner has its label for one, such as `ann-phone`.
        owner.truncate(1);
    }
    let mut names = [&approval.principal, &approval.key_owner].into_iter().chain(&approval.aliases);
    if names.any(|name| is_part_of(&owner, &words(name)) || is_part_of(&words(name), &owner)) {
        return Asker::Unclear;
    }
    // One person names the owners of all keys. An identity provider has names of its own.
    let is_named_by_key = approval.principal == approval.key_owner;
    let addresses = approval.aliases.iter().filter(|alias| alias.contains('@'));
    let is_comparable = addresses.chain([&approval.principal]).any(|name| form(name) == form(&approver.owner));
    if is_named_by_key || is_comparable { Asker::Another } else { Asker::Unclear }
}

/// `ann` and `smith`, for `Ann Smith`, `ann.smith@example.com` or `CORP\ann_smith`.
fn words(name: &str) -> Vec<String> {
    let name = name.rsplit('\\').next().unwrap_or(name);
    let name = name.split('@').next().unwrap_or(name);
    name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn is_part_of(part: &[String], whole: &[String]) -> bool {
    !part.is_empty() && part.iter().all(|word| whole.contains(word))
}

fn form(name: &str) -> Form {
    match words(name).as_slice() {
        words if words.iter().any(|word| word.contains(|c: char| c.is_ascii_digit())) => Form::Id,
        [_] => Form::Word,
        _ => Form::Words,
    }
}
