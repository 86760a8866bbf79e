//! Waiting to be told to stop.

use std::io;

/// Ends at the first Ctrl-C. Await it inside a Tokio runtime.
///
/// # Errors
/// None here.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
