//! The steps that wait for a writer, and how many of them its next batch takes.
//!
//! A batch takes only half of a long queue. If it took all, every client would be waiting for the same commit, and the
//! threads that read requests would have nothing to do meanwhile. Then the writer would wait for them in turn.

use std::collections::VecDeque;
use std::iter;
use std::sync::mpsc::Receiver;

pub(super) struct Backlog<T> {
    arriving: Receiver<T>,
    waiting: VecDeque<T>,
    /// A batch may always take this many, since a commit is too costly to make for fewer.
    usual_batch: usize,
}

impl<T> Backlog<T> {
    pub(super) fn new(arriving: Receiver<T>, usual_batch: usize) -> Self {
        Self { arriving, waiting: VecDeque::new(), usual_batch }
    }

    /// Waits for a step, and gives `None` once no more can come. The batch has the oldest steps. If it has room, it also
    /// has those that arrive while it is gone through. What the caller does not take of it stays for the next.
    pub(super) fn next_batch(&mut self) -> Option<impl Iterator<Item = T>> {
        if self.waiting.is_empty() {
            self.waiting.push_back(self.arriving.recv().ok()?);
        }
        self.waiting.extend(self.arriving.try_iter());
        let size = self.usual_batch.max(self.waiting.len() / 2);
        Some(iter::from_fn(|| self.waiting.pop_front().or_else(|| self.arriving.try_recv().ok())).take(size))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_long_queue_is_halved_and_every_step_comes_once_in_its_order() {
        let (sender, arriving) = mpsc::channel();
        (0..40).for_each(|step| sender.send(step).unwrap());
        drop(sender);
        let mut backlog = Backlog::new(arriving, 8);
        let batches: Vec<Vec<_>> = iter::from_fn(|| backlog.next_batch().map(Iterator::collect)).collect();
        assert_eq!(Vec::from_iter(batches.iter().map(Vec::len)), [20, 10, 8, 2]);
        assert_eq!(batches.concat(), Vec::from_iter(0..40));
    }

    #[test]
    fn a_late_step_joins_a_batch_with_room_and_what_is_not_taken_stays() {
        let (sender, arriving) = mpsc::channel();
        let mut backlog = Backlog::new(arriving, 8);
        (0..3).for_each(|step| sender.send(step).unwrap());
        assert_eq!(backlog.next_batch().unwrap().next(), Some(0));

        let batch = backlog.next_batch().unwrap();
        sender.send(3).unwrap();
        assert_eq!(Vec::from_iter(batch), [1, 2, 3]);
    }
}
