//! Queries about one GIMPLE statement that several detectors share.

use super::context::DetectorContext;
use crate::correlate::find_source_token;
use crate::ir::{Body, Loop};
use crate::syntax::tree::{Node, NodeKind, StatementKind};
use crate::syntax::{FunctionDump, ItemKind, ItemSubkind};
use crate::text::Location;

/// How many leading statements are searched for a source location.
const MAX_PROBED_STATEMENTS: usize = 64;

/// Whether the dump was written with `-lineno`.
pub fn has_locations(body: &Body) -> bool {
    let mut statements = body.dump().iter_item_ids(ItemKind::Code).take(MAX_PROBED_STATEMENTS);
    statements.any(|item_id| body.get_location(item_id).is_some())
}

/// Without `-lineno`, the location is inferred through the first GIMPLE, since the statement may have no insn.
pub fn locate_statement(context: &DetectorContext, body: &Body, item_id: usize) -> Option<Location> {
    body.get_location(item_id).or_else(|| {
        (!has_locations(body)).then(|| context.links.find_origin_via_first_gimple(body.to_item_ref(item_id)))?
    })
}

/// The text of the source token at the caret of `location`.
pub fn read_source_token(context: &DetectorContext, location: &Location) -> Option<String> {
    let source = context.function.unit().find_source(&location.file).filter(|_| location.column.is_some())?;
    Some(source.text()[find_source_token(&source, location)?].to_owned())
}

/// The callee and the arguments of a direct call.
pub fn find_call(body: &Body, item_id: usize) -> Option<(&str, &[Node])> {
    let dump = body.dump();
    let may_be_call = dump.items[item_id].subkind == ItemSubkind::Other && dump.get_text(item_id).contains(" (");
    let statement = may_be_call.then(|| dump.get_statement(item_id))??;
    let call = statement.iter_nodes().find(|node| node.kind == NodeKind::Call)?;
    let (callee, arguments) = call.operands.split_first()?;
    Some((callee.as_name().filter(|name| !body.symbols().is_ssa_name(name))?, arguments))
}

/// Whether a statement is a call of any kind, or an `asm`.
pub fn is_call(body: &Body, item_id: usize) -> bool {
    let statement = body.dump().get_statement(item_id);
    body.dump().items[item_id].subkind == ItemSubkind::InlineAsm
        || statement.is_some_and(|statement| statement.iter_nodes().any(|node| node.kind == NodeKind::Call))
}

/// Yields each access through a pointer in a statement, with that pointer. Taking an address accesses nothing.
pub fn iter_dereferences(body: &Body, item_id: usize) -> impl Iterator<Item = (&Node, &Node)> {
    let roots = body.dump().get_statement(item_id).map_or_default(|statement| match &statement.kind {
        StatementKind::Expression(node) if node.kind == NodeKind::Assign => node.operands.iter().collect(),
        _ => Vec::new(),
    });
    roots.into_iter().filter_map(|reference| Some((reference, find_accessed_pointer(reference)?)))
}

/// `p` in `p->a[i]`, `*p` or `MEM[(T *)p + 4B]`.
pub fn find_accessed_pointer(reference: &Node) -> Option<&Node> {
    let access =
        Some(strip_components(reference)).filter(|it| matches!(it.kind, NodeKind::Dereference | NodeKind::Memory(_)));
    let mut left_spine = std::iter::successors(access?.operands.first(), |node| node.operands.first());
    left_spine.find(|node| !matches!(node.kind, NodeKind::Binary(_) | NodeKind::Cast(_)))
}

/// `s` in `s.a[i]`.
pub fn strip_components(mut reference: &Node) -> &Node {
    while let (NodeKind::Field(_) | NodeKind::Index, Some(inner)) = (&reference.kind, reference.operands.first()) {
        reference = inner;
    }
    reference
}

/// The source variable of an SSA name, unless it is a temporary.
pub fn find_variable_name<'n>(body: &Body, name: &'n str) -> Option<&'n str> {
    let (symbols, variable) = (body.symbols(), body.symbols().strip_version(name));
    (!symbols.is_temporary(name) && symbols.iter_variables_named(variable).next().is_some()).then_some(variable)
}

pub fn iter_loop_statements<'b>(body: &'b Body, natural_loop: &'b Loop) -> impl Iterator<Item = usize> + 'b {
    let item_ids = natural_loop.blocks.iter().flat_map(|&block| body.cfg()[block].item_ids.clone());
    item_ids.filter(|&item_id| is_statement(body.dump(), item_id))
}

/// Yields the last statement of each block that has an edge out of the loop.
pub fn iter_exit_branches<'b>(body: &'b Body, natural_loop: &'b Loop) -> impl Iterator<Item = usize> + 'b {
    let blocks = natural_loop.blocks.iter().map(|&block| &body.cfg()[block]);
    let exiting = blocks
        .filter(|block| block.successors.iter().any(|edge| natural_loop.blocks.binary_search(&edge.target).is_err()));
    exiting.filter_map(|block| block.item_ids.clone().rfind(|&item_id| is_statement(body.dump(), item_id)))
}

/// Excludes the `goto` lines, which only print edges.
pub fn is_statement(dump: &FunctionDump, item_id: usize) -> bool {
    dump.items[item_id].kind == ItemKind::Code && dump.items[item_id].subkind != ItemSubkind::Goto
}

/// The condition that leaves a loop. Of several, it is the one of the `for` or `while`, which has the lowest line.
pub fn find_exit_test(body: &Body, natural_loop: &Loop) -> Option<usize> {
    let tests = iter_exit_branches(body, natural_loop).filter(|&it| body.dump().items[it].subkind == ItemSubkind::If);
    let get_line = |item_id: usize| body.get_location(item_id).map_or(u32::MAX, |location| location.line);
    tests.min_by_key(|&item_id| (get_line(item_id), std::cmp::Reverse(item_id)))
}
