//! The document that shows a pass as a control-flow graph.

use unicode_width::UnicodeWidthStr;

use super::model::Document;
use super::row::{DocumentRow, Language, RowChange, RowTarget, TextRow};
use crate::correlate::change::find_previous_dump;
use crate::database::{Function, ItemRef, PassId};
use crate::ir::Body;
use crate::session::graph::{FlowGraph, GraphLayout, GraphOptions, GraphRowKind};
use crate::session::render::DisplayOptions;
use crate::syntax::Level;

/// The width of the blocks is that of this many rows, so that opening a graph does not parse the whole function.
const MEASURED_ROW_COUNT: usize = 120;
const MAX_STATEMENT_WIDTH: usize = 76;
/// The least width if some rows were not measured.
const ESTIMATED_STATEMENT_WIDTH: usize = 56;

impl Document {
    /// Builds the graph, with the changes from the previous pass if `is_diff`.
    ///
    /// Returns `None` unless `pass` has GIMPLE or RTL.
    pub fn from_graph(
        function: &Function,
        pass: PassId,
        is_diff: bool,
        options: &GraphOptions,
        display: DisplayOptions,
    ) -> Option<(Document, usize)> {
        let dump = function
            .get_dump(pass)
            .filter(|it| matches!(it.level, Level::Gimple | Level::Rtl) && !it.items.is_empty())?;
        let mut document = Document::new_for_pass(function, pass, display);
        document.dumps =
            [(pass, dump)].into_iter().chain(is_diff.then(|| find_previous_dump(function, pass)).flatten()).collect();
        let bodies: Vec<Body> =
            document.dumps.iter().map(|(pass, dump)| Body::new(function, *pass, dump.clone())).collect();
        let graph = match &bodies[..] {
            [after, before] => FlowGraph::from_change(before, after, display),
            _ => FlowGraph::build(function, pass, display)?,
        };
        document.status = match graph.summarize_changes() {
            changes if !changes.is_empty() => changes,
            _ if bodies.len() > 1 => "same blocks and edges".into(),
            _ if graph.nodes.iter().any(|node| node.is_inferred) => "graph, partly inferred".into(),
            _ => "graph".into(),
        };
        let document = document.with_layout(GraphLayout::new(graph.reduce(options)));
        let first_change = (0..document.len()).find(|&row| document.get_change(row) != RowChange::Same);
        Some((document, first_change.unwrap_or(0)))
    }

    /// Builds the rows of `graph`, which is that of `function` at `pass`, without changes.
    pub fn from_flow_graph(function: &Function, pass: PassId, graph: FlowGraph, display: DisplayOptions) -> Document {
        let dumps = function.get_dump(pass).map(|dump| (pass, dump)).into_iter().collect();
        Document { dumps, ..Document::new_for_pass(function, pass, display) }.with_layout(GraphLayout::new(graph))
    }

    fn with_layout(mut self, layout: GraphLayout) -> Document {
        for (index, row) in layout.rows.iter().enumerate() {
            let (node, change) = (&layout.graph.nodes[row.node], layout.get_change(index));
            let dump_index = u32::from(node.change == RowChange::Removed);
            if let GraphRowKind::Statement(item_id) = row.kind {
                self.rows.push(DocumentRow::from_item(dump_index, item_id, None, change));
                continue;
            }
            // A title selects the block's first statement, and an edge selects its branch.
            let is_header = row.kind == GraphRowKind::Header;
            let item_id = if is_header { node.statements.first() } else { node.statements.last() };
            let pass = self.dumps[dump_index as usize].0;
            let target = item_id.map(|&item_id| RowTarget { function: None, item: ItemRef { pass, item_id } });
            let language = if is_header { Language::Heading } else { Language::Plain };
            if is_header && dump_index == 0 {
                self.folded_items.extend(node.item_ranges.iter().map(|item_ids| (item_ids.clone(), index)));
            }
            self.push_text_row(TextRow { text: layout.format_label(index), language, term_bytes: 0, target }, change);
        }
        self.graph = Some(layout);
        let widths = (0..self.len().min(MEASURED_ROW_COUNT))
            .flat_map(|row| self.render_row(row).text().lines().map(UnicodeWidthStr::width).max());
        let estimate = (self.len() > MEASURED_ROW_COUNT).then_some(ESTIMATED_STATEMENT_WIDTH);
        let width = widths.chain(estimate).max().unwrap_or(0).min(MAX_STATEMENT_WIDTH);
        self.graph.iter_mut().for_each(|layout| layout.statement_width = width);
        self.with_metrics()
    }
}
