//! The policy of an enrolled device: its company's rules above those on the machine. It follows each new bundle.

use std::sync::Arc;

use acs_config::file::Version;
use acs_policy::{CompanyRules, LoadError, Overrides, Policy, Principal, Rules, Sources, Step, Verdict};
use acs_trace::log;
use parking_lot::RwLock;

use super::membership::Membership;
use crate::fleet::identity::DeviceIdentity;

pub(crate) struct EnrolledPolicy {
    pub(super) membership: Membership,
    sources: Sources,
    loaded: RwLock<Arc<Loaded>>,
}

/// The rules under one bundle.
#[derive(Clone)]
struct Loaded {
    /// That of the enrolment, from before it was read.
    version: Option<Version>,
    rules: Arc<Rules>,
    has_bundle: bool,
    identity: Arc<DeviceIdentity>,
    principal: Principal,
    environment: Option<String>,
}

/// The policy after one look at its files.
struct Current<P> {
    loaded: Arc<Loaded>,
    rules: P,
}

impl EnrolledPolicy {
    /// `sources` are the rules on this machine.
    pub(crate) fn open(membership: Membership, sources: Sources) -> Result<Self, LoadError> {
        let loaded = RwLock::new(Arc::new(Loaded::read(&membership, &sources)?));
        Ok(Self { membership, sources, loaded })
    }

    pub(crate) fn identity(&self) -> Arc<DeviceIdentity> {
        self.loaded.read().identity.clone()
    }

    pub(super) fn has_bundle(&self) -> bool {
        self.loaded.read().has_bundle
    }

    /// Takes in a new bundle, if there is one. No call waits for another's compiling.
    fn refreshed(&self) -> Arc<Loaded> {
        let version = self.membership.files.version();
        let earlier = self.loaded.read().clone();
        if earlier.version == version {
            return earlier;
        }
        let read = Loaded::read(&self.membership, &self.sources);
        let loaded = Arc::new(match read.inspect_err(|error| log!(WARN, "policy_problem", "{error}")) {
            Ok(loaded) if loaded.has_bundle || !earlier.has_bundle => loaded,
            // Someone has removed or damaged the files.
            _ => Loaded { version, ..Loaded::clone(&earlier) },
        });
        *self.loaded.write() = loaded.clone();
        loaded
    }

    fn current(&self) -> impl Policy + use<> {
        let loaded = self.refreshed();
        Current { rules: loaded.rules.clone().into_current(), loaded }
    }
}

impl Loaded {
    fn read(membership: &Membership, sources: &Sources) -> Result<Self, LoadError> {
        let version = membership.files.version();
        let standing = membership.standing();
        Ok(Self {
            version,
            has_bundle: matches!(standing.rules, CompanyRules::InForce { .. }),
            rules: Arc::new(Rules::open(Sources { company: Some(standing.rules), ..sources.clone() })?),
            principal: standing.identity.principal(),
            identity: Arc::new(standing.identity),
            environment: standing.bundle.map(|bundle| bundle.environment),
        })
    }
}

impl Policy for EnrolledPolicy {
    fn decide(&self, step: &Step<'_>) -> Verdict {
        self.current().decide(step)
    }

    fn hash(&self) -> Arc<str> {
        self.current().hash()
    }

    fn as_of_now(&self) -> Option<Box<dyn Policy + '_>> {
        Some(Box::new(self.current()))
    }

    fn problem(&self) -> Option<String> {
        self.current().problem()
    }

    fn observes(&self) -> bool {
        self.current().observes()
    }

    fn overrides(&self) -> Overrides {
        self.current().overrides()
    }
}

impl<P: Policy> Policy for Current<P> {
    /// The bundle says who acts and where, whatever the user's config does.
    fn decide(&self, step: &Step<'_>) -> Verdict {
        let mut step = *step;
        step.principal = Some(&self.loaded.principal);
        step.environment = self.loaded.environment.as_deref().unwrap_or(step.environment);
        self.rules.decide(&step)
    }

    fn hash(&self) -> Arc<str> {
        self.rules.hash()
    }

    fn problem(&self) -> Option<String> {
        self.rules.problem()
    }

    fn observes(&self) -> bool {
        self.rules.observes()
    }

    fn overrides(&self) -> Overrides {
        self.rules.overrides()
    }
}
