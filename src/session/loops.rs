//! The list of a function's loops, each with the verdicts of the loop optimizers.

use itertools::Itertools;

use super::document::{Document, DocumentBuilder, RowTarget};
use super::facade::Session;
use super::graph::FlowGraph;
use super::loop_origin::{LoopOrigin, OriginalLoops};
use super::overview::find_header_name;
use super::render::DisplayOptions;
use crate::database::{Function, ItemRef, PassId};
use crate::findings::render::render_summary;
use crate::findings::{Finding, FindingDetail, Kind, LoopOperation, is_vectorizer_statement};
use crate::ir::Body;
use crate::text::Location;

struct LoopSummary {
    description: String,
    depth: usize,
    first_item: Option<ItemRef>,
    origin: LoopOrigin,
    /// Always false in RTL, which does not keep the vectorizer's SSA names.
    has_vector_statements: bool,
}

/// A verdict as listed under one loop.
#[derive(Clone, Copy)]
struct ListedVerdict<'a> {
    finding: &'a Finding,
    /// The verdict holds for the source loop, but may not for this copy of it.
    is_source_only: bool,
}

impl Session {
    /// Lists the loops at `pass`, and then the verdicts that match none of them.
    pub fn build_loop_document(
        &self,
        function: &Function,
        pass: PassId,
        findings: &[Finding],
    ) -> Result<Document, String> {
        let graph = FlowGraph::build(function, pass, DisplayOptions::default()).unwrap_or_default();
        let headers = graph.nodes.iter().positions(|node| node.is_loop_header);
        let originals = OriginalLoops::read(function);
        let loops = headers.map(|header| summarize_loop(function, pass, &graph, header, &originals)).collect_vec();
        let verdicts = findings.iter().filter(|finding| finding.kind() == Kind::Loop);
        let mut verdicts = verdicts.flat_map(|finding| assign_verdict(finding, &loops)).into_group_map();
        let pass_label = function.unit().format_pass_label(pass);
        if loops.is_empty() && verdicts.is_empty() {
            return Err(format!("the function has no loop at {pass_label}"));
        }
        let mut builder = DocumentBuilder::new(&format!("Loops at {pass_label}"));
        for (index, summary) in loops.iter().enumerate() {
            let indent = "  ".repeat(summary.depth.clamp(1, 8) - 1);
            let own_verdicts = verdicts.remove(&Some(index)).unwrap_or_default();
            let (position, source_line) = describe_location(function, summary.origin.get_location(), &loops);
            builder.push_entry(
                &format!("{indent}{position}"),
                format!("{source_line}  ({})", summary.description).trim_start(),
            );
            summary.first_item.into_iter().for_each(|item| builder.set_target(RowTarget { function: None, item }));
            push_verdicts(&mut builder, own_verdicts, &indent, summary.first_item);
        }
        let others = verdicts.remove(&None).unwrap_or_default();
        for group in others.chunk_by(|a, b| a.finding.location == b.finding.location) {
            let (position, source_line) = describe_location(function, group[0].finding.location.as_ref(), &loops);
            builder.push_entry(&position, format!("{source_line}  (matched to no loop of this pass)").trim_start());
            push_verdicts(&mut builder, group.to_vec(), "", None);
        }
        let mut document = builder.build(DisplayOptions::default());
        document.status = "enter: go there".into();
        Ok(document)
    }
}

fn summarize_loop(
    function: &Function,
    pass: PassId,
    graph: &FlowGraph,
    header: usize,
    originals: &OriginalLoops,
) -> LoopSummary {
    let (members, depth) = (&graph.nodes[graph.find_loop_nodes(header)], graph.nodes[header].loop_depth);
    let first_item = members.iter().find_map(|node| node.statements.first()).map(|&item_id| ItemRef { pass, item_id });
    let mut statements = members.iter().filter(|it| it.loop_depth == depth).flat_map(|it| &it.statements);
    let has_vector_statements = Body::get(function, pass)
        .is_some_and(|body| statements.any(|&item_id| is_vectorizer_statement(&body, item_id)));
    let origin = originals.resolve_copy(LoopOrigin::read(function, pass, graph, header));
    let size = if members.len() > 1 { format!(", {} blocks", members.len()) } else { String::new() };
    let evidence = if origin.is_inferred && origin.get_location().is_some() { ", line inferred" } else { "" };
    let description = format!("{}{size}{evidence}", graph.nodes[header].name);
    LoopSummary { description, depth, first_item, origin, has_vector_statements }
}

/// Pairs `finding` with the index of each loop to list it under, or with `None` if no loop matches.
fn assign_verdict<'a>(finding: &'a Finding, loops: &[LoopSummary]) -> Vec<(Option<usize>, ListedVerdict<'a>)> {
    let operation = match &finding.detail {
        FindingDetail::Loop(verdict) if verdict.applied => Some(&verdict.op),
        _ => None,
    };
    // The exit conditions of an unrolled loop remain as statements of the loop around it.
    let is_located_by_exit = matches!(operation, Some(LoopOperation::Unroll { .. }));
    let copies = finding.location.as_ref().map_or_default(|it| find_loops_at(it, loops, is_located_by_exit));
    let vector_copies = copies.iter().copied().filter(|&index| loops[index].has_vector_statements).collect_vec();
    let (indices, is_source_only) = match operation {
        _ if copies.is_empty() => return vec![(None, ListedVerdict { finding, is_source_only: false })],
        Some(LoopOperation::Vectorize { .. }) if vector_copies.len() == 1 => (vector_copies, false),
        // Even a single remaining loop may be either the vector loop or its scalar epilogue.
        Some(LoopOperation::Vectorize { .. } | LoopOperation::Unroll { follows_vectorization: true, .. }) => {
            (copies, true)
        }
        _ => {
            let is_copied = copies.len() > 1;
            (copies, is_copied)
        }
    };
    indices.into_iter().map(|index| (Some(index), ListedVerdict { finding, is_source_only })).collect()
}

/// Finds every copy of the source loop at `location`. GCC locates a loop by its exit or, if it has several, by its
/// first statement. A rule that matches different source loops decides nothing.
fn find_loops_at(location: &Location, loops: &[LoopSummary], is_located_by_exit: bool) -> Vec<usize> {
    let lacks_column = |exit: &Location| exit.is_same_line(location) && exit.column.and(location.column).is_none();
    let rules: [&dyn Fn(&LoopOrigin) -> bool; 3] = [
        &|origin| origin.exits.contains(location),
        &|origin| !is_located_by_exit && origin.statements.contains(location),
        &|origin| origin.exits.iter().any(lacks_column),
    ];
    let mut matches = rules.into_iter().map(|rule| loops.iter().positions(|it| rule(&it.origin)).collect_vec());
    let is_one_loop = |indices: &Vec<usize>| indices.iter().map(|&it| loops[it].origin.get_location()).all_equal();
    matches.find(|indices| !indices.is_empty()).filter(is_one_loop).unwrap_or_default()
}

/// Returns `line N`, with the column if another of `loops` is on that line, and the text of the line.
fn describe_location(function: &Function, location: Option<&Location>, loops: &[LoopSummary]) -> (String, String) {
    let Some(location) = location else { return ("loop".into(), String::new()) };
    let source = function.unit().find_source(&location.file);
    let text = source.and_then(|source| Some(source.get_line(location.line)?.trim().to_owned()));
    let mut others = loops.iter().filter_map(|summary| summary.origin.get_location());
    let column = location.column.filter(|_| others.any(|other| other != location && other.is_same_line(location)));
    let prefix = find_header_name(location).map_or("line ".into(), |name| format!("{name}:"));
    (format!("{prefix}{}{}", location.line, column.map_or_default(|it| format!(":{it}"))), text.unwrap_or_default())
}

fn push_verdicts(
    builder: &mut DocumentBuilder,
    verdicts: Vec<ListedVerdict>,
    indent: &str,
    loop_item: Option<ItemRef>,
) {
    for ListedVerdict { finding, is_source_only } in verdicts.into_iter().unique_by(|it| render_summary(it.finding)) {
        let prefix = if is_source_only { "Verdict of the source loop: " } else { "" };
        let suffix = if finding.is_recorded { "" } else { " (inferred)" };
        builder.push_line(&format!("{indent}    {prefix}{}{suffix}", render_summary(finding)));
        let item = loop_item.or(finding.sites.first().map(|site| site.item));
        item.into_iter().for_each(|item| builder.set_target(RowTarget { function: None, item }));
    }
}
