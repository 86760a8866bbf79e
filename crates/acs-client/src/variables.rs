//! Where a client gets its proxy and certificate variables from.

/// Reads one environment variable.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// This process's variables.
#[must_use]
pub fn process_variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

/// No variables, for a program whose environment a repository can set.
#[must_use]
pub fn no_variable(_name: &str) -> Option<String> {
    None
}
