//! One file for each page. Each fills the template of the same name.

pub(crate) mod activity;
pub(crate) mod call;
mod card;
pub(crate) mod devices;
pub(crate) mod effects;
mod entry;
pub(crate) mod export;
mod filters;
pub(crate) mod inbox;
pub(crate) mod overview;
pub(crate) mod rules;
pub(crate) mod saves;
