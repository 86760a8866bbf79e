//! Puts Cursor's tool calls before an ACS Guardian.
