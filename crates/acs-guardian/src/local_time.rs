//! Times in the user's own zone, which is that of `TZ` or else the system's.

use acs_config::Span;
use acs_core::Timestamp;
use jiff::tz::TimeZone;
use jiff::{ToSpan, ZonedDateTime};

/// `2026-12-25 10:05:57 CET`.
#[must_use]
pub fn full(at: Timestamp) -> String {
    zoned(at).strftime("%F %T %Z").to_string()
}

/// `Friday 2026-12-25`.
#[must_use]
pub fn day(at: Timestamp) -> String {
    zoned(at).strftime("%A %F").to_string()
}

/// `CET`.
#[must_use]
pub fn zone(at: Timestamp) -> String {
    zoned(at).strftime("%Z").to_string()
}

/// `10:05:57`.
#[must_use]
pub fn time_of_day(at: Timestamp) -> String {
    zoned(at).strftime("%T").to_string()
}

/// When the day began that was `days_ago` days before today.
#[must_use]
pub fn midnight(days_ago: i8) -> Timestamp {
    let now = zoned(acs_config::now());
    let start = now.saturating_sub(days_ago.days()).start_of_day().unwrap_or(now);
    Timestamp::from_millis(start.timestamp().as_millisecond())
}

/// `2026-12-25`.
#[must_use]
pub fn date(at: Timestamp) -> String {
    zoned(at).strftime("%F").to_string()
}

/// When the day `date`, such as `2026-12-25`, begins and when the next one does.
#[must_use]
pub fn bounds_of(date: &str) -> Option<[Timestamp; 2]> {
    let date = jiff::civil::Date::strptime("%F", date.trim()).ok()?;
    let start = |date: jiff::civil::Date| {
        Some(Timestamp::from_millis(date.to_zoned_datetime(system_zone()).ok()?.timestamp().as_millisecond()))
    };
    Some([start(date)?, start(date.tomorrow().ok()?)?])
}

/// Reads `today`, `yesterday`, an age such as `2h`, a UTC date, an RFC 3339 time or Unix seconds.
///
/// # Errors
/// It is none of these.
pub fn parse(text: &str) -> Result<Timestamp, &'static str> {
    let text = text.trim();
    match text.to_lowercase().as_str() {
        "today" => return Ok(midnight(0)),
        "yesterday" => return Ok(midnight(1)),
        _ => {}
    }
    let spelled = text.to_uppercase().replacen(' ', "T", 1);
    let exact =
        ["", "Z", ":00Z", "T00:00:00Z"].into_iter().find_map(|rest| Timestamp::parse(&format!("{spelled}{rest}")));
    // Anything shorter is more likely an age that lacks its unit.
    let seconds = || {
        text.trim_start_matches('@').parse::<i64>().ok().filter(|&seconds| (1_000_000_000..1 << 37).contains(&seconds))
    };
    exact
        .or_else(|| seconds().map(|seconds| Timestamp::from_millis(seconds * 1000)))
        .or_else(|| text.trim_end_matches(" ago").parse().ok().map(|Span(age)| acs_config::now() - age))
        .ok_or(
            "expected today, yesterday, an age such as 2h, a date such as 2026-12-25, an RFC 3339 time or Unix seconds",
        )
}

fn system_zone() -> TimeZone {
    TimeZone::try_system().unwrap_or(TimeZone::UTC)
}

fn zoned(at: Timestamp) -> ZonedDateTime {
    let instant = jiff::Timestamp::from_millisecond(at.millis()).unwrap_or(jiff::Timestamp::MAX);
    instant.to_zoned_datetime(system_zone())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn times_read_in_each_spelling() {
        for text in ["2026-12-25", "2026-12-25 00:00", "2026-12-25t00:00:00", "2026-12-25T01:00:00+01:00", "1798156800"]
        {
            assert_eq!(parse(text).unwrap().to_string(), "2026-12-25T00:00:00.000Z", "{text}");
        }
        assert!(parse("2h").unwrap() < acs_config::now() - Duration::from_secs(7000));
        assert!(parse("15").is_err());
    }
}
