//! A number of bytes, as people write and read it.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

/// Largest first.
const BINARY_UNITS: [(&str, u64); 4] = [("TiB", 1 << 40), ("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];
const OTHER_UNITS: [(&str, u64); 6] =
    [("TB", 1_000_000_000_000), ("GB", 1_000_000_000), ("MB", 1_000_000), ("kB", 1_000), ("B", 1), ("", 1)];

/// A number of bytes, such as `1048576`, `256MiB` or `1.5 GB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(try_from = "NumberOrText")]
pub struct Size(pub u64);

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse(text.trim()).map(Self).ok_or_else(|| format!("{text:?} is not a size such as 4096, 256MiB or 5GiB"))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((unit, bytes)) = BINARY_UNITS.into_iter().find(|(_, bytes)| self.0 >= *bytes) else {
            return f.pad(&format!("{} B", self.0));
        };
        let number = format!("{:.1}", self.0 as f64 / bytes as f64);
        f.pad(&format!("{} {unit}", number.trim_end_matches(".0")))
    }
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "expected a number of bytes, or a size such as \"256MiB\"")]
enum NumberOrText {
    Number(u64),
    Text(String),
}

impl TryFrom<NumberOrText> for Size {
    type Error = String;

    fn try_from(written: NumberOrText) -> Result<Self, String> {
        match written {
            NumberOrText::Number(bytes) => Ok(Self(bytes)),
            NumberOrText::Text(text) => text.parse(),
        }
    }
}

fn parse(text: &str) -> Option<u64> {
    let unit = text.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    let number: f64 = text.strip_suffix(unit)?.parse().ok()?;
    let mut units = BINARY_UNITS.into_iter().chain(OTHER_UNITS);
    let (_, bytes) = units.find(|(name, _)| name.eq_ignore_ascii_case(unit.trim_start()))?;
    Some((number * bytes as f64) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_and_shown() {
        for (text, shown) in [("0", "0 B"), ("256MiB", "256 MiB"), ("1.5 gib", "1.5 GiB"), ("2kB", "2 KiB")] {
            assert_eq!(text.parse::<Size>().unwrap().to_string(), shown);
        }
        for text in ["", "MiB", "-1", "1e3", "5 parsecs"] {
            assert!(text.parse::<Size>().is_err(), "{text}");
        }
    }
}
