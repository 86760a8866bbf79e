//! The walks that a command makes, with the filters that its options set. They are worked out only when a rule about
//! a path asks for them.

use crate::facts::{Access, Command, Facts, FileUse};
use crate::listers::{self, Listing};
use crate::options::Options;
use crate::path::{Component, Path};
use crate::value::Value;
use crate::walk::{Exclusion, Skips, Walk, WalkFilter};
use crate::wildcard::listed;

const GREPS: &str = "grep egrep fgrep zgrep ggrep";
const RIPGREPS: &str = "rg ag ack";
/// Programs that copy whole folders to an object store.
const UPLOADERS: &str = "aws gsutil gcloud az azcopy rclone mc s3cmd s5cmd";
const GIT_VALUED: &str = "-e -f -A -B -C -m --max-depth --max-count --threads --context --output --prefix --format";
const UPLOADING_WORDS: &str = "sync rsync mirror copy upload-batch -r -R --recursive";

impl Facts {
    /// The walks of the command at `at`: its recursive uses, its wildcards, and the searches that show no contents.
    pub fn walks(&self, at: usize) -> Vec<Walk> {
        let command = &self.commands[at];
        let mut files: Vec<FileUse> =
            command.files.iter().filter(|file| file.recursive || !file.path.is_exact()).cloned().collect();
        let (Some((program, words)), Some(folder)) = (command.argv.split_first(), &command.folder) else {
            return files.into_iter().map(|file| Walk { file, filter: WalkFilter::default() }).collect();
        };
        let args: Vec<Value> = words.iter().map(|word| Value::from(word.to_value_text())).collect();
        let reader = Reader { command, folder, args: &args };
        let filter = match (program.as_str(), words.first().map(|verb| verb.as_str())) {
            (name, _) if listed(GREPS, name) => reader.grep(&mut files),
            (name, _) if listed(RIPGREPS, name) => reader.ripgrep(&mut files),
            ("git", Some("grep" | "archive")) => reader.git(&mut files),
            // With no path, the changes that it shows are not known.
            ("git", Some("log")) if reader.has("-p -u --patch") && reader.has("--") => reader.git(&mut files),
            ("tar" | "gtar" | "bsdtar", _) => {
                reader.add_listed(&mut files, "-T -T- --files-from*");
                reader.tar()
            }
            ("zip", _) => {
                reader.add_listed(&mut files, "-@");
                reader.zip()
            }
            ("rsync", _) => reader.rsync(),
            ("diff", _) => reader.excluding("-x --exclude"),
            ("scp", _) => WalkFilter { follows_links: true, ..WalkFilter::default() },
            ("docker" | "podman" | "kubectl", Some("cp")) => reader.upload(&mut files),
            (name, _) if listed(UPLOADERS, name) && reader.has(UPLOADING_WORDS) => reader.upload(&mut files),
            _ => WalkFilter::default(),
        };
        files.into_iter().filter_map(|file| self.walk_of(at, file, &filter)).collect()
    }

    /// The files that an earlier command lists, as in `find . -name '*.py' | xargs cat`, are that command's to filter.
    fn walk_of(&self, at: usize, file: FileUse, filter: &WalkFilter) -> Option<Walk> {
        let is_listed = file.path.components().any(|component| component == Component::AnyDepth);
        let mut earlier = self.commands[..at].iter().rev();
        match earlier.find_map(|command| listers::listing(command, file.recursive)).filter(|_| is_listed) {
            Some(Listing::Filtered(filter)) => Some(Walk { file, filter }),
            Some(Listing::Searched) | None if !file.path.text().is_known() => None,
            Some(Listing::Searched) | None => Some(Walk { file, filter: filter.clone() }),
        }
    }
}

struct Reader<'a> {
    command: &'a Command,
    folder: &'a Path,
    args: &'a [Value],
}

impl Reader<'_> {
    fn options(&self) -> Options<'_> {
        Options::parse(self.args, self.command.valued_options())
    }

    fn has(&self, words: &str) -> bool {
        self.args.iter().any(|arg| listed(words, arg))
    }

    /// Adds the files on standard input, if one of `options` says to take them: `find data | tar c -T -`.
    fn add_listed(&self, files: &mut Vec<FileUse>, options: &str) {
        let input = self.command.input.to_value_text();
        let listed: Vec<Value> = input.lines().map(Value::from).collect();
        if self.has(options) && !listed.is_empty() {
            self.add_reads(files, &listed.iter().collect::<Vec<_>>(), false);
        }
    }

    /// Adds a walk of each operand, or else of the working directory.
    fn add_reads(&self, files: &mut Vec<FileUse>, operands: &[&Value], recursive: bool) {
        let mut paths: Vec<Path> = operands.iter().map(|operand| self.folder.join_word(&operand.to_word())).collect();
        if paths.is_empty() && recursive && self.command.input.is_empty() {
            paths.push(self.folder.clone());
        }
        files.extend(paths.into_iter().map(|path| FileUse::new(path, Access::Read, recursive)));
    }

    /// `grep -l` and `grep -c` show no line, so the facts have no read for them. They open the files all the same.
    fn add_quiet_search(&self, files: &mut Vec<FileUse>, options: &Options<'_>, recursive: bool) {
        if self.command.files.is_empty() && !options.has("--files --type-list --version --help") {
            let has_pattern_option = options.has("-e -f --regexp --file");
            self.add_reads(files, options.operands_from(usize::from(!has_pattern_option)), recursive);
        }
    }

    fn grep(&self, files: &mut Vec<FileUse>) -> WalkFilter {
        let options = self.options();
        let recurses_by_action = options.value("-d --directories").is_some_and(|action| action.text == "recurse");
        let recursive = recurses_by_action || options.has("-r -R --recursive --dereference-recursive");
        self.add_quiet_search(files, &options, recursive);
        if recurses_by_action {
            self.add_reads(files, options.operands_from(1), true);
        }
        let mut filter = WalkFilter { exclusion: Exclusion::Grep, ..WalkFilter::default() };
        filter.follows_links = options.has("-R --dereference-recursive");
        for (option, value) in options.given() {
            // GNU grep tries these on a name alone, so `--exclude-dir=data/pii` leaves nothing out.
            let name = value.as_ref().map(|value| value.trim_end_matches('/')).filter(|name| !name.contains('/'));
            match (option.as_str(), name) {
                ("--exclude-dir", Some(name)) => filter.globs.push(format!("!{name}/")),
                ("--exclude", Some(name)) => filter.file_globs.push(format!("!{name}")),
                ("--include", Some(name)) => filter.file_globs.push(name.to_owned()),
                _ => {}
            }
        }
        // After a first `--exclude`, it reads the files that no option names.
        if filter.file_globs.first().is_some_and(|glob| glob.starts_with('!')) {
            filter.file_globs.insert(0, "*".to_owned());
        }
        filter
    }

    fn ripgrep(&self, files: &mut Vec<FileUse>) -> WalkFilter {
        let options = self.options();
        self.add_quiet_search(files, &options, true);
        let program = self.command.argv[0].as_str();
        let unrestricted = options.count("-u --unrestricted");
        let reads_ignored = unrestricted > 0 || options.has("--no-ignore* --skip-vcs-ignores") || program == "ack";
        let reads_hidden = unrestricted > 1 || options.has("-. --hidden") || program != "rg";
        let skips = match (reads_ignored, reads_hidden) {
            (true, true) => Skips::Nothing,
            (true, false) => Skips::Hidden,
            (false, true) => Skips::Ignored,
            (false, false) => Skips::IgnoredAndHidden,
        };
        if program != "rg" {
            let skips = if options.has("-a -t -U --all-types --all-text") { Skips::Nothing } else { skips };
            let globs = options.values("--ignore --ignore-dir").map(|name| format!("!{}", name.text)).collect();
            return WalkFilter { skips, globs, ..WalkFilter::default() };
        }
        let texts = |names| options.values(names).map(|value| value.text.clone());
        // We match with letter case, so a glob that ignores it must not narrow the walk.
        let ignores_case = options.has("--iglob --glob-case-insensitive");
        WalkFilter {
            skips,
            follows_links: options.has("-L --follow"),
            max_depth: options.value("--max-depth").and_then(|depth| depth.parse().ok()),
            globs: texts("-g --glob --iglob").filter(|glob| !ignores_case || glob.starts_with('!')).collect(),
            base: Some(self.folder.clone()),
            types: texts("-t --type").chain(texts("-T --type-not").map(|name| format!("!{name}"))).collect(),
            exclusion: Exclusion::Ripgrep,
            ..WalkFilter::default()
        }
    }

    /// `git grep email -- src ':!src/old'` and `git archive HEAD data`.
    fn git(&self, files: &mut Vec<FileUse>) -> WalkFilter {
        let options = Options::parse(&self.args[1..], GIT_VALUED);
        let first_path = options.dashes.unwrap_or(usize::from(!options.has("-e -f")));
        let mut paths = Vec::new();
        let mut globs = Vec::new();
        for pathspec in options.operands_from(first_path) {
            match [":!", ":^", ":(exclude)"].iter().find_map(|mark| pathspec.strip_prefix(mark)) {
                Some(left_out) if left_out.starts_with('*') => globs.push(format!("!{left_out}")),
                Some(left_out) => globs.push(format!("!/{}", left_out.trim_start_matches("./"))),
                // To Git, `*.py` is at any depth.
                None if pathspec.starts_with('*') => paths.push(pathspec.with_text(format!("**/{}", pathspec.text))),
                None if options.dashes.is_none() && is_revision(pathspec) => {}
                None => paths.push((*pathspec).clone()),
            }
        }
        // Git's own model has moved the repository, and not the command's folder, for `git -C ../api grep`.
        let folder = self.command.subject.repository.as_ref().unwrap_or(self.folder);
        Reader { folder, ..*self }.add_reads(files, &paths.iter().collect::<Vec<_>>(), true);
        let skips = match (options.has("--no-index --no-exclude-standard"), options.has("--untracked")) {
            (true, _) => Skips::Nothing,
            (false, true) => Skips::Ignored,
            (false, false) => Skips::Untracked,
        };
        WalkFilter { skips, globs, base: Some(folder.clone()), exclusion: Exclusion::Git, ..WalkFilter::default() }
    }

    /// GNU tar applies an `--exclude` only to the operands that follow it.
    fn tar(&self) -> WalkFilter {
        let is_operand = |arg: &Value| {
            let path = self.folder.join_word(&arg.to_word());
            self.command.files.iter().any(|file| file.access == Access::Read && file.path == path)
        };
        let is_after_exclude = |at: usize| at > 0 && self.args[at - 1].text == "--exclude";
        let first_operand = (0..self.args.len()).find(|&at| is_operand(&self.args[at]) && !is_after_exclude(at));
        let leading = Options::parse(&self.args[..first_operand.unwrap_or(self.args.len())], "--exclude");
        // `--exclude=./data/pii` leaves nothing out of `tar c data`.
        let has_dot = first_operand.is_some_and(|at| listed(". ./*", &self.args[at]));
        let glob = |pattern: &Value| match pattern.strip_prefix("./") {
            Some(anchored) if has_dot => Some(format!("!/{anchored}")),
            _ if pattern.ends_with('/') || pattern.starts_with("./") => None,
            _ => Some(format!("!**/{}", pattern.text)),
        };
        WalkFilter {
            follows_links: leading.has("-h --dereference"),
            globs: leading.values("--exclude").filter_map(glob).collect(),
            base: first_operand.map(|_| self.folder.clone()),
            exclusion: Exclusion::Exclude,
            ..WalkFilter::default()
        }
    }

    /// Everything after `-x` is a pattern for a whole path.
    fn zip(&self) -> WalkFilter {
        let after_option = self.args.iter().skip_while(|arg| !listed("-x --exclude", arg)).skip(1);
        let patterns = after_option.take_while(|arg| !arg.starts_with('-')).map(|arg| arg.trim_start_matches("./"));
        let mut filter = WalkFilter { follows_links: true, exclusion: Exclusion::Zip, ..WalkFilter::default() };
        filter.base = Some(self.folder.clone());
        for pattern in patterns {
            let glob = match pattern.strip_prefix("*/") {
                Some(rest) => format!("!/*/**/{rest}"),
                None if pattern.starts_with('*') => format!("!{pattern}"),
                None => format!("!/{pattern}"),
            };
            // `-x data` leaves out the folder's own entry, and not what is in it.
            if pattern.ends_with('*') { filter.globs.push(glob) } else { filter.file_globs.push(glob) }
        }
        filter
    }

    fn rsync(&self) -> WalkFilter {
        let options = Options::parse(self.args, "-e -f --exclude --include --filter");
        // An earlier `--include` outweighs an `--exclude`.
        if options.has("--include* -f --filter") {
            return WalkFilter::default();
        }
        let glob = |pattern: &Value| format!("!{}{}", if pattern.starts_with('/') { "" } else { "**/" }, pattern.text);
        // With `data/`, the patterns start inside that folder.
        let source = options.operands.first().filter(|source| listed(". */ */.", source));
        WalkFilter {
            follows_links: options.has("-L -k --copy-links --copy-dirlinks"),
            globs: options.values("--exclude").map(glob).collect(),
            base: source.map(|source| self.folder.join_word(&source.to_word())),
            exclusion: Exclusion::Exclude,
            ..WalkFilter::default()
        }
    }

    fn excluding(&self, names: &str) -> WalkFilter {
        let options = self.options();
        let globs = options.values(names).filter(|name| !name.contains('/')).map(|name| format!("!{}", name.text));
        WalkFilter { globs: globs.collect(), exclusion: Exclusion::Exclude, ..WalkFilter::default() }
    }

    /// In `aws s3 sync data s3://bucket`, each word before a remote target may be a folder that is sent.
    fn upload(&self, files: &mut Vec<FileUse>) -> WalkFilter {
        let options = Options::parse(self.args, "-s --source --exclude --include");
        let target = options.operands.iter().rposition(|operand| operand.contains(':'));
        let before_target = options.operands[..target.unwrap_or(0)].iter().rev().copied();
        let after_verb = before_target.take_while(|operand| operand.text != "cp" && !listed(UPLOADING_WORDS, operand));
        let local = after_verb.filter(|operand| !operand.contains(':'));
        let sources: Vec<&Value> = local.chain(options.values("-s --source")).collect();
        if !sources.is_empty() {
            self.add_reads(files, &sources, true);
        }
        let mut filter = WalkFilter { follows_links: true, ..WalkFilter::default() };
        // These patterns start in the folder that is sent, and a later `--include` outweighs them.
        if let ("aws", Some(source)) = (self.command.argv[0].as_str(), sources.first()) {
            filter.exclusion = Exclusion::Store;
            filter.base = Some(self.folder.join_word(&source.to_word()));
            let excluded = options.values("--exclude").filter(|glob| glob.ends_with('*') && !self.has("--include*"));
            filter.globs = excluded.map(|glob| format!("!/{}", glob.text)).collect();
        }
        filter
    }
}

/// `HEAD~1`, `main` or `v1.2`, where a path could stand too.
fn is_revision(word: &str) -> bool {
    let is_tag = word.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    let is_hash = word.len() >= 7 && word.chars().all(|c| c.is_ascii_hexdigit());
    is_tag || is_hash || listed("HEAD* main master develop trunk origin/* upstream/*", word)
}
