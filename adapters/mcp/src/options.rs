//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use acs_config::{Assignment, Span};
use clap::{ArgGroup, Parser};

const MAX_NAME_BYTES: usize = 64;

/// Stands before one MCP server, and puts each of its messages before an ACS Guardian.
#[derive(Parser)]
#[command(name = "acs-mcp", version, group = ArgGroup::new("server").required(true))]
pub(crate) struct Options {
    /// The gate's config file [default: the user's, or else IT's]
    #[arg(long, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    /// The server's name, as the agent's settings have it. Rules see its tools as mcp__NAME__TOOL
    #[arg(long, required_unless_present = "supervise", value_parser = server_name)]
    pub(crate) name: Option<String>,
    /// The address of a server that speaks Streamable HTTP
    #[arg(long, value_name = "URL", group = "server")]
    pub(crate) upstream: Option<String>,
    /// How long a request may go without an answer or news of its progress
    #[arg(long, value_name = "TIME", default_value = "10m")]
    pub(crate) timeout: Span,
    /// PEM certificates to trust for that server, in place of the system's
    #[arg(long, value_name = "FILE", requires = "upstream", conflicts_with = "command")]
    pub(crate) ca_file: Option<PathBuf>,
    /// Let credentials travel in plain HTTP beyond loopback, because something else encrypts it
    #[arg(long)]
    pub(crate) allow_plain_http: bool,

    /// Send the token in this file to the server, as "Authorization: Bearer TOKEN"
    #[arg(long, value_name = "FILE", conflicts_with = "command", help_heading = "Credentials")]
    pub(crate) bearer_file: Option<PathBuf>,
    /// Send what is in FILE as the header NAME; repeat for more
    #[arg(long, value_name = "NAME=FILE", conflicts_with = "command", help_heading = "Credentials")]
    pub(crate) header_file: Vec<Assignment>,
    /// Give COMMAND what is in FILE as the variable NAME; repeat for more
    #[arg(long, value_name = "NAME=FILE", conflicts_with = "upstream", help_heading = "Credentials")]
    pub(crate) env_file: Vec<Assignment>,

    /// Serve Streamable HTTP at this address, in place of stdio. Port 0 picks a free one
    #[arg(long, value_name = "ADDR", help_heading = "Listening")]
    pub(crate) listen: Option<String>,
    /// Admit the client that sends the bearer token in FILE, as NAME; repeat for more
    #[arg(long, value_name = "NAME=FILE", requires = "listen", help_heading = "Listening")]
    pub(crate) client: Vec<Assignment>,
    /// Admit requests with this Origin header; repeat for more
    #[arg(long, value_name = "ORIGIN", requires = "listen", help_heading = "Listening")]
    pub(crate) allow_origin: Vec<String>,
    /// PEM certificate chain, to serve HTTPS
    #[arg(long, value_name = "FILE", requires_all = ["listen", "tls_key"], help_heading = "Listening")]
    pub(crate) tls_cert: Option<PathBuf>,
    /// PEM private key of that certificate
    #[arg(long, value_name = "FILE", requires = "tls_cert", help_heading = "Listening")]
    pub(crate) tls_key: Option<PathBuf>,

    /// Be the process that the proxy puts between itself and COMMAND
    #[arg(long, hide = true, requires = "command", conflicts_with = "upstream")]
    pub(crate) supervise: bool,
    /// The program of a server that speaks stdio, and its arguments
    #[arg(last = true, group = "server")]
    pub(crate) command: Vec<OsString>,
}

/// With two underscores in a name, `mcp__a__b__c` could be either of two servers' tool.
fn server_name(name: &str) -> Result<String, String> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
    if name.is_empty() || name.len() > MAX_NAME_BYTES || !is_plain || name.contains("__") || name.ends_with('_') {
        return Err(format!("use up to {MAX_NAME_BYTES} letters, digits, `-`, `.` and single `_` between them"));
    }
    Ok(name.to_owned())
}
