//! Everything that outlives a call: memory, machine registers, output, and what the run has relied on.

use compact_str::{CompactString, ToCompactString};

use super::memory::{AllocationKind, Memory, MemoryOptions};
use super::stop::{Limit, Stop};
use crate::lir::{ArgumentClass, MachineRegister, Value};
use crate::target::Target;

const MAX_OUTPUT_BYTES: usize = 16 << 20;

/// Up to 64 bits of a value. A wider one takes two, low half first.
///
/// Unlike in a [`Value`], `undefined` may have bits set above the width.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub bits: u64,
    pub undefined: u64,
}

/// An argument or a result. For an aggregate, `value` is its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PassedValue {
    pub value: Value,
    pub class: ArgumentClass,
}

pub struct MachineState {
    pub target: Target,
    pub memory: Memory,
    /// Two slots for each machine register.
    pub registers: Vec<Slot>,
    pub output: Vec<u8>,
    pub remaining_steps: u64,
    /// The first guess that the run relied on.
    pub assumption: Option<CompactString>,
    /// The source of the latest value that the dumps do not state.
    pub unknown_source: Option<CompactString>,
    /// The addresses of the locals of all active calls, oldest first.
    pub locals: Vec<u64>,
}

impl Slot {
    pub const UNDEFINED: Slot = Slot { bits: 0, undefined: u64::MAX };

    pub fn get_count(width: u32) -> usize {
        width.div_ceil(64) as usize
    }

    /// Reads a value from the start of `slots`.
    #[inline]
    pub fn read_value(slots: &[Slot], width: u32) -> Value {
        let (low, high) = (slots[0], if width > 64 { slots[1] } else { Slot::UNDEFINED });
        let join = |low: u64, high: u64| u128::from(high) << 64 | u128::from(low);
        Value::new_partial(join(low.bits, high.bits), join(low.undefined, high.undefined), width)
    }

    /// Writes a value to the start of `slots`.
    #[inline]
    pub fn write_value(slots: &mut [Slot], value: Value) {
        slots[0] = Slot { bits: value.bits as u64, undefined: value.undefined as u64 };
        if value.width > 64 {
            slots[1] = Slot { bits: (value.bits >> 64) as u64, undefined: (value.undefined >> 64) as u64 };
        }
    }
}

impl MachineState {
    pub fn new(target: Target, options: MemoryOptions, step_limit: u64) -> MachineState {
        let memory = Memory::new(target.data_layout, options);
        let (registers, output, assumption, unknown_source, locals) = Default::default();
        MachineState {
            target,
            memory,
            registers,
            output,
            remaining_steps: step_limit,
            assumption,
            unknown_source,
            locals,
        }
    }

    /// Returns the index in `registers` of the first slot of `register`, which starts undefined.
    pub fn locate_register(&mut self, register: MachineRegister) -> usize {
        let index = 2 * usize::from(register.0);
        self.registers.resize(self.registers.len().max(index + 2), Slot::UNDEFINED);
        index
    }

    pub fn read_register(&mut self, register: MachineRegister, width: u32) -> Value {
        let index = self.locate_register(register);
        Slot::read_value(&self.registers[index..], width)
    }

    pub fn write_register(&mut self, register: MachineRegister, value: Value) {
        let index = self.locate_register(register);
        Slot::write_value(&mut self.registers[index..], value);
    }

    pub fn to_pointer(&self, address: u64) -> Value {
        Value::new(address.into(), self.target.data_layout.pointer_bits)
    }

    /// Allocates uninitialized bytes that live until the current function returns.
    pub fn allocate_local(&mut self, name: &str, size: u64, alignment: u32) -> Result<u64, Stop> {
        let address = self.memory.allocate(AllocationKind::Local, name, size, alignment.into())?;
        self.locals.push(address);
        Ok(address)
    }

    /// Frees every local but the oldest `count`.
    pub fn release_locals(&mut self, count: usize) {
        for address in self.locals.drain(count.min(self.locals.len())..) {
            self.memory.release(address);
        }
    }

    pub fn print(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        self.output.extend_from_slice(bytes);
        if self.output.len() > MAX_OUTPUT_BYTES { Err(Limit::Output(MAX_OUTPUT_BYTES).into()) } else { Ok(()) }
    }

    /// Records a guess, as [`crate::lir::Instruction::Assume`] does.
    pub fn assume(&mut self, subject: impl std::fmt::Display) {
        self.assumption.get_or_insert_with(|| subject.to_compact_string());
    }

    /// Returns a value that the dumps do not state, as [`crate::lir::Instruction::Unknown`] does.
    pub fn get_unknown(&mut self, subject: &str, width: u32) -> Value {
        self.unknown_source = Some(subject.into());
        Value::new_undefined(width)
    }
}
