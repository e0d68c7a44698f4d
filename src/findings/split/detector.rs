use itertools::Itertools;

use super::roles::label_insns;
use super::tracker::{SplitOutcome, SplitTracker};
use crate::arith::BinaryOp;
use crate::database::{ItemRef, PassId};
use crate::findings::analyses::SharedAnalyses;
use crate::findings::context::DetectorContext;
use crate::findings::facts::{CheckResult, OperatorClass, Split, SplitMethod, SplitRole, Survival, UncheckedReason};
use crate::findings::finding::{Finding, FindingDetail, Site, SiteRole};
use crate::findings::recognize::{
    Expansion, ExpansionForm, GimpleOperation, Lowering, build_expansion_finding, find_wide_operation,
};
use crate::findings::replay::Replay;
use crate::findings::verify::{CarryChain, EquivalenceCheck, EquivalenceProblem, decide_equivalence};
use crate::ir::{Evidence, Program};
use crate::syntax::FunctionDump;
use crate::syntax::rtl::{Code, Expr, Insn};

pub fn detect_splits(analyses: &SharedAnalyses) -> Vec<Finding> {
    let Some(lowering) = analyses.get_lowering() else { return Vec::new() };
    let context = analyses.context;
    let detector = SplitDetector { context, lowering, tracker: SplitTracker::new(context, lowering.sequence.layout) };
    let recognized = lowering.expansions.iter().filter_map(|expansion| detector.detect_recognized(expansion));
    recognized.chain(lowering.unmatched.iter().filter_map(|operation| detector.detect_unmatched(operation))).collect()
}

struct SplitDetector<'a, 'dump> {
    context: &'a DetectorContext<'a>,
    lowering: &'a Lowering<'dump>,
    tracker: SplitTracker<'a>,
}

/// The code that a wide operation became.
struct LoweringResult {
    split: Split,
    pass: PassId,
    sites: Vec<Site>,
    replay: Option<Replay>,
}

impl SplitDetector<'_, '_> {
    fn detect_recognized(&self, expansion: &Expansion) -> Option<Finding> {
        let (sequence, operation) = (&self.lowering.sequence, expansion.operation);
        let class = operation.classify().filter(|_| !expansion.is_remainder_test())?;
        let is_implicit = expansion.statement.is_none()
            && self.context.links.get_boundary_passes().last_gimple.is_some()
            && !self.lowering.unmatched.iter().any(|it| it.classify() == Some(class));
        let split = Split { is_implicit, ..self.create_split(class, operation.op, operation.ty.bits)? };
        let last = *expansion.range.end();
        let result = match &expansion.form {
            ExpansionForm::Libcall(symbol) => LoweringResult {
                split: into_libcall(split, symbol),
                pass: sequence.pass,
                sites: build_sites(expansion.slice.iter_insns(sequence.dump)),
                replay: None,
            },
            ExpansionForm::MultipleInsns => self.analyze_word_insns(split, expansion.to_check(), sequence.dump),
            ExpansionForm::SingleInsn => self.analyze_late_split(split, sequence.get_item(last))?,
        };
        let role = Some(SiteRole::Split(SplitRole::Unsplit));
        let unsplit = Site::from_insn(sequence.get_item(last), sequence.insns[last], role);
        let sites = (result.pass != sequence.pass).then_some(unsplit).into_iter().chain(result.sites);
        let finding = build_expansion_finding(self.context, expansion, FindingDetail::Split(result.split), sites);
        Some(Finding { pass: self.context.get_responsible_pass(result.pass), replay: result.replay, ..finding })
    }

    /// Reports a wide operation whose insns are known but whose operands are not, so that it cannot be executed.
    fn detect_unmatched(&self, operation: &GimpleOperation) -> Option<Finding> {
        let sequence = &self.lowering.sequence;
        let split = self.create_split(operation.classify()?, operation.op, operation.ty?.bits)?;
        let links = self.context.links.find_counterparts(operation.item, None, sequence.pass);
        let indices = links.iter().filter_map(|link| sequence.find_index(link.item.item_id));
        let insns = indices.filter(|&index| !self.lowering.is_claimed[index]);
        let insns = insns.map(|index| (sequence.get_item(index), sequence.insns[index]));
        let insns = insns.filter(|(_, insn)| insn.kind.is_executable()).collect_vec();
        let is_operand_word = |lvalue: &Expr| {
            lvalue.mode.int_bits() == Some(split.to_bits)
                && (lvalue.code == Code::Mem || lvalue.strip_subregs().mode.int_bits() == Some(split.from_bits))
        };
        let reads_word = insns.iter().any(|(_, insn)| insn.iter_reads().any(is_operand_word));
        if !reads_word || insns.iter().all(|(_, insn)| insn.is_copy()) {
            return None;
        }
        Some(Finding {
            detail: FindingDetail::Split(split),
            location: operation.location.clone().or_else(|| insns.last()?.1.location.clone()),
            pass: self.context.get_responsible_pass(sequence.pass),
            is_recorded: links.iter().all(|link| link.evidence == Evidence::Recorded),
            sites: [self.context.find_tree_sites(operation.item, operation.token), build_sites(insns)].concat(),
            survival: Survival::Unknown,
            replay: None,
        })
    }

    /// The facts of a split whose insns are not analyzed yet. `None` if `from_bits` fits a word.
    fn create_split(&self, op: OperatorClass, operator: BinaryOp, from_bits: u32) -> Option<Split> {
        let layout = self.lowering.sequence.layout;
        layout.is_wide(from_bits).then(|| Split {
            op,
            from_bits,
            to_bits: layout.word_bits,
            method: SplitMethod::Words,
            symbol: None,
            check: UncheckedReason::UnknownOperands.into(),
            operator,
            carry: None,
            splitter: None,
            is_partial: false,
            is_implicit: false,
        })
    }

    fn analyze_word_insns(&self, mut split: Split, check: EquivalenceCheck, dump: &FunctionDump) -> LoweringResult {
        let slice = &check.slice;
        let can_carry = matches!(split.op, OperatorClass::Plus | OperatorClass::Minus | OperatorClass::Neg);
        let carry = can_carry.then(|| CarryChain::find(slice, dump)).flatten();
        // A bitwise operation treats both words alike, so its results do not reveal the byte order.
        let is_word_order_known = Program::get(self.context.function.unit()).target().big_endian.is_some()
            || split.op != OperatorClass::Logic;
        let sites = label_insns(split.op, &check, carry.as_ref(), dump, is_word_order_known);
        let (pass, has_value) = (slice.pass, slice.output.mode.int_bits().is_some() || slice.exits.is_some());
        split.method = if carry.is_some() { SplitMethod::Carry } else { SplitMethod::Words };
        if !has_value {
            split.check = UncheckedReason::NoResultValue.into();
            return LoweringResult { split, pass, sites, replay: None };
        }
        split.check = decide_equivalence(&EquivalenceProblem::new(&check, dump)).0;
        split.carry = carry.as_ref().map(|chain| chain.carry.clone());
        split.is_partial = slice.iter_insns(dump).any(|(_, insn)| find_wide_operation(insn, slice.layout).is_some());
        LoweringResult { split, pass, sites, replay: Some(Replay::Operation { check: Box::new(check), carry }) }
    }

    /// Follows an operation that `expand` emitted as the single insn `item`.
    fn analyze_late_split(&self, split: Split, item: ItemRef) -> Option<LoweringResult> {
        match self.tracker.find_split_outcome(item)? {
            SplitOutcome::Split { check, dump, splitter, uncertainty } => {
                let mut result = self.analyze_word_insns(Split { splitter, ..split }, *check, dump);
                if let Some(reason) =
                    uncertainty.filter(|_| !matches!(result.split.check, CheckResult::Proved | CheckResult::Tested))
                {
                    result.split.check = reason.into();
                }
                Some(result)
            }
            SplitOutcome::Unsplit(item) => {
                let assembly = self.context.find_emitted_assembly(item);
                let split = match assembly.libcall {
                    Some(symbol) => into_libcall(split, &symbol),
                    // The target has an instruction of this width.
                    None if assembly.instructions.len() == 1 => return None,
                    None => {
                        Split { method: SplitMethod::Template, check: UncheckedReason::OutputTemplate.into(), ..split }
                    }
                };
                let sites = [item].into_iter().chain(assembly.instructions).map(Site::from_item).collect();
                Some(LoweringResult { split, pass: item.pass, sites, replay: None })
            }
        }
    }
}

fn into_libcall(split: Split, symbol: &str) -> Split {
    Split { method: SplitMethod::Libcall, symbol: Some(symbol.into()), check: UncheckedReason::Libcall.into(), ..split }
}

fn build_sites<'a>(insns: impl IntoIterator<Item = (ItemRef, &'a Insn)>) -> Vec<Site> {
    insns.into_iter().map(|(item, insn)| Site::from_insn(item, insn, None)).collect()
}
