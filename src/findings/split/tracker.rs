//! Follows one wide insn through the RTL passes, until a pass splits it or the dumps end.

use std::cell::OnceCell;
use std::ops::RangeInclusive;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::database::{ItemRef, PassId};
use crate::findings::context::DetectorContext;
use crate::findings::facts::UncheckedReason;
use crate::findings::pass_role::PassRole;
use crate::findings::recognize::find_wide_operation;
use crate::findings::verify::{
    EquivalenceCheck, EquivalenceProblem, InsnSlice, Specification, WordPseudo, passes_probes,
};
use crate::ir::Body;
use crate::syntax::rewrites::{Rewrite, RewriteKind, find_word_pseudos};
use crate::syntax::rtl::{Atom, Code, Expr, Insn, Mode, Register, Uid};
use crate::syntax::{FunctionDump, ItemKind, Level};
use crate::target::WordLayout;

pub enum SplitOutcome<'a> {
    Split {
        check: Box<EquivalenceCheck>,
        dump: &'a FunctionDump,
        splitter: Option<String>,
        /// Why a failure of `check` would not refute the split.
        uncertainty: Option<UncheckedReason>,
    },
    /// It is still one insn in the last RTL.
    Unsplit(ItemRef),
}

/// The insns with which a pass replaced a wide insn.
struct Replacement {
    pass: PassId,
    item_ids: RangeInclusive<usize>,
    splitter: Option<String>,
    uncertainty: Option<UncheckedReason>,
}

pub struct SplitTracker<'a> {
    context: &'a DetectorContext<'a>,
    layout: WordLayout,
    /// The logged rewrites that replace each insn, in pass order.
    rewrites: OnceCell<FxHashMap<Uid, Vec<(PassId, Rewrite)>>>,
}

impl<'a> SplitTracker<'a> {
    pub fn new(context: &'a DetectorContext, layout: WordLayout) -> SplitTracker<'a> {
        SplitTracker { context, layout, rewrites: OnceCell::new() }
    }

    /// `None` if a pass removes the operation, or if the dumps end before the last pass that could split it.
    pub fn find_split_outcome(&self, start: ItemRef) -> Option<SplitOutcome<'a>> {
        let (mut uid, mut current_pass) = (self.get_dump(start.pass)?.items[start.item_id].uid?, start.pass);
        while let Some(&(pass, ref rewrite)) = self.get_rewrites(uid).iter().find(|(pass, _)| *pass > current_pass) {
            let new_uids = self.resolve_rewrite(pass, rewrite);
            if let Some(&wide_uid) = new_uids.iter().find(|&&new_uid| self.is_wide(pass, new_uid)) {
                (uid, current_pass) = (wide_uid, pass);
                continue;
            }
            // `combine` has merged the result again, or has narrowed the operation.
            if rewrite.kind == RewriteKind::Combine {
                return None;
            }
            let item_ids = new_uids.iter().filter_map(|&new_uid| self.find_item(pass, new_uid)).collect_vec();
            let is_exact = rewrite.old.len() == 1 && item_ids.len() == new_uids.len();
            let (first, last) = item_ids.into_iter().minmax().into_option()?;
            let uncertainty = (!is_exact).then_some(UncheckedReason::MultipleInsnsReplaced);
            let splitter = rewrite.template.clone();
            return self.build_outcome(uid, Replacement { pass, item_ids: first..=last, splitter, uncertainty });
        }
        let last_pass = *self.get_passes().last()?;
        if self.is_wide(last_pass, uid) {
            let is_final = self.context.has_role(last_pass, PassRole::EndsRtl);
            let item = ItemRef { pass: last_pass, item_id: self.find_item(last_pass, uid)? };
            return is_final.then_some(SplitOutcome::Unsplit(item));
        }
        self.build_outcome(uid, self.infer_replacement(uid, current_pass)?)
    }

    /// Without a log, the pass that replaced an insn is the first from `first_pass` whose dump lacks it.
    fn infer_replacement(&self, uid: Uid, first_pass: PassId) -> Option<Replacement> {
        let passes = &self.get_passes()[self.get_passes().partition_point(|&pass| pass < first_pass)..];
        let position = passes.partition_point(|&pass| self.find_item(pass, uid).is_some());
        let (previous_pass, pass) = (passes[position.checked_sub(1)?], *passes.get(position)?);
        let (previous_dump, dump) = (self.get_dump(previous_pass)?, self.get_dump(pass)?);
        let old = ItemRef { pass: previous_pass, item_id: self.find_item(previous_pass, uid)? };
        let is_new = |&id: &usize| dump.items[id].uid.is_some_and(|uid| self.find_item(previous_pass, uid).is_none());
        let counterparts = self.context.links.find_counterparts(old, None, pass).into_iter();
        let (first, last) = counterparts.map(|link| link.item.item_id).filter(is_new).minmax().into_option()?;
        let loads_constant = |id: &usize| dump.get_insn(*id).is_some_and(|insn| insn.iter_reads().next().is_none());
        let first = (0..first).rev().take_while(|id| is_new(id) && loads_constant(id)).last().unwrap_or(first);
        // If both neighbors of the old insn remain, the insns between them are its replacement.
        let is_exact = find_neighbors(previous_dump, old.item_id, old.item_id) == find_neighbors(dump, first, last)
            && self.context.has_role(pass, PassRole::SplitsInsns);
        let uncertainty = (!is_exact).then_some(UncheckedReason::ReplacementNotLogged);
        Some(Replacement { pass, item_ids: first..=last, splitter: None, uncertainty })
    }

    fn build_outcome(&self, uid: Uid, replacement: Replacement) -> Option<SplitOutcome<'a>> {
        let Replacement { pass, item_ids, splitter, uncertainty } = replacement;
        let old = self.find_insn(*self.get_passes().iter().rfind(|&&earlier| earlier < pass)?, uid)?;
        let (body, (output, operation)) = (self.context.get_body(pass)?, find_wide_operation(old, self.layout)?);
        let mut inputs: Vec<Expr> = Vec::new();
        for lvalue in operation.iter_lvalues() {
            if !inputs.contains(lvalue) {
                inputs.push(lvalue.clone());
            }
        }
        let word_pseudos = self.list_word_pseudos(body.dump(), inputs.iter().chain([output]));
        let item_ids = *item_ids.start()..=find_last_item(body, &item_ids, output, &word_pseudos);
        let item_ids = item_ids.filter(|&id| body.dump().items[id].kind != ItemKind::Annotation).collect_vec();
        let checks = body.program().target().iter_word_layouts().map(|layout| EquivalenceCheck {
            specification: Specification::Expression(operation.clone()),
            slice: InsnSlice {
                pass,
                layout,
                item_ids: item_ids.clone(),
                inputs: inputs.clone(),
                output: output.clone(),
                exits: None,
                word_pseudos: word_pseudos.clone(),
            },
        });
        let check = Box::new(
            checks.find_or_first(|check| passes_probes(&EquivalenceProblem::new(check, body.dump()), u128::MAX))?,
        );
        let has_auto_increment = old.pattern.iter().flat_map(Expr::walk).any(Expr::is_auto_increment);
        let uncertainty = uncertainty.or(has_auto_increment.then_some(UncheckedReason::AutoIncrement));
        Some(SplitOutcome::Split { check, dump: body.dump(), splitter, uncertainty })
    }

    /// The pseudos with which the pass of `dump` replaced the words of `operands`.
    fn list_word_pseudos<'e>(&self, dump: &FunctionDump, operands: impl Iterator<Item = &'e Expr>) -> Vec<WordPseudo> {
        let (word_bits, mut word_pseudos) = (self.layout.word_bits, Vec::new());
        for register in operands.map(Expr::strip_subregs) {
            let numbers = register.as_reg().and_then(|it| find_word_pseudos(dump.get_log(), it.number));
            word_pseudos.extend(numbers.into_iter().flatten().zip(0..).map(|(number, index)| {
                WordPseudo {
                    pseudo: Expr::new(Code::Reg, Mode::Int(word_bits), [])
                        .with_atom(Atom::Reg(Box::new(Register { number, ..Register::default() }))),
                    word: Expr::new(Code::Subreg, Mode::Int(word_bits), [register.clone()])
                        .with_atom(Atom::Int(index * i128::from(word_bits / 8))),
                }
            }));
        }
        word_pseudos
    }

    /// The insns that remain of `rewrite` after `pass` has rewritten its results in turn.
    fn resolve_rewrite(&self, pass: PassId, rewrite: &Rewrite) -> Vec<Uid> {
        let (mut pending, mut visited, mut remaining) = (rewrite.new.clone(), rewrite.old.clone(), Vec::new());
        let is_present = |uid: Uid| self.find_item(pass, uid).is_some();
        while let Some(uid) = pending.pop() {
            match self.get_rewrites(uid).iter().rfind(|(other_pass, _)| *other_pass == pass && !is_present(uid)) {
                Some((_, next)) => {
                    pending.extend(next.new.iter().filter(|&&it| !visited.contains(&it) || is_present(it)))
                }
                None => remaining.push(uid),
            }
            visited.push(uid);
        }
        remaining
    }

    fn get_passes(&self) -> &[PassId] {
        self.context.list_passes(Level::Rtl)
    }

    fn get_rewrites(&self, uid: Uid) -> &[(PassId, Rewrite)] {
        let index_rewrites = || {
            let mut by_insn: FxHashMap<Uid, Vec<_>> = FxHashMap::default();
            let Some((&first, &last)) = self.get_passes().first().zip(self.get_passes().last()) else { return by_insn };
            for (pass, rewrites) in self.context.links.collect_rewrites_between(first, last) {
                for rewrite in rewrites.iter() {
                    rewrite.old.iter().for_each(|&old| by_insn.entry(old).or_default().push((pass, rewrite.clone())));
                }
            }
            by_insn
        };
        self.rewrites.get_or_init(index_rewrites).get(&uid).map_or_default(Vec::as_slice)
    }

    fn get_dump(&self, pass: PassId) -> Option<&'a FunctionDump> {
        Some(self.context.get_body(pass)?.dump())
    }

    fn find_item(&self, pass: PassId, uid: Uid) -> Option<usize> {
        self.context.get_body(pass)?.find_insn(uid)
    }

    fn find_insn(&self, pass: PassId, uid: Uid) -> Option<&'a Insn> {
        self.get_dump(pass)?.get_insn(self.find_item(pass, uid)?)
    }

    fn is_wide(&self, pass: PassId, uid: Uid) -> bool {
        self.find_insn(pass, uid).is_some_and(|insn| find_wide_operation(insn, self.layout).is_some())
    }
}

/// The end of a replacement that has `item_ids`. No log lists its last label, or the copies to the words of `output`.
fn find_last_item(body: &Body, item_ids: &RangeInclusive<usize>, output: &Expr, word_pseudos: &[WordPseudo]) -> usize {
    let (dump, end) = (body.dump(), *item_ids.end());
    let is_target = |id| item_ids.clone().flat_map(|it| body.jumps().get_jumps_from(it)).any(|jump| jump.to == id);
    let words = word_pseudos.iter().filter(|it| it.word.strip_subregs() == output).map(|it| &it.pseudo);
    let writes = |id: usize, word: &Expr| dump.get_insn(id).is_some_and(|insn| insn.iter_writes().contains(&word));
    let missing_words = words.filter(|word| !item_ids.clone().any(|id| writes(id, word))).collect_vec();
    let following = (end + 1..dump.items.len()).filter(|&id| dump.items[id].kind != ItemKind::Annotation);
    following.take_while(|&id| is_target(id) || missing_words.iter().any(|word| writes(id, word))).last().unwrap_or(end)
}

/// The UIDs of the insn before the item `first` and of the insn after the item `last`.
fn find_neighbors(dump: &FunctionDump, first: usize, last: usize) -> [Option<Uid>; 2] {
    [
        dump.items[..first].iter().rev().find_map(|item| item.uid),
        dump.items[last + 1..].iter().find_map(|item| item.uid),
    ]
}
