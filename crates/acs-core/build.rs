//! Hashes the code that reads a call, which the policy's hash covers.

fn main() {
    acs_build::export_source_hash(&["src/call"]);
}
