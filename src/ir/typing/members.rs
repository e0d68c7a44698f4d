//! Finding the member that a component reference names, when the type of its base may be uncertain.

use itertools::Itertools;

use super::table::TypeTable;
use crate::arith::IntType;
use crate::syntax::tree::{Node, NodeKind};
use crate::types::{Field, Integer, Type};

/// A member of a structure or union, as an access sees it.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// The value of a bit-field has the field's width as its precision.
    pub ty: Type,
    /// As in [`Field`].
    pub bit_offset: u64,
    pub bit_width: Option<u32>,
    /// Whether it may share its storage with another member.
    pub is_overlaid: bool,
    /// Whether no member follows it, so that an array may extend past its bound.
    pub is_last: bool,
}

/// The member `name` of `record`. For the `D.1986` of an anonymous member, the record must have only one.
pub fn find_exact_member(table: &TypeTable, record: &Type, name: &str) -> Option<Member> {
    let fields = &table.find_record(record)?.fields;
    let field: &Field = match is_anonymous(name) {
        true => iter_anonymous_members(table, fields).exactly_one().ok()?,
        false => table.find_record(record)?.find_field(name)?,
    };
    let ty = match (field.bit_width, field.ty.to_int_type()) {
        (Some(bits @ 1..=128), Some(declared)) => {
            Integer::from_precision(IntType { bits, ..declared }, table.target.data_layout).into()
        }
        _ => field.ty.clone(),
    };
    let is_overlaid = record.as_record()?.name.starts_with("union") || fields.iter().any(|it| it.name.is_none());
    let is_last = is_overlaid || fields.last().is_some_and(|last| std::ptr::eq(last, field));
    Some(Member { ty, bit_offset: field.bit_offset, bit_width: field.bit_width, is_overlaid, is_last })
}

/// Leaves out those that are members of another one.
fn iter_anonymous_members<'f>(table: &TypeTable, mut fields: &'f [Field]) -> impl Iterator<Item = &'f Field> {
    std::iter::from_fn(move || {
        let index = fields.iter().position(|field| field.name.is_none())?;
        let member = &fields[index];
        let inner_count = table.find_record(&member.ty).map_or(0, |record| record.fields.len());
        fields = fields.get(index + 1 + inner_count..).unwrap_or_default();
        Some(member)
    })
}

fn is_anonymous(name: &str) -> bool {
    name.starts_with("D.")
}

/// The record in which to look up the member that `reference` names. For `s.D.1986.x` it is `s`, since a record lists
/// the members of its anonymous members.
pub fn find_member_base(reference: &Node) -> Option<&Node> {
    let names_anonymous = |node: &Node| matches!(&node.kind, NodeKind::Field(name) if is_anonymous(name.as_str()));
    let mut bases = std::iter::successors(reference.operands.first(), |base| base.operands.first());
    bases.find(|base| names_anonymous(reference) || !names_anonymous(base))
}

/// The member `name`, if every one of `records` that has it has it in the same position and with the same type.
pub fn find_common_member<'t>(
    table: &TypeTable,
    records: impl Iterator<Item = &'t Type>,
    name: &str,
) -> Option<Member> {
    let mut members = records.filter_map(|record| find_exact_member(table, record, name));
    let first = members.next()?;
    members.try_fold(first, |common, other| {
        let is_same = (common.bit_offset, common.bit_width) == (other.bit_offset, other.bit_width)
            && (common.ty.kind == other.ty.kind || common.ty.is_pointer() && other.ty.is_pointer());
        let (is_overlaid, is_last) = (common.is_overlaid || other.is_overlaid, common.is_last || other.is_last);
        is_same.then_some(Member { is_overlaid, is_last, ..common })
    })
}
