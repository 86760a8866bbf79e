//! `acs ui`.

use std::io::Write;
use std::thread;

use acs_console::OwnConsole;
use acs_guardian::IfMissing;
use anyhow::Context;

use crate::exit::Exit;
use crate::output;
use crate::own_console::ThisMachine;
use crate::records::StoreArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only print the link, and open no browser
    #[arg(long)]
    no_open: bool,
    /// The port on 127.0.0.1, such as one that SSH forwards [default: any that is free]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    #[command(flatten)]
    store: StoreArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let config = args.store.config()?;
    let missing = if args.store.is_default() { IfMissing::Create } else { IfMissing::Fail };
    let store = args.store.open(&config, missing)?;
    // No Guardian may be running to do it. If it fails, the pages only take longer.
    thread::spawn(move || while store.extend_index().unwrap_or(false) {});

    let console = OwnConsole::bind(args.port, ThisMachine { config, store: args.store });
    let console = console.with_context(|| format!("cannot listen on 127.0.0.1:{}", args.port))?;
    let link = console.link();
    let mut out = output::stdout();
    writeln!(out, "The console is at {link}")?;
    writeln!(out, "That link signs in one browser, once. Ctrl-C stops the console.")?;
    if !args.no_open && open::that_detached(&link).is_err() {
        writeln!(out, "No browser could be started, so open the link yourself.")?;
    }
    console.serve()?;
    Ok(Exit::Success)
}
