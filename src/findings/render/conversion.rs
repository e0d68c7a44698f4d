use super::kind::Render;
use super::survival::render_survivors;
use crate::arith::IntType;
use crate::findings::facts::{
    CastRewrite, CastRewriteKind, Conversion, ConversionLowering, ConversionMethod, ConversionOp, ConversionOrigin,
    ConvertedType, ExtensionCause, ResponsiblePass, Survival, TypeClass,
};
use crate::findings::pass_role::PassRole;
use crate::findings::replay::choose_conversion_input;
use crate::text::Location;

impl Render for Conversion {
    fn render_title(&self) -> String {
        let (from, to) = (render_type(&self.from, self.from_bits), render_type(&self.to, self.to_bits));
        format!("{} {from} → {to}", self.op)
    }

    fn render_summary(&self, _pass: &ResponsiblePass) -> String {
        let effect = render_effect(self.op, self.to_bits);
        if let Some(cause) = self.rtl_cause {
            return format!("{}: it {effect}.", render_cause(cause));
        }
        let subject = match (self.origin, &self.code) {
            (Some(ConversionOrigin::Compiler), _) => "The compiler's own conversion".to_owned(),
            (_, Some(code)) => format!("The conversion ({code})"),
            (_, None) => "The conversion".to_owned(),
        };
        let [from, to] = [(&self.from, self.from_bits), (&self.to, self.to_bits)]
            .map(|(ty, bits)| ty.name.as_deref().map_or_else(|| render_type(ty, bits), str::to_owned));
        if self.op == ConversionOp::Trunc && matches!(self.to.name.as_deref(), Some("_Bool" | "bool")) {
            return format!("{subject} from {from} to {to} {effect}, which is the truth value here.");
        }
        let example = (self.from.integer.zip(self.to.integer))
            .map_or_default(|(from, to)| format!(": {}", render_example(from, to, choose_conversion_input(from, to))));
        format!("{subject} from {from} to {to} {effect}{example}.")
    }
}

/// Such as `-1 becomes 4294967295`.
pub fn render_example(from: IntType, to: IntType, input: u128) -> String {
    let (before, after) = (from.format_decimal(input), to.format_decimal(to.truncate(from.extend(input))));
    format!("{before} {} {after}", if before == after { "stays" } else { "becomes" })
}

fn render_type(ty: &ConvertedType, bits: Option<u32>) -> String {
    match (ty.class, ty.integer, bits) {
        (Some(TypeClass::Pointer), ..) => "pointer".to_owned(),
        (_, Some(integer), _) => integer.to_string(),
        (Some(TypeClass::Float), ..) | (.., None) => ty.name.as_deref().unwrap_or("?").to_owned(),
        (.., Some(bits)) => format!("{bits} bits"),
    }
}

fn render_cause(cause: ExtensionCause) -> &'static str {
    match cause {
        ExtensionCause::NarrowLoad => "The target loads a narrow value into a whole register",
        ExtensionCause::CallingConvention => "A value is widened on its way into or out of a function",
        ExtensionCause::Expansion => "Expansion widens a value for its register or its user",
        ExtensionCause::Unknown => "RTL widens a value",
    }
}

fn render_effect(op: ConversionOp, to_bits: Option<u32>) -> String {
    match (op, to_bits) {
        (ConversionOp::Sext, _) => "fills the new bits with the sign".into(),
        (ConversionOp::Zext, _) => "fills the new bits with zeros".into(),
        (ConversionOp::Trunc, Some(1)) => "keeps the lowest bit".into(),
        (ConversionOp::Trunc, Some(bits)) => format!("keeps the low {bits} bits"),
        (ConversionOp::Trunc, None) => "keeps the low bits".into(),
        (ConversionOp::Nop, _) => "keeps every bit".into(),
        (ConversionOp::Float, _) => "changes the number's representation".into(),
    }
}

/// Says what the passes did with `conversion`, and what code it became. Empty if nothing is known.
pub fn render_outcome(conversion: &Conversion, survival: &Survival) -> String {
    let rewrite = conversion.rewrite.as_ref().filter(|_| conversion.op != ConversionOp::Nop);
    let rewrite = rewrite.map_or_default(|rewrite| render_rewrite(rewrite, conversion.op));
    let sign = match (conversion.is_sign_dropped, rewrite.is_empty()) {
        (true, true) => " This operand is never negative, so GCC uses a zero extension.",
        (true, false) => " There it converts a value that is never negative, so GCC uses a zero extension.",
        (false, _) => "",
    };
    rewrite + sign + &render_code(conversion, survival)
}

fn render_rewrite(CastRewrite { pass, kind }: &CastRewrite, op: ConversionOp) -> String {
    use CastRewriteKind::*;
    let action = match kind {
        Added => "added it".into(),
        Moved => "moved it to a new statement".into(),
        Merged => "merged it into an adjacent statement".into(),
        Redundant(Some(Location { line, .. })) => format!("reuses the result of an equal conversion at line {line}"),
        Redundant(None) => "reuses the result of an equal conversion".into(),
        Bypassed if op == ConversionOp::Trunc => {
            "removed it: the code that used the result reads the wider value, and ignores or masks the other bits"
                .into()
        }
        Bypassed => "removed it: the code that used the result now works on the unconverted value".into(),
        Cancelled => {
            "removed it: its operand was converted too, and the code now starts from the original value".into()
        }
        Folded => "removed it: the result is constant, or does not affect the code that used it".into(),
        Unused => "removed it together with the code that used the result".into(),
        InductionVariable => "removed it: a new induction variable has the value that was computed from it".into(),
        Outlined => "moved it into the `.part` function that it split off".into(),
        Unknown => "rewrote the code that used it, and it is unknown whether that still converts".into(),
    };
    format!(" {pass} {action}.")
}

fn render_code(conversion: &Conversion, survival: &Survival) -> String {
    use ConversionLowering::*;
    let is_signed = conversion.op == ConversionOp::Sext && !conversion.is_sign_dropped;
    let code = match &conversion.implementation {
        Insns { method: ConversionMethod::Subreg, .. } | LowPartRead => {
            return " It needs no insn of its own: its users read the low part of the register.".into();
        }
        Identity
            if conversion.to_bits.is_some_and(|bits| bits < 32) && conversion.from.integer != conversion.to.integer =>
        {
            return " It needs no insn, except on a target that keeps narrow values extended in registers.".into();
        }
        Identity => return " It needs no insn.".into(),
        AlreadyExtended => return " It needs no insn: the operand is already extended in its register.".into(),
        RemovedInGimple if conversion.rewrite.is_some() => return String::new(),
        RemovedInGimple => {
            return " It has no statement in the last GIMPLE: it was not needed, or another statement performs it."
                .into();
        }
        PartialMode => return " The insns that store or use the value discard the other bits.".into(),
        NotExpanded => return " The dumps end before RTL.".into(),
        NotEmitted => return " The function has no code of its own: its calls were inlined, cloned or removed.".into(),
        Unknown if conversion.rewrite.as_ref().is_some_and(|it| it.kind.is_untraceable()) => return String::new(),
        Unknown => return " No insn was identified for it.".into(),
        GimpleMask => "It became part of a mask".into(),
        WideningOperation => "It became part of a widening operation".into(),
        Libcall(symbol) => format!("It became a call to the library routine {symbol}"),
        &Insns { method, insn_count, is_operand } => {
            format!("It became {}", render_insns(is_signed, method, insn_count, is_operand))
        }
    };
    match survival {
        Survival::Survives(_) if conversion.symbol.is_some() => format!(" {code}."),
        Survival::Survives(survivors) => format!(" {code}, and it survives {}.", render_survivors(survivors)),
        Survival::Removed(pass) if PassRole::MergesExtensions.is_role_of(pass.as_str()) => {
            format!(" {code}, but {pass} merged it into the insn that sets its operand.")
        }
        Survival::Removed(pass) if conversion.method == Some(ConversionMethod::Load) => {
            format!(" {code}, but {pass} dropped the extension. A load that remains may use the same instruction.")
        }
        Survival::Removed(pass) if PassRole::CombinesInsns.is_role_of(pass.as_str()) => {
            format!(" {code}, but {pass} merged that with other insns, and it has no instruction of its own.")
        }
        Survival::Removed(pass) if PassRole::ReusesValues.is_role_of(pass.as_str()) => {
            format!(" {code}, but {pass} removed that: the value is constant or was already computed.")
        }
        Survival::Removed(pass) => format!(" {code}, but {pass} removed it."),
        Survival::Unknown | Survival::NoInsn => format!(" {code}."),
    }
}

fn render_insns(is_signed: bool, method: ConversionMethod, insn_count: usize, is_operand: bool) -> String {
    use ConversionMethod::{Load, Mask, Shifts, Words};
    let text = match method {
        Shifts => "a shift left and a shift right",
        Mask => "a mask",
        Words if is_signed => "a copy to the low word and the sign in the high word",
        Words => "a copy to the low word and zero in the high word",
        _ if is_operand => "part of the insn that uses it",
        _ if insn_count > 1 => return format!("{insn_count} insns"),
        Load => "an extending load",
        _ => "one insn",
    };
    text.into()
}
