//! Compiles a source file into a directory of dumps, with a real GCC or the built-in compiler.
//!
//! Two invariants hold: no compiler run writes outside dumpview's own directories, and the generated code equals that
//! of the user's command.

mod aux_name;
mod built_in;
mod cleanup;
mod command_line;
mod compilation;
mod compile;
mod dependencies;
mod dump_files;
mod dump_profile;
mod error;
mod gcc;
mod initial_values;
mod install;
mod language;
mod manifest;
mod overlay;
mod pass_list;
mod previous_output;
mod probe;
mod probe_cache;
mod project;
mod sandbox;
mod semantics;
mod side_compile;
mod sizes;
mod snapshots;
mod version;
pub mod watcher;

pub use cleanup::{CancellationCheck, STAGING_PREFIX, ScratchDirectory, defer_exit_on_signal, release_all_resources};
pub use compilation::{Compilation, CompileRequest, CompilerChoice};
pub use compile::compile_source;
pub use dump_profile::{DumpProfile, DumpRequest};
pub use error::DriverError;
pub use language::SourceLanguage;
pub use manifest::{CompilationManifest, DescriptionFile, OutputFile};
pub use pass_list::PassFamily;
pub use project::{Project, ProjectError, ProjectUnit, ResultCache, find_nearby_database};
pub use semantics::{SignedOverflow, SourceSemantics};
pub use sizes::RecordedSizes;
