//! Jumps from the cursor to a definition, a use or a branch target. A `token` is a span of the rendered row.

use super::model::Document;
use super::selection::iter_tokens;
use crate::ir::{Body, Evidence, Jump, Reference};
use crate::session::graph::GraphLayout;
use crate::session::navigate::{BranchArrow, Operand};
use crate::text::Span;

/// The destination of a jump or a search.
pub struct JumpTarget {
    pub row: usize,
    /// A span of the rendered row.
    pub rendered: Option<Span>,
    /// The corresponding span of the row's item or source line.
    pub original: Option<Span>,
    pub message: Option<String>,
}

impl JumpTarget {
    pub fn from_row(row: usize) -> JumpTarget {
        JumpTarget { row, rendered: None, original: None, message: None }
    }
}

impl Document {
    pub fn find_branches(&self) -> Vec<BranchArrow> {
        let Some(body) = self.get_body().filter(|_| self.graph.is_none()) else { return Vec::new() };
        let rows = self.map_items_to_rows();
        let to_arrow = |jump: &Jump| Some(BranchArrow { from: rows[jump.from]?, to: find_target_row(&rows, jump)? });
        body.jumps().jumps().iter().filter_map(to_arrow).collect()
    }

    /// Jumps to the definition of the operand at `token`. Failing that, jumps to the row's branch target, or without
    /// a `token`, to the definition of its first source operand.
    pub fn find_definition(&self, row: usize, token: Option<Span>) -> Result<JumpTarget, String> {
        if let Some((layout, edge)) = self.graph().and_then(|layout| Some((layout, layout.rows.get(row)?.get_edge()?)))
        {
            return layout
                .find_target_row(edge)
                .map(JumpTarget::from_row)
                .ok_or_else(|| "this edge leaves the function".into());
        }
        let (body, item_id) = self.get_primary_item(row)?;
        let span = token.and_then(|token| self.render_row(row).find_original_span(token));
        let operand = span.and_then(|span| Operand::find(&body, item_id, Some(span)));
        if operand.is_none()
            && let Some(row) = self.find_branch_target(&body, item_id, row, token)
        {
            return Ok(JumpTarget::from_row(row));
        }
        let operand = operand.or_else(|| Operand::find_first_source(&body, item_id).filter(|_| token.is_none()));
        let definitions = operand.ok_or("no value or branch here; h and l select a token")?.find_definitions();
        let references = &definitions.references;
        let Some(nearest) = references.iter().rfind(|reference| reference.item_id < item_id).or(references.last())
        else {
            let origin = if definitions.includes_entry { ": it is live on entry" } else { "" };
            return Err(format!("no definition in this function{origin}"));
        };
        let description = match references.len() + usize::from(definitions.includes_entry) {
            1 => "its definition".to_owned(),
            count => format!("the nearest of {count} definitions"),
        };
        let suffix = if definitions.evidence == Evidence::Inferred { " (inferred)" } else { "" };
        self.to_jump_target(nearest, &format!("{description}{suffix}"))
    }

    /// Jumps to the next use of the operand at `token`, or else of the row's first operand.
    pub fn find_next_use(&self, row: usize, token: Option<Span>) -> Result<JumpTarget, String> {
        if let Some(layout) = self.graph().filter(|layout| layout.rows.get(row).is_some_and(|row| !row.is_statement()))
        {
            return find_next_incoming_edge(layout, row);
        }
        let (body, item_id) = self.get_primary_item(row)?;
        let span = token.and_then(|token| self.render_row(row).find_original_span(token));
        let operand = Operand::find(&body, item_id, span).ok_or("no value here; h and l select a token")?;
        let (mut uses, rows) = (operand.find_uses(), self.map_items_to_rows());
        uses.retain(|reference| rows[reference.item_id].is_some());
        let index = uses.iter().position(|reference| reference.item_id > item_id).unwrap_or(0);
        let next_use = uses.get(index).ok_or("no use in this function")?;
        self.to_jump_target(next_use, &format!("use {} of {}", index + 1, uses.len()))
    }

    /// Returns the body of the primary dump, and the item at `row` if it belongs to that dump.
    fn get_primary_item(&self, row: usize) -> Result<(Body, usize), String> {
        match self.get_body().zip(self.get_item_ref(row)) {
            Some((body, item)) if body.pass() == item.pass => Ok((body, item.item_id)),
            _ => Err("select a statement or an insn first; tab switches panes".into()),
        }
    }

    fn to_jump_target(&self, reference: &Reference, description: &str) -> Result<JumpTarget, String> {
        let row = self.map_items_to_rows()[reference.item_id];
        let row = row.ok_or("the definition is hidden; # shows notes and debug statements")?;
        let rendered = reference.span.and_then(|span| self.render_row(row).find_rendered_span(span));
        Ok(JumpTarget {
            row,
            rendered,
            original: reference.span,
            message: Some(format!("{description}; backspace goes back")),
        })
    }

    /// Returns the row of the label that `token` names, or else of the item's first target.
    fn find_branch_target(&self, body: &Body, item_id: usize, row: usize, token: Option<Span>) -> Option<usize> {
        let (rows, rendered) = (self.map_items_to_rows(), self.render_row(row));
        let mut targets = body.jumps().get_jumps_from(item_id).iter().filter_map(|jump| find_target_row(&rows, jump));
        let token_text = token.and_then(|token| rendered.text().get(token.range()));
        let is_named = |&target: &usize| {
            let label = self.render_row(target);
            iter_tokens(label.text()).any(|token| Some(&label.text()[token]) == token_text)
        };
        targets.clone().find(is_named).or_else(|| targets.next())
    }
}

/// Jumps from a block's title to the first edge that enters it, and from an edge to the next with the same target.
fn find_next_incoming_edge(layout: &GraphLayout, row: usize) -> Result<JumpTarget, String> {
    let current = layout.rows[row].get_edge();
    let node = current.map_or(Some(layout.rows[row].node), |edge| layout.graph.edges[edge].target);
    let edges: Vec<usize> = node.into_iter().flat_map(|node| layout.iter_incoming_edges(node)).collect();
    let index = edges.iter().position(|&edge| Some(edge) == current).map_or(0, |index| (index + 1) % edges.len());
    let edge = edges.get(index).ok_or("no other block leads there")?;
    let message = Some(format!("edge {} of {} into the block; backspace goes back", index + 1, edges.len()));
    Ok(JumpTarget { message, ..JumpTarget::from_row(layout.get_edge_row(*edge)) })
}

/// A hidden label resolves to the next visible row.
fn find_target_row(rows: &[Option<usize>], jump: &Jump) -> Option<usize> {
    rows[jump.to..].iter().flatten().next().copied()
}
