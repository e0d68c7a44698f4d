//! Collects libcalls from the first RTL, where each has its location, and then those that appear later.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::cause::{ExplainedCall, explain_call};
use crate::database::PassId;
use crate::findings::analyses::SharedAnalyses;
use crate::findings::context::DetectorContext;
use crate::findings::facts::{Libcall, LibcallCause, ResponsiblePass, Survival};
use crate::findings::finding::{Finding, FindingDetail};
use crate::findings::function_uses::{FunctionUse, iter_function_uses};
use crate::findings::pass_role::FINAL_NAME;
use crate::findings::transitions::has_every_gimple_pass;
use crate::ir::Body;
use crate::syntax::symbol_uses::find_branch_symbol;
use crate::syntax::{ItemKind, Level, Syntax};
use crate::target::identify_routine;

/// How many items from a call on are searched for its location.
const MAX_FOLLOWING_ITEMS: usize = 6;

pub fn detect_libcalls(&SharedAnalyses { context, .. }: &SharedAnalyses) -> Vec<Finding> {
    let passes = context.links.get_boundary_passes();
    let Some(first_rtl) = passes.first_rtl.and_then(|pass| context.get_body(pass)) else { return Vec::new() };
    // The insn that loads an address has the location of the call that follows it.
    let uses = iter_function_uses(first_rtl).sorted_by_key(|function_use| !function_use.is_call);
    let uses = uses.unique_by(|it| (it.reference.symbol, it.location.clone()));
    let calls =
        uses.filter_map(|function_use| Some((explain_call(context, &function_use)?, function_use))).collect_vec();
    let last_rtl = passes.last_rtl.filter(|&pass| pass != first_rtl.pass() && !calls.is_empty());
    let last_uses = last_rtl.and_then(|pass| context.get_body(pass)).map(|body| iter_function_uses(body).collect_vec());
    let mut findings = Vec::new();
    for (ExplainedCall { cause, pass, statement }, function_use) in calls {
        let survival = last_uses.as_deref().map_or_default(|last_uses| find_survival(last_uses, &function_use));
        // A call that an RTL pass deleted is not in the program.
        if survival != Survival::NoInsn {
            let detail = FindingDetail::Libcall(Libcall { symbol: function_use.reference.symbol.into(), cause });
            let items = statement.into_iter().chain([function_use.insn]);
            // A call that a pass added may lack a location, which the insns that use its result have.
            let is_recorded = function_use.location.is_some()
                && (statement.is_none() || has_every_gimple_pass(context.function.unit()));
            let following = (function_use.insn.item_id..first_rtl.dump().items.len()).take(MAX_FOLLOWING_ITEMS);
            let location = following
                .take_while(|&it| first_rtl.dump().items[it].kind == ItemKind::Code)
                .find_map(|it| first_rtl.get_location(it));
            findings.push(Finding { is_recorded, survival, ..Finding::new(detail, location, pass, items) });
        }
    }
    let assembly = context.function.unit().iter_pipeline_at(Level::Asm).next();
    findings.extend(assembly.map_or_default(|pass| find_template_calls(context, first_rtl, pass)));
    findings
}

/// Cross-jumping merges equal calls, so one at another location also counts.
fn find_survival(last_uses: &[FunctionUse], call: &FunctionUse) -> Survival {
    let same_symbol = last_uses.iter().filter(|other| other.reference.symbol == call.reference.symbol).collect_vec();
    let same_location = same_symbol.iter().filter(|other| other.location == call.location);
    if same_symbol.is_empty() {
        Survival::NoInsn
    } else {
        Survival::Survives(same_location.map(|it| it.insn).collect::<Vec<_>>().into())
    }
}

/// Finds the calls that only the assembly has: those of a splitter, of the prologue or of an output template.
fn find_template_calls(context: &DetectorContext, first_rtl: &Body, pass: PassId) -> Vec<Finding> {
    let may_have_call = |text: String| text.contains("__") || text.contains("mcount") || text.contains("gpr");
    let assembly =
        context.function.read_text(pass).is_some_and(may_have_call).then(|| context.get_body(pass)).flatten();
    let Some(assembly) = assembly else { return Vec::new() };
    let (dump, mut reported) = (assembly.dump(), FxHashSet::default());
    let find_call = |item_id: usize| {
        let text = Some(dump.get_text(item_id)).filter(|text| text.contains('_') || text.contains("mcount"))?;
        let Syntax::Asm(line) = dump.get_syntax(item_id) else { return None };
        let symbol = find_branch_symbol(&text[line.code])?;
        // Some targets put an underscore before every symbol.
        let routine = identify_routine(symbol).filter(|_| !first_rtl.dump().text.contains(symbol.trim_prefix('_')))?;
        let item = assembly.to_item_ref(item_id);
        let location = context.links.find_origin(item).map(|(location, _)| location);
        let detail = FindingDetail::Libcall(Libcall { symbol: symbol.into(), cause: LibcallCause::Routine(routine) });
        let pass = ResponsiblePass::Pass { id: pass, name: FINAL_NAME.into() };
        reported.insert((symbol, location.clone())).then(|| Finding {
            survival: Survival::Survives(Default::default()),
            ..Finding::new(detail, location, pass, [item])
        })
    };
    dump.iter_item_ids(ItemKind::Code).filter_map(find_call).collect()
}
