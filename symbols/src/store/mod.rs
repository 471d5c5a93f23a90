//! What an analyzer keeps on disk.

mod pack;
mod suspects;

pub(crate) use pack::{ContentKey, Pack, Record};
pub(crate) use suspects::Suspects;
