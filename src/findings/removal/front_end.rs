//! Tests that the front end folded. No dump has them, so the source is compared with the first GIMPLE.

use std::ops::Range;

use itertools::Itertools;

use super::conditions::{Comparison, find_condition};
use super::interval::{Interval, Relation};
use super::memory::are_equal;
use super::rewriting::is_arithmetic;
use crate::arith::{BinaryOp, IntType};
use crate::correlate::SourceDefinition;
use crate::findings::context::DetectorContext;
use crate::findings::facts::{Assumption, Construct, Removal, RemovalCause, ResponsiblePass, Survival};
use crate::findings::finding::{Finding, FindingDetail};
use crate::findings::statements::has_locations;
use crate::ir::Body;
use crate::syntax::tree::{Node, NodeKind, StatementKind, parse_statement};
use crate::syntax::{ItemKind, ItemSubkind};
use crate::text::Span;

/// A comparison in the source.
struct SourceTest {
    tokens: Span,
    /// `None` if the type of the operands is unknown.
    assumes: Option<Assumption>,
}

pub fn find_folded_tests(context: &DetectorContext, allowed: &[Assumption]) -> Vec<Finding> {
    let gimple =
        context.links.get_boundary_passes().first_gimple.filter(|&pass| !context.function.is_inherited_at(pass));
    let gimple = gimple.filter(|&pass| context.get_pass_name(pass) == "gimple").and_then(|pass| context.get_body(pass));
    let Some((gimple, definition)) = gimple.zip(context.links.get_definition()) else { return Vec::new() };
    let search = FrontEndSearch { gimple, definition, assumes_no_overflow: allowed.contains(&Assumption::Overflow) };
    let branches = search.match_constant_branches();
    let is_new = |test: &SourceTest| !branches.iter().any(|(other, ..)| other.tokens.contains(test.tokens));
    let values = (0..definition.statements.len())
        .filter_map(|index| search.find_folded_value(index))
        .filter(is_new)
        .collect_vec();
    let tests = branches.into_iter().map(|(test, item_id, value)| (test, Some((item_id, value))));
    let findings = tests.chain(values.into_iter().map(|test| (test, None))).map(|(test, branch)| {
        let (subject, (item_id, value)) =
            (definition.source.text()[test.tokens].split_whitespace().join(" "), branch.unzip());
        let removal = Removal::new(Construct::Branch, subject, RemovalCause::ConstantCondition(value), test.assumes);
        let (location, item) =
            (Some(definition.get_location(test.tokens)), item_id.map(|item_id| gimple.to_item_ref(item_id)));
        let finding = Finding::new(FindingDetail::Removed(removal), location, ResponsiblePass::FrontEnd, item);
        Finding { is_recorded: false, survival: Survival::Removed(ResponsiblePass::FrontEnd), ..finding }
    });
    findings.collect()
}

struct FrontEndSearch<'a> {
    gimple: &'a Body,
    definition: &'a SourceDefinition,
    assumes_no_overflow: bool,
}

impl FrontEndSearch<'_> {
    /// Pairs each `if (0 != 0)` or `if (1 != 0)` and its value with an `if` of the source that tests a variable.
    fn match_constant_branches(&self) -> Vec<(SourceTest, usize, bool)> {
        let dump = self.gimple.dump();
        let candidates = dump
            .iter_subkind(ItemSubkind::If)
            .filter(|&it| ["(0 != 0)", "(1 != 0)"].iter().any(|text| dump.get_text(it).contains(text)));
        let branches = candidates
            .filter_map(|item_id| Some((item_id, evaluate_constant(find_condition(self.gimple, item_id)?)?)))
            .collect_vec();
        if branches.is_empty() {
            return Vec::new();
        } else if has_locations(self.gimple) {
            let match_branch = |(item_id, value)| {
                let location = self
                    .gimple
                    .get_location(item_id)
                    .filter(|location| location.file == self.definition.file.as_str())?;
                let test = self.definition.find_statements_at(&location).find_map(|index| self.classify_if(index))?;
                Some((test, item_id, value))
            };
            return branches.into_iter().filter_map(match_branch).collect();
        }
        // Without locations, only overflow checks are distinctive enough to be paired by their order.
        let tests = (0..self.definition.statements.len()).filter_map(|index| self.classify_if(index));
        let checks = tests.filter(|test| test.assumes == Some(Assumption::Overflow)).collect_vec();
        let is_complete = checks.len() == branches.len();
        checks
            .into_iter()
            .zip(branches)
            .filter(|_| is_complete)
            .map(|(test, (item_id, value))| (test, item_id, value))
            .collect()
    }

    fn classify_if(&self, statement_index: usize) -> Option<SourceTest> {
        let [keyword, _, first, .., _] = self.definition.statements[statement_index][..] else { return None };
        let last = self.definition.statements[statement_index].iter().nth_back(1)?;
        (&self.definition.source.text()[keyword] == "if").then(|| self.classify_test(first.to(*last)))?
    }

    /// Finds a comparison that must be constant where the first GIMPLE has fewer comparisons than the source.
    fn find_folded_value(&self, statement_index: usize) -> Option<SourceTest> {
        let words = self.definition.iter_token_texts(statement_index).collect_vec();
        let ordering_count = words.iter().filter(|word| is_ordering(word)).count();
        let tokens = (ordering_count > 0).then_some(&self.definition.statements[statement_index])?;
        let is_delimiter =
            |word: Option<&&str>| word.is_none_or(|it| ["(", ")", "&&", "||", "?", "=", "return"].contains(it));
        // A `)` before an operand ends a cast.
        let is_delimited = |range: &Range<usize>| {
            is_delimiter(words[..range.start].last())
                && words[..range.start].last() != Some(&")")
                && is_delimiter(words.get(range.end))
        };
        let ranges = (0..words.len()).flat_map(|start| [start..start + 3, start..start + 5]);
        let (range, assumes) =
            ranges.filter(|range| range.end <= words.len()).filter(is_delimited).find_map(|range| {
                let assumes = match words[range.clone()] {
                    [variable, op, literal] if is_ordering(op) => {
                        self.is_decided_by_type(variable, op, literal)?.then_some(Assumption::Nothing)
                    }
                    // `x + y < x` becomes `y < 0`, which is still a test.
                    [left, "+" | "-", offset, op, right] | [left, op, right, "+" | "-", offset]
                        if is_ordering(op) && left == right && !self.is_variable(offset) =>
                    {
                        self.classify_test(tokens[range.start].to(tokens[range.end - 1]))?.assumes
                    }
                    _ => None,
                };
                Some((range, assumes?))
            })?;
        let is_folded = match has_locations(self.gimple) {
            true => self.count_orderings_at(statement_index)? < ordering_count,
            false => self.is_never_ordered(words[range.start]),
        };
        is_folded.then(|| SourceTest { tokens: tokens[range.start].to(tokens[range.end - 1]), assumes: Some(assumes) })
    }

    /// Whether `variable op literal` has one value for every value of the variable's type, as unsigned `i >= 0` does.
    fn is_decided_by_type(&self, variable: &str, op: &str, literal: &str) -> Option<bool> {
        let value = IntType::unsigned(64).parse(literal.trim_end_matches(['u', 'U', 'l', 'L']))? as i128;
        let is_near_limit = (value == 0 && matches!(op, "<" | ">=")) || value >= i8::MAX.into();
        let ty =
            (is_near_limit && self.is_variable(variable)).then(|| self.gimple.types().find_name_type(variable))??;
        let limits = Interval::from_type(ty.value.as_integer().filter(|it| it.ty.bits <= 64)?.ty);
        let comparison = Relation::from_operator(BinaryOp::from_spelling(op)?)?;
        Some(Relation::between(limits, Interval::from_constant(value)).decide(comparison).is_some())
    }

    /// `None` if the statement has no code, as under `#if 0`.
    fn count_orderings_at(&self, statement_index: usize) -> Option<usize> {
        let lines = self.definition.get_line_range(statement_index);
        let is_on_lines =
            |&item_id: &usize| self.gimple.get_location(item_id).is_some_and(|it| lines.contains(&it.line));
        let statements = self.gimple.dump().iter_item_ids(ItemKind::Code).filter(is_on_lines).collect_vec();
        (!statements.is_empty())
            .then(|| statements.into_iter().filter_map(|item_id| self.find_ordering(item_id)).count())
    }

    /// Whether no `<` or `>` of the function has `variable` as an operand, and no part of its source may be skipped.
    fn is_never_ordered(&self, variable: &str) -> bool {
        let body = self.definition.get_span(0).to(self.definition.get_span(self.definition.statements.len() - 1));
        let orderings =
            self.gimple.dump().iter_item_ids(ItemKind::Code).filter_map(|item_id| self.find_ordering(item_id));
        let mut operands = orderings.flat_map(|ordering| &ordering.operands);
        !self.definition.source.text()[body].contains('#')
            && operands.all(|operand| operand.as_name() != Some(variable))
    }

    fn find_ordering(&self, item_id: usize) -> Option<&Node> {
        find_condition(self.gimple, item_id)
            .filter(|it| !matches!(it.kind, NodeKind::Binary(BinaryOp::Eq | BinaryOp::Ne)))
    }

    /// `None` unless `tokens` are comparisons that involve a local variable and no macro with arguments.
    fn classify_test(&self, tokens: Span) -> Option<SourceTest> {
        let statement = parse_statement(&format!("{};", &self.definition.source.text()[tokens])).ok()?;
        let StatementKind::Expression(condition) = &statement.kind else { return None };
        let is_abs = |node: &Node| {
            node.kind == NodeKind::Call && matches!(node.operands[0].as_name(), Some("abs" | "labs" | "llabs"))
        };
        let is_opaque = condition.walk().any(|node| node.kind == NodeKind::Call && !is_abs(node));
        if is_opaque || !condition.walk().any(|node| node.as_name().is_some_and(|name| self.is_variable(name))) {
            return None;
        }
        // A compound condition may be constant because of a configuration macro.
        let comparisons = condition.walk().filter_map(Comparison::from_node).collect_vec();
        let is_compound =
            condition.walk().any(|node| matches!(node.kind, NodeKind::Binary(BinaryOp::AndIf | BinaryOp::OrIf)));
        let is_macro = |node: &Node| node.as_name().is_some_and(|name| !self.is_variable(name));
        if comparisons.is_empty() || (is_compound && condition.walk().any(is_macro)) {
            return None;
        }
        let mut orientations = comparisons.into_iter().flat_map(Comparison::list_orientations);
        let may_overflow =
            |node: &Node| is_arithmetic(node) || matches!(node.kind, NodeKind::AddressOf | NodeKind::Call);
        let assumes = match orientations.find_map(|comparison| find_checked_operand(comparison, is_compound)) {
            Some(operand) => self.classify_arithmetic(operand),
            None => (!condition.walk().any(may_overflow)).then_some(Assumption::Nothing),
        };
        Some(SourceTest { tokens, assumes })
    }

    /// An operand that is narrower than `int` is promoted, and cannot overflow.
    fn classify_arithmetic(&self, operand: &Node) -> Option<Assumption> {
        let (types, int_bits) = (self.gimple.types(), self.gimple.program().target().data_layout.int_bits);
        let ty =
            operand.as_name().map_or_else(|| types.find_node_type(operand), |name| types.find_name_type(name))?.value;
        match ty.to_int_type()? {
            int_type if int_type.bits < int_bits => Some(Assumption::Nothing),
            int_type => {
                ((int_type.signed || ty.is_pointer()) && self.assumes_no_overflow).then_some(Assumption::Overflow)
            }
        }
    }

    fn is_variable(&self, name: &str) -> bool {
        self.gimple.symbols().iter_variables_named(name).next().is_some()
    }
}

fn is_ordering(token: &str) -> bool {
    ["<", "<=", ">", ">="].contains(&token)
}

/// Finds `x` in an overflow check: `x + n < x`, `x * n / n != x`, `abs(x) < 0`, or after a test of its sign `x + n < 0`.
fn find_checked_operand(Comparison { left, relation, right }: Comparison<'_>, is_compound: bool) -> Option<&Node> {
    let is_equality = [Relation::EQUAL, Relation::EQUAL.negate()].contains(&relation);
    match (&left.kind, &left.operands[..]) {
        (_, [first, ..]) if is_compound && !is_equality && is_arithmetic(left) && right.as_integer() == Some(0) => {
            Some(first)
        }
        (NodeKind::Binary(BinaryOp::Plus | BinaryOp::Minus), operands) if !is_equality => {
            operands.iter().find(|it| are_equal(it, right))
        }
        (NodeKind::Binary(BinaryOp::Div(_)), [product, _]) => product.operands.iter().find(|it| are_equal(it, right)),
        (NodeKind::Call, [_, operand]) => Some(operand),
        _ => None,
    }
}

fn evaluate_constant(condition: &Node) -> Option<bool> {
    let Comparison { left, relation, right } = Comparison::from_node(condition)?;
    Relation::between(Interval::from_constant(left.as_integer()?), Interval::from_constant(right.as_integer()?))
        .decide(relation)
}
