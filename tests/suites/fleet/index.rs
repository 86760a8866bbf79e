//! The index finds exactly what reading every receipt finds.

use acs_tests::{Client, eventually};
use serde_json::Value;

use crate::rig::Company;

fn indexed_position(company: &Company) -> i64 {
    let statement = "SELECT position FROM index_progress";
    match &company.postgres {
        Some(postgres) => postgres.sql(statement).trim().parse().unwrap(),
        None => rusqlite::Connection::open(&company.store).unwrap().query_row(statement, [], |row| row.get(0)).unwrap(),
    }
}

on_both_stores! {
    fn it_agrees_with_a_scan(company) {
        let laptop = company.laptop("Ann");
        let client = Client::open(company.url(), company.sandbox.key("test").0);
        for number in 0..1100 {
            client.shell(&format!("echo Größe-{number}"));
            if number % 350 == 0 {
                laptop.shell(&format!("echo needle {number}"));
                laptop.sync();
            }
        }
        laptop.stop_guardian();
        eventually("a block is indexed", || (indexed_position(company) > 0).then_some(()));

        let all = company.receipts(&[]);
        let middle = all[500]["at"].as_str().unwrap();
        let device = laptop.id();
        let has = |receipt: &Value, text: &str| receipt["summary"].as_str().is_some_and(|summary| summary.contains(text));
        let check = |filters: &[&str], fits: &dyn Fn(&Value) -> bool| {
            let expected: Vec<Value> = all.iter().filter(|receipt| fits(receipt)).cloned().collect();
            assert!(!expected.is_empty() && company.receipts(filters) == expected, "{filters:?}");
            let latest = &expected[expected.len().saturating_sub(2)..];
            assert!(company.receipts(&[filters, &["-n", "2"]].concat()) == latest, "{filters:?}");
        };
        check(&["--principal", "aNN"], &|receipt| receipt["principal"] == "Ann");
        check(&["--device", &device], &|receipt| receipt["device"] == *device);
        check(&["--grep", "ECHO NEEDL"], &|receipt| has(receipt, "needle"));
        check(&["--grep", "öße-10"], &|receipt| has(receipt, "öße-10"));
        check(&["--grep", "ß"], &|receipt| has(receipt, "ß"));
        let is_later = |receipt: &Value| receipt["at"].as_str().unwrap() >= middle;
        check(&["--principal", "ann", "--grep", "needle", "--since", middle], &|receipt| has(receipt, "needle") && is_later(receipt));
        assert!(company.receipts(&["--grep", "no such words"]).is_empty());
    }
}
