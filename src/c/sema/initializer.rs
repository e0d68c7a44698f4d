//! Initializers, with designators and brace elision.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::derived_type::build_array_type;
use super::string::concatenate_literals;
use super::{AnalyzeExpression, Sema};
use crate::c::ast::{AstExpr, AstExprKind, AstInitializer, Designator, InitializerItem};
use crate::c::compatibility::are_compatible_unqualified;
use crate::c::tree::{ElementInitializer, Initializer, Storage, Tree, TreeKind, VariableId};
use crate::c::{CompileError, SourcePosition};
use crate::types::{Field, Type, TypeKind};

/// Each scalar's initializer is reached by a path of at most this many elements and members.
const MAX_PATH_LENGTH: usize = 256;

/// An element or member of `aggregate`. A list of these, outermost first, is C's "current object".
struct PathStep {
    aggregate: Type,
    index: u32,
    /// `None` for an array element.
    field: Option<Rc<Field>>,
    ty: Type,
}

impl<'a> Sema<'a> {
    pub(super) fn initialize_variable(
        &mut self,
        id: VariableId,
        syntax: &AstInitializer<'a>,
        position: SourcePosition,
    ) -> Result<(), CompileError> {
        if self.unit[id].initializer.is_some() {
            return position.reject(format!("`{}` is defined twice", self.unit[id].name));
        }
        let (mut ty, is_static) = (self.complete_type(&self.unit[id].ty), !self.unit[id].storage.is_local());
        if ty.size().is_none() && ty.element().is_none() {
            return position.reject(format!("cannot initialize an object of the incomplete type `{ty}`"));
        }
        let mut initializer = InitializerAnalyzer { sema: self, is_static, depth: 0 }.analyze_object(&ty, syntax)?;
        if let TypeKind::Array(element, None) = &ty.kind {
            ty = build_array_type(Type::clone(element), Some(count_elements(&initializer).into()), position)?;
        }
        if is_static {
            self.fold_static_initializer(&mut initializer)?;
        }
        let variable = &mut self.unit.variables[id.0];
        (variable.ty, variable.initializer) = (ty, Some(initializer));
        Ok(())
    }

    pub(super) fn build_compound_literal(
        &mut self,
        ty: Type,
        syntax: &AstInitializer<'a>,
        position: SourcePosition,
    ) -> Result<Tree, CompileError> {
        let storage = if self.body.name.is_some() { Storage::Automatic } else { Storage::Static };
        let id = self.add_numbered_variable("literal", ty, storage, position);
        self.initialize_variable(id, syntax, position)?;
        self.unit.variables[id.0].is_address_taken = true;
        if storage == Storage::Static {
            return Ok(self.build_variable_reference(id, position));
        }
        self.body.add_local(id);
        Ok(Tree::new(TreeKind::CompoundLiteral(id), [], self.unit[id].ty.clone(), position))
    }

    fn fold_static_initializer(&mut self, initializer: &mut Initializer) -> Result<(), CompileError> {
        let mut first_variable_position = None;
        initializer.visit_values(&mut |value| {
            self.substitute_const_variables(value);
            self.constant_folder.fold_expr(value);
            let variable = value.evaluate_address().and_then(|address| address.variable);
            if value.as_literal().is_none() && variable.is_none_or(|id| self.unit[id].storage.is_local()) {
                first_variable_position.get_or_insert(value.position);
            }
        });
        first_variable_position.map_or(Ok(()), |position: SourcePosition| {
            position.reject_unrecognized("the initializer of a static variable must be a constant")
        })
    }

    /// GNU extension: a static initializer may read a `const` variable.
    fn substitute_const_variables(&mut self, expr: &mut Tree) {
        match expr.kind {
            TreeKind::Variable(id) if expr.ty.is_const && !expr.ty.is_volatile => {
                let Some(Initializer::Value(value)) = &self.unit[id].initializer else { return };
                let mut value = value.clone();
                self.constant_folder.fold_expr(&mut value);
                if let Some(literal) = value.as_literal() {
                    *expr = Tree::from_literal(literal, expr.ty.to_unqualified(), expr.position);
                }
            }
            _ if expr.as_variable_address().is_some() => {}
            _ => expr.operands.iter_mut().for_each(|operand| self.substitute_const_variables(operand)),
        }
    }
}

struct InitializerAnalyzer<'s, 'a> {
    sema: &'s mut Sema<'a>,
    is_static: bool,
    /// The total length of the paths in the enclosing lists.
    depth: usize,
}

impl<'a> InitializerAnalyzer<'_, 'a> {
    /// Analyzes the complete initializer of an object of type `ty`.
    fn analyze_object(&mut self, ty: &Type, syntax: &AstInitializer<'a>) -> Result<Initializer, CompileError> {
        match syntax {
            AstInitializer::Value(expr) if let Some(parts) = as_string_initializer(ty, expr) => {
                self.analyze_string(ty, parts, expr.position)
            }
            AstInitializer::Value(expr) if ty.element().is_some() => {
                expr.position.reject("an array initializer must be enclosed in braces")
            }
            AstInitializer::Value(expr) => {
                let value = self.sema.analyze_expression(expr)?;
                self.convert_value(value, ty)
            }
            AstInitializer::Braced(position, items) => match &items[..] {
                [InitializerItem { designators, value }] if designators.is_empty() && is_whole_value(ty, value) => {
                    self.analyze_object(ty, value)
                }
                _ if ty.is_aggregate() => self.analyze_list(ty, items),
                _ => position.reject(format!("the scalar type `{ty}` takes exactly one initializer")),
            },
        }
    }

    fn convert_value(&mut self, value: Tree, ty: &Type) -> Result<Initializer, CompileError> {
        let position = value.position;
        let value = self.sema.convert_to_value(value)?;
        self.sema.convert_for_assignment(value, ty, position).map(Initializer::Value)
    }

    fn analyze_string(
        &mut self,
        ty: &Type,
        parts: &[&str],
        position: SourcePosition,
    ) -> Result<Initializer, CompileError> {
        let mut bytes = concatenate_literals(parts, position)?;
        let capacity = ty.size().map_or(usize::MAX, |size| size as usize);
        if bytes.len() > capacity {
            return position.reject(format!("the string initializer is too long for `{ty}`"));
        } else if !self.is_static {
            return self.sema.build_string_literal(bytes, position).map(Initializer::Value);
        }
        bytes.extend((bytes.len() < capacity).then_some(0));
        Ok(Initializer::String(bytes))
    }

    fn analyze_list(&mut self, ty: &Type, items: &[InitializerItem<'a>]) -> Result<Initializer, CompileError> {
        let (mut list, mut path) = (Initializer::List(BTreeMap::new()), Vec::new());
        for InitializerItem { designators, value } in items {
            let position = value.position();
            match &designators[..] {
                [] => self.advance_path(&mut path, ty, position)?,
                _ => path = self.resolve_designators(ty, designators)?,
            }
            let element = self.analyze_item(&mut path, ty, value)?;
            self.store_element(&mut list, &path, element, position)?;
        }
        Ok(list)
    }

    /// Moves `path` to the next subobject of `root` in order.
    fn advance_path(
        &self,
        path: &mut Vec<PathStep>,
        root: &Type,
        position: SourcePosition,
    ) -> Result<(), CompileError> {
        let mut next = if path.is_empty() { self.find_step(root, 0) } else { None };
        while next.is_none()
            && let Some(last) = path.pop()
        {
            next = self.find_step(&last.aggregate, last.index + 1).filter(|_| !self.is_union(&last.aggregate));
        }
        let step = next.ok_or_else(|| position.make_error(format!("too many initializers for `{root}`")))?;
        self.push_step(path, step, position)
    }

    fn resolve_designators(
        &mut self,
        root: &Type,
        designators: &[Designator<'a>],
    ) -> Result<Vec<PathStep>, CompileError> {
        let mut path: Vec<PathStep> = Vec::new();
        for designator in designators {
            match designator {
                Designator::Index(expr) => {
                    let (ty, index) = (get_current_type(&path, root), self.sema.require_constant(expr)?);
                    let valid_index = i32::try_from(index).ok().filter(|&index| index >= 0 && ty.element().is_some());
                    let Some(step) = valid_index.and_then(|index| self.find_step(ty, index as u32)) else {
                        return expr.position.reject(format!("`{ty}` has no element {index}"));
                    };
                    self.push_step(&mut path, step, expr.position)?;
                }
                // The member may be inside anonymous members, each of which is one more step.
                Designator::Member(name) => loop {
                    let ty = get_current_type(&path, root);
                    let (index, _) = self.sema.find_member(ty, name)?;
                    let Some(step) = self.find_step(ty, index as u32) else { break };
                    let is_named = step.field.as_ref().is_some_and(|field| field.name.is_some());
                    self.push_step(&mut path, step, name.position)?;
                    if is_named {
                        break;
                    }
                },
            }
        }
        Ok(path)
    }

    /// Where braces are elided, extends `path` to the first subobject that `syntax` can initialize.
    fn analyze_item(
        &mut self,
        path: &mut Vec<PathStep>,
        root: &Type,
        syntax: &AstInitializer<'a>,
    ) -> Result<Initializer, CompileError> {
        let value = match syntax {
            AstInitializer::Value(expr) if !matches!(expr.kind, AstExprKind::String(_)) => {
                Some(self.sema.analyze_expression(expr)?)
            }
            _ => None,
        };
        let accepts_item = |ty: &Type| match &value {
            Some(value) => {
                !ty.is_aggregate() || (ty.as_record().is_some() && are_compatible_unqualified(ty, &value.ty))
            }
            None => matches!(syntax, AstInitializer::Braced(..)) || is_whole_value(ty, syntax),
        };
        while !accepts_item(get_current_type(path, root)) {
            let Some(step) = self.find_step(get_current_type(path, root), 0) else {
                return syntax.position().reject_unsupported("omitting the braces of an empty structure");
            };
            self.push_step(path, step, syntax.position())?;
        }
        self.depth += path.len();
        let element = match value {
            Some(value) => self.convert_value(value, get_current_type(path, root)),
            None => self.analyze_object(get_current_type(path, root), syntax),
        };
        self.depth -= path.len();
        element
    }

    fn store_element(
        &self,
        mut target: &mut Initializer,
        path: &[PathStep],
        element: Initializer,
        position: SourcePosition,
    ) -> Result<(), CompileError> {
        for step in path {
            let Initializer::List(elements) = target else {
                return position.reject_unsupported("overriding a part of a string or structure initializer");
            };
            if self.is_union(&step.aggregate) {
                elements.retain(|&index, _| index == step.index);
            }
            let make_empty =
                || ElementInitializer { field: step.field.clone(), value: Initializer::List(BTreeMap::new()) };
            target = &mut elements.entry(step.index).or_insert_with(make_empty).value;
        }
        *target = element;
        Ok(())
    }

    fn push_step(
        &self,
        path: &mut Vec<PathStep>,
        step: PathStep,
        position: SourcePosition,
    ) -> Result<(), CompileError> {
        if step.ty.size().is_none() {
            return position.reject_unsupported("initializing a flexible array member");
        } else if self.depth + path.len() == MAX_PATH_LENGTH {
            return position.reject_unsupported(&format!("initializers nested more than {MAX_PATH_LENGTH} deep"));
        }
        path.push(step);
        Ok(())
    }

    /// Returns `None` if `aggregate` has no element or field `index`.
    fn find_step(&self, aggregate: &Type, index: u32) -> Option<PathStep> {
        let (field, ty) = match &aggregate.kind {
            TypeKind::Array(element, length) => {
                length.is_none_or(|length| index < length).then(|| (None, Type::clone(element)))?
            }
            _ => {
                let field = self.sema.unit.records.find_layout(aggregate)?.fields.get(index as usize)?;
                (Some(field.clone()), self.sema.get_member_type(field))
            }
        };
        Some(PathStep { aggregate: aggregate.clone(), index, field, ty })
    }

    fn is_union(&self, ty: &Type) -> bool {
        self.sema.unit.records.find_record(ty).is_some_and(|record| record.is_union)
    }
}

fn get_current_type<'t>(path: &'t [PathStep], root: &'t Type) -> &'t Type {
    path.last().map_or(root, |step| &step.ty)
}

/// Returns the length that `initializer` gives to an array without one.
fn count_elements(initializer: &Initializer) -> u32 {
    match initializer {
        Initializer::Value(string) => string.ty.size().unwrap_or(0),
        Initializer::String(bytes) => bytes.len() as u32,
        Initializer::List(elements) => elements.last_key_value().map_or(0, |(index, _)| index + 1),
    }
}

/// Whether `syntax` initializes all of `ty` and not its first part: a scalar, or a character array from a string.
fn is_whole_value(ty: &Type, syntax: &AstInitializer) -> bool {
    !ty.is_aggregate() || matches!(syntax, AstInitializer::Value(expr) if as_string_initializer(ty, expr).is_some())
}

/// Returns the string literal `expr`, if `ty` is a character array.
fn as_string_initializer<'i>(ty: &Type, expr: &'i AstExpr) -> Option<&'i [&'i str]> {
    match &expr.kind {
        AstExprKind::String(parts) if ty.element()?.as_integer()?.ty.bits == 8 => Some(parts),
        _ => None,
    }
}
