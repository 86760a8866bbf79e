//! The subcommands, one file each. They write with `writeln!`, so that a closed pipe is an error to
//! return and not a panic.

mod allow;
mod approvals;
mod approve;
mod check;
mod completions;
mod deny;
mod devices;
mod doctor;
mod effects;
mod enroll;
mod guardian;
mod install;
mod inventory;
mod invite;
mod key;
mod log;
mod man;
mod offboard;
mod pause;
mod policy;
mod receipts;
mod report;
mod resolve;
mod status;
mod store;
mod sync;
mod trace;
mod ui;
mod undo;
mod uninstall;
mod verify;
mod wait;

use crate::exit::Exit;

/// Declares each subcommand: its help line, its name and the module with its `Args` and `run`.
/// What follows `with` is a second argument for that `run`.
macro_rules! commands {
    ($definition:ident; $($(#[$help:meta])* $name:ident => $module:ident $(with $extra:expr)?,)*) => {
        #[derive(clap::Subcommand)]
        pub(crate) enum Command { $($(#[$help])* $name(Box<$module::Args>),)* }

        impl Command {
            /// `definition` gives the whole command line, for the subcommands that describe it.
            pub(crate) fn run(self, $definition: fn() -> clap::Command) -> anyhow::Result<Exit> {
                match self { $(Self::$name(args) => $module::run(*args $(, $extra)?),)* }
            }
        }
    };
}

impl Command {
    /// Whether it can exit 1. Such a command writes through [`crate::output`], and never exits 0 half done.
    pub(crate) fn has_findings(&self) -> bool {
        use Command::*;
        matches!(
            self,
            Install(_)
                | Uninstall(_)
                | Doctor(_)
                | Check(_)
                | Policy(_)
                | Approve(_)
                | Allow(_)
                | Status(_)
                | Undo(_)
                | Report(_)
                | Verify(_)
                | Guardian(_)
                | Wait(_)
                | Sync(_)
                | Enroll(_)
                | Offboard(_)
        )
    }
}

commands! {
    definition;

    // Setting up
    /// Gate coding agents' tool calls, and show that it works
    Install => install,
    /// Remove the gate from agents' settings
    Uninstall => uninstall,
    /// Show on one screen whether the gate is on, and what it did today
    Status => status,
    /// Check that the gate is really on, and say how to mend it
    Doctor => doctor,
    /// Print a shell's completion script
    #[command(hide = true)]
    Completions => completions with definition(),
    /// Write the manual pages
    #[command(hide = true)]
    Man => man with definition(),

    // Policy
    /// Show what the policy says to a command or a tool call, without running it
    Check => check,
    /// List the rules in force, or test them
    Policy => policy,

    // Approvals and effects
    /// List the calls that wait for a person
    Approvals => approvals,
    /// Let one exact call through
    Approve => approve,
    /// Stop being asked about a call, in its project
    Allow => allow,
    /// Refuse a call, or take back a grant
    Deny => deny,
    /// Wait for an approval's answer; exits 0 only if it is granted
    Wait => wait,
    /// Lift the asks and your own rules for a while, on this machine
    Pause => pause,
    /// List the effects that must happen at most once
    Effects => effects,
    /// Say what became of an ambiguous effect
    Resolve => resolve,

    // Saves
    /// Bring back what an agent's call deleted or replaced
    Undo => undo,

    // Records
    /// Show what agents did, and why a call was stopped
    Log => log,
    /// Open the console in a browser: approvals, activity, saved work and rules
    Ui => ui,
    /// Sum up a run; exits 1 on a stop, an alert, an ungated window or no gated call
    Report => report,
    /// Show who decided what, under which policy
    Receipts => receipts,
    /// List the agents' models, MCP servers, tools and skills
    Inventory => inventory,
    /// Check that the record is whole
    Verify => verify,
    /// Repair or shrink a SQLite store
    Store => store,

    // Traces
    /// Convert an adapter's audit log to OpenTelemetry spans
    Trace => trace,

    // A fleet
    /// Print a token with which devices enrol
    Invite => invite,
    /// Join this machine to its company's Guardian
    Enroll => enroll,
    /// Fetch the company's policy and upload the record now
    Sync => sync,
    /// List, confirm and revoke enrolled devices
    Devices => devices,
    /// End a person's devices, tokens, grants and waivers
    Offboard => offboard,

    // Serving
    /// Run a Guardian, or see or stop the local one
    Guardian => guardian,
    /// Make, list and revoke a shared Guardian's credentials
    Key => key,
}
