//! A policy made of the built-in rules and an ordered list of layers. No file is read here.

use std::ptr;
use std::sync::Arc;

use acs_core::canonical;
use serde_json::{Value, json};

use super::findings::Origin;
use super::layer::{Layer, Role};
use super::sources::Keeper;
use crate::builtin::catalog::{self, Builtin};
use crate::custom::{Mode, RulesFile};
use crate::policy::Overrides;

/// The hashes of the code and the tables that read a call, find its facts and judge them.
const BUILT_IN: [&str; 3] = [acs_core::call::SOURCE_HASH, acs_shell::SOURCE_HASH, env!("SOURCE_HASH")];

/// The policy at one moment.
#[derive(Clone, Default)]
pub(super) struct Compiled {
    /// The one with most authority comes first. Later ones only tighten.
    pub(super) layers: Vec<Layer>,
    pub(super) hash: Arc<str>,
    setup: Setup,
}

/// What a policy depends on beside its layers.
#[derive(Clone, Copy, Default)]
pub(super) struct Setup {
    /// Whether IT manages this machine, so that only IT's layers may loosen.
    pub(super) is_managed: bool,
    /// Whether the built-in rules are off, except those that protect the gate.
    pub(super) is_gate_only: bool,
    /// Whether a remote Guardian has the built-in rules and the effects, and only people's rules are left here.
    pub(super) is_beside_remote: bool,
    /// Whether a user has enrolled a managed machine with a Guardian of their own choice.
    pub(super) company_only_tightens: bool,
    /// Whether the company's rules are yet to come, as opposed to lost.
    pub(super) awaits_company: bool,
}

impl Compiled {
    pub(super) fn new(layers: Vec<Layer>, setup: Setup) -> Self {
        let mut policy = Self { layers, hash: Arc::default(), setup };
        policy.hash = policy.hash_with(BUILT_IN).into();
        policy
    }

    /// Whether `layer` is the one that may loosen the built-in rules.
    pub(super) fn may_loosen(&self, layer: &Layer) -> bool {
        self.authority().is_some_and(|authority| ptr::eq(authority, layer))
    }

    /// Whose observe mode is on.
    pub(super) fn observer(&self) -> Option<Origin> {
        let authority = self.authority()?;
        let is_asked_for = authority.toml()?.mode == Some(Mode::Observe);
        let is_refused = self.files().any(|file| file.mode == Some(Mode::Enforce));
        // The edit that broke the file may have been meant to end it.
        let is_broken = authority.fault.is_some();
        (is_asked_for && !is_refused && !is_broken).then(|| authority.keeper.into())
    }

    pub(super) fn enables(&self, rule: &Builtin) -> bool {
        // To turn a rule on only tightens, so any file may.
        let is_enabled = self.files().any(|file| file.enables(rule.id));
        if self.is_beside_remote() {
            return is_enabled && rule.is_off_by_default();
        }
        let is_dropped = self.setup.is_gate_only && !rule.is_about_gate();
        let is_disabled = self.authority().and_then(Layer::toml).is_some_and(|file| file.disables(rule.id));
        let is_on_by_default = !rule.is_off_by_default() && !is_dropped && !is_disabled;
        rule.protects_gate() || is_on_by_default || is_enabled
    }

    /// The same for a call in these `projects`, whose files may turn rules on too.
    pub(super) fn enables_in(&self, projects: &[Layer], rule: &Builtin) -> bool {
        self.enables(rule) || projects.iter().filter_map(Layer::toml).any(|file| file.enables(rule.id))
    }

    pub(super) fn is_beside_remote(&self) -> bool {
        self.setup.is_beside_remote
    }

    pub(super) fn awaits_company(&self) -> bool {
        self.setup.awaits_company
    }

    pub(super) fn overrides(&self) -> Overrides {
        Overrides {
            waivers: self.files().all(|file| file.allow_waivers != Some(false)),
            pause: self.files().all(|file| file.allow_pause != Some(false)),
        }
    }

    /// The first file of rules. On a managed machine that is never the user's.
    fn authority(&self) -> Option<&Layer> {
        let only_tightens = |layer: &Layer| layer.role == Role::Company && self.setup.company_only_tightens;
        let first = self.layers.iter().find(|layer| layer.toml().is_some() && !only_tightens(layer))?;
        (first.keeper == Keeper::It || !self.setup.is_managed).then_some(first)
    }

    fn files(&self) -> impl Iterator<Item = &RulesFile> {
        self.layers.iter().filter_map(Layer::toml)
    }

    fn hash_with(&self, built_in: [&str; 3]) -> String {
        let enabled: Vec<&str> = catalog::ALL.iter().filter(|rule| self.enables(rule)).map(|rule| rule.id).collect();
        let hashed_part = |layer: &Layer| Some(json!([layer.role.policy_id(), layer.content.as_ref()?.hashed_part()]));
        let layers: Vec<Value> = self.layers.iter().filter_map(hashed_part).collect();
        canonical::hash(&json!([built_in, enabled, self.setup.is_managed, layers]))
    }
}

#[cfg(test)]
mod tests {
    use super::super::layer::Content;
    use super::*;

    const DISABLES_CLEAN: &str = r#"disable = ["git.clean"]"#;

    fn compile(is_managed: bool, texts: &[(Keeper, &str)]) -> Compiled {
        let layer = |(keeper, text): &(Keeper, &str)| {
            let rules = RulesFile::parse("rules.toml", text, &[]).unwrap();
            let content = Content::Toml { text: (*text).to_owned(), rules };
            Layer { content: Some(Arc::new(content)), ..Layer::empty(Role::User, *keeper) }
        };
        Compiled::new(texts.iter().map(layer).collect(), Setup { is_managed, ..Setup::default() })
    }

    #[test]
    fn of_any_number_of_layers_only_the_first_loosens_and_each_tightens() {
        use Keeper::{It, User};
        let asks_about_clean = |policy: Compiled| policy.enables(&catalog::GIT_CLEAN);
        assert!(!asks_about_clean(compile(false, &[(User, DISABLES_CLEAN), (User, "")])));
        assert!(asks_about_clean(compile(false, &[(User, ""), (User, DISABLES_CLEAN)])));
        assert!(asks_about_clean(compile(true, &[(User, DISABLES_CLEAN)])));
        assert!(!asks_about_clean(compile(true, &[(It, DISABLES_CLEAN), (It, ""), (User, "")])));

        let observing = (It, r#"mode = "observe""#);
        assert_eq!(compile(true, &[observing, (It, ""), (User, "")]).observer(), Some(Origin::It));
        let strict = compile(true, &[observing, (It, "allow_pause = false"), (User, r#"mode = "enforce""#)]);
        assert_eq!((strict.observer(), strict.overrides().pause), (None, false));
    }

    #[test]
    fn the_hash_covers_each_layer_their_order_and_the_built_in_tables() {
        let layers = [(Keeper::User, "# a"), (Keeper::User, "# b")];
        let policy = compile(false, &layers);
        assert_eq!(policy.hash, compile(false, &layers).hash);
        assert_ne!(policy.hash, compile(false, &layers[..1]).hash);
        assert_ne!(policy.hash, compile(false, &[layers[1], layers[0]]).hash);
        for changed in 0..BUILT_IN.len() {
            let mut other_build = BUILT_IN;
            other_build[changed] = "another";
            assert_ne!(*policy.hash, policy.hash_with(other_build));
        }
    }
}
