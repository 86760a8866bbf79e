//! A Guardian inside another program: it starts on a free port with a policy of its own, and closes.
//!
//! For AGT policy with an annotator of your own, pass
//! `agt::Manifest::load(path, agt::Options::default().with_annotator(name, annotator))?` as the policy.

use std::error::Error;
use std::sync::Arc;

use acs_config::GuardianConfig;
use acs_core::{Key, Method, SecretEncoding};
use acs_guardian::{Builder, Server, StartError};
use acs_policy::{Policy, Ruling, Step, Verdict};

/// Lets an agent read, and call no other tool.
struct ReadOnly;

impl Policy for ReadOnly {
    fn decide(&self, step: &Step<'_>) -> Verdict {
        if step.method == Method::ToolCallRequest && step.payload["tool"]["name"] != "Read" {
            return Verdict::by("example", "read-only", Ruling::Deny, "This agent may only read.");
        }
        Verdict::default()
    }

    fn hash(&self) -> Arc<str> {
        "read-only-1".into()
    }
}

fn start(key: Key) -> Result<Server, StartError> {
    let mut config = GuardianConfig::default();
    config.port = Some(0);
    Builder::new(config).key(key).policy(ReadOnly).start()
}

fn new_key() -> Result<Key, Box<dyn Error>> {
    Ok(Key::new("example", acs_config::secret::generate()?.as_bytes(), SecretEncoding::Text)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let server = start(new_key()?)?;
    println!("Hand {} and the key to your agent here.", server.url());
    server.close();
    Ok(())
}

#[cfg(test)]
mod tests {
    use acs_tests::Client;

    use super::*;

    #[test]
    fn it_serves_its_own_policy_until_it_is_closed() {
        let key = new_key().unwrap();
        let server = start(key.clone()).unwrap();
        let (client, address) = (Client::open(&server.url(), key), server.address());
        client.call("Read", std::iter::once(("file_path", "notes.txt")).collect()).is("allow");
        client.shell("ls").is_denied("read-only");
        server.close();
        assert!(std::net::TcpStream::connect(address).is_err());
    }

    #[test]
    fn a_policy_that_panics_is_a_signed_deny() {
        struct Faulty;
        impl Policy for Faulty {
            fn decide(&self, _: &Step<'_>) -> Verdict {
                panic!("a fault in /some/local/path");
            }
            fn hash(&self) -> Arc<str> {
                "faulty".into()
            }
        }
        let (key, mut config) = (new_key().unwrap(), GuardianConfig::default());
        config.port = Some(0);
        let server = Builder::new(config).key(key.clone()).policy(Faulty).start().unwrap();
        let reply = Client::open(&server.url(), key).shell("ls").is_denied("evaluation_failed");
        assert!(reply.result()["chain_hash"].is_string() && !reply.body.to_string().contains("/some/"));
    }
}
