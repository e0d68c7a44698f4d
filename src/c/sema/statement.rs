//! Function bodies. Loops, `break` and `continue` are lowered to labels and gotos.

use rustc_hash::{FxHashMap, FxHashSet};

use super::declaration::FunctionDefinition;
use super::function_state::{FunctionState, SwitchState, push_label};
use super::scope::{Binding, ScopeKey};
use super::specifier::ParameterDecl;
use super::{AnalyzeExpression, Sema};
use crate::c::tree::{
    BindExpr, CaseLabel, FunctionDecl, GenericStatement, GenericStatementKind, Storage, Tree, VariableId,
};
use crate::c::{CompileError, Literal, SourcePosition, ast};
use crate::types::Type;

impl<'a> Sema<'a> {
    pub(super) fn define_function(&mut self, definition: FunctionDefinition<'_, 'a>) -> Result<(), CompileError> {
        let FunctionDefinition { name, function, parameters, block } = definition;
        let (signature, is_public) =
            (self.unit[function].ty.as_function(), self.unit[function].storage != Storage::Static);
        let result = signature.map_or(Type::VOID, |signature| self.complete_type(&signature.result));
        let is_variadic = signature.is_some_and(|signature| signature.is_variadic);
        if result.size().is_none() && !result.is_void() {
            return block.open.reject(format!("`{name}` returns the incomplete type `{result}`"));
        }
        self.body =
            FunctionState { name: Some(name), result: Some(result.clone()), is_variadic, ..FunctionState::default() };
        let body = self.build_scope(block.open, |sema, out| {
            for &ParameterDecl { name, variable } in &parameters {
                sema.check_variable_size(variable)?;
                if let Some(name) = name {
                    sema.scopes.declare(ScopeKey::Name(name), Binding::Variable(variable), block.open)?;
                }
            }
            block.statements.iter().try_for_each(|statement| sema.analyze_statement(statement, out))?;
            let returns = matches!(out.last(), Some(GenericStatement { kind: GenericStatementKind::Return(_), .. }));
            if name == "main" && result == Type::int(sema.layout) && !returns {
                let zero = Tree::from_integer(0, result.clone(), block.close);
                out.push(GenericStatement { kind: GenericStatementKind::Return(Some(zero)), position: block.close });
            }
            Ok(())
        })?;

        let FunctionState { variables, mut statics_used, labels, named_labels, .. } = std::mem::take(&mut self.body);
        let undefined = named_labels.iter().filter(|(_, label)| !label.is_defined);
        if let Some((name, label)) = undefined.min_by_key(|(_, label)| label.first_reference) {
            return label.first_reference.reject(format!("the label `{name}` is not defined"));
        }
        let parameters: Vec<VariableId> = parameters.iter().map(|parameter| parameter.variable).collect();
        self.make_names_unique(statics_used.iter().chain(&parameters).chain(&variables));
        variables.iter().for_each(|local| _ = statics_used.remove(local));
        self.unit.functions.push(FunctionDecl {
            name: name.to_owned(),
            result,
            is_public,
            parameters,
            variables,
            referenced_globals: statics_used.into_iter().collect(),
            labels,
            body,
            close: block.close,
        });
        Ok(())
    }

    /// Renames shadowing locals, because dumps do not show scopes. Static variables keep their symbols.
    fn make_names_unique<'v>(&mut self, variables: impl Iterator<Item = &'v VariableId>) {
        let mut uses: FxHashMap<String, usize> = FxHashMap::default();
        let (locals, statics): (Vec<VariableId>, Vec<_>) = variables.partition(|&&id| self.unit[id].storage.is_local());
        uses.extend(statics.into_iter().map(|id| (self.unit[id].name.clone(), 0)));
        for id in locals {
            let name = &mut self.unit.variables[id.0].name;
            let stem = name.clone();
            // A name such as `_2` would read as an anonymous SSA name.
            while uses.contains_key(name) || name.strip_prefix('_').is_some_and(|rest| rest.parse::<u32>().is_ok()) {
                let count = uses.entry(stem.clone()).and_modify(|count| *count += 1).or_insert(1);
                *name = format!("{stem}.{count}");
            }
            uses.insert(name.clone(), 0);
        }
    }

    fn build_scope(
        &mut self,
        open: SourcePosition,
        fill: impl FnOnce(&mut Self, &mut Vec<GenericStatement>) -> Result<(), CompileError>,
    ) -> Result<BindExpr, CompileError> {
        let (outer, mut statements) = (std::mem::take(&mut self.body.block_variables), Vec::new());
        self.scopes.push_scope();
        fill(self, &mut statements)?;
        self.scopes.pop_scope();
        Ok(BindExpr { open, variables: std::mem::replace(&mut self.body.block_variables, outer), statements })
    }

    /// A block without declarations is flattened into `out`.
    fn build_inner_scope(
        &mut self,
        position: SourcePosition,
        out: &mut Vec<GenericStatement>,
        fill: impl FnOnce(&mut Self, &mut Vec<GenericStatement>) -> Result<(), CompileError>,
    ) -> Result<(), CompileError> {
        match self.build_scope(position, fill)? {
            block if block.variables.is_empty() => out.extend(block.statements),
            block => out.push(GenericStatement { kind: GenericStatementKind::Block(block), position }),
        }
        Ok(())
    }

    fn analyze_substatement(
        &mut self,
        statement: Option<&ast::AstStatement<'a>>,
    ) -> Result<Vec<GenericStatement>, CompileError> {
        let mut out = Vec::new();
        statement.map_or(Ok(()), |statement| self.analyze_statement(statement, &mut out))?;
        Ok(out)
    }

    fn analyze_condition(&mut self, condition: &ast::AstExpr<'a>) -> Result<Tree, CompileError> {
        self.analyze_value(condition).and_then(|value| self.convert_to_truth_value(value))
    }

    fn analyze_statement(
        &mut self,
        statement: &ast::AstStatement<'a>,
        out: &mut Vec<GenericStatement>,
    ) -> Result<(), CompileError> {
        use ast::AstStatementKind::*;
        let position = statement.position;
        let kind = match &statement.kind {
            Declaration(declaration) => return self.analyze_declaration(declaration, out).map(drop),
            Expression(expr) => return self.analyze_expression_statement(expr.as_ref(), out),
            Block(block) => {
                let statements = &block.statements;
                return self.build_inner_scope(position, out, |sema, out| {
                    statements.iter().try_for_each(|statement| sema.analyze_statement(statement, out))
                });
            }
            Loop(parts) => {
                return self.build_inner_scope(position, out, |sema, out| sema.analyze_loop(parts, position, out));
            }
            Switch(index, body) => return self.analyze_switch(index, body, position, out),
            Labeled(label, inner) => {
                out.push(GenericStatement { kind: self.analyze_label(label, position)?, position });
                return inner.as_ref().map_or(Ok(()), |inner| self.analyze_statement(inner, out));
            }
            Return(value) => return self.analyze_return(value.as_ref(), position, out),
            If { condition, then, otherwise } => GenericStatementKind::If {
                condition: self.analyze_condition(condition)?,
                then: self.analyze_substatement(Some(then))?,
                otherwise: self.analyze_substatement(otherwise.as_deref())?,
            },
            Goto(name) => GenericStatementKind::Goto(self.body.get_named_label(name, position).label),
            Break | Continue => {
                let FunctionState { breaks, continues, labels, .. } = &mut self.body;
                let targets = if matches!(statement.kind, Break) { breaks } else { continues };
                let target = targets
                    .last_mut()
                    .ok_or_else(|| position.make_error("`break` or `continue` is not inside a loop"))?;
                GenericStatementKind::Goto(*target.get_or_insert_with(|| push_label(labels, None)))
            }
        };
        out.push(GenericStatement { kind, position });
        Ok(())
    }

    fn analyze_expression_statement(
        &mut self,
        expr: Option<&ast::AstExpr<'a>>,
        out: &mut Vec<GenericStatement>,
    ) -> Result<(), CompileError> {
        if let Some(expr) = expr {
            out.push(GenericStatement {
                kind: GenericStatementKind::Evaluate(self.analyze_value_or_void(expr)?),
                position: expr.position,
            });
        }
        Ok(())
    }

    fn analyze_return(
        &mut self,
        value: Option<&ast::AstExpr<'a>>,
        position: SourcePosition,
        out: &mut Vec<GenericStatement>,
    ) -> Result<(), CompileError> {
        let result = self.body.result.clone().unwrap_or(Type::VOID);
        let position = value.map_or(position, |value| value.position);
        let value = match (value, result.is_void()) {
            (None, true) => None,
            (None, false) => {
                return position.reject(format!("`return` without a value in a function that returns `{result}`"));
            }
            (Some(value), true) => {
                let value = self.analyze_value_or_void(value)?;
                if !value.ty.is_void() {
                    return position.reject("`return` with a value in a function that returns `void`");
                }
                out.push(GenericStatement { kind: GenericStatementKind::Evaluate(value), position });
                None
            }
            (Some(value), false) => Some(
                self.analyze_value(value).and_then(|value| self.convert_for_assignment(value, &result, position))?,
            ),
        };
        out.push(GenericStatement { kind: GenericStatementKind::Return(value), position });
        Ok(())
    }

    /// As in GCC, the test follows the body, so that each iteration executes one jump.
    fn analyze_loop(
        &mut self,
        parts: &ast::LoopStatement<'a>,
        position: SourcePosition,
        out: &mut Vec<GenericStatement>,
    ) -> Result<(), CompileError> {
        let make_statement = |kind| GenericStatement { kind, position };
        out.extend(self.analyze_substatement(parts.initializer.as_ref())?);
        let condition = parts.condition.as_ref().map(|condition| self.analyze_condition(condition)).transpose()?;
        let top = self.body.create_label();
        let test = (parts.is_pre_test && condition.is_some()).then(|| self.body.create_label());
        let end = condition.is_some().then(|| self.body.create_label());

        out.extend(test.map(GenericStatementKind::Goto).map(make_statement));
        out.push(make_statement(GenericStatementKind::Label(top)));
        self.body.breaks.push(end);
        self.body.continues.push(None);
        self.analyze_statement(&parts.body, out)?;
        out.extend(self.body.continues.pop().flatten().map(GenericStatementKind::Label).map(make_statement));
        self.analyze_expression_statement(parts.step.as_ref(), out)?;
        out.extend(test.map(GenericStatementKind::Label).map(make_statement));
        out.push(match condition.zip(end) {
            Some((condition, otherwise)) => GenericStatement {
                position: condition.position,
                kind: GenericStatementKind::Branch { condition, then: top, otherwise },
            },
            None => make_statement(GenericStatementKind::Goto(top)),
        });
        out.extend(self.body.breaks.pop().flatten().map(GenericStatementKind::Label).map(make_statement));
        Ok(())
    }

    fn analyze_switch(
        &mut self,
        index: &ast::AstExpr<'a>,
        body: &ast::AstStatement<'a>,
        position: SourcePosition,
        out: &mut Vec<GenericStatement>,
    ) -> Result<(), CompileError> {
        let index = self.analyze_value(index).map(|value| self.promote(value, position))?;
        if index.ty.as_integer().is_none() {
            return index.position.reject(format!("the `switch` expression must be an integer, not `{}`", index.ty));
        }
        self.body.switches.push(SwitchState { ty: index.ty.clone(), cases: Vec::new(), seen: FxHashSet::default() });
        self.body.breaks.push(None);
        let body = self.analyze_substatement(Some(body))?;
        let cases = self.body.switches.pop().map(|switch| switch.cases).unwrap_or_default();
        out.push(GenericStatement { kind: GenericStatementKind::Switch { index, cases, body }, position });
        out.extend(
            self.body
                .breaks
                .pop()
                .flatten()
                .map(|end| GenericStatement { kind: GenericStatementKind::Label(end), position }),
        );
        Ok(())
    }

    fn analyze_label(
        &mut self,
        label: &ast::AstLabel<'a>,
        position: SourcePosition,
    ) -> Result<GenericStatementKind, CompileError> {
        let value = match label {
            ast::AstLabel::Named(name) => {
                let named = self.body.get_named_label(name, position);
                return match std::mem::replace(&mut named.is_defined, true) {
                    true => position.reject(format!("the label `{name}` is defined twice")),
                    false => Ok(GenericStatementKind::Label(named.label)),
                };
            }
            ast::AstLabel::Case(value) => Some(self.require_constant(value)?),
            ast::AstLabel::Default => None,
        };
        let label = self.body.create_label();
        let Some(switch) = self.body.switches.last_mut() else {
            return position.reject("`case` or `default` label is not inside a `switch`");
        };
        let case = CaseLabel { value: value.map(|value| Literal::from_integer(value, &switch.ty)), label };
        if !switch.seen.insert(case.value) {
            return position.reject("duplicate `case` or `default` label");
        }
        switch.cases.push(case);
        Ok(GenericStatementKind::Case(case))
    }
}
