//! Times in the user's own zone, which is that of `TZ` or else the system's.

use acs_core::Timestamp;
use jiff::tz::TimeZone;
use jiff::{ToSpan, ZonedDateTime};

/// `2026-12-25 10:05:57 CET`.
pub(crate) fn full(at: Timestamp) -> String {
    zoned(at).strftime("%F %T %Z").to_string()
}

/// `Friday 2026-12-25`.
pub(crate) fn day(at: Timestamp) -> String {
    zoned(at).strftime("%A %F").to_string()
}

/// `CET`.
pub(crate) fn zone(at: Timestamp) -> String {
    zoned(at).strftime("%Z").to_string()
}

/// `10:05:57`.
pub(crate) fn time_of_day(at: Timestamp) -> String {
    zoned(at).strftime("%T").to_string()
}

/// When the day began that was `days_ago` days before today.
pub(crate) fn midnight(days_ago: i8) -> Timestamp {
    let now = zoned(acs_config::now());
    let start = now.saturating_sub(days_ago.days()).start_of_day().unwrap_or(now);
    Timestamp::from_millis(start.timestamp().as_millisecond())
}

fn zoned(at: Timestamp) -> ZonedDateTime {
    let instant = jiff::Timestamp::from_millisecond(at.millis()).unwrap_or(jiff::Timestamp::MAX);
    instant.to_zoned_datetime(TimeZone::try_system().unwrap_or(TimeZone::UTC))
}
