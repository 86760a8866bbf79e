//! Keeps one noisy key from starving the rest: a rate, and a cap on requests in progress, for each.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use crate::settings::Settings;

pub(crate) struct Throttle {
    rate: f64,
    max_in_flight: usize,
    /// Only verified keys get an entry, so there are never more than there are keys.
    keys: Mutex<HashMap<String, Allowance>>,
}

/// A bucket that holds one second's worth of requests.
struct Allowance {
    tokens: f64,
    filled: Instant,
    in_flight: usize,
}

/// One request in progress.
pub(crate) struct Admitted<'a> {
    throttle: &'a Throttle,
    key_id: &'a str,
}

impl Throttle {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self { rate: settings.rate_limit.into(), max_in_flight: settings.max_in_flight, keys: Mutex::default() }
    }

    /// Admits a request, unless its key is over a limit.
    pub(crate) fn admit<'a>(&'a self, key_id: &'a str, now: Instant) -> Option<Admitted<'a>> {
        let mut keys = self.keys();
        let allowance = keys.entry(key_id.into()).or_insert(Allowance { tokens: self.rate, filled: now, in_flight: 0 });
        let earned = now.saturating_duration_since(allowance.filled).as_secs_f64() * self.rate;
        allowance.tokens = (allowance.tokens + earned).min(self.rate);
        allowance.filled = allowance.filled.max(now);
        if allowance.tokens < 1.0 || allowance.in_flight >= self.max_in_flight {
            return None;
        }
        allowance.tokens -= 1.0;
        allowance.in_flight += 1;
        Some(Admitted { throttle: self, key_id })
    }

    fn keys(&self) -> MutexGuard<'_, HashMap<String, Allowance>> {
        self.keys.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Admitted<'_> {
    fn drop(&mut self) {
        if let Some(allowance) = self.throttle.keys().get_mut(self.key_id) {
            allowance.in_flight -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn each_key_has_its_own_rate_and_its_own_share() {
        let throttle = Throttle { rate: 2.0, max_in_flight: 1, keys: Mutex::default() };
        let now = Instant::now();
        let first = throttle.admit("noisy", now).unwrap();
        assert!(throttle.admit("noisy", now).is_none());
        drop(first);
        assert!(throttle.admit("noisy", now).is_some());
        assert!(throttle.admit("noisy", now).is_none());
        assert!(throttle.admit("quiet", now).is_some());
        assert!(throttle.admit("noisy", now + Duration::from_millis(500)).is_some());
    }
}
