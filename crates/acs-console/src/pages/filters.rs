//! The filters of the log, which are in a page's address under the names of `acs log`'s flags.

use acs_core::receipt::Kind;
use acs_core::{Decision, Timestamp};
use acs_guardian::{Query, local_time};
use hyper::StatusCode;

use crate::failure::Failure;
use crate::request::{Request, query_of};

const NAMES: [&str; 11] =
    ["grep", "decision", "since", "until", "principal", "project", "rule", "device", "session", "kind", "all"];

/// The value of each filter; empty if it is not set.
pub(super) struct Filters([String; NAMES.len()]);

impl Filters {
    pub(super) fn of(request: &Request<'_>) -> Self {
        // PostgreSQL takes no NUL, and no receipt's column has one.
        Self(NAMES.map(|name| request.query(name).replace('\0', "").trim().to_owned()))
    }

    pub(super) fn get(&self, name: &str) -> &str {
        NAMES.iter().position(|known| *known == name).map_or("", |index| &self.0[index])
    }

    /// A field for a date could not hold such as `2h`.
    pub(super) fn field_type(&self, name: &str) -> &'static str {
        let value = self.get(name);
        if value.is_empty() || local_time::bounds_of(value).is_some() { "date" } else { "text" }
    }

    pub(super) fn is_any_set(&self) -> bool {
        self.0.iter().any(|value| !value.is_empty())
    }

    /// Whether one is set that the page shows only on request.
    pub(super) fn has_rare_one(&self) -> bool {
        self.0[2..].iter().any(|value| !value.is_empty())
    }

    /// Such as `grep=git&decision=deny`.
    pub(super) fn address(&self) -> String {
        query_of(NAMES.into_iter().zip(self.0.iter().map(String::as_str)))
    }

    pub(super) fn query(&self) -> Result<Query, Failure> {
        let text = |name| Some(self.get(name).to_owned()).filter(|value| !value.is_empty());
        let mut query = Query::default();
        query.grep = text("grep");
        query.principal = text("principal");
        query.device = text("device");
        query.session = text("session");
        query.rule = text("rule");
        query.projects = text("project").into_iter().collect();
        query.decision = self.parsed("decision", |word| Decision::parse(&word.to_lowercase()))?;
        query.kind = self.parsed("kind", Kind::parse)?;
        query.since = self.parsed("since", |time| moment(time, 0))?;
        query.until = self.parsed("until", |time| moment(time, 1))?;
        query.observed = query.decision.is_some() || query.rule.is_some();
        // The question of an `approve` rule goes to the agent as a deny.
        query.without_questions = query.decision == Some(Decision::Deny);
        query.notable = text("all").is_none();
        query.without_tests = query.session.is_none();
        query.snapshot = true;
        query.latest = true;
        Ok(query)
    }

    fn parsed<T>(&self, name: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>, Failure> {
        match self.get(name) {
            "" => Ok(None),
            value => parse(value).map(Some).ok_or_else(|| {
                Failure::new(StatusCode::BAD_REQUEST, format!("{value:?} is no value for the filter {name}"))
            }),
        }
    }
}

/// A date stands for its whole day here, so `end` picks its start (0) or its end (1).
fn moment(text: &str, end: usize) -> Option<Timestamp> {
    local_time::bounds_of(text).map(|bounds| bounds[end]).or_else(|| local_time::parse(text).ok())
}
