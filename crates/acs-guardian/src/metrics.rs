//! Counters for `/metrics`, in Prometheus's text format. No label holds a client's text.

use std::fmt::{self, Display};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use acs_core::Decision;

use crate::health::Health;

/// The upper bounds of the duration histogram, in microseconds.
const BUCKETS: [u64; 11] = [250, 500, 1000, 2500, 5000, 10_000, 25_000, 100_000, 500_000, 2_000_000, 5_000_000];

#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

#[derive(Default)]
pub(crate) struct Metrics {
    pub(crate) errors: Counter,
    pub(crate) refusals: Counter,
    pub(crate) store_failures: Counter,
    pub(crate) late: Counter,
    pub(crate) ungated_windows: Counter,
    pub(crate) connections_opened: Counter,
    connections_closed: Counter,
    decisions: [Counter; Decision::ALL.len()],
    /// One more than the bounds, for what is slower than all.
    durations: [Counter; BUCKETS.len() + 1],
    total_micros: AtomicU64,
}

/// Counts as an open connection until it is dropped.
pub(crate) struct OpenConnection<'a>(&'a Metrics);

impl Drop for OpenConnection<'_> {
    fn drop(&mut self) {
        self.0.connections_closed.increment();
    }
}

impl Counter {
    pub(crate) fn increment(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }

    pub(crate) fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

impl Metrics {
    pub(crate) fn decided(&self, decision: Decision) {
        self.decisions[decision as usize].increment();
    }

    pub(crate) fn answered(&self, took: Duration) {
        let micros = u64::try_from(took.as_micros()).unwrap_or(u64::MAX);
        self.durations[BUCKETS.partition_point(|&bound| bound < micros)].increment();
        self.total_micros.fetch_add(micros, Ordering::Relaxed);
    }

    pub(crate) fn connection(&self) -> OpenConnection<'_> {
        self.connections_opened.increment();
        OpenConnection(self)
    }

    pub(crate) fn open_connections(&self) -> u64 {
        self.connections_opened.get().saturating_sub(self.connections_closed.get())
    }
}

impl Display for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        header(f, "acs_decisions_total", "counter", "Steps answered with each decision.")?;
        for &decision in Decision::ALL {
            writeln!(f, "acs_decisions_total{{decision=\"{decision}\"}} {}", self.decisions[decision as usize].get())?;
        }
        for (name, help, counter) in [
            ("acs_errors_total", "Requests answered with a JSON-RPC error.", &self.errors),
            ("acs_limit_refusals_total", "Requests and connections refused at a limit.", &self.refusals),
            ("acs_store_failures_total", "Transactions that failed.", &self.store_failures),
            ("acs_late_decisions_total", "Decisions reached after the negotiated deadline.", &self.late),
            ("acs_ungated_windows_total", "Reported stretches of steps that ran undecided.", &self.ungated_windows),
        ] {
            header(f, name, "counter", help)?;
            writeln!(f, "{name} {}", counter.get())?;
        }
        header(f, "acs_connections", "gauge", "Open connections.")?;
        writeln!(f, "acs_connections {}", self.open_connections())?;

        let name = "acs_request_duration_seconds";
        header(f, name, "histogram", "Time from a whole request to its answer.")?;
        let bounds = BUCKETS.iter().map(|&micros| seconds(micros).to_string()).chain(["+Inf".into()]);
        let mut count = 0;
        for (bound, counter) in bounds.zip(&self.durations) {
            count += counter.get();
            writeln!(f, "{name}_bucket{{le=\"{bound}\"}} {count}")?;
        }
        writeln!(f, "{name}_sum {}\n{name}_count {count}", seconds(self.total_micros.load(Ordering::Relaxed)))
    }
}

impl Display for Health {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, help, is_so) in [
            ("acs_policy_problem", "1 while the rules do not load.", self.policy_problem.is_some()),
            ("acs_keys_problem", "1 while a file of keys does not load.", self.keys_problem.is_some()),
            ("acs_jwks_problem", "1 while the identity provider's keys do not load.", self.jwks_problem.is_some()),
            ("acs_tls_problem", "1 while the certificate does not load, or runs out soon.", self.tls_problem.is_some()),
            ("acs_observe_mode", "1 while the rules are in observe mode.", self.is_observing),
        ] {
            header(f, name, "gauge", help)?;
            writeln!(f, "{name} {}", u8::from(is_so))?;
        }
        Ok(())
    }
}

/// The count of spans that no output took.
pub(crate) struct LostSpans(pub(crate) usize);

impl Display for LostSpans {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = "acs_trace_spans_lost_total";
        header(f, name, "counter", "Spans that a trace output refused, or that its full queue dropped.")?;
        writeln!(f, "{name} {}", self.0)
    }
}

fn header(f: &mut fmt::Formatter<'_>, name: &str, kind: &str, help: &str) -> fmt::Result {
    writeln!(f, "# HELP {name} {help}\n# TYPE {name} {kind}")
}

fn seconds(micros: u64) -> f64 {
    Duration::from_micros(micros).as_secs_f64()
}
