//! Staged content, refs, stashes and references to commits.

use acs_disk::saves::{Item, SaveError, Thing};

use crate::scratch::{Scratch, users};

const PRUNE: &str = "git reflog expire --expire=now --all; git gc -q --prune=now";

impl Scratch {
    fn staged(&self, name: &str) -> Item {
        users(Thing::Staged { repository: self.project.clone(), path: name.into() })
    }

    /// `name` loses the commits that `base` lacks.
    fn losing(&self, name: &str, base: &str, is_moved: bool) -> Item {
        let stranded = self.sh(&format!("git rev-list {name} ^{base}")).lines().map(|id| id.parse().unwrap()).collect();
        let becomes = is_moved.then(|| self.id(base));
        users(Thing::Ref { repository: self.project.clone(), name: name.into(), tip: self.id(name), becomes, stranded })
    }

    fn stash(&self, number: usize) -> Item {
        let message = self.sh("git stash list --format=%gs").lines().nth(number).unwrap().into();
        users(Thing::Stash {
            repository: self.project.clone(),
            commit: self.id(&format!("stash@{{{number}}}")),
            message,
        })
    }
}

#[test]
fn the_staged_version_comes_back_beside_the_work_trees() {
    let scratch = Scratch::repository("");
    scratch.sh("mkdir d; echo staged >a; echo new >d/n; git add .; echo edited >a; git rm -q --cached b");
    let status = scratch.sh("git status --short");
    let tree = scratch.sh("git write-tree");
    let mut items = ["a", "b", "d/n"].map(|name| scratch.staged(name)).to_vec();
    items.extend([scratch.changed("a"), scratch.changed("d/n")]);
    let id = scratch.call(&items, &format!("git reset -q --hard; {PRUNE}"));
    let reverse = scratch.undo(&id).unwrap();
    assert_eq!(scratch.sh("git fsck --no-dangling; git status --short"), status);
    assert_eq!(scratch.sh("git show :a; cat a"), "staged\nedited");
    assert_eq!(scratch.sh("git write-tree"), tree);
    scratch.undo(&reverse);
    assert_eq!(scratch.sh("git status --short"), "?? d/");
}

#[test]
fn a_conflict_is_saved_under_a_locked_index_and_the_lock_is_respected() {
    let scratch = Scratch::repository("");
    scratch.sh("git switch -qc other; echo theirs >a; git commit -qam theirs; git switch -q main
        echo ours >a; git commit -qam ours; git merge other || touch .git/index.lock");
    let stages = scratch.sh("git ls-files --stage");
    let id = scratch.call(&[scratch.staged("a")], "rm .git/index.lock; git reset -q --hard; touch .git/index.lock");
    assert!(scratch.problems(&id).contains("index.lock"));
    scratch.sh("rm .git/index.lock");
    scratch.undo(&id);
    assert_eq!(scratch.sh("git ls-files --stage"), stages);
}

#[test]
fn a_repository_with_no_commit_is_saved() {
    let scratch = Scratch::new();
    scratch.sh("git init -q; echo 1 >a; echo 2 >b; git add a; git add -N b");
    let status = scratch.sh("git status --short");
    let id = scratch.call(&[scratch.staged("a"), scratch.staged("b")], "rm .git/index; git prune --expire=now");
    scratch.undo(&id);
    assert_eq!(scratch.sh("git status --short"), status);
}

#[test]
fn a_deleted_branch_outlives_pruning() {
    let scratch = Scratch::repository("");
    scratch.sh("git switch -qc spike; mkdir -p d/e; echo 1 >d/e/x; git add .; git commit -qm one
        echo 2 >d/y; git add .; git commit -qm two; git switch -q main");
    let tip = scratch.id("spike");
    let before = scratch.snapshot();
    let id = scratch.save(&[scratch.losing("refs/heads/spike", "main", false)]);
    assert_eq!(scratch.snapshot(), before, "saving writes nothing in the repository");
    scratch.sh(&format!("git branch -D spike; {PRUNE}; ! git cat-file -e {tip}"));
    scratch.undo(&scratch.latest().unwrap());
    assert_eq!(scratch.id("spike"), tip);
    assert_eq!(scratch.sh("git fsck --full; git show spike:d/e/x"), "1");
    assert!(scratch.saves.remove_if_unchanged(&id).unwrap());
}

#[test]
fn a_reset_branch_moves_back_with_its_files() {
    let scratch = Scratch::repository("");
    scratch.sh("echo 2 >a; echo new >n; ln -s a l; git add .; git commit -qm second; echo dirty >b");
    let tip = scratch.id("main");
    let items = [scratch.changed("b"), scratch.losing("refs/heads/main", "main~", true)];
    let reverse = scratch.undo(&scratch.call(&items, &format!("git reset -q --hard HEAD~; {PRUNE}"))).unwrap();
    assert_eq!(scratch.id("main"), tip);
    assert_eq!(scratch.sh("git status --short; cat a b n"), " M b\n2\ndirty\nnew");
    scratch.undo(&reverse);
    assert_eq!(scratch.sh("git log --format=%s; git status --short"), "first\n?? l\n?? n");
}

#[test]
fn a_soft_or_mixed_reset_leaves_later_edits_alone() {
    for mode in ["--soft", "--mixed"] {
        let scratch = Scratch::repository("");
        scratch.sh("echo 2 >a; git commit -qam second");
        let items = [scratch.losing("refs/heads/main", "main~", true)];
        scratch.undo(&scratch.call(&items, &format!("git reset -q {mode} HEAD~; echo 3 >a")));
        assert_eq!(scratch.sh("git status --short; git show :a; cat a"), " M a\n2\n3");
    }
}

#[test]
fn later_commits_are_never_dropped() {
    let scratch = Scratch::repository("");
    scratch.sh("echo 2 >a; git commit -qam second");
    let tip = scratch.id("main");
    let items = [scratch.losing("refs/heads/main", "main~", true)];
    scratch.undo(&scratch.call(&items, "git reset -q --hard HEAD~; echo 3 >b; git commit -qam later"));
    assert_eq!(scratch.sh("git log --format=%s; git status --short"), "later\nfirst");
    assert_eq!(scratch.id(&format!("main-restored-{}", tip.to_hex_with_len(7))), tip);
}

#[test]
fn a_detached_heads_commits_come_back_on_a_branch() {
    let scratch = Scratch::repository("");
    scratch.sh("git switch -q --detach; echo 2 >a; git commit -qam loose");
    scratch.undo(&scratch.call(&[scratch.losing("HEAD", "main", true)], &format!("git switch -q main; {PRUNE}")));
    assert_eq!(
        scratch.sh("git branch --show-current; git log --format=%s --branches=detached-*"),
        "main\nloose\nfirst"
    );
}

#[test]
fn stashes_come_back_in_order_with_untracked_files_and_an_amended_base() {
    let scratch = Scratch::repository("");
    scratch.sh("echo 1 >a; git add a; echo u >untracked; git stash -qum older; echo 2 >b; git stash -qm newer
        git commit -q --amend -m amended");
    let list = scratch.sh("git stash list");
    let id = scratch.call(&[scratch.stash(0), scratch.stash(1)], &format!("git stash clear; {PRUNE}"));
    for _ in 0..2 {
        scratch.undo(&id);
        assert_eq!(scratch.sh("git fsck --full; git stash list"), list);
    }
    assert_eq!(scratch.sh("git stash pop -q --index stash@{1}; git show :a; cat untracked"), "1\nu");
}

#[test]
fn one_dropped_stash_joins_the_others() {
    let scratch = Scratch::repository("");
    scratch.sh("echo 1 >a; git stash -qm older; echo 2 >b; git stash -qm newer");
    scratch.undo(&scratch.call(&[scratch.stash(1)], "git stash drop -q stash@{1}; git pack-refs --all"));
    assert_eq!(scratch.sh("git stash list --format=%gs"), "On main: older\nOn main: newer");
}

#[test]
fn no_program_of_the_repository_runs_and_no_identity_is_needed() {
    let scratch = Scratch::repository("");
    scratch.sh("echo 1 >a; git stash -q; echo 2 >a; git commit -qam second; echo 3 >b; git add b");
    let items = [scratch.stash(0), scratch.staged("b"), scratch.losing("refs/heads/main", "main~", true)];
    scratch.sh(r#"cp .git/config ../config; printf '#!/bin/sh\ntouch %s/ran\n' "$HOME" >../spy; chmod +x ../spy
        for key in core.fsmonitor filter.x.clean filter.x.smudge gpg.program; do git config $key "$HOME/spy"; done
        git config commit.gpgSign true; git config user.useConfigOnly true; cp .git/config ../spying"#);
    let id = scratch.call(&items, "cp ../config .git/config; git stash clear; git reset -q --hard HEAD~");
    scratch.sh("cp ../spying .git/config; mkdir -p .git/info .git/hooks; echo '* filter=x' >.git/info/attributes
        for hook in reference-transaction post-index-change post-checkout; do cp ../spy .git/hooks/$hook; done");
    scratch.undo(&id);
    assert!(!scratch.home.join("ran").exists());
}

#[test]
fn files_outlive_the_loss_of_git_and_the_rest_is_named() {
    let scratch = Scratch::repository("");
    scratch.sh("git branch spike; echo 2 >a; git add a");
    let items = [scratch.changed("a"), scratch.staged("a"), scratch.losing("refs/heads/spike", "main", false)];
    let id = scratch.call(&items, "rm -rf a .git");
    let problems = scratch.problems(&id);
    assert!(problems.contains("the staged version of") && problems.contains("branch spike"), "{problems}");
    assert_eq!(scratch.sh("cat a; ls -A"), "2\na\nb");
    scratch.sh("git init -q");
    assert!(scratch.problems(&id).contains("which the repository no longer has"));
}

#[test]
fn a_nested_repository_comes_back_with_its_dirty_files() {
    let scratch = Scratch::repository("");
    scratch.sh("git init -q inner; cd inner; echo 1 >x; git add x; git commit -qm one; echo 2 >x");
    let before = scratch.snapshot();
    let mut items = scratch.deleted("inner");
    items.push(users(Thing::Staged { repository: scratch.project.join("inner"), path: "x".into() }));
    scratch.undo(&scratch.call(&items, "rm -rf inner"));
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn committed_files_become_references_only_over_a_limit() {
    let scratch = Scratch::repository("undo_call_files = 1");
    let before = scratch.snapshot();
    let copied = scratch.save(&[scratch.committed("a")]);
    let referred = scratch.call(&[scratch.committed("a"), scratch.committed("b")], "rm a b");
    scratch.undo(&referred);
    assert_eq!(scratch.snapshot(), before);
    scratch.sh("rm -rf a b .git");
    assert_eq!(scratch.problems(&referred).matches("it was kept as Git's blob").count(), 2);
    scratch.undo(&copied);
    assert_eq!(scratch.sh("cat a"), "a");
}

#[test]
fn bytes_that_git_would_change_or_overlook_are_no_reference() {
    let scratch = Scratch::repository("undo_call_files = 0");
    scratch.sh("printf 'a\\r\\n' >a; git update-index --assume-unchanged b; echo B >b");
    for name in ["a", "b"] {
        assert!(matches!(scratch.try_save(&[scratch.committed(name)]), Err(SaveError::TooMany { .. })));
    }
}
