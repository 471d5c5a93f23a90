//! The limits that all clients share, divided so that none can starve another.

mod rate;
mod slots;

pub(crate) use rate::RateLimit;
pub(crate) use slots::Slots;

/// Who a share belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Party {
    CommandLine,
    Http,
    Client(u64),
}
