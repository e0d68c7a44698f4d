//! Resolves the selection to its counterparts in a document.

use itertools::Itertools;

use super::inlined::{find_call_locations, find_inlined_items};
use super::sites::find_sites_at_pass;
use super::source_span::locate_in_source;
use crate::correlate::Link;
use crate::correlate::Links;
use crate::database::{Function, Unit};
use crate::findings::Finding;
use crate::ir::Evidence;
use crate::session::document::{Document, Selection};
use crate::session::facade::Session;
use crate::syntax::Level;
use crate::text::{InternedStr, Location, Span};

/// A counterpart of the selection.
#[derive(Clone, Copy, Debug)]
pub struct LinkedRow {
    pub row: usize,
    /// A span of the row's item or source line.
    pub span: Option<Span>,
    pub is_recorded: bool,
}

pub enum LinkResolution {
    /// Sorted by row.
    Rows(Vec<LinkedRow>),
    /// The selection originates in a source file other than the document's.
    OtherFile(InternedStr),
}

impl Session {
    pub fn resolve_selection(
        &self,
        function: &Function,
        selection: &Selection,
        findings: &[Finding],
        document: &Document,
    ) -> LinkResolution {
        let Some((_, pass)) = document.get_function_and_pass() else {
            let origin = self.find_selection_origin(function, selection, findings);
            let is_item = matches!(selection, Selection::Item(..));
            let calls = origin
                .iter()
                .filter(|_| is_item)
                .flat_map(|(origin, _)| find_call_locations(function, findings, origin));
            let call_rows = calls.filter_map(|call| {
                match resolve_in_source(function.unit(), Some((call.clone(), Evidence::Inferred)), document) {
                    LinkResolution::Rows(rows) => rows.into_iter().next(),
                    LinkResolution::OtherFile(_) => None,
                }
            });
            let call_rows = call_rows.collect_vec();
            return match resolve_in_source(function.unit(), origin, document) {
                LinkResolution::Rows(rows) => {
                    LinkResolution::Rows(rows.into_iter().chain(call_rows).sorted_by_key(|it| it.row).collect())
                }
                other_file => other_file,
            };
        };
        let links = Links::get(function);
        let counterparts = match selection {
            Selection::Nothing => Vec::new(),
            Selection::Item(item, _) if item.pass == pass || document.find_row(*item).is_some() => {
                let selected = document.find_row(*item).map(|row| LinkedRow { row, span: None, is_recorded: true });
                return LinkResolution::Rows(selected.into_iter().collect());
            }
            Selection::Item(item, span) => links.find_counterparts(*item, *span, pass),
            Selection::Source(location) => {
                [links.find_items_at(location, pass), find_inlined_items(function, findings, location, pass)].concat()
            }
            Selection::Finding(index) => findings
                .get(*index)
                .into_iter()
                .flat_map(|finding| find_sites_at_pass(&links, function, finding, pass))
                .map(|(site, evidence)| Link { item: site.item, span: site.span, evidence })
                .collect(),
        };
        let is_whole_row =
            matches!(selection, Selection::Item(_, None) | Selection::Source(Location { column: None, .. }));
        let keeps_spans = !is_whole_row || document.get_level() == Some(Level::Generic);
        let rows = document.map_items_to_rows();
        let to_row = |link: Link| {
            let (row, span) = ((*rows.get(link.item.item_id)?)?, link.span.filter(|_| keeps_spans));
            Some(LinkedRow { row, span, is_recorded: link.evidence == Evidence::Recorded })
        };
        let mut linked = counterparts.into_iter().filter_map(to_row).sorted_by_key(|linked| linked.row).collect_vec();
        // A parameter's declaration would scroll the pane away from the code that uses it.
        if linked.iter().any(|linked| document.is_code_row(linked.row)) {
            linked.retain(|linked| document.is_code_row(linked.row));
        }
        LinkResolution::Rows(linked)
    }

    fn find_selection_origin(
        &self,
        function: &Function,
        selection: &Selection,
        findings: &[Finding],
    ) -> Option<(Location, Evidence)> {
        match selection {
            Selection::Nothing => None,
            Selection::Item(item, span) => Links::get(function).find_token_origin(*item, *span),
            Selection::Source(location) => Some((Location { column: None, ..location.clone() }, Evidence::Recorded)),
            Selection::Finding(index) => Some((findings.get(*index)?.location.clone()?, Evidence::Recorded)),
        }
    }
}

fn resolve_in_source(unit: &Unit, origin: Option<(Location, Evidence)>, document: &Document) -> LinkResolution {
    let Some((location, evidence)) = origin else { return LinkResolution::Rows(Vec::new()) };
    match (document.get_source_file(), unit.resolve_source(&location.file)) {
        (Some((source, _)), Some(found)) if found.file.path != source.path => LinkResolution::OtherFile(location.file),
        (Some((source, _)), Some(found)) => {
            let (row, span) = locate_in_source(source, &location, true);
            let span = span.filter(|_| location.column.is_some());
            let is_recorded = evidence == Evidence::Recorded && found.status.is_trusted();
            LinkResolution::Rows(vec![LinkedRow { row, span, is_recorded }])
        }
        _ => LinkResolution::Rows(Vec::new()),
    }
}
