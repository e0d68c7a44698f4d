//! Locates the selection and the findings in a document.

mod inlined;
mod marks;
mod resolve;
mod sites;
mod source_span;

pub use marks::{FindingMark, FindingMarks};
pub use resolve::{LinkResolution, LinkedRow};
pub use sites::{choose_display_passes, group_findings_by_pass};

pub use super::document::{Selection, iter_tokens};
