//! The web console. It is for `acs`, and not for outside use.
//!
//! It has two doors, which differ in how someone signs in: `own` for `acs ui`, and `team` for a Guardian's `/console`.
//! Either makes a `Visit` of a request that it has checked, and hands that to `routes`. The `pages` read and change
//! the record only through the operator's interface.

mod diff;
mod failure;
mod guard;
mod listener;
mod own;
mod pages;
mod request;
mod response;
mod routes;
mod sources;
mod team;
mod text;
mod visit;

pub use own::OwnConsole;
pub use sources::{Judgement, Machine, RuleBook, RulesInForce};
pub use team::team_pages;
