use super::expression::format_expression;
use crate::findings::context::DetectorContext;
use crate::findings::facts::{Removal, SourceOperation};
use crate::findings::statements::locate_statement;
use crate::ir::Body;
use crate::syntax::tree::Node;
use crate::text::Location;

/// A removal, at a statement of the dump before the pass.
pub struct DeletedStatement {
    pub item_id: usize,
    pub location: Option<Location>,
    pub removal: Removal,
}

/// Describes `node` of the statement `item_id`, for a finding at `finding_location`.
pub fn describe_operation(
    context: &DetectorContext,
    (body, item_id): (&Body, usize),
    node: &Node,
    finding_location: &Option<Location>,
) -> SourceOperation {
    let location = locate_statement(context, body, item_id);
    let file = location.as_ref().map(|location| location.file);
    SourceOperation {
        expression: format_expression(body, node),
        file: file.map(|file| file.as_str().into()),
        line: location.map(|location| location.line),
        is_in_other_file: file != finding_location.as_ref().map(|location| location.file),
    }
}
