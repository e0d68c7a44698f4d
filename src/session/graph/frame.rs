//! Draws the borders and wires on both sides of one line of a graph.

use std::iter::repeat_n;

use super::lanes::{Lane, Wire};
use super::layout::{GraphLayout, GraphRowKind, Route};
use crate::session::document::RowChange;

/// The lanes on the right take at most this fraction of the width.
const LANE_WIDTH_DIVISOR: usize = 5;
/// Leaves room for the title of a block and the labels of its edges.
const MIN_STATEMENT_WIDTH: usize = 34;

/// What a cell belongs to, which selects its color.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameRole {
    Plain,
    BackEdge,
    /// The block with the cursor, or one of its edges.
    Selected,
    Added,
    Removed,
}

pub type FrameCell = (char, FrameRole);

#[derive(Clone, Copy)]
pub struct FrameRequest {
    pub row: usize,
    /// False for the further lines of a statement that wraps.
    pub is_first_line: bool,
    /// The columns that the whole graph may use.
    pub width: usize,
    /// The columns that the row's text occupies on this line.
    pub text_width: usize,
    pub cursor_row: Option<usize>,
}

/// The lanes on the right that fit a given width.
struct LaneColumns {
    lane_count: usize,
    /// The distance between two lanes.
    pitch: usize,
}

impl LaneColumns {
    /// Includes one column for the arrowheads.
    fn width(&self) -> usize {
        (self.lane_count * self.pitch + 2 - self.pitch).max(1)
    }
}

impl GraphLayout {
    /// Returns the first column of the text of `row`, and the most columns that it may occupy.
    pub fn measure_text(&self, row: usize, width: usize) -> (usize, usize) {
        let (row, indented_depth) = (self.rows[row], self.left_lanes.len());
        let start = if row.is_statement() { 2 * self.get_indentation(row.node) + 2 } else { 2 * indented_depth + 4 };
        let preferred_end = 2 * indented_depth + 2 + self.statement_width.max(MIN_STATEMENT_WIDTH);
        let end = width.saturating_sub(self.fit_lanes(width).width() + 2).min(preferred_end);
        (start, end.saturating_sub(start))
    }

    fn fit_lanes(&self, width: usize) -> LaneColumns {
        let (max_width, lane_count) = (width / LANE_WIDTH_DIVISOR, self.right_lanes.len());
        LaneColumns { lane_count: lane_count.min(max_width), pitch: if 2 * lane_count <= max_width { 2 } else { 1 } }
    }

    /// Returns the cells before and after the text of one line.
    pub fn render_frame(&self, request: FrameRequest) -> [Vec<FrameCell>; 2] {
        let painter = FramePainter { layout: self, request };
        [painter.render_left(), painter.render_right()].map(|cells| cells.into_iter().map(dash_removed_cell).collect())
    }
}

struct FramePainter<'l> {
    layout: &'l GraphLayout,
    request: FrameRequest,
}

impl FramePainter<'_> {
    fn get_node(&self) -> usize {
        self.layout.rows[self.request.row].node
    }

    fn get_kind(&self) -> GraphRowKind {
        self.layout.rows[self.request.row].kind
    }

    /// Finds the edge on `route` that leaves this row or, for a header, enters it.
    fn find_edge(&self, route: Route) -> Option<usize> {
        let has_route = |&edge: &usize| self.layout.routes[edge] == route;
        match self.get_kind() {
            GraphRowKind::Header => self.layout.iter_incoming_edges(self.get_node()).find(has_route),
            _ => self.layout.rows[self.request.row].get_edge().filter(has_route),
        }
    }

    /// `rows` are those that the block or edge touches.
    fn choose_role(&self, change: RowChange, rows: &[usize], default_role: FrameRole) -> FrameRole {
        let selected =
            self.request.cursor_row.map_or(0..0, |row| self.layout.get_node_rows(self.layout.rows[row].node));
        let first_candidate = rows.get(rows.partition_point(|&row| row < selected.start));
        match change {
            RowChange::Added => FrameRole::Added,
            RowChange::Removed => FrameRole::Removed,
            RowChange::Same if first_candidate.is_some_and(|row| selected.contains(row)) => FrameRole::Selected,
            RowChange::Same => default_role,
        }
    }

    fn get_border_role(&self) -> FrameRole {
        self.choose_role(self.layout.graph.nodes[self.get_node()].change, &[self.request.row], FrameRole::Plain)
    }

    /// Selects the character of one side of the block. `corners` are its top, middle and bottom.
    fn render_border(&self, corners: [char; 3], route: Route) -> FrameCell {
        let symbol = match (self.get_kind(), self.find_edge(route)) {
            (GraphRowKind::Statement(_), _) => '│',
            (GraphRowKind::Header, _) => corners[0],
            (GraphRowKind::Edge(_), None) => corners[1],
            (GraphRowKind::Footer(_), None) => corners[2],
            (GraphRowKind::Edge(_), Some(_)) => '┼',
            (GraphRowKind::Footer(_), Some(_)) => '┴',
        };
        (symbol, self.get_border_role())
    }

    fn render_left(&self) -> Vec<FrameCell> {
        let (layout, role) = (self.layout, self.get_border_role());
        let lanes = &layout.left_lanes[..layout.get_indentation(self.get_node())];
        let mut cells = self.render_lanes(lanes.iter().rev(), 2, FrameRole::BackEdge);
        cells.iter_mut().for_each(|(symbol, _)| *symbol = mirror_symbol(*symbol));
        cells.reverse();
        cells.push(self.render_border(['╭', '├', '╰'], Route::Left));
        if !layout.rows[self.request.row].is_statement() {
            cells.resize(2 * layout.left_lanes.len() + 2, ('─', role));
            cells.push(self.find_edge(Route::Down).map_or(('─', role), |edge| self.render_connector(edge)));
        }
        cells.push((self.get_padding_symbol(), role));
        cells
    }

    /// One end of an edge between adjacent blocks.
    fn render_connector(&self, edge: usize) -> FrameCell {
        let row = self.layout.get_edge_row(edge);
        let role = self.choose_role(self.layout.graph.edges[edge].change, &[row, row + 1], FrameRole::Plain);
        (if row == self.request.row { '┬' } else { '▼' }, role)
    }

    fn get_padding_symbol(&self) -> char {
        if self.request.text_width == 0 && !self.layout.rows[self.request.row].is_statement() { '─' } else { ' ' }
    }

    fn render_right(&self) -> Vec<FrameCell> {
        let (layout, FrameRequest { row, width, text_width, .. }) = (self.layout, self.request);
        let (role, fill) = (self.get_border_role(), if layout.rows[row].is_statement() { ' ' } else { '─' });
        let mut cells = vec![(self.get_padding_symbol(), role)];
        cells.extend(repeat_n((fill, role), layout.measure_text(row, width).1.saturating_sub(text_width)));
        cells.push(self.render_border(['╮', '┤', '╯'], Route::Right));

        let columns = layout.fit_lanes(width);
        let mut lane_cells =
            self.render_lanes(layout.right_lanes.iter().take(columns.lane_count), columns.pitch, FrameRole::Plain);
        lane_cells.resize(lane_cells.len().max(1), (' ', role));
        // An edge whose lane is not drawn keeps its ends.
        if let Some(edge) = self.find_edge(Route::Right).filter(|_| lane_cells[0].0 == ' ') {
            let symbol = match layout.find_target_row(edge).map(|target_row| target_row.cmp(&row)) {
                Some(std::cmp::Ordering::Less) => '↑',
                Some(std::cmp::Ordering::Greater) => '↓',
                _ => '◂',
            };
            lane_cells[0] = (symbol, self.choose_role(layout.graph.edges[edge].change, &[row], FrameRole::Plain));
        }
        cells.extend(lane_cells);
        cells
    }

    /// Draws `lanes` as if they were on the right, from the block outward.
    fn render_lanes<'l>(&self, lanes: impl Iterator<Item = &'l Lane>, pitch: usize, role: FrameRole) -> Vec<FrameCell> {
        let FrameRequest { row, is_first_line, .. } = self.request;
        let wires: Vec<Option<&Wire>> = lanes.map(|lane| lane.find_wire(row, row)).collect();
        let is_connected = |wire: &&Wire| is_first_line && wire.rows.binary_search(&row).is_ok();
        let get_role = |wire: &Wire| self.choose_role(wire.change, &wire.rows, role);
        // The horizontal line that reaches the lane at `index` from the block.
        let render_gap = |index: usize| {
            let connected = wires[index..].iter().flatten().copied().filter(is_connected);
            connected.min_by_key(|wire| wire.change == RowChange::Removed).map_or((' ', role), |it| ('─', get_role(it)))
        };
        let mut cells = Vec::new();
        for (index, wire) in wires.iter().enumerate() {
            cells.extend((index == 0 || pitch > 1).then(|| render_gap(index)));
            cells.push(match wire {
                Some(wire) if is_connected(wire) => {
                    let continues = render_gap(index + 1).0 != ' ';
                    let symbols = if continues { ['┬', '┼', '┴'] } else { ['╮', '┤', '╯'] };
                    let position = usize::from(row > wire.get_first_row()) + usize::from(row == wire.get_last_row());
                    (symbols[position], get_role(wire))
                }
                Some(wire) => ('│', get_role(wire)),
                None => render_gap(index),
            });
        }
        if let (GraphRowKind::Header, Some((symbol @ '─', _))) = (self.get_kind(), cells.first_mut()) {
            *symbol = '◂';
        }
        cells
    }
}

/// What the pass removed is dashed and has no arrowhead, so that it differs from the other lines without color.
fn dash_removed_cell((symbol, role): FrameCell) -> FrameCell {
    let symbol = match symbol {
        _ if role != FrameRole::Removed => symbol,
        '│' => '┆',
        '─' => '┄',
        '◂' | '▸' | '▼' | '↑' | '↓' => '×',
        _ => symbol,
    };
    (symbol, role)
}

fn mirror_symbol(symbol: char) -> char {
    match symbol {
        '╮' => '╭',
        '╯' => '╰',
        '┤' => '├',
        '◂' => '▸',
        _ => symbol,
    }
}
