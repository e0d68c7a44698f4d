//! A project as its `compile_commands.json` describes it, and the cache of the results for its units.

mod entry;
mod fingerprint;
mod memo;
mod nearby;
mod result_cache;
mod store;
mod units;

pub use entry::ProjectError;
pub use nearby::find_nearby_database;
pub use result_cache::ResultCache;
pub use units::{Project, ProjectUnit};
