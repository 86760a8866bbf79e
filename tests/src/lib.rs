//! Drives the real binaries and real hosts in scratch homes.
