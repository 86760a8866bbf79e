//! `acs-mcp` stands before one MCP server, and puts each message before a Guardian. It has no library for outside use.
//!
//! | Modules | Their job |
//! |---|---|
//! | `options`, `proxy`, `credentials`, `echoes` | What is settled at the start |
//! | `stdio`, `listen` | The client's side of each transport |
//! | `child`, `supervisor`, `upstream` | The server's side |
//! | `link` | One connection's open requests, and what becomes of a message |
//! | `gate` | Asking the Guardian. It knows no transport |
//! | `message`, `splice`, `outline`, `methods`, `lines`, `events`, `headers` | MCP and its framing |

mod child;
mod credentials;
mod echoes;
mod events;
mod gate;
mod headers;
mod lines;
mod link;
mod listen;
mod log;
mod message;
mod methods;
mod options;
mod outline;
mod proxy;
mod splice;
mod stdio;
mod supervisor;
mod upstream;

use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;

use crate::options::Options;
use crate::proxy::Proxy;

fn main() -> ExitCode {
    let options = Options::parse();
    if options.supervise {
        supervisor::run(&options.command);
    }
    run(&options).unwrap_or_else(|error| {
        log::say(format!("{error:#}"));
        ExitCode::from(2)
    })
}

fn run(options: &Options) -> anyhow::Result<ExitCode> {
    let proxy = Arc::new(Proxy::new(options)?);
    match &options.listen {
        Some(address) => listen::run(proxy, address, options),
        None => stdio::run(&proxy),
    }
}
