//! Keeps a secret out of a verdict where the shell has put it in another word.
//!
//! In `export TOKEN=…; curl https://$TOKEN.example.com`, only the assignment shows that the host holds a secret.

use std::borrow::Cow;

use acs_shell::Facts;

use crate::finding::Wording;
use crate::{Verdict, secrets};

/// A shorter value would be found in ordinary words too.
const SHORTEST_SECRET: usize = 6;
const MOST_SECRETS: usize = 32;

impl Verdict {
    /// The verdict with each secret that `facts` assign to a variable masked wherever it occurs.
    pub(crate) fn without_assigned_secrets(mut self, facts: &Facts) -> Self {
        let mut assigned: Vec<(&str, String)> = facts.assignments.iter().filter_map(|word| secret_in(word)).collect();
        assigned.truncate(MOST_SECRETS);
        if assigned.is_empty() {
            return self;
        }
        let mut texts = vec![&mut self.reason];
        texts.extend(self.names.programs.iter_mut().chain(&mut self.names.paths).chain(&mut self.names.hosts));
        for finding in &mut self.findings {
            texts.push(&mut finding.subject);
            if let Wording::Own(reason) = &mut finding.wording {
                texts.push(reason);
            }
        }
        for text in texts {
            for (secret, marker) in &assigned {
                // A host's name is kept in lower case.
                *text = text.replace(secret, marker).replace(&secret.to_lowercase(), marker);
            }
        }
        self
    }
}

/// The value of `NAME=value` and what stands in for it, if it is a secret.
fn secret_in(assignment: &str) -> Option<(&str, String)> {
    let (name, value) = assignment.split_once('=').filter(|(_, value)| value.len() >= SHORTEST_SECRET)?;
    let Cow::Owned(masked) = secrets::mask(assignment) else { return None };
    Some((value, masked.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
}
