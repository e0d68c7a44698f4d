//! The typedefs, records and variables that a unit's DWARF tree states.

use std::sync::Arc;

use compact_str::{CompactString, format_compact};
use rustc_hash::FxHashMap;

use crate::arith::IntType;
use crate::cache::ByteSize;
use crate::syntax::dwarf::{DebugEntry, DebugInfo, DwarfEncoding, DwarfTag};
use crate::syntax::type_spelling::format_member_names;
use crate::target::DataLayout;
use crate::types::{Field, FunctionType, Integer, Rank, Record, RecordId, RecordType, Type, TypeKind};

/// Ends the recursion on a damaged dump, whose references may form a cycle.
const MAX_TYPE_DEPTH: usize = 64;

/// The name that dumps print for every enumeration that has no tag.
const UNNAMED_ENUMERATION: &str = "<unnamed type>";

/// One meaning of a name.
#[derive(Clone)]
pub struct ScopedType {
    pub ty: Type,
    /// The function that declares it, or `None` at file scope.
    pub function: Option<CompactString>,
}

type NameMap = FxHashMap<CompactString, Vec<ScopedType>>;

#[derive(Default)]
pub struct DebugTypes {
    /// Tags and typedefs of records, which dumps print alike. An anonymous record is listed by its members and under
    /// the empty name.
    record_names: NameMap,
    /// Enumerations, base types and all other typedefs.
    other_names: NameMap,
    globals: NameMap,
    /// Includes parameters.
    locals: NameMap,
    /// The type of each function.
    functions: NameMap,
    records: FxHashMap<RecordId, Record>,
    /// The alignments that the source sets.
    alignments: FxHashMap<RecordId, u32>,
    /// The greatest alignment that the source sets on anything.
    pub max_alignment: u32,
}

impl DebugTypes {
    pub fn build(info: &DebugInfo, layout: DataLayout) -> DebugTypes {
        let (converter, mut types) = (Converter { info, layout }, DebugTypes::default());
        for (index, entry) in info.entries.iter().enumerate() {
            types.max_alignment = types.max_alignment.max(entry.alignment.unwrap_or(0));
            let add_name = |names: &mut NameMap, name: &str, ty| {
                let function = converter.find_enclosing_function(entry).map(Into::into);
                // Dumps print the name of a template instance without its arguments.
                let name = name.split_once('<').filter(|(stem, _)| !stem.is_empty()).map_or(name, |(stem, _)| stem);
                names.entry(name.into()).or_default().push(ScopedType { ty, function });
            };
            let convert_inner = || converter.convert_inner(entry, 0);
            match (entry.tag, entry.name) {
                (DwarfTag::StructureType | DwarfTag::ClassType | DwarfTag::UnionType, _) if !entry.is_declaration => {
                    types.records.extend(converter.convert_record(entry, 0).map(|record| (RecordId(index), record)));
                    types.alignments.extend(entry.alignment.map(|alignment| (RecordId(index), alignment)));
                    for name in converter.list_record_names(entry) {
                        add_name(&mut types.record_names, &name, converter.convert_type(index, 0));
                    }
                }
                (DwarfTag::Variable | DwarfTag::FormalParameter, Some(name)) => {
                    let is_global = entry.is_declaration || converter.find_enclosing_function(entry).is_none();
                    add_name(if is_global { &mut types.globals } else { &mut types.locals }, name, convert_inner());
                }
                (DwarfTag::Subprogram, Some(name)) => {
                    add_name(&mut types.functions, name, converter.convert_signature(entry).into())
                }
                (DwarfTag::Typedef | DwarfTag::BaseType, Some(_)) | (DwarfTag::EnumerationType, _) => {
                    let ty = converter.convert_type(index, 0);
                    let names = if ty.as_record().is_some() { &mut types.record_names } else { &mut types.other_names };
                    add_name(names, entry.name.unwrap_or(UNNAMED_ENUMERATION), ty);
                }
                _ => {}
            }
        }
        types
    }

    pub fn is_empty(&self) -> bool {
        self.functions.is_empty() && self.other_names.is_empty()
    }

    pub fn get_definitions(&self, name: &str, is_record: bool) -> &[ScopedType] {
        get_meanings(if is_record { &self.record_names } else { &self.other_names }, name)
    }

    pub fn get_globals(&self, name: &str) -> &[ScopedType] {
        get_meanings(&self.globals, name)
    }

    pub fn get_locals(&self, name: &str) -> &[ScopedType] {
        get_meanings(&self.locals, name)
    }

    pub fn iter_signatures(&self, function: &str) -> impl Iterator<Item = &FunctionType> {
        get_meanings(&self.functions, function).iter().filter_map(|function| function.ty.as_function())
    }

    pub fn get_record(&self, id: RecordId) -> Option<&Record> {
        self.records.get(&id)
    }

    pub fn find_alignment(&self, id: RecordId) -> Option<u32> {
        self.alignments.get(&id).copied()
    }

    /// Every complete record, some more than once.
    pub fn iter_record_types(&self) -> impl Iterator<Item = &Type> {
        self.record_names.values().flatten().map(|definition| &definition.ty)
    }

    /// The first of `types`, if all have the same layout.
    pub fn find_common_type<'t>(&self, types: impl IntoIterator<Item = &'t Type>) -> Option<&'t Type> {
        let find_layout = |ty: &Type| Some((ty.size()?, self.get_record(ty.as_record()?.id?)?));
        let mut types = types.into_iter();
        let first = types.next().filter(|ty| !ty.is_unknown())?;
        let layout = find_layout(first);
        types.all(|other| other.kind == first.kind || layout.is_some() && find_layout(other) == layout).then_some(first)
    }
}

fn get_meanings<'m>(names: &'m NameMap, name: &str) -> &'m [ScopedType] {
    names.get(name).map_or_default(Vec::as_slice)
}

impl ByteSize for DebugTypes {
    fn byte_size(&self) -> usize {
        let field_count: usize = self.records.values().map(|record| record.fields.len()).sum();
        let maps = [&self.record_names, &self.other_names, &self.globals, &self.locals, &self.functions];
        160 * (field_count + maps.into_iter().flat_map(NameMap::values).map(Vec::len).sum::<usize>())
    }
}

struct Converter<'i> {
    info: &'i DebugInfo<'i>,
    layout: DataLayout,
}

impl Converter<'_> {
    fn find_enclosing_function(&self, entry: &DebugEntry) -> Option<&str> {
        let ancestors = std::iter::successors(entry.parent, |&index| self.info.entries[index].parent);
        let mut ancestors = ancestors.map(|index| &self.info.entries[index]);
        Some(ancestors.find(|ancestor| ancestor.tag == DwarfTag::Subprogram)?.name.unwrap_or_default())
    }

    /// The names that dumps print for a record after `struct` or `union`.
    fn list_record_names(&self, record: &DebugEntry) -> Vec<CompactString> {
        let members = self.iter_children(record).filter(|child| child.tag == DwarfTag::Member);
        match record.name {
            None => vec![format_member_names(members.filter_map(|member| member.name)), "".into()],
            // The record that GCC itself defines for `va_list` is printed without its tag.
            Some(name) if name.starts_with("__va_list") => vec![name.into(), "".into()],
            Some(name) => vec![name.into()],
        }
    }

    fn iter_children(&self, entry: &DebugEntry) -> impl DoubleEndedIterator<Item = &DebugEntry<'_>> {
        entry.children.iter().map(|&index| &self.info.entries[index])
    }

    /// A function without a prototype counts as variadic.
    fn convert_signature(&self, function: &DebugEntry) -> FunctionType {
        let parameters = self.iter_children(function).filter(|child| child.tag == DwarfTag::FormalParameter);
        FunctionType {
            result: self.convert_inner(function, 0),
            parameters: Some(parameters.map(|parameter| self.convert_inner(parameter, 0)).collect()),
            is_variadic: self.iter_children(function).any(|child| child.tag == DwarfTag::UnspecifiedParameters),
        }
    }

    /// The type that `entry` refers to.
    fn convert_inner(&self, entry: &DebugEntry, depth: usize) -> Type {
        match self.info.find_type(entry) {
            None => Type::VOID,
            Some(Some(index)) if depth < MAX_TYPE_DEPTH => self.convert_type(index, depth + 1),
            Some(_) => make_unknown(entry),
        }
    }

    fn convert_type(&self, index: usize, depth: usize) -> Type {
        let entry = &self.info.entries[index];
        let convert_inner = || self.convert_inner(entry, depth);
        match entry.tag {
            DwarfTag::EnumerationType if entry.encoding.is_none() && self.info.find_type(entry).is_some() => {
                convert_inner()
            }
            DwarfTag::BaseType | DwarfTag::EnumerationType => {
                self.convert_scalar(entry).unwrap_or_else(|| make_unknown(entry))
            }
            DwarfTag::PointerType | DwarfTag::ReferenceType | DwarfTag::RvalueReferenceType => {
                Type::pointer_to(convert_inner(), self.layout)
            }
            DwarfTag::ConstType => convert_inner().with_qualifiers(true, false),
            DwarfTag::VolatileType => convert_inner().with_qualifiers(false, true),
            DwarfTag::Typedef | DwarfTag::RestrictType | DwarfTag::AtomicType => convert_inner(),
            DwarfTag::ArrayType => {
                let dimensions = self.iter_children(entry).filter(|child| child.tag == DwarfTag::SubrangeType);
                dimensions.rev().take(MAX_TYPE_DEPTH).fold(convert_inner(), |element, dimension| {
                    let count = dimension.element_count.and_then(|count| count.try_into().ok());
                    let make_kind = if entry.is_vector { TypeKind::Vector } else { TypeKind::Array };
                    Type::new(make_kind(Arc::new(element), count))
                })
            }
            DwarfTag::StructureType | DwarfTag::ClassType | DwarfTag::UnionType => {
                let keyword = if entry.tag == DwarfTag::UnionType { "union" } else { "struct" };
                Type::new(TypeKind::Record(RecordType {
                    name: format_compact!("{keyword} {}", entry.name.unwrap_or("<anonymous>")),
                    id: (!entry.is_declaration).then_some(RecordId(index)),
                    size: entry.byte_size.and_then(|size| size.try_into().ok()),
                }))
            }
            DwarfTag::SubroutineType => Type::new(TypeKind::Function(None)),
            _ => make_unknown(entry),
        }
    }

    fn convert_scalar(&self, entry: &DebugEntry) -> Option<Type> {
        let (name, size) = (entry.name.unwrap_or_default(), u32::try_from(entry.byte_size?).ok()?);
        let make_integer = |signed, size: u32| {
            let ty = IntType { bits: entry.bit_size.unwrap_or(size.checked_mul(8)?), signed };
            let lowest = Integer::from_precision(ty, self.layout);
            // Only the name tells apart two ranks of one width, as the aliasing rule does.
            let named = match name.split(' ').filter(|&word| word == "long").count() {
                0 => lowest,
                1 => Integer::new(Rank::Long, signed, self.layout),
                _ => Integer::new(Rank::LongLong, signed, self.layout),
            };
            (1..=128).contains(&ty.bits).then(|| if named.ty == ty { named } else { lowest }.into())
        };
        // Other sizes have several formats: 16 bytes may be x87, double-double or IEEE.
        let make_real = |name: &str, size| match size {
            4 | 8 => Type::new(TypeKind::Real(8 * size)),
            _ => Type::new(TypeKind::TargetReal(name.into(), Some(size))),
        };
        match entry.encoding? {
            DwarfEncoding::Boolean => (size == 1).then_some(Type::BOOL),
            DwarfEncoding::Signed | DwarfEncoding::SignedChar => make_integer(true, size),
            DwarfEncoding::Unsigned | DwarfEncoding::UnsignedChar | DwarfEncoding::Utf => make_integer(false, size),
            DwarfEncoding::ComplexInteger => {
                Some(Type::new(TypeKind::Complex(Arc::new(make_integer(true, size / 2)?))))
            }
            DwarfEncoding::Float => Some(make_real(name, size)),
            DwarfEncoding::DecimalFloat => Some(Type::new(TypeKind::TargetReal(name.into(), Some(size)))),
            DwarfEncoding::ComplexFloat => {
                Some(Type::new(TypeKind::Complex(Arc::new(make_real(name.trim_prefix("complex "), size / 2)))))
            }
        }
    }

    /// Leaves out each member that has no constant offset or has a byte order of its own. `None` if it is incomplete.
    fn convert_record(&self, entry: &DebugEntry, depth: usize) -> Option<Record> {
        let is_stored = |child: &&DebugEntry| {
            matches!(child.tag, DwarfTag::Member | DwarfTag::Inheritance) && !child.is_declaration
        };
        let members = self.iter_children(entry).filter(is_stored);
        let members: Vec<Vec<Field>> = members.filter_map(|member| self.convert_member(member, depth)).collect();
        // GCC gives a member with a `mode` attribute the size of its plain type, so that it overlaps the next one.
        let fits = |&(index, fields): &(usize, &Vec<Field>)| {
            let next =
                members.get(index + 1).map(|next| next[0].bit_offset).filter(|&next| next > fields[0].bit_offset);
            let end = fields[0].ty.as_integer().filter(|_| fields[0].bit_width.is_none());
            let end = end.map_or(0, |integer| fields[0].bit_offset.saturating_add(integer.ty.bits.into()));
            next.or(entry.byte_size.map(|size| size.saturating_mul(8))).is_none_or(|limit| end <= limit)
        };
        let fields = members.iter().enumerate().filter(fits).flat_map(|(_, fields)| fields.iter().cloned());
        (!entry.is_declaration).then(|| Record { fields: fields.collect() })
    }

    /// The field, followed by its own fields if it is anonymous.
    fn convert_member(&self, member: &DebugEntry, depth: usize) -> Option<Vec<Field>> {
        let inner_entries =
            std::iter::successors(Some(member), |entry| self.info.entries.get(self.info.find_type(entry)??));
        if inner_entries.take(MAX_TYPE_DEPTH).any(|entry| entry.has_own_byte_order) {
            return None;
        }
        let (ty, bit_offset) = (self.convert_inner(member, 0), self.compute_bit_offset(member)?);
        let anonymous_id =
            ty.as_record().and_then(|record| record.id).filter(|_| member.name.is_none() && depth < MAX_TYPE_DEPTH);
        let inner = anonymous_id.and_then(|id| self.convert_record(&self.info.entries[id.0], depth + 1));
        let inner_fields = inner.into_iter().flat_map(|record| record.fields);
        let inner_fields =
            inner_fields.map(|field| Field { bit_offset: field.bit_offset.wrapping_add(bit_offset), ..field });
        let field = Field { name: member.name.map(Into::into), ty, bit_offset, bit_width: member.bit_size };
        Some([field].into_iter().chain(inner_fields).collect())
    }

    fn compute_bit_offset(&self, member: &DebugEntry) -> Option<u64> {
        // A union's members have no location.
        let unit_offset =
            (!member.has_computed_location).then(|| member.member_location.unwrap_or(0))?.checked_mul(8)?;
        match (member.data_bit_offset, member.bit_offset) {
            (Some(offset), _) => Some(offset),
            (None, None) => Some(unit_offset),
            (None, Some(from_msb)) if self.layout.big_endian => unit_offset.checked_add_signed(from_msb),
            (None, Some(from_msb)) => {
                let unit_end = unit_offset.checked_add(member.byte_size?.checked_mul(8)?)?;
                unit_end.checked_sub_signed(from_msb)?.checked_sub(member.bit_size?.into())
            }
        }
    }
}

fn make_unknown(entry: &DebugEntry) -> Type {
    Type::new(TypeKind::Unknown(entry.name.unwrap_or("<unnamed type>").into()))
}
