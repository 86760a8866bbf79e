//! An ACS session with a Guardian: the handshake, signed steps, and failover between replicas. It also holds the one
//! set-up of HTTP, TLS and proxies that every client of the gate uses. It is not for outside use.
//!
//! Nothing here reads standard input, ends the process or knows an agent's payloads. A hook lives for one step and
//! keeps its session in a file, while a proxy can live for many and keep it in memory:
//!
//! ```no_run
//! use std::time::{Duration, Instant};
//!
//! use acs_client::{Connection, Session, SessionOptions, SessionState};
//! use acs_core::Method;
//!
//! let config = acs_config::Config::load(None)?;
//! let state = SessionState::new(uuid::Uuid::new_v4().to_string(), "my-agent".to_owned());
//! let mut session = Session::new(Connection::new(&config)?, SessionOptions::new("my-proxy"), state);
//!
//! let call = serde_json::json!({ "tool": { "name": "search" }, "arguments": {} });
//! let decided = session.step(Method::ToolCallRequest, call, Instant::now() + Duration::from_secs(5))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! One step goes through these modules:
//!
//! 1. `session` opens or reopens the session by a `handshake`, and keeps its `state` in a [`SessionStore`].
//! 2. `connection` signs the step, and finds the local Guardian or a replica that answers it.
//! 3. `endpoint` posts it, through an agent from `http`. Where `proxy` and [`tls`] have a choice they do what curl
//!    does, since that is what people check a network with.

mod approval;
mod batching;
mod connection;
mod endpoint;
mod fault;
mod handshake;
mod http;
mod local_guardian;
pub mod local_rules;
pub mod probe;
mod proxy;
mod session;
mod setup_error;
mod state;
pub mod tls;
mod url;
mod variables;
mod watch;

pub use approval::approval_state;
pub use connection::{Answered, Connection};
pub use endpoint::read_bearer;
pub use fault::{Attempt, FAILURE_PREFIX, Fault};
pub use handshake::SessionOptions;
pub use http::Network;
pub use session::Session;
pub use setup_error::SetupError;
pub use state::{Checkpoint, Phase, SessionState, SessionStore, Terms};
pub use url::{guardian_base_url, is_in_clear, parse_url, shown_url};
pub use variables::{Variables, no_variable, process_variable};
pub use watch::Watch;
