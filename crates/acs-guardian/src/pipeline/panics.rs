//! Turns a panic into a value, so that the client still gets a signed deny.

use std::future::poll_fn;
use std::panic::{self, AssertUnwindSafe};
use std::pin::pin;
use std::task::Poll;

use super::refusal::Refusal;

/// Runs `work`, and gives `None` if it panics. The store rolls back, and every lock here survives poisoning.
pub(super) fn catch_panic<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).ok()
}

/// Awaits `work`, and gives [`Refusal::Fault`] if it panics.
pub(super) async fn refuse_on_panic<T>(work: impl Future<Output = Result<T, Refusal>>) -> Result<T, Refusal> {
    let mut work = pin!(work);
    poll_fn(|context| catch_panic(|| work.as_mut().poll(context)).unwrap_or(Poll::Ready(Err(Refusal::Fault)))).await
}
