//! Decisions a second, with 32 sessions at once on one key.

use std::process::Command;
use std::time::Duration;

use acs_config::secret;
use acs_core::{Key, SecretEncoding};
use anyhow::Result;

use crate::fleet;
use crate::home::Home;
use crate::load::{self, Maker, Mix, Session};
use crate::plan::Plan;
use crate::process::Process;
use crate::report::{Figure, Report, Target};
use crate::samples::Samples;

const SESSIONS: usize = 32;
const TURNS: usize = 5;
const CTRLRUN_RIG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/rig/ctrlrun-guardian");

pub(crate) fn measure(plan: &Plan, report: &mut Report) -> Result<()> {
    let home = Home::new(plan)?;
    let key_file = home.path("bench.key");
    let key = secret::read_or_create(&key_file, "bench", SecretEncoding::Text)?;
    let ours = |home: &Home, store: &str, steps| {
        let mut serve = fleet::company_command(home, store, &["guardian", "serve", "--listen", "127.0.0.1:0"])?;
        serve.arg("--key").arg(format!("bench={}", key_file.display()));
        Contender::start(serve, Maker::Us, &key, plan.count(steps))
    };
    let other_home = plan.beside.as_deref().map(Home::with_programs).transpose()?;
    let mut rig = home.command(plan.tools.join("py/bin/python"));
    rig.arg(CTRLRUN_RIG).arg(home.path("ctrlrun"));

    // Each gets the steps that keep it busy for a second or two a turn.
    let mut peer = Contender::start(rig, Maker::CtrlRun, &key, plan.count(20))?;
    let mut sqlite = ours(&home, "bench.db", 500)?;
    let mut postgres = plan.postgres.as_ref().map(|url| ours(&home, url, 250)).transpose()?;
    let mut other = other_home.as_ref().map(|home| ours(home, "bench.db", 500)).transpose()?;
    for _ in 0..TURNS {
        for contender in [&mut sqlite, &mut peer].into_iter().chain(&mut postgres).chain(&mut other) {
            contender.take_turn()?;
        }
    }

    let rate = "decisions a second, 32 sessions";
    let p99 = "p99, 32 sessions";
    report.compare(&format!("SQLite: {rate}"), sqlite.rate(), ("CTRLRun", peer.rate()), Target::AtLeast(12.0));
    if let Some(other) = other {
        report.note(&format!("SQLite: {rate}"), sqlite.rate(), Some(("the other build", other.rate())));
    }
    report.note(&format!("SQLite: {p99}"), sqlite.p99(), Some(("CTRLRun", peer.p99())));
    report.note("SQLite: the slowest step", sqlite.slowest(), Some(("CTRLRun", peer.slowest())));
    if let Some((postgres, url)) = postgres.zip(plan.postgres.as_ref()) {
        let decisions = postgres.rate();
        report.compare(&format!("PostgreSQL: {rate}"), decisions, ("CTRLRun", peer.rate()), Target::AtLeast(8.0));
        report.note(&format!("PostgreSQL: {p99}"), postgres.p99(), None);
        drop((postgres, sqlite, peer));
        let uploads = fleet::upload_rate(plan, url)?;
        report.compare(
            "PostgreSQL: uploaded receipts a second",
            uploads,
            ("decisions", decisions),
            Target::AtLeast(5.0),
        );
    }
    Ok(())
}

/// A running Guardian and what has been measured of it. Dropping it kills it.
struct Contender {
    _process: Process,
    sessions: Vec<Session>,
    steps_a_turn: usize,
    busy: Duration,
    latencies: Vec<Duration>,
}

impl Contender {
    /// Starts a server whose first line ends with its URL, and warms it up.
    fn start(mut command: Command, maker: Maker, key: &Key, steps_a_turn: usize) -> Result<Self> {
        let (process, url) = Process::serve(&mut command)?;
        let sessions = Session::open(&url, maker, key, SESSIONS)?;
        load::burst(&sessions, Mix::Calls, 6)?;
        Ok(Self { _process: process, sessions, steps_a_turn, busy: Duration::ZERO, latencies: Vec::new() })
    }

    fn take_turn(&mut self) -> Result<()> {
        let burst = load::burst(&self.sessions, Mix::Calls, self.steps_a_turn)?;
        self.busy += burst.elapsed;
        self.latencies.extend(burst.latencies);
        Ok(())
    }

    fn rate(&self) -> Figure {
        Figure::PerSecond(self.latencies.len() as f64 / self.busy.as_secs_f64())
    }

    fn slowest(&self) -> Figure {
        Figure::Milliseconds(self.latencies.iter().max().map_or(0.0, Duration::as_secs_f64) * 1e3)
    }

    fn p99(&self) -> Figure {
        Figure::Milliseconds(Samples::new(self.latencies.clone()).p99_ms())
    }
}
