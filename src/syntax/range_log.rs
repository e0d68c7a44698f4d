//! The value ranges of SSA names that the range propagation passes log.

/// The last lines of the headings of the tables whose ranges hold wherever the name is used.
const TABLE_HEADINGS: [&str; 4] = [
    "Value ranges after VRP:",
    "Value ranges after Early VRP:",
    "Exported global range table:",
    "Non-varying global ranges:",
];

/// Whether a pass of this name may log ranges.
pub fn is_range_pass(pass_name: &str) -> bool {
    matches!(pass_name.trim_end_matches(|last: char| last.is_ascii_digit()), "evrp" | "vrp" | "dom")
}

/// Finds the last global range of the SSA name `name`, such as `int [0, 255]`. A range of one basic block is ignored.
pub fn find_logged_range<'t>(log: &'t str, name: &str) -> Option<&'t str> {
    let (mut range, mut table_row_count) = (None, None);
    for line in log.lines() {
        table_row_count = match table_row_count {
            _ if TABLE_HEADINGS.contains(&line) => Some(0),
            Some(0) if line.is_empty() || line.starts_with("====") && !line.contains(" BB ") => Some(0),
            Some(count) if line.contains(": ") => Some(count + 1),
            _ => None,
        };
        let entry = match line.strip_prefix("Global Exported: ") {
            Some(export) => export.split_once(" = "),
            None => line.split_once(": ").filter(|_| table_row_count.is_some()),
        };
        range = entry.filter(|(subject, _)| subject.trim_end() == name).map(|(_, range)| range).or(range);
    }
    range.map(|range| {
        range
            .split("  EQUIVALENCES")
            .next()
            .unwrap_or(range)
            .trim()
            .trim_prefix("[irange] ")
            .trim_prefix("[prange] ")
            .trim_prefix("[frange] ")
    })
}

/// Finds the range that the `-alias` modifier prints with a definition.
pub fn find_annotated_range(text: &str) -> Option<&str> {
    Some(text.split_once("# RANGE ")?.1.lines().next()?.trim_prefix("[irange] ").trim_prefix("[frange] "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_global_ranges_are_read() {
        let log = "Exported global range table:\n============================\n_1  : int [0, 63]\n\n\
                   =========== BB 2 ============\n_1 : int [0, 7]\n_2 : int [1, 1]\n\
                   Global Exported: _3 = [irange] int [0, 255] MASK 0xff\n";
        let ranges = ["_1", "_2", "_3"].map(|name| find_logged_range(log, name));
        assert_eq!(ranges, [Some("int [0, 63]"), None, Some("int [0, 255] MASK 0xff")]);
    }
}
