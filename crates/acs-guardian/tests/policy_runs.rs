//! When a policy runs: once for a step, and never under the store's lock.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};
use std::thread;

use acs_config::GuardianConfig;
use acs_core::{Key, SecretEncoding};
use acs_guardian::{Builder, Server};
use acs_policy::{Policy, Ruling, Step, Verdict};
use acs_tests::{Client, Postgres, Reply};
use tempfile::TempDir;

/// So long that no step gives up waiting for its turn.
const AMPLE_TIMEOUT_MS: u64 = 600_000;

/// Lets a session make `calls` calls. It runs `meanwhile` in the middle of each decision, with that decision's number.
struct Budget<F> {
    calls: u64,
    runs: Arc<AtomicUsize>,
    meanwhile: F,
}

impl<F: Fn(usize) + Send + Sync> Policy for Budget<F> {
    fn decide(&self, step: &Step<'_>) -> Verdict {
        (self.meanwhile)(self.runs.fetch_add(1, Ordering::SeqCst) + 1);
        if step.session.unwrap().tool_calls < self.calls {
            return Verdict::default();
        }
        Verdict::by("test", "budget", Ruling::Deny, "The budget is spent.")
    }

    fn hash(&self) -> Arc<str> {
        "budget".into()
    }

    fn reads_session(&self) -> bool {
        true
    }
}

/// One store, for any number of replicas.
struct Shared {
    folder: TempDir,
    postgres: Option<Postgres>,
}

struct Replica {
    server: Server,
    runs: Arc<AtomicUsize>,
}

fn on_both_stores(check: impl Fn(&Shared)) {
    check(&Shared { folder: tempfile::tempdir().unwrap(), postgres: None });
    if let Some(postgres) = Postgres::start() {
        check(&Shared { folder: tempfile::tempdir().unwrap(), postgres: Some(postgres) });
    }
}

fn key() -> Key {
    Key::new("test", &[b'k'; 32], SecretEncoding::Text).unwrap()
}

impl Shared {
    fn replica(&self, calls: u64, timeout_ms: u64, meanwhile: impl Fn(usize) + Send + Sync + 'static) -> Replica {
        let mut config = GuardianConfig::default();
        config.port = Some(0);
        config.timeout_ms = Some(timeout_ms);
        config.receipt_key_file = Some(self.folder.path().join("receipt.key"));
        config.store = Some(match &self.postgres {
            Some(postgres) => postgres.url.clone(),
            None => self.folder.path().join("guardian.db").display().to_string(),
        });
        let runs = Arc::<AtomicUsize>::default();
        let policy = Budget { calls, runs: runs.clone(), meanwhile };
        Replica { server: Builder::new(config).key(key()).policy(policy).start().unwrap(), runs }
    }
}

impl Replica {
    fn open(&self) -> Client {
        Client::open(&self.server.url(), key())
    }

    /// The session of `client`, through this replica.
    fn join(&self, client: &Client) -> Client {
        let mut joined = client.clone();
        joined.url = self.server.url();
        joined
    }

    fn runs(&self) -> usize {
        self.runs.load(Ordering::SeqCst)
    }
}

/// Has every client make a call at the same moment, and counts those that pass. The budget must deny the rest.
fn allowed_in_parallel(clients: &[Client]) -> usize {
    let start = &Barrier::new(clients.len());
    let replies: Vec<Reply> = thread::scope(|scope| {
        let call = |client| {
            scope.spawn(move || {
                start.wait();
                Client::shell(client, "ls")
            })
        };
        let threads: Vec<_> = clients.iter().map(call).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let (allowed, others): (Vec<_>, Vec<_>) =
        replies.into_iter().partition(|reply| reply.result()["decision"] == "allow");
    for reply in others {
        reply.is_denied("budget");
    }
    allowed.len()
}

#[test]
fn parallel_steps_of_a_session_keep_to_a_budget_and_run_the_policy_once_each() {
    on_both_stores(|store| {
        let replica = store.replica(5, AMPLE_TIMEOUT_MS, |_| thread::yield_now());
        assert_eq!(allowed_in_parallel(&vec![replica.open(); 16]), 5);
        assert_eq!(replica.runs(), 16);
    });
}

#[test]
fn two_replicas_keep_to_one_budget() {
    on_both_stores(|store| {
        let [one, other] = [(); 2].map(|()| store.replica(5, AMPLE_TIMEOUT_MS, |_| thread::yield_now()));
        let client = one.open();
        let clients: Vec<_> = (0..8).flat_map(|_| [one.join(&client), other.join(&client)]).collect();
        assert_eq!(allowed_in_parallel(&clients), 5);
    });
}

/// A replica and a session with it. During the policy's first `rival_calls` runs, another replica lets a call of the
/// same session through, which it could not do if the store were locked.
fn contended(store: &Shared, calls: u64, rival_calls: usize) -> (Replica, Client) {
    let rival = store.replica(u64::MAX, AMPLE_TIMEOUT_MS, |_| {});
    let rivals_client = rival.open();
    let session = rivals_client.clone();
    let replica = store.replica(calls, AMPLE_TIMEOUT_MS, move |run| {
        if run <= rival_calls {
            rival.join(&rivals_client).shell("ls").is("allow");
        }
    });
    let client = replica.join(&session);
    (replica, client)
}

#[test]
fn a_verdict_that_another_replica_has_outdated_is_asked_for_again() {
    on_both_stores(|store| {
        let (replica, client) = contended(store, 2, 2);
        client.shell("ls").is_denied("budget");
        assert_eq!(replica.runs(), 3);
    });
}

#[test]
fn a_session_that_never_rests_ends_in_a_recorded_deny() {
    on_both_stores(|store| {
        let (replica, client) = contended(store, u64::MAX, usize::MAX);
        let denied = client.shell("ls").is_denied("session_contended");
        assert!(denied.result()["chain_hash"].is_string());
        assert_eq!(replica.runs(), 16);
    });
}

#[test]
fn a_policy_that_hangs_holds_up_only_its_own_session_and_that_not_for_ever() {
    on_both_stores(|store| {
        let hang = Arc::new(Barrier::new(2));
        let in_policy = hang.clone();
        let replica = store.replica(5, 1000, move |run| {
            if run == 1 {
                in_policy.wait();
                in_policy.wait();
            }
        });
        let client = replica.open();
        let hanging = client.clone();
        let hanging = thread::spawn(move || hanging.shell("ls"));
        hang.wait();
        replica.open().shell("ls").is("allow");
        client.shell("ls").is_denied("session_contended");
        hang.wait();
        hanging.join().unwrap().is("allow");
        assert_eq!(replica.runs(), 2);
    });
}
