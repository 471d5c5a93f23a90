//! The daemon's child processes.

mod supervisor;
mod worker;

pub(crate) use supervisor::Supervised;
pub(crate) use worker::{Worker, WorkerLink};
