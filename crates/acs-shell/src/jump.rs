//! Commands that skip the rest of a shell, a function, a loop or a loop's turn.

use crate::place::Place;
use crate::scope::{Chance, Scope};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Jump {
    Exit,
    Return,
    Break,
    Continue,
}

/// The jumps that were met, and whose shell, function or loop has not yet ended.
#[derive(Default)]
pub(crate) struct Jumps(Vec<Pending>);

struct Pending {
    jump: Jump,
    /// How many loops it leaves: two for `break 2`.
    levels: usize,
    chance: Chance,
    /// The shell as it was at the jump.
    scope: Scope,
}

impl Jumps {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn truncate(&mut self, length: usize) {
        self.0.truncate(length);
    }

    pub(crate) fn add(&mut self, jump: Jump, levels: usize, scope: Scope) {
        self.0.push(Pending { jump, levels, chance: Chance::Possible, scope });
    }

    /// Makes the jumps from the place `first` on no likelier than `chance`. The `return` in `cd build || return` is as
    /// rare as a failure of `cd`.
    pub(crate) fn limit_chance(&mut self, first: usize, chance: Chance) {
        for pending in &mut self.0[first..] {
            pending.chance = pending.chance.min(chance);
        }
    }

    /// Merges into `scope` each `jump` from the place `first` on, since they all go on from here.
    pub(crate) fn land(&mut self, jump: Jump, first: usize, scope: &mut Scope, place: &Place) {
        if jump == Jump::Exit {
            // Every way through the script ends here, where its `EXIT` trap runs.
            scope.has_exited = false;
        }
        for pending in self.0.split_off(first) {
            if pending.jump != jump {
                self.0.push(pending);
                continue;
            }
            // An early `exit` casts no doubt on what a script's `EXIT` trap does after a full run.
            let undecided = (jump == Jump::Exit).then(|| scope.undecided.clone());
            scope.merge(pending.scope.clone(), pending.chance, place);
            if let Some(undecided) = undecided {
                scope.undecided = undecided;
            }
            if pending.levels > 1 {
                self.0.push(Pending { levels: pending.levels - 1, ..pending });
            }
        }
    }
}
