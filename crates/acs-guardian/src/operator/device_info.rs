//! A device as it is listed, and what about it needs someone's attention.

use std::time::Duration;

use acs_core::Timestamp;
use serde::{Deserialize, Serialize};

use crate::fleet::AgentReport;
use crate::fleet::server::{Device, Ended};

/// A device is stale once it has been silent this long, unless a listing says otherwise.
pub(super) const STALE_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);

/// One account on one machine. All from `version` on is what it last said of itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// `dev_` and hex digits.
    pub id: String,
    /// Whose it is.
    pub owner: String,
    /// Whether an admin or the identity provider has named that owner.
    pub verified: bool,
    /// The owner's groups.
    pub groups: Vec<String>,
    /// `LOGIN@HOST`, as it named itself.
    pub machine: String,
    /// Whether it is in the fleet, and in touch.
    pub state: DeviceState,
    /// When it enrolled.
    pub enrolled: Timestamp,
    /// When it last uploaded or reported.
    pub last_seen: Timestamp,
    /// How many gaps its record has.
    pub gaps: u64,
    /// How many times steps ran there with no decision.
    pub ungated_windows: u64,
    /// Its release of `acs`.
    pub version: String,
    /// Its operating system.
    pub platform: String,
    /// The hash of the company's policy that it has.
    pub policy: Option<String>,
    /// Whether that is the latest.
    pub policy_is_current: bool,
    /// The coding agents on it.
    pub agents: Vec<AgentInfo>,
    /// Whether one of them is not gated.
    pub ungated: bool,
    /// What it says is wrong, such as a bundle that it refused.
    pub problems: Vec<String>,
}

/// Whether a device is in the fleet, and in touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeviceState {
    /// It has been heard from lately.
    Active,
    /// It has not.
    Stale,
    /// An admin has ended its credential.
    Revoked,
    /// Its user has run `acs enroll --leave`.
    Left,
}

/// A coding agent on a device.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AgentInfo {
    /// Its name in `acs install`.
    pub id: String,
    /// Whether its hook is wired.
    pub gated: bool,
    /// `gated`, `ungated`, `paused` or `observing`.
    pub state: String,
    /// What is wrong with its hook.
    pub problem: Option<String>,
}

impl DeviceState {
    /// The word in listings.
    #[must_use]
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Stale => "stale",
            Self::Revoked => "revoked",
            Self::Left => "left",
        }
    }
}

impl DeviceInfo {
    /// `policy` is the hash of the company's latest.
    pub(super) fn of(id: String, device: Device, policy: Option<&str>, stale_after: Duration) -> Self {
        let now = acs_config::now();
        let report = device.report;
        let is_paused = report.paused_until.is_some_and(|until| now < until);
        let agent = |AgentReport { id, gated, problem }| {
            let state = match gated {
                false => "ungated",
                true if report.is_observing => "observing",
                true if is_paused => "paused",
                true => "gated",
            };
            AgentInfo { id, gated, state: state.to_owned(), problem }
        };
        let agents: Vec<AgentInfo> = report.agents.into_iter().map(agent).collect();
        Self {
            id,
            owner: device.identity.owner,
            verified: device.identity.is_verified,
            groups: device.identity.groups.unwrap_or_default(),
            machine: device.claim,
            state: match device.ended {
                Some(Ended::Revoked) => DeviceState::Revoked,
                Some(Ended::Left) => DeviceState::Left,
                None if now.since(device.last_seen) >= stale_after => DeviceState::Stale,
                None => DeviceState::Active,
            },
            enrolled: device.enrolled,
            last_seen: device.last_seen,
            gaps: device.gaps,
            ungated_windows: device.ungated_windows,
            version: report.version,
            platform: report.platform,
            policy_is_current: report.policy.is_some() && report.policy.as_deref() == policy,
            policy: report.policy,
            ungated: agents.iter().any(|agent| !agent.gated),
            agents,
            problems: report.problems,
        }
    }

    /// Whether its credential still works.
    #[must_use]
    pub fn is_in_fleet(&self) -> bool {
        matches!(self.state, DeviceState::Active | DeviceState::Stale)
    }

    /// A line for each thing about it that someone should look into.
    #[must_use]
    pub fn concerns(&self) -> Vec<String> {
        let mut concerns = Vec::new();
        if self.gaps > 0 {
            concerns.push(format!("its record has {} gap(s)", self.gaps));
        }
        if !self.is_in_fleet() {
            return concerns;
        }
        for agent in self.agents.iter().filter(|agent| !agent.gated) {
            concerns.push(format!("{} is ungated: {}", agent.id, agent.problem.as_deref().unwrap_or("it has no hook")));
        }
        if self.ungated_windows > 0 {
            concerns.push(format!("steps have run with no decision, in {} window(s)", self.ungated_windows));
        }
        concerns.extend(self.problems.iter().cloned());
        concerns
    }
}
