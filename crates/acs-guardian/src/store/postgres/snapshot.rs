//! Some locked sessions and marks in memory, on which steps run without a round trip.

use std::collections::{BTreeSet, HashMap};
use std::mem;

use super::link::{Link, OverColumns};
use crate::store::StoreError;
use crate::store::backend::Footprint;
use crate::store::records::RECORD_COLUMNS;
use crate::store::sessions::{
    ADD_MARK, LOCK_PREFIX, MARK_COLUMNS, READ_MARK, READ_SESSION, REPLACING_MARK, REPLACING_SESSION, SESSION_COLUMNS,
};
use crate::store::sql::{Cell, Connection, Param, Row};

const READ_SESSIONS: &str = "SELECT id, updated_ms, state, seal FROM sessions WHERE id = ANY($1)";
const READ_MARKS: &str = "SELECT wanted.id, wanted.mark,
    (SELECT value FROM marks WHERE session_id = wanted.id AND name = wanted.mark)
    FROM unnest($1, $2) AS wanted (id, mark)";

/// A session's id, and the name of a mark.
type MarkKey = (String, String);

/// Rows as they are inserted. A value of `None` says that there is no such row.
#[derive(Default)]
struct Rows {
    sessions: HashMap<String, Option<Vec<Cell>>>,
    marks: HashMap<MarkKey, Option<String>>,
    records: Vec<Vec<Cell>>,
}

#[derive(Default)]
pub(super) struct Snapshot {
    /// Only what is locked.
    read: Rows,
    /// By the steps that have succeeded.
    written: Rows,
    /// By the step that is running.
    attempted: Rows,
    /// That step has asked for what is not here. It may have ignored the error.
    has_strayed: bool,
}

impl Snapshot {
    pub(super) fn read(link: &mut Link, footprints: &[&Footprint]) -> Result<Self, StoreError> {
        let ids: BTreeSet<&String> = footprints.iter().map(|footprint| &footprint.session).collect();
        let ids: Vec<_> = ids.into_iter().map(|id| vec![id.into()]).collect();
        let mut marks = Vec::new();
        for Footprint { session, marks: names } in footprints {
            marks.extend(names.iter().map(|name| vec![session.into(), name.into()]));
        }
        // Only a statement after the one that locks sees what the last holder of a lock has committed.
        let [locked, sessions, marks] = link.pipeline([
            OverColumns { statement: lock_statement().into(), rows: &ids },
            OverColumns { statement: READ_SESSIONS.into(), rows: &ids },
            OverColumns { statement: READ_MARKS.into(), rows: &marks },
        ])?;

        let mut read = Rows::default();
        read.sessions.extend(locked.into_iter().map(|mut row| (row.text(), None)));
        for mut row in sessions {
            let id = row.text();
            if let Some(locked) = read.sessions.get_mut(&id) {
                *locked =
                    Some(vec![Cell::Text(id), Cell::Int(row.int()), Cell::Text(row.text()), Cell::Text(row.text())]);
            }
        }
        for mut row in marks {
            let id = row.text();
            if read.sessions.contains_key(&id) {
                read.marks.insert((id, row.text()), row.optional());
            }
        }
        Ok(Self { read, ..Self::default() })
    }

    /// Runs a step, and tells whether it has succeeded. If not, what it wrote is dropped.
    pub(super) fn attempt(&mut self, run: impl FnOnce(&mut dyn Connection) -> bool) -> bool {
        self.has_strayed = false;
        let has_succeeded = run(self) && !self.has_strayed;
        let Rows { sessions, marks, records } = mem::take(&mut self.attempted);
        if has_succeeded {
            self.written.sessions.extend(sessions);
            self.written.marks.extend(marks);
            self.written.records.extend(records);
        }
        has_succeeded
    }

    pub(super) fn write(self, link: &mut Link) -> Result<(), StoreError> {
        let Rows { sessions, marks, records } = &self.written;
        let marks: Vec<_> =
            marks.iter().map(|((id, name), value)| vec![id.into(), name.into(), value.as_deref().into()]).collect();
        link.pipeline([
            OverColumns::inserting(MARK_COLUMNS, &marks, REPLACING_MARK),
            OverColumns::inserting(SESSION_COLUMNS, &as_params(sessions.values().flatten()), REPLACING_SESSION),
            OverColumns::inserting(RECORD_COLUMNS, &as_params(records.iter()), ""),
        ])?;
        Ok(())
    }

    fn newest_first(&self) -> impl Iterator<Item = &Rows> {
        [&self.attempted, &self.written, &self.read].into_iter()
    }

    fn mark(&mut self, key: &MarkKey) -> Result<Option<String>, StoreError> {
        let known = self.newest_first().find_map(|rows| rows.marks.get(key)).cloned();
        known.ok_or_else(|| self.stray())
    }

    fn check_locked(&mut self, id: &str) -> Result<(), StoreError> {
        if self.read.sessions.contains_key(id) { Ok(()) } else { Err(self.stray()) }
    }

    fn stray(&mut self) -> StoreError {
        self.has_strayed = true;
        StoreError::not_run()
    }
}

impl Connection for Snapshot {
    fn rows(&mut self, statement: &str, params: &[Param<'_>]) -> Result<Vec<Row>, StoreError> {
        let cells = match (statement, params) {
            (READ_SESSION, [Param::Text(Some(id))]) => {
                self.check_locked(id)?;
                let session = self.newest_first().find_map(|rows| rows.sessions.get(*id));
                session.and_then(Option::as_ref).map(|cells| cells[1..4].to_vec())
            }
            (READ_MARK, [Param::Text(Some(id)), Param::Text(Some(name))]) => {
                self.mark(&mark_key(id, name))?.map(|value| vec![Cell::Text(value)])
            }
            _ => return Err(self.stray()),
        };
        Ok(cells.map(Row::new).into_iter().collect())
    }

    fn insert(&mut self, statement: &str, params: &[Param<'_>]) -> Result<bool, StoreError> {
        let (ADD_MARK, [Param::Text(Some(id)), Param::Text(Some(name))]) = (statement, params) else {
            return Err(self.stray());
        };
        let key = mark_key(id, name);
        let is_new = self.mark(&key)?.is_none();
        if is_new {
            self.attempted.marks.insert(key, Some(String::new()));
        }
        Ok(is_new)
    }

    fn insert_all(&mut self, target: &str, rows: &[Vec<Param<'_>>], ending: &str) -> Result<(), StoreError> {
        for row in rows {
            let [Param::Text(Some(id)), rest @ ..] = row.as_slice() else { return Err(self.stray()) };
            self.check_locked(id)?;
            let cells = || row.iter().copied().map(Cell::from).collect();
            match (target, ending, rest) {
                (RECORD_COLUMNS, "", _) => self.attempted.records.push(cells()),
                (SESSION_COLUMNS, REPLACING_SESSION, _) => {
                    self.attempted.sessions.insert((*id).to_owned(), Some(cells()));
                }
                (MARK_COLUMNS, REPLACING_MARK, [Param::Text(Some(name)), Param::Text(Some(value))]) => {
                    self.attempted.marks.insert(mark_key(id, name), Some((*value).to_owned()));
                }
                _ => return Err(self.stray()),
            }
        }
        Ok(())
    }

    fn lock(&mut self, name: &str) -> Result<(), StoreError> {
        match name.strip_prefix(LOCK_PREFIX) {
            Some(id) => self.check_locked(id),
            None => Err(self.stray()),
        }
    }
}

/// It does not wait, so one busy session holds up no other, and two replicas cannot deadlock.
fn lock_statement() -> String {
    format!(
        "SELECT id FROM unnest($1) AS id WHERE pg_try_advisory_xact_lock(hashtextextended('{LOCK_PREFIX}' || id, 0))"
    )
}

fn mark_key(id: &str, name: &str) -> MarkKey {
    (id.to_owned(), name.to_owned())
}

fn as_params<'a>(rows: impl Iterator<Item = &'a Vec<Cell>>) -> Vec<Vec<Param<'a>>> {
    rows.map(|row| row.iter().map(Param::from).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(sql: &mut dyn Connection, name: &str) -> Option<bool> {
        sql.insert(ADD_MARK, &["s".into(), name.into()]).ok()
    }

    #[test]
    fn a_step_sees_those_before_it_and_leaves_nothing_if_it_fails_or_strays() {
        let mut snapshot = Snapshot::default();
        snapshot.read.sessions.insert("s".into(), None);
        snapshot.read.marks.extend(["a", "b"].map(|name| (mark_key("s", name), None)));

        assert!(snapshot.attempt(|sql| add(sql, "a") == Some(true)));
        assert!(snapshot.attempt(|sql| add(sql, "a") == Some(false)));
        assert!(!snapshot.attempt(|sql| add(sql, "b").is_none()));
        // These ignore their errors.
        assert!(!snapshot.attempt(|sql| add(sql, "b").is_some() && add(sql, "unread").is_none()));
        assert!(!snapshot.attempt(|sql| sql.lock("session other").is_err()));
        assert!(!snapshot.attempt(|sql| sql.run("DELETE FROM marks", &[]).is_err()));
        assert_eq!(Vec::from_iter(snapshot.written.marks.keys()), [&mark_key("s", "a")]);
    }
}
