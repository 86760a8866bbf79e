//! A condition on one argument, as in `when = { amount = { lte = 100 } }`.

use std::cmp::Ordering;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Number, Value};

/// Tests on an argument's value. All that are given must hold.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a condition such as { eq = 1 }")]
pub(super) struct Condition {
    eq: Option<Value>,
    neq: Option<Value>,
    #[serde(rename = "in")]
    one_of: Option<Vec<Value>>,
    lt: Option<Number>,
    lte: Option<Number>,
    gt: Option<Number>,
    gte: Option<Number>,
}

impl Condition {
    pub(super) fn is_empty(&self) -> bool {
        self.eq.is_none() && self.neq.is_none() && self.one_of.is_none() && self.bounds().next().is_none()
    }

    /// Whether `value` passes. A tool may well accept `"5000"` for `5000`, so a value of another
    /// type never passes a rule that allows, and is given no benefit of the doubt by one that `stops`.
    pub(super) fn holds(&self, value: &Value, stops: bool) -> bool {
        let number = match value {
            Value::Number(number) => Some(number.clone()),
            Value::String(text) if stops => text.trim().parse().ok(),
            _ => None,
        };
        let equals = |other: &Value| match (other, &number) {
            (Value::Number(other), Some(number)) => compare(number, other) == Some(Ordering::Equal),
            _ => other == value,
        };
        let differs =
            |other: &Value| !equals(other) && (stops || std::mem::discriminant(other) == std::mem::discriminant(value));
        self.eq.as_ref().is_none_or(equals)
            && self.neq.as_ref().is_none_or(differs)
            && self.one_of.as_ref().is_none_or(|choices| choices.iter().any(equals))
            && self
                .bounds()
                .all(|(bound, passes)| number.as_ref().and_then(|number| compare(number, bound)).map_or(stops, passes))
    }

    fn bounds(&self) -> impl Iterator<Item = (&Number, fn(Ordering) -> bool)> {
        let tests = [Ordering::is_lt, Ordering::is_le, Ordering::is_gt, Ordering::is_ge];
        [&self.lt, &self.lte, &self.gt, &self.gte]
            .into_iter()
            .zip(tests)
            .filter_map(|(bound, test)| Some((bound.as_ref()?, test)))
    }
}

/// Integers are compared exactly, however large.
fn compare(left: &Number, right: &Number) -> Option<Ordering> {
    match (left.as_i128(), right.as_i128()) {
        (Some(left), Some(right)) => Some(left.cmp(&right)),
        _ => left.as_f64()?.partial_cmp(&right.as_f64()?),
    }
}
