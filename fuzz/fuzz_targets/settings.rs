//! A host's settings file, as the installer edits it. What it wrote, it can read and edit again.

#![no_main]

use acs_install::round_trip;
use acs_wiring::{Entry, Syntax, keys};
use serde_json::json;

const ADAPTER: &str = "acs-host";

libfuzzer_sys::fuzz_target!(|text: &str| {
    let handler = json!({"type": "command", "command": "/opt/acs-host --config /c"});
    let pin = Entry::Pin(keys(&["features", "hooks"]), json!(true));
    let in_json = [Entry::group("PreToolUse", handler.clone()), Entry::Hook("stop", handler), pin.clone()];
    for (syntax, entries) in [(Syntax::JSON, &in_json[..]), (Syntax::JSONC, &in_json), (Syntax::Toml, &[pin])] {
        if let Ok([installed, _]) = round_trip(text, syntax, ADAPTER, entries) {
            let [again, _] = round_trip(&installed, syntax, ADAPTER, entries).unwrap();
            assert_eq!(again, installed, "a second install changed the file");
        }
    }
});
