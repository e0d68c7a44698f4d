//! Selects, among the RTL conversions in a cast's scope, the one that has the cast's operation and widths.

use std::cell::OnceCell;
use std::iter::successors;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use strum::VariantArray;

use super::cast::{Cast, CastSignature};
use super::rtl::RtlConversion;
use crate::database::ItemRef;
use crate::findings::context::DetectorContext;
use crate::findings::facts::{ConversionMethod, ConversionOp};
use crate::findings::recognize::{InsnSequence, Scope, StatementScopes};
use crate::ir::Evidence;
use crate::syntax::rtl::{Code, Expr};
use crate::text::Location;

/// No target extends a value in more steps.
const MAX_CHAIN_LENGTH: usize = 8;

pub struct CastAssignment<'s, 'a> {
    context: &'s DetectorContext<'s>,
    sequence: &'s InsnSequence<'a>,
    conversions: &'s [RtlConversion<'a>],
    /// The indices of the conversions that contain each insn.
    conversions_by_insn: FxHashMap<usize, Vec<usize>>,
    /// `None` inside if the last GIMPLE or the first RTL is missing.
    scopes: OnceCell<Option<StatementScopes>>,
    is_assigned: Vec<bool>,
    masks: FxHashMap<ItemRef, RtlConversion<'a>>,
    failed_searches: FxHashSet<(&'s Location, CastSignature)>,
}

impl<'s, 'a> CastAssignment<'s, 'a> {
    pub fn new(
        context: &'s DetectorContext,
        sequence: &'s InsnSequence<'a>,
        conversions: &'s [RtlConversion<'a>],
    ) -> Self {
        let mut conversions_by_insn: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        for (index, conversion) in conversions.iter().enumerate() {
            conversion.insns.iter().for_each(|&insn| conversions_by_insn.entry(insn).or_default().push(index));
        }
        CastAssignment {
            context,
            sequence,
            conversions,
            conversions_by_insn,
            scopes: OnceCell::new(),
            is_assigned: vec![false; conversions.len()],
            masks: FxHashMap::default(),
            failed_searches: FxHashSet::default(),
        }
    }

    /// Returns the conversion for each of `casts`, which are in the last GIMPLE.
    pub fn assign_expanded_casts(&mut self, casts: &'s [Cast]) -> Vec<Option<RtlConversion<'a>>> {
        let mut assigned = vec![None; casts.len()];
        if self.conversions.is_empty() {
            return assigned;
        }
        let mut assign_remaining = |assign: &mut dyn FnMut(&'s Cast) -> Option<RtlConversion<'a>>| {
            let remaining =
                casts.iter().zip(&mut assigned).filter(|(cast, slot)| cast.may_need_insns() && slot.is_none());
            remaining.for_each(|(cast, slot)| *slot = assign(cast));
        };
        for &scope in Scope::VARIANTS {
            assign_remaining(&mut |cast| {
                let mut candidates = self.list_statement_conversions(cast.item, scope);
                candidates.retain(|&index| self.is_plausible(cast, index, scope));
                self.assign_first_match(cast, &candidates)
            });
        }
        assign_remaining(&mut |cast| self.assign_at_location(cast, true));
        // The insn that absorbs a cast, such as an extending load, may have the location of another statement.
        assign_remaining(&mut |cast| self.assign_in_statement(cast, cast.item));
        assigned
    }

    /// Searches the insns of `statement`, which is in the last GIMPLE.
    pub fn assign_in_statement(&mut self, cast: &Cast, statement: ItemRef) -> Option<RtlConversion<'a>> {
        self.assign_first_match(cast, &self.list_statement_conversions(statement, Scope::Statement))
    }

    /// Returns the conversion for the mask `statement` of the last GIMPLE, which `cast` and another were merged into.
    pub fn assign_mask(&mut self, cast: &Cast, statement: ItemRef) -> Option<RtlConversion<'a>> {
        if let Some(conversion) = self.masks.get(&statement) {
            return Some(conversion.clone());
        }
        let mask = cast.to_mask(self.context.get_body(statement.pass)?, statement.item_id)?;
        // A mask that has one user is expanded as a part of it.
        let conversion = [Scope::Statement, Scope::Tree]
            .into_iter()
            .find_map(|scope| self.assign_first_match(&mask, &self.list_statement_conversions(statement, scope)))?;
        self.masks.insert(statement, conversion.clone());
        Some(conversion)
    }

    /// Returns the conversion for a cast that GIMPLE merged into another statement, whose insns may still perform it.
    pub fn assign_merged_cast(&mut self, cast: &'s Cast) -> Option<RtlConversion<'a>> {
        if self.conversions.is_empty() || !cast.may_need_insns() {
            return None;
        }
        // A truncation has no insn of its own: it is a `subreg` operand of its user.
        self.assign_at_location(cast, cast.signature.op == Some(ConversionOp::Trunc)).or_else(|| {
            let links = self.context.links.find_counterparts(cast.item, None, self.sequence.pass);
            let insns = links.iter().filter_map(|link| self.sequence.find_index(link.item.item_id));
            self.assign_first_match(cast, &self.list_conversions(insns))
        })
    }

    /// Searches all insns at the cast's location. `allows_operand` admits a conversion inside a larger operation.
    fn assign_at_location(&mut self, cast: &'s Cast, allows_operand: bool) -> Option<RtlConversion<'a>> {
        let location = cast.location.as_ref().filter(|&it| !self.failed_searches.contains(&(it, cast.signature)))?;
        let mut candidates = self.list_conversions(self.sequence.list_insns_at(location));
        candidates.retain(|&index| allows_operand || !self.conversions[index].is_operand);
        let conversion = self.assign_first_match(cast, &candidates);
        self.failed_searches.extend(conversion.is_none().then_some((location, cast.signature)));
        conversion
    }

    fn list_statement_conversions(&self, statement: ItemRef, scope: Scope) -> Vec<usize> {
        let build = || Some(StatementScopes::new(self.context.links.get_expansion_map()?, self.sequence));
        let scopes = self.scopes.get_or_init(build).as_ref();
        scopes.map_or_default(|scopes| self.list_conversions(scopes.list_insns(statement.item_id, scope)))
    }

    fn list_conversions(&self, insns: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let indices = insns.into_iter().filter_map(|insn| self.conversions_by_insn.get(&insn)).flatten();
        indices.copied().sorted_unstable().dedup().collect()
    }

    /// Whether the conversion at `index`, which is in the `scope` of `cast`, may belong to it.
    fn is_plausible(&self, cast: &Cast, index: usize, scope: Scope) -> bool {
        let conversion = &self.conversions[index];
        match &cast.location {
            Some(location) => Some(location) == self.sequence.get_location(conversion.last_index()),
            None if scope == Scope::Statement => true,
            None => !conversion.is_operand && cast.from.class.is_some() && cast.to.class.is_some(),
        }
    }

    /// Assigns the first of `candidates` that matches, or the longest matching chain that contains it.
    fn assign_first_match(&mut self, cast: &Cast, candidates: &[usize]) -> Option<RtlConversion<'a>> {
        let matches = candidates.iter().filter_map(|&index| self.match_chain(cast.signature, index));
        let matches = matches.filter_map(|it| Some((self.compare_operand(cast, &it.0)?, it)));
        let matches = matches.sorted_by_key(|&(evidence, _)| evidence).map(|(_, it)| it);
        let (conversion, parts) = if cast.signature.op.is_none() && cast.signature.has_unknown_width() {
            // Every extension matches an unknown type, so the match must be unique.
            matches.filter(|(_, parts)| self.conversions[parts[0]].is_standalone_extension()).exactly_one().ok()?
        } else if cast.signature.op == Some(ConversionOp::Trunc) {
            // The insns that reduce a value to the width of a bit-field also read it through a `subreg`.
            matches.take(MAX_CHAIN_LENGTH).min_by_key(|(conversion, _)| conversion.to_bits != cast.signature.to_bits)?
        } else {
            matches.take(MAX_CHAIN_LENGTH).reduce(|best, next| if next.1.contains(&best.1[0]) { next } else { best })?
        };
        parts.into_iter().for_each(|part| self.is_assigned[part] = true);
        Some(conversion)
    }

    /// Whether the input of `conversion` is the operand of `cast`, by the variables that the registers' attributes name.
    /// `None` if it is another value.
    fn compare_operand(&self, cast: &Cast, conversion: &RtlConversion) -> Option<Evidence> {
        if conversion.input.code == Code::Mem {
            return (!cast.is_operand_computed).then_some(Evidence::Inferred);
        }
        let find_copied = |&(value, reader): &(&Expr, usize)| {
            let (writer, _, source) = self.sequence.iter_earlier_sets(value, reader).next()?;
            source.is_lvalue().then(|| (source.strip_subregs(), writer))
        };
        let copies = successors(Some((conversion.input.strip_subregs(), conversion.insns[0])), find_copied);
        let copies = copies.map(|(value, _)| value).take(MAX_CHAIN_LENGTH).collect_vec();
        let is_operand = |value: &&Expr| value.get_variable().is_some_and(|(name, _)| name == cast.operand_variable);
        let is_other_variable = copies[0].as_reg().is_some() && copies[0].get_variable().is_some();
        let has_own_register =
            cast.is_operand_parameter && self.sequence.get_variable_bits(&cast.operand_variable).is_some();
        if copies.iter().any(is_operand) {
            Some(Evidence::Recorded)
        } else {
            (!has_own_register && !(cast.is_operand_computed && is_other_variable)).then_some(Evidence::Inferred)
        }
    }

    /// Returns the longest chain that ends in the conversion at `index` and matches, with its indices, last first.
    fn match_chain(&self, signature: CastSignature, index: usize) -> Option<(RtlConversion<'a>, Vec<usize>)> {
        let (mut chain, mut parts, mut longest) = (self.conversions[index].clone(), vec![index], None);
        while parts.last().is_some_and(|&part| !self.is_assigned[part]) {
            if is_compatible(signature, &chain, self.sequence.layout.word_bits) {
                longest = Some((chain.clone(), parts.clone()));
            }
            let Some(previous) = chain.previous else { break };
            chain = chain.chain_after(&self.conversions[previous]);
            parts.push(previous);
        }
        longest
    }
}

fn is_compatible(cast: CastSignature, conversion: &RtlConversion, word_bits: u32) -> bool {
    // A type is stored in the next whole mode, or promoted to at most `promoted_bits`.
    let fits_mode = |bits: Option<u32>, mode_bits: Option<u32>, promoted_bits: u32| {
        bits.zip(mode_bits)
            .is_none_or(|(bits, mode)| (bits..=bits.next_power_of_two().max(promoted_bits)).contains(&mode))
    };
    let fits_modes = |from_promoted_bits, to_promoted_bits| {
        fits_mode(cast.from_bits, conversion.from_bits, from_promoted_bits)
            && fits_mode(cast.to_bits, conversion.to_bits, to_promoted_bits)
    };
    // A load extends a whole mode, so it cannot extend a bit-field. A `_Bool` in memory is already extended to a byte.
    if conversion.method == ConversionMethod::Load
        && cast.from_bits.is_some_and(|bits| bits > 1 && !bits.is_multiple_of(8))
    {
        return false;
    }
    match (cast.op, conversion.op) {
        (Some(ConversionOp::Float), ConversionOp::Float) => true,
        (Some(ConversionOp::Trunc), ConversionOp::Trunc) if conversion.from_bits.is_none() => {
            cast.to_bits == conversion.to_bits
        }
        (Some(ConversionOp::Trunc), ConversionOp::Trunc) => fits_modes(word_bits, 8),
        (expected, actual) => {
            actual.is_extension() && expected.is_none_or(|it| it == actual) && fits_modes(8, word_bits)
        }
    }
}
