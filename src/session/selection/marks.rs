//! Marks the rows of a document that belong to findings.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::inlined::{InlinedLines, load_inlined_lines};
use super::sites::{find_nearest_site_pass, find_sites_at_pass};
use super::source_span::locate_in_source;
use crate::cache::{run_in_cache_scope, sweep_cache_scope};
use crate::correlate::Links;
use crate::database::{Function, PassId};
use crate::findings::render::render_role;
use crate::findings::{DetectorContext, Finding, Kind, list_lines_without_code};
use crate::session::document::Document;
use crate::session::facade::Session;
use crate::text::{SourceFile, Span};

#[derive(Clone, Debug)]
pub struct FindingMark {
    /// An index into the function's findings.
    pub finding: usize,
    pub span: Option<Span>,
    pub role: Option<String>,
}

#[derive(Default)]
pub struct FindingMarks {
    pub by_row: FxHashMap<usize, Vec<FindingMark>>,
    /// The rows of a source file from which the function has no code.
    pub rows_without_code: FxHashSet<usize>,
    /// Held so that no cursor move has to build the link tables again.
    _links: Option<Arc<Links>>,
    /// Loaded ahead and held for a source file, so that no cursor move waits for the callees to be read.
    inlined_lines: Vec<Arc<InlinedLines>>,
}

impl Session {
    /// Returns the marks of each of `documents`. They are computed together, because they need the same dumps.
    pub fn compute_finding_marks(
        &self,
        function: &Function,
        findings: &[Finding],
        documents: &[&Document],
        is_cancelled: &dyn Fn() -> bool,
    ) -> Vec<FindingMarks> {
        let start_marks = |document: &&Document| {
            let mut marks = FindingMarks { _links: Some(Links::get(function)), ..FindingMarks::default() };
            if let Some((source, _)) = document.get_source_file() {
                marks.mark_source(function, findings, source);
                marks.inlined_lines = load_inlined_lines(function, findings).take_while(|_| !is_cancelled()).collect();
            }
            marks
        };
        let mut marks = documents.iter().map(start_marks).collect_vec();
        let dumps = documents.iter().zip(&mut marks).filter_map(|(document, marks)| {
            Some(MarkedDump { pass: document.get_function_and_pass()?.1, rows: document.map_items_to_rows(), marks })
        });
        mark_dumps(function, findings, &mut dumps.collect_vec(), is_cancelled);
        marks
    }
}

struct MarkedDump<'m> {
    pass: PassId,
    /// Indexed by item ID.
    rows: Vec<Option<usize>>,
    marks: &'m mut FindingMarks,
}

/// Takes the findings in the order of the passes that have their sites. Each of those dumps is then read once, and at
/// most two are in memory.
fn mark_dumps(function: &Function, findings: &[Finding], dumps: &mut [MarkedDump], is_cancelled: &dyn Fn() -> bool) {
    let links = Links::get(function);
    let tasks = (0..dumps.len()).cartesian_product(0..findings.len()).filter_map(|(dump, finding)| {
        Some((find_nearest_site_pass(function.unit(), &findings[finding], dumps[dump].pass)?, (dump, finding)))
    });
    let groups = BTreeMap::from_iter(tasks.into_group_map());
    run_in_cache_scope(|| {
        // The next dump repeats most of its statements, whose syntax a full cache would evict.
        let mut _previous_dump = None;
        for (site_pass, tasks) in groups.into_iter().take_while(|_| !is_cancelled()) {
            for (dump, finding) in tasks.into_iter().take_while(|_| !is_cancelled()) {
                let MarkedDump { pass, rows, marks } = &mut dumps[dump];
                for (site, _) in find_sites_at_pass(&links, function, &findings[finding], *pass) {
                    if let Some(&Some(row)) = rows.get(site.item.item_id) {
                        let mark = FindingMark { finding, span: site.span, role: site.role.map(render_role) };
                        marks.by_row.entry(row).or_default().push(mark);
                    }
                }
            }
            _previous_dump = function.get_dump(site_pass);
            sweep_cache_scope();
        }
    });
    let rows = dumps.iter_mut().flat_map(|dump| dump.marks.by_row.values_mut());
    rows.for_each(|marks| marks.sort_by_key(|mark| mark.finding));
}

impl FindingMarks {
    fn mark_source(&mut self, function: &Function, findings: &[Finding], source: &SourceFile) {
        let (links, unit) = (Links::get(function), function.unit());
        for (index, finding) in findings.iter().enumerate() {
            if let Some(location) = &finding.location
                && unit.resolve_source(&location.file).is_some_and(|found| found.file.path == source.path)
            {
                let (row, span) = locate_in_source(source, location, finding.kind() == Kind::Conversion);
                self.by_row.entry(row).or_default().push(FindingMark { finding: index, span, role: None });
            }
        }
        let lines = list_lines_without_code(&DetectorContext::new(function, &links), findings).into_iter();
        let shown = lines.filter(|line| unit.find_source(&line.file).is_some_and(|found| found.path == source.path));
        self.rows_without_code.extend(shown.map(|line| locate_in_source(source, &line, false).0));
    }
}
