//! Decides whether the source has a call in the first RTL, and if not, why GCC added it.

use itertools::Itertools;

use super::creation::{Creation, find_creation, iter_mentions};
use crate::database::ItemRef;
use crate::findings::context::DetectorContext;
use crate::findings::facts::{LibcallCause, ResponsiblePass};
use crate::findings::function_uses::{FunctionUse, find_defined_function};
use crate::findings::pass_role::{LOOP_DISTRIBUTION_NAME, PassRole};
use crate::findings::statements::{find_call, has_locations, read_source_token};
use crate::findings::transitions::has_every_gimple_pass;
use crate::ir::Body;
use crate::syntax::ItemKind;
use crate::syntax::symbol_uses::FunctionReference;
use crate::target::{RoutineOperation, RuntimeRoutine, identify_routine};

const BUILTIN_PREFIX: &str = "__builtin_";

pub struct ExplainedCall {
    pub cause: LibcallCause,
    pub pass: ResponsiblePass,
    /// The statement of the last GIMPLE that has the call, if it precedes expansion.
    pub statement: Option<ItemRef>,
}

/// `None` if the source has the call.
pub fn explain_call(context: &DetectorContext, call: &FunctionUse) -> Option<ExplainedCall> {
    let FunctionReference { symbol, name } = call.reference;
    let (routine, stem) = (identify_routine(symbol), name.trim_prefix(BUILTIN_PREFIX));
    let is_user_function =
        || symbol.starts_with("_Z") || find_defined_function(context.function.unit(), symbol).is_some();
    if routine.is_none() && name == stem && (is_user_function() || name.contains([' ', '.'])) {
        return None;
    }
    // A fortified header calls `__builtin___memcpy_chk` for `memcpy`.
    let token = call.location.as_ref().and_then(|location| read_source_token(context, location));
    let written = token.as_deref().map(|token| token.trim_prefix(BUILTIN_PREFIX));
    if written.is_some_and(|it| [stem, symbol].contains(&it) || it.strip_circumfix("__", "_chk") == Some(stem)) {
        return None;
    }
    // One routine may return both the quotient and the remainder.
    let routine = routine.map(|routine| match routine {
        RuntimeRoutine::Integer(RoutineOperation::Division, bits) if written.is_some_and(|it| it.starts_with('%')) => {
            RuntimeRoutine::Integer(RoutineOperation::Remainder, bits)
        }
        other => other,
    });
    let at_expansion =
        |cause| ExplainedCall { cause, pass: context.get_responsible_pass(call.insn.pass), statement: None };
    let gimple = context.links.get_boundary_passes().last_gimple.and_then(|pass| context.get_body(pass));
    let Some(gimple) = gimple.filter(|_| !matches!(routine, Some(RuntimeRoutine::Support(_)))) else {
        return routine.map(|routine| at_expansion(LibcallCause::Routine(routine)));
    };
    let spellings = [stem, symbol, &format!("{BUILTIN_PREFIX}{stem}"), &format!("{BUILTIN_PREFIX}{stem}_eq")];
    let mentions = iter_mentions(gimple.dump(), &spellings).collect_vec();
    let is_block_operation = call.is_call && ["memcpy", "memmove", "memset"].contains(&stem);
    let is_renamed = mentions.iter().any(|(_, spelling)| spelling.starts_with(BUILTIN_PREFIX));
    let statements = if is_block_operation || is_renamed { list_statements(context, gimple, call) } else { Vec::new() };
    let own_mention = mentions.iter().find(|(item_id, _)| statements.contains(item_id));
    let mention = own_mention.or(mentions.first().filter(|_| !is_block_operation || statements.is_empty()));
    // Without `-lineno`, the statements are inferred. A written call never has the location of an assignment.
    let mention = mention
        .filter(|(_, spelling)| written != Some("=") || !is_block_operation || spelling.starts_with(BUILTIN_PREFIX));
    let function_token = written.filter(|token| token.starts_with(char::is_alphabetic) || token.starts_with('_'));
    let replacement = LibcallCause::Builtin(function_token.map(Into::into));
    let Some(&(item_id, spelling)) = mention else {
        let is_library_call =
            |&item_id: &usize| find_call(gimple, item_id).is_some_and(|(callee, _)| is_string_function(callee));
        return Some(at_expansion(match routine {
            Some(routine) => LibcallCause::Routine(routine),
            None if is_block_operation && (written == Some("=") || !statements.iter().any(is_library_call)) => {
                LibcallCause::Copy
            }
            None if function_token.is_some() => replacement,
            None => LibcallCause::Unknown,
        }));
    };
    // GCC spells the calls that it creates with the prefix. `_eq` marks a comparison that is only tested for zero.
    let is_written_comparison = spelling.ends_with("_eq") && !written.is_some_and(|token| token.starts_with("str"));
    if is_written_comparison || (routine.is_none() && !spelling.starts_with(BUILTIN_PREFIX)) {
        return None;
    }
    let Creation { mut pass, is_in_generic } = find_creation(context, spelling, gimple.get_location(item_id), call)?;
    // The front end narrows `sqrt` to `sqrtf`. Any other call in GENERIC may come from a macro.
    if is_in_generic && written.is_none_or(|token| stem.strip_suffix('f') != Some(token)) {
        return None;
    }
    let cause = match routine {
        Some(routine) => LibcallCause::Routine(routine),
        None if PassRole::DistributesLoops.is_role_of(pass.as_str()) => LibcallCause::Loop,
        // Without the dump of `ldist`, a later one shows the call first. Its caret is an operator of the loop.
        None if written.is_some() && function_token.is_none() && !has_every_gimple_pass(context.function.unit()) => {
            if let ResponsiblePass::Pass { name, .. } = &mut pass {
                *name = LOOP_DISTRIBUTION_NAME.into();
            }
            LibcallCause::Loop
        }
        None if is_block_operation && written == Some("=") => LibcallCause::Copy,
        None => replacement,
    };
    Some(ExplainedCall { cause, pass, statement: Some(gimple.to_item_ref(item_id)) })
}

/// The statements of `gimple` that `call` may have been expanded from.
fn list_statements(context: &DetectorContext, gimple: &Body, call: &FunctionUse) -> Vec<usize> {
    if call.location.as_ref().is_some_and(|location| location.column.is_some()) && has_locations(gimple) {
        let statements = gimple.dump().iter_item_ids(ItemKind::Code);
        return statements.filter(|&item_id| gimple.get_location(item_id) == call.location).collect();
    }
    context.links.find_counterparts(call.insn, None, gimple.pass()).iter().map(|link| link.item.item_id).collect()
}

fn is_string_function(callee: &str) -> bool {
    const NAMES: [&str; 9] =
        ["memcpy", "memmove", "memset", "mempcpy", "strcpy", "strncpy", "stpcpy", "bcopy", "bzero"];
    NAMES.contains(&callee.trim_prefix(BUILTIN_PREFIX).trim_prefix("__").trim_suffix("_chk"))
}
