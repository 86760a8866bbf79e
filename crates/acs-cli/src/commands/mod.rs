//! The subcommands, one file each. They write with `writeln!`, so that a closed pipe is an error to
//! return and not a panic.

mod trace;

use crate::Exit;

/// Declares each subcommand: its help line, its name and the module with its `Args` and `run`.
macro_rules! commands {
    ($($(#[$help:meta])* $name:ident => $module:ident,)*) => {
        #[derive(clap::Subcommand)]
        pub(crate) enum Command { $($(#[$help])* $name(Box<$module::Args>),)* }

        impl Command {
            pub(crate) fn run(self) -> anyhow::Result<Exit> {
                match self { $(Self::$name(args) => $module::run(*args),)* }
            }
        }
    };
}

commands! {
    // Setting up

    // Policy

    // Approvals and effects

    // Records

    // Traces
    /// Convert an adapter's audit log to OpenTelemetry spans
    Trace => trace,

    // Serving
}
