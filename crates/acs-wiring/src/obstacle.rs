//! What keeps a host from running a hook that is in its settings.

use std::path::Path;

/// Something that keeps a wired hook from running.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    /// What it is.
    pub problem: String,
    /// What mends it.
    pub remedy: String,
}

impl Obstacle {
    /// A setting in `file` that turns the gate off.
    pub fn setting(file: &Path, setting: &str) -> Self {
        Self {
            problem: format!("{setting} in {} turns the gate off", file.display()),
            remedy: "remove that setting".to_owned(),
        }
    }

    /// An environment variable that turns the gate off.
    pub fn variable(name: &str) -> Self {
        Self { problem: format!("the variable {name} turns the gate off"), remedy: "unset it".to_owned() }
    }

    /// The same obstacle in a file that users cannot change.
    #[must_use]
    pub fn for_administrator(self) -> Self {
        let remedy = "ask your administrator to run `acs install --managed`".to_owned();
        Self { remedy, ..self }
    }
}
