//! Opens a repository.

use std::path::Path;

use gix::open::{Options, Permissions};

/// Opens the repository whose work tree or Git folder is `folder`. The error says why it cannot be read.
pub(crate) fn open(folder: &Path) -> Result<gix::Repository, String> {
    // The user's own config counts, since it may name a file of ignore patterns. Variables such as `GIT_DIR` do not.
    let mut permissions = Permissions::isolated();
    permissions.config.system = true;
    permissions.config.git = true;
    permissions.config.user = true;
    permissions.config.includes = true;
    permissions.env.home = gix::sec::Permission::Allow;
    let options = Options::default().permissions(permissions);
    let repository = gix::open_opts(folder, options).map_err(|error| error.to_string())?;
    let storage = repository.config_snapshot().string("extensions.refStorage").map(|name| name.to_string());
    match storage {
        Some(name) if name != "files" => Err(format!("its refs are kept as {name}, which this release cannot read")),
        _ => Ok(repository),
    }
}
