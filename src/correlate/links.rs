//! The queries that relate the items of one function to each other and to the source.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::change::Timeline;
use super::expansion::ExpansionMap;
use super::history::{self, HistoryEntry};
use super::link::{BoundaryPasses, Link};
use super::pass_links::EdgeFilter;
use super::source_definition::SourceDefinition;
use super::source_links::SourceLinks;
use super::token;
use crate::cache::{self, ByteSize};
use crate::database::{Function, ItemRef, PassId};
use crate::ir::Evidence;
use crate::syntax::rewrites::RewriteLog;
use crate::text::{Location, Span};

/// A handle that is cheap to create. Each table is built on first use and shared through the cache.
pub struct Links {
    source: SourceLinks,
}

impl Links {
    pub fn new(function: &Function) -> Links {
        Links { source: SourceLinks::new(function) }
    }

    /// Returns a cached handle, for callers that cannot keep one between queries.
    pub fn get(function: &Function) -> Arc<Links> {
        cache::get_or_insert_with(function.to_cache_key(()), || Links::new(function))
    }

    pub fn get_boundary_passes(&self) -> BoundaryPasses {
        self.source.passes.get_boundary_passes()
    }

    /// Follows an item, or one `token` of it, to the earlier or later pass `to`. The result is sorted by item.
    pub fn find_counterparts(&self, from: ItemRef, token: Option<Span>, to: PassId) -> Vec<Link> {
        let passes = &self.source.passes;
        let mut links = passes.follow_links(vec![Link::from_item(from, token)], to, EdgeFilter::All);
        if let Some(token) = token {
            token::narrow_to_tokens(passes, from, token, &mut links);
        }
        links
    }

    /// Maps the statements of the last GIMPLE to the insns of the first RTL. Returns `None` if either is missing.
    pub fn get_expansion_map(&self) -> Option<Arc<ExpansionMap>> {
        self.source.passes.get_expansion_map()
    }

    /// Returns the log of `pass`, if it is a split, peephole or combine pass.
    pub fn get_rewrites(&self, pass: PassId) -> Option<Arc<RewriteLog>> {
        self.source.passes.get_rewrites(pass)
    }

    /// Returns the nonempty logs of the split, peephole and combine passes after `earlier`, up to `later` inclusive.
    pub fn collect_rewrites_between(&self, earlier: PassId, later: PassId) -> Vec<(PassId, Arc<RewriteLog>)> {
        self.source.passes.collect_rewrites_between(earlier, later)
    }

    /// Returns the source location of `item`.
    pub fn find_origin(&self, item: ItemRef) -> Option<(Location, Evidence)> {
        self.find_token_origin(item, None)
    }

    /// Infers the source location of a GIMPLE `item` from the statement that it descends from.
    pub fn find_origin_via_first_gimple(&self, item: ItemRef) -> Option<Location> {
        let counterparts = self.find_counterparts(item, None, self.get_boundary_passes().first_gimple?);
        Some(self.find_origin(counterparts.last()?.item)?.0)
    }

    /// Returns the source location of `item` or, in GENERIC, of the operation that contains `token`.
    pub fn find_token_origin(&self, item: ItemRef, token: Option<Span>) -> Option<(Location, Evidence)> {
        self.source.find_origin(Link::from_item(item, token))
    }

    /// Returns the items of `pass` that come from the caret nearest to `location`, or without a column from its line.
    pub fn find_items_at(&self, location: &Location, pass: PassId) -> Vec<Link> {
        self.source.find_items_at(location, pass)
    }

    /// Returns the function's definition, if its source is available.
    pub fn get_definition(&self) -> Option<&SourceDefinition> {
        self.source.get_definition()
    }

    /// Returns the first location that the function's dumps record.
    pub fn find_first_location(&self) -> Option<Location> {
        self.source.find_first_location()
    }

    /// Maps the index of each statement of the definition to the IDs of its GENERIC items.
    pub fn map_source_statements(&self) -> BTreeMap<usize, Vec<usize>> {
        self.source.map_source_statements()
    }

    /// Returns `line` of the function's own file, if the function has code there.
    pub fn resolve_line(&self, line: u32) -> Option<Location> {
        self.source.resolve_line(line)
    }

    /// Lists the passes that changed an item or one `token` of it, from its creation to its removal.
    pub fn trace_item_history(&self, timeline: &Timeline, item: ItemRef, token: Option<Span>) -> Vec<HistoryEntry> {
        history::trace_item(&self.source.passes, timeline, Link::from_item(item, token))
    }

    /// Lists the passes that changed the code from `location`, or from its whole line if it has no column.
    pub fn trace_location_history(&self, timeline: &Timeline, location: &Location) -> Vec<HistoryEntry> {
        history::trace_location(&self.source, timeline, location)
    }
}

impl ByteSize for Links {
    fn byte_size(&self) -> usize {
        // The tables that it holds have entries of their own.
        size_of::<Links>()
    }
}
