//! One generated input of a function: all that it may read from outside.

use std::collections::BTreeMap;

use compact_str::{CompactString, format_compact};

use crate::lir::{ArgumentClass, Value};

/// The bytes of a buffer, until an access needs more.
const INITIAL_BUFFER_SIZE: u64 = 1024;
/// The bytes of a buffer below its pointer, for negative indexes.
pub const BUFFER_MARGIN: u64 = 256;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TestCase {
    pub arguments: Vec<(InputValue, ArgumentClass)>,
    /// No two overlap.
    pub regions: Vec<Region>,
    /// The calls of unknown functions that have effects, in order.
    pub calls: Vec<ScriptedCall>,
    /// What each of the other unknown functions returns, whatever its arguments are. `None` is any indirect callee.
    pub constant_results: BTreeMap<Option<CompactString>, (InputValue, ArgumentClass)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InputValue {
    Bits(Value),
    /// The index of a region, and an offset in it.
    Pointer(usize, i64),
}

/// Memory that the function reads as an input, and whose final contents are compared.
#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    pub kind: RegionKind,
    /// In bytes, with the margin if it has one.
    pub size: u64,
    /// By byte offset. The other bytes are zero, or have the initial value that the unit gives them.
    pub cells: BTreeMap<i64, InputValue>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RegionKind {
    /// Numbered from 1.
    Buffer(usize),
    /// A variable of another unit.
    External(CompactString),
    /// A variable of this unit. Other units can read and write only a public one.
    Defined { symbol: CompactString, is_public: bool },
}

#[derive(Clone, Debug, PartialEq)]
pub struct ScriptedCall {
    /// `None` for an indirect call.
    pub symbol: Option<CompactString>,
    pub arguments: Vec<ScriptedArgument>,
    pub result: Option<(InputValue, ArgumentClass)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScriptedArgument {
    pub class: ArgumentClass,
    pub width: u32,
    /// If it points into a local variable, the bytes there that the callee sees.
    pub pointee_size: u64,
    /// Whether those are all uninitialized, so that the callee sets them to zero.
    pub is_output: bool,
}

impl RegionKind {
    pub fn format_name(&self) -> CompactString {
        match self {
            RegionKind::Buffer(number) => format_compact!("buffer{number}"),
            RegionKind::External(symbol) | RegionKind::Defined { symbol, .. } => symbol.clone(),
        }
    }

    pub fn is_public(&self) -> bool {
        !matches!(self, RegionKind::Defined { is_public: false, .. })
    }
}

impl TestCase {
    pub fn count_buffers(&self) -> usize {
        self.regions.iter().filter(|region| matches!(region.kind, RegionKind::Buffer(_))).count()
    }

    /// Returns its index. `size` is that of a variable of the unit.
    pub fn add_region(&mut self, kind: RegionKind, size: Option<u64>) -> usize {
        self.regions.push(Region { kind, size: size.unwrap_or(INITIAL_BUFFER_SIZE), cells: BTreeMap::new() });
        self.regions.len() - 1
    }
}

/// `offset` is in bytes.
pub fn format_pointer(region: &str, offset: i64) -> String {
    if offset == 0 { region.to_owned() } else { format!("{region}{offset:+}") }
}
