//! Assigns edges to the vertical lanes beside the blocks.

use std::collections::BTreeMap;

use crate::session::document::RowChange;

/// More lanes than this cannot be followed by eye. An edge without a lane still names its target.
const MAX_LANE_COUNT: usize = 12;

/// A vertical line. It carries one edge, or several that have the same source or the same target.
pub struct Wire {
    /// The rows at which it connects to a block, in ascending order. Never empty.
    pub rows: Vec<usize>,
    pub change: RowChange,
}

/// Wires that do not overlap, by their first row.
#[derive(Default)]
pub struct Lane(BTreeMap<usize, Wire>);

impl Wire {
    pub fn new(mut rows: Vec<usize>, change: RowChange) -> Wire {
        rows.sort_unstable();
        rows.dedup();
        Wire { rows, change }
    }

    pub fn get_first_row(&self) -> usize {
        self.rows[0]
    }

    pub fn get_last_row(&self) -> usize {
        self.rows[self.rows.len() - 1]
    }
}

impl Lane {
    /// Finds the last wire that overlaps the rows from `first_row` to `last_row`.
    pub fn find_wire(&self, first_row: usize, last_row: usize) -> Option<&Wire> {
        self.0.range(..=last_row).next_back().map(|(_, wire)| wire).filter(|wire| wire.get_last_row() >= first_row)
    }

    pub fn insert_wire(&mut self, wire: Wire) {
        self.0.insert(wire.get_first_row(), wire);
    }
}

/// Short wires get the inner lanes, so that nested edges do not cross. Wires that find no lane are dropped.
pub fn assign_lanes(mut wires: Vec<Wire>) -> Vec<Lane> {
    wires.sort_by_key(|wire| (wire.get_last_row() - wire.get_first_row(), wire.get_first_row()));
    let mut lanes: Vec<Lane> = Vec::new();
    for wire in wires {
        let is_free = |lane: &Lane| lane.find_wire(wire.get_first_row(), wire.get_last_row()).is_none();
        let index = lanes.iter().position(is_free).unwrap_or(lanes.len());
        if index < MAX_LANE_COUNT {
            lanes.resize_with(lanes.len().max(index + 1), Lane::default);
            lanes[index].insert_wire(wire);
        }
    }
    lanes
}
