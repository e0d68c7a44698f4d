//! What GCC states about a function's stack frame outside its insns.

/// A line of the `reload` dump such as `Can eliminate 16 to 7 (offset=32, prev_offset=0)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Elimination {
    pub from: u32,
    pub to: u32,
    /// Register `from` equals register `to` plus this, once the prologue has run.
    pub offset: i64,
    pub is_possible: bool,
}

/// Returns the last state of each elimination in a function's `reload` dump.
pub fn parse_eliminations(log: &str) -> Vec<Elimination> {
    let mut table: Vec<Elimination> = Vec::new();
    for latest in log.lines().filter_map(parse_elimination) {
        table.retain(|earlier| (earlier.from, earlier.to) != (latest.from, latest.to));
        table.push(latest);
    }
    table
}

fn parse_elimination(line: &str) -> Option<Elimination> {
    let (negation, rest) = line.strip_prefix("Can")?.split_once(" eliminate ")?;
    let (from, rest) = rest.split_once(" to ")?;
    let (to, rest) = rest.split_once(" (offset=")?;
    let offset = rest.split_once(',')?.0.parse::<i32>().ok()?.into();
    Some(Elimination { from: from.parse().ok()?, to: to.parse().ok()?, offset, is_possible: negation.is_empty() })
}

/// Returns the number after `key` in a comment of a function's assembly, such as `@ args = 4, pretend = 16, frame = 8`.
pub fn find_frame_comment_value(assembly: &str, key: &str) -> Option<u32> {
    assembly.split_once(&format!(", {key} = "))?.1.split([',', '\r', '\n']).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_line_for_an_elimination_counts() {
        let log = "Can eliminate 16 to 7 (offset=8, prev_offset=0)\nCan't eliminate 16 to 7 (offset=-4, prev_offset=8)";
        assert_eq!(parse_eliminations(log), [Elimination { from: 16, to: 7, offset: -4, is_possible: false }]);
    }
}
