//! Limits how many calls run at once. A free slot goes to whoever has the fewest running, and the
//! last one is kept from a client that has all the others while anyone else is connected.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::Party;

#[derive(Default)]
pub(crate) struct Slots(Arc<Mutex<Queue>>);

#[derive(Default)]
struct Queue {
    capacity: usize,
    /// The most that one party may hold.
    per_party: usize,
    running: HashMap<Party, usize>,
    /// In order of arrival, but a party that was just served goes to the back.
    waiting: Vec<(Party, oneshot::Sender<Slot>)>,
}

/// Frees its slot when dropped.
pub(crate) struct Slot {
    queue: Arc<Mutex<Queue>>,
    party: Party,
}

impl Slots {
    pub(crate) async fn acquire(
        &self,
        party: Party,
        capacity: usize,
        is_alone: bool,
    ) -> Option<Slot> {
        let (grant, granted) = oneshot::channel();
        {
            let mut queue = self.0.lock();
            queue.capacity = capacity;
            queue.per_party = if is_alone { capacity } else { (capacity - 1).max(1) };
            queue.waiting.push((party, grant));
        }
        hand_out(&self.0);
        granted.await.ok()
    }

    /// Returns when no call is running.
    pub(crate) async fn all_free(&self) {
        while !self.0.lock().running.is_empty() {
            tokio::time::sleep(std::time::Duration::from_millis(2)).await;
        }
    }
}

impl Queue {
    fn next(&mut self) -> Option<(Party, oneshot::Sender<Slot>)> {
        self.waiting.retain(|(_, grant)| !grant.is_closed());
        if self.running.values().sum::<usize>() >= self.capacity {
            return None;
        }
        let held = |party: &Party| self.running.get(party).copied().unwrap_or(0);
        let places =
            self.waiting.iter().enumerate().map(|(place, (party, _))| (held(party), place));
        let (_, place) = places.min().filter(|(held, _)| *held < self.per_party)?;
        let (party, grant) = self.waiting.remove(place);
        self.waiting.sort_by_key(|(other, _)| *other == party);
        *self.running.entry(party).or_default() += 1;
        Some((party, grant))
    }
}

fn hand_out(queue: &Arc<Mutex<Queue>>) {
    loop {
        let Some((party, grant)) = queue.lock().next() else { return };
        // If the waiter has just left, dropping the slot hands it on.
        let _ = grant.send(Slot { queue: Arc::clone(queue), party });
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.queue.lock().running.retain(|party, held| {
            *held -= usize::from(*party == self.party);
            *held > 0
        });
        hand_out(&self.queue);
    }
}

#[cfg(test)]
mod tests {
    use std::pin::Pin;
    use std::task::{Context, Poll, Waker};

    use super::*;

    fn poll(future: &mut Pin<Box<impl Future<Output = Option<Slot>>>>) -> Option<Slot> {
        match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(slot) => slot,
            Poll::Pending => None,
        }
    }

    #[test]
    fn a_busy_client_cannot_take_the_last_slot() {
        let slots = Slots::default();
        let ask = |id| Box::pin(slots.acquire(Party::Client(id), 3, false));
        let mut busy: Vec<_> = (0..10).map(|_| ask(1)).collect();
        let held: Vec<Slot> = busy.iter_mut().filter_map(poll).collect();
        assert_eq!(held.len(), 2);
        assert!(poll(&mut ask(2)).is_some());
    }

    #[test]
    fn clients_take_turns_at_a_single_slot() {
        let slots = Slots::default();
        let ask = |id| Box::pin(slots.acquire(Party::Client(id), 1, false));
        let first = poll(&mut ask(1));
        let mut waiting = [ask(1), ask(1), ask(2)];
        assert!(waiting.iter_mut().all(|waiter| poll(waiter).is_none()));
        drop(first);
        drop(poll(&mut waiting[0]).expect("the first in line"));
        assert!(poll(&mut waiting[1]).is_none());
        assert!(poll(&mut waiting[2]).is_some());
    }
}
