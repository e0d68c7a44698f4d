//! Detects the values that register allocation keeps on the stack.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::analyses::SharedAnalyses;
use super::context::DetectorContext;
use super::facts::{Spill, Survival};
use super::finding::{Finding, FindingDetail};
use super::pass_role::PassRole;
use super::statements::find_variable_name;
use crate::ir::{Body, measure_stack_frame};
use crate::syntax::allocation_log::{SPILL_SLOT_NAME, iter_variable_pseudos, list_spilled_pseudos};
use crate::syntax::rtl::{Code, Expr};
use crate::syntax::tree::StatementKind;
use crate::syntax::{ItemKind, ItemSubkind};
use crate::text::{Location, Span};

/// A large function has thousands of accesses.
const MAX_SITES: usize = 64;

pub fn detect_spills(&SharedAnalyses { context, .. }: &SharedAnalyses) -> Vec<Finding> {
    detect_spill(context).into_iter().collect()
}

fn detect_spill(context: &DetectorContext) -> Option<Finding> {
    let (function, unit) = (context.function, context.function.unit());
    let pass = PassRole::AssignsSpillSlots.find_first_pass(unit)?;
    memchr::memmem::find(&function.read_section_bytes(pass)?, SPILL_SLOT_NAME.as_bytes())?;
    let reload = Body::get(function, pass)?;
    let insns = reload.dump().iter_item_ids(ItemKind::Code);
    let accesses = insns.filter(|&item_id| reload.dump().get_text(item_id).contains(SPILL_SLOT_NAME)).collect_vec();
    if accesses.is_empty() {
        return None;
    }
    let prologue = PassRole::EmitsPrologue.find_first_pass(unit).and_then(|pass| Body::get(function, pass));
    let spill = Spill {
        variables: list_variables(context, &reload, &accesses),
        stack_bytes: prologue.as_ref().and_then(measure_stack_frame),
        access_count: accesses.len(),
    };
    let items = accesses.iter().take(MAX_SITES).map(|&item_id| reload.to_item_ref(item_id));
    let finding =
        Finding::new(FindingDetail::Spill(spill), locate_name(context), context.get_responsible_pass(pass), items);
    Some(Finding { survival: Survival::Survives(Default::default()), ..finding })
}

fn list_variables(context: &DetectorContext, reload: &Body, accesses: &[usize]) -> Vec<String> {
    let (function, pseudos) = (context.function, list_spilled_pseudos(reload.dump().get_log()));
    let ira = PassRole::AllocatesRegisters.find_first_pass(function.unit()).and_then(|pass| function.read_text(pass));
    let logged = ira.iter().flat_map(|ira| iter_variable_pseudos(ira)).filter(|(pseudo, _)| pseudos.contains(pseudo));
    // The older reload pass logs no slots, and LRA does not log which pseudo it saves around a call. But a register that
    // either stores in a slot has its variable's name.
    let sets = accesses.iter().filter_map(|&item_id| reload.dump().get_insn(item_id)?.iter_sets().next());
    let loaded: FxHashSet<&str> = sets.clone().filter_map(|(register, _)| find_register_variable(register)).collect();
    let stored = sets.filter_map(|(_, register)| find_register_variable(register));
    let saved = stored.filter(|name| pseudos.is_empty() || loaded.contains(name));
    let names = logged.map(|(_, name)| name).chain(saved).collect_vec();
    let is_source_name = |name: &&str| !name.contains(['.', '<', '$']) && name.contains(char::is_alphabetic);
    let returned = names.contains(&"<retval>").then(|| find_returned_variable(context)).flatten();
    let names = names.into_iter().chain(returned).filter(is_source_name).map(str::to_owned);
    names.sorted().dedup().collect()
}

fn find_register_variable(register: &Expr) -> Option<&str> {
    Some(register.get_variable().filter(|_| register.code == Code::Reg && register.flags.has('v'))?.0)
}

/// The variable that shares the pseudo of the function's result, which loses the variable's name.
fn find_returned_variable<'a>(context: &'a DetectorContext) -> Option<&'a str> {
    let body = context.get_body(context.links.get_boundary_passes().last_gimple?)?;
    let variables = body.dump().iter_subkind(ItemSubkind::Return).filter_map(|item_id| {
        let StatementKind::Return(Some(value)) = &body.dump().get_statement(item_id)?.kind else { return None };
        Some(find_variable_name(body, value.as_name()?))
    });
    variables.dedup().exactly_one().ok()?
}

/// The location of the function's name in its definition, or else of its first statement.
fn locate_name(context: &DetectorContext) -> Option<Location> {
    let find_in_source = || {
        let (definition, name) = (context.links.get_definition()?, context.function.bare_name());
        let header = &definition.source.text()[..definition.statements.first()?.first()?.start as usize];
        let name = name.rsplit("::").next()?.split('.').next()?;
        let is_declarator = |offset: &usize| header[offset + name.len()..].trim_start().starts_with(['(', ')']);
        let offset = header.rmatch_indices(name).map(|(offset, _)| offset).find(is_declarator)?;
        Some(definition.get_location(Span::new(offset, offset + name.len())))
    };
    find_in_source().or_else(|| context.links.find_first_location())
}
