//! The harness of the end-to-end suites: real binaries, run in scratch homes with a cleared
//! environment, so that no test can gate or touch the machine's own agents.

mod client;
mod imports;
mod needs;
mod postgres;
mod run;
mod sandbox;
mod tokens;
pub mod upstream;

pub use client::{Client, Reply};
pub use imports::import_circles;
pub use needs::{bin, repo, shared, skip, tool};
pub use postgres::Postgres;
pub use run::{Ran, eventually, run};
pub use sandbox::{Sandbox, Served};
