//! The one line that tells the user of a save.

use acs_core::text;

const MAX_NAME_CHARS: usize = 120;
const MAX_REASON_CHARS: usize = 400;

/// `work` has each name, and whether it is the user's. With none there is nothing to tell.
///
/// It does not say "this call", since a host may show the line below a later one.
pub(crate) fn saved(work: &[&(String, bool)], id: &str) -> Option<String> {
    let (name, is_users) = work.iter().find(|(_, is_users)| *is_users).or(work.first())?;
    let whose = if *is_users { "your" } else { "the agent's" };
    let name = shown(name, MAX_NAME_CHARS);
    let more = match work.len() - 1 {
        0 => String::new(),
        others => format!(" and {others} more"),
    };
    Some(format!("ACS saved {whose} work before it was changed ({name}{more}). To bring it back: acs undo {id}"))
}

/// `id` is that of a save which holds a part.
pub(crate) fn not_saved(why: &str, id: Option<&str>) -> String {
    let why = shown(why, MAX_REASON_CHARS);
    match id {
        Some(id) => format!("ACS could not save all that this call may destroy: {why}. For the rest: acs undo {id}"),
        None => format!("ACS could not save what this call destroys, so it cannot be undone: {why}."),
    }
}

fn shown(text: &str, most_chars: usize) -> String {
    text::printable(&text::shorten(text, most_chars)).into_owned()
}
