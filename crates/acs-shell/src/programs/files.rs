//! Programs that delete, move, copy and change files.

use super::{Call, Model, harmless, network};
use crate::options::Options;
use crate::value::{Origin, SOME_NAME, Value};
use crate::wildcard::listed;
use crate::{Access, Hazard, Limit};

pub(super) const MODELS: &[Model] = &[
    ("rm srm safe-rm", "", remove),
    ("unlink", "", remove),
    ("rimraf del-cli del trash trash-put trash-cli rmtrash rip premove", "", remove_tree),
    ("shred wipe", "-n -s --iterations --size", shred),
    ("gio", "", |call| {
        if matches!(call.options().operand(0), "trash" | "remove") {
            call.run(&[&[Value::from("trash")], &call.args[1..]].concat())
        } else {
            Value::unknown()
        }
    }),
    ("shx", "", |call| call.run(call.args)),
    ("mv", "-t -S --target-directory --suffix", transfer),
    ("cp ditto", "-t -S --target-directory --suffix", transfer),
    ("install", "-t -m -o -g -S --target-directory --mode --owner --group", transfer),
    ("rename prename perl-rename file-rename", "-e -E", rename),
    ("defaults", "-host", defaults),
    ("ln", "-t -S --target-directory", link),
    ("rsync", RSYNC_OPTIONS, rsync),
    ("truncate fallocate", "-s -r -l -o --size --reference --length", truncate),
    ("tee sponge", "", tee),
    ("dd dcfldd", "", dd),
    ("chmod", "--reference", change_mode),
    ("chown chgrp chflags chattr", "--reference --from", change_mode),
    ("setfacl", "-m -x -M -X --modify --remove --set", set_access_list),
    ("touch", "-d -t -r --date --reference", |call| operands(call, Access::Append)),
    ("vi vim nvim nano emacs ed ex pico micro sudoedit dos2unix unix2dos", "-c -u -S --cmd", edit),
    ("patch", "-p -i -d -o -r --input --directory", patch),
    ("apply_patch applypatch", "", apply_patch),
    ("mkdir rmdir stat file df tree wc lsof namei getfacl lsattr xattr mdls cmp", "", harmless),
    (
        "md5 md5sum shasum sha1sum sha256sum sha512sum cksum b2sum ssh-add ssh-copy-id keychain open xdg-open code",
        "",
        harmless,
    ),
];

const RSYNC_OPTIONS: &str = "-e -f -T -B --rsh --exclude --include --filter --exclude-from --include-from --files-from \
    --link-dest --backup-dir --chmod --chown --port --timeout --bwlimit --rsync-path --password-file --log-file";

/// The files that a patch in the `*** Begin Patch` format names, and what it does to each.
pub fn patched_files(patch: &str) -> impl Iterator<Item = (Access, &str)> {
    const HEADERS: [(&str, Access); 4] = [
        ("*** Add File:", Access::Overwrite),
        ("*** Update File:", Access::Edit),
        ("*** Move to:", Access::Overwrite),
        ("*** Delete File:", Access::Delete),
    ];
    patch.lines().filter_map(|line| {
        HEADERS.iter().find_map(|(header, access)| Some((*access, line.trim_start().strip_prefix(header)?.trim())))
    })
}

fn operands(call: &mut Call<'_>, access: Access) -> Value {
    call.touch_all(access, &call.options().operands, false);
    Value::default()
}

fn remove(call: &mut Call<'_>) -> Value {
    let options = call.options();
    call.touch_all(Access::Delete, &options.operands, options.has("-r -R --r*"));
    Value::default()
}

fn remove_tree(call: &mut Call<'_>) -> Value {
    let options = call.options();
    if !options.has("--dry-run") {
        call.touch_all(Access::Delete, &options.operands, true);
    }
    Value::default()
}

fn shred(call: &mut Call<'_>) -> Value {
    let options = call.options();
    call.touch_all(Access::Delete, &options.operands, options.has("-r"));
    Value::default()
}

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
pub(super) fn place(call: &mut Call<'_>, source: &str, target: &str, is_folder: bool, access: Access, contents: Value) {
    let place = &call.shell.place;
    let path = call.shell.scope.cwd.join(target);
    let known_folder =
        place.roots.iter().chain([&place.home]).any(|folder| folder.is_within(&path)) || path.components().count() == 1;
    let name =
        source.trim_end_matches('/').rsplit('/').next().filter(|name| !matches!(*name, "." | "..")).unwrap_or("*");
    let inside = format!("{target}/{name}");
    if is_folder || known_folder {
        call.write(Access::Create, &inside, contents);
    } else {
        // `cp settings.json ~/.claude` may mean either, so both are recorded.
        if !path.name().trim_start_matches('.').contains('.') && path.below("/dev").is_none() {
            call.touch(Access::Create, &inside, false);
        }
        call.write(access, target, contents);
    }
}

/// A file that is copied to one of these names goes into the folder.
const AGENTS_FOLDERS: &str = ".claude .codex .copilot .cursor .gemini .opencode";

fn transfer(call: &mut Call<'_>) -> Value {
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
        let (from, to) = (call.shell.scope.cwd.join(source), call.shell.scope.cwd.join(target));
        let is_folder = is_folder || (!recursive && listed(AGENTS_FOLDERS, to.name()));
        // A copy that keeps its name, or adds to it, is guarded as the original is.
        let keeps_name = (is_folder || to.name().starts_with(from.name()) || to.name().starts_with(".env"))
            && !call.shell.place.is_temp(&to.join("x"));
        call.touch(if keeps_name { Access::Load } else { Access::Read }, source, recursive);
        if moves {
            call.touch(Access::Move, source, !from.is_unknown());
        }
        if target.text == "/dev/stdout" {
            output.push(&contents);
        }
        let installs_program = call.name == "install" && !to.name().contains('.');
        let adds = options.has("-n --no-clobber") || (recursive && !moves) || installs_program;
        // The target takes the folder's place, and so gets what is in it.
        let pours = recursive && (call.name == "ditto" || options.has("-T --no-target-directory"));
        let access = if adds { Access::Create } else { Access::Overwrite };
        place(call, if pours { "." } else { source }, target, is_folder, access, contents);
    }
    output
}

/// Perl's `rename` takes one expression before the files, and util-linux's takes two words.
fn rename(call: &mut Call<'_>) -> Value {
    let options = call.options();
    let is_expression = listed("s/* s#* y/* tr/* *$_*", options.operand(0)) || options.operand(0).starts_with("s|");
    let before_files = if options.has("-e -E") {
        0
    } else if is_expression {
        1
    } else {
        2
    };
    if !options.has("-n --no-act --nono --dry-run") {
        call.touch_all(Access::Move, options.operands_from(before_files), false);
    }
    Value::default()
}

/// In place of a domain, `defaults` takes the path of a property list.
fn defaults(call: &mut Call<'_>) -> Value {
    let options = call.options();
    if listed("write delete import rename", options.operand(0)) && options.operand(1).contains('/') {
        call.touch(Access::Edit, options.operand(1), false);
    }
    Value::unknown()
}

fn link(call: &mut Call<'_>) -> Value {
    let options = call.options();
    let Some((sources, target, is_folder)) = sources_and_target(&options) else { return Value::default() };
    for source in sources {
        // The link is another name for the source, which rules about the source would not see.
        call.touch(Access::Load, source, true);
        let access = if options.has("-f --force") { Access::Overwrite } else { Access::Create };
        let contents = call.shell.contents(source, false);
        place(call, source, target, is_folder, access, contents);
    }
    Value::default()
}

fn rsync(call: &mut Call<'_>) -> Value {
    let options = call.options();
    let Some((target, sources)) = options.operands.split_last() else { return Value::unknown() };
    if options.has("-n --dry-run --list-only") {
        return Value::unknown();
    }
    let recursive = options.has("-r -a --recursive --archive");
    for source in sources {
        if options.has("--remove-source-files") && network::remote_path(source).is_none() {
            call.touch(Access::Move, source, true);
        }
        if options.has("--del*") {
            let folder =
                network::remote_path(target).map_or_else(|| target.text.clone(), |path| network::on_remote(path).text);
            let name = source.rsplit('/').next().filter(|name| !matches!(*name, "" | ".")).unwrap_or("*");
            call.touch(Access::Delete, &format!("{folder}/{name}"), true);
        }
        // With a slash at its end, a folder stands for what is in it, unless its path is kept.
        let pours = source.ends_with('/') && !options.has("-R --relative");
        let contents = pours.then(|| source.with_text(format!("{}.", source.text)));
        network::copy(call, contents.as_ref().unwrap_or(source), target, recursive);
    }
    Value::unknown()
}

fn truncate(call: &mut Call<'_>) -> Value {
    let grows =
        call.name == "fallocate" || call.options().value("-s --size").is_some_and(|size| size.starts_with(['+', '>']));
    operands(call, if grows { Access::Append } else { Access::Overwrite })
}

fn tee(call: &mut Call<'_>) -> Value {
    let options = call.options();
    let access = if options.has("-a --append") { Access::Append } else { Access::Overwrite };
    for file in options.operands {
        if call.shell.spend(Limit::Expansion, call.stdin.weight()) {
            let mut contents = call.stdin.clone();
            if access == Access::Append {
                contents.inherit(&call.shell.contents(file, false));
            }
            call.write(access, file, contents);
        }
    }
    call.stdin.clone()
}

fn dd(call: &mut Call<'_>) -> Value {
    let operand = |key| call.args.iter().rev().find_map(|arg| arg.strip_prefix(key));
    let (input, output) = (operand("if="), operand("of="));
    let data = call.read(input.unwrap_or("-"), false).obscured();
    let Some(output) = output else { return data };
    // With no count, it fills whatever it is given, which is what people do to a disk.
    let fills =
        operand("count=").is_none() && input.is_some_and(|input| input.starts_with("/dev/") || input.ends_with(".iso"));
    call.hazard_if(fills && output == Value::unknown().text, Hazard::ErasesDisk);
    call.write(Access::Overwrite, output, data);
    Value::default()
}

fn change_mode(call: &mut Call<'_>) -> Value {
    let options = call.options();
    // In `chmod -x file` the mode looks like an option, so every operand is a file.
    let mode_is_option =
        options.has("--reference") || (matches!(call.name, "chmod" | "chattr") && options.has("-r -w -x -i -a"));
    let files = options.operands_from(usize::from(!mode_is_option));
    call.touch_all(Access::Permissions, files, options.has("-R --rec*"));
    Value::default()
}

fn set_access_list(call: &mut Call<'_>) -> Value {
    let options = call.options();
    call.touch_all(Access::Permissions, &options.operands, options.has("-R --rec*"));
    Value::default()
}

fn edit(call: &mut Call<'_>) -> Value {
    operands(call, Access::Read);
    operands(call, Access::Edit)
}

fn patch(call: &mut Call<'_>) -> Value {
    let options = call.options();
    if !options.has("--dry-run --check") {
        call.hazard_if(
            options.has("-R --reverse") && call.stdin.comes_from(&Origin::Uncommitted),
            Hazard::DiscardsChanges,
        );
        call.within(options.value("-d --directory"), |call| {
            call.touch(Access::Edit, options.operand(0), false);
            edit_diffed_files(call);
        });
    }
    Value::unknown()
}

/// Records an edit of each file that a unified diff on standard input names.
pub(super) fn edit_diffed_files(call: &mut Call<'_>) {
    for header in call.stdin.lines().filter_map(|line| line.strip_prefix("+++ ").or_else(|| line.strip_prefix("--- ")))
    {
        let file = header.split('\t').next().unwrap_or(header).replace(crate::value::UNKNOWN, &SOME_NAME.to_string());
        call.touch(Access::Edit, file.strip_prefix("a/").or_else(|| file.strip_prefix("b/")).unwrap_or(&file), false);
    }
}

fn apply_patch(call: &mut Call<'_>) -> Value {
    for (access, file) in patched_files(call.args.first().unwrap_or(call.stdin)) {
        call.touch(access, file, false);
    }
    Value::unknown()
}
