//! Effects. They are never deleted: a forgotten one could happen again.

use super::tx::{from_json, to_json};
use super::{Query, StoreError, Tx};
use crate::effect::EffectRecord;

impl Tx<'_> {
    /// Reads an effect and keeps other writers away from its key, whether or not it exists yet.
    pub(crate) fn lock_effect(&mut self, key: &str) -> Result<Option<EffectRecord>, StoreError> {
        self.sql.lock(&format!("effect {key}"))?;
        self.effect(key)
    }

    pub(crate) fn effect(&mut self, key: &str) -> Result<Option<EffectRecord>, StoreError> {
        let text = self.sql.text("SELECT effect FROM effects WHERE key = ?1", &[key.into()])?;
        text.map(|text| from_json(&text, "effect")).transpose()
    }

    /// A page of effects whose keys come past `after`; with `unsettled`, only those that may need a person.
    pub(crate) fn effects(&mut self, after: &str, unsettled: bool) -> Result<Vec<EffectRecord>, StoreError> {
        let only = if unsettled { "AND state IN ('executing', 'ambiguous')" } else { "" };
        let statement = format!("SELECT effect FROM effects WHERE key > ?1 {only} ORDER BY key LIMIT {}", Query::PAGE);
        self.sql
            .rows(&statement, &[after.into()])?
            .into_iter()
            .map(|mut row| from_json(&row.text(), "effect"))
            .collect()
    }

    pub(crate) fn save_effect(&mut self, effect: &EffectRecord) -> Result<(), StoreError> {
        self.sync_to_disk();
        self.sql.run(
            "INSERT INTO effects (key, state, effect) VALUES (?1, ?2, ?3)
             ON CONFLICT (key) DO UPDATE SET state = excluded.state, effect = excluded.effect",
            &[(&effect.key).into(), effect.state.as_str().into(), (&to_json(effect)).into()],
        )
    }
}
