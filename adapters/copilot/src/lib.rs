//! Puts Copilot CLI's tool calls before an ACS Guardian.
