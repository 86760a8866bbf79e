//! The flags that choose receipts, and paging through what they choose.

use std::path::{self, Component, Path, PathBuf};

use acs_config::os;
use acs_core::{Decision, Timestamp};
use acs_guardian::Query;
use acs_guardian::local_time;
use acs_guardian::operator::{Listed, OperatorClient};

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub(crate) struct Filter {
    /// Only this session and those that resume it; the start of its id will do
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only this person's
    #[arg(long, value_name = "NAME")]
    principal: Option<String>,
    /// Only this device's, by its id in `acs devices`
    #[arg(long, value_name = "ID")]
    device: Option<String>,
    /// Only the calls in this project or folder; a project's bare name will do
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Only the calls with this text, in any letter case, in their command, programs, paths, hosts or rule
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    grep: Option<String>,
    /// Only allow, deny, ask, modify or defer, also where observe mode kept that from happening
    #[arg(long, value_parser = decision)]
    decision: Option<Decision>,
    /// Only this rule
    #[arg(long, value_name = "ID")]
    rule: Option<String>,
    /// From this time: today, yesterday, an age such as 2h, a UTC date, an RFC 3339 time or Unix seconds
    #[arg(long, value_name = "TIME", value_parser = local_time::parse)]
    since: Option<Timestamp>,
    /// Before this time
    #[arg(long, value_name = "TIME", value_parser = local_time::parse)]
    until: Option<Timestamp>,
    /// Only the latest N
    #[arg(long, short = 'n', value_name = "N", value_parser = clap::value_parser!(u64).range(1..=Query::PAGE))]
    limit: Option<u64>,
}

impl Filter {
    /// The calls that only test the gate are left out, unless `is_for_program` or a session is named.
    pub(crate) fn query(self, is_for_program: bool) -> Query {
        let mut query = Query::default();
        query.without_tests = !is_for_program && self.session.is_none();
        query.observed = self.decision.is_some() || self.rule.is_some();
        query.projects = self.project.as_deref().map(project_spellings).unwrap_or_default();
        query.principal = self.principal.map(|name| name.trim().to_owned());
        query.device = self.device.map(|id| id.trim().to_owned());
        query.snapshot = true;
        query.grep = self.grep;
        query.session = self.session;
        query.decision = self.decision;
        query.rule = self.rule;
        query.since = self.since;
        query.until = self.until;
        query.limit = self.limit;
        query.latest = self.limit.is_some();
        query
    }
}

/// How the record may name the project of `typed`: as it is reached from here, and behind any link.
fn project_spellings(typed: &Path) -> Vec<String> {
    let text = |path: &Path| path.components().collect::<PathBuf>().to_string_lossy().into_owned();
    let mut spellings = Vec::new();
    if !typed.is_dir() && typed.components().count() == 1 {
        spellings.push(text(typed));
    }
    let home = os::home();
    for folder in [path::absolute(typed), typed.canonicalize()].into_iter().flatten() {
        // `..` would lead the search upward through the folder that it leaves.
        if folder.components().any(|part| part == Component::ParentDir) {
            continue;
        }
        // `--project .` in `~/app/src` means `~/app`.
        let mut below_home = folder.ancestors().take_while(|above| Some(*above) != home.as_deref());
        let top = below_home.find(|above| above.join(".git").exists()).filter(|_| folder.is_dir());
        spellings.push(text(top.unwrap_or(&folder)));
    }
    if spellings.is_empty() {
        spellings.push(text(typed));
    }
    spellings
}

/// Shows every receipt that `query` chooses, oldest first. Returns how many.
pub(crate) fn each(
    operator: &OperatorClient,
    mut query: Query,
    mut show: impl FnMut(&Listed) -> anyhow::Result<()>,
) -> anyhow::Result<u64> {
    let mut count = 0;
    loop {
        let page = operator.perform(query.clone())?;
        page.iter().try_for_each(&mut show)?;
        count += page.len() as u64;
        query.after = page.last().map(|listed| listed.position).or(query.after);
        if query.latest || (page.len() as u64) < Query::PAGE {
            return Ok(count);
        }
    }
}

fn decision(text: &str) -> Result<Decision, &'static str> {
    Decision::parse(&text.to_lowercase()).ok_or("expected allow, deny, ask, modify or defer")
}
