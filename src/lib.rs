//! Reads GCC's dumps, links them to each other and explains what happened to an expression.
//!
//! `docs/architecture.md` has the map of the modules and the rules between them.

pub mod arith;
mod c;
mod cache;
pub mod cli;
pub mod compiler;
pub mod correlate;
pub mod database;
pub mod driver;
pub mod findings;
pub mod ir;
pub mod lir;
mod parallel;
mod report;
pub mod session;
pub mod syntax;
mod target;
pub mod text;
pub mod tui;
mod types;
pub mod verify;
