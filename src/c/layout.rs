//! Structures and unions, and their layout by the System V rules: each scalar is aligned to its size.

use std::rc::Rc;

use compact_str::{CompactString, format_compact};
use rustc_hash::FxHashMap;

use crate::types::{Field, RecordId, RecordType, Type, TypeKind};

/// The records of a translation unit, indexed by [`RecordId`].
#[derive(Default)]
pub struct RecordTable {
    records: Vec<RecordDecl>,
    name_counts: FxHashMap<CompactString, usize>,
}

pub struct RecordDecl {
    /// Unique in the unit, because dumps do not show scopes: a second `node` is renamed `node.1`.
    pub name: CompactString,
    pub is_union: bool,
    /// `None` while the type is incomplete.
    pub layout: Option<RecordLayout>,
}

pub struct RecordLayout {
    /// In declaration order, without unnamed bit-fields.
    pub fields: Vec<Rc<Field>>,
    /// In bytes.
    pub alignment: u32,
    /// Each member, including those of anonymous members, with the index of the field that is or contains it.
    members: FxHashMap<CompactString, (usize, Rc<Field>)>,
    /// The end of the last field, or of a union's largest.
    end_bit: u64,
}

impl RecordTable {
    /// Adds an incomplete record and returns its type.
    pub fn declare(&mut self, name: &str, is_union: bool) -> Type {
        let count = self.name_counts.entry(name.into()).and_modify(|count| *count += 1).or_default();
        let name = if *count == 0 { name.into() } else { format_compact!("{name}.{count}") };
        self.records.push(RecordDecl { name, is_union, layout: None });
        self.build_type(self.records.len() - 1)
    }

    pub fn iter_types(&self) -> impl Iterator<Item = Type> {
        (0..self.records.len()).map(|index| self.build_type(index))
    }

    fn build_type(&self, index: usize) -> Type {
        let RecordDecl { name, is_union, .. } = &self.records[index];
        let name = format_compact!("{} {name}", if *is_union { "union" } else { "struct" });
        Type::new(TypeKind::Record(RecordType { name, id: Some(RecordId(index)), size: None }))
    }

    pub fn define(&mut self, ty: &Type, layout: RecordLayout) {
        if let Some(RecordId(index)) = ty.as_record().and_then(|record| record.id) {
            self.records[index].layout = Some(layout);
        }
    }

    pub fn find_record(&self, ty: &Type) -> Option<&RecordDecl> {
        self.records.get(ty.as_record()?.id?.0)
    }

    pub fn find_layout(&self, ty: &Type) -> Option<&RecordLayout> {
        self.find_record(ty)?.layout.as_ref()
    }

    /// Sets the size in the type of a record, whose definition may have followed the use of its name.
    pub fn complete_type(&self, mut ty: Type) -> Type {
        let size = self.find_layout(&ty).and_then(|layout| layout.size().try_into().ok());
        if let TypeKind::Record(record) = &mut ty.kind {
            record.size = size;
        }
        ty
    }

    /// In bytes.
    pub fn get_alignment(&self, ty: &Type) -> u32 {
        let element = ty.innermost();
        self.find_layout(element).map_or(element.size().unwrap_or(1), |layout| layout.alignment)
    }
}

impl Default for RecordLayout {
    fn default() -> RecordLayout {
        RecordLayout { fields: Vec::new(), alignment: 1, members: FxHashMap::default(), end_bit: 0 }
    }
}

impl RecordLayout {
    /// In bytes, including the padding at the end.
    pub fn size(&self) -> u64 {
        self.end_bit.div_ceil(8).next_multiple_of(self.alignment.into())
    }

    /// Returns the member `name` with its offset in this record, and the index of the field that is or contains it.
    pub fn find_member(&self, name: &str) -> Option<&(usize, Rc<Field>)> {
        self.members.get(name)
    }

    /// Appends `field` and assigns its offset. The error is a member name that the record already has.
    pub fn add_field(&mut self, mut field: Field, is_union: bool, records: &RecordTable) -> Result<(), CompactString> {
        let alignment = records.get_alignment(&field.ty);
        let (start, unit_bits) = (if is_union { 0 } else { self.end_bit }, 8 * u64::from(alignment));
        // A flexible array member has no size.
        let bits = field.bit_width.map_or(8 * u64::from(field.ty.size().unwrap_or(0)), u64::from);
        // A bit-field shares the current storage unit of its type if it fits. A width of zero ends the unit.
        let shares_unit = field.bit_width.is_some() && bits > 0 && start % unit_bits + bits <= unit_bits;
        field.bit_offset = if shares_unit { start } else { start.next_multiple_of(unit_bits) };
        self.end_bit = self.end_bit.max(field.bit_offset + bits);
        if field.name.is_none() && field.bit_width.is_some() {
            return Ok(());
        }
        self.alignment = self.alignment.max(alignment);
        let field = Rc::new(field);
        for (name, member) in list_members(&field, records) {
            if self.members.insert(name.clone(), (self.fields.len(), member)).is_some() {
                return Err(name);
            }
        }
        self.fields.push(field);
        Ok(())
    }
}

/// Returns `field` itself, or its members if it is an anonymous structure or union.
fn list_members(field: &Rc<Field>, records: &RecordTable) -> Vec<(CompactString, Rc<Field>)> {
    if let Some(name) = &field.name {
        return vec![(name.clone(), field.clone())];
    }
    let members = records.find_layout(&field.ty).into_iter().flat_map(|layout| &layout.members);
    let relocate = |inner: &Field| Field {
        bit_offset: field.bit_offset + inner.bit_offset,
        ty: inner.ty.clone().with_qualifiers(field.ty.is_const, field.ty.is_volatile),
        ..inner.clone()
    };
    members.map(|(name, (_, inner))| (name.clone(), Rc::new(relocate(inner)))).collect()
}
