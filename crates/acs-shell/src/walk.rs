//! Which files below a folder a program takes: `rg` passes over what Git ignores, and `grep -r` does not.

use ignore::overrides::{Override, OverrideBuilder};
use ignore::types::{Types, TypesBuilder};

use crate::facts::FileUse;
use crate::path::Path;

/// The most filters that are applied. A walk with more is taken to have none.
const MOST_FILTERS: usize = 256;

/// One use of all the files that a folder or a wildcard stands for.
#[derive(Clone, Debug)]
pub struct Walk {
    /// The folder or the wildcard, and what is done with the files.
    pub file: FileUse,
    /// Which of them are taken.
    pub filter: WalkFilter,
}

/// Which files a walk takes. The default takes them all.
#[derive(Clone, Debug, Default)]
pub struct WalkFilter {
    /// What it passes over by itself.
    pub skips: Skips,
    /// Whether it goes into links to folders.
    pub follows_links: bool,
    /// How many levels deep it goes.
    pub max_depth: Option<usize>,
    /// Globs as `rg --glob` takes them: `*.py` takes only such files, and `!data` leaves that out.
    pub globs: Vec<String>,
    /// The same, but never tried on a folder, as `grep --exclude` is not.
    pub file_globs: Vec<String>,
    /// The folder in which a glob with a `/` starts, if that is not the folder above the walk's own.
    pub base: Option<Path>,
    /// The kinds of `rg --type`. A leading `!` leaves one out.
    pub types: Vec<String>,
    /// How this program is told to leave something out.
    pub exclusion: Exclusion,
}

/// The files that a program passes over by itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Skips {
    /// None.
    #[default]
    Nothing,
    /// Those whose names start with a dot.
    Hidden,
    /// Those that `.gitignore` and its like name.
    Ignored,
    /// Both.
    IgnoredAndHidden,
    /// Those that Git does not track.
    Untracked,
}

/// How a program is told to leave something out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exclusion {
    /// It cannot be, or we do not know how.
    #[default]
    Unknown,
    /// `--exclude-dir=NAME` or `--exclude=NAME`
    Grep,
    /// `-g '!NAME'`
    Ripgrep,
    /// `':!NAME'`
    Git,
    /// `--exclude=NAME`, before the operands.
    Exclude,
    /// `-not -path '*/NAME/*'`, given to the `find` that lists the files.
    Find,
    /// `--exclude 'NAME/*'`, as an object store's client takes it.
    Store,
    /// `-x 'NAME/*'`
    Zip,
    /// A search tool's filter, `!NAME`.
    Tool,
}

/// A [`WalkFilter`]'s globs and types, ready to be tried.
#[derive(Clone, Debug)]
pub struct Matchers {
    /// For files and folders.
    pub globs: Override,
    /// For files alone.
    pub file_globs: Override,
    /// For files alone.
    pub types: Types,
}

impl Walk {
    /// The folder in which it starts: `data` for `data/*/old`.
    pub fn start(&self) -> Path {
        self.file.path.exact_start()
    }

    /// Its globs and types. A set with one that is not understood is left out, so that it hides no file.
    pub fn matchers(&self) -> Matchers {
        let filter = &self.filter;
        let base = filter.base.clone().unwrap_or_else(|| self.start().parent());
        let compile = |globs: &[String]| {
            let mut builder = OverrideBuilder::new(base.text().as_str());
            let is_valid = globs.len() <= MOST_FILTERS && globs.iter().all(|glob| builder.add(glob).is_ok());
            builder.build().ok().filter(|_| is_valid).unwrap_or_else(Override::empty)
        };
        Matchers { globs: compile(&filter.globs), file_globs: compile(&filter.file_globs), types: filter.types() }
    }
}

impl WalkFilter {
    fn types(&self) -> Types {
        if self.types.is_empty() || self.types.len() > MOST_FILTERS {
            return Types::empty();
        }
        let mut builder = TypesBuilder::new();
        builder.add_defaults();
        for name in &self.types {
            match name.strip_prefix('!') {
                Some(name) => builder.negate(name),
                None => builder.select(name),
            };
        }
        builder.build().unwrap_or_else(|_| Types::empty())
    }
}

impl Matchers {
    /// Whether they leave out the file or folder at `path`.
    pub fn leave_out(&self, path: &str, is_folder: bool) -> bool {
        let by_glob = self.globs.matched(path, is_folder);
        if is_folder || by_glob.is_ignore() {
            return by_glob.is_ignore();
        }
        // To ripgrep, a glob that takes a file outweighs its type.
        let is_other_type = !by_glob.is_whitelist() && self.types.matched(path, false).is_ignore();
        is_other_type || self.file_globs.matched(path, false).is_ignore()
    }
}
