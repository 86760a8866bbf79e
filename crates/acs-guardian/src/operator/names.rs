//! Checks the names that an operator types.

use super::OperatorError;

const MAX_NAME_BYTES: usize = 256;
const MAX_GROUPS: usize = 200;

/// `name` without the blanks around it. `what` is such as `owner`.
pub(super) fn checked(what: &str, name: &str) -> Result<String, OperatorError> {
    let name = name.trim();
    if name.is_empty() || name.len() > MAX_NAME_BYTES || acs_core::text::printable(name) != name {
        return Err(OperatorError::Invalid(format!("the {what} must be 1 to {MAX_NAME_BYTES} bytes of plain text")));
    }
    Ok(name.to_owned())
}

/// `None` if there are none.
pub(super) fn checked_groups(groups: &[String]) -> Result<Option<Vec<String>>, OperatorError> {
    if groups.len() > MAX_GROUPS {
        return Err(OperatorError::Invalid(format!("a device has {MAX_GROUPS} groups at most")));
    }
    let groups = groups.iter().map(|group| checked("group", group)).collect::<Result<Vec<_>, _>>()?;
    Ok(Some(groups).filter(|groups| !groups.is_empty()))
}

/// The same for a person who is to get a credential.
pub(super) fn checked_owner(tx: &mut crate::store::Tx<'_>, name: &str) -> Result<String, OperatorError> {
    let owner = checked("owner", name)?;
    if crate::keys::is_offboarded(tx, &owner)? {
        return Err(OperatorError::Conflict(format!(
            "{owner} has been offboarded; `acs offboard --undo` takes that back"
        )));
    }
    Ok(owner)
}
