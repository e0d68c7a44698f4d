//! Where a name lives, and the properties of a function's variables that decide it.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::rvalue::Rvalue;
use crate::ir::{self, Body, Fact, TypeScope};
use crate::lir::instruction::Operand;
use crate::syntax::tree::{ClobberKind, Node, NodeKind, StatementKind, StorageClass, TreeCode};
use crate::syntax::{ItemKind, Level, scopes};
use crate::types::Type;

#[derive(Clone)]
pub enum Storage {
    Registers(Rvalue),
    Memory {
        address: Operand,
        ty: Option<Fact<Type>>,
        size: Option<Fact<u32>>,
    },
    /// GCC prints the address of a function without `&`.
    Function(Operand),
}

/// How the statements use the variables that are not SSA names.
#[derive(Default)]
pub struct VariableUses {
    /// Those whose address is taken, or that a reference accesses in part.
    pub in_memory: FxHashSet<ir::Symbol>,
    pub assigned: FxHashSet<ir::Symbol>,
    /// Those whose lifetime a clobber ends.
    pub scoped: FxHashSet<ir::Symbol>,
}

impl VariableUses {
    pub fn collect(body: &Body) -> VariableUses {
        let (dump, mut uses) = (body.dump(), VariableUses::default());
        let find_variable = |node: &Node| {
            Some(body.symbols().resolve(node.as_symbol()?).value)
                .filter(|symbol| matches!(symbol, ir::Symbol::Variable(_)))
        };
        for statement in dump.iter_item_ids(ItemKind::Code).filter_map(|item_id| dump.get_statement(item_id)) {
            let references = statement.iter_nodes().filter(|node| needs_memory(node));
            uses.in_memory.extend(references.filter_map(|reference| find_variable(reference.operands.first()?)));
            if let StatementKind::Asm(asm) = &statement.kind {
                uses.assigned.extend(asm.outputs.iter().filter_map(|output| find_variable(&output.value)));
            } else if let Some((target, value)) = statement.as_assignment()
                && let Some(variable) = find_variable(target)
            {
                if matches!(value.as_clobber(), Some(ClobberKind::StorageEnd | ClobberKind::Unspecified)) {
                    uses.scoped.insert(variable.clone());
                }
                uses.assigned.insert(variable);
            }
        }
        uses
    }
}

/// Whether the first operand of `node` must be in memory, if it is a variable.
fn needs_memory(node: &Node) -> bool {
    use TreeCode::{BitFieldRef, ImagpartExpr, RealpartExpr, ViewConvertExpr};
    matches!(node.kind, NodeKind::AddressOf | NodeKind::Field(_) | NodeKind::Index)
        || matches!(node.kind, NodeKind::Other(BitFieldRef | RealpartExpr | ImagpartExpr | ViewConvertExpr))
}

/// Without UIDs, the variables of one name must act as one. They can if their types are equal and their scopes are
/// disjoint, which only the first GIMPLE shows.
pub fn can_share_storage(body: &Body, types: &TypeScope, name: &str) -> bool {
    let storage_classes = body.symbols().iter_variables_named(name).map(|(_, variable)| variable.storage);
    let has_disjoint_scopes = || {
        let function = body.function();
        let first = Body::get(function, function.unit().find_pass(Level::Gimple, "gimple")?)?;
        let item_ids = first.symbols().iter_variables_named(name).map(|(_, variable)| variable.item_id).collect_vec();
        let scopes = scopes::find_scopes(first.dump());
        let find_scope = |item_id| scopes.iter().find(|scope| scope.contains(item_id));
        let is_alone = |item_id| {
            find_scope(item_id).is_some_and(|scope| item_ids.iter().filter(|it| scope.contains(it)).count() == 1)
        };
        Some(item_ids.iter().all(is_alone))
    };
    match storage_classes.into_iter().all_equal_value() {
        Ok(StorageClass::Extern) => true,
        Ok(StorageClass::Automatic) if !types.may_have_inlined_code() => {
            types.find_spelling(name).is_some() && has_disjoint_scopes() == Some(true)
        }
        _ => false,
    }
}

/// In bytes.
pub fn find_size(ty: Option<&Fact<Type>>) -> Option<Fact<u32>> {
    ty.and_then(|ty| Some(Fact { value: ty.value.size()?, evidence: ty.evidence }))
}
