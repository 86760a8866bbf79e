//! An enrolled machine's hook, and its uploads.

use std::process::Command;
use std::time::Instant;
use std::{fs, thread};

use acs_config::{file, secret};
use acs_core::Decision::{Allow, Deny};
use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};
use ureq::Agent;

use crate::home::Home;
use crate::hook::{BESIDE_CAT, median};
use crate::load::{self, Maker, Mix, Session};
use crate::plan::Plan;
use crate::process::{self, Process};
use crate::report::{Figure, Report, Target};
use crate::samples::interleave;

const RULES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/company/rules.toml");
const UPLOADING_DEVICES: usize = 4;
const SESSIONS_OF_DEVICE: usize = 20;

/// A company's Guardian. Dropping it kills it.
pub(crate) struct Company {
    process: Option<Process>,
    url: String,
    store: String,
    pub(crate) home: Home,
}

/// The enrolled machine has the example company's rules, and uploads while it is measured.
pub(crate) fn measure(plan: &Plan, report: &mut Report) -> Result<()> {
    let company = Company::start(plan, "company.db")?;
    let enrolled = company.enrol(plan)?;
    let lone = Home::new(plan)?;
    let [cat, allowed, denied, lone_allowed, lone_denied] = interleave(
        plan.count(2000),
        [
            (1, &mut || enrolled.time_cat(&enrolled.shell_call(Allow))),
            (1, &mut || enrolled.time_call(Allow)),
            (1, &mut || enrolled.time_call(Deny)),
            (1, &mut || lone.time_call(Allow)),
            (1, &mut || lone.time_call(Deny)),
        ],
    )?;
    for (kind, ours, lone) in [("allowed", &allowed, &lone_allowed), ("denied", &denied, &lone_denied)] {
        let measure = format!("Enrolled: {kind} call, median");
        report.compare(&measure, median(ours), ("cat", median(&cat)), Target::AtMost(BESIDE_CAT));
        report.note(&measure, median(ours), Some(("lone", median(lone))));
    }
    Ok(())
}

/// Devices that have been offline send their records at once, by `acs sync`.
pub(crate) fn upload_rate(plan: &Plan, store: &str) -> Result<Figure> {
    let mut company = Company::start(plan, store)?;
    let devices = (0..UPLOADING_DEVICES).map(|_| company.enrol(plan)).collect::<Result<Vec<_>>>()?;
    company.process = None;
    let mut made = 0;
    for device in &devices {
        device.time_call(Allow)?;
        let key = secret::hook_key(&device.config)?;
        let sessions = Session::open(&device.guardian()?.url(), Maker::Us, &key, SESSIONS_OF_DEVICE)?;
        made += load::burst(&sessions, Mix::CallsAndResults, plan.count(400))?.latencies.len();
        device.stop_guardian()?;
    }
    company.serve()?;

    let began = Instant::now();
    let printed = thread::scope(|scope| {
        let syncs: Vec<_> = devices.iter().map(|device| scope.spawn(|| device.run_acs(&["sync"]))).collect();
        syncs.into_iter().map(|sync| sync.join().map_err(|_| anyhow!("a sync panicked"))?).collect::<Result<Vec<_>>>()
    })?;
    let elapsed = began.elapsed();
    let sent: usize =
        printed.iter().filter_map(|line| line.split(' ').find_map(|word| word.parse::<usize>().ok())).sum();
    ensure!(sent >= made, "of {made} receipts, only {sent} were uploaded");
    Ok(Figure::PerSecond(sent as f64 / elapsed.as_secs_f64()))
}

/// `acs` on a company's store.
pub(crate) fn company_command(home: &Home, store: &str, arguments: &[&str]) -> Result<Command> {
    // It is the same in every run, since a database keeps to the key that it began with.
    let key_file = home.path("receipts.key");
    file::replace_private(&key_file, b"this key seals only a benchmark's receipts")?;
    let mut command = home.acs();
    command.args(arguments).args(["--store", store, "--receipt-key-file"]).arg(key_file);
    Ok(command)
}

impl Company {
    pub(crate) fn start(plan: &Plan, store: &str) -> Result<Self> {
        let url = "http://127.0.0.1:0/acs".to_owned();
        let mut company = Self { process: None, url, store: store.to_owned(), home: Home::new(plan)? };
        company.serve()?;
        Ok(company)
    }

    /// After the first time, it takes the same address again.
    fn serve(&mut self) -> Result<()> {
        let address = self.url.split('/').nth(2).context("the URL has no address")?;
        let arguments = ["guardian", "serve", "--rules", RULES, "--identity", "device", "--listen", address];
        let (process, url) = Process::serve(&mut self.command(&arguments)?)?;
        self.process = Some(process);
        self.url = url;
        Ok(())
    }

    pub(crate) fn enrol(&self, plan: &Plan) -> Result<Home> {
        let invite = self.command(&["invite", "--owner", "dev"])?;
        let (_, token) = self.home.time(invite, &Value::Null)?;
        let device = Home::new(plan)?;
        fs::write(device.project.join("token"), token)?;
        device.run_acs(&["enroll", &self.url, "--token-file", "token"])?;
        Ok(device)
    }

    /// Adds devices by the request that `acs enroll` sends. They have no home, and so never call again.
    pub(crate) fn register_devices(&self, count: usize) -> Result<()> {
        let invite = self.command(&["invite", "--uses", &count.to_string()])?;
        let token = String::from_utf8(self.home.time(invite, &Value::Null)?.1)?;
        let secret = token.strip_prefix("acs_enroll_").and_then(|rest| rest.get(..64)).context("that is no token")?;
        let agent = Agent::new_with_config(Agent::config_builder().proxy(None).build());
        for number in 0..count {
            let machine = format!("laptop-{number}");
            let request =
                json!({"secret": secret, "attempt": machine, "login": "dev", "machine": machine, "only_policy": false});
            agent
                .post(self.url.replace("/acs", "/fleet/enroll"))
                .send(request.to_string())?
                .body_mut()
                .read_to_vec()?;
        }
        Ok(())
    }

    /// `acs` on its store.
    pub(crate) fn command(&self, arguments: &[&str]) -> Result<Command> {
        company_command(&self.home, &self.store, arguments)
    }

    /// A size of its process, such as `VmRSS:`.
    pub(crate) fn megabytes(&self, field: &str) -> Result<f64> {
        process::megabytes(self.process.as_ref().context("it is not running")?.0.id(), field)
    }
}
