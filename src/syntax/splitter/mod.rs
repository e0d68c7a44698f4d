//! Separates a function's code from the pass's log, and splits the code into items.
//!
//! This runs over every byte that is displayed or compared, so it inspects only the ends of lines and leaves the rest
//! to the grammars. All text inside a body becomes an item, valid or not, so corrupt code is never taken for log text.

mod asm;
mod body;
mod brackets;
mod classify;
mod insn_search;
mod lines;
mod location;
mod raw;
mod result;
mod rtl;
mod slim;
#[cfg(test)]
mod tests;
mod tree;

pub use insn_search::InsnSearch;
pub use lines::normalize_line_endings;
pub use location::{find_quoted_location, split_location};
pub use result::SplitResult;
pub use rtl::{find_first_note, is_last_insn};

use super::Level;

pub fn split_section(level: Level, text: &str) -> SplitResult {
    let mut result = SplitResult::default();
    if u32::try_from(text.len()).is_err() {
        result.add_diagnostic(0, "one function's section is larger than 4 GB");
        return result;
    }
    match level {
        Level::Generic | Level::Gimple if raw::is_graph(text) => raw::split_graph(text, &mut result),
        Level::Generic => tree::split_generic(text, &mut result),
        Level::Gimple => tree::split_gimple(text, &mut result),
        Level::Rtl => rtl::split_insns(text, &mut result),
        Level::Asm => asm::split_assembly(text, &mut result),
    }
    result
}

/// Finds an offset that no item of the section precedes, without splitting it. `None` unless it is known to have code.
pub fn find_code_start(level: Level, text: &str) -> Option<usize> {
    match level {
        Level::Gimple if !raw::is_graph(text) => tree::find_code_start(text),
        Level::Rtl => rtl::find_code_start(text),
        _ => None,
    }
}
