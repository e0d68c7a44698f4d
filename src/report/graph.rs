//! The output of `cfg`: a drawing, JSON, or Graphviz.

use std::io;

use itertools::Itertools;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::output::{Output, TextStyle};
use crate::session::document::Document;
use crate::session::graph::{FlowGraph, FrameCell, FrameRequest, FrameRole, GraphEdge, GraphLayout, GraphRowKind};

#[derive(Serialize)]
struct BlockRecord<'a> {
    block: u32,
    /// False if the dump numbers no blocks, so that the numbers are dumpview's.
    is_number_recorded: bool,
    successors: Vec<u32>,
    immediate_dominator: Option<u32>,
    loop_depth: usize,
    /// `inferred` if the dump leaves some of the successors uncertain.
    certainty: &'static str,
    edges: Vec<EdgeRecord<'a>>,
}

#[derive(Serialize)]
struct EdgeRecord<'a> {
    /// `None` is the exit block.
    target: Option<u32>,
    condition: Option<&'a str>,
    probability: Option<f64>,
    is_back_edge: bool,
}

/// Prints the blocks in the order of their numbers.
pub fn print_graph_json(out: &mut Output, graph: &FlowGraph) -> io::Result<()> {
    graph.nodes.iter().enumerate().sorted_by_key(|(_, node)| node.name.number).try_for_each(|(index, node)| {
        let edges = graph.edges[graph.find_edges_from(index)].iter().map(|edge| EdgeRecord {
            target: edge.target.map(|target| graph.nodes[target].name.number),
            condition: Some(edge.condition.as_str()).filter(|condition| !condition.is_empty()),
            probability: edge.probability.map(|percentage| (percentage * 100.0).round() / 10_000.0),
            is_back_edge: edge.is_back_edge,
        });
        let edges = edges.collect_vec();
        out.write_json(&BlockRecord {
            block: node.name.number,
            is_number_recorded: node.name.is_recorded,
            successors: edges.iter().filter_map(|edge| edge.target).collect(),
            immediate_dominator: node.immediate_dominator,
            loop_depth: node.loop_depth,
            certainty: if node.is_inferred { "inferred" } else { "recorded" },
            edges,
        })
    })
}

pub fn print_graph_text(out: &mut Output, document: &Document) -> io::Result<()> {
    let Some(layout) = document.graph() else { return Ok(()) };
    let gutter_width = document.max_gutter_number().map_or(0, |number| number.to_string().len() + 1);
    let width = out.get_width() - gutter_width;
    for row in 0..document.len() {
        let (rendered, is_statement) = (document.render_row(row), layout.rows[row].is_statement());
        let max_width = layout.measure_text(row, width).1;
        let options = textwrap::Options::new(max_width).subsequent_indent("  ");
        let lines = textwrap::wrap(rendered.text(), options);
        for (index, text) in lines.iter().enumerate().take(if is_statement { usize::MAX } else { 1 }) {
            let number = document.get_gutter_number(row).filter(|_| index == 0).map_or_default(|uid| format!("{uid} "));
            let request =
                FrameRequest { row, is_first_line: index == 0, width, text_width: text.width(), cursor_row: None };
            let [left, mut right] = layout.render_frame(request);
            right.truncate(right.iter().rposition(|&(symbol, _)| symbol != ' ').map_or(0, |last| last + 1));
            let is_header = layout.rows[row].kind == GraphRowKind::Header;
            out.write_styled(TextStyle::Dim, &format!("{number:>gutter_width$}"))?;
            print_cells(out, &left)?;
            out.write_styled(if is_header { TextStyle::Heading } else { TextStyle::Plain }, text)?;
            print_cells(out, &right)?;
            out.write_plain("\n")?;
        }
    }
    Ok(())
}

fn print_cells(out: &mut Output, cells: &[FrameCell]) -> io::Result<()> {
    cells.chunk_by(|a, b| a.1 == b.1).try_for_each(|run| {
        let style = if run[0].1 == FrameRole::BackEdge { TextStyle::Name } else { TextStyle::Dim };
        out.write_styled(style, &String::from_iter(run.iter().map(|&(symbol, _)| symbol)))
    })
}

/// Each loop is a cluster.
pub fn print_graph_dot(out: &mut Output, document: &Document, function_name: &str) -> io::Result<()> {
    let Some(layout @ GraphLayout { graph, .. }) = document.graph() else { return Ok(()) };
    out.write_plain(&format!("digraph \"{}\" {{\n", escape_dot(function_name)))?;
    out.write_plain("  node [shape=box, fontname=monospace];\n  entry [shape=oval];\n  exit [shape=oval];\n")?;
    let mut depth = 0;
    for (index, node) in graph.nodes.iter().enumerate() {
        let closed_count = depth + usize::from(node.is_loop_header) - node.loop_depth;
        out.write_plain(&"  }\n".repeat(closed_count))?;
        if node.is_loop_header {
            out.write_plain(&format!("  subgraph cluster_{} {{ style=dashed;\n", node.name.number))?;
        }
        let statements = layout.get_node_rows(index).filter(|&row| layout.rows[row].is_statement());
        let lines = statements.map(|row| escape_dot(document.render_row(row).text()) + "\\l").join("");
        out.write_plain(&format!("  bb{} [label=\"{}\\n{lines}\"];\n", node.name.number, node.name))?;
        depth = node.loop_depth;
    }
    out.write_plain(&"  }\n".repeat(depth))?;
    let format_node =
        |node: Option<usize>| node.map_or("exit".into(), |it| format!("bb{}", graph.nodes[it].name.number));
    out.write_plain(&format!("  entry -> {};\n", format_node((!graph.nodes.is_empty()).then_some(0))))?;
    for edge @ GraphEdge { source, target, is_back_edge, .. } in &graph.edges {
        let (source, target) = (format_node(Some(*source)), format_node(*target));
        let style = if *is_back_edge { ", style=dashed, constraint=false" } else { "" };
        out.write_plain(&format!("  {source} -> {target} [label=\"{}\"{style}];\n", edge.format_label()))?;
    }
    out.write_plain("}\n")
}

fn escape_dot(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\l")
}
