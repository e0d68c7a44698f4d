//! Chooses addresses, and finds the allocation at an address in constant time.
//!
//! Each allocation owns a span of whole granules that ends in a gap, so an access just out of bounds reaches no other.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

/// A program whose result differs between the two depends on its addresses, which no compiler has to preserve.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AddressOrder {
    #[default]
    Ascending,
    Descending,
}

pub struct AddressSpace {
    /// The allocation that owns each granule. Those of the null page belong to allocation 0.
    owners: Vec<u32>,
    granule_shift: u32,
    granule_limit: u64,
    null_granule_count: u64,
    /// Reverses the order of the granules when combined with an index by exclusive or.
    order_mask: u64,
    /// The allocations that were freed, oldest first, by span.
    freed: FxHashMap<SpanClass, VecDeque<u32>>,
}

/// Spans of one class are interchangeable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SpanClass {
    granule_count: u64,
    is_stack: bool,
}

impl AddressSpace {
    pub fn new(pointer_bits: u32, order: AddressOrder) -> AddressSpace {
        // Addresses stay positive as 32-bit integers, which the small code models of 64-bit targets rely on.
        let address_bits = pointer_bits.min(31);
        let granule_shift = address_bits.saturating_sub(21).max(4);
        let granule_limit = 1 << address_bits.saturating_sub(granule_shift);
        let order_mask = if order == AddressOrder::Descending { granule_limit - 1 } else { 0 };
        let null_granule_count = 64;
        let (owners, freed) = (vec![0; null_granule_count as usize], FxHashMap::default());
        AddressSpace { owners, granule_shift, granule_limit, null_granule_count, order_mask, freed }
    }

    /// Returns 0 if no allocation is near `address`.
    #[inline(always)]
    pub fn find_owner(&self, address: u64) -> usize {
        self.owners.get(((address >> self.granule_shift) ^ self.order_mask) as usize).map_or(0, |&owner| owner as usize)
    }

    pub fn is_near_null(&self, address: u64) -> bool {
        address >> self.granule_shift < self.null_granule_count
    }

    pub fn get_span_class(&self, size: u64, alignment: u64, is_stack: bool) -> SpanClass {
        let padded_size = size + size.min(1 << 16) + 2 * alignment + (1 << self.granule_shift) / 2;
        SpanClass { granule_count: padded_size.div_ceil(1 << self.granule_shift).next_power_of_two(), is_stack }
    }

    /// Reserves a new span for allocation `owner`, and returns its first address.
    pub fn reserve_span(&mut self, class: SpanClass, owner: u32) -> Option<u64> {
        let first = self.owners.len() as u64;
        let end =
            Some(first + class.granule_count).filter(|end| end + self.null_granule_count <= self.granule_limit)?;
        self.owners.resize(end as usize, owner);
        Some((first ^ self.order_mask).min((end - 1) ^ self.order_mask) << self.granule_shift)
    }

    /// Returns where an object starts in its span. The margin before it catches a small negative index.
    pub fn locate_in_span(&self, span_start: u64, alignment: u64) -> u64 {
        let margin = (1 << self.granule_shift) / if self.order_mask == 0 { 4 } else { 8 };
        // The second order gives an object no more alignment than it needs, to reveal a dependence on the low bits.
        let shift = if self.order_mask != 0 && alignment < margin { alignment } else { 0 };
        (span_start + margin).next_multiple_of(alignment) + shift
    }

    pub fn release_span(&mut self, class: SpanClass, owner: u32) {
        self.freed.entry(class).or_default().push_back(owner);
    }

    /// Returns a freed allocation whose span may be reused. The delay lets a dangling pointer be detected.
    pub fn recycle_span(&mut self, class: SpanClass) -> Option<u32> {
        let quarantine = self.granule_limit >> if class.is_stack { 13 } else { 6 };
        let freed = self.freed.get_mut(&class)?;
        if freed.len() as u64 * class.granule_count > quarantine { freed.pop_front() } else { None }
    }
}
