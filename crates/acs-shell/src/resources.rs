//! Whether the name of an API's operation says that it destroys a hosted resource.

use acs_core::call::name_words;

use crate::wildcard::listed;

const VERBS: &str = "delete destroy terminate purge wipe remove teardown";
/// What holds data or serves users, in the singular. A comment, a label or a review does not.
const RESOURCES: &str = "repo repository project organization org account workspace database db cluster bucket volume \
    disk snapshot backup instance server vm droplet machine app application service site deployment environment stack \
    namespace zone domain function lambda dataset registry";
/// What follows the object: `delete_project_by_id`.
const PREPOSITIONS: &str = "by from in for with on at";

/// `delete_repository` and `volumeDelete`, but not `delete_pending_review` or `delete_project_item`.
pub fn names_destruction(operation: &str) -> bool {
    let words = name_words(operation);
    let Some(verb) = words.iter().position(|word| listed(VERBS, word)) else { return false };
    let is_version = |word: &&String| word.strip_prefix('v').is_some_and(|number| number.parse::<u8>().is_ok());
    let after = words[verb + 1..].iter().take_while(|word| !listed(PREPOSITIONS, word));
    let object = after.filter(|word| !is_version(word)).last().or_else(|| words[..verb].last());
    // `remove_repository_from_team` only takes it off a list.
    let only_unlinks = words[verb] == "remove" && words.iter().any(|word| word == "from");
    object.is_some_and(|object| is_resource(object)) && !only_unlinks
}

/// `database` or `databases`.
pub(crate) fn is_resource(word: &str) -> bool {
    let singular = word.strip_suffix("ies").map(|stem| format!("{stem}y"));
    listed(RESOURCES, singular.as_deref().unwrap_or(word.trim_end_matches('s')))
}
