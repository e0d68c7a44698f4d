//! One sentence on what each pass does.

use crate::database::Pass;

/// Each line has a comma-separated list of names, a colon, a space and their description. A name has a family where
/// that matters, and omits the number of the instance where all instances do the same.
const DESCRIPTIONS: &str = include_str!("passes.txt");

pub fn describe_pass(pass: &Pass) -> Option<&'static str> {
    let stem = pass.name.trim_end_matches(|last: char| last.is_ascii_digit());
    let find_description = |name: &str| {
        let mut lines = DESCRIPTIONS.lines().filter_map(|line| line.split_once(": "));
        lines.find(|(names, _)| names.split(", ").any(|known| known == name)).map(|(_, description)| description)
    };
    [&format!("{}:{stem}", pass.family), pass.name.as_str(), stem].into_iter().find_map(find_description)
}
