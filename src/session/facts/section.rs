//! A group of facts about one subject.

pub struct FactSection {
    pub heading: String,
    /// Each is a term and its text.
    pub entries: Vec<(String, String)>,
}

impl FactSection {
    pub(super) fn new(heading: String) -> FactSection {
        FactSection { heading, entries: Vec::new() }
    }

    pub(super) fn push_entry(&mut self, term: impl Into<String>, text: impl Into<String>) {
        self.entries.push((term.into(), text.into()));
    }
}
