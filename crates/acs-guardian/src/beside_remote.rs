//! The policy of a local Guardian whose hooks use a remote one: the rules on this machine, and nothing else.

use std::sync::Arc;

use acs_policy::{Overrides, Policy, Principal, Rules, Sources, Step, Verdict};

use crate::StartError;

pub(crate) struct BesideRemote(Rules);

impl BesideRemote {
    /// Whether groups can be named is the remote Guardian's matter, so no file is refused for naming one.
    pub(crate) fn open(sources: Sources) -> Result<Self, StartError> {
        let principal_fields = vec!["id".to_owned(), "groups".to_owned()];
        let rules = Rules::open(Sources { principal_fields, ..sources });
        rules.map(Self).map_err(|error| StartError::Policy(error.to_string()))
    }
}

impl Policy for BesideRemote {
    /// Where the remote Guardian has not named the groups, every group's stop applies, and no group's allow.
    fn decide(&self, step: &Step<'_>) -> Verdict {
        let actor = step.context.actor.as_ref();
        let groups = actor.and_then(|actor| actor.groups.clone());
        let principal = Principal {
            id: actor.map_or_else(acs_config::os::user_name, |actor| actor.principal.clone()),
            groups_unreadable: groups.is_none(),
            groups: groups.unwrap_or_default(),
            ..Principal::default()
        };
        let mut step = *step;
        step.principal = Some(&principal);
        step.environment = actor.map_or(step.environment, |actor| &actor.environment);
        self.0.decide(&step)
    }

    fn hash(&self) -> Arc<str> {
        self.0.hash()
    }

    fn problem(&self) -> Option<String> {
        self.0.problem()
    }

    fn observes(&self) -> bool {
        self.0.observes()
    }

    fn overrides(&self) -> Overrides {
        self.0.overrides()
    }
}
