use crate::database::ItemRef;
use crate::findings::context::DetectorContext;
use crate::findings::facts::{LoopOperation, LoopPosition, LoopVerdict};
use crate::findings::statements::locate_statement;
use crate::ir::Body;
use crate::text::Location;

/// A verdict of one pass, before the copies of a loop are merged.
pub struct LocatedVerdict {
    pub verdict: LoopVerdict,
    pub location: Option<Location>,
    /// The exit test of each copy of the loop, or the recursive call.
    pub statements: Vec<ItemRef>,
    pub is_recorded: bool,
}

impl LocatedVerdict {
    pub fn from_log(
        op: LoopOperation,
        applied: bool,
        reason: Option<&str>,
        location: Option<Location>,
    ) -> LocatedVerdict {
        let verdict = LoopVerdict { op, applied, reason: reason.map(str::to_owned), position: LoopPosition::SameLine };
        LocatedVerdict { verdict, location, statements: Vec::new(), is_recorded: true }
    }

    /// Creates an inferred verdict at the statement `item_id` of `body`.
    pub fn from_statement(
        context: &DetectorContext,
        op: LoopOperation,
        applied: bool,
        (body, item_id): (&Body, Option<usize>),
    ) -> LocatedVerdict {
        LocatedVerdict {
            verdict: LoopVerdict { op, applied, reason: None, position: LoopPosition::SameLine },
            location: item_id.and_then(|item_id| locate_statement(context, body, item_id)),
            statements: item_id.iter().map(|&item_id| body.to_item_ref(item_id)).collect(),
            is_recorded: false,
        }
    }
}
