//! From the `store` setting to a store in memory, in a file or in PostgreSQL.

use acs_config::{GuardianConfig, StoreAddress};

use super::files::StoreFile;
use super::postgres::Postgres;
use super::sqlite::Sqlite;
use super::{IfMissing, Store, StoreError};

impl Store {
    /// Opens the store that `config.store` names; with none, one in memory.
    ///
    /// # Errors
    /// It is missing, unreachable, damaged or of a newer format, or its receipt key is unusable.
    pub fn open(config: &GuardianConfig, missing: IfMissing) -> Result<Self, StoreError> {
        let key_file = config.receipt_key_file.as_deref();
        let Some(store) = config.store.as_deref() else {
            return Self::new(Box::new(Sqlite::in_memory()?), "memory".into(), key_file, missing);
        };
        match StoreAddress::of(store) {
            StoreAddress::File(_) => StoreFile::new(store, config).open(missing),
            StoreAddress::Postgres(connection_string) => {
                let pool = Postgres::open(connection_string, config, missing)?;
                let name = pool.name();
                let store = Self::new(Box::new(pool), name, key_file, missing)?;
                Ok(Self { holds_own_key: key_file.is_none(), ..store })
            }
            StoreAddress::Unclear => Err(StoreError::UnclearAddress),
        }
    }
}
