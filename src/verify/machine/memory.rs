//! Allocations with bounds, liveness and initialization.

use std::ops::Range;

use compact_str::CompactString;

use super::address_space::{AddressOrder, AddressSpace, SpanClass};
use super::stop::{Behavior, Limit, Stop};
use crate::lir::{AliasClass, Value};
use crate::target::DataLayout;

const MAX_MEMORY_BYTES: u64 = 512 << 20;
const MAX_STACK_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryOptions {
    /// Whether every invalid read is undefined behavior. Otherwise one that would not fault gives undefined bits,
    /// since optimized code may read what it does not use.
    pub is_strict: bool,
    /// A byte that stands in for everything uninitialized, which then counts as defined.
    pub fill: Option<u8>,
    pub order: AddressOrder,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AllocationKind {
    #[default]
    Static,
    /// A static object in a read-only section.
    Constant,
    /// A string literal.
    Literal,
    Local,
    Heap,
    /// The stack of RTL code, which grows downward on demand.
    Stack,
    /// A function, a label or an object of another unit, by its index in the linker's table. It has no bytes.
    External(u32),
}

#[derive(Default)]
struct Allocation {
    start: u64,
    bytes: Vec<u8>,
    /// The undefined bits of each byte, which are zero in `bytes`.
    undefined: Vec<u8>,
    is_live: bool,
    is_writable: bool,
    kind: AllocationKind,
    /// The class of the store that last wrote each byte. Empty until one has a class.
    alias_classes: Vec<AliasClass>,
    name: CompactString,
    span: (SpanClass, u64),
}

pub struct Memory {
    allocations: Vec<Allocation>,
    address_space: AddressSpace,
    options: MemoryOptions,
    data_layout: DataLayout,
    live_bytes: u64,
    bulk_byte_count: u64,
    /// In bytes. Reserving the addresses of a large stack is most of the cost of a short run.
    pub stack_limit: u64,
}

impl Memory {
    pub fn new(data_layout: DataLayout, options: MemoryOptions) -> Memory {
        let address_space = AddressSpace::new(data_layout.pointer_bits, options.order);
        let allocations = vec![Allocation::default()];
        Memory {
            allocations,
            address_space,
            options,
            data_layout,
            live_bytes: 0,
            bulk_byte_count: 0,
            stack_limit: MAX_STACK_BYTES,
        }
    }

    pub fn options(&self) -> MemoryOptions {
        self.options
    }

    /// The bytes that have been copied or filled so far.
    pub fn bulk_byte_count(&self) -> u64 {
        self.bulk_byte_count
    }

    /// Returns the address of `size` new bytes. A static's are zero, and any other's are uninitialized.
    pub fn allocate(&mut self, kind: AllocationKind, name: &str, size: u64, alignment: u64) -> Result<u64, Stop> {
        self.reserve_bytes(size)?;
        let class = self.address_space.get_span_class(size, alignment, kind == AllocationKind::Local);
        let index = match self.address_space.recycle_span(class) {
            Some(index) => index as usize,
            None => {
                let index = self.allocations.len();
                let span_start = self.address_space.reserve_span(class, index as u32).ok_or(Limit::AddressSpace)?;
                self.allocations.push(Allocation { span: (class, span_start), ..Allocation::default() });
                index
            }
        };
        let (byte, undefined) = match kind {
            AllocationKind::Local | AllocationKind::Heap => self.get_uninitialized_byte(),
            _ => (0, 0),
        };
        let allocation = &mut self.allocations[index];
        allocation.start = self.address_space.locate_in_span(allocation.span.1, alignment.max(1));
        (allocation.kind, allocation.name, allocation.is_live, allocation.is_writable) =
            (kind, name.into(), true, true);
        if kind == AllocationKind::Stack {
            allocation.start += size;
        } else {
            reset_buffer(&mut allocation.bytes, size as usize, byte);
            reset_buffer(&mut allocation.undefined, size as usize, undefined);
        }
        Ok(allocation.start)
    }

    /// Counts `size` bytes against the memory limit, until they are released.
    pub fn reserve_bytes(&mut self, size: u64) -> Result<(), Stop> {
        let total = self.live_bytes.checked_add(size).filter(|&total| total <= MAX_MEMORY_BYTES);
        self.live_bytes = total.ok_or(Limit::Memory(MAX_MEMORY_BYTES))?;
        Ok(())
    }

    pub fn release_bytes(&mut self, size: u64) {
        self.live_bytes -= size;
    }

    /// Returns the address just above a new, empty stack.
    pub fn allocate_stack(&mut self) -> Result<u64, Stop> {
        let size = self.stack_limit.min(1 << (self.data_layout.pointer_bits.clamp(8, 32) - 3));
        self.allocate(AllocationKind::Stack, "the stack", size, 256)
    }

    /// Ends the lifetime of the allocation at `address`.
    pub fn release(&mut self, address: u64) {
        let index = self.address_space.find_owner(address);
        let allocation = &mut self.allocations[index];
        self.live_bytes -= allocation.bytes.len() as u64;
        if allocation.bytes.len() > 256 {
            (allocation.bytes, allocation.undefined) = Default::default();
        }
        (allocation.is_live, allocation.is_writable, allocation.alias_classes) = (false, false, Vec::new());
        self.address_space.release_span(allocation.span.0, index as u32);
    }

    /// Returns the size of the heap block that starts at `address`, as `free` and `realloc` require one to.
    pub fn get_heap_size(&self, address: u64) -> Result<u64, Stop> {
        match self.get_owner(address) {
            Allocation { kind: AllocationKind::Heap, start, is_live, bytes, .. } if *start == address => {
                match is_live {
                    true => Ok(bytes.len() as u64),
                    false => Err(Stop::undefined(Behavior::Lifetime, "a heap block is freed twice")),
                }
            }
            _ => Err(Stop::undefined(Behavior::Lifetime, "a pointer is freed that is not the start of a heap block")),
        }
    }

    /// Marks a local as in or out of scope. It keeps its address.
    pub fn set_liveness(&mut self, address: u64, is_live: bool) {
        let (byte, undefined) = self.get_uninitialized_byte();
        let allocation = &mut self.allocations[self.address_space.find_owner(address)];
        if allocation.kind == AllocationKind::Local && allocation.is_live != is_live {
            (allocation.is_live, allocation.is_writable) = (is_live, is_live);
            allocation.bytes.fill(byte);
            allocation.undefined.fill(undefined);
            allocation.alias_classes.clear();
        }
    }

    /// Makes a constant or a literal read-only, once it has its initial value.
    pub fn protect(&mut self, address: u64) {
        let allocation = &mut self.allocations[self.address_space.find_owner(address)];
        allocation.is_writable = !matches!(allocation.kind, AllocationKind::Constant | AllocationKind::Literal);
    }

    /// Returns the index that [`AllocationKind::External`] has for exactly this address.
    pub fn find_external(&self, address: u64) -> Option<u32> {
        match *self.get_owner(address) {
            Allocation { kind: AllocationKind::External(index), start, .. } if start == address => Some(index),
            _ => None,
        }
    }

    /// Returns the kind, name and addresses of the allocation at or near `address`.
    pub fn find_allocation(&self, address: u64) -> Option<(AllocationKind, &str, Range<u64>)> {
        let Allocation { kind, name, start, bytes, .. } = self.get_owner(address);
        (*start != 0).then(|| (*kind, name.as_str(), *start..start + bytes.len() as u64))
    }

    /// Returns the bits and the undefined bits of `N` bytes, or `None` if [`Self::load`] has to decide.
    #[inline(always)]
    pub fn try_load<const N: usize>(&self, address: u64) -> Option<(u64, u64)> {
        let allocation = self.allocations.get(self.address_space.find_owner(address)).filter(|it| it.is_live)?;
        let offset = address.wrapping_sub(allocation.start) as usize;
        let decode = |buffer: &[u8]| {
            let mut word = [0; 8];
            word[..N].copy_from_slice(buffer.get(offset..)?.first_chunk::<N>()?);
            Some(self.to_target_order::<N>(u64::from_le_bytes(word)))
        };
        Some((decode(&allocation.bytes)?, decode(&allocation.undefined)?))
    }

    /// Writes `N` bytes, or returns `None` if [`Self::store`] has to decide.
    #[inline(always)]
    pub fn try_store<const N: usize>(&mut self, address: u64, bits: u64, undefined: u64) -> Option<()> {
        let (bits, undefined) = (self.to_target_order::<N>(bits), self.to_target_order::<N>(undefined));
        let allocation =
            self.allocations.get_mut(self.address_space.find_owner(address)).filter(|it| it.is_writable)?;
        let offset = address.wrapping_sub(allocation.start) as usize;
        for (buffer, word) in [(&mut allocation.bytes, bits), (&mut allocation.undefined, undefined)] {
            buffer.get_mut(offset..)?.first_chunk_mut::<N>()?.copy_from_slice(&word.to_le_bytes()[..N]);
        }
        Some(())
    }

    /// `width` is a multiple of 8.
    pub fn load(&mut self, address: u64, width: u32, class: AliasClass) -> Result<Value, Stop> {
        let size = width as usize / 8;
        let (mut bytes, mut undefined) = ([0; 16], [0; 16]);
        self.read_into(address, &mut bytes[..size], &mut undefined[..size])?;
        self.check_alias_class(address, size, class)?;
        if self.data_layout.big_endian {
            bytes[..size].reverse();
            undefined[..size].reverse();
        }
        Ok(Value::new_partial(u128::from_le_bytes(bytes), u128::from_le_bytes(undefined), width))
    }

    /// The width of `value` is a multiple of 8.
    pub fn store(&mut self, address: u64, value: Value, class: AliasClass) -> Result<(), Stop> {
        let size = value.width as usize / 8;
        let (mut bytes, mut undefined) = (value.bits.to_le_bytes(), value.undefined.to_le_bytes());
        if self.data_layout.big_endian {
            bytes[..size].reverse();
            undefined[..size].reverse();
        }
        let (allocation, range) = self.open_for_writing(address, size as u64, class)?;
        allocation.bytes[range.clone()].copy_from_slice(&bytes[..size]);
        allocation.undefined[range].copy_from_slice(&undefined[..size]);
        Ok(())
    }

    /// Reads bytes that must all be defined, as a library function does.
    pub fn read_bytes(&mut self, address: u64, size: u64) -> Result<Vec<u8>, Stop> {
        let (bytes, undefined) = self.read_partial_bytes(address, size)?;
        if undefined.iter().any(|&mask| mask != 0) { Err(Stop::uninitialized("a library call")) } else { Ok(bytes) }
    }

    pub fn write_bytes(&mut self, address: u64, bytes: &[u8]) -> Result<(), Stop> {
        let (allocation, range) = self.open_for_writing(address, bytes.len() as u64, AliasClass::Any)?;
        allocation.bytes[range.clone()].copy_from_slice(bytes);
        allocation.undefined[range].fill(0);
        Ok(())
    }

    /// The ranges may overlap.
    pub fn copy(&mut self, destination: u64, source: u64, size: u64) -> Result<(), Stop> {
        if size > 0 {
            let (bytes, undefined) = self.read_partial_bytes(source, size)?;
            let (allocation, range) = self.open_for_writing(destination, size, AliasClass::Any)?;
            allocation.bytes[range.clone()].copy_from_slice(&bytes);
            allocation.undefined[range].copy_from_slice(&undefined);
            self.bulk_byte_count += size;
        }
        Ok(())
    }

    pub fn fill(&mut self, destination: u64, byte: Value, size: u64) -> Result<(), Stop> {
        if size > 0 {
            let (allocation, range) = self.open_for_writing(destination, size, AliasClass::Any)?;
            allocation.bytes[range.clone()].fill(byte.bits as u8);
            allocation.undefined[range].fill(byte.undefined as u8);
            self.bulk_byte_count += size;
        }
        Ok(())
    }

    /// The value of what was never written.
    pub fn get_uninitialized(&self, width: u32) -> Value {
        let (byte, undefined) = self.get_uninitialized_byte();
        Value::new_partial(u128::from_le_bytes([byte; 16]), u128::from_le_bytes([undefined; 16]), width)
    }

    fn get_uninitialized_byte(&self) -> (u8, u8) {
        self.options.fill.map_or((0, u8::MAX), |byte| (byte, 0))
    }

    #[inline(always)]
    fn to_target_order<const N: usize>(&self, word: u64) -> u64 {
        if !self.data_layout.big_endian {
            return word;
        }
        std::hint::cold_path();
        word.swap_bytes() >> (64 - 8 * N)
    }

    fn get_owner(&self, address: u64) -> &Allocation {
        &self.allocations[self.address_space.find_owner(address)]
    }

    /// Whether [`Self::read_partial_bytes`] would give `contents`.
    pub fn has_contents(&self, address: u64, (bytes, undefined): &(Vec<u8>, Vec<u8>)) -> bool {
        let allocation = self.get_owner(address);
        let is_equal = |range: Range<usize>| {
            allocation.bytes[range.clone()] == **bytes && allocation.undefined[range] == **undefined
        };
        allocation.find_range(address, bytes.len() as u64).is_some_and(is_equal)
    }

    /// Returns the bytes, and the undefined bits of each.
    pub fn read_partial_bytes(&mut self, address: u64, size: u64) -> Result<(Vec<u8>, Vec<u8>), Stop> {
        if size > self.get_owner(address).bytes.len() as u64 + MAX_STACK_BYTES {
            return Err(self.describe_invalid_access("read", address, size));
        }
        let (mut bytes, mut undefined) = (vec![0; size as usize], vec![0; size as usize]);
        self.read_into(address, &mut bytes, &mut undefined)?;
        Ok((bytes, undefined))
    }

    fn read_into(&mut self, address: u64, bytes: &mut [u8], undefined: &mut [u8]) -> Result<(), Stop> {
        self.grow_stack(address)?;
        let allocation = self.get_owner(address);
        if let Some(range) = allocation.find_range(address, bytes.len() as u64) {
            bytes.copy_from_slice(&allocation.bytes[range.clone()]);
            undefined.copy_from_slice(&allocation.undefined[range]);
        } else if !bytes.is_empty() {
            let is_external = matches!(allocation.kind, AllocationKind::External(_));
            if self.options.is_strict || is_external || self.address_space.is_near_null(address) {
                return Err(self.describe_invalid_access("read", address, bytes.len() as u64));
            }
            for (index, (byte, mask)) in bytes.iter_mut().zip(undefined).enumerate() {
                (*byte, *mask) = match allocation.find_range(address.wrapping_add(index as u64), 1) {
                    Some(range) => (allocation.bytes[range.start], allocation.undefined[range.start]),
                    None => self.get_uninitialized_byte(),
                };
            }
        }
        Ok(())
    }

    fn open_for_writing(
        &mut self,
        address: u64,
        size: u64,
        class: AliasClass,
    ) -> Result<(&mut Allocation, Range<usize>), Stop> {
        self.grow_stack(address)?;
        let index = self.address_space.find_owner(address);
        let Some(range) = self.allocations[index].find_range(address, size) else {
            return Err(self.describe_invalid_access("write", address, size));
        };
        let allocation = &mut self.allocations[index];
        if !allocation.is_writable {
            let description = format!("write to {}, which is read-only", allocation.describe());
            return Err(Stop::undefined(Behavior::ReadOnly, description));
        }
        if class != AliasClass::Any || !allocation.alias_classes.is_empty() {
            allocation.alias_classes.resize(allocation.bytes.len(), AliasClass::Any);
            allocation.alias_classes[range.clone()].fill(class);
        }
        Ok((allocation, range))
    }

    fn grow_stack(&mut self, address: u64) -> Result<(), Stop> {
        let (byte, undefined) = self.get_uninitialized_byte();
        let stack = &mut self.allocations[self.address_space.find_owner(address)];
        if stack.kind == AllocationKind::Stack && address < stack.start {
            // The margin makes an overflow reach this check before it leaves the span.
            let (top, bottom) = (stack.start + stack.bytes.len() as u64, stack.span.1);
            let lowest = bottom + (top - bottom) / 8;
            if address < lowest {
                return Err(Limit::Stack(top - lowest).into());
            }
            let added = (stack.start - top.saturating_sub(2 * (top - address) + 4096).max(lowest)) as usize;
            stack.bytes.splice(..0, std::iter::repeat_n(byte, added));
            stack.undefined.splice(..0, std::iter::repeat_n(undefined, added));
            stack.start -= added as u64;
        }
        Ok(())
    }

    fn check_alias_class(&self, address: u64, size: usize, class: AliasClass) -> Result<(), Stop> {
        let allocation = self.get_owner(address);
        let range = allocation.find_range(address, size as u64).filter(|_| class != AliasClass::Any);
        let stored_classes = range.and_then(|range| allocation.alias_classes.get(range)).unwrap_or_default();
        match stored_classes.iter().find_map(|&stored| class.find_conflict(stored)) {
            Some(conflict) => Err(Stop::undefined(Behavior::Aliasing, format!("{} {conflict}", allocation.describe()))),
            None => Ok(()),
        }
    }

    #[cold]
    fn describe_invalid_access(&self, verb: &str, address: u64, size: u64) -> Stop {
        let allocation = self.get_owner(address);
        let (access, object) = (format!("{size}-byte {verb}"), allocation.describe());
        match allocation.kind {
            _ if self.address_space.is_near_null(address) => {
                Stop::undefined(Behavior::Null, format!("{access} at offset {address} from a null pointer"))
            }
            // It may be a device register.
            _ if allocation.start == 0 && self.options.is_strict => {
                Stop::unsupported(format!("a {access} at address {address:#x}, which belongs to no object,"))
            }
            _ if allocation.start == 0 => Stop::undefined(
                Behavior::Bounds,
                format!("{access} at address {address:#x}, which belongs to no object"),
            ),
            AllocationKind::External(_) => Stop::unsupported(format!("{object}, whose value is not in the dumps,")),
            AllocationKind::Heap if !allocation.is_live => {
                Stop::undefined(Behavior::Lifetime, format!("{access} of {object} after it was freed"))
            }
            _ if !allocation.is_live => {
                Stop::undefined(Behavior::Lifetime, format!("{access} of {object} after its lifetime ended"))
            }
            _ => {
                let (offset, object_size) = (address.wrapping_sub(allocation.start) as i64, allocation.bytes.len());
                let description = format!("{access} at offset {offset} of {object}, which has {object_size} bytes");
                Stop::undefined(Behavior::Bounds, description)
            }
        }
    }
}

impl Allocation {
    /// Returns `None` unless all `size` bytes are live and in bounds.
    fn find_range(&self, address: u64, size: u64) -> Option<Range<usize>> {
        let offset = address.checked_sub(self.start).filter(|_| self.is_live)?;
        let end = offset.checked_add(size).filter(|&end| end <= self.bytes.len() as u64)?;
        Some(offset as usize..end as usize)
    }

    fn describe(&self) -> String {
        match self.kind {
            AllocationKind::Heap => "a heap block".to_owned(),
            AllocationKind::Literal => "a string literal".to_owned(),
            AllocationKind::Stack => self.name.to_string(),
            _ if self.name.is_empty() => "a temporary".to_owned(),
            _ => format!("`{}`", self.name),
        }
    }
}

fn reset_buffer(buffer: &mut Vec<u8>, size: usize, byte: u8) {
    if size > buffer.capacity() {
        // Unlike `resize`, this leaves the pages of a large zeroed array untouched.
        *buffer = vec![byte; size];
    } else {
        buffer.clear();
        buffer.resize(size, byte);
    }
}
