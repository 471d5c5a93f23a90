//! One budget of calls a minute, of which half is set aside in equal shares for those present.
//!
//! A client alone can spend all of it. With others, it cannot touch what is left of their shares,
//! so a runaway agent slows only itself.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::Party;

const MINUTE: Duration = Duration::from_secs(60);

/// Spending is tracked as debts that drain over a minute, so the limit can change at any time.
#[derive(Default)]
pub(crate) struct RateLimit {
    spent: f64,
    spent_of_share: HashMap<Party, f64>,
    drained: Option<Instant>,
    /// The command line has no connection to show that it is present.
    command_line_seen: Option<Instant>,
}

impl RateLimit {
    pub(crate) fn join(&mut self, party: Party) {
        self.spent_of_share.entry(party).or_default();
    }

    pub(crate) fn leave(&mut self, party: Party) {
        self.spent_of_share.remove(&party);
    }

    /// Spends one call, or says how long to wait. A limit of 0 is no limit.
    pub(crate) fn take(
        &mut self,
        party: Party,
        per_minute: u64,
        now: Instant,
    ) -> Result<(), Duration> {
        if per_minute == 0 {
            return Ok(());
        }
        if party == Party::CommandLine {
            self.command_line_seen = Some(now);
        } else if self.command_line_seen.is_some_and(|seen| now - seen > MINUTE) {
            self.leave(Party::CommandLine);
        }
        self.join(party);
        let limit = per_minute as f64;
        let share = (limit / 2.0 / self.spent_of_share.len() as f64).max(1.0);
        self.drain(limit, share, now);

        let own = self.spent_of_share[&party];
        let is_within_share = own + 1.0 <= share;
        let others = self.spent_of_share.iter().filter(|(other, _)| **other != party);
        let set_aside: f64 = others.map(|(_, spent)| share - spent).sum();
        let missing = self.spent + 1.0 - limit + if is_within_share { 0.0 } else { set_aside };
        if missing > 1e-9 {
            let until_shared = missing / limit;
            let until_own = ((own + 1.0 - share) / share).max((self.spent + 1.0 - limit) / limit);
            return Err(MINUTE.mul_f64(until_shared.min(until_own).clamp(0.0, 1.0)));
        }
        self.spent += 1.0;
        self.spent_of_share.insert(party, if is_within_share { own + 1.0 } else { own });
        Ok(())
    }

    fn drain(&mut self, limit: f64, share: f64, now: Instant) {
        let minutes =
            self.drained.replace(now).map_or(0.0, |then| (now - then).div_duration_f64(MINUTE));
        self.spent = (self.spent - minutes * limit).clamp(0.0, limit);
        for spent in self.spent_of_share.values_mut() {
            *spent = (*spent - minutes * share).clamp(0.0, share);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BUSY: Party = Party::Client(1);
    const QUIET: Party = Party::Client(2);

    fn spend_all(limit: &mut RateLimit, party: Party, now: Instant) -> usize {
        std::iter::from_fn(|| limit.take(party, 60, now).ok()).count()
    }

    #[test]
    fn a_client_alone_has_the_whole_budget_and_is_told_when_to_retry() {
        let (mut limit, now) = (RateLimit::default(), Instant::now());
        assert_eq!(spend_all(&mut limit, BUSY, now), 60);
        let wait = limit.take(BUSY, 60, now).unwrap_err();
        assert_eq!(wait.as_secs_f64().round(), 1.0);
        assert_eq!(spend_all(&mut limit, BUSY, now + Duration::from_secs(1)), 1);
    }

    #[test]
    fn a_busy_client_leaves_the_others_their_share() {
        let (mut limit, now) = (RateLimit::default(), Instant::now());
        limit.join(QUIET);
        assert_eq!(spend_all(&mut limit, BUSY, now), 45);
        assert_eq!(spend_all(&mut limit, QUIET, now), 15);
    }

    #[test]
    fn a_latecomer_gets_calls_while_another_keeps_hammering() {
        let (mut limit, start) = (RateLimit::default(), Instant::now());
        spend_all(&mut limit, BUSY, start);
        let mut granted = [0, 0];
        for second in 1..=120 {
            let now = start + Duration::from_secs(second);
            granted[0] += spend_all(&mut limit, BUSY, now);
            granted[1] += usize::from(second % 5 == 0 && limit.take(QUIET, 60, now).is_ok());
        }
        assert!(granted[1] >= 22 && granted[0] + granted[1] <= 120, "{granted:?}");
    }
}
