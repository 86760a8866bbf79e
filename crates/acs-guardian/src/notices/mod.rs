//! A webhook for each approval that opens.
//!
//! The step that opens an approval only puts a notice into the store, in its own transaction. Each replica then takes
//! notices out of there in the background. So a notice outlives a crash, and no decision waits for one.

mod notice;
mod sending;
mod webhook;

pub(crate) use notice::Notice;
pub(crate) use sending::send_due;
pub(crate) use webhook::Webhook;
