//! What a managed tree takes along for its Guardian, and the test of that Guardian before anything is written.

use std::path::{Path, PathBuf};

use acs_client::probe;
use acs_config::Config;
use acs_config::os::{self, Access};

use crate::change::{self, Change};
use crate::config::{Fleet, GuardianChoice, NoPolicy, Remote};
use crate::error::Error;
use crate::programs::FileCopy;
use crate::report::Report;
use crate::target::Target;
use crate::work::CHECK_REMOTE;

const KEY_FILE: &str = "hmac.key";
const TOKEN_FILE: &str = "enroll.token";
/// A device looks for it beside the token.
const POLICY_FILE: &str = "fleet-policy.json";
const CA_FILE: &str = "ca.pem";

/// The key, the token and the certificates travel in the tree, so the config must name them there.
pub(crate) fn ship_files(guardian: &GuardianChoice, target: &Target) -> Result<(GuardianChoice, Vec<FileCopy>), Error> {
    let mut guardian = guardian.clone();
    let files = match &mut guardian {
        GuardianChoice::Remote(remote) => {
            vec![(remote.secret_file.as_mut(), KEY_FILE), (remote.ca_file.as_mut(), CA_FILE)]
        }
        GuardianChoice::Fleet(fleet) => {
            vec![(Some(&mut fleet.token_file), TOKEN_FILE), (fleet.ca_file.as_mut(), CA_FILE)]
        }
        GuardianChoice::AsConfigured | GuardianChoice::Local => Vec::new(),
    };
    let mut copies = Vec::new();
    for (file, name) in files {
        let Some(file) = file else { continue };
        let shipped = target.managed_file(name);
        copies.extend(FileCopy::if_different(file, &target.locate(&shipped), Access::Public)?);
        // Another system's whole path could not be read back here. A bare name starts at the config's folder.
        *file = if target.family() == os::FAMILY && name != TOKEN_FILE { shipped } else { name.into() };
    }
    Ok((guardian, copies))
}

/// Tries the Guardian, and for a fleet gives the change that ships its policy.
///
/// A refusal always stops the install. Silence stops only one that would gate this very machine, since a packaging
/// machine is often outside the Guardian's network.
pub(crate) fn try_guardian(
    guardian: &GuardianChoice,
    config: &Config,
    target: &Target,
    report: &mut Report,
) -> Result<Option<Change>, Error> {
    if let Err(error) = probe::check_urls(config) {
        report.fail("", format!("nothing was changed, because {error}")).remedy(CHECK_REMOTE);
        return Ok(None);
    }
    match guardian {
        GuardianChoice::Fleet(fleet) => return try_fleet(fleet, config, target, report),
        GuardianChoice::Remote(remote) => try_remote(remote, config.clone(), target, report),
        GuardianChoice::AsConfigured | GuardianChoice::Local => {}
    }
    Ok(None)
}

/// Says which secrets the tree holds.
pub(crate) fn report_secrets(config: &Config, target: &Target, report: &mut Report) {
    let secrets =
        [("key", KEY_FILE, &config.hook.secret_file), ("fleet's token", TOKEN_FILE, &config.fleet.token_file)];
    for (what, name, named) in secrets {
        let shipped = target.managed_file(name);
        let located = target.locate(&shipped);
        if named.as_ref().is_some_and(|named| in_tree(named, target) == located) {
            let shipped = shipped.display();
            report.ok("", format!("The {what} is shipped as {shipped}, which every user must be able to read"));
        } else if located.exists() {
            report.warn("", format!("the config no longer names {}", located.display())).remedy("delete that file");
        }
    }
}

fn try_remote(remote: &Remote, mut config: Config, target: &Target, report: &mut Report) {
    config.hook.secret_file = source(remote.secret_file.as_ref(), config.hook.secret_file.as_ref(), target);
    config.hook.ca_file = source(remote.ca_file.as_ref(), config.hook.ca_file.as_ref(), target);
    // That is each user's own file. The Guardian's signed deny for the lack of one shows that the URL and the key work.
    let names_token_file = config.hook.token_file.take().is_some();
    match probe::probe(&config) {
        Ok(probe) => report.ok("", format!("The Guardian at {} answers", probe.url)),
        Err(error) if error.lacks_principal && names_token_file => {
            report.ok("", "The Guardian answers, and accepts the key. Each user also needs their own token_file");
        }
        Err(error) if error.lacks_principal => report
            .warn("", "the Guardian accepts the key, and denies every call for which no one says who the user is")
            .remedy("unless a proxy says that, set token_file under [hook] in the tree's config to each user's bearer token"),
        Err(error) if error.failure.is_absence() && !target.is_live() => report
            .warn("", format!("the URL and the key are unchecked, because {error}"))
            .remedy("run `acs doctor` on one machine before you ship this: a wrong URL blocks every call"),
        Err(error) => report.fail("", format!("nothing was changed, because {error}")).remedy(CHECK_REMOTE),
    }
}

fn try_fleet(fleet: &Fleet, config: &Config, target: &Target, report: &mut Report) -> Result<Option<Change>, Error> {
    let mut way = config.fleet.clone();
    way.ca_file = source(fleet.ca_file.as_ref(), way.ca_file.as_ref(), target);
    way.identity_token_file = None;
    let path = target.locate(&target.managed_file(POLICY_FILE));
    match (fleet.fetch_policy)(&way, &fleet.token_file) {
        Ok(policy) => {
            report.ok("", "The Guardian accepts the token. Its rules are shipped too, for machines that start offline");
            target.confine(&path)?;
            return Ok(Some(Change { before: change::read(&path)?, after: Some(policy), path }));
        }
        // The tree's earlier rules may be those of another mode, or of another Guardian.
        Err(NoPolicy::Unreachable(why)) if !target.is_live() && !path.exists() => report
            .warn("", format!("the URL and the token are unchecked, and no rules are shipped, because {why}"))
            .remedy(
                "build it where the Guardian can be reached. Otherwise every call asks until its machine has enrolled",
            ),
        Err(NoPolicy::Unreachable(why) | NoPolicy::Refused(why)) => report
            .fail("", format!("nothing was changed, because {why}"))
            .remedy("check --guardian (such as https://HOST/acs), --token-file and --ca-file"),
    }
    Ok(None)
}

/// The file that an argument gives, or else the one that the tree has.
fn source(given: Option<&PathBuf>, configured: Option<&PathBuf>, target: &Target) -> Option<PathBuf> {
    given.cloned().or_else(|| configured.map(|path| in_tree(path, target)))
}

/// Where a file that the tree's config names is now. Reading the config has already put a bare name beside it.
fn in_tree(path: &Path, target: &Target) -> PathBuf {
    let config_folder = target.locate(Path::new(target.family().managed_dir()));
    if path.starts_with(config_folder) { path.to_owned() } else { target.locate(path) }
}
