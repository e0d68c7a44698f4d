//! Reads the constants that the propagation and value numbering passes log under `-details`.

use memchr::memmem;

use super::words::find_assignment_target;

/// How many lines may separate `Folding statement:` from its `Folds to:`.
const MAX_ENTRY_LINES: usize = 4;

/// Yields the target of each logged statement that folds to an integer, with that integer.
pub fn iter_logged_constants(log: &str) -> impl Iterator<Item = (&str, i128)> {
    // Queued stmt for removal.  Folds to: 50
    let propagated = iter_occurrences(log, "Folds to: ").filter_map(|(before, value)| {
        let mut earlier_lines = before.lines().rev().skip(1).take(MAX_ENTRY_LINES);
        let header = earlier_lines.find_map(|line| line.strip_prefix("Folding "))?;
        Some((find_assignment_target(header.strip_prefix("statement: ")?)?, value.parse().ok()?))
    });
    // Replaced _1 * _2 with 12 in all uses of a_6 = _1 * _2;
    let value_numbered = iter_occurrences(log, " in all uses of ").filter_map(|(before, statement)| {
        let (_, value) = before.lines().next_back()?.rsplit_once(" with ")?;
        Some((find_assignment_target(statement)?, value.parse().ok()?))
    });
    propagated.chain(value_numbered)
}

/// Finds the value in `Folding predicate CONDITION to 0`.
pub fn find_folded_predicate(log: &str, condition: &str) -> Option<bool> {
    let mut entries = iter_occurrences(log, "Folding predicate ");
    entries.find_map(|(_, entry)| Some(entry.strip_prefix(condition)?.strip_prefix(" to ")?.parse::<u8>().ok()? != 0))
}

/// Yields the text before each occurrence of `phrase`, and the rest of the line after it.
fn iter_occurrences<'t>(log: &'t str, phrase: &'static str) -> impl Iterator<Item = (&'t str, &'t str)> {
    memmem::find_iter(log.as_bytes(), phrase)
        .map(move |offset| (&log[..offset], log[offset + phrase.len()..].lines().next().unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_bit_masks_and_copies_are_not_constants() {
        let log = "Lattice value changed to CONSTANT 0x2 (0xfffffff8)\nFolding statement: m_9 = k_8 + 8;\n\
                   Queued stmt for removal.  Folds to: 50\nFolding statement: _3 = x_1;\n\
                   Queued stmt for removal.  Folds to: x_1\nReplaced _1 * _2 with 12 in all uses of a_6 = _1 * _2;\n";
        assert_eq!(Vec::from_iter(iter_logged_constants(log)), [("m_9", 50), ("a_6", 12)]);
    }

    #[test]
    fn the_value_of_a_phi_is_not_attributed_to_the_previous_statement() {
        let log = "Folding statement: _3 = x_1 + 1;\nNot folded\nFolding PHI node: r_2 = PHI <10(3)>\n\
                   Queued PHI for removal.  Folds to: 10\n";
        assert_eq!(iter_logged_constants(log).next(), None);
    }
}
