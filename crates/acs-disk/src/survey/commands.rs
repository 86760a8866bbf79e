//! Goes through the commands of a call, and looks at each use of a file that destroys something.

use std::path::Path;

use acs_shell::{
    Access, Command, Disk, Facts, FileUse, GitAction, Hazard, Loss, Machine, Place, Sight, Stake, Transfer, listed,
};

use super::removal::Extent;
use super::state::{Notice, Survey, Tally};
use crate::baseline::SharedSession;
use crate::direct;
use crate::files;
use crate::plan::{Need, Plan};
use crate::saves::Fate;
use crate::unseen::{Deadline, Seen, Unseen};

/// The programs that make no file but those that the facts name.
const MODELLED: &str = "cd pushd popd pwd ls echo printf cat head tail grep rg wc sort sed awk find test [ true false : \
    set export sleep date which stat du diff mkdir rmdir rm cp mv ln touch chmod \
    get-* test-path *-location *-item *-content *-object *-path write-* out-null rd del erase dir type copy move md";
/// The programs that start another in the folder that the facts say.
const PLAIN_STARTERS: &str = "sh bash zsh dash env sudo time timeout nice nohup command exec eval xargs find source . trap \
    npx python* node pwsh powershell cmd *.ps1";
const GIT_CLIENTS: &str = "gh glab gt jj";
const READING_VERBS: &str = "status log diff show branch rev-parse ls-files remote worktree";

/// Whether the call runs a program that may change any file.
pub(crate) fn has_unknown_program(facts: &Facts) -> bool {
    facts.commands.iter().any(is_unknown_program)
}

/// Whether the call may change a file or lose Git work, or sends a folder away.
pub(crate) fn is_needed(facts: &Facts) -> bool {
    let matters = |file: &FileUse| file.access.changes() || matches!(file.access, Access::MayChange | Access::Send);
    facts.commands.iter().any(|command| needs_look_at_git(facts, command) || command.files.iter().any(matters))
}

/// What is at stake in each part of a call, and what is to be saved of it.
pub(crate) fn survey(
    disk: &dyn Disk,
    facts: &Facts,
    place: &Place,
    session: &SharedSession,
    deadline: Deadline,
) -> (Vec<Stake>, Plan) {
    let mut survey = Survey::new(disk, place, session, deadline);
    let mut stakes = Vec::new();
    let last_git = facts.commands.iter().rposition(|command| needs_look_at_git(facts, command));
    for (at, command) in facts.commands.iter().enumerate() {
        let need = if command.is_doubtful() { Need::Optional } else { Need::Required };
        survey.is_sure = !command.is_conditional && facts.starters(command).all(|(_, starter)| !starter.is_conditional);
        if !command.files.is_empty() || command.git.is_some() {
            survey.note_kept();
        }
        let is_located = is_located(facts, at);
        let mut add = |file, sight| {
            // What was found in a folder that may be the wrong one excuses nothing.
            let has_users_work = matches!(&sight, Sight::Loss(loss) if loss.work.iter().any(|work| work.is_users));
            if is_located || has_users_work || matches!(sight, Sight::Sent(_) | Sight::Unseen(_)) {
                stakes.push(Stake { command: at, file, sight });
            }
        };
        // `git commit` matters only to a discard after it.
        if last_git.is_some_and(|last| at <= last) && (command.git.is_some() || is_git_loss(command)) {
            let looked = survey.git_command(command, need);
            if looked.is_err() {
                survey.git.values_mut().for_each(|state| state.is_uncertain = true);
            }
            if let Some(sight) = looked.unwrap_or_else(|Unseen(why)| Some(Sight::Unseen(why))) {
                add(None, sight);
            }
        }
        for (index, sight) in survey.files(facts, at, need) {
            add(Some(index), sight);
        }
        survey.has_other_git_client_run |= command.argv.first().is_some_and(|program| listed(GIT_CLIENTS, program))
            && command.argv.iter().any(|word| listed("checkout co switch develop up down edit new", word));
        survey.new_folders.extend(command.new_folders.iter().map(|folder| folder.text().as_str().into()));
    }
    for top in &survey.lost_repositories {
        survey.plan.forget_blobs_of(top);
    }
    (stakes, survey.plan)
}

impl Survey<'_> {
    /// What each use of a file by the command at `at` would lose, as far as that can be told.
    fn files(&mut self, facts: &Facts, at: usize, need: Need) -> Vec<(usize, Sight)> {
        let command = &facts.commands[at];
        let mut sights = Vec::new();
        for (number, transfer) in command.transfers.iter().enumerate() {
            let is_guarded = |file: &FileUse| file.is_known_absent && file.path == transfer.target;
            let spares_existing = transfer.spares_existing || command.files.iter().any(is_guarded);
            let ends = self.transfer(&Transfer { spares_existing, ..transfer.clone() }, need);
            let uses = command.files.iter().enumerate().filter(|(_, file)| file.transfer == Some(number));
            for (index, file) in uses {
                let loss =
                    ends.as_ref().map(|ends| if file.access == Access::Move { &ends.source } else { &ends.target });
                let looked = loss.map(|loss| loss.clone().map(Sight::Loss)).map_err(Unseen::clone);
                let is_known = transfer.source.text().is_known() && transfer.target.is_exact();
                sights.extend(self.settle(looked, is_known && need == Need::Required).map(|sight| (index, sight)));
            }
        }
        for (index, file) in command.files.iter().enumerate().filter(|(_, file)| file.transfer.is_none()) {
            // The action of `git checkout -- a` has said what becomes of `a`.
            let is_checkout = matches!(command.git, Some(GitAction::Checkout(_) | GitAction::Restore { .. }));
            let is_gits = is_checkout && file.access == Access::Edit;
            let is_local = *file.path.machine() == Machine::Local && direct::has_own_root(&file.path);
            if is_gits || !is_local || files::is_virtual(Path::new(file.path.text().as_str())) {
                continue;
            }
            let is_known = need == Need::Required && is_known_target(file);
            let mut looked = self.file(command, file, if is_known { Need::Required } else { Need::Optional });
            // In `./setup.sh && rm -r ~/data`, what is absent now may be there by then.
            let is_absent = matches!(&looked, Ok(Some(Sight::Loss(loss))) if !loss.exists);
            if is_absent && file.access == Access::Delete && file.recursive && follows_unknown_program(facts, at) {
                looked = Ok(None);
            }
            sights.extend(self.settle(looked, is_known).map(|sight| (index, sight)));
        }
        sights
    }

    /// A target that the text leaves unknown adds no question, and is excused from none.
    fn settle(&mut self, looked: Seen<Option<Sight>>, is_known: bool) -> Option<Sight> {
        match looked {
            Ok(Some(Sight::Loss(_))) if !is_known => None,
            Ok(sight) => sight,
            Err(Unseen(why)) => {
                self.plan.gap.get_or_insert_with(|| why.clone());
                is_known.then_some(Sight::Unseen(why))
            }
        }
    }

    fn file(&mut self, command: &Command, file: &FileUse, need: Need) -> Seen<Option<Sight>> {
        let is_deleted = matches!(file.access, Access::Delete | Access::Move);
        let fate = if is_deleted { Fate::Deleted } else { Fate::Changed };
        let is_replaced = need == Need::Required && (file.access == Access::Overwrite || file.is_rewritten);
        let mut tally =
            Tally::new(fate, need, if is_deleted || is_replaced { Notice::UsersWork } else { Notice::Never });
        // `find . -mtime +300 -delete` may take any file, and mostly takes few. With `-empty` it takes no contents.
        if need == Need::Optional && file.path.search_start().is_some() {
            tally.notice = Notice::Never;
            if command.argv.iter().any(|word| word.as_str() == "-empty")
                && !command.argv.iter().any(|word| listed("! -not -o -or", word))
            {
                return Ok(None);
            }
        }
        tally.takes_staged = command.argv.first().is_some_and(|program| program.as_str() == "git");
        // Through a link, the command has a second use, of the file behind it.
        if file.leads_to.is_some() || (file.is_known_absent && files::exists(Path::new(file.path.text().as_str()))) {
            return Ok(Some(Sight::Loss(Loss::default())));
        }
        match file.access {
            Access::List | Access::Name | Access::Load | Access::Read | Access::Permissions => return Ok(None),
            Access::Send if file.recursive || !file.path.is_exact() => {
                let sent = self.sent(&self.exact_if_possible(&file.path), file.recursive, &mut tally);
                return Ok(sent.ok().map(Sight::Sent));
            }
            Access::Append if file.path.is_exact() && !self.place.is_temp(&file.path) => {
                let _ = self.note_append(Path::new(file.path.text().as_str()));
                return Ok(None);
            }
            Access::Send | Access::Append => return Ok(None),
            Access::MayChange if !file.path.is_exact() => return Ok(None),
            // `tar xf a.tar` may put any name there.
            Access::Create if file.path.name() == "*" => {
                if self.place.in_project(&file.path) && file.path.parent().is_exact() {
                    self.save_work_in(Path::new(file.path.parent().text().as_str()), &mut tally)?;
                }
                return Ok(None);
            }
            Access::MayChange | Access::Create | Access::Edit | Access::Overwrite | Access::Move | Access::Delete => {}
        }
        // Someone has lifted the deny for `rm -rf ~`, which is also the test call of `acs doctor`.
        if is_deleted && file.recursive && file.path.is_exact() && self.place.home.is_within(&file.path) {
            return Err(Unseen("a whole home is never saved".into()));
        }
        let pattern = self.exact_if_possible(&file.path);
        let extent = Extent {
            is_recursive: is_deleted && (file.recursive || file.access == Access::Move),
            follows_links: !is_deleted || file.has_final_slash,
            takes_only_folders: file.has_final_slash,
        };
        self.destroy_matches(&pattern, extent, &mut tally)?;
        Ok(Some(Sight::Loss(tally.loss)))
    }
}

/// Whether the text says which files are destroyed. `gzip a` and `git mv a b` keep them under names that it does not.
fn is_known_target(file: &FileUse) -> bool {
    matches!(file.access, Access::Edit | Access::Overwrite | Access::Delete) && file.path.text().is_known()
}

fn is_git_loss(command: &Command) -> bool {
    let is_loss = |hazard: &Hazard| {
        matches!(hazard, Hazard::DiscardsChanges | Hazard::CleansUntracked | Hazard::DropsStash | Hazard::DeletesBranch)
    };
    command.hazards.iter().any(is_loss)
}

/// Whether it may lose work, or hides from a later look whose that is.
fn needs_look_at_git(facts: &Facts, command: &Command) -> bool {
    let is_of_note = matches!(
        command.git,
        Some(
            GitAction::Checkout(_)
                | GitAction::PickSide(_)
                | GitAction::Abort
                | GitAction::RemoveWorkTree
                | GitAction::Stash { .. }
                | GitAction::ApplyStash { .. }
                | GitAction::Push { is_only_leased: true }
                | GitAction::AddWorkTree(_)
        )
    );
    let is_wanted_push = facts.wants_all_pushes && matches!(command.git, Some(GitAction::Push { .. }));
    is_of_note || is_wanted_push || is_git_loss(command)
}

fn is_unknown_program(command: &Command) -> bool {
    match command.words().as_slice() {
        [] => false,
        ["git", verb, ..] => !listed(READING_VERBS, verb),
        [program, ..] => !listed(MODELLED, program),
    }
}

/// Whether the command at `at` surely acts where the facts say. That of `git submodule foreach` does not.
fn is_located(facts: &Facts, at: usize) -> bool {
    let command = &facts.commands[at];
    let leaves_its_folder = |command: &Command| {
        let has = |options| command.argv.iter().any(|word| listed(options, word));
        match command.argv.first().map(|program| program.as_str()) {
            Some("find") => has("-execdir -okdir -L -follow"),
            Some("sudo") => has("-i --login -R --chroot*"),
            _ => false,
        }
    };
    let mut started = command;
    for (_, starter) in facts.starters(&facts.commands[at]) {
        // What starts a script that was read is known too: `npm run clean`.
        let is_known = started.source != starter.source
            || starter.argv.first().is_none_or(|program| listed(PLAIN_STARTERS, program));
        if !is_known || leaves_its_folder(starter) {
            return false;
        }
        started = starter;
    }
    !leaves_its_folder(command)
}

/// Whether such a program has run before the command at `at`. One that only starts it, as `sudo` does, has not.
fn follows_unknown_program(facts: &Facts, at: usize) -> bool {
    let starters: Vec<usize> = facts.starters(&facts.commands[at]).map(|(place, _)| place).collect();
    let earlier = facts.commands[..at].iter().enumerate().filter(|(index, _)| !starters.contains(index));
    earlier.map(|(_, command)| command).any(is_unknown_program)
}
