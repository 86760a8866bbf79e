//! Asks one of our Guardians how an approval stands. A hook's key is enough for that.

use std::time::Instant;

use acs_core::{APPROVAL_STATE, Method};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::connection::Connection;
use crate::fault::Fault;
use crate::handshake::SessionOptions;
use crate::session::Session;
use crate::state::SessionState;

const NAME: &str = "acs-wait";

/// The state of the approval `id`, such as `"open"`. It is null if that Guardian knows of no such approval.
///
/// The question is a ping, so nothing is recorded.
///
/// # Errors
/// No answer came by `deadline`.
pub fn approval_state(connection: Connection, id: &str, deadline: Instant) -> Result<Value, Fault> {
    let state = SessionState::new(Uuid::new_v4().to_string(), NAME.to_owned());
    let mut session = Session::new(connection, SessionOptions::new(NAME), state);
    let mut ping = session.request(Method::Ping, json!({}));
    ping.extend(APPROVAL_STATE, id.into());
    let answered = session.send(&mut ping, deadline)?;
    Ok(answered.map(|answered| answered.answer.policy_data[APPROVAL_STATE].clone()).unwrap_or_default())
}
