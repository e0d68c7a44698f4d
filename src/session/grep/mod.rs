//! Searches the code of every pass for a regular expression.

mod document;
mod pattern;
mod prefilter;
mod scan;
mod section;
mod summary;
mod token;

pub use document::GrepScope;
pub use pattern::CodePattern;
pub use section::{ItemMatch, SectionMatches};
pub use summary::{MatchSummaries, MatchSummary};
