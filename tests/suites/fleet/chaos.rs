//! Two hundred devices and two replicas, while things break.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use acs_tests::eventually;

use crate::feed::Follower;
use crate::relay::{Mode, Relay};
use crate::rig::{Company, Laptop, sorted};

const DEVICES: usize = 200;
const AT_ONCE: usize = 4;
/// Each payment is tried by five devices, of which some run at the same time.
const TRIES_OF_A_PAYMENT: usize = 5;

struct Device {
    laptop: Laptop,
    /// Those of a device that has gone offline.
    relays: Vec<Relay>,
    refunded: Option<String>,
}

/// One device's day. Every fourth goes offline, and every third has its Guardian killed.
fn work(number: usize, urls: &[String], token: &str) -> Device {
    let goes_offline = number.is_multiple_of(4);
    let relays: Vec<Relay> = urls.iter().filter(|_| goes_offline).map(|url| Relay::to(url)).collect();
    let urls: Vec<&str> = if goes_offline {
        relays.iter().map(|relay| &*relay.url).collect()
    } else {
        urls.iter().map(|url| &**url).collect()
    };
    let laptop = Laptop::new();
    eventually("it has enrolled", || (laptop.enroll(&urls, token).code == Some(0)).then_some(()));

    let payment = format!("p{}", number / TRIES_OF_A_PAYMENT);
    let refunded = laptop.refund("PreToolUse", "refund", &payment).is_empty().then_some(payment);
    let mode = if number.is_multiple_of(8) { Mode::Cut } else { Mode::LosesAnswers };
    relays.iter().for_each(|relay| relay.set(mode));
    refunded.iter().for_each(|payment| drop(laptop.refund("PostToolUse", "refund", payment)));
    assert_eq!([laptop.verdict("ls"), laptop.verdict("terraform apply")], ["pass", "deny"]);
    if number.is_multiple_of(3) {
        laptop.kill_guardian()
    } else {
        laptop.stop_guardian()
    }
    Device { laptop, relays, refunded }
}

#[test]
fn every_receipt_arrives_once_and_no_effect_runs_twice() {
    let Some(mut company) = Company::postgres() else { return };
    company.replicas.push(company.serve("127.0.0.1:0", &[]));
    company.token("siem", "reader");
    let follower = Follower::start(&company);
    let token = company.invite(&["--uses", "1000"]);
    let urls: Vec<String> = company.replicas.iter().map(|replica| replica.url.clone()).collect();

    let next = AtomicUsize::new(0);
    let numbers =
        || std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|number| *number < DEVICES);
    let worker = || numbers().map(|number| work(number, &urls, &token)).collect::<Vec<_>>();
    let devices: Vec<Device> = thread::scope(|scope| {
        let workers: Vec<_> = (0..AT_ONCE).map(|_| scope.spawn(worker)).collect();
        let reach = |count| {
            while next.load(Ordering::Relaxed) < count && !workers.iter().any(|worker| worker.is_finished()) {
                thread::sleep(Duration::from_millis(10));
            }
        };
        reach(40);
        company.replicas[0].kill();
        reach(80);
        company.restart(0);
        reach(120);
        company.postgres.as_ref().unwrap().control("crash");
        company.postgres.as_ref().unwrap().control("start");
        reach(160);
        company.restart(1);
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });

    let recorded: Vec<String> = thread::scope(|scope| {
        let finish = |device: &Device| {
            device.relays.iter().for_each(|relay| relay.set(Mode::Open));
            device.laptop.sync();
            device.laptop.recorded()
        };
        let halves = devices
            .chunks(DEVICES / 2)
            .map(|half| scope.spawn(move || half.iter().flat_map(finish).collect::<Vec<_>>()));
        let mut recorded: Vec<String> =
            halves.collect::<Vec<_>>().into_iter().flat_map(|half| half.join().unwrap()).collect();
        recorded.sort();
        recorded
    });
    let uploaded = sorted(company.receipts(&[]).iter().map(|receipt| &receipt["uploaded"]["hash"]));
    assert!(uploaded == recorded, "{} receipts arrived, of {}", uploaded.len(), recorded.len());
    assert!(company.devices(&[]).iter().all(|device| device["gaps"] == 0));
    company.remotely("siem", &["verify"]).exits(0).says("The record is whole");
    follower.catches_up(&company);

    let refunds: Vec<&String> = devices.iter().filter_map(|device| device.refunded.as_ref()).collect();
    assert_eq!(refunds.len(), refunds.iter().collect::<HashSet<_>>().len());
    // A payment whose reservation was made as its replica died stays ambiguous, and never runs.
    assert!(refunds.len() > DEVICES / TRIES_OF_A_PAYMENT * 3 / 4, "only {} ran", refunds.len());
    println!("{} receipts of {DEVICES} devices arrived once; {} effects ran once each", recorded.len(), refunds.len());
}
