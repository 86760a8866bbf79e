//! Marks that belong to no session. Each group is kept under a name that no session can have.

use super::{Query, StoreError, Tx};

/// What a shared mark is about.
#[derive(Clone, Copy)]
pub(crate) enum Group {
    /// The parts of each agent.
    Inventory,
    /// The MCP calls that a hook has let through, and a proxy may yet see.
    Handovers,
    /// The MCP servers that are behind a listening proxy.
    Proxies,
}

impl Group {
    pub(super) fn id(self) -> &'static str {
        match self {
            Self::Inventory => "+inventory",
            Self::Handovers => "+handovers",
            Self::Proxies => "+proxies",
        }
    }
}

impl Tx<'_> {
    /// Keeps out other transactions that lock this mark, whether or not it exists yet.
    pub(crate) fn lock_shared_mark(&mut self, group: Group, name: &str) -> Result<(), StoreError> {
        self.sql.lock(&format!("mark {} {name}", group.id()))
    }

    pub(crate) fn shared_mark(&mut self, group: Group, name: &str) -> Result<Option<String>, StoreError> {
        self.mark_of(group.id(), name)
    }

    pub(crate) fn set_shared_mark(&mut self, group: Group, name: &str, value: &str) -> Result<(), StoreError> {
        self.set_mark_of(group.id(), name, value)
    }

    /// Removes a mark, and tells whether it was there. Of two transactions that try, only one is told so.
    pub(crate) fn take_shared_mark(&mut self, group: Group, name: &str) -> Result<bool, StoreError> {
        self.take_mark_of(group.id(), name)
    }

    /// A page of the names and values that sort after `after` and before `before`.
    pub(crate) fn shared_marks(
        &mut self,
        group: Group,
        after: &str,
        before: &str,
    ) -> Result<Vec<(String, String)>, StoreError> {
        let statement = format!(
            "SELECT name, value FROM marks WHERE session_id = ?1 AND name > ?2 AND name < ?3 ORDER BY name LIMIT {}",
            Query::PAGE / 10
        );
        let rows = self.sql.rows(&statement, &[group.id().into(), after.into(), before.into()])?;
        Ok(rows.into_iter().map(|mut row| (row.text(), row.text())).collect())
    }
}
