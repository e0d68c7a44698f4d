//! Identifies the source loop that each loop of a pass is a copy of.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::graph::FlowGraph;
use super::render::DisplayOptions;
use crate::correlate::Links;
use crate::database::{Function, ItemRef, PassId};
use crate::findings::is_vectorizer_statement;
use crate::ir::Body;
use crate::syntax::Level;
use crate::text::{InternedStr, Location};

/// The most statements of one loop whose locations are inferred.
const MAX_INFERRED_STATEMENTS: usize = 32;

/// The source locations of one loop.
#[derive(Clone)]
pub struct LoopOrigin {
    depth: usize,
    /// Those of the conditions that end an iteration, in source order.
    pub exits: Vec<Location>,
    /// Those of its statements outside inner loops, in source order.
    pub statements: Vec<Location>,
    pub is_inferred: bool,
}

/// The loops at the vectorizer, whose copies have exits with no location or an unrelated one.
pub struct OriginalLoops {
    loops: Vec<LoopOrigin>,
    /// The column of each statement on a line, and the index of its loop.
    statements_by_line: FxHashMap<(InternedStr, u32), Vec<LoopStatement>>,
}

type LoopStatement = (Option<u32>, usize);

impl LoopOrigin {
    /// Locates the loop of `graph` that has its header at index `header`.
    pub fn read(function: &Function, pass: PassId, graph: &FlowGraph, header: usize) -> LoopOrigin {
        let (members, depth) = (graph.find_loop_nodes(header), graph.nodes[header].loop_depth);
        let own_nodes = members.clone().filter(|&index| graph.nodes[index].loop_depth == depth);
        let is_exiting = |&index: &usize| {
            graph.edges[graph.find_edges_from(index)].iter().any(|it| it.target.is_none_or(|it| !members.contains(&it)))
        };
        let exits = own_nodes.clone().filter(is_exiting).filter_map(|index| graph.nodes[index].statements.last());
        let statements = own_nodes.flat_map(|index| &graph.nodes[index].statements);

        let (dump, links) = (function.get_dump(pass), Links::get(function));
        let read_location = |&item_id: &usize| dump.as_ref()?.get_location(item_id).filter(|it| it.line > 0);
        let is_inferred = function.unit().pass(pass).level == Level::Gimple
            && graph.nodes.iter().flat_map(|node| &node.statements).all(|it| read_location(it).is_none());
        // SSA names are reused, so the link to RTL is reliable only from the last GIMPLE, or for the vectorizer's names.
        let is_linked_to_rtl = |item_id| {
            Some(pass) == links.get_boundary_passes().last_gimple
                || Body::get(function, pass).is_some_and(|body| is_vectorizer_statement(&body, item_id))
        };
        let locate = |&item_id: &usize| match is_inferred {
            false => read_location(&item_id),
            true if is_linked_to_rtl(item_id) => Some(links.find_origin(ItemRef { pass, item_id })?.0),
            true => links.find_origin_via_first_gimple(ItemRef { pass, item_id }),
        };
        let statements = statements.take(if is_inferred { MAX_INFERRED_STATEMENTS } else { usize::MAX });
        let (exits, statements) = (exits.filter_map(locate).sorted(), statements.filter_map(locate).sorted());
        LoopOrigin { depth, exits: exits.collect(), statements: statements.collect(), is_inferred }
    }

    /// Equal for all copies of one source loop.
    pub fn get_location(&self) -> Option<&Location> {
        self.exits.first().or(self.statements.first())
    }
}

impl OriginalLoops {
    pub fn read(function: &Function) -> OriginalLoops {
        let read_loops = || {
            // An earlier pass will not do: GCC may locate a loop by a statement that was hoisted into it.
            let mut passes =
                ["ifcvt", "vect"].into_iter().filter_map(|it| function.unit().find_pass(Level::Gimple, it));
            let (pass, graph) =
                passes.find_map(|it| Some((it, FlowGraph::build(function, it, DisplayOptions::default())?)))?;
            let headers = graph.nodes.iter().positions(|node| node.is_loop_header);
            Some(headers.map(|header| LoopOrigin::read(function, pass, &graph, header)).collect_vec())
        };
        let loops = read_loops().unwrap_or_default().into_iter().filter(|it| !it.exits.is_empty()).collect_vec();
        let mut statements_by_line = FxHashMap::<_, Vec<_>>::default();
        for (index, original) in loops.iter().enumerate() {
            for location in &original.statements {
                statements_by_line.entry((location.file, location.line)).or_default().push((location.column, index));
            }
        }
        OriginalLoops { loops, statements_by_line }
    }

    /// Returns the original that has the first exit of `copy`, or else most of its statements, or else `copy`.
    pub fn resolve_copy(&self, copy: LoopOrigin) -> LoopOrigin {
        if let Some(original) = self.loops.iter().find(|original| original.exits.first() == copy.exits.first()) {
            return LoopOrigin { is_inferred: copy.is_inferred || original.is_inferred, ..original.clone() };
        }
        let owners = copy.statements.iter().filter_map(|location| self.find_only_owner(location)).collect_vec();
        let counts = owners.iter().counts_by(|owner| owner.get_location());
        // An outer loop also has the statements of an inner loop that was unrolled.
        let is_original =
            |it: &&&LoopOrigin| it.depth == copy.depth && 3 * counts[&it.get_location()] > 2 * owners.len();
        let original = owners.iter().find(is_original);
        original.map_or(copy, |&original| LoopOrigin { is_inferred: true, ..original.clone() })
    }

    /// Returns `None` unless exactly one source loop may have a statement at `location`.
    fn find_only_owner(&self, location: &Location) -> Option<&LoopOrigin> {
        let statements = self.statements_by_line.get(&(location.file, location.line))?.iter();
        let candidates = statements.filter(|(column, _)| column.zip(location.column).is_none_or(|(a, b)| a == b));
        candidates.map(|&(_, index)| &self.loops[index]).unique_by(|it| it.get_location()).exactly_one().ok()
    }
}
