//! The text of a setting, or of a file that the gate keeps. Each reader gets every input, and none connects anywhere.

#![no_main]
#![allow(dead_code, reason = "only the readers of the product's modules are used")]

#[path = "../../crates/acs-guardian/src/store/postgres/address.rs"]
mod address;
#[path = "../../crates/acs-guardian/src/store/postgres/conninfo.rs"]
mod conninfo;
#[path = "../../crates/acs-disk/src/saves/error.rs"]
mod error;
#[path = "../../crates/acs-disk/src/saves/manifest.rs"]
mod manifest;
#[path = "../../crates/acs-guardian/src/store/postgres/options.rs"]
mod options;
#[path = "../../crates/acs-guardian/src/store/postgres/passfile.rs"]
mod passfile;
#[path = "../../crates/acs-disk/src/saves/records.rs"]
mod records;
#[path = "../../crates/acs-disk/src/saves/spelling.rs"]
mod spelling;
#[path = "../../crates/acs-disk/src/saves/stat.rs"]
mod stat;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use acs_client::{Network, guardian_base_url, parse_url, shown_url};
use acs_config::audit_log::Line;
use acs_config::{Assignment, Config, Size, Span, StoreAddress};
use acs_install::round_trip;
use acs_wiring::{Entry, HookCommand, Syntax, keys};
use serde_json::json;
use tempfile::TempDir;

use crate::options::{Environment, Options};
use crate::passfile::Passfile;
use crate::records::Records;

const ADAPTER: &str = "acs-host";

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
/// It is private, and has the name of a save's manifest.
static FILE: LazyLock<PathBuf> = LazyLock::new(|| {
    let path = FOLDER.path().join(manifest::FILE_NAME);
    acs_config::file::open_new_private(&path).unwrap();
    path
});

/// What the installer wrote, it can read and edit again.
fn edit_hosts_settings(text: &str) {
    let handler = json!({"type": "command", "command": "/opt/acs-host --config /c"});
    let pin = Entry::Pin(keys(&["features", "hooks"]), json!(true));
    let in_json = [Entry::group("PreToolUse", handler.clone()), Entry::Hook("stop", handler), pin.clone()];
    for (syntax, entries) in [(Syntax::JSON, &in_json[..]), (Syntax::JSONC, &in_json), (Syntax::Toml, &[pin])] {
        if let Ok([installed, _]) = round_trip(text, syntax, ADAPTER, entries) {
            let [again, _] = round_trip(&installed, syntax, ADAPTER, entries).unwrap();
            assert_eq!(again, installed, "a second install changed the file");
        }
    }
}

/// The installer knows its own hook again, whatever the config file is called.
fn read_hook_command(text: &str) {
    let _ = HookCommand::in_handler(&json!({"command": text}), ADAPTER);
    if text.contains('\0') {
        return;
    }
    for adapter in ["/opt/acs-host", r"C:\acs\acs-host.exe"] {
        let hook = HookCommand { adapter: adapter.into(), config: text.into(), watchdog: None };
        assert_eq!(HookCommand::in_handler(&json!({"command": hook.line()}), ADAPTER), Some(hook));
    }
}

fn read_config(text: &str) {
    let _ = Config::parse(text, Path::new("/home/dev/config.toml"), Path::new("/home/dev"));
    let _ = acs_guardian::keys::list(&FILE);
    let _ = text.parse::<Assignment>();
    let _ = acs_guardian::local_time::parse(text);
    if let Ok(size) = text.parse::<Size>() {
        assert!(size.to_string().parse::<Size>().is_ok());
    }
    if let Ok(span) = text.parse::<Span>() {
        assert_eq!(span.to_string().parse(), Ok(span));
    }
}

/// The first three lines are a URL, a proxy and the exceptions to it.
fn choose_proxy(text: &str) {
    let mut lines = text.lines();
    let Some(url) = lines.next().and_then(parse_url) else { return };
    assert!(parse_url(&guardian_base_url(&url)).is_some());
    let _ = shown_url(&url);
    let proxy = lines.next().map(String::from);
    let exceptions = lines.next().map(String::from);
    let network = Network::from_variables(&|name| match name {
        "all_proxy" => proxy.clone(),
        "no_proxy" => exceptions.clone(),
        _ => None,
    });
    let _ = network.agent(&url, |config| config);
}

fn read_postgres(text: &str) {
    let _ = StoreAddress::of(text);
    if let Ok(pairs) = conninfo::parse(text) {
        let quoted = |value: &str| value.replace('\\', r"\\").replace('\'', r"\'");
        let written: String = pairs.iter().map(|(_, value)| format!("a='{}' ", quoted(value))).collect();
        let again = conninfo::parse(&written).unwrap();
        assert!(again.iter().map(|(_, value)| value).eq(pairs.iter().map(|(_, value)| value)));
    }
    let variables = [("PGSERVICEFILE".to_owned(), FILE.display().to_string())].into();
    let environment = Environment { variables, home: None };
    for connection_string in [text, "service=acs"] {
        if let Ok(options) = Options::read(connection_string, &environment) {
            assert!(address::addresses(&options).map_or(true, |addresses| !addresses.is_empty()));
        }
    }
    let _ = Passfile::read(&FILE).password(["db", "5432", "acs", "ann"]);
}

fn read_audit_line(text: &str) {
    let line = Line::parse(text.as_bytes());
    assert_eq!(Line::parse(line.text().as_bytes()).undecided_steps(), line.undecided_steps());
}

/// The paths in a manifest are never opened.
fn read_manifest(text: &str) {
    let _ = manifest::read_records("sav_1", FOLDER.path());
    if let Ok(records) = serde_json::from_str::<Records>(text) {
        fs::write(&*FILE, manifest::encode(&manifest::Call::default(), None, true, &records).unwrap()).unwrap();
        let again = manifest::read_records("sav_1", FOLDER.path()).unwrap();
        assert_eq!(json!(again), json!(records));
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    fs::write(&*FILE, text).unwrap();
    edit_hosts_settings(text);
    read_hook_command(text);
    read_config(text);
    choose_proxy(text);
    read_postgres(text);
    read_audit_line(text);
    read_manifest(text);
});
