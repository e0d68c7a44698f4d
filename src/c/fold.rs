//! The front end's constant folder: replaces constant subtrees by their values and collects warnings.

use super::tree::{ConstantAddress, GenericStatement, GenericStatementKind, TranslationUnit, Tree, TreeKind};
use super::{CompileError, Literal, SourcePosition};
use crate::arith::{BinaryOp, Derivation, Rounding};
use crate::types::Type;

#[derive(Default)]
pub struct ConstantFolder {
    pub warnings: Vec<CompileError>,
    pub derivation: Derivation,
}

impl ConstantFolder {
    pub fn fold_unit(&mut self, unit: &mut TranslationUnit) {
        for initializer in unit.variables.iter_mut().filter_map(|variable| variable.initializer.as_mut()) {
            initializer.visit_values(&mut |value| self.fold_expr(value));
        }
        for function in &mut unit.functions {
            self.fold_statements(&mut function.body.statements);
        }
    }

    fn fold_statements(&mut self, statements: &mut [GenericStatement]) {
        use GenericStatementKind::*;
        for statement in statements {
            match &mut statement.kind {
                Evaluate(expr) | Return(Some(expr)) | Branch { condition: expr, .. } => self.fold_expr(expr),
                Block(block) => self.fold_statements(&mut block.statements),
                If { condition, then, otherwise } => {
                    self.fold_expr(condition);
                    self.fold_statements(then);
                    self.fold_statements(otherwise);
                }
                Switch { index, body, .. } => {
                    self.fold_expr(index);
                    self.fold_statements(body);
                }
                Declare(_) | Case(_) | Label(_) | Goto(_) | Return(None) => {}
            }
        }
    }

    pub fn fold_expr(&mut self, expr: &mut Tree) {
        let Some((first, rest)) = expr.operands.split_first_mut() else { return };
        self.fold_expr(first);
        // Unevaluated operands are discarded before folding, so that they produce no warnings.
        match (&expr.kind, first.as_literal().map(|literal| literal.to_bits() != 0)) {
            (TreeKind::Conditional, Some(is_true)) => {
                *expr = expr.operands.swap_remove(if is_true { 1 } else { 2 });
                return self.fold_expr(expr);
            }
            (TreeKind::Binary(BinaryOp::AndIf), Some(is_true @ false))
            | (TreeKind::Binary(BinaryOp::OrIf), Some(is_true @ true)) => {
                return *expr = Tree::from_integer(is_true.into(), expr.ty.clone(), expr.position);
            }
            _ => rest.iter_mut().for_each(|operand| self.fold_expr(operand)),
        }
        let literal = |index: usize| expr.operands.get(index).and_then(Tree::as_literal);
        match self.fold_operation(&expr.kind, [literal(0), literal(1)], &expr.ty, expr.position) {
            Some(value) => *expr = Tree::from_literal(value, expr.ty.clone(), expr.position),
            None => simplify(expr),
        }
    }

    /// Folds one operation. `known` holds the operands that are constant.
    pub fn fold_operation(
        &mut self,
        kind: &TreeKind,
        known: [Option<Literal>; 2],
        ty: &Type,
        position: SourcePosition,
    ) -> Option<Literal> {
        let value = match (kind, known) {
            (TreeKind::Convert, [Some(operand), _]) => operand.convert(ty, &mut self.derivation),
            (TreeKind::Unary(op), [Some(operand), _]) => operand.fold_unary(*op, &mut self.derivation),
            (TreeKind::Binary(op), [left, Some(right)]) => {
                self.warnings.extend(check_right_operand(*op, right, ty).map(|message| position.make_error(message)));
                left?.fold_binary(*op, right, ty, &mut self.derivation)
            }
            _ => None,
        }?;
        if value.has_overflow() && !known.into_iter().flatten().any(Literal::has_overflow) {
            let message = format!("integer overflow in an expression of type `{ty}` results in {}", value.to_bits());
            self.warnings.push(position.make_error(message));
        }
        Some(value)
    }
}

/// Returns a warning if `right` is a zero divisor or an out-of-range shift count.
fn check_right_operand(op: BinaryOp, right: Literal, ty: &Type) -> Option<String> {
    let (right, bits) = (right.as_integer()?.value(), i128::from(ty.as_integer()?.ty.bits));
    match op {
        BinaryOp::Div(_) | BinaryOp::Mod(_) if right == 0 => Some("division by zero".to_owned()),
        BinaryOp::ShiftLeft | BinaryOp::ShiftRight if !(0..bits).contains(&right) => {
            Some(format!("the shift count {right} is out of range for `{ty}`"))
        }
        _ => None,
    }
}

/// Algebraic simplifications of non-constant expressions.
fn simplify(expr: &mut Tree) {
    match (&expr.kind, &mut expr.operands[..]) {
        (TreeKind::Binary(BinaryOp::Div(Rounding::Trunc) | BinaryOp::Mod(Rounding::Trunc)), _) => {
            narrow_division(expr);
        }
        // A member of a structure at a constant address, as in `offsetof`.
        (TreeKind::AddressOf, _) => {
            if let Some(ConstantAddress { variable: None, offset }) = expr.evaluate_address() {
                *expr = Tree::from_integer(offset, expr.ty.clone(), expr.position);
            }
        }
        (TreeKind::Convert, [inner]) if inner.ty.kind == expr.ty.kind => *expr = expr.operands.remove(0),
        (TreeKind::Convert, [inner]) if is_widening(inner) && inner.operands[0].ty.kind == expr.ty.kind => {
            *expr = inner.operands.remove(0);
        }
        _ => {}
    }
}

fn is_widening(expr: &Tree) -> bool {
    let bits = |expr: &Tree| expr.ty.as_integer().map(|integer| integer.ty.bits);
    expr.kind == TreeKind::Convert && bits(&expr.operands[0]).is_some_and(|from| Some(from) < bits(expr))
}

/// Performs the division of a promoted `unsigned char` or `unsigned short` in the narrow type, which needs a smaller
/// multiplier.
fn narrow_division(expr: &mut Tree) -> Option<()> {
    let [dividend, divisor] = &mut expr.operands[..] else { return None };
    let narrow = dividend.operands.first()?.ty.as_integer()?;
    let value = divisor.as_literal()?.to_bits();
    let is_small = !narrow.ty.signed && matches!(narrow.ty.bits, 8 | 16);
    if is_widening(dividend) && is_small && (2..=narrow.ty.mask() as i128).contains(&value) {
        let operands = [dividend.operands.remove(0), Tree::from_integer(value, narrow.into(), divisor.position)];
        let division = Tree::new(expr.kind.clone(), operands, narrow.into(), expr.position);
        *expr = Tree::new(TreeKind::Convert, [division], expr.ty.clone(), expr.position);
    }
    Some(())
}
