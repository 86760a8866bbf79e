//! The versions of AGT's manifest that we read.

use super::section::Section;
use crate::rego::Fault;

pub(super) const KEY: &str = "agent_control_specification_version";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Version {
    /// `0.3.1-beta`
    V0_3,
    /// `0.4.0-alpha.1`. It has a new name for the target, and spells a warning and an escalation in a second way.
    V0_4,
}

impl Version {
    pub(super) fn of(manifest: &Section<'_>) -> Result<Self, Fault> {
        let section = manifest.get(KEY);
        let label = section.text()?;
        match label.split('-').next() {
            Some("0.3.1") => Ok(Self::V0_3),
            Some("0.4.0") => Ok(Self::V0_4),
            _ => Err(section.fault(format!("is {label:?}; only \"0.3.1-beta\" and \"0.4.0-alpha.1\" are supported"))),
        }
    }

    /// The root of a path into the policy's target.
    pub(super) fn target_root(self) -> &'static str {
        match self {
            Self::V0_3 => "$policy_target",
            Self::V0_4 => "$target",
        }
    }
}
