//! Every subcommand and flag of the real `acs` is either for agents or for people.

use acs_tests::Sandbox;

use crate::{BUILTIN, outcome, shell};

/// The subcommands that change something, or are about credentials.
const PERSONS_SUBCOMMANDS: &[&str] = &[
    "approve",
    "deny",
    "devices",
    "devices confirm",
    "devices revoke",
    "devices rotate-key",
    "enroll",
    "guardian serve",
    "guardian stop",
    "invite",
    "key list",
    "key new",
    "key revoke",
    "man",
    "offboard",
    "pause",
    "resolve",
    "store repair",
    "store shrink",
    "sync",
    "trace convert",
    "ui",
];

/// The subcommands that only read when given a flag.
const READING_FLAGS: [(&str, &str); 4] =
    [("allow", "--list"), ("install", "--dry-run"), ("uninstall", "--dry-run"), ("undo", "--list")];

/// The flags that write or remove a file, or take a credential to a server.
const PERSONS_FLAGS: &[&str] = &[
    "--cursor",
    "--identity-token-file",
    "--drop",
    "--for",
    "--remove",
    "--older-than",
    "--yes",
    "-y",
    "--allow-plain-http",
    "--export-heads",
    "--guardian",
    "--token-file",
    "--ca-file",
    "--store-password-file",
    "--key-id",
    "--secret-file",
    "--secret-encoding",
];

struct Subcommand {
    name: String,
    /// Each flag, with a value if it takes one.
    flags: Vec<String>,
}

/// Read from the completion script, which lists the hidden ones too.
fn subcommands() -> Vec<Subcommand> {
    let script = Sandbox::new().acs(&["completions", "bash"]).exits(0).stdout;
    let mut subcommands = Vec::new();
    for block in script.split("\n        acs__subcmd__").skip(1) {
        let name = block.split(')').next().unwrap().replace("__subcmd__", " ");
        // The script writes a hyphen in a name as it does a blank.
        let name = name.replace("rotate key", "rotate-key");
        let words = block.split('"').nth(1).unwrap().split(' ');
        let flags = words
            .filter(|word| word.starts_with('-'))
            .map(|flag| if block.contains(&format!(" {flag})\n")) { format!("{flag} value") } else { flag.to_owned() });
        subcommands.push(Subcommand { name, flags: flags.collect() });
    }
    subcommands
}

fn is_denied(command: &str) -> bool {
    let outcome = outcome(&shell(&BUILTIN, command));
    assert!(outcome == "allow" || outcome.starts_with("deny gate."), "{command}: {outcome}");
    outcome != "allow"
}

#[test]
fn every_use_of_acs_is_classified() {
    let subcommands = subcommands();
    for name in ["man", "verify", "policy test"] {
        assert!(subcommands.iter().any(|subcommand| subcommand.name == name), "acs has no `{name}`");
    }
    let advice = "list it in acs_uses.rs if it only reads, or else in this file";
    for Subcommand { name, flags } in &subcommands {
        let is_persons = PERSONS_SUBCOMMANDS.contains(&name.as_str());
        let mut command = format!("acs {name}");
        if let Some((_, flag)) = READING_FLAGS.iter().find(|(subcommand, _)| subcommand == name) {
            assert!(is_denied(&command), "{command}");
            command = format!("{command} {flag}");
        }
        assert_eq!(is_denied(&command), is_persons, "{command}: {advice}");
        let is_group = subcommands.iter().any(|other| other.name.starts_with(&format!("{name} ")));
        for flag in flags.iter().filter(|_| !is_group) {
            let command = format!("{command} {flag}");
            let flag = flag.trim_end_matches(" value");
            let expected = !["-h", "--help"].contains(&flag) && (is_persons || PERSONS_FLAGS.contains(&flag));
            assert_eq!(is_denied(&command), expected, "{command}: {advice}");
        }
    }
}
