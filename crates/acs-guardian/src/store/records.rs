//! The append-only records: a receipt each, with the chain entry that it is bound to.

use acs_core::chain::Entry;
use acs_core::receipt::{self, Alert, Kind};
use acs_core::{Decision, Method, Receipt, Timestamp};
use serde::{Deserialize, Serialize};

use super::sql::{Param, Row};
use super::tx::{from_json, to_json};
use super::{Session, StoreError, Tx};
use crate::ApprovalState;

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
    /// Past this position in the store.
    pub after: Option<i64>,
    /// The latest matches instead of the earliest.
    pub latest: bool,
    /// At most this many; never more than [`Query::PAGE`].
    pub limit: Option<u64>,
}

/// How many records share a kind, a method, a decision and a rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Count {
    /// Their kind.
    pub kind: String,
    /// Their method.
    pub method: Option<String>,
    /// Their decision.
    pub decision: Option<String>,
    /// Their rule.
    pub rule: Option<String>,
    /// How many there are.
    pub count: u64,
}

/// A row of `records`, exactly as stored.
pub(crate) struct StoredRecord {
    pub(crate) position: i64,
    session_id: String,
    pub(crate) seq: u64,
    at_ms: i64,
    /// Kind, method, decision and rule, which repeat the receipt so that filters can use an index.
    columns: [Option<String>; 4],
    pub(crate) entry: Option<String>,
    pub(crate) receipt: String,
    pub(crate) seal: String,
}

/// How many resumptions of a session one listing follows.
const MAX_CONTINUATIONS: usize = 400;
const COLUMNS: &str = "n, session_id, seq, at_ms, kind, method, decision, rule, entry, receipt, seal";

impl StoredRecord {
    fn read(mut row: Row) -> Self {
        Self {
            position: row.int(),
            session_id: row.text(),
            seq: row.count(),
            at_ms: row.int(),
            columns: std::array::from_fn(|_| row.optional()),
            entry: row.optional(),
            receipt: row.text(),
            seal: row.text(),
        }
    }

    pub(crate) fn parse(&self) -> Result<Receipt, StoreError> {
        from_json(&self.receipt, "receipt")
    }

    /// The receipt, or if that cannot be read, one that says so. One bad row must not hide the others.
    pub(crate) fn parse_or_stand_in(&self) -> Receipt {
        self.parse().unwrap_or_else(|_| {
            let at = Timestamp::from_millis(self.at_ms);
            let mut stand_in = Receipt::new(receipt::FORMAT, Kind::StoreProblem, self.session_id.clone(), self.seq, at);
            stand_in.outcome = Some("unreadable".into());
            stand_in.summary = Some(format!("receipt {} of this session is unreadable; run `acs verify`", self.seq));
            stand_in
        })
    }

    /// Whether the columns beside the receipt say what it says.
    pub(crate) fn agrees_with(&self, receipt: &Receipt) -> bool {
        self.seq == receipt.seq
            && self.at_ms == receipt.at.millis()
            && self.columns.each_ref().map(Option::as_deref) == columns(receipt)
    }
}

impl Query {
    /// The most records that one request lists.
    pub const PAGE: u64 = 2000;

    /// The `WHERE` clause and its parameters. Users' text travels only in the parameters.
    fn clause<'a>(&'a self, ranges: &'a [(String, String)]) -> (String, Vec<Param<'a>>) {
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
        match self.decision {
            Some(Decision::Allow) => terms.push("decision = 'allow'".into()),
            // The second half lets the planner use the partial index.
            Some(other) => terms.push(format!("decision = '{other}' AND decision <> 'allow'")),
            None => {}
        }
        if let Some(rule) = &self.rule {
            terms.push(format!("rule = {}", bind(rule.into())));
        }
        if let Some(kind) = self.kind {
            terms.push(format!("kind = '{kind}'"));
        }
        for (time, test, bound) in [(self.since, ">=", ">= (SELECT min"), (self.until, "<", "<= (SELECT max")] {
            let Some(fits) = time.map(|time| format!("at_ms {test} {}", bind(time.into()))) else { continue };
            // The first page finds its place by the index of times, and not by reading all before it.
            if self.after.is_none() {
                terms.push(format!("n {bound}(n + 0) FROM records WHERE {fits})"));
            }
            terms.push(fits);
        }
        if let Some(after) = self.after {
            terms.push(format!("n > {}", bind(after.into())));
        }
        if self.notable {
            let call = Method::ToolCallRequest;
            let ran_anyway = ran_anyway();
            terms.push(format!(
                "(kind <> 'step' OR method = '{call}' OR decision <> 'allow' OR rule IS NOT NULL OR {ran_anyway})"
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

impl Tx<'_> {
    /// Chains `receipt`, and `entry` if there is one, to the session. The caller saves the session.
    pub(crate) fn append(
        &mut self,
        session: &mut Session,
        entry: Option<&Entry>,
        receipt: &mut Receipt,
    ) -> Result<(), StoreError> {
        let state = &mut session.state;
        state.seq += 1;
        receipt.session_id.clone_from(&session.id);
        receipt.seq = state.seq;
        receipt.entry_hash = entry.map(|entry| entry.entry_hash.clone());
        receipt.previous_hash = state.receipt_head.take();
        receipt.hash = Some(receipt.computed_hash());
        state.receipt_head.clone_from(&receipt.hash);
        state.chain_head = receipt.entry_hash.clone().or(state.chain_head.take());
        session.updated = receipt.at;

        let text = to_json(receipt);
        let entry = entry.map(to_json);
        let seal = session.sealer.seal_record(text.as_bytes());
        let [kind, method, decision, rule] = columns(receipt).map(Param::from);
        self.sql.run(
            "INSERT INTO records (session_id, seq, at_ms, kind, method, decision, rule, entry, receipt, seal)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)",
            &[
                (&session.id).into(),
                receipt.seq.into(),
                receipt.at.into(),
                kind,
                method,
                decision,
                rule,
                entry.as_deref().into(),
                (&text).into(),
                (&seal).into(),
            ],
        )
    }

    /// One page of matching records, oldest first.
    pub(crate) fn records(&mut self, query: &Query) -> Result<Vec<StoredRecord>, StoreError> {
        let ranges = self.session_ranges(query)?;
        let (clause, mut params) = query.clause(&ranges);
        params.push(query.limit.unwrap_or(Query::PAGE).min(Query::PAGE).into());
        let order = if query.latest { "DESC" } else { "ASC" };
        let limit = params.len();
        // Sorting positions alone reads only an index, however many records match.
        let page = format!("SELECT n FROM records WHERE {clause} ORDER BY n {order} LIMIT ?{limit}");
        let rows = self.sql.rows(&format!("SELECT {COLUMNS} FROM records WHERE n IN ({page}) ORDER BY n"), &params)?;
        Ok(rows.into_iter().map(StoredRecord::read).collect())
    }

    /// Counts the matching records; with `ruled`, only those that a rule spoke on.
    pub(crate) fn count_records(&mut self, query: &Query, ruled: bool) -> Result<Vec<Count>, StoreError> {
        let ranges = self.session_ranges(query)?;
        let (clause, params) = query.clause(&ranges);
        let only = if ruled { "AND rule IS NOT NULL" } else { "" };
        let statement = format!(
            "SELECT kind, method, decision, rule, count(*) FROM records WHERE {clause} {only}
             GROUP BY rule, kind, method, decision ORDER BY 5 DESC, rule"
        );
        let count = |mut row: Row| Count {
            kind: row.text(),
            method: row.optional(),
            decision: row.optional(),
            rule: row.optional(),
            count: row.count(),
        };
        Ok(self.sql.rows(&statement, &params)?.into_iter().map(count).collect())
    }

    /// A page of one session's records in their own order, from after the one at `(seq, position)`.
    pub(crate) fn session_records(&mut self, id: &str, after: (i64, i64)) -> Result<Vec<StoredRecord>, StoreError> {
        let statement = format!(
            "SELECT {COLUMNS} FROM records WHERE session_id = ?1 AND seq >= ?2 AND (seq > ?2 OR n > ?3)
             ORDER BY seq, n LIMIT {}",
            Query::PAGE
        );
        let rows = self.sql.rows(&statement, &[id.into(), after.0.into(), after.1.into()])?;
        Ok(rows.into_iter().map(StoredRecord::read).collect())
    }

    /// The ranges of ids that the query's session filter stands for.
    fn session_ranges(&mut self, query: &Query) -> Result<Vec<(String, String)>, StoreError> {
        let Some(prefix) = query.session.as_ref().map(|prefix| prefix.to_lowercase()) else { return Ok(Vec::new()) };
        let end = format!("{prefix}~");
        let statement = format!(
            "WITH RECURSIVE later (id) AS (
                SELECT id FROM sessions WHERE continues BETWEEN ?1 AND ?2
                UNION SELECT sessions.id FROM sessions, later WHERE sessions.continues = later.id
             ) SELECT id FROM later LIMIT {MAX_CONTINUATIONS}"
        );
        let later =
            self.sql.rows(&statement, &[(&prefix).into(), (&end).into()])?.into_iter().map(|mut row| row.text());
        Ok(later.map(|id| (id.clone(), id)).chain([(prefix, end)]).collect())
    }

    /// The position of the oldest record from `since` to `until`.
    pub(crate) fn first_position_between(
        &mut self,
        since: Timestamp,
        until: Timestamp,
    ) -> Result<Option<i64>, StoreError> {
        let statement = "SELECT n FROM records WHERE at_ms BETWEEN ?1 AND ?2 ORDER BY at_ms LIMIT 1";
        Ok(self.sql.rows(statement, &[since.into(), until.into()])?.pop().map(|mut row| row.int()))
    }

    /// The position of a session's last record.
    pub(crate) fn last_position(&mut self, id: &str) -> Result<Option<i64>, StoreError> {
        let statement = "SELECT n FROM records WHERE session_id = ?1 ORDER BY seq DESC LIMIT 1";
        Ok(self.sql.rows(statement, &[id.into()])?.pop().map(|mut row| row.int()))
    }

    pub(crate) fn record_count(&mut self) -> Result<u64, StoreError> {
        Ok(self.sql.rows("SELECT count(*) FROM records", &[])?.pop().map_or(0, |mut row| row.count()))
    }
}

fn columns(receipt: &Receipt) -> [Option<&str>; 4] {
    let decision = receipt.decision.map(Decision::as_str);
    [Some(receipt.kind.as_str()), receipt.method.as_deref(), decision, receipt.rule.as_deref()]
}
