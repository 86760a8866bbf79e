//! A real PostgreSQL server of a test's own, on loopback.

use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::{repo, run, skip};

/// A running server. Dropping it stops it and removes its files.
pub struct Postgres {
    /// The URL of its one database.
    pub url: String,
    /// Its port on 127.0.0.1.
    pub port: u16,
    folder: TempDir,
}

impl Postgres {
    /// `None`, with a skip, if PostgreSQL is not installed.
    pub fn start() -> Option<Self> {
        if !Path::new("/usr/lib/postgresql").exists() || Command::new("psql").arg("--version").output().is_err() {
            skip("Debian's postgresql package");
            return None;
        }
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut server = Self { url: String::new(), folder: tempfile::tempdir().unwrap(), port };
        server.url = server.control("start").trim().into();
        Some(server)
    }

    /// The folder that holds its socket.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Its data folder.
    pub fn data(&self) -> std::path::PathBuf {
        self.folder.path().join("data")
    }

    /// Runs `start`, `crash` or `stop`.
    pub fn control(&self, action: &str) -> String {
        let mut command = Command::new(repo("scripts/test-postgres"));
        run(command.arg(action).arg(self.folder.path()).arg(self.port.to_string()), "").exits(0).stdout
    }

    /// Runs SQL, even while the database is read-only by default.
    pub fn sql(&self, statements: &str) -> String {
        let mut command = Command::new("psql");
        command.env("PGOPTIONS", "-c default_transaction_read_only=off");
        run(command.args(["-XAtq", "-v", "ON_ERROR_STOP=1", &self.url]), statements).exits(0).stdout
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // It fails only if a test left the server down.
        let _ = Command::new(repo("scripts/test-postgres")).arg("crash").arg(self.folder.path()).output();
    }
}
