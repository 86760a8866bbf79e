//! Puts Claude Code's tool calls before an ACS Guardian.
