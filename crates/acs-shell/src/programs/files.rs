//! Programs that delete and change files.

use acs_core::call::patch;

use super::invocation::Invocation;
use crate::budget::Limit;
use crate::facts::{Access, Hazard};
use crate::placeholder::{SOME_NAME, UNKNOWN};
use crate::value::{Origin, Value};
use crate::wildcard::listed;

fn operands(call: &mut Invocation<'_>, access: Access) -> Value {
    call.touch_all(access, &call.options().operands, false);
    Value::default()
}

pub(super) fn remove(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    call.touch_all(Access::Delete, &options.operands, options.has("-r -R --r*"));
    Value::default()
}

pub(super) fn remove_tree(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    if !options.has("--dry-run") {
        call.touch_all(Access::Delete, &options.operands, true);
    }
    Value::default()
}

pub(super) fn shred(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    call.touch_all(Access::Delete, &options.operands, options.has("-r"));
    Value::default()
}

/// Perl's `rename` takes one expression before the files, and util-linux's takes two words.
pub(super) fn rename(call: &mut Invocation<'_>) -> Value {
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
pub(super) fn defaults(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    if listed("write delete import rename", options.operand(0)) && options.operand(1).contains('/') {
        call.touch(Access::Edit, options.operand(1), false);
    }
    Value::unknown()
}

pub(super) fn truncate(call: &mut Invocation<'_>) -> Value {
    let grows =
        call.name == "fallocate" || call.options().value("-s --size").is_some_and(|size| size.starts_with(['+', '>']));
    operands(call, if grows { Access::Append } else { Access::Overwrite })
}

pub(super) fn tee(call: &mut Invocation<'_>) -> Value {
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

pub(super) fn dd(call: &mut Invocation<'_>) -> Value {
    let operand = |key| call.args.iter().rev().find_map(|arg| arg.strip_prefix(key));
    let input = operand("if=");
    let output = operand("of=");
    let data = call.read(input.unwrap_or("-"), false).obscured();
    let Some(output) = output else { return data };
    // With no count, it fills whatever it is given, which is what people do to a disk.
    let fills =
        operand("count=").is_none() && input.is_some_and(|input| input.starts_with("/dev/") || input.ends_with(".iso"));
    call.hazard_if(fills && output == Value::unknown().text, Hazard::ErasesDisk);
    call.write(Access::Overwrite, output, data);
    Value::default()
}

pub(super) fn change_mode(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    // In `chmod -x file` the mode looks like an option, so every operand is a file.
    let mode_is_option =
        options.has("--reference") || (matches!(call.name, "chmod" | "chattr") && options.has("-r -w -x -i -a"));
    let files = options.operands_from(usize::from(!mode_is_option));
    call.touch_all(Access::Permissions, files, options.has("-R --rec*"));
    Value::default()
}

pub(super) fn set_access_list(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    call.touch_all(Access::Permissions, &options.operands, options.has("-R --rec*"));
    Value::default()
}

pub(super) fn edit(call: &mut Invocation<'_>) -> Value {
    // `vim -c '!rm a'` and `vim '+!rm a'` start a shell.
    for arg in call.args {
        if let Some(code) = arg.trim_start_matches(['+', ':']).trim_start_matches("silent ").strip_prefix('!') {
            call.run_script(&arg.with_text(code), &[], &Value::default());
        }
        // So does `vim '+call system("rm a")'`.
        if let Some((_, argument)) = arg.split_once("system(")
            && let Some(quote) = argument.chars().next().filter(|first| "'\"".contains(*first))
            && let Some((code, _)) = argument[1..].split_once(quote)
        {
            call.run_script(&arg.with_text(code), &[], &Value::default());
        }
    }
    operands(call, Access::Read);
    operands(call, Access::Edit)
}

pub(super) fn patch(call: &mut Invocation<'_>) -> Value {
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
pub(super) fn edit_diffed_files(call: &mut Invocation<'_>) {
    for header in call.stdin.lines().filter_map(|line| line.strip_prefix("+++ ").or_else(|| line.strip_prefix("--- ")))
    {
        let file = header.split('\t').next().unwrap_or(header).replace(UNKNOWN, &SOME_NAME.to_string());
        call.touch(Access::Edit, file.strip_prefix("a/").or_else(|| file.strip_prefix("b/")).unwrap_or(&file), false);
    }
}

pub(super) fn apply_patch(call: &mut Invocation<'_>) -> Value {
    for (change, file) in patch::files(call.args.first().unwrap_or(call.stdin)) {
        let access = match change {
            patch::Change::Write => Access::Overwrite,
            patch::Change::Edit => Access::Edit,
            patch::Change::Delete => Access::Delete,
        };
        call.touch(access, file, false);
    }
    Value::unknown()
}

/// `gio trash a` is `trash a`.
pub(super) fn gio(call: &mut Invocation<'_>) -> Value {
    if !listed("trash remove", call.options().operand(0)) {
        return Value::unknown();
    }
    call.run(&[&[Value::from("trash")], &call.args[1..]].concat())
}

pub(super) fn touch(call: &mut Invocation<'_>) -> Value {
    operands(call, Access::Append)
}
