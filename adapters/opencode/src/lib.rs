//! Puts OpenCode's tool calls before an ACS Guardian.
