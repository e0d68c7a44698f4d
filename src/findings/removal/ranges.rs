//! Shows that a comparison is constant, by a demand-driven interval analysis of SSA names.
//!
//! GCC does not record which undefined behavior a pass ruled out. So the analysis runs first with no assumption and then
//! with each in turn, and the one that makes the comparison constant is the answer.

use std::cell::{Cell, RefCell};

use super::conditions::{Comparison, ConditionIndex, ProgramPoint, find_condition};
use super::expression::find_defining_value;
use super::interval::{Interval, Relation};
use super::memory::{MemoryAccess, are_equal};
use crate::arith::{BinaryOp, IntType, UnaryOp};
use crate::findings::facts::Assumption;
use crate::findings::statements::{find_accessed_pointer, find_call, iter_dereferences};
use crate::ir::{Body, TypeScope};
use crate::syntax::probe;
use crate::syntax::tree::{Node, NodeKind, PhiArgument, StatementKind};

/// The number of names that one attempt may evaluate.
const MAX_STEPS: u32 = 120;
/// The length of a chain of definitions.
const MAX_DEPTH: u32 = 8;
/// The number of a name's uses that are examined.
const MAX_SCANNED_USES: usize = 32;

const NOT_NULL: Interval = Interval { low: 1, high: i128::MAX };

pub struct ConstantTest<'b> {
    pub value: bool,
    /// `None` if it takes several.
    pub assumption: Option<Assumption>,
    pub premise: Option<Premise<'b>>,
}

/// The operation that is assumed to be defined.
#[derive(Clone, Copy)]
pub struct Premise<'b> {
    pub item_id: usize,
    pub node: &'b Node,
}

/// Decides the comparison in the statement `item_id`, under at most the assumptions in `allowed`.
pub fn prove_constant<'b>(body: &'b Body, item_id: usize, allowed: &[Assumption]) -> Option<ConstantTest<'b>> {
    let comparison = Comparison::from_node(find_condition(body, item_id)?)?;
    let point = ProgramPoint::before_statement(body, item_id)?;
    let (types, conditions) = (body.types(), ConditionIndex::new(body));
    let attempt = |allowed: &[Assumption]| {
        RangeAnalysis::new(body, &types, &conditions, allowed).decide(comparison, point, MAX_DEPTH)
    };
    let (value, _) = attempt(allowed)?;
    let mut candidates = [Assumption::Nothing].iter().chain(allowed);
    let (assumption, premise) = candidates.find_map(|&it| Some((Some(it), attempt(&[it])?.1))).unwrap_or_default();
    Some(ConstantTest { value, assumption, premise })
}

/// Encloses the values of `operand` in the statement `item_id`, under the assumptions in `allowed`.
pub fn compute_interval(body: &Body, item_id: usize, operand: &Node, allowed: &[Assumption]) -> Option<Interval> {
    let (types, conditions) = (body.types(), ConditionIndex::new(body));
    let point = ProgramPoint::before_statement(body, item_id)?;
    Some(RangeAnalysis::new(body, &types, &conditions, allowed).evaluate(operand, point, MAX_DEPTH)?.interval)
}

/// The values of an operand, with an assumed operation that narrowed them.
#[derive(Clone, Copy)]
struct ValueRange<'b> {
    interval: Interval,
    premise: Option<Premise<'b>>,
}

impl<'b> ValueRange<'b> {
    fn new(interval: Interval) -> ValueRange<'b> {
        ValueRange { interval, premise: None }
    }

    /// A contradiction means unreachable code, in which any range is valid.
    fn narrow(self, limit: Interval, premise: Option<Premise<'b>>) -> ValueRange<'b> {
        match self.interval.intersect(limit) {
            Some(interval) if interval != self.interval => ValueRange { interval, premise: premise.or(self.premise) },
            _ => self,
        }
    }

    fn unite(self, other: ValueRange<'b>) -> ValueRange<'b> {
        ValueRange { interval: self.interval.unite(other.interval), premise: self.premise.or(other.premise) }
    }
}

struct RangeAnalysis<'a, 'b> {
    body: &'b Body,
    types: &'a TypeScope<'b>,
    conditions: &'a ConditionIndex<'b>,
    allowed: &'a [Assumption],
    /// The range of each PHI that is being evaluated, by induction on the iterations of its loop.
    hypotheses: RefCell<Vec<(usize, Interval)>>,
    step_count: Cell<u32>,
}

impl<'a, 'b> RangeAnalysis<'a, 'b> {
    fn new(
        body: &'b Body,
        types: &'a TypeScope<'b>,
        conditions: &'a ConditionIndex<'b>,
        allowed: &'a [Assumption],
    ) -> Self {
        RangeAnalysis { body, types, conditions, allowed, hypotheses: RefCell::default(), step_count: Cell::new(0) }
    }

    fn decide(
        &self,
        comparison: Comparison<'b>,
        point: ProgramPoint,
        depth: u32,
    ) -> Option<(bool, Option<Premise<'b>>)> {
        let left = self.evaluate(comparison.left, point, depth)?;
        let right = self.evaluate(comparison.right, point, depth)?;
        if let Some(value) = Relation::between(left.interval, right.interval).decide(comparison.relation) {
            return Some((value, left.premise.or(right.premise)));
        }
        let known = self.conditions.get_comparisons(point);
        let is_same = |a, b| are_equal(self.skip_copies(a), self.skip_copies(b));
        let same_operands = known.iter().flat_map(|it| it.list_orientations());
        let mut same_operands =
            same_operands.filter(|it| is_same(it.left, comparison.left) && is_same(it.right, comparison.right));
        let implied = same_operands.find_map(|known| Some((known.relation.decide(comparison.relation)?, None)));
        implied.or_else(|| {
            comparison.list_orientations().into_iter().find_map(|Comparison { left, relation, right }| {
                let (known, premise) = self.relate_to_operand(left, self.skip_copies(right), point, depth)?;
                Some((known.decide(relation)?, premise))
            })
        })
    }

    /// Relates `operand` itself, `operand + n`, `operand - n` or `operand * n / n` to `operand`.
    fn relate_to_operand(
        &self,
        result: &'b Node,
        operand: &Node,
        point: ProgramPoint,
        depth: u32,
    ) -> Option<(Relation, Option<Premise<'b>>)> {
        let is_operand = |node| are_equal(self.skip_copies(node), operand);
        if is_operand(result) {
            return Some((Relation::EQUAL, None));
        }
        let (item_id, op, [left, right]) = self.find_binary_definition(result)?;
        let find_other = |[left, right]: [&'b Node; 2], commutes: bool| {
            if is_operand(left) { Some(right) } else { (commutes && is_operand(right)).then_some(left) }
        };
        if let BinaryOp::Div(_) = op {
            let (item_id, _, factors) = self.find_binary_definition(left).filter(|it| it.1 == BinaryOp::Mult)?;
            find_other(factors, true).filter(|factor| are_equal(factor, right))?;
            return Some((Relation::EQUAL, self.exclude_overflow(item_id, left, point, depth)?));
        }
        let offset = find_other([left, right], op == BinaryOp::Plus)
            .filter(|_| matches!(op, BinaryOp::Plus | BinaryOp::Minus))?;
        let offset = self.evaluate(offset, point, depth)?;
        let sign = Relation::between(offset.interval, Interval::from_constant(0));
        let premise = self.exclude_overflow(item_id, result, point, depth)?.or(offset.premise);
        Some((if op == BinaryOp::Plus { sign } else { sign.swap_operands() }, premise))
    }

    /// `None` if the definition of `result` may wrap. Otherwise holds the premise, if that takes one.
    fn exclude_overflow(
        &self,
        item_id: usize,
        result: &'b Node,
        point: ProgramPoint,
        depth: u32,
    ) -> Option<Option<Premise<'b>>> {
        let (ty, (_, node)) = (self.find_type(result)?, find_defining_value(self.body, self.skip_copies(result))?);
        let exact = self.evaluate_exactly(node, point, depth)?;
        match Interval::from_type(ty).contains(exact.interval) {
            true => Some(exact.premise),
            false => (ty.signed && self.allows(Assumption::Overflow)).then_some(Some(Premise { item_id, node })),
        }
    }

    /// `None` unless `node` is an integer or a pointer.
    fn evaluate(&self, node: &'b Node, point: ProgramPoint, depth: u32) -> Option<ValueRange<'b>> {
        match node.kind {
            NodeKind::Integer { value, .. } if value.unsigned_abs() <= u64::MAX.into() => {
                return Some(ValueRange::new(Interval::from_constant(value)));
            }
            NodeKind::AddressOf => return self.evaluate_address(node, point, depth),
            _ => {}
        }
        let (name, ty) = (self.body.symbols().as_ssa_name(node)?, self.find_type(node)?);
        let unknown = ValueRange::new(Interval::from_type(ty));
        self.step_count.update(|count| count + 1);
        if depth == 0 || self.step_count.get() > MAX_STEPS {
            return Some(unknown);
        }
        let definition = self.body.symbols().find_definition(name);
        let defined = definition.and_then(|item_id| self.evaluate_definition(item_id, node, ty, point, depth - 1));
        let range = self.apply_conditions(node, defined.unwrap_or(unknown), point, depth - 1);
        Some(self.apply_accesses(node, range, point))
    }

    fn evaluate_address(&self, address: &'b Node, point: ProgramPoint, depth: u32) -> Option<ValueRange<'b>> {
        let any = Interval::from_type(IntType::unsigned(64));
        let base = match find_accessed_pointer(address.operands.first()?) {
            Some(pointer) => self.evaluate(pointer, point, depth)?,
            None => ValueRange::new(Interval::from_constant(1)),
        };
        Some(ValueRange { interval: Interval { low: base.interval.low.min(1), ..any }, ..base })
    }

    /// An SSA name never changes, so the operands of its definition are evaluated at the point of its use.
    fn evaluate_definition(
        &self,
        item_id: usize,
        name: &'b Node,
        ty: IntType,
        point: ProgramPoint,
        depth: u32,
    ) -> Option<ValueRange<'b>> {
        let (statement, limits) = (self.body.dump().get_statement(item_id)?, Interval::from_type(ty));
        if let StatementKind::Phi { arguments, .. } = &statement.kind {
            return self.evaluate_phi(item_id, arguments, limits, depth);
        } else if let Some(load) = MemoryAccess::find_load(self.body, item_id) {
            let (value, bypassed) = load.find_known_value(self.body, self.types, self.allows(Assumption::Aliasing))?;
            let range = self.evaluate(value, point, depth).filter(|range| limits.contains(range.interval))?;
            let premise = bypassed.map(|store| Premise { item_id: store.item_id, node: store.reference });
            return Some(ValueRange { premise: range.premise.or(premise), ..range });
        }
        let (_, node) = statement.as_assignment()?;
        if let Some(comparison) = Comparison::from_node(node) {
            let (value, premise) = self.decide(comparison, point, depth).unzip();
            let interval = value.map_or(Interval::BOOLEAN, |value| Interval::from_constant(value.into()));
            return Some(ValueRange { interval, premise: premise.flatten() });
        }
        let exact = self.evaluate_exactly(node, point, depth)?;
        let is_arithmetic = matches!(
            node.kind,
            NodeKind::Binary(BinaryOp::Plus | BinaryOp::Minus | BinaryOp::Mult)
                | NodeKind::Unary(UnaryOp::Negate | UnaryOp::Abs)
        );
        Some(match node.kind {
            NodeKind::Binary(BinaryOp::Plus) | NodeKind::AddressOf if self.is_pointer(name) => {
                let base = node.operands.first().filter(|_| node.kind != NodeKind::AddressOf);
                let base = base.map_or(Some(exact), |base| self.evaluate(base, point, depth))?;
                ValueRange { interval: Interval { low: base.interval.low.min(1), ..limits }, ..base }
            }
            _ if is_arithmetic
                && ty.signed
                && self.allows(Assumption::Overflow)
                && exact.interval.intersect(limits).is_some() =>
            {
                exact.narrow(limits, Some(Premise { item_id, node }))
            }
            _ => ValueRange { interval: exact.interval.wrap(ty), ..exact },
        })
    }

    /// The mathematical result of an operation, before it is reduced to its type.
    fn evaluate_exactly(&self, node: &'b Node, point: ProgramPoint, depth: u32) -> Option<ValueRange<'b>> {
        let evaluate = |operand| self.evaluate(operand, point, depth);
        match (&node.kind, &node.operands[..]) {
            (NodeKind::Binary(op), [left, right]) => {
                let (is_square, left, right) =
                    (*op == BinaryOp::Mult && are_equal(left, right), evaluate(left)?, evaluate(right)?);
                let interval = left.interval.apply(*op, right.interval)?;
                let low = if is_square { interval.low.max(0) } else { interval.low };
                Some(ValueRange { interval: Interval { low, ..interval }, premise: left.premise.or(right.premise) })
            }
            (NodeKind::Unary(op), [operand]) => {
                let operand = evaluate(operand)?;
                let Interval { low, high } = operand.interval;
                let interval = match op {
                    UnaryOp::Negate => Interval::new(-high, -low),
                    UnaryOp::BitNot => Interval::new(!high, !low),
                    UnaryOp::Abs => Interval::new(low.max(-high).max(0), high.max(-low)),
                    UnaryOp::TruthNot => None,
                };
                Some(ValueRange { interval: interval?, ..operand })
            }
            (NodeKind::Cast(_), [operand]) => evaluate(operand),
            (NodeKind::Call, [callee, operand, _]) if callee.as_name() == Some("__builtin_expect") => evaluate(operand),
            _ => evaluate(node),
        }
    }

    /// In a loop, tries the hypotheses that the value never falls below, or never rises above, its initial range.
    fn evaluate_phi(
        &self,
        item_id: usize,
        arguments: &'b [PhiArgument],
        limits: Interval,
        depth: u32,
    ) -> Option<ValueRange<'b>> {
        if let Some(&(_, interval)) = self.hypotheses.borrow().iter().rfind(|(phi, _)| *phi == item_id) {
            return Some(ValueRange::new(interval));
        }
        let (cfg, mut edges) = (self.body.cfg(), Vec::new());
        let block = cfg.find_block(item_id)?;
        for PhiArgument { value, from_block } in arguments {
            let &source = cfg[block].predecessors.iter().find(|&&source| cfg[source].number == Some(*from_block))?;
            edges.push((value, ProgramPoint::on_edge(self.body, source, block)));
        }
        let (back_edges, entries): (Vec<_>, Vec<_>) =
            edges.into_iter().partition(|(_, edge)| self.body.dominators().dominates(block, edge.block));
        let evaluate_edges = |edges: &[(&'b Node, ProgramPoint)], hypothesis| {
            self.hypotheses.borrow_mut().push((item_id, hypothesis));
            let ranges: Option<Vec<_>> = edges.iter().map(|&(value, edge)| self.evaluate(value, edge, depth)).collect();
            self.hypotheses.borrow_mut().pop();
            ranges?.into_iter().reduce(ValueRange::unite)
        };
        let initial = evaluate_edges(&entries, limits)?;
        let initial = ValueRange { interval: initial.interval.intersect(limits)?, ..initial };
        if back_edges.iter().all(|&(_, edge)| self.excludes_values(edge, item_id, initial.interval, depth)) {
            return Some(initial);
        }
        let hypotheses =
            [Interval { low: initial.interval.low, ..limits }, Interval { high: initial.interval.high, ..limits }];
        let mut hypotheses = hypotheses.into_iter().filter(|&hypothesis| hypothesis != limits).chain([limits]);
        hypotheses.find_map(|it| {
            Some(evaluate_edges(&back_edges, it)?.unite(initial)).filter(|range| it.contains(range.interval))
        })
    }

    /// Whether a comparison lets none of the `values` of the PHI `phi_id` reach `point`, without any assumption.
    fn excludes_values(&self, point: ProgramPoint, phi_id: usize, values: Interval, depth: u32) -> bool {
        self.conditions.get_comparisons(point).iter().flat_map(|it| it.list_orientations()).any(|known| {
            let find_limit = || self.evaluate(known.right, point, depth.min(2)).filter(|it| it.premise.is_none());
            known.left.as_name().and_then(|name| self.body.symbols().find_definition(name)) == Some(phi_id)
                && find_limit()
                    .is_some_and(|it| Relation::between(values, it.interval).decide(known.relation) == Some(false))
        })
    }

    fn apply_conditions(
        &self,
        name: &'b Node,
        mut range: ValueRange<'b>,
        point: ProgramPoint,
        depth: u32,
    ) -> ValueRange<'b> {
        for known in self.conditions.get_comparisons(point).iter().flat_map(|it| it.list_orientations()) {
            let narrow = || {
                let offset = self.find_offset_from(known.left, name, MAX_DEPTH / 2)?;
                let (limit, tested_type) =
                    (self.evaluate(known.right, point, depth.min(2))?, self.find_type(known.left)?);
                let tested = range.interval.apply(BinaryOp::Plus, Interval::from_constant(offset))?.wrap(tested_type);
                let allowed = tested.restrict(known.relation, limit.interval)?;
                let (allowed, ty) =
                    (allowed.apply(BinaryOp::Minus, Interval::from_constant(offset))?, self.find_type(name)?);
                // A wider type holds the value itself. One of equal width holds it modulo its size.
                let is_exact = tested_type.bits > ty.bits
                    && Interval::from_type(tested_type).contains(range.interval)
                    && offset == 0;
                Some(range.narrow(if is_exact { allowed } else { allowed.wrap(ty) }, limit.premise))
            };
            range = narrow().unwrap_or(range);
        }
        range
    }

    /// Finds `offset` such that `node` is `name + offset` modulo the size of the type of `name`.
    fn find_offset_from(&self, node: &'b Node, name: &Node, depth: u32) -> Option<i128> {
        if node.as_symbol() == name.as_symbol() {
            return Some(0);
        }
        let (_, value) = find_defining_value(self.body, node).filter(|_| depth > 0)?;
        let offset = match (&value.kind, &value.operands[..]) {
            (NodeKind::Name(_), _) => self.find_offset_from(value, name, depth - 1),
            (NodeKind::Cast(_), [operand]) => self.find_offset_from(operand, name, depth - 1),
            (NodeKind::Binary(BinaryOp::Plus), [operand, addend]) => {
                let addend = addend.as_integer().filter(|addend| addend.unsigned_abs() <= u64::MAX.into())?;
                Some(self.find_offset_from(operand, name, depth - 1)? + addend)
            }
            _ => None,
        };
        offset
            .filter(|_| Option::zip(self.find_type(node), self.find_type(name)).is_some_and(|(a, b)| a.bits >= b.bits))
    }

    /// An access that has been executed shows that its pointer is not null, and that its indices are in bounds.
    fn apply_accesses(&self, node: &'b Node, mut range: ValueRange<'b>, point: ProgramPoint) -> ValueRange<'b> {
        let is_pointer = self.is_pointer(node);
        if !self.allows(if is_pointer { Assumption::Null } else { Assumption::Bounds }) {
            return range;
        }
        if is_pointer && self.is_nonnull_parameter(node) {
            return range.narrow(NOT_NULL, None);
        }
        let is_name = |other: &Node| other.as_symbol() == node.as_symbol();
        let uses = self.body.iter_ssa_uses(node.as_name().unwrap_or_default());
        for item_id in uses.filter(|&item_id| point.is_dominated_by(self.body, item_id)).take(MAX_SCANNED_USES) {
            let limits: Vec<(&Node, Interval)> = if is_pointer {
                let dereference = iter_dereferences(self.body, item_id).find(|(_, pointer)| is_name(pointer));
                let access = dereference.map(|(access, _)| access).or_else(|| self.find_nonnull_call(item_id, node));
                access.map(|access| (access, NOT_NULL)).into_iter().collect()
            } else {
                let accesses =
                    [MemoryAccess::find_load(self.body, item_id), MemoryAccess::find_store(self.body, item_id)];
                let elements = accesses
                    .into_iter()
                    .flatten()
                    .flat_map(|access| access.reference.walk().map(move |it| (access, it)));
                let indexed =
                    elements.filter(|(_, it)| it.kind == NodeKind::Index && it.operands.get(1).is_some_and(is_name));
                let to_limit = |(access, element): (MemoryAccess, &'b Node)| {
                    let length = access.find_array_length(&element.operands[0], self.body, self.types)?;
                    Some((element, Interval::new(0, i128::from(length) - 1)?))
                };
                indexed.filter_map(to_limit).collect()
            };
            range = limits
                .into_iter()
                .fold(range, |range, (node, limit)| range.narrow(limit, Some(Premise { item_id, node })));
        }
        range
    }

    fn is_nonnull_parameter(&self, node: &Node) -> bool {
        let (symbols, name) = (self.body.symbols(), node.as_name().unwrap_or_default());
        let index = symbols.iter_variables_named(symbols.strip_version(name)).find_map(|(_, it)| it.parameter_index);
        let is_declared =
            |index| name.starts_with("this_") || probe::declares_nonnull(self.body.dump().get_log(), index);
        symbols.is_default_definition(name) && index.is_some_and(is_declared)
    }

    /// Finds a call to a library function that GCC declares with `nonnull` for the argument `pointer`.
    fn find_nonnull_call(&self, item_id: usize, pointer: &Node) -> Option<&'b Node> {
        let (callee, arguments) = find_call(self.body, item_id)?;
        let callee = callee.trim_prefix("__builtin_");
        let is_string_function =
            ["mem", "str", "stp"].iter().any(|prefix| callee.starts_with(prefix)) && !callee.starts_with("strto");
        let takes_stream = ["puts", "fputs", "fputc", "fwrite", "fprintf", "sprintf"].contains(&callee);
        let is_passed =
            (is_string_function || takes_stream) && arguments.iter().any(|argument| are_equal(argument, pointer));
        self.body.dump().get_statement(item_id)?.iter_nodes().find(|node| is_passed && node.kind == NodeKind::Call)
    }

    fn find_binary_definition(&self, name: &'b Node) -> Option<(usize, BinaryOp, [&'b Node; 2])> {
        let (item_id, value) = find_defining_value(self.body, self.skip_copies(name))?;
        let (NodeKind::Binary(op), [left, right]) = (&value.kind, &value.operands[..]) else { return None };
        Some((item_id, *op, [left, right]))
    }

    /// A load of what an earlier statement loaded or stored is a copy too.
    fn skip_copies(&self, node: &'b Node) -> &'b Node {
        let find_source = |&node: &&'b Node| {
            let (item_id, value) = find_defining_value(self.body, node)?;
            let source = match MemoryAccess::find_load(self.body, item_id) {
                Some(load) => load.find_known_value(self.body, self.types, false)?.0,
                None => value,
            };
            self.body.symbols().as_ssa_name(source).map(|_| source)
        };
        std::iter::successors(Some(node), find_source).take(MAX_DEPTH as usize).last().unwrap_or(node)
    }

    fn find_type(&self, node: &Node) -> Option<IntType> {
        self.types.find_node_type(node)?.value.to_int_type().filter(|ty| ty.bits <= 64)
    }

    fn is_pointer(&self, node: &Node) -> bool {
        self.types.find_node_type(node).is_some_and(|ty| ty.value.is_pointer())
    }

    fn allows(&self, assumption: Assumption) -> bool {
        self.allowed.contains(&assumption)
    }
}
