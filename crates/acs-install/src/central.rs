//! A host's managed settings as a profile for MDM, or as a file for Windows' registry.

use std::fs;
use std::path::PathBuf;

use acs_core::canonical;
use acs_wiring::{CentralStore, HookCommand};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::error::Error;
use crate::fragment::Fragment;
use crate::host_settings::HostSettings;
use crate::local_system::os_of;

const PLIST_START: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
"#;

/// A file for IT to import. No host reads it where it lies.
pub(crate) struct CentralFile {
    pub(crate) path: PathBuf,
    pub(crate) bytes: Vec<u8>,
}

impl CentralFile {
    /// `None` if the host has no such store on that system, or if the settings are not a tree's.
    pub(crate) fn of(site: HostSettings, hook: &HookCommand) -> Option<Self> {
        if site.target.is_live() {
            return None;
        }
        let info = site.host.info();
        let files = site.files(hook);
        let (extension, bytes) = match site.host.central_store(os_of(site.target.family()))? {
            CentralStore::Preferences { domain, base64_key } => {
                let fragment = Fragment::of(files.last()?, info.adapter)?;
                let encoded = base64_key.map(|key| json!({ key: STANDARD.encode(&fragment.text) }));
                ("mobileconfig", profile(info.name, domain, encoded.unwrap_or(fragment.value)).into_bytes())
            }
            CentralStore::Registry { key, value } => {
                ("reg", registry_file(key, value, &Fragment::of(files.first()?, info.adapter)?.text))
            }
        };
        let folder = site.target.locate(&site.target.managed_file("mdm"));
        Some(Self { path: folder.join(info.id).with_extension(extension), bytes })
    }

    /// Takes a host's file out of a tree, if it is there.
    pub(crate) fn remove(site: HostSettings) -> Result<(), Error> {
        let Some(Self { path, .. }) = Self::of(site, &HookCommand::default()).filter(|file| file.path.exists()) else {
            return Ok(());
        };
        site.target.confine(&path)?;
        fs::remove_file(&path).map_err(Error::io("remove", &path))
    }
}

/// A configuration profile with one payload, whose type is the preferences' domain.
fn profile(host: &str, domain: &str, mut payload: Value) -> String {
    let identifier = format!("acs.{domain}");
    let payload_identifier = format!("{identifier}.settings");
    payload["PayloadType"] = json!(domain);
    payload["PayloadUUID"] = json!(uuid_of(&payload_identifier));
    payload["PayloadIdentifier"] = json!(payload_identifier);
    payload["PayloadVersion"] = json!(1);
    let profile = json!({
        "PayloadContent": [payload],
        "PayloadDisplayName": format!("ACS gate for {host}"),
        "PayloadIdentifier": identifier,
        "PayloadScope": "System",
        "PayloadType": "Configuration",
        "PayloadUUID": uuid_of(&identifier),
        "PayloadVersion": 1,
    });
    format!("{PLIST_START}{}</plist>\n", plist(&profile, 0))
}

/// The same for every build, so that MDM takes a new profile for an update of the old.
fn uuid_of(identifier: &str) -> String {
    let hex = canonical::hash_bytes(identifier.as_bytes()).to_uppercase();
    // The two fixed digits mark a UUID of one's own making (RFC 9562, version 8).
    format!("{}-{}-8{}-8{}-{}", &hex[..8], &hex[8..12], &hex[12..15], &hex[15..18], &hex[18..30])
}

fn plist(value: &Value, depth: usize) -> String {
    let indent = "\t".repeat(depth);
    let element = match value {
        Value::Object(members) => {
            let member = |(key, value): (&String, _)| {
                format!("{indent}\t<key>{}</key>\n{}", xml_text(key), plist(value, depth + 1))
            };
            format!("<dict>\n{}{indent}</dict>", members.iter().map(member).collect::<String>())
        }
        Value::Array(items) => {
            let items: String = items.iter().map(|item| plist(item, depth + 1)).collect();
            format!("<array>\n{items}{indent}</array>")
        }
        Value::String(text) => format!("<string>{}</string>", xml_text(text)),
        Value::Number(number) if number.is_f64() => format!("<real>{number}</real>"),
        Value::Number(number) => format!("<integer>{number}</integer>"),
        Value::Bool(switch) => format!("<{switch}/>"),
        // A property list has no null, and no wiring writes one.
        Value::Null => "<string/>".to_owned(),
    };
    format!("{indent}{element}\n")
}

fn xml_text(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// As `reg export` writes one: UTF-16 with a byte order mark.
fn registry_file(key: &str, value: &str, text: &str) -> Vec<u8> {
    let escaped = text.replace('\\', r"\\").replace('"', "\\\"");
    let file = format!(
        "\u{feff}Windows Registry Editor Version 5.00\r\n\r\n[HKEY_LOCAL_MACHINE\\{key}]\r\n\"{value}\"=\"{escaped}\"\r\n"
    );
    file.encode_utf16().flat_map(u16::to_le_bytes).collect()
}
