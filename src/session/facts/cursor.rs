//! Selects the subjects at the cursor.

use itertools::Itertools;

use super::combine::describe_combine_attempts;
use super::pseudo::describe_pseudo;
use super::section::FactSection;
use super::ssa_name::describe_ssa_name;
use crate::ir::Body;
use crate::syntax::Level;
use crate::text::Span;

/// The most operands that are described for a whole row.
const MAX_OPERAND_COUNT: usize = 4;

/// Describes the operand at `span` of an item, or without a `span` the item and its operands.
pub fn collect_facts(body: &Body, item_id: usize, span: Option<Span>) -> Vec<FactSection> {
    let is_selected = |operand: Span| span.is_none_or(|span| operand.contains(span));
    match body.dump().level {
        Level::Gimple => {
            let nodes = body.dump().get_statement(item_id).into_iter().flat_map(|statement| statement.iter_nodes());
            let names = nodes.filter(|node| is_selected(node.span)).filter_map(|node| body.symbols().as_ssa_name(node));
            names.unique().take(MAX_OPERAND_COUNT).map(|name| describe_ssa_name(body, name)).collect()
        }
        Level::Rtl => {
            let Some(insn) = body.dump().get_insn(item_id).filter(|insn| insn.kind.is_executable()) else {
                return Vec::new();
            };
            let registers =
                insn.iter_expressions().filter(|expr| is_selected(expr.span)).filter_map(|expr| expr.as_reg());
            let pseudos = registers.filter_map(|it| if it.name.is_some() { it.original } else { Some(it.number) });
            let pseudos =
                pseudos.unique().take(MAX_OPERAND_COUNT).filter_map(|it| describe_pseudo(body.function(), it));
            let attempts = insn
                .uid
                .filter(|_| span.is_none())
                .and_then(|uid| describe_combine_attempts(body.function(), body.pass(), uid));
            attempts.into_iter().chain(pseudos).collect()
        }
        Level::Generic | Level::Asm => Vec::new(),
    }
}
