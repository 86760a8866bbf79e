//! Reads Git repositories in this process. No program is ever run, so neither is one that a repository names, such as
//! a filter or `core.fsmonitor`.

mod open;

pub(crate) use open::open;
