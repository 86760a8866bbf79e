//! Puts Codex CLI's tool calls before an ACS Guardian.
