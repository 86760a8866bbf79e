//! The files in the repository's `schemas/` are what the types generate.

use std::fs;
use std::path::Path;

#[test]
fn the_schema_files_have_not_drifted() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../schemas");
    let is_updating = std::env::var_os("ACS_REGENERATE").is_some();
    for (name, schema) in acs_guardian::schemas::all() {
        jsonschema::draft202012::new(&schema).unwrap_or_else(|error| panic!("{name}: {error}"));
        let path = folder.join(&name);
        let text = format!("{schema:#}\n");
        if is_updating {
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, &text)).unwrap();
        }
        let hint = "run `ACS_REGENERATE=1 cargo test -p acs-guardian --test schemas`";
        assert!(fs::read_to_string(&path).is_ok_and(|stored| stored == text), "schemas/{name} is outdated: {hint}");
    }
}
