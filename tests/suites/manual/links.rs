//! Relative links in Markdown files, resolved as GitHub resolves them.

use std::fs;
use std::path::{Path, PathBuf};

use acs_tests::repo;

#[test]
fn every_relative_link_and_anchor_resolves() {
    let mut checked = 0;
    let mut broken = Vec::new();
    for file in markdown_files(&repo("")) {
        for link in relative_links(&fs::read_to_string(&file).unwrap()) {
            checked += 1;
            if !resolves(&file, &link) {
                broken.push(format!("{}: {link}", file.display()));
            }
        }
    }
    assert!(broken.is_empty(), "broken links:\n{}", broken.join("\n"));
    assert!(checked > 100, "only {checked} links were found");
}

#[test]
fn a_link_to_a_missing_file_or_heading_is_broken() {
    let readme = repo("README.md");
    assert!(resolves(&readme, "docs/configuration.md#the-guardian-section"));
    assert!(!resolves(&readme, "docs/configuration.md#no-such-heading"));
    assert!(!resolves(&readme, "docs/no-such-page.md"));
}

fn markdown_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let entry = entry.unwrap();
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_ours = !name.starts_with('.') && name != "target" && name != "node_modules";
        if entry.file_type().unwrap().is_dir() && is_ours {
            files.extend(markdown_files(&entry.path()));
        } else if name.ends_with(".md") {
            files.push(entry.path());
        }
    }
    files
}

/// The lines outside fenced code blocks.
fn prose(text: &str) -> impl Iterator<Item = &str> {
    text.split("\n```").step_by(2).flat_map(str::lines)
}

/// The `target` of each `[text](target)` that is not a URL.
fn relative_links(text: &str) -> Vec<String> {
    let prose = prose(text).collect::<Vec<_>>().join("\n");
    let outside_code: String = prose.split('`').step_by(2).collect();
    let targets = outside_code.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
    targets.filter(|target| !target.contains("://")).map(str::to_owned).collect()
}

fn resolves(file: &Path, link: &str) -> bool {
    let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if path.is_empty() { file.to_owned() } else { file.parent().unwrap().join(path) };
    if anchor.is_empty() {
        return target.exists();
    }
    let Ok(text) = fs::read_to_string(target) else { return false };
    prose(&text).filter(|line| line.starts_with('#')).any(|heading| anchor_of(heading) == anchor)
}

/// `## What a host's hook sees` has the anchor `what-a-hosts-hook-sees`.
fn anchor_of(heading: &str) -> String {
    let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    title.chars().filter(|letter| letter.is_alphanumeric() || matches!(letter, '-' | '_')).collect()
}
