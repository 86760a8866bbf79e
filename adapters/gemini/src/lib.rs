//! Puts Gemini CLI's tool calls before an ACS Guardian.
