//! The file of `acs verify --export-heads`: each session's head as a line of JSON.

use std::path::Path;

use acs_config::{file, os};
use acs_core::receipt::{self, Head};
use anyhow::{Context, bail, ensure};

use crate::show;

const MAX_BYTES: u64 = 4 << 30;

pub(crate) fn read(path: &Path) -> anyhow::Result<Vec<Head>> {
    let text = file::read_text(path, MAX_BYTES).with_context(|| format!("cannot read {}", path.display()))?;
    let mut heads = Vec::new();
    for (index, line) in text.lines().enumerate() {
        if line.trim().is_empty() {
            continue;
        }
        let place = format!("{}, line {}", path.display(), index + 1);
        // The parser's own message could quote the line, and the file may be anything.
        let Ok(head) = serde_json::from_str::<Head>(line) else {
            bail!("{place} is not an exported head");
        };
        ensure!(head.format <= receipt::FORMAT, "{place} has format {}: upgrade acs", head.format);
        heads.push(head);
    }
    Ok(heads)
}

/// The heads that an export to `path` would overwrite. It fails if `path` holds anything else.
pub(crate) fn read_before_replacing(path: &Path) -> anyhow::Result<Vec<Head>> {
    if !path.try_exists().with_context(|| format!("cannot read {}", path.display()))? {
        return Ok(Vec::new());
    }
    ensure!(path.is_file(), "{} is not a regular file, so nothing is exported to it", path.display());
    read(path).context("--export-heads replaces only an earlier export, so the file was left as it is")
}

pub(crate) fn write(path: &Path, heads: &[Head]) -> anyhow::Result<()> {
    let mut lines = Vec::new();
    for head in heads {
        show::json_line(&mut lines, head)?;
    }
    file::replace(&os::real_path(path), &lines, os::Access::Private)
        .with_context(|| format!("cannot write {}", path.display()))
}
