//! A host's payload, as every adapter reads it.

#![no_main]

use acs_hook::Host;

const HOSTS: [&dyn Host; 6] = [
    &acs_claude_code::ClaudeCode,
    &acs_codex::Codex,
    &acs_copilot::Copilot,
    &acs_cursor::Cursor,
    &acs_gemini::Gemini,
    &acs_opencode::OpenCode,
];

libfuzzer_sys::fuzz_target!(|stdin: &[u8]| {
    for host in HOSTS {
        let _ = acs_hook::reply_offline(host, stdin);
    }
});
