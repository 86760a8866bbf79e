//! How the gate stands for one user: whether it enforces, what people have lifted, and what it has done.

use acs_client::probe;
use acs_config::Config;
use acs_core::Timestamp;
use acs_disk::saves::Saves;
use acs_policy::{Overrides, Policy, Rules};
use serde::Serialize;

use crate::fleet::{DeviceStatus, Membership};
use crate::operator::{CallCounts, CountCalls, ListApprovals, OperatorClient, OperatorError, PauseState, Waiver};
use crate::{Approval, ApprovalState, local};

/// What the Guardian does with a call that a rule would stop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// It stops it.
    #[default]
    Enforcing,
    /// The rules say `mode = "observe"`.
    Observing,
    /// A person has run `acs pause`.
    Paused,
}

/// What people have set aside, as far as the rules let them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Lifted {
    /// When the pause ends, if there is one.
    pub paused_until: Option<Timestamp>,
    /// The approvals whose waivers are in force.
    pub waivers: Vec<Approval>,
}

/// The Guardian's side of `acs status`.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// Whether it enforces.
    pub mode: Mode,
    /// When the pause ends, if there is one.
    pub paused_until: Option<Timestamp>,
    /// What keeps it from working as it should.
    pub problems: Vec<String>,
    /// How it stands with its company's Guardian, if it is enrolled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub company: Option<DeviceStatus>,
    /// The waivers in force, with or without an end.
    pub waivers: Vec<Waiver>,
    /// The approvals that are open.
    pub waiting: Vec<Approval>,
    /// The calls of the day, if the record can be read.
    pub today: Option<CallCounts>,
    /// The size of the store, if it is a file here.
    pub store_bytes: Option<u64>,
    /// How many saves there are.
    pub saves: usize,
    /// Their size.
    pub saves_bytes: u64,
}

impl Lifted {
    /// Reads them where `operator` works. Only a local Guardian can be paused.
    ///
    /// # Errors
    /// The store or the Guardian fails.
    pub fn read(operator: &OperatorClient, allowed: Overrides) -> Result<Self, OperatorError> {
        let mut lifted = Self::default();
        if allowed.pause && matches!(operator, OperatorClient::Store(..)) {
            lifted.paused_until = operator.perform(PauseState)?;
        }
        if allowed.waivers {
            lifted.waivers = operator.perform(ListApprovals::waivers())?;
            lifted.waivers.retain(|waiver| waiver.waives_at(acs_config::now()));
        }
        Ok(lifted)
    }
}

impl Status {
    /// The status of the Guardian that `config` leads to. `operator` has its record, if there is one at hand, and
    /// `midnight` is when the user's day began. It starts no Guardian.
    #[must_use]
    pub fn of(config: &Config, operator: Option<&OperatorClient>, midnight: Timestamp) -> Self {
        let mut status = Self::default();
        let mut allowed = status.add_rules(config);
        status.company = Membership::of(config).map(|membership| membership.status());
        status.problems.extend(status.company.as_ref().and_then(|company| company.refusal.clone()));
        if !config.hook.url.is_empty() {
            // The rules on this machine still hold, but they do not set that Guardian's mode.
            status.mode = Mode::Enforcing;
            allowed = status.add_remote(config);
        }
        if let Some(Err(error)) = operator.map(|operator| status.add_record(operator, allowed, midnight)) {
            status.problems.push(error.to_string());
        }
        match Saves::of(config).list() {
            Ok(saves) => {
                status.saves = saves.len();
                status.saves_bytes = saves.iter().map(|save| save.size).sum();
            }
            Err(error) => status.problems.push(format!("the saves cannot be read: {error}")),
        }
        status
    }

    /// Whether it stops what its rules say.
    #[must_use]
    pub fn is_enforcing(&self) -> bool {
        self.mode == Mode::Enforcing && self.problems.is_empty()
    }

    fn add_rules(&mut self, config: &Config) -> Overrides {
        let mut sources = local::rule_sources(config);
        sources.saves_last_good = false;
        sources.principal_fields = vec!["id".to_owned(), "groups".to_owned()];
        match Rules::open(sources) {
            Ok(rules) => {
                self.add_policy(rules.observes(), rules.problem());
                rules.overrides()
            }
            Err(error) => {
                self.add_policy(false, Some(error.to_string()));
                Overrides { waivers: true, pause: true }
            }
        }
    }

    fn add_remote(&mut self, config: &Config) -> Overrides {
        match probe::probe(config) {
            Ok(_) => {
                probe::health(config).into_iter().for_each(|one| self.add_policy(one.observing, one.policy_problem))
            }
            Err(fault) => self.problems.push(fault.to_string()),
        }
        Overrides { waivers: true, pause: false }
    }

    fn add_policy(&mut self, observes: bool, problem: Option<String>) {
        if observes {
            self.mode = Mode::Observing;
        }
        self.problems.extend(problem.map(|problem| format!("the rules do not load: {problem}")));
    }

    fn add_record(
        &mut self,
        operator: &OperatorClient,
        allowed: Overrides,
        midnight: Timestamp,
    ) -> Result<(), OperatorError> {
        if let OperatorClient::Store(store, _) = operator {
            self.store_bytes = store.size();
        }
        let Lifted { paused_until, waivers } = Lifted::read(operator, allowed)?;
        self.paused_until = paused_until;
        if paused_until.is_some() && self.mode == Mode::Enforcing {
            self.mode = Mode::Paused;
        }
        self.waivers = waivers.into_iter().map(Waiver::from).collect();
        self.waiting = operator.perform(ListApprovals::default())?;
        self.waiting.retain(|approval| approval.state == ApprovalState::Open);
        self.today = Some(operator.perform(CountCalls { since: midnight })?);
        Ok(())
    }
}
