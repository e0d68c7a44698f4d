//! The `earlydebug` dump: the tree of DWARF entries as text. Only what describes types and variables is kept.

use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct DebugInfo<'t> {
    /// In preorder.
    pub entries: Vec<DebugEntry<'t>>,
    /// GCC refers to an entry by its address in the compiler's memory.
    index_by_address: FxHashMap<&'t str, usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum DwarfTag {
    BaseType,
    PointerType,
    ReferenceType,
    RvalueReferenceType,
    ConstType,
    VolatileType,
    RestrictType,
    AtomicType,
    Typedef,
    ArrayType,
    SubrangeType,
    StructureType,
    ClassType,
    UnionType,
    EnumerationType,
    SubroutineType,
    Member,
    Inheritance,
    Variable,
    FormalParameter,
    UnspecifiedParameters,
    Subprogram,
    #[default]
    Other,
}

/// `DW_ATE_*`: how a base type's bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub enum DwarfEncoding {
    Boolean = 2,
    ComplexFloat = 3,
    Float = 4,
    Signed = 5,
    SignedChar = 6,
    Unsigned = 7,
    UnsignedChar = 8,
    DecimalFloat = 15,
    Utf = 16,
    /// A GNU extension, which does not tell the sign.
    ComplexInteger = 128,
}

/// An attribute is `None` if it is absent or is not a constant.
#[derive(Default)]
pub struct DebugEntry<'t> {
    pub tag: DwarfTag,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    pub name: Option<&'t str>,
    type_address: Option<&'t str>,
    pub encoding: Option<DwarfEncoding>,
    pub byte_size: Option<u64>,
    pub bit_size: Option<u32>,
    /// `DW_AT_data_member_location`, in bytes.
    pub member_location: Option<u64>,
    /// Whether `DW_AT_data_member_location` is an expression, as it is for a virtual base.
    pub has_computed_location: bool,
    pub data_bit_offset: Option<u64>,
    /// Before DWARF 5: the distance from the most significant bit of the storage unit, which may be negative.
    pub bit_offset: Option<i64>,
    pub element_count: Option<u64>,
    /// In bytes, if the source sets it.
    pub alignment: Option<u32>,
    pub is_vector: bool,
    /// Whether `scalar_storage_order` applies to it.
    pub has_own_byte_order: bool,
    pub is_declaration: bool,
}

impl<'t> DebugInfo<'t> {
    pub fn parse(text: &'t str) -> DebugInfo<'t> {
        let mut info = DebugInfo::default();
        // The indentation and index of each entry that may still get children.
        let mut ancestors: Vec<(usize, usize)> = Vec::new();
        for line in text.lines() {
            let code = line.trim_ascii_start();
            if let Some((tag, address)) = parse_entry_header(code) {
                let (indent, index) = (line.len() - code.len(), info.entries.len());
                while ancestors.pop_if(|(outer_indent, _)| *outer_indent >= indent).is_some() {}
                let parent = ancestors.last().map(|&(_, parent)| parent);
                parent.into_iter().for_each(|parent| info.entries[parent].children.push(index));
                ancestors.push((indent, index));
                info.index_by_address.insert(address, index);
                info.entries.push(DebugEntry { tag, parent, ..DebugEntry::default() });
            } else if let Some(attribute) = code.strip_prefix("DW_AT_")
                && let (Some(entry), Some((key, value))) = (info.entries.last_mut(), attribute.split_once(": "))
            {
                entry.set_attribute(key, value);
            }
        }
        info
    }

    /// The index of the entry that `DW_AT_type` refers to: `None` for `void`, and `Some(None)` if it is missing.
    pub fn find_type(&self, entry: &DebugEntry) -> Option<Option<usize>> {
        // `-fdump-noaddr` prints the same placeholder for every address.
        let address =
            Some(entry.type_address?).filter(|address| address.starts_with(|first: char| first.is_ascii_hexdigit()));
        Some(address.and_then(|address| self.index_by_address.get(address).copied()))
    }
}

/// Parses `DIE    0: DW_TAG_member (0x7f5a5c756690)`.
fn parse_entry_header(code: &str) -> Option<(DwarfTag, &str)> {
    let (tag, address) = code.strip_prefix("DIE ")?.split_once("DW_TAG_")?.1.split_once(" (")?;
    Some((tag.parse().unwrap_or_default(), address.trim_suffix(')')))
}

impl<'t> DebugEntry<'t> {
    fn set_attribute(&mut self, key: &str, value: &'t str) {
        match key {
            "name" => self.name = value.strip_circumfix('"', '"'),
            "type" => self.type_address = Some(value.rsplit('(').next().unwrap_or(value).trim_suffix(')')),
            "encoding" => self.encoding = value.parse().ok().and_then(DwarfEncoding::from_repr),
            "byte_size" => self.byte_size = value.parse().ok(),
            "bit_size" => self.bit_size = value.parse().ok(),
            "data_member_location" => {
                self.member_location = value.parse().ok();
                self.has_computed_location = self.member_location.is_none();
            }
            "data_bit_offset" => self.data_bit_offset = value.parse().ok(),
            "bit_offset" => self.bit_offset = value.parse().ok(),
            "upper_bound" => self.element_count = value.parse().ok().map(|bound: u64| bound.wrapping_add(1)),
            "count" => self.element_count = value.parse().ok(),
            "alignment" => self.alignment = value.parse().ok(),
            "endianity" => self.has_own_byte_order = true,
            "GNU_vector" => self.is_vector = true,
            "declaration" => self.is_declaration = true,
            _ => {}
        }
    }
}
