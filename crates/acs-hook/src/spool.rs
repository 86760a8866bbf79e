//! Keeps count of the steps that ran ungated, until a step of any session can tell the Guardian.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use acs_config::{Layout, file};
use acs_core::{Timestamp, Ungated};
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;
/// Past this many, the two oldest windows become one.
const MAX_WINDOWS: usize = 64;
const MAX_BYTES: u64 = 1 << 20;

/// Adds one ungated step to its session's window.
pub(crate) fn add(layout: &Layout, session_id: &str, cause: &str, at: Timestamp) -> io::Result<()> {
    edit(&layout.ungated_file(), |windows| {
        let mut step = Ungated::new(at, at, cause.to_owned(), 1);
        step.session_id = Some(session_id.to_owned());
        match windows.iter_mut().find(|window| is_same_gap(window, &step)) {
            Some(window) => absorb(window, &step),
            None => windows.push(step),
        }
        if windows.len() > MAX_WINDOWS {
            let oldest = windows.remove(0);
            absorb(&mut windows[0], &oldest);
            windows[0].session_id = None;
            windows[0].cause = "several".to_owned();
        }
    })
}

/// The windows that one hook has undertaken to deliver. They stay on disk until it has.
#[derive(Debug)]
pub(crate) struct Delivery {
    windows: Vec<Ungated>,
    path: PathBuf,
    /// Held so that parallel hooks do not report the same windows.
    _lock: File,
}

impl Delivery {
    /// The waiting windows, unless there are none or another hook has them.
    pub(crate) fn begin(layout: &Layout) -> Option<Self> {
        let path = layout.ungated_file();
        if path.metadata().ok()?.len() == 0 {
            return None;
        }
        let lock = file::open_shared(&path.with_extension("lock")).ok().filter(|lock| lock.try_lock().is_ok())?;
        let windows = edit(&path, |windows| windows.clone()).ok().filter(|windows| !windows.is_empty())?;
        Some(Self { windows, path, _lock: lock })
    }

    pub(crate) fn windows(&self) -> &[Ungated] {
        &self.windows
    }

    /// Removes what was delivered, and keeps the steps that other hooks added meanwhile.
    pub(crate) fn finish(self) -> io::Result<()> {
        edit(&self.path, |windows| {
            windows.retain_mut(|window| {
                if let Some(sent) = self.windows.iter().find(|sent| is_same_gap(window, sent)) {
                    window.steps = window.steps.saturating_sub(sent.steps);
                    window.from = sent.to;
                }
                window.steps > 0
            });
        })
    }
}

#[derive(Serialize, Deserialize)]
struct Spool {
    format: u32,
    windows: Vec<Ungated>,
}

fn edit<T>(path: &std::path::Path, change: impl FnOnce(&mut Vec<Ungated>) -> T) -> io::Result<T> {
    let file = file::open_locked(path)?;
    let mut windows = decode(&file::read_limited(&file, MAX_BYTES)?)?;
    let result = change(&mut windows);
    let bytes = if windows.is_empty() { Vec::new() } else { serde_json::to_vec(&Spool { format: FORMAT, windows })? };
    file::overwrite(&file, &bytes).map(|()| result)
}

fn decode(bytes: &[u8]) -> io::Result<Vec<Ungated>> {
    if bytes.is_empty() {
        return Ok(Vec::new());
    }
    let value: serde_json::Value = serde_json::from_slice(bytes).unwrap_or_default();
    if value["format"].as_u64().is_some_and(|format| format > u64::from(FORMAT)) {
        return Err(io::Error::other("a newer release of acs wrote it"));
    }
    // That something ran ungated is still news, even if the details are only in the audit log now.
    let lost = |_| vec![Ungated::new(acs_config::now(), acs_config::now(), "spool_damaged".to_owned(), 1)];
    Ok(Spool::deserialize(value).map_or_else(lost, |spool| spool.windows))
}

fn is_same_gap(one: &Ungated, other: &Ungated) -> bool {
    one.session_id == other.session_id && one.cause == other.cause
}

/// The clock may have been set back, so either end can move.
fn absorb(window: &mut Ungated, more: &Ungated) {
    window.from = window.from.min(more.from);
    window.to = window.to.max(more.to);
    window.steps = window.steps.saturating_add(more.steps);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scratch() -> (tempfile::TempDir, Layout) {
        let home = tempfile::tempdir().unwrap();
        let layout = Layout::new(home.path(), &acs_config::HookConfig::default());
        (home, layout)
    }

    fn at(millis: i64) -> Timestamp {
        Timestamp::from_millis(millis)
    }

    #[test]
    fn a_step_added_during_a_delivery_waits_for_the_next() {
        let (_home, layout) = scratch();
        add(&layout, "s", "timeout", at(2)).unwrap();
        add(&layout, "s", "timeout", at(1)).unwrap();
        let delivery = Delivery::begin(&layout).unwrap();
        let Ungated { from, to, steps, .. } = delivery.windows()[0];
        assert_eq!((from, to, steps), (at(1), at(2), 2));
        assert!(Delivery::begin(&layout).is_none());

        add(&layout, "s", "timeout", at(3)).unwrap();
        delivery.finish().unwrap();
        let delivery = Delivery::begin(&layout).unwrap();
        assert_eq!(delivery.windows()[0].steps, 1);
        delivery.finish().unwrap();
        assert!(Delivery::begin(&layout).is_none());
    }

    #[test]
    fn a_long_outage_loses_no_step() {
        let (_home, layout) = scratch();
        (0..100).for_each(|session| add(&layout, &session.to_string(), "timeout", at(session)).unwrap());
        let delivery = Delivery::begin(&layout).unwrap();
        assert_eq!(delivery.windows().len(), MAX_WINDOWS);
        assert_eq!(delivery.windows().iter().map(|window| window.steps).sum::<u64>(), 100);
    }

    #[test]
    fn a_newer_spool_is_left_alone_and_a_damaged_one_is_reported() {
        let (_home, layout) = scratch();
        file::replace_private(&layout.ungated_file(), br#"{"format":2}"#).unwrap();
        assert!(add(&layout, "s", "timeout", at(1)).is_err());
        assert_eq!(std::fs::read(layout.ungated_file()).unwrap(), br#"{"format":2}"#);

        file::replace_private(&layout.ungated_file(), br#"{"format":1,"wind"#).unwrap();
        assert_eq!(Delivery::begin(&layout).unwrap().windows()[0].cause, "spool_damaged");
    }
}
