//! Lowers RTL expressions to the instructions that compute them.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::arithmetic::{Operation, shift};
use super::bits::{Bits, PART_WIDTH, iter_part_widths};
use super::comparison::{compare, is_comparison};
use super::error::{Lowered, Unsupported};
use super::flags::{Flags, find_flag_register};
use super::modes::{Element, Lanes, get_width};
use super::registers::Registers;
use super::symbols::{AddressKey, PoolEntry, Referent, Referents};
use super::vector::{VectorOperand, apply_vector_unspec};
use crate::lir::builder::FunctionBuilder;
use crate::lir::float::parse_literal;
use crate::lir::function::BlockId;
use crate::lir::instruction::{Access, Instruction, Operand, Symbol};
use crate::lir::operation::{BinaryOp, FloatOp, MAX_WIDTH, Rounding};
use crate::syntax::rtl::{Atom, Code, Expr, FloatMode, Mode};
use crate::target::{RoundingDirection, Semantics, Unspec, VectorUnspec, WordLayout};

/// What an auto-increment address does to its register once the insn has read its operands.
pub enum BaseUpdate {
    Add(i128),
    Set(Operand),
}

pub struct ExpressionLowering {
    pub builder: FunctionBuilder,
    pub registers: Registers,
    pub layout: WordLayout,
    pub referents: Referents,
    pub base_updates: Vec<(Expr, BaseUpdate)>,
    /// The addresses of the constants that the entry block stores in memory. A symbol's flag selects its GOT entry.
    stored_constants: FxHashMap<(AddressKey, bool), Operand>,
}

impl ExpressionLowering {
    pub fn new(layout: WordLayout, has_prologue: bool) -> ExpressionLowering {
        let builder = FunctionBuilder::default();
        let registers = Registers::new(&builder, layout, has_prologue);
        let (referents, base_updates, stored_constants) = Default::default();
        ExpressionLowering { builder, registers, layout, referents, base_updates, stored_constants }
    }

    pub fn semantics(&self) -> &'static Semantics {
        &self.layout.get_family().semantics
    }

    pub fn find_unspec(&self, expr: &Expr) -> Option<&'static Unspec> {
        match (&expr.code, &expr.atom) {
            (Code::Unspec | Code::UnspecVolatile, Atom::Text(name)) => self.semantics().find_unspec(name),
            _ => None,
        }
    }

    /// `default_mode` applies if `expr` has none, as a `const_int` does.
    pub fn lower(&mut self, expr: &Expr, default_mode: &Mode) -> Lowered<Bits> {
        let mode = choose_mode(expr, default_mode);
        let width = get_width(mode, self.layout)?;
        let unsupported = || Unsupported::from_expr(expr);
        Ok(match (&expr.code, &*expr.operands, &expr.atom) {
            (Code::Reg, _, Atom::Reg(register)) => self.registers.read(&mut self.builder, register, mode, 0, width)?,
            (Code::ConstWideInt, ..) if width > MAX_WIDTH => return Err(unsupported()),
            (Code::ConstInt | Code::ConstWideInt, _, &Atom::Int(value)) => {
                Bits::from_integer(&mut self.builder, value, width)
            }
            (Code::ConstDouble, _, Atom::Text(text)) => self.lower_float_constant(text, mode)?,
            (Code::SymbolRef | Code::LabelRef, ..) => {
                let address = self.lower_symbol(expr)?;
                self.builder.resize(address, width, false).into()
            }
            (Code::Const, [inner], _) => self.lower(inner, mode)?,
            // A `lo_sum` has the whole address, so its `high` need not supply any of it.
            (Code::High, ..) => Bits::from_integer(&mut self.builder, 0, width),
            (Code::LoSum, operands, _) => self.lower_lanewise(&Code::Plus, operands, mode)?.ok_or_else(unsupported)?,
            (Code::Mem, ..) => self.lower_load(expr, mode)?,
            (Code::Subreg, [inner], _) => self.lower_subreg(expr, inner, width)?,
            (Code::ZeroExtract | Code::SignExtract, [inner, size, position], _) => {
                let field = self.lower_bit_field(expr, inner, size, position)?;
                self.builder.resize(field, width, expr.code == Code::SignExtract).into()
            }
            (Code::IfThenElse, [test, if_true, if_false], _) => {
                let condition = self.lower_condition(test)?;
                let [if_true, if_false] = [self.lower_scalar(if_true, mode)?, self.lower_scalar(if_false, mode)?];
                self.builder.select(condition, if_true, if_false).into()
            }
            (code, ..) if is_comparison(code) && matches!(mode, Mode::Int(_)) => {
                let bit = self.lower_condition(expr)?;
                self.builder.resize(bit, width, self.semantics().store_flag_value < 0).into()
            }
            (
                Code::ConstVector
                | Code::VecSelect
                | Code::VecConcat
                | Code::VecDuplicate
                | Code::VecMerge
                | Code::VecSeries,
                ..,
            ) => {
                let lanes = Lanes::from_mode(mode, self.layout)?;
                let values =
                    self.lower_vector(expr, mode, lanes)?.filter(|values| values.len() == lanes.count as usize);
                Bits::from_lanes(&mut self.builder, values.ok_or_else(unsupported)?, lanes, self.layout.big_endian)
            }
            (Code::Unspec | Code::UnspecVolatile, ..) => {
                self.lower_unspec(expr, mode, width)?.ok_or_else(unsupported)?
            }
            (Code::AsmOperands, ..) | (_, [], _) => return Err(unsupported()),
            (code, operands, _) => self.lower_lanewise(code, operands, mode)?.ok_or_else(unsupported)?,
        })
    }

    pub fn lower_scalar(&mut self, expr: &Expr, default_mode: &Mode) -> Lowered<Operand> {
        self.lower(expr, default_mode)?.to_operand(&mut self.builder)
    }

    /// Gives an operand of the width of a pointer.
    pub fn lower_pointer(&mut self, expr: &Expr) -> Lowered<Operand> {
        let pointer = self.lower_scalar(expr, &Mode::Int(self.layout.pointer_bits))?;
        Ok(self.builder.resize(pointer, self.layout.pointer_bits, false))
    }

    /// Gives one bit.
    pub fn lower_condition(&mut self, test: &Expr) -> Lowered<Operand> {
        let (true, [left, right]) = (is_comparison(&test.code), &*test.operands) else {
            let value = self.lower_scalar(test, &Mode::DI)?;
            return Ok(self.builder.binary_with_constant(BinaryOp::NotEqual, value, 0));
        };
        if left.mode.is_condition_code() || matches!(left.code, Code::Cc0 | Code::Compare) {
            let code = match &test.code {
                Code::Eq if self.is_carry_mode(&left.mode) => &Code::Ltu,
                Code::Ne if self.is_carry_mode(&left.mode) => &Code::Geu,
                code => code,
            };
            let flags = self.lower_flags(left)?;
            return Ok(self.registers.flags.test(&mut self.builder, &flags, code));
        }
        if let Some(overflows) = self.lower_overflow_test(left, right)? {
            let zero = self.builder.constant(0, 1);
            return compare(&mut self.builder, &test.code, Element::Integer(1), overflows, zero)
                .filter(|_| matches!(test.code, Code::Eq | Code::Ne))
                .ok_or_else(|| Unsupported::from_expr(test));
        }
        let (element, left, right) = self.lower_comparands(left, right)?;
        compare(&mut self.builder, &test.code, element, left, right).ok_or_else(|| Unsupported::from_expr(test))
    }

    /// Lowers the source of a `set` of a condition-code register.
    pub fn lower_flags(&mut self, source: &Expr) -> Lowered<Flags> {
        if let Some(register) = find_flag_register(source) {
            return Ok(self.registers.flags.get(register));
        }
        let is_bit =
            |expr: &Expr| expr.code == Code::ZeroExtract && expr.operands.get(1).and_then(Expr::as_int) == Some(1);
        Ok(match (&source.code, self.find_unspec(source), &*source.operands) {
            (Code::Compare, _, [bit, zero] | [zero, bit])
                if self.is_carry_mode(&source.mode) && is_bit(bit) && zero.as_int() == Some(0) =>
            {
                Flags::Bit(self.lower_condition(bit)?)
            }
            (Code::Compare, _, [left, right]) => self.lower_comparison_flags(left, right)?,
            (code, ..) if is_comparison(code) => Flags::Bit(self.lower_condition(source)?),
            (Code::IfThenElse, _, [test, if_true, if_false]) => {
                let condition = self.lower_condition(test)?;
                Flags::Selected {
                    condition,
                    alternatives: Box::new([self.lower_flags(if_true)?, self.lower_flags(if_false)?]),
                }
            }
            (_, Some(Unspec::Identity), [inner, ..]) => self.lower_flags(inner)?,
            (_, Some(Unspec::Zero), _) => self.lower_comparison_flags(&Expr::int(0), &Expr::int(0))?,
            (_, Some(Unspec::Code(code)), [first, ..]) => Flags::Bit(self.lower_condition(&Expr::new(
                code.clone(),
                first.mode.clone(),
                source.operands.clone(),
            ))?),
            (_, Some(Unspec::ConstantFlags(table)), [index]) => {
                let nzcv = index.as_int().and_then(|index| table.get(usize::try_from(index).ok()?));
                Flags::Constant(*nzcv.ok_or_else(|| Unsupported::from_expr(source))?)
            }
            (_, Some(Unspec::CompareWithBorrow), [left, right, borrow]) => {
                let (element, left, right) = self.lower_comparands(left, right)?;
                let (borrow, width) = (self.lower_condition(borrow)?, element.width() + 2);
                let [left, right] = [left, right].map(|operand| self.builder.resize(operand, width, true));
                let borrow = self.builder.resize(borrow, width, false);
                let right = self.builder.binary(BinaryOp::Add, right, borrow);
                Flags::Compared { left, right, element: Element::Integer(width), hides_carry: true }
            }
            _ if source.mode.int_bits().is_some() => self.lower_comparison_flags(source, &Expr::int(0))?,
            _ => return Err(Unsupported::from_expr(source)),
        })
    }

    /// Lowers the address of a `mem`. An auto-increment is added to `base_updates`.
    pub fn lower_access(&mut self, memory: &Expr) -> Lowered<Access> {
        let [address] = &*memory.operands else { return Err(Unsupported::from_expr(memory)) };
        let get_size = || get_width(&memory.mode, self.layout).map(|width| i128::from(width.div_ceil(8)));
        let (base, update) = match (&address.code, &*address.operands) {
            (Code::PreInc | Code::PostInc, [base]) => (base, BaseUpdate::Add(get_size()?)),
            (Code::PreDec | Code::PostDec, [base]) => (base, BaseUpdate::Add(-get_size()?)),
            (Code::PreModify | Code::PostModify, [base, new_value]) => match (&new_value.code, &*new_value.operands) {
                (Code::Plus, [same, step])
                    if same == base
                        && let Some(step) = step.as_int() =>
                {
                    (base, BaseUpdate::Add(step))
                }
                _ => (base, BaseUpdate::Set(self.lower_pointer(new_value)?)),
            },
            (Code::Plus, [base, offset]) if address.mode == Mode::Int(self.layout.pointer_bits) => {
                let (base, offset) = (self.lower_pointer(base)?, self.lower_pointer(offset)?);
                return Ok(self.builder.add_offset(base.into(), offset));
            }
            _ => return Ok(self.lower_pointer(address)?.into()),
        };
        let old_value = Access::from(self.lower_pointer(base)?);
        let access = match (&address.code, &update) {
            (Code::PostInc | Code::PostDec | Code::PostModify, _) => old_value,
            (_, &BaseUpdate::Set(new_value)) => new_value.into(),
            (_, &BaseUpdate::Add(step)) => {
                let step = self.builder.constant(step as u128, self.layout.pointer_bits);
                self.builder.add_offset(old_value, step)
            }
        };
        // A pattern that reads and writes one operand repeats its address.
        if self.base_updates.iter().all(|(other, _)| other != base) {
            self.base_updates.push((base.clone(), update));
        }
        Ok(access)
    }

    /// The index of the least significant bit of `subreg` in its inner value.
    pub fn locate_subreg(&self, subreg: &Expr) -> Lowered<u32> {
        let (inner, byte_offset) = subreg.as_subreg().ok_or_else(|| Unsupported::from_expr(subreg))?;
        let excess = get_width(&inner.mode, self.layout)?.saturating_sub(get_width(&subreg.mode, self.layout)?);
        let offset = excess.checked_sub(byte_offset.saturating_mul(8)).ok_or_else(|| Unsupported::from_expr(subreg))?;
        Ok(if self.layout.big_endian { offset } else { excess - offset })
    }

    /// For a `zero_extract` at a variable position: the position, and the width of the field.
    pub fn locate_variable_field(&mut self, extract: &Expr) -> Lowered<(Operand, u32)> {
        match &*extract.operands {
            [inner, size, position] if inner.code != Code::Mem && self.layout.get_family().is_complete => {
                let width =
                    size.as_int().and_then(|size| u32::try_from(size).ok()).filter(|size| (1..=64).contains(size));
                Ok((self.lower_scalar(position, &Mode::SI)?, width.ok_or_else(|| Unsupported::from_expr(extract))?))
            }
            _ => Err(Unsupported::from_expr(extract)),
        }
    }

    fn is_carry_mode(&self, mode: &Mode) -> bool {
        matches!(mode, Mode::ConditionCode(name) if Some(name.as_str()) == self.semantics().carry_mode)
    }

    fn lower_comparands(&mut self, left: &Expr, right: &Expr) -> Lowered<(Element, Operand, Operand)> {
        let mode = choose_mode(left, choose_mode(right, &Mode::DI));
        let lanes = Lanes::from_mode(mode, self.layout)?;
        match (&self.lower_lanes(left, mode, lanes)?[..], &self.lower_lanes(right, mode, lanes)?[..]) {
            (&[left], &[right]) => Ok((lanes.element, left, right)),
            _ => Err("a comparison of whole vectors".into()),
        }
    }

    fn lower_comparison_flags(&mut self, left: &Expr, right: &Expr) -> Lowered<Flags> {
        if let Some(overflows) = self.lower_overflow_test(left, right)? {
            return Ok(Flags::Bit(overflows));
        }
        let hides_carry = right.as_int() == Some(0) && matches!(left.code, Code::Neg | Code::Plus | Code::Minus);
        let (element, left, right) = self.lower_comparands(left, right)?;
        Ok(Flags::Compared { left, right, element, hides_carry })
    }

    /// Recognizes the comparison of an exact 128-bit sum or difference with the extension of the wrapped one. No operand
    /// is wide enough for the former.
    fn lower_overflow_test(&mut self, exact: &Expr, extended: &Expr) -> Lowered<Option<Operand>> {
        let (Mode::WideInt(_) | Mode::Other(_), Code::SignExtend, [wrapped]) =
            (&exact.mode, &extended.code, &*extended.operands)
        else {
            return Ok(None);
        };
        let is_extension = |wide: &Expr, narrow: &Expr| match (&wide.code, &*wide.operands) {
            (Code::SignExtend, [inner]) => inner == narrow,
            _ => wide.code == Code::ConstInt && wide == narrow,
        };
        let is_same_sum =
            exact.code == wrapped.code && exact.operands.iter().zip(&wrapped.operands).all(|(a, b)| is_extension(a, b));
        let (op, left, right) = match (&wrapped.code, &*wrapped.operands) {
            (Code::Plus, [left, right]) if is_same_sum => (BinaryOp::SignedAddOverflows, left, right),
            (Code::Minus, [left, right]) if is_same_sum => (BinaryOp::SignedSubtractOverflows, left, right),
            _ => return Ok(None),
        };
        let (_, left, right) = self.lower_comparands(left, right)?;
        Ok(Some(self.builder.binary(op, left, right)))
    }

    fn lower_float_constant(&mut self, text: &str, mode: &Mode) -> Lowered<Bits> {
        let lanes = Lanes::from_mode(mode, self.layout)?;
        let Element::Float(format) = lanes.element else { return Err(Unsupported::from_mode(mode)) };
        if text.ends_with("NaN") {
            self.builder.assume("the payload of a NaN");
        }
        let bits = parse_literal(text, format).ok_or("this floating-point constant")?;
        let value = self.builder.constant(bits, format.width());
        Ok(Bits::from_lanes(&mut self.builder, vec![value], lanes, false))
    }

    fn lower_symbol(&mut self, expr: &Expr) -> Lowered<Operand> {
        let key = AddressKey::from_expr(expr).ok_or_else(|| Unsupported::from_expr(expr))?;
        let symbol = match (self.referents.get(&key).cloned(), &key) {
            (Some(Referent::Symbol(symbol)), _) => symbol,
            (Some(Referent::Pool(entries)), _) => return self.store_constants((key, false), &entries),
            (Some(Referent::Missing), AddressKey::Symbol(name)) => {
                return Err(Unsupported(format!("the constant `{name}`, which the assembly lacks,").into()));
            }
            (_, AddressKey::Symbol(name)) => Symbol::Named(name.clone()),
            (_, AddressKey::Label(_)) => return Err("the address of a deleted label".into()),
        };
        Ok(self.builder.address(symbol, self.layout.pointer_bits))
    }

    /// Returns the address of memory that holds `entries` while the function runs.
    fn store_constants(&mut self, key: (AddressKey, bool), entries: &[PoolEntry]) -> Lowered<Operand> {
        if let Some(&address) = self.stored_constants.get(&key) {
            return Ok(address);
        }
        let (block, pointer_bits) = (self.builder.current_block(), self.layout.pointer_bits);
        let Some(last) = entries.last() else { return Err("an empty literal pool".into()) };
        let size = last.offset + get_width(&last.mode, self.layout)?.div_ceil(8);
        let size = self.builder.constant(size.into(), pointer_bits);
        self.builder.switch_to_block(BlockId(0));
        let name = "constants".into();
        let address =
            self.builder.define(pointer_bits, |result| Instruction::Allocate { result, size, alignment: 64, name });
        self.stored_constants.insert(key, address);
        let stored = entries.iter().try_for_each(|entry| {
            let access = Access { offset: entry.offset as i32, ..address.into() };
            let value = self.lower(&entry.value, &entry.mode).or_else(|Unsupported(subject)| {
                Ok::<_, Unsupported>(self.make_unknown(get_width(&entry.mode, self.layout)?, &subject))
            })?;
            value.store(&mut self.builder, access, self.layout.big_endian);
            Ok(())
        });
        self.builder.switch_to_block(block);
        stored.map(|()| address)
    }

    pub fn make_unknown(&mut self, width: u32, subject: &str) -> Bits {
        Bits(iter_part_widths(width).map(|width| self.builder.unknown(width, subject)).collect())
    }

    /// The constant that `memory` reads in full from a pool that the assembly lacks.
    fn find_pool_entry(&self, memory: &Expr) -> Option<(Rc<[PoolEntry]>, usize)> {
        let (base, offset) = memory.split_address()?;
        let Referent::Pool(entries) = self.referents.get(&AddressKey::from_expr(base)?)? else { return None };
        let width = memory.mode.get_size_bits()?;
        let is_read =
            |entry: &PoolEntry| i128::from(entry.offset) == offset && entry.mode.get_size_bits() == Some(width);
        Some((Rc::clone(entries), entries.iter().position(is_read)?))
    }

    fn lower_load(&mut self, memory: &Expr, mode: &Mode) -> Lowered<Bits> {
        if let Some((entries, index)) = self.find_pool_entry(memory) {
            return self.lower(&entries[index].value, &entries[index].mode);
        }
        let (width, access) = (get_width(mode, self.layout)?, self.lower_access(memory)?);
        let part_widths = match mode {
            Mode::Float(FloatMode::XF) => vec![80],
            Mode::Int(_) | Mode::Float(_) => vec![width],
            _ => iter_part_widths(width).collect(),
        };
        Ok(Bits::load(&mut self.builder, access, &part_widths, self.layout.big_endian).slice(
            &mut self.builder,
            0,
            width,
        ))
    }

    fn lower_subreg(&mut self, subreg: &Expr, inner: &Expr, width: u32) -> Lowered<Bits> {
        let offset = self.locate_subreg(subreg)?;
        if let Some(register) = inner.as_reg() {
            return self.registers.read(&mut self.builder, register, &inner.mode, offset, width);
        }
        let value = self.lower(inner, &subreg.mode)?;
        Ok(match (&value.0[..], &inner.mode) {
            (&[narrow], &Mode::Int(inner_width)) if inner_width < width && width <= MAX_WIDTH => {
                self.registers.extend_implicitly(&mut self.builder, narrow, width).into()
            }
            _ => value.slice(&mut self.builder, offset, width),
        })
    }

    fn lower_bit_field(&mut self, extract: &Expr, inner: &Expr, size: &Expr, position: &Expr) -> Lowered<Operand> {
        let default_mode = choose_mode(extract, &Mode::DI);
        if size.as_int().is_none() || position.as_int().is_none() {
            let (position, width) = self.locate_variable_field(extract)?;
            let (value, rule) = (self.lower_scalar(inner, default_mode)?, self.semantics().shift_count);
            let shifted = shift(&mut self.builder, BinaryOp::UnsignedShiftRight, value, position, rule);
            return Ok(self.builder.resize(shifted, width, false));
        }
        let (offset, width) = self.layout.locate_bit_field(extract).ok_or_else(|| Unsupported::from_expr(extract))?;
        let value = self.lower(inner, default_mode)?;
        match offset + width <= value.get_width(&self.builder) {
            true => Ok(value.extract(&mut self.builder, offset, width)),
            false => Err("a bit-field that extends beyond its operand".into()),
        }
    }

    fn lower_lanes(&mut self, expr: &Expr, default_mode: &Mode, lanes: Lanes) -> Lowered<Vec<Operand>> {
        let value = self.lower(expr, default_mode)?;
        match value.get_width(&self.builder) == lanes.count * lanes.stride {
            true => Ok(value.to_lanes(&mut self.builder, lanes, self.layout.big_endian)),
            false => Err(Unsupported::from_expr(expr)),
        }
    }

    /// Returns the lanes of `expr` in its own mode. A `const_int` is one lane of the type `default`.
    fn lower_own_lanes(&mut self, expr: &Expr, default: Element) -> Lowered<(Element, Vec<Operand>)> {
        let default_mode = Mode::Int(default.width());
        let mode = choose_mode(expr, &default_mode);
        let lanes = Lanes::from_mode(mode, self.layout)?;
        Ok((lanes.element, self.lower_lanes(expr, mode, lanes)?))
    }

    /// Applies `code` to each lane. An operand of one lane applies to all. Returns `None` if the operands do not fit.
    fn lower_lanewise(&mut self, code: &Code, operands: &[Expr], mode: &Mode) -> Lowered<Option<Bits>> {
        let is_bitwise = matches!(code, Code::And | Code::Ior | Code::Xor | Code::Not) && !matches!(mode, Mode::Int(_));
        let width = get_width(mode, self.layout)?;
        let lanes = match is_bitwise {
            true => Lanes::from_widths(width, width.min(PART_WIDTH)),
            false => Lanes::from_mode(mode, self.layout)?,
        };
        let lower_operand = |operand| match is_bitwise {
            true => Ok((lanes.element, self.lower_lanes(operand, mode, lanes)?)),
            false => self.lower_own_lanes(operand, lanes.element),
        };
        let (elements, values): (Vec<_>, Vec<_>) = operands.iter().map(lower_operand).collect::<Lowered<_>>()?;
        let semantics = self.semantics();
        let is_vector = matches!(mode, Mode::Vector { .. });
        let shift_count = if is_vector { semantics.vector_shift_count } else { semantics.shift_count };
        let Some(&operand) = elements.first() else { return Ok(None) };
        let operation = Operation { code, result: lanes.element, operand, shift_count };
        self.map_lanes(&values, lanes, |builder, inputs| match *inputs {
            [left, right] if is_comparison(code) => {
                let bit = compare(builder, code, operand, left, right)?;
                Some(builder.resize(bit, lanes.element.width(), semantics.vector_flag_value < 0))
            }
            _ => operation.apply(builder, inputs),
        })
    }

    fn map_lanes(
        &mut self,
        operands: &[Vec<Operand>],
        lanes: Lanes,
        mut apply: impl FnMut(&mut FunctionBuilder, &[Operand]) -> Option<Operand>,
    ) -> Lowered<Option<Bits>> {
        if operands.iter().any(|values| values.len() != 1 && values.len() != lanes.count as usize) {
            return Ok(None);
        }
        let results = (0..lanes.count as usize).map(|index| {
            apply(&mut self.builder, &operands.iter().map(|values| values[index % values.len()]).collect_vec())
        });
        let results = results.collect::<Option<Vec<_>>>();
        Ok(results.map(|results| Bits::from_lanes(&mut self.builder, results, lanes, self.layout.big_endian)))
    }

    /// Lowers a code that builds a vector, or selects from one, to the lanes of its result.
    fn lower_vector(&mut self, expr: &Expr, mode: &Mode, lanes: Lanes) -> Lowered<Option<Vec<Operand>>> {
        let (element, count) = (lanes.element, lanes.count as usize);
        let values = match (&expr.code, &*expr.operands) {
            (Code::ConstVector | Code::VecConcat, parts) => parts
                .iter()
                .map(|part| Ok(self.lower_own_lanes(part, element)?.1))
                .flatten_ok()
                .collect::<Lowered<_>>()?,
            (Code::VecDuplicate, [part]) => {
                self.lower_own_lanes(part, element)?.1.into_iter().cycle().take(count).collect()
            }
            (Code::VecSelect, [vector, selection]) => {
                let values = self.lower_own_lanes(vector, element)?.1;
                let select = |index: &Expr| values.get(usize::try_from(index.as_int()?).ok()?).copied();
                return Ok(selection.operands.iter().map(select).collect());
            }
            (Code::VecMerge, [if_set, if_clear, mask]) => {
                let (if_set, if_clear) =
                    (self.lower_lanes(if_set, mode, lanes)?, self.lower_lanes(if_clear, mode, lanes)?);
                let mask = self.lower_scalar(mask, &Mode::DI)?;
                let merge = |(index, if_set, if_clear)| {
                    let is_set = self.builder.extract(mask, index, 1);
                    self.builder.select(is_set, if_set, if_clear)
                };
                itertools::izip!(0.., if_set, if_clear).map(merge).collect()
            }
            (Code::VecSeries, [start, step]) => {
                let mode = Mode::Int(element.width());
                let (start, step) = (self.lower_scalar(start, &mode)?, self.lower_scalar(step, &mode)?);
                itertools::iterate(start, |&value| self.builder.binary(BinaryOp::Add, value, step))
                    .take(count)
                    .collect()
            }
            _ => return Ok(None),
        };
        Ok(Some(values))
    }

    fn lower_unspec(&mut self, expr: &Expr, mode: &Mode, width: u32) -> Lowered<Option<Bits>> {
        let Some(unspec) = self.find_unspec(expr) else { return Ok(None) };
        let result = match (unspec, &*expr.operands) {
            (Unspec::Zero, _) => Bits::from_integer(&mut self.builder, 0, width),
            (Unspec::GotEntry, [operand]) => {
                let entry = self.find_pool_entry(operand);
                let target = entry.as_ref().map_or(operand, |(entries, index)| &entries[*index].value);
                let Some(key) = AddressKey::from_expr(target) else { return self.lower(target, mode).map(Some) };
                let entry = PoolEntry { offset: 0, mode: Mode::Int(self.layout.pointer_bits), value: target.clone() };
                self.store_constants((key, true), &[entry])?.into()
            }
            (Unspec::Identity, [operand, ..]) => self.lower(operand, mode)?,
            (Unspec::Code(code), operands) => match code.arity().and_then(|arity| operands.get(..arity)) {
                Some(operands) => self.lower(&Expr::new(code.clone(), mode.clone(), operands), mode)?,
                None => return Ok(None),
            },
            (Unspec::SelectIf(_) | Unspec::Round(_), operands) => {
                return self.lower_float_unspec(unspec, operands, mode);
            }
            (&Unspec::SignInBit(index), [operand]) => {
                let (element, values) = self.lower_own_lanes(operand, Element::Integer(width))?;
                let sign = self.builder.extract(values[0], element.width() - 1, 1);
                let others = self.builder.unknown(width, Unsupported::from_expr(expr).0);
                self.builder.insert(others, index, sign).into()
            }
            (Unspec::Vector(unspec), operands) if !self.layout.big_endian => {
                return self.lower_vector_unspec(unspec, operands, mode, width);
            }
            _ => return Ok(None),
        };
        Ok((result.get_width(&self.builder) == width).then_some(result))
    }

    fn lower_float_unspec(&mut self, unspec: &Unspec, operands: &[Expr], mode: &Mode) -> Lowered<Option<Bits>> {
        let lanes = Lanes::from_mode(mode, self.layout)?;
        let values: Vec<_> = operands.iter().map(|operand| self.lower_lanes(operand, mode, lanes)).try_collect()?;
        self.map_lanes(&values, lanes, |builder, inputs| match (unspec, lanes.element, inputs) {
            (Unspec::SelectIf(code), element, &[left, right]) => {
                let condition = compare(builder, code, element, left, right)?;
                Some(builder.select(condition, left, right))
            }
            (&Unspec::Round(direction), Element::Float(format), [_]) => {
                Some(builder.float(FloatOp::RoundToIntegral(convert_rounding(direction)), format, inputs))
            }
            _ => None,
        })
    }

    fn lower_vector_unspec(
        &mut self,
        unspec: &VectorUnspec,
        operands: &[Expr],
        mode: &Mode,
        width: u32,
    ) -> Lowered<Option<Bits>> {
        let default_mode = if matches!(mode, Mode::Int(_)) { mode } else { &Mode::DI };
        let lower_operand = |operand| {
            let mode = choose_mode(operand, default_mode);
            let (vector_count, vector_mode) = mode.to_vector_tuple().unwrap_or((1, mode.clone()));
            let lanes = Lanes::from_mode(&vector_mode, self.layout)?;
            let lanes = Lanes { count: vector_count * lanes.count, ..lanes };
            Ok(VectorOperand { value: self.lower(operand, mode)?, lanes, vector_count })
        };
        let operands = operands.iter().map(lower_operand).collect::<Lowered<Vec<_>>>()?;
        Ok(apply_vector_unspec(&mut self.builder, unspec, &operands, width))
    }
}

pub fn choose_mode<'m>(expr: &'m Expr, default_mode: &'m Mode) -> &'m Mode {
    if expr.mode == Mode::Void { default_mode } else { &expr.mode }
}

fn convert_rounding(direction: RoundingDirection) -> Rounding {
    match direction {
        RoundingDirection::Down => Rounding::Down,
        RoundingDirection::Up => Rounding::Up,
        RoundingDirection::TowardZero => Rounding::TowardZero,
        RoundingDirection::NearestEven => Rounding::NearestTiesToEven,
        RoundingDirection::NearestAway => Rounding::NearestTiesAway,
    }
}
