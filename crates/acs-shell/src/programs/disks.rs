//! Programs that format, partition and erase devices.
//!
//! Most of them work on image files too, so they record an overwrite of what they name, and the
//! path tells a device from an image.

use super::{Call, Model};
use crate::options::Options;
use crate::value::{UNKNOWN, Value};
use crate::wildcard::listed;
use crate::{Access, Hazard};

pub(super) const MODELS: &[Model] = &[
    (
        "mkfs newfs mke2fs mkswap mkdosfs mkntfs mkexfatfs",
        "-t -L -b -U -T -O -E -i -I -m -N -d -F --type --label",
        format,
    ),
    ("blkdiscard nwipe scrub pvcreate pvremove sg_format sg_sanitize make-bcache", "", |call| erase_if(call, true)),
    ("wipefs", "-t -o --types --offset", |call| {
        erase_if(call, call.options().has("-a -o --all --offset") && !call.options().has("-n --no-act"))
    }),
    ("fdisk gdisk cfdisk sfdisk", "", |call| {
        erase_if(call, !call.options().has("-l -d -s -J -V -F -n --list* --dump --json --verify --no-act"))
    }),
    ("sgdisk", "-n -d -t -c -i -b -l -R", sgdisk),
    ("parted", "-a --align", |call| {
        erase_if(call, call.args.iter().any(|word| listed("mklabel mktable mkpart rm resizepart mkfs", word)))
    }),
    ("badblocks", "", |call| erase_if(call, call.options().has("-w"))),
    ("hdparm", "", |call| {
        erase_if(call, call.options().has("--security-erase* --trim-sector* --write-sector --sanitize*"))
    }),
    ("mdadm", "", |call| erase_if(call, call.options().has("-C --create --zero-superblock"))),
    ("cryptsetup", "", |call| {
        erase_if(call, call.args.iter().any(|word| listed("luksFormat luksErase erase luksKillSlot reencrypt", word)))
    }),
    ("ddrescue", "", |call| {
        call.touch(Access::Overwrite, call.options().operand(1), false);
        Value::unknown()
    }),
    ("fio", "--filename --rw --readwrite", |call| {
        let options = call.options();
        if options.value("--rw --readwrite").is_some_and(|mode| !mode.ends_with("read")) {
            options.values("--filename").for_each(|target| call.touch(Access::Overwrite, target, false));
        }
        Value::unknown()
    }),
    ("rpi-imager etcher balena-etcher woeusb ventoy2disk.sh livecd-iso-to-disk", "", flash),
    ("bmaptool", "--bmap", |call| write_last_if(call, "copy")),
    ("qemu-img", "-f -O -o", |call| write_last_if(call, "convert")),
    ("ntfsclone partclone.dd partclone.restore", "-o -O -s --output --overwrite", |call| {
        call.options()
            .values("-o -O --output --overwrite")
            .for_each(|target| call.touch(Access::Overwrite, target, false));
        Value::unknown()
    }),
    ("diskutil", "", diskutil),
];

fn format(call: &mut Call<'_>) -> Value {
    let rehearses = match call.name {
        name if name.contains("ext") || name == "mke2fs" => call.options().has("-n"),
        name => (name.contains("xfs") || name.starts_with("newfs")) && call.args.iter().any(|arg| arg.text == "-N"),
    };
    erase_if(call, !rehearses)
}

/// An image writer overwrites each device that it is given.
fn flash(call: &mut Call<'_>) -> Value {
    let lists = call.options().has("-l --list");
    for device in call.args.iter().filter(|arg| arg.starts_with("/dev/") && !lists) {
        call.touch(Access::Overwrite, device, false);
    }
    Value::unknown()
}

fn write_last_if(call: &mut Call<'_>, verb: &str) -> Value {
    if let [first, _, .., target] = call.options().operands.as_slice()
        && first.text == verb
    {
        call.touch(Access::Overwrite, target, false);
    }
    Value::unknown()
}

fn sgdisk(call: &mut Call<'_>) -> Value {
    let options = call.options();
    let writes = options
        .has("-Z -z -o -n -d -t -g -G -l -R -N --zap* --clear --new --delete --typecode --load-backup --replicate");
    erase_if(call, writes && !options.has("-P --pretend"))
}

fn erase_if(call: &mut Call<'_>, erases: bool) -> Value {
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
fn diskutil(call: &mut Call<'_>) -> Value {
    const ERASING: &str = "erase* reformat partitiondisk zerodisk randomdisk secureerase splitpartition mergepartitions \
        deletevolume* deletecontainer delete";
    let erases = call.args.iter().take(3).any(|word| listed(ERASING, &word.to_lowercase()));
    call.hazard_if(erases, Hazard::ErasesDisk);
    Value::unknown()
}
