//! Where one host's settings are, and what of ours they hold now.

use std::fs;
use std::path::PathBuf;

use acs_wiring::{Content, Entry, File, HookCommand, HostWiring, System};

use crate::document::Document;
use crate::error::Error;
use crate::local_system::{LocalSystem, os_of};
use crate::target::Target;
use crate::{change, entries};

/// One host's settings for one target.
#[derive(Clone, Copy)]
pub(crate) struct HostSettings<'a> {
    pub(crate) host: HostWiring,
    pub(crate) system: &'a LocalSystem,
    pub(crate) target: &'a Target,
}

impl HostSettings<'_> {
    pub(crate) fn files(&self, hook: &HookCommand) -> Vec<File> {
        match self.target {
            Target::User => self.host.user_files(&self.host.info().folder(self.system), hook),
            Target::Managed { exclusive, family, .. } => self.host.managed_files(os_of(*family), hook, *exclusive),
        }
    }

    /// The file that holds the hook, or would.
    pub(crate) fn path(&self) -> PathBuf {
        let first = self.files(&HookCommand::default()).into_iter().next();
        first.map(|file| self.target.locate(&file.path)).unwrap_or_default()
    }

    /// The hook as it is wired now, if it is.
    pub(crate) fn wired(&self) -> Result<Option<HookCommand>, Error> {
        let Some(file) = self.files(&HookCommand::default()).into_iter().next() else {
            return Ok(None);
        };
        let path = self.target.locate(&file.path);
        let text = change::read(&path)?.unwrap_or_default();
        Ok(match file.content {
            Content::Script { hook_in, .. } => hook_in(&text),
            Content::Settings { syntax, .. } => {
                let document = Document::parse(&text, syntax.lenient()).map_err(Error::settings(&path))?;
                let hooks = entries::our_hooks(document.value(), self.host.info().adapter);
                // Only the gates have a watchdog.
                hooks.into_iter().max_by_key(|hook| hook.watchdog.is_some())
            }
        })
    }

    /// Whether the hook is wired, or a list still has an item of ours.
    pub(crate) fn holds_ours(&self) -> Result<bool, Error> {
        let files = self.files(&HookCommand::default());
        Ok(self.wired()?.is_some() || files.iter().any(|file| self.lists_our_item(file)))
    }

    /// Whether the adapter's name may occur in the hook's file, which need not parse.
    pub(crate) fn may_name_adapter(&self) -> bool {
        fs::read(self.path()).map_or(true, |bytes| String::from_utf8_lossy(&bytes).contains(self.host.info().adapter))
    }

    fn lists_our_item(&self, file: &File) -> bool {
        let Content::Settings { entries, .. } = &file.content else { return false };
        let settings = self.system.settings(&self.target.locate(&file.path));
        entries.iter().any(|entry| match entry {
            Entry::Item(list, item) => entries::position(&settings, list, item).is_some(),
            _ => false,
        })
    }
}
