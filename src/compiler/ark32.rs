//! The parts of ark32 outside the machine description: registers, addressing modes and the calling convention.

use compact_str::format_compact;

use crate::arith::IntType;
use crate::c::tree::VarDecl;
use crate::syntax::rtl::{Atom, Code, Expr, Flags, MemoryAttributes, Mode, Register};
use crate::target::DataLayout;

pub const DATA_LAYOUT: DataLayout = DataLayout {
    word_bits: 32,
    pointer_bits: 32,
    short_bits: 16,
    int_bits: 32,
    long_bits: 32,
    long_long_bits: 64,
    char_signed: true,
    big_endian: true,
};

const ARGUMENT_REGISTERS: u32 = 6;
pub const CARRY: u32 = 6;
pub const STACK_POINTER: u32 = 7;
/// The first of three register pairs reserved for reloading spilled operands.
pub const FIRST_SCRATCH: u32 = 26;
pub const HARD_REGISTERS: u32 = 32;

/// Virtual registers, eliminated once the frame size is known.
pub const INCOMING_ARGUMENTS: u32 = 32;
pub const STACK_VARIABLES: u32 = 33;
pub const OUTGOING_ARGUMENTS: u32 = 34;
pub const FIRST_PSEUDO: u32 = 35;

/// The byte offsets of the words of a 64-bit value.
pub const HIGH: u32 = 0;
pub const LOW: u32 = 4;

/// ark32 has only integer modes: floating-point values are held as bit patterns.
pub fn get_mode_bits(mode: &Mode) -> u32 {
    mode.int_bits().unwrap_or(32)
}

pub fn get_mode_bytes(mode: &Mode) -> u32 {
    get_mode_bits(mode) / 8
}

pub fn get_mode_words(mode: &Mode) -> u32 {
    get_mode_bits(mode).div_ceil(32)
}

/// A `const_int` is sign-extended from its mode, regardless of the C type.
pub fn gen_constant(value: i128, mode: &Mode) -> Expr {
    Expr::int(IntType::signed(get_mode_bits(mode)).extend(value as u128))
}

pub fn gen_register(number: u32, mode: Mode) -> Expr {
    let name = match number {
        STACK_POINTER => Some("sp".into()),
        INCOMING_ARGUMENTS => Some("virtual-incoming-args".into()),
        STACK_VARIABLES => Some("virtual-stack-vars".into()),
        OUTGOING_ARGUMENTS => Some("virtual-outgoing-args".into()),
        ..HARD_REGISTERS => Some(format_compact!("r{number}").as_str().into()),
        _ => None,
    };
    let is_pointer = number == STACK_POINTER || (HARD_REGISTERS..FIRST_PSEUDO).contains(&number);
    let atom = Atom::Reg(Box::new(Register { number, name, ..Register::default() }));
    Expr {
        flags: Flags::from_letters(if is_pointer { "f" } else { "" }),
        ..Expr::new(Code::Reg, mode, []).with_atom(atom)
    }
}

pub fn gen_symbol(name: &str) -> Expr {
    Expr::new(Code::SymbolRef, Mode::SI, []).with_atom(Atom::Text(name.into()))
}

/// As in GCC, a `*` marks a name that is already an assembler label.
pub fn gen_variable_symbol(variable: &VarDecl) -> Expr {
    match variable.as_string_literal() {
        Some(_) => gen_symbol(&format!("*{}", variable.name)),
        None => gen_symbol(&variable.name),
    }
}

pub fn gen_set(destination: Expr, source: Expr) -> Expr {
    Expr::new(Code::Set, Mode::Void, [destination, source])
}

pub fn gen_memory(mode: Mode, address: Expr) -> Expr {
    let attributes = MemoryAttributes {
        size: Some(get_mode_bytes(&mode).into()),
        alignment_bits: Some(get_mode_bits(&mode).min(32)),
        ..MemoryAttributes::default()
    };
    Expr::new(Code::Mem, mode, [address]).with_atom(Atom::Mem(Box::new(attributes)))
}

/// Sets the register or memory attributes to offset `byte` of `variable`. Dump readers use them as hints.
pub fn attach_variable(mut storage: Expr, variable: &str, byte: u32) -> Expr {
    match &mut storage.atom {
        Atom::Reg(register) => (register.variable, register.offset) = (Some(variable.into()), byte.into()),
        Atom::Mem(attributes) => {
            (attributes.expression, attributes.offset) = (Some(variable.into()), Some(byte.into()))
        }
        _ => {}
    }
    storage
}

/// Copies the variable attribute of `whole` to `part`, at offset `byte`.
fn inherit_variable(part: Expr, whole: &Expr, byte: u32) -> Expr {
    match whole.get_variable() {
        Some((variable, offset)) => attach_variable(part, variable, offset as u32 + byte),
        None => part,
    }
}

/// Splits `address` into a base register or symbol and a constant offset.
pub fn split_address(address: &Expr) -> (&Expr, i128) {
    match (&address.code, &address.operands[..]) {
        (Code::Const, [sum]) => split_address(sum),
        (Code::Plus, [base, offset]) => offset.as_int().map_or((address, 0), |offset| (base, offset)),
        _ => (address, 0),
    }
}

pub fn offset_address(address: &Expr, bytes: i128) -> Expr {
    let (base, offset) = split_address(address);
    let sum = || Expr::new(Code::Plus, Mode::SI, [base.clone(), gen_constant(offset + bytes, &Mode::SI)]);
    match base.code {
        _ if offset + bytes == 0 => base.clone(),
        Code::SymbolRef => Expr::new(Code::Const, Mode::SI, [sum()]),
        _ => sum(),
    }
}

/// Returns the `mem` at `offset` bytes from the stack pointer or virtual register `base`.
pub fn gen_stack_slot(mode: Mode, base: u32, offset: u64) -> Expr {
    gen_memory(mode, offset_address(&gen_register(base, Mode::SI), offset.into()))
}

/// Returns the simplified `subreg` of `value` at offset `byte`. Only a pseudo yields an actual `subreg`.
pub fn gen_subreg(mode: Mode, value: &Expr, byte: u32) -> Expr {
    if let Some((inner, start)) = value.as_subreg() {
        return gen_subreg(mode, inner, start + byte);
    }
    match (&value.atom, &value.operands[..]) {
        _ if value.mode == mode => value.clone(),
        // Only double-word constants are split.
        (Atom::Int(bits), []) => gen_constant(bits >> (8 * 8u32.saturating_sub(byte + get_mode_bytes(&mode))), &mode),
        (_, [address]) if value.code == Code::Mem => inherit_variable(
            Expr { flags: value.flags, ..gen_memory(mode, offset_address(address, byte.into())) },
            value,
            byte,
        ),
        (Atom::Reg(whole), _) if whole.number < HARD_REGISTERS => {
            let mut part = gen_register(whole.number + byte / 4, mode);
            if let Atom::Reg(register) = &mut part.atom {
                register.original = whole.original;
            }
            inherit_variable(part, value, byte)
        }
        _ => Expr::new(Code::Subreg, mode, [value.clone()]).with_atom(Atom::Int(byte.into())),
    }
}

/// Returns the least significant part of `value` in the narrower `mode`.
pub fn gen_lowpart(mode: Mode, value: &Expr) -> Expr {
    match value.as_int() {
        Some(bits) => gen_constant(bits, &mode),
        None => gen_subreg(mode.clone(), value, get_mode_bytes(&value.mode) - get_mode_bytes(&mode)),
    }
}

/// Assigns registers and stack slots to the arguments of a call, from left to right.
#[derive(Default)]
pub struct ArgumentAllocator {
    next_register: u32,
    pub stack_bytes: u64,
}

impl ArgumentAllocator {
    /// Unnamed arguments are always on the stack, so that a `va_list` is just a pointer to the next one.
    pub fn start_unnamed_arguments(&mut self) {
        self.next_register = ARGUMENT_REGISTERS;
    }

    /// `area` is the virtual base register for stack arguments.
    pub fn allocate(&mut self, mode: Mode, area: u32) -> Expr {
        let first = self.next_register.next_multiple_of(get_mode_words(&mode));
        self.next_register = first + get_mode_words(&mode);
        if self.next_register <= ARGUMENT_REGISTERS {
            return gen_register(first, mode);
        }
        let offset = self.stack_bytes;
        self.stack_bytes += u64::from(4 * get_mode_words(&mode));
        gen_stack_slot(mode, area, offset)
    }
}
