//! One active call.

use std::rc::Rc;
use std::sync::Arc;

use compact_str::CompactString;

use super::bytecode::Bytecode;
use crate::lir::{Argument, Operand, Value};
use crate::verify::machine::{MachineState, PassedValue, Slot, Stop};

/// A function whose symbols have their addresses in this run.
pub struct LinkedFunction {
    pub symbol: CompactString,
    pub code: Arc<Bytecode>,
    /// The initial value of each slot below the temporaries.
    pub initial_slots: Vec<Slot>,
    /// Pairs of an index into the machine's registers and the slot that holds it during a call.
    pub machine_slots: Vec<(usize, usize)>,
}

pub struct Frame {
    pub function: Rc<LinkedFunction>,
    pub slots: Vec<Slot>,
    /// The index of the operation that is being executed.
    pub op_index: usize,
    /// The number of locals that existed before the call.
    pub local_count: usize,
    pub variadic_arguments: Vec<PassedValue>,
    /// Unique within the run.
    pub serial: u64,
}

impl Frame {
    pub fn code(&self) -> &Bytecode {
        &self.function.code
    }

    #[inline]
    pub fn read(&self, operand: Operand) -> Value {
        Slot::read_value(&self.slots[self.code().get_slot(operand)..], self.code().function.get_width(operand))
    }

    /// `role` says what the value is needed as, such as "an address".
    pub fn read_defined(&self, operand: Operand, role: &str) -> Result<u128, Stop> {
        self.read(operand).to_defined().ok_or_else(|| Stop::uninitialized(role))
    }

    pub fn read_address(&self, operand: Operand) -> Result<u64, Stop> {
        Ok(self.read_defined(operand, "an address")? as u64)
    }

    pub fn read_argument(&self, argument: Argument) -> PassedValue {
        PassedValue { value: self.read(argument.operand), class: argument.class }
    }

    /// Truncates or zero-extends `value` to the width of `operand`.
    #[inline]
    pub fn write(&mut self, operand: Operand, value: Value) {
        let (slot, width) = (self.code().get_slot(operand), self.code().function.get_width(operand));
        Slot::write_value(&mut self.slots[slot..], Value::new_partial(value.bits, value.undefined, width));
    }

    pub fn load_machine_registers(&mut self, state: &MachineState) {
        for &(register, slot) in &self.function.machine_slots {
            self.slots[slot] = state.registers[register];
        }
    }

    pub fn store_machine_registers(&self, state: &mut MachineState) {
        for &(register, slot) in &self.function.machine_slots {
            state.registers[register] = self.slots[slot];
        }
    }
}
