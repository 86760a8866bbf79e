//! Programs that pack, unpack, compress and encrypt files.

use super::invocation::Invocation;
use crate::facts::Access;
use crate::options::Options;
use crate::value::{Origin, Value};
use crate::wildcard::listed;

const TAR_OPTIONS: &str =
    "-f -C -T -X -I --file --directory --exclude --exclude-from --files-from --strip-components --transform";

pub(super) fn tar(call: &mut Invocation<'_>) -> Value {
    let mut args = call.args.to_vec();
    if let Some(first) = args.first_mut().filter(|first| !first.starts_with('-')) {
        // In the old style the letters come in any order, and the archive's name follows them.
        let names_archive = if first.contains('f') { "f" } else { "" };
        first.text = format!("-{}{names_archive}", first.replace('f', ""));
    }
    let options = Options::parse(&args, TAR_OPTIONS);
    let archive = options.value("-f --file").filter(|file| file.text != "-");
    let folder = options.value("-C --directory");
    if options.has("-x --extract --get") && !options.has("-O --to-stdout") {
        extract(call, folder, &options.operands);
    }
    if !options.has("-c -r -u --create --append") {
        return call.stdin.obscured();
    }
    let packed = call.within(folder, |call| {
        if options.has("--remove-files") {
            call.touch_all(Access::Move, &options.operands, true);
        }
        call.read_all(&options.operands, true).obscured()
    });
    store(call, archive, packed)
}

/// Unless its `members` are named, an archive may put any name in `folder`.
fn extract(call: &mut Invocation<'_>, folder: Option<&Value>, members: &[&Value]) {
    call.within(folder, |call| match members {
        [] => call.touch(Access::Create, "*", false),
        _ => call.touch_all(Access::Create, members, false),
    });
}

/// Puts `packed` in `archive`, or else on standard output.
fn store(call: &mut Invocation<'_>, archive: Option<&Value>, packed: Value) -> Value {
    let Some(archive) = archive.filter(|archive| archive.text != "-") else { return packed };
    call.write(Access::Create, archive, packed);
    Value::default()
}

pub(super) fn zip(call: &mut Invocation<'_>) -> Value {
    // Everything after `-x` is a pattern to leave out.
    let args = &call.args[..call.args.iter().take_while(|arg| !listed("-x --exclude", arg)).count()];
    let options = Options::parse(args, "-i -P");
    if options.has("-m --move") {
        call.touch_all(Access::Move, options.operands_from(1), true);
    }
    let packed = call.read_all(options.operands_from(1), options.has("-r -R --recurse-paths")).obscured();
    store(call, options.operands.first().copied(), packed)
}

pub(super) fn seven_zip(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    if listed("x e", options.operand(0)) {
        extract(call, options.value("-o"), options.operands_from(2));
    }
    if options.operand(0) != "a" {
        return Value::unknown();
    }
    if call.args.iter().any(|arg| listed("-sdel -df -dw", arg)) {
        call.touch_all(Access::Move, options.operands_from(2), true);
    }
    let packed = call.read_all(options.operands_from(2), true).obscured();
    store(call, options.operands.get(1).copied(), packed)
}

pub(super) fn unzip(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    if !options.has("-l -p -t -v") {
        extract(call, options.value("-d"), options.operands_from(1));
    }
    Value::unknown()
}

pub(super) fn compress(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    if options.has("-l -t --list --test") {
        return Value::unknown();
    }
    let mut data = call.read_all(&options.operands, options.has("-r")).obscured();
    if options.has("-d --decompress") || call.name.contains("un") {
        data.inherit(&Value::from_origin(Origin::Decoder));
    } else if !options.has("-c -k --stdout --keep") && !listed("zstd lz4", call.name) {
        call.touch_all(Access::Move, &options.operands, options.has("-r"));
    }
    data
}

pub(super) fn encrypt(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    if !options.has("-c -e -d -r -p --symmetric --encrypt --decrypt --dearmor --enarmor --recipient") {
        return Value::unknown();
    }
    let data = call.read_all(&options.operands, false).obscured();
    store(call, options.value("-o --output"), data)
}
