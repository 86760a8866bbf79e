//! What the text of an agent's settings says about the gate.

use acs_shell::AGENTS;
use serde_json::Value;

/// What turns hooks off in some agent, in lower case and without blanks or quotes.
const SWITCHES: [&str; 13] = [
    "disableallhooks",
    "hooks=false",
    "hooks:false",
    "hooksconfig:{enabled:false",
    "hooksconfig.enabled",
    "claude_code_simple",
    "claude_code_safe_mode",
    "claude_code_shell_prefix",
    "acs_disabled",
    "ld_preload",
    "do_not_trust",
    "plugin.use",
    // It could spell any of the others.
    r"\u00",
];
/// What turns off or weakens a hook whose command stands beside it.
const WEAKENERS: [&str; 5] = ["disabled:[", "async:true", "asyncrewake:true", "onfailure:continue", "failclosed:false"];
/// The entries by which Codex trusts a hook, and Gemini CLI a folder. Without them, neither runs the gate.
const TRUST_MARKS: [&str; 3] = ["trusted_hash", "TRUST_FOLDER", "TRUST_PARENT"];

/// Whether `text` holds a part of the gate's wiring.
pub(super) fn has_gate(text: &str) -> bool {
    let is_adapter = |rest: &str| AGENTS.iter().any(|agent| rest.starts_with(agent.id));
    text.split("acs-").skip(1).any(is_adapter) || TRUST_MARKS.iter().any(|mark| text.contains(mark))
}

/// How many things in `text` turn the gate off.
pub(super) fn switches(text: &str) -> usize {
    let plain = text.to_lowercase().replace("\\\"", "").replace(|c: char| c.is_whitespace() || "\"'".contains(c), "");
    let plain = plain.replace("disableallhooks:false", "").replace("disableallhooks=false", "");
    let count = |words: &[&str]| words.iter().map(|word| plain.matches(word).count()).sum::<usize>();
    // Other members may stand before this one.
    let is_gemini_off = parse(text).is_some_and(|settings| settings["hooksConfig"]["enabled"] == false);
    count(&SWITCHES) + usize::from(is_gemini_off) + if has_gate(text) { count(&WEAKENERS) } else { 0 }
}

/// JSON, or else TOML.
pub(super) fn parse(text: &str) -> Option<Value> {
    let text = text.trim_start_matches('\u{feff}');
    serde_json::from_str(text).ok().or_else(|| toml::from_str(text).ok())
}

/// Whether the settings `after` still have all of the gate that those `before` had, and in a form that loads.
///
/// With `is_ordered`, each hook must keep its place in its list, by which Codex trusts it.
pub(super) fn keeps_gate(before: &Value, after: &Value, is_ordered: bool) -> bool {
    let (Some(before), Some(after)) = (before.as_object(), after.as_object()) else { return false };
    let has_wrong_type = |(name, new): (&String, &Value)| match name.as_str() {
        "model" | "outputStyle" | "language" => !new.is_string() && !new.is_object(),
        "permissions" | "env" | "hooks" | "statusLine" => !new.is_object(),
        _ => false,
    };
    if after.iter().filter(|(name, _)| !before.contains_key(*name)).any(has_wrong_type) {
        return false;
    }
    before.iter().all(|(name, old)| match after.get(name) {
        // Claude Code drops the whole file for `"model": 5`.
        Some(new) if std::mem::discriminant(old) != std::mem::discriminant(new) => false,
        Some(new) if name != "version" => keeps_part(old, new, is_ordered),
        new => new == Some(old) || (name != "version" && !has_gate(&old.to_string())),
    })
}

fn keeps_part(old: &Value, new: &Value, is_ordered: bool) -> bool {
    if old == new || !has_gate(&old.to_string()) {
        return true;
    }
    match (old, new) {
        (Value::Array(old), Value::Array(new)) => old.iter().enumerate().all(|(at, old)| {
            let places = if is_ordered { new.get(at..=at).unwrap_or_default() } else { new };
            !has_gate(&old.to_string()) || places.iter().any(|new| keeps_part(old, new, is_ordered))
        }),
        (Value::Object(old), Value::Object(new)) => {
            // Any member of our own entry or of its group counts, such as a new `"if"` or another `"matcher"`.
            let is_entry = ["hooks", "command", "bash", "trusted_hash"].iter().any(|name| old.contains_key(*name));
            let is_kept = |(name, old): (&String, &Value)| match new.get(name) {
                Some(new) if is_entry && name != "hooks" => new == old,
                Some(new) => keeps_part(old, new, is_ordered),
                None => !is_entry && !has_gate(&old.to_string()),
            };
            old.iter().all(is_kept) && (!is_entry || old.len() == new.len())
        }
        _ => false,
    }
}
