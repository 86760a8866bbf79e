//! Programs that copy, move and link files, on one machine or between two.

use super::invocation::Invocation;
use super::remote;
use crate::agents::AGENTS;
use crate::disk::Entry;
use crate::facts::Access;
use crate::options::Options;
use crate::path::Root;
use crate::transfer::{Placement, Transfer, TransferKind};
use crate::value::{Origin, Value};

/// The sources and the destination of `cp` and its like, and whether that is surely a folder.
fn sources_and_target<'a>(options: &'a Options<'a>) -> Option<(&'a [&'a Value], &'a Value, bool)> {
    if let Some(folder) = options.value("-t --target-directory") {
        return Some((&options.operands, folder, true));
    }
    let (target, sources) = options.operands.split_last()?;
    let is_folder = sources.len() > 1 || target.ends_with('/') || matches!(target.rsplit('/').next(), Some("." | ".."));
    Some((sources, target, is_folder))
}

/// Records that `source` is put at `target`, which may be a folder or the new name.
fn put(call: &mut Invocation<'_>, source: &str, target: &str, is_folder: bool, access: Access, contents: Value) {
    let path = call.shell.scope.resolve(target);
    let place = &call.shell.place;
    // `/opt`, the home, the temp folder, the project and what lies above them are folders.
    let is_known_folder =
        place.roots.iter().chain([&place.home]).chain(&place.temp).any(|folder| folder.is_within(&path))
            || path.names().count() == 1;
    let name = match source.trim_end_matches('/').rsplit('/').next() {
        Some("." | "..") | None => "*",
        Some(name) => name,
    };
    let inside = format!("{target}/{name}");
    if is_folder || is_known_folder {
        call.write(Access::Create, &inside, contents);
        return;
    }
    // `cp settings.json ~/backup` may mean either, so both are recorded.
    let has_extension = path.name().trim_start_matches('.').contains('.');
    let may_be_folder = !has_extension || call.shell.collector.look(&path) == Entry::Folder;
    if may_be_folder && path.below_system_folder("/dev").is_none() {
        call.touch(Access::Create, &inside, false);
    }
    call.write(access, target, contents);
}

/// Records a transfer, to which the command's uses of files from the `first` on belong.
fn record(call: &mut Invocation<'_>, first: usize, (source, target): (&str, &str), how: How) {
    // Of a file that is moved or linked onto a link, the link is replaced. A copy is written through it.
    let writes_through = how.kind == TransferKind::Copy;
    let real_source = call.shell.destination(source, writes_through);
    let real_target = call.shell.destination(target, writes_through);
    let (Some(named_source), Some(named_target)) = (call.shell.locate(source), call.shell.locate(target)) else {
        return;
    };
    let command = call.command();
    for file in &mut command.files[first..] {
        file.transfer = Some(command.transfers.len());
        if file.path == named_target {
            file.leads_to.clone_from(&real_target);
        }
    }
    command.transfers.push(Transfer {
        kind: how.kind,
        source: real_source.unwrap_or(named_source),
        target: real_target.unwrap_or(named_target),
        placement: how.placement,
        spares_existing: how.spares_existing,
        is_whole: how.is_whole,
    });
}

/// The parts of a [`Transfer`] that options decide.
#[derive(Clone, Copy)]
struct How {
    kind: TransferKind,
    placement: Placement,
    spares_existing: bool,
    is_whole: bool,
}

/// `is_onto` says that an option such as `-T` was given. `cp -r a/. b` means the same.
fn placement(source: &str, is_folder: bool, is_onto: bool) -> Placement {
    if is_onto || matches!(source.trim_end_matches('/').rsplit('/').next(), Some("." | "..")) {
        Placement::Onto
    } else if is_folder {
        Placement::Inside
    } else {
        Placement::InsideIfFolder
    }
}

/// `cp`, `mv` and `install`.
pub(super) fn transfer(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    let Some((sources, target, is_folder)) = sources_and_target(&options) else { return Value::default() };
    if call.name == "install" && options.has("-d --directory") {
        return Value::default();
    }
    let moves = call.name.ends_with("mv");
    let recursive = moves || call.name == "ditto" || options.has("-r -R -a --recursive --archive");
    let mut output = Value::default();
    for source in sources {
        let contents = call.shell.contents(source, recursive);
        let from = call.shell.scope.resolve(source);
        let to = call.shell.scope.resolve(target);
        // `cp CLAUDE.md ~/.claude` puts a file in the agent's folder, and does not replace that.
        let is_folder = is_folder || (!recursive && AGENTS.iter().any(|agent| agent.folder == to.name()));
        if let Some(read) = call.shell.touch(call.index, Access::Read, source, recursive) {
            read.copied_to = Some(if is_folder { to.join_word(&from.last_name()) } else { to.clone() });
        }
        let first = call.command().files.len();
        if moves {
            call.touch(Access::Move, source, from.root() != Root::Unknown);
        }
        if target.text == "/dev/stdout" {
            output.push(&contents);
        }
        let installs_program = call.name == "install" && !to.name().contains('.');
        let adds = options.has("-n --no-clobber") || (recursive && !moves) || installs_program;
        // `cp -rT a b` copies what is in `a`, as `cp -r a/. b` does.
        let copies_contents = recursive && (call.name == "ditto" || options.has("-T --no-target-directory"));
        let access = if adds { Access::Create } else { Access::Overwrite };
        put(call, if copies_contents { "." } else { source }, target, is_folder, access, contents);
        let how = How {
            kind: if moves { TransferKind::Move } else { TransferKind::Copy },
            placement: placement(source, is_folder, copies_contents),
            spares_existing: options.has("-n --no-clobber"),
            is_whole: !options.has("-n -u -i -s --no-clobber --update --symbolic-link --attributes-only")
                && (recursive || call.shell.collector.look(&from) == Entry::File),
        };
        // `cp --parents src/a.py backup` makes `backup/src/a.py`.
        if options.has("--parents") {
            record(
                call,
                first,
                (source, &format!("{}/{}", target.text, source.text)),
                How { placement: Placement::Onto, ..how },
            );
        } else {
            record(call, first, (source, target), how);
        }
    }
    output
}

pub(super) fn link(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    let Some((sources, target, is_folder)) = sources_and_target(&options) else { return Value::default() };
    for source in sources {
        // After `ln -s ~/.ssh keys`, no rule about `~/.ssh` would see `cat keys/id_rsa`.
        call.touch(Access::Load, source, true);
        let access = if options.has("-f --force") { Access::Overwrite } else { Access::Create };
        let contents = call.shell.contents(source, false);
        let first = call.command().files.len();
        put(call, source, target, is_folder, access, contents);
        let is_onto = options.has("-n -h -T --no-dereference --no-target-directory");
        let placement = if is_onto { Placement::Onto } else { placement("", is_folder, false) };
        let how =
            How { kind: TransferKind::Link, placement, spares_existing: access == Access::Create, is_whole: false };
        record(call, first, (source, target), how);
        remember_link(call, source, target, placement, options.has("-s --symbolic") && !options.has("-r --relative"));
    }
    Value::default()
}

/// Lets the rest of the line see through a new link: `ln -s ~/.bashrc a && echo x >> a`.
fn remember_link(call: &mut Invocation<'_>, source: &Value, target: &str, placement: Placement, is_symbolic: bool) {
    let scope = &call.shell.scope;
    let mut link = scope.resolve(target);
    let is_folder = match call.shell.collector.look(&link) {
        Entry::Unseen => return,
        entry => entry == Entry::Folder,
    };
    if placement == Placement::Inside || (placement == Placement::InsideIfFolder && is_folder) {
        link = link.join_word(&scope.resolve(source).last_name());
    }
    // A symbolic link's text is read from the link's own folder.
    let leads_to = if is_symbolic { link.parent().join_word(&source.to_word()) } else { scope.resolve(source) };
    call.shell.collector.links.add(link, leads_to);
}

/// `mkdir old`, after which `mv a old` puts `a` in it.
pub(super) fn make_folders(call: &mut Invocation<'_>) -> Value {
    for operand in call.options().operands {
        let folder = call.shell.destination(operand, true).or_else(|| call.shell.locate(operand));
        call.command().new_folders.extend(folder);
    }
    Value::unknown()
}

pub(super) fn rsync(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    let operands = remote::up_to_destination(call.args, &options.operands);
    let Some((target, sources)) = operands.split_last() else { return Value::unknown() };
    if options.has("-n --dry-run --list-only") {
        return Value::unknown();
    }
    let recursive = options.has("-r -a --recursive --archive");
    for source in sources {
        if options.has("--remove-source-files") && remote::remote_path(source).is_none() {
            call.touch(Access::Move, source, true);
        }
        if options.has("--del*") {
            let name = source.rsplit('/').next().filter(|name| !matches!(*name, "" | ".")).unwrap_or("*");
            let delete = |call: &mut Invocation<'_>, folder: &str| {
                call.touch(Access::Delete, &format!("{folder}/{name}"), true);
            };
            match remote::remote_path(target) {
                Some(folder) => remote::on_remote(call, Some(target), folder, delete),
                None => delete(call, target),
            }
        }
        // `rsync -a a/ b` copies what is in `a`, unless `-R` keeps its path.
        if source.ends_with('/') && !options.has("-R --relative") {
            between_machines(call, &source.with_text(format!("{}.", source.text)), target, recursive);
        } else {
            between_machines(call, source, target, recursive);
        }
    }
    Value::unknown()
}

pub(super) fn scp(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    if let Some((target, sources)) = options.operands.split_last() {
        sources.iter().for_each(|source| between_machines(call, source, target, options.has("-r")));
    }
    Value::default()
}

/// Records a copy of which either end may be `host:path`.
pub(super) fn between_machines(call: &mut Invocation<'_>, source: &Value, target: &Value, recursive: bool) {
    let is_folder = target.ends_with('/') || target.text == ".";
    match (remote::remote_path(source), remote::remote_path(target)) {
        (None, None) => {
            let contents = call.read(source, recursive);
            let first = call.command().files.len();
            put(call, source, target, is_folder, Access::Create, contents);
            // `rsync -a src backup` makes `backup/src`, even if there was no `backup`.
            let is_folder = is_folder || call.shell.collector.look(&call.shell.scope.resolve(source)) == Entry::Folder;
            let placement = placement(source, is_folder, false);
            let spares_existing = call.options().has("--ignore-existing");
            record(
                call,
                first,
                (source, target),
                How { kind: TransferKind::Copy, placement, spares_existing, is_whole: false },
            );
        }
        (None, Some(_)) => {
            call.contact(target);
            call.send_file(source, recursive);
        }
        (Some(path), _) => {
            call.contact(source);
            let mut contents = remote::on_remote(call, Some(source), path, |call, path| {
                call.touch(Access::Read, path, recursive);
                call.shell.contents(path, recursive)
            });
            contents.inherit(&Value::from_origin(Origin::Remote));
            put(call, path, target, is_folder, Access::Create, contents);
        }
    }
}
