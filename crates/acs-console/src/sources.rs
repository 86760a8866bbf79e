//! What the pages need that is not in a store.

use std::path::Path;

use acs_disk::saves::Saves;
use acs_guardian::operator::{OperatorClient, OperatorError};
use acs_policy::{Listed, Verdict};

/// The rules of a machine or of a Guardian.
pub trait RuleBook {
    /// The rules as they are now.
    ///
    /// # Errors
    /// They do not load.
    fn in_force(&self) -> Result<RulesInForce, String>;

    /// Where a command is tried unless someone names another folder.
    fn usual_folder(&self) -> String;

    /// What they say to a shell command. Nothing is run or recorded.
    ///
    /// # Errors
    /// They do not load, or the folder is unusable.
    fn judge(&self, command: &str, folder: &str) -> Result<Judgement, String>;
}

/// A developer's own machine.
pub trait Machine: RuleBook + Send + Sync {
    /// Its record.
    ///
    /// # Errors
    /// The store cannot be opened.
    fn operator(&self) -> Result<OperatorClient, OperatorError>;

    /// Its saved work.
    fn saves(&self) -> Saves;

    /// The address of its team's or its company's Guardian, which has approvals of its own.
    fn shared_guardian(&self) -> Option<String>;

    /// For each of `paths`, whether it is a file of credentials.
    fn credential_files(&self, paths: &[&Path]) -> Vec<bool>;
}

/// The rules at one moment.
#[derive(Default)]
pub struct RulesInForce {
    /// Each rule.
    pub rules: Vec<Listed>,
    /// Whether they are in observe mode.
    pub is_observing: bool,
    /// Why their files do not load, so that the last good rules apply.
    pub problem: Option<String>,
}

/// What the rules say to a command.
pub struct Judgement {
    /// The verdict, with its findings.
    pub verdict: Verdict,
    /// Whatever else a person should know, in sentences.
    pub notes: Vec<String>,
}
