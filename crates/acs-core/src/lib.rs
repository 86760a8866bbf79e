//! Wire types, canonical JSON, signatures and chain hashes of the Agent Control Standard.
