//! Listing the inventory.

use serde::{Deserialize, Serialize};

use super::{Actor, Operation, OperatorError};
use crate::Store;
use crate::inventory::Agent;
use crate::keys::Role;
use crate::store::Group;

/// Lists a page of agents.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ListInventory {
    /// The `next` of the page before.
    pub after: String,
}

/// Some agents, each with the parts that it has now.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct InventoryPage {
    /// The agents.
    pub agents: Vec<Agent>,
    /// Where the next page begins. An empty page has none.
    pub next: Option<String>,
}

impl Operation for ListInventory {
    const NAME: &'static str = "inventory";
    const ROLE: Role = Role::Reader;
    type Output = InventoryPage;

    fn perform(self, store: &Store, _: &Actor) -> Result<InventoryPage, OperatorError> {
        // The names are hashes in hex.
        let marks = store.read(|tx| tx.shared_marks(Group::Inventory, &self.after, "z"))?;
        let mut agents = marks.iter().map(|(_, text)| Agent::parse(text)).collect::<Result<Vec<_>, _>>()?;
        agents.iter_mut().for_each(|agent| agent.components.retain(|part| !part.is_gone));
        Ok(InventoryPage { agents, next: marks.last().map(|(name, _)| name.clone()) })
    }
}
