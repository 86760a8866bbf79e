//! Approvals, and what people allow for a while: waivers and the pause. The table `relief` holds those two.

use acs_core::Timestamp;

use super::sql::Param;
use super::tx::{from_json, to_json};
use super::{StoreError, Tx};
use crate::approval::{Approval, ApprovalState, is_ahead};

/// The id and scope of the pause, which is one waiver for everything.
const PAUSE: &str = "pause";
const PAUSE_BEGAN: &str = "pause_began";
/// The most grants that a retry is compared with.
const MAX_GRANTS: u64 = 100;

impl Tx<'_> {
    /// The approvals of one action that have not expired. Keeps other writers away from them.
    pub(crate) fn lock_approvals(&mut self, action_hash: &str, now: Timestamp) -> Result<Vec<Approval>, StoreError> {
        self.sql.lock(&format!("action {action_hash}"))?;
        let mut approvals =
            self.approvals_where("action_hash = ?1 AND expires_ms > ?2", &[action_hash.into(), now.into()])?;
        for approval in &mut approvals {
            if approval.state == ApprovalState::Denied && approval.is_suspended_at(now) {
                approval.bring_back_to(now);
                self.save_approval(approval)?;
            }
        }
        approvals.retain(|approval| !approval.is_suspended_at(now));
        Ok(approvals)
    }

    pub(crate) fn approval(&mut self, id: &str) -> Result<Option<Approval>, StoreError> {
        Ok(self.approvals_where("id = ?1", &[id.into()])?.pop())
    }

    /// Reads an approval and keeps other writers away from it.
    pub(crate) fn lock_approval(&mut self, id: &str) -> Result<Option<Approval>, StoreError> {
        let Some(approval) = self.approval(id)? else { return Ok(None) };
        self.sql.lock(&format!("action {}", approval.action_hash))?;
        self.approval(id)
    }

    /// The approvals whose ids begin with `prefix`, up to `limit` of those that last longest.
    pub(crate) fn approvals_beginning(&mut self, prefix: &str, limit: u64) -> Result<Vec<Approval>, StoreError> {
        let clause = format!("substr(id, 1, {}) = ?1 ORDER BY expires_ms DESC LIMIT ?2", prefix.chars().count());
        self.approvals_where(&clause, &[prefix.into(), limit.into()])
    }

    /// The latest `limit` approvals, in no order.
    pub(crate) fn latest_approvals(&mut self, limit: u64) -> Result<Vec<Approval>, StoreError> {
        self.approvals_where("TRUE ORDER BY expires_ms DESC LIMIT ?1", &[limit.into()])
    }

    /// The approvals that have not expired or are still waiving, in no order.
    pub(crate) fn current_approvals(&mut self, now: Timestamp) -> Result<Vec<Approval>, StoreError> {
        // With an `OR`, PostgreSQL would read every approval that there ever was.
        let ids = "SELECT id FROM approvals WHERE expires_ms > ?1 UNION SELECT id FROM relief WHERE until_ms > ?1";
        self.approvals_where(&format!("id IN ({ids})"), &[now.into()])
    }

    /// The latest grants that still wait for their retry.
    pub(crate) fn unspent_grants(&mut self, now: Timestamp) -> Result<Vec<Approval>, StoreError> {
        let clause = r#"expires_ms > ?1 AND approval LIKE '%"state":"granted"%' ORDER BY expires_ms DESC LIMIT ?2"#;
        let mut grants = self.approvals_where(clause, &[now.into(), MAX_GRANTS.into()])?;
        grants.retain(|grant| grant.state_at(now) == ApprovalState::Granted && grant.waived_until.is_none());
        Ok(grants)
    }

    pub(crate) fn save_approval(&mut self, approval: &Approval) -> Result<(), StoreError> {
        self.sql.run(
            "INSERT INTO approvals (id, action_hash, expires_ms, approval) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT (id) DO UPDATE SET expires_ms = excluded.expires_ms, approval = excluded.approval",
            &[
                (&approval.id).into(),
                (&approval.action_hash).into(),
                approval.expires.into(),
                (&to_json(approval)).into(),
            ],
        )
    }

    /// Removes the approvals, waivers and pauses that ended before `time`. Their receipts stay.
    pub(crate) fn delete_approvals_before(&mut self, time: Timestamp) -> Result<(), StoreError> {
        self.sql.run("DELETE FROM relief WHERE until_ms < ?1", &[time.into()])?;
        self.sql
            .run("DELETE FROM approvals WHERE expires_ms < ?1 AND id NOT IN (SELECT id FROM relief)", &[time.into()])
    }

    /// The approvals whose waivers are in force in `scope`.
    pub(crate) fn waivers(&mut self, scope: &str, now: Timestamp) -> Result<Vec<Approval>, StoreError> {
        let clause = "id IN (SELECT id FROM relief WHERE scope = ?1 AND until_ms > ?2)";
        let mut approvals = self.approvals_where(clause, &[scope.into(), now.into()])?;
        approvals.retain(|approval| approval.waives_at(now));
        Ok(approvals)
    }

    /// The column `rule` stays empty: a replica of release 0.1.0 would lift the whole rule that it names.
    pub(crate) fn set_waiver(&mut self, id: &str, scope: &str, until: Timestamp) -> Result<(), StoreError> {
        self.sql.run(
            "INSERT INTO relief (id, scope, rule, until_ms) VALUES (?1, ?2, '', ?3)
             ON CONFLICT (id) DO UPDATE SET until_ms = excluded.until_ms",
            &[id.into(), scope.into(), until.into()],
        )
    }

    pub(crate) fn delete_waiver(&mut self, id: &str) -> Result<(), StoreError> {
        self.sql.run("DELETE FROM relief WHERE id = ?1", &[id.into()])
    }

    pub(crate) fn paused_until(&mut self, now: Timestamp) -> Result<Option<Timestamp>, StoreError> {
        let statement = "SELECT until_ms FROM relief WHERE id = ?1 AND until_ms > ?2";
        let Some(mut row) = self.sql.rows(statement, &[PAUSE.into(), now.into()])?.pop() else { return Ok(None) };
        let is_void = self.time(PAUSE_BEGAN)?.is_some_and(|began| is_ahead(began, now));
        Ok(if is_void { None } else { Some(Timestamp::from_millis(row.int())) })
    }

    pub(crate) fn pause(&mut self, now: Timestamp, until: Option<Timestamp>) -> Result<(), StoreError> {
        let Some(until) = until else { return self.delete_waiver(PAUSE) };
        self.set_time(PAUSE_BEGAN, now)?;
        self.set_waiver(PAUSE, PAUSE, until)
    }

    fn approvals_where(&mut self, clause: &str, params: &[Param<'_>]) -> Result<Vec<Approval>, StoreError> {
        let rows = self.sql.rows(&format!("SELECT approval FROM approvals WHERE {clause}"), params)?;
        rows.into_iter().map(|mut row| from_json(&row.text(), "approval")).collect()
    }
}
