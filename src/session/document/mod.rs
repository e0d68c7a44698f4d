//! The content of a pane, as a sequence of rows: a function dump, a diff, a log, a source file or a message.
//!
//! Building a document parses nothing. Rows are rendered on demand, so the cost of a frame does not depend on the
//! size of the function. A constructor that also returns a `usize` gives the initial row.

mod alignment;
mod builder;
mod comparison;
mod declutter;
mod explanation;
mod graph;
mod model;
mod navigation;
mod pass;
mod row;
mod selection;
mod source;
mod tree_view;

pub use builder::DocumentBuilder;
pub use model::Document;
pub use navigation::JumpTarget;
pub use pass::PassView;
pub use row::{Language, RowChange, RowTarget, RowText};
pub use selection::{Selection, iter_tokens};
