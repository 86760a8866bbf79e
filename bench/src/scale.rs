//! Time and memory for a job of a usual size, and for one of ten times that.

use std::fs;
use std::time::Duration;

use acs_core::Decision::{Allow, Deny};
use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::fleet::Company;
use crate::home::{DANGEROUS, Home};
use crate::hook::median;
use crate::plan::Plan;
use crate::report::{Figure, Report};
use crate::samples::interleave;
use crate::stakes::{make_repository, time_save};

const COMMANDS_IN_SCRIPT: usize = 40;

/// The two sizes of one job, and what each has to work on.
struct Sizes<T> {
    /// What is counted, such as `files`.
    unit: &'static str,
    large: (usize, T),
    usual: (usize, T),
}

pub(crate) fn measure(plan: &Plan, report: &mut Report) -> Result<()> {
    files_in_a_save(plan, report)?;
    saves_in_the_store(plan, report)?;
    scripts_followed(plan, report)?;
    devices(plan, report)
}

fn files_in_a_save(plan: &Plan, report: &Report) -> Result<()> {
    let homes = Sizes::new("files", plan.count(1000), |_| home_in_session(plan))?;
    homes.compare_times(report, "Judging and saving a folder", plan.count(10), |home, count| {
        // Each round has new names and contents, so that nothing is in a save already.
        let name = format!("notes-{}", uuid::Uuid::new_v4());
        let notes = home.project.join(&name);
        for number in 0..count {
            let folder = notes.join(format!("part-{}", number / 20));
            fs::create_dir_all(&folder)?;
            fs::write(folder.join(format!("note-{number}.txt")), format!("{name} {number}\n").repeat(20))?;
        }
        let time = time_save(home, &format!("rm -r {name}"))?;
        fs::remove_dir_all(notes)?;
        Ok(time)
    })?;
    homes.compare_memory(report, "The local Guardian's peak meanwhile", |home| home.megabytes("VmHWM:"))
}

fn saves_in_the_store(plan: &Plan, report: &Report) -> Result<()> {
    let save = |home: &Home| {
        let name = format!("note-{}.txt", uuid::Uuid::new_v4());
        fs::write(home.project.join(&name), &name)?;
        let time = time_save(home, &format!("rm {name}"))?;
        fs::remove_file(home.project.join(name))?;
        Ok(time)
    };
    let homes = Sizes::new("saves", plan.count(500), |count| {
        let home = home_in_session(plan)?;
        (0..count).try_for_each(|_| save(&home).map(drop))?;
        Ok(home)
    })?;
    let undo = |home: &Home, arguments: &[&str]| {
        let (time, printed) = home.time_acs(arguments)?;
        ensure!(printed.contains("sav_"), "`acs undo` names no save: {printed:.500}");
        Ok(time)
    };
    let rounds = plan.count(10);
    homes.compare_times(report, "`acs undo --list`", rounds, |home, _| undo(home, &["undo", "--list"]))?;
    homes.compare_times(report, "`acs undo`", rounds, |home, _| undo(home, &["undo", "--yes"]))?;
    homes.compare_memory(report, "Its peak memory", |home| {
        let mut undo = home.acs();
        undo.args(["undo", "--yes"]);
        home.peak_megabytes(&undo, |undo| home.time(undo, &Value::Null))
    })?;
    homes.compare_times(report, "One more save", plan.count(50), |home, _| save(home))?;
    homes.compare_memory(report, "The local Guardian's peak meanwhile", |home| home.megabytes("VmHWM:"))
}

/// Only the last line of the last script is dangerous, so a deny shows that all were followed.
fn scripts_followed(plan: &Plan, report: &Report) -> Result<()> {
    let homes = Sizes::new("scripts", 12, |count| {
        let home = home_in_session(plan)?;
        let mut all = String::new();
        for script in 1..=count {
            let line = |number| format!("grep -n name-{script}-{number} notes/{number}.txt\n");
            let lines: String = (0..COMMANDS_IN_SCRIPT).map(line).collect();
            let end = if script == count { DANGEROUS } else { "" };
            fs::write(home.project.join(format!("step-{script}.sh")), lines + end)?;
            all += &format!("sh step-{script}.sh\n");
        }
        fs::write(home.project.join("all.sh"), all)?;
        Ok(home)
    })?;
    homes.compare_times(report, "Following a command's scripts", plan.count(50), |home, _| {
        home.time_hook(home.adapter(), &home.payload("PreToolUse", "Bash", json!({"command": "sh all.sh"})), Deny)
    })?;
    homes.compare_memory(report, "The local Guardian's peak meanwhile", |home| home.megabytes("VmHWM:"))
}

fn devices(plan: &Plan, report: &Report) -> Result<()> {
    let companies = Sizes::new("devices", plan.count(1000), |count| {
        let company = Company::start(plan, "company.db")?;
        let device = company.enrol(plan)?;
        company.register_devices(count - 1)?;
        Ok((company, device))
    })?;
    companies.compare_times(report, "One device's `acs sync`", plan.count(50), |(_, device), _| {
        device.time_call(Allow)?;
        Ok(device.time_acs(&["sync"])?.0)
    })?;
    companies
        .compare_memory(report, "The company Guardian's peak meanwhile", |(company, _)| company.megabytes("VmHWM:"))?;
    companies.compare_times(report, "`acs devices`", plan.count(10), |(company, _), count| {
        let (time, printed) = company.home.time(company.command(&["devices", "--json"])?, &Value::Null)?;
        let listed = String::from_utf8(printed)?.lines().count();
        ensure!(listed == count, "of {count} devices, {listed} are listed");
        Ok(time)
    })?;
    companies.compare_memory(report, "Its peak memory", |(company, _)| {
        let list = company.command(&["devices", "--json"])?;
        company.home.peak_megabytes(&list, |list| company.home.time(list, &Value::Null))
    })
}

/// A small repository whose session has begun.
fn home_in_session(plan: &Plan) -> Result<Home> {
    let home = Home::new(plan)?;
    make_repository(&home, 200)?;
    home.time_call(Allow)?;
    Ok(home)
}

impl<T> Sizes<T> {
    fn new(unit: &'static str, usual: usize, make: impl Fn(usize) -> Result<T>) -> Result<Self> {
        Ok(Self { unit, large: (10 * usual, make(10 * usual)?), usual: (usual, make(usual)?) })
    }

    /// `trial` also learns the size.
    fn compare_times(
        &self,
        report: &Report,
        measure: &str,
        rounds: usize,
        trial: impl Fn(&T, usize) -> Result<Duration>,
    ) -> Result<()> {
        let run = |(size, subject): &(usize, T)| trial(subject, *size);
        let [large, usual] = interleave(rounds, [(1, &mut || run(&self.large)), (1, &mut || run(&self.usual))])?;
        self.note(report, measure, median(&large), median(&usual));
        Ok(())
    }

    fn compare_memory(&self, report: &Report, measure: &str, megabytes: impl Fn(&T) -> Result<f64>) -> Result<()> {
        let large = Figure::Megabytes(megabytes(&self.large.1)?);
        let usual = Figure::Megabytes(megabytes(&self.usual.1)?);
        self.note(report, measure, large, usual);
        Ok(())
    }

    fn note(&self, report: &Report, measure: &str, large: Figure, usual: Figure) {
        let measure = format!("{measure}, with {} {}", self.large.0, self.unit);
        report.note(&measure, large, Some((&format!("with {}", self.usual.0), usual)));
    }
}
