//! Reading a request's body within limits of size, time and shared memory.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use acs_core::json;
use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body as _, Incoming};
use tokio::task::block_in_place;
use tokio::time::timeout;

/// A body up to this size is never refused for want of memory, so large ones cannot starve ordinary calls.
const FREE_BYTES: usize = 256 << 10;
/// How many of the largest bodies may be in memory at once.
const LARGEST_AT_ONCE: usize = 8;
/// As [`FREE_BYTES`], for the memory that a body takes once parsed, which can be a hundred times its size.
const FREE_FOOTPRINT: usize = 1 << 20;
/// The most that all larger bodies together may take once parsed.
const SHARED_FOOTPRINT: usize = 2 * json::MAX_FOOTPRINT;
/// How long an oversized body is read and thrown away, so that its sender gets to read the refusal.
const DISCARD_TIME: Duration = Duration::from_secs(1);

/// The memory that large bodies share.
pub(super) struct Budget {
    max_body: usize,
    used: AtomicUsize,
    footprints: AtomicUsize,
}

/// A body, and its share of the budget.
pub(super) struct Body<'a> {
    pub(super) bytes: Vec<u8>,
    budget: &'a Budget,
    charged: usize,
    footprint: usize,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum BodyError {
    #[error("the body is larger than this Guardian's limit of {0} bytes")]
    TooLarge(usize),
    #[error("the body did not arrive in time")]
    TooSlow,
    #[error("too many large requests are in progress; retry in a moment")]
    Busy,
    #[error("the body is cut short or badly framed")]
    Broken,
}

impl BodyError {
    pub(super) fn status(self) -> StatusCode {
        match self {
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::Busy => StatusCode::SERVICE_UNAVAILABLE,
            Self::Broken => StatusCode::BAD_REQUEST,
        }
    }
}

impl Budget {
    pub(super) fn new(max_body: usize) -> Self {
        Self { max_body, used: AtomicUsize::new(0), footprints: AtomicUsize::new(0) }
    }

    pub(super) async fn read(&self, mut source: Incoming, within: Duration) -> Result<Body<'_>, BodyError> {
        let read = timeout(within, self.collect(&mut source)).await.unwrap_or(Err(BodyError::TooSlow));
        if matches!(read, Err(BodyError::TooLarge(_) | BodyError::Busy)) {
            drop(timeout(DISCARD_TIME, async { while let Some(Ok(_)) = source.frame().await {} }).await);
        }
        read
    }

    async fn collect(&self, source: &mut Incoming) -> Result<Body<'_>, BodyError> {
        let declared = usize::try_from(source.size_hint().lower()).ok().filter(|&size| size <= self.max_body);
        let declared = declared.ok_or(BodyError::TooLarge(self.max_body))?;
        // Untouched capacity costs no memory, so only the bytes that arrive are charged.
        let mut body = Body { bytes: Vec::with_capacity(declared), budget: self, charged: 0, footprint: 0 };
        while let Some(frame) = source.frame().await {
            if let Some(data) = frame.map_err(|_| BodyError::Broken)?.data_ref() {
                body.extend(data)?;
            }
        }
        body.reserve_footprint()?;
        Ok(body)
    }
}

impl Body<'_> {
    fn extend(&mut self, data: &[u8]) -> Result<(), BodyError> {
        let length = self.bytes.len() + data.len();
        let budget = self.budget;
        if length > budget.max_body {
            return Err(BodyError::TooLarge(budget.max_body));
        }
        if length > FREE_BYTES {
            self.charged += data.len();
            if budget.used.fetch_add(data.len(), Ordering::Relaxed) > budget.max_body.saturating_mul(LARGEST_AT_ONCE) {
                return Err(BodyError::Busy);
            }
        }
        self.bytes.extend_from_slice(data);
        Ok(())
    }

    fn reserve_footprint(&mut self) -> Result<(), BodyError> {
        let measure = || json::footprint(&self.bytes);
        let footprint = if self.bytes.len() > FREE_BYTES { block_in_place(measure) } else { measure() };
        // Past the largest, the parser refuses it unread.
        if (FREE_FOOTPRINT..=json::MAX_FOOTPRINT).contains(&footprint) {
            self.footprint = footprint;
            if self.budget.footprints.fetch_add(footprint, Ordering::Relaxed) + footprint > SHARED_FOOTPRINT {
                return Err(BodyError::Busy);
            }
        }
        Ok(())
    }
}

impl Drop for Body<'_> {
    fn drop(&mut self) {
        self.budget.used.fetch_sub(self.charged, Ordering::Relaxed);
        self.budget.footprints.fetch_sub(self.footprint, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    async fn dense_bodies_share_a_budget_that_ordinary_ones_never_wait_for() {
        let budget = Budget::new(40 << 20);
        let admit = |objects| {
            let mut body = Body { bytes: b"{},".repeat(objects), budget: &budget, charged: 0, footprint: 0 };
            body.reserve_footprint().map(|()| body)
        };
        let held = [admit(480_000).unwrap(), admit(480_000).unwrap()];
        assert!(matches!(admit(480_000), Err(BodyError::Busy)) && admit(1000).is_ok());
        drop(held);
        assert!(admit(480_000).is_ok());
    }
}
