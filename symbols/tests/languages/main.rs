//! One small project for each language, whose declarations and edges are asserted exactly.

mod c;
mod cpp;
mod csharp;
mod fixture;
mod go;
mod hostile;
mod java;
mod php;
mod python;
mod questions;
mod ruby;
mod rust;
mod typescript;
mod widen;
