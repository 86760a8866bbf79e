//! One receipt, with all that belongs to its call.

use std::collections::HashSet;

use acs_core::Receipt;
use serde::{Deserialize, Serialize};

use super::story::{LogEntry, complete};
use super::{Actor, Listed, Operation, OperatorError};
use crate::keys::Role;
use crate::store::Tx;
use crate::{Approval, Query, Store, StoreError};

/// How many of its session's records before a receipt are searched. The rest of a page lies after it.
const LOOK_BACK: u64 = 300;

/// Reads the story of one receipt.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReadCall {
    /// Its place in the store.
    pub position: i64,
}

/// A receipt, and what came before and after it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CallStory {
    /// The receipt, and what became of its call.
    pub entry: LogEntry,
    /// Its approval, if this store has that.
    pub approval: Option<Approval>,
    /// The receipts in its session of the same call and approval, itself among them: the ask, the answer, the retry
    /// and the result. Oldest first.
    pub steps: Vec<Listed>,
}

impl Operation for ReadCall {
    const NAME: &'static str = "call";
    const ROLE: Role = Role::Reader;
    type Output = CallStory;

    fn perform(self, store: &Store, _: &Actor) -> Result<CallStory, OperatorError> {
        let position = self.position;
        let query = Query {
            after: Some(position.saturating_sub(1)),
            before: Some(position.saturating_add(1)),
            ..Query::default()
        };
        store.read(|tx| {
            let missing = || OperatorError::NotFound("there is no such receipt; it may have been pruned".into());
            let record = tx.records(&query)?.pop().ok_or_else(missing)?;
            let mut entry = LogEntry::new(position, record.parse_or_stand_in());
            complete(tx, &record.session_id, vec![&mut entry])?;
            let mut approval = entry.receipt.approval.as_ref().map(|id| tx.approval(id)).transpose()?.flatten();
            approval.iter_mut().for_each(|approval| approval.state = approval.state_at(acs_config::now()));
            Ok(CallStory { steps: steps_of(tx, &record.session_id, &entry.receipt)?, approval, entry })
        })
    }
}

fn steps_of(tx: &mut Tx<'_>, session: &str, receipt: &Receipt) -> Result<Vec<Listed>, StoreError> {
    let records = tx.session_records(session, (receipt.seq.saturating_sub(LOOK_BACK).cast_signed(), i64::MAX))?;
    let mut steps: Vec<Listed> = records
        .iter()
        .map(|record| Listed { position: record.position, receipt: record.parse_or_stand_in() })
        .collect();
    let mut ids: HashSet<String> = ids_in(receipt).collect();
    // A result names its request, that names its approval, and the approval's other requests have results too.
    for _ in 0..3 {
        let linked = steps.iter().filter(|step| ids_in(&step.receipt).any(|id| ids.contains(&id)));
        let more: Vec<String> = linked.flat_map(|step| ids_in(&step.receipt)).collect();
        ids.extend(more);
    }
    steps.retain(|step| step.receipt.seq == receipt.seq || ids_in(&step.receipt).any(|id| ids.contains(&id)));
    Ok(steps)
}

/// The ids by which a receipt is tied to others. A waiver's is left out, since it covers calls that are not one.
fn ids_in(receipt: &Receipt) -> impl Iterator<Item = String> {
    let is_waived =
        receipt.findings.iter().flatten().any(|finding| finding == acs_core::receipt::Note::Waived.as_str());
    let requests = [&receipt.request_id, &receipt.request_id_ref, &receipt.repeat_of, &receipt.forwarded];
    requests
        .into_iter()
        .flatten()
        .chain(receipt.approval.iter().filter(move |_| !is_waived))
        .map(|id| id.to_lowercase())
}
