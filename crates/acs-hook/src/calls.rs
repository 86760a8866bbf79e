//! Remembers which request each tool call went out as, so that its result can name it.
//!
//! The table is a file of fixed slots, so a hook costs the same at any step of a session. When it
//! is full the oldest finished call makes room. Losing it costs only the link to the request.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use acs_config::file;
use serde_json::Value;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::host::{CallId, ToolUse};

const SLOTS: usize = 256;
/// A key, a request id, a serial number and a [`Use`].
const SLOT_BYTES: usize = 16 + 16 + 4 + 1;

/// What finds a call again when its result arrives.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CallKey {
    digest: [u8; 16],
    /// Whether no other call can have this key.
    pub(crate) is_unique: bool,
}

impl CallKey {
    /// The call's id if that is unique; otherwise all that is known of the call.
    pub(crate) fn of(call: &ToolUse) -> Self {
        let (digest, is_unique) = match &call.id {
            CallId::Unique(id) => (Sha256::digest(id), true),
            CallId::Shared(id) => (fingerprint(&[id, &call.tool], &call.input).finalize(), false),
            CallId::Absent => (fingerprint(&[&call.tool], &call.input).finalize(), false),
        };
        Self { digest: std::array::from_fn(|index| digest[index]), is_unique }
    }
}

/// `metadata.x_call`: equal for two deliveries of one call, and for nothing else.
pub(crate) fn delivery_id(host_session: &str, call: &ToolUse) -> String {
    let hasher = match &call.id {
        CallId::Unique(id) => fingerprint(&[host_session, id, &call.tool], &call.input),
        CallId::Shared(_) | CallId::Absent => Sha256::new_with_prefix(Uuid::new_v4()),
    };
    hex::encode(hasher.finalize())
}

/// The locked table of one session.
#[derive(Debug)]
pub(crate) struct Calls {
    file: File,
    slots: Vec<Slot>,
}

/// The request that a result belongs to.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Match {
    pub(crate) request_id: Uuid,
    /// No earlier result has named it.
    pub(crate) is_first: bool,
}

impl Calls {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let file = file::open_locked(path)?;
        let mut bytes = Vec::with_capacity(SLOTS * SLOT_BYTES);
        (&file).take((SLOTS * SLOT_BYTES) as u64).read_to_end(&mut bytes)?;
        Ok(Self { slots: bytes.as_chunks().0.iter().map(Slot::decode).collect(), file })
    }

    /// Notes that the call with `key` went out as `request_id`.
    pub(crate) fn remember(&mut self, key: CallKey, request_id: Uuid) -> io::Result<()> {
        self.insert(key, request_id, if key.is_unique { Use::Named } else { Use::Nameless })
    }

    /// Notes a call that the gate stopped. One with no id of its own must not become a candidate
    /// for a later result, so it only marks the time, for [`acs_config::Layout::last_gated`].
    pub(crate) fn remember_stopped(&mut self, key: CallKey, request_id: Uuid) -> io::Result<()> {
        self.insert(key, request_id, if key.is_unique { Use::Finished } else { Use::Free })
    }

    /// Finds the request for a result, unless there is none or it could be either of two.
    pub(crate) fn finish(&mut self, key: CallKey) -> io::Result<Option<Match>> {
        let candidates: Vec<usize> = self.holding(key).collect();
        let Some((&first, others)) = candidates.split_first() else {
            return Ok(None);
        };
        let slot = self.slots[first];
        // A finished call with a unique id is kept, because its result may be delivered twice.
        self.write(first, Slot { usage: if key.is_unique { Use::Finished } else { Use::Free }, ..slot })?;
        // Whichever twin is still running, its result cannot be told apart either.
        for &index in others {
            self.write(index, Slot { request_id: Uuid::nil(), ..self.slots[index] })?;
        }
        let is_certain = others.is_empty() && !slot.request_id.is_nil();
        Ok(is_certain.then_some(Match { request_id: slot.request_id, is_first: slot.usage != Use::Finished }))
    }

    /// Drops the calls with no id of their own. One that a host refused never gets a result, and
    /// would otherwise stay a second candidate for every later call like it.
    pub(crate) fn forget_nameless(&mut self) -> io::Result<()> {
        for index in 0..self.slots.len() {
            if self.slots[index].usage == Use::Nameless {
                self.write(index, Slot { usage: Use::Free, ..self.slots[index] })?;
            }
        }
        Ok(())
    }

    fn insert(&mut self, key: CallKey, request_id: Uuid, usage: Use) -> io::Result<()> {
        let serial = self.slots.iter().map(|slot| slot.serial).max().unwrap_or(0).wrapping_add(1);
        let repeated = if key.is_unique { self.holding(key).next() } else { None };
        let cheapest = (0..self.slots.len()).min_by_key(|&index| (self.slots[index].usage, self.slots[index].serial));
        let reusable = cheapest.filter(|&index| self.slots[index].usage == Use::Free || self.slots.len() == SLOTS);
        self.write(
            repeated.or(reusable).unwrap_or(self.slots.len()),
            Slot { key: key.digest, request_id, serial, usage },
        )
    }

    fn holding(&self, key: CallKey) -> impl Iterator<Item = usize> {
        let slots = self.slots.iter().enumerate();
        slots.filter(move |(_, slot)| slot.usage != Use::Free && slot.key == key.digest).map(|(index, _)| index)
    }

    fn write(&mut self, index: usize, slot: Slot) -> io::Result<()> {
        match self.slots.get_mut(index) {
            Some(place) => *place = slot,
            None => self.slots.push(slot),
        }
        self.file.seek(SeekFrom::Start((index * SLOT_BYTES) as u64))?;
        self.file.write_all(&slot.encode())
    }
}

/// What a slot holds, in the order in which slots are given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    Free,
    Finished,
    Nameless,
    Named,
}

#[derive(Clone, Copy, Debug)]
struct Slot {
    key: [u8; 16],
    request_id: Uuid,
    serial: u32,
    usage: Use,
}

impl Slot {
    fn decode(bytes: &[u8; SLOT_BYTES]) -> Self {
        let uses = [Use::Free, Use::Finished, Use::Nameless, Use::Named];
        Self {
            key: std::array::from_fn(|index| bytes[index]),
            request_id: Uuid::from_bytes(std::array::from_fn(|index| bytes[16 + index])),
            serial: u32::from_le_bytes(std::array::from_fn(|index| bytes[32 + index])),
            usage: uses.get(usize::from(bytes[36])).copied().unwrap_or(Use::Free),
        }
    }

    fn encode(&self) -> Vec<u8> {
        [&self.key[..], self.request_id.as_bytes(), &self.serial.to_le_bytes(), &[self.usage as u8]].concat()
    }
}

fn fingerprint(names: &[&str], input: &Value) -> Sha256 {
    let mut hasher = Sha256::new();
    names.iter().for_each(|name| absorb_text(&mut hasher, name));
    absorb(&mut hasher, input);
    hasher
}

/// Hashes a value in place: serialising a large input first would cost more than the hash.
fn absorb(hasher: &mut Sha256, value: &Value) {
    match value {
        Value::String(text) => absorb_text(hasher, text),
        Value::Array(items) => {
            absorb_length(hasher, b'[', items.len());
            items.iter().for_each(|item| absorb(hasher, item));
        }
        Value::Object(members) => {
            absorb_length(hasher, b'{', members.len());
            let mut members: Vec<_> = members.iter().collect();
            members.sort_unstable_by_key(|(name, _)| *name);
            for (name, member) in members {
                absorb_text(hasher, name);
                absorb(hasher, member);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => hasher.update(format!("={value};")),
    }
}

fn absorb_text(hasher: &mut Sha256, text: &str) {
    absorb_length(hasher, b'"', text.len());
    hasher.update(text);
}

fn absorb_length(hasher: &mut Sha256, tag: u8, length: usize) {
    hasher.update([tag]);
    hasher.update((length as u64).to_le_bytes());
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn key(id: CallId, command: &str) -> CallKey {
        CallKey::of(&ToolUse { id, tool: "shell".into(), input: json!({ "command": command }), agent: None })
    }

    fn finish(calls: &mut Calls, key: CallKey) -> Option<u128> {
        calls.finish(key).unwrap().map(|found| found.request_id.as_u128())
    }

    #[test]
    fn twins_are_never_guessed_between() {
        let folder = tempfile::tempdir().unwrap();
        let mut calls = Calls::open(&folder.path().join("calls")).unwrap();
        let twin = key(CallId::Absent, "ls");
        let other = key(CallId::Absent, "pwd");
        for (key, id) in [(twin, 1), (other, 2), (twin, 3)] {
            calls.remember(key, Uuid::from_u128(id)).unwrap();
        }
        assert_eq!([twin, other, twin].map(|key| finish(&mut calls, key)), [None, Some(2), None]);
        calls.remember(twin, Uuid::from_u128(4)).unwrap();
        assert_eq!(finish(&mut calls, twin), Some(4));
    }

    #[test]
    fn a_long_call_outlasts_many_short_ones_in_a_table_that_does_not_grow() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("calls");
        let named = |id: u128| key(CallId::Unique(id.to_string()), "");
        Calls::open(&path).unwrap().remember(named(1), Uuid::from_u128(1)).unwrap();
        for id in 2..1000 {
            Calls::open(&path).unwrap().remember(named(id), Uuid::from_u128(id)).unwrap();
            assert_eq!(finish(&mut Calls::open(&path).unwrap(), named(id)), Some(id));
        }
        assert_eq!(finish(&mut Calls::open(&path).unwrap(), named(1)), Some(1));
        assert_eq!(path.metadata().unwrap().len(), (SLOTS * SLOT_BYTES) as u64);
    }
}
