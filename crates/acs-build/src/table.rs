//! Reads a table, and reports a bad row where its author will see it.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::de::DeserializeOwned;
use toml::Spanned;

use crate::hash::files_in;

/// One TOML file of rows.
pub struct Table<T> {
    /// What the file holds.
    pub rows: T,
    path: PathBuf,
    text: String,
}

impl<T: DeserializeOwned + Default> Table<T> {
    /// Reads the file at `path`. One that does not parse fails the build, and counts as empty until then.
    pub fn read(path: impl Into<PathBuf>) -> Self {
        let mut table = Self { rows: T::default(), path: path.into(), text: String::new() };
        match fs::read_to_string(&table.path) {
            Ok(text) => table.text = text,
            Err(error) => table.fail_at(0, error),
        }
        match toml::from_str(&table.text) {
            Ok(rows) => table.rows = rows,
            Err(error) => table.fail_at(error.span().map_or(0, |span| span.start), error.message()),
        }
        table
    }

    /// Reads every file in `folder`.
    pub fn read_all(folder: &str) -> Vec<Self> {
        files_in(Path::new(folder)).into_iter().map(Self::read).collect()
    }
}

impl<T> Table<T> {
    /// Where `row` stands, such as `tables/agents.toml:12`.
    pub fn position<R>(&self, row: &Spanned<R>) -> String {
        self.position_at(row.span().start)
    }

    /// Fails the build once the script ends, so that every bad row is reported in one go.
    pub fn fail<R>(&self, row: &Spanned<R>, message: impl Display) {
        self.fail_at(row.span().start, message);
    }

    /// The Rust for `row`, or nothing if it is bad and so fails the build. A comment names the row, for when the
    /// compiler refuses its code.
    pub fn code_of<R>(&self, row: &Spanned<R>, code: Result<String, String>) -> String {
        match code {
            Ok(code) => format!("{code} // {}\n", self.position(row)),
            Err(message) => {
                self.fail(row, message);
                String::new()
            }
        }
    }

    fn fail_at(&self, offset: usize, message: impl Display) {
        println!("cargo::error={}: {}", self.position_at(offset), message.to_string().replace('\n', " "));
    }

    fn position_at(&self, offset: usize) -> String {
        let line = 1 + self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
        format!("{}:{line}", self.path.display())
    }
}

/// Writes `code` for the crate to take in with `include!(concat!(env!("OUT_DIR"), "/NAME"))`.
///
/// # Panics
/// It is not called from a build script, or the file cannot be written.
pub fn write_generated(name: &str, code: &str) {
    let folder = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR for a build script");
    fs::write(Path::new(&folder).join(name), code).unwrap_or_else(|error| panic!("{name}: {error}"));
}
