//! The fleet: who is stale or ungated.

use acs_guardian::operator::{DeviceInfo, DeviceState, ListDevices, RevokeDevice};
use askama::Template;

use crate::failure::Failure;
use crate::response::{self, Response};
use crate::text;
use crate::visit::{Frame, Visit};

const MOST_SHOWN: usize = 200;
/// Each tab's word in the address, and its name.
const TABS: [(&str, &str); 4] =
    [("", "In the fleet"), ("ungated", "Ungated"), ("stale", "Stale"), ("ended", "Revoked or left")];

#[derive(Template)]
#[template(path = "devices.html")]
struct Page<'a> {
    frame: Frame<'a>,
    /// Each with the number of its devices.
    tabs: [(&'static str, &'static str, usize); TABS.len()],
    tab: String,
    search: String,
    devices: Vec<DeviceInfo>,
    unshown: usize,
    has_any: bool,
}

pub(crate) fn list(visit: &Visit<'_>) -> Result<Response, Failure> {
    let mut devices: Vec<DeviceInfo> = Vec::new();
    loop {
        let after = devices.last().map(|device| device.id.clone()).unwrap_or_default();
        let mut page = visit.operator.perform(ListDevices { after, stale_after_seconds: None })?;
        if page.is_empty() {
            break;
        }
        devices.append(&mut page);
    }
    let has_any = !devices.is_empty();
    let search = visit.request.query("search");
    let wanted = search.trim().to_lowercase();
    devices.retain(|device| {
        [&device.owner, &device.machine, &device.id].iter().any(|name| name.to_lowercase().contains(&wanted))
    });
    let tabs = TABS.map(|(word, name)| (word, name, devices.iter().filter(|device| is_under(word, device)).count()));

    let tab = visit.request.query("show");
    devices.retain(|device| is_under(&tab, device));
    // Those that need someone come first.
    devices.sort_by_cached_key(|device| {
        (!device.ungated, device.state == DeviceState::Active, device.owner.to_lowercase())
    });
    let unshown = devices.len().saturating_sub(MOST_SHOWN);
    devices.truncate(MOST_SHOWN);
    Ok(response::page(&Page { frame: visit.frame("Devices"), tabs, tab, search, devices, unshown, has_any }))
}

pub(crate) fn revoke(visit: &Visit<'_>, id: &str) -> Result<Response, Failure> {
    visit.operator.perform(RevokeDevice { id: id.into() })?;
    Ok(visit.after("revoked", "/devices"))
}

fn is_under(tab: &str, device: &DeviceInfo) -> bool {
    match tab {
        "ungated" => device.is_in_fleet() && device.ungated,
        "stale" => device.state == DeviceState::Stale,
        "ended" => !device.is_in_fleet(),
        _ => device.is_in_fleet(),
    }
}

impl Page<'_> {
    fn last_seen(&self, device: &DeviceInfo) -> String {
        text::ago(device.last_seen)
    }

    fn class(&self, state: &str) -> &'static str {
        match state {
            "active" | "gated" => "passed",
            "stale" | "paused" | "observing" => "asked",
            "ungated" => "stopped",
            _ => "neutral",
        }
    }
}
