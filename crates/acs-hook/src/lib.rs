//! What every ACS host adapter shares.
