//! Analysis of a whole translation unit.

use itertools::Itertools;

use super::Sema;
use super::derived_type::build_array_type;
use crate::c::tree::{Storage, TranslationUnit, VarDecl, VariableId};
use crate::c::{CompileError, ast};
use crate::types::{Type, TypeKind};

impl<'a> Sema<'a> {
    pub fn analyze_unit(
        mut self,
        declarations: &[ast::AstDeclaration<'a>],
    ) -> Result<(TranslationUnit, Vec<CompileError>), CompileError> {
        for declaration in declarations {
            if let Some(definition) = self.analyze_declaration(declaration, &mut Vec::new())? {
                self.define_function(definition)?;
            }
        }
        self.globals.values().copied().sorted().try_for_each(|id| self.finish_global(id))?;
        Ok((self.unit, self.constant_folder.warnings))
    }

    /// Completes the type of a tentative definition.
    fn finish_global(&mut self, id: VariableId) -> Result<(), CompileError> {
        let VarDecl { name, ty, storage, position, .. } = &mut self.unit.variables[id.0];
        *ty = self.unit.records.complete_type(ty.clone());
        if *storage == Storage::External || ty.as_function().is_some() {
            return Ok(());
        }
        if let TypeKind::Array(element, None) = &ty.kind {
            *ty = build_array_type(Type::clone(element), Some(1), *position)?;
            let message = format!("array `{name}` has no length and is assumed to have one element");
            self.constant_folder.warnings.push(position.make_error(message));
        }
        self.check_variable_size(id)
    }
}
