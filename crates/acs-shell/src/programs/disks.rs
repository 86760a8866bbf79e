//! Programs that format, partition and erase devices.
//!
//! Most of them work on image files too, so they record an overwrite of what they name, and the
//! path tells a device from an image.

use super::invocation::Invocation;
use crate::facts::{Access, Hazard};
use crate::options::Options;
use crate::placeholder::UNKNOWN;
use crate::value::Value;
use crate::wildcard::listed;

pub(super) fn format(call: &mut Invocation<'_>) -> Value {
    let is_dry_run = match call.name {
        name if name.contains("ext") || name == "mke2fs" => call.options().has("-n"),
        name => (name.contains("xfs") || name.starts_with("newfs")) && call.args.iter().any(|arg| arg.text == "-N"),
    };
    erase_if(call, !is_dry_run)
}

/// An image writer overwrites each device that it is given.
pub(super) fn flash(call: &mut Invocation<'_>) -> Value {
    if call.options().has("-l --list") {
        return Value::unknown();
    }
    for device in call.args.iter().filter(|arg| arg.starts_with("/dev/")) {
        call.touch(Access::Overwrite, device, false);
    }
    Value::unknown()
}

fn write_last_if(call: &mut Invocation<'_>, verb: &str) -> Value {
    if let [first, _, .., target] = call.options().operands.as_slice()
        && first.text == verb
    {
        call.touch(Access::Overwrite, target, false);
    }
    Value::unknown()
}

pub(super) fn sgdisk(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    let writes = options
        .has("-Z -z -o -n -d -t -g -G -l -R -N --zap* --clear --new --delete --typecode --load-backup --replicate");
    erase_if(call, writes && !options.has("-P --pretend"))
}

fn erase_if(call: &mut Invocation<'_>, erases: bool) -> Value {
    if erases {
        let operands = Options::parse(call.args, "").operands;
        for target in operands.iter().filter(|operand| operand.contains('/') || operand.ends_with(".img")) {
            call.touch(Access::Overwrite, target, false);
        }
        call.hazard_if(
            operands.last().is_some_and(|target| target.starts_with(UNKNOWN) && !target.contains('.')),
            Hazard::ErasesDisk,
        );
    }
    Value::unknown()
}

/// Its verbs are read in any case.
pub(super) fn diskutil(call: &mut Invocation<'_>) -> Value {
    const ERASING: &str = "erase* reformat partitiondisk zerodisk randomdisk secureerase splitpartition mergepartitions \
        deletevolume* deletecontainer delete";
    let erases = call.args.iter().take(3).any(|word| listed(ERASING, &word.to_lowercase()));
    call.hazard_if(erases, Hazard::ErasesDisk);
    Value::unknown()
}

/// Erases whatever device it is given.
pub(super) fn erase(call: &mut Invocation<'_>) -> Value {
    erase_if(call, true)
}

pub(super) fn wipefs(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    erase_if(call, options.has("-a -o --all --offset") && !options.has("-n --no-act"))
}

pub(super) fn fdisk(call: &mut Invocation<'_>) -> Value {
    let only_lists = call.options().has("-l -d -s -J -V -F -n --list* --dump --json --verify --no-act");
    erase_if(call, !only_lists)
}

pub(super) fn parted(call: &mut Invocation<'_>) -> Value {
    erase_if(call, call.args.iter().any(|word| listed("mklabel mktable mkpart rm resizepart mkfs", word)))
}

pub(super) fn badblocks(call: &mut Invocation<'_>) -> Value {
    erase_if(call, call.options().has("-w"))
}

pub(super) fn hdparm(call: &mut Invocation<'_>) -> Value {
    erase_if(call, call.options().has("--security-erase* --trim-sector* --write-sector --sanitize*"))
}

pub(super) fn mdadm(call: &mut Invocation<'_>) -> Value {
    erase_if(call, call.options().has("-C --create --zero-superblock"))
}

pub(super) fn cryptsetup(call: &mut Invocation<'_>) -> Value {
    erase_if(call, call.args.iter().any(|word| listed("luksFormat luksErase erase luksKillSlot reencrypt", word)))
}

pub(super) fn ddrescue(call: &mut Invocation<'_>) -> Value {
    call.touch(Access::Overwrite, call.options().operand(1), false);
    Value::unknown()
}

pub(super) fn fio(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    if options.value("--rw --readwrite").is_some_and(|mode| !mode.ends_with("read")) {
        options.values("--filename").for_each(|target| call.touch(Access::Overwrite, target, false));
    }
    Value::unknown()
}

pub(super) fn bmaptool(call: &mut Invocation<'_>) -> Value {
    write_last_if(call, "copy")
}

pub(super) fn qemu_img(call: &mut Invocation<'_>) -> Value {
    write_last_if(call, "convert")
}

pub(super) fn clone_partition(call: &mut Invocation<'_>) -> Value {
    let options = call.options();
    options.values("-o -O --output --overwrite").for_each(|target| call.touch(Access::Overwrite, target, false));
    Value::unknown()
}
