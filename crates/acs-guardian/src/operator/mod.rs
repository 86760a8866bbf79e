//! What people do to a Guardian's records. Each operation runs the same on a store that the person
//! can open and behind the HTTP API.

mod allows;
mod answer;
mod approvals;
mod asker;
mod call;
mod call_counts;
mod device_info;
mod devices;
mod effects;
mod inventory;
mod invites;
mod names;
mod offboard;
mod operation;
mod overview;
mod pause;
mod records;
mod remote;
mod story;
mod tokens;
mod undo;
mod verify;

pub use allows::{Allow, LastStop, RemoveAllow, Waiver, waiver_of};
pub use approvals::{Approve, Deny, ListApprovals};
pub use call::{CallStory, ReadCall};
pub use call_counts::{CallCounts, CountCalls};
pub use device_info::{AgentInfo, DeviceInfo, DeviceState};
pub use devices::{ConfirmDevice, ListDevices, RevokeDevice, RotatePolicyKey};
pub use effects::{ListEffects, Resolve};
pub use inventory::{InventoryPage, ListInventory};
pub use invites::{InviteInfo, ListInvites, MakeInvite, WithdrawInvite};
pub use offboard::{Offboard, Offboarding, Reinstate};
pub use operation::{Actor, Operation, OperatorError};
pub use overview::{Overview, ReadOverview};
pub use pause::{Pause, PauseState};
pub use records::{CountRecords, Listed};
pub use remote::Remote;
use serde_json::Value;
pub use story::{CallOutcome, LogEntry, LogPage, ReadLog};
pub use tokens::{ListTokens, MakeToken, RevokeToken};
pub use undo::{NoteUndo, UndoOutcome};
pub use verify::Verify;

use crate::keys::Keyring;
use crate::{Query, Store};

/// Where an operator works.
pub enum OperatorClient {
    /// On a store.
    Store(Store, Actor),
    /// Through a Guardian's API.
    Remote(Remote),
    /// Through the API of the Guardian in this process.
    Within(Box<Api>),
}

/// Takes an operation's name and its JSON, and gives its output.
pub type Api = dyn Fn(&str, &[u8]) -> Result<Value, OperatorError> + Send + Sync;

impl OperatorClient {
    /// Does `operation` there.
    ///
    /// # Errors
    /// It is refused, or the store or the Guardian fails.
    pub fn perform<O: Operation>(&self, operation: O) -> Result<O::Output, OperatorError> {
        match self {
            Self::Store(store, actor) => operation.perform(store, actor),
            Self::Remote(remote) => remote.perform(&operation),
            Self::Within(api) => {
                let output = api(O::NAME, acs_core::json::to_value(&operation).to_string().as_bytes())?;
                serde_json::from_value(output).map_err(|error| OperatorError::Remote(error.to_string()))
            }
        }
    }
}

/// Runs the operation of the API that is called `name`. A pause is not among them.
pub(crate) fn dispatch(
    name: &str,
    body: &[u8],
    store: &Store,
    keys: &Keyring,
    actor: &Actor,
) -> Result<Value, OperatorError> {
    fn parse<O: Operation>(body: &[u8]) -> Result<O, OperatorError> {
        let parsed = serde_json::from_slice::<O>(if body.is_empty() { b"{}" } else { body });
        parsed.map_err(|error| OperatorError::Invalid(format!("the request is invalid: {error}")))
    }
    fn run<O: Operation>(body: &[u8], store: &Store, actor: &Actor) -> Result<Value, OperatorError> {
        actor.check_role(O::ROLE)?;
        parse::<O>(body)?.perform(store, actor).map(|output| acs_core::json::to_value(&output))
    }
    let run = match name {
        ListApprovals::NAME => {
            let listed = parse::<ListApprovals>(body)?.list(store, |approval| keys.has_revoked(approval))?;
            return Ok(acs_core::json::to_value(&listed));
        }
        Offboard::NAME | Reinstate::NAME => {
            let run = if name == Offboard::NAME { run::<Offboard> } else { run::<Reinstate> };
            let output = run(body, store, actor)?;
            keys.read_offboarded(store)?;
            return Ok(output);
        }
        Approve::NAME => run::<Approve>,
        Deny::NAME => run::<Deny>,
        LastStop::NAME => run::<LastStop>,
        Allow::NAME => run::<Allow>,
        RemoveAllow::NAME => run::<RemoveAllow>,
        ReadLog::NAME => run::<ReadLog>,
        ReadCall::NAME => run::<ReadCall>,
        ReadOverview::NAME => run::<ReadOverview>,
        CountCalls::NAME => run::<CountCalls>,
        ListEffects::NAME => run::<ListEffects>,
        ListInventory::NAME => run::<ListInventory>,
        Resolve::NAME => run::<Resolve>,
        Query::NAME => run::<Query>,
        CountRecords::NAME => run::<CountRecords>,
        Verify::NAME => run::<Verify>,
        MakeInvite::NAME => run::<MakeInvite>,
        ListInvites::NAME => run::<ListInvites>,
        WithdrawInvite::NAME => run::<WithdrawInvite>,
        ListDevices::NAME => run::<ListDevices>,
        ConfirmDevice::NAME => run::<ConfirmDevice>,
        RevokeDevice::NAME => run::<RevokeDevice>,
        RotatePolicyKey::NAME => run::<RotatePolicyKey>,
        MakeToken::NAME => run::<MakeToken>,
        ListTokens::NAME => run::<ListTokens>,
        RevokeToken::NAME => run::<RevokeToken>,
        _ => return Err(OperatorError::NotFound("there is no such operation".into())),
    };
    run(body, store, actor)
}
