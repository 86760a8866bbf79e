//! What the `store` setting names: a SQLite file or a PostgreSQL database.

use std::path::Path;

/// The meaning of a `store` setting. It has no `Debug`, since the text may hold a password.
#[derive(Clone, Copy)]
pub enum StoreAddress<'a> {
    /// A SQLite file.
    File(&'a Path),
    /// A PostgreSQL connection string: `postgres://db/acs`, or `host=db dbname=acs`.
    Postgres(&'a str),
    /// Neither, such as `postgres:/db/acs`. Taken for a file, it would hide the records from the other replicas, and
    /// put a password into a file's name.
    Unclear,
}

impl<'a> StoreAddress<'a> {
    /// Reads the setting. A file with an unusual name can always be written as `./NAME`.
    #[must_use]
    pub fn of(store: &'a str) -> Self {
        if store.starts_with("postgres://") || store.starts_with("postgresql://") || starts_with_keyword(store) {
            Self::Postgres(store)
        } else if store.trim().is_empty() || resembles_connection_string(store) {
            Self::Unclear
        } else {
            Self::File(Path::new(store))
        }
    }

    /// The file, if it is one.
    #[must_use]
    pub fn file(self) -> Option<&'a Path> {
        match self {
            Self::File(path) => Some(path),
            Self::Postgres(_) | Self::Unclear => None,
        }
    }
}

/// `host=db`, or `dbname = acs`.
fn starts_with_keyword(store: &str) -> bool {
    let Some((before, _)) = store.split_once('=') else { return false };
    let keyword = before.trim();
    !keyword.is_empty() && keyword.chars().all(|letter| letter.is_ascii_alphabetic() || letter == '_')
}

fn resembles_connection_string(store: &str) -> bool {
    let lower = store.to_ascii_lowercase();
    if ["://", "password=", "postgres//", "postgresql//"].iter().any(|mark| lower.contains(mark)) {
        return true;
    }
    if Path::new(store).is_absolute() && !store.starts_with("//") {
        return false;
    }
    // `postgres:/db`, `db:5432/acs`, `"host=db"`, or a `$DATABASE_URL` that nothing expanded.
    let first = store.split(['/', '\\']).next().unwrap_or(store);
    if first.contains([':', '=']) || first.starts_with('$') {
        return true;
    }
    // `acs@db/acs` and `postgres/acs:secret@db`, but not `ann@laptop.db`.
    store.split_once('@').is_some_and(|(before, _)| before.contains(':') || (first.contains('@') && first != store))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_of_libpqs_forms_are_postgresql() {
        for store in ["postgres://db/acs", "postgresql:///acs", "host=db password=pw", " dbname = acs", "service=acs"] {
            assert!(matches!(StoreAddress::of(store), StoreAddress::Postgres(_)), "{store}");
        }
    }

    #[test]
    fn a_mistyped_connection_string_is_no_file() {
        let mistyped = [
            "postgres:/acs:pw@db/acs",
            "postgres:acs:pw@db",
            "postgres//acs@db/acs",
            "postgres/acs:pw@db/acs",
            "Postgres://db/acs",
            " postgres://db/acs",
            "'postgres://db/acs'",
            "jdbc:postgresql://db/acs",
            "acs:pw@db/acs",
            "//acs:pw@db/acs",
            "acs@db/acs",
            "db.example.com:5432/acs",
            "\"host=db user=acs\"",
            "User ID=acs;Password=pw",
            "$DATABASE_URL",
            "",
        ];
        for store in mistyped {
            assert!(matches!(StoreAddress::of(store), StoreAddress::Unclear), "{store}");
        }
    }

    #[test]
    fn ordinary_paths_are_files() {
        let paths = [
            "guardian.db",
            "postgres",
            "postgres/acs.db",
            "my records/acs.db",
            "ann@laptop.db",
            "~/acs.db",
            "./env=prod.db",
            "backups/10:30.db",
            "/home/ann@corp.example/env=prod/10:30.db",
        ];
        for store in paths {
            assert_eq!(StoreAddress::of(store).file(), Some(Path::new(store)));
        }
    }
}
