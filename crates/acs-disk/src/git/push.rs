//! Which of a remote's branches a push goes to.

use acs_shell::Word;
use gix::Repository;

/// The branches that a push of `named` changes; with none named, of `current`. `None` if that cannot be told.
pub(crate) fn pushed_branches(repository: &Repository, named: &[Word], current: Option<&str>) -> Option<Vec<String>> {
    let config = repository.config_snapshot();
    let setting = |key: &str| config.string(key).map(|value| value.to_string());
    let mode = setting("push.default").unwrap_or_default();
    // With these settings a push may go to any branch.
    let has_own_refspecs = repository
        .remote_names()
        .iter()
        .any(|remote| ["push", "mirror"].iter().any(|key| setting(&format!("remote.{remote}.{key}")).is_some()));
    if has_own_refspecs || (named.is_empty() && mode == "matching") {
        return None;
    }
    let mut branches = Vec::new();
    if named.is_empty() {
        branches.push(current?.to_owned());
    }
    for name in named {
        let is_tag = repository.try_find_reference(format!("refs/tags/{name}").as_str()).ok()?.is_some();
        if !name.is_known() || name.is_empty() || name.contains('*') || name.starts_with("refs/") || is_tag {
            return None;
        }
        let name = name.strip_prefix("heads/").unwrap_or(name);
        branches.push(if matches!(name, "HEAD" | "@") { current?.to_owned() } else { name.to_owned() });
    }
    // A branch that was started from `origin/main` is then pushed to `main`.
    if matches!(mode.as_str(), "upstream" | "tracking") {
        let upstream = |branch: &String| setting(&format!("branch.{branch}.merge"));
        let upstreams: Vec<String> = branches.iter().filter_map(upstream).collect();
        branches.extend(upstreams.iter().map(|name| name.trim_start_matches("refs/heads/").to_owned()));
    }
    Some(branches)
}

/// The branch that the remote's `HEAD` names, such as `trunk`.
pub(crate) fn default_branch(repository: &Repository, remote: &str) -> Option<String> {
    let prefix = format!("refs/remotes/{remote}/");
    let head = repository.try_find_reference(format!("{prefix}HEAD").as_str()).ok()??;
    let target = head.target().try_name()?.as_bstr().to_string();
    target.strip_prefix(&prefix).map(str::to_owned)
}

/// The full name of the branch that an unfinished rebase will end on.
pub(crate) fn rebased_branch(repository: &Repository) -> Option<String> {
    const MAX_BYTES: u64 = 4096;
    let notes = ["rebase-merge", "rebase-apply"].map(|folder| repository.git_dir().join(folder).join("head-name"));
    let name = notes.iter().find_map(|note| acs_config::file::read_text(note, MAX_BYTES).ok())?;
    name.starts_with("refs/heads/").then(|| name.trim_end().to_owned())
}
