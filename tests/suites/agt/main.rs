//! AGT policy: against AGT's own evaluator, and through the real Guardian.

mod guardian;
mod oracle;
mod version_0_4;
