//! Text and JSON output for the non-interactive commands.

mod builds;
mod check;
mod diff;
mod digest;
mod dump;
mod findings;
mod functions;
mod graph;
mod grep;
mod history;
mod output;
mod passes;
mod run;
mod size;
mod table;
mod verification;
mod verification_json;

pub use builds::{BuildNames, Difference, DifferenceFormat};
pub use check::print_check_results;
pub use diff::DiffPrinter;
pub use digest::FindingsDigest;
pub use dump::print_dump;
pub use findings::FindingsReport;
pub use functions::{FunctionRecord, print_functions};
pub use graph::{print_graph_dot, print_graph_json, print_graph_text};
pub use grep::GrepReport;
pub use history::print_history;
pub use output::{CapturedOutput, Output, TextStyle, print_message, print_to_stderr};
pub use passes::print_passes;
pub use run::print_run_results;
pub use size::{Decision, SizeRecord, print_size_changes, print_sizes};
pub use table::{compute_column_width, format_count};
pub use verification::print_verification;
pub use verification_json::print_verification_json;
