//! `acs devices`.

use std::io::{self, BufWriter, Write};

use acs_config::Span;
use acs_core::text::printable;
use acs_guardian::IfMissing;
use acs_guardian::local_time;
use acs_guardian::operator::{
    ConfirmDevice, DeviceInfo, DeviceState, ListDevices, OperatorClient, RevokeDevice, RotatePolicyKey,
};

use crate::exit::Exit;
use crate::records::RecordArgs;
use crate::show;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Only those that have been silent for too long
    #[arg(long)]
    stale: bool,
    /// Only those with an agent that is not gated
    #[arg(long)]
    ungated: bool,
    /// Only this person's
    #[arg(long, value_name = "NAME")]
    owner: Option<String>,
    /// How long a device may be silent before it is stale [default: 7d]
    #[arg(long, value_name = "TIME")]
    stale_after: Option<Span>,
    /// Print one JSON object for each
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    records: RecordArgs,
}

#[derive(clap::Subcommand)]
enum Action {
    /// End a device's credential at once. It stays gated by the last rules that it got
    Revoke {
        /// The device, such as dev_3f9a1c0b7e225d41
        id: String,
    },
    /// Say whose a device is, which makes it verified
    Confirm {
        /// The device
        id: String,
        /// Its owner [default: the one that it has]
        #[arg(long, value_name = "NAME")]
        owner: Option<String>,
        /// A group of that owner's. It can be repeated [default: those that it has]
        #[arg(long = "group", value_name = "NAME")]
        groups: Option<Vec<String>>,
    },
    /// Have a new key sign the policy. Each device takes it with its next fetch
    RotateKey,
}

pub(crate) fn run(mut args: Args) -> anyhow::Result<Exit> {
    let operator = args.records.open_company(IfMissing::Fail)?;
    let mut out = BufWriter::new(io::stdout().lock());
    match args.action.take() {
        None => list(&mut out, &operator, &args)?,
        Some(Action::Revoke { id }) => {
            let device = operator.perform(RevokeDevice { id })?;
            write_change(&mut out, &device, "is revoked. It stays gated by the last rules that it got", args.json)?;
        }
        Some(Action::Confirm { id, owner, groups }) => {
            let device = operator.perform(ConfirmDevice { id, owner, groups })?;
            write_change(&mut out, &device, "is confirmed", args.json)?;
        }
        Some(Action::RotateKey) => {
            let key = operator.perform(RotatePolicyKey {})?;
            writeln!(out, "The policy is now signed by the key {}.", printable(&key))?;
        }
    }
    out.flush()?;
    Ok(Exit::Success)
}

fn write_change(out: &mut impl Write, device: &DeviceInfo, what: &str, as_json: bool) -> anyhow::Result<()> {
    if as_json {
        return show::json_line(out, device);
    }
    Ok(writeln!(out, "{} {what}.", printable(&format!("{} of {}", device.id, device.owner)))?)
}

fn list(out: &mut impl Write, operator: &OperatorClient, args: &Args) -> anyhow::Result<()> {
    let mut devices: Vec<DeviceInfo> = Vec::new();
    loop {
        let after = devices.last().map(|device| device.id.clone()).unwrap_or_default();
        let stale_after_seconds = args.stale_after.map(|span| span.0.as_secs());
        let mut page = operator.perform(ListDevices { after, stale_after_seconds })?;
        if page.is_empty() {
            break;
        }
        devices.append(&mut page);
    }
    let has_any = !devices.is_empty();
    devices.retain(|device| args.lists(device));
    devices.sort_by_cached_key(|device| (device.owner.to_lowercase(), device.enrolled));

    if args.json {
        return devices.iter().try_for_each(|device| show::json_line(out, device));
    }
    match (devices.is_empty(), has_any) {
        (true, true) => writeln!(out, "No device fits.")?,
        (true, false) => writeln!(out, "No device has enrolled. `acs invite` makes a token for one.")?,
        (false, _) => write_table(out, &devices)?,
    }
    Ok(())
}

impl Args {
    /// `--stale --ungated` lists those that are either.
    fn lists(&self, device: &DeviceInfo) -> bool {
        let is_picked = (self.stale && device.state == DeviceState::Stale) || (self.ungated && is_ungated(device));
        let is_owners =
            self.owner.as_ref().is_none_or(|owner| owner.trim().to_lowercase() == device.owner.to_lowercase());
        is_owners && (is_picked || !(self.stale || self.ungated))
    }
}

fn is_ungated(device: &DeviceInfo) -> bool {
    device.ungated && device.is_in_fleet()
}

fn write_table(out: &mut impl Write, devices: &[DeviceInfo]) -> io::Result<()> {
    let heading = ["ID", "OWNER", "STATE", "LAST SEEN", "VERSION", "POLICY", "AGENTS"].map(str::to_owned);
    let rows: Vec<[String; 7]> = devices.iter().map(row).collect();
    let width = |column: usize| rows.iter().chain([&heading]).map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..heading.len()).map(width).collect();
    let line = |row: &[String; 7]| {
        let cells: Vec<String> = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:<width$}")).collect();
        cells.join("  ").trim_end().to_owned()
    };

    writeln!(out, "{}", line(&heading))?;
    for (row, device) in rows.iter().zip(devices) {
        writeln!(out, "{}", line(row))?;
        device.concerns().iter().try_for_each(|concern| writeln!(out, "    ! {}", printable(concern)))?;
    }
    let stale = devices.iter().filter(|device| device.state == DeviceState::Stale).count();
    let ungated = devices.iter().filter(|device| is_ungated(device)).count();
    writeln!(out, "{} device(s): {stale} stale, {ungated} with an ungated agent.", devices.len())
}

fn row(device: &DeviceInfo) -> [String; 7] {
    let owner = if device.verified { device.owner.clone() } else { format!("{} (unverified)", device.owner) };
    let policy = device.policy.as_deref().map(|hash| hash.chars().take(12).collect::<String>()).unwrap_or_default();
    let is_behind = !policy.is_empty() && !device.policy_is_current;
    let agents: Vec<String> = device.agents.iter().map(|agent| format!("{} {}", agent.id, agent.state)).collect();
    let cells = [
        device.id.clone(),
        owner,
        device.state.as_str().to_owned(),
        local_time::full(device.last_seen),
        device.version.clone(),
        if is_behind { format!("{policy} (old)") } else { policy },
        agents.join(", "),
    ];
    cells.map(|cell| if cell.is_empty() { "-".to_owned() } else { printable(&cell).into_owned() })
}
