//! Links between dump items and source locations.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::link::Link;
use super::pass_links::{BoundaryValues, EdgeFilter, PassLinks};
use super::source_definition::SourceDefinition;
use super::source_matcher::{SourceMatching, locate_operator};
use crate::cache::{self, ByteSize};
use crate::database::{Function, ItemRef, PassId};
use crate::ir::{Evidence, Program};
use crate::syntax::tree::Node;
use crate::syntax::{ItemKind, ItemSubkind, Level};
use crate::text::{Location, SourceFile};

/// A location without a column does not identify a statement if its line has more than this many.
const MAX_STATEMENTS_PER_LINE: usize = 64;

/// The items of one dump that have a source location, sorted by it.
struct LocationIndex(Box<[(Location, Link)]>);

impl LocationIndex {
    fn get_line(&self, line: &Location) -> &[(Location, Link)] {
        let rest = &self.0[self.0.partition_point(|(at, _)| (&at.file, at.line) < (&line.file, line.line))..];
        &rest[..rest.partition_point(|(at, _)| at.is_same_line(line))]
    }

    fn get_column(&self, line: &Location, column: Option<u32>) -> &[(Location, Link)] {
        let entries = self.get_line(line);
        let rest = &entries[entries.partition_point(|(at, _)| at.column < column)..];
        &rest[..rest.partition_point(|(at, _)| at.column == column)]
    }

    /// Returns the carets on either side of `column`.
    fn find_adjacent_carets(&self, line: &Location, column: u32) -> Vec<u32> {
        let entries = self.get_line(line);
        let next = entries.partition_point(|(at, _)| at.column < Some(column));
        entries[next.saturating_sub(1)..].iter().take(2).filter_map(|(at, _)| at.column).collect()
    }
}

impl ByteSize for LocationIndex {
    fn byte_size(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

pub struct SourceLinks {
    pub passes: PassLinks,
    location_indexes: BoundaryValues<LocationIndex>,
    matchings: BoundaryValues<SourceMatching>,
    definition: OnceLock<Option<Arc<SourceDefinition>>>,
}

impl SourceLinks {
    pub fn new(function: &Function) -> SourceLinks {
        let (location_indexes, matchings, definition) = Default::default();
        SourceLinks { passes: PassLinks::new(function), location_indexes, matchings, definition }
    }

    pub fn find_origin(&self, link: Link) -> Option<(Location, Evidence)> {
        match self.passes.get_level(link.item.pass) {
            Level::Generic => self.find_generic_origin(link),
            Level::Gimple => self.get_recorded_origin(link).or_else(|| self.infer_origin(link)),
            Level::Rtl => self.get_recorded_origin(link),
            Level::Asm => self.find_origin_via(link, self.passes.get_boundary_passes().last_rtl),
        }
    }

    pub fn find_items_at(&self, location: &Location, pass: PassId) -> Vec<Link> {
        let caret = location.column.and_then(|column| {
            let indexes = self.iter_located_passes().map(|pass| self.get_location_index(pass));
            let carets = indexes.flat_map(|index| index.find_adjacent_carets(location, column));
            carets.min_by_key(|&caret| (caret.abs_diff(column), caret))
        });
        let find_in = |pass| {
            let index = self.get_location_index(pass);
            let entries = match index.get_column(location, caret) {
                _ if caret.is_none() => index.get_line(location),
                // Items that have only a line count if none is at the caret.
                [] => index.get_column(location, None),
                entries => entries,
            };
            entries.iter().map(|&(_, link)| link).collect_vec()
        };
        let mut links = find_in(pass);
        // Combine gives an insn the location of another, so RTL is also followed from expansion.
        let first_rtl = self.passes.get_boundary_passes().first_rtl;
        if let Some(first_rtl) = first_rtl.filter(|&first| self.passes.get_level(pass) >= Level::Rtl && first != pass) {
            links.extend(self.passes.follow_links(find_in(first_rtl), pass, EdgeFilter::All));
        }
        links.sort_by_key(|link| (link.item, link.span, link.evidence));
        links.dedup_by_key(|link| (link.item, link.span));
        links
    }

    /// Returns the items other than gotos for which `pass` records `expected`, or its line if it has no column.
    pub fn find_recorded_items(&self, expected: &Location, pass: PassId) -> Vec<Link> {
        let Some(dump) = self.passes.function.get_dump(pass) else { return Vec::new() };
        let is_match =
            |at: Location| at.is_same_line(expected) && expected.column.is_none_or(|_| at.column == expected.column);
        dump.iter_item_ids(ItemKind::Code)
            .filter(|&item_id| dump.items[item_id].subkind != ItemSubkind::Goto)
            .filter(|&item_id| dump.get_location(item_id).is_some_and(is_match))
            .map(|item_id| Link::from_item(ItemRef { pass, item_id }, None))
            .collect()
    }

    pub fn resolve_line(&self, line: u32) -> Option<Location> {
        let definition = self.get_definition();
        let file = definition.map(|it| it.file).or_else(|| Some(self.find_first_location()?.file))?;
        let location = Location { file, line, column: None };
        let has_code = definition.is_some_and(|definition| !definition.find_statements_at(&location).is_empty())
            || self.iter_located_passes().any(|pass| !self.find_recorded_items(&location, pass).is_empty());
        has_code.then_some(location)
    }

    pub fn get_definition(&self) -> Option<&SourceDefinition> {
        let get_cached = || cache::get_or_build(self.passes.function.to_cache_key(()), || self.find_definition());
        self.definition.get_or_init(get_cached).as_deref()
    }

    fn find_definition(&self) -> Option<SourceDefinition> {
        let (unit, name) = (self.passes.function.unit(), &self.passes.function.bare_name());
        let program = LazyCell::new(|| Program::get(unit));
        let is_skipped = |source: &SourceFile, offset| program.constants().is_skipped(source, offset);
        let find_at = |at: Location| {
            SourceDefinition::find(unit.find_source(&at.file)?, &at.file, name, Some(at.line), is_skipped)
        };
        self.find_first_location().and_then(find_at).or_else(|| {
            let source = unit.find_main_source()?;
            let base_name = source.path.file_name()?.to_string_lossy();
            let is_unambiguous = unit.find_source(&base_name).is_some_and(|found| found.path == source.path);
            let file = if is_unambiguous { base_name } else { source.path.to_string_lossy() }.into_owned();
            SourceDefinition::find(source, &file, name, None, is_skipped)
        })
    }

    pub fn find_first_location(&self) -> Option<Location> {
        self.iter_located_passes().find_map(|pass| {
            let dump = self.passes.function.get_dump(pass)?;
            dump.iter_item_ids(ItemKind::Code).find_map(|item_id| dump.get_location(item_id))
        })
    }

    pub fn map_source_statements(&self) -> BTreeMap<usize, Vec<usize>> {
        let mut items_by_statement: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        let Some((pass, definition)) = self.passes.get_boundary_passes().generic.zip(self.get_definition()) else {
            return items_by_statement;
        };
        for (location, link) in self.get_location_index(pass).0.iter().filter(|(at, _)| at.file == definition.file) {
            let mut statements = definition.find_statements_at(location);
            if statements.len() > MAX_STATEMENTS_PER_LINE {
                statements = self.match_by_names(link.item).map_or(0..0, |statement| statement..statement + 1);
            }
            statements.for_each(|statement| items_by_statement.entry(statement).or_default().push(link.item.item_id));
        }
        for item_ids in items_by_statement.values_mut() {
            item_ids.sort_unstable();
            item_ids.dedup();
        }
        items_by_statement
    }

    /// The passes whose locations are closest to the source.
    fn iter_located_passes(&self) -> impl Iterator<Item = PassId> {
        let passes = self.passes.get_boundary_passes();
        [passes.first_gimple, passes.first_rtl].into_iter().flatten()
    }

    fn get_location_index(&self, pass: PassId) -> Arc<LocationIndex> {
        self.passes.get_analysis(&self.location_indexes, pass, || {
            let to_link = |item_id, span| Link::from_item(ItemRef { pass, item_id }, span);
            let links: Vec<Link> = match (self.passes.get_level(pass), self.passes.function.get_dump(pass)) {
                (Level::Generic, _) => {
                    self.passes.get_dag(pass).operations.iter().map(|it| to_link(it.item_id(), it.token())).collect()
                }
                (_, Some(dump)) => dump.iter_item_ids(ItemKind::Code).map(|item_id| to_link(item_id, None)).collect(),
                (_, None) => Vec::new(),
            };
            let locate =
                |link| self.find_origin(link).map(|(location, evidence)| (location, Link { evidence, ..link }));
            LocationIndex(links.into_iter().filter_map(locate).sorted_by(|a, b| a.0.cmp(&b.0)).collect())
        })
    }

    fn get_recorded_origin(&self, link: Link) -> Option<(Location, Evidence)> {
        let location = self.passes.function.get_dump(link.item.pass)?.get_location(link.item.item_id)?;
        (location.line > 0).then_some((location, link.evidence))
    }

    /// Returns the recorded location of the item that implements `link` at `pass`.
    fn find_origin_via(&self, link: Link, pass: Option<PassId>) -> Option<(Location, Evidence)> {
        let counterparts = self.passes.follow_links(vec![link], pass?, EdgeFilter::Principal);
        counterparts.into_iter().rev().find_map(|link| self.get_recorded_origin(link))
    }

    fn find_generic_origin(&self, link: Link) -> Option<(Location, Evidence)> {
        self.find_node_origin(link)
            .or_else(|| self.get_recorded_origin(link))
            .or_else(|| self.find_origin_via(link, self.passes.get_boundary_passes().first_gimple))
            .or_else(|| self.infer_origin(link))
    }

    /// Returns the location of the innermost located GENERIC node around the token of `link`.
    fn find_node_origin(&self, link: Link) -> Option<(Location, Evidence)> {
        let (ItemRef { pass, item_id }, token) = (link.item, link.span?);
        self.passes.get_dag(pass).find_enclosing_operation(item_id, token)?.location()?;
        let dump = self.passes.function.get_dump(pass)?;
        let contains_token = |node: &&Node| node.span.contains(token);
        let root = dump.get_statement(item_id)?.get_roots().into_iter().find(contains_token);
        let path = std::iter::successors(root, |node| node.operands.iter().find(contains_token));
        Some((path.filter_map(|node| node.location.as_ref()).last()?.clone(), link.evidence))
    }

    /// RTL has exact carets, but only for code that survives, and is many passes away. Names locate any statement,
    /// but only by line. So the location from RTL is used unless the names contradict it.
    fn infer_origin(&self, link: Link) -> Option<(Location, Evidence)> {
        let passes = self.passes.get_boundary_passes();
        let from_rtl = self.find_origin_via(link, passes.first_rtl).map(|(location, _)| location);
        // After inlining, the link back to GENERIC is the less reliable one.
        if from_rtl.is_some() && Some(link.item.pass) > passes.first_gimple {
            return from_rtl.zip(Some(Evidence::Inferred));
        }
        let location = match (from_rtl, self.infer_origin_from_names(link)) {
            (Some(from_rtl), Some((_, lines))) if lines.contains(&from_rtl.line) => from_rtl,
            (from_rtl, from_names) => from_names.map(|(location, _)| location).or(from_rtl)?,
        };
        Some((location, Evidence::Inferred))
    }

    /// Returns the location and the lines of the source statement that has the names of `link`'s GENERIC statement.
    fn infer_origin_from_names(&self, link: Link) -> Option<(Location, RangeInclusive<u32>)> {
        let (pass, definition) = (self.passes.get_boundary_passes().generic?, self.get_definition()?);
        let node = *self.passes.follow_links(vec![link], pass, EdgeFilter::All).first()?;
        let (statement, generic) = (self.match_by_names(node.item)?, self.passes.function.get_dump(pass)?);
        let operator = node.span.and_then(|token| generic.get_text(node.item.item_id).get(token.range()));
        Some((locate_operator(definition, statement, operator), definition.get_line_range(statement)))
    }

    /// Returns the index of the source statement that has the names of a GENERIC `item`.
    fn match_by_names(&self, item: ItemRef) -> Option<usize> {
        let definition = self.get_definition()?;
        let build =
            || self.passes.function.get_dump(item.pass).map_or_default(|dump| SourceMatching::build(&dump, definition));
        self.passes.get_analysis(&self.matchings, item.pass, build).find_statement(item.item_id)
    }
}
