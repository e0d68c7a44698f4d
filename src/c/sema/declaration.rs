//! Declarations of variables, functions and typedefs.

use super::Sema;
use super::keyword_type::{StorageSpecifier, find_storage_class};
use super::scope::{Binding, ScopeKey};
use super::specifier::ParameterDecl;
use crate::c::ast::{self, AstDeclaration, CompoundSpecifier, DeclaratorList, DeclaratorPart, RecordSpecifier};
use crate::c::compatibility::are_compatible;
use crate::c::tree::{GenericStatement, GenericStatementKind, Storage, VariableId};
use crate::c::{CompileError, SourcePosition};
use crate::types::Type;

/// The name, position and storage class of a declarator.
#[derive(Clone, Copy)]
struct DeclaredName<'a> {
    name: &'a str,
    position: SourcePosition,
    class: Option<StorageSpecifier>,
}

/// A function that has been declared and whose body is still to be analyzed.
pub struct FunctionDefinition<'d, 'a> {
    pub name: &'a str,
    pub function: VariableId,
    pub parameters: Vec<ParameterDecl<'a>>,
    pub block: &'d ast::CompoundStatement<'a>,
}

impl<'a> Sema<'a> {
    /// Appends a `DECL_EXPR` to `out` for each local variable. Returns a definition only at file scope.
    pub(super) fn analyze_declaration<'d>(
        &mut self,
        declaration: &'d AstDeclaration<'a>,
        out: &mut Vec<GenericStatement>,
    ) -> Result<Option<FunctionDefinition<'d, 'a>>, CompileError> {
        let DeclaratorList { specifiers, declarators, body } = match declaration {
            AstDeclaration::Declarators(list) => list,
            AstDeclaration::StaticAssertion(assertion) => return self.check_static_assertion(assertion).map(|()| None),
        };
        // `struct tag;` declares a new type, even if an enclosing scope has the tag.
        if let ([CompoundSpecifier::Record(RecordSpecifier { keyword, tag: Some(tag), .. })], []) =
            (&specifiers.compound_types[..], &declarators[..])
        {
            self.resolve_tag(*tag, keyword.text == "union", true)?;
        }
        let class = find_storage_class(specifiers)?;
        let is_typedef = class == Some(StorageSpecifier::Typedef);
        let plain_declarator = declarators.iter().find(|(declarator, _)| is_typedef && declarator.parts.is_empty());
        let base = self.resolve_base_type(specifiers, plain_declarator.and_then(|(declarator, _)| declarator.name))?;
        for (declarator, initializer) in declarators {
            let position = declarator.position;
            let Some(name) = declarator.name else {
                return position.reject("expected an identifier in the declarator");
            };
            let declared = DeclaredName { name, position, class };
            if let Some(body) = body {
                return self.declare_definition(declared, base, &declarator.parts, body).map(Some);
            }
            let ty = self.derive_type(base.clone(), &declarator.parts, position)?;
            match (is_typedef, ty.as_function().is_some()) {
                (false, false) => out.extend(self.declare_object(declared, ty, initializer.as_ref())?),
                _ if initializer.is_some() => return position.reject(format!("`{name}` cannot have an initializer")),
                (true, _) => self.declare_typedef(declared, ty)?,
                (false, true) => _ = self.declare_global(declared, ty, false)?,
            }
        }
        Ok(None)
    }

    fn declare_typedef(&mut self, declared: DeclaredName<'a>, ty: Type) -> Result<(), CompileError> {
        let key = ScopeKey::Name(declared.name);
        match self.scopes.find_in_current_scope(key) {
            Some(Binding::Type(previous)) if are_compatible(previous, &ty) => Ok(()),
            _ => self.scopes.declare(key, Binding::Type(ty), declared.position),
        }
    }

    fn declare_definition<'d>(
        &mut self,
        declared @ DeclaredName { name, position, .. }: DeclaredName<'a>,
        base: Type,
        parts: &[DeclaratorPart<'a>],
        block: &'d ast::CompoundStatement<'a>,
    ) -> Result<FunctionDefinition<'d, 'a>, CompileError> {
        let Some((DeclaratorPart::Function { parameters, is_variadic }, inner)) = parts.split_last() else {
            return block.open.reject("unexpected body after a non-function declarator");
        };
        if !self.scopes.is_file_scope() {
            return position.reject_unrecognized("a function is defined inside another; is a `}` missing?");
        }
        let result = self.derive_type(base, inner, position)?;
        let (ty, parameters) = self.derive_function_type(result, parameters, *is_variadic, position)?;
        let function = self.declare_global(declared, ty, true)?;
        match self.defined_functions.insert(function) {
            true => Ok(FunctionDefinition { name, function, parameters, block }),
            false => position.reject(format!("`{name}` is defined twice")),
        }
    }

    /// Declares a variable. Returns the `DECL_EXPR` for one without linkage.
    fn declare_object(
        &mut self,
        declared @ DeclaredName { name, position, class }: DeclaredName<'a>,
        ty: Type,
        initializer: Option<&ast::AstInitializer<'a>>,
    ) -> Result<Option<GenericStatement>, CompileError> {
        let has_linkage = self.scopes.is_file_scope() || class == Some(StorageSpecifier::Extern);
        let id = match class {
            _ if ty.is_void() => return position.reject(format!("the variable `{name}` cannot be `void`")),
            Some(StorageSpecifier::Extern) if initializer.is_some() && !self.scopes.is_file_scope() => {
                return position.reject("a block-scope `extern` declaration cannot have an initializer");
            }
            _ if has_linkage => self.declare_global(declared, ty, initializer.is_some())?,
            Some(StorageSpecifier::Static) => self.add_numbered_variable(name, ty, Storage::Static, position),
            _ => self.add_variable(name.to_owned(), ty, Storage::Automatic, position),
        };
        self.scopes.declare(ScopeKey::Name(name), Binding::Variable(id), position)?;
        if let Some(initializer) = initializer {
            self.initialize_variable(id, initializer, position)?;
        }
        if has_linkage {
            return Ok(None);
        }
        self.check_variable_size(id)?;
        self.body.add_local(id);
        Ok(Some(GenericStatement { kind: GenericStatementKind::Declare(id), position }))
    }

    pub(super) fn check_variable_size(&self, id: VariableId) -> Result<(), CompileError> {
        let variable = &self.unit[id];
        match variable.ty.size() {
            Some(_) => Ok(()),
            None => variable.position.reject(format!("the size of `{}` is not known", variable.name)),
        }
    }

    /// Declares a variable or function with linkage, and merges the declaration with earlier ones.
    fn declare_global(
        &mut self,
        DeclaredName { name, position, class }: DeclaredName<'a>,
        ty: Type,
        is_definition: bool,
    ) -> Result<VariableId, CompileError> {
        let inherits_linkage =
            class == Some(StorageSpecifier::Extern) || (class.is_none() && ty.as_function().is_some());
        let storage = match class {
            Some(StorageSpecifier::Automatic | StorageSpecifier::Typedef) => {
                return position.reject(format!("invalid storage class for `{name}`"));
            }
            Some(StorageSpecifier::Static) => Storage::Static,
            _ if inherits_linkage && !is_definition => Storage::External,
            _ => Storage::Public,
        };
        let id = match self.globals.get(name) {
            Some(&id) => id,
            None => self.add_variable(name.to_owned(), ty.clone(), storage, position),
        };
        self.globals.insert(name, id);
        let previous = &mut self.unit.variables[id.0];
        if !are_compatible(&previous.ty, &ty) {
            return position
                .reject(format!("conflicting types for `{name}`: previously declared as `{}`", previous.ty));
        }
        if !inherits_linkage && (previous.storage == Storage::Static) != (storage == Storage::Static) {
            return position.reject(format!("`{name}` is declared both with and without `static`"));
        }
        // The later type may add an array's length or a function's parameters.
        if ty.size().is_some() || ty.as_function().is_some_and(|function| function.parameters.is_some()) {
            previous.ty = ty;
        }
        if previous.storage == Storage::External {
            previous.storage = storage;
        }
        self.scopes.declare(ScopeKey::Name(name), Binding::Variable(id), position).map(|()| id)
    }
}
