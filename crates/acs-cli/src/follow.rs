//! Showing the record as it grows, through the failures of a Guardian or its store.

use std::io::Write;
use std::thread;
use std::time::Duration;

use acs_core::text::printable;
use acs_guardian::feed::Feed;
use acs_guardian::operator::{Listed, OperatorClient, OperatorError};
use acs_guardian::{Query, StoreError};

use crate::output;

const POLL: Duration = Duration::from_millis(250);
const RETRY: Duration = Duration::from_secs(1);

/// When to stop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Until {
    /// Once all that is there has been shown.
    CaughtUp,
    /// When the program is stopped.
    Stopped,
}

/// Shows each receipt that `query` chooses, from where `feed` stands.
pub(crate) fn follow<W: Write>(
    operator: &OperatorClient,
    mut feed: Feed,
    query: &Query,
    until: Until,
    out: &mut W,
    mut show: impl FnMut(&mut W, &Listed) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut is_down = false;
    loop {
        let page = match feed.next_page(operator, query) {
            Ok(page) => page,
            Err(error) if until == Until::Stopped && may_pass(&error) => {
                if !is_down {
                    writeln!(output::stderr(), "warning: {}; trying again", printable(&error.to_string()))?;
                }
                is_down = true;
                thread::sleep(RETRY);
                continue;
            }
            Err(error) => return Err(error.into()),
        };
        if is_down {
            writeln!(output::stderr(), "note: the record can be read again, from where it broke off")?;
        }
        is_down = false;

        if let Some(page) = &page {
            if page.went_back {
                writeln!(output::stderr(), "warning: the store has been set back or replaced, so receipts may repeat")?;
            }
            page.receipts.iter().try_for_each(|listed| show(out, listed))?;
            // In this order, a crash repeats receipts and skips none.
            out.flush()?;
            feed.save()?;
        }
        match until {
            _ if page.is_some_and(|page| page.has_more) => {}
            Until::CaughtUp => return Ok(()),
            Until::Stopped => thread::sleep(POLL),
        }
    }
}

/// An outage passes. A token that has been revoked stays so.
fn may_pass(error: &OperatorError) -> bool {
    matches!(error, OperatorError::Remote(_) | OperatorError::Store(StoreError::Unavailable(_)))
}
