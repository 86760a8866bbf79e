//! Applies what is at stake on the machine to the built-in rules that a call's text breaks.

use std::collections::{HashMap, HashSet};

use acs_shell::{Command, Disk, Facts, GitAction, Sight, Stake, Stakes};

use super::subject::About;
use crate::builtin::catalog::{self, Builtin};
use crate::builtin::stakes;
use crate::call::AnalyzedCall;

/// The built-in rules that a call breaks, each with the part that breaks it.
pub(super) type Broken = Vec<(&'static Builtin, About)>;
/// What would be lost, by the rule's id and the part.
pub(super) type Details = HashMap<(&'static str, About), String>;

/// What is at stake in `call`. To find where a plain push goes takes time, so that is done only if a rule `wants_pushes`.
pub(super) fn stakes(disk: &dyn Disk, call: &AnalyzedCall<'_>, wants_pushes: bool) -> Option<Stakes> {
    let is_push = |command: &Command| matches!(command.git, Some(GitAction::Push { .. }));
    if wants_pushes && call.facts.commands.iter().any(is_push) {
        return disk.stakes(&Facts { wants_all_pushes: true, ..call.facts.clone() }, &call.place);
    }
    disk.stakes(&call.facts, &call.place)
}

/// Takes out of `broken` what the state excuses. Returns what the state adds, and the details of both.
pub(super) fn weigh(
    call: &AnalyzedCall<'_>,
    stakes: &Stakes,
    by_text: &Broken,
    broken: &mut Broken,
) -> (Broken, Details) {
    let mut rules_at: HashMap<About, Vec<&'static Builtin>> = HashMap::new();
    for (rule, about) in by_text {
        rules_at.entry(*about).or_default().push(rule);
    }
    let mut excused = HashSet::new();
    let mut added = Broken::new();
    let mut details = Details::new();
    let mut said = HashSet::new();
    // `cp a b` has a use of `b/a` and then one of `b`, with one stake. The later is the one to name.
    for stake in stakes.parts.iter().rev().filter(|stake| is_in(call, stake)) {
        let about = about(stake);
        let by_text = rules_at.get(&about).map_or(&[][..], Vec::as_slice);
        let weighed = stakes::weigh(call, stake, by_text, stakes.has_undo);
        excused.extend(weighed.excused.iter().map(|rule| (rule.id, about)));
        excused.extend(files_of_git_action(call, stake).map(|file| (catalog::FILES_OUTSIDE.id, file)));
        for (rule, detail) in weighed.broken {
            let is_news = said.insert((rule.id, stake.command, detail.clone()));
            if is_news && !by_text.contains(&rule) {
                added.push((rule, about));
            }
            details.insert((rule.id, about), detail);
        }
    }
    added.reverse();
    broken.retain(|(rule, about)| !excused.contains(&(rule.id, *about)));

    if let Some(why) = &stakes.why_unsaved {
        let users_work = |stake: &Stake| match &stake.sight {
            Sight::Loss(loss) => stakes::described(call, loss.work.iter().filter(|work| work.is_users)),
            _ => None,
        };
        let mut parts = stakes.parts.iter().filter(|stake| is_in(call, stake));
        let (about, detail) = match parts.find_map(|stake| Some((about(stake), users_work(stake)?))) {
            Some((about, work)) => (about, format!("{work}: {why}")),
            None => (About::Call, why.clone()),
        };
        added.push((&catalog::FILES_UNSAVED, about));
        details.insert((catalog::FILES_UNSAVED.id, about), detail);
    }
    (added, details)
}

fn about(stake: &Stake) -> About {
    stake.file.map_or(About::Command(stake.command), |index| About::File(stake.command, index))
}

/// A disk's stakes are another crate's word, so their places are checked.
fn is_in(call: &AnalyzedCall<'_>, stake: &Stake) -> bool {
    let command = call.facts.commands.get(stake.command);
    command.is_some_and(|command| stake.file.is_none_or(|index| index < command.files.len()))
}

/// The uses of files that the stake of a Git command stands for, as that of `git -C ../lib restore a` does for `a`.
fn files_of_git_action(call: &AnalyzedCall<'_>, stake: &Stake) -> impl Iterator<Item = About> {
    let command = &call.facts.commands[stake.command];
    let is_settled = stake.file.is_none() && matches!(stake.sight, Sight::Loss(_)) && !stakes::may_run_elsewhere(call);
    let uses = command
        .files
        .iter()
        .enumerate()
        .filter(move |(_, file)| is_settled && stakes::is_part_of_git_action(command, file));
    uses.map(|(index, _)| About::File(stake.command, index))
}
