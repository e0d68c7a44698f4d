//! Loads and stores through any pointer.

use compact_str::CompactString;

use super::addresses::{AddressResolver, Pointee};
use super::memory::{Load, Loaded, MemoryGraph, MemoryId, compute_pointer};
use super::statics::StaticLayout;
use crate::lir::terms::{Address, TermGraph, TermId};
use crate::lir::{AliasClass, BinaryOp};
use crate::target::WordLayout;

/// A larger copy has too many terms to be worth proving.
const MAX_BLOCK_SIZE: u128 = 512;
/// The entries of a read-only table that an index may select, before and after the constant part of its address.
const TABLE_WINDOW: (u64, u64) = (64, 320);

/// The error names what keeps the function from being proved.
pub type Translated<T> = Result<T, CompactString>;

#[derive(Clone, Copy)]
pub struct PathState {
    /// The stack frames.
    pub private: MemoryId,
    pub shared: MemoryId,
    pub history: TermId,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BlockOperation {
    Copy,
    Fill,
}

/// What the runs of all passes have in common.
pub struct Machine {
    pub layout: WordLayout,
    pub statics: StaticLayout,
    pub memory: MemoryGraph,
    pub addresses: AddressResolver,
    /// The arbitrary address at which the shared memory is compared.
    pub probe_address: TermId,
}

impl Machine {
    pub fn join_states(
        &mut self,
        graph: &mut TermGraph,
        condition: TermId,
        [first, second]: [PathState; 2],
    ) -> PathState {
        PathState {
            private: self.memory.join(condition, first.private, second.private),
            shared: self.memory.join(condition, first.shared, second.shared),
            history: graph.select(condition, first.history, second.history),
        }
    }

    pub fn resolve_pointer(&mut self, graph: &mut TermGraph, pointer: TermId, offset: i128) -> Translated<Pointee> {
        let is_pointer = graph.get_width(pointer) == self.layout.pointer_bits;
        let pointee = is_pointer.then(|| self.addresses.resolve(graph, pointer, offset)).flatten();
        pointee.ok_or_else(|| "this arithmetic on an address".into())
    }

    /// Fails if code outside the unit could reach a stack frame through `value`.
    pub fn check_escape(&mut self, graph: &TermGraph, value: TermId) -> Translated<()> {
        if self.addresses.depends_on_frame(graph, value) {
            Err("a local variable whose address escapes".into())
        } else {
            Ok(())
        }
    }

    pub fn read_probe(&mut self, graph: &mut TermGraph, state: PathState) -> TermId {
        let load = Load { address: (self.probe_address, 0), size: 1, class: AliasClass::Any };
        self.memory.load(graph, state.shared, load).value
    }

    pub fn load(
        &mut self,
        graph: &mut TermGraph,
        state: PathState,
        pointee: &Pointee,
        size: u32,
        class: AliasClass,
    ) -> Loaded {
        match *pointee {
            Pointee::Private(address) => self.memory.load(graph, state.private, Load { address, size, class }),
            Pointee::Shared(address) => {
                if graph.get_constant(address.0).is_some()
                    && let Some(bits) = self.statics.read_constant(address.1 as u64, size)
                {
                    let value = graph.constant(bits, 8 * size);
                    return Loaded::new(graph, value);
                }
                let loaded = self.memory.load(graph, state.shared, Load { address, size, class });
                Loaded { value: self.read_table(graph, address, loaded.value).unwrap_or(loaded.value), ..loaded }
            }
            Pointee::Either(condition, ref arms) => {
                let [if_true, if_false] = arms.each_ref().map(|arm| self.load(graph, state, arm, size, class));
                Loaded::select(graph, condition, if_true, if_false)
            }
        }
    }

    pub fn store(
        &mut self,
        graph: &mut TermGraph,
        state: PathState,
        pointee: &Pointee,
        value: TermId,
        class: AliasClass,
    ) -> Translated<PathState> {
        Ok(match *pointee {
            Pointee::Private(address) => {
                PathState { private: self.memory.store(graph, state.private, address, value, class), ..state }
            }
            Pointee::Shared(address) => {
                self.check_escape(graph, value)?;
                PathState { shared: self.memory.store(graph, state.shared, address, value, class), ..state }
            }
            Pointee::Either(condition, ref arms) => {
                let [if_true, if_false] = arms.each_ref().map(|arm| self.store(graph, state, arm, value, class));
                self.join_states(graph, condition, [if_true?, if_false?])
            }
        })
    }

    pub fn test_null(&mut self, graph: &mut TermGraph, pointer: TermId) -> TermId {
        match self.addresses.depends_on_frame(graph, pointer) {
            true => graph.constant(0, 1),
            false => graph.binary_with_constant(BinaryOp::Equal, pointer, 0),
        }
    }

    /// Takes the operands of `memmove` or `memset`. Returns the bit that tells whether it accesses a null pointer.
    pub fn apply_block_operation(
        &mut self,
        graph: &mut TermGraph,
        state: &mut PathState,
        operation: BlockOperation,
        operands @ [destination, source, size]: [TermId; 3],
    ) -> Translated<TermId> {
        let mut is_null = self.test_null(graph, destination);
        if operation == BlockOperation::Copy {
            let is_source_null = self.test_null(graph, source);
            is_null = graph.binary(BinaryOp::Or, is_null, is_source_null);
            *state = self.copy(graph, *state, operands)?;
        } else {
            *state = self.fill(graph, *state, operands)?;
        }
        let has_bytes = graph.binary_with_constant(BinaryOp::NotEqual, size, 0);
        Ok(graph.binary(BinaryOp::And, has_bytes, is_null))
    }

    /// Copies `size` bytes from the pointer `source`. The ranges may overlap.
    pub fn copy(
        &mut self,
        graph: &mut TermGraph,
        state: PathState,
        [destination, source, size]: [TermId; 3],
    ) -> Translated<PathState> {
        self.write_block(graph, state, destination, size, |machine, graph, offset, size| {
            let pointee = machine.resolve_pointer(graph, source, offset)?;
            Ok(machine.load(graph, state, &pointee, size, AliasClass::Any).value)
        })
    }

    fn fill(
        &mut self,
        graph: &mut TermGraph,
        state: PathState,
        [destination, byte, size]: [TermId; 3],
    ) -> Translated<PathState> {
        let byte = graph.extract(byte, 0, 8);
        self.write_block(graph, state, destination, size, |_, graph, _, size| {
            Ok(graph.concatenate(&vec![byte; size as usize]))
        })
    }

    /// `make_piece` gives the value for an offset and a size of at most a word.
    fn write_block(
        &mut self,
        graph: &mut TermGraph,
        mut state: PathState,
        destination: TermId,
        size: TermId,
        make_piece: impl Fn(&mut Machine, &mut TermGraph, i128, u32) -> Translated<TermId>,
    ) -> Translated<PathState> {
        let size = graph
            .get_constant(size)
            .filter(|&size| size <= MAX_BLOCK_SIZE)
            .ok_or("a block of memory of variable or large size")? as u32;
        let word_size = self.layout.word_bits / 8;
        for offset in (0..size).step_by(word_size as usize) {
            let piece = make_piece(self, graph, offset.into(), word_size.min(size - offset))?;
            let pointee = self.resolve_pointer(graph, destination, offset.into())?;
            state = self.store(graph, state, &pointee, piece, AliasClass::Any)?;
        }
        Ok(state)
    }

    /// If `address` is an index into read-only data, selects among the entries there, and otherwise gives `fallback`.
    fn read_table(&mut self, graph: &mut TermGraph, address: Address, fallback: TermId) -> Option<TermId> {
        let (anchor, width) = (u64::try_from(address.1).ok()?, graph.get_width(fallback));
        let (area, size) = (self.statics.find_read_only_area(anchor)?, u64::from(width / 8));
        size.is_power_of_two().then_some(())?;
        let lowest = area.start.max(anchor - TABLE_WINDOW.0 * size);
        let start = lowest + anchor.wrapping_sub(lowest) % size;
        let starts = (start..area.end.min(anchor + TABLE_WINDOW.1 * size)).step_by(size as usize);
        let mut entries: Vec<TermId> = starts
            .map_while(|start| Some(graph.constant(self.statics.read_constant(start, width / 8)?, width)))
            .collect();
        let distance = compute_pointer(graph, (address.0, address.1 - i128::from(start)));
        let index = graph.binary_with_constant(BinaryOp::RotateRight, distance, size.ilog2().into());
        let is_entry = graph.binary_with_constant(BinaryOp::UnsignedLess, index, entries.len() as u128);
        for bit_index in 0..entries.len().next_power_of_two().ilog2() {
            let bit = graph.extract(index, bit_index, 1);
            entries = entries.chunks(2).map(|pair| graph.select(bit, pair[pair.len() - 1], pair[0])).collect();
        }
        Some(graph.select(is_entry, *entries.first()?, fallback))
    }
}
