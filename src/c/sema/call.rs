//! Calls, `va_arg`, and the built-in functions that become operators.

use super::Sema;
use super::conversion::{cast, convert};
use super::operator::build_sequence;
use crate::arith::{BinaryOp, Rounding};
use crate::c::tree::{Tree, TreeKind};
use crate::c::{CompileError, SourcePosition};
use crate::types::{Integer, Rank, Type, TypeKind};

#[derive(Clone, Copy)]
pub enum BuiltinOperator {
    /// A GENERIC operator that has no C syntax.
    Binary(BinaryOp),
    /// Stores the result through a pointer, and yields whether it overflowed.
    Checked(BinaryOp),
}

impl BuiltinOperator {
    pub fn from_name(name: &str) -> Option<BuiltinOperator> {
        use BuiltinOperator::{Binary, Checked};
        Some(match name.strip_prefix("__builtin_")? {
            "floor_div" => Binary(BinaryOp::Div(Rounding::Floor)),
            "ceil_div" => Binary(BinaryOp::Div(Rounding::Ceil)),
            "round_div" => Binary(BinaryOp::Div(Rounding::Round)),
            "exact_div" => Binary(BinaryOp::Div(Rounding::Exact)),
            "floor_mod" => Binary(BinaryOp::Mod(Rounding::Floor)),
            "ceil_mod" => Binary(BinaryOp::Mod(Rounding::Ceil)),
            "round_mod" => Binary(BinaryOp::Mod(Rounding::Round)),
            "min" => Binary(BinaryOp::Min),
            "max" => Binary(BinaryOp::Max),
            "add_overflow" => Checked(BinaryOp::Plus),
            "sub_overflow" => Checked(BinaryOp::Minus),
            "mul_overflow" => Checked(BinaryOp::Mult),
            _ => return None,
        })
    }
}

impl Sema<'_> {
    pub(super) fn build_call(
        &mut self,
        callee: Tree,
        arguments: Vec<Tree>,
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        let Some(signature) = callee.ty.pointee().and_then(Type::as_function).cloned() else {
            return position.reject(format!("a value of type `{}` cannot be called", callee.ty));
        };
        let name = callee
            .as_variable_address()
            .map_or("the function pointer".to_owned(), |id| format!("`{}`", self.unit[id].name));
        let (parameters, found) = (signature.parameters.as_deref().unwrap_or_default(), arguments.len());
        let accepts_more = signature.is_variadic || signature.parameters.is_none();
        let result = self.complete_type(&signature.result);
        if found < parameters.len() || (found > parameters.len() && !accepts_more) {
            let expected = format!("{}{}", if accepts_more { "at least " } else { "" }, parameters.len());
            return position.reject(format!("wrong number of arguments to {name}: expected {expected}, found {found}"));
        } else if result.size().is_none() && !result.is_void() {
            return position.reject(format!("{name} returns the incomplete type `{result}`"));
        } else if name == "`__builtin_va_start`" && !self.body.is_variadic {
            return position.reject("`va_start` is used in a function without `...`");
        } else if signature.parameters.is_none() && (name.ends_with("printf`") || name.ends_with("scanf`")) {
            return position.reject_unsupported("calling a variadic function that is declared with `()`");
        }
        let mut operands = vec![callee];
        for (index, argument) in arguments.into_iter().enumerate() {
            let position = argument.position;
            operands.push(match parameters.get(index) {
                Some(ty) => self.convert_for_assignment(argument, &self.complete_type(ty), position)?,
                None => {
                    let promoted = self.get_argument_type(&argument.ty);
                    convert(argument, &promoted, position)
                }
            });
        }
        Ok(Tree::new(TreeKind::Call, operands, result, position))
    }

    /// The default argument promotions, which apply where there is no parameter type.
    fn get_argument_type(&self, ty: &Type) -> Type {
        match (&ty.kind, self.find_common_type(ty, ty).and_then(|promoted| promoted.as_integer())) {
            (TypeKind::Real(_), _) => Type::new(TypeKind::Real(64)),
            (_, Some(promoted)) => Integer::new(promoted.rank, promoted.ty.signed, self.layout).into(),
            _ => ty.to_unqualified(),
        }
    }

    pub(super) fn build_va_arg(
        &mut self,
        list: Tree,
        ty: Type,
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        let list_type = self.build_pointer_type(Integer::plain_char(self.layout).into());
        let promoted = self.get_argument_type(&ty);
        if !list.is_lvalue() || list.ty != list_type {
            return list.position.reject("the first argument of `va_arg` must be a `va_list`");
        } else if ty.size().is_none() || ty.element().is_some() {
            return position.reject(format!("`va_arg` cannot read a value of type `{ty}`"));
        } else if promoted.kind != ty.kind {
            return position.reject(format!("`{ty}` is promoted when passed through `...`; read it as `{promoted}`"));
        }
        Ok(Tree::new(TreeKind::VaArg, [self.build_address(list, list_type, position)], promoted, position))
    }

    pub(super) fn build_builtin_operator(
        &mut self,
        operator: BuiltinOperator,
        arguments: Vec<Tree>,
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        let mut arguments = arguments.into_iter();
        match (operator, [(); 4].map(|()| arguments.next())) {
            (BuiltinOperator::Binary(op), [Some(left), Some(right), None, None]) => {
                self.build_binary(op, left, right, position)
            }
            (BuiltinOperator::Checked(op), [Some(left), Some(right), Some(pointer), None]) => {
                self.build_checked_operation(op, [left, right], pointer, position)
            }
            (BuiltinOperator::Binary(_), _) => position.reject("this built-in function takes 2 arguments"),
            (BuiltinOperator::Checked(_), _) => position.reject("this built-in function takes 3 arguments"),
        }
    }

    /// Builds `exact = left op right, (*pointer = exact) != exact`, where `exact` is twice as wide as `int`.
    fn build_checked_operation(
        &mut self,
        op: BinaryOp,
        operands: [Tree; 2],
        pointer: Tree,
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        let target = self.build_dereference(pointer, position)?;
        let [Some(left), Some(right), Some(result)] =
            [&operands[0], &operands[1], &target].map(|tree| tree.ty.as_integer())
        else {
            return position.reject("the operands and the result of a checked operation must be integers");
        };
        if [left, right, result].iter().any(|integer| integer.ty.bits > self.layout.int_bits) {
            return position.reject_unsupported("overflow checks on types that are wider than `int`");
        }
        // Only the product of two unsigned operands can exceed the signed range.
        let signed = op != BinaryOp::Mult || left.ty.signed || right.ty.signed;
        let wide = Type::from(Integer::new(Rank::LongLong, signed, self.layout));
        let [left, right] = operands.map(|operand| convert(operand, &wide, position));
        let (mut saves, exact) = (Vec::new(), self.build_binary(op, left, right, position)?);
        let exact = self.save_value(exact, &mut saves);
        let stored = self.build_assignment(target, exact.clone(), position)?;
        let differs =
            Tree::new(TreeKind::Binary(BinaryOp::Ne), [cast(stored, &wide, position), exact], Type::BOOL, position);
        Ok(build_sequence(saves, differs))
    }
}
