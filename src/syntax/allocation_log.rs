//! What the `ira` and `reload` dumps state about spilled pseudos, read without parsing their insns.

use rustc_hash::FxHashMap;

/// The `MEM_EXPR` of every spill slot.
pub const SPILL_SLOT_NAME: &str = "%sfp";

/// Lists the pseudos that LRA put in stack slots. One that LRA split off another is listed as that other.
pub fn list_spilled_pseudos(reload_log: &str) -> Vec<u32> {
    let (mut originals, mut pseudos) = (FxHashMap::<u32, u32>::default(), Vec::new());
    for line in reload_log.lines().map(str::trim_start) {
        if let Some(rest) = line.strip_prefix("Creating newreg=") {
            let Some((new, old)) = rest.split_once(" from oldreg=") else { continue };
            let Some((new, old)) = Option::zip(split_number(new), split_number(old)) else { continue };
            originals.insert(new.0, originals.get(&old.0).copied().unwrap_or(old.0));
        } else if let Some((_, numbers)) = line.strip_prefix("Slot ").and_then(|rest| rest.split_once("):")) {
            let numbers = numbers.split_whitespace().filter_map(|number| number.parse().ok());
            pseudos.extend(numbers.map(|number| originals.get(&number).copied().unwrap_or(number)));
        }
    }
    pseudos
}

/// Yields the number and the variable of each `(reg/v:SI 89 [ name ])` in `rtl`.
pub fn iter_variable_pseudos(rtl: &str) -> impl Iterator<Item = (u32, &str)> {
    memchr::memmem::find_iter(rtl.as_bytes(), "(reg/v").filter_map(|offset| {
        let (number, rest) = split_number(rtl[offset..].split_once(' ')?.1)?;
        Some((number, rest.strip_prefix(" [ ")?.split([' ', '+']).next()?))
    })
}

fn split_number(text: &str) -> Option<(u32, &str)> {
    let rest = text.trim_start_matches(|digit: char| digit.is_ascii_digit());
    Some((text[..text.len() - rest.len()].parse().ok()?, rest))
}
