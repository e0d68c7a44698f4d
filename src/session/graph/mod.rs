//! The control-flow graph as it is displayed, for both the viewer and `dumpview cfg`.
//!
//! The blocks form one column, so that the graph fits a pane of 40 columns and each statement remains a row that can be
//! linked, marked and searched. Back edges run in lanes on the left, where they nest like the loops. Other edges run in
//! lanes on the right. The cost of drawing a row does not depend on the size of the function.

mod build;
mod changes;
mod folding;
mod frame;
mod lanes;
mod layout;
mod model;

pub use folding::GraphOptions;
pub use frame::{FrameCell, FrameRequest, FrameRole};
pub use layout::{GraphLayout, GraphRowKind};
pub use model::{BlockName, FlowGraph, GraphEdge, GraphNode};
