//! Recognizes the loops that wait for memory to change.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::arith::BinaryOp;
use crate::findings::removal::{MemoryAccess, format_expression};
use crate::findings::statements::{is_call, iter_exit_branches, iter_loop_statements};
use crate::ir::{Body, Loop};
use crate::syntax::ItemSubkind;
use crate::syntax::tree::{NodeKind, StatementKind};

/// The most statements from which the condition of a polling loop is computed.
const MAX_CONDITION_STATEMENTS: usize = 16;

/// A branch out of a loop whose direction changes only if memory does.
pub struct InvariantExit<'b> {
    pub item_id: usize,
    /// The loads in the loop that its condition depends on. None is volatile.
    pub loads: Vec<MemoryAccess<'b>>,
}

/// A loop that nothing but a change of memory ends, or that does nothing but wait for one and count.
pub struct PollingLoop<'b> {
    exits: Vec<InvariantExit<'b>>,
    pub has_other_exit: bool,
    pub natural_loop: &'b Loop,
}

/// The polling loops of one dump.
pub struct PollingLoops<'b> {
    pub body: &'b Body,
    pub loops: Vec<PollingLoop<'b>>,
}

impl<'b> PollingLoops<'b> {
    pub fn find(body: &'b Body) -> PollingLoops<'b> {
        PollingLoops { body, loops: iter_polling_loops(body).collect() }
    }

    /// The loops whose exits read no memory.
    pub fn iter_blind(&self) -> impl Iterator<Item = &PollingLoop<'b>> {
        self.loops.iter().filter(|it| it.ignores_memory())
    }

    fn iter_loads(&self) -> impl Iterator<Item = (usize, String)> {
        self.loops.iter().flat_map(|it| it.describe_loads(self.body))
    }

    /// Returns each exit test that no longer reads its memory in `later`, with that memory.
    pub fn list_lost_loads(&self, later: &PollingLoops) -> Vec<(usize, String)> {
        let remaining = later.iter_loads().map(|(item_id, it)| (later.body.get_location(item_id), it)).collect_vec();
        let is_lost = |(item_id, reference): &(usize, String)| {
            !remaining.contains(&(self.body.get_location(*item_id), reference.clone()))
        };
        self.iter_loads().filter(is_lost).collect()
    }
}

impl PollingLoop<'_> {
    /// Yields each exit test that reads memory, with that memory in C syntax.
    pub fn describe_loads(&self, body: &Body) -> impl Iterator<Item = (usize, String)> {
        self.exits
            .iter()
            .filter_map(|exit| Some((exit.item_id, format_expression(body, exit.loads.first()?.reference))))
    }

    fn ignores_memory(&self) -> bool {
        self.exits.iter().all(|exit| exit.loads.is_empty()) && (!self.has_other_exit || !self.exits.is_empty())
    }
}

fn iter_polling_loops(body: &Body) -> impl Iterator<Item = PollingLoop<'_>> {
    body.loops().loops().iter().filter_map(|natural_loop| {
        let (exits, others): (Vec<_>, Vec<_>) =
            iter_exits(body, natural_loop).map(|exit| exit.ok_or(())).partition_result();
        let is_other_work = |item_id| {
            let is_polled = || exits.iter().flat_map(|exit| &exit.loads).any(|load| load.item_id == item_id);
            is_call(body, item_id)
                || MemoryAccess::find_store(body, item_id).is_some()
                || (MemoryAccess::find_load(body, item_id).is_some() && !is_polled())
        };
        let has_timeout = || !exits.is_empty() && !iter_loop_statements(body, natural_loop).any(is_other_work);
        (others.is_empty() || has_timeout()).then_some(PollingLoop {
            exits,
            has_other_exit: !others.is_empty(),
            natural_loop,
        })
    })
}

/// Yields an element for each condition that ends the loop: `None` if it is not invariant.
pub fn iter_exits<'b>(body: &'b Body, natural_loop: &'b Loop) -> impl Iterator<Item = Option<InvariantExit<'b>>> {
    iter_exit_branches(body, natural_loop).flat_map(move |item_id| {
        let conditions = split_combined_test(body, item_id).unwrap_or_else(|| vec![item_id]);
        conditions.into_iter().map(move |condition| find_invariant_exit(body, natural_loop, item_id, condition))
    })
}

/// Returns the two comparisons of `if (a & b)` or `if (a | b)`, into which GCC combines consecutive tests.
fn split_combined_test(body: &Body, item_id: usize) -> Option<Vec<usize>> {
    let find_operation = |name: &str| {
        let definition = body.symbols().find_definition(name)?;
        let (_, value) = body.dump().get_statement(definition)?.as_assignment()?;
        if let NodeKind::Binary(op) = value.kind { Some((definition, op)) } else { None }
    };
    let (combination, op) = find_operation(body.iter_ssa_operands(item_id).exactly_one().ok()?)?;
    let find_comparison = |name| find_operation(name).filter(|(_, op)| op.is_comparison()).map(|(item_id, _)| item_id);
    matches!(op, BinaryOp::BitAnd | BinaryOp::BitOr)
        .then(|| body.iter_ssa_operands(combination).map(find_comparison).collect())?
}

/// `condition` is the branch `item_id`, or one of the comparisons that it combines.
fn find_invariant_exit<'b>(
    body: &'b Body,
    natural_loop: &Loop,
    item_id: usize,
    condition: usize,
) -> Option<InvariantExit<'b>> {
    let is_inside = |&definition: &usize| {
        body.cfg().find_block(definition).is_some_and(|block| natural_loop.blocks.binary_search(&block).is_ok())
    };
    // An exception leaves a loop from a call.
    matches!(body.dump().items[item_id].subkind, ItemSubkind::If | ItemSubkind::Switch).then_some(())?;
    let (mut pending, mut visited, mut loads) =
        (Vec::from_iter(Some(condition).filter(is_inside)), FxHashSet::default(), Vec::new());
    while let Some(current) = pending.pop() {
        let statement = body.dump().get_statement(current)?;
        if matches!(statement.kind, StatementKind::Phi { .. })
            || is_call(body, current)
            || statement.iter_nodes().any(|node| node.is_volatile())
            || visited.len() > MAX_CONDITION_STATEMENTS
        {
            return None;
        }
        loads.extend(MemoryAccess::find_load(body, current));
        for name in body.iter_ssa_operands(current).filter(|name| !body.symbols().is_default_definition(name)) {
            // The output of an `asm` has no known definition.
            let definition = body.symbols().find_definition(name)?;
            pending.extend(Some(definition).filter(|it| is_inside(it) && visited.insert(*it)));
        }
    }
    Some(InvariantExit { item_id, loads })
}
