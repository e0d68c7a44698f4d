//! Arguments and wiring.

mod allocator;
mod args;
mod commands;
mod compile;
mod diff;
mod dispatch;
mod execute;
mod explain;
mod filters;
mod graph;
mod grep;
mod input;
mod invocation;
mod manual;
mod progress;
mod project;
mod queries;
mod shard;
mod show;
mod size;
mod sources;
mod status;
mod unit_search;
mod view;
mod view_loader;

pub use dispatch::{main, prepare_viewer};
use status::CommandStatus;
