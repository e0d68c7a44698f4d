//! Expands GIMPLE operators according to their operand types. Floating-point operations become libcalls.

use super::emit::{Emitter, get_mode_suffix};
use super::reciprocal::DivisionOperands;
use crate::arith::{BinaryOp, IntType, Rounding, UnaryOp};
use crate::c::Literal;
use crate::compiler::ark32;
use crate::syntax::rtl::{Code, Expr, Mode};
use crate::types::Type;

/// The machine mode and class of a scalar type.
#[derive(Clone)]
pub struct OperandMode {
    pub mode: Mode,
    pub class: ScalarClass,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScalarClass {
    Signed,
    Unsigned,
    Real,
}

impl OperandMode {
    pub fn from_type(ty: &Type) -> OperandMode {
        let class = match ty.as_integer() {
            Some(integer) if integer.ty.signed => ScalarClass::Signed,
            _ if ty.is_real() => ScalarClass::Real,
            _ => ScalarClass::Unsigned,
        };
        OperandMode { mode: Mode::Int(8 * ty.size().unwrap_or(4)), class }
    }

    pub fn from_literal(literal: Literal) -> OperandMode {
        let (bits, class) = match literal {
            Literal::Integer(constant) | Literal::Pointer(constant) => {
                let IntType { bits, signed } = constant.ty();
                (bits.next_power_of_two().max(8), if signed { ScalarClass::Signed } else { ScalarClass::Unsigned })
            }
            Literal::Float(_) => (32, ScalarClass::Real),
            Literal::Double(_) => (64, ScalarClass::Real),
        };
        OperandMode { mode: Mode::Int(bits), class }
    }

    pub fn is_signed(&self) -> bool {
        self.class == ScalarClass::Signed
    }

    /// Arithmetic uses at least SImode.
    pub fn get_promoted_mode(&self) -> Mode {
        Mode::Int(ark32::get_mode_bits(&self.mode).max(32))
    }

    /// Returns the floating-point mode suffix of libgcc names.
    fn get_real_suffix(&self) -> &'static str {
        if self.mode == Mode::SI { "sf" } else { "df" }
    }
}

/// An RTL value with its scalar type.
pub struct TypedRtx {
    pub value: Expr,
    pub ty: OperandMode,
}

impl Emitter<'_> {
    pub fn convert_to_mode(&mut self, from: &TypedRtx, mode: &Mode) -> Expr {
        self.convert_mode(&from.value, &from.ty.mode, mode, from.ty.is_signed())
    }

    pub fn expand_conversion(&mut self, from: &TypedRtx, to: &OperandMode) -> Expr {
        // A sub-word integer of either signedness fits in a signed word.
        let is_unsigned = |ty: &OperandMode| ty.class == ScalarClass::Unsigned && ty.mode == ty.get_promoted_mode();
        let (source, target) = (from.ty.get_promoted_mode(), to.get_promoted_mode());
        let name = match (from.ty.class, to.class) {
            (ScalarClass::Real, ScalarClass::Real) if source == target => return from.value.clone(),
            (ScalarClass::Real, ScalarClass::Real) => {
                (if target == Mode::DI { "extendsfdf2" } else { "truncdfsf2" }).to_owned()
            }
            (ScalarClass::Real, _) => {
                let sign = if is_unsigned(to) { "uns" } else { "" };
                format!("fix{sign}{}{}", from.ty.get_real_suffix(), get_mode_suffix(&target))
            }
            (_, ScalarClass::Real) => {
                let sign = if is_unsigned(&from.ty) { "un" } else { "" };
                format!("float{sign}{}{}", get_mode_suffix(&source), to.get_real_suffix())
            }
            _ => return self.convert_to_mode(from, &to.mode),
        };
        let argument = self.convert_to_mode(from, &source);
        ark32::gen_lowpart(to.mode.clone(), &self.emit_libcall(&name, &[&argument], &source, &target))
    }

    pub fn expand_unary(&mut self, op: UnaryOp, TypedRtx { value, ty }: &TypedRtx) -> Expr {
        let (checkpoint, mode) = (self.get_checkpoint(), &ty.mode);
        let (result, code) = match op {
            _ if ty.class == ScalarClass::Real => {
                return self.emit_libcall(&format!("neg{}2", ty.get_real_suffix()), &[value], mode, mode);
            }
            UnaryOp::Negate => (self.emit_negation(mode, value), Code::Neg),
            _ => (self.emit_complement(mode, value), Code::Not),
        };
        self.add_equal_note(checkpoint, result, Expr::new(code, mode.clone(), [value.clone()]))
    }

    /// `result` is the mode of the statement's target.
    pub fn expand_binary(&mut self, op: BinaryOp, a: &TypedRtx, b: &TypedRtx, result: &Mode) -> Expr {
        let (checkpoint, ty) = (self.get_checkpoint(), &a.ty);
        if op.is_comparison() {
            let (code, mode, [left, right]) = self.prepare_comparison(op, a, b);
            return ark32::gen_lowpart(result.clone(), &self.emit_store_flag(code, &mode, &left, &right));
        }
        if ty.class == ScalarClass::Real {
            let name = format!("{}{}3", get_real_optab_name(op), ty.get_real_suffix());
            return self.emit_libcall(&name, &[&a.value, &b.value], &ty.mode, &ty.mode);
        }
        let is_shift = matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight);
        let (left, right) = (&a.value, if is_shift { self.expand_shift_count(b, &ty.mode) } else { b.value.clone() });
        let code = Code::from_binary(op, ty.is_signed());
        let value = match (op, &code) {
            (BinaryOp::Div(rounding), _) => {
                self.expand_division(a, b, |emitter, division| emitter.emit_quotient(division, rounding))
            }
            (BinaryOp::Mod(rounding), _) => {
                self.expand_division(a, b, |emitter, division| emitter.emit_remainder(division, rounding))
            }
            (BinaryOp::Mult, _) => self.emit_multiply(&ty.mode, left, &right),
            (_, code) => {
                self.emit_binary(code.clone().expect("RTL has a code for each other operator"), &ty.mode, left, &right)
            }
        };
        // RTL has no code for the other rounding modes, so their sequences get no `REG_EQUAL` note.
        let code = if op == BinaryOp::Div(Rounding::Exact) {
            Code::from_binary(BinaryOp::Div(Rounding::Trunc), ty.is_signed())
        } else {
            code
        };
        match code {
            Some(code) => {
                self.add_equal_note(checkpoint, value, Expr::new(code, ty.mode.clone(), [left.clone(), right]))
            }
            None => value,
        }
    }

    /// An out-of-range constant count is undefined behavior and was already diagnosed. It is reduced modulo the width.
    fn expand_shift_count(&mut self, count: &TypedRtx, shifted: &Mode) -> Expr {
        let word = self.convert_to_mode(count, &Mode::SI);
        word.as_int().map_or(word, |count| Expr::int(count.rem_euclid(ark32::get_mode_bits(shifted).into())))
    }

    fn expand_division(
        &mut self,
        n: &TypedRtx,
        d: &TypedRtx,
        divide: impl FnOnce(&mut Self, &DivisionOperands) -> Expr,
    ) -> Expr {
        let (mode, signed, precision) = (n.ty.get_promoted_mode(), n.ty.is_signed(), ark32::get_mode_bits(&n.ty.mode));
        let (dividend, divisor) = (self.convert_to_mode(n, &mode), self.convert_to_mode(d, &mode));
        let result = divide(self, &DivisionOperands { dividend, divisor, mode, signed, precision });
        ark32::gen_lowpart(n.ty.mode.clone(), &result)
    }

    /// Lowers a comparison to integers of at least SImode. The result of a comparison libcall is compared with zero.
    pub fn prepare_comparison(&mut self, op: BinaryOp, a: &TypedRtx, b: &TypedRtx) -> (Code, Mode, [Expr; 2]) {
        let code =
            Code::from_binary(op, a.ty.class != ScalarClass::Unsigned).expect("RTL has a code for each comparison");
        if a.ty.class == ScalarClass::Real {
            let order = self.emit_libcall(
                &format!("{code}{}2", a.ty.get_real_suffix()),
                &[&a.value, &b.value],
                &a.ty.mode,
                &Mode::SI,
            );
            return (code, Mode::SI, [order, Expr::int(0)]);
        }
        let mode = a.ty.get_promoted_mode();
        let operands = [self.convert_to_mode(a, &mode), self.convert_to_mode(b, &mode)];
        (code, mode, operands)
    }
}

fn get_real_optab_name(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Plus => "add",
        BinaryOp::Minus => "sub",
        BinaryOp::Mult => "mul",
        _ => "div",
    }
}
