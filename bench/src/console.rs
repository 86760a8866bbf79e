//! The console's pages, on a large store and on a small one.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ureq::Agent;

use crate::home::Home;
use crate::hook::median;
use crate::plan::Plan;
use crate::process::Process;
use crate::report::Report;
use crate::samples::interleave;

/// A page's address, and words that it must have.
const PAGES: [(&str, &str); 7] = [
    ("", "Inbox"),
    ("activity", "cargo test"),
    ("activity?decision=deny", "rm -rf"),
    ("activity?grep=nowhere", "Nothing fits"),
    ("overview", "Passed"),
    ("rules", "Built-in rules"),
    ("effects", "Effects"),
];

/// `acs ui`, signed in. Dropping it kills it.
struct Console {
    _process: Process,
    agent: Agent,
    base: String,
    cookie: String,
}

/// Both stores must have a denied call. `sizes` names how many steps each has.
pub(crate) fn compare(plan: &Plan, report: &Report, homes: [&Home; 2], sizes: [usize; 2]) -> Result<()> {
    let large = Console::open(homes[0])?;
    let small = Console::open(homes[1])?;
    for (page, words) in PAGES {
        let [slow, quick] =
            interleave(plan.count(50), [(1, &mut || large.time(page, words)), (1, &mut || small.time(page, words))])?;
        let measure = format!("The page `/{page}` on {} steps", sizes[0]);
        report.note(&measure, median(&slow), Some((&format!("on {}", sizes[1]), median(&quick))));
    }
    Ok(())
}

impl Console {
    fn open(home: &Home) -> Result<Self> {
        let (process, link) = Process::serve(home.acs().args(["ui", "--no-open"]))?;
        let agent = Agent::new_with_config(Agent::config_builder().proxy(None).max_redirects(0).build());
        let reply = agent.get(&link).call()?;
        let header = |name: &str| reply.headers().get(name).and_then(|value| value.to_str().ok());
        let origin = link.split('/').take(3).collect::<Vec<_>>().join("/");
        let base = format!("{origin}{}", header("location").context("the link leads nowhere")?);
        let cookie = header("set-cookie").and_then(|cookie| cookie.split(';').next()).context("no session")?.to_owned();
        Ok(Self { _process: process, agent, base, cookie })
    }

    fn time(&self, page: &str, words: &str) -> Result<Duration> {
        let began = Instant::now();
        let mut reply = self.agent.get(format!("{}{page}", self.base)).header("cookie", &self.cookie).call()?;
        let text = reply.body_mut().read_to_string()?;
        let time = began.elapsed();
        ensure!(text.contains(words), "the page /{page} lacks {words:?}");
        Ok(time)
    }
}
