//! What agents have reported of their parts: models, MCP servers, tools and skills.

mod agent;
mod cyclonedx;

pub use agent::{Agent, Part};
pub use cyclonedx::cyclonedx;
