//! The subcommands, one file each. They write with `writeln!`, so that a closed pipe is an error to
//! return and not a panic.

mod check;
mod completions;
mod doctor;
mod install;
mod man;
mod policy;
mod trace;
mod uninstall;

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
    /// Gate coding agents' tool calls, and show that it works
    Install => install,
    /// Remove the gate from agents' settings
    Uninstall => uninstall,
    /// Check that the gate is really on, and say how to mend it
    Doctor => doctor,
    /// Print a shell's completion script
    #[command(hide = true)]
    Completions => completions,
    /// Write the manual pages
    #[command(hide = true)]
    Man => man,

    // Policy
    /// Show what the policy says to a command or a tool call, without running it
    Check => check,
    /// List the rules in force, or test them
    Policy => policy,

    // Approvals and effects

    // Records

    // Traces
    /// Convert an adapter's audit log to OpenTelemetry spans
    Trace => trace,

    // Serving
}
