//! Words that fit one call better than those of its rule: what it would lose, and the one step to take next.
//!
//! `dropdb shop` and `DELETE FROM users` both break `data.drop`, but only the second can be given a `WHERE`.

use acs_shell::{Access, Command, Entry, FileUse, GitAction, Hazard, Path, Unreadable, holds_variables, listed};

use super::catalog::{self, Builtin};
use super::gate::agents::{self, Escape};
use super::{pushes, statements};
use crate::call::AnalyzedCall;
use crate::finding::Wording;

/// What completes "This call …", and the next step.
type Words = (&'static str, &'static str);

/// The words for the commands that break `rule` with one of `programs` and one of `arguments`. An empty list fits all.
struct Row {
    rule: &'static Builtin,
    programs: &'static str,
    arguments: &'static str,
    words: Words,
}

const DROPS_DATABASE: Words =
    ("drops a database, with all the data in it", "If you need an empty database, create one under a new name.");

macro_rules! rows {
    ($($rule:ident $programs:literal $arguments:literal $does:literal $instead:literal;)*) => {
        [$(Row { rule: &catalog::$rule, programs: $programs, arguments: $arguments, words: ($does, $instead) }),*]
    };
}

/// The first row that fits counts.
static ROWS: &[Row] = &rows! {
    DATA_DROP "" "*migrat* db:reset db:setup db:schema:load ecto.reset --force-reset"
        "resets the database, which loses all the data in it"
        "Apply only the migrations that are pending.";
    DATA_VOLUME "docker podman docker-compose podman-compose" "down"
        "deletes the containers' volumes, with the data in them"
        "Run it without `-v` or `--volumes`, which keeps the data.";
    DATA_VOLUME "docker podman" "--volumes"
        "deletes volumes, with the data in them"
        "Run it without `--volumes`, which keeps the data.";
    INFRASTRUCTURE "terraform tofu terragrunt" "destroy -destroy"
        "destroys the resources that this configuration manages"
        "Show the user the output of `plan -destroy` first.";
    INFRASTRUCTURE "pulumi" "destroy down"
        "destroys the resources of a stack"
        "Show the user the output of `pulumi destroy --preview-only` first.";
    INFRASTRUCTURE "kubectl oc" "delete drain"
        "removes resources from a cluster"
        "Show the user its output with `--dry-run=client` first.";
    INFRASTRUCTURE "helm" ""
        "removes a release from a cluster"
        "Show the user its output with `--dry-run` first.";
    GIT_DISCARD "git" "worktree"
        "removes a worktree with its uncommitted changes"
        "Commit the changes there, and then remove it without `--force`.";
    GIT_DISCARD "git" "--abort"
        "throws away the conflicts that have been resolved so far"
        "Copy the resolved files to a temp folder first.";
    GIT_DISCARD "git" "submodule"
        "throws away uncommitted changes in submodules"
        "Set them aside first with `git submodule foreach git stash`.";
    GIT_DISCARD "git" ""
        "throws away uncommitted changes"
        "`git stash` sets them aside and keeps them.";
    GIT_CLEAN "git" ""
        "deletes untracked files, which Git cannot bring back"
        "Delete only the files that you made, by name; `git clean -n` lists them all.";
    GIT_BRANCH "git" "-D -d --delete"
        "deletes a branch, and any commits that only it has"
        "Use `git branch -d`, which deletes it only if it is merged.";
    GIT_HISTORY "git" "reflog gc prune"
        "removes the means to recover lost commits"
        "Leave them: Git removes old commits by itself in time.";
    DOWNLOADS "nc ncat netcat socat" ""
        "lets another machine run commands here"
        "Use `ssh` to reach a shell.";
    SYSTEM_PRIVILEGE "docker podman nerdctl" ""
        "gives a container control of the whole machine"
        "Give it only the folder that it needs.";
    CREDENTIALS_PRINT "echo printf print printenv" ""
        "prints a variable that holds a secret"
        "To learn whether it is set, print `${NAME:+set}`.";
};

/// How to word the finding that `command`, or its use of `file`, breaks `rule`.
pub(crate) fn wording(
    call: &AnalyzedCall<'_>,
    rule: &Builtin,
    command: Option<&Command>,
    file: Option<&FileUse>,
) -> Wording {
    let fitting = match (command, file) {
        (_, Some(file)) => for_file(call, rule, file),
        (Some(command), None) => for_command(call, rule, command),
        (None, None) => None,
    };
    let (does, instead) = fitting.unwrap_or((rule.does, rule.instead));
    Wording::Builtin { does, instead }
}

pub(crate) fn for_unreadable(why: &Unreadable) -> Wording {
    let instead = match why {
        Unreadable::Syntax { .. } => catalog::UNREADABLE.instead,
        Unreadable::Limit(_) => "Split it into smaller calls.",
        Unreadable::Encoded => "Write the command out as plain text.",
        Unreadable::Dialect => "Write it for bash.",
    };
    Wording::Builtin { does: catalog::UNREADABLE.does, instead }
}

fn for_file(call: &AnalyzedCall<'_>, rule: &Builtin, file: &FileUse) -> Option<Words> {
    let is_plain_folder = |root: &Path| *root == file.path && call.disk.entry(&root.join(".git")) == Entry::Absent;
    if *rule == catalog::GIT_REPOSITORY && call.place.roots.iter().skip(1).any(is_plain_folder) {
        return Some(("deletes a whole folder that the agent was given to work in", rule.instead));
    }
    let adds_folders = || call.request.arguments.iter().any(|(_, value)| agents::adds_folders(&value.to_string()));
    if *rule == catalog::GATE_SETTINGS_EDIT && adds_folders() {
        return Some(("may give the agent more folders, in which it changes files unasked", rule.instead));
    }
    if *rule == catalog::CREDENTIALS_READ && holds_variables(file.path.name()) {
        return Some((
            "shows the secrets in a file of variables",
            "To see only the names, run `cut -d= -f1` on the file.",
        ));
    }
    if *rule == catalog::GATE_SETTINGS && matches!(file.access, Access::Edit | Access::Overwrite | Access::Append) {
        return Some((rule.does, "Make the change with your edit tool, and leave the gate's own entries as they are."));
    }
    if *rule != catalog::FILES_OUTSIDE {
        return None;
    }
    Some(match file.access {
        Access::Delete => ("deletes files outside the project", "Leave them for the user to delete."),
        Access::Move => ("moves files that are outside the project", "Copy them, and leave the originals."),
        Access::Permissions => {
            ("changes the modes or owners of files outside the project", "Name only the files that need the change.")
        }
        Access::Edit => ("edits files outside the project", "Show the user the change, for them to make."),
        _ => ("overwrites files outside the project", "Write to a file in the project or a temp folder."),
    })
}

fn for_command(call: &AnalyzedCall<'_>, rule: &Builtin, command: &Command) -> Option<Words> {
    if *rule == catalog::GIT_FORCE_PUSH {
        return for_forced_push(command);
    }
    if *rule == catalog::GATE_AGENT && !command.hazards.contains(&Hazard::SkipsHooks) {
        return agents::escape(call, command).map(|escape| match escape {
            Escape::OtherSettings => (
                "starts an agent with other settings, which may lack the gate or add folders",
                "Start it in the project, with the user's own settings.",
            ),
            Escape::WiderRoots => (
                "starts an agent that may work freely in a folder outside the project",
                "Start it in the project, without that folder.",
            ),
        });
    }
    let moves_branch = matches!(&command.git, Some(GitAction::Reset { to: Some(to) }) if to.as_str() != "HEAD");
    if *rule == catalog::GIT_DISCARD && moves_branch {
        return Some((
            "throws away uncommitted changes, and any commits that only this branch has",
            "Keep both first, with `git stash && git branch backup`.",
        ));
    }
    let for_data = if *rule == catalog::DATA_DROP { for_statements(call, command) } else { None };
    let words = command.words();
    let (program, arguments) = words.split_first().unwrap_or((&"", &[]));
    let fits = |row: &&Row| {
        let has_program = row.programs.is_empty() || listed(row.programs, program);
        let has_argument = row.arguments.is_empty() || arguments.iter().any(|word| listed(row.arguments, word));
        row.rule == rule && has_program && has_argument
    };
    for_data.or_else(|| ROWS.iter().find(fits).map(|row| row.words))
}

/// A lease is a way through only where it would pass.
fn for_forced_push(command: &Command) -> Option<Words> {
    let lacks_lease = command.git == Some(GitAction::Push { is_only_leased: false });
    (lacks_lease && pushes::names_only_topic_branches(command)).then_some((
        "overwrites a branch on a remote, with any commits that others have pushed to it",
        "Force it with `--force-with-lease` alone, which keeps such commits.",
    ))
}

fn for_statements(call: &AnalyzedCall<'_>, command: &Command) -> Option<Words> {
    if command.argv.first().is_some_and(|program| listed("dropdb mysqladmin", program)) {
        return Some(DROPS_DATABASE);
    }
    let statements = statements::destructive(call, command)?;
    let starts = |statement: &[String], verbs| statement.first().is_some_and(|verb| listed(verbs, verb));
    let drops = |statement: &[String], kind| starts(statement, "drop") && starts(&statement[1..], kind);
    if statements.iter().any(|statement| drops(statement, "database")) {
        Some(DROPS_DATABASE)
    } else if statements.iter().any(|statement| drops(statement, "table")) {
        Some(("drops a table, with all its rows", "Rename the table instead, which keeps them."))
    } else if !statements.is_empty() && statements.iter().all(|statement| starts(statement, "delete update")) {
        Some(("deletes or changes every row of a table", "Narrow the statement with WHERE."))
    } else {
        None
    }
}
