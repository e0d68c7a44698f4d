//! Links between any two passes of one function.
//!
//! Two dumps of one level are matched directly, however many passes lie between them. A link across levels goes
//! through the boundary passes.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use itertools::{Either, Itertools};

use super::change::match_unchanged_statements;
use super::expansion::{ExpansionMap, match_expansion};
use super::expression_dag::ExpressionDag;
use super::link::{BoundaryPasses, Link};
use super::link_table::{Endpoint, LinkDirection, LinkEdge, LinkTable};
use super::{operation_matcher, rtl_matcher};
use crate::cache::{self, ByteSize};
use crate::database::{Function, ItemRef, PassId};
use crate::ir::Body;
use crate::syntax::Level;
use crate::syntax::rewrites::{RewriteKind, RewriteLog};

/// Enough for two bisections of the GIMPLE passes.
const RECENT_TABLE_COUNT: usize = 16;

/// Which edges a link may follow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EdgeFilter {
    All,
    Principal,
}

/// The cached values of the boundary passes, which most queries need. Holding them prevents their eviction.
pub struct BoundaryValues<T>([OnceLock<Arc<T>>; BoundaryPasses::COUNT]);

impl<T> Default for BoundaryValues<T> {
    fn default() -> Self {
        BoundaryValues(Default::default())
    }
}

impl<T> BoundaryValues<T> {
    /// Calls `get_cached`, at most once if `boundary_index` is given.
    pub fn get(&self, boundary_index: Option<usize>, get_cached: impl FnOnce() -> Arc<T>) -> Arc<T> {
        match boundary_index {
            Some(index) => self.0[index].get_or_init(get_cached).clone(),
            None => get_cached(),
        }
    }
}

/// The latest tables of other passes. Holding them prevents their eviction by the dumps that they are built from,
/// which are ten times as large and much faster to read again.
#[derive(Default)]
struct RecentTables(Mutex<VecDeque<Arc<LinkTable>>>);

impl RecentTables {
    fn hold_table(&self, table: &Arc<LinkTable>) {
        let mut tables = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        tables.retain(|held| !Arc::ptr_eq(held, table));
        tables.push_front(table.clone());
        tables.truncate(RECENT_TABLE_COUNT);
    }
}

pub struct PassLinks {
    pub function: Function,
    boundary_passes: OnceLock<BoundaryPasses>,
    dags: BoundaryValues<ExpressionDag>,
    /// Indexed by the earlier pass and then by the later.
    tables: [BoundaryValues<LinkTable>; BoundaryPasses::COUNT],
    recent_tables: RecentTables,
    expansion_map: OnceLock<Option<Arc<ExpansionMap>>>,
}

impl PassLinks {
    pub fn new(function: &Function) -> PassLinks {
        let (boundary_passes, dags, tables, recent_tables, expansion_map) = Default::default();
        PassLinks { function: function.clone(), boundary_passes, dags, tables, recent_tables, expansion_map }
    }

    pub fn get_boundary_passes(&self) -> BoundaryPasses {
        *self.boundary_passes.get_or_init(|| BoundaryPasses::find(&self.function))
    }

    pub fn get_level(&self, pass: PassId) -> Level {
        self.function.unit().pass(pass).level
    }

    /// Returns the value of type `T` for `pass` from `held` or from the cache, or builds it.
    pub fn get_analysis<T: ByteSize>(
        &self,
        held: &BoundaryValues<T>,
        pass: PassId,
        build: impl FnOnce() -> T,
    ) -> Arc<T> {
        let get_cached = || cache::get_or_insert_with(self.function.to_cache_key(pass), build);
        held.get(self.get_boundary_passes().find_index(pass), get_cached)
    }

    /// Maps `links`, which are all at one pass, to the pass `to`. The result is sorted by item.
    pub fn follow_links(&self, mut links: Vec<Link>, to: PassId, filter: EdgeFilter) -> Vec<Link> {
        let Some(from) = links.first().map(|link| link.item.pass) else { return links };
        for (current, next) in self.plan_route(from, to).into_iter().tuple_windows() {
            if links.is_empty() {
                break;
            }
            links = self.follow_step(&links, current, next, filter);
        }
        links
    }

    /// Returns the passes to go through, including both ends.
    fn plan_route(&self, from: PassId, to: PassId) -> Vec<PassId> {
        let (from_level, to_level) = (self.get_level(from), self.get_level(to));
        let (lowest, highest) = (from_level.min(to_level), from_level.max(to_level));
        let mut route = Vec::new();
        if lowest != highest {
            let passes = self.get_boundary_passes();
            let leaves = |level| lowest <= level && level < highest;
            let enters = |level| lowest < level && level <= highest;
            route.extend(passes.generic.filter(|_| leaves(Level::Generic)));
            route.extend(passes.first_gimple.filter(|_| enters(Level::Gimple)));
            route.extend(passes.last_gimple.filter(|_| leaves(Level::Gimple)));
            route.extend(passes.first_rtl.filter(|_| enters(Level::Rtl)));
            route.extend(passes.last_rtl.filter(|_| leaves(Level::Rtl)));
        }
        if from_level > to_level {
            route.reverse();
        }
        [from].into_iter().chain(route).chain([to]).dedup().collect()
    }

    fn follow_step(&self, links: &[Link], current: PassId, next: PassId, filter: EdgeFilter) -> Vec<Link> {
        let (direction, table) = match (self.get_level(current), current) < (self.get_level(next), next) {
            true => (LinkDirection::Forward, self.get_table(current, next)),
            false => (LinkDirection::Backward, self.get_table(next, current)),
        };
        let dag = (self.get_level(current) == Level::Generic).then(|| self.get_dag(current));
        let mut targets = Vec::new();
        for link in links {
            let item_id = link.item.item_id;
            // A GENERIC statement has many operations, and a token selects one.
            let operation =
                dag.as_ref().zip(link.span).and_then(|(dag, span)| dag.find_enclosing_operation(item_id, span));
            let edges = match operation {
                Some(operation) => Either::Left(table.iter_endpoint_edges(direction, operation.to_endpoint())),
                None => Either::Right(table.iter_item_edges(direction, item_id)),
            };
            let edges = edges.filter(|edge| edge.is_principal || filter == EdgeFilter::All);
            targets.extend(edges.map(|edge| (edge.get_target(direction), link.evidence.max(edge.evidence))));
        }
        // The sort is stable, so that within a GENERIC statement a value stays before its assignment.
        targets.sort_by_key(|(target, _)| target.item_id());
        let strongest = targets.iter().copied().into_grouping_map().min();
        let to_link = |target: Endpoint| Link {
            item: ItemRef { pass: next, item_id: target.item_id() },
            span: target.token,
            evidence: strongest[&target],
        };
        targets.into_iter().map(|(target, _)| target).unique().map(to_link).collect()
    }

    pub fn get_dag(&self, pass: PassId) -> Arc<ExpressionDag> {
        let build = || Body::get(&self.function, pass).map_or_default(|body| ExpressionDag::build(&body));
        self.get_analysis(&self.dags, pass, build)
    }

    fn get_table(&self, earlier: PassId, later: PassId) -> Arc<LinkTable> {
        let passes = self.get_boundary_passes();
        if (passes.last_gimple, passes.first_rtl) == (Some(earlier), Some(later)) {
            return self.get_expansion_map().map_or_default(|map| map.table().clone());
        }
        let build = || LinkTable::new(self.match_passes(earlier, later).unwrap_or_default());
        let get_cached = || cache::get_or_insert_with(self.function.to_cache_key((earlier, later)), build);
        if let (Some(index), later_index @ Some(_)) = (passes.find_index(earlier), passes.find_index(later)) {
            return self.tables[index].get(later_index, get_cached);
        }
        let table = get_cached();
        self.recent_tables.hold_table(&table);
        table
    }

    fn match_passes(&self, earlier: PassId, later: PassId) -> Option<Vec<LinkEdge>> {
        let get_body = |pass| Body::get(&self.function, pass);
        Some(match (self.get_level(earlier), self.get_level(later)) {
            (Level::Generic, later_level @ (Level::Generic | Level::Gimple)) => {
                operation_matcher::match_generic(&self.get_dag(earlier), &self.get_dag(later), later_level)
            }
            (Level::Gimple, Level::Gimple) => {
                let unchanged = match_unchanged_statements(get_body(earlier)?.dump(), get_body(later)?.dump());
                operation_matcher::match_gimple(&self.get_dag(earlier), &self.get_dag(later), &unchanged)
            }
            (Level::Rtl, Level::Rtl) => {
                let logs = self.collect_rewrites_between(earlier, later);
                let rewrites = logs.iter().flat_map(|(_, log)| log.iter());
                rtl_matcher::match_rtl(&get_body(earlier)?, &get_body(later)?, rewrites)
            }
            (Level::Rtl, Level::Asm) => rtl_matcher::match_assembly(&get_body(earlier)?, get_body(later)?.dump()),
            _ => return None,
        })
    }

    pub fn get_expansion_map(&self) -> Option<Arc<ExpansionMap>> {
        let build = || {
            let passes = self.get_boundary_passes();
            let get_body = |pass| Body::get(&self.function, pass);
            Some(match_expansion(&get_body(passes.last_gimple?)?, &get_body(passes.first_rtl?)?))
        };
        self.expansion_map.get_or_init(|| cache::get_or_build(self.function.to_cache_key(()), build)).clone()
    }

    pub fn get_rewrites(&self, pass: PassId) -> Option<Arc<RewriteLog>> {
        let kind = RewriteKind::from_pass_name(&self.function.unit().pass(pass).name)?;
        let parse = || RewriteLog::parse(kind, &self.function.read_section_bytes(pass).unwrap_or_default());
        Some(cache::get_or_insert_with(self.function.to_cache_key(pass), parse))
    }

    pub fn collect_rewrites_between(&self, earlier: PassId, later: PassId) -> Vec<(PassId, Arc<RewriteLog>)> {
        let passes = self.function.unit().iter_pipeline_at(Level::Rtl).filter(|&pass| earlier < pass && pass <= later);
        passes.filter_map(|pass| Some((pass, self.get_rewrites(pass)?))).filter(|(_, log)| !log.is_empty()).collect()
    }
}
