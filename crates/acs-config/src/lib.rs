//! The gate's config file, keys and state folder.
