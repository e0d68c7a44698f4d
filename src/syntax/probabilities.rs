//! Branch probabilities, in each notation that a dump has for them. All are percentages.

use std::ops::Range;

use super::edges::{get_text_of_items, iter_successor_comments, parse_successor_number};
use super::function_dump::FunctionDump;

/// The value of `REG_BR_PROB` that means 100% before GCC 8.
const OLD_NOTE_BASE: u32 = 10_000;
/// The same from GCC 8 on, where the low three bits hold the quality of the estimate.
const NOTE_BASE: u32 = 1 << 30;

/// Returns the block number and probability of each successor in the `;; succ:` comment that follows `item_ids`.
pub fn parse_successor_probabilities(dump: &FunctionDump, item_ids: Range<usize>) -> Vec<(u32, f64)> {
    let parse_line = |line: &str| {
        let probability = match line.split_once(" [")?.1.split([' ', ']']).next()? {
            "always" => 100.0,
            "never" => 0.0,
            percentage => percentage.strip_suffix('%')?.parse().ok()?,
        };
        Some((parse_successor_number(line)?, probability))
    };
    iter_successor_comments(get_text_of_items(dump, item_ids)).into_iter().flatten().filter_map(parse_line).collect()
}

/// Returns each `[12.50%]` of a GIMPLE `goto` or `switch`, in operand order.
pub fn parse_label_probabilities(statement: &str) -> Vec<f64> {
    let parse_suffix = |(end, _)| statement[..end].rsplit_once(" [")?.1.parse().ok();
    statement.match_indices("%]").filter_map(parse_suffix).collect()
}

/// Returns the probability that a jump insn is taken, from its `REG_BR_PROB` note.
pub fn parse_taken_probability(insn: &str) -> Option<f64> {
    let (_, note) = insn.split_once("REG_BR_PROB ")?;
    let value: u32 = note.trim_prefix("(const_int ").split([' ', '\n', ')']).next()?.parse().ok()?;
    let base = if (8..=OLD_NOTE_BASE).contains(&value) { OLD_NOTE_BASE } else { NOTE_BASE };
    Some(100.0 * f64::from(value) / f64::from(base))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn switch_has_a_probability_for_each_label() {
        let statement = "[a.c:3:1] switch (a_2(D)) <default: <L5> [75.00%], case 1: <L0> [25.00%]>";
        assert_eq!(parse_label_probabilities(statement), [75.0, 25.0]);
    }

    #[test]
    fn note_is_scaled_by_the_base_of_its_release() {
        for note in ["(int_list:REG_BR_PROB 268435456 (nil))", "(expr_list:REG_BR_PROB (const_int 2500 [0x9c4])"] {
            assert_eq!(parse_taken_probability(note), Some(25.0), "{note}");
        }
    }
}
