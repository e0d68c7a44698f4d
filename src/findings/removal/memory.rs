//! Memory references: which object one is in, whether two overlap, and how long an array is.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::cache::{self, ByteSize};
use crate::database::Unit;
use crate::findings::statements::{find_accessed_pointer, strip_components};
use crate::ir::{BlockId, Body, Symbol, TypeScope};
use crate::syntax::symbol_uses::parse_symbol_size;
use crate::syntax::tree::{Name, Node, NodeKind, StorageClass};
use crate::syntax::{ItemKind, ItemSubkind, Level};
use crate::types::Type;

/// The number of statements before a load that are searched for its value.
const MAX_SCANNED_STATEMENTS: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MemoryBase<'b> {
    Variable(&'b Name),
    /// The object that an SSA name points into.
    Pointee(&'b Name),
    /// A constant address.
    Address(i128),
}

/// A load or a store.
#[derive(Clone, Copy)]
pub struct MemoryAccess<'b> {
    pub item_id: usize,
    pub reference: &'b Node,
    /// The other side of the assignment.
    pub value: &'b Node,
    pub base: MemoryBase<'b>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    Same,
    Disjoint,
    /// Only the strict aliasing rule separates them.
    DisjointByType,
    Unknown,
}

impl<'b> MemoryBase<'b> {
    pub fn from_reference(body: &Body, reference: &'b Node) -> Option<MemoryBase<'b>> {
        match find_accessed_pointer(reference) {
            Some(pointer) => MemoryBase::from_pointer(body, pointer),
            None => {
                let object = strip_components(reference);
                object.as_symbol().filter(|_| body.symbols().as_ssa_name(object).is_none()).map(MemoryBase::Variable)
            }
        }
    }

    pub fn from_pointer(body: &Body, pointer: &'b Node) -> Option<MemoryBase<'b>> {
        match (&pointer.kind, &pointer.operands[..]) {
            (NodeKind::AddressOf, [object]) => MemoryBase::from_reference(body, object),
            (NodeKind::Integer { value, .. }, _) => Some(MemoryBase::Address(*value)),
            _ => pointer.as_symbol().map(MemoryBase::Pointee),
        }
    }

    pub fn as_automatic_variable(self, body: &Body) -> Option<&'b Name> {
        let MemoryBase::Variable(name) = self else { return None };
        let Symbol::Variable(id) = body.symbols().resolve(name).value else { return None };
        (body.symbols().get_variable(id).storage == StorageClass::Automatic).then_some(name)
    }
}

impl<'b> MemoryAccess<'b> {
    pub fn find_store(body: &'b Body, item_id: usize) -> Option<MemoryAccess<'b>> {
        let (reference, value) = find_assignment(body, item_id)?;
        Some(MemoryAccess { item_id, reference, value, base: MemoryBase::from_reference(body, reference)? })
    }

    pub fn find_load(body: &'b Body, item_id: usize) -> Option<MemoryAccess<'b>> {
        let (value, reference) = find_assignment(body, item_id)?;
        Some(MemoryAccess { item_id, reference, value, base: MemoryBase::from_reference(body, reference)? })
    }

    pub fn find_type(&self, types: &TypeScope) -> Option<Type> {
        let of_value = || self.value.as_symbol().and_then(|_| types.find_node_type(self.value));
        of_value().or_else(|| types.find_node_type(self.reference)).map(|ty| ty.value)
    }

    pub fn classify_overlap(&self, other: &MemoryAccess, body: &Body, types: &TypeScope) -> Overlap {
        let is_fixed_part = |access: &MemoryAccess| {
            let is_variable_index =
                |node: &Node| node.kind == NodeKind::Index && node.operands[1].as_integer().is_none();
            matches!(access.reference.kind, NodeKind::Field(_) | NodeKind::Index)
                && !access.reference.walk().any(is_variable_index)
        };
        let is_parameter = |base| matches!(base, MemoryBase::Pointee(name) if name.is_default_definition);
        let is_private = |a: MemoryBase, b| a.as_automatic_variable(body).is_some() && is_parameter(b);
        match (self.base, other.base) {
            _ if are_equal(self.reference, other.reference) => Overlap::Same,
            (a, b) if a == b && is_fixed_part(self) && is_fixed_part(other) => Overlap::Disjoint,
            (a, b) if a == b => Overlap::Unknown,
            (MemoryBase::Variable(_), MemoryBase::Variable(_)) => Overlap::Disjoint,
            (a, b) if is_private(a, b) || is_private(b, a) => Overlap::Disjoint,
            _ if !has_restrict_parameter(body) && are_incompatible(self.find_type(types), other.find_type(types)) => {
                Overlap::DisjointByType
            }
            _ => Overlap::Unknown,
        }
    }

    /// Finds the value of the last store to this load's memory, or of an earlier load of it, in straight-line code.
    ///
    /// Also returns a store in between that only the strict aliasing rule lets the search pass.
    pub fn find_known_value(
        &self,
        body: &'b Body,
        types: &TypeScope,
        assumes_strict_aliasing: bool,
    ) -> Option<(&'b Node, Option<MemoryAccess<'b>>)> {
        let (cfg, dump, mut bypassed) = (body.cfg(), body.dump(), None);
        let find_only_predecessor = |&block: &BlockId| cfg[block].predecessors.iter().copied().exactly_one().ok();
        let blocks =
            std::iter::successors(cfg.find_block(self.item_id), find_only_predecessor).take(MAX_SCANNED_STATEMENTS);
        let item_ids = blocks.flat_map(|block| cfg[block].item_ids.clone().rev()).skip_while(|&it| it != self.item_id);
        // A volatile load has no known value, so the search starts with the load itself.
        for item_id in
            item_ids.filter(|&item_id| dump.items[item_id].kind == ItemKind::Code).take(MAX_SCANNED_STATEMENTS)
        {
            let statement =
                dump.get_statement(item_id).filter(|_| dump.items[item_id].subkind != ItemSubkind::InlineAsm)?;
            if statement.iter_nodes().any(|node| node.kind == NodeKind::Call || node.is_volatile()) {
                return None;
            }
            let store = MemoryAccess::find_store(body, item_id);
            let other = store.or_else(|| MemoryAccess::find_load(body, item_id)).filter(|_| item_id != self.item_id);
            if let Some(other) = other.filter(|other| are_equal(other.reference, self.reference)) {
                return Some((other.value, bypassed));
            }
            match store.map_or(Overlap::Disjoint, |store| store.classify_overlap(self, body, types)) {
                Overlap::Disjoint => {}
                Overlap::DisjointByType if assumes_strict_aliasing => bypassed = store,
                _ => return None,
            }
        }
        None
    }

    /// The number of elements of `array`, which is part of this access's reference.
    pub fn find_array_length(&self, array: &Node, body: &Body, types: &TypeScope) -> Option<u64> {
        if let Some(ty) = types.find_node_type(array).map(|ty| ty.value).filter(|ty| ty.element().is_some()) {
            let length = u64::from(ty.size()? / ty.element()?.size().filter(|&size| size > 0)?);
            // An array of one element at the end of a structure stands for a flexible one.
            return (length > 1 || matches!(self.base, MemoryBase::Variable(_))).then_some(length);
        }
        // Plain dumps lack the types of globals, but the assembly has their sizes.
        let name = array
            .as_name()
            .filter(|_| std::ptr::eq(array, &self.reference.operands[0]) && self.reference.kind == NodeKind::Index)?;
        find_symbol_size(body.function().unit(), name)?.checked_div(self.find_type(types)?.size()?.into())
    }
}

fn find_assignment(body: &Body, item_id: usize) -> Option<(&Node, &Node)> {
    let is_plain = body.dump().items[item_id].subkind == ItemSubkind::Other;
    is_plain.then(|| body.dump().get_statement(item_id))??.as_assignment()
}

pub fn are_equal(left: &Node, right: &Node) -> bool {
    left.walk()
        .map(|node| (&node.kind, node.operands.len()))
        .eq(right.walk().map(|node| (&node.kind, node.operands.len())))
}

/// Whether two scalar types differ in more than their sign. A character type may alias any other.
fn are_incompatible(left: Option<Type>, right: Option<Type>) -> bool {
    let describe = |ty: Option<Type>| {
        ty.and_then(|ty| Some((ty.is_real(), ty.is_pointer(), ty.precision().filter(|&bits| bits > 8)?)))
    };
    Option::zip(describe(left), describe(right)).is_some_and(|(left, right)| left != right)
}

fn has_restrict_parameter(body: &Body) -> bool {
    body.dump()
        .iter_subkind(ItemSubkind::Signature)
        .take(1)
        .any(|item_id| body.dump().get_text(item_id).contains("restrict"))
}

struct SymbolSizes(FxHashMap<Box<str>, u64>);

impl ByteSize for SymbolSizes {
    fn byte_size(&self) -> usize {
        64 * self.0.len()
    }
}

fn find_symbol_size(unit: &Unit, symbol: &str) -> Option<u64> {
    let pass = unit.iter_pipeline_at(Level::Asm).next()?;
    let sizes = cache::get_or_insert_with(unit.to_cache_key(pass), || {
        let mut sizes = FxHashMap::default();
        unit.for_each_line(pass, |line| sizes.extend(parse_symbol_size(line).map(|(name, size)| (name.into(), size))));
        SymbolSizes(sizes)
    });
    sizes.0.get(symbol).copied()
}
