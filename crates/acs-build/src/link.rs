//! How an adapter is linked.

use std::env;

/// Links a static Linux program at a fixed address. Relocating a hook at each start would take about a sixth of its time.
///
/// It is not for a program that listens on a network. `-C relocation-model=static` does the same, but Cargo takes that
/// flag for one package at a time, and would then build each dependency again with that package's features.
pub fn link_at_fixed_address() {
    println!("cargo::rerun-if-changed=build.rs");
    let features = env::var("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
    let is_static = features.split(',').any(|feature| feature == "crt-static");
    if is_static && env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        // They come after the compiler's own `-static-pie`, and so prevail.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!("cargo::rustc-link-arg-bins=-static");
    }
}
