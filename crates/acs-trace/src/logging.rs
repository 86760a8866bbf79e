//! A Guardian's own messages, as [`tracing`] events. None holds a payload or a secret.
//!
//! They go to the program's subscriber. In a program that has none, each is a line of JSON on standard error. The
//! global subscriber is never set here, so a program may still choose its own after a Guardian has started.

use std::collections::HashMap;
use std::fmt::Debug;
use std::io::{self, Write};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::subscriber::NoSubscriber;
use tracing::{Dispatch, Event, Subscriber, dispatcher};
use tracing_subscriber::Layer;
use tracing_subscriber::layer::{Context, SubscriberExt};

/// At most this many events of one name pass in a [`WINDOW`].
const BURST: u64 = 10;
const WINDOW: Duration = Duration::from_secs(60);

/// Logs an event: its level, its name, and then fields and a message as [`tracing::event!`] takes them.
///
/// ```
/// acs_trace::log!(INFO, "pruned", sessions = 3, "old sessions were removed");
/// ```
#[macro_export]
macro_rules! log {
    ($level:ident, $name:literal, $($rest:tt)+) => {
        $crate::logging::with_subscriber(|| {
            tracing::event!(name: $name, tracing::Level::$level, event = $name, $($rest)+)
        })
    };
}

/// Runs `emit` under the program's subscriber, or if it has none, under ours.
#[doc(hidden)]
pub fn with_subscriber(emit: impl FnOnce()) {
    static STDERR: LazyLock<Dispatch> = LazyLock::new(|| json_lines(write_to_stderr));
    if dispatcher::get_default(Dispatch::is::<NoSubscriber>) {
        dispatcher::with_default(&STDERR, emit);
    } else {
        emit();
    }
}

fn json_lines(write: impl Fn(Value) + Send + Sync + 'static) -> Dispatch {
    let limit = LogRateLimit::default();
    let lines = JsonLines { limit: limit.clone(), write };
    tracing_subscriber::registry().with(lines).with(limit).into()
}

fn write_to_stderr(line: Value) {
    // A log that cannot be written must not stop a decision.
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// A [`Layer`] that lets ten of each of the Guardian's events pass in a minute, so that no client can fill a disk.
/// It leaves the events of other crates alone.
#[derive(Clone, Debug, Default)]
pub struct LogRateLimit {
    by_name: Arc<Mutex<HashMap<&'static str, Window>>>,
}

#[derive(Debug)]
struct Window {
    began: Instant,
    events: u64,
    /// How many events the window before this one dropped, until a line has said so.
    left_out_before: u64,
}

impl LogRateLimit {
    fn admits(&self, name: &'static str, now: Instant) -> bool {
        let mut windows = self.windows();
        let window = windows.entry(name).or_insert(Window { began: now, events: 0, left_out_before: 0 });
        if now.duration_since(window.began) > WINDOW {
            *window = Window { began: now, events: 0, left_out_before: window.events.saturating_sub(BURST) };
        }
        window.events += 1;
        window.events <= BURST
    }

    fn take_left_out(&self, name: &str) -> u64 {
        self.windows().get_mut(name).map_or(0, |window| std::mem::take(&mut window.left_out_before))
    }

    fn windows(&self) -> MutexGuard<'_, HashMap<&'static str, Window>> {
        self.by_name.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<S: Subscriber> Layer<S> for LogRateLimit {
    fn event_enabled(&self, event: &Event<'_>, _: Context<'_, S>) -> bool {
        let metadata = event.metadata();
        let is_ours = matches!(metadata.target().split("::").next(), Some("acs_guardian" | "acs_trace"));
        !is_ours || self.admits(metadata.name(), Instant::now())
    }
}

/// Turns each event into an object like `{"at": "…", "level": "warn", "event": "store_failed", "message": "…"}`.
struct JsonLines<W> {
    limit: LogRateLimit,
    write: W,
}

impl<S: Subscriber, W: Fn(Value) + 'static> Layer<S> for JsonLines<W> {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut line = Line::default();
        event.record(&mut line);
        line.set("at", acs_config::now().to_string());
        line.set("level", event.metadata().level().as_str().to_lowercase());
        let left_out = self.limit.take_left_out(event.metadata().name());
        if left_out > 0 {
            line.set("left_out_before", left_out);
        }
        (self.write)(line.0.into());
    }
}

#[derive(Default)]
struct Line(Map<String, Value>);

impl Line {
    fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.0.insert(name.into(), value.into());
    }
}

impl Visit for Line {
    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field.name(), value);
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field.name(), value);
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.set(field.name(), format!("{value:?}"));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use serde_json::json;

    use super::*;

    #[test]
    fn a_programs_own_subscriber_gets_the_events_and_only_ours_are_limited() {
        let (sender, receiver) = mpsc::channel();
        dispatcher::with_default(&json_lines(move |line| sender.send(line).unwrap()), || {
            for count in 0..15_u64 {
                log!(WARN, "noisy", count, "it is {}", "loud");
                tracing::info!(target: "embedder", event = "theirs");
            }
            log!(INFO, "quiet", "once");
        });
        let mut lines: Vec<_> = receiver.try_iter().collect();
        let count = |name: &str| lines.iter().filter(|line| line["event"] == name).count();
        assert_eq!(["noisy", "theirs", "quiet"].map(count), [10, 15, 1]);
        assert!(lines[0]["at"].take().is_string());
        assert_eq!(
            lines[0],
            json!({"at": null, "level": "warn", "event": "noisy", "count": 0, "message": "it is loud"})
        );
    }

    #[test]
    fn the_next_window_says_once_how_many_were_left_out() {
        let limit = LogRateLimit::default();
        let start = Instant::now();
        assert_eq!((0..13).filter(|_| limit.admits("noisy", start)).count(), 10);
        assert!(limit.admits("noisy", start + 2 * WINDOW));
        assert_eq!([limit.take_left_out("noisy"), limit.take_left_out("noisy")], [3, 0]);
    }
}
