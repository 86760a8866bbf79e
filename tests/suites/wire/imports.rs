//! No crate's files import each other in a circle.

use std::fs;

use acs_tests::{import_circles, repo};

#[test]
fn no_crate_has_an_import_circle() {
    let in_folder = |parent| fs::read_dir(repo(parent)).unwrap().map(|entry| entry.unwrap().path());
    let crates = in_folder("crates").chain(in_folder("adapters")).chain(["bench", "tests"].map(repo));
    let mut circles = Vec::new();
    for folder in crates {
        circles.extend(import_circles(&folder).iter().map(|circle| format!("{}: {circle}", folder.display())));
    }
    assert!(circles.is_empty(), "{}", circles.join("\n"));
}

fn circles_of(files: &[(&str, &str)]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, source) in files {
        let path = folder.path().join("src").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, source).unwrap();
    }
    import_circles(folder.path())
}

#[test]
fn a_circle_is_found_through_re_exports_globs_and_paths() {
    let circles = circles_of(&[
        ("lib.rs", "mod a; mod b; mod c; pub use b::B as Renamed; pub use c::*;"),
        ("a.rs", "use crate::{Renamed}; pub fn make() -> Renamed { Renamed }"),
        ("b.rs", "pub struct B; fn word<'a>(_: &'a str, _: char) { crate::C::parse('\"'); }"),
        ("c.rs", "use super::a::{self}; words! { C { One = \"one\" } } fn f() { a::make(); }"),
    ]);
    assert_eq!(circles, ["a.rs -(Renamed)-> b.rs -(crate::C::parse)-> c.rs -(a::make)-> a.rs"]);
}

#[test]
fn a_child_and_its_parent_are_a_circle_only_if_each_uses_the_other() {
    let with_parent = |parent| {
        circles_of(&[
            ("lib.rs", "mod store;"),
            ("store/mod.rs", parent),
            ("store/sql.rs", "use super::Error; pub struct Row;"),
        ])
    };
    assert_eq!(with_parent("mod sql; pub use sql::Row; pub struct Error;"), [""; 0]);
    assert_eq!(
        with_parent("mod sql; pub use sql::Row; pub struct Error(Row);"),
        ["store/mod.rs -(Row)-> store/sql.rs -(super::Error)-> store/mod.rs"]
    );
}

#[test]
fn comments_strings_and_unit_tests_import_nothing() {
    let b = r##"
        /// See [`crate::a::A`].
        pub struct B;
        const TEXT: [&str; 2] = ["\" crate::a::A", r#"" crate::a::A"#];
        #[cfg(test)]
        mod tests { use crate::a::A; }
    "##;
    let a = "use crate::b::B; pub struct A(B);";
    assert_eq!(circles_of(&[("lib.rs", "mod a; mod b;"), ("a.rs", a), ("b.rs", b)]), [""; 0]);
}
