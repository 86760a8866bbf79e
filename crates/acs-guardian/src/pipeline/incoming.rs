//! What is known of a step before the policy or the store is asked.

use std::sync::Arc;
use std::time::Instant;

use acs_core::call::ToolCall;
use acs_core::{CallContext, Envelope, Method, Ungated, mcp};
use acs_policy::Principal;
use serde_json::Value;

use super::arrival::Arrival;
use super::caller::Caller;
use super::wrapped::Wrapped;
use crate::action::Action;
use crate::fleet::DeviceIdentity;
use crate::identity::NoPrincipal;
use crate::keys::Keyring;
use crate::schemas::Validators;
use crate::settings::Settings;

/// Ends the stored id of a session that an unsigned client opened. Under a name of its own, such a session cannot
/// take the place of a signed one that comes later.
const UNSIGNED_SUFFIX: &str = "+unsigned";

/// An authenticated step, with the parts of the Guardian that its transaction needs. The policy is not among them,
/// so it cannot run under the store's lock.
pub(super) struct Incoming {
    pub(super) caller: Arc<Caller>,
    /// What it is decided as. For a wrapped call, that is a tool step.
    pub(super) method: Method,
    pub(super) wrapped: Option<Wrapped>,
    pub(super) context: CallContext,
    pub(super) principal: Result<Principal, NoPrincipal>,
    /// Whether several people may be this principal: the owner of a key that a fleet shares, or a listening proxy.
    pub(super) may_share_principal: bool,
    /// The enrolled device that it comes from, or that this Guardian runs on.
    pub(super) device: Option<Arc<DeviceIdentity>>,
    /// What stands for any other machine.
    pub(super) host_id: Option<Arc<str>>,
    pub(super) arrival: Arrival,
    /// The stretches in which the client let steps run with no decision.
    pub(super) windows: Vec<Ungated>,
    pub(super) settings: Arc<Settings>,
    pub(super) keys: Arc<Keyring>,
    pub(super) validators: Arc<Validators>,
}

impl Incoming {
    pub(super) fn envelope(&self) -> &Envelope {
        self.caller.envelope()
    }

    /// The payload that goes with [`method`](Self::method).
    pub(super) fn payload(&self) -> &Value {
        self.wrapped.as_ref().and_then(|wrapped| wrapped.payload.as_ref()).unwrap_or(self.envelope().payload())
    }

    /// The method's name in receipts.
    pub(super) fn method_name(&self) -> String {
        mcp::method_of(self.envelope().method()).map_or_else(|| self.method.to_string(), mcp::wire_name)
    }

    /// The call, if this step is a valid `steps/toolCallRequest`.
    pub(super) fn action(&self) -> Action<'_> {
        Action::new(ToolCall::read(self.payload(), &self.context))
    }

    /// Whether this is the local Guardian of an enrolled device.
    pub(super) fn is_on_enrolled_device(&self) -> bool {
        self.settings.local && self.device.is_some()
    }

    /// When this share of the time that the client waits has passed.
    pub(super) fn deadline(&self, share: f64) -> Instant {
        self.arrival.began + self.settings.timeout.mul_f64(share)
    }

    /// Empty if there is no principal, and the step is denied for that.
    pub(super) fn principal_id(&self) -> &str {
        self.principal.as_ref().map_or("", |principal| &principal.id)
    }

    /// The id under which the store keeps a signed session of this name.
    pub(super) fn signed_session_id(&self) -> String {
        self.caller.stored_id(self.envelope().session_id())
    }

    /// The id under which the store keeps this step's session.
    pub(super) fn stored_session_id(&self) -> String {
        let suffix = if self.caller.is_signed() { "" } else { UNSIGNED_SUFFIX };
        self.signed_session_id() + suffix
    }
}
