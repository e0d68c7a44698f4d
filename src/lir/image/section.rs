//! Sections, their contents, and what a symbol stands for.

use std::ops::Range;

use compact_str::CompactString;

use crate::lir::instruction::Symbol;

/// An index into the sections of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SectionId(pub usize);

/// Objects at fixed distances from each other. RTL may reach all of them from one section anchor.
#[derive(Clone, Debug, Default)]
pub struct Section {
    pub size: u64,
    /// A multiple of the required alignment.
    pub alignment: u64,
    pub is_read_only: bool,
    /// Sorted and disjoint. The bytes between them are zero.
    pub fragments: Vec<Fragment>,
}

/// A part of an initial value. It lies within one object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fragment {
    /// From the start of the section.
    pub offset: u64,
    pub kind: FragmentKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FragmentKind {
    /// In memory order.
    Bytes(Vec<u8>),
    /// An integer of `size` bytes, where the target's byte order is unknown.
    Integer { size: u8, value: u128 },
    /// The integer `symbol - base + addend`, in `size` bytes of the target's order.
    Relocation { size: u8, symbol: Symbol, base: Option<Symbol>, addend: i64 },
    /// Bytes that the assembly specifies in a form that is not understood.
    Unknown { size: u64 },
}

/// A variable, a string or a constant pool entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    /// Its name in the assembly, for messages.
    pub name: CompactString,
    pub section: SectionId,
    pub offset: u64,
    pub size: u64,
    /// A multiple of the required alignment.
    pub alignment: u64,
    /// Whether a store to it is invalid at every pass.
    pub is_read_only: bool,
    pub is_thread_local: bool,
    /// Whether other units can name it.
    pub is_public: bool,
    /// Whether the optimized program has it. A pass may drop the stores to any other.
    pub is_emitted: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Definition {
    /// The address of `object` plus `addend`, which is zero except for an alias.
    Object { object: Object, addend: i64 },
    /// A section anchor. It may lie outside its section.
    Anchor { section: SectionId, offset: i64 },
    /// A function, by the name that has its body.
    Function(CompactString),
    /// Another name for a symbol that the unit does not define.
    External(CompactString),
    /// A weak reference that the unit does not define. Its address is null unless another unit does.
    UndefinedWeak,
}

impl Section {
    /// The fragments that start in `range`.
    pub fn get_fragments(&self, range: Range<u64>) -> &[Fragment] {
        let find_index = |offset| self.fragments.partition_point(|fragment| fragment.offset < offset);
        &self.fragments[find_index(range.start)..find_index(range.end)]
    }
}

impl Object {
    /// Its bytes within its section.
    pub fn to_range(&self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.size)
    }
}
