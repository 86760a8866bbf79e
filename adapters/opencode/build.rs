//! Makes the hook quick to start.

fn main() {
    acs_build::link_at_fixed_address();
}
