//! The doctor's look at the rules on this machine: IT's, the user's, and those of the project that it is run in.

use acs_config::Config;
use acs_guardian::local;
use acs_install::Report;
use acs_policy::{Policy, Rules, Sources};

use crate::{call, rule_source};

const SUBJECT: &str = "Rules";

pub(crate) fn add_to(report: &mut Report) {
    // IT's hooks go by IT's config. A config that does not load is reported with the Guardian.
    let Ok(config) = Config::load(Some(&Config::managed_path())).or_else(|_| Config::load(None)) else { return };
    let Ok(context) = call::context(&config) else { return };
    let is_remote = !config.hook.url.is_empty();
    if is_remote && !acs_client::local_rules::has_local_rules(&config, &context) {
        return;
    }
    let sources = if is_remote {
        Sources { principal_fields: vec!["id".into(), "groups".into()], ..local::rule_sources(&config.beside_remote()) }
    } else {
        Sources { principal_fields: local::principal_fields(&config.guardian), ..local::rule_sources(&config) }
    };
    let opened = Rules::open(Sources { saves_last_good: false, ..sources });
    let problem = opened.as_ref().map_or_else(|error| Some(error.to_string()), Rules::problem);
    match problem {
        // The local Guardian has reported that itself.
        _ if !is_remote => {}
        Some(problem) => report.fail(SUBJECT, problem).remedy("mend the file; the change applies at once"),
        None => {
            report.ok(SUBJECT, "the rules on this machine load, and can make the remote Guardian's answers stricter")
        }
    }
    let Ok(rules) = opened else { return };
    if let Err(error) = rules.list(&context) {
        report.fail(SUBJECT, error).remedy("mend the file; until then, every call in this project asks");
    }
    for warning in rules.warnings(&context, &rule_source::environment(&config)) {
        report.warn(SUBJECT, warning);
    }
}
