//! The components that show the open function, and the `Workspace` that coordinates them.

pub mod commands;
mod findings_panel;
mod focus;
mod input_handling;
mod job_results;
mod navigation;
mod pane_group;
mod refresh;
mod selection;
mod state;
mod stepper;
mod timeline_bar;
mod verification;
mod verifier;

pub use state::Workspace;
