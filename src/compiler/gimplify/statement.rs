//! Lowers statements.

use super::builder::Gimplifier;
use crate::c::tree::{self, Tree, TreeKind};
use crate::c::{ConstantFolder, SourcePosition};
use crate::compiler::context::PassContext;
use crate::compiler::gimple::{GimpleBody, Terminator};

pub fn gimplify(context: PassContext, constant_folder: &mut ConstantFolder) -> GimpleBody {
    let mut gimplifier = Gimplifier::new(context, constant_folder);
    gimplifier.lower_statements(&context.function.body.statements);
    gimplifier.into_body()
}

impl Gimplifier<'_> {
    fn lower_statements(&mut self, statements: &[tree::GenericStatement]) {
        use tree::GenericStatementKind::*;
        for tree::GenericStatement { kind, position } in statements {
            match kind {
                Declare(variable) => self.lower_initializer(*variable, *position),
                Evaluate(expr) => self.lower_side_effects(expr),
                Block(block) => self.lower_statements(&block.statements),
                If { condition, then, otherwise } => {
                    let otherwise = (!otherwise.is_empty()).then_some(&otherwise[..]);
                    self.lower_if_else(condition, &then[..], otherwise, Self::lower_statements);
                }
                Branch { condition, then, otherwise } => self.lower_condition(condition, [then.0, otherwise.0]),
                Switch { index, cases, body } => self.lower_switch(index, cases, body, *position),
                Label(label) | Case(tree::CaseLabel { label, .. }) => self.start_block(label.0),
                Goto(label) => self.emit_jump(label.0, Some(*position)),
                Return(value) => {
                    let terminator = value.as_ref().map_or(Terminator::End, |value| self.lower_return(value));
                    self.finish_block(terminator, Some(*position));
                }
            }
        }
    }

    fn lower_switch(
        &mut self,
        index: &Tree,
        cases: &[tree::CaseLabel],
        body: &[tree::GenericStatement],
        position: SourcePosition,
    ) {
        let (index, end) = (self.lower_operand(index), self.create_block());
        let (values, mut targets): (_, Vec<_>) =
            cases.iter().filter_map(|case| Some((case.value?, case.label.0))).unzip();
        targets.push(cases.iter().find(|case| case.value.is_none()).map_or(end, |default| default.label.0));
        self.finish_block(Terminator::Switch(index, values, targets), Some(position));
        self.lower_statements(body);
        self.start_block(end);
    }

    fn lower_return(&mut self, value: &Tree) -> Terminator {
        match value.kind {
            _ if !value.ty.is_aggregate() => Terminator::Return(self.lower_operand(value)),
            TreeKind::Variable(id) if self.context.unit[id].storage.is_local() => {
                Terminator::ReturnAggregate(Box::new(self.lower_reference(value)))
            }
            _ => Terminator::ReturnAggregate(Box::new(self.copy_to_temporary(value))),
        }
    }
}
