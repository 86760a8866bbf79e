//! The filters on records: as SQL where a column serves, and otherwise as a test of each receipt.

use acs_client::probe;
use acs_core::receipt::{Alert, Kind, Observed};
use acs_core::{Decision, Method, Receipt, Timestamp, mcp};
use serde::{Deserialize, Serialize};

use super::sql::Param;
use crate::ApprovalState;

/// The SQL for every receipt that has [observed stops](Receipt::observed_stops) or other rules or is a question, and a few more.
const MAY_BE_OBSERVED: &str = r#"rule IS NOT NULL AND (receipt LIKE '%"would_be"%' OR receipt LIKE '%"observed"%'
    OR receipt LIKE '%"other_rules"%' OR receipt LIKE '%"outcome":"open"%')"#;

/// Which records to list or count. Every filter that is set must fit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Query {
    /// Sessions whose ids start with this, and the sessions that continue them.
    pub session: Option<String>,
    /// Not the sessions whose ids start with this.
    pub except_session: Option<String>,
    /// This decision.
    pub decision: Option<Decision>,
    /// This rule.
    pub rule: Option<String>,
    /// This kind of receipt.
    pub kind: Option<Kind>,
    /// Written at or after this time.
    pub since: Option<Timestamp>,
    /// Written before this time.
    pub until: Option<Timestamp>,
    /// Leave out the allowed steps that are no tool calls and that no rule spoke on.
    pub notable: bool,
    /// Only the results that have an alert, or whose call ran after an ask.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ran_anyway: bool,
    /// Lets `decision` and `rule` also match a call's other rules, and what observe mode or a pause kept from stopping it.
    /// `ask` then also matches the question of an `approve` rule.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub observed: bool,
    /// Only the steps in or below one of these folders. A bare name stands for any project of that name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub projects: Vec<String>,
    /// Only those with this text, in any letter case, in their call, programs, paths, hosts, rule or ids.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grep: Option<String>,
    /// Only this person's, in any letter case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub principal: Option<String>,
    /// Only this device's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<String>,
    /// Leave out the calls that were put to a person.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub without_questions: bool,
    /// Leave out the steps by which `acs install` and `acs doctor` test the gate.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub without_tests: bool,
    /// Past this position in the store.
    pub after: Option<i64>,
    /// Before this position.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<i64>,
    /// List all that is committed now, though on PostgreSQL an earlier position may commit later. It is for a reader
    /// who will not go on from here. Without it, a page ends before any such position.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub snapshot: bool,
    /// The latest matches instead of the earliest.
    pub latest: bool,
    /// At most this many; never more than [`Query::PAGE`].
    pub limit: Option<u64>,
}

impl Query {
    /// The most records that one request lists.
    pub const PAGE: u64 = 2000;

    /// Whether its clause selects too much, so that each receipt must be put to [`fits`](Self::fits).
    pub(super) fn needs_receipts(&self) -> bool {
        let names_someone = self.principal.is_some() || self.device.is_some();
        self.observed
            || self.without_questions
            || !self.projects.is_empty()
            || self.grep.is_some()
            || self.without_tests
            || names_someone
    }

    /// The filters that no column serves.
    pub(super) fn fits(&self, receipt: &Receipt) -> bool {
        let is_named = |stop: &Observed| self.names(Some(stop.decision), Some(&stop.rule));
        let is_wanted_as_ask = self.decision == Some(Decision::Ask) && receipt.is_question();
        let decision = if is_wanted_as_ask { self.decision } else { receipt.decision };
        let mut others = receipt.other_rules.iter().flatten();
        let is_decided_so =
            self.names(decision, receipt.rule.as_deref()) || others.any(|rule| self.names(decision, Some(rule)));
        let is_in_project = self.projects.iter().any(|project| is_in(receipt, project));
        (!self.observed || is_decided_so || receipt.observed_stops().iter().any(is_named))
            && (self.projects.is_empty() || is_in_project)
            && is_wanted(self.principal.as_deref(), receipt.principal.as_deref())
            && is_wanted(self.device.as_deref(), receipt.device.as_deref())
            && self.grep.as_ref().is_none_or(|text| mentions(receipt, text))
            && !(self.without_questions && receipt.is_question())
            && !(self.without_tests && is_test(receipt))
    }

    /// Whether `decision` and `rule` fit its filters of those names.
    pub(super) fn names(&self, decision: Option<Decision>, rule: Option<&str>) -> bool {
        self.decision.is_none_or(|wanted| decision == Some(wanted))
            && self.rule.as_deref().is_none_or(|wanted| rule == Some(wanted))
    }

    /// The `WHERE` clause and its parameters. Users' text travels only in the parameters.
    ///
    /// `is_narrowed` says that the caller adds a few positions to look at, so that no other index need lead the way.
    pub(super) fn clause<'a>(&'a self, ranges: &'a [(String, String)], is_narrowed: bool) -> (String, Vec<Param<'a>>) {
        let mut params = Vec::new();
        let mut bind = |param: Param<'a>| {
            params.push(param);
            format!("?{}", params.len())
        };
        let mut terms = vec!["TRUE".to_owned()];
        if !ranges.is_empty() {
            let between = |(low, high): &'a (String, String)| {
                format!("session_id BETWEEN {} AND {}", bind(low.into()), bind(high.into()))
            };
            terms.push(format!("({})", ranges.iter().map(between).collect::<Vec<_>>().join(" OR ")));
        }
        if let Some(prefix) = &self.except_session {
            terms.push(format!("substr(session_id, 1, {}) <> {}", prefix.chars().count(), bind(prefix.into())));
        }
        let mut decided = Vec::new();
        match self.decision {
            Some(Decision::Allow) => decided.push("decision = 'allow'".into()),
            // The second half lets the planner use the partial index.
            Some(other) => decided.push(format!("decision = '{other}' AND decision <> 'allow'")),
            None => {}
        }
        if let Some(rule) = &self.rule {
            decided.push(format!("rule = {}", bind(rule.into())));
        }
        let may_be_observed = self.observed && !decided.is_empty() && self.decision != Some(Decision::Allow);
        if may_be_observed && is_narrowed {
            terms.push(format!("(({}) OR rule IS NOT NULL)", decided.join(" AND ")));
        } else if may_be_observed {
            let select = "SELECT n FROM records WHERE";
            terms.push(format!("n IN ({select} {} UNION {select} {MAY_BE_OBSERVED})", decided.join(" AND ")));
        } else {
            terms.append(&mut decided);
        }
        if let Some(kind) = self.kind {
            terms.push(format!("kind = '{kind}'"));
        }
        for (time, test, bound) in [(self.since, ">=", ">= (SELECT min"), (self.until, "<", "<= (SELECT max")] {
            let Some(fits) = time.map(|time| format!("at_ms {test} {}", bind(time.into()))) else { continue };
            // The first page finds its place by the index of times, and not by reading all before it.
            if self.after.is_none() && !is_narrowed {
                terms.push(format!("n {bound}(n + 0) FROM records WHERE {fits})"));
            }
            terms.push(fits);
        }
        if let Some(after) = self.after {
            terms.push(format!("n > {}", bind(after.into())));
        }
        if let Some(before) = self.before {
            terms.push(format!("n < {}", bind(before.into())));
        }
        if self.notable {
            let call = Method::ToolCallRequest;
            let calls = format!("method IN ('{call}', '{}')", mcp::wire_name(mcp::CALL));
            let ran_anyway = ran_anyway();
            terms.push(format!(
                "(kind <> 'step' OR {calls} OR decision <> 'allow' OR rule IS NOT NULL OR {ran_anyway})"
            ));
        }
        if self.ran_anyway {
            terms.push(ran_anyway());
        }
        (terms.join(" AND "), params)
    }
}

/// The SQL for [`Query::ran_anyway`]. No column holds these words, so it looks for them in the receipt's JSON.
fn ran_anyway() -> String {
    let words = Alert::ALL.iter().map(|alert| alert.as_str()).chain([ApprovalState::RanAfterAsk.as_str()]);
    let tests: Vec<_> = words.map(|word| format!("receipt LIKE '%\"{word}\"%'")).collect();
    format!("(method = '{}' AND ({}))", Method::ToolCallResult, tests.join(" OR "))
}

fn is_in(receipt: &Receipt, folder: &str) -> bool {
    let folder = folder.trim_end_matches('/');
    // Release 0.1.0 kept only the working directory.
    let project = receipt.project.as_ref().or(receipt.cwd.as_ref());
    let has_name = project.is_some_and(|project| project.rsplit('/').next() == Some(folder));
    let is_below =
        |path: &String| path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    has_name || receipt.project.iter().chain(&receipt.cwd).any(is_below)
}

fn is_wanted(wanted: Option<&str>, name: Option<&str>) -> bool {
    wanted.is_none_or(|wanted| name.is_some_and(|name| name.to_lowercase() == wanted.to_lowercase()))
}

fn mentions(receipt: &Receipt, text: &str) -> bool {
    let text = text.to_lowercase();
    searched_texts(receipt).any(|field| field.to_lowercase().contains(&text))
}

/// Where [`Query::grep`] looks. The reason is not searched: its advice names commands that the call does not hold.
pub(super) fn searched_texts(receipt: &Receipt) -> impl Iterator<Item = &str> {
    let single = [&receipt.tool, &receipt.summary, &receipt.rule, &receipt.approval, &receipt.effect];
    let listed =
        [&receipt.programs, &receipt.paths, &receipt.hosts, &receipt.other_rules].into_iter().flatten().flatten();
    single.into_iter().flatten().chain(listed).map(String::as_str).chain(receipt.save())
}

/// A test's session may also bring news of other sessions, such as an ungated window.
pub(super) fn is_test(receipt: &Receipt) -> bool {
    let is_plain_step = receipt.kind == Kind::Step && receipt.alerts().next().is_none();
    is_plain_step && probe::is_test(&receipt.session_id, receipt.summary.as_deref().unwrap_or_default())
}
