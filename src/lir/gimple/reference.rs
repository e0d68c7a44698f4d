//! From a reference such as `p_1->a[i_2].b` to its location in memory.

use std::sync::Arc;

use super::bits::BitRange;
use super::context::Context;
use super::integer::lower_integer_binary;
use super::memory::{MemoryLocation, load_value, spill_value};
use super::rvalue::{Lowered, Rvalue, Scalar, Unsupported, ValueType};
use super::scalar::convert_scalar;
use super::storage::{Storage, find_size};
use crate::arith::{BinaryOp, IntType};
use crate::ir::{Evidence, Fact, find_member_base};
use crate::lir::instruction::{Access, Operand, Symbol, Violation};
use crate::lir::operation::{self, get_mask};
use crate::syntax::tree::{Label, Name, Node, NodeDetail, NodeKind, TreeCode};
use crate::types::{Type, TypeKind};

/// No statement that GCC prints nests as deeply.
const MAX_DEPTH: usize = 100;

pub struct Lvalue {
    pub location: MemoryLocation,
    pub ty: Option<Fact<Type>>,
    /// In bytes. It may be known where the type is not.
    pub size: Option<Fact<u32>>,
    /// Whether `ty` is only the alias type of a `MEM`, which may differ from the type that it accesses.
    pub has_alias_type: bool,
    /// For an array: whether indexing past its declared length is undefined.
    is_bounded: bool,
}

/// What is done with a reference.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// The size of the value on the other side of the assignment.
    size: Option<u32>,
    is_address: bool,
    depth: usize,
}

impl Usage {
    pub fn for_access(ty: Option<ValueType>) -> Usage {
        Usage { size: ty.map(ValueType::size), ..Usage::default() }
    }

    fn descend(self) -> Lowered<Usage> {
        let inner = Usage { size: None, depth: self.depth + 1, ..self };
        (self.depth < MAX_DEPTH)
            .then_some(inner)
            .ok_or_else(|| Unsupported::new("a reference that is nested too deeply"))
    }
}

impl Lvalue {
    fn new(mut location: MemoryLocation, ty: Option<Fact<Type>>) -> Lvalue {
        let ty = ty.filter(|ty| !ty.value.is_unknown() && !ty.value.is_void());
        let size = find_size(ty.as_ref());
        let recorded_type = ty.as_ref().filter(|ty| ty.evidence == Evidence::Recorded);
        location.declared_type.rank = recorded_type.and_then(|ty| Some(ty.value.as_integer()?.rank));
        Lvalue { location, ty, size, has_alias_type: false, is_bounded: false }
    }

    /// The type of the object that is accessed, which is at best a guess for a `MEM`.
    fn get_object_type(&self) -> Option<Fact<Type>> {
        self.ty.clone().map(|ty| if self.has_alias_type { Fact::inferred(ty.value) } else { ty })
    }

    /// Fails if the dump states another size for the reference than that of `ty`.
    pub fn check_size(&self, ty: ValueType) -> Lowered<()> {
        match self.size.filter(|size| size.evidence == Evidence::Recorded && self.location.bits.is_none()) {
            Some(size) if size.value != ty.size() => {
                Err(Unsupported::new("an access whose type differs from what the dump implies"))
            }
            _ => Ok(()),
        }
    }

    /// `expected` is the type of the load's destination, which GIMPLE requires to match.
    pub fn load(&self, context: &mut Context, expected: Option<ValueType>) -> Lowered<Rvalue> {
        let own_type = || match (self.get_object_type(), self.location.bits) {
            (Some(ty), _) => context.accept_value_type(&ty, "an access"),
            (None, bits) => Some(Scalar::Integer(IntType::unsigned(bits?.width)).into()),
        };
        let ty = expected.or_else(own_type).ok_or_else(|| self.describe_unknown_type())?;
        self.check_size(ty)?;
        load_value(&mut context.emitter, self.location, ty)
    }

    pub fn require_size(&self, context: &mut Context) -> Lowered<u32> {
        let size = self.size.ok_or_else(|| self.describe_unknown_type())?;
        context.emitter.assume_if_inferred(size.evidence, "the size of an access");
        Ok(size.value)
    }

    pub fn describe_unknown_type(&self) -> Unsupported {
        match self.ty.as_ref().filter(|_| !self.has_alias_type) {
            Some(ty) => Unsupported::new(format_args!("a value of type `{}`", ty.value)),
            None => Unsupported::new("an access to memory whose type the dump does not state"),
        }
    }
}

/// The value of a variable, an SSA name or a function's name.
pub fn read_name(context: &mut Context, name: &Name, expected: Option<ValueType>) -> Lowered<Rvalue> {
    match context.get_storage(name)? {
        Storage::Registers(value) => Ok(value),
        Storage::Function(address) => Ok(Rvalue::from_scalar(context.emitter.pointer_type(), address)),
        storage => locate_storage(context, storage)?.load(context, expected),
    }
}

fn locate_storage(context: &mut Context, storage: Storage) -> Lowered<Lvalue> {
    Ok(match storage {
        Storage::Memory { address, ty, size } => {
            let location = MemoryLocation { checks_aliasing: context.checks_aliasing, ..address.into() };
            Lvalue { size, is_bounded: true, ..Lvalue::new(location, ty) }
        }
        Storage::Function(address) => Lvalue::new(address.into(), None),
        // Only a reference that reads can have an SSA name as its base.
        Storage::Registers(value) => Lvalue::new(spill_value(&mut context.emitter, &value)?.into(), None),
    })
}

/// Whether the value of `node` is in memory.
pub fn is_in_memory(context: &mut Context, mut node: &Node) -> Lowered<bool> {
    use TreeCode::{BitFieldRef, ImagpartExpr, RealpartExpr, ViewConvertExpr};
    loop {
        match (&node.kind, node.operands.first()) {
            (NodeKind::Dereference | NodeKind::Memory(_) | NodeKind::Field(_) | NodeKind::Index, _) => return Ok(true),
            (NodeKind::Name(name), _) => {
                return Ok(context.find_ssa_symbol(name)?.is_none()
                    && matches!(context.get_storage(name)?, Storage::Memory { .. }));
            }
            (NodeKind::Other(ViewConvertExpr), _)
                if context.types.find_node_type(node).is_some_and(|ty| context.to_value_type(&ty.value).is_none()) =>
            {
                return Ok(true);
            }
            (NodeKind::Other(BitFieldRef | RealpartExpr | ImagpartExpr | ViewConvertExpr), Some(inner)) => {
                // A conversion of a string to a scalar is one of its address, or GCC would have folded it.
                node = inner;
            }
            _ => return Ok(false),
        }
    }
}

/// Computes `&node`.
pub fn evaluate_address(context: &mut Context, node: &Node) -> Lowered<Operand> {
    compute_address(context, node, Usage::default())
}

fn compute_address(context: &mut Context, node: &Node, usage: Usage) -> Lowered<Operand> {
    if let Some(name) = node.as_symbol()
        && context.body.jumps().find_label(&Label::Name(name.clone())).is_some()
        && is_label_name(context, name)
    {
        return context.globals.get_label_address(&mut context.emitter, name);
    }
    let lvalue = resolve_reference(context, node, Usage { is_address: true, ..usage })?;
    lvalue.location.compute_address(&mut context.emitter)
}

/// Without UIDs, a variable may have the name of a label. The first GIMPLE declares a label as a `void` variable.
fn is_label_name(context: &Context, name: &Name) -> bool {
    let is_variable = || {
        context.types.find_spelling(name.as_str()).is_some_and(|ty| ty != "void")
            || context.image.find_definition(name.as_str()).is_some()
    };
    name.uid.is_some() || !is_variable()
}

pub fn resolve_reference(context: &mut Context, node: &Node, usage: Usage) -> Lowered<Lvalue> {
    let (inner_usage, checks_aliasing) = (usage.descend()?, context.checks_aliasing);
    let make_location = |access: Access| MemoryLocation { checks_aliasing, ..access.into() };
    match (&node.kind, &node.operands[..]) {
        (NodeKind::Name(name), _) => {
            let storage = context.get_storage(name)?;
            locate_storage(context, storage)
        }
        _ if let Some(label) = context.types.as_constant_label(node) => {
            let storage =
                context.globals.locate_constant(&mut context.emitter, label, context.types.find_node_type(node))?;
            locate_storage(context, storage)
        }
        (NodeKind::Dereference, [pointer]) => {
            let address = evaluate_offset(context, pointer, inner_usage)?;
            let ty = context.types.find_node_type(pointer).and_then(|ty| ty.and_then(|ty| ty.pointee().cloned()));
            Ok(Lvalue::new(make_location(address.into()), ty))
        }
        (NodeKind::Memory(spelling), [address]) => {
            let location = make_location(evaluate_sum(context, address, inner_usage)?);
            if let Some(spelling) = spelling {
                // The rule applies to the alias type, which is not the one that is spelled.
                return Ok(Lvalue { location, ..Lvalue::new(location, context.types.resolve(spelling)) });
            }
            let pointer = node.get_alias_type().and_then(|spelling| context.types.resolve(spelling));
            let mut lvalue = Lvalue::new(location, pointer.and_then(|ty| ty.and_then(|ty| ty.pointee().cloned())));
            if !context.has_access_types {
                lvalue.size = lvalue.size.map(|size| Fact::inferred(size.value));
            }
            Ok(Lvalue { has_alias_type: true, ..lvalue })
        }
        (NodeKind::Field(name), _) if let (None, Some(record)) = (&node.detail, find_member_base(node)) => {
            let record = resolve_reference(context, record, inner_usage)?;
            select_member(context, &record, name)
        }
        (NodeKind::Field(_), _) => Err(Unsupported::new("a member at a variable offset")),
        (NodeKind::Index, [array, _]) => {
            let array_lvalue = resolve_reference(context, array, inner_usage)?;
            select_element(context, node, &array_lvalue, usage)
        }
        (NodeKind::String, _) => {
            if !usage.is_address && context.emitter.gcc_release.is_some_and(|release| release < 9) {
                context.emitter.assume("that a string has no NUL before its end, where this GCC stops printing it");
            }
            let bytes: Arc<[u8]> = node.as_string().unwrap_or_default().iter().copied().chain([0]).collect();
            let (size, width) = (Some(Fact::inferred(bytes.len() as u32)), context.emitter.pointer_width());
            Ok(Lvalue { size, ..Lvalue::new(context.emitter.address(Symbol::Literal(bytes), width).into(), None) })
        }
        (NodeKind::Other(TreeCode::ViewConvertExpr), [inner]) => {
            let inner = resolve_reference(context, inner, inner_usage)?;
            Ok(Lvalue::new(
                MemoryLocation { checks_aliasing: false, ..inner.location },
                context.types.find_node_type(node),
            ))
        }
        (NodeKind::Other(TreeCode::BitFieldRef), [inner, width, offset]) => {
            let inner = resolve_reference(context, inner, inner_usage)?;
            let (range, base) = (get_bit_range(offset, width)?, inner.location.bits.map_or(0, |bits| bits.offset));
            Ok(Lvalue::new(
                add_bits(context, inner.location, u64::from(base) + u64::from(range.offset), Some(range.width)),
                None,
            ))
        }
        (NodeKind::Other(code @ (TreeCode::RealpartExpr | TreeCode::ImagpartExpr)), [inner]) => {
            let whole = resolve_reference(context, inner, inner_usage)?;
            let ty = whole.get_object_type().and_then(|ty| {
                ty.and_then(
                    |ty| if let TypeKind::Complex(part) = ty.kind { Some(Arc::unwrap_or_clone(part)) } else { None },
                )
            });
            let size = usage.size.map(Fact::recorded).or(whole.size.map(|size| Fact { value: size.value / 2, ..size }));
            let mut part = Lvalue { size, has_alias_type: whole.has_alias_type, ..Lvalue::new(whole.location, ty) };
            if *code == TreeCode::ImagpartExpr {
                let size = part.require_size(context)?;
                part.location = part.location.add_bytes(&mut context.emitter, size.into());
            }
            Ok(part)
        }
        _ => Err(Unsupported::new("a reference to something that is not in memory")),
    }
}

pub fn get_bit_range(offset: &Node, width: &Node) -> Lowered<BitRange> {
    let get_count =
        |node: &Node| node.as_integer().and_then(|count| u32::try_from(count).ok()).filter(|&count| count < 1 << 31);
    let range = get_count(offset).zip(get_count(width).filter(|&width| width > 0));
    range
        .map(|(offset, width)| BitRange { offset, width })
        .ok_or_else(|| Unsupported::new("a bit-field at a variable position"))
}

fn add_bits(context: &mut Context, base: MemoryLocation, bit_offset: u64, bit_width: Option<u32>) -> MemoryLocation {
    let bits = bit_width.map(|width| BitRange { offset: (bit_offset % 8) as u32, width });
    let checks_aliasing = base.checks_aliasing && bits.is_none();
    MemoryLocation { bits, checks_aliasing, ..base.add_bytes(&mut context.emitter, bit_offset / 8) }
}

fn select_member(context: &mut Context, record: &Lvalue, name: &Name) -> Lowered<Lvalue> {
    let size = record.size.filter(|size| size.evidence == Evidence::Recorded).map(|size| size.value);
    let member = context.types.find_member(record.get_object_type().as_ref(), size, name);
    let Fact { value: member, evidence } =
        member.ok_or_else(|| Unsupported::new(format_args!("the member `{name}`, whose position is unknown,")))?;
    context.emitter.assume_if_inferred(evidence, format_args!("the position of the member `{name}`"));
    let mut location = add_bits(context, record.location, member.bit_offset, member.bit_width);
    location.checks_aliasing &= !member.is_overlaid;
    let record_type = record.get_object_type().filter(|ty| ty.evidence == Evidence::Recorded);
    location.declared_type.set_record(record_type.and_then(|ty| ty.value.as_record()?.id));
    Ok(Lvalue { is_bounded: !member.is_last, ..Lvalue::new(location, Some(Fact::recorded(member.ty))) })
}

fn select_element(context: &mut Context, node: &Node, array: &Lvalue, usage: Usage) -> Lowered<Lvalue> {
    let inner_usage = Usage { is_address: false, ..usage.descend()? };
    let mut index = evaluate_offset(context, &node.operands[1], inner_usage)?;
    let ty = array.get_object_type().and_then(|ty| ty.and_then(|ty| ty.element().cloned()));
    let ty = ty.or_else(|| array.ty.is_none().then(|| context.types.find_node_type(node)).flatten());
    let mut element =
        Lvalue { is_bounded: true, has_alias_type: array.has_alias_type, ..Lvalue::new(array.location, ty) };
    if element.size.is_none_or(|size| size.evidence == Evidence::Inferred) {
        let guess = || node.operands[0].as_string().map(guess_character_size);
        element.size = usage.size.map(Fact::recorded).or(element.size).or_else(guess);
    }
    let stride = match node.detail.as_deref() {
        Some(NodeDetail::ArrayLayout { lower_bound, element_size }) => {
            let lower_bound = evaluate_offset(context, lower_bound, inner_usage)?;
            index = context.emitter.binary(operation::BinaryOp::Subtract, index, lower_bound);
            evaluate_offset(context, element_size, inner_usage)?
        }
        _ if context.emitter.get_constant(index) == Some(0) => index,
        _ => {
            let size = element.require_size(context)?;
            context.emitter.size_constant(size)
        }
    };
    if let Some(Fact { value: Type { kind: TypeKind::Array(_, Some(length @ 1..)), .. }, evidence: Evidence::Recorded }) =
        array.ty
        && context.emitter.options.checks_source_rules
        && array.is_bounded
        && !usage.is_address
    {
        let length = context.emitter.size_constant(length);
        context.emitter.undefined_if(operation::BinaryOp::UnsignedLessEqual, length, index, Violation::ArrayIndex);
    }
    if let Some(TypeKind::Array(_, length)) = array.ty.as_ref().map(|ty| &ty.value.kind) {
        let limit =
            length.filter(|_| array.is_bounded).map_or(get_mask(context.emitter.pointer_width() - 1), u128::from);
        context.emitter.check_input_rule("an index is negative, or beyond the end of its array", |builder| {
            let is_valid = builder.binary_with_constant(operation::BinaryOp::UnsignedLessEqual, index, limit);
            builder.unary(operation::UnaryOp::Not, is_valid)
        });
    }
    let offset = context.emitter.binary(operation::BinaryOp::Multiply, index, stride);
    element.location.access = context.emitter.add_offset(element.location.access, offset);
    Ok(element)
}

/// GCC prints a wide string as its bytes, so only the length of its terminator shows that it is one.
fn guess_character_size(bytes: &[u8]) -> Fact<u32> {
    let fits = |&size: &usize| (bytes.len() + 1).is_multiple_of(size) && bytes.ends_with(&[0; 3][..size - 1]);
    [4, 2].into_iter().find(fits).map_or(Fact::recorded(1), |size| Fact::inferred(size as u32))
}

/// Keeps the constant terms of an address out of its instructions.
fn evaluate_sum(context: &mut Context, node: &Node, usage: Usage) -> Lowered<Access> {
    match (&node.kind, &node.operands[..]) {
        (NodeKind::Binary(BinaryOp::Plus), [base, offset]) => {
            let base = evaluate_sum(context, base, usage.descend()?)?;
            let offset = evaluate_offset(context, offset, usage.descend()?)?;
            Ok(context.emitter.add_offset(base, offset))
        }
        _ => Ok(evaluate_offset(context, node, usage)?.into()),
    }
}

/// Computes a pointer, an index or a size within a reference, in the width of a pointer.
fn evaluate_offset(context: &mut Context, node: &Node, usage: Usage) -> Lowered<Operand> {
    let (pointer, usage) = (context.emitter.pointer_type(), usage.descend()?);
    match (&node.kind, &node.operands[..]) {
        (NodeKind::Integer { value, .. }, _) => Ok(context.emitter.size_constant(*value as u128)),
        (NodeKind::Name(name), _) => {
            let value = read_name(context, name, None)?;
            Ok(convert_scalar(&mut context.emitter, value.to_scalar()?, value.ty.element, pointer))
        }
        (NodeKind::Cast(_), [inner]) => evaluate_offset(context, inner, usage),
        (NodeKind::AddressOf, [inner]) => compute_address(context, inner, usage),
        (NodeKind::String, _) => compute_address(context, node, usage),
        (NodeKind::Binary(op @ (BinaryOp::Plus | BinaryOp::Mult)), [left, right]) => {
            let (left, right) = (evaluate_offset(context, left, usage)?, evaluate_offset(context, right, usage)?);
            Ok(lower_integer_binary(&mut context.emitter, *op, IntType::unsigned(pointer.width()), left, right))
        }
        _ => Err(Unsupported::new("an expression in the offset of a reference")),
    }
}
