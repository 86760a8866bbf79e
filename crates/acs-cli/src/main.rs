//! The `acs` program: arguments in, text out.

fn main() {}
