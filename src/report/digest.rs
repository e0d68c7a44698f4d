//! The text of `explain` for whole units: findings grouped and ranked, then their counts.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::findings::{print_paragraph, quote_source_line};
use super::output::{Output, TextStyle};
use super::table::format_count;
use crate::session::{Finding, Function, Kind, Rank, render_summary, render_title};
use crate::text::Location;

const MAX_OCCURRENCES: usize = 3;
/// The limit for each kind within a rank. What may change behavior, and every libcall, is always listed.
const MAX_GROUPS: usize = 8;

/// Holds a bounded number of occurrences for each group, and no handle, so that it outlives the dumps.
#[derive(Default, Serialize, Deserialize)]
pub struct FindingsDigest {
    /// By rank and kind, and then by title.
    groups: BTreeMap<Rank, BTreeMap<Kind, FxHashMap<String, FindingGroup>>>,
    function_count: usize,
}

#[derive(Serialize, Deserialize)]
struct FindingGroup {
    /// The position of the first finding among those of its rank and kind.
    order: usize,
    title: String,
    summary: String,
    count: usize,
    /// The distinct source lines.
    occurrences: Vec<Occurrence>,
}

#[derive(Serialize, Deserialize)]
struct Occurrence {
    function_key: String,
    /// The line or the unit, and the function's name.
    position: String,
    source_line: String,
    finding_count: usize,
}

impl FindingsDigest {
    pub fn add_findings(&mut self, function: &Function, findings: &[Finding]) {
        self.function_count += usize::from(!findings.is_empty());
        for finding in findings {
            let location = finding.location.as_ref().map(|location| Location { column: None, ..location.clone() });
            let (title, rank, kind) = (render_title(finding), Rank::from_finding(finding), finding.kind());
            // Each of these has its own sentence. The folds of an unrolled loop all have the same line.
            let is_local = rank == Rank::Behavior || kind == Kind::Spill;
            let key = match &location {
                Some(location) if kind == Kind::Fold => location.to_string(),
                location if is_local => {
                    format!("{title} {}", location.as_ref().map_or(function.key().into(), ToString::to_string))
                }
                _ => title.clone(),
            };
            let groups = self.groups.entry(rank).or_default().entry(kind).or_default();
            let order = groups.len();
            let create_group =
                || FindingGroup { order, title, summary: render_summary(finding), count: 0, occurrences: Vec::new() };
            let group = groups.entry(key).or_insert_with(create_group);
            group.count += 1;
            group.add_occurrence(Occurrence::new(function, location.as_ref()));
        }
    }

    /// Adds the findings of later units.
    pub fn merge(&mut self, next: FindingsDigest) {
        self.function_count += next.function_count;
        for (rank, kinds) in next.groups {
            for (kind, next_groups) in kinds {
                let groups = self.groups.entry(rank).or_default().entry(kind).or_default();
                for (key, next_group) in next_groups.into_iter().sorted_by_key(|(_, group)| group.order) {
                    if let Some(group) = groups.get_mut(&key) {
                        group.count += next_group.count;
                        next_group.occurrences.into_iter().for_each(|occurrence| group.add_occurrence(occurrence));
                    } else {
                        groups.insert(key, FindingGroup { order: groups.len(), ..next_group });
                    }
                }
            }
        }
    }

    fn iter_groups(&self) -> impl Iterator<Item = (Rank, Kind, &FxHashMap<String, FindingGroup>)> {
        self.groups.iter().flat_map(|(&rank, kinds)| kinds.iter().map(move |(&kind, groups)| (rank, kind, groups)))
    }

    /// `is_unabridged` lists every group.
    pub fn print(&self, out: &mut Output, is_unabridged: bool) -> io::Result<()> {
        let mut previous_rank = None;
        for (rank, kind, groups) in self.iter_groups().filter(|(rank, ..)| *rank != Rank::Refuted) {
            if previous_rank.replace(rank) != Some(rank) {
                out.write_line(&[(TextStyle::Heading, render_heading(rank))])?;
            }
            let is_complete = is_unabridged || rank == Rank::Behavior || kind == Kind::Libcall;
            let mut groups = groups.values().sorted_by_key(|group| (Reverse(group.count), group.order));
            groups
                .by_ref()
                .take(if is_complete { usize::MAX } else { MAX_GROUPS })
                .try_for_each(|group| group.print(out, rank, kind))?;
            match groups.map(|group| group.count).sum() {
                0usize => {}
                count => {
                    out.write_line(&[(TextStyle::Dim, &format!("  and {count} more; --kind {kind} lists them"))])?
                }
            }
            out.write_plain("\n")?;
        }
        self.print_counts(out)
    }

    fn print_counts(&self, out: &mut Output) -> io::Result<()> {
        let counts =
            self.iter_groups().map(|(_, kind, groups)| (kind, groups.values().map(|group| group.count).sum::<usize>()));
        let counts = counts.into_grouping_map().sum();
        let total: usize = counts.values().sum();
        if total == 0 {
            return Ok(());
        }
        let by_kind = counts.into_iter().sorted().map(|(kind, count)| format!("{count} {kind}")).join(", ");
        let [findings, functions] = [format_count(total, "finding"), format_count(self.function_count, "function")];
        out.write_line(&[(TextStyle::Heading, &format!("{findings} in {functions}: ")), (TextStyle::Plain, &by_kind)])?;
        out.write_line(&[(
            TextStyle::Dim,
            "--all, -f FUNCTION and --line FILE:N print each finding with its statements and insns",
        )])
    }
}

impl Occurrence {
    fn new(function: &Function, location: Option<&Location>) -> Occurrence {
        let position = location.map_or_else(|| function.unit().name().to_owned(), ToString::to_string);
        Occurrence {
            function_key: function.key().to_owned(),
            position: format!("{position} in {}", function.name()),
            source_line: location.map_or_default(|location| quote_source_line(function, location)),
            finding_count: 1,
        }
    }
}

impl FindingGroup {
    fn add_occurrence(&mut self, occurrence: Occurrence) {
        let is_same =
            |it: &Occurrence| it.position == occurrence.position && it.function_key == occurrence.function_key;
        match self.occurrences.iter().position(is_same) {
            Some(index) => self.occurrences[index].finding_count += occurrence.finding_count,
            None if self.occurrences.len() < MAX_OCCURRENCES => self.occurrences.push(occurrence),
            None => {}
        }
    }

    fn print(&self, out: &mut Output, rank: Rank, kind: Kind) -> io::Result<()> {
        let repeats = match (self.count - 1, kind) {
            (0, _) => String::new(),
            (other_count, Kind::Fold) => format!("  and {other_count} more on its line"),
            _ => format!("  ×{}", self.count),
        };
        out.write_line(&[
            (TextStyle::Name, &format!("  {kind}  ")),
            (TextStyle::Heading, &self.title),
            (TextStyle::Dim, &repeats),
        ])?;
        // The sentence of a lower rank names passes and instructions, which differ within a group.
        if rank <= Rank::Cost || self.count == 1 {
            print_paragraph(out, TextStyle::Plain, &self.summary)?;
        }
        for Occurrence { position, source_line, .. } in &self.occurrences {
            out.write_line(&[(TextStyle::Dim, &format!("      {position}  ")), (TextStyle::Plain, source_line)])?;
        }
        match self.count - self.occurrences.iter().map(|occurrence| occurrence.finding_count).sum::<usize>() {
            0 => Ok(()),
            omitted_count => out.write_line(&[(TextStyle::Dim, &format!("      and {omitted_count} more"))]),
        }
    }
}

fn render_heading(rank: Rank) -> &'static str {
    match rank {
        Rank::Refuted => "Refuted",
        Rank::Behavior => "May change behavior",
        Rank::Cost => "Calls and spills that the source does not show",
        Rank::Decision => "Optimization decisions",
        Rank::Surviving => "Arithmetic in the generated code",
        Rank::UnknownSurvival => "Arithmetic that may or may not be in the generated code",
        Rank::Free => "Arithmetic that has no instruction of its own",
    }
}
