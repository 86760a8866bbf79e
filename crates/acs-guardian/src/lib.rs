//! An ACS Guardian server, as a library.
