//! The regions of a test case in the memory of one run.

use std::collections::BTreeMap;
use std::ops::Range;

use compact_str::CompactString;
use itertools::{Itertools, izip};

use super::effects::{Observation, ObservedValue, Pointee, Subject};
use super::test_case::{BUFFER_MARGIN, InputValue, Region, RegionKind};
use crate::lir::{AliasClass, Value};
use crate::verify::machine::{AllocationKind, MachineState, Stop};

/// It also keeps buffers so far apart that an access beyond one is attributed to it.
const BUFFER_ALIGNMENT: u64 = 1 << 14;

const MAX_STRING_LENGTH: u64 = 256;

/// Indexed like the regions of the test case.
#[derive(Default)]
pub struct RegionMap(Vec<MappedRegion>);

struct MappedRegion {
    name: CompactString,
    /// The address of offset 0.
    origin: u64,
    addresses: Range<u64>,
    is_public: bool,
    /// Whether it has an allocation of its own, at the same address in every pass.
    is_fixed: bool,
    /// The bytes before the call, and the undefined bits of each.
    initial_contents: (Vec<u8>, Vec<u8>),
}

impl RegionMap {
    /// Maps the regions that are new in `regions`. `resolve_symbol` defines a symbol if it is given an address, and
    /// returns its address.
    pub fn extend(
        &mut self,
        regions: &[Region],
        state: &mut MachineState,
        mut resolve_symbol: impl FnMut(&str, Option<u64>, &mut MachineState) -> Result<u64, Stop>,
    ) -> Result<(), Stop> {
        let first_new = self.0.len();
        let alignment = if state.target.data_layout.pointer_bits < 32 { 16 } else { BUFFER_ALIGNMENT };
        // Nothing else is allocated before these, so that they have the same addresses in every pass.
        for &Region { ref kind, size, .. } in &regions[first_new..] {
            let (name, is_fixed) = (kind.format_name(), !matches!(kind, RegionKind::Defined { .. }));
            let start = match is_fixed {
                true => state.memory.allocate(AllocationKind::Static, &name, size, alignment)?,
                false => 0,
            };
            let (origin, addresses, is_public) = (start + BUFFER_MARGIN, start..start + size, kind.is_public());
            self.0.push(MappedRegion {
                name,
                origin,
                addresses,
                is_public,
                is_fixed,
                initial_contents: Default::default(),
            });
        }
        for (mapped, region) in self.0.iter().zip(regions).skip(first_new) {
            if let RegionKind::External(symbol) = &region.kind {
                resolve_symbol(symbol, Some(mapped.origin), state)?;
            }
        }
        for (mapped, region) in self.0.iter_mut().zip(regions).skip(first_new) {
            if let RegionKind::Defined { symbol, .. } = &region.kind {
                mapped.origin = resolve_symbol(symbol, None, state)?;
                mapped.addresses = mapped.origin..mapped.origin + region.size;
            }
        }
        for (index, region) in regions.iter().enumerate().skip(first_new) {
            region.cells.iter().try_for_each(|(&offset, &value)| self.write_cell(state, index, offset, value))?;
            let Range { start, end } = self.0[index].addresses;
            self.0[index].initial_contents = state.memory.read_partial_bytes(start, end - start)?;
        }
        Ok(())
    }

    pub fn write_cell(
        &self,
        state: &mut MachineState,
        index: usize,
        offset: i64,
        value: InputValue,
    ) -> Result<(), Stop> {
        state.memory.store(self.get_address(index, offset), self.resolve_value(state, value), AliasClass::Any)
    }

    pub fn get_address(&self, index: usize, offset: i64) -> u64 {
        self.0[index].origin.wrapping_add_signed(offset)
    }

    pub fn resolve_value(&self, state: &MachineState, value: InputValue) -> Value {
        match value {
            InputValue::Bits(value) => value,
            InputValue::Pointer(index, offset) => state.to_pointer(self.get_address(index, offset)),
        }
    }

    /// Returns the index of the region that has `size` bytes at `address`, and their offset.
    pub fn find_region(&self, address: u64, size: u64) -> Option<(usize, i64)> {
        let contains = |it: &MappedRegion| it.addresses.contains(&address) && size <= it.addresses.end - address;
        let index = self.0.iter().position(contains)?;
        Some((index, address.wrapping_sub(self.0[index].origin) as i64))
    }

    /// Returns the index of the buffer or external variable that `address` is in or near, and its start.
    pub fn find_nearest_buffer(&self, state: &MachineState, address: u64) -> Option<(usize, u64)> {
        let (.., addresses) = state.memory.find_allocation(address)?;
        Some((self.0.iter().position(|region| region.is_fixed && region.addresses == addresses)?, addresses.start))
    }

    pub fn observe_value(&self, state: &MachineState, value: Value) -> ObservedValue {
        let address = value.to_defined().filter(|_| value.width == state.target.data_layout.pointer_bits);
        let address = address.map(|address| address as u64).filter(|&it| state.memory.find_allocation(it).is_some());
        let pointee = address.and_then(|address| match self.find_nearest_buffer(state, address) {
            // A value that is only near a buffer is more likely an integer, and is the same in every pass either way.
            Some((index, _)) => {
                let MappedRegion { name, origin, addresses, .. } = &self.0[index];
                let pointee = Pointee::Input(name.clone(), address.wrapping_sub(*origin) as i64);
                (addresses.start..=addresses.end).contains(&address).then_some(pointee)
            }
            None => {
                let is_literal = matches!(state.memory.find_allocation(address), Some((AllocationKind::Literal, ..)));
                Some(Pointee::Other { is_literal, text: read_string(state, address) })
            }
        });
        ObservedValue { value, pointee }
    }

    /// Reads `size` bytes at `address` in pieces of the size of a pointer, each with its offset.
    pub fn observe_bytes(
        &self,
        state: &mut MachineState,
        address: u64,
        size: u64,
    ) -> Result<Vec<(u64, ObservedValue)>, Stop> {
        let (bytes, undefined) = state.memory.read_partial_bytes(address, size)?;
        let step = state.target.data_layout.pointer_bits as usize / 8;
        let pieces = izip!((0..).step_by(step), bytes.chunks(step), undefined.chunks(step));
        Ok(pieces.map(|(offset, bytes, undefined)| (offset, self.decode_piece(state, bytes, undefined))).collect())
    }

    /// Observes each piece of memory that differs from its initial contents. A callee sees only the public regions.
    pub fn observe_changes(
        &self,
        state: &mut MachineState,
        is_for_callee: bool,
    ) -> Result<BTreeMap<Subject, Observation>, Stop> {
        let (mut changes, step) = (BTreeMap::new(), state.target.data_layout.pointer_bits as usize / 8);
        for region in self.0.iter().filter(|region| region.is_public || !is_for_callee) {
            let Range { start, end } = region.addresses;
            if state.memory.has_contents(start, &region.initial_contents) {
                continue;
            }
            let contents = state.memory.read_partial_bytes(start, end - start)?;
            let [present, initial] = [&contents, &region.initial_contents]
                .map(|(bytes, undefined)| bytes.chunks(step).zip(undefined.chunks(step)));
            for (address, present, initial) in
                izip!((start..).step_by(step), present, initial).filter(|it| it.1 != it.2)
            {
                let [value, initial_value] =
                    [present, initial].map(|(bytes, undefined)| self.decode_piece(state, bytes, undefined));
                let subject =
                    Subject::Memory { region: region.name.clone(), offset: address.wrapping_sub(region.origin) as i64 };
                changes.insert(subject, Observation { value, initial_value: Some(initial_value) });
            }
        }
        Ok(changes)
    }

    fn decode_piece(&self, state: &MachineState, bytes: &[u8], undefined: &[u8]) -> ObservedValue {
        let append = |value: u128, &byte: &u8| value << 8 | u128::from(byte);
        let decode = |bytes: &[u8]| match state.target.data_layout.big_endian {
            true => bytes.iter().fold(0, append),
            false => bytes.iter().rfold(0, append),
        };
        self.observe_value(state, Value::new_partial(decode(bytes), decode(undefined), 8 * bytes.len() as u32))
    }
}

fn read_string(state: &MachineState, address: u64) -> Option<Vec<u8>> {
    let bytes = (address..address + MAX_STRING_LENGTH).map_while(|address| state.memory.try_load::<1>(address));
    let mut bytes = bytes.map(|(bits, _)| bits as u8).take_while_inclusive(|&byte| byte != 0).collect_vec();
    bytes.pop_if(|byte| *byte == 0).map(|_| bytes)
}
