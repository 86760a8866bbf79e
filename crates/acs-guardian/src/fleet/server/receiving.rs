//! Taking in a device's receipts: each once, sealed anew, and with a receipt for every gap among them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use acs_core::receipt::{self, Kind, Note, Uploaded};
use acs_core::steps::ExitStatus;
use acs_core::{Method, Receipt, Timestamp, ids};

use super::refusal::Refusal;
use super::registry::{Device, Ended, admit};
use crate::fleet::credential::Credential;
use crate::fleet::identity::DeviceIdentity;
use crate::fleet::messages::{AgentReport, Item, MAX_RECEIPT_BYTES, MAX_RECEIPTS, Received, Report, Upload};
use crate::guardian::Guardian;
use crate::record::{self, Change};
use crate::store::{Loaded, Session, SessionState, StoredRecord, Tx};
use crate::{StoreError, masked};

/// A receipt from further in the future is dated when it arrives.
const CLOCK_SLACK: Duration = Duration::from_secs(300);
const MAX_STORES: usize = 64;
const MAX_NAME_BYTES: usize = 255;
/// The most agents, and the most problems, that are kept of a report.
const MAX_LISTED: usize = 20;

/// An item of an upload, read.
enum Part {
    Receipt { position: i64, receipt: Box<Receipt> },
    Missing { session_id: String, seq: u64 },
}

/// One upload inside its transaction.
struct Intake<'a, 't> {
    tx: &'a mut Tx<'t>,
    device: &'a mut Device,
    identity: DeviceIdentity,
    now: Timestamp,
    /// By their ids on the device.
    sessions: BTreeMap<String, Session>,
    /// The hashes that a session's receipts had on the device. They are read only when one may be a repeat.
    known: BTreeMap<String, HashSet<String>>,
    /// The sessions for which this upload has noted that their receipts were written anew.
    forked: BTreeSet<String>,
    records: Vec<StoredRecord>,
}

impl Guardian {
    pub(super) fn receive(&self, credential: &Credential, mut upload: Upload) -> Result<Received, Refusal> {
        if upload.items.len() > 3 * MAX_RECEIPTS || upload.store.len() > MAX_NAME_BYTES {
            return Err(Refusal::Invalid("the upload is too large".into()));
        }
        let parts = upload.items.drain(..).map(Part::read).collect::<Result<Vec<_>, _>>()?;
        let id = &credential.device;
        let written = self.store.long_write(|tx| {
            if upload.leaves || upload.is_replaced {
                record::lock_own(tx)?;
            }
            // This lock comes before those of the device's own sessions. No one who holds one of those asks for it.
            let mut device = match admit(tx.lock_document(id)?, credential) {
                Ok(device) => device,
                Err(refusal) => return Ok(Err(refusal)),
            };
            if upload.is_replaced {
                device.gaps += 1;
                let what = "its store was replaced, so what it had not sent is lost";
                record::append_own(tx, &mut gap(&self.identity_of(&device), what))?;
            }
            let mut position = device.positions.get(&upload.store).copied().unwrap_or(upload.first);
            if upload.after <= position {
                Intake::run(tx, self.identity_of(&device), &mut device, upload.after, parts)?;
                position = upload.through;
            }
            device.positions.insert(upload.store, position);
            if device.positions.len() > MAX_STORES {
                device.positions.pop_first();
            }
            device.last_seen = acs_config::now();
            device.report = upload.report.map_or(device.report, bounded);
            if upload.leaves {
                device.ended = Some(Ended::Left);
                Change::new("left", format!("{id} has left the fleet"))
                    .about(&device.identity.owner, Some(id))
                    .record(tx)?;
            }
            tx.save_document(id, &device)?;
            Ok(Ok(Received { position }))
        });
        written?
    }
}

impl Part {
    /// What cannot be read stays on the device, which loses nothing.
    fn read(item: Item) -> Result<Self, Refusal> {
        let part = match item {
            Item::Missing { session_id, seq } => Self::Missing { session_id, seq },
            Item::Receipt { position, text } => match serde_json::from_str::<Box<Receipt>>(&text) {
                Ok(receipt) if receipt.format <= receipt::FORMAT && text.len() <= MAX_RECEIPT_BYTES => {
                    Self::Receipt { position, receipt }
                }
                _ => {
                    return Err(Refusal::Invalid(
                        "a receipt is of a later release; upgrade this Guardian first".into(),
                    ));
                }
            },
        };
        let id = part.session_id();
        let is_plain = id.len() <= 64 && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-+".contains(&byte));
        if is_plain { Ok(part) } else { Err(Refusal::Invalid("a session's id is malformed".into())) }
    }

    fn session_id(&self) -> &str {
        match self {
            Self::Receipt { receipt, .. } => &receipt.session_id,
            Self::Missing { session_id, .. } => session_id,
        }
    }
}

impl Intake<'_, '_> {
    fn run(
        tx: &mut Tx<'_>,
        identity: DeviceIdentity,
        device: &mut Device,
        after: i64,
        parts: Vec<Part>,
    ) -> Result<(), StoreError> {
        let mut intake = Intake {
            tx,
            device,
            identity,
            now: acs_config::now(),
            sessions: BTreeMap::new(),
            known: BTreeMap::new(),
            forked: BTreeSet::new(),
            records: Vec::new(),
        };
        for id in parts.iter().map(Part::session_id).collect::<BTreeSet<_>>() {
            intake.lock_session(id)?;
        }
        // It is unknown after a receipt that was left out, whose gap has been noted already.
        let mut last_position = Some(after);
        for part in parts {
            match part {
                Part::Missing { session_id, seq } => {
                    if intake.note_missing(&session_id, seq, true) {
                        last_position = None;
                    }
                }
                Part::Receipt { position, receipt } => {
                    let skipped = last_position.map_or(0, |last| position.saturating_sub(last).saturating_sub(1));
                    intake.take(*receipt, skipped)?;
                    last_position = Some(position);
                }
            }
        }
        intake.save()
    }

    fn stored_id(&self, id: &str) -> String {
        Session::id_for_device(id, self.identity.id.as_deref().unwrap_or_default())
    }

    fn lock_session(&mut self, id: &str) -> Result<(), StoreError> {
        let mut stored_id = self.stored_id(id);
        let session = loop {
            match self.tx.lock_session(&stored_id)? {
                Loaded::Found(session) => break *session,
                // An altered session stays as it is, for `acs verify`, and must not keep all later receipts out.
                Loaded::Altered => stored_id.push('+'),
                Loaded::Absent => {
                    let state =
                        SessionState { key_id: self.identity.id.clone(), began: self.now, ..SessionState::default() };
                    break self.tx.new_session(&stored_id, state)?;
                }
            }
        };
        self.sessions.insert(id.to_owned(), session);
        Ok(())
    }

    fn session(&mut self, id: &str) -> &mut Session {
        self.sessions.get_mut(id).expect("every session of the upload was locked")
    }

    /// `skipped` is how many positions of the device's store lie between the receipt before and this one.
    fn take(&mut self, mut receipt: Receipt, skipped: i64) -> Result<(), StoreError> {
        let id = receipt.session_id.clone();
        let uploaded = Uploaded::new(receipt.seq, receipt.hash.take().unwrap_or_default(), self.now);
        let highest = self.session(&id).state.uploaded_seq;
        if highest.is_some_and(|highest| receipt.seq <= highest) {
            if self.has_received(&id, &uploaded.hash)? {
                return Ok(());
            }
            if self.forked.insert(id.clone()) {
                self.note_gap(
                    &id,
                    format!(
                        "receipt {} of this session was written anew: its store was replaced or set back",
                        receipt.seq
                    ),
                );
            }
        }
        let has_noted = self.note_missing(&id, receipt.seq.saturating_sub(1), false);
        if skipped > 0 && !has_noted {
            self.note_gap(&id, format!("{skipped} receipt(s) before the next one are missing from its store"));
        }
        self.settle_effect(&id, &mut receipt)?;
        self.adopt(&mut receipt, uploaded);
        let continues =
            receipt.continues.as_deref().and_then(ids::parse).map(|earlier| self.stored_id(&earlier.to_string()));
        self.device.gaps += u64::from(receipt.kind == Kind::StoreProblem);
        self.device.ungated_windows += u64::from(receipt.kind == Kind::UngatedWindow);
        let session = self.session(&id);
        session.state.uploaded_seq = session.state.uploaded_seq.max(Some(receipt.seq));
        session.state.continues = session.state.continues.take().or(continues);
        let record = session.chain(None, &mut receipt);
        self.records.push(record);
        Ok(())
    }

    /// Puts in what only this Guardian may say, and bounds what goes into a column.
    fn adopt(&self, receipt: &mut Receipt, uploaded: Uploaded) {
        self.identity.name_in(receipt);
        receipt.uploaded = Some(uploaded);
        if receipt.at > self.now + CLOCK_SLACK {
            receipt.at = self.now;
        }
        // This Guardian has a receipt of its own for a call that was forwarded.
        if receipt.forwarded.is_some() && receipt.is_step(Method::ToolCallRequest) {
            receipt.repeat_of.clone_from(&receipt.forwarded);
        }
        let rules = receipt
            .other_rules
            .iter_mut()
            .flatten()
            .chain(receipt.observed.iter_mut().flatten().map(|stop| &mut stop.rule));
        for text in receipt.method.iter_mut().chain(&mut receipt.rule).chain(rules) {
            if text.len() > MAX_NAME_BYTES || text.contains('\0') {
                *text = masked::line(text);
            }
        }
    }

    /// A forwarded call may have ended while its device was offline.
    fn settle_effect(&mut self, id: &str, result: &mut Receipt) -> Result<(), StoreError> {
        let (Some(key), Some(request_id)) = (&result.effect, &result.forwarded) else { return Ok(()) };
        let is_running = result.findings.iter().flatten().any(|finding| finding == Note::Background.as_str());
        if !result.is_step(Method::ToolCallResult) || is_running || key.contains('\0') {
            return Ok(());
        }
        let session_id = self.session(id).id.clone();
        // Only a key that this device holds is locked, so that two uploads cannot wait for each other.
        if self.tx.effect(key)?.is_some_and(|effect| effect.is_held_by(&session_id, request_id))
            && let Some(mut effect) = self.tx.lock_effect(key)?
            && effect.is_held_by(&session_id, request_id)
            && effect.settle(result.exit_status.unwrap_or(ExitStatus::Timeout), self.now)
        {
            self.tx.save_effect(&effect)?;
            result.outcome = Some(effect.state.as_str().into());
        }
        Ok(())
    }

    fn has_received(&mut self, id: &str, hash: &str) -> Result<bool, StoreError> {
        if !self.known.contains_key(id) {
            let stored_id = self.session(id).id.clone();
            let mut hashes = HashSet::new();
            let mut after = (i64::MIN, i64::MIN);
            loop {
                let page = self.tx.session_records(&stored_id, after)?;
                let Some(last) = page.last() else { break };
                after = (last.seq.cast_signed(), last.position);
                hashes.extend(page.iter().filter_map(|record| Some(record.parse().ok()?.uploaded?.hash)));
            }
            self.known.insert(id.to_owned(), hashes);
        }
        Ok(self.known[id].contains(hash))
    }

    /// Notes a gap if the session has not been heard of up to `seq`, and tells whether it did.
    ///
    /// A session may have begun before the device enrolled, or have been pruned here. So where nothing is known of it,
    /// that is a gap only if the device `is_certain`.
    fn note_missing(&mut self, id: &str, seq: u64, is_certain: bool) -> bool {
        let state = &mut self.session(id).state;
        let summary = match state.uploaded_seq {
            Some(highest) if highest < seq => {
                format!("receipts {} to {seq} of this session are missing or altered", highest + 1)
            }
            None if is_certain => format!("receipts up to {seq} of this session are missing or altered"),
            _ => return false,
        };
        state.uploaded_seq = Some(seq);
        self.note_gap(id, summary);
        true
    }

    fn note_gap(&mut self, id: &str, what: String) {
        let mut receipt = gap(&self.identity, &what);
        self.device.gaps += 1;
        let record = self.session(id).chain(None, &mut receipt);
        self.records.push(record);
    }

    fn save(self) -> Result<(), StoreError> {
        let changed: BTreeSet<&str> = self.records.iter().map(|record| record.session_id.as_str()).collect();
        for mut session in self.sessions.into_values().filter(|session| changed.contains(session.id.as_str())) {
            // Retention runs from the arrival, whatever the device's clock said.
            session.updated = self.now;
            self.tx.save_session(&session)?;
        }
        if !self.records.is_empty() {
            // The device may prune what it is told has arrived.
            self.tx.sync_to_disk();
        }
        self.tx.insert_records(&self.records)
    }
}

fn gap(identity: &DeviceIdentity, what: &str) -> Receipt {
    let mut receipt = record::receipt(Kind::StoreProblem, acs_config::now());
    identity.name_in(&mut receipt);
    receipt.outcome = Some("gap".into());
    receipt.summary = Some(format!("the device's record has a gap: {what}"));
    receipt
}

fn bounded(report: Report) -> Report {
    let agent = |agent: &AgentReport| AgentReport {
        id: masked::cut(&agent.id, 40),
        gated: agent.gated,
        problem: agent.problem.as_deref().map(masked::line),
    };
    Report {
        version: masked::cut(&report.version, 40),
        platform: masked::cut(&report.platform, 40),
        policy: report.policy.as_deref().map(masked::line),
        agents: report.agents.iter().take(MAX_LISTED).map(agent).collect(),
        problems: report.problems.iter().take(MAX_LISTED).map(|problem| masked::line(problem)).collect(),
        ..report
    }
}
