//! One address for each symbol, the same at every pass, and the contents of the read-only ones.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use compact_str::CompactString;
use rustc_hash::FxHashMap;

use crate::lir::image::{Definition, FragmentKind, SectionId};
use crate::lir::{Image, Symbol};

const FIRST_ADDRESS: u64 = 0x1000_0000;
/// Each area starts at a multiple of this, and at least so far after the one before.
const AREA_SPACING: u64 = 1 << 16;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Area {
    Section(SectionId),
    /// Without its final zeros, so that a string is the same area in GIMPLE and, with its padding, in RTL.
    Literal(Arc<[u8]>),
    /// A function, a label or a variable of another unit.
    External(CompactString),
}

pub struct StaticLayout {
    image: Arc<Image>,
    big_endian: bool,
    starts: FxHashMap<Area, u64>,
    /// Each area with its size, by its start.
    areas: BTreeMap<u64, (Area, u64)>,
}

impl StaticLayout {
    pub fn new(image: Arc<Image>, big_endian: bool) -> StaticLayout {
        StaticLayout { image, big_endian, starts: FxHashMap::default(), areas: BTreeMap::new() }
    }

    /// `None` for a weak symbol that may be null.
    pub fn resolve_symbol(&mut self, symbol: &Symbol) -> Option<u64> {
        let (image, name) = match symbol {
            Symbol::Literal(bytes) => return Some(self.locate_literal(bytes, bytes.len() as u64)),
            Symbol::Named(name) | Symbol::Label(name) => (self.image.clone(), name),
        };
        let (section, offset) = match image.find_definition(name) {
            Some(Definition::Object { object, addend: 0 }) if let Some(bytes) = image.find_literal_bytes(object) => {
                return Some(self.locate_literal(&bytes, object.size));
            }
            Some(Definition::Object { object, addend }) => {
                (object.section, addend.wrapping_add_unsigned(object.offset))
            }
            Some(&Definition::Anchor { section, offset }) => (section, offset),
            Some(Definition::UndefinedWeak) => return None,
            _ => return Some(self.locate_area(Area::External(name.clone()), 0)),
        };
        Some(self.locate_area(Area::Section(section), image.get_section(section).size).wrapping_add_signed(offset))
    }

    /// The symbol of the function or the variable of another unit that starts at `address`.
    pub fn find_name(&self, address: u64) -> Option<&CompactString> {
        if let (Area::External(name), _) = self.areas.get(&address)? { Some(name) } else { None }
    }

    /// The addresses of the read-only area at or shortly after `address`.
    pub fn find_read_only_area(&self, address: u64) -> Option<Range<u64>> {
        let (&start, (area, size)) = self.areas.range(..address.checked_add(AREA_SPACING / 2)?).next_back()?;
        let is_read_only = match area {
            Area::Section(section) => self.image.get_section(*section).is_read_only,
            area => matches!(area, Area::Literal(_)),
        };
        (is_read_only && address < start + size + AREA_SPACING / 2).then_some(start..start + size)
    }

    /// `None` unless the `size` bytes at `address` are read-only and known.
    pub fn read_constant(&mut self, address: u64, size: u32) -> Option<u128> {
        let area = self
            .find_read_only_area(address)
            .filter(|it| it.start <= address && address + u64::from(size) <= it.end)?;
        let offsets = (0..u64::from(size)).map(|index| address - area.start + index);
        let mut bytes: Vec<u8> = offsets.map(|offset| self.read_byte(area.start, offset)).collect::<Option<_>>()?;
        if !self.big_endian {
            bytes.reverse();
        }
        Some(bytes.into_iter().fold(0, |value, byte| value << 8 | u128::from(byte)))
    }

    fn read_byte(&mut self, start: u64, offset: u64) -> Option<u8> {
        let (image, section) = match &self.areas[&start].0 {
            Area::Section(section) => (self.image.clone(), *section),
            Area::Literal(bytes) => return Some(bytes.get(offset as usize).copied().unwrap_or(0)),
            Area::External(_) => return None,
        };
        let Some(fragment) = image.get_section(section).get_fragments(0..offset + 1).last() else { return Some(0) };
        let index = offset - fragment.offset;
        let (size, value) = match &fragment.kind {
            FragmentKind::Bytes(bytes) => return Some(bytes.get(index as usize).copied().unwrap_or(0)),
            FragmentKind::Unknown { size } => return (index >= *size).then_some(0),
            FragmentKind::Integer { size, value } => (u64::from(*size), *value),
            FragmentKind::Relocation { size, symbol, base, addend } => {
                let base = base.as_ref().map_or(Some(0), |base| self.resolve_symbol(base))?;
                (u64::from(*size), self.resolve_symbol(symbol)?.wrapping_sub(base).wrapping_add_signed(*addend).into())
            }
        };
        let Some(following_count) = size.checked_sub(index + 1) else { return Some(0) };
        Some((value >> (8 * if self.big_endian { following_count } else { index })) as u8)
    }

    fn locate_literal(&mut self, bytes: &[u8], size: u64) -> u64 {
        let length = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        self.locate_area(Area::Literal(bytes[..length].into()), size)
    }

    fn locate_area(&mut self, area: Area, size: u64) -> u64 {
        let end = self.areas.last_key_value().map_or(FIRST_ADDRESS, |(start, (_, size))| start + size);
        let start = *self.starts.entry(area.clone()).or_insert((end + AREA_SPACING).next_multiple_of(AREA_SPACING));
        let (_, known_size) = self.areas.entry(start).or_insert((area, size));
        *known_size = size.max(*known_size);
        start
    }
}
