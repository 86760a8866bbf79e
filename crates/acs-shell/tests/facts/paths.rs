//! How each platform's paths are read and compared.

use acs_core::call::{Dialect, Platform};
use acs_shell::{Analyzer, Component, Machine, Path, Place, Root, Unknown};

use crate::linux;

fn windows() -> Place {
    Place::new(Platform::Windows, r"C:\Users\dev\project", r"C:\Users\dev", &[])
}

/// The first file of a shell command.
fn file_of(command: &str) -> Path {
    let facts = Analyzer::new(&linux()).line(Dialect::Posix, command);
    facts.commands.iter().flat_map(|command| &command.files).next().unwrap().path.clone()
}

#[test]
fn posix_paths_are_normalised_by_their_text() {
    for (text, expected) in [
        ("a/./b/../c/", "/home/dev/project/a/c"),
        ("../../../..", "/"),
        ("~//x", "/home/dev/x"),
        ("~x", "/home/dev/project/~x"),
        ("/private/etc/hosts", "/etc/hosts"),
        ("/System/Volumes/Data", "/"),
        ("file:///etc/hosts", "/etc/hosts"),
        (r"..\a", r"/home/dev/project/..\a"),
        ("/c/Users", "/c/Users"),
        (r"c:\Users\dev", "C:/Users/dev"),
    ] {
        assert_eq!(linux().resolve(text).to_string(), expected);
    }
}

#[test]
fn a_windows_path_has_one_spelling() {
    for text in [
        r"C:\Users\dev\a",
        "c:/Users/dev/a",
        "/c:/Users/dev/a",
        "/c/Users/dev/a",
        r"\\?\C:\Users\dev\a",
        r"\\.\c:\Users\dev\a",
        r"\Users\dev\a",
        r"..\a",
        r"C:..\a",
        r"~\a",
        r"C:\..\..\Users\dev\a",
    ] {
        let path = windows().resolve(text);
        assert_eq!((path.root(), path.to_string()), (Root::Drive('C'), "C:/Users/dev/a".into()), "{text}");
    }
    for text in [r"\\nas\team\a", "//nas/team/a", r"\\?\UNC\nas\team\a", r"\\nas\team\..\..\a"] {
        let path = windows().resolve(text);
        assert_eq!((path.root(), path.to_string()), (Root::Unc, "//nas/team/a".into()), "{text}");
    }
    assert_eq!(windows().resolve("D:notes").root(), Root::Unknown);
    assert!(windows().is_temp(&windows().resolve(r"~\AppData\Local\Temp\a")));
}

#[test]
fn letter_case_counts_as_it_does_for_the_client() {
    for (platform, is_same) in [(Platform::Linux, false), (Platform::MacOs, true)] {
        let place = Place::new(platform, "/Users/dev/école", "/Users/dev", &[]);
        assert_eq!(place.in_project(&place.resolve("/users/dev/École/build")), is_same);
        assert!(!place.in_project(&place.resolve("/Users/dev/école2")));
    }
    assert!(windows().in_project(&windows().resolve(r"c:\USERS\Dev\PROJECT\a")));
    assert!(!windows().in_project(&windows().resolve(r"D:\Users\dev\project\a")));
}

#[test]
fn each_component_has_its_kind() {
    let path = file_of(r#"find /srv/é*/"$APP"/$(date +%F).d -name '…' -delete"#);
    assert_eq!(
        path.components().collect::<Vec<_>>(),
        [
            Component::Literal("srv"),
            Component::Glob("é*"),
            Component::Unknown("…", Unknown::Anything),
            Component::Unknown("….d", Unknown::FileName),
            Component::AnyDepth,
            Component::Literal("…"),
        ]
    );
    for unknown in ["$DIR/a", "a/$SUB/..", "$DIR/../b"] {
        assert_eq!(file_of(&format!("rm {unknown}")).root(), Root::Unknown, "{unknown}");
    }
}

#[test]
fn no_character_in_a_command_passes_for_an_unknown_part() {
    let characters = ['…', '\u{e000}', '\u{e014}'].into_iter().chain('\u{fdd0}'..='\u{fdef}');
    for character in characters {
        for spelled in [character.to_string(), format!("$'\\u{:04x}'", u32::from(character))] {
            let path = file_of(&format!("cd /srv/{spelled}; rm $PWD/{spelled}/../{spelled}a"));
            assert!(path.is_exact() && path.names().count() == 3, "{spelled}: {path}");
        }
    }
}

#[test]
fn a_path_knows_its_machine() {
    for (command, machine, is_in_project) in [
        ("rm data", Machine::Local, true),
        ("ssh ann@Prod rm /home/dev/project/data", Machine::Remote(Some("prod".into())), false),
        ("rsync -a --delete dist/ prod:/home/dev/project/data", Machine::Remote(Some("prod".into())), false),
        ("ssh $HOST 'cd /home/dev/project && rm data'", Machine::Remote(None), false),
        ("docker exec db rm /home/dev/project/data", Machine::Container, false),
        ("kubectl exec db rm /home/dev/project/data", Machine::Container, false),
        ("ssh prod 'cd /home/dev/project && docker exec db rm data'", Machine::Container, false),
        ("docker compose exec app rm data", Machine::ContainerWorkdir, true),
        ("docker run -v $PWD:/src alpine rm /src/data", Machine::Local, true),
    ] {
        let path = file_of(command);
        assert_eq!((path.machine(), linux().in_project(&path)), (&machine, is_in_project), "{command}");
    }
}

#[test]
fn a_home_in_a_temp_folder_is_not_scratch_space() {
    let place = Place::new(Platform::Linux, "/tmp/t/work", "/tmp/t/home", &[]);
    for text in ["/tmp", "/tmp/t", "/tmp/*", "/tmp/t/home/notes", "/tmp/t/h*/notes", "/tmp/t/work"] {
        assert!(!place.is_temp(&place.resolve(text)), "{text}");
    }
    assert!(place.is_temp(&place.resolve("/tmp/t/other")));
}

#[test]
fn the_clients_temp_folder_counts_only_if_it_is_called_so() {
    for (folder, is_temp) in [("/scratch/dev/tmp", true), ("~/Temp", true), ("~/Documents", false), ("~", false)] {
        let mut place = linux();
        place.set_temp(folder);
        let folder = place.resolve(folder);
        assert_eq!(place.is_temp(&folder.join("a")), is_temp, "{folder}");
        assert!(!place.is_temp(&folder));
        assert!(!place.is_temp(&folder.join("a").on_machine(Machine::Remote(None))));
    }
}
