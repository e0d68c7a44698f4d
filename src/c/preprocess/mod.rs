//! The preprocessor: directives, included files and macro expansion.

mod condition;
mod directive;
mod expander;
mod macros;
mod prototypes;
mod sources;

pub use condition::{evaluate_condition, replace_defined_operators};
pub use directive::{MacroOption, PreprocessorOptions, format_command_line, preprocess};
pub use expander::{MacroExpander, TextArena};
pub use macros::Macro;
pub use sources::SourceSet;
