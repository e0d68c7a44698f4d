//! Classifies each insn of a split by the carry chain and by the result words that depend on it.

use itertools::Itertools;

use crate::database::ItemRef;
use crate::findings::facts::{CarryKind, CarryStorage, OperatorClass, ResultWords, SplitRole};
use crate::findings::finding::{Site, SiteRole};
use crate::findings::verify::{CarryChain, EquivalenceCheck, InsnSlice, SliceEvaluator, generate_random_inputs};
use crate::syntax::FunctionDump;
use crate::syntax::rtl::Insn;

/// Finding the affected words executes the slice once for each insn, which is quadratic.
const MAX_LABELED_INSNS: usize = 24;
const SAMPLE_COUNT: usize = 2;

pub fn label_insns(
    class: OperatorClass,
    check: &EquivalenceCheck,
    chain: Option<&CarryChain>,
    dump: &FunctionDump,
    is_word_order_known: bool,
) -> Vec<Site> {
    let (insns, kind) = (check.slice.iter_insns(dump).collect_vec(), CarryKind::from_class(class));
    // In a division, both words depend on every step.
    let labels_words = insns.len() <= MAX_LABELED_INSNS && !matches!(class, OperatorClass::Div | OperatorClass::Mod);
    let complete = SliceEvaluator::new(&check.slice, dump);
    let classify_insn = |item_id: usize, insn: &Insn| {
        Some(match chain {
            Some(chain) if chain.producer == item_id => match chain.carry.storage {
                CarryStorage::Compare => SplitRole::RecomputesCarry(kind),
                _ if insn.iter_sets().count() == 1 => SplitRole::SetsCarry(kind),
                _ => SplitRole::LowWordWithCarryOut(kind),
            },
            Some(chain) if chain.consumer == item_id => SplitRole::HighWordWithCarryIn(kind),
            Some(chain) if insn.iter_writes().contains(&&chain.bit) => SplitRole::ClearsCarry(kind),
            _ if insn.is_copy() => SplitRole::Copy,
            _ if !labels_words => return None,
            _ => {
                let words = find_affected_words(check, &complete, dump, item_id, is_word_order_known)?;
                // The high word depends on the low word's insns through the carry.
                let feeds_carry = chain.is_some_and(|chain| item_id < chain.producer) && words != ResultWords::High;
                SplitRole::Computes(if feeds_carry { ResultWords::Low } else { words })
            }
        })
    };
    let build_site = |&(item, insn): &(ItemRef, &Insn)| {
        Site::from_insn(item, insn, classify_insn(item.item_id, insn).map(SiteRole::Split))
    };
    insns.iter().map(build_site).collect()
}

/// The words of a two-word result that change when the insn `item_id` is omitted.
fn find_affected_words(
    check: &EquivalenceCheck,
    complete: &SliceEvaluator,
    dump: &FunctionDump,
    item_id: usize,
    is_word_order_known: bool,
) -> Option<ResultWords> {
    let (slice, word_bits) = (&check.slice, check.slice.layout.word_bits);
    if check.result_type().bits != 2 * word_bits {
        return None;
    }
    let item_ids = slice.item_ids.iter().copied().filter(|&other| other != item_id).collect();
    let reduced = SliceEvaluator::new(&InsnSlice { item_ids, ..slice.clone() }, dump);
    let mut changed_bits = 0;
    for inputs in generate_random_inputs(check).take(SAMPLE_COUNT) {
        let (expected, actual) = (complete.compute_result(&inputs).ok()?, reduced.compute_result(&inputs).ok()?);
        changed_bits |= (expected.bits ^ actual.bits) | (expected.undefined ^ actual.undefined);
    }
    let is_changed = [changed_bits.trailing_zeros() < word_bits, changed_bits >> word_bits != 0];
    match is_changed {
        [true, true] => Some(ResultWords::Both),
        [false, false] => None,
        _ if !is_word_order_known => Some(ResultWords::Either),
        [true, false] => Some(ResultWords::Low),
        [false, true] => Some(ResultWords::High),
    }
}
