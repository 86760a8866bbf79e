//! Verdicts by what a call would lose, and undoing it, through the real hook and the local Guardian.
#![cfg(unix)]

mod cases;
mod life;
mod properties;
mod scene;
mod snapshot;
