//! The components that exist whether or not a function is open. Each owns its state and has its own updates and view.

pub mod build_state;
pub mod catalog;
pub mod header;
pub mod help;
pub mod overlay;
pub mod picker;
pub mod picker_items;
mod size_columns;
pub mod status_line;
