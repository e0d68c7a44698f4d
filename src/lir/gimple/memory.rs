//! Loads and stores of values, bit-fields included.

use std::ops::Range;

use super::bits::{BitRange, extract_bits, reinterpret_bits};
use super::emitter::Emitter;
use super::rvalue::{Lowered, Rvalue, Scalar, Shape, Unsupported, ValueType};
use crate::arith::IntType;
use crate::lir::aliasing::{AliasClass, DeclaredType, ScalarClass};
use crate::lir::instruction::{Access, Operand};
use crate::lir::operation::BinaryOp;

/// Where a value is in memory.
#[derive(Clone, Copy, Debug)]
pub struct MemoryLocation {
    pub access: Access,
    /// For a bit-field: its bits, starting within the byte at `access`.
    pub bits: Option<BitRange>,
    /// Whether an access must have the type of the store that wrote the bytes.
    pub checks_aliasing: bool,
    pub declared_type: DeclaredType,
}

impl From<Access> for MemoryLocation {
    fn from(access: Access) -> MemoryLocation {
        MemoryLocation { access, bits: None, checks_aliasing: false, declared_type: DeclaredType::default() }
    }
}

impl From<Operand> for MemoryLocation {
    fn from(address: Operand) -> MemoryLocation {
        Access::from(address).into()
    }
}

impl MemoryLocation {
    pub fn add_bytes(self, emitter: &mut Emitter, byte_count: u64) -> MemoryLocation {
        if byte_count == 0 {
            return self;
        }
        let offset = emitter.size_constant(byte_count);
        MemoryLocation { access: emitter.add_offset(self.access, offset), ..self }
    }

    pub fn compute_address(self, emitter: &mut Emitter) -> Lowered<Operand> {
        match self.bits {
            Some(BitRange { offset: 1.., .. }) => Err(Unsupported::new("the address of a bit-field")),
            _ => Ok(emitter.compute_address(self.access)),
        }
    }

    /// `None` if the location has whole bytes that a value of type `ty` fills.
    fn find_partial_bits(self, ty: ValueType) -> Option<BitRange> {
        self.bits.filter(|bits| bits.offset != 0 || bits.width != 8 * ty.size())
    }

    fn locate_lane(self, emitter: &mut Emitter, ty: ValueType, index: usize) -> Access {
        let scalar_class = match ty.element {
            _ if !self.checks_aliasing || matches!(ty.shape, Shape::Vector(_)) => None,
            Scalar::Float(format, _) => Some(ScalarClass::Float(format)),
            Scalar::Pointer(_) => Some(ScalarClass::Pointer),
            integer => (integer.size() > 1).then(|| ScalarClass::Integer(8 * integer.size() as u8)),
        };
        let alias_class = scalar_class.map_or_default(|class| AliasClass::Scalar(class, self.declared_type));
        let access = self.add_bytes(emitter, index as u64 * u64::from(ty.element.size())).access;
        Access { alias_class, content: ty.element.to_content(), ..access }
    }
}

/// The integer that holds a vector whose lanes are packed bits.
fn find_packed_type(ty: ValueType) -> Option<Scalar> {
    (ty.lane_stride() < 8).then(|| Scalar::Integer(IntType::unsigned(8 * ty.size())))
}

pub fn load_value(emitter: &mut Emitter, location: MemoryLocation, ty: ValueType) -> Lowered<Rvalue> {
    if let Some(bits) = location.find_partial_bits(ty) {
        let unit_width = (bits.offset + bits.width).next_multiple_of(8);
        let (unit, shift) =
            (emitter.load(location.access, unit_width), bits.compute_shift(unit_width, emitter.is_big_endian()));
        let field = emitter.extract(unit, shift, bits.width);
        let value = emitter.resize(field, ty.element.width(), ty.element.is_signed());
        return Rvalue::new(ty, [value]).to_scalar().map(|value| Rvalue::new(ty, [value]));
    }
    if let Some(packed) = find_packed_type(ty) {
        let whole = load_value(emitter, location.access.into(), packed.into())?;
        return reinterpret_bits(emitter, &whole, BitRange { offset: 0, width: packed.width() }, ty);
    }
    Rvalue::try_from_fn(ty, |index| {
        let access = location.locate_lane(emitter, ty, index);
        let lane = emitter.load(access, get_stored_width(ty.element));
        if ty.element == Scalar::BOOL {
            emitter.check_input_rule("a `_Bool` is above 1", |builder| {
                let one = builder.constant(1, 8);
                builder.binary(BinaryOp::UnsignedLess, one, lane)
            });
        }
        Ok(emitter.resize(lane, ty.element.width(), false))
    })
}

pub fn store_value(emitter: &mut Emitter, location: MemoryLocation, value: &Rvalue) -> Lowered<()> {
    let ty = value.ty;
    if let Some(bits) = location.find_partial_bits(ty) {
        let unit_width = (bits.offset + bits.width).next_multiple_of(8);
        let field = emitter.resize(value.to_scalar()?, bits.width, ty.element.is_signed());
        let (unit, shift) =
            (emitter.load(location.access, unit_width), bits.compute_shift(unit_width, emitter.is_big_endian()));
        let unit = emitter.insert(unit, shift, field);
        emitter.store(location.access, unit);
    } else if find_packed_type(ty).is_some() {
        let whole = extract_bits(emitter, value, BitRange { offset: 0, width: ty.lane_count() * ty.lane_stride() })?;
        emitter.store(location.access, whole);
    } else {
        for (index, &lane) in value.lanes.iter().enumerate() {
            let access = location.locate_lane(emitter, ty, index);
            let lane = emitter.resize(lane, get_stored_width(ty.element), ty.element.is_signed());
            emitter.store(access, lane);
            clobber_padding(emitter, access, get_stored_width(ty.element) / 8..ty.element.size());
        }
    }
    Ok(())
}

/// If the rules for inputs are checked, makes the bytes at `offsets` from `access` undefined. Passes may write anything there.
pub fn clobber_padding(emitter: &mut Emitter, access: Access, offsets: Range<u32>) {
    if emitter.options.checks_input_rules && !offsets.is_empty() {
        let start = MemoryLocation::from(access).add_bytes(emitter, offsets.start.into());
        let address = emitter.compute_address(start.access);
        emitter.fill_memory(address, None, offsets.end - offsets.start);
    }
}

/// An integer fills its bytes. The padding of a floating-point type is not accessed.
fn get_stored_width(scalar: Scalar) -> u32 {
    scalar.as_format().map_or(8 * scalar.size(), |format| format.width())
}

/// Copies `value` to a temporary, and returns its address.
pub fn spill_value(emitter: &mut Emitter, value: &Rvalue) -> Lowered<Operand> {
    let address = emitter.allocate_in_entry("", value.ty.size());
    store_value(emitter, address.into(), value).map(|()| address)
}
