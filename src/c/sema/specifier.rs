//! Resolves declaration specifiers and declarators to types. They are mutually recursive through members and
//! parameters.

use super::derived_type::{build_array_type, build_field, build_function_type, check_object_size};
use super::keyword_type::{StorageSpecifier, apply_qualifiers, find_storage_class, resolve_keyword_type};
use super::scope::{Binding, ScopeKey};
use super::{AnalyzeExpression, Sema};
use crate::c::ast::{
    AstExpr, CompoundSpecifier, DeclaratorPart, Enumeration, MemberDeclaration, RecordSpecifier, Specifiers,
    StaticAssertion, TypeName,
};
use crate::c::layout::RecordLayout;
use crate::c::token::{CToken, CTokenKind};
use crate::c::tree::{Storage, VariableId};
use crate::c::{CompileError, SourcePosition};
use crate::types::{Field, FunctionType, Integer, Rank, Type};

/// The name in dumps of a structure or union that has neither a tag nor a typedef.
const ANONYMOUS_RECORD_NAME: &str = "anonymous";

pub struct ParameterDecl<'a> {
    pub name: Option<&'a str>,
    pub variable: VariableId,
}

impl<'a> Sema<'a> {
    /// Resolves the type name in a cast or `sizeof`.
    pub(super) fn resolve_type_name(&mut self, name: &TypeName<'a>) -> Result<Type, CompileError> {
        if name.declarator.name.is_some() || find_storage_class(&name.specifiers)?.is_some() {
            return name.specifiers.position.reject("a type name cannot have an identifier or a storage class");
        }
        let base = self.resolve_base_type(&name.specifiers, None)?;
        self.derive_type(base, &name.declarator.parts, name.declarator.position)
    }

    /// `typedef_name` names a record without a tag.
    pub(super) fn resolve_base_type(
        &mut self,
        specifiers: &Specifiers<'a>,
        typedef_name: Option<&str>,
    ) -> Result<Type, CompileError> {
        let position = specifiers.position;
        let tokens: Vec<&CToken> = specifiers.tokens.iter().filter(|word| word.is_type_specifier()).collect();
        let ty = match (&tokens[..], &specifiers.compound_types[..]) {
            ([], []) => {
                self.warn(position, "the type defaults to `int`".to_owned());
                Type::int(self.layout)
            }
            ([], [CompoundSpecifier::Enumeration(enumeration)]) => self.resolve_enumeration(enumeration, position)?,
            ([], [CompoundSpecifier::Record(record)]) => self.resolve_record(record, typedef_name)?,
            ([], [CompoundSpecifier::TypeOfType(name)]) => self.resolve_type_name(name)?,
            ([], [CompoundSpecifier::TypeOfExpression(expr)]) => match self.analyze_expression(expr)? {
                value if value.is_bit_field() => return position.reject("`typeof` applied to a bit-field"),
                value => value.ty,
            },
            ([name], []) if name.kind == CTokenKind::TypedefName => match self.scopes.find(ScopeKey::Name(name.text)) {
                Some(Binding::Type(ty)) => ty.clone(),
                _ => return name.position.reject_unsupported("this form of shadowing a typedef name"),
            },
            (keywords, []) => {
                resolve_keyword_type(keywords.iter().map(|word| word.text).collect(), position, self.layout)?
            }
            _ => return position.reject("more than one type in the declaration specifiers; is a `;` missing?"),
        };
        Ok(apply_qualifiers(self.complete_type(&ty), &specifiers.tokens))
    }

    /// As in GCC, an enumeration is an `unsigned int` unless one of its values is negative.
    fn resolve_enumeration(
        &mut self,
        enumeration: &Enumeration<'a>,
        position: SourcePosition,
    ) -> Result<Type, CompileError> {
        if let (Some(tag), []) = (enumeration.tag, &enumeration.enumerators[..]) {
            return match self.scopes.find(ScopeKey::Tag(tag.text)) {
                Some(Binding::Type(ty)) if ty.as_record().is_none() => Ok(ty.clone()),
                _ => tag.position.reject_unrecognized(format!("`enum {}` is not defined", tag.text)),
            };
        }
        let (mut next, mut min, mut max) = (0, 0, 0);
        for (name, spelling) in &enumeration.enumerators {
            let value = spelling.as_ref().map_or(Ok(next), |expr| self.require_constant(expr))?;
            (next, min, max) = (value + 1, value.min(min), value.max(max));
            let ty = Integer::new(Rank::Int, min < 0, self.layout).ty;
            if [min, max].into_iter().any(|bound| ty.extend(bound as u128) != bound) {
                return name.position.reject_unsupported("enumerations that are wider than `int`");
            }
            self.scopes.declare(ScopeKey::Name(name.text), Binding::Enumerator(value), name.position)?;
        }
        let ty = Type::from(Integer::new(Rank::Int, min < 0, self.layout));
        if let Some(tag) = enumeration.tag {
            self.scopes.declare(ScopeKey::Tag(tag.text), Binding::Type(ty.clone()), position)?;
        }
        Ok(ty)
    }

    fn resolve_record(
        &mut self,
        record: &RecordSpecifier<'a>,
        typedef_name: Option<&str>,
    ) -> Result<Type, CompileError> {
        let (is_union, position) = (record.keyword.text == "union", record.tag.unwrap_or(record.keyword).position);
        let ty = match record.tag {
            Some(tag) => self.resolve_tag(tag, is_union, record.members.is_some())?,
            None => self.unit.records.declare(typedef_name.unwrap_or(ANONYMOUS_RECORD_NAME), is_union),
        };
        let Some(declarations) = &record.members else { return Ok(ty) };
        if !self.defined_records.insert(ty.as_record().and_then(|record| record.id)) {
            return position.reject(format!("`{ty}` is defined twice"));
        }
        let mut layout = RecordLayout::default();
        for (field, position) in self.analyze_members(declarations)? {
            if layout.fields.last().is_some_and(|last| last.ty.size().is_none()) {
                return position.reject("a flexible array member must be the last member");
            }
            let add_result = layout.add_field(field, is_union, &self.unit.records);
            add_result.map_err(|name| position.make_error(format!("duplicate member `{name}`")))?;
        }
        check_object_size(layout.size().into(), position)?;
        self.unit.records.define(&ty, layout);
        Ok(ty)
    }

    /// Finds or declares the record `tag`. If `is_declaration`, a tag in an enclosing scope is hidden.
    pub(super) fn resolve_tag(
        &mut self,
        tag: CToken<'a>,
        is_union: bool,
        is_declaration: bool,
    ) -> Result<Type, CompileError> {
        let key = ScopeKey::Tag(tag.text);
        match if is_declaration { self.scopes.find_in_current_scope(key) } else { self.scopes.find(key) } {
            Some(Binding::Type(ty))
                if self.unit.records.find_record(ty).is_some_and(|found| found.is_union == is_union) =>
            {
                Ok(ty.clone())
            }
            Some(_) => tag.position.reject(format!("`{}` is already the tag of another kind of type", tag.text)),
            None => {
                let ty = self.unit.records.declare(tag.text, is_union);
                self.scopes.declare(key, Binding::Type(ty.clone()), tag.position).map(|()| ty)
            }
        }
    }

    fn analyze_members(
        &mut self,
        declarations: &[MemberDeclaration<'a>],
    ) -> Result<Vec<(Field, SourcePosition)>, CompileError> {
        let mut fields = Vec::new();
        for declaration in declarations {
            let (specifiers, members) = match declaration {
                MemberDeclaration::Members(specifiers, members) => (specifiers, members),
                MemberDeclaration::StaticAssertion(assertion) => {
                    self.check_static_assertion(assertion)?;
                    continue;
                }
            };
            if find_storage_class(specifiers)?.is_some() {
                return specifiers.position.reject("a member cannot have a storage class");
            }
            let base = self.resolve_base_type(specifiers, None)?;
            let is_anonymous_record =
                matches!(specifiers.compound_types[..], [CompoundSpecifier::Record(RecordSpecifier { tag: None, .. })]);
            for (declarator, width) in members {
                let (name, position) = (declarator.name, declarator.position);
                let ty = self.derive_type(base.clone(), &declarator.parts, position)?;
                let width = width.as_ref().map(|width| self.require_constant(width)).transpose()?;
                if name.is_some() || width.is_some() || (is_anonymous_record && declarator.parts.is_empty()) {
                    fields.push((build_field(name, ty, width, position)?, position));
                } else {
                    self.warn(position, "the declaration does not declare a member".to_owned());
                }
            }
        }
        Ok(fields)
    }

    pub(super) fn check_static_assertion(&mut self, assertion: &StaticAssertion<'a>) -> Result<(), CompileError> {
        let StaticAssertion { condition, message } = assertion;
        match self.require_constant(condition)? {
            0 => condition.position.reject(format!("static assertion failed {message}").trim_end()),
            _ => Ok(()),
        }
    }

    pub(super) fn derive_type(
        &mut self,
        base: Type,
        parts: &[DeclaratorPart<'a>],
        position: SourcePosition,
    ) -> Result<Type, CompileError> {
        parts.iter().try_fold(base, |ty, part| match part {
            DeclaratorPart::Pointer(qualifiers) => Ok(apply_qualifiers(self.build_pointer_type(ty), qualifiers)),
            DeclaratorPart::Function { parameters, is_variadic } => {
                self.derive_function_type(ty, parameters, *is_variadic, position).map(|(ty, _)| ty)
            }
            DeclaratorPart::Array(None) => build_array_type(ty, None, position),
            DeclaratorPart::Array(Some(length)) => match self.evaluate_constant(length)? {
                Some(constant) => build_array_type(ty, Some(constant.value()), length.position),
                None => length.position.reject_unsupported("variable-length arrays"),
            },
        })
    }

    /// Also returns the parameters, which a definition needs.
    pub(super) fn derive_function_type(
        &mut self,
        result: Type,
        type_names: &[TypeName<'a>],
        is_variadic: bool,
        position: SourcePosition,
    ) -> Result<(Type, Vec<ParameterDecl<'a>>), CompileError> {
        let mut parameters = Vec::new();
        self.scopes.push_scope();
        for type_name in type_names {
            let (ty, name) = (self.resolve_parameter_type(type_name)?, type_name.declarator.name);
            match (ty.is_void(), type_names.len(), name) {
                (false, ..) => parameters.push(self.declare_parameter(name, ty, type_name.declarator.position)?),
                (true, 1, None) if !is_variadic => {}
                (true, ..) => return type_name.specifiers.position.reject("a parameter cannot be `void`"),
            }
        }
        self.scopes.pop_scope();
        let types = parameters.iter().map(|parameter| self.unit[parameter.variable].ty.to_unqualified()).collect();
        let (result, types) = (result.to_unqualified(), (!type_names.is_empty()).then_some(types));
        Ok((build_function_type(FunctionType { result, parameters: types, is_variadic }, position)?, parameters))
    }

    fn declare_parameter(
        &mut self,
        name: Option<&'a str>,
        ty: Type,
        position: SourcePosition,
    ) -> Result<ParameterDecl<'a>, CompileError> {
        let variable = self.add_variable(name.unwrap_or("unnamed").to_owned(), ty, Storage::Parameter, position);
        if let Some(name) = name {
            self.scopes.declare(ScopeKey::Name(name), Binding::Variable(variable), position)?;
        }
        Ok(ParameterDecl { name, variable })
    }

    /// An array or a function is adjusted to a pointer.
    fn resolve_parameter_type(
        &mut self,
        TypeName { specifiers, declarator }: &TypeName<'a>,
    ) -> Result<Type, CompileError> {
        let (base, position) = (self.resolve_base_type(specifiers, None)?, declarator.position);
        if find_storage_class(specifiers)?.is_some_and(|class| class != StorageSpecifier::Automatic) {
            return specifiers.position.reject("the only valid storage class of a parameter is `register`");
        }
        let ty = match declarator.parts.split_last() {
            Some((DeclaratorPart::Array(Some(length)), inner)) => {
                self.check_ignored_length(length)?;
                build_array_type(self.derive_type(base, inner, position)?, None, position)?
            }
            _ => self.derive_type(base, &declarator.parts, position)?,
        };
        Ok(match ty.element() {
            Some(element) => self.build_pointer_type(element.clone()),
            None if ty.as_function().is_some() => self.build_pointer_type(ty),
            None => ty,
        })
    }

    /// C evaluates the length of an array parameter on entry, but only its side effects matter.
    fn check_ignored_length(&mut self, length: &AstExpr<'a>) -> Result<(), CompileError> {
        match self.analyze_expression(length)?.has_side_effects {
            true => length.position.reject_unsupported("side effects in the length of an array parameter"),
            false => Ok(()),
        }
    }
}
