//! Tests against other people's programs. A missing program fails them: `.ci/run` shows how to
//! install each one.

#[path = "../support/builds.rs"]
mod builds;
#[path = "../support/mod.rs"]
mod support;

mod clients;
mod conformance;
mod faulty_servers;
mod front_ends;
mod language_servers;
mod llama;
mod pi;
mod ripgrep;
mod static_model;
mod system;
mod systemd;
mod tgrep;
mod web;
mod worktrees;
