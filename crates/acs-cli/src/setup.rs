//! What `acs install` and `acs uninstall` share: their flags for whose settings to change, and their output.

use std::io::{self, Write};
use std::path::PathBuf;

use acs_config::os::{self, Family};
use acs_core::text;
use acs_install::{Level, Report, Target};

use crate::exit::Exit;

/// Whose settings a command changes.
#[derive(clap::Args)]
pub(crate) struct TargetArgs {
    /// Act on the machine's managed settings, which gate every user, not on your own
    #[arg(long)]
    managed: bool,
    /// With --managed: the folder that stands for / or C:\, such as a package's staging folder
    #[arg(long, value_name = "DIR", requires = "managed")]
    root: Option<PathBuf>,
    /// With --root: the system that the tree is for [default: this one]
    #[arg(long, value_name = "SYSTEM", requires = "root", ignore_case = true)]
    os: Option<System>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum System {
    Linux,
    Macos,
    Windows,
}

impl TargetArgs {
    pub(crate) fn target(self, exclusive: bool) -> io::Result<Target> {
        let family = match self.os {
            None => os::FAMILY,
            Some(System::Linux) => Family::Linux,
            Some(System::Macos) => Family::MacOs,
            Some(System::Windows) => Family::Windows,
        };
        let root = std::path::absolute(self.root.unwrap_or_else(|| family.top_folder().into()))?;
        Ok(if self.managed { Target::Managed { root, family, exclusive } } else { Target::User })
    }
}

/// Lets the company of an enrolled machine see at once which of its agents are gated.
pub(crate) fn tell_company(target: &Target, is_dry_run: bool) {
    if let (Target::User, false, Ok(config)) = (target, is_dry_run, crate::records::hooks_config(None)) {
        crate::enrolment::tell_company(&config);
    }
}

/// Prints what an install or uninstall did. Failures go to stderr.
pub(crate) fn print_report(report: &Report) -> anyhow::Result<Exit> {
    let mut after_note = false;
    for (index, line) in report.lines().iter().enumerate() {
        let (mut out, label): (Box<dyn Write>, _) = match line.level {
            Level::Ok | Level::Note => (Box::new(crate::output::stdout()), ""),
            Level::Warning => (Box::new(crate::output::stdout()), "warning: "),
            Level::Failure => (Box::new(crate::output::stderr()), "error: "),
        };
        let is_note = line.level == Level::Note;
        let gap = if index > 0 && (is_note || after_note) { "\n" } else { "" };
        let colon = if line.subject.is_empty() { "" } else { ": " };
        let text = if is_note { paragraph(&line.text) } else { text::printable(&line.text).into_owned() };
        writeln!(out, "{gap}{label}{}{colon}{text}", line.subject)?;
        if let Some(remedy) = &line.remedy {
            writeln!(out, "  fix: {}", text::printable(remedy))?;
        }
        after_note = is_note;
    }
    Ok(Exit::finding_if(report.failed()))
}

/// Keeps line breaks and tabs, as a diff needs, and no other control character.
fn paragraph(text: &str) -> String {
    let line = |line: &str| line.split('\t').map(text::printable).collect::<Vec<_>>().join("\t");
    // A value that the change replaces may be a secret too, such as a URL with a password.
    acs_policy::secrets::mask(text).lines().map(line).collect::<Vec<_>>().join("\n")
}
