//! Builds the finding for one conversion.

use std::iter::successors;

use super::cast::Cast;
use super::history::{CastHistory, CastOrigin};
use super::outcome::CastOutcome;
use super::rtl::{RtlConversion, is_mode_width};
use crate::arith::IntType;
use crate::database::ItemRef;
use crate::findings::context::DetectorContext;
use crate::findings::facts::{
    CastRewrite, CastRewriteKind, Conversion, ConversionLowering, ConversionMethod, ConversionOp, ConversionOrigin,
    ConvertedType, ExtensionCause, Survival, TypeClass,
};
use crate::findings::finding::{Finding, FindingDetail, Site};
use crate::findings::recognize::InsnSequence;
use crate::findings::replay::Replay;
use crate::syntax::Level;
use crate::syntax::rtl::{Code, Expr};
use crate::syntax::tree::TreeCode;
use crate::text::Location;

/// How many uses are followed from an insn that has no location.
const MAX_USER_DEPTH: usize = 16;

/// One conversion, from its first statement to its insns.
pub struct ConversionTrace<'a> {
    pub cast: &'a Cast,
    pub origin: Option<ConversionOrigin>,
    pub code: Option<TreeCode>,
    pub outcome: CastOutcome,
    pub history: Option<&'a CastHistory>,
    /// The counterpart of `cast` in the last GIMPLE.
    pub late_cast: Option<&'a Cast>,
    pub conversion: Option<RtlConversion<'a>>,
}

impl ConversionTrace<'_> {
    /// `None` if neither the types nor the insns determine the operation.
    pub fn build_finding(&self, context: &DetectorContext, sequence: Option<&InsnSequence>) -> Option<Finding> {
        let (cast, facts) = (self.cast, self.collect_facts(context, sequence)?);
        let rtl = sequence.zip(self.conversion.as_ref()).filter(|_| facts.method.is_some());
        let insn_location = rtl.and_then(|(sequence, conversion)| sequence.get_location(conversion.last_index()));
        let mut sites = context.find_tree_sites(cast.item, cast.token);
        let late_cast = self.late_cast.filter(|late| late.item != cast.item);
        sites.extend(late_cast.map(|late| Site { item: late.item, span: Some(late.token), role: None }));
        sites.extend(self.list_replacing_items(context, rtl.is_some()).into_iter().map(Site::from_item));
        sites.extend(rtl.map_or_default(|(sequence, conversion)| build_sites(sequence, conversion)));
        let removal = facts.rewrite.as_ref().filter(|_| self.outcome == CastOutcome::Removed);
        Some(Finding {
            location: self.find_location(context, insn_location),
            pass: removal.map_or_else(
                || context.get_responsible_pass(sequence.map_or(cast.item.pass, |sequence| sequence.pass)),
                |removal| removal.pass.clone(),
            ),
            is_recorded: cast.location.is_some()
                && (insn_location == cast.location.as_ref() || facts.op == ConversionOp::Nop),
            sites,
            survival: removal.map_or(Survival::Unknown, |removal| Survival::Removed(removal.pass.clone())),
            replay: facts.from.integer.zip(facts.to.integer).map(|(from, to)| build_replay(from, to, rtl)),
            detail: FindingDetail::Conversion(facts),
        })
    }

    /// The statements that replace a cast that is not in the last GIMPLE, and their insns unless `has_insns`.
    fn list_replacing_items(&self, context: &DetectorContext, has_insns: bool) -> Vec<ItemRef> {
        match self.outcome {
            CastOutcome::Mask(item) | CastOutcome::Widening(item) => {
                let first_rtl = context.links.get_boundary_passes().first_rtl.filter(|_| !has_insns);
                let links = first_rtl.map_or_default(|pass| context.links.find_counterparts(item, None, pass));
                [item].into_iter().chain(links.iter().map(|link| link.item)).collect()
            }
            CastOutcome::Removed => self.history.map_or_default(|history| history.rewrite_items.clone()),
            _ => Vec::new(),
        }
    }

    fn find_rewrite(&self, context: &DetectorContext) -> Option<CastRewrite> {
        match self.history?.origin {
            CastOrigin::Added(pass) => {
                Some(CastRewrite { pass: context.get_responsible_pass(pass), kind: CastRewriteKind::Added })
            }
            _ => self.history?.rewrite.clone(),
        }
    }

    fn collect_facts(&self, context: &DetectorContext, sequence: Option<&InsnSequence>) -> Option<Conversion> {
        let (signature, conversion) = (self.cast.signature, self.conversion.as_ref());
        let op = signature.op.or_else(|| self.late_cast?.signature.op).or(conversion.map(|it| it.op))?;
        // The modes of a floating-point conversion may be those of an intermediate step.
        let integer_conversion = conversion.filter(|_| op != ConversionOp::Float);
        let from_bits = signature.from_bits.or_else(|| integer_conversion?.from_bits);
        let to_bits = signature.to_bits.or_else(|| integer_conversion?.to_bits);
        let extended =
            from_bits.filter(|_| op.is_extension()).map(|bits| IntType { bits, signed: op == ConversionOp::Sext });
        // A `subreg` selects a whole mode, so it cannot truncate to the width of a bit-field.
        let is_partial_mode = op == ConversionOp::Trunc && to_bits.is_some_and(|bits| !is_mode_width(bits));
        let implementation = match (sequence, conversion, self.outcome) {
            (Some(_), _, CastOutcome::Cast(_))
                if is_partial_mode && conversion.is_none_or(|it| it.method == ConversionMethod::Subreg) =>
            {
                ConversionLowering::PartialMode
            }
            (Some(sequence), Some(conversion), _) => describe_insns(sequence, conversion),
            _ if op == ConversionOp::Nop => ConversionLowering::Identity,
            (.., CastOutcome::Mask(_)) => ConversionLowering::GimpleMask,
            (.., CastOutcome::Widening(_)) => ConversionLowering::WideningOperation,
            (.., CastOutcome::Removed) => ConversionLowering::RemovedInGimple,
            (None, ..) if is_dropped_before_expansion(context) => ConversionLowering::NotEmitted,
            (None, ..) => ConversionLowering::NotExpanded,
            (.., CastOutcome::Cast(_)) if op == ConversionOp::Trunc => ConversionLowering::LowPartRead,
            (Some(sequence), _, CastOutcome::Cast(_))
                if op.is_extension() && self.is_operand_promoted(sequence, from_bits, to_bits) =>
            {
                ConversionLowering::AlreadyExtended
            }
            _ => ConversionLowering::Unknown,
        };
        Some(Conversion {
            op,
            from_bits,
            to_bits,
            origin: self.origin,
            code: self.code.clone(),
            method: implementation.to_method(),
            symbol: implementation.get_symbol().map(Into::into),
            from: ConvertedType { integer: self.cast.from.integer.or(extended), ..self.cast.from.clone() },
            to: self.cast.to.clone(),
            rtl_cause: None,
            is_sign_dropped: op == ConversionOp::Sext
                && self.late_cast.is_some_and(|it| it.signature.op == Some(ConversionOp::Zext)),
            rewrite: self.find_rewrite(context),
            implementation,
        })
    }

    fn find_location(&self, context: &DetectorContext, insn_location: Option<&Location>) -> Option<Location> {
        let cast = self.cast;
        if self.origin != Some(ConversionOrigin::Source) {
            let first_location = self.history.and_then(|history| history.location.as_ref());
            return first_location.or(cast.location.as_ref()).or(insn_location).cloned();
        }
        // If the cast was merged with the next one, the insns have the location of that one.
        let has_same_result = |late: &Cast| (late.to.class, late.to.integer) == (cast.to.class, cast.to.integer);
        context.find_own_location(cast.item, insn_location.filter(|_| self.late_cast.is_some_and(has_same_result)))
    }

    /// Whether the ABI or the target keeps the operand's variable in a register of at least `to_bits`.
    fn is_operand_promoted(&self, sequence: &InsnSequence, from_bits: Option<u32>, to_bits: Option<u32>) -> bool {
        let register_bits = sequence.get_variable_bits(&self.late_cast.unwrap_or(self.cast).operand_variable);
        from_bits.is_some_and(|bits| register_bits > Some(bits.max(8))) && register_bits >= to_bits
    }
}

/// Builds the finding for an extension that no GIMPLE statement has. `origin` is `None` if GIMPLE was not dumped.
pub fn build_rtl_only_finding(
    context: &DetectorContext,
    sequence: &InsnSequence,
    conversion: &RtlConversion,
    origin: Option<ConversionOrigin>,
) -> Option<Finding> {
    let &RtlConversion { op, from_bits, to_bits, method, .. } = conversion;
    let [from, to] = [from_bits?, to_bits?].map(|bits| IntType { bits, signed: op == ConversionOp::Sext });
    let describe_type = |ty| ConvertedType { name: None, class: Some(TypeClass::Integer), integer: Some(ty) };
    let cause = match origin {
        None => ExtensionCause::Unknown,
        _ if conversion.input.code == Code::Mem => ExtensionCause::NarrowLoad,
        _ if is_argument_or_result(sequence, conversion) => ExtensionCause::CallingConvention,
        _ => ExtensionCause::Expansion,
    };
    Some(Finding {
        detail: FindingDetail::Conversion(Conversion {
            op,
            from_bits,
            to_bits,
            origin,
            code: None,
            method: Some(method),
            symbol: None,
            from: describe_type(from),
            to: describe_type(to),
            rtl_cause: Some(cause),
            is_sign_dropped: false,
            rewrite: None,
            implementation: describe_insns(sequence, conversion),
        }),
        location: find_insn_location(sequence, conversion).cloned(),
        pass: context.get_responsible_pass(sequence.pass),
        is_recorded: origin.is_none(),
        sites: build_sites(sequence, conversion),
        survival: Survival::Unknown,
        replay: Some(build_replay(from, to, Some((sequence, conversion)))),
    })
}

/// Whether a compilation that ran to its end dumped RTL for other functions only.
fn is_dropped_before_expansion(context: &DetectorContext) -> bool {
    let unit = context.function.unit();
    context.links.get_boundary_passes().first_rtl.is_none()
        && unit.iter_pipeline_at(Level::Rtl).next().is_some()
        && unit.manifest().is_none_or(|manifest| !manifest.failed)
}

/// The location of the conversion's insn, or else of the first insn that depends on it and has one.
fn find_insn_location<'a>(sequence: &InsnSequence<'a>, conversion: &RtlConversion) -> Option<&'a Location> {
    let find_user = |&index: &usize| {
        sequence.insns[index].iter_writes().filter_map(|it| sequence.find_next_reader(it, index)).min()
    };
    successors(Some(conversion.last_index()), find_user).take(MAX_USER_DEPTH).find_map(|it| sequence.get_location(it))
}

/// Whether the extension reads or feeds a hard register or the function's result. In `expand`, those pass arguments
/// and return values.
fn is_argument_or_result(sequence: &InsnSequence, conversion: &RtlConversion) -> bool {
    let is_hard = |lvalue: &Expr| lvalue.strip_subregs().as_reg().is_some_and(|register| register.name.is_some());
    let is_abi_location = |lvalue: &Expr| is_hard(lvalue) || matches!(lvalue.get_variable(), Some(("<retval>", _)));
    let readers = sequence.iter_later_readers(conversion.output, conversion.last_index());
    let mut destinations = readers.flat_map(|reader| sequence.insns[reader].iter_writes());
    is_hard(conversion.input)
        || is_abi_location(conversion.output)
        || destinations.any(|lvalue| is_abi_location(lvalue) && !lvalue.mode.is_condition_code())
}

fn describe_insns(sequence: &InsnSequence, conversion: &RtlConversion) -> ConversionLowering {
    match conversion.method {
        ConversionMethod::Libcall => {
            ConversionLowering::Libcall(sequence.find_libcall(conversion.last_index()).unwrap_or_default().into())
        }
        method => {
            ConversionLowering::Insns { method, insn_count: conversion.insns.len(), is_operand: conversion.is_operand }
        }
    }
}

fn build_sites(sequence: &InsnSequence, conversion: &RtlConversion) -> Vec<Site> {
    let build_site = |&index: &usize| {
        let site = Site::from_insn(sequence.get_item(index), sequence.insns[index], None);
        Site { span: conversion.token.filter(|_| index == conversion.last_index()).or(site.span), ..site }
    };
    conversion.insns.iter().map(build_site).collect()
}

fn build_replay(from: IntType, to: IntType, rtl: Option<(&InsnSequence, &RtlConversion)>) -> Replay {
    let executable = rtl.filter(|(_, conversion)| !conversion.is_operand && conversion.input.is_lvalue());
    let slice = executable
        .map(|(sequence, it)| sequence.build_slice(it.insns[0]..=it.last_index(), vec![it.input.clone()], it.output));
    Replay::Conversion { from, to, slice }
}
