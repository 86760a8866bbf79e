//! A condition on one argument, as in `when = { amount = { lte = 100 } }`.

use std::cmp::Ordering;

use acs_shell::wildcard_match;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Number, Value};

use super::braces::{self, MOST_BRACES};

/// The most plain patterns that the braces of a `glob` may stand for.
const MOST_CHOICES: usize = 256;

/// Tests on an argument's value. All that are given must hold.
#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a condition such as { eq = 1 }")]
pub(super) struct Condition {
    /// It is exactly this.
    eq: Option<Value>,
    /// It is anything else.
    neq: Option<Value>,
    /// It is exactly one of these.
    #[serde(rename = "in")]
    one_of: Option<Vec<Value>>,
    /// It is a text that matches this glob, such as `prod*`.
    glob: Option<String>,
    /// It is less than this.
    lt: Option<Number>,
    /// It is at most this.
    lte: Option<Number>,
    /// It is more than this.
    gt: Option<Number>,
    /// It is at least this.
    gte: Option<Number>,
}

impl Condition {
    pub(super) fn is_empty(&self) -> bool {
        let has_value = self.eq.is_some() || self.neq.is_some() || self.one_of.is_some() || self.glob.is_some();
        !has_value && self.bounds().next().is_none()
    }

    /// Refuses `eq = "prod*"`, whose author expects a glob. The `*` in `SELECT * FROM a` or `0 * * * *` is none.
    pub(super) fn check_spelling(&self, name: &str) -> Result<(), String> {
        if self.glob.as_ref().is_some_and(|glob| !is_small(glob)) {
            return Err(format!("the braces in the `glob` for `{name}` make over {MOST_CHOICES} patterns"));
        }
        let is_expression = |glob: &&String| glob.starts_with('^') || glob.starts_with(".*") || glob.contains('|');
        if let Some(glob) = self.glob.as_ref().filter(is_expression) {
            return Err(format!("{glob:?} reads as a regular expression: write a glob, such as \"{{prod,staging}}*\""));
        }
        let exact = self.eq.iter().chain(&self.neq).chain(self.one_of.iter().flatten()).filter_map(Value::as_str);
        for text in exact {
            let is_expression = text.starts_with('^') && text.ends_with('$');
            let is_one_word = !text.contains(char::is_whitespace);
            let ends_in_star = text.ends_with('*') && text.matches('*').count() == 1;
            if is_expression || ends_in_star || (is_one_word && text.contains('*')) {
                let glob = text.trim_start_matches('^').trim_end_matches('$').replace(".*", "*");
                return Err(format!(
                    "`eq`, `neq` and `in` compare exactly, and {text:?} reads as a pattern: write {name} = \
                     {{ glob = {glob:?} }}. For a real star, write `[*]` in a glob"
                ));
            }
        }
        Ok(())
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
            && self.glob.as_ref().is_none_or(|glob| fits(glob, value, stops))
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

/// To a rule that `stops`, a list fits if any of its items does.
fn fits(glob: &str, value: &Value, stops: bool) -> bool {
    let matches =
        |text: &str| is_small(glob) && braces::written_out(glob).iter().any(|glob| wildcard_match(glob, text));
    match value {
        Value::String(text) => matches(text),
        Value::Array(items) => stops && items.iter().any(|item| fits(glob, item, stops)),
        other => stops && matches(&other.to_string()),
    }
}

fn is_small(glob: &str) -> bool {
    glob.matches('{').count() <= MOST_BRACES && braces::alternatives(glob) <= MOST_CHOICES
}

/// Integers are compared exactly, however large.
fn compare(left: &Number, right: &Number) -> Option<Ordering> {
    match (left.as_i128(), right.as_i128()) {
        (Some(left), Some(right)) => Some(left.cmp(&right)),
        _ => left.as_f64()?.partial_cmp(&right.as_f64()?),
    }
}
