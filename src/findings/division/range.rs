//! What the last GIMPLE shows about the sign of a dividend.
//!
//! For a dividend whose top bit is clear, GCC emits the cheaper of the signed and the unsigned code. No dump states
//! that range, so it is derived again from the definitions and the conditions that lead to the division.

use crate::findings::context::DetectorContext;
use crate::findings::facts::Assumption;
use crate::findings::recognize::GimpleOperation;
use crate::findings::removal::compute_interval;
use crate::ir::BlockId;
use crate::syntax::Level;
use crate::syntax::words::iter_words;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TopBit {
    Clear,
    /// A caller can pass any value.
    Unconstrained,
    Unknown,
}

pub fn analyze_dividend(context: &DetectorContext, statement: &GimpleOperation) -> TopBit {
    let analyze = || {
        let (body, ty) = (context.get_body(statement.item.pass)?, statement.ty.filter(|ty| ty.bits <= 64)?);
        let value = body.dump().get_statement(statement.expanded_item_id)?.as_assignment()?.1;
        let dividend = value.as_internal_call().map_or(&value.operands[..], |(_, arguments)| arguments).first()?;
        let interval = compute_interval(body, statement.expanded_item_id, dividend, &[Assumption::Overflow])?;
        if interval.low >= 0 && interval.high >> (ty.bits - 1) == 0 {
            return Some(TopBit::Clear);
        }
        // A shift also replaces the division of a value that is known to be a multiple of the divisor.
        let is_free_parameter = !statement.is_strength_reduced
            && body.symbols().is_default_definition(dividend.as_name()?)
            && body.cfg()[body.cfg().find_block(statement.expanded_item_id)?].predecessors == [BlockId::ENTRY];
        (is_free_parameter && !may_know_arguments(context)).then_some(TopBit::Unconstrained)
    };
    analyze().unwrap_or(TopBit::Unknown)
}

/// Whether GCC may have a range for a parameter: from all the callers, or from an assumption that it has deleted.
fn may_know_arguments(context: &DetectorContext) -> bool {
    let (function, unit) = (context.function, context.function.unit());
    let may_assume = |text: &str| ["unreachable", "assume"].iter().any(|word| text.to_ascii_lowercase().contains(word));
    let read_code = |&pass| function.get_dump(pass).map(|dump| dump.text[dump.get_log().len()..].to_owned());
    let Some(last_gimple) = context.links.get_boundary_passes().last_gimple else { return true };
    let qualified_name = function.bare_name();
    let name = qualified_name.rsplit(':').next().unwrap_or_default();
    let mut other_bodies = unit.functions().into_iter().filter(|other| other != function);
    function.parent().is_some()
        || unit.name().contains("ltrans")
        || unit.find_main_source().is_some_and(|source| may_assume(source.text()))
        || context.list_passes(Level::Gimple).iter().filter_map(read_code).any(|code| may_assume(&code))
        || other_bodies
            .any(|other| other.read_text(last_gimple).is_some_and(|text| iter_words(&text).any(|it| it == name)))
}
