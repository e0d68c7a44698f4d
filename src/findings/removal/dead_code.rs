//! The stores, calls and loops that a dead-code pass deleted.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::branch::has_statement_at;
use super::deleted::{DeletedStatement, describe_operation};
use super::expression::format_expression;
use super::memory::{MemoryAccess, MemoryBase, Overlap, are_equal};
use crate::database::ItemRef;
use crate::findings::context::DetectorContext;
use crate::findings::facts::{Assumption, Construct, Removal, RemovalCause};
use crate::findings::pass_role::PassRole;
use crate::findings::statements::{
    find_call, find_exit_test, is_call, iter_exit_branches, iter_loop_statements, locate_statement,
};
use crate::findings::transitions::GimpleTransition;
use crate::ir::{BlockId, Body, Loop, Symbol};
use crate::syntax::tree::{Node, NodeKind};
use crate::syntax::words::iter_words;
use crate::syntax::{ItemKind, ItemSubkind};
use crate::text::Location;

/// The number of statements after a dead store that are searched for the reason.
const MAX_SCANNED_STATEMENTS: usize = 256;
/// The functions that write to their first argument and have no other effect.
const WRITING_FUNCTIONS: [&str; 7] = ["memset", "bzero", "memcpy", "memmove", "strcpy", "strncpy", "strncat"];

/// With `has_replaced_code`, finds only the calls that erase memory.
pub fn find_dead_statements(
    context: &DetectorContext,
    transition: &GimpleTransition,
    has_replaced_code: bool,
) -> Vec<DeletedStatement> {
    let GimpleTransition { before, after, .. } = transition;
    let explain = |&item_id: &usize| {
        if has_replaced_code && !before.dump().get_text(item_id).contains("memset") {
            return None;
        }
        let deleted = match find_call(before, item_id) {
            Some((callee, arguments)) => explain_call(context, before, item_id, callee, arguments),
            None if before.find_ssa_result(item_id).is_none() => explain_store(context, transition, item_id),
            None => None,
        };
        deleted.filter(|it| {
            !(has_replaced_code && it.removal.cause == RemovalCause::Unused) && !has_copy(after, before, item_id)
        })
    };
    transition.get_changes().removed.iter().filter_map(explain).collect()
}

/// Whether `after` still has a store or call that is like the statement `item_id` of `before`, at its location.
fn has_copy(after: &Body, before: &Body, item_id: usize) -> bool {
    let Some((callee, _)) = find_call(before, item_id) else {
        return has_statement_at(after, before, item_id, ItemSubkind::Other);
    };
    let mut candidates =
        after.dump().iter_item_ids(ItemKind::Code).filter(|&other| after.dump().get_text(other).contains(callee));
    candidates
        .any(|other| before.get_location(item_id).is_some_and(|location| after.get_location(other) == Some(location)))
}

fn explain_call(
    context: &DetectorContext,
    body: &Body,
    item_id: usize,
    callee: &str,
    arguments: &[Node],
) -> Option<DeletedStatement> {
    let name = normalize_callee(callee);
    let is_writing = WRITING_FUNCTIONS.contains(&name);
    // The others are hints, or calls that GCC or a system header added.
    if !is_writing && (callee.starts_with("__") || callee.contains('.')) {
        return None;
    }
    let location = locate_statement(context, body, item_id);
    let base = arguments.first().filter(|_| is_writing).and_then(|pointer| MemoryBase::from_pointer(body, pointer));
    let explained = base.and_then(|base| {
        StoreSearch { context, body, base, store: None, location: &location, is_deleted: true }.explain(item_id)
    });
    let removal = explained.unwrap_or(Removal::new(
        Construct::Call,
        String::new(),
        RemovalCause::Unused,
        Some(Assumption::Nothing),
    ));
    Some(DeletedStatement {
        item_id,
        removal: Removal { construct: Construct::Call, subject: name.into(), ..removal },
        location,
    })
}

fn explain_store(context: &DetectorContext, transition: &GimpleTransition, item_id: usize) -> Option<DeletedStatement> {
    let body = &transition.before;
    let store = MemoryAccess::find_store(body, item_id).filter(|store| store.value.as_clobber().is_none())?;
    // A store of a constant through a constant address has its location on that address only.
    let operand_location = || store.reference.walk().find_map(|node| node.location.clone());
    let location = locate_statement(context, body, item_id).or_else(operand_location);
    let removal =
        StoreSearch { context, body, base: store.base, store: Some(store), location: &location, is_deleted: true }
            .explain(item_id)?;
    // GCC turns a `memset` of a few bytes, or of a whole object, into a store.
    let source = location.as_ref().and_then(|it| Some((context.function.unit().find_source(&it.file)?, it.line)));
    let line = source.as_ref().and_then(|(source, line)| source.get_line(*line)).unwrap_or_default();
    if let Some(subject) = iter_words(line).find(|word| ["memset", "bzero"].contains(word)).map(str::to_owned) {
        return Some(DeletedStatement {
            item_id,
            location,
            removal: Removal { construct: Construct::Call, subject, ..removal },
        });
    }
    // The stores to most variables die because their values are in registers by now. One that erases a buffer does not.
    if let Some(variable) = store.base.as_automatic_variable(body) {
        let after = transition.after.dump();
        let is_passed = |call| {
            find_call(&transition.after, call).is_some() && after.get_text(call).contains(&format!("&{variable}"))
        };
        let is_constant = store.value.as_symbol().is_none();
        let is_erasure = is_constant && matches!(removal.cause, RemovalCause::LifetimeEnd(_));
        let precedes = |call: &usize| body.dump().get_text(*call).contains(&format!("&{variable}")) && *call < item_id;
        let is_escaped = after.iter_item_ids(ItemKind::Code).any(is_passed)
            && body.dump().iter_item_ids(ItemKind::Code).any(|it| precedes(&it));
        if body.symbols().is_temporary(variable.as_str())
            || !(is_erasure && is_escaped || removal.assumes_defined_behavior())
        {
            return None;
        }
    }
    Some(DeletedStatement { item_id, location, removal })
}

/// Follows the paths from a dead store to the statements that end the life of its value.
struct StoreSearch<'a, 'b> {
    context: &'a DetectorContext<'a>,
    body: &'b Body,
    base: MemoryBase<'b>,
    /// `None` for a call.
    store: Option<MemoryAccess<'b>>,
    location: &'a Option<Location>,
    /// A pass deleted the statement, which shows that no load or call on those paths reads the value.
    is_deleted: bool,
}

impl StoreSearch<'_, '_> {
    /// `None` unless every path has such a statement.
    fn explain(&self, item_id: usize) -> Option<Removal> {
        let (cfg, dump, types) = (self.body.cfg(), self.body.dump(), self.body.types());
        let variable = self.base.as_automatic_variable(self.body);
        let (mut cause, mut assumes, mut premise) = (None, Some(Assumption::Nothing), None);
        let (mut pending, mut visited, mut scanned_count) =
            (vec![(cfg.find_block(item_id)?, item_id + 1)], FxHashSet::default(), 0);
        'paths: while let Some((block, start)) = pending.pop() {
            for other in (start..cfg[block].item_ids.end).filter(|&other| dump.items[other].kind == ItemKind::Code) {
                scanned_count += 1;
                if let Some(found) = self.find_cause(other) {
                    cause.get_or_insert(found);
                    continue 'paths;
                }
                let load = MemoryAccess::find_load(self.body, other);
                match load.zip(self.store).map(|(load, store)| (load, store.classify_overlap(&load, self.body, &types)))
                {
                    Some((_, Overlap::Disjoint)) => {}
                    _ if !self.is_deleted && (load.is_some() || is_call(self.body, other)) => return None,
                    Some((load, Overlap::DisjointByType)) if variable.is_none() => premise = premise.or(Some(load)),
                    Some((_, Overlap::Unknown)) if variable.is_none() => assumes = None,
                    None if variable.is_none() && find_call(self.body, other).is_some() => assumes = None,
                    _ => {}
                }
            }
            if block == BlockId::EXIT {
                cause.get_or_insert(RemovalCause::LifetimeEnd(variable?.to_string()));
            }
            let successors = cfg[block].successors.iter().map(|edge| edge.target).filter(|&it| visited.insert(it));
            pending.extend(successors.map(|successor| (successor, cfg[successor].item_ids.start)));
            if scanned_count > MAX_SCANNED_STATEMENTS {
                return None;
            }
        }
        let subject = self.store.map_or_default(|store| format_expression(self.body, store.reference));
        let assumes = if premise.is_some() { Some(Assumption::Aliasing) } else { assumes };
        let premise = premise
            .map(|load| describe_operation(self.context, (self.body, load.item_id), load.reference, self.location));
        Some(Removal { premise, ..Removal::new(Construct::Store, subject, cause?, assumes) })
    }

    fn find_cause(&self, item_id: usize) -> Option<RemovalCause> {
        let describe = |node| describe_operation(self.context, (self.body, item_id), node, self.location);
        if let Some(("free" | "__builtin_free", [pointer])) = find_call(self.body, item_id) {
            return (MemoryBase::from_pointer(self.body, pointer)? == self.base)
                .then(|| RemovalCause::Freed(describe(pointer)));
        }
        let other = MemoryAccess::find_store(self.body, item_id).filter(|other| other.base == self.base)?;
        let is_whole = matches!(other.reference.kind, NodeKind::Name(_));
        match self.base {
            MemoryBase::Variable(name) if is_whole && other.value.as_clobber().is_some() => {
                Some(RemovalCause::LifetimeEnd(name.to_string()))
            }
            _ if other.value.as_clobber().is_some() => None,
            _ => (is_whole || self.store.is_some_and(|store| are_equal(store.reference, other.reference))).then(|| {
                RemovalCause::Overwritten {
                    store: describe(other.reference),
                    is_fixed_address: matches!(self.base, MemoryBase::Address(_)),
                }
            }),
        }
    }
}

/// Finds the loops of which the pass deleted every statement.
pub fn find_dead_loops(context: &DetectorContext, transition: &GimpleTransition) -> Vec<DeletedStatement> {
    let (GimpleTransition { before, after, .. }, changes) = (transition, transition.get_changes());
    let is_branch = |body: &Body, item_id: &usize| body.dump().items[*item_id].subkind == ItemSubkind::If;
    if changes.removed.iter().filter(|it| is_branch(before, it)).count()
        <= changes.added.iter().filter(|it| is_branch(after, it)).count()
    {
        return Vec::new();
    }
    let is_removed = |item_id: usize| changes.removed.binary_search(&item_id).is_ok();
    let is_redefined =
        |item_id| before.find_ssa_result(item_id).is_some_and(|name| after.symbols().find_definition(name).is_some());
    let dead = before
        .loops()
        .loops()
        .iter()
        .filter(|it| iter_loop_statements(before, it).all(|it| is_removed(it) && !is_redefined(it)));
    let to_deleted = |natural_loop| {
        let item_id =
            find_exit_test(before, natural_loop).filter(|&it| !has_statement_at(after, before, it, ItemSubkind::If))?;
        let statements = || iter_loop_statements(before, natural_loop);
        let mut stores = statements()
            .filter_map(|it| MemoryAccess::find_store(before, it))
            .filter(|it| it.value.as_clobber().is_none());
        let is_effect = |it| MemoryAccess::find_load(before, it).is_some() || find_call(before, it).is_some();
        let changes_state = |it: usize| {
            before.dump().items[it].subkind == ItemSubkind::Phi
                || is_call(before, it)
                || MemoryAccess::find_store(before, it).is_some()
        };
        let cause = match stores.find_map(|store| store.base.as_automatic_variable(before)) {
            Some(variable) => RemovalCause::LifetimeEnd(variable.to_string()),
            None if !statements().any(changes_state) => RemovalCause::InvariantCondition,
            None if statements().any(is_effect) => RemovalCause::Unused,
            None => RemovalCause::EmptyLoop,
        };
        let assumes = (cause != RemovalCause::InvariantCondition).then_some(Assumption::Nothing);
        let removal = Removal::new(Construct::Loop, String::new(), cause, assumes);
        Some(DeletedStatement { item_id, location: locate_statement(context, before, item_id), removal })
    };
    dead.filter_map(to_deleted).collect()
}

/// Whether the store, call or loop at `statement` is dead in the first SSA dump, which no pass has removed code from.
pub fn is_dead_as_written(context: &DetectorContext, statement: ItemRef, construct: Construct) -> bool {
    let first_ssa = PassRole::BuildsSsa.find_first_pass(context.function.unit());
    let Some(body) = first_ssa.and_then(|pass| context.get_body(pass)) else { return false };
    let is_dead = |item_id| match construct {
        Construct::Loop => {
            let mut loops = body.loops().loops().iter();
            loops
                .rfind(|it| iter_loop_statements(body, it).contains(&item_id))
                .is_some_and(|it| is_dead_loop(context, body, it))
        }
        _ => is_dead_statement(context, body, item_id),
    };
    let counterparts = context.links.find_counterparts(statement, None, body.pass());
    counterparts.last().is_some_and(|link| is_dead(link.item.item_id))
}

fn is_dead_statement(context: &DetectorContext, body: &Body, item_id: usize) -> bool {
    let store = MemoryAccess::find_store(body, item_id);
    let base = match find_call(body, item_id) {
        Some((callee, arguments)) if WRITING_FUNCTIONS.contains(&normalize_callee(callee)) => {
            arguments.first().and_then(|pointer| MemoryBase::from_pointer(body, pointer))
        }
        Some(_) => return body.find_ssa_result(item_id).is_none_or(|name| body.iter_ssa_uses(name).next().is_none()),
        None => store.map(|store| store.base),
    };
    base.and_then(|base| {
        StoreSearch { context, body, base, store, location: &None, is_deleted: false }.explain(item_id)
    })
    .is_some()
}

fn is_dead_loop(context: &DetectorContext, body: &Body, natural_loop: &Loop) -> bool {
    let statements: FxHashSet<usize> = iter_loop_statements(body, natural_loop).collect();
    let is_unused = |&item_id: &usize| match body.find_ssa_result(item_id) {
        _ if is_call(body, item_id) => false,
        Some(name) => body.iter_ssa_uses(name).all(|user| statements.contains(&user)),
        None => MemoryAccess::find_store(body, item_id)
            .is_none_or(|store| store.value.as_clobber().is_some() || is_dead_statement(context, body, item_id)),
    };
    // With several exits, the loop decides which code runs next.
    iter_exit_branches(body, natural_loop).count() == 1 && statements.iter().all(is_unused)
}

/// A fortified header calls `__builtin___memset_chk` for `memset`.
fn normalize_callee(callee: &str) -> &str {
    let name = callee.trim_prefix("__builtin_");
    name.strip_circumfix("__", "_chk").unwrap_or(name)
}

/// Finds the stores to static variables that the interprocedural passes found to be never read.
pub fn find_unread_stores(context: &DetectorContext, transition: &GimpleTransition) -> Vec<DeletedStatement> {
    let (GimpleTransition { before, after, .. }, changes) = (transition, transition.get_changes());
    let may_be_store = |item_id: &&usize| before.find_ssa_result(**item_id).is_none();
    let stores =
        changes.removed.iter().filter(may_be_store).filter_map(|&item_id| MemoryAccess::find_store(before, item_id));
    let is_unread = |store: &MemoryAccess| {
        let MemoryBase::Variable(name) = store.base else { return false };
        let is_mentioned =
            || after.dump().iter_item_ids(ItemKind::Code).any(|it| after.dump().get_text(it).contains(name.as_str()));
        matches!(before.symbols().resolve(name).value, Symbol::Global(..))
            && name.as_str() != "<retval>"
            && !is_mentioned()
    };
    let stores = stores.filter(is_unread).collect_vec();
    // A store also disappears with an unreachable block, or when the function becomes a call to an identical one.
    let is_rewritten = || {
        changes
            .removed
            .iter()
            .any(|&it| matches!(before.dump().items[it].subkind, ItemSubkind::If | ItemSubkind::Switch))
            || changes.added.iter().any(|&it| find_call(after, it).is_some())
    };
    let to_deleted = |store: &MemoryAccess| {
        let subject = format_expression(before, store.reference);
        let removal =
            Removal::new(Construct::Store, subject, RemovalCause::WriteOnlyVariable, Some(Assumption::Nothing));
        DeletedStatement { item_id: store.item_id, location: locate_statement(context, before, store.item_id), removal }
    };
    if stores.is_empty() || is_rewritten() { Vec::new() } else { stores.iter().map(to_deleted).collect() }
}
