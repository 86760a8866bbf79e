//! The web console and the notices, through the real programs, over HTTP and in Chromium.
#![cfg(unix)]

mod chromium;
mod doors;
mod notices;
mod pages;
mod scenes;
mod visitor;
