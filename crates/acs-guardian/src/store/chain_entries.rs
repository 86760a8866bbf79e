//! How a record keeps its chain entry. It is a stored format.
//!
//! A step's entry repeats its receipt and the entry before it, but for two members. So only those are kept, as
//! `["REQUEST_HASH","TIMESTAMP"]`. Any other entry is kept whole, as an object. Format 1 kept all of them so.

use acs_core::chain::Entry;
use acs_core::{Receipt, json};
use serde::Deserialize;

use super::tx::to_json;

/// What is stored of `entry`, beside `receipt`.
pub(super) fn to_text(entry: &Entry, receipt: &Receipt) -> String {
    let has_request_id = receipt.request_id.as_ref() == Some(&entry.entry_id) && entry.step_id == entry.entry_id;
    if has_request_id && receipt.method.as_ref() == Some(&entry.step_type) {
        to_json(&[&entry.request_hash, &entry.timestamp])
    } else {
        to_json(entry)
    }
}

/// The entry that `text` stands for, if it is whole and follows the chain's head `previous`.
pub(crate) fn from_text(text: &str, receipt: &Receipt, previous: Option<&str>) -> Option<Entry> {
    let value = json::parse(text.as_bytes()).ok()?;
    if let Ok([request_hash, timestamp]) = <[&str; 2]>::deserialize(&value) {
        let request_id = receipt.request_id.as_ref()?;
        return Some(Entry::after(previous, request_id, receipt.method.as_ref()?, request_hash, timestamp));
    }
    let entry = Entry::deserialize(&value).ok()?;
    let is_whole = json::to_value(&entry) == value && entry.entry_hash == entry.computed_hash();
    (is_whole && entry.previous_hash.as_deref() == previous).then_some(entry)
}

#[cfg(test)]
mod tests {
    use acs_core::Timestamp;
    use acs_core::receipt::Kind;

    use super::*;
    use crate::record;

    #[test]
    fn both_forms_give_the_entry_back_and_only_in_its_place() {
        let mut receipt = record::receipt(Kind::Step, Timestamp::default());
        receipt.request_id = Some("r".into());
        receipt.method = Some("steps/turnEnd".into());
        let previous = Some("ab");
        for (step_type, is_short) in [("steps/turnEnd", true), ("ungated_window", false)] {
            let entry = Entry::after(previous, "r", step_type, "cd", "2026-01-01T00:00:00+01:00");
            let text = to_text(&entry, &receipt);
            assert_eq!(text == r#"["cd","2026-01-01T00:00:00+01:00"]"#, is_short, "{text}");
            assert_eq!(from_text(&text, &receipt, previous).as_ref(), Some(&entry));
            assert_eq!(from_text(&to_json(&entry), &receipt, previous).as_ref(), Some(&entry));

            let hash = |text: &str, previous| from_text(text, &receipt, previous).map(|entry| entry.entry_hash);
            assert_ne!(hash(&text, None).as_ref(), Some(&entry.entry_hash));
            assert_ne!(hash(&text.replace("\"cd\"", "\"ef\""), previous).as_ref(), Some(&entry.entry_hash));
            assert_eq!(hash(&text.replace(']', r#","more"]"#).replace('}', r#","more":1}"#), previous), None);
        }
    }
}
