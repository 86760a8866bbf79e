//! What the policy says to one call on this machine. Nothing is run and nothing is recorded.

use std::sync::Arc;
use std::time::{Duration, Instant};

use acs_config::Config;
use acs_core::call::ToolCall;
use acs_core::{CallContext, Method};
use acs_disk::Inspector;
use acs_guardian::fleet::Membership;
use acs_guardian::local;
use acs_policy::{Policy, Rules, Sources, Step, Verdict};
use acs_shell::{Disk, Facts};

use crate::call::Described;

const TIME_TO_LOOK: Duration = Duration::from_secs(5);

pub(crate) struct Trial {
    pub(crate) verdict: Verdict,
    pub(crate) facts: Facts,
    /// The work that would be saved first.
    pub(crate) saved: Vec<String>,
    /// How a pause or a waiver would change the verdict.
    pub(crate) notes: Vec<String>,
}

impl Trial {
    /// Unless it `looks`, the call is judged by its text alone.
    pub(crate) fn run(
        config: &Config,
        rules: &Rules,
        call: &Described,
        looks: bool,
        is_beside_remote: bool,
    ) -> anyhow::Result<Self> {
        let Described { payload, context } = call;
        let look = Inspector::of(config).filter(|_| looks && config.hook.url.is_empty());
        let look = look.map(|inspector| Arc::new(inspector.look_alone(Instant::now() + TIME_TO_LOOK)));
        let disk = look.clone().map(|look| look as Arc<dyn Disk>);
        let mut step = Step::new(Method::ToolCallRequest, payload, context);
        step.disk = disk.as_ref();
        let environment = crate::rule_source::environment(config);
        step.environment = &environment;
        let owner = Membership::of(config).map(|membership| membership.actor().0);
        step.principal = owner.as_ref();
        let mut verdict = if is_beside_remote { beside_remote(config, &step, looks)? } else { rules.decide(&step) };
        if look.as_ref().is_some_and(|look| !look.rehearse_save(Instant::now() + TIME_TO_LOOK)) {
            verdict = rules.decide(&step);
        }
        let saved = look.filter(|look| !look.leaves_work_unsaved() && config.guardian.undo != Some(false));
        let saved = saved.map(|look| look.notable_work()).unwrap_or_default();
        let facts = rules.facts(ToolCall::read(payload, context), step.disk);
        let notes = crate::lifted::notes(config, rules.overrides(), ToolCall::read(payload, context), &verdict);
        Ok(Self { verdict, facts, saved, notes })
    }
}

/// What a remote Guardian with only the built-in rules would answer, once the rules on this machine have had their say.
fn beside_remote(config: &Config, step: &Step<'_>, looks: bool) -> anyhow::Result<Verdict> {
    let context = CallContext { actor: acs_client::local_rules::last_actor(config), ..step.context.clone() };
    let look =
        Inspector::of(config).filter(|_| looks).map(|inspector| inspector.look_alone(Instant::now() + TIME_TO_LOOK));
    let disk = look.map(|look| Arc::new(look) as Arc<dyn Disk>);
    let mut local_step = *step;
    local_step.context = &context;
    local_step.disk = disk.as_ref();
    let findings = local::rules_beside_remote(config)?.decide(&local_step).to_local_findings();
    Ok(Rules::open(Sources::default())?.decide(step).with_local_findings(&findings))
}
