//! Where the contents of pseudos and hard registers are kept.
//!
//! A register is a list of chunks, each a variable or a machine register. Until a function has its prologue, its hard
//! registers are variables too, which it copies to and from the machine registers at calls. So it preserves every
//! register that it does not return, as its callers expect.

use rustc_hash::{FxHashMap, FxHashSet};

use super::bits::{Bits, PART_WIDTH, iter_part_widths};
use super::error::{Lowered, Unsupported};
use super::flags::FlagRegisters;
use super::modes::{Element, Lanes, get_width};
use crate::lir::builder::FunctionBuilder;
use crate::lir::instruction::{MachineRegister, Operand};
use crate::lir::operation::{BinaryOp, FloatFormat, FloatOp};
use crate::syntax::rtl::{FloatMode, Mode, Register};
use crate::target::{RegisterRole, WordLayout};

/// It has the width of a pointer.
pub const STACK_POINTER: MachineRegister = MachineRegister(0);
/// One bit: whether the present call passes any argument in a floating-point register. It is set only on targets where
/// options decide that.
pub const FLOAT_ARGUMENTS_FLAG: MachineRegister = MachineRegister(1);

const MAX_CHUNK_COUNT: u32 = 8;
const MAX_HARD_REGISTER: u32 = 1023;
const EXTENDED_WIDTH: u32 = FloatFormat::Extended.width();

/// The machine register for a chunk of a hard register: a word, 64 bits of a wide register, or a whole 80-bit value.
pub fn get_machine_register(number: u32, chunk_index: u32) -> MachineRegister {
    MachineRegister((2 + number.min(MAX_HARD_REGISTER) * MAX_CHUNK_COUNT + chunk_index) as u16)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum RegisterKind {
    /// Includes the virtual registers.
    Pseudo,
    StackPointer,
    /// A virtual register that is this many bytes above the stack pointer.
    StackRelative(u32),
    Word,
    Wide,
    FloatStack,
}

pub struct Registers {
    pub flags: FlagRegisters,
    /// The bytes from the stack pointer to the memory that `alloca` allocates. `None` if there is no stack.
    pub dynamic_offset: Option<u32>,
    layout: WordLayout,
    has_prologue: bool,
    pseudos: FxHashMap<u32, Vec<Operand>>,
    hard_chunks: FxHashMap<MachineRegister, Operand>,
    /// For each hard chunk that is a variable, its machine register.
    local_chunks: FxHashMap<Operand, MachineRegister>,
    all_chunks: FxHashSet<Operand>,
    /// The low bits of a chunk, where the current block has computed them.
    low_parts: FxHashMap<Operand, Operand>,
}

impl Registers {
    pub fn new(builder: &FunctionBuilder, layout: WordLayout, has_prologue: bool) -> Registers {
        let (pseudos, hard_chunks, local_chunks, all_chunks, low_parts) = Default::default();
        let flags = FlagRegisters::new(builder.current_block());
        Registers {
            flags,
            dynamic_offset: None,
            layout,
            has_prologue,
            pseudos,
            hard_chunks,
            local_chunks,
            all_chunks,
            low_parts,
        }
    }

    /// Returns `width` bits of the register from `offset` up. They may extend beyond `mode`.
    pub fn read(
        &mut self,
        builder: &mut FunctionBuilder,
        register: &Register,
        mode: &Mode,
        offset: u32,
        width: u32,
    ) -> Lowered<Bits> {
        let whole = match self.classify(register) {
            RegisterKind::FloatStack => self.read_float_stack(builder, register, mode)?,
            RegisterKind::StackRelative(bytes) => {
                let stack_pointer = self.get_stack_pointer(builder);
                builder.binary_with_constant(BinaryOp::Add, stack_pointer, bytes.into()).into()
            }
            _ => Bits(self.get_chunks(builder, register, mode, offset + width)?),
        };
        match whole.0[..] {
            [chunk] if offset == 0 && width < builder.get_width(chunk) => {
                let known = self.low_parts.get(&chunk).filter(|&&part| builder.get_width(part) >= width);
                let part = builder.resize(*known.unwrap_or(&chunk), width, false);
                if known.is_none() {
                    self.low_parts.insert(chunk, part);
                }
                Ok(part.into())
            }
            _ => Ok(whole.slice(builder, offset, width)),
        }
    }

    /// Writes the low bits of the register. The rest of the chunk in which `value` ends is not preserved.
    pub fn write(
        &mut self,
        builder: &mut FunctionBuilder,
        register: &Register,
        mode: &Mode,
        value: &Bits,
    ) -> Lowered<()> {
        let kind = self.classify(register);
        if kind == RegisterKind::FloatStack {
            return self.write_float_stack(builder, register, mode, value);
        }
        let width = value.get_width(builder);
        let chunks = self.get_chunks(builder, register, mode, width)?;
        let value = self.detach(builder, value, &chunks);
        let mut offset = 0;
        for chunk in chunks {
            if offset < width {
                let part = value.extract(builder, offset, builder.get_width(chunk).min(width - offset));
                self.write_low_part(builder, chunk, part, kind);
            }
            offset += builder.get_width(chunk);
        }
        Ok(())
    }

    /// Writes `value` from bit `offset` up, and preserves the other bits.
    pub fn insert(
        &mut self,
        builder: &mut FunctionBuilder,
        register: &Register,
        mode: &Mode,
        offset: u32,
        value: &Bits,
    ) -> Lowered<()> {
        let end = offset + value.get_width(builder);
        let chunks = self.get_chunks(builder, register, mode, end)?;
        let value = self.detach(builder, value, &chunks);
        let mut chunk_start = 0;
        for chunk in chunks {
            let chunk_end = chunk_start + builder.get_width(chunk);
            let (low, high) = (offset.max(chunk_start), end.min(chunk_end));
            if low < high {
                let field = value.extract(builder, low - offset, high - low);
                let merged = builder.insert(chunk, low - chunk_start, field);
                self.assign(builder, chunk, merged);
            }
            chunk_start = chunk_end;
        }
        Ok(())
    }

    /// Extends a narrow value to `width` as writing it to a general register does.
    pub fn extend_implicitly(&self, builder: &mut FunctionBuilder, value: Operand, width: u32) -> Operand {
        let value_width = builder.get_width(value);
        match self.layout.get_family().registers.word_extension {
            Some(extension) if width <= self.layout.word_bits => {
                builder.resize(value, width, extension.is_signed(value_width))
            }
            _ => Bits::from(value).extract(builder, 0, width),
        }
    }

    /// Whether copying the register in a narrow integer mode copies a whole word.
    pub fn moves_whole_words(&self, register: &Register) -> bool {
        self.layout.get_family().registers.word_extension.is_some()
            && matches!(self.classify(register), RegisterKind::Pseudo | RegisterKind::Word)
    }

    pub fn is_in_float_stack(&self, register: &Register) -> bool {
        register.name.is_some() && self.layout.get_family().registers.float_stack.contains(&register.number)
    }

    /// Returns the present value of `operand`, which writes to registers do not change.
    pub fn snapshot(&self, builder: &mut FunctionBuilder, operand: Operand) -> Operand {
        if self.all_chunks.contains(&operand) { builder.copy(operand) } else { operand }
    }

    pub fn get_stack_pointer(&mut self, builder: &mut FunctionBuilder) -> Operand {
        self.get_hard_chunk(builder, STACK_POINTER, self.layout.pointer_bits, self.has_prologue)
    }

    pub fn assign(&mut self, builder: &mut FunctionBuilder, chunk: Operand, value: Operand) {
        self.flags.preserve_operands(builder, |operand| operand == chunk);
        self.low_parts.remove(&chunk);
        builder.assign(chunk, value);
    }

    /// Call it where control flow joins, or where a call changes the machine registers.
    pub fn forget_low_parts(&mut self) {
        self.low_parts.clear();
    }

    /// Makes the register's value visible to a callee, or to the caller.
    pub fn export(&mut self, builder: &mut FunctionBuilder, register: &Register, mode: &Mode) -> Lowered<()> {
        self.pair_with_machine(builder, register, mode)?
            .into_iter()
            .for_each(|(local, shared)| builder.assign(shared, local));
        Ok(())
    }

    /// Takes the register's value from a callee.
    pub fn import(&mut self, builder: &mut FunctionBuilder, register: &Register, mode: &Mode) -> Lowered<()> {
        for (local, shared) in self.pair_with_machine(builder, register, mode)? {
            self.assign(builder, local, shared);
        }
        Ok(())
    }

    /// Takes from the caller each hard register that has been used so far. The floating-point stack starts empty.
    pub fn import_all(&mut self, builder: &mut FunctionBuilder) {
        for (&local, &register) in &self.local_chunks {
            if builder.get_width(local) != EXTENDED_WIDTH {
                let shared = builder.machine_register(register, builder.get_width(local));
                builder.assign(local, shared);
            }
        }
    }

    /// Renumbers the floating-point stack for one more entry, or for one fewer.
    pub fn shift_float_stack(&mut self, builder: &mut FunctionBuilder, is_push: bool) {
        let numbers = self.layout.get_family().registers.float_stack.clone();
        let mut entries: Vec<Operand> = numbers.map(|number| self.get_float_stack_entry(builder, number)).collect();
        if is_push {
            entries.reverse();
        }
        entries.array_windows().for_each(|&[destination, source]| self.assign(builder, destination, source));
    }

    fn classify(&self, register: &Register) -> RegisterKind {
        let family = self.layout.get_family();
        match (family.frame.find_role(register), self.dynamic_offset) {
            _ if register.name.is_none() => RegisterKind::Pseudo,
            (Some(RegisterRole::StackPointer), _) => RegisterKind::StackPointer,
            (Some(RegisterRole::OutgoingArguments), Some(_)) => {
                RegisterKind::StackRelative(family.frame.outgoing_offset)
            }
            (Some(RegisterRole::DynamicVariables), Some(offset)) => RegisterKind::StackRelative(offset),
            (Some(_), _) => RegisterKind::Pseudo,
            _ if self.is_in_float_stack(register) => RegisterKind::FloatStack,
            _ if (family.registers.is_wide)(register) => RegisterKind::Wide,
            _ => RegisterKind::Word,
        }
    }

    /// Returns the chunks that hold the register in `mode`, or its low `min_width` bits if those are more.
    fn get_chunks(
        &mut self,
        builder: &mut FunctionBuilder,
        register: &Register,
        mode: &Mode,
        min_width: u32,
    ) -> Lowered<Vec<Operand>> {
        let (mode_width, word_bits) = (get_width(mode, self.layout)?, self.layout.word_bits);
        let (width, first) = (mode_width.max(min_width), register.number);
        Ok(match self.classify(register) {
            RegisterKind::Pseudo => self.get_pseudo_chunks(builder, register.number, mode, mode_width, width),
            RegisterKind::StackPointer => vec![self.get_stack_pointer(builder)],
            RegisterKind::Word => {
                let count = width.div_ceil(word_bits);
                let indexes = (0..count).map(|index| if self.layout.big_endian { count - 1 - index } else { index });
                let numbers: Vec<u32> = indexes.map(|index| first.saturating_add(index)).collect();
                let get_word = |number| {
                    self.get_hard_chunk(builder, get_machine_register(number, 0), word_bits, self.has_prologue)
                };
                numbers.into_iter().map(get_word).collect()
            }
            RegisterKind::Wide => {
                // Each vector of a tuple starts a register.
                let tuple_width = mode.to_vector_tuple().map(|(count, _)| mode_width / count);
                let chunk_count =
                    tuple_width.unwrap_or(self.layout.get_family().registers.wide_bits).div_ceil(PART_WIDTH);
                let get_chunk = |index| {
                    let register = get_machine_register(first.saturating_add(index / chunk_count), index % chunk_count);
                    self.get_hard_chunk(builder, register, PART_WIDTH, self.has_prologue)
                };
                (0..width.div_ceil(PART_WIDTH)).map(get_chunk).collect()
            }
            RegisterKind::FloatStack | RegisterKind::StackRelative(_) => return Err(Unsupported::from_mode(mode)),
        })
    }

    /// A paradoxical `subreg` reaches bits beyond the pseudo's own, for which it gets more chunks.
    fn get_pseudo_chunks(
        &mut self,
        builder: &mut FunctionBuilder,
        number: u32,
        mode: &Mode,
        mode_width: u32,
        width: u32,
    ) -> Vec<Operand> {
        let chunks = self.pseudos.entry(number).or_default();
        let old_count = chunks.len();
        if chunks.is_empty() {
            let is_extended = self.layout.get_family().registers.word_extension.is_some();
            chunks.extend(match mode {
                Mode::Int(_) if is_extended => Some(builder.add_variable(mode_width.max(self.layout.word_bits))),
                Mode::Float(FloatMode::XF) => Some(builder.add_variable(EXTENDED_WIDTH)),
                Mode::Int(_) | Mode::Float(_) => Some(builder.add_variable(mode_width)),
                _ => None,
            });
        }
        let (mut covered_width, mut count) = (0, 0);
        for required_width in [mode_width, width] {
            while covered_width < required_width {
                if count == chunks.len() {
                    chunks.extend(
                        iter_part_widths(required_width - covered_width).map(|width| builder.add_variable(width)),
                    );
                }
                covered_width += builder.get_width(chunks[count]);
                count += 1;
            }
        }
        self.all_chunks.extend(&chunks[old_count..]);
        chunks[..count].to_vec()
    }

    fn get_hard_chunk(
        &mut self,
        builder: &mut FunctionBuilder,
        register: MachineRegister,
        width: u32,
        is_shared: bool,
    ) -> Operand {
        *self.hard_chunks.entry(register).or_insert_with(|| {
            let chunk = if is_shared { builder.machine_register(register, width) } else { builder.add_variable(width) };
            self.local_chunks.extend((!is_shared).then_some((chunk, register)));
            self.all_chunks.insert(chunk);
            chunk
        })
    }

    /// Returns each chunk of the register that is a variable, with the operand of its machine register.
    fn pair_with_machine(
        &mut self,
        builder: &mut FunctionBuilder,
        register: &Register,
        mode: &Mode,
    ) -> Lowered<Vec<(Operand, Operand)>> {
        let chunks = match self.classify(register) {
            RegisterKind::FloatStack => self.get_float_stack_entries(builder, register, mode)?.0,
            RegisterKind::Word | RegisterKind::Wide => self.get_chunks(builder, register, mode, 0)?,
            _ => Vec::new(),
        };
        let pairs = chunks.into_iter().filter_map(|chunk| {
            Some((chunk, builder.machine_register(*self.local_chunks.get(&chunk)?, builder.get_width(chunk))))
        });
        Ok(pairs.collect())
    }

    /// Copies each part of `value` that writing `chunks` one at a time would change too early.
    fn detach(&self, builder: &mut FunctionBuilder, value: &Bits, chunks: &[Operand]) -> Bits {
        let is_at_risk = |part| chunks.len() > 1 && chunks.contains(&part);
        Bits(value.0.iter().map(|&part| if is_at_risk(part) { builder.copy(part) } else { part }).collect())
    }

    fn write_low_part(&mut self, builder: &mut FunctionBuilder, chunk: Operand, part: Operand, kind: RegisterKind) {
        let (width, part_width) = (builder.get_width(chunk), builder.get_width(part));
        let has_word_extension = self.layout.get_family().registers.word_extension.is_some();
        let value = match kind {
            _ if part_width == width => part,
            RegisterKind::Pseudo | RegisterKind::Word if has_word_extension || part_width < 32 => {
                self.extend_implicitly(builder, part, width)
            }
            _ => builder.resize(part, width, false),
        };
        self.assign(builder, chunk, value);
        if part_width < width && !self.all_chunks.contains(&part) {
            self.low_parts.insert(chunk, part);
        }
    }

    fn get_float_stack_entry(&mut self, builder: &mut FunctionBuilder, number: u32) -> Operand {
        self.get_hard_chunk(builder, get_machine_register(number, 0), EXTENDED_WIDTH, false)
    }

    /// Returns one entry, or two for a complex value.
    fn get_float_stack_entries(
        &mut self,
        builder: &mut FunctionBuilder,
        register: &Register,
        mode: &Mode,
    ) -> Lowered<(Vec<Operand>, Lanes, FloatFormat)> {
        let lanes = Lanes::from_mode(mode, self.layout)?;
        let (Element::Float(format), ..=2) = (lanes.element, lanes.count) else {
            return Err(Unsupported::from_mode(mode));
        };
        let entries = (0..lanes.count).map(|index| self.get_float_stack_entry(builder, register.number + index));
        Ok((entries.collect(), lanes, format))
    }

    fn read_float_stack(&mut self, builder: &mut FunctionBuilder, register: &Register, mode: &Mode) -> Lowered<Bits> {
        let (entries, lanes, format) = self.get_float_stack_entries(builder, register, mode)?;
        let values =
            entries.into_iter().map(|entry| convert_float(builder, entry, FloatFormat::Extended, format)).collect();
        Ok(Bits::from_lanes(builder, values, lanes, false))
    }

    fn write_float_stack(
        &mut self,
        builder: &mut FunctionBuilder,
        register: &Register,
        mode: &Mode,
        value: &Bits,
    ) -> Lowered<()> {
        let (entries, lanes, format) = self.get_float_stack_entries(builder, register, mode)?;
        for (entry, lane) in entries.into_iter().zip(value.to_lanes(builder, lanes, false)) {
            let extended = convert_float(builder, lane, format, FloatFormat::Extended);
            self.assign(builder, entry, extended);
        }
        Ok(())
    }
}

fn convert_float(builder: &mut FunctionBuilder, value: Operand, from: FloatFormat, to: FloatFormat) -> Operand {
    if from == to { value } else { builder.float(FloatOp::ConvertTo(to), from, &[value]) }
}
