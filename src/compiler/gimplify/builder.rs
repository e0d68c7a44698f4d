//! Builds a GIMPLE body: its blocks, statements and temporaries.

use rustc_hash::FxHashMap;

use crate::c::tree::{LabelId, VariableId};
use crate::c::{ConstantFolder, SourcePosition};
use crate::compiler::context::PassContext;
use crate::compiler::gimple::{
    GimpleBlock, GimpleBlockId, GimpleBody, GimpleOperand, GimpleStatement, GimpleStatementKind, MemoryBase,
    MemoryReference, NameId, Rvalue, Terminator, cfg,
};
use crate::types::Type;

pub struct Gimplifier<'a> {
    pub context: PassContext<'a>,
    pub body: GimpleBody,
    /// The variables that are GIMPLE registers.
    pub registers: FxHashMap<VariableId, NameId>,
    /// The started blocks, in layout order.
    order: Vec<GimpleBlockId>,
    /// `None` after a terminator.
    current: Option<GimpleBlockId>,
    constant_folder: &'a mut ConstantFolder,
}

/// The left-hand side of an assignment.
pub enum AssignmentTarget {
    Register(NameId),
    Memory(MemoryReference),
}

impl AssignmentTarget {
    pub fn to_rvalue(&self) -> Rvalue {
        match self {
            AssignmentTarget::Register(name) => Rvalue::Copy(GimpleOperand::Name(*name)),
            AssignmentTarget::Memory(reference) => Rvalue::Load(reference.clone()),
        }
    }
}

impl<'a> Gimplifier<'a> {
    pub fn new(context: PassContext<'a>, constant_folder: &'a mut ConstantFolder) -> Gimplifier<'a> {
        let PassContext { unit, function, .. } = context;
        let locals = || function.parameters.iter().chain(&function.variables);
        let mut body = GimpleBody::new(locals().chain(&function.referenced_globals).map(|&id| unit[id].name.as_str()));
        let mut registers = FxHashMap::default();
        for &id in locals().filter(|&&id| !unit[id].is_in_memory()) {
            registers.insert(id, body.add_variable(unit[id].name.as_str().into(), unit[id].ty.to_unqualified()));
        }
        body.parameters = function.parameters.iter().map(|id| registers.get(id).copied()).collect();

        let mut gimplifier = Gimplifier { context, body, registers, order: Vec::new(), current: None, constant_folder };
        // Each GENERIC label becomes the block with the same index.
        function.labels.iter().for_each(|_| _ = gimplifier.create_block());
        gimplifier.get_current_block();
        gimplifier
    }

    pub fn into_body(mut self) -> GimpleBody {
        cfg::reorder_blocks(&mut self.body, &self.order);
        self.body
    }

    pub fn create_block(&mut self) -> GimpleBlockId {
        let id = self.body.blocks.len();
        self.body.blocks.push(GimpleBlock { label: Some(LabelId(id)), ..GimpleBlock::default() });
        id
    }

    pub fn start_block(&mut self, block: GimpleBlockId) {
        self.emit_jump(block, None);
        self.order.push(block);
        self.current = Some(block);
    }

    fn get_current_block(&mut self) -> &mut GimpleBlock {
        let id = self.current.unwrap_or_else(|| {
            let unreachable = self.create_block();
            self.start_block(unreachable);
            unreachable
        });
        &mut self.body.blocks[id]
    }

    pub fn finish_block(&mut self, terminator: Terminator, position: Option<SourcePosition>) {
        let block = self.get_current_block();
        (block.terminator, block.terminator_position) =
            (terminator.find_taken_target(GimpleOperand::as_literal).map_or(terminator, Terminator::Goto), position);
        self.current = None;
    }

    pub fn emit_jump(&mut self, target: GimpleBlockId, position: Option<SourcePosition>) {
        if self.current.is_some() {
            self.finish_block(Terminator::Goto(target), position);
        }
    }

    pub fn emit(&mut self, kind: GimpleStatementKind, position: SourcePosition) {
        self.get_current_block().statements.push(GimpleStatement { kind, position });
    }

    /// Folds constants first, because `(char) 300` would not record the type of 300.
    pub fn force_operand(&mut self, value: Rvalue, ty: &Type, position: SourcePosition) -> GimpleOperand {
        match self.fold_rvalue(value, ty, position) {
            Rvalue::Copy(operand) => operand,
            value => self.create_temporary(value, ty, position),
        }
    }

    fn fold_rvalue(&mut self, mut value: Rvalue, ty: &Type, position: SourcePosition) -> Rvalue {
        value.canonicalize_operands();
        value
            .fold(GimpleOperand::as_literal, ty, position, self.constant_folder)
            .map_or(value, |literal| Rvalue::Copy(GimpleOperand::Literal(literal)))
    }

    pub fn create_temporary(&mut self, value: Rvalue, ty: &Type, position: SourcePosition) -> GimpleOperand {
        let name = self.body.add_version("".into(), ty.to_unqualified());
        self.emit(GimpleStatementKind::Assign(Some(name), value), position);
        GimpleOperand::Name(name)
    }

    /// Returns the stored value.
    pub fn emit_store(&mut self, target: AssignmentTarget, value: Rvalue, position: SourcePosition) -> GimpleOperand {
        match target {
            AssignmentTarget::Register(name) => {
                let value = self.fold_rvalue(value, &self.body[name].ty.clone(), position);
                self.emit(GimpleStatementKind::Assign(Some(name), value), position);
                GimpleOperand::Name(name)
            }
            AssignmentTarget::Memory(reference) => {
                let operand = self.force_operand(value, &reference.ty, position);
                self.emit(GimpleStatementKind::Store(reference, Rvalue::Copy(operand)), position);
                operand
            }
        }
    }

    pub fn create_aggregate_temporary(&mut self, ty: &Type) -> MemoryReference {
        self.body.aggregate_temporaries.push(ty.to_unqualified());
        MemoryReference::new(MemoryBase::Temporary(self.body.aggregate_temporaries.len() - 1), ty.to_unqualified())
    }
}
