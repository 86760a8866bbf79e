//! Reading a request's body within limits of size, time and shared memory.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body as _, Incoming};
use tokio::time::timeout;

/// A body up to this size is never refused for want of memory, so large ones cannot starve ordinary calls.
const FREE_BYTES: usize = 256 << 10;
/// How many of the largest bodies may be in memory at once.
const LARGEST_AT_ONCE: usize = 8;
/// How long an oversized body is read and thrown away, so that its sender gets to read the refusal.
const DISCARD_TIME: Duration = Duration::from_secs(1);

/// The memory that large bodies share.
pub(super) struct Budget {
    max_body: usize,
    used: AtomicUsize,
}

/// A body, and its share of the budget.
pub(super) struct Body<'a> {
    pub(super) bytes: Vec<u8>,
    budget: &'a Budget,
    charged: usize,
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
        Self { max_body, used: AtomicUsize::new(0) }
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
        let mut body = Body { bytes: Vec::with_capacity(declared), budget: self, charged: 0 };
        while let Some(frame) = source.frame().await {
            if let Some(data) = frame.map_err(|_| BodyError::Broken)?.data_ref() {
                body.extend(data)?;
            }
        }
        Ok(body)
    }
}

impl Body<'_> {
    fn extend(&mut self, data: &[u8]) -> Result<(), BodyError> {
        let (length, budget) = (self.bytes.len() + data.len(), self.budget);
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
}

impl Drop for Body<'_> {
    fn drop(&mut self) {
        self.budget.used.fetch_sub(self.charged, Ordering::Relaxed);
    }
}
