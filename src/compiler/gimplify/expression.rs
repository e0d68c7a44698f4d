//! Lowers expressions: conditions to jumps, scalars to operands, and aggregates to memory references.

use compact_str::format_compact;

use super::builder::{AssignmentTarget, Gimplifier};
use crate::arith::BinaryOp;
use crate::c::tree::{InitializedPart, Initializer, Subobject, Tree, TreeKind, VariableId};
use crate::c::{Literal, SourcePosition};
use crate::compiler::ark32::DATA_LAYOUT;
use crate::compiler::gimple::{
    Callee, GimpleBlockId, GimpleOperand, GimpleStatementKind, MemoryBase, MemoryReference, Rvalue, Terminator,
};
use crate::types::Type;

impl Gimplifier<'_> {
    /// Lowers an `if` or a `?:`, calling `lower` on each arm.
    pub(super) fn lower_if_else<T>(
        &mut self,
        condition: &Tree,
        then: T,
        otherwise: Option<T>,
        lower: impl Fn(&mut Self, T),
    ) {
        let targets = [self.create_block(), self.create_block()];
        self.lower_condition(condition, targets);
        self.start_block(targets[0]);
        lower(self, then);
        let Some(otherwise) = otherwise else { return self.start_block(targets[1]) };
        let end = self.create_block();
        self.emit_jump(end, None);
        self.start_block(targets[1]);
        lower(self, otherwise);
        self.start_block(end);
    }

    pub(super) fn lower_condition(&mut self, condition: &Tree, [then, otherwise]: [GimpleBlockId; 2]) {
        let is_zero = |expr: &Tree| expr.as_literal().is_some_and(|literal| literal.to_bits() == 0);
        let (op, operands) = match (&condition.kind, &condition.operands[..]) {
            (TreeKind::Binary(op @ (BinaryOp::AndIf | BinaryOp::OrIf)), [first, second]) => {
                let next = self.create_block();
                self.lower_condition(first, if *op == BinaryOp::AndIf { [next, otherwise] } else { [then, next] });
                self.start_block(next);
                return self.lower_condition(second, [then, otherwise]);
            }
            (TreeKind::Binary(BinaryOp::Eq), [negated, zero]) if negated.is_truth_value() && is_zero(zero) => {
                return self.lower_condition(negated, [otherwise, then]);
            }
            (TreeKind::Binary(op), [left, right]) if op.is_comparison() => {
                (*op, [self.lower_operand(left), self.lower_operand(right)])
            }
            _ => (
                BinaryOp::Ne,
                [self.lower_operand(condition), GimpleOperand::Literal(Literal::from_integer(0, &condition.ty))],
            ),
        };
        self.finish_block(Terminator::If(op, operands, [then, otherwise]), Some(condition.position));
    }

    /// Lowers an expression whose value is unused.
    pub(super) fn lower_side_effects(&mut self, expr: &Tree) {
        match (&expr.kind, &expr.operands[..]) {
            _ if !expr.has_side_effects => {}
            (TreeKind::Call, _) if !expr.ty.is_aggregate() => {
                let call = self.lower_rvalue(expr);
                self.emit(GimpleStatementKind::Assign(None, call), expr.position);
            }
            (TreeKind::Increment { op, .. }, [target, amount]) => {
                _ = self.lower_increment(*op, false, target, amount, expr.position)
            }
            (TreeKind::Comma | TreeKind::Convert, operands) => {
                operands.iter().for_each(|operand| self.lower_side_effects(operand))
            }
            (TreeKind::Conditional, [condition, then, otherwise]) => {
                self.lower_if_else(condition, then, Some(otherwise), Self::lower_side_effects)
            }
            (TreeKind::Assign, [target, value]) if expr.ty.is_aggregate() => {
                self.lower_aggregate_assignment(target, value, expr.position);
            }
            _ if expr.ty.is_aggregate() => _ = self.lower_reference(expr),
            _ => _ = self.lower_operand(expr),
        }
    }

    pub(super) fn lower_operand(&mut self, expr: &Tree) -> GimpleOperand {
        let value = self.lower_rvalue(expr);
        self.force_operand(value, &expr.ty, expr.position)
    }

    /// Emits the statements for the operands of `expr`, and returns its outermost operation.
    fn lower_rvalue(&mut self, expr: &Tree) -> Rvalue {
        let (operands, position) = (&expr.operands[..], expr.position);
        match &expr.kind {
            TreeKind::Literal(literal) => Rvalue::Copy(GimpleOperand::Literal(literal.clear_overflow())),
            TreeKind::Call => self.lower_call(&operands[0], &operands[1..]),
            TreeKind::VaArg => Rvalue::Call(Callee::VaArg, vec![self.lower_argument(&operands[0])]),
            _ if expr.ty.is_aggregate() => Rvalue::Load(self.lower_reference(expr)),
            TreeKind::Variable(_)
            | TreeKind::Dereference
            | TreeKind::Index
            | TreeKind::Member(_)
            | TreeKind::CompoundLiteral(_) => self.lower_target(expr).to_rvalue(),
            // An address needs no conversion to another pointer type.
            TreeKind::Convert if expr.ty.is_pointer() && operands[0].kind == TreeKind::AddressOf => {
                self.lower_rvalue(&operands[0])
            }
            TreeKind::AddressOf => Rvalue::Address(self.lower_reference(&operands[0])),
            TreeKind::Convert => Rvalue::Convert(self.lower_operand(&operands[0])),
            TreeKind::Unary(op) => Rvalue::Unary(*op, self.lower_operand(&operands[0])),
            TreeKind::Binary(BinaryOp::AndIf | BinaryOp::OrIf) => {
                let [true_value, false_value] =
                    [1, 0].map(|truth| Tree::from_integer(truth, expr.ty.clone(), position));
                self.lower_conditional(expr, &true_value, &false_value, &expr.ty)
            }
            TreeKind::Binary(op) => {
                let value = Rvalue::Binary(*op, [self.lower_operand(&operands[0]), self.lower_operand(&operands[1])]);
                // A comparison has type `_Bool` in GIMPLE and `int` in C.
                let is_widened = op.is_comparison() && !expr.ty.is_bool();
                if is_widened { Rvalue::Convert(self.force_operand(value, &Type::BOOL, position)) } else { value }
            }
            TreeKind::Assign => Rvalue::Copy(self.lower_assignment(&operands[0], &operands[1], position)),
            TreeKind::Increment { op, postfix } => {
                Rvalue::Copy(self.lower_increment(*op, *postfix, &operands[0], &operands[1], position))
            }
            TreeKind::Conditional => self.lower_conditional(&operands[0], &operands[1], &operands[2], &expr.ty),
            TreeKind::Comma => {
                self.lower_side_effects(&operands[0]);
                self.lower_rvalue(&operands[1])
            }
        }
    }

    fn lower_call(&mut self, callee: &Tree, arguments: &[Tree]) -> Rvalue {
        let callee = match callee.as_variable_address() {
            Some(id) if self.context.unit[id].ty.as_function().is_some() => Callee::Function(id),
            _ => Callee::Pointer(self.lower_pointer(callee)),
        };
        Rvalue::Call(callee, arguments.iter().map(|argument| self.lower_argument(argument)).collect())
    }

    fn lower_argument(&mut self, argument: &Tree) -> Rvalue {
        if argument.ty.is_aggregate() {
            return Rvalue::Load(self.lower_reference(argument));
        }
        match self.lower_rvalue(argument) {
            Rvalue::Address(reference) if reference.is_invariant() => Rvalue::Address(reference),
            value => Rvalue::Copy(self.force_operand(value, &argument.ty, argument.position)),
        }
    }

    /// A constant gets a name, because `*0B` would not record the pointee type.
    fn lower_pointer(&mut self, pointer: &Tree) -> GimpleOperand {
        match self.lower_operand(pointer) {
            literal @ GimpleOperand::Literal(_) => {
                self.create_temporary(Rvalue::Copy(literal), &pointer.ty, pointer.position)
            }
            name => name,
        }
    }

    fn lower_conditional(&mut self, condition: &Tree, then: &Tree, otherwise: &Tree, ty: &Type) -> Rvalue {
        let name = format_compact!("iftmp.{}", self.body.conditional_temporaries.len());
        let result = self.body.add_variable(name, ty.to_unqualified());
        self.body.conditional_temporaries.push(result);
        self.lower_if_else(condition, then, Some(otherwise), |gimplifier, arm| {
            let value = gimplifier.lower_rvalue(arm);
            gimplifier.emit_store(AssignmentTarget::Register(result), value, arm.position);
        });
        Rvalue::Copy(GimpleOperand::Name(result))
    }

    fn lower_target(&mut self, object: &Tree) -> AssignmentTarget {
        match object.kind {
            TreeKind::Variable(id) if self.registers.contains_key(&id) => {
                AssignmentTarget::Register(self.registers[&id])
            }
            _ => AssignmentTarget::Memory(self.lower_reference(object)),
        }
    }

    /// Lowers an lvalue in memory, or any expression of aggregate type.
    pub(super) fn lower_reference(&mut self, object: &Tree) -> MemoryReference {
        let ty = object.ty.clone();
        match (&object.kind, &object.operands[..]) {
            (TreeKind::Variable(id), _) => MemoryReference::new(MemoryBase::Variable(*id), ty),
            (TreeKind::CompoundLiteral(id), _) => {
                self.lower_initializer(*id, object.position);
                MemoryReference::new(MemoryBase::Variable(*id), ty)
            }
            (TreeKind::Dereference, [pointer]) => MemoryReference {
                operands: vec![self.lower_pointer(pointer)],
                ..MemoryReference::new(MemoryBase::Pointer, ty)
            },
            (TreeKind::Index, [array, index]) => {
                self.lower_reference(array).select_element(self.lower_operand(index), ty)
            }
            (TreeKind::Member(field), [record]) => self.lower_reference(record).select_member(field.clone(), ty),
            (TreeKind::Convert, [value]) => self.lower_reference(value),
            _ => self.copy_to_temporary(object),
        }
    }

    pub(super) fn copy_to_temporary(&mut self, aggregate: &Tree) -> MemoryReference {
        let temporary = self.create_aggregate_temporary(&aggregate.ty);
        self.store_aggregate(&temporary, aggregate);
        temporary
    }

    /// Evaluates `source` into `destination`.
    fn store_aggregate(&mut self, destination: &MemoryReference, source: &Tree) {
        let value = match (&source.kind, &source.operands[..]) {
            (TreeKind::Conditional, [condition, then, otherwise]) => {
                let store_arm = |gimplifier: &mut Self, arm| gimplifier.store_aggregate(destination, arm);
                return self.lower_if_else(condition, then, Some(otherwise), store_arm);
            }
            (TreeKind::Comma, [first, second]) => {
                self.lower_side_effects(first);
                return self.store_aggregate(destination, second);
            }
            (TreeKind::Assign, [target, value]) => {
                Rvalue::Load(self.lower_aggregate_assignment(target, value, source.position))
            }
            _ => self.lower_rvalue(source),
        };
        self.emit(GimpleStatementKind::Store(destination.clone(), value), source.position);
    }

    /// Returns the reference to `target`.
    fn lower_aggregate_assignment(
        &mut self,
        target: &Tree,
        source: &Tree,
        position: SourcePosition,
    ) -> MemoryReference {
        let value = match source.kind {
            TreeKind::Call | TreeKind::VaArg => self.lower_rvalue(source),
            _ => Rvalue::Load(self.lower_reference(source)),
        };
        let destination = self.lower_reference(target);
        self.emit(GimpleStatementKind::Store(destination.clone(), value), position);
        destination
    }

    pub(super) fn lower_initializer(&mut self, id: VariableId, position: SourcePosition) {
        let variable = &self.context.unit[id];
        let Some(initializer) = variable.initializer.as_ref().filter(|_| variable.storage.is_local()) else { return };
        let target = Tree::new(TreeKind::Variable(id), [], variable.ty.clone(), position);
        match initializer {
            Initializer::Value(value) if value.ty.is_aggregate() => {
                _ = self.lower_aggregate_assignment(&target, value, position)
            }
            Initializer::Value(value) => _ = self.lower_assignment(&target, value, position),
            _ => {
                let (whole, parts) = (self.lower_reference(&target), initializer.list_parts(&variable.ty));
                if !initializer.is_complete(&variable.ty, &self.context.unit.records) {
                    self.emit(GimpleStatementKind::Clear(whole.clone()), position);
                }
                parts.iter().for_each(|part| self.lower_initialized_part(whole.clone(), part));
            }
        }
    }

    fn lower_initialized_part(&mut self, whole: MemoryReference, part: &InitializedPart) {
        let Initializer::Value(value) = part.value else { return };
        let reference = part.path.iter().fold(whole, |aggregate, step| match step {
            Subobject::Member(field) => aggregate.select_member(field.clone(), field.ty.clone()),
            Subobject::Element(index) => {
                let index = Literal::from_integer((*index).into(), &Type::int(DATA_LAYOUT));
                let ty = aggregate.ty.element().unwrap_or(&part.ty).clone();
                aggregate.select_element(GimpleOperand::Literal(index), ty)
            }
        });
        if part.ty.is_aggregate() {
            return self.store_aggregate(&MemoryReference { ty: part.ty.clone(), ..reference }, value);
        }
        // The value has the type of a bit-field, which differs from the declared type.
        let ty = value.ty.to_unqualified().with_qualifiers(false, part.ty.is_volatile);
        let operand = self.lower_operand(value);
        self.emit_store(
            AssignmentTarget::Memory(MemoryReference { ty, ..reference }),
            Rvalue::Copy(operand),
            value.position,
        );
    }

    fn lower_assignment(&mut self, target: &Tree, source: &Tree, position: SourcePosition) -> GimpleOperand {
        if let TreeKind::Variable(id) = target.kind
            && let Some(&name) = self.registers.get(&id)
        {
            let value = self.lower_rvalue(source);
            let position = if matches!(value, Rvalue::Copy(_)) { position } else { source.position };
            return self.emit_store(AssignmentTarget::Register(name), value, position);
        }
        let (operand, reference) = (self.lower_operand(source), self.lower_reference(target));
        self.emit_store(AssignmentTarget::Memory(reference), Rvalue::Copy(operand), position)
    }

    fn lower_increment(
        &mut self,
        op: BinaryOp,
        postfix: bool,
        object: &Tree,
        amount: &Tree,
        position: SourcePosition,
    ) -> GimpleOperand {
        let (target, ty) = (self.lower_target(object), &object.ty);
        let old = if postfix {
            self.create_temporary(target.to_rvalue(), ty, position)
        } else {
            self.force_operand(target.to_rvalue(), ty, position)
        };
        let increment = self.lower_operand(amount);
        let value = if ty.is_pointer() {
            let bytes = increment.as_literal().map_or(0, Literal::to_bits) * if op == BinaryOp::Minus { -1 } else { 1 };
            Rvalue::Binary(BinaryOp::Plus, [old, GimpleOperand::Literal(Literal::from_integer(bytes, &amount.ty))])
        } else if ty.kind == amount.ty.kind {
            Rvalue::Binary(op, [old, increment])
        } else {
            let promoted = self.force_operand(Rvalue::Convert(old), &amount.ty, position);
            let sum = self.force_operand(Rvalue::Binary(op, [promoted, increment]), &amount.ty, position);
            let zero = GimpleOperand::Literal(Literal::from_integer(0, &amount.ty));
            if ty.is_bool() { Rvalue::Binary(BinaryOp::Ne, [sum, zero]) } else { Rvalue::Convert(sum) }
        };
        let new = self.emit_store(target, value, position);
        if postfix { old } else { new }
    }
}
