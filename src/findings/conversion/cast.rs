//! Collects the casts of one GIMPLE dump.

use std::cell::RefCell;
use std::cmp::Ordering;

use compact_str::CompactString;
use rustc_hash::FxHashMap;

use super::rtl::is_mode_width;
use crate::arith::BinaryOp;
use crate::database::{ItemRef, PassId};
use crate::findings::context::DetectorContext;
use crate::findings::facts::{ConversionOp, ConvertedType, TypeClass};
use crate::ir::{Body, TypeScope};
use crate::syntax::ItemKind;
use crate::syntax::tree::{Node, NodeKind, TreeCode};
use crate::text::{Location, Span};
use crate::types::Type;

/// `result = (type) operand`
#[derive(Clone)]
pub struct Cast {
    pub item: ItemRef,
    pub token: Span,
    /// The location that the dump records. It is never inferred.
    pub location: Option<Location>,
    /// The operand without its SSA version, as the attributes of a register name it.
    pub operand_variable: CompactString,
    pub from: ConvertedType,
    pub to: ConvertedType,
    pub signature: CastSignature,
    /// A unary or binary operation defines the operand, so no load can perform the cast.
    pub is_operand_computed: bool,
    /// The operand is the value that a parameter has at entry.
    pub is_operand_parameter: bool,
    /// It has no counterpart in C: it converts a comparison's result to `int`, or an offset to `sizetype`.
    pub is_artificial: bool,
}

/// A form of statement that can perform a conversion.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StatementRole {
    Cast,
    /// A bitwise AND that keeps this many low bits.
    LowMask(u32),
    /// An operation that extends its operands, such as `a w* b`.
    Widening,
}

/// The effect of a cast on the bits, as far as its types are known.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CastSignature {
    pub op: Option<ConversionOp>,
    pub from_bits: Option<u32>,
    pub to_bits: Option<u32>,
}

impl Cast {
    /// Describes the mask `item_id` of `body`, which this cast was merged into, as the conversion that RTL has for it.
    pub fn to_mask(&self, body: &Body, item_id: usize) -> Option<Cast> {
        let (_, value) = body.dump().get_statement(item_id)?.as_assignment()?;
        let (bits, operand) = (count_low_mask_bits(value)?, value.operands.first()?);
        Some(Cast {
            item: body.to_item_ref(item_id),
            operand_variable: body.symbols().strip_version(operand.as_name()?).into(),
            is_operand_computed: is_computed(body, operand),
            is_operand_parameter: body.symbols().is_default_definition(operand.as_name()?),
            signature: match is_mode_width(bits) {
                true => CastSignature { op: Some(ConversionOp::Zext), from_bits: Some(bits), to_bits: None },
                false => CastSignature { op: Some(ConversionOp::Trunc), from_bits: None, to_bits: Some(bits) },
            },
            ..self.clone()
        })
    }

    pub fn may_need_insns(&self) -> bool {
        self.signature.op != Some(ConversionOp::Nop)
    }
}

impl CastSignature {
    fn new(from: Option<&Type>, to: Option<&Type>) -> CastSignature {
        let [from_bits, to_bits] = [from, to].map(|ty| ty?.precision());
        let classify_integer_cast = || {
            Some(match from_bits?.cmp(&to_bits?) {
                Ordering::Greater => ConversionOp::Trunc,
                Ordering::Equal => ConversionOp::Nop,
                Ordering::Less if from?.to_int_type()?.signed => ConversionOp::Sext,
                Ordering::Less => ConversionOp::Zext,
            })
        };
        let is_float = from.into_iter().chain(to).any(Type::is_real);
        CastSignature {
            op: if is_float { Some(ConversionOp::Float) } else { classify_integer_cast() },
            from_bits,
            to_bits,
        }
    }

    pub fn get_narrower_bits(self) -> Option<u32> {
        self.from_bits.min(self.to_bits).filter(|_| self.from_bits != self.to_bits)
    }

    pub fn may_extend(self) -> bool {
        self.op.is_none_or(ConversionOp::is_extension)
    }

    /// Whether both are extensions, or else have the same operation.
    pub fn has_same_direction(self, other: CastSignature) -> bool {
        self.op == other.op || (self.may_extend() && other.may_extend())
    }

    pub fn has_unknown_width(self) -> bool {
        self.from_bits.is_none() || self.to_bits.is_none()
    }

    /// Whether `later` may be this cast after the GIMPLE passes. They zero-extend a value that cannot be negative.
    pub fn may_become(self, later: CastSignature) -> bool {
        let is_sign_dropped =
            self.op == Some(ConversionOp::Sext) && CastSignature { op: Some(ConversionOp::Zext), ..self } == later;
        is_sign_dropped || self.is_compatible(later)
    }

    /// Whether the two are equal in every field that is `Some` in both.
    pub fn is_compatible(self, other: CastSignature) -> bool {
        fn may_be_equal<T: PartialEq>(left: Option<T>, right: Option<T>) -> bool {
            left.zip(right).is_none_or(|(left, right)| left == right)
        }
        may_be_equal(self.op, other.op)
            && may_be_equal(self.from_bits, other.from_bits)
            && may_be_equal(self.to_bits, other.to_bits)
    }
}

/// Resolves each type name once. Without recorded types, resolving one in another dump infers the types of all of it.
#[derive(Default)]
pub struct CastTypeResolver(RefCell<FxHashMap<CompactString, Option<Type>>>);

/// A scalar type if its width is known, and its name in the dump.
type SpelledType<'b> = (Option<Type>, Option<&'b str>);

impl CastTypeResolver {
    pub fn find_signature(&self, body: &Body, types: &TypeScope, item_id: usize) -> Option<CastSignature> {
        let [(from, _), (to, _)] = self.resolve_cast(body, types, item_id)?;
        Some(CastSignature::new(from.as_ref(), to.as_ref()))
    }

    /// Returns the types of the operand and of the result.
    fn resolve_cast<'b>(&self, body: &'b Body, types: &TypeScope<'b>, item_id: usize) -> Option<[SpelledType<'b>; 2]> {
        let (result, value) = body.dump().get_statement(item_id)?.as_assignment()?;
        let (NodeKind::Cast(type_name), [operand]) = (&value.kind, &value.operands[..]) else { return None };
        let find_spelling = |node: &Node| types.find_spelling(node.as_name()?);
        // Raw GIMPLE prints no type in a cast.
        let to_name = if type_name.is_empty() { find_spelling(result) } else { Some(&**type_name) };
        let resolve = |name: Option<&'b str>, nodes: &[&Node]| {
            let is_scalar = |ty: &Type| ty.is_arithmetic() || ty.is_pointer();
            let find_type = || {
                let ty = nodes.iter().find_map(|node| types.find_node_type(node));
                ty.filter(|ty| is_scalar(&ty.value) && !body.program().is_width_assumed(ty)).map(|ty| ty.value)
            };
            let find_cached = |name: &str| self.0.borrow_mut().entry(name.into()).or_insert_with(find_type).clone();
            (name.map_or_else(find_type, find_cached), name)
        };
        Some([resolve(find_spelling(operand), &[operand]), resolve(to_name, &[value, result])])
    }
}

/// Returns the casts in item order.
pub fn find_casts(context: &DetectorContext, pass: PassId) -> Vec<Cast> {
    let Some(body) = context.get_body(pass) else { return Vec::new() };
    let (types, resolver) = (body.types(), CastTypeResolver::default());
    body.dump()
        .iter_item_ids(ItemKind::Code)
        .filter_map(|item_id| parse_cast(body, &types, &resolver, item_id))
        .collect()
}

fn parse_cast(body: &Body, types: &TypeScope, resolver: &CastTypeResolver, item_id: usize) -> Option<Cast> {
    let statement = body.dump().get_statement(item_id)?;
    let (_, value) = statement.as_assignment()?;
    let (NodeKind::Cast(_), [operand]) = (&value.kind, &value.operands[..]) else { return None };
    let operand_name = operand.as_name()?;
    let [(from, from_name), (to, to_name)] = resolver.resolve_cast(body, types, item_id)?;
    let is_operand_computed = is_computed(body, operand);
    let is_anonymous = body.symbols().strip_version(operand_name) == operand_name;
    let is_truth_value = from.as_ref().is_some_and(Type::is_bool) && is_operand_computed && is_anonymous;
    Some(Cast {
        item: body.to_item_ref(item_id),
        token: value.token,
        location: statement.location.clone(),
        operand_variable: body.symbols().strip_version(operand_name).into(),
        from: describe_type(from.as_ref(), from_name),
        to: describe_type(to.as_ref(), to_name),
        signature: CastSignature::new(from.as_ref(), to.as_ref()),
        is_operand_computed,
        is_operand_parameter: body.symbols().is_default_definition(operand_name),
        is_artificial: is_truth_value || matches!(to_name, Some("sizetype" | "ssizetype" | "bitsizetype")),
    })
}

pub fn classify_statement(body: &Body, item_id: usize) -> Option<StatementRole> {
    use TreeCode::*;
    let (_, value) = body.dump().get_statement(item_id)?.as_assignment()?;
    match (&value.kind, &value.operands[..]) {
        (NodeKind::Cast(_), [operand]) => operand.as_name().map(|_| StatementRole::Cast),
        (NodeKind::Binary(BinaryOp::WidenMult | BinaryOp::MultHighpart), _)
        | (NodeKind::Other(WidenSumExpr | WidenLshiftExpr | WidenMultPlusExpr | WidenMultMinusExpr), _) => {
            Some(StatementRole::Widening)
        }
        _ => count_low_mask_bits(value).map(StatementRole::LowMask),
    }
}

/// Returns the number of bits that `node` keeps, if it is a bitwise AND with a mask of the low bits.
pub fn count_low_mask_bits(node: &Node) -> Option<u32> {
    let mask = node.operands.get(1)?.as_integer().filter(|_| node.kind == NodeKind::Binary(BinaryOp::BitAnd))?;
    (mask.trailing_ones() == mask.count_ones()).then_some(mask.count_ones())
}

/// Whether `operand` is an SSA name that a unary or binary operation defines.
fn is_computed(body: &Body, operand: &Node) -> bool {
    let symbols = body.symbols();
    let name = symbols.as_ssa_name(operand);
    let definition = name.and_then(|name| body.dump().get_statement(symbols.find_definition(name)?)?.as_assignment());
    definition.is_some_and(|(_, value)| matches!(value.kind, NodeKind::Unary(_) | NodeKind::Binary(_)))
}

fn describe_type(ty: Option<&Type>, name: Option<&str>) -> ConvertedType {
    let classify = |ty: &Type| match ty {
        _ if ty.is_pointer() => TypeClass::Pointer,
        _ if ty.is_real() => TypeClass::Float,
        _ => TypeClass::Integer,
    };
    ConvertedType { name: name.map(Into::into), class: ty.map(classify), integer: ty.and_then(Type::to_int_type) }
}
