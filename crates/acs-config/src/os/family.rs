//! The kinds of operating system, and what can be said of one from any other.

/// A kind of operating system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Linux, and any other Unix but macOS.
    Linux,
    /// macOS.
    MacOs,
    /// Windows.
    Windows,
}

/// The kind that this program runs on.
pub const FAMILY: Family = if cfg!(windows) {
    Family::Windows
} else if cfg!(target_os = "macos") {
    Family::MacOs
} else {
    Family::Linux
};

impl Family {
    /// The folder that holds all the system's others.
    #[must_use]
    pub fn top_folder(self) -> &'static str {
        if self == Self::Windows { r"C:\" } else { "/" }
    }

    /// The folder of IT's config and rules.
    #[must_use]
    pub fn managed_dir(self) -> &'static str {
        if self == Self::Windows { r"C:\ProgramData\acs" } else { "/etc/acs" }
    }

    /// The folder of the programs that IT installs for every user.
    #[must_use]
    pub fn managed_programs_dir(self) -> &'static str {
        if self == Self::Windows { r"C:\Program Files\acs" } else { "/usr/local/bin" }
    }

    /// The file name of the program `name`: `acs`, or on Windows `acs.exe`.
    #[must_use]
    pub fn program_file(self, name: &str) -> String {
        if self == Self::Windows { format!("{name}.exe") } else { name.to_owned() }
    }

    /// The path of `name` in `folder`, as that system spells it.
    #[must_use]
    pub fn join(self, folder: &str, name: &str) -> String {
        let separator = if self == Self::Windows { '\\' } else { '/' };
        format!("{}{separator}{name}", folder.trim_end_matches(separator))
    }

    /// What follows the [top folder](Self::top_folder) in `path`, with `/` between its names.
    #[must_use]
    pub fn below_top(self, path: &str) -> Option<String> {
        if self != Self::Windows {
            return path.starts_with('/').then(|| path.trim_start_matches('/').to_owned());
        }
        let path = path.replace('\\', "/");
        let rest = path.strip_prefix(['C', 'c'])?.strip_prefix(":/")?;
        Some(rest.trim_start_matches('/').to_owned())
    }
}
