//! Folds that precede the first dump. They are found by comparing GENERIC with the source, or with `unfolded`.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::detected::{DetectedFold, TokenRef};
use super::generic_constant::{attribute_to_front_end, collect_constants};
use super::{chain, literal, size_of};
use crate::arith::UnaryOp;
use crate::c::{ConstantFinder, SourceConstant};
use crate::correlate::SourceDefinition;
use crate::findings::context::DetectorContext;
use crate::findings::facts::{Fold, FoldMethod};
use crate::ir::{Body, Evidence};
use crate::syntax::tree::{Node, NodeKind, Statement};
use crate::syntax::words::{iter_words, strip_locations};
use crate::syntax::{ItemKind, Level};
use crate::text::{Location, Span};

pub fn find_folds(context: &DetectorContext) -> Vec<DetectedFold> {
    let pass = context.links.get_boundary_passes().generic.filter(|_| context.function.parent().is_none());
    let Some(generic) = pass.and_then(|pass| Body::get(context.function, pass)) else { return Vec::new() };
    let search = FrontEndSearch { context, generic: &generic };
    // Even `unfolded` lacks the constants that the parser computes, such as `sizeof`.
    let folds = [search.compare_with_unfolded(), search.compare_with_source()];
    folds.into_iter().flatten().flatten().unique_by(|fold| fold.result).collect()
}

struct FrontEndSearch<'a> {
    context: &'a DetectorContext<'a>,
    generic: &'a Body,
}

impl FrontEndSearch<'_> {
    fn get_constant_finder(&self) -> &ConstantFinder {
        self.generic.program().constants()
    }

    /// Reports each constant expression of the source whose value is in the corresponding GENERIC statement.
    fn compare_with_source(&self) -> Option<Vec<DetectedFold>> {
        let definition = self.context.links.get_definition()?;
        let statements = self.context.links.map_source_statements();
        let mut folds = Vec::new();
        for (statement, item_ids) in statements {
            let mut unmatched = item_ids.iter().flat_map(|&id| collect_constants(self.generic, id)).collect_vec();
            let span = definition.get_span(statement);
            if unmatched.is_empty() || !self.is_compiled(definition, span, &item_ids) {
                continue;
            }
            let constants = self.get_constant_finder().find_in_statement(&definition.source, span);
            let has_known_size = constants.iter().any(|constant| constant.text.contains("sizeof"));
            // A name that remains in the dump was not a macro in this compilation, even if an `#if` branch defines it.
            let statements = item_ids.iter().filter_map(|&item_id| self.generic.dump().get_statement(item_id));
            let names: FxHashSet<&str> = statements.flat_map(Statement::iter_nodes).filter_map(Node::as_name).collect();
            let is_expanded = |constant: &SourceConstant| {
                !iter_words(&constant.text).chain(constant.enclosing_macro.as_deref()).any(|word| names.contains(word))
            };
            for constant in constants.into_iter().filter(is_expanded) {
                let ranks = unmatched.iter().map(|candidate| candidate.rank_match(&constant));
                if let Some((_, index)) = ranks.enumerate().filter_map(|(index, rank)| Some((rank?, index))).min() {
                    folds.push(build_source_fold(definition, constant, unmatched.remove(index).token));
                }
            }
            unmatched.retain(|constant| !constant.is_real);
            folds.extend(literal::find_folds(definition, statement, &unmatched));
            folds.extend(chain::find_fold(definition, statement, &unmatched));
            folds.extend((!has_known_size).then(|| size_of::find_fold(definition, statement, &unmatched)).flatten());
        }
        Some(folds)
    }

    /// Under an undecided `#if`, only a recorded location shows that the GENERIC items come from the statement `span`.
    fn is_compiled(&self, definition: &SourceDefinition, span: Span, item_ids: &[usize]) -> bool {
        let is_recorded = |&item_id: &usize| {
            let origin = self.context.links.find_origin(self.generic.to_item_ref(item_id));
            origin.is_some_and(|(_, evidence)| evidence == Evidence::Recorded)
        };
        let from_body_start = Span { start: definition.body_start, end: span.start };
        self.get_constant_finder().is_end_compiled(&definition.source, from_body_start)
            || item_ids.iter().any(is_recorded)
    }

    /// If GENERIC was also dumped before folding, the two trees differ exactly at the folds.
    fn compare_with_unfolded(&self) -> Option<Vec<DetectedFold>> {
        let function = self.context.function;
        let pass = function.unit().find_pass(Level::Generic, "unfolded").filter(|&pass| pass != self.generic.pass())?;
        let unfolded = Body::get(function, pass)?;
        let (before, after) = (unfolded.dump(), self.generic.dump());
        let [old_ids, new_ids] = [before, after].map(|dump| dump.iter_item_ids(ItemKind::Code).collect_vec());
        if old_ids.len() != new_ids.len() {
            return None;
        }
        let mut folds = Vec::new();
        let is_changed = |&(old_id, new_id): &(usize, usize)| before.get_text(old_id) != after.get_text(new_id);
        for (old_id, new_id) in old_ids.into_iter().zip(new_ids).filter(is_changed) {
            let Some((old, new)) = before.get_statement(old_id).zip(after.get_statement(new_id)) else { continue };
            let mut worklist = old.get_roots().into_iter().zip(new.get_roots()).rev().collect_vec();
            while let Some((old, new)) = worklist.pop() {
                match new.kind {
                    NodeKind::Integer { value, overflow } if is_computation(old, value) => {
                        let expression = strip_locations(&before.get_text(old_id)[old.span]);
                        let fold = Fold::new(expression, value, FoldMethod::Evaluation);
                        let operation = (unfolded.to_item_ref(old_id), Some(old.span));
                        let result = (self.generic.to_item_ref(new_id), Some(new.span));
                        folds.push(self.build_recorded_fold(
                            Fold { overflow: Some(overflow), ..fold },
                            operation,
                            result,
                        ));
                    }
                    _ if old.kind == new.kind => worklist.extend(old.operands.iter().zip(&new.operands).rev()),
                    _ => {}
                }
            }
        }
        Some(folds)
    }

    /// Prefers the source expression, which has the original spelling and the types that the derivation needs.
    fn build_recorded_fold(&self, fold: Fold, operation: TokenRef, result: TokenRef) -> DetectedFold {
        let links = self.context.links;
        let origin = [operation, result].into_iter().find_map(|(item, span)| links.find_token_origin(item, span));
        let location = origin.map(|(location, _)| location);
        let from_source = location.as_ref().zip(links.get_definition()).and_then(|(location, definition)| {
            let spans = definition.find_statements_at(location).map(|statement| definition.get_span(statement));
            let nearest = spans
                .flat_map(|span| self.get_constant_finder().find_in_statement(&definition.source, span))
                .filter(|constant| constant.value.value() == fold.value)
                .min_by_key(|constant| constant.position.column.abs_diff(location.column.unwrap_or_default()))?;
            Some(build_source_fold(definition, nearest, result))
        });
        let detected = from_source.unwrap_or_else(|| attribute_to_front_end(fold, location, result));
        DetectedFold { is_recorded: true, operation: Some(operation), ..detected }
    }
}

/// Whether `expression` computes `value`. `-1` and `(long) 1` only spell it.
fn is_computation(expression: &Node, value: i128) -> bool {
    let is_wrapper = |node: &Node| matches!(node.kind, NodeKind::Cast(_) | NodeKind::Unary(UnaryOp::Negate));
    let literal = expression.walk().find(|node| !is_wrapper(node)).and_then(Node::as_integer);
    literal.is_none_or(|literal| literal.unsigned_abs() != value.unsigned_abs())
}

fn build_source_fold(definition: &SourceDefinition, constant: SourceConstant, result: TokenRef) -> DetectedFold {
    let SourceConstant { text, enclosing_macro, position, value, derivation, .. } = constant;
    let location = Location { file: definition.file, line: position.line, column: Some(position.column) };
    let method = enclosing_macro.map_or(FoldMethod::Evaluation, |name| FoldMethod::MacroExpansion { name });
    let fold = Fold { overflow: Some(value.overflow), derivation, ..Fold::new(text, value.value(), method) };
    attribute_to_front_end(fold, Some(location), result)
}
