//! The state that all parts of semantic analysis share.

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use super::function_state::FunctionState;
use super::scope::ScopeStack;
use crate::arith::Constant;
use crate::c::ast::AstExpr;
use crate::c::tree::{Storage, TranslationUnit, Tree, TreeKind, VarDecl, VariableId};
use crate::c::{CompileError, ConstantFolder, SourcePosition};
use crate::target::DataLayout;
use crate::types::{RecordId, Type, TypeKind};

pub struct Sema<'a> {
    pub(super) layout: DataLayout,
    pub(super) scopes: ScopeStack<'a>,
    /// Names with linkage denote the same entity in every scope.
    pub(super) globals: FxHashMap<&'a str, VariableId>,
    pub(super) defined_functions: FxHashSet<VariableId>,
    /// The records whose definitions have started.
    pub(super) defined_records: FxHashSet<Option<RecordId>>,
    /// Equal string literals share one array.
    pub(super) strings: FxHashMap<Vec<u8>, VariableId>,
    numbered_variable_count: usize,
    /// The state of the current function. Empty at file scope.
    pub(super) body: FunctionState<'a>,
    pub(super) unit: TranslationUnit,
    pub constant_folder: ConstantFolder,
    /// The main file and its headers. The path of a built-in header is its name.
    pub source_paths: Vec<&'a Path>,
}

/// Breaks the recursion between expressions and the types and initializers that both contain and occur in them.
pub trait AnalyzeExpression<'a> {
    /// Analyzes `expr` without converting an array or a function to a pointer.
    fn analyze_expression(&mut self, expr: &AstExpr<'a>) -> Result<Tree, CompileError>;

    /// Evaluates the integer expression `expr`. Returns `None` if it is not constant.
    fn evaluate_constant(&mut self, expr: &AstExpr<'a>) -> Result<Option<Constant>, CompileError>;

    fn require_constant(&mut self, expr: &AstExpr<'a>) -> Result<i128, CompileError> {
        let constant = self.evaluate_constant(expr)?;
        constant.map(Constant::value).ok_or_else(|| expr.position.make_error("expected an integer constant expression"))
    }
}

impl<'a> Sema<'a> {
    pub fn new(layout: DataLayout) -> Sema<'a> {
        Sema {
            layout,
            scopes: ScopeStack::default(),
            globals: FxHashMap::default(),
            defined_functions: FxHashSet::default(),
            defined_records: FxHashSet::default(),
            strings: FxHashMap::default(),
            numbered_variable_count: 0,
            body: FunctionState::default(),
            unit: TranslationUnit::default(),
            constant_folder: ConstantFolder::default(),
            source_paths: Vec::new(),
        }
    }

    pub(super) fn warn(&mut self, position: SourcePosition, message: String) {
        self.constant_folder.warnings.push(position.make_error(message));
    }

    /// A record pointee has no size, so that a pointer type is the same before and after the record's definition.
    pub(super) fn build_pointer_type(&self, mut pointee: Type) -> Type {
        if let TypeKind::Record(record) = &mut pointee.kind {
            record.size = None;
        }
        Type::pointer_to(pointee, self.layout)
    }

    pub(super) fn complete_type(&self, ty: &Type) -> Type {
        self.unit.records.complete_type(ty.clone())
    }

    pub(super) fn add_variable(
        &mut self,
        name: String,
        ty: Type,
        storage: Storage,
        position: SourcePosition,
    ) -> VariableId {
        let (initializer, is_address_taken, is_referenced) = (None, false, false);
        self.unit.variables.push(VarDecl { name, ty, storage, initializer, is_address_taken, is_referenced, position });
        VariableId(self.unit.variables.len() - 1)
    }

    /// Adds a variable without linkage, with a unique name derived from `stem`.
    pub(super) fn add_numbered_variable(
        &mut self,
        stem: &str,
        ty: Type,
        storage: Storage,
        position: SourcePosition,
    ) -> VariableId {
        self.numbered_variable_count += 1;
        self.add_variable(format!("{stem}.{}", self.numbered_variable_count - 1), ty, storage, position)
    }

    pub(super) fn build_variable_reference(&mut self, id: VariableId, position: SourcePosition) -> Tree {
        self.unit.variables[id.0].is_referenced = true;
        if !self.unit[id].storage.is_local() {
            self.body.statics_used.insert(id);
        }
        Tree::new(TreeKind::Variable(id), [], self.complete_type(&self.unit[id].ty), position)
    }

    /// Returns a new temporary, and appends its assignment from `value` to `saves`.
    pub(super) fn save_value(&mut self, value: Tree, saves: &mut Vec<Tree>) -> Tree {
        let (ty, position) = (value.ty.to_unqualified(), value.position);
        let id = self.add_numbered_variable("save", ty.clone(), Storage::Automatic, position);
        self.body.add_local(id);
        let temporary = self.build_variable_reference(id, position);
        saves.push(Tree::new(TreeKind::Assign, [temporary.clone(), value], ty, position));
        temporary
    }
}
