//! Gives each symbol an address when a run first needs one.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use compact_str::CompactString;
use rustc_hash::FxHashMap;

use super::bytecode::Bytecode;
use super::frame::LinkedFunction;
use crate::lir::image::{Definition, FragmentKind, SectionId};
use crate::lir::{AliasClass, Image, OperandKind, Symbol, Value};
use crate::syntax::Level;
use crate::verify::machine::{AllocationKind, Behavior, MachineState, Slot, Stop};
use crate::verify::shims::{Shim, allocate_library_object, find_shim};

/// The program that a run executes.
pub trait Module {
    fn image(&self) -> Option<&Image>;

    /// Returns `None` if the program has no such function.
    fn load_function(&self, symbol: &str) -> Option<Arc<Bytecode>>;
}

#[derive(Clone)]
pub enum Callee {
    Function(Rc<LinkedFunction>),
    Shim(Rc<Shim>),
    /// A function that is neither, with its symbol unless the address has none.
    Unknown(Option<CompactString>),
}

pub struct Linker<'m> {
    module: &'m dyn Module,
    /// GIMPLE gets an allocation for each object. RTL gets one for each section, since it reaches objects from anchors.
    level: Level,
    addresses: FxHashMap<Symbol, u64>,
    regions: FxHashMap<(SectionId, Range<u64>), u64>,
    /// The regions that lack their initial values. Those refer to other regions, in chains of any length.
    pending_regions: Vec<(SectionId, Range<u64>, u64)>,
    /// Indexed by [`AllocationKind::External`].
    externals: Vec<(CompactString, Option<Callee>)>,
}

impl<'m> Linker<'m> {
    pub fn new(module: &'m dyn Module, level: Level) -> Linker<'m> {
        let (addresses, regions, pending_regions, externals) = Default::default();
        Linker { module, level, addresses, regions, pending_regions, externals }
    }

    pub fn define_symbol(&mut self, symbol: Symbol, address: u64) {
        self.addresses.insert(symbol, address);
    }

    pub fn resolve_symbol(&mut self, symbol: &Symbol, state: &mut MachineState) -> Result<u64, Stop> {
        let address = self.assign_address(symbol, state)?;
        while let Some((section, range, start)) = self.pending_regions.pop() {
            self.initialize_region(section, range, start, state)?;
        }
        Ok(address)
    }

    pub fn find_callee(&mut self, address: u64, state: &mut MachineState) -> Result<Callee, Stop> {
        let index = match state.memory.find_external(address) {
            Some(index) => index as usize,
            None if address == 0 => return Err(Stop::undefined(Behavior::Null, "call through a null pointer")),
            None => return Ok(Callee::Unknown(None)),
        };
        let symbol = match &self.externals[index] {
            (_, Some(callee)) => return Ok(callee.clone()),
            (symbol, None) => symbol.clone(),
        };
        let callee = match self.module.load_function(&symbol) {
            Some(code) => {
                // GCC folds calls of a library function even if the unit defines it.
                if self.module.image().is_some_and(|it| it.is_public_function(&symbol)) && find_shim(&symbol).is_some()
                {
                    state.assume(format_args!("that the unit's `{symbol}` behaves as the library's does"));
                }
                Callee::Function(Rc::new(self.link_function(symbol, code, state)?))
            }
            None => find_shim(&symbol).map_or(Callee::Unknown(Some(symbol)), |shim| Callee::Shim(Rc::new(shim))),
        };
        Ok(self.externals[index].1.insert(callee).clone())
    }

    fn link_function(
        &mut self,
        symbol: CompactString,
        code: Arc<Bytecode>,
        state: &mut MachineState,
    ) -> Result<LinkedFunction, Stop> {
        let (mut initial_slots, mut machine_slots) = (vec![Slot::UNDEFINED; code.first_temporary_slot], Vec::new());
        for operand in code.iter_persistent_operands() {
            let (info, slot) = (code.function.get_operand(operand), code.get_slot(operand));
            let value = match &info.kind {
                OperandKind::Variable => state.memory.get_uninitialized(info.width),
                OperandKind::Constant(bits) => Value::new(*bits, info.width),
                OperandKind::Address(symbol) => Value::new(self.resolve_symbol(symbol, state)?.into(), info.width),
                OperandKind::Machine(register) => {
                    let first = state.locate_register(*register);
                    machine_slots.extend((first..).zip(slot..).take(Slot::get_count(info.width)));
                    continue;
                }
            };
            Slot::write_value(&mut initial_slots[slot..], value);
        }
        Ok(LinkedFunction { symbol, code, initial_slots, machine_slots })
    }

    fn assign_address(&mut self, symbol: &Symbol, state: &mut MachineState) -> Result<u64, Stop> {
        if let Some(&address) = self.addresses.get(symbol) {
            return Ok(address);
        }
        let address = match symbol {
            Symbol::Named(name) => self.assign_named_address(name, state)?,
            Symbol::Label(name) => self.add_external(name, state)?,
            Symbol::Literal(bytes) => {
                let address = state.memory.allocate(AllocationKind::Literal, "", bytes.len() as u64, 16)?;
                state.memory.write_bytes(address, bytes)?;
                state.memory.protect(address);
                address
            }
        };
        self.addresses.insert(symbol.clone(), address);
        Ok(address)
    }

    fn assign_named_address(&mut self, name: &str, state: &mut MachineState) -> Result<u64, Stop> {
        match self.module.image().and_then(|image| image.find_definition(name)) {
            Some(Definition::Object { object, addend }) if self.level == Level::Rtl => {
                Ok((self.allocate_section(object.section, state)? + object.offset).wrapping_add_signed(*addend))
            }
            Some(Definition::Object { object, addend }) => {
                let kind = if object.is_read_only { AllocationKind::Constant } else { AllocationKind::Static };
                let region = (object.section, object.to_range());
                Ok(self
                    .allocate_region(region, kind, &object.name, object.alignment, state)?
                    .wrapping_add_signed(*addend))
            }
            Some(Definition::Anchor { section, offset }) => {
                Ok(self.allocate_section(*section, state)?.wrapping_add_signed(*offset))
            }
            // A function that GCC merged with an identical one still has its own body in earlier passes.
            Some(Definition::Function(target) | Definition::External(target))
                if target != name && self.module.load_function(name).is_none() =>
            {
                self.assign_address(&Symbol::Named(target.clone()), state)
            }
            Some(Definition::UndefinedWeak) if find_shim(name).is_none() => {
                state.assume(format_args!("that no other unit defines the weak symbol `{name}`"));
                Ok(0)
            }
            None if let Some(address) = allocate_library_object(name, state) => address,
            _ => self.add_external(name, state),
        }
    }

    fn add_external(&mut self, name: &str, state: &mut MachineState) -> Result<u64, Stop> {
        self.externals.push((name.into(), None));
        state.memory.allocate(AllocationKind::External(self.externals.len() as u32 - 1), name, 0, 16)
    }

    fn allocate_section(&mut self, id: SectionId, state: &mut MachineState) -> Result<u64, Stop> {
        let (size, alignment) =
            self.module.image().map(|image| image.get_section(id)).map_or((0, 1), |it| (it.size, it.alignment));
        self.allocate_region((id, 0..size), AllocationKind::Static, "static data", alignment, state)
    }

    fn allocate_region(
        &mut self,
        region: (SectionId, Range<u64>),
        kind: AllocationKind,
        name: &str,
        alignment: u64,
        state: &mut MachineState,
    ) -> Result<u64, Stop> {
        if let Some(&address) = self.regions.get(&region) {
            return Ok(address);
        }
        let (section, range) = region.clone();
        let address = state.memory.allocate(kind, name, range.end - range.start, alignment)?;
        self.regions.insert(region, address);
        self.pending_regions.push((section, range, address));
        Ok(address)
    }

    fn initialize_region(
        &mut self,
        id: SectionId,
        range: Range<u64>,
        start: u64,
        state: &mut MachineState,
    ) -> Result<(), Stop> {
        let Some(image) = self.module.image() else { return Ok(()) };
        for fragment in image.get_section(id).get_fragments(range.clone()) {
            let address = start + (fragment.offset - range.start);
            match &fragment.kind {
                FragmentKind::Bytes(bytes) => state.memory.write_bytes(address, bytes)?,
                FragmentKind::Integer { size, value } => {
                    state.memory.store(address, Value::new(*value, 8 * u32::from(*size)), AliasClass::Any)?;
                }
                FragmentKind::Relocation { size, symbol, base, addend } => {
                    let base = base.as_ref().map(|base| self.assign_address(base, state)).transpose()?.unwrap_or(0);
                    let bits = i128::from(self.assign_address(symbol, state)?) - i128::from(base) + i128::from(*addend);
                    state.memory.store(address, Value::new(bits as u128, 8 * u32::from(*size)), AliasClass::Any)?;
                }
                FragmentKind::Unknown { size } => {
                    let byte = state.get_unknown("an initial value that the assembly does not state", 8);
                    state.memory.fill(address, byte, *size)?;
                }
            }
        }
        state.memory.protect(start);
        Ok(())
    }
}
