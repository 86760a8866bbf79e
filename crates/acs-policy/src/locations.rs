//! The well-known files and folders of `tables/locations.toml` and of the agents, and how a path stands to them.

use std::sync::LazyLock;

use acs_shell::{AGENTS, Agent, Anchor, Location, Path, Place, Root, listed, may_name, wildcard_match};

include!(concat!(env!("OUT_DIR"), "/locations.rs"));

pub(crate) static SYSTEM: Locations = Locations(LazyLock::new(|| SYSTEM_ROWS.to_vec()));
pub(crate) static STARTUP_FILES: Locations =
    Locations(LazyLock::new(|| with_agents(STARTUP_ROWS, |agent| agent.startup_files)));
pub(crate) static CREDENTIALS: Locations =
    Locations(LazyLock::new(|| with_agents(CREDENTIALS_ROWS, |agent| agent.tokens)));
pub(crate) static GATE_FILES: Locations = Locations(LazyLock::new(|| GATE_ROWS.to_vec()));
pub(crate) static PROJECT_RULES: Locations = Locations(LazyLock::new(|| PROJECT_RULES_ROWS.to_vec()));
pub(crate) static PROGRAM_FOLDERS: Locations = Locations(LazyLock::new(|| PROGRAMS_ROWS.to_vec()));
/// Agents' settings that a home or any project may hold, such as `.claude/settings.json`.
pub(crate) static FOLDER_SETTINGS: Locations =
    Locations(LazyLock::new(|| settings(|anchor| anchor == Anchor::AnyFolder)));
/// Those with one fixed place, most of them IT's: `/etc/codex`.
pub(crate) static FIXED_SETTINGS: Locations =
    Locations(LazyLock::new(|| settings(|anchor| anchor != Anchor::AnyFolder)));
/// IT's alone.
pub(crate) static ITS_SETTINGS: Locations = Locations(LazyLock::new(|| settings(|anchor| anchor == Anchor::Root)));
/// The user's settings that hold the gate, such as `~/.claude/settings.json`.
pub(crate) static WIRED_SETTINGS: Locations = Locations(LazyLock::new(|| with_agents(&[], |agent| agent.gate_files)));
pub(crate) static HOOK_SCRIPTS: Locations = Locations(LazyLock::new(|| with_agents(&[], |agent| agent.hook_scripts)));

/// A list of locations. They match on any machine and in any letter case.
pub(crate) struct Locations(LazyLock<Vec<Location>>);

/// A path, split up for comparing with locations.
pub(crate) struct Target<'a> {
    pub(crate) names: Vec<&'a str>,
    /// How many of the names make up a home, if the path is in one: two for `/home/ann/.ssh`.
    pub(crate) home_depth: Option<usize>,
}

impl<'a> Target<'a> {
    pub(crate) fn new(path: &'a Path, place: &Place) -> Self {
        // What `find ~ -name .aws` finds may lie right in `~`.
        let mut names: Vec<&str> = path.names().filter(|name| *name != "**").collect();
        // WSL has Windows' own drive at `/mnt/c`.
        if matches!(names.as_slice(), ["mnt", "c", ..]) && !path.may_be_within(&place.home) {
            names.splice(..2, ["C:"]);
        }
        let home_depth = match (path.root(), names.as_slice()) {
            _ if path.may_be_within(&place.home) => Some(place.home.names().count().min(names.len())),
            (_, [drive, users, _, ..]) if drive.ends_with(':') && users.eq_ignore_ascii_case("Users") => Some(3),
            (_, [users, _, ..]) if path.ignores_case() && users.eq_ignore_ascii_case("Users") => Some(2),
            (_, ["home" | "Users", _, ..] | ["var", "root", ..]) => Some(2),
            (_, ["root", ..]) => Some(1),
            // `$SOMEWHERE/.aws` is most likely in a home.
            (Root::Unknown, [_, next, ..]) if next.starts_with('.') && !next.contains('*') => Some(1),
            _ => None,
        };
        Self { names, home_depth }
    }

    pub(crate) fn name(&self) -> &'a str {
        self.names.last().copied().unwrap_or("")
    }

    pub(crate) fn is_home(&self) -> bool {
        self.home_depth == Some(self.names.len())
    }
}

impl Locations {
    /// Whether `target` may be one of the locations, or inside one.
    pub(crate) fn contain(&self, target: &Target<'_>) -> bool {
        self.any(target, |names, location| names >= location)
    }

    /// Whether `target` is a folder on the way to one of the locations, as `~/.aws` is to `~/.aws/credentials`.
    pub(crate) fn lie_under(&self, target: &Target<'_>) -> bool {
        self.any(target, |names, location| 0 < names && names < location)
    }

    /// Whether some location agrees with `target` as far as both go, and `lengths_fit` their numbers of names.
    fn any(&self, target: &Target<'_>, lengths_fit: fn(usize, usize) -> bool) -> bool {
        self.0.iter().any(|location| {
            let fits = |names: &[&str]| {
                let mut pairs = names.iter().zip(location.names);
                lengths_fit(names.len(), location.names.len()) && pairs.all(|(name, part)| agree(name, part))
            };
            match location.anchor {
                Anchor::Root => fits(&target.names),
                Anchor::Home => target.home_depth.is_some_and(|depth| fits(&target.names[depth..])),
                // `rm src/*` is not taken for `rm src/opencode.json`.
                Anchor::AnyFolder => (0..target.names.len())
                    .any(|at| !target.names[at].starts_with(['*', '[', '?']) && fits(&target.names[at..])),
            }
        })
    }
}

/// Whether a file's `name` matches one of the `globs`, which blanks separate. Letter case does not count.
pub(crate) fn named(globs: &str, name: &str) -> bool {
    globs.split_ascii_whitespace().any(|glob| wildcard_match(glob, name))
}

/// Whether `path` is test data or an example in the project, such as `tests/fixtures/server.key`.
pub(crate) fn is_sample(path: &Path, place: &Place) -> bool {
    const SAMPLE_FOLDERS: &str =
        "fixtures fixture __fixtures__ testdata test-data test tests __tests__ spec examples example samples templates";
    let inside = place.below_root(path).unwrap_or_default();
    inside.split('/').any(|folder| listed(SAMPLE_FOLDERS, folder))
}

fn with_agents(rows: &[Location], of_agent: fn(&Agent) -> &'static [Location]) -> Vec<Location> {
    rows.iter().chain(AGENTS.iter().flat_map(of_agent)).copied().collect()
}

fn settings(is_wanted: fn(Anchor) -> bool) -> Vec<Location> {
    let mut settings = with_agents(&[], |agent| agent.settings);
    settings.retain(|location| is_wanted(location.anchor));
    settings
}

/// Either side may hold the wildcards.
fn agree(name: &str, part: &str) -> bool {
    wildcard_match(part, name) || may_name(name, part)
}
