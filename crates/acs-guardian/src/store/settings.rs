//! What a store knows of itself: its receipt key, and a few times.

use std::path::Path;

use acs_config::{os, secret};
use acs_core::{Key, SecretEncoding, Timestamp};

use super::{StoreError, Tx};

const RECEIPT_KEY_ID: &str = "receipts";

impl Tx<'_> {
    /// The store's receipt key, if it is at hand.
    pub(super) fn find_receipt_key(&mut self, file: Option<&Path>) -> Result<Option<Key>, StoreError> {
        let key = match file {
            Some(file) if !file.exists() => None,
            Some(file) => Some(secret::read(&os::real_path(file), RECEIPT_KEY_ID, SecretEncoding::Text)?),
            None => self.setting("receipt_key")?.and_then(|text| stored_key(&text)),
        };
        let expected = self.setting("receipt_key_check")?;
        Ok(key.filter(|key| expected.is_none_or(|expected| expected == key_check(key))))
    }

    /// The store's receipt key. A new store takes the one at hand or makes one, and then accepts no
    /// other: replicas with different keys would take each other's records for forgeries.
    pub(super) fn adopt_receipt_key(&mut self, file: Option<&Path>) -> Result<Key, StoreError> {
        self.sql.lock("receipt_key")?;
        if self.setting("receipt_key_check")?.is_some() {
            return self.find_receipt_key(file)?.ok_or(StoreError::WrongKey);
        }
        let key = match file {
            Some(file) => secret::read_or_create(&os::real_path(file), RECEIPT_KEY_ID, SecretEncoding::Text)?,
            None => {
                let text = secret::generate().map_err(StoreError::no_randomness)?;
                self.set_setting("receipt_key", &text)?;
                stored_key(&text).ok_or(StoreError::WrongKey)?
            }
        };
        self.set_setting("receipt_key_check", &key_check(&key))?;
        Ok(key)
    }

    /// What the clock said when pruning last looked.
    pub(crate) fn clock_reading(&mut self) -> Result<Option<Timestamp>, StoreError> {
        self.time("clock_reading")
    }

    pub(crate) fn set_clock_reading(&mut self, now: Timestamp) -> Result<(), StoreError> {
        self.set_time("clock_reading", now)
    }

    pub(super) fn time(&mut self, name: &str) -> Result<Option<Timestamp>, StoreError> {
        Ok(self.setting(name)?.as_deref().and_then(Timestamp::parse))
    }

    pub(super) fn set_time(&mut self, name: &str, time: Timestamp) -> Result<(), StoreError> {
        self.sql.run(
            "INSERT INTO settings (name, value) VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = excluded.value",
            &[name.into(), (&time.to_string()).into()],
        )
    }

    fn setting(&mut self, name: &str) -> Result<Option<String>, StoreError> {
        self.sql.text("SELECT value FROM settings WHERE name = ?1", &[name.into()])
    }

    fn set_setting(&mut self, name: &str, value: &str) -> Result<(), StoreError> {
        self.sql.run("INSERT INTO settings (name, value) VALUES (?1, ?2)", &[name.into(), value.into()])
    }
}

fn stored_key(text: &str) -> Option<Key> {
    Key::new(RECEIPT_KEY_ID, text.as_bytes(), SecretEncoding::Text).ok()
}

fn key_check(key: &Key) -> String {
    key.for_session("").seal_record(b"receipt key check")
}
