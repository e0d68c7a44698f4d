//! Folds by RTL passes: an insn that computed a value before the pass loads a constant after it.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::detected::DetectedFold;
use super::operation::ConstantOperation;
use super::transition::PassTransition;
use crate::arith::{IntType, UnaryOp};
use crate::findings::context::DetectorContext;
use crate::findings::facts::{Fold, FoldMethod};
use crate::findings::pass_role::PassRole;
use crate::ir::Body;
use crate::syntax::Level;
use crate::syntax::constant_loads::{filter_computing_insns, iter_constant_loads};
use crate::syntax::rtl::{Code, Expr, Insn, Uid};
use crate::syntax::tree::NodeKind;

pub fn find_folds(context: &DetectorContext) -> Vec<DetectedFold> {
    let (function, mut folds) = (context.function, Vec::new());
    let read_loads = |pass| Some(FxHashSet::from_iter(iter_constant_loads(&function.read_section_bytes(pass)?)));
    // Most passes add no constant load, and then their dumps are not split.
    let mut known_loads = context.links.get_boundary_passes().first_rtl.and_then(read_loads).unwrap_or_default();
    let transitions = context.list_passes(Level::Rtl).iter().copied().tuple_windows();
    for (earlier, later) in transitions.filter(|&(_, later)| context.has_role(later, PassRole::SimplifiesInsns)) {
        let Some(loads) = read_loads(later) else { continue };
        let new_loads = &loads - &known_loads;
        known_loads = loads;
        let Some(section) = (!new_loads.is_empty()).then(|| function.read_section_bytes(earlier)).flatten() else {
            continue;
        };
        let uids = filter_computing_insns(&section, new_loads);
        if !uids.is_empty()
            && let Some((before, after)) = Body::get(function, earlier).zip(Body::get(function, later))
        {
            let transition = PassTransition { context, before: &before, after: &after };
            let pass_folds = uids.into_iter().filter_map(|uid| find_insn_fold(&transition, uid));
            folds.extend(pass_folds.sorted_by_key(|fold| fold.operation));
        }
    }
    folds
}

fn find_insn_fold(transition: &PassTransition, uid: Uid) -> Option<DetectedFold> {
    let PassTransition { context, before, after } = *transition;
    let (old_id, new_id) = (before.find_insn(uid)?, after.find_insn(uid)?);
    let (old, new) = (before.dump().get_insn(old_id)?, after.dump().get_insn(new_id)?);
    let (destination, result) = new.pattern.as_ref()?.as_set()?;
    let (_, source) = old.iter_sets().find(|(target, _)| *target == destination)?;
    let (value, bits) = (result.as_int()?, destination.mode.int_bits()?);
    if !is_operation(&source.code) || completes_wide_constant(context, old, source, value) {
        return None;
    }
    if transition.has_role(PassRole::CombinesInsns) && has_rewritten_user(transition, old_id, destination) {
        return None;
    }
    let operands = source.operands.iter().map(|operand| find_constant_value(before, old_id, operand)).collect_vec();
    let is_conversion = matches!(source.code, Code::SignExtend | Code::ZeroExtend | Code::Truncate);
    if is_conversion && operands.first().copied().flatten().is_none_or(|operand| operand == value) {
        return None;
    }

    let substituted =
        source.operands.iter().zip(&operands).map(|(operand, value)| value.map_or_else(|| operand.clone(), Expr::int));
    let expression = Expr { operands: substituted.collect(), ..source.clone() }.format_compact();
    let fold = Fold::new(expression, value, FoldMethod::InsnSimplification { source: source.format_compact() });
    let fold = match to_tree_operator(&source.code).zip(operands.into_iter().collect()) {
        Some(((kind, signed), values)) => {
            let operation = ConstantOperation {
                kind: &kind,
                values,
                operand_type: Some(IntType { bits, signed }),
                result_type: None,
            };
            // RTL arithmetic wraps.
            Fold { overflow: Some(false), ..operation.add_derivation(fold) }
        }
        None => fold,
    };
    let result = (after.to_item_ref(new_id), Some(result.span));
    Some(DetectedFold { is_recorded: true, ..transition.attribute_fold(fold, old_id, source.span, Some(result)) })
}

/// When `combine` rewrites an insn, it may reuse the register that the insn read for another value.
fn has_rewritten_user(PassTransition { before, after, .. }: &PassTransition, item_id: usize, register: &Expr) -> bool {
    let references = register.as_reg().map_or_default(|register| before.find_register_references(register.number));
    let user = references.iter().map(|reference| reference.item_id).find(|&other| other > item_id);
    user.and_then(|user| before.dump().get_insn(user)).is_some_and(|old| {
        let new = old.uid.and_then(|uid| after.dump().get_insn(after.find_insn(uid)?));
        new.is_none_or(|new| new.pattern != old.pattern)
    })
}

fn is_operation(code: &Code) -> bool {
    use Code::*;
    !matches!(code, Reg | Subreg | Mem | ConstInt | ConstWideInt | Const | High | LoSum | Unspec | UnspecVolatile)
}

/// Expansion loads a wide constant in parts, with a `REG_EQUAL` note on the last insn. Rejoining them is not a fold.
fn completes_wide_constant(context: &DetectorContext, insn: &Insn, source: &Expr, value: i128) -> bool {
    let find_note_at_expansion = || {
        let expansion = Body::get(context.function, context.links.get_boundary_passes().first_rtl?)?;
        expansion.dump().get_insn(expansion.find_insn(insn.uid?)?)?.get_equal_note()?.as_int()
    };
    matches!(source.code, Code::Ior | Code::Plus | Code::Xor | Code::Ashift)
        && insn.get_equal_note().and_then(Expr::as_int) == Some(value)
        && find_note_at_expansion().is_none_or(|noted| noted == value)
}

/// Returns the value of `operand` at the insn `item_id`, following unique reaching definitions through copies.
fn find_constant_value<'a>(body: &'a Body, mut item_id: usize, mut operand: &'a Expr) -> Option<i128> {
    // Copies can form a cycle in unreachable code.
    let mut visited = FxHashSet::default();
    while let Some(register) = operand.as_reg() {
        let definitions = body.register_def_use().find_reaching_definitions(item_id, register.number);
        item_id = definitions.as_unique().filter(|&definition| visited.insert(definition))?;
        (_, operand) = body.dump().get_insn(item_id)?.iter_sets().find(|(destination, _)| *destination == operand)?;
    }
    operand.as_int()
}

/// The operator that `code` performs in its own mode, and whether it reads its operands as signed.
fn to_tree_operator(code: &Code) -> Option<(NodeKind, bool)> {
    match code {
        Code::Neg => Some((NodeKind::Unary(UnaryOp::Negate), true)),
        Code::Not => Some((NodeKind::Unary(UnaryOp::BitNot), true)),
        _ => code.as_binary().filter(|(op, _)| !op.is_comparison()).map(|(op, signed)| (NodeKind::Binary(op), signed)),
    }
}
