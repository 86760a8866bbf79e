//! A hash of the code and the tables that judge a call. Two builds that may judge differently get different hashes.

use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

/// Hashes every file in `folders`, and gives the result to the crate as `env!("SOURCE_HASH")`.
///
/// # Panics
/// A file cannot be read, which fails the build.
pub fn export_source_hash(folders: &[&str]) {
    for folder in folders {
        println!("cargo::rerun-if-changed={folder}");
    }
    println!("cargo::rustc-env=SOURCE_HASH={}", source_hash(Path::new("."), folders));
}

fn source_hash(top: &Path, folders: &[&str]) -> String {
    let mut hash = Sha256::new();
    for file in folders.iter().flat_map(|folder| files_in(&top.join(folder))) {
        let text = fs::read_to_string(&file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        // Git on Windows may check a file out with CRLF, and that build judges the same.
        for line in text.lines() {
            hash.update(line);
            hash.update("\n");
        }
        hash.update("\0");
    }
    hex::encode(hash.finalize())
}

/// The Rust and TOML files at any depth in `folder`, in an order that is the same on every machine.
pub(crate) fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            files.extend(files_in(&path));
        } else if path.is_file() && path.extension().is_some_and(|extension| extension == "rs" || extension == "toml") {
            files.push(path);
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hash_of(files: &[(&str, &str)]) -> String {
        let top = tempfile::tempdir().unwrap();
        fs::create_dir_all(top.path().join("tables/programs")).unwrap();
        for (name, text) in files {
            fs::write(top.path().join("tables").join(name), text).unwrap();
        }
        source_hash(top.path(), &["tables"])
    }

    #[test]
    fn any_row_changes_the_hash_and_nothing_else_does() {
        let hash = hash_of(&[("programs/a.toml", "a = 1\n")]);
        assert_ne!(hash, hash_of(&[("programs/a.toml", "a = 2\n")]));
        assert_ne!(hash, hash_of(&[("programs/a.toml", "a = 1\n"), ("b.toml", "b = 1\n")]));
        assert_eq!(hash, hash_of(&[("programs/a.toml", "a = 1\r\n"), ("programs/a.toml~", "a = 0\n")]));
    }
}
