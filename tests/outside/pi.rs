//! The pi plugin, inside the real pi, against a scripted model.

mod grep;
mod guard;
mod lifecycle;
mod model;
mod session;
