//! `acs undo`.

use std::io::Write;
use std::path::{Path, PathBuf};

use acs_config::{Config, Size, Span};
use acs_core::Timestamp;
use acs_core::text::{printable, shorten};
use acs_disk::saves::{Listed, Problem, ReadError, Restore, Saves};
use acs_guardian::operator::{NoteUndo, Operation, UndoOutcome};
use acs_guardian::{IfMissing, Store, local};
use anyhow::{Context, bail};
use serde_json::json;

use crate::confirm::confirmed;
use crate::exit::Exit;
use crate::{output, records, show};

/// How many files that only come back are listed. Everything that is overwritten is.
const MAX_LISTED: usize = 40;
const MAX_CALL_CHARS: usize = 100;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The save, such as sav_1a2b3c4d [default: that of this project's latest call]
    #[arg(conflicts_with_all = ["list", "drop", "older_than"])]
    id: Option<String>,
    /// Do not ask for confirmation
    #[arg(long, short)]
    yes: bool,
    /// Show what is saved, for all projects, newest first
    #[arg(long, conflicts_with_all = ["drop", "older_than"])]
    list: bool,
    /// List each save as a line of JSON
    #[arg(long, requires = "list")]
    json: bool,
    /// Remove these saves for good
    #[arg(long, value_name = "ID", num_args = 0..)]
    drop: Option<Vec<String>>,
    /// Remove all saves older than this for good, such as 7d
    #[arg(long, value_name = "TIME")]
    older_than: Option<Span>,
    /// The config file that names the state folder
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let config = Config::load(args.config.as_deref())?;
    let saves = Saves::of(&config);
    if args.list {
        return list(&saves, args.json);
    }
    if args.drop.is_some() || args.older_than.is_some() {
        return drop_saves(&config, &saves, &args.drop.unwrap_or_default(), args.older_than);
    }
    let restore = match args.id {
        Some(id) => Some(saves.compare(&id.trim().to_lowercase())?),
        None => latest(&saves)?,
    };
    let Some(restore) = restore else {
        writeln!(output::stdout(), "There is nothing to undo in this project. `acs undo --list` shows every save.")?;
        return Ok(Exit::Finding);
    };
    undo(&config, &saves, &restore, args.yes)
}

fn latest(saves: &Saves) -> anyhow::Result<Option<Restore>> {
    for unread in saves.list()?.iter().filter(|listed| ["damaged", "newer"].contains(&listed.state)) {
        if let Err(error) = saves.compare(&unread.id) {
            writeln!(output::stderr(), "warning: {}", printable(&error.to_string()))?;
        }
    }
    // A shell's folder may be the one that was deleted.
    let named = || std::env::var_os("PWD").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let folder = std::env::current_dir().ok().or_else(named).context("the working directory is gone; name a save")?;
    Ok(saves.latest(&folder)?)
}

fn undo(config: &Config, saves: &Saves, restore: &Restore, is_confirmed: bool) -> anyhow::Result<Exit> {
    let mut out = output::stdout();
    let id = restore.id();
    preview(&mut out, restore)?;
    let has_changes = !restore.changes().is_empty();
    if has_changes && !is_confirmed && !confirmed(&mut out, "Restore this?")? {
        writeln!(out, "Nothing was restored.")?;
        return Ok(Exit::Finding);
    }
    if !has_changes && restore.problems().is_empty() {
        writeln!(out, "Everything is already as it was saved.")?;
        return Ok(Exit::Success);
    }
    let restored =
        saves.restore(restore).context("nothing was restored, since what it would overwrite cannot be saved")?;
    let is_whole = restored.problems.is_empty();
    let outcome = if is_whole { UndoOutcome::Restored } else { UndoOutcome::Partial };
    record(config, outcome, [format!("{id}  {}", restore.call().summary)]);

    writeln!(out, "Restored {} of {}.", restored.count, restored.count + restored.problems.len())?;
    problems(&mut out, "Not restored:", &restored.problems)?;
    if !is_whole {
        writeln!(out, "The save is kept, and `acs undo {id}` tries again.")?;
    }
    if let Some(reverse) = restored.reversed_by {
        writeln!(out, "What this replaced is saved: `acs undo {reverse}` brings it back.")?;
    }
    Ok(if is_whole { Exit::Success } else { Exit::Finding })
}

fn preview(out: &mut impl Write, restore: &Restore) -> anyhow::Result<()> {
    let call = restore.call();
    writeln!(out, "{}, saved {} ago in {}, before:", restore.id(), age(restore.saved_at()), path(&call.project))?;
    writeln!(out, "    {}  {}", printable(&call.tool), printable(&call.summary))?;
    let mut unlisted = 0;
    for (index, change) in restore.changes().iter().enumerate() {
        if index >= MAX_LISTED && change.only_adds_file {
            unlisted += 1;
        } else {
            writeln!(out, "  {:<9}  {}", change.action, printable(&change.subject))?;
        }
    }
    if unlisted > 0 {
        writeln!(out, "  and {unlisted} more that are missing now")?;
    }
    if !restore.changes().is_empty() {
        problems(out, "This cannot come back:", restore.problems())?;
    }
    Ok(())
}

fn problems(out: &mut impl Write, heading: &str, problems: &[Problem]) -> anyhow::Result<()> {
    if !problems.is_empty() {
        writeln!(out, "{heading}")?;
    }
    for problem in problems {
        writeln!(out, "  {}", printable(&problem.to_string()))?;
    }
    Ok(())
}

fn list(saves: &Saves, as_json: bool) -> anyhow::Result<Exit> {
    let mut out = output::stdout();
    let all = saves.list()?;
    if as_json {
        all.iter().try_for_each(|listed| show::json_line(&mut out, &to_json(listed)))?;
        return Ok(Exit::Success);
    }
    if all.is_empty() {
        writeln!(out, "Nothing is saved.")?;
        return Ok(Exit::Success);
    }
    let width = all.iter().map(|listed| path(&listed.call.project).chars().count()).max().unwrap_or(0).clamp(7, 60);
    writeln!(out, "{:<12}  {:>4}  {:>9}  {:<7}  {:<width$}  CALL", "ID", "AGE", "SIZE", "STATE", "PROJECT")?;
    for Listed { id, call, saved_at, size, state, .. } in &all {
        let age = saved_at.map(age).unwrap_or_default();
        let project = path(&call.project);
        let what = format!("{}  {}", call.tool, shorten(&call.summary, MAX_CALL_CHARS));
        let [id, what] = [id, &what].map(|text| printable(text));
        writeln!(out, "{id:<12}  {age:>4}  {:>9}  {state:<7}  {project:<width$}  {what}", Size(*size))?;
    }
    let total = Size(all.iter().map(|listed| listed.size).sum());
    writeln!(out, "{total} of {} is used.", Size(saves.limits().total_bytes))?;
    Ok(Exit::Success)
}

fn to_json(Listed { id, call, saved_at, size, is_users, state }: &Listed) -> serde_json::Value {
    json!({
        "id": id,
        "call": call.summary,
        "tool": call.tool,
        "project": call.project.to_string_lossy(),
        "session_id": call.session_id,
        "saved_at": saved_at,
        "age_seconds": saved_at.map(|at| acs_config::now().since(at).as_secs()),
        "size": size,
        "users_work": is_users,
        "state": state,
    })
}

fn drop_saves(config: &Config, saves: &Saves, ids: &[String], older_than: Option<Span>) -> anyhow::Result<Exit> {
    if ids.is_empty() == older_than.is_none() {
        bail!("--drop takes either the ids of saves or --older-than TIME");
    }
    let ids: Vec<String> = ids.iter().map(|id| id.trim().to_lowercase()).collect();
    let mut chosen = saves.list()?;
    if let Some(unknown) = ids.iter().find(|id| chosen.iter().all(|listed| listed.id != **id)) {
        bail!(ReadError::Missing(unknown.clone()));
    }
    let is_old = |at: Timestamp| older_than.is_some_and(|Span(age)| acs_config::now().since(at) >= age);
    chosen.retain(|listed| ids.contains(&listed.id) || listed.saved_at.is_some_and(is_old));

    let mut dropped = Vec::new();
    let result = chosen.iter().try_for_each(|listed| saves.remove(&listed.id).map(|()| dropped.push(listed)));
    // The call is left out: a save is often dropped because of a secret.
    record(config, UndoOutcome::Dropped, dropped.iter().map(|listed| format!("{}  {}", listed.id, Size(listed.size))));
    result.context("a save cannot be removed")?;
    let freed = Size(dropped.iter().map(|listed| listed.size).sum());
    writeln!(output::stdout(), "Dropped {} save(s), which frees {freed}.", dropped.len())?;
    Ok(Exit::Success)
}

/// Getting a file back matters more than the receipt, so a store that fails only gives a warning.
fn record(config: &Config, outcome: UndoOutcome, summaries: impl IntoIterator<Item = String>) {
    let write = || -> anyhow::Result<()> {
        let settings = Store::on_this_machine(local::with_user_store(config.guardian.clone(), config));
        let store = Store::open_local(&settings, IfMissing::Create)?;
        let actor = records::local_actor();
        Ok(summaries.into_iter().try_for_each(|summary| NoteUndo { outcome, summary }.perform(&store, &actor))?)
    };
    if let Err(error) = write() {
        // With stderr closed there is no one to tell.
        let _ = writeln!(output::stderr(), "warning: this is not in the record: {}", printable(&format!("{error:#}")));
    }
}

fn path(path: &Path) -> String {
    printable(&path.to_string_lossy()).into_owned()
}

/// `45s`, `3m`, `5h` or `12d`.
fn age(at: Timestamp) -> String {
    let age = acs_config::now().since(at);
    let units = [(86_400, "d"), (3600, "h"), (60, "m")];
    let (seconds, unit) = units.into_iter().find(|(seconds, _)| age.as_secs() >= *seconds).unwrap_or((1, "s"));
    format!("{}{unit}", age.as_secs() / seconds)
}
