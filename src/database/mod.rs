//! Finds dump files, groups them into units, orders their passes and locates each function in them.
//!
//! Opening an input reads only file names. A unit's metadata is read on its first use, and a file is indexed when a
//! function is first requested from it.

mod bisect;
mod build;
mod check;
mod file;
mod function;
mod function_index;
mod group;
mod headerless;
mod ids;
mod lto;
mod name;
mod pass;
mod pass_order;
mod scan;
mod search;
mod signature_matching;
mod source_search;
mod source_validity;
mod sources;
mod stale;
mod stream;
mod unit;
mod unit_files;
mod unit_search;

pub use build::{Build, OpenError, is_excluded_directory};
pub use check::{DumpChecker, DumpDiagnostic, ParseStatistics};
pub use function::Function;
pub use ids::{ItemRef, PassId};
pub use name::{DumpFamily, DumpName};
pub use pass::{DumpFormat, Pass};
pub use search::{LocatedSection, SectionSearch};
pub use sources::{ResolvedSource, SourceStatus};
pub use unit::{Section, Unit};
pub use unit_search::{is_large_tree, open_first_unit, open_named_unit};
